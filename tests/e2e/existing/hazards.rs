//! What a build for Linux shows of Windows.

use super::*;

/// The errors and the warnings are the same from the sources and from the objects.
#[track_caller]
fn finds(project: &Project, expected_errors: &[&str], expected_warnings: &[&str]) {
    project.configure("out", &[]);
    for _ in ["before the build", "after it"] {
        let run = project.check_from("out", &[]).expect(i32::from(!expected_errors.is_empty()));
        assert_eq!(errors(&run), expected_errors, "{}", run.stdout);
        assert_eq!(warnings(&run), expected_warnings, "{}", run.stdout);
        project.compile("out");
    }
}

#[requires(cmake, ninja)]
#[test]
fn export_macros_are_read_as_windows_would_have_them() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        include(GenerateExportHeader)
        include_directories(${CMAKE_BINARY_DIR})
        add_library(core SHARED core.cpp)
        generate_export_header(core)
        add_executable(app app.cpp)
        target_link_libraries(app core)
        --- core.h
        #include "core_export.h"
        #if !defined(_WIN32)
        #define BY_HAND __attribute__((visibility("default")))
        #define FOR_LINUX BY_HAND
        #define ONE_FOR_ALL
        #else
        #define FOR_LINUX
        #define ONE_FOR_ALL __declspec(dllexport)
        #ifdef core_EXPORTS
        #define BY_HAND __declspec(dllexport)
        #else
        #define BY_HAND __declspec(dllimport)
        #endif
        #endif
        struct CORE_EXPORT Shape { Shape(); virtual ~Shape(); virtual int sides(); };
        CORE_EXPORT extern int generated;
        BY_HAND extern int imported;
        ONE_FOR_ALL extern int not_imported;
        BY_HAND int by_hand();
        FOR_LINUX int for_linux();
        int forgotten();
        extern thread_local int depth;
        --- core.cpp
        #include "core.h"
        Shape::Shape() {}
        Shape::~Shape() {}
        int Shape::sides() { return 0; }
        int generated, imported, not_imported;
        thread_local int depth;
        int by_hand() { return 0; }
        int for_linux() { return 0; }
        int forgotten() { return 0; }
        --- app.cpp
        #include "core.h"
        struct Square : Shape {};
        int main() { return Square().sides() + generated + imported + not_imported + by_hand() + for_linux() + forgotten() + depth; }
        "#,
    );
    let expected = [
        "data-import not_imported",
        "missing-export for_linux()",
        "missing-export forgotten()",
        "thread-local-import depth",
    ];
    finds(&project, &expected, &[]);
    assert_eq!(project.check_from("out", &["--target", LINUX]).expect(0).findings(), [""; 0]);
}

#[requires(cmake, ninja)]
#[test]
fn what_cmake_does_only_on_windows_counts() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        option(EXPORT_MORE "" OFF)
        foreach(name all-1 listed never perhaps)
          string(REPLACE - _ function ${name})
          add_library(${name} SHARED library.cpp)
          target_compile_definitions(${name} PRIVATE NAME=${function})
        endforeach()
        math(EXPR number 1)
        set_target_properties(all-${number} PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
        if(EXPORT_MORE)
          set_property(TARGET never PROPERTY WINDOWS_EXPORT_ALL_SYMBOLS ON)
        elseif(SOME_VARIABLE)
          set_property(TARGET perhaps PROPERTY WINDOWS_EXPORT_ALL_SYMBOLS ON)
        endif()
        add_subdirectory(below)
        add_library(user SHARED user.cpp)
        target_link_libraries(user all-1 never perhaps below)
        if(WIN32)
          target_sources(listed PRIVATE listed.def)
          target_link_libraries(user listed)
        endif()
        --- below/CMakeLists.txt
        set(CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS TRUE)
        add_library(below SHARED ../library.cpp)
        target_compile_definitions(below PRIVATE NAME=below)
        --- listed.def
        EXPORTS
          ?listed@@YAHXZ @1
        --- library.cpp
        int NAME() { return 0; }
        --- user.cpp
        int all_1(), listed(), never(), perhaps(), below();
        int user() { return all_1() + listed() + never() + perhaps() + below(); }
        "#,
    );
    finds(&project, &["missing-export never()", "missing-export perhaps()"], &[]);
    // GNU ld exports everything from a DLL that marks nothing.
    project.check_from("out", &["--target", MINGW]).expect(0);
}

