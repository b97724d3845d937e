//! CMake and Meson, with real projects and with what each asks of ninja.

use crate::fixture::*;
use crate::support::*;

/// `bin/ninja` is whichever tool has the directory now, so that generators write the same text for both.
fn workshop(files: &str) -> Project {
    let project = Project::new(files);
    let path = format!("{}/bin:{}", project.root.display(), std::env::var("PATH").unwrap());
    let project = project.with("PATH", path).with("OURS", OURS);
    project.shell("mkdir bin; ln -s $(command -v ninja) bin/theirs; ln -s $OURS bin/ours; ln -s ours bin/ninja");
    project
}

#[easy_ext::ext(CallersProject)]
impl Project {
    #[track_caller]
    fn both_rest(&self, arguments: &str) {
        for tool in ["ours", "theirs", "ours"] {
            let printed = self.shell(&format!("{tool} -C build -d explain {arguments} 2>&1"));
            assert!(printed.ends_with(NO_WORK) && printed.lines().count() == 2, "{tool}: {printed}");
        }
    }
}

/// Builds, tests, installs and regenerates with each tool in turn, and compares what they make.
fn lives_as_under_ninja(name: &str, configure: &str, script: &str, source: &str) {
    let project = workshop("");
    let [theirs, ours] = ["theirs", "ours"].map(|tool| {
        project.shell(&format!(
            "rm -rf build source stage; cp -a $OPFORGE_LAB/ninja-projects/{name} source; ln -sf {tool} bin/ninja
             {configure}; ninja -C build"
        ));
        project.both_rest("");
        project.shell("ninja -C build test; DESTDIR=$PWD/stage ninja -C build install");
        project.both_rest("");
        let regenerated = project.then(&format!("echo >> source/{script}; ninja -C build"));
        assert!(regenerated.contains("Re-running CMake") || regenerated.contains("Regenerating"), "{regenerated}");
        project.both_rest("");
        let edited = project.then(&format!("echo 'extern int added;' >> source/{source}; ninja -C build"));
        project.both_rest("");
        let sums =
            project.shell("find stage -type f | sort | xargs cksum; find build -name '*.o' | sort | xargs cksum");
        project.shell("ninja -C build clean");
        assert_eq!(project.shell("find build -name '*.o' -not -path '*/CompilerId*'"), "");
        (sums, regenerated.matches("ing C object").count(), edited.lines().count())
    });
    assert!(ours.0.lines().count() > 20 && ours.2 > 2, "{ours:?}");
    assert_eq!(ours, theirs);
}

#[requires(cmake, ninja)]
#[test]
fn a_cmake_project_from_debian_lives_as_under_ninja() {
    let configure =
        "cmake -G Ninja -S source -B build -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DENABLE_CUSTOM_COMPILER_FLAGS=OFF";
    lives_as_under_ninja("cjson", configure, "CMakeLists.txt", "test.c");
}

#[test]
#[ignore = "slow"]
fn a_meson_project_from_debian_lives_as_under_ninja() {
    let configure =
        "meson setup build source -Ddocs=false --buildtype plain; grep -q fribidi.c build/compile_commands.json";
    lives_as_under_ninja("fribidi", configure, "meson.build", "lib/fribidi-run.c");
}

#[requires(cmake, make)]
#[test]
fn configurations_share_a_directory_and_a_step_may_build_in_it() {
    let project = workshop(
        r#"
        --- CMakeLists.txt
        cmake_minimum_required(VERSION 3.28)
        project(p C)
        file(GLOB sources CONFIGURE_DEPENDS *.c)
        add_executable(app ${sources})
        add_custom_command(TARGET app POST_BUILD COMMAND strip $<TARGET_FILE:app>)
        add_custom_target(again COMMAND ${CMAKE_COMMAND} --build . --config Release --target app)
        --- main.c
        int puts(const char *);
        int main(void) {
        #ifdef NDEBUG
            puts("release");
        #endif
        }
        "#,
    );
    project.shell("cmake -G 'Ninja Multi-Config' -B build; cmake --build build; cmake --build build --target again");
    assert_eq!(project.shell("build/Debug/app; build/Release/app"), "release\n");
    for config in ["Debug", "Release", "Debug"] {
        assert!(project.shell(&format!("cmake --build build --config {config}")).ends_with(NO_WORK));
    }
    assert!(project.then("echo 'int more;' > more.c; cmake --build build").contains("more.c.o"));
}

#[requires(clang, cmake, make, ninja)]
#[test]
fn modules_are_ordered_by_their_dyndep_files() {
    let project = workshop(
        r#"
        --- CMakeLists.txt
        cmake_minimum_required(VERSION 3.28)
        project(p CXX)
        add_executable(app main.cpp)
        target_compile_features(app PRIVATE cxx_std_20)
        target_sources(app PRIVATE FILE_SET CXX_MODULES FILES outer.cppm inner.cppm)
        --- main.cpp
        import outer;
        extern "C" int printf(const char *, ...);
        int main() { printf("%d", twice); }
        --- outer.cppm
        export module outer;
        import inner;
        export constexpr int twice = 2 * once;
        --- inner.cppm
        export module inner;
        export constexpr int once = 1;
        "#,
    );
    assert_eq!(project.shell("CXX=clang++ cmake -G Ninja -B build >&2; ninja -C build >&2; build/app"), "2");
    project.both_rest("");
    assert_eq!(project.then("sed -i 's/= 1/= 2/' inner.cppm; ninja -C build >&2; build/app"), "4");
    project.both_rest("");
}

#[requires(cmake, make, nvcc)]
#[test]
fn cuda_builds_and_rests() {
    let project = workshop(
        r#"
        --- CMakeLists.txt
        cmake_minimum_required(VERSION 3.28)
        set(CMAKE_CUDA_ARCHITECTURES 80)
        project(p CUDA)
        add_executable(app main.cu)
        --- main.cu
        #include <stdio.h>
        #include "value.h"
        __global__ void kernel(int *out) { *out = VALUE; }
        int main() { printf("%d", VALUE); }
        --- value.h
        #define VALUE 1
        "#,
    );
    assert_eq!(project.shell("cmake -G Ninja -B build >&2; ninja -C build >&2; build/app"), "1");
    project.both_rest("");
    assert_eq!(project.then("sed -i s/1/2/ value.h; ninja -C build >&2; build/app"), "2");
}
