//! Each generator's build directory is read whole, and none is touched.

use super::*;

const USES: [&str; 6] =
    ["backend op-Fft", "backend op-Pool", "backend op-Pow", "demo backend", "op-Pool backend", "op-Pow op-Unary"];

fn listing(project: &Project) -> String {
    project.must_run("find", &[".", "-printf", "%p %s %T@ %C@\n"]).stdout
}

fn finds_the_hazards_before_and_after_the_build(generator: &str) {
    let project = Project::in_directory("a project", "");
    project.must_run("cp", &["-r", repository().join("tests/e2e/existing/operators/.").to_str().unwrap(), "."]);
    project.configure("out", &["-G", generator]);
    let before = project.check_from("out", &[]).expect(1);
    assert_eq!((errors(&before), counts(&before)), (OPERATORS_ERRORS.map(String::from).to_vec(), [7, 0, 0]));
    assert_eq!(edges(&before, "source"), USES);

    project.compile("out");
    let files = listing(&project);
    let after = project.check_from("out", &[]).expect(1);
    assert_eq!((errors(&after), counts(&after)), (OPERATORS_ERRORS.map(String::from).to_vec(), [7, 0, 7]));
    assert_eq!(edges(&after, "object"), USES);
    assert!(edges(&after, "declared").contains(&"backend op-Unary".to_owned()));
    assert_eq!(listing(&project), files);
    let export = after.diagnostic("missing-export");
    assert_eq!(
        (export["file"].as_str(), export["line"].as_u64()),
        (project.root.join("host/dispatch.cpp").to_str(), Some(3))
    );
}

#[requires(cmake, ninja)]
#[test]
fn ninja_files_are_read() {
    finds_the_hazards_before_and_after_the_build("Ninja");
}

#[requires(cmake, make)]
#[test]
fn makefiles_are_read() {
    finds_the_hazards_before_and_after_the_build("Unix Makefiles");
}

#[requires(cmake, ninja)]
#[test]
fn of_several_configurations_the_built_one_is_read_unless_another_is_named() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        add_library(a SHARED a.cpp)
        add_library(b SHARED b.cpp)
        --- a.cpp
        int audit();
        #ifndef NDEBUG
        int a() { return audit(); }
        #endif
        --- b.cpp
        int audit() { return 1; }
        "#,
    );
    project.configure("out", &["-G", "Ninja Multi-Config"]);
    project.check_from("out", &[]).expect(0);
    project.check_from("out", &["--profile", "debug"]).expect(1);
    project.compile("out");
    let run = project.check_from("out", &[]).expect(1);
    assert_eq!((edges(&run, "object"), counts(&run)), (vec!["a b".to_owned()], [2, 0, 2]));
    assert_eq!(counts(&project.check_from("out", &["--profile", "RelWithDebInfo"]).expect(0)), [2, 0, 0]);
    assert!(project.check_from("out", &["--profile", "fast"]).expect(2).stdout.contains("no configuration `fast`"));
}

#[requires(lab)]
#[test]
fn meson_is_read_with_its_custom_targets() {
    let project = operators();
    project.write(
        "meson.build",
        "project('operators', 'cpp')
include = include_directories('include')
pow = custom_target(input: 'ops/Pow.cpp', output: 'pow.o', env: {'LANG': 'C'},
  command: ['g++', '-fPIC', '-DWITH_ROOTS', '-I@SOURCE_ROOT@/include', '-c', '@INPUT@', '-o', '@OUTPUT@'])
shared_library('pow', pow, link_language: 'cpp', override_options: ['b_lundef=false'])
both_libraries('unary', 'ops/Unary.cpp', include_directories: include, version: '1.2.3')
",
    );
    project.must_run("meson", &["setup", "out"]);
    for objects in [0, 2] {
        let run = project.check_from("out", &[]).expect(1);
        assert_eq!(
            (errors(&run), counts(&run)),
            (vec!["undeclared-use ops::sqrt_kernel(int)".to_owned()], [2, 0, objects])
        );
        assert_eq!(run.diagnostic("undeclared-use")["help"], "add `unary` to the `link_with` of `pow`");
        project.must_run("ninja", &["-C", "out"]);
    }
}

#[requires(cmake, icpx, ninja)]
#[test]
fn sycl_sources_behind_a_script_are_seen_and_their_device_links_are_no_sources() {
    let project = operators();
    // Only a scan that knows the language takes this branch.
    project.edit("ops/Pow.cpp", "#ifdef WITH_ROOTS", "#if defined(WITH_ROOTS) && defined(SYCL_LANGUAGE_VERSION)");
    project.configure("out", &["-DKERNEL_COMPILER=icpx", "-DKERNEL_FLAGS=-fsycl"]);
    let before = project.check_from("out", &[]).expect(1);
    assert_eq!((errors(&before), counts(&before)), (OPERATORS_ERRORS.map(String::from).to_vec(), [7, 0, 0]));
    project.must_run("ninja", &["-C", "out", "CMakeFiles/op-Pow.dir/kernel.o", "CMakeFiles/op-Unary.dir/kernel.o"]);
    let after = project.check_from("out", &[]).expect(1);
    assert_eq!((errors(&after), counts(&after)), (OPERATORS_ERRORS.map(String::from).to_vec(), [7, 0, 2]));
    assert_eq!(edges(&after, "object"), ["op-Pow op-Unary"]);
}

