//! A manifest that is drafted from a build builds the same programs.

use super::*;

#[requires(cmake, ninja)]
#[test]
fn libraries_of_one_source_each_become_a_family() {
    let project = operators();
    project.configure("out", &[]);
    Run::of(&mut project.command(&["init", "--from", "out"]))
        .expect(0)
        .says(&["not carried over", "wrote opforge.toml"]);
    let manifest = project.read("opforge.toml");
    assert!(manifest.contains("[library.op]\neach = \"op-{stem}\"\nsources = [\"ops/*.cpp\"]\n"), "{manifest}");
    assert!(manifest.lines().count() <= 24, "{manifest}");
    assert_eq!(project.output_of("demo", &[]), "331\n");
    Run::of(&mut project.command(&["init", "--from", "out"])).expect(2).says(&["exists already"]);
}

#[requires(cmake, icpx, ninja)]
#[test]
fn a_sycl_compilers_flags_become_keys() {
    let project = operators();
    let flags = "-DKERNEL_FLAGS=-fsycl;-fsycl-targets=spir64;-fsycl-host-compiler=g++;-fno-sycl-unnamed-lambda;-O2";
    project.configure("out", &["-DKERNEL_COMPILER=icpx", flags]);
    let manifest = Run::of(&mut project.command(&["init", "-n", "--from", "out"])).expect(0).stdout;
    let lines = [
        "language = \"sycl\"",
        "sycl.targets = [\"spir64\"]",
        "sycl.host-compiler = \"cxx\"",
        "sycl.flags = [\"-fno-sycl-unnamed-lambda\"]",
    ];
    for line in &lines {
        assert!(manifest.contains(line), "no {line} in:\n{manifest}");
    }
    project.write("opforge.toml", manifest);
    project.opforge(&["check"]).expect(0);
}

#[requires(cmake, ninja)]
#[test]
fn a_source_keeps_its_language_whatever_its_name_would_mean() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        add_executable(app main.dp.cpp twice.C)
        --- main.dp.cpp
        #include <cstdio>
        int twice(int);
        #ifndef SYCL_LANGUAGE_VERSION
        int main() { std::printf("%d", twice(2)); }
        #endif
        --- twice.C
        int twice(int value) { return 2 * value; }
        "#,
    );
    project.configure("out", &[]);
    Run::of(&mut project.command(&["init", "--from", "out"])).expect(0);
    assert_eq!(project.output_of("app", &[]), "4");
}

#[requires(cmake, ninja)]
#[test]
fn gccs_options_keep_the_values_that_stand_apart_from_them() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        string(APPEND CMAKE_CXX_FLAGS " --include cstdio -iprefix ${CMAKE_SOURCE_DIR}/ -iwithprefix other")
        add_executable(app main.cpp)
        --- other/answer.h
        #define ANSWER 42
        --- main.cpp
        #include <answer.h>
        int main() { std::printf("%d", ANSWER); }
        "#,
    );
    project.configure("out", &[]);
    Run::of(&mut project.command(&["init", "--from", "out"])).expect(0);
    assert_eq!(project.output_of("app", &[]), "42");
}

#[requires(cmake, ninja, nvcc)]
#[test]
fn nvccs_options_keep_the_values_that_stand_apart_from_them() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        set(CMAKE_CUDA_ARCHITECTURES 80)
        enable_language(CUDA)
        add_executable(app main.cu)
        target_compile_options(app PRIVATE "SHELL:--default-stream per-thread -Werror all-warnings --ftz true -t 2"
                                           "SHELL:--compiler-options -DHOST=3 -fmad false")
        --- main.cu
        #include <cstdio>
        int main() { std::printf("%d %d", HOST, CUDA_API_PER_THREAD_DEFAULT_STREAM); }
        "#,
    );
    project.configure("out", &[]);
    Run::of(&mut project.command(&["init", "--from", "out"])).expect(0);
    assert_eq!(project.output_of("app", &[]), "3 1");

    let flags = "['-DHOST=4', '--ftz', 'true', '--default-stream', 'per-thread', '-Werror', 'all-warnings']";
    project.write("other.cpp", "int other() { return HOST; }");
    project.write("opforge.toml", format!("[executable.app]\nsources = ['main.cu', 'other.cpp']\nflags = {flags}"));
    assert_eq!(project.output_of("app", &[]), "4 1");
}

