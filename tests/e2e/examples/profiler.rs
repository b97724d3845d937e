//! examples/profiler: one option chooses among four backends.

use super::lab;
use crate::support::*;

fn profiler() -> Project {
    Project::copy_of("examples/profiler")
}

/// What `trace` prints, which is run with the toolkit of `backend` and with no other.
fn trace(project: &Project, backend: &str, own_source: &str) -> String {
    let run = project.build(&["-D", &format!("backend={backend}")]);
    assert_eq!(run.events("diagnostic"), [] as [serde_json::Value; 0]);
    let mut sources = [own_source, "src/profiler.cpp", "trace.cpp"];
    sources.sort_unstable();
    assert_eq!(run.subjects("compile"), sources);
    let dependent = run.command("compile", "trace.cpp");
    assert!(!dependent.iter().any(|argument| argument.contains(&lab(""))), "{dependent:?}");
    let output = project.execute(&run.artifact("trace"), &[]);
    assert!(output.starts_with(&format!("backend: {backend}\n")), "{output}");
    output
}

/// With a GPU the kernel runs, and without one the vendor's runtime says so.
#[track_caller]
fn assert_ran_or(output: &str, reasons: &[&str]) {
    let lacks_device = reasons.iter().any(|reason| output.contains(&format!("no device: {reason}")));
    assert!(lacks_device || output.contains("squares: 1 4 9\n"), "{output}");
}

#[requires(lab)]
#[test]
fn cpu_is_the_default_and_that_is_said() {
    let project = profiler();
    let note = project.build(&[]).diagnostic("manifest");
    assert_eq!(
        (&note["severity"], &note["message"]),
        (&"note".into(), &"`backend` was not set, so it is `cpu`".into())
    );
    project.opforge(&["clean"]).expect(0);
    assert!(trace(&project, "cpu", "src/cpu.cpp").contains("clock: steady_clock\nsquares: 1 4 9\n"));
    project.opforge(&["test"]).expect(0);
}

#[requires(icpx)]
#[test]
fn xpu_runs_its_kernel() {
    assert!(trace(&profiler(), "xpu", "src/xpu.sycl").contains("clock: SYCL events\nsquares: 1 4 9\n"));
}

#[requires(nvcc)]
#[test]
fn cuda_calls_cupti() {
    let project = profiler().with("CUPTI_ROOT", lab("cupti"));
    let output = trace(&project, "cuda", "src/cuda.cu");
    assert!(output.contains("clock: CUPTI 28\n"), "{output}");
    assert_ran_or(&output, &["CUDA driver version is insufficient", "no CUDA-capable device"]);
    let images = Run::of(project.tool("cuobjdump").arg("--list-elf").arg(project.built("lib/libprofiler.so")));
    assert!(images.expect(0).stdout.contains("sm_80"));
}

#[requires(clang)]
#[test]
fn rocm_calls_hip_and_knows_its_version() {
    let project = profiler().with("ROCM_PATH", lab("rocm"));
    let output = trace(&project, "rocm", "src/rocm.hip");
    assert!(output.contains("clock: HIP events of ROCm 5.2\n"), "{output}");
    assert_ran_or(&output, &["hipErrorNoDevice", "hipErrorInvalidDevice"]);
    let library = std::fs::read(project.built("lib/libprofiler.so")).unwrap();
    assert!(String::from_utf8_lossy(&library).contains("amdgcn-amd-amdhsa--gfx90a"));
}

#[requires(lab)]
#[test]
fn a_bad_choice_or_a_missing_toolkit_stops_it_before_any_compile() {
    let project = profiler();
    let empty = project.root.join("src").to_str().unwrap().to_owned();
    let project = project.with("ROCM_PATH", &empty).with("SYCLCXX", format!("{empty}/icpx"));
    for (arguments, code, words) in [
        ("-D backend=tpu", 2, "takes one of: cpu, cuda, rocm, xpu"),
        ("-D backend=cuda,rocm", 2, "takes one of: cpu, cuda, rocm, xpu"),
        ("-D backend=cuda -D backend=rocm", 2, "is set twice"),
        ("-D PROFILER_NOCUPTI=OFF -D PROFILER_NOXPUPTI=OFF", 2, "is set twice"),
        ("-D backend=cuda", 1, &lab("cuda")),
        ("-D backend=rocm", 1, &empty),
        ("-D backend=xpu", 1, &empty),
    ] {
        let run = project.opforge(&format!("build {arguments}").split(' ').collect::<Vec<_>>()).expect(code);
        assert!(run.actions().is_empty() && run.stdout.contains(words), "{arguments}: {}", run.stdout);
    }
}

#[requires(icpx)]
#[test]
fn old_flags_and_the_variable_choose_too() {
    let chosen = |project: &Project, arguments: &[&str]| {
        let run = project.build(&[&["-n"], arguments].concat());
        (run.command("compile", "trace.cpp").contains(&"-DHAS_XPU".to_owned()), run.findings())
    };
    let warning = || vec!["warning usage".to_owned()];
    assert_eq!(chosen(&profiler(), &["-D", "PROFILER_NOXPUPTI=OFF"]), (true, warning()));
    assert_eq!(chosen(&profiler(), &["-D", "PROFILER_NOXPUPTI=OFF", "-D", "backend=cpu"]), (false, warning()));
    assert_eq!(chosen(&profiler().with("PROFILER_BACKEND", "xpu"), &[]), (true, Vec::new()));
}
