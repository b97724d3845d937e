//! icpx's stages run as actions of their own, and make what its driver makes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::support::*;

/// Launches kernels with none of SYCL's headers, which take seconds to read. They compile and link, and cannot run.
const BARE: &str = r#"
    --- bare.h
    #pragma once
    template <class Name, class Body>
    #ifdef __SYCL_DEVICE_ONLY__
    __attribute__((sycl_kernel))
    #endif
    void launch(const Body &body) { body(); }
    template <class Number, int Factor> struct Scale {
      Number *value;
    #ifdef __SYCL_DEVICE_ONLY__
      // Kernels of different sizes go into different images.
      [[sycl::reqd_sub_group_size(4 * sizeof(Number))]]
    #endif
      void operator()() const { *value = Factor; }
    };
    template <int Factor, class Number> void scale(Number *value) {
      launch<Scale<Number, Factor>>(Scale<Number, Factor>{value});
    }
    --- ops/a.cpp
    #include "../bare.h"
    int a(float *single, long *twice) { scale<3>(single); scale<3>(twice); return 1; }
    --- ops/b.cpp
    #include "../bare.h"
    int b(int *whole) { scale<5>(whole); return 2; }
    --- ops/host.cpp
    int host() { return 3; }
"#;

fn merged(settings: &str) -> Project {
    let project = Project::new(BARE);
    project.write(
        "opforge.toml",
        format!("library.ops = {{ sources = 'ops/*.cpp', language = 'sycl' }}\n[sycl]\n{settings}"),
    );
    project
}

/// The stages that ran on this machine, sorted.
fn stages(run: &Run) -> Vec<String> {
    let ran = run.events("stage").into_iter().filter(|event| event["status"] == "ran");
    let mut stages: Vec<String> = ran.map(|event| event["subject"].as_str().unwrap().to_owned()).collect();
    stages.sort();
    stages
}

fn for_gpus(run: &Run) -> Vec<String> {
    stages(run).into_iter().filter_map(|stage| Some(stage.strip_prefix("ops: image ")?.to_owned())).collect()
}

/// The device images in a library, sorted, as Intel's own tool takes them out.
fn images(project: &Project, library: &Path) -> Vec<Vec<u8>> {
    let extract = Run::of(project.tool("icpx").arg("--print-prog-name=clang-offload-extract")).expect(0).stdout;
    let directory = tempfile::tempdir().unwrap();
    Run::of(project.tool(extract.trim()).arg(library).current_dir(directory.path())).expect(0);
    let read = |name: String| std::fs::read(directory.path().join(name)).unwrap();
    let mut images: Vec<Vec<u8>> = listing(directory.path()).into_iter().map(read).collect();
    images.sort();
    images
}

/// Runs the commands of a clean build as the build reported them, which for compiles and device links is the driver's.
fn images_of_the_driver(project: &Project) -> Vec<Vec<u8>> {
    let run = project.build(&["--build-dir", "plain"]);
    for event in run.events("action") {
        let argv: Vec<String> = serde_json::from_value(event["command"].clone()).unwrap();
        std::fs::remove_file(PathBuf::from(event["output"].as_str().unwrap())).unwrap();
        Run::of(project.tool(&argv[0]).args(&argv[1..])).expect(0);
    }
    let images = images(project, &run.artifact("ops"));
    std::fs::remove_dir_all(project.root.join("plain")).unwrap();
    images
}

#[track_caller]
fn assert_as_the_driver(project: &Project, run: &Run, count: usize) {
    let staged = images(project, &run.artifact("ops"));
    assert_eq!(staged.len(), count);
    assert!(staged == images_of_the_driver(project), "the images are not the driver's");
}

#[requires(icpx, ocloc)]
#[test]
fn an_edit_runs_only_the_stages_that_it_reaches() {
    let project = merged("host-compiler = 'cxx'\ntargets = 'spir64'\ndevices = ['pvc', 'bmg']");
    let build = || project.build(&["--no-cache"]);
    let run = build();
    assert_eq!(for_gpus(&run), ["0 for bmg", "0 for bmg", "0 for pvc", "0 for pvc", "1 for bmg", "1 for pvc"]);
    assert_as_the_driver(&project, &run, 6);
    assert_eq!(build().actions(), [""; 0]);

    project.edit(
        "ops/b.cpp",
        "int b(int *whole) { scale<5>(whole); return 2",
        "\nint b(int *whole) { scale<5>(whole); return 4",
    );
    let passes =
        ["device pass for spir64", "device pass for spir64_gen", "host pass"].map(|it| format!("ops/b.cpp: {it}"));
    assert_eq!(stages(&build()), passes);

    project.edit("ops/b.cpp", "scale<5>", "scale<7>");
    assert_eq!(for_gpus(&build()), ["0 for bmg", "0 for pvc"]);
    project.edit("opforge.toml", "'bmg'", "'bmg', 'dg2'");
    let run = build();
    assert_eq!(for_gpus(&run), ["0 for dg2", "0 for dg2", "1 for dg2"]);
    assert_as_the_driver(&project, &run, 6);
    project.edit("opforge.toml", "'pvc', ", "");
    let run = build();
    assert_eq!(stages(&run), ["ops: wrap"]);
    assert_as_the_driver(&project, &run, 6);
    // For one GPU, ocloc writes no archive.
    project.edit("opforge.toml", ", 'dg2'", "");
    let run = build();
    assert_eq!(stages(&run), ["ops: wrap"]);
    assert_as_the_driver(&project, &run, 6);
}

