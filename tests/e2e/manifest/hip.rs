//! HIP, compiled by clang. With no GPU here, only host code runs.

use super::{NOTHING, shell, with_rocm};
use crate::support::*;

const KERNELS: &str = r#"
    --- opforge.toml
    [hip]
    archs = ["gfx90a"]
    device-flags = "-DON_DEVICE=3"
    host-flags = ["-D", "ON_HOST=4"]
    [library.kernels]
    sources = ["*.hip", "plain.cpp"]
    flags = "-munsafe-fp-atomics"
    [executable.main]
    sources = "main.cpp"
    deps = "kernels"
    --- kernel.hip
    #include <hip/hip_runtime.h>
    #ifdef __HIP_DEVICE_COMPILE__
    #include <device_only.h>
    #if ON_DEVICE != 3 || defined ON_HOST
    #error the flags of the passes are mixed up
    #endif
    #define ON_HOST 0
    #endif
    __device__ inline float helper(float x) { return sinf(x); }
    __global__ void wave(float* x) { x[threadIdx.x] = helper(x[0]); }
    int launch() { wave<<<1, 1>>>(nullptr); return ON_HOST + (hipGetLastError() != hipSuccess); }
    --- system/device_only.h
    --- plain.cpp
    int plain() { return 10; }
    --- main.cpp
    #include <stdio.h>
    int launch(); int plain();
    int main() { printf("%d\n", launch() + plain()); }
"#;

fn project() -> Project {
    let project = with_rocm(Project::new(KERNELS));
    project.edit("opforge.toml", "[hip]", "[hip]\nflags = ['-isystem', 'system']");
    project
}

/// The machine code for gfx90a in a library.
fn device_code(project: &Project) -> String {
    let bundler = "clang-offload-bundler --unbundle --type=o --targets=hipv4-amdgcn-amd-amdhsa--gfx90a";
    shell(
        project,
        &format!(
            "llvm-objcopy --dump-section .hip_fatbin=fat build/*/release/lib/libkernels.so copy; {bundler} --input=fat --output=code; llvm-objdump -dC code"
        ),
    )
}

#[requires(lab)]
#[test]
fn kernels_compile_for_gfx90a_and_headers_of_the_device_pass_are_tracked() {
    let project = project();
    assert_eq!(project.output_of("main", &[]), "15\n");
    let code = device_code(&project);
    assert!(code.contains("<wave(float*)>") && code.contains("s_endpgm"), "{code}");
    assert_eq!(project.build(&[]).actions(), NOTHING);
    project.write("system/device_only.h", "#error seen");
    project.human(&["build"]).expect(1).says(&["error: seen"]);
}

#[requires(lab)]
#[test]
fn relocatable_code_calls_across_sources() {
    let project = project();
    project.edit("kernel.hip", "inline float helper(float x) { return sinf(x); }", "float helper(float x);");
    project
        .write("helper.hip", "#include <hip/hip_runtime.h>\n__device__ float helper(float x) { return x * 1234.5f; }");
    project.edit("opforge.toml", "[hip]", "[hip]\nrdc = true");
    let run = project.build(&[]);
    assert_eq!(run.subjects("device-link"), ["kernels"]);
    assert_eq!(project.execute(&run.artifact("main"), &[]), "15\n");
    assert!(device_code(&project).contains(&format!("{:#x}", 1234.5f32.to_bits())));
    assert_eq!(project.build(&[]).actions(), NOTHING);
}

#[requires(lab)]
#[test]
fn a_kernel_is_launched_from_another_library() {
    let project = project();
    project.write("use/main.hip", "#include <hip/hip_runtime.h>\n__global__ void wave(float*);\nint main() { wave<<<1, 1>>>(nullptr); printf(\"%d\", hipGetLastError() != hipSuccess); }");
    project.edit("opforge.toml", "\"main.cpp\"", "\"use/main.hip\"");
    assert_eq!(project.output_of("main", &[]), "1");
}

#[requires(icpx, lab, nvcc)]
#[test]
fn doctor_and_builds_say_what_is_missing() {
    let project = project();
    let line = |project: &Project| {
        project.opforge(&["doctor"]).stdout.lines().find(|line| line.contains("\"HIP\"")).unwrap().to_owned()
    };
    assert!(line(&project).contains("clang version 19") && !line(&project).contains("cannot"), "{}", line(&project));
    let project = project.with("HIPCXX", "g++");
    project.human(&["build"]).expect(1).says(&["is not clang"]);
    let project = project.with("HIPCXX", "").with("ROCM_PATH", "system");
    assert!(line(&project).contains("rocm_version.h"));
    assert_eq!(project.opforge(&["build"]).expect(1).actions(), NOTHING);
    assert_eq!(project.opforge(&["check"]).expect(0).findings(), NOTHING);
    project.edit("opforge.toml", "gfx90a", "mi250");
    project.human(&["build"]).expect(2).says(&["`mi250` is not one of AMD's architectures"]);
}
