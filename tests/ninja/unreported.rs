//! What a compiler or linker uses and nobody reports, which ninja misses and the drop-in observes.

use crate::fixture::*;
use crate::stale::program;
use crate::support::*;

/// Runs `step` with `$N` set to 2 and then to 3, which the program must print, also if it is built anew from the cache.
#[track_caller]
fn follows(project: &Project, step: &str) {
    for value in ["2", "3"] {
        project.then(&format!("N={value}; {step}"));
        for before in ["true", "rm main.o app"] {
            project.shell(before);
            project.make(&["--cache"]);
            assert_eq!(project.shell("./app"), value, "after {step}");
            assert!(project.run(OURS, &[]).stdout.contains("no work to do"));
        }
    }
}

#[requires(ninja)]
#[test]
fn an_embedded_file_counts_by_its_content() {
    let project = program("");
    let embed = r#"__asm__(".data; .hidden v; v: .incbin \"blob\"; .text"); extern char v;"#;
    project.write("late/value.h", format!("{embed}\n#define VALUE v - '0'\n"));
    follows(&project, "printf $N > blob");
    project.then("touch blob");
    project.rests();
    project.then("printf 4 > blob");
    project.outdoes_ninja("uses unreported has changed");
    assert_eq!(project.shell("./app"), "4");
}

#[requires(ninja)]
#[test]
fn what_a_wrapper_reads_counts_also_after_a_hit() {
    let project = program("cc = ./cc");
    project.script("cc", r#"exec gcc -DVALUE=$(cat level) "$@""#);
    follows(&project, "echo $N > level");
    assert_eq!(project.opforge(&["cache"]).events("cache")[0]["hits"], 2);
    project.then("echo 4 > level");
    project.outdoes_ninja("uses unreported has changed");
}

#[test]
fn a_variable_that_a_wrapper_names_counts() {
    let mut project = program("cc = ./cc");
    project.script("cc", r#"exec gcc -DVALUE=$LEVEL "$@""#);
    for value in ["2", "3"] {
        project = project.with("LEVEL", value);
        project.make(&["--cache"]);
        assert_eq!(project.shell("./app"), value);
    }
    project.with("UNRELATED", "1").rests();
}

#[requires(ninja)]
#[test]
fn a_library_that_the_manifest_does_not_name_counts_and_so_does_one_that_shadows_it() {
    let project = program("");
    project.edit("build.ninja", "gcc $in -o $out", "gcc $in -o $out -Lnear -Lfar -lv");
    project.write("late/value.h", "extern int v;\n#define VALUE v\n");
    let library = "echo \"int v = $N;\" | gcc -xc -c -o v.o -; mkdir -p near far; ar rc $TO/libv.a v.o";
    project.then(&format!("N=1 TO=far; {library}"));
    project.make(&[]);
    for (value, directory) in [("2", "far"), ("3", "near")] {
        project.then(&format!("N={value} TO={directory}; {library}"));
        project.outdoes_ninja("uses unreported has changed");
        assert_eq!(project.shell("./app"), value);
    }
}

#[requires(ninja)]
#[test]
fn a_lost_list_costs_one_run() {
    let project = program("");
    project.make(&[]);
    project.then("rm -r .opforge/ninja-inputs");
    project.outdoes_ninja("uses unreported has changed");
    project.rests();
}
