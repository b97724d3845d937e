//! The headers of `pch` are precompiled where that pays, and the program comes out the same. No others are.

use crate::support::*;

const OP: &str = r#"#include "kernel.h"
struct OpN { double operator()(double value) const { return value + STEP * N; } };
double opN(double value) { return on_device(value, OpN{}); }
const char *placeN() { return place(); }
"#;

/// Six ops, of which `main` uses and so builds one.
fn ops(mode: &str) -> Project {
    let project = Project::new(
        r#"
        --- opforge.toml
        options.precompile.default = true
        defaults.pch = ["ops/kernel.h"]
        [sycl]
        host-compiler = "MODE"
        when.'!precompile'.precompile = false
        [library.ops]
        kind = "static"
        sources = "ops/*.cpp"
        exclude = "ops/op1.cpp"
        language = "sycl"
        include = ["early", "include"]
        [executable.main]
        sources = ["main.cpp", "ops/op1.cpp"]
        language = "sycl"
        include = ["early", "include"]
        --- early/README
        --- ops/kernel.h
        #pragma once
        #include <sycl/sycl.hpp>
        // It has an initialiser, as a framework's headers do.
        #include <iostream>
        #include <step.h>
        inline const char *place() { return __FILE_NAME__; }
        struct alignas(8) Aligned {};
        template <class F, class = Aligned> struct Kernel { double *value; F f; void operator()() const { *value = f(*value); } };
        template <class F> double on_device(double value, F f) {
          sycl::queue queue;
          double *shared = sycl::malloc_shared<double>(1, queue);
          *shared = value;
          queue.single_task(Kernel<F>{shared, f}).wait();
          return *shared;
        }
        --- include/step.h
        #ifdef __SYCL_DEVICE_ONLY__
        #include <device_step.h>
        #else
        #define STEP 0
        #endif
        --- include/device_step.h
        #define STEP 10
        --- main.cpp
        extern "C" int printf(const char *, ...);
        double op1(double);
        const char *place1();
        int main() { printf("%g %s", op1(1), place1()); }
        "#,
    );
    project.edit("opforge.toml", "MODE", mode);
    for index in 1..=6 {
        project.write(&format!("ops/op{index}.cpp"), OP.replace('N', &index.to_string()));
    }
    project
}

/// With whether the passes over the first op used precompiled headers.
fn build(project: &Project, arguments: &[&str]) -> (Run, bool) {
    let run = project.build(&[&["main"], arguments].concat());
    let passes = passes(&run);
    (run, !passes.is_empty() && !passes.contains(&false))
}

/// Whether the device pass and the host pass of the first op used precompiled headers.
fn passes(run: &Run) -> Vec<bool> {
    let last =
        |name| run.events("stage").into_iter().rfind(|event| event["subject"] == format!("ops/op1.cpp: {name} pass"));
    let passes = ["device", "host"].into_iter().filter_map(last);
    passes.map(|event| event["command"].to_string().contains(".opforge/precompiled/")).collect()
}

fn object(run: &Run) -> Vec<u8> {
    let compile = run.events("action").into_iter().find(|event| event["subject"] == "ops/op1.cpp").unwrap();
    std::fs::read(compile["output"].as_str().unwrap()).unwrap()
}

fn printed(project: &Project, run: &Run) -> String {
    project.execute(&run.artifact("main"), &[])
}

/// The machine code of the host pass and the image of the device link.
fn code(project: &Project, run: &Run) -> String {
    assert!(!object(run).is_empty());
    let mut objdump = project.tool("objdump");
    let listing = Run::of(objdump.args(["-s", "-j", ".text", "-j", ".rodata"]).arg(run.artifact("main"))).expect(0);
    listing.stdout
}

/// Precompiling takes so many `actions`.
fn it_is_used_and_changes_nothing(mode: &str, actions: usize) {
    let project = ops(mode);
    let (run, is_precompiled) = build(&project, &[]);
    assert_eq!((run.subjects("precompile").len(), is_precompiled), (actions, true));
    assert_eq!(printed(&project, &run), "11 kernel.h");
    assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    let precompiled_code = code(&project, &run);
    assert_eq!(build(&project, &["-D", "precompile=off"]).0.actions(), [""; 0]);

    let other = ops(mode).with("OPFORGE_CACHE_DIR", project.cache.to_str().unwrap());
    assert_eq!(build(&other, &[]).0.origins(), ["cached main", "cached main.cpp", "cached ops/op1.cpp"]);
    other.edit("ops/op1.cpp", "value +", "value -");
    let (run, is_precompiled) = build(&other, &[]);
    let precompiled = run.events("action").into_iter().filter(|event| event["kind"] == "precompile");
    assert_eq!(precompiled.map(|event| event["status"].clone()).collect::<Vec<_>>(), vec!["cached"; actions]);
    assert_eq!((printed(&other, &run), is_precompiled), ("-9 kernel.h".to_owned(), true));

    std::fs::remove_dir_all(project.root.join("build")).unwrap();
    let (run, is_precompiled) = build(&project, &["-D", "precompile=off", "--no-cache"]);
    assert_eq!((run.subjects("precompile").len(), is_precompiled), (0, false));
    assert!(code(&project, &run) == precompiled_code);
}

