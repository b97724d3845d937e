//! The ways in which a build could exit 0 with an old result, or never come to rest.

use crate::support::fixtures::{ONLY_COMPILES, program};
use crate::support::requires;

#[test]
fn an_older_file_of_the_same_size_counts() {
    let project = program("");
    project.shell("sed s/1/2/ value.h > old.h; touch -d 2001-01-01 old.h; sed s/1/3/ value.h > same.h");
    project.converges_on("1");
    project.shell("cp -p old.h value.h");
    project.converges_on("2");
    project.shell("touch -r value.h same.h; cp -p same.h value.h");
    project.converges_on("3");
}

#[test]
fn a_link_that_is_turned_counts() {
    let project = program("");
    project.shell("sed s/1/2/ value.h > two.h; mv value.h one.h; touch -r one.h two.h; ln -s one.h value.h");
    project.converges_on("1");
    project.shell("ln -sf two.h value.h");
    project.converges_on("2");
}

#[test]
fn dates_alone_rebuild_nothing() {
    let project = program("");
    project.shell("touch -d 2099-01-01 main.c value.h");
    project.converges_on("1");
    project.shell("touch main.c; touch -d 1999-01-01 value.h");
    project.is_up_to_date();
}

#[test]
fn odd_characters_in_a_headers_path_come_to_rest() {
    let project = program("");
    let path = "a b/ü中;*#$.h";
    project.write("value.h", format!("#include \"{path}\"\n"));
    for value in ["1", "2"] {
        project.write(path, format!("#define VALUE {value}\n"));
        project.converges_on(value);
    }
}

#[test]
fn an_output_that_was_changed_or_deleted_is_made_again() {
    let project = program("");
    project.converges_on("1");
    std::fs::write(project.built("bin/app"), "").unwrap();
    assert!(project.reasons().contains("bin/app is not as it was built"));
    project.converges_on("1");
    std::fs::remove_file(project.built("bin/app")).unwrap();
    project.converges_on("1");
    project.shell("chmod -x build/*/release/bin/app");
    project.converges_on("1");
}

