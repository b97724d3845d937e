//! What DLLs export, and the names that reach their linker.

use crate::support::*;

#[requires(clang, wine)]
#[test]
fn the_symbols_that_close_a_loop_through_a_hub_are_named_and_it_links() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.hub]
        sources = ["hub.cpp"]
        deps = ["kernels"]
        [library.kernels]
        sources = ["kernel.cpp"]
        each = "{stem}"
        [executable.main]
        sources = ["main.cpp"]
        deps = ["hub"]
        --- hub.cpp
        int kernel();
        int seed() { return 40; }
        int allocate() { return 2; }
        int dispatch() { return kernel(); }
        --- kernel.cpp
        int seed(), allocate();
        int kernel() { return seed() + allocate(); }
        --- main.cpp
        #include <stdio.h>
        int dispatch();
        int main() { printf("%d\n", dispatch()); }
        "#,
    )
    .for_target(MSVC);
    let notes =
        project.opforge(&["check", "--deny", "dll-cycle"]).expect(1).diagnostic("dll-cycle")["notes"].to_string();
    assert!(notes.contains("`allocate`") && notes.contains("`seed`"), "{notes}");
    let run = project.build(&[]);
    assert!(!run.stdout.to_uppercase().contains("/FORCE"));
    assert_eq!(project.execute(&run.artifact("main"), &[]), "42\n");
}

/// The user is built by hand, so opforge cannot know what it will import.
#[requires(clang, python)]
#[test]
fn exporting_all_gives_constants_variables_and_vftables_and_nothing_harmful() {
    let files = r#"
        --- opforge.toml
        [library.core]
        sources = ["core.cpp"]
        --- shape.h
        struct Shape { Shape(); virtual ~Shape(); virtual const char* name(); };
        --- core.cpp
        #include "shape.h"
        extern const int limit = 9;
        int counter = 5;
        float ratio() { return counter * 1.5f; }
        Shape::Shape() {}
        Shape::~Shape() { ++counter; }
        const char* Shape::name() { return "literal"; }
        extern "C" int DllMain(void*, unsigned long, void*) { return 1; }
        --- user.cpp
        #include <stdio.h>
        #include "shape.h"
        __declspec(dllimport) extern const int limit;
        __declspec(dllimport) extern int counter;
        int main() { Shape* shape = new Shape; printf("%s ", shape->name()); delete shape; printf("%d %d\n", limit, counter); }
    "#;
    for project in [Project::new(files).for_target(MSVC), Project::new(files).with_stand_ins("en")] {
        let names = exports(&project.build(&[]).artifact("core"));
        let is_harmful = |name: &&String| {
            ["??_G", "??_E", "??_C@", "__real@", "DllMain"].iter().any(|start| name.starts_with(start))
        };
        assert_eq!(names.iter().find(is_harmful), None);
        let user = project.built("bin/user.exe");
        let mut command = project.tool("clang-cl");
        command.args(["/MD", "-fuse-ld=lld", "user.cpp", &format!("/Fe{}", user.display()), "/link"]);
        Run::of(command.arg(project.built("lib/core.lib"))).expect(0);
        assert_eq!(project.execute(&user, &[]), "literal 9 6\n");
    }
}

#[requires(clang, wine)]
#[test]
fn a_decorated_name_reaches_the_linker_unchanged() {
    let name = "??$warp@H@cuda@at@@YAHXZ";
    for project in [Project::new("").for_target(MSVC), Project::new("").with_stand_ins("en")] {
        project.add(
            r#"
            --- backend.cpp
            #include <stdio.h>
            namespace at::cuda { template <class T> int warp() { return 32; } template int warp<int>(); }
            static int registered = printf("registered\n");
            --- main.cpp
            int main() {}
            "#,
        );
        Run::of(project.tool("clang-cl").args(["/c", "/MD", "/std:c++17", "backend.cpp"])).expect(0);
        Run::of(project.tool("llvm-lib").arg("backend.obj")).expect(0);
        project.write(
            "opforge.toml",
            format!("[executable.main]\nsources = 'main.cpp'\nlink-flags = ['backend.lib', '/INCLUDE:{name}']"),
        );
        assert_eq!(
            project.output_of("main", &[]),
            "registered\n",
            "only that name draws the object out of its archive"
        );
    }
}
