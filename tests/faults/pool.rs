//! One pool of jobs, above opforge and below it.

use crate::support::{LINUX, Project, Run};
use crate::support::{fixtures::library, requires};

/// More than the cores of a small machine, and fewer than those of a large one, so that no default passes for it.
const POOL: usize = 3;

/// A job that counts those running. The first ones wait for the pool to fill, and then stay so that an excess shows.
fn counter(project: &Project) -> String {
    project.script(
        "count",
        &format!(
            r#"cd "$(dirname "$0")"; mkdir -p running; touch running/$$
            count=$(ls running | wc -l); echo $count >> counts; [ $count -lt {POOL} ] || touch full
            for _ in $(seq 3000); do [ -e full ] && break; sleep 0.02; done; touch full
            sleep 0.1; rm running/$$"#
        ),
    )
}

fn counted(sources: usize) -> Project {
    let project = library(sources).with_compiler(r#"./count; exec gcc "$@""#);
    counter(&project);
    project.with("OPFORGE", crate::support::OPFORGE)
}

#[track_caller]
fn filled_the_pool_and_no_more(project: &Project, jobs: usize) {
    let counts: Vec<usize> = project.read("counts").lines().map(|count| count.parse().unwrap()).collect();
    assert_eq!((counts.len(), counts.iter().max()), (jobs, Some(&POOL)), "{counts:?}");
}

#[requires(make)]
#[test]
fn under_make() {
    let project = counted(6);
    project
        .write("Makefile", "all: a b x y\na b:\n\t+$$OPFORGE build --no-cache --build-dir out-$@\nx y:\n\t./count\n");
    let run = Run::of(project.tool("make").arg(format!("-j{POOL}"))).expect(0);
    assert!(!run.stderr.contains("jobserver"), "make misses tokens: {}", run.stderr);
    filled_the_pool_and_no_more(&project, 14);
}

#[requires(ninja)]
#[test]
fn under_ninja_with_a_fifo() {
    let project = counted(6);
    project.write(
        "build.ninja",
        "rule opforge\n command = $$OPFORGE build --no-cache --build-dir out-$out\nrule count\n command = ./count\n\
         build a: opforge\nbuild b: opforge\nbuild x: count\nbuild y: count\n",
    );
    // ninja is only ever a client, so the test holds the pool, and counts its tokens afterwards.
    let tokens = "+".repeat(POOL - 1);
    let left = project.shell(&format!(
        r#"mkfifo pool; exec 3<>pool; printf {tokens} >&3
        MAKEFLAGS="-j{POOL} --jobserver-auth=fifo:$PWD/pool" ninja >&2 3>&-; echo >&3; head -1 <&3"#
    ));
    assert_eq!(left.trim(), tokens);
    filled_the_pool_and_no_more(&project, 14);
}

#[test]
fn under_cargo() {
    let project = counted(8);
    project.add(
        r#"
        --- Cargo.toml
        package = { name = "user", edition = "2021" }
        [workspace]
        --- src/lib.rs
        --- build.rs
        fn main() {
            assert!(std::process::Command::new(env!("OPFORGE")).arg("build").status().unwrap().success());
        }
        "#,
    );
    let arguments = ["check", "--offline", "--target-dir", "target", &format!("-j{POOL}")];
    Run::of(project.tool(env!("CARGO")).args(arguments)).expect(0);
    filled_the_pool_and_no_more(&project, 8);
}

#[test]
fn an_interrupted_build_returns_its_tokens() {
    let project = library(6).with_compiler("touch $source.started; sleep 600").with("OPFORGE", crate::support::OPFORGE);
    let left = project.shell(
        r#"mkfifo pool; exec 3<>pool; printf ab >&3
        MAKEFLAGS="--jobserver-auth=fifo:$PWD/pool" "$OPFORGE" build 3>&- &
        until [ -e s2.c.started ] || ! kill -0 $!; do sleep 0.01; done
        kill -TERM $!; wait $! || echo $?; echo >&3; head -1 <&3"#,
    );
    assert!(left == "130\nab\n" || left == "130\nba\n", "{left}");
}

/// Two compiles, each of which runs `inner` on four jobs.
fn nesting(inner: &str) -> Project {
    // ninja looks for a token only when a job ends, so opforge's own first step must have returned its one.
    let wait = format!("await build/{LINUX}/release/compile_commands.json; sleep 0.2");
    let project = library(2).with_compiler(&format!(r#"{wait}; {inner} || exit; exec gcc "$@""#));
    counter(&project);
    project.write("inner.mk", "all: a b c d\na b c d:\n\t@./count\n");
    let builds = ["a", "b", "c", "d"].map(|name| format!("build {name}: count\n")).concat();
    project.write("inner.ninja", format!("rule count\n command = ../count\n{builds}"));
    project.with("OPFORGE", crate::support::OPFORGE)
}

const NINJA: &str = "mkdir $source.d && ninja -C $source.d -f ../inner.ninja";

#[requires(make, ninja)]
#[test]
fn make_and_ninja_under_a_tool_share_the_pool() {
    for inner in ["make -f inner.mk", NINJA] {
        let project = nesting(inner);
        let run = project.human(&["build", &format!("-j{POOL}")]).expect(0);
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
        filled_the_pool_and_no_more(&project, 8);
    }
}

#[requires(make, ninja)]
#[test]
fn a_pipe_from_make_reaches_a_ninja_under_a_tool() {
    let project = nesting(NINJA);
    project.write("Makefile", "all:\n\t+$$OPFORGE build\n");
    Run::of(project.tool("make").arg(format!("-j{POOL}"))).expect(0);
    filled_the_pool_and_no_more(&project, 8);
}

/// The `option` in the calls of a logging wrapper around `tool`, for a build with `jobs`, and what that build made.
fn threads(project: &Project, option: &str, jobs: &str) -> (Vec<String>, Vec<u8>) {
    project.shell("rm -rf build calls");
    let library = project.build(&[jobs, "--no-cache", "--memory", "64G"]).artifact("a");
    let calls = project.read("calls");
    let given = calls.split_whitespace().filter(|word| word.starts_with(option)).map(str::to_owned).collect();
    project.is_up_to_date();
    (given, std::fs::read(library).unwrap())
}

fn logging(project: Project, variable: &str, tool: &str) -> Project {
    let wrapper = project.script(&format!("tools/{tool}"), &format!(r#"echo "$@" >> calls; exec {tool} "$@""#));
    project.with(variable, wrapper)
}

#[requires(nvcc)]
#[test]
fn nvcc_takes_idle_slots_and_makes_the_same_bytes() {
    let project = Project::new(
        "--- opforge.toml
        [library.a]
        kind = 'static'
        sources = ['a.cu']
        flags = ['--threads', '8']
        [cuda]
        archs = ['75', '80', '90']
        --- a.cu
        __global__ void k(int *p) { *p = 1; }"
            .replace("\n        ", "\n")
            .as_str(),
    );
    let project = logging(project, "CUDACXX", "nvcc");
    let [(none, serial), (some, parallel)] = ["-j1", "-j9"].map(|jobs| threads(&project, "--threads", jobs));
    assert_eq!((none, some), (vec![], vec!["--threads=3".to_owned()]));
    assert!(serial == parallel);
}

#[requires(icpx)]
#[test]
fn a_sycl_device_link_takes_idle_slots_and_makes_the_same_bytes() {
    let project = Project::new("");
    let manifest =
        "[library.a]\nsources = ['*.cpp']\nlanguage = 'sycl'\nflags = ['-fsycl-device-code-split=per_kernel']";
    project.write("opforge.toml", manifest);
    for name in ["a", "b"] {
        // The attribute alone makes a kernel, and spares each compile the SYCL headers.
        let kernel = format!(
            "template <class N, class F> __attribute__((sycl_kernel)) void launch(const F &f) {{ f(); }}\n\
             void {name}() {{ launch<class K{name}>([] {{}}); }}\n"
        );
        project.write(&format!("{name}.cpp"), kernel);
    }
    let project = logging(project, "SYCLCXX", "icpx");
    let option = "-fsycl-max-parallel-link-jobs";
    let [(none, serial), (some, parallel)] = ["-j1", "-j9"].map(|jobs| threads(&project, option, jobs));
    assert_eq!((none, some), (vec![], vec![format!("{option}=2")]));
    assert!(serial == parallel);
}