#[test]
#[ignore = "slow"]
fn other_settings_give_the_drivers_images_too() {
    let cases = [
        ("", 3),
        ("devices = 'pvc'", 3),
        (
            "devices = ['pvc', 'bmg', 'dg2', 'arl-h', 'mtl-h', 'lnl-m']\nbackend-flags = ['-options', '-cl-opt-disable']",
            3,
        ),
        ("targets = ['intel_gpu_pvc', 'intel_gpu_bmg_g21']", 6),
        ("targets = 'spir64_x86_64'", 3),
        ("flags = '-fsycl-device-code-split=off'", 1),
        ("link-flags = '--offload-compress'", 3),
    ];
    for (settings, count) in cases {
        let project = merged(settings);
        let run = project.build(&[]);
        assert!(stages(&run).contains(&"ops: wrap".to_owned()), "{settings}");
        assert_as_the_driver(&project, &run, count);
    }
}

#[requires(icpx, ocloc)]
#[test]
fn a_stage_is_served_to_another_checkout() {
    let first = merged("devices = 'pvc'");
    first.build(&[]);
    let second = merged("devices = 'pvc'").with("OPFORGE_CACHE_DIR", first.cache.to_str().unwrap());
    second.edit("ops/b.cpp", "return 2", "return 4");
    let run = second.build(&[]);
    assert_eq!(stages(&run), ["ops/b.cpp: device pass", "ops/b.cpp: host pass", "ops: wrap"]);
    assert_as_the_driver(&second, &run, 3);
}

#[requires(icpx)]
#[test]
fn objects_that_share_device_code_are_linked_together_and_their_kernels_run() {
    let project = Project::new(
        r#"
        --- opforge.toml
        defaults.language = "sycl"
        library.ops.sources = "ops/*.cpp"
        executable.main = { sources = "main.cpp", deps = "ops", language = "c++" }
        --- ops/ops.h
        #include <sycl/sycl.hpp>
        using Total = sycl::ext::oneapi::experimental::device_global<int>;
        extern SYCL_EXTERNAL Total total;
        SYCL_EXTERNAL int twice(int);
        inline sycl::queue &queue() { static auto *queue = new sycl::queue; return *queue; }
        template <class F> int on_device(F f) {
          int *result = sycl::malloc_shared<int>(1, queue());
          queue().single_task([=] { *result = f(); }).wait();
          return *result;
        }
        --- ops/provider.cpp
        #include "ops.h"
        SYCL_EXTERNAL Total total;
        int twice(int value) { return 2 * value; }
        int store() { return on_device([] { total = 20; return total.get(); }); }
        --- ops/user.cpp
        #include "ops.h"
        static Total own;
        int load() { return on_device([] { return twice(total) + ++own.get(); }); }
        --- ops/alone.cpp
        #include "ops.h"
        static Total own;
        int alone() { return on_device([] { return own.get() += 5; }); }
        --- main.cpp
        #include <stdio.h>
        int store(), load(), alone();
        int main() { int first = alone(), second = store(); printf("%d %d %d", first, second, load()); }
        "#,
    );
    let run = project.build(&[]);
    assert_eq!(stages(&run).iter().filter(|stage| *stage == "ops: split into images").count(), 2);
    assert_eq!(project.execute(&run.artifact("main"), &[]), "5 20 41");
}

#[requires(icpx)]
#[test]
fn the_host_pass_starts_at_once_and_is_kept_only_if_its_header_is_the_same() {
    for host in ["sycl", "cxx"] {
        let project = merged(&format!("host-compiler = '{host}'"));
        let wait_on_device = "#ifdef __SYCL_DEVICE_ONLY__\n#include <map>\n#include <regex>\n#endif\n";
        project.write("ops/b.cpp", wait_on_device.to_owned() + &project.read("ops/b.cpp"));
        project.build(&[]);
        let order = |run: &Run| -> Vec<String> {
            let subjects = run.events("stage").into_iter().map(|event| event["subject"].as_str().unwrap().to_owned());
            subjects.filter_map(|subject| Some(subject.strip_prefix("ops/b.cpp: ")?.to_owned())).collect()
        };
        project.edit("ops/b.cpp", "int b(", "\n\nint b(");
        let run = project.build(&["-j2", "--timings"]);
        assert_eq!(order(&run), ["device pass", "host pass"]);
        let trace: serde_json::Value = project.read(project.built("timings.json")).parse().unwrap();
        let events = trace.as_array().unwrap_or_else(|| trace["traceEvents"].as_array().unwrap());
        let span = |name: &str| {
            let event =
                events.iter().find(|event| event["name"].as_str().is_some_and(|it| it.ends_with(name))).unwrap();
            (event["ts"].as_f64().unwrap(), event["dur"].as_f64().unwrap())
        };
        let (device, host_pass) = (span("b.cpp: device pass"), span("b.cpp: host pass"));
        assert!(host_pass.0 < device.0 + device.1, "{host}: {device:?} {host_pass:?}");

        project.edit("ops/b.cpp", "scale<5>", "scale<9>");
        let run = project.build(&["-j2"]);
        let compile = run.events("action").into_iter().find(|event| event["kind"] == "compile").unwrap();
        let object = PathBuf::from(compile["output"].as_str().unwrap());
        assert!(holds(&object, b"ScaleIiLi9E") && !holds(&object, b"ScaleIiLi5E"), "{host}");
    }
}

