//! The vendors' runtimes, as their packages lay them out.

use super::in_lab;
use crate::support::*;

#[requires(lab)]
#[test]
fn the_shared_runtime_of_nvidias_wheels_links_and_loads() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [executable.app]
        sources = "main.cu"
        cuda = { runtime = "shared", archs = "90-virtual" }
        --- main.cu
        #include <stdio.h>
        __global__ void kernel() {}
        int main() { printf("%d %s", CUDART_VERSION / 1000, cudaGetErrorName(cudaSuccess)); }
        "#,
    );
    let python = std::fs::read_dir(in_lab("cuda-wheels/lib")).unwrap().next().unwrap().unwrap().path();
    let project = project.with("CUDA_PATH", python.join("site-packages/nvidia/cu13").to_str().unwrap());
    let app = project.build(&[]).artifact("app");
    assert!(loads(&app).contains(&"libcudart.so.13".to_owned()));
    assert_eq!(project.execute(&app, &[]), "13 cudaSuccess");
}

#[test]
#[ignore = "slow"]
fn a_program_for_windows_runs_on_the_real_onemkl() {
    let project = Project::new(
        r#"
        --- opforge.toml
        import.mkl.toolkit = "mkl"
        executable.app = { sources = "main.c", deps = "mkl" }
        --- main.c
        #include <stdio.h>
        double cblas_ddot(int count, const double* x, int x_step, const double* y, int y_step);
        int main(void) { double x[] = {1, 2, 3}; printf("%d", (int)cblas_ddot(3, x, 1, x, 1)); }
        "#,
    );
    let project = project.for_target(MSVC).with("MKLROOT", in_lab("windows/oneapi/Library"));
    assert_eq!(project.output_of("app", &[]), "14");
}

/// The lab has no C++ library for Windows, so the program calls the runtime by its mangled name.
#[test]
#[ignore = "slow"]
fn a_program_for_windows_finds_a_device_through_the_real_sycl_runtime() {
    let project = Project::new(
        r#"
        --- opforge.toml
        import.sycl.toolkit = "sycl"
        executable.app = { sources = "main.c", deps = "sycl" }
        --- main.c
        #include <stdio.h>
        struct vector { char *begin, *end, *capacity; };
        __declspec(dllimport) struct vector get_platforms(void) __asm__("?get_platforms@platform@_V1@sycl@@SA?AV?"
            "$vector@Vplatform@_V1@sycl@@V?$allocator@Vplatform@_V1@sycl@@@std@@@std@@XZ");
        int main(void) { struct vector all = get_platforms(); printf(all.end == all.begin ? "none" : "found"); }
        "#,
    );
    // Wine would take its own OpenCL.dll, which is too old.
    let overrides = format!("{};opencl=n", std::env::var("WINEDLLOVERRIDES").unwrap());
    let project =
        project.for_target(MSVC).with("CMPLR_ROOT", in_lab("windows/sycl/Library")).with("WINEDLLOVERRIDES", overrides);
    assert_eq!(project.output_of("app", &[]), "found");

    std::fs::remove_file(project.built("bin/OpenCL.dll")).unwrap();
    assert_eq!(project.execute(&project.built("bin/app.exe"), &[]), "none");
}

/// Small DLLs stand in for the runtimes, under the names and in the directories that the vendors give them.
#[requires(clang, wine)]
#[test]
fn what_a_runtime_loads_by_name_is_copied_and_installed() {
    let project = Project::new(
        r#"
        --- opforge.toml
        import.sycl.toolkit = "sycl"
        import.cuda = { toolkit = "cuda", libs = "nvrtc" }
        executable.app = { sources = "main.c", deps = ["sycl", "cuda"] }
        --- main.c
        int sycl(void), nvrtc(void);
        int main(void) { return sycl() + nvrtc(); }
        --- oneapi/compiler/latest/include/sycl/version.hpp
        #define __LIBSYCL_MAJOR_VERSION 9
        --- oneapi/compiler/latest/bin/libsycl-fallback-cmath.spv
        --- cuda/include/cuda_runtime_api.h
        #define CUDART_VERSION 13050
        --- cuda/include/nvrtc.h
        --- make.sh
        dll() {
            mkdir -p "$(dirname "$2")" "$(dirname "$3")"
            echo "__declspec(dllexport) int $1(void) { return 0; } $5" > dll.c
            clang-cl /nologo /c /MD dll.c
            lld-link /dll /noentry dll.obj "/out:$2" "/implib:$3" $4
        }
        sycl=oneapi/compiler/latest
        dll umf oneapi/umf/latest/bin/UMF.dll umf.lib
        mv oneapi/umf/latest/bin/UMF.dll oneapi/umf/latest/bin/umf.dll
        dll adapter $sycl/bin/ur_adapter_level_zero.dll other.lib umf.lib 'int umf(void); int use(void) { return umf(); }'
        for name in OpenCL sycl-jit unrelated; do cp oneapi/umf/latest/bin/umf.dll $sycl/bin/$name.dll; done
        dll sycl $sycl/bin/sycl9.dll $sycl/lib/sycl.lib
        dll nvrtc cuda/bin/x86_64/nvrtc64_130_0.dll cuda/lib/x64/nvrtc.lib
        cp $sycl/bin/unrelated.dll cuda/bin/x86_64/nvrtc-builtins64_135.dll
        "#,
    );
    Run::of(project.tool("sh").args(["-e", "make.sh"])).expect(0);
    let project = project.for_target(MSVC).with("CMPLR_ROOT", "oneapi/compiler/latest").with("CUDA_PATH", "cuda");
    project.opforge(&["install", "--prefix", "installed"]).expect(0);
    let expected = [
        "OpenCL.dll",
        "app.exe",
        "libsycl-fallback-cmath.spv",
        "nvrtc-builtins64_135.dll",
        "nvrtc64_130_0.dll",
        "sycl-jit.dll",
        "sycl9.dll",
        "umf.dll",
        "ur_adapter_level_zero.dll",
    ];
    assert_eq!(listing(&project.built("bin")), expected);
    assert_eq!(listing(&project.root.join("installed/bin")), expected);
    project.execute(&project.root.join("installed/bin/app.exe"), &[]);

    project.write("oneapi/compiler/latest/bin/libsycl-imf.spv", "");
    assert_eq!(project.build(&[]).subjects("copy"), ["libsycl-imf.spv"]);
}
