//! `[import.NAME]` by path, prefix and pkg-config.

use super::{NOTHING, shell};
use crate::support::*;

/// A shared `vendor` that needs nothing, and two archives that need each other.
const VENDOR: &str = r#"
    --- opforge.toml
    [library.vendor]
    sources = "vendor.cpp"
    public.include = "include"
    soversion = 3
    [library.one]
    kind = "static"
    sources = ["one.c", "three.c"]
    [library.two]
    kind = "static"
    sources = "two.c"
    --- include/vendor.h
    namespace vendor { int value(); int promised(); }
    --- vendor.cpp
    namespace vendor { int value() { return 40; } int secret() { return 1; } }
    --- one.c
    int two(void); int one(void) { return two(); }
    --- two.c
    int three(void); int two(void) { return three(); }
    --- three.c
    int three(void) { return 2; }
"#;

const USER: &str = r#"
    --- opforge.toml
    [project]
    name = "kit"
    [import.vendor]
    root = "third party"
    libs = "vendor"
    defines = "HAS_VENDOR"
    [import.archives]
    root = "third party"
    libs = ["two", "one"]
    static = true
    [import.unused]
    libs = "nowhere/libunused.so"
    [library.core]
    kind = "static"
    sources = "core.cpp"
    deps = "archives"
    [library.api]
    sources = "api.cpp"
    public.deps = "vendor"
    [executable.main]
    sources = "use/main.cpp"
    deps = ["core", "api"]
    --- core.cpp
    extern "C" int one();
    int core() { return one(); }
    --- api.cpp
    int api() { return 0; }
    --- use/main.cpp
    #include <stdio.h>
    #include <vendor.h>
    int core(); int api();
    int main() { printf("%d\n", vendor::value() * HAS_VENDOR + core() + api()); }
    --- use/CMakeLists.txt
    cmake_minimum_required(VERSION 3.20)
    project(use CXX)
    find_package(kit REQUIRED)
    add_executable(use main.cpp)
    target_link_libraries(use kit::core kit::api)
"#;

fn supply(vendor: &Project, project: &Project) {
    vendor.opforge(&["install", "--prefix", project.root.join("third party").to_str().unwrap()]).expect(0);
}

fn with_vendor(target: &'static str) -> (Project, Project) {
    let (vendor, project) = (Project::new(VENDOR).for_target(target), Project::new(USER).for_target(target));
    supply(&vendor, &project);
    (vendor, project)
}

#[requires(clang, mingw, wine)]
#[test]
fn imports_pass_through_static_and_public_dependencies_and_are_found_at_run_time() {
    for target in TARGETS {
        let (vendor, project) = with_vendor(target);
        assert_eq!(project.output_of("main", &[]), "42\n", "{target}");
        assert_eq!(project.build(&[]).actions(), NOTHING);
        vendor.edit("three.c", "2", "5");
        vendor.edit("vendor.cpp", "40", "50");
        supply(&vendor, &project);
        assert_eq!(project.output_of("main", &[]), "55\n", "{target}");

        project.edit("opforge.toml", "\"core\", \"api\"", "\"core\", \"api\", \"unused\"");
        let failed = project.opforge(&["build"]).expect(1);
        assert_eq!((failed.actions().len(), failed.diagnostic("toolchain")["line"].as_u64()), (0, Some(11)));
        assert!(failed.stdout.contains("nowhere/libunused.so"));
    }
}

#[requires(cmake, make, ninja)]
#[test]
fn an_installed_tree_holds_the_projects_own_prebuilt_libraries() {
    let (_, project) = with_vendor(LINUX);
    project.opforge(&["install", "--prefix", "stage"]).expect(0);
    shell(&project, "mv stage moved; rm -r build 'third party'");
    assert_eq!(project.execute(&project.root.join("moved/bin/main"), &[]), "42\n");
    assert!(
        !shell(&project, "readelf -d moved/bin/main moved/lib/libapi.so; cat moved/lib/*/*.pc moved/lib/cmake/*/*")
            .contains("third")
    );
    shell(&project, "cmake -GNinja -Suse -Bout -Dkit_ROOT=$PWD/moved; cmake --build out");
    assert_eq!(project.execute(&project.root.join("out/use"), &[]), "42\n");
}

#[requires(pkg_config)]
#[test]
fn an_import_that_stays_where_it_is_gets_named_and_rpath_finds_it_beside_the_tree() {
    let (_, project) = with_vendor(LINUX);
    project.edit("opforge.toml", "HAS_VENDOR\"", "HAS_VENDOR\"\nbundle = false");
    project.opforge(&["install", "--prefix", "stage"]).expect(0);
    assert!(!project.root.join("stage/include").exists() && !project.root.join("stage/lib/libvendor.so.3").exists());
    assert_eq!(project.execute(&project.root.join("stage/bin/main"), &[]), "42\n");
    shell(
        &project,
        "PKG_CONFIG_PATH=stage/lib/pkgconfig pkg-config --cflags --libs core api >flags; g++ use/main.cpp @flags",
    );
    assert_eq!(shell(&project, "LD_LIBRARY_PATH='stage/lib:third party/lib' ./a.out"), "42\n");

    project.edit("opforge.toml", "[project]", "[install]\nrpath = '$ORIGIN/../../site/lib'\n[project]");
    project.opforge(&["install", "--prefix", "tree/kit"]).expect(0);
    assert!(!shell(&project, "mv 'third party' tree/site; readelf -d tree/kit/bin/main").contains("third"));
    assert_eq!(project.execute(&project.root.join("tree/kit/bin/main"), &[]), "42\n");
}

