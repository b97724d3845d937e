//! Prebuilt libraries and link flags mean what they do to the plain tools.

use crate::support::*;

/// A library `op` whose function `op` a program prints. `more` goes on in the library's table.
fn project(more: &str, files: &str) -> Project {
    let project = Project::new(files);
    project.write("main.c", "#include <stdio.h>\nint op(void);\nint main(void) { printf(\"%d\\n\", op()); }");
    let program = "[executable.main]\nsources = 'main.c'\ndeps = 'op'";
    project.write("opforge.toml", format!("{program}\n[library.op]\nsources = 'op.*'\n{more}"));
    project
}

#[track_caller]
fn shell(project: &Project, script: &str) -> String {
    Run::of(project.tool("sh").args(["-ec", script])).expect(0).stdout
}

#[requires(clang, wine)]
#[test]
fn an_optional_system_library_is_linked_once_an_edit_uses_it() {
    let cases = [
        (LINUX, "-lm", "double cbrt(double); volatile double cube = 27; int op(void) { return cbrt(cube) + 0.5; }"),
        (
            MSVC,
            "user32.lib",
            "__declspec(dllimport) int IsCharUpperA(char); int op(void) { return 2 + !!IsCharUpperA(65); }",
        ),
    ];
    for (target, library, source) in cases {
        let project = project("", "--- op.c\nint op(void) { return 1; }").for_target(target);
        let build = || {
            let run = project.build(&[]);
            let link = run.events("action").into_iter().find(|event| event["subject"] == "op").unwrap();
            (
                link["command"].to_string().contains(&format!("\"{library}\"")),
                project.execute(&run.artifact("main"), &[]),
            )
        };
        assert_eq!(build(), (false, "1\n".to_owned()));
        project.write("op.c", source);
        assert_eq!(build(), (true, "3\n".to_owned()));
    }
}

