//! `check --from` and `init --from`, on build directories that CMake and Meson configure.

mod baselines;
mod drafts;
mod fixes;
mod freshness;
mod hazards;
mod microsoft;
mod reading;
mod real_code;

use crate::support::*;

const FOR_MSVC: [&str; 6] = [
    "-DCMAKE_SYSTEM_NAME=Windows",
    "-DCMAKE_CXX_COMPILER=clang-cl",
    "-DCMAKE_LINKER=lld-link",
    "-DCMAKE_BUILD_TYPE=Release",
    "-DCMAKE_EXE_LINKER_FLAGS=/MANIFEST:NO",
    "-DCMAKE_SHARED_LINKER_FLAGS=/MANIFEST:NO",
];
const FOR_MINGW: [&str; 4] = [
    "-DCMAKE_SYSTEM_NAME=Windows",
    "-DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix",
    "-DCMAKE_EXE_LINKER_FLAGS=-static",
    "-DCMAKE_SHARED_LINKER_FLAGS=-static",
];

/// What would fail on Windows in [`operators`], as [`errors`] gives it.
const OPERATORS_ERRORS: [&str; 4] = [
    "dll-cycle ops::device_properties()",
    "missing-export ops::fft_kernel(int, int)",
    "undeclared-use ops::device_properties()",
    "undeclared-use ops::sqrt_kernel(int)",
];

/// A project in the shape of torch-xpu-ops.
fn operators() -> Project {
    Project::copy_of("tests/e2e/existing/operators")
}

/// A CMake project in C++. `files` starts with the rest of its CMakeLists.txt.
fn cmake_project(files: &str) -> Project {
    let project = Project::new(files);
    let rest = project.read("CMakeLists.txt");
    project.write("CMakeLists.txt", format!("cmake_minimum_required(VERSION 3.24)\nproject(sample CXX)\n{rest}"));
    project
}

#[easy_ext::ext(ExistingProject)]
impl Project {
    #[track_caller]
    fn must_run(&self, program: &str, arguments: &[&str]) -> Run {
        Run::of(self.tool(program).args(arguments)).expect(0)
    }

    /// With Ninja, unless `arguments` name another generator.
    #[track_caller]
    fn configure(&self, directory: &str, arguments: &[&str]) {
        Run::of(self.tool("cmake").env("CMAKE_GENERATOR", "Ninja").args(["-B", directory]).args(arguments)).expect(0);
    }

    #[track_caller]
    fn compile(&self, directory: &str) {
        self.must_run("cmake", &["--build", directory, "-j2"]);
    }

    /// With no target, and with nothing on PATH to start.
    fn check_from(&self, directory: &str, arguments: &[&str]) -> Run {
        Run::of(
            self.command(&["check", "--message-format", "json", "--from", directory]).args(arguments).env("PATH", ""),
        )
    }
}

/// Each diagnostic of this severity as `CODE SYMBOL`, sorted.
fn of_severity(run: &Run, severity: &str) -> Vec<String> {
    let found = run.events("diagnostic").into_iter().filter(|event| event["severity"] == severity);
    let shown = found.map(|it| format!("{} {}", it["code"].as_str().unwrap(), it["symbol"].as_str().unwrap_or("")));
    let mut shown: Vec<String> = shown.map(|text| text.trim_end().to_owned()).collect();
    shown.sort();
    shown
}

fn errors(run: &Run) -> Vec<String> {
    of_severity(run, "error")
}

fn warnings(run: &Run) -> Vec<String> {
    of_severity(run, "warning")
}

/// Each edge with this evidence as `FROM TO`, sorted.
fn edges(run: &Run, evidence: &str) -> Vec<String> {
    let found = run.events("edge").into_iter().filter(|event| event["evidence"] == evidence);
    let mut shown: Vec<String> =
        found.map(|it| format!("{} {}", it["from"].as_str().unwrap(), it["to"].as_str().unwrap())).collect();
    shown.sort();
    shown
}

/// How many sources there are, how many were not scanned, and how many objects were read.
fn counts(run: &Run) -> [u64; 3] {
    ["sources", "unscanned", "objects"].map(|field| run.events("scan")[0][field].as_u64().unwrap())
}
