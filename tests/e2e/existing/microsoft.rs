//! The check of a build for Linux agrees with the link of the same project by clang-cl and lld-link.

use super::*;

const API: &str = "#if !defined(_WIN32) || defined(STATIC)\n#define API\n#elif defined(core_EXPORTS)
#define API __declspec(dllexport)\n#else\n#define API __declspec(dllimport)\n#endif\n";

#[requires(clang, cmake, ninja)]
#[test]
fn each_mistake_is_an_error_and_its_correction_is_silent() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        add_library(part OBJECT part.cpp)
        set_target_properties(part PROPERTIES POSITION_INDEPENDENT_CODE ON)
        target_compile_definitions(part PRIVATE core_EXPORTS)
        add_library(core SHARED core.cpp $<TARGET_OBJECTS:part>)
        add_library(archive STATIC archive.cpp)
        target_compile_definitions(archive PRIVATE STATIC)
        add_executable(app app.cpp user.cpp)
        target_link_libraries(app core archive)
        set_source_files_properties(user.cpp PROPERTIES COMPILE_DEFINITIONS STATIC)
        if(NOT MSVC)
          target_compile_options(core PRIVATE -mavx2)
        endif()
        add_executable(optional EXCLUDE_FROM_ALL optional.cpp)
        --- core.h
        #include <stdint.h>
        #include "api.h"
        struct API Outer { struct API Inner { static int get(); }; };
        template <class T> struct Box { static int get(); };
        template <class T> int fetch();
        API int in_part();
        --- core.cpp
        #include "core.h"
        struct Shape {};
        API int size_of(Shape*) { return 0; }
        int Outer::Inner::get() { return 0; }
        template <class T> int Box<T>::get() { return 0; }
        template struct API Box<int>;
        template <class T> int fetch() { return 0; }
        template API int fetch<int64_t>();
        --- part.cpp
        #include "core.h"
        API int in_part() { return 0; }
        --- archive.cpp
        int in_archive() { return 0; }
        --- user.cpp
        #include "api.h"
        API int in_archive();
        int user() { return in_archive(); }
        --- optional.cpp
        int main() {}
        --- app.cpp
        #include "core.h"
        struct Shape;
        API int size_of(Shape*);
        int user();
        int main() { return size_of(0) + Outer::Inner::get() + Box<int>::get() + fetch<int64_t>() + in_part() + user(); }
        "#,
    );
    project.write("api.h", API);
    project.configure("out", &[]);
    project.configure("msvc", &FOR_MSVC);
    let links = || Run::of(project.tool("ninja").args(["-C", "msvc"])).code == Some(0);
    assert_eq!((project.check_from("out", &[]).expect(0).findings(), links()), (vec![], true));

    let mistakes = [
        ("core.h", "struct API Inner", "struct Inner", "missing-export Outer::Inner::get()"),
        ("core.cpp", "struct API Box", "struct Box", "missing-export Box<int>::get()"),
        ("app.cpp", "struct Shape;", "class Shape;", "unresolved-symbol size_of(Shape*)"),
        ("app.cpp", "fetch<int64_t>", "fetch<long>", "unresolved-symbol fetch<long>()"),
        ("CMakeLists.txt", "part PRIVATE core_EXPORTS", "part PRIVATE OTHER", "missing-export in_part()"),
        ("CMakeLists.txt", "COMPILE_DEFINITIONS STATIC", "COMPILE_DEFINITIONS NONE", "unresolved-symbol in_archive()"),
    ];
    for (file, right, wrong, error) in mistakes {
        project.edit(file, right, wrong);
        assert_eq!((errors(&project.check_from("out", &[])), links()), (vec![error.to_owned()], false), "{wrong}");
        project.edit(file, wrong, right);
    }
}

#[requires(cmake, ninja)]
#[test]
fn configuring_for_windows_leaves_the_sources_alone_and_its_failure_is_told() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        if(WIN32)
          file(WRITE ${CMAKE_SOURCE_DIR}/app.cpp "")
          file(WRITE ${CMAKE_SOURCE_DIR}/stray.h "")
          message(FATAL_ERROR "install the driver kit")
        endif()
        add_executable(app app.cpp)
        --- app.cpp
        int main() {}
        "#,
    );
    project.configure("out", &[]);
    let run = project.check_from("out", &[]).expect(0);
    assert!(run.diagnostic("scan")["notes"].to_string().contains("install the driver kit"));
    assert_eq!(warnings(&run), ["scan"]);
    assert!(project.read("app.cpp").contains("main") && !project.root.join("stray.h").exists());
}