#[requires(cmake, ninja)]
#[test]
fn a_macro_that_waits_for_a_define_exports_only_if_cmake_gives_the_define() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        add_library(${PROJECT_NAME} SHARED core.cpp)
        add_executable(app app.cpp)
        target_link_libraries(app sample)
        --- core.h
        #if defined(_WIN32) && defined(CORE_DLL) && defined(CORE_BUILDING)
        #  define CORE_SPEC __declspec(dllexport)
        #elif defined(_WIN32) && defined(CORE_DLL)
        #  define CORE_SPEC __declspec(dllimport)
        #else
        #  define CORE_SPEC
        #endif
        #define CORE_API CORE_SPEC
        struct CORE_API Shape { static int sides(); };
        CORE_API
        extern int level;
        int forgotten();
        --- core.cpp
        #include "core.h"
        int Shape::sides() { return 0; }
        int level;
        int forgotten() { return 0; }
        --- app.cpp
        #include "core.h"
        int main() { return Shape::sides() + level + forgotten(); }
        "#,
    );
    project.configure("out", &[]);
    Run::of(&mut project.command(&["check", "--from", "out"]))
        .expect(1)
        .says(&["Shape::sides", "which marks nothing for export"]);
    let defines = "set(name ${PROJECT_NAME})\ntarget_compile_definitions(${name} PUBLIC $<$<BOOL:${WIN32}>:CORE_DLL>)\n\
        if(MSVC)\nset_property(TARGET sample APPEND PROPERTY COMPILE_DEFINITIONS CORE_BUILDING=1)\nendif()\n";
    project.write("CMakeLists.txt", project.read("CMakeLists.txt") + defines);
    finds(&project, &["missing-export forgotten()"], &[]);
}

#[requires(cmake, ninja)]
#[test]
fn a_use_counts_only_on_the_platform_that_has_it() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        set(CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS ON)
        add_library(a SHARED a.cpp)
        add_library(b SHARED b.cpp)
        --- a.cpp
        int on_linux(), on_windows();
        #ifdef _WIN32
        int a() { return on_windows(); }
        #else
        int a() { return on_linux(); }
        #endif
        --- b.cpp
        int on_linux() { return 0; }
        int on_windows() { return 0; }
        "#,
    );
    finds(&project, &["undeclared-use on_windows()"], &[]);
    assert_eq!(warnings(&project.check_from("out", &["--target", LINUX]).expect(0)), ["undeclared-use on_linux()"]);
}

#[requires(cmake, ninja)]
#[test]
fn what_only_the_loader_of_linux_would_find_is_named() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        set(CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS ON)
        execute_process(COMMAND g++ -shared -fPIC ${CMAKE_SOURCE_DIR}/vendor.cpp -o ${CMAKE_BINARY_DIR}/libvendor.so)
        add_library(op SHARED op.cpp)
        add_executable(app app.cpp)
        target_link_libraries(app op ${CMAKE_BINARY_DIR}/libvendor.so)
        --- api.h
        int from_vendor(int), from_program(), op();
        inline int& counter() { static int count; return count; }
        inline int next() { static int last = 1; return last += 2; }
        inline int cached() { static int index = __builtin_strlen("op"); return index > 0 ? index - 1 : 0; }
        --- vendor.cpp
        int from_vendor(int) { return 0; }
        --- op.cpp
        #include <stdio.h>
        #include "api.h"
        int op() { return from_vendor(1) + from_program() + puts("") + counter()++ + next() + cached(); }
        --- app.cpp
        #include "api.h"
        int from_program() { return counter()++ + next() + cached(); }
        int main() { return op(); }
        "#,
    );
    let expected = ["undeclared-use from_vendor(int)", "unresolved-symbol from_program()"];
    finds(&project, &expected, &["split-singleton counter()::count", "split-singleton next()::last"]);
    assert_eq!(
        project.check_from("out", &[]).diagnostic("undeclared-use")["libraries"],
        serde_json::json!(["op", "vendor"])
    );
}

#[requires(cmake, ninja)]
#[test]
fn a_symbol_that_nothing_defines_is_certain_once_the_object_shows_it() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        add_library(Op SHARED op.cpp)
        add_library(op SHARED empty.cpp)
        target_link_libraries(Op op)
        --- op.cpp
        int never_written();
        int op() { return never_written(); }
        --- empty.cpp
        "#,
    );
    project.configure("out", &[]);
    let run = project.check_from("out", &[]);
    assert_eq!(
        (errors(&run), warnings(&run).join(", ")),
        (vec!["name-collision".into()], "missing-export, unresolved-symbol never_written()".into())
    );
    project.compile("out");
    assert_eq!(errors(&project.check_from("out", &[])), ["name-collision", "unresolved-symbol never_written()"]);
}