#[requires(icpx)]
#[test]
fn with_icpx_alone() {
    it_is_used_and_changes_nothing("sycl", 6);
}

#[test]
#[ignore = "slow"]
fn with_a_foreign_host_compiler() {
    it_is_used_and_changes_nothing("cxx", 4);
}

#[test]
#[ignore = "slow"]
fn a_precompiled_header_is_never_stale() {
    let project = ops("sycl");
    let gives = |expected: &str, is_precompiled: bool| {
        let (run, was_precompiled) = build(&project, &[]);
        assert_eq!((printed(&project, &run), was_precompiled), (format!("{expected} kernel.h"), is_precompiled));
        assert_eq!(project.build(&["main"]).actions(), [""; 0]);
    };
    gives("11", true);
    project.edit("include/device_step.h", "10", "20");
    gives("21", true);
    project.write("early/device_step.h", "#define STEP 30");
    gives("31", true);
}

/// The passes that make a precompiled header would lose its kernel.
#[test]
#[ignore = "slow"]
fn a_header_that_launches_a_kernel_is_read_as_text() {
    let project = ops("sycl");
    let twice = "struct Twice { double operator()(double value) const { return 2 * value; } };
        inline double twice(double value) { return on_device(value, Twice{}); }";
    project.write("ops/kernel.h", project.read("ops/kernel.h") + twice);
    project.edit("ops/op1.cpp", "on_device(value,", "on_device(twice(value),");
    let (run, is_precompiled) = build(&project, &[]);
    assert_eq!((printed(&project, &run), is_precompiled), ("12 kernel.h".to_owned(), false));
    project.edit("ops/op1.cpp", "value +", "value -");
    assert_eq!(build(&project, &[]).0.subjects("precompile"), [""; 0]);
}

/// The integration header registers these with the runtime, before any initialiser of the source's headers runs.
#[test]
#[ignore = "slow"]
fn a_source_that_registers_something_has_a_plain_host_pass() {
    let registered = [
        "static x::device_global<int> total;\nvoid set(sycl::queue &queue) { queue.single_task([] { total = 1; }); }",
        "SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((x::nd_range_kernel<1>)) void set(int *to) { *to = 1; }",
    ];
    let project = ops("sycl");
    let source = project.read("ops/op1.cpp");
    for more in registered {
        project.write("ops/op1.cpp", format!("{source}namespace x = sycl::ext::oneapi::experimental;\n{more}\n"));
        let run = project.build(&["main"]);
        assert_eq!(printed(&project, &run), "11 kernel.h");
        assert_eq!(passes(&run), [true, false], "{more}");
    }
}

#[requires(icpx)]
#[test]
fn an_error_in_the_headers_is_the_sources_error() {
    let project = ops("sycl");
    project.write("include/step.h", "#include <missing.h>");
    let run = project.opforge(&["build", "main", "-j1"]).expect(1).says(&["include/step.h:1"]);
    let failed = run.events("action").into_iter().filter(|event| event["status"] == "failed");
    assert_eq!(failed.map(|event| event["kind"].clone()).collect::<Vec<_>>(), ["compile"]);
    assert_eq!(run.stderr.matches("'missing.h' file not found").count(), 1, "{}", run.stderr);
}

#[test]
#[ignore = "slow"]
fn what_would_mean_something_else_is_read_as_text() {
    let changes = [
        ("ops/kernel.h", "inline const", "inline constexpr sycl::specialization_id<int> shared{1};\ninline const"),
        ("opforge.toml", "[sycl]", "[sycl]\ndevice-flags = ['-includeinclude/device_step.h']"),
    ];
    for (path, from, to) in changes {
        let project = ops("sycl");
        project.edit(path, from, to);
        let (run, is_precompiled) = build(&project, &[]);
        assert_eq!((printed(&project, &run), is_precompiled), ("11 kernel.h".to_owned(), false), "{to}");
    }
}

/// With a precompiled header, `describe` would be instantiated before the source's overload is declared.
#[requires(icpx)]
#[test]
fn headers_that_pch_does_not_name_are_never_precompiled() {
    let project = ops("sycl");
    project.edit("opforge.toml", "defaults.pch = [\"ops/kernel.h\"]", "");
    let late = "template <class T> int kind(T) { return 1; }
        template <class T> int describe(T value) { return kind(value); }
        struct Half {};
        inline int half_kind() { return describe(Half{}); }";
    project.write("ops/kernel.h", project.read("ops/kernel.h") + late);
    project.edit("ops/op1.cpp", "struct Op1", "int kind(Half) { return 2; }\nstruct Op1");
    project.edit("ops/op1.cpp", "STEP * 1", "half_kind()");
    let (run, is_precompiled) = build(&project, &[]);
    assert_eq!((printed(&project, &run), is_precompiled), ("3 kernel.h".to_owned(), false));
    assert_eq!(run.subjects("precompile"), [""; 0]);
}

