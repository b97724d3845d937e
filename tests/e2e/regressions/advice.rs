//! A link that only the linker can judge gets advice, from lld-link's words and from link's codes in any language.

use crate::support::*;

/// Each is what `main.cpp` holds, a flag for its link, the diagnostic, and a part of its message.
const FAILURES: [(&str, &str, &str, &str); 7] = [
    ("int main() {}", "absent.lib", "toolchain", "an input was not found"),
    ("int main() {}", "arm.obj", "toolchain", "another processor"),
    ("int main() {}", "outside.dll", "toolchain", "neither an object nor a library"),
    ("int no_main;", "/LTCG", "toolchain", "no entry point"),
    ("int twice = 1; int main() {}", "outside.obj", "duplicate-symbol", "define one symbol"),
    ("#pragma detect_mismatch(\"RuntimeLibrary\", \"MD\")\nint main() {}", "outside.obj", "crt-mismatch", "runtimes"),
    (
        "extern \"C\" int absent(); int user() { return absent(); } int main() {}",
        "/LTCG",
        "unresolved-symbol",
        "uses `absent`",
    ),
];

fn each_failure_is_explained(project: Project) {
    project.write("outside.cpp", "#pragma detect_mismatch(\"RuntimeLibrary\", \"MT\")\nint twice = 2;");
    for arguments in [&["/c", "--target=aarch64-pc-windows-msvc", "/Foarm.obj"][..], &["/c", "/MD"]] {
        Run::of(project.tool("clang-cl").args(arguments).arg("outside.cpp")).expect(0);
    }
    Run::of(project.tool("lld-link").args(["/DLL", "outside.obj"])).expect(0);
    for (source, flag, code, words) in FAILURES {
        project.write("main.cpp", source);
        project.write("opforge.toml", format!("[executable.main]\nsources = 'main.cpp'\nlink-flags = '{flag}'"));
        let run = project.opforge(&["build"]).expect(1);
        assert_eq!(
            (run.subjects("link"), run.findings()),
            (vec!["main".into()], vec![format!("error {code}")]),
            "{run:?}"
        );
        let diagnostic = run.diagnostic(code);
        assert!(diagnostic["message"].as_str().unwrap().contains(words), "{diagnostic}");
        assert!(diagnostic["help"].is_string() && diagnostic["libraries"][0] == "main", "{diagnostic}");
    }
}

#[requires(clang)]
#[test]
fn from_lld_link() {
    each_failure_is_explained(Project::new("").for_target(MSVC));
}

#[requires(clang, python)]
#[test]
fn from_link_in_french() {
    each_failure_is_explained(Project::new("").with_stand_ins("fr"));
}

#[requires(clang, python)]
#[test]
fn from_link_in_chinese() {
    each_failure_is_explained(Project::new("").with_stand_ins("zh"));
}
