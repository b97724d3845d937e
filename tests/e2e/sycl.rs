//! Intel's compiler, alone and with a foreign host compiler. Kernels run on the CPU device.

use crate::support::*;

/// Launches a kernel with none of SYCL's headers, which take seconds to parse and need an STL.
const BARE: &str = r#"
    --- bare.h
    #pragma once
    #ifdef __SYCL_DEVICE_ONLY__
    #define DEVICE __attribute__((sycl_device))
    #else
    #define DEVICE
    #endif
"#;

fn the_example_computes(options: &[&str]) -> (Project, Run) {
    let project = Project::copy_of("examples/sycl-cuda");
    let run = project.build(options);
    let output = project.execute(&run.artifact("mixed"), &[]);
    let (sycl, cuda) = output.split_once("saxpy").unwrap();
    assert_eq!(sycl, "ops: dot multiply\nmultiply: 10 40 90 160\ndot: 300\n");
    assert!(cuda == ": 12 24 36 48\n" || cuda.starts_with(" needs an NVIDIA GPU: "), "{cuda}");
    assert_eq!(run.subjects("device-link"), ["cuda-ops", "op-Dot", "op-Multiply"]);
    assert_eq!(run.findings(), [""; 0]);
    assert_eq!(project.build(options).actions(), [""; 0]);
    (project, run)
}

#[requires(icpx, nvcc)]
#[test]
fn the_example_runs_with_icpx_alone() {
    let (project, run) = the_example_computes(&[]);
    let exported = exports(&run.artifact("op-Multiply"));
    assert!(exported.iter().any(|name| name.starts_with("_ZN5mixed8multiply")));
    assert!(!exported.iter().any(|name| name.starts_with("_ZN4sycl3_V16detail")), "{exported:?}");
    let exported = exports(&run.artifact("cuda-ops"));
    assert!(
        !exported
            .iter()
            .any(|name| name.contains("cudaRegister") || name.contains("fatbin") || name.contains("device_stub"))
    );

    project.edit("ops/Dot.cpp", "all[0] += all[index]", "all[0] -= all[index]");
    let run = project.build(&[]);
    assert_eq!(run.actions(), ["compile ops/Dot.cpp", "device-link op-Dot", "link op-Dot"]);
    assert!(project.execute(&run.artifact("mixed"), &[]).contains("dot: -280\n"));
}

#[requires(icpx, nvcc)]
#[test]
fn the_example_runs_with_a_foreign_host_compiler() {
    let (_project, run) = the_example_computes(&["-D", "host-pass=cxx"]);
    assert!(run.command("compile", "ops/Dot.cpp").iter().any(|word| word.starts_with("-fsycl-host-compiler=")));
    assert!(!loads(&run.artifact("op-Dot")).iter().any(|name| name.contains("svml") || name.contains("imf")));
}

#[requires(icpx, nvcc)]
#[test]
fn one_library_holds_all_three_languages_with_kernels_compiled_ahead_of_time() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.all]
        sources = ["plain.cpp", "launch.cu"]
        deps = ["kernels"]
        [library.kernels]
        kind = "static"
        sources = ["kernel.cpp", "external.cpp"]
        language = "sycl"
        sycl.targets = ["spir64_x86_64"]
        [executable.main]
        sources = ["main.cpp"]
        deps = ["all"]
        [cuda]
        archs = [80]
        --- external.cpp
        #ifdef __SYCL_DEVICE_ONLY__
        __attribute__((sycl_device)) int on_device() { return 42; }
        #else
        int on_device() { return -1; }
        #endif
        --- kernel.cpp
        #include <sycl/sycl.hpp>
        SYCL_EXTERNAL int on_device();
        int from_sycl() {
          sycl::queue queue;
          int* value = sycl::malloc_shared<int>(1, queue);
          queue.single_task([=] { *value = on_device(); }).wait();
          return *value;
        }
        --- launch.cu
        __global__ void nothing() {}
        int from_cuda() { nothing<<<1, 1>>>(); int version = 0; cudaRuntimeGetVersion(&version); return CUDART_VERSION > 0; }
        --- plain.cpp
        int from_sycl(); int from_cuda();
        int total() { return from_sycl() + from_cuda(); }
        --- main.cpp
        #include <stdio.h>
        int total();
        int main() { printf("%d\n", total()); }
        "#,
    );
    let run = project.build(&[]);
    assert_eq!(project.execute(&run.artifact("main"), &[]), "43\n");
    assert!(run.command("device-link", "all").contains(&"-fsycl-targets=spir64_x86_64".to_owned()));
    let library = run.artifact("all");
    assert!(holds(&library, b"__CLANG_OFFLOAD_BUNDLE__sycl-spir64_x86_64") && holds(&library, b".nv_fatbin"));
}