const STRUCTURED: &str = r##"
    --- CMakeLists.txt
    include(GenerateExportHeader)
    set(CMAKE_DEBUG_POSTFIX d)
    set(CMAKE_CXX_VISIBILITY_PRESET hidden)
    configure_file(system.h.in private/system.h)
    add_executable(maker maker.cpp)
    add_custom_command(OUTPUT number.h COMMAND maker ${CMAKE_SOURCE_DIR}/number.txt > number.h DEPENDS number.txt)
    add_custom_command(OUTPUT made.cpp made.h COMMAND sh ${CMAKE_SOURCE_DIR}/make.sh DEPENDS make.sh)
    add_library(common OBJECT common.cpp)
    set_target_properties(common PROPERTIES POSITION_INDEPENDENT_CODE ON)
    add_library(core SHARED core.cpp made.cpp made.h number.h $<TARGET_OBJECTS:common>)
    if(WIN32)
      target_sources(core PRIVATE windows.cpp)
    else()
      target_sources(core PRIVATE unix.cpp)
    endif()
    generate_export_header(core EXPORT_FILE_NAME public/core_export.h)
    set_target_properties(core PROPERTIES OUTPUT_NAME widget VERSION 3.1.0 SOVERSION 3)
    target_include_directories(core PUBLIC include ${CMAKE_BINARY_DIR}/public PRIVATE ${CMAKE_BINARY_DIR} ${CMAKE_BINARY_DIR}/private)
    add_executable(app app.cpp $<TARGET_OBJECTS:common>)
    target_link_libraries(app core)
    install(FILES include/core.h ${CMAKE_BINARY_DIR}/public/core_export.h TYPE INCLUDE)
    --- system.h.in
    #define SYSTEM "@CMAKE_SYSTEM_NAME@"
    --- number.txt
    40
    --- maker.cpp
    #include <stdio.h>
    int main(int, char** words) { int number; return fscanf(fopen(words[1], "r"), "%d", &number) != 1 || printf("#define NUMBER %d\n", number) < 0; }
    --- make.sh
    echo 'int made();' > made.h; echo 'int made() { return 1; }' > made.cpp
    --- include/core.h
    #include "core_export.h"
    CORE_EXPORT void show();
    --- common.cpp
    int common() { return 1; }
    --- unix.cpp
    const char* family() { return "unix"; }
    --- windows.cpp
    const char* family() { return "windows"; }
    --- core.cpp
    #include <stdio.h>
    #include "core.h"
    #include "made.h"
    #include "number.h"
    #include "system.h"
    int common();
    const char* family();
    void show() { printf("%s %s %d", SYSTEM, family(), NUMBER + made() + common()); }
    --- app.cpp
    #include "core.h"
    int common();
    int main() { show(); return common() - 1; }
    "##;

#[requires(cmake, make, mingw, ninja, wine)]
#[test]
fn a_draft_needs_nothing_of_the_old_build_directory_on_either_platform() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let project = cmake_project(STRUCTURED);
        project.configure("out", &["-G", generator, "-DCMAKE_BUILD_TYPE=Debug"]);
        Run::of(&mut project.command(&["init", "--from", "out"])).expect(0);
        std::fs::remove_dir_all(project.root.join("out")).unwrap();
        let manifest = project.read("opforge.toml");
        assert_eq!(manifest.matches("common.cpp").count(), 1, "{manifest}");
        assert_eq!(project.output_of("app", &[]), "Linux unix 42", "{manifest}");
        project.write("number.txt", "50");
        assert_eq!(project.output_of("app", &[]), "Linux unix 52");
        project.opforge(&["install", "--prefix", "prefix"]).expect(0);
        assert_eq!(listing(&project.root.join("prefix/include")), ["core.h", "core_export.h"]);
        assert!(project.root.join("prefix/lib/libwidget.so.3").exists());
        if generator == "Ninja" {
            assert_eq!(project.for_target(MINGW).output_of("app", &[]), "Windows windows 52");
        }
    }
}

#[requires(cmake, mingw, ninja)]
#[test]
fn feature_tests_get_the_answers_that_mingw_gives() {
    let project = Project::new(
        r##"
        --- CMakeLists.txt
        cmake_minimum_required(VERSION 3.20)
        project(features C CXX)
        foreach(module IncludeFile IncludeFileCXX SymbolExists FunctionExists TypeSize CSourceCompiles)
          include(Check${module})
        endforeach()
        check_include_file(pwd.h PWD)
        check_include_file_cxx(sys/syscall.h SYSCALL)
        check_include_file(unistd.h UNISTD)
        check_include_file(windows.h WINDOWS)
        check_symbol_exists(pread unistd.h PREAD)
        check_symbol_exists(strtol stdlib.h STRTOL)
        check_function_exists(fork FORK)
        check_type_size(long LONG)
        check_type_size(u_int32_t U_INT)
        check_c_source_compiles("#define _GNU_SOURCE\n#include <sched.h>\n#ifdef OTHER\n#endif\nint main() { cpu_set_t set; }" CPU_SET)
        check_c_source_compiles("#ifndef _WIN32\n#include <pwd.h>\n#endif\nint main() {}" GUARDED)
        set(answers "")
        foreach(name PWD SYSCALL UNISTD WINDOWS PREAD STRTOL FORK U_INT CPU_SET GUARDED)
          if(${name})
            string(APPEND answers " ${name}")
          endif()
        endforeach()
        configure_file(config.h.in config.h)
        add_executable(app app.c)
        target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
        --- config.h.in
        //@answers@ @LONG@
        --- app.c
        #include "config.h"
        int main(void) {}
        "##,
    );
    project.configure("out", &[]);
    let compilers = [("C", "gcc"), ("CXX", "g++")]
        .map(|(language, name)| format!("-DCMAKE_{language}_COMPILER=x86_64-w64-mingw32-{name}-posix"));
    project.configure("cross", &["-DCMAKE_SYSTEM_NAME=Windows", &compilers[0], &compilers[1]]);
    Run::of(&mut project.command(&["init", "--from", "out"])).expect(0);
    assert_eq!(project.read("opforge-configured/mingw/config.h"), project.read("cross/config.h"));
    assert_eq!(project.read("opforge-configured/msvc/config.h").trim(), "// WINDOWS STRTOL GUARDED 4");
}
