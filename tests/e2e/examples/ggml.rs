//! examples/ggml: real code, from the `llama-cpp-sys-2` crate.

use super::lab;
use crate::support::*;

fn ggml() -> Project {
    Project::copy_of("examples/ggml").with("GGML_DIR", lab("ggml"))
}

#[requires(lab)]
#[test]
fn the_cpu_backend_multiplies_matrices() {
    // With no debug information it is the quickest to compile.
    let project = ggml().with("CFLAGS", "-g0").with("CXXFLAGS", "-g0");
    assert!(project.read("opforge.toml").lines().count() < 50);
    let run = project.build(&["--profile", "debug"]);
    assert_eq!(run.subjects("link"), ["ggml", "ggml-base", "ggml-cpu", "matmul"]);
    assert_eq!(project.execute(&run.artifact("matmul"), &[]), "ggml 0.26.0 on CPU: [[58, 64], [139, 154]]\n");
}

/// Checks the whole backend, and then compiles three of its sources into an archive, which it returns. The lab has the
/// headers of cuBLAS and oneMKL but not their libraries.
fn check_and_compile(project: &Project, backend: &str, sources: usize) -> std::path::PathBuf {
    let (choice, library) = (format!("backend={backend}"), format!("ggml-{backend}"));
    let summary = format!("checked: {sources} sources, 0 not scanned");
    let uses = format!("`{library}` use");
    project.human(&["check", "-D", &choice, "--deny", "warnings"]).expect(0).says(&[&summary, &uses]);

    project.edit("opforge.toml", "/**/*.", "/{add-id,fill,tsembd}.");
    project.edit("opforge.toml", &format!("library.{library}]"), &format!("library.{library}]\nkind = 'static'"));
    let run = project.build(&["-D", &choice, &library]);
    assert_eq!(run.subjects("compile").len(), 3);
    run.artifact(&library)
}

#[test]
#[ignore = "slow"]
fn the_cuda_backend_passes_check_and_compiles() {
    let project = ggml();
    project.edit(
        "opforge.toml",
        r#"libs = ["cublas", "cuda"]"#,
        &format!("libs = [], include = '{}'", lab("cublas/targets/x86_64-linux/include")),
    );
    let archive = check_and_compile(&project, "cuda", 217);
    let kernels = Run::of(project.tool("cuobjdump").arg("--dump-elf-symbols").arg(archive)).expect(0).stdout;
    for kernel in ["add_id_kernel", "fill_kernel", "timestep_embedding_f32"] {
        assert!(kernels.lines().any(|line| line.contains("STO_ENTRY") && line.contains(kernel)), "{kernels}");
    }
}

#[test]
#[ignore = "slow"]
fn the_sycl_backend_passes_check_and_compiles() {
    let project = ggml().with("MKLROOT", lab("mkl"));
    project.edit("opforge.toml", r#"libs = ["mkl_sycl_blas", "mkl_rt"]"#, "libs = []");
    let archive = check_and_compile(&project, "sycl", 133);
    let sections = Run::of(project.tool("readelf").args(["--sections", "--wide"]).arg(archive)).expect(0).stdout;
    assert_eq!(sections.matches("__CLANG_OFFLOAD_BUNDLE__sycl-spir64").count(), 3, "{sections}");
}
