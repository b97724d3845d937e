//! What serves the hour between two commits: clangd, gdb, errors that can be clicked, and building one target.

use serde_json::Value;

use super::{NOTHING, shell};
use crate::support::*;

fn clangd(project: &Project, source: &str) -> Run {
    Run::of(project.tool("clangd").args([&format!("--check={source}"), "--check-locations=false", "--log=error"]))
}

/// clangd must read each of `sources`, and must find a mistake that is put at its end.
fn assert_clangd_reads(project: &Project, sources: &[&str]) {
    assert_eq!(project.opforge(&["compdb"]).expect(0).subjects("compile"), NOTHING);
    for source in sources {
        clangd(project, source).expect(0);
    }
    project.write(sources[0], project.read(sources[0]) + "int mistake = undeclared;\n");
    clangd(project, sources[0]).expect(3).says(&["undeclared"]);
}

const HOST_CODE: &str = r#"
    --- opforge.toml
    [library.ops]
    sources = ["op.cpp", "plain.c"]
    matrix = { HEAD = [64, 128] }
    deps = ["config"]
    std = "c++20"
    when.'!msvc'.flags = ["-Werror", "-mavx2", "-fno-gnu-unique", "-Wlogical-op", "-Wa,--no-warn", "-DFLAG"]
    when.msvc.flags = ["/arch:AVX2", "/DFLAG"]
    [generate.config]
    templates = ["config.h.in"]
    --- config.h.in
    #define GENERATED 1
    --- op.cpp
    #include <stdio.h>
    #include "config.h"
    template <class T> concept Sized = sizeof(T) * __AVX2__ * FLAG * GENERATED * HEAD > 0;
    static_assert(Sized<int>);
    --- plain.c
    static int class = HEAD;
    __attribute__((used)) static int get(void) { return class; }
"#;

#[requires(clang, clangd)]
#[test]
fn clangd_reads_c_and_cxx_whatever_flags_the_compiler_has() {
    for target in TARGETS {
        let project = Project::new(HOST_CODE).for_target(target);
        assert_clangd_reads(&project, &["op.cpp", "plain.c"]);
        assert!(!project.built("obj").exists());
    }
}

#[requires(clangd, icpx, nvcc)]
#[test]
fn clangd_reads_sycl_and_cuda() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.kernels]
        sources = ["fill.cu", "square.sycl.cpp"]
        sycl = { devices = ["pvc"], flags = ["-fsycl-device-code-split=per_kernel", "-DOF_SYCL"] }
        cuda = { archs = ["80", "120"], rdc = true, flags = ["--expt-relaxed-constexpr", "-Xcompiler=-DOF_CUDA"] }
        --- fill.cu
        #include <cuda_fp16.h>
        __global__ void fill(half* all) { all[threadIdx.x] = __float2half(OF_CUDA); }
        void launch(half* all) { fill<<<1, 32>>>(all); }
        --- square.sycl.cpp
        #include <sycl/sycl.hpp>
        SYCL_EXTERNAL int twice(int);
        void square(sycl::queue& queue, int* all) {
            queue.parallel_for(8, [=](sycl::id<1> at) [[sycl::reqd_sub_group_size(16)]] { all[at] = twice(OF_SYCL); });
        }
        "#,
    );
    assert_clangd_reads(&project, &["fill.cu", "square.sycl.cpp"]);
}