#[requires(cmake, ninja)]
#[test]
fn custom_commands_are_read_through_launchers_and_response_files() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        file(WRITE ${CMAKE_BINARY_DIR}/sub/flags.rsp "'-DCALL=b( )'")
        add_custom_command(OUTPUT sub/a.o WORKING_DIRECTORY sub DEPENDS a.cpp VERBATIM COMMAND ${CMAKE_COMMAND} -E env A=1
          icpx -fsycl -fsycl-host-compiler=g++ "-fsycl-host-compiler-options=-fPIC -DON_HOST" @flags.rsp
          -c ${CMAKE_SOURCE_DIR}/a.cpp -o a.o)
        add_library(a SHARED sub/a.o)
        set_target_properties(a PROPERTIES LINKER_LANGUAGE CXX)
        add_custom_target(whole COMMAND sh -c "icpx -fsycl -shared ${CMAKE_SOURCE_DIR}/b.cpp -lm -o libb.so" VERBATIM)
        --- a.cpp
        int b();
        #ifdef ON_HOST
        int a() { return CALL; }
        #endif
        --- b.cpp
        int b() { return 1; }
        "#,
    );
    project.configure("out", &[]);
    let run = project.check_from("out", &[]).expect(1);
    assert_eq!((edges(&run, "source"), counts(&run)), (vec!["a b".to_owned()], [2, 0, 0]));
}

#[requires(cmake, ninja)]
#[test]
fn sources_that_cannot_be_scanned_are_counted_and_named() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        add_custom_command(OUTPUT a.o DEPENDS a.cpp COMMAND sh ${CMAKE_SOURCE_DIR}/compile.sh ${CMAKE_SOURCE_DIR})
        add_custom_command(OUTPUT made.cpp COMMAND ${CMAKE_COMMAND} -E touch made.cpp)
        add_library(a SHARED a.o made.cpp)
        add_library(b SHARED b.cpp)
        --- compile.sh
        g++ -fPIC -c "$1/a.cpp" -o a.o
        --- a.cpp
        int b();
        int a() { return b(); }
        --- b.cpp
        __attribute__((visibility("default"))) int b() { return 1; }
        "#,
    );
    project.configure("out", &[]);
    Run::of(&mut project.command(&["check", "--from", "out"])).expect(0).says(&[
        "2 of 3 sources could not be scanned",
        "a.cpp: no compiler's command line",
        "made.cpp: it is not generated yet",
        "2 NOT SCANNED",
    ]);
    project.check_from("out", &["--deny", "scan"]).expect(1);
    project.compile("out");
    let run = project.check_from("out", &[]).expect(1);
    assert_eq!((errors(&run), counts(&run)), (vec!["undeclared-use b()".to_owned()], [3, 1, 3]));
}

#[requires(cmake, ninja)]
#[test]
fn sarif_and_the_graph_are_as_for_a_manifest() {
    let project = operators();
    project.configure("out", &[]);
    project.check_from("out", &["--sarif", "found.sarif"]).expect(1);
    let sarif: serde_json::Value = serde_json::from_str(&project.read("found.sarif")).unwrap();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    assert_eq!(results.len(), 4);
    assert_eq!(results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "ops/Pool.cpp");
    let graph = Run::of(&mut project.command(&["graph", "--from", "out", "--format", "json"])).expect(0);
    let graph: serde_json::Value = serde_json::from_str(&graph.stdout).unwrap();
    assert_eq!((&graph["target"], &graph["cycles"]), (&MSVC.into(), &serde_json::json!([["op-Pool", "backend"]])));
    assert_eq!(errors(&project.check_from("out", &["op-Unary"])), ["undeclared-use ops::sqrt_kernel(int)"]);
}

#[requires(cmake, ninja)]
#[test]
fn what_is_no_usable_build_directory_is_refused_with_the_reason() {
    let project = operators();
    let refusal =
        |arguments: &[&str], reason: &str| _ = Run::of(&mut project.command(arguments)).expect(2).says(&[reason]);
    refusal(&["check", "--from", "out"], "there is no directory");
    refusal(&["check", "--from", "."], "is not a build directory");
    refusal(&["build", "--from", "."], "only `check`, `graph` and `init`");
    refusal(&["check", "--write-fixes", "x"], "--from");
    project.write("studio/CMakeCache.txt", "CMAKE_GENERATOR:INTERNAL=Visual Studio 17 2022\n");
    refusal(&["init", "--from", "studio"], "-G Ninja");
    project.write("broken/build.ninja", "build a: nothing\n");
    refusal(&["check", "--from", "broken"], "unknown build rule 'nothing'");
    project.write("empty/build.ninja", "build all: phony\n");
    refusal(&["check", "--from", "empty"], "compiles nothing");
    project.configure("out", &[]);
    refusal(&["check", "--from", "out", "op-Pw"], "op-Pow");
    project.must_run("mv", &["out", "moved"]);
    refusal(&["check", "--from", "moved"], "was configured as");
}

#[requires(cmake, ninja)]
#[test]
fn a_project_that_asks_about_its_host_is_configured_for_windows() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        include(InstallRequiredSystemLibraries)
        cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
        add_executable(app app.cpp)
        if(WIN32 AND cores GREATER 0)
          target_sources(app PRIVATE windows.cpp)
        endif()
        --- app.cpp
        int main() {}
        --- windows.cpp
        int on_windows;
        "#,
    );
    project.configure("out", &[]);
    let run = project.check_from("out", &[]).expect(0);
    assert_eq!((run.findings(), counts(&run)), (vec![], [2, 0, 0]));
}
