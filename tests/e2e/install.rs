//! An installed tree, moved elsewhere and used by CMake and pkg-config.

use crate::support::*;

const LIBRARIES: &str = r#"
    --- opforge.toml
    [project]
    name = "kit"
    version = "1.4.0"
    [library.host]
    sources = ["host.cpp"]
    deps = ["ops"]
    exports = ["kit::*"]
    public = { include = ["include"], defines = ['WORDS="a b, $<c> \"d\" #e"'] }
    [library.ops]
    sources = ["op.cpp"]
    each = "op-{stem}"
    [library.extra]
    kind = "static"
    sources = ["extra.cpp"]
    deps = ["under"]
    [library.under]
    kind = "static"
    sources = ["under.cpp"]
    [executable.tool]
    sources = ["use/main.cpp"]
    deps = ["host", "extra"]
    [executable.private]
    sources = ["use/main.cpp"]
    deps = ["host", "extra"]
    [install]
    exclude = ["private"]
    --- include/kit/kit.h
    namespace kit { int registered(); }
    int extra();
    --- include/README
    not a header
    --- host.cpp
    #include <string>
    #include <kit/kit.h>
    static std::string names;
    int enrol() { names += "op"; return 0; }
    int kit::registered() { return names.size(); }
    --- op.cpp
    int enrol();
    static int place = enrol();
    --- extra.cpp
    int under(); int extra() { return under() + 1; }
    --- under.cpp
    int under() { return 6; }
    --- use/main.cpp
    #include <stdio.h>
    #include <kit/kit.h>
    int main() { printf("%d %d %s\n", kit::registered(), extra(), WORDS); }
    --- use/CMakeLists.txt
    cmake_minimum_required(VERSION 3.20)
    project(use CXX)
    find_package(kit 2.0 QUIET)
    if(kit_FOUND)
      message(FATAL_ERROR "1.4 is no 2.0")
    endif()
    find_package(kit 1.2 REQUIRED)
    add_executable(use main.cpp)
    target_link_libraries(use kit::host kit::extra kit::ops)
"#;

const EXPECTED: &str = "2 7 a b, $<c> \"d\" #e\n";

/// Installs under DESTDIR, moves the tree to `moved`, and deletes everything else that could serve.
fn installed(target: &'static str) -> Project {
    let project = Project::new(LIBRARIES).for_target(target).with("DESTDIR", "stage");
    let run = project.opforge(&["install", "--prefix", "/opt/kit"]).expect(0);
    assert!(run.events("installed").iter().all(|file| file["path"].as_str().unwrap().starts_with("stage/opt/kit/")));
    std::fs::rename(project.root.join("stage/opt/kit"), project.root.join("moved")).unwrap();
    for directory in &["build", "include"] {
        std::fs::remove_dir_all(project.root.join(directory)).unwrap();
    }
    assert_eq!(listing(&project.root.join("moved/include")), ["kit"]);
    assert!(!listing(&project.root.join("moved/bin")).iter().any(|name| name.starts_with("private")));
    project
}

fn built_by_cmake(project: &Project, options: &[&str]) {
    // CMake drops a definition that holds `#`.
    project.edit("moved/lib/cmake/kit/kitConfig.cmake", " #e", "");
    let prefix = format!("-Dkit_ROOT={}", project.root.join("moved").display());
    Run::of(project.tool("cmake").args(["-GNinja", "-Suse", "-Bout", &prefix]).args(options)).expect(0);
    Run::of(project.tool("cmake").args(["--build", "out"])).expect(0);
}

#[requires(cmake, ninja)]
#[test]
fn a_moved_tree_runs_and_serves_cmake_and_pkg_config() {
    let project = installed(LINUX);
    assert_eq!(project.execute(&project.root.join("moved/bin/tool"), &[]), EXPECTED);
    built_by_cmake(&project, &[]);
    assert_eq!(project.execute(&project.root.join("out/use"), &[]), EXPECTED.replace(" #e", ""));

    let flags = Run::of(project.tool("pkg-config").env("PKG_CONFIG_PATH", "moved/lib/pkgconfig").args([
        "--cflags",
        "--libs",
        "host >= 1.4",
        "extra",
    ]));
    project.write("flags", flags.expect(0).stdout);
    Run::of(project.tool("g++").args(["use/main.cpp", "@flags", "-Wl,-rpath,$ORIGIN/moved/lib", "-o", "by-hand"]))
        .expect(0);
    assert_eq!(project.execute(&project.root.join("by-hand"), &[]), EXPECTED);
}

#[requires(clang, cmake, mingw, ninja, wine)]
#[test]
fn a_windows_tree_has_its_import_libraries_and_runtime() {
    let project = installed(MINGW);
    assert_eq!(project.execute(&project.root.join("moved/bin/tool.exe"), &[]), EXPECTED);
    built_by_cmake(&project, &["-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix"]);
    std::fs::rename(project.root.join("out/use.exe"), project.root.join("moved/bin/use.exe")).unwrap();
    assert_eq!(project.execute(&project.root.join("moved/bin/use.exe"), &[]), EXPECTED.replace(" #e", ""));
}

#[test]
fn two_headers_of_one_name_are_refused() {
    let project = Project::new("--- a/config.h\n#define A\n--- b/config.h\n#define B");
    project.write("opforge.toml", "[library.a]\nkind = 'headers'\npublic.include = ['a', 'b']");
    project.human(&["install", "--prefix", "out"]).expect(1).says(&["would both be installed as include/config.h"]);
    assert!(!project.root.join("out").exists());
}