#[requires(clang, icpx)]
#[test]
fn headers_are_tracked_in_every_pass() {
    let two = r#"targets = ["spir64", "spir64_x86_64"]"#;
    let foreign = r#"host-compiler = "cxx""#;
    let both = format!("{two}\n{foreign}");
    let cases = [(LINUX, ""), (LINUX, foreign), (LINUX, two), (LINUX, &both), (MSVC, ""), (MSVC, foreign), (MSVC, two)];
    for (target, settings) in cases {
        let project = Project::in_directory("a b", "--- host.h\n--- portable.h\n--- cpu.h").for_target(target);
        project.write("opforge.toml", format!("[library.k]\nkind = 'static'\nsources = 'k.sycl'\n[sycl]\n{settings}"));
        project.add(
            r#"
            --- k.sycl
            #if !defined(__SYCL_DEVICE_ONLY__)
            #include "host.h"
            #elif defined(__SYCL_TARGET_INTEL_X86_64__)
            #include "cpu.h"
            #else
            #include "portable.h"
            #endif
            int k() { return 1; }
            "#,
        );
        let directory = project.root.join("../out put");
        let options = ["--build-dir", directory.to_str().unwrap()];
        project.build(&options);
        assert_eq!(project.build(&options).actions(), [""; 0], "{target} {settings}");
        for (header, is_read) in [("host.h", true), ("portable.h", true), ("cpu.h", settings.contains("targets"))] {
            project.write(header, "// edited\n");
            assert_eq!(
                project.build(&options).subjects("compile").len(),
                usize::from(is_read),
                "{header} {target} {settings}"
            );
        }
    }
}

#[test]
fn a_device_function_in_another_library_is_an_error_and_not_a_warning() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.ops]
        sources = ["*.cpp"]
        language = "sycl"
        each = "{stem}"
        --- provider.cpp
        #include "bare.h"
        DEVICE int twice(int x) { return 2 * x; }
        --- user.cpp
        #include <sycl/sycl.hpp>
        SYCL_EXTERNAL int twice(int x);
        void launch(sycl::queue& queue, int* value) { queue.single_task([=] { *value = twice(*value); }); }
        "#,
    );
    project.add(BARE);
    let diagnostic = project.opforge(&["build"]).expect(1).diagnostic("device-symbol");
    assert!(diagnostic["symbol"].as_str().unwrap().starts_with("twice"), "{diagnostic}");
    assert_eq!(diagnostic["libraries"][0], "user");
}

