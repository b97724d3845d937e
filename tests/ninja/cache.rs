//! The drop-in takes compiles from the cache, if it is asked to.

use crate::support::Project;

const BUILD_FILE: &str = "rule cc
  command = ../gcc -I../early -I../late -MD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
rule link
  command = gcc $in -o $out
build main.o: cc ../main.c
build app: link main.o
";

#[test]
fn a_second_folder_compiles_only_what_differs() {
    let project = Project::new(
        "--- main.c\n#include <value.h>\n#warning look\nint printf(const char *, ...);\nint main(void) { printf(VALUE); }
--- late/value.h\n#define VALUE \"1\"",
    );
    project.script("gcc", r#"echo >> ../compiles; exec /usr/bin/gcc "$@""#);
    let build = |folder: &str, arguments: &[&str]| {
        project.write(&format!("{folder}/build.ninja"), BUILD_FILE);
        project.then(": > compiles");
        let printed = project.make(&[&["-C", folder], arguments].concat());
        assert!(printed.contains("#warning look"), "{printed}");
        assert!(project.make(&["-C", folder]).contains("no work to do"));
        (project.read("compiles").len(), project.shell(&format!("{folder}/app")))
    };
    assert_eq!(build("a", &["--cache"]), (1, "1".to_owned()));
    assert_eq!(build("b", &["--cache"]), (0, "1".to_owned()));
    assert_eq!(build("c", &[]), (1, "1".to_owned()));
    project.write("early/value.h", "#define VALUE \"2\"");
    assert_eq!(build("d", &["--cache"]), (1, "2".to_owned()));
    project.write("early/value.h", "#define VALUE \"3\" // __TIME__");
    assert_eq!([build("e", &["--cache"]).0, build("f", &["--cache"]).0], [1, 1]);
    project.shell("rm -r early");
    assert_eq!(build("d", &["--cache"]), (0, "1".to_owned()));
}

#[test]
fn only_a_compile_that_lists_all_its_headers_is_kept() {
    let project = Project::new("--- main.c\nint main(void) { return 0; }");
    for name in ["gcc", "generate"] {
        project.script(name, r#"echo >> compiles; exec /usr/bin/gcc "$@""#);
    }
    for (command, runs) in [("gcc -MD -c", 1), ("gcc -MMD -c", 2), ("gcc -MD", 2), ("generate -MD -c", 2)] {
        let rule = format!("rule r\n command = ./{command} -MF out.d main.c -o out\n depfile = out.d\n deps = gcc\n");
        project.write("build.ninja", rule + "build out: r main.c\n");
        project.write("compiles", "");
        for _ in 0..2 {
            project.then("rm -f out");
            project.make(&["--cache"]);
        }
        assert_eq!(project.read("compiles").len(), runs, "{command}");
    }
}
