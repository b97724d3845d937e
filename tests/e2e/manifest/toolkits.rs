//! `[import.NAME]` from a toolkit.

use super::{NOTHING, in_lab, shell, with_rocm};
use crate::support::*;

const BACKENDS: &str = r#"
    --- opforge.toml
    [options]
    backend = { values = ["cpu", "cuda", "rocm", "xpu", "mkl"], default = "cpu" }
    [import.cuda]
    toolkit = "cuda"
    libs = ["cupti", "cudart"]
    defines = ["CUDA", 'VERSION="{{toolkit.version}}"']
    [import.rocm]
    toolkit = "rocm"
    version = "5.1"
    defines = ["ROCM", 'VERSION="{{toolkit.major}} {{toolkit.minor}} {{toolkit.patch}}"']
    [import.xpu]
    toolkit = "sycl"
    defines = ["XPU", 'VERSION="{{toolkit.major}}"']
    [import.mkl]
    toolkit = "mkl"
    defines = ["MKL", 'VERSION="{{toolkit.version}}"']
    [library.profiler]
    kind = "static"
    sources = "profiler.cpp"
    std = "c++17"
    when.'backend != "cpu"'.public.deps = "{{backend}}"
    [executable.main]
    sources = "main.cpp"
    deps = "profiler"
    --- profiler.cpp
    #if defined CUDA
    #include <cuda_runtime_api.h>
    #include <cupti_version.h>
    int ask() { int runtime; unsigned own; cudaRuntimeGetVersion(&runtime); cuptiGetVersion(&own); return runtime + (own == CUPTI_API_VERSION); }
    #elif defined ROCM
    #include <hip/hip_runtime_api.h>
    int ask() { return hipGetErrorName(hipErrorNoDevice)[8]; }
    #elif defined XPU
    #include <sycl/exception.hpp>
    int ask() { return sycl::make_error_code(sycl::errc::kernel).value(); }
    #elif defined MKL
    extern "C" int cblas_answer();
    int ask() { return cblas_answer(); }
    #else
    int ask() { return 0; }
    #endif
    --- main.cpp
    #include <stdio.h>
    #ifndef VERSION
    #define VERSION "none"
    #endif
    int ask();
    int main() { printf("%s %d\n", VERSION, ask()); }
"#;

#[requires(lab)]
#[test]
fn each_backend_links_its_real_toolkit_and_knows_its_version() {
    let project = with_rocm(Project::new(BACKENDS)).with("CUPTI_ROOT", in_lab("cupti"));
    for (backend, expected) in [("cuda", "12.9 12091\n"), ("rocm", "5 2 0 78\n"), ("xpu", "8 2\n")] {
        assert_eq!(project.output_of("main", &["-D", &format!("backend={backend}")]), expected);
    }
}

#[requires(nvcc)]
#[test]
fn a_toolkit_that_was_chosen_and_is_missing_fails_before_any_compile() {
    let mut project = Project::new(BACKENDS);
    project.write("empty/include/other.h", "");
    let empty = project.root.join("empty").to_str().unwrap().to_owned();
    for variable in ["CUDA_PATH", "ROCM_PATH", "CMPLR_ROOT", "MKLROOT"] {
        project = project.with(variable, &empty);
    }
    for (backend, variable, header) in [
        ("cuda", "CUDA_PATH", "cuda_runtime_api.h"),
        ("rocm", "ROCM_PATH", "rocm-core/rocm_version.h"),
        ("xpu", "CMPLR_ROOT", "sycl/version.hpp"),
        ("mkl", "MKLROOT", "mkl_version.h"),
    ] {
        let option = format!("backend={backend}");
        let run = project.opforge(&["build", "-D", &option]).expect(1);
        let message = run.diagnostic("toolchain")["message"].as_str().unwrap().to_owned();
        assert!(message.contains(variable) && message.contains(&format!("{empty}/include/{header}")), "{message}");
        assert_eq!(run.actions(), NOTHING);
        assert_eq!(project.opforge(&["check", "-D", &option]).expect(0).findings(), NOTHING);
    }
    assert_eq!(project.output_of("main", &[]), "none 0\n");
    let project = project.with("CUDA_PATH", "").with("CUPTI_ROOT", &empty);
    project.human(&["build", "-D", "backend=cuda"]).expect(1).says(&["no headers of `cupti`", "empty/include/cupti.h"]);
}

#[requires(lab)]
#[test]
fn the_version_comes_from_the_header_as_it_is_now() {
    let project = Project::new(BACKENDS).with("ROCM_PATH", "rocm").with("ONEAPI_ROOT", "oneapi");
    let version = |major| {
        format!("#define ROCM_VERSION_MAJOR   {major}\n#define ROCM_VERSION_MINOR 4\n#define ROCM_VERSION_PATCH 1\n")
    };
    project.write("rocm/include/rocm-core/rocm_version.h", version(6));
    shell(&project, &format!("ln -s {0}/lib rocm; ln -s {0}/include/hip rocm/include", in_lab("rocm")));
    assert_eq!(project.output_of("main", &["-D", "backend=rocm"]), "6 4 1 78\n");
    project.write("rocm/include/rocm-core/rocm_version.h", version(4));
    project.human(&["build", "-D", "backend=rocm"]).expect(1).says(&["needs version 5.1", "holds 4.4.1"]);

    // oneMKL's libraries are too large for the lab. This has their layout, and a name as its wheels give it.
    project.write(
        "oneapi/mkl/latest/include/mkl_version.h",
        "#define __INTEL_MKL__ 2025\n#define __INTEL_MKL_UPDATE__ 3\n",
    );
    project.write("oneapi/mkl/latest/lib/mkl.c", "int cblas_answer(void) { return 7; }");
    shell(&project, "cd oneapi/mkl/latest/lib; gcc -shared mkl.c -Wl,-soname,libmkl_rt.so.2 -o libmkl_rt.so.2");
    assert_eq!(project.output_of("main", &["-D", "backend=mkl"]), "2025.3.0 7\n");
}

#[requires(python)]
#[test]
fn a_module_is_built_for_the_python_behind_a_shim_or_a_virtual_environment() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [import.python]
        toolkit = "python"
        [library.fast]
        kind = "module"
        sources = "fast.c"
        deps = "python"
        --- fast.c
        #include <Python.h>
        static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast", PY_VERSION, -1};
        PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&definition); }
        "#,
    );
    shell(&project, "/usr/bin/python3 -m venv --without-pip --copies venv");
    let shim = project.script("shim", "exec python3 \"$@\"");
    for python in [shim, project.root.join("venv/bin/python").to_str().unwrap().to_owned()] {
        Run::of(project.command(&["build"]).env("PYTHON", &python)).expect(0);
        let script = "import fast, platform; assert fast.__doc__ == platform.python_version()";
        Run::of(project.tool(&python).args(["-c", script]).env("PYTHONPATH", project.built("lib"))).expect(0);
    }
    project.for_target(MINGW).human(&["build"]).expect(1).says(&["set `root` to a Python for the target"]);
}

#[test]
fn a_compiler_on_path_does_not_stand_in_for_one_that_a_variable_misplaces() {
    for (source, variable) in [("k.cu", "CUDA_PATH"), ("k.sycl", "ONEAPI_ROOT")] {
        let project = Project::new(&format!("--- opforge.toml\n[library.k]\nsources = '{source}'\n--- {source}"));
        project.with(variable, "/no/such").human(&["build"]).expect(1).says(&["/no/such/bin/", variable]);
    }
}
