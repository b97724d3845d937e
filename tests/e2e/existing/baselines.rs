//! A gate that fails only on what is new.

use super::*;

fn project() -> Project {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        add_library(core SHARED core.cpp)
        add_executable(app app.cpp)
        target_link_libraries(app core)
        install(FILES core.h TYPE INCLUDE)
        --- core.h
        #ifdef _WIN32
        #define API __declspec(dllexport)
        #else
        #define API
        #endif
        API int marked();
        int old(long), unused(), later();
        namespace detail { int helper(); }
        // For internal use.
        int hook();
        --- core.cpp
        #include "core.h"
        int marked() { return 0; }
        int old(long) { return 0; }
        int unused() { return 0; }
        int later() { return 0; }
        int detail::helper() { return 0; }
        int hook() { return 0; }
        --- app.cpp
        #include "core.h"
        int main() { return marked() + old(1); }
        "#,
    );
    project.configure("out", &[]);
    project
}

#[requires(cmake, ninja)]
#[test]
fn unexported_api_is_what_only_the_users_of_an_installed_header_would_miss() {
    let project = project();
    let run = project.check_from("out", &[]).expect(1);
    assert_eq!(errors(&run), ["missing-export old(long)"]);
    assert_eq!(warnings(&run), ["unexported-api later()", "unexported-api unused()"]);
}

#[requires(cmake, ninja)]
#[test]
fn only_a_new_finding_fails_and_a_mended_one_is_reported() {
    let project = project();
    project.check_from("out", &["--write-baseline", "known.txt"]).expect(0);
    let written = project.read("known.txt");

    // Neither moved lines nor objects change it.
    project.edit("app.cpp", "int main", "\n\nint main");
    project.compile("out");
    project.check_from("out", &["--write-baseline", "known.txt"]).expect(0);
    assert_eq!(project.read("known.txt"), written);
    project.write("known.txt", format!("\u{FEFF}{}", written.replace('\n', "\r\n")));
    let run = project.check_from("out", &["--baseline", "known.txt", "--sarif", "out.sarif"]).expect(0);
    assert_eq!(run.findings(), [""; 0]);
    let sarif = project.read("out.sarif");
    let fingerprints: Vec<&str> = written.lines().filter_map(|line| Some(line.split_once(" #")?.1)).collect();
    assert_eq!(fingerprints.iter().filter(|fingerprint| sarif.contains(**fingerprint)).count(), 3, "{sarif}");

    project.edit("app.cpp", "old(1)", "later()");
    project.edit("core.h", "int old(long),", "API int old(long); int");
    let run = project.check_from("out", &["--baseline", "known.txt"]).expect(1);
    assert_eq!(errors(&run), ["missing-export later()"]);
    assert!(run.diagnostic("baseline").to_string().contains("missing-export core: old(long)"));
}

#[requires(cmake, ninja)]
#[test]
fn a_damaged_baseline_is_an_error_and_another_file_is_not_replaced() {
    let project = project();
    project.check_from("out", &["--write-baseline", "known.txt"]).expect(0);
    let written = project.read("known.txt");
    let merged = written.replace("# end", "<<<<<<< ours\n# end");
    for damaged in ["", &written[..written.len() - 4], &written.replace("old(", "new("), &merged] {
        project.write("known.txt", damaged);
        let run = project.check_from("out", &["--baseline", "known.txt"]).expect(2);
        assert!(run.diagnostic("baseline").to_string().contains("no usable baseline"));
    }
    project.check_from("out", &["--write-baseline", "app.cpp"]).expect(2);
    assert!(project.read("app.cpp").contains("main"));
}

#[requires(lab)]
#[test]
fn the_guide_to_a_ci_gate_works_as_written() {
    let project = Project::new("");
    crate::guides::follow(&project, "ci-gate");
    let workflow = ".github/workflows/windows-links.yml";
    project.must_run("actionlint", &[workflow]);
    let text = project.read(workflow);
    let step = text.lines().find_map(|line| line.trim().strip_prefix("- run: opforge ")).unwrap();
    Run::of(&mut project.command(&step.split(' ').collect::<Vec<_>>())).expect(0);
    assert!(project.read("opforge.sarif").contains("\"runs\""));
}
