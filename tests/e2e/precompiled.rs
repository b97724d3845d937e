//! SYCL sources that share their first headers get them precompiled, and come out the same.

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
        inline const char *place() { return __FILE__; }
        template <class F> struct Kernel { double *value; F f; void operator()() const { *value = f(*value); } };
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
    (1..=6).for_each(|index| project.write(&format!("ops/op{index}.cpp"), OP.replace('N', &index.to_string())));
    project
}

/// With whether the passes over the first op used precompiled headers.
fn build(project: &Project, arguments: &[&str]) -> (Run, bool) {
    let mut strace = project.tool("strace");
    strace.args(["-fqq", "--seccomp-bpf", "-s256", "-v", "-eexecve", "-o../calls", env!("CARGO_BIN_EXE_opforge")]);
    let run = Run::of(strace.args(["build", "main", "--message-format", "json"]).args(arguments)).expect(0);
    let passes = passes(project);
    (run, !passes.is_empty() && !passes.contains(&false))
}

/// For each of icpx's passes over the first op in the last build, whether it used precompiled headers.
fn passes(project: &Project) -> Vec<bool> {
    let calls = project.read("../calls");
    let passes = calls.lines().filter(|call| call.contains("-cc1") && call.contains("op1.cpp"));
    passes.map(|call| call.contains("-include-pch")).collect()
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

fn it_is_used_and_changes_nothing(mode: &str) {
    let project = ops(mode);
    let (run, is_hastened) = build(&project, &[]);
    assert_eq!((run.subjects("precompile").len(), is_hastened), (4, true));
    assert_eq!(printed(&project, &run), "11 ops/kernel.h");
    let hastened = code(&project, &run);
    assert_eq!(build(&project, &["-D", "precompile=off"]).0.actions(), [""; 0]);

    let other = ops(mode).with("OPFORGE_CACHE_DIR", project.cache.to_str().unwrap());
    assert_eq!(build(&other, &[]).0.origins(), ["cached main", "cached main.cpp", "cached ops/op1.cpp"]);
    other.edit("ops/op1.cpp", "value +", "value -");
    let (run, is_hastened) = build(&other, &[]);
    let precompiled = run.events("action").into_iter().filter(|event| event["kind"] == "precompile");
    assert_eq!(precompiled.map(|event| event["status"].clone()).collect::<Vec<_>>(), ["cached"; 4]);
    assert_eq!((printed(&other, &run), is_hastened), ("-9 ops/kernel.h".to_owned(), true));

    std::fs::remove_dir_all(project.root.join("build")).unwrap();
    let (run, is_hastened) = build(&project, &["-D", "precompile=off", "--no-cache"]);
    assert_eq!((run.subjects("precompile").len(), is_hastened), (0, false));
    assert!(code(&project, &run) == hastened);
}

#[test]
fn with_icpx_alone() {
    it_is_used_and_changes_nothing("sycl");
}

#[test]
#[ignore = "slow"]
fn with_a_foreign_host_compiler() {
    it_is_used_and_changes_nothing("cxx");
}

#[test]
#[ignore = "slow"]
fn a_precompiled_header_is_never_stale() {
    let project = ops("sycl");
    let gives = |expected: &str, is_hastened: bool| {
        let (run, was_hastened) = build(&project, &[]);
        assert_eq!((printed(&project, &run), was_hastened), (format!("{expected} ops/kernel.h"), is_hastened));
        assert_eq!(project.build(&["main"]).actions(), [""; 0]);
    };
    gives("11", true);
    project.edit("include/device_step.h", "10", "20");
    gives("21", true);
    project.write("early/device_step.h", "#define STEP 30");
    gives("31", true);
    // The source no longer starts as the others do.
    project.edit("ops/op1.cpp", "#include", "#define double float\n#undef double\n#include");
    gives("31", false);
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
    let (run, is_hastened) = build(&project, &[]);
    assert_eq!((printed(&project, &run), is_hastened), ("12 ops/kernel.h".to_owned(), false));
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
        assert_eq!(printed(&project, &build(&project, &[]).0), "11 ops/kernel.h");
        assert_eq!(passes(&project), [true, false], "{more}");
    }
}

#[test]
fn an_error_in_the_headers_is_the_sources_error() {
    let project = ops("sycl");
    project.write("include/step.h", "#include <missing.h>");
    let run = project.opforge(&["build", "main"]).expect(1).says(&["include/step.h:1", "ops/op1.cpp:1"]);
    let failed = run.events("action").into_iter().filter(|event| event["status"] == "failed");
    assert_eq!(failed.map(|event| event["subject"].clone()).collect::<Vec<_>>(), ["ops/op1.cpp"]);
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
        let (run, is_hastened) = build(&project, &[]);
        assert_eq!((printed(&project, &run), is_hastened), ("11 ops/kernel.h".to_owned(), false), "{to}");
    }
}
