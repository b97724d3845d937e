//! nvcc. With no GPU its libraries load and their host code runs.

use crate::support::*;

const ACROSS_FILES: &str = r#"
    --- helper.cu
    __device__ int twice(int x) { return 2 * x; }
    --- kernel.cu
    __device__ int twice(int x);
    __global__ void kernel(int* value) { *value = twice(*value); }
    int launch() { kernel<<<1, 1>>>(nullptr); return 7; }
    --- main.cpp
    #include <stdio.h>
    int launch();
    int main() { printf("%d\n", launch()); }
"#;

#[requires(nvcc)]
#[test]
fn relocatable_code_links_across_a_static_library_for_each_architecture() {
    let project = Project::new(ACROSS_FILES);
    project.add(
        r#"
        --- opforge.toml
        [library.helper]
        kind = "static"
        sources = ["helper.cu"]
        [library.kernel]
        sources = ["kernel.cu"]
        deps = ["helper"]
        [executable.main]
        sources = ["main.cpp"]
        deps = ["kernel"]
        [cuda]
        archs = ["75", "80", "90"]
        rdc = true
        runtime = "shared"
        "#,
    );
    let run = project.build(&[]);
    assert_eq!(project.execute(&run.artifact("main"), &[]), "7\n");
    let images = Run::of(project.tool("cuobjdump").arg("--list-elf").arg(run.artifact("kernel"))).expect(0).stdout;
    assert!(["sm_75", "sm_80", "sm_90"].iter().all(|arch| images.contains(arch)), "{images}");
    assert!(loads(&run.artifact("kernel")).iter().any(|name| name.starts_with("libcudart.so")));

    // nvcc names its temporaries in the object, so this holds only while they are not random.
    project.edit("helper.cu", "}", "}  // doubles");
    assert_eq!(project.build(&[]).actions(), ["compile helper.cu"]);
}

#[test]
fn a_device_function_in_another_shared_library_is_named() {
    let project = Project::new(ACROSS_FILES);
    project.write("opforge.toml", "[library.ops]\nsources = '*.cu'\neach = '{stem}'\n[cuda]\narchs = 80\nrdc = true");
    let diagnostic = project.opforge(&["build"]).expect(1).diagnostic("device-symbol");
    assert!(diagnostic["symbol"].as_str().unwrap().starts_with("twice"), "{diagnostic}");
    assert_eq!(diagnostic["libraries"][0], "kernel");
}

#[requires(nvcc)]
#[test]
fn a_header_of_one_architecture_is_tracked() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.k]
        sources = ["k.cu"]
        [cuda]
        archs = ["80", "90"]
        --- k.cu
        #if __CUDA_ARCH__ == 800
        #include "ampere.h"
        #elif __CUDA_ARCH__ == 900
        #include "hopper.h"
        #else
        #include "host.h"
        #endif
        --- ampere.h
        --- hopper.h
        --- host.h
        "#,
    );
    project.build(&[]);
    for header in ["ampere.h", "hopper.h", "host.h"] {
        project.write(header, "// edited\n");
        assert_eq!(project.build(&[]).subjects("compile"), ["k.cu"], "{header}");
    }
    assert_eq!(project.build(&[]).actions(), [""; 0]);
}

#[requires(nvcc)]
#[test]
fn sources_of_one_name_compile_side_by_side() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [executable.main]
        sources = ["*/k.cu"]
        flags = ["-Wall", "--expt-relaxed-constexpr", "-Wa,--noexecstack"]
        [cuda]
        archs = ["80"]
        --- a/k.cu
        __global__ void first() {}
        int a() { return 1; }
        --- b/k.cu
        #include <stdio.h>
        __global__ void second() {}
        int a();
        int main() { printf("%d\n", a() + 1); }
        "#,
    );
    assert_eq!(project.output_of("main", &["-j2"]), "2\n");
}

#[requires(nvcc)]
#[test]
fn a_path_that_nvcc_would_run_as_a_command_is_refused() {
    let project = Project::in_directory("`touch ran`", "--- opforge.toml\n[library.k]\nsources = 'k.cu'\n--- k.cu");
    project.human(&["build"]).expect(1).says(&["nvcc cannot work with", "help: rename the directory"]);
    assert!(!project.root.join("ran").exists());
}