#[requires(icpx)]
#[test]
fn an_error_is_shown_once_as_that_of_the_source() {
    let project = merged("targets = ['spir64', 'spir64_x86_64']");
    let source = project.read("ops/b.cpp");
    project.build(&[]);
    for condition in ["1", "defined(__SYCL_DEVICE_ONLY__)", "!defined(__SYCL_DEVICE_ONLY__)"] {
        project.write("ops/b.cpp", format!("{source}#if {condition}\nint broken = missing;\n#endif\n"));
        let run = project.human(&["build", "-j2"]).expect(1).says(&["cannot compile ops/b.cpp", "1 action failed"]);
        assert_eq!(run.stderr.matches("undeclared identifier 'missing'").count(), 1, "{}", run.stderr);
    }
    project.write("ops/b.cpp", source);
    assert_as_the_driver(&project, &project.build(&[]), 6);
}

#[requires(icpx)]
#[test]
fn a_foreign_host_compiler_finds_the_header_that_the_source_means() {
    let project = Project::new(
        "--- opforge.toml\nexecutable.main.sources = 'a/b/c/d/e/f/g/h/main.sycl'\nsycl.host-compiler = 'cxx'",
    );
    for depth in 0..9 {
        project.write(&format!("{}/value.h", &"./a/b/c/d/e/f/g/h"[..1 + 2 * depth]), format!("#define VALUE {depth}"));
    }
    let main = "#include \"../../../../../../../value.h\"\n#include <stdio.h>\nint main() { printf(\"%d\", VALUE); }";
    project.write("a/b/c/d/e/f/g/h/main.sycl", main);
    let run = project.build(&[]);
    assert!(stages(&run).iter().any(|stage| stage.ends_with("host pass")));
    assert_eq!(project.execute(&run.artifact("main"), &[]), "1");
}

#[requires(icpx, ocloc)]
#[test]
fn a_kill_at_any_stage_leaves_nothing_stale() {
    let project = merged("devices = ['pvc', 'bmg']");
    project.build(&[]);
    let source = project.read("ops/b.cpp");
    // Each build is killed just after it has reported so many stages, while the next ones run.
    for finished in 0..6 {
        project.write("ops/b.cpp", source.replace("scale<5>", &format!("scale<{}>", 11 + finished)));
        let log = project.root.with_file_name("events");
        let mut command = project.command(&["build", "--message-format", "json"]);
        let mut build = command.stdout(std::fs::File::create(&log).unwrap()).spawn().unwrap();
        let reported = || std::fs::read_to_string(&log).unwrap().matches(r#""event":"stage""#).count();
        while reported() < finished && build.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(2));
        }
        std::thread::sleep(Duration::from_millis(20));
        build.kill().and_then(|()| build.wait()).unwrap();
        let library = project.build(&[]).artifact("ops");
        let names = |factor: usize| holds(&library, format!("ScaleIiLi{factor}E").as_bytes());
        assert!(names(11 + finished) && !names(10 + finished) && !names(5), "{finished}");
    }
    assert_as_the_driver(&project, &project.build(&[]), 3);
}

#[requires(icpx)]
#[test]
fn where_the_driver_runs_verbose_says_why() {
    let project = merged("");
    let wrapper = project.script("tools/icpx", "exec icpx \"$@\"");
    let run = project.with("SYCLCXX", wrapper).human(&["build", "-v"]).expect(0);
    assert!(!run.stderr.contains("host pass"));
    run.says(&["ops/a.cpp: the driver runs, since the compiler is behind a script"]);
}

#[requires(icpx)]
#[test]
fn the_files_of_a_removed_source_go_with_it() {
    let project = merged("");
    project.build(&[]);
    let kept = || listing(&project.built(".opforge/stages")).iter().filter(|name| name.starts_with("b_")).count();
    assert_eq!(kept(), 1);
    std::fs::remove_file(project.root.join("ops/b.cpp")).unwrap();
    assert_as_the_driver(&project, &project.build(&[]), 2);
    assert_eq!(kept(), 0);
}
