//! Watching a build.ninja.

use super::*;

#[requires(cmake, make, ninja)]
#[test]
fn a_cmake_build_follows_its_sources_headers_globs_and_description() {
    let project = Project::new(OPS);
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nfile(GLOB ops CONFIGURE_DEPENDS ops/*.c)\n\
        add_executable(demo demo.c host.c ${ops})\ntarget_include_directories(demo PRIVATE include)\n";
    project.write("CMakeLists.txt", lists);
    shell(&project, "cmake -G Ninja -B out");
    let watch =
        Watching::ready(&project, &["-C", "out", "--", "sh", "-c", "./demo >../../new; mv ../../new ../../total"]);
    let prints = |total: &str| {
        let read = || std::fs::read_to_string(project.root.join("../total"));
        eventually(&format!("it printed {total}"), || read().is_ok_and(|text| text == total));
    };
    prints("21");
    project.write("ops/a.c", op(2));
    prints("22");
    project.edit("include/op.h", "add(n)", "add(2 * n)");
    prints("44");
    project.write("ops/c.c", format!("#include <late.h>\n{}", op("LATE")));
    watch.until(r#""success":false"#);
    project.write("include/late.h", "#ifndef LATE\n#define LATE 100\n#endif");
    prints("244");
    project.write("CMakeLists.txt", format!("{lists}add_compile_definitions(LATE=200"));
    watch.until(r#""success":false"#);
    project.write("CMakeLists.txt", format!("{lists}add_compile_definitions(LATE=200)"));
    prints("444");
}

#[test]
fn a_build_that_writes_its_own_source_comes_to_rest() {
    let project = Project::new(
        "
        --- build.ninja
        rule copy
          command = cat $in >$out; date +%N >stamp
        build out: copy in stamp
        --- in
        one
        --- stamp
        ",
    );
    let watch = Watching::start(&project, &["--", "sh", "-c", "head -n1 out >>rested"]);
    project.write("rested", "");
    eventually("it rested", || project.read("rested") == "one\n");
    project.write("in", "two\n");
    eventually("it rested again", || project.read("rested") == "one\ntwo\n");
    drop(watch);
}
