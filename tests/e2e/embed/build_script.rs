//! `run_for_cargo` under the real Cargo.
//!
//! A script that depended on opforge would compile it all again, so each of these runs [`script`] in this program.
//! tests/install.sh builds the examples, whose scripts do depend on it.

use opforge::Build;

use super::alone;
use crate::support::*;

const INSIDE: &str = "OPFORGE_TEST_MANIFESTS";

/// Inside a build script, builds the manifests that the variable lists.
#[test]
fn script() {
    let Ok(manifests) = std::env::var(INSIDE) else {
        let error = Build::new("opforge.toml").run_for_cargo().unwrap_err().to_string();
        return assert!(error.contains("call `run_for_cargo` from a build.rs"), "{error}");
    };
    for manifest in manifests.split(' ') {
        drop(Build::new(manifest).run_for_cargo().unwrap());
    }
}

/// A workspace in which `app` depends on `sys`, whose script builds `manifests` and counts its runs.
fn workspace(manifests: &str, files: &str) -> Project {
    let command = alone("embed::build_script::script");
    let project = Project::in_directory(
        "a, b",
        &format!(
            r#"
            --- Cargo.toml
            workspace = {{ resolver = "3", members = ["sys", "app"] }}
            --- app/Cargo.toml
            package = {{ name = "app", edition = "2024" }}
            dependencies.sys.path = "../sys"
            --- app/src/main.rs
            fn main() {{ print!("{{}}", sys::total()); }}
            --- sys/Cargo.toml
            package = {{ name = "sys", edition = "2024", links = "ops" }}
            --- sys/src/lib.rs
            unsafe extern "C" {{ pub safe fn total() -> i32; }}
            --- sys/build.rs
            use std::io::Write;
            fn main() {{
                std::fs::File::options().create(true).append(true).open("../../runs").unwrap().write_all(b"+").unwrap();
                let status = std::process::Command::new({:?}).args({:?}).env({INSIDE:?}, {manifests:?}).status();
                assert!(status.unwrap().success());
            }}
            "#,
            command[0],
            &command[1..]
        ),
    );
    project.add(files);
    project
}

/// Ops that export nothing and add to a total when they are loaded. Rust calls only the registry.
const OPS: &str = r#"
    --- sys/opforge.toml
    options.bonus = { default = 0, env = "OPS_BONUS" }
    defaults = { include = ["first", "include"], defines = "BONUS={{bonus}}" }
    library.registry.sources = "registry.c"
    library.ops = { sources = "ops/*.c", each = "op-{stem}", deps = "registry" }
    --- sys/first/README
    --- sys/include/op.h
    void add(int amount);
    #define ADDS(amount) __attribute__((constructor)) static void start(void) { add(amount); }
    --- sys/registry.c
    static int sum = BONUS;
    void add(int amount) { sum += amount; }
    #ifndef EXTRA
    #define EXTRA 0
    #endif
    int total(void) { return sum + EXTRA; }
    --- sys/ops/one.c
    #include "op.h"
    ADDS(1)
    --- sys/ops/two.c
    #include "op.h"
    ADDS(2)
"#;

fn cargo(project: &Project, arguments: &str) -> Run {
    let mut cargo = project.tool(env!("CARGO"));
    Run::of(cargo.args(arguments.split(' ')).env("CARGO_TARGET_DIR", project.root.join("sys/target")))
}

/// What `app` prints, and whether the script ran for that.
#[track_caller]
fn run(project: &Project) -> (String, bool) {
    let runs = || std::fs::read(project.root.with_file_name("runs")).unwrap_or_default().len();
    let before = runs();
    let output = cargo(project, "run --offline --package app").expect(0).stdout;
    (output, runs() > before)
}

/// The last change must give `total`, and the build after that must do nothing.
#[track_caller]
fn reruns_once(project: &Project, total: &str) {
    assert_eq!([run(project), run(project)], [(total.to_owned(), true), (total.to_owned(), false)]);
}