#[test]
fn a_package_keeps_its_order_and_brackets() {
    let project = project(
        "deps = 'bus'\n[import.bus]\npkg-config = 'bus'",
        r#"
        --- op.c
        int drivers(void); int op(void) { return drivers(); }
        --- sdk/core.c
        static int sum; void add(int value) { sum += value; } int drivers(void) { return sum; }
        --- sdk/driver.c
        void add(int); __attribute__((constructor)) static void start(void) { add(VALUE); }
        --- sdk/bus.pc
        Name: bus
        Version: 1
        Libs: -L${pcfiledir} -Wl,--push-state,-Bstatic,--whole-archive -lforty -ltwo -Wl,--pop-state -lunused -lcore
        "#,
    );
    shell(
        &project,
        "cd sdk; gcc -fPIC -c core.c; ar rcs libcore.a core.o; gcc -shared -fPIC -DVALUE=500 driver.c -o libtwo.so
        for it in forty=40 two=2 unused=100; do gcc -fPIC -c -DVALUE=${it#*=} driver.c; ar rcs lib${it%=*}.a driver.o; done",
    );
    let directory = project.root.join("sdk").display().to_string();
    assert_eq!(project.with("PKG_CONFIG_PATH", directory).output_of("main", &[]), "42\n");
}

#[test]
fn a_linker_script_and_what_its_library_needs_are_installed() {
    let project = project(
        "deps = 'sdk'\n[import.sdk]\nroot = 'sdk'\nlibs = ['outer']",
        r#"
        --- op.c
        int outer(void); int op(void) { return outer(); }
        --- sdk/include/outer.h
        --- sdk/lib/libouter.so
        INPUT (libouter.so.2)
        "#,
    );
    shell(
        &project,
        "cd sdk/lib
        echo 'int inner(void) { return 40; }' | gcc -shared -fPIC -xc - -Wl,-soname,libinner.so.1 -o libinner.so.1
        echo 'int inner(void); int outer(void) { return inner() + 2; }' |
          gcc -shared -fPIC -xc - -xnone libinner.so.1 -Wl,-soname,libouter.so.2 -o libouter.so.2",
    );
    assert_eq!(project.output_of("main", &[]), "42\n");
    project.opforge(&["install", "--prefix", "prefix"]).expect(0);
    assert_eq!(shell(&project, "rm -r sdk build; mv prefix moved; moved/bin/main"), "42\n");
}

#[test]
fn a_project_under_a_colon_finds_its_prebuilt_library() {
    let manifest = "[import.v]\nlibs = 'vendor/libv.so'\n[executable.main]\nsources = 'main.c'\ndeps = 'v'";
    let project = Project::in_directory("run-12:30", "--- main.c\nint v(void); int main(void) { return v(); }");
    project.write("opforge.toml", manifest);
    shell(&project, "mkdir vendor; echo 'int v(void) { return 0; }' | gcc -shared -xc - -o vendor/libv.so");
    assert_eq!(project.output_of("main", &[]), "");
}

#[test]
fn flags_and_prebuilt_code_draw_on_the_project() {
    for (vendor, flags, value) in [
        ("gcc -fPIC -c v.c; ar rcs libv.a v.o", "'libv.a'", "4\n"),
        ("gcc -fPIC -shared v.c -o libv.so", "'-L.', '-lv'", "4\n"),
        ("gcc -fPIC -c v.c; ar rcs libv.a v.o", "'libv.a', '-Wl,--wrap=vendor'", "40\n"),
        ("gcc -fPIC -c v.c; ar rcs libv.a v.o", "'libv.a', '-Wl,-u,extra'", "104\n"),
    ] {
        let project = project(
            &format!(
                "exports = []\ndeps = 'port'\nlink-flags = [{flags}]\n[library.port]\nkind = 'static'\nsources = 'port/*'"
            ),
            r#"
            --- op.c
            int vendor(void); extern int extra __attribute__((weak));
            int op(void) { return vendor() + (&extra ? extra : 0); }
            --- v.c
            int hook(void); int vendor(void) { return hook(); }
            --- port/hook.c
            int hook(void) { return 4; }
            --- port/wrap.c
            int __real_vendor(void); int __wrap_vendor(void) { return 10 * __real_vendor(); }
            --- port/extra.c
            int extra = 100;
            "#,
        );
        shell(&project, vendor);
        assert_eq!(project.output_of("main", &[]), value, "{flags}");
    }
}

#[test]
fn a_version_script_keeps_its_versions_beside_what_the_project_imports() {
    let project = project(
        "link-flags = '-Wl,--version-script=api.map'",
        r#"
        --- op.c
        int old(void) { return 1; } int new(void) { return 2; } int op(void) { return 3; }
        __asm__(".symver old, scale@V1"); __asm__(".symver new, scale@@V2");
        --- api.map
        V1 { global: scale; local: *; };
        V2 { global: scale; } V1;
        "#,
    );
    let run = project.build(&[]);
    assert_eq!(project.execute(&run.artifact("main"), &[]), "3\n");
    let mut names = exports(&run.artifact("op"));
    names.retain(|name| name.contains('@'));
    assert_eq!(names, ["op@@OPFORGE_PRIVATE", "scale@@V2", "scale@V1"]);
    project.edit("api.map", "} V1;", "");
    project.human(&["build"]).expect(1).says(&["api.map", "never closed"]);
}

#[requires(clang, mingw, wine)]
#[test]
fn a_def_file_keeps_its_ordinals_beside_what_the_project_imports() {
    let files =
        "--- op.c\nint op(void) { return 5; } int inner(void) { return 11; }\n--- api.def\nEXPORTS\n alpha=inner @9";
    let main = "#include <stdio.h>\n#include <windows.h>\nint op(void);\n\
                int main(void) { printf(\"%d %d\\n\", op(), ((int (*)(void))GetProcAddress(LoadLibraryA(\"op.dll\"), (char *)9))()); }";
    let msvc = || project("link-flags = '/DEF:api.def'", files).for_target(MSVC);
    for project in [msvc(), msvc().with_stand_ins("en"), project("link-flags = 'api.def'", files).for_target(MINGW)] {
        project.write("main.c", main);
        let run = project.build(&[]);
        assert_eq!(project.execute(&run.artifact("main"), &[]), "5 11\n");
        assert_eq!(
            exports(&run.artifact("op")).iter().filter(|it| !it.is_empty()).collect::<Vec<_>>(),
            ["alpha", "op"]
        );
    }
}

#[requires(clang, mingw)]
#[test]
fn windows_links_have_cmakes_libraries_and_any_name() {
    for target in [MSVC, MINGW] {
        let source = "--- op.c\nunsigned SysStringLen(void *); int op(void) { return 7 + SysStringLen(0); }";
        let project = project("", source).for_target(target);
        project.edit("opforge.toml", "deps = 'op'\n[library.op]", "deps = 'größe'\n[library.'größe']");
        assert_eq!(project.output_of("main", &[]), "7\n", "{target}");
    }
}

#[test]
fn a_module_leaves_undefined_only_what_it_names() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.plugin]
        kind = "module"
        sources = ["plugin.cpp", "kernels.cpp"]
        undefined = ["host_*"]
        --- plugin.cpp
        template <int N> void kernel();
        extern "C" void host_log();
        extern "C" void entry() { host_log(); kernel<64>(); kernel<128>(); }
        --- kernels.cpp
        template <int N> void kernel() {}
        template void kernel<64>();
        "#,
    );
    for command in ["build", "check"] {
        let run = project.opforge(&[command]).expect(1);
        assert_eq!(run.findings(), ["error unresolved-symbol"]);
        let help = run.diagnostic("unresolved-symbol")["help"].to_string();
        assert!(help.contains("instantiate `kernel<128>` there too"), "{help}");
    }
    project.edit("plugin.cpp", "kernel<128>();", "");
    project.opforge(&["check", "--deny", "warnings"]).expect(0);
    project.build(&[]);
    project.edit("opforge.toml", "host_*", "other_*");
    assert_eq!(project.opforge(&["build"]).expect(1).diagnostic("unresolved-symbol")["symbol"], "host_log");
}

