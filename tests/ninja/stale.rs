//! Where ninja gives a stale result or never rests, and where the drop-in must not do more than ninja.

use crate::fixture::*;
use crate::support::*;

/// Compiles `main.c`, which prints `VALUE` from `value.h`, with `$cc $flags`.
pub(crate) fn program(variables: &str) -> Project {
    let project = Project::new(
        r#"
        --- src/main.c
        #include "value.h"
        int printf(const char *, ...);
        int main(void) { printf("%d", VALUE); }
        --- late/value.h
        #ifndef VALUE
        #define VALUE 1
        #endif
        "#,
    );
    let rules = "rule cc\n  command = $cc $flags -MD -MF $out.d -c $in -o $out\n  depfile = $out.d\n  deps = $deps_kind
rule link\n  command = gcc $in -o $out\nbuild main.o: cc src/main.c\nbuild app: link main.o\n";
    project.write("build.ninja", format!("cc = gcc\nflags = -Ilate\ndeps_kind = gcc\n{variables}\n{rules}"));
    project
}

/// One edge, which makes `out` from `in`.
fn edge(rule: &str) -> Project {
    let project = Project::new("--- in\nnew\n--- old\nold");
    project.write("build.ninja", format!("rule r\n  command = {rule}\nbuild out: r in\n"));
    project.shell("touch -d 2001-01-01 old");
    tick();
    project
}

#[requires(ninja)]
#[test]
fn an_output_that_was_half_written_is_made_again() {
    let project = edge("echo half > $out; test ! -e crash || kill -9 $$PPID $$$$; cp $in $out");
    project.make(&[]);
    project.then("rm out; touch crash");
    assert_eq!(project.run(OURS, &[]).code, None);
    project.then("rm crash");
    // Meson does this whenever it configures.
    project.make(&["-t", "restat"]);
    project.outdoes_ninja("did not succeed when it last ran");
    assert_eq!(project.read("out"), "new\n");
}

#[requires(ninja)]
#[test]
fn an_output_that_was_changed_is_made_again_but_one_that_was_touched_is_not() {
    let project = edge("cp $in $out");
    project.make(&[]);
    project.then("touch out");
    project.rests();
    project.then(": > out");
    project.outdoes_ninja("output out has changed since it was made");
}

#[requires(ninja)]
#[test]
fn any_other_file_in_an_inputs_place_counts() {
    let swaps = [
        "cp -p old in",
        "touch -r in old && cp -p old in",
        "ln -sf old in",
        "touch -r in old && ln -sf old in",
        "mv old in",
    ];
    for (swap, first) in swaps.into_iter().flat_map(|swap| [(swap, OURS), (swap, NINJA)]) {
        let project = edge("cp $in $out");
        project.run(first, &[]).expect(0);
        project.rests();
        // What ninja built has not been hashed, so there a file of the same size and date passes for the same.
        if first == OURS || !swap.starts_with("touch") {
            project.then(swap);
            project.outdoes_ninja("in has changed since the command for out started");
            assert_eq!(project.read("out"), "old\n", "{swap}");
        }
    }
}

#[requires(ninja)]
#[test]
fn an_older_header_counts_for_a_target_that_is_built_later() {
    let project = program("build other: phony late/value.h");
    project.make(&[]);
    project.then("sed -i s/1/2/ late/value.h && touch -d 2001-01-01 late/value.h");
    project.make(&["other"]);
    project.make(&["-t", "restat"]);
    project.outdoes_ninja("late/value.h has changed");
    assert_eq!(project.shell("./app"), "2");
}

#[requires(ninja)]
#[test]
fn an_older_source_of_the_manifest_makes_it_again() {
    let project =
        Project::new("--- source\nrule g\n  command = cp source $out\n  generator = 1\nbuild build.ninja: g source");
    project.then("cp source build.ninja");
    project.rests();
    project.then("echo '# Older' >> source && touch -d 2001-01-01 source");
    project.outdoes_ninja("source has changed");
    // The generator may be run by hand.
    project.then("echo '# Again' >> source && cp source build.ninja && touch build.ninja");
    project.make(&["-t", "restat", "build.ninja"]);
    project.rests();
}

#[test]
fn a_copy_of_the_whole_directory_rests() {
    let project = program("");
    project.make(&[]);
    project.then("cp -a . ../copy && chmod 600 late/value.h");
    assert!(project.make(&["-C", "../copy"]).ends_with(NO_WORK));
    project.rests();
}