#[test]
fn the_script_runs_again_for_each_change_that_matters_and_no_other() {
    let project = workspace("opforge.toml", OPS);
    reruns_once(&project, "3");

    project.write("sys/notes.txt", "");
    project.write("sys/first/unrelated.h", "");
    project.edit("sys/src/lib.rs", "unsafe", "// A comment.\nunsafe");
    let project = project.with("UNRELATED", "1");
    assert_eq!(run(&project), ("3".to_owned(), false));

    project.edit("sys/include/op.h", "add(amount)", "add(10 * amount)");
    reruns_once(&project, "30");
    project.write("sys/ops/four.c", "#include \"op.h\"\nADDS(4)");
    reruns_once(&project, "70");
    std::fs::remove_file(project.root.join("sys/ops/one.c")).unwrap();
    reruns_once(&project, "60");
    // A header that hides another, with a date from before the last build.
    project.write("sys/first/op.h", project.read("sys/include/op.h").replace("10 *", "100 *"));
    std::fs::File::open(project.root.join("sys/first/op.h")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    reruns_once(&project, "600");
    project.edit("sys/opforge.toml", "default = 0", "default = 1");
    reruns_once(&project, "601");
    let project = project.with("OPS_BONUS", "2");
    reruns_once(&project, "602");
    let project = project.with("CFLAGS", "-DEXTRA=7000");
    reruns_once(&project, "7602");
}

#[requires(icpx, nvcc)]
#[test]
fn the_script_names_every_variable_that_opforge_reads() {
    let project = workspace("opforge.toml", OPS);
    project.add(
        r#"
        --- spy.c
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        #include <stdlib.h>
        __attribute__((constructor)) static void spare_the_tools(void) { unsetenv("LD_PRELOAD"); }
        char* getenv(const char* name) {
          dprintf(2, "getenv %s\n", name);
          return ((char* (*)(const char*))dlsym(RTLD_NEXT, "getenv"))(name);
        }
        --- sys/ops/kernel.cu
        --- sys/ops/kernel.sycl
        --- sys/ops/plain.cpp
        "#,
    );
    project.edit("sys/opforge.toml", "ops/*.c\", each = \"op-{stem}", "ops/*\", each = \"op-{stem}-{ext}");
    Run::of(project.tool("cc").args(["-shared", "-fPIC", "spy.c", "-o", "spy.so"])).expect(0);
    let command = alone("embed::build_script::script");
    let mut script = project.tool(&command[0]);
    script.args(&command[1..]).env(INSIDE, "sys").env("TARGET", LINUX).env("OUT_DIR", project.root.join("sys/out"));
    let run = Run::of(script.env("LD_PRELOAD", "./spy.so")).expect(0);

    let named: Vec<&str> =
        run.stdout.lines().filter_map(|line| line.strip_prefix("cargo:rerun-if-env-changed=")).collect();
    let mut read: Vec<&str> =
        run.stderr.split_once(INSIDE).unwrap().1.lines().filter_map(|line| line.strip_prefix("getenv ")).collect();
    assert!(["CXXFLAGS", "CUDA_PATH", "CPATH", "OPS_BONUS"].iter().all(|name| read.contains(name)), "{read:?}");
    // Cargo's and the test runner's own, where temporary files go, the heap and the caches, which change no result.
    let own = [
        "CARGO_",
        "RUST_",
        "OUT_DIR",
        "TARGET",
        "OPT_LEVEL",
        "PROFILE",
        "NUM_JOBS",
        "TMPDIR",
        "PWD",
        "GLIBC_TUNABLES",
        "OPFORGE_CACHE_",
        "OPFORGE_REMOTE",
    ];
    read.retain(|name| !named.contains(name) && !own.iter().any(|start| name.starts_with(start)));
    read.sort_unstable();
    read.dedup();
    assert_eq!(read, [""; 0]);
}

#[test]
fn tests_programs_and_dependents_find_the_libraries() {
    let project = workspace("opforge.toml", OPS);
    project.add(
        r#"
        --- sys/src/main.rs
        fn main() { print!("{}", sys::total()); }
        --- app/tests/total.rs
        #[test]
        fn total() { assert_eq!(sys::total(), 3); }
        --- app/build.rs
        fn main() { println!("cargo:rustc-link-arg=-Xlinker\ncargo:rustc-link-arg=-rpath={}", std::env::var("DEP_OPS_LIB").unwrap()); }
        "#,
    );
    assert!(cargo(&project, "test --offline --package app --test total").expect(0).stdout.contains("1 passed"));
    cargo(&project, "build --offline").expect(0);
    for program in ["sys", "app"] {
        assert_eq!(project.execute(&project.root.join("sys/target/debug").join(program), &[]), "3");
    }
    // GNU ld, which Rust used before 1.90 and still does for other targets.
    let project = project.with("RUSTFLAGS", "-Clink-arg=-fuse-ld=bfd");
    assert_eq!(run(&project).0, "3");
}

#[test]
fn the_profile_and_the_jobs_are_those_of_cargo() {
    let project = workspace("opforge.toml", OPS);
    project.edit("sys/opforge.toml", "defaults = {", "defaults = { flags = ['-wrapper', './alone'],");
    project.edit("sys/registry.c", "#ifndef EXTRA", "#ifdef NDEBUG\n#define EXTRA 100\n#else");
    // With one job, no two tools may hold the directory at once. The others wait until two do.
    let script =
        |body: &str| project.script("sys/alone", &format!("case \"$*\" in *ops/*) {body};; esac\nexec \"$@\""));
    script("mkdir ../held || exit 1; sleep 0.3; rmdir ../held");
    assert_eq!(cargo(&project, "run --offline --package app --jobs 1").expect(0).stdout, "3");
    project.write("sys/ops/three.c", "");
    script(
        "touch ../met.$$; for _ in $(seq 1200); do [ $(ls ../met.* | wc -l) = 3 ] && exec \"$@\"; sleep 0.1; done; exit 1",
    );
    assert_eq!(cargo(&project, "run --offline --package app --jobs 5 --release").expect(0).stdout, "103");
}

#[test]
fn warnings_and_errors_reach_the_user() {
    let project = workspace("opforge.toml", OPS);
    project.edit("sys/opforge.toml", "sources = \"ops/*.c\"", "sources = \"ops/*.c\", exclude = \"ops/none.c\"");
    project.edit("sys/ops/one.c", "ADDS(1)", "#warning mind the gap");
    let run = cargo(&project, "build --offline").expect(0);
    for text in ["`ops/none.c` excludes nothing", "#warning mind the gap"] {
        assert!(
            run.stderr.lines().any(|line| line.starts_with("warning: sys@") && line.contains(text)),
            "{}",
            run.stderr
        );
    }
    project.edit("sys/ops/one.c", "#warning", "#error");
    cargo(&project, "build --offline").expect(101).says(&["cannot compile ops/one.c", "#error mind the gap"]);
}

#[test]
fn a_glob_beside_the_target_directory_is_never_stale() {
    let project = workspace("opforge.toml", OPS);
    project.edit("sys/opforge.toml", "\"registry.c\"", "\"*.c\"");
    cargo(&project, "build --offline").expect(0).says(&["which holds Cargo's own output"]);
    project.write("sys/more.c", "#include \"op.h\"\nADDS(4)");
    assert_eq!(run(&project).0, "7");
}

#[requires(icpx)]
#[test]
fn one_script_links_several_projects_and_their_archives() {
    let project = workspace(
        "one two",
        r#"
        --- sys/one/opforge.toml
        library.archive = { kind = "static", sources = "src/*.cpp", link-flags = ["-L", "vendor", "-lvendor"], deps = "other" }
        import.other.libs = "vendor/libother.a"
        --- sys/one/src/total.cpp
        #include <string>
        std::string digits = "1";
        extern "C" int vendor(), other(), twenty();
        extern "C" int total() { return std::stoi(digits) + vendor() + other() + twenty(); }
        --- sys/one/vendor/vendor.c
        int vendor(void) { return 300; }
        --- sys/one/vendor/other.c
        int other(void) { return 4000; }
        --- sys/two/opforge.toml
        library.libtwenty = { sources = "twenty.c", soversion = 2, deps = "absorbed" }
        library.absorbed = { kind = "static", sources = "start.c" }
        --- sys/two/twenty.c
        int count;
        int twenty(void) { return count; }
        --- sys/two/start.c
        extern int count;
        __attribute__((constructor)) static void start(void) { count += 20; }
        "#,
    );
    let vendor = "cd sys/one/vendor && cc -fPIC -c *.c && ar rcs libvendor.a vendor.o && ar rcs libother.a other.o";
    Run::of(project.tool("sh").args(["-c", vendor])).expect(0);
    reruns_once(&project, "4321");

    project.write("sys/one/src/kernel.sycl", "");
    project.edit("sys/one/opforge.toml", "*.cpp", "*");
    cargo(&project, "build --offline").expect(101).says(&["`archive` has device code", "make it a shared library"]);
}

#[requires(clang, wine)]
#[test]
fn dlls_that_export_nothing_are_loaded() {
    let [lab, libraries] = ["OPFORGE_LAB", "LIB"].map(|name| std::env::var(name).unwrap());
    let mut flags = vec![format!("-Lnative={libraries}"), "-Clinker=lld-link".to_owned()];
    // The lab has Rust's library for Windows only if rustup does not.
    let sysroot = format!("{lab}/windows/rust");
    flags.extend(std::fs::exists(&sysroot).unwrap().then(|| format!("--sysroot={sysroot}")));
    let project = workspace("opforge.toml", OPS).with("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    // What Cargo would put on PATH on Windows.
    project.script("../runner", r#"WINEPATH=$(echo "$LD_LIBRARY_PATH" | tr : ';') exec wine "$@""#);
    let runner = project.root.with_file_name("runner").display().to_string();
    let project = project.with("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUNNER", runner);
    let command = format!("run --offline --package app --target {MSVC}");
    assert_eq!(cargo(&project, &command).expect(0).stdout, "3");

    Run::of(project.tool("find").args(["sys/target", "-name", "op-two.dll", "-delete"])).expect(0);
    let run = cargo(&project, &command).says(&["error: cannot load op-two.dll"]);
    assert!(run.code != Some(0) && run.stdout.is_empty(), "{run:?}");
}