#[requires(cmake, make, ninja)]
#[test]
fn a_build_keeps_the_same_file_and_neither_replaces_one_of_cmakes() {
    let project = Project::new(HOST_CODE);
    project.opforge(&["compdb"]).expect(0);
    project.build(&[]);
    let own = project.read("build/compile_commands.json");
    assert_eq!(project.read(project.built("compile_commands.json")), own);
    assert_eq!(serde_json::from_str::<Vec<Value>>(&own).unwrap().len(), 4);
    project.build(&["--build-dir", "build"]);
    assert_ne!(project.read("build/compile_commands.json"), own);

    project
        .write("other/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_library(a ../plain.c)");
    shell(&project, "cmake -GNinja -Sother -Bbuild -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
    let theirs = project.read("build/compile_commands.json");
    assert!(theirs.contains("CMakeFiles"));
    project.human(&["compdb"]).expect(1).says(&["was not written by opforge", "--output"]);
    project.build(&["--build-dir", "build"]);
    project.opforge(&["clean", "--build-dir", "build"]).expect(0);
    assert_eq!(project.read("build/compile_commands.json"), theirs);
    project.opforge(&["compdb", "--output", "compile_commands.json"]).expect(0);
    assert_eq!(project.read("compile_commands.json"), own);
}

#[test]
fn compdb_does_not_compile_a_generators_program() {
    let project = Project::new(
        "
        --- opforge.toml
        executable.maker.sources = 'maker.c'
        generate.table = { command = ['maker'], stdout = 'table.h' }
        library.user = { sources = 'user.c', deps = 'table' }
        --- maker.c
        #error it is not to be compiled
        --- user.c
        #include \"table.h\"
        ",
    );
    project.human(&["compdb"]).expect(0).says(&["run `opforge build table`"]);
    assert!(project.read("build/compile_commands.json").contains("gen/table"));
}

#[requires(gdb)]
#[test]
fn gdb_finds_the_sources_of_this_checkout_from_any_directory() {
    let files = "
        --- opforge.toml
        library.k.sources = 'csrc/op.c'
        profile.traced = { inherits = 'release', flags = '-g' }
        --- csrc/op.c
        int op(int x) { return x * 2; }
    ";
    let (first, mut second) = (Project::new(files), Project::new(files));
    second.cache = first.cache.clone();
    first.build(&[]);
    assert_eq!(second.build(&[]).origins(), ["cached csrc/op.c"]);
    for (project, profile) in [(&first, "debug"), (&second, "debug"), (&second, "traced")] {
        let library = project.build(&["--profile", profile]).artifact("k");
        let text =
            shell(project, &format!("cd /; gdb -nx -batch -ex 'list op' -ex 'info source' {}", library.display()));
        let place = format!("Located in {}/csrc/op.c", project.root.display());
        assert!(text.contains("x * 2") && text.contains(&place), "{text}");
    }
}

#[test]
fn a_path_in_an_error_leads_to_its_file_from_where_opforge_was_started() {
    let project = Project::new(
        "--- opforge.toml\nlibrary.a.sources = 'src/a.c'\n--- src/a.c\n#include \"a.h\"\n--- src/a.h\nint a = oops;",
    );
    let place = |directory: &str, arguments: &[&str], mark: &str| {
        let directory = project.root.join(directory);
        let run = Run::of(project.command(arguments).current_dir(&directory));
        let word = run.stderr.split_whitespace().find(|word| word.contains(mark));
        let path = word.unwrap_or_else(|| panic!("{}", run.stderr)).split(':').next().unwrap().to_owned();
        assert!(directory.join(&path).is_file(), "{}", run.stderr);
        path
    };
    assert_eq!(place(".", &["build"], "a.h:1"), "src/a.h");
    for mark in ["a.h:1", "a.c:1"] {
        place("src", &["build"], mark);
        place("..", &["build", "-C", "project"], mark);
    }
    project.edit("opforge.toml", "sources", "sorces");
    assert_eq!(place("..", &["build", "-C", "project"], "opforge.toml:1"), "project/opforge.toml");
}

#[requires(clang, mingw, wine)]
#[test]
fn one_target_compiles_another_library_only_when_it_lacks_a_symbol() {
    let files = "
        --- opforge.toml
        import.math.libs = 'm'
        library.core = { sources = 'core.c', exports = [] }
        library.small = { sources = 'small.cpp', deps = ['core', 'math'] }
        library.huge = { sources = 'huge.c', deps = 'core' }
        library.apart = { sources = 'apart.c', deps = 'math' }
        executable.app = { sources = 'main.c', deps = 'small' }
        executable.other = { sources = 'other.c', deps = ['huge', 'small'] }
        --- core.c
        int core(void) { return 1; }
        int for_huge(void) { return 20; }
        --- small.cpp
        #include <stdio.h>
        extern \"C\" int core(), huge();
        extern \"C\" int small() { return printf(\"%d\", core()); }
        --- huge.c
        int for_huge(void); int huge(void) { return for_huge(); }
        --- apart.c
        int apart;
        --- main.c
        int small(void); int main(void) { small(); }
        --- other.c
        int huge(void); int main(void) { return huge() - 20; }
    ";
    for target in [LINUX, MINGW] {
        let project = Project::new(files).for_target(target);
        let own = ["core.c", "main.c", "small.cpp"];
        assert_eq!(project.build(&["-n", "app"]).subjects("compile"), own);
        assert_eq!(project.build(&["app"]).subjects("compile"), own);

        // What the others use stays exported.
        let other = project.build(&[]).artifact("other");
        project.edit("core.c", "return 1", "return 2");
        project.edit("huge.c", "int huge", "int unused; int huge");
        project.edit("apart.c", "apart", "still_apart");
        assert_eq!(project.build(&["app"]).subjects("compile"), ["core.c"]);
        assert_eq!(project.execute(&other, &[]), "");

        project.edit("small.cpp", "core());", "huge());");
        assert_eq!(project.build(&["app"]).subjects("compile"), ["huge.c", "small.cpp"]);
        assert_eq!(project.build(&["app"]).actions(), NOTHING);
        assert_eq!(project.output_of("app", &["app"]), "20");
        assert_eq!(project.output_of("app", &["app", "--build-dir", "fresh"]), "20");
    }
}