#[requires(cmake, ninja)]
#[test]
fn a_call_anywhere_in_a_test_is_an_error_whichever_overload_it_means() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        include(CheckSymbolExists)
        check_symbol_exists(fork unistd.h HAVE_FORK)
        check_symbol_exists(strtod stdlib.h HAVE_STRTOD)
        if(WIN32 AND (HAVE_FORK OR NOT HAVE_STRTOD))
          message(FATAL_ERROR "these are Linux's answers")
        endif()
        add_library(core SHARED core.cpp)
        add_executable(tests tests.cpp)
        target_include_directories(tests PRIVATE /usr/src/googletest/googletest/include)
        target_link_libraries(tests core)
        --- core.cpp
        int first() { return 1; }
        int after_assertion() { return 1; }
        int throws() { throw 1; }
        int scale(float) { return 1; }
        int scale(double) { return 1; }
        #ifdef _WIN32
        __declspec(dllexport) void marked() {}
        #endif
        --- tests.cpp
        #include <math.h>
        #include <gtest/gtest.h>
        int first(), after_assertion(), throws(), scale(float), scale(double);
        namespace {
        TEST(Core, Works) { ASSERT_EQ(first(), 1); EXPECT_TRUE(after_assertion()); EXPECT_THROW(throws(), int); }
        TEST(Core, Scales) { EXPECT_EQ(scale(sqrt(2.0)), 1); }
        }
        "#,
    );
    project.configure("out", &[]);
    let mut found = errors(&project.check_from("out", &[]).expect(1));
    found.retain(|error| error != "missing-export scale(float)");
    let expected = ["after_assertion()", "first()", "scale(double)", "throws()"];
    assert_eq!(found, expected.map(|symbol| format!("missing-export {symbol}")));
}

#[requires(clang, cmake, ninja)]
#[test]
fn pragmas_for_the_linker_define_and_export() {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        add_library(core SHARED core.cpp hooks.cpp)
        add_executable(app app.cpp)
        target_link_libraries(app core)
        --- core.h
        namespace lib { extern int level; int hook(int, int); int run(); }
        extern "C" int plain_hook();
        extern "C" int entry();
        --- hooks.cpp
        #include "core.h"
        #ifdef _MSC_VER
        #define SCOPE "lib"
        namespace lib { int default_level; int default_hook(int, int) { return 0; } }
        extern "C" int default_plain_hook() { return 0; }
        #pragma comment(linker, "/alternatename:?level@" SCOPE "@@3HA=?default_level@" SCOPE "@@3HA")
        #pragma comment(linker, "/ALTERNATENAME:?hook@lib@@YAHHH@Z=?default_hook@lib@@YAHHH@Z")
        __pragma(comment(linker, "-alternatename:plain_hook=default_plain_hook"))
        #pragma comment(linker, "/export:entry /EXPORT:?run@lib@@YAHXZ")
        #else
        __attribute__((weak)) int lib::level;
        __attribute__((weak)) int lib::hook(int, int) { return 0; }
        __attribute__((weak)) int plain_hook() { return 0; }
        #endif
        --- core.cpp
        #include "core.h"
        int lib::run() { return level + hook(1, 2); }
        int entry() { return plain_hook(); }
        --- app.cpp
        #include "core.h"
        int main() { return lib::run() + entry(); }
        "#,
    );
    project.configure("out", &[]);
    project.configure("msvc", &FOR_MSVC);
    let links = || Run::of(project.tool("ninja").args(["-C", "msvc"])).code == Some(0);
    assert_eq!((project.check_from("out", &[]).expect(0).findings(), links()), (vec![], true));
    project.compile("out");
    assert_eq!(project.check_from("out", &[]).expect(0).findings(), [""; 0]);

    let mistakes = [
        ("?level@", "?other@", "unresolved-symbol lib::level"),
        ("?hook@", "?other@", "unresolved-symbol lib::hook(int, int)"),
        (":plain_hook", ":other", "unresolved-symbol plain_hook"),
        ("/export:entry", "/include:entry", "missing-export entry"),
        ("/EXPORT:", "/INCLUDE:", "missing-export lib::run()"),
    ];
    let whole = project.read("hooks.cpp");
    for (right, wrong, finding) in mistakes {
        project.write("hooks.cpp", whole.replace(right, wrong));
        project.compile("out");
        assert_eq!((errors(&project.check_from("out", &[])), links()), (vec![finding.to_owned()], false));
    }

    // Only cl knows `__FUNCDNAME__` in a pragma.
    project.write("hooks.cpp", whole.replace("/export:entry", ""));
    let pragma = "\n#pragma comment(linker, \"/EXPORT:\" __FUNCTION__ \"=\" __FUNCDNAME__)\n";
    project.edit("core.cpp", "return plain_hook", &format!("{pragma}return plain_hook"));
    assert_eq!(project.check_from("out", &[]).expect(0).findings(), [""; 0]);
}