/// Two targets with the same list and flags, and a C source, which gets no such header.
const PLAIN: &str = r#"
    --- opforge.toml
    defaults = { pch = ["common.h", "second.h"], include = ["early", "include"] }
    library.parts = { sources = ["one.cpp", "two.c"], kind = "static" }
    executable.main = { sources = "main.cpp", deps = "parts" }
    --- early/README
    --- include/common.h
    #pragma once
    #include <value.h>
    extern "C" int printf(const char *, ...);
    template <class T> T twice(T value) { return 2 * value; }
    --- include/second.h
    #pragma once
    constexpr int second = VALUE + 1;
    --- include/value.h
    #define VALUE 10
    --- one.cpp
    #include "common.h"
    int one() { return twice(VALUE); }
    --- two.c
    int two(void) { return 2; }
    --- main.cpp
    int one();
    extern "C" int two();
    int main() { printf("%d %d %d", one(), two(), second); }
"#;

#[requires(clang, python, wine)]
#[test]
fn plain_cxx_shares_one_precompiled_header_that_is_never_stale() {
    let new = || Project::new(PLAIN);
    let projects = [new(), new().with("CXX", "clang++-19"), new().for_target(MSVC), new().with_stand_ins("en")];
    for project in projects {
        let gives = |expected: &str, precompiles: usize| {
            let run = Run::of(
                project
                    .command(&["build", "--message-format=json", "--target", project.target])
                    .env("OPFORGE_LOG", "debug"),
            );
            assert!(
                !run.stderr.contains("without its precompiled") && !run.stderr.contains("as text"),
                "{}",
                run.stderr
            );
            assert_eq!((printed(&project, &run), run.subjects("precompile").len()), (expected.to_owned(), precompiles));
            assert_eq!(project.build(&[]).actions(), [""; 0]);
        };
        gives("20 2 11", 1);
        project.edit("one.cpp", "VALUE", "VALUE + 1");
        gives("22 2 11", 0);
        project.edit("include/value.h", "10", "20");
        gives("42 2 21", 1);
        project.write("early/value.h", "#define VALUE 30");
        gives("62 2 31", 1);
    }
}

/// cl's own object of the headers is never linked, so they are read as text where something would be missing.
#[requires(clang, python, wine)]
#[test]
fn with_cl_nothing_of_the_headers_is_lost() {
    let cases = [
        ("#pragma comment(lib, \"uuid.lib\")", true),
        ("__declspec(dllexport) inline int exported() { return 1; }", false),
    ];
    for (line, is_used) in cases {
        let project = Project::new(PLAIN).with_stand_ins("en");
        project.write("include/second.h", project.read("include/second.h") + line);
        let run = project.build(&[]);
        assert_eq!(printed(&project, &run), "20 2 11");
        let calls = project.stand_in_calls("cl");
        let last = calls.iter().rfind(|call| call.iter().any(|word| word.ends_with("main.cpp"))).unwrap();
        assert_eq!(last.contains(&"/Yusecond.h".to_owned()), is_used, "{line}");
    }
}

#[test]
fn the_last_sources_of_a_first_build_do_not_wait_for_the_precompiled_header() {
    let project = Project::new(PLAIN);
    project.edit("opforge.toml", "\"one.cpp\", ", "\"one.cpp\", \"more/*.cpp\", ");
    for name in ["a", "b", "c"] {
        project.write(&format!("more/{name}.cpp"), format!("int {name}() {{ return twice(1); }}"));
    }
    let plain = |jobs: &str| {
        let run = Run::of(project.command(&["build", "--no-cache", jobs]).env("OPFORGE_LOG", "info")).expect(0);
        let lines = run.stderr.lines().filter_map(|line| line.split_once(": the headers of `pch` are read as text"));
        let mut sources: Vec<String> = lines.map(|(start, _)| start.rsplit(' ').next().unwrap().to_owned()).collect();
        sources.sort();
        sources
    };
    let first = plain("-j1");
    assert_eq!(first.len(), 2, "{first:?}");
    project.shell(&format!("echo '// edited' >> {}", first[0]));
    assert_eq!(plain("-j1"), [""; 0]);
    project.shell("rm -r build");
    assert_eq!(plain("-j8"), first);
}

#[test]
fn for_one_source_the_headers_are_included_and_not_precompiled() {
    let project = Project::new(PLAIN);
    project.edit("opforge.toml", "\"one.cpp\", ", "");
    project.edit("main.cpp", "int one();", "int one() { return twice(VALUE); }");
    let run = project.build(&[]);
    assert_eq!((printed(&project, &run), run.subjects("precompile").len()), ("20 2 11".to_owned(), 0));
}
