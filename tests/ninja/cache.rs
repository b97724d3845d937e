//! The drop-in takes compiles from the cache, if it is asked to.

use crate::fixture::NinjaProject;
use crate::support::{Project, requires};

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
fn a_second_directory_compiles_only_what_differs() {
    let project = Project::new(
        "--- main.c\n#include <value.h>\n#warning look\nint printf(const char *, ...);\nint main(void) { printf(VALUE); }
--- late/value.h\n#define VALUE \"1\"",
    );
    project.script("gcc", r#"echo >> ../compiles; exec /usr/bin/gcc "$@""#);
    let build = |directory: &str, arguments: &[&str]| {
        project.write(&format!("{directory}/build.ninja"), BUILD_FILE);
        project.then(": > compiles");
        let printed = project.make(&[&["-C", directory], arguments].concat());
        assert!(printed.contains("#warning look"), "{printed}");
        assert!(project.make(&["-C", directory]).contains("no work to do"));
        (project.read("compiles").len(), project.shell(&format!("{directory}/app")))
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

/// A CMake project in `p`, with a copy in `second copy`. The compiler leaves a line in `compiles` for each run.
fn two_checkouts(files: &str) -> Project {
    let project = Project::new(files);
    let rest = project.read("p/CMakeLists.txt");
    project.write("p/CMakeLists.txt", format!("cmake_minimum_required(VERSION 3.28)\nproject(sample CXX)\n{rest}"));
    project.shell("cp -r p 'second copy'");
    project
}

/// Configures and builds `source` in `build`. Returns what it printed, and the cache's hits so far.
fn build_checkout(project: &Project, [source, build]: [&str; 2], options: &str) -> (String, u64) {
    project.then(&format!("cmake -G Ninja -S '{source}' -B '{build}' -DCMAKE_CXX_COMPILER_WORKS=1 {options}"));
    let printed = project.make(&["--cache", "-C", build]);
    assert!(project.make(&["-C", build]).contains("no work to do"));
    (printed, project.opforge(&["cache"]).events("cache")[0]["hits"].as_u64().unwrap())
}

const THREE_SOURCES: &str = r#"
    --- p/CMakeLists.txt
    configure_file(value.h.in made/value.h)
    add_executable(app main.cpp data.cpp defined.cpp)
    target_include_directories(app PRIVATE include ${CMAKE_BINARY_DIR}/made)
    set_source_files_properties(defined.cpp PROPERTIES COMPILE_DEFINITIONS ROOT="${CMAKE_SOURCE_DIR}")
    --- p/value.h.in
    #define VALUE 1
    --- p/include/log.h
    #include <stdio.h>
    #define LOG(number) printf("%s:%d %d\n", __FILE__, __LINE__, number)
    --- p/main.cpp
    #include "log.h"
    #include "value.h"
    #warning look
    const char *data(), *defined();
    int main() { LOG(VALUE); puts(data()); puts(defined()); }
    --- p/data.cpp
    const char *data() { return __FILE__; }
    --- p/defined.cpp
    const char *defined() { return ROOT; }
    "#;

#[requires(clang, cmake, make, ninja)]
#[test]
fn a_path_in_the_code_moves_to_another_checkout_unless_it_was_computed_with() {
    let files = r#"
        --- p/CMakeLists.txt
        add_executable(app main.cpp text.cpp length.cpp wide.cpp)
        --- p/main.cpp
        #include <stdio.h>
        const char *text(); int length(); const wchar_t *wide();
        int main() { printf("%s %d %ls", text(), length(), wide()); }
        --- p/text.cpp
        const char *table[] = {"at " __FILE__ "!", "after"};
        const char *text() { return table[1][0] == 'a' ? __FILE__ : table[0]; }
        --- p/length.cpp
        int length() { return sizeof __FILE__ - 1; }
        --- p/wide.cpp
        const wchar_t *wide() { return L"" __FILE__; }
        "#;
    for compiler in ["g++", "clang++"] {
        let project = two_checkouts(files);
        let options = format!("-DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER={compiler}");
        for (checkout, hits) in [("p", 0), ("second copy", 2)] {
            assert_eq!(build_checkout(&project, [checkout, &format!("{checkout}/build")], &options).1, hits);
            let path = |name| format!("{}/{checkout}/{name}.cpp", project.root.display());
            let expected = format!("{} {} {}", path("text"), path("length").len(), path("wide"));
            assert_eq!(project.shell(&format!("'{checkout}/build/app'")), expected);
        }
    }
}

#[requires(clang, cmake, make, ninja)]
#[test]
fn a_second_checkout_gets_its_own_paths() {
    for compiler in ["g++", "clang++"] {
        let project = two_checkouts(THREE_SOURCES);
        let (root, options) =
            (project.root.display(), format!("-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_COMPILER={compiler}"));
        assert_eq!(build_checkout(&project, ["p", "p/build"], &options).1, 0);
        let (printed, hits) = build_checkout(&project, ["second copy", "elsewhere"], &options);
        assert_eq!(hits, 1, "only main.cpp is free of the checkout's path");
        assert!(printed.contains(&format!("{root}/second copy/main.cpp:3")), "{printed}");
        let expected = format!("main.cpp:5 1\n{root}/second copy/data.cpp\n{root}/second copy\n");
        assert_eq!(project.shell("elsewhere/app"), expected);
        let place = project.shell("addr2line -e elsewhere/app $(nm elsewhere/app | sed -n 's/ T main$//p')");
        assert_eq!(place, format!("{root}/second copy/main.cpp:5\n"));
        let strings = project.shell("strings elsewhere/app");
        assert!(!strings.contains(&format!("{root}/p")) && !strings.contains("/opforge-build"), "{strings}");

        project.then("echo '#define LOG(number) puts(\"edited\")' >> 'second copy/include/log.h'");
        project.make(&["--cache", "-C", "elsewhere"]);
        assert!(project.shell("elsewhere/app").starts_with("edited\n"));
    }
}

#[requires(cmake, make, ninja)]
#[test]
fn a_header_that_only_the_second_checkout_has_is_noticed() {
    let project = two_checkouts(THREE_SOURCES);
    project.write("second copy/include/value.h", "#define VALUE 2");
    build_checkout(&project, ["p", "p/build"], "");
    assert_eq!(build_checkout(&project, ["second copy", "second copy/build"], "").1, 0);
    assert!(project.shell("'second copy/build/app'").starts_with("main.cpp:5 2\n"));
}

#[requires(clang, cmake, make, ninja)]
#[test]
fn a_cxx20_source_is_served_unless_it_has_to_do_with_a_module() {
    let project = two_checkouts(
        "--- p/CMakeLists.txt
set(CMAKE_CXX_STANDARD 20)
add_executable(app main.cpp plain.cpp)
target_sources(app PRIVATE FILE_SET CXX_MODULES FILES part.cppm)
--- p/part.cppm\nexport module part;\nexport constexpr int number = 1;
--- p/plain.cpp\nint plain() { return 4; }
--- p/main.cpp\nimport part;\nint plain();\nint main() { return number + plain(); }",
    );
    project.edit("second copy/part.cppm", "1", "2");
    build_checkout(&project, ["p", "a"], "-DCMAKE_CXX_COMPILER=clang++");
    assert_eq!(build_checkout(&project, ["second copy", "b"], "-DCMAKE_CXX_COMPILER=clang++").1, 1);
    assert_eq!(project.shell("b/app || echo $?"), "6\n");
}

#[requires(icpx)]
#[test]
fn sycl_with_another_host_compiler_is_served_and_its_headers_are_tracked() {
    let project = Project::new(
        "--- a.cpp\n#ifndef __SYCL_DEVICE_ONLY__\n#include \"host.h\"\nconst char *text = TEXT;\n#endif
--- host.h\n#define TEXT \"first text\"
--- build.ninja
rule sycl
  command = icpx -fsycl -fsycl-host-compiler=g++ -fsycl-host-compiler-options=-I. -MD -MF a.d -c $in -o $out
  depfile = a.d
  deps = gcc
build a.o: sycl a.cpp
",
    );
    for _ in 0..2 {
        project.then("rm -f a.o");
        project.make(&["--cache"]);
    }
    assert_eq!(project.opforge(&["cache"]).events("cache")[0]["hits"], 1);
    project.then("sed -i s/first/second/ host.h");
    project.make(&["--cache"]);
    assert!(project.shell("strings a.o").contains("second text"));
}

#[test]
fn response_files_count_for_rebuilds_and_for_the_cache() {
    let project = Project::new(
        "--- main.c\n#include <value.h>\nint main(void) { return NUMBER + VALUE; }
--- outer.rsp\n-Iearly -Ilate @inner.rsp
--- inner.rsp\n-DNUMBER=1
--- late/value.h\n#define VALUE 10
--- build.ninja
rule cc
  command = gcc @outer.rsp -MD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
build main.o: cc main.c
",
    );
    let result = || {
        project.make(&["--cache"]);
        project.rests();
        project.shell("gcc main.o -o app; ./app || echo $?")
    };
    project.then(":");
    assert_eq!(result(), "11\n");
    project.then("echo -DNUMBER=2 > inner.rsp");
    assert_eq!(result(), "12\n");
    project.then("echo -DNUMBER=1 > inner.rsp");
    assert_eq!(result(), "11\n");
    assert_eq!(project.opforge(&["cache"]).events("cache")[0]["hits"], 1);
    project.then("mkdir early; echo '#define VALUE 20' > early/value.h");
    assert_eq!(result(), "21\n");
}

#[test]
fn timings_show_the_chain_that_was_waited_for() {
    let project = Project::new(
        "--- build.ninja
rule wait
  command = sleep $time && touch $out
build slow: wait
  time = 0.5
build quick: wait
  time = 0
build both: phony slow quick
build last: wait both
  time = 0
--- timings.json\nmine",
    );
    let printed = project.make(&["--timings"]);
    let path = printed.split_once("critical path").unwrap().1.split_once("slowest").unwrap().0;
    assert_eq!(path.lines().skip(1).map(|line| line.rsplit(' ').next().unwrap()).collect::<Vec<_>>(), ["slow", "last"]);
    let trace: serde_json::Value = serde_json::from_str(&project.read(".opforge/timings.json")).unwrap();
    assert_eq!(trace["traceEvents"].as_array().unwrap().len(), 4);
    assert_eq!(project.read("timings.json").trim(), "mine");
}
