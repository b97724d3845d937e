//! clang's new offload driver.

use super::in_lab;
use crate::support::*;

/// The program defines HIP's functions of registration itself, and so prints what the library registers.
fn relocatable_hip() -> Project {
    let project = Project::new(
        r#"
        --- opforge.toml
        [hip]
        archs = ["gfx90a"]
        rdc = true
        [library.kernels]
        sources = ["first.cpp", "kernel.hip", "helper.hip"]
        [executable.main]
        sources = "main.c"
        deps = "kernels"
        link-flags = "-rdynamic"
        --- first.cpp
        extern "C" int puts(const char*);
        int first = puts("first");
        --- kernel.hip
        #include <hip/hip_runtime.h>
        __device__ float helper(float x);
        __global__ void wave(float* x) { *x = helper(*x); }
        extern "C" int host() { return 7; }
        int second = puts("second");
        --- helper.hip
        __attribute__((device)) float helper(float x) { return x * 1234.5f; }
        --- main.c
        #include <stdio.h>
        int host(void);
        void** __hipRegisterFatBinary(void* image) { static void* handle; return &handle; }
        void __hipUnregisterFatBinary(void** handle) {}
        void __hipRegisterFunction(void** handle, void* stub, char* name) { puts(name); }
        int main(void) { printf("%d\n", host()); }
        "#,
    );
    project.with("ROCM_PATH", in_lab("rocm"))
}

#[requires(lab)]
#[test]
fn relocatable_hip_registers_its_kernels_under_either_driver() {
    for (compiler, flags) in
        [("clang++", "[]"), ("clang++ --offload-new-driver", "[]"), ("clang++", "['--offload-new-driver']")]
    {
        let project = relocatable_hip().with("HIPCXX", compiler);
        project.edit("opforge.toml", "[executable.main]", &format!("flags = {flags}\n[executable.main]"));
        let run = project.build(&[]);
        let printed = project.execute(&run.artifact("main"), &[]);
        assert_eq!(printed.matches("_Z4wavePf\n").count(), 1, "{compiler} {flags}: {printed}");
        assert_eq!(printed.replace("_Z4wavePf\n", ""), "first\nsecond\n7\n");
        assert!(holds(&run.artifact("kernels"), &1234.5f32.to_le_bytes()));
        assert_eq!(project.build(&[]).actions(), [""; 0]);
    }
}

#[requires(lab)]
#[test]
fn a_device_link_that_registers_nothing_fails() {
    let project = relocatable_hip();
    // It has the new driver for all but the question about its links.
    let body = r#"case "$*" in *-\#\#\#*) exec clang++ "$@" ;; esac; exec clang++ --offload-new-driver "$@""#;
    let compiler = project.script("two-faced", body);
    project.with("HIPCXX", compiler).human(&["build"]).expect(1).says(&["registers no device code"]);
}

#[requires(icpx)]
#[test]
fn sycl_has_no_text_relocations_under_the_new_driver() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.k]
        sources = ["k.sycl"]
        sycl.flags = ["--offload-new-driver"]
        link-flags = ["-Wl,-z,text"]
        --- k.sycl
        __attribute__((sycl_device)) int twice_on_device(int x) { return 2 * x; }
        "#,
    );
    const SPIRV_MAGIC: &[u8] = &[0x03, 0x02, 0x23, 0x07];
    assert!(holds(&project.build(&[]).artifact("k"), SPIRV_MAGIC));
}