#[requires(ninja)]
#[test]
fn an_edit_while_the_command_runs_is_not_lost() {
    for (edit, restat) in [("cp -p old in", ""), ("cp old in", "1")] {
        let project =
            edge(&format!("cat $in > read; sleep 0.03; test -e out || {edit}; cp read $out\n  restat = {restat}"));
        project.make(&[]);
        project.outdoes_ninja("in has changed");
        assert_eq!(project.read("out"), "old\n");
    }
}

#[requires(ninja)]
#[test]
fn a_replaced_compiler_counts_however_it_is_reached() {
    for cc in ["./tools/real", "real", "env X=1 tools/gcc-9", "tools/wrapper"] {
        let project = program(&format!("cc = {cc}"));
        let path = format!("{}/tools:{}", project.root.display(), std::env::var("PATH").unwrap());
        let project = project.with("PATH", path);
        project.script("tools/real", r#"exec gcc -DVALUE=2 "$@""#);
        project.script("tools/wrapper", r#"exec tools/gcc-9 "$@""#);
        project.shell("ln -s real tools/gcc-9");
        project.make(&[]);
        project.then("cp tools/real same && mv same tools/real");
        project.rests();
        project.then("sed -i s/=2/=3/ tools/real");
        project.outdoes_ninja("a program that makes main.o has changed");
        assert_eq!(project.shell("./app"), "3", "{cc}");
    }
}

#[requires(ninja)]
#[test]
fn another_compiler_earlier_on_the_path_counts() {
    let project = program("cc = cc");
    project.make(&[]);
    let path = std::env::var("PATH").unwrap();
    let longer = format!("{}/tools:{path}", project.root.display());
    let project = project.with("PATH", longer);
    project.rests();
    project.script("tools/cc", r#"exec gcc -DVALUE=2 "$@""#);
    project.outdoes_ninja("a program that makes main.o has changed");
    assert_eq!(project.shell("./app"), "2");
}

#[requires(ninja)]
#[test]
fn a_changed_include_variable_counts_and_no_other_does() {
    let project = program("flags =").with("CPATH", "late");
    project.write("other/value.h", "#define VALUE 2");
    project.make(&[]);
    let project = project.with("UNRELATED", "1").with("INCLUDE", "for-cl");
    project.rests();
    let project = project.with("CPATH", "other");
    project.outdoes_ninja("an environment variable that the compiler of main.o reads");
    assert_eq!(project.shell("./app"), "2");
}

#[requires(clang)]
#[test]
fn headers_under_program_files_count() {
    let project = Project::new(
        r"
        --- build.ninja
        rule cl
          command = clang-cl /nologo /showIncludes '/IProgram Files/sdk' /c /Fo$out -- $in
          deps = msvc
        build main.obj: cl main.c
        --- main.c
        #include <sdk.h>
        --- Program Files/sdk/sdk.h
        ",
    );
    assert_eq!(project.make(&[]).lines().count(), 1, "the notes are taken out");
    project.rests();
    project.then("echo '#error updated' > 'Program Files/sdk/sdk.h'");
    assert!(project.run(OURS, &[]).expect(1).stdout.contains("updated"));
}

#[test]
fn a_translated_prefix_is_matched_as_bytes() {
    let project = Project::new("--- h\n--- in");
    let rule =
        b"rule cl\n  command = printf 'in.cpp\\r\\nRemarque\\240:   h\\r\\nrest\\r\\n'; touch $out\n  deps = msvc\n";
    project.write("build.ninja", [&b"msvc_deps_prefix = Remarque\xA0:\n"[..], rule, b"build out: cl in\n"].concat());
    assert!(project.make(&[]).ends_with("touch out\nrest\n"));
    assert!(project.make(&["-t", "deps"]).ends_with("(VALID)\n    h\n\n"));
}

#[requires(ninja)]
#[test]
fn a_date_in_the_future_does_not_loop() {
    let project = program("");
    project.shell("touch -d '+1 year' src/main.c late/value.h");
    tick();
    project.make(&[]);
    project.rests();
    assert_ne!(project.run(NINJA, &["-n"]).stdout, NO_WORK);
    project.then("sed -i s/1/2/ late/value.h && touch -d '+1 month' late/value.h");
    project.make(&[]);
    assert_eq!(project.shell("./app"), "2");
    project.rests();
}

#[requires(ninja)]
#[test]
fn a_vanished_temporary_does_not_loop_but_a_deleted_header_counts() {
    for deps in ["gcc", ""] {
        let project =
            edge(&format!("echo \"$out: temporary.$$$$ old a;*.h\" > d; cp $in $out\n  depfile = d\n  deps = {deps}"));
        project.write("a;*.h", "");
        tick();
        project.make(&[]);
        project.rests();
        assert_ne!(project.run(NINJA, &["-n"]).stdout, NO_WORK);
        for change in ["rm old", "touch 'a;*.h'"] {
            project.then(change);
            assert_ne!(project.make(&[]), NO_WORK);
            project.rests();
        }
    }
}

#[requires(ninja)]
#[test]
fn what_generated_builds_do_on_purpose_costs_no_more_than_under_ninja() {
    let pair = Pair::new(
        "
        --- build.ninja
        rule run
          command = $line
        rule check
          command = $line
          restat = 1
        build lib: run in
          line = cp in lib
        build stripped: check lib
          line = sleep 0.02; echo > lib; touch stripped
        build stamp: run in
          line = date +%N > side.h; touch stamp
        build reader: run | side.h || stamp
          line = cp side.h reader
        build tool: run in
          line = cp /bin/true tool && cat in >> tool
        build used: run || tool
          line = ./tool && touch used
        build link: run
          line = ln -s in link
        build never: run
          line = true
        --- in
        --- side.h
        ",
    );
    for change in ["true", "true", "echo 1 > in", "true", "true", "touch stamp", "touch in"] {
        pair.then(change);
        let sorted = |text: &str| {
            let mut lines: Vec<_> = text.lines().map(|line| line.split_once("] ").unwrap().1).collect();
            lines.sort_unstable();
            lines.join("\n")
        };
        pair.agree_after(&[], sorted).expect(0);
    }
}

#[test]
fn a_command_that_rewrites_its_own_source_rests_after_one_more_run() {
    let project = edge("sleep 0.02; echo x >> $in; touch $out\n  restat = 1");
    project.make(&[]);
    project.make(&[]);
    project.rests();
}

#[requires(ninja)]
#[test]
fn by_content_a_touch_is_no_change_and_equal_output_stops_the_build() {
    let project = program("").with("OPFORGE_CONTENT_HASH", "1");
    project.run(NINJA, &[]).expect(0);
    project.rests();
    project.then("touch src/main.c late/value.h");
    project.rests();
    project.then("echo '// A comment' >> late/value.h");
    assert!(project.make(&[]).ends_with("-o main.o\n"));
    project.rests();
    project.then("sed -i s/1/2/ late/value.h");
    project.make(&[]);
    assert_eq!(project.shell("./app"), "2");
    // ninja builds another version, and the first comes back.
    project.then("sed -i s/2/3/ late/value.h && ninja && sleep 0.03 && sed -i s/3/2/ late/value.h");
    project.make(&[]);
    assert_eq!(project.shell("./app"), "2");
}

#[test]
fn by_content_a_stamp_file_still_speaks_by_its_date() {
    let project = edge("cp $in $out");
    project.then(": > in");
    project.make(&["--content-hash"]);
    project.then("touch in");
    assert_ne!(project.make(&["--content-hash"]), NO_WORK);
}

#[test]
fn each_of_many_shared_headers_outdates_just_its_readers() {
    let project = Project::new("--- in\n");
    let mut manifest =
        "rule r\n  command = echo $out: in $list > d$out; cat $list > $out\n  depfile = d$out\n  deps = gcc\n"
            .to_owned();
    // Each leaves out one header, and so parts from the others in another place.
    let skipped = [39, 39, 20, 39, 3, 35];
    for (output, skipped) in skipped.iter().enumerate() {
        let list: String = (0..40).filter(|header| header != skipped).map(|header| format!(" h{header}")).collect();
        manifest += &format!("build o{output}: r in\n  list ={list}\n");
    }
    project.write("build.ninja", manifest);
    for header in 0..40 {
        project.write(&format!("h{header}"), "old\n");
    }
    project.make(&[]);
    for header in 0..40 {
        project.then(&format!("echo new > h{header}"));
        let readers = skipped.iter().filter(|&&skipped| skipped != header).count();
        assert_eq!(project.make(&[]).matches("cat ").count(), readers, "h{header}");
    }
    assert_eq!(project.shell("cat o?"), "new\n".repeat(39 * skipped.len()));
}
