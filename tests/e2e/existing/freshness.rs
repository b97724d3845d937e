//! An object counts only while it is what its source would give now.

use super::*;

fn objects_give_way_to_newer_sources(generator: &str) {
    let project = cmake_project(
        r#"
        --- CMakeLists.txt
        add_library(a SHARED a.cpp)
        add_library(b SHARED b.cpp)
        add_custom_command(OUTPUT c.o DEPENDS c.cpp COMMAND g++ -fPIC -c ${CMAKE_SOURCE_DIR}/c.cpp -o c.o)
        target_sources(b PRIVATE c.o)
        --- a.cpp
        #include "a.h"
        __attribute__((visibility("default"))) int b(long count, const char* text);
        int a() { return VALUE; }
        --- a.h
        #define VALUE 1
        --- b.cpp
        __attribute__((visibility("default"))) int b(long, const char*) { return 1; }
        --- c.cpp
        #include "c.h"
        --- c.h
        "#,
    );
    project.write("older.h", "#define VALUE 1\n");
    project.configure("out", &["-G", generator]);
    project.compile("out");
    let objects = |code| counts(&project.check_from("out", &[]).expect(code))[2];
    assert_eq!(objects(0), 3);

    // The scan of one source meets the object of the other.
    project.edit("a.h", "1", "b(1L, \"\")");
    let run = project.check_from("out", &[]).expect(1);
    assert_eq!((errors(&run), counts(&run)[2]), (vec!["undeclared-use b(long, char const*)".to_owned()], 2));
    assert_eq!(run.diagnostic("scan")["message"], "1 object out of date, and not read: `a.cpp`");
    project.compile("out");
    project.write("b.cpp", project.read("b.cpp"));
    assert_eq!(objects(1), 2);
    project.compile("out");
    assert_eq!(objects(1), 3);

    project.must_run("cp", &["-p", "older.h", "a.h"]);
    assert_eq!(objects(0), 2, "an older header was put back");
    project.write("c.h", "\n");
    assert_eq!(objects(0), 1, "the build knows nothing of this header");

    project.write("CMakeLists.txt", project.read("CMakeLists.txt") + "target_compile_definitions(b PRIVATE NEW)\n");
    let run = project.check_from("out", &[]).expect(0);
    assert_eq!(run.diagnostic("scan")["message"], "CMakeLists.txt has changed since the build was configured");
    project.configure("out", &["-G", generator]);
    let run = project.check_from("out", &[]).expect(0);
    assert_eq!((warnings(&run), counts(&run)[2]), (Vec::new(), 0), "the command has changed");
}

#[requires(cmake, ninja)]
#[test]
fn under_ninja_a_stale_object_is_not_read() {
    objects_give_way_to_newer_sources("Ninja");
}

#[requires(cmake, make)]
#[test]
fn under_make_a_stale_object_is_not_read() {
    objects_give_way_to_newer_sources("Unix Makefiles");
}