#[requires(icpx)]
#[test]
fn gpu_devices_reach_the_device_link_as_one_argument() {
    let project = Project::new("--- k.sycl\nint k() { return 1; }");
    project
        .write("opforge.toml", "[library.k]\nsources = 'k.sycl'\n[sycl]\ntargets = 'spir64'\ndevices = ['pvc', 'bmg']");
    let run = project.build(&["-n"]);
    let (compile, link) = (run.command("compile", "k.sycl"), run.command("device-link", "k"));
    assert!([&compile, &link].iter().all(|command| command.contains(&"-fsycl-targets=spir64,spir64_gen".to_owned())));
    let shown =
        Run::of(project.tool(&link[0]).args(&link[1..link.len() - 1]).args(["-###", "-x", "c++", "k.sycl"])).expect(0);
    assert!(
        shown.stderr.lines().any(|line| line.contains("ocloc") && line.contains(r#""-device" "pvc,bmg""#)),
        "{}",
        shown.stderr
    );
}

/// Two ops and a host that import each other, with a stand-in for the Windows SYCL runtime that counts device images.
fn windows_ops(project: Project, settings: &str) {
    project.add(BARE);
    project.add(
        r#"
        --- runtime/opforge.toml
        [library.sycl8]
        sources = ["stand-in.c"]
        --- runtime/stand-in.c
        #include <stdio.h>
        void __sycl_register_lib(void* images) { printf("device image\n"); }
        void __sycl_unregister_lib(void* images) {}
        --- ops/Add.cpp
        #include "../bare.h"
        int offset();
        DEVICE int add_on_device(int x) { return x + 1; }
        int add(int x) { return add_on_device(x) + offset(); }
        --- ops/Mul.cpp
        #include "../bare.h"
        int add(int x);
        DEVICE int mul_on_device(int x) { return x * 3; }
        int mul(int x) { return mul_on_device(add(x)); }
        --- host.cpp
        int mul(int x);
        int offset() { return 10; }
        int run() { return mul(3); }
        --- main.cpp
        #include <stdio.h>
        int run();
        int main() { printf("%d\n", run()); }
        "#,
    );
    let runtime = project.build(&["-C", "runtime", "--build-dir", "../oneapi"]);
    assert!(runtime.artifact("sycl8").ends_with("oneapi/bin/sycl8.dll"));
    for name in ["libircmt", "svml_dispmd", "libmmd", "sycl-devicelib-host"] {
        project.write(&format!("oneapi/lib/{name}.lib"), "!<arch>\n");
    }
    project.write(
        "opforge.toml",
        format!(
            r#"
            [library.host]
            sources = ["host.cpp"]
            deps = ["ops"]
            [library.ops]
            sources = ["ops/*.cpp"]
            language = "sycl"
            each = "op-{{stem}}"
            link-flags = ["/LIBPATH:oneapi/lib", "sycl8.lib"]
            [executable.main]
            sources = ["main.cpp"]
            deps = ["host"]
            [sycl]
            {settings}
            "#
        ),
    );
    let run = project.build(&[]);
    assert!(run.command("compile", "ops/Add.cpp")[0].ends_with("icx-cl"));
    assert_eq!(run.subjects("device-link"), ["op-Add", "op-Mul"]);
    assert_eq!(run.diagnostic("dll-cycle")["libraries"], serde_json::json!(["host", "op-Add", "op-Mul"]));
    const SPIRV_MAGIC: &[u8] = &[0x03, 0x02, 0x23, 0x07];
    for (op, function) in [("op-Add", "_Z13add_on_devicei"), ("op-Mul", "_Z13mul_on_devicei")] {
        let dll = run.artifact(op);
        let sections = Run::of(project.tool("llvm-readobj").arg("--sections").arg(&dll)).expect(0).stdout;
        assert!(sections.contains(".tgtimg") && holds(&dll, SPIRV_MAGIC) && holds(&dll, function.as_bytes()), "{op}");
    }
    assert!(project.read(project.built("link/op-Add.def")).contains("?add@@YAHH@Z"));
    assert_eq!(project.execute(&run.artifact("main"), &[]), "device image\ndevice image\n42\n");
    assert_eq!(project.build(&[]).actions(), [""; 0]);
}

#[requires(clang, icpx, wine)]
#[test]
fn icx_cl_builds_a_cycle_of_dlls_with_device_images() {
    windows_ops(Project::new("").for_target(MSVC), "");
}

#[requires(clang, icpx, python)]
#[test]
fn icx_cl_builds_them_with_cl_as_its_host_compiler() {
    windows_ops(Project::new("").with_stand_ins("zh"), "host-compiler = 'cxx'");
}