#[test]
fn the_other_string_abi_is_named() {
    let project = project(
        "deps = 'v'\n[import.v]\nlibs = './libv.so'",
        r#"
        --- op.cpp
        #include <string>
        int measure(const std::string &); extern "C" int op() { return measure("seven!!"); }
        --- v.cpp
        #include <string>
        int measure(const std::string &text) { return text.size(); }
        "#,
    );
    shell(&project, "g++ -D_GLIBCXX_USE_CXX11_ABI=0 -shared -fPIC v.cpp -o libv.so");
    let fix = "defines = [\"_GLIBCXX_USE_CXX11_ABI=0\"]";
    for command in ["build", "check"] {
        project.human(&[command]).expect(1).says(&[fix]);
    }
    project.edit("opforge.toml", "deps = 'v'", &format!("deps = 'v'\n{fix}"));
    assert_eq!(project.output_of("main", &[]), "7\n");
}

#[requires(nvcc)]
#[test]
fn relocatable_device_code_may_be_prebuilt_or_have_fewer_architectures() {
    let project = project(
        "cuda.rdc = true\ncuda.archs = [80, 90]\nfile.'op.hopper.cu'.cuda.archs = [90]\nlink-flags = ['-L.', '-lmix']",
        r#"
        --- op.cu
        __device__ int mix(int); int edition();
        __device__ int helper(int x) { return mix(x); }
        extern "C" int op() { return edition(); }
        --- op.hopper.cu
        __device__ int helper(int);
        __global__ void step(int *x) { *x = helper(*x); }
        --- mix.cu
        __device__ int mix(int x) { return 3 * x; }
        int edition() { return 7; }
        "#,
    );
    let archs = "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90";
    shell(&project, &format!("nvcc {archs} -dc -Xcompiler -fPIC mix.cu; ar rcs libmix.a mix.o"));
    let run = project.build(&[]);
    assert_eq!((project.execute(&run.artifact("main"), &[]).as_str(), run.subjects("device-link").len()), ("7\n", 1));
}

#[requires(icpx)]
#[test]
fn huge_device_code_goes_after_the_host_code_and_its_data() {
    let source = "--- op.sycl.cpp\n#include <sycl/sycl.hpp>\nextern \"C\" int op() { sycl::queue queue;\n\
                  int *out = sycl::malloc_shared<int>(1, queue); queue.single_task([=] { *out = 9; }).wait(); return *out; }";
    let project = project("link-flags = '-flink-huge-device-code'", source);
    let run = project.build(&[]);
    assert_eq!(project.execute(&run.artifact("main"), &[]), "9\n");
    let sections = Run::of(project.tool("readelf").arg("-SW").arg(run.artifact("op"))).expect(0).stdout;
    assert!(sections.find("OFFLOAD_DEVICE_CODE").unwrap() > sections.find(" .bss").unwrap(), "{sections}");
}

#[requires(clang, python)]
#[test]
fn lib_sees_the_exports_of_flags_and_archives() {
    let project = project(
        "exports = []\nlink-flags = ['/EXPORT:extra', 'vendor.lib']",
        r#"
        --- op.c
        int vendor(void); int op(void) { return vendor(); } int extra(void) { return 0; }
        --- vendor.c
        __declspec(dllexport) int optimus = 1; int vendor(void) { return 3; }
        "#,
    )
    .with_stand_ins("en");
    shell(&project, "clang-cl /c /MD vendor.c; llvm-lib vendor.obj");
    let run = project.build(&[]);
    assert_eq!(project.execute(&run.artifact("main"), &[]), "3\n");
    assert!(exports(&run.artifact("op")).contains(&"extra".to_owned()));
    let is_given = |tool: &str, word: &str| project.stand_in_calls(tool).concat().iter().any(|own| own == word);
    assert!(is_given("lib", "vendor.lib") && is_given("lib", "/EXPORT:extra") && !is_given("link", "/EXPORT:extra"));
}

#[requires(clang, nvcc, python)]
#[test]
fn cudas_static_runtime_takes_the_binarys_c_runtime() {
    for (crt, is_ignored) in [("dynamic", true), ("static", false)] {
        let project = project(&format!("[defaults]\ncrt = '{crt}'"), "--- op.cu").with_stand_ins("en");
        let link = project.build(&["-n"]).command("link", "op");
        assert_eq!(link.contains(&"/NODEFAULTLIB:LIBCMT".to_owned()), is_ignored, "{link:?}");
    }
}

#[requires(icpx)]
#[test]
fn intels_openmp_runtime_serves_every_binary_once_icpx_uses_it() {
    let project = project("[defaults]\nflags = '-fopenmp'", "--- op.cpp");
    let runtimes = |name: &str| {
        let link = project.build(&["-n"]).command("link", name);
        ["-fopenmp", "iomp5"].map(|part| link.iter().any(|word| word.contains(part)))
    };
    assert_eq!(runtimes("main"), [true, false]);
    project.write("op.sycl.cpp", "");
    assert_eq!([runtimes("main"), runtimes("op")], [[false, true]; 2]);
}