#[test]
fn a_library_by_path_needs_no_soname_and_is_loaded_though_nothing_calls_it() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [import.plugin]
        libs = 'vendor\libplugin.so'
        [executable.main]
        sources = "main.c"
        deps = "plugin"
        link-flags = "-Wl,--as-needed"
        --- vendor/plugin.c
        int puts(const char*);
        __attribute__((constructor)) static void enrol(void) { puts("loaded"); }
        --- main.c
        int main(void) { return 0; }
        "#,
    );
    shell(&project, "gcc -shared -fPIC vendor/plugin.c -o vendor/libplugin.so");
    assert_eq!(project.output_of("main", &[]), "loaded\n");
    project.opforge(&["install", "--prefix", "stage"]).expect(0);
    shell(&project, "rm -r vendor");
    assert_eq!(project.execute(&project.root.join("stage/bin/main"), &[]), "loaded\n");
}

#[test]
fn pkg_config_files_are_read_with_their_requirements() {
    let (_, project) = with_vendor(LINUX);
    project.add(
        r#"
        --- opforge.toml
        [import.zlib]
        pkg-config = "zlib"
        version = "1.2"
        defines = "Z_MAJOR={{toolkit.major}}"
        [import.sdk]
        pkg-config = "sdk >= 2.1"
        static = true
        [library.both]
        kind = "static"
        sources = "main.cpp"
        public.deps = ["zlib", "sdk"]
        [executable.main]
        deps = "both"
        --- pc/sdk.pc
        # Its archives need each other.
        base=${pcfiledir}/../third\ party
        Name: sdk
        Description: A test
        Version: 2.10
        Requires: vendor
        Requires.private: two
        CFlags: -D WORDS=\"a\ b\" \
          -pthread
        Libs: -L${base}/lib -lone -lm
        --- main.cpp
        #include <stdio.h>
        #include <vendor.h>
        #include <zlib.h>
        extern "C" int one();
        int main() { printf("%s %d %d %lx\n", WORDS, vendor::value() + one(), Z_MAJOR, crc32(0, (const Bytef*)"a", 1)); }
        "#,
    );
    project.human(&["build"]).expect(1).says(&["found no sdk.pc: looked in", "/usr/share/pkgconfig"]);
    let project = project.with("PKG_CONFIG_PATH", "pc");
    project.human(&["build"]).expect(1).says(&["found no vendor.pc, which `sdk` requires"]);
    let project = project.with("PKG_CONFIG_PATH", "pc:third party/lib/pkgconfig");
    assert_eq!(project.output_of("main", &[]), "a b 42 1 e8b7be43\n");
    project.edit("pc/sdk.pc", "a\\ b", "c");
    assert_eq!(project.output_of("main", &[]), "c 42 1 e8b7be43\n");

    project.opforge(&["install", "--prefix", "stage"]).expect(0);
    assert_eq!(listing(&project.root.join("stage/lib/pkgconfig")), ["both.pc", "project-sdk.pc"]);
    assert!(project.read("stage/lib/pkgconfig/both.pc").contains("Requires: zlib, project-sdk\n"));
    project.edit("pc/sdk.pc", "2.10", "2.0.9");
    project.human(&["build"]).expect(1).says(&["has version 2.0.9, and not >= 2.1"]);
}

#[test]
fn a_missing_library_says_where_it_was_looked_for() {
    let (_, project) = with_vendor(LINUX);
    project.edit("opforge.toml", "libs = \"vendor\"", "libs = \"libVendor\"");
    project.human(&["build"]).expect(1).says(&[
        "looked for liblibVendor.so or",
        "third party/lib",
        "libvendor.so is there",
    ]);
    project.edit("opforge.toml", "libs = \"libVendor\"", "libs = \"vendor\"\nstatic = true");
    project.human(&["build"]).expect(1).says(&["looked for libvendor.a"]);
    let check = project.opforge(&["check"]).expect(0);
    assert_eq!((check.findings().len(), &check.diagnostic("toolchain")["severity"]), (0, &"note".into()));
}

#[requires(clang)]
#[test]
fn check_reads_the_symbols_of_imports() {
    for target in [LINUX, MSVC] {
        let (_, project) = with_vendor(target);
        let project = project.with("PATH", "/nowhere");
        let check = project.opforge(&["check"]).expect(0);
        assert_eq!(check.findings(), NOTHING, "no header declares `one`, and an archive defines it");
        let edges = check.events("edge").into_iter().filter(|edge| edge["evidence"] == "source");
        let edges: Vec<String> = edges.map(|edge| format!("{} {}", edge["to"], edge["symbols"])).collect();
        assert!(
            edges.contains(&r#""archives" ["one"]"#.to_owned())
                && edges.contains(&r#""vendor" ["vendor::value()"]"#.to_owned()),
            "{edges:?}"
        );

        project.edit("use/main.cpp", "vendor::value()", "vendor::promised()");
        project
            .human(&["check"])
            .says(&["`vendor::promised()`, which `vendor` declares and its libraries do not define"]);
        project.edit("opforge.toml", "deps = \"archives\"", "");
        project.human(&["check"]).says(&["`main` uses `one` from `archives`, without linking it"]);
    }
}
