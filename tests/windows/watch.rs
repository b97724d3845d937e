//! Watch mode, with Windows' file events.

use crate::fixture::*;

/// Each op prints its name as it is loaded.
const OPS: &str = r#"
    --- opforge.toml
    [library.ops]
    sources = ["Ops/**/*.cpp"]
    include = ["Include"]
    each = "op-{stem}"
    [executable.app]
    sources = ["main.c"]
    deps = ["ops"]
    --- Include/Op.h
    #include <stdio.h>
    #define OP(name) static int printed = printf(name);
    --- Ops/Deep/A.cpp
    #include <Op.h>
    OP("a")
    --- main.c
    int main(void) { return 0; }
"#;

#[test]
fn saves_new_ops_and_a_broken_manifest_are_followed() {
    let project = project(OPS);
    // Outside the project, where it is no change to follow.
    let _watch = project.spawn("../log", &mut project.command(&["watch", "--message-format", "json"]));
    let mut seen = 0;
    let mut next = |success: bool| {
        let (mark, mut stdout) = (format!("{{\"event\":\"finished\",\"success\":{success}"), String::new());
        until("a build", || {
            let log = project.read("../log");
            let Some((before, _)) = log[seen..].split_once(&mark) else { return false };
            stdout = before.lines().filter(|line| line.starts_with('{')).collect::<Vec<_>>().join("\n");
            seen += before.len() + mark.len();
            true
        });
        Run { code: None, stdout, stderr: String::new() }
    };
    let printed = || Run::of(&mut project.tool(project.built("bin/app.exe"))).expect(0).stdout;
    next(true);
    assert_eq!(printed(), "a");

    project.edit("Ops/Deep/A.cpp", "\"a\"", "\"b\"");
    assert_eq!((next(true).subjects("compile"), printed()), (vec!["Ops/Deep/A.cpp".into()], "b".into()));

    // cl reports the header in lower case, and the event has its true name.
    for word in ["c", "d", "e"] {
        project.write(
            "Include/.Op.h.swp",
            format!("#include <stdio.h>\n#define OP(name) static int printed = printf(\"{word}\");"),
        );
        std::fs::rename(project.root.join("Include/.Op.h.swp"), project.root.join("Include/Op.h")).unwrap();
        assert_eq!((next(true).subjects("compile").len(), printed()), (1, word.into()));
    }

    project.write("Ops/New/B.cpp", "#include <Op.h>\nOP(\"\")");
    assert_eq!((next(true).subjects("compile"), printed()), (vec!["Ops/New/B.cpp".into()], "ee".into()));

    project.edit("opforge.toml", "each", "eahc");
    assert_eq!(next(false).findings(), ["error manifest"]);
    project.edit("opforge.toml", "eahc", "each");
    assert_eq!(next(true).actions(), [""; 0]);
}
