//! cl, link and lib, as far as their stand-ins can tell, and the one C runtime of all MSVC-style compilers.

use crate::support::*;

const MUTUAL: &str = r#"
    --- opforge.toml
    [library.even]
    sources = ["even.cpp"]
    deps = ["odd"]
    [library.odd]
    sources = ["odd.cpp"]
    deps = ["even"]
    [executable.main]
    sources = ["main.cpp"]
    deps = ["even"]
    --- é漢/zero.h
    #define ZERO 0
    --- even.cpp
    #include "é漢/zero.h"
    bool is_odd(int n);
    __declspec(dllexport) bool is_even(int n) { return n == ZERO || is_odd(n - 1); }
    --- odd.cpp
    bool is_even(int n);
    bool is_odd(int n) { return n != 0 && is_even(n - 1); }
    --- main.cpp
    #include <stdio.h>
    bool is_even(int n);
    int main() { printf("%d\n", is_even(7)); }
"#;

#[requires(clang, python, wine)]
#[test]
fn a_cycle_is_linked_through_export_files() {
    let project = Project::new(MUTUAL).with_stand_ins("en");
    assert_eq!(project.output_of("main", &[]), "0\n");
    let with = |calls: Vec<Vec<String>>, end: &str| {
        calls.into_iter().find(|call| call.iter().any(|word| word.starts_with("/OUT:") && word.ends_with(end))).unwrap()
    };
    let (lib, link) =
        (with(project.stand_in_calls("lib"), "even.lib"), with(project.stand_in_calls("link"), "even.dll"));
    let ending =
        |call: &[String], end: &str| call.iter().filter(|word| word.ends_with(end)).cloned().collect::<Vec<_>>();
    assert!(lib.iter().any(|word| word.starts_with("/DEF:")) && lib.contains(&"/NAME:even.dll".to_owned()));
    assert_eq!(ending(&lib, ".obj"), ending(&link, ".obj"), "both steps get the same objects");
    assert_eq!((ending(&link, "even.exp").len(), ending(&link, "odd.lib").len()), (1, 1));
    assert!(
        !link.iter().any(|word| ["/DEF:", "/IMPLIB", "/FORCE"].iter().any(|option| word.starts_with(option))),
        "{link:?}"
    );
}

#[requires(clang, python, wine)]
#[test]
fn headers_are_tracked_whatever_language_cl_speaks() {
    for language in ["en", "fr", "zh"] {
        let project = Project::new(MUTUAL).with_stand_ins(language);
        let run = project.human(&["build"]).expect(0);
        assert!(!run.stderr.lines().any(|line| line.trim() == "even.cpp"), "the echo of the source is dropped");
        assert_eq!(project.build(&[]).actions(), [""; 0]);
        project.edit("é漢/zero.h", "0", "1");
        let run = project.build(&[]);
        assert_eq!((run.subjects("compile"), run.subjects("link")), (vec!["even.cpp".into()], vec!["even".into()]));
        assert_eq!(project.execute(&run.artifact("main"), &[]), "1\n");
    }
}

#[requires(clang, python)]
#[test]
fn a_translated_link_error_is_kept_whole_and_names_its_symbol() {
    for language in ["en", "fr", "zh"] {
        let project = Project::new(MUTUAL).with_stand_ins(language).with("LINK", "/NOLOGO");
        project.edit(
            "odd.cpp",
            "bool is_odd(int n) {",
            "namespace ns { int absent(int); }\nbool is_odd(int n) { ns::absent(n);",
        );
        let run = project.opforge(&["build"]).expect(1).says(&["LNK2019", "LNK1120"]);
        let diagnostic = run.diagnostic("unresolved-symbol");
        assert_eq!(
            (diagnostic["symbol"].as_str(), diagnostic["libraries"][0].as_str()),
            (Some("ns::absent(int)"), Some("odd"))
        );
    }
}

#[requires(clang, python, wine)]
#[test]
fn debug_data_stays_in_the_objects() {
    let project = Project::new(MUTUAL).with_stand_ins("en");
    assert_eq!(project.output_of("main", &["--profile", "debug"]), "0\n");
    let compiles = project.stand_in_calls("cl");
    assert_eq!(compiles.len(), 3);
    assert!(compiles.iter().all(|call| call.contains(&"/Z7".to_owned()) && !call.contains(&"/Zi".to_owned())));
    assert!(project.stand_in_calls("link").iter().all(|call| call.contains(&"/DEBUG".to_owned())));
}

#[requires(clang, icpx, nvcc, python)]
#[test]
fn one_runtime_reaches_cl_nvcc_and_icx() {
    let cases = [
        ("", "release", "/MD"),
        ("", "debug", "/MDd"),
        ("crt = 'MD'", "debug", "/MD"),
        ("crt = 'static'", "debug", "/MTd"),
    ];
    for (setting, profile, flag) in cases {
        let project = Project::new("--- a.cpp\n--- b.cu\n--- c.sycl").with_stand_ins("en");
        let sources = if flag.starts_with("/MD") { "'a.cpp', 'b.cu', 'c.sycl'" } else { "'a.cpp', 'b.cu'" };
        let manifest = format!(
            "[library.all]\nsources = [{sources}]\nflags = ['/permissive-']\n{setting}\ncuda.rdc = true\nsycl.host-compiler = 'cxx'"
        );
        project.write("opforge.toml", manifest);
        let run = project.build(&["-n", "--profile", profile]);
        let commands = run
            .events("action")
            .into_iter()
            .filter(|action| action["kind"] != "link" && action["kind"] != "import-library");
        let commands: Vec<Vec<String>> =
            commands.map(|action| serde_json::from_value(action["command"].clone()).unwrap()).collect();
        assert_eq!(commands.len(), if flag.starts_with("/MD") { 5 } else { 3 });
        for command in commands {
            let chosen: Vec<&str> =
                command.iter().flat_map(|word| word.split(' ')).filter(|word| word.starts_with("/M")).collect();
            assert!(!chosen.is_empty() && chosen.iter().all(|word| *word == flag), "{command:?}");
        }
        let nvcc = run.command("compile", "b.cu");
        for word in [flag, "/permissive-", "/bigobj"] {
            assert!(nvcc.windows(2).any(|pair| pair == ["-Xcompiler", word]), "a bare {word} would be an input file");
        }
    }
}

#[requires(clang, icpx)]
#[test]
fn the_real_icx_cl_picks_the_sycl_library_of_the_profile() {
    for (profile, library) in [("release", "/DEFAULTLIB:sycl8.lib"), ("debug", "/DEFAULTLIB:sycl8d.lib")] {
        let project =
            Project::new("--- opforge.toml\n[library.k]\nkind = 'static'\nsources = 'k.sycl'\n--- k.sycl\nint k;")
                .for_target(MSVC);
        assert!(holds(&project.build(&["--profile", profile]).artifact("k"), library.as_bytes()));
    }
}

#[requires(clang)]
#[test]
fn the_static_runtime_links_and_runs() {
    let project = Project::new(MUTUAL).for_target(MSVC);
    project.edit("opforge.toml", "[library.even]", "[defaults]\ncrt = 'static'\n[library.even]");
    let run = project.build(&[]);
    assert!(run.command("compile", "odd.cpp").contains(&"/MT".to_owned()));
    assert_eq!(project.execute(&run.artifact("main"), &[]), "0\n");
}
