//! Flags for one language, pass or file, flags that are only tried, and LTO.

use super::{NOTHING, shell};
use crate::support::*;

#[test]
fn flags_reach_only_their_language_and_file() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [variables]
        strict = ["-Werror", "-Wall"]
        when.linux.strict = ["-DLINUX=1"]
        base = 100
        define = "BASE={{base}}"
        all = ["{{strict}}", "-Wextra"]
        [c]
        flags = "-DLANGUAGE=1"
        [defaults]
        std = ["c99", "c++17"]
        cxx.flags = ["-DLANGUAGE=2", "-fno-rtti"]
        [library.usage]
        kind = "headers"
        public.flags = "-DUSED=1000"
        [executable.main]
        sources = ["*.c", "src/*.cpp", "src/../main.c"]
        flags = ["{{all}}"]
        defines = ["{{define}}", "FILE_VALUE=0"]
        deps = "usage"
        file."src/sl*.cpp".defines = "FILE_VALUE=30"
        file."slow.cpp".flags = ["-O0", "-frtti"]
        file."slow.cpp".when.windows.flags = "/bad"
        --- main.c
        #include <stdio.h>
        int fast(void); int slow(void);
        int main(void) { printf("%ld %d %d %d\n", __STDC_VERSION__, USED + BASE + LANGUAGE, fast(), slow()); return 0; }
        --- src/fast.cpp
        static_assert(__cplusplus == 201703L && __OPTIMIZE__);
        extern "C" int fast() { return LANGUAGE + FILE_VALUE; }
        --- src/slow.cpp
        #if defined __OPTIMIZE__ || !defined __GXX_RTTI
        #error its own flags come last
        #endif
        extern "C" int slow() { return LANGUAGE + FILE_VALUE; }
        "#,
    );
    let run = project.build(&[]);
    assert_eq!((run.findings().len(), run.subjects("compile").len()), (0, 3));
    assert!(run.command("compile", "main.c").join(" ").contains("-Werror -Wall -DLINUX=1 -Wextra"));
    assert_eq!(project.execute(&run.artifact("main"), &[]), "199901 1101 2 32\n");
    project.edit("opforge.toml", "=30", "=40");
    assert_eq!(project.build(&[]).subjects("compile"), ["src/slow.cpp"]);
    project.edit("opforge.toml", "\"slow.cpp\".flags", "\"slwo.cpp\".flags");
    project.human(&["check"]).says(&["`slwo.cpp` is not a source of `main`", "did you mean `slow.cpp`?"]);
}

#[requires(clang)]
#[test]
fn a_tried_flag_goes_to_the_compilers_that_take_it_and_is_tried_once() {
    let files = r#"
        --- opforge.toml
        [executable.main]
        sources = ["a.c", "b.cpp"]
        try-flags = ["-fno-such", "-Wno-such", "-Wno-class-memaccess", "-Wno-gnu-anonymous-struct", "-Wpedantic", "-fopenmp-simd", "/permissive-", "-fsycl-fp64-conv-emu"]
        --- a.c
        int main(void) { return 0; }
        --- b.cpp
    "#;
    let tried = |project: &Project, run: &Run, source| {
        let manifest = project.read("opforge.toml");
        let mut words = run.command("compile", source);
        words.retain(|word| word.len() > 3 && manifest.contains(&format!("\"{word}\"")) && word != source);
        words.join(" ")
    };
    let project = Project::new(files);
    let logged = project.script("g++", "echo \"$*\" >> calls; exec g++ \"$@\"");
    let project = project.with("CXX", logged);
    let run = project.build(&[]);
    assert_eq!(tried(&project, &run, "b.cpp"), "-Wno-class-memaccess -Wpedantic -fopenmp-simd");
    assert_eq!(tried(&project, &run, "a.c"), "-Wpedantic -fopenmp-simd");
    project.write("calls", "");
    assert_eq!((project.build(&[]).actions().len(), project.read("calls")), (0, String::new()));

    let project = Project::new(files).with("CXX", "clang++");
    assert_eq!(tried(&project, &project.build(&[]), "b.cpp"), "-Wno-gnu-anonymous-struct -Wpedantic -fopenmp-simd");
    let project = Project::new(files).for_target(MSVC);
    assert!(tried(&project, &project.build(&[]), "b.cpp").ends_with("/permissive-"));
}