#[test]
fn a_replaced_compiler_counts_however_deep_it_lies() {
    let mut project = program("");
    let direct = project.script("tools/inner", "");
    let outer = project.script("tools/outer", r#"exec "$(dirname "$0")/inner" "$@""#);
    for (compiler, values) in [(direct, [2, 3]), (outer, [4, 5])] {
        project = project.with("CC", compiler);
        for value in values {
            project.script("tools/inner", &format!("exec gcc -DVALUE={value} \"$@\""));
            project.converges_on(&value.to_string());
        }
    }
}

#[requires(clang)]
#[test]
fn another_compiler_behind_a_wrapper_or_on_the_path_counts() {
    let project = program("");
    project.write("value.h", "#ifdef __clang__\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n");
    let (wrapper, root) = (project.script("wrapper", r#"exec real-cc "$@""#), project.root.display().to_string());
    let path = std::env::var("PATH").unwrap();
    let project = project.with("CC", wrapper).with("PATH", format!("{root}/near:{root}/far:{path}"));
    project.shell("mkdir near far; ln -s \"$(command -v gcc)\" far/real-cc");
    project.converges_on("1");
    project.shell("ln -sf \"$(command -v clang)\" far/real-cc");
    project.converges_on("2");
    project.shell("ln -s \"$(command -v gcc)\" near/real-cc");
    project.converges_on("1");
}

#[test]
fn a_variable_counts_only_if_the_tool_reads_it() {
    let project = program("");
    project.add("--- value.h\n#include <v.h>\n--- 1/v.h\n#define VALUE 1\n--- 2/v.h\n#define VALUE 2");
    let project = project.with("CPATH", "1");
    project.converges_on("1");
    let project = project.with("CPATH", "2");
    assert!(project.reasons().contains("the variable CPATH"));
    project.converges_on("2");
    project.with("UNRELATED", "1").is_up_to_date();
}

#[test]
fn a_changed_flag_is_named() {
    let project = program("defines = ['VALUE=2']");
    project.converges_on("2");
    project.edit("opforge.toml", "=2", "=3");
    assert!(project.reasons().contains("`-DVALUE=2` became `-DVALUE=3`"), "{}", project.reasons());
    project.converges_on("3");
}

#[test]
fn files_that_flags_name_count() {
    let project = program("flags = ['@outer.rsp']\n        link-flags = ['-Wl,@link.rsp']");
    project.add("--- outer.rsp\n@inner.rsp\n--- inner.rsp\n-DVALUE=2\n--- link.rsp\n--defsym=first_mark=1");
    project.converges_on("2");
    project.write("inner.rsp", "-specs=value.specs");
    for value in ["3", "4"] {
        project.write("value.specs", format!("*cc1_options:\n+ -DVALUE={value}\n\n"));
        project.converges_on(value);
    }
    project.edit("link.rsp", "first", "second");
    project.converges_on("4");
    assert!(project.shell("nm build/*/release/bin/app").contains("second_mark"));
}

#[test]
fn a_library_that_appears_earlier_on_the_path_counts() {
    let project = program("link-flags = ['-Lnear', '-Lfar', '-lv']");
    project.write("value.h", "extern int value;\n#define VALUE value\n");
    project.shell("mkdir near far");
    for (directory, value) in [("far", "1"), ("far", "2"), ("near", "3")] {
        project.shell(&format!("echo 'int value = {value};' | gcc -xc -c -o v.o -; ar rc {directory}/libv.a v.o"));
        project.converges_on(value);
    }
}

#[test]
fn a_tool_that_exits_0_without_its_files_fails() {
    for (body, message) in [
        (r#"gcc "$@"; rm build/*/release/obj/*.o"#, "did not write"),
        (r#"gcc "$@"; rm build/*/release/obj/*.d"#, "did not list the headers"),
        (r#"gcc "$@"; truncate -s 0 build/*/release/obj/*.d"#, "holds no rule"),
    ] {
        let project = program("").with_compiler(&format!("[ -e broken ] || exec gcc \"$@\"\n{body}"));
        project.converges_on("1");
        project.shell("touch broken; sed -i s/1/2/ value.h");
        for _ in 0..2 {
            project.human(&["build"]).expect(1).says(&[message]);
        }
        project.shell("rm broken");
        project.converges_on("2");
    }
}

#[test]
fn a_temporary_in_the_depfile_comes_to_rest() {
    for temporary in ["$(mktemp)", "$(mktemp -p .)", "same.h"] {
        let body = format!("t={temporary}; echo '#define VALUE 2' > $t; gcc -include $t \"$@\"; rm $t");
        program("").with_compiler(&body).converges_on("2");
    }
}

#[test]
fn a_save_during_the_compile_is_compiled_before_the_build_succeeds() {
    let saves = [
        "sed -i 's/, VALUE/, 7/' main.c",
        "echo '#define VALUE 7' > value.h",
        "cp -p seven.h value.h",
        "ln -sf seven.h value.h",
    ];
    for (save, built_before) in saves.into_iter().flat_map(|save| [(save, false), (save, true)]) {
        let project = program("").with_compiler(&format!("gcc \"$@\" || exit; if rm armed; then {save}; fi 2>&-"));
        project.write("seven.h", "#define VALUE 7\n");
        if built_before {
            project.converges_on("1");
            project.edit("value.h", "1", "2");
        }
        project.write("armed", "");
        project.converges_on("7");
    }
}

#[test]
fn a_save_that_is_undone_before_the_compile_ends_is_not_kept() {
    let body = r#"rm armed 2>&- || exec gcc "$@"; sed -i s/1/2/ value.h; gcc "$@"; sed -i s/2/1/ value.h"#;
    let project = program("").with_compiler(body);
    project.write("armed", "");
    project.converges_on("1");
}

#[test]
fn a_save_during_the_link_is_compiled_too() {
    let project = program("");
    let save = r#"case "$*" in *bin/app*) rm armed 2>&- && sed -i s/1/2/ value.h ;; esac"#;
    let wrapper = project.script("wrapper", &format!("{save}\n{ONLY_COMPILES}\nexec gcc \"$@\""));
    project.write("armed", "");
    project.with("CC", wrapper).converges_on("2");
}

#[test]
fn a_source_that_never_holds_still_is_an_error() {
    let project = program("").with_compiler(r#"gcc "$@"; echo >> value.h"#);
    project.human(&["build"]).expect(1).says(&["value.h keeps changing"]);
}