#[requires(icpx)]
#[test]
fn sycl_passes_get_their_own_flags() {
    for host in ["sycl", "cxx"] {
        let project = Project::new(
            r#"
            --- opforge.toml
            [options]
            host = { default = "" }
            [executable.main]
            sources = "main.sycl"
            try-flags = ["-fsycl-no-such", "-fsycl-id-queries-fit-in-int"]
            [sycl]
            host-compiler = "{{host}}"
            host-flags = "-DPASS=1"
            device-flags = "-DPASS=2"
            backend-flags = ["-cl-mad-enable", "-cl-no-signed-zeros"]
            --- main.sycl
            #include <stdio.h>
            #ifdef __SYCL_DEVICE_ONLY__
            static_assert(PASS == 2);
            #else
            static_assert(PASS == 1);
            #endif
            int main() { printf("%d\n", PASS); }
            "#,
        );
        let run = project.build(&["-D", &format!("host={host}")]);
        assert_eq!(project.execute(&run.artifact("main"), &[]), "1\n");
        let link = run.command("device-link", "main").join("|");
        assert!(
            link.contains("|-Xsycl-target-backend|-cl-mad-enable -cl-no-signed-zeros|")
                && link.contains("fit-in-int")
                && !link.contains("no-such"),
            "{link}"
        );
    }
}

#[requires(nvcc)]
#[test]
fn cuda_passes_get_their_own_flags() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.k]
        kind = "static"
        sources = "k.cu"
        try-flags = ["--expt-relaxed-constexpr", "--expt-no-such"]
        [profile.release]
        cuda = { archs = 80, host-flags = "-fstack-protector-all", device-flags = ["-v", "--use_fast_math"] }
        --- k.cu
        constexpr float twice(float x) { return 2 * x; }
        __global__ void k(float* x) { *x = twice(sinf(*x)); }
        "#,
    );
    project.build(&[]).says(&["ptxas info"]);
    let text = shell(&project, "nm build/*/release/lib/libk.a; cuobjdump -ptx build/*/release/lib/libk.a");
    assert!(text.contains("__stack_chk_fail") && text.contains("sin.approx"), "{text}");
}

const ACROSS: &str = r#"
    --- opforge.toml
    [defaults]
    lto = true
    [library.inner]
    kind = "static"
    sources = "inner.cpp"
    [library.ops]
    sources = "op*.cpp"
    each = "{stem}"
    [library.host]
    sources = "host.cpp"
    deps = ["inner", "ops"]
    exports = ["answer"]
    [executable.main]
    sources = "main.c"
    deps = "host"
    --- inner.cpp
    int inner() { return 7001; }
    --- host.cpp
    int inner(); int op();
    int count;
    int enrol() { return ++count; }
    extern "C" int answer() { return inner() * 3 + op(); }
    --- op.cpp
    int enrol();
    static int place = enrol();
    int op() { return place; }
    --- main.c
    #include <stdio.h>
    int answer(void);
    int main(void) { printf("%d\n", answer()); return 0; }
"#;

#[requires(clang, make, mingw, wine)]
#[test]
fn lto_folds_across_sources_while_links_are_still_planned_from_symbols() {
    let by_flag = Project::new(ACROSS).with("CXX", "clang++").with("CXXFLAGS", "-flto");
    by_flag.edit("opforge.toml", "lto = true", "");
    let projects = TARGETS.map(|target| Project::new(ACROSS).for_target(target));
    for project in projects.into_iter().chain([Project::new(ACROSS).with("CXX", "clang++"), by_flag]) {
        let run = project.build(&[]);
        assert_eq!(project.execute(&run.artifact("main"), &[]), "21004\n");
        let body = run.events("artifact").iter().any(|artifact| artifact["name"] == "host-body");
        let code = shell(
            &project,
            &format!("llvm-objdump -d '{}'", run.artifact(if body { "host-body" } else { "host" }).display()),
        );
        assert!(code.contains(&format!("{:#x}", 21003)), "{}: the product is folded", project.target);
        assert_eq!(project.build(&[]).actions(), NOTHING);
        assert_eq!(project.opforge(&["check"]).expect(0).findings(), NOTHING);
    }
}
