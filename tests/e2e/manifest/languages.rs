//! Assembly and Windows resources.

use super::{NOTHING, shell};
use crate::support::*;

/// The data is in one library and its user in another, so its symbols must be read and exported too.
const ASSEMBLY: &str = r#"
    --- opforge.toml
    [library.tables]
    sources = ["arch/first.S", "arch/second.s"]
    include = ["include"]
    defines = ["GIVEN=7"]
    std = "c++17"
    when.'!msvc'.flags = ["-fno-rtti", "-Werror", "-include", "cstddef"]
    [executable.app]
    sources = ["main.c"]
    deps = ["tables"]
    --- arch/first.S
    #include "step.h"
    #define EMBED(file) .incbin file
        .text
        .globl first
    first:
        movl $(STEP + GIVEN), %eax
        addb text(%rip), %al
        ret
    text: EMBED("text.bin")
    --- arch/second.s
    # if this were preprocessed, it would be an error
        .include "values.inc"
        .text
        .globl second
    second:
        movl $VALUE, %eax
        ret
    --- include/step.h
    #define STEP 100
    --- include/values.inc
    .include "inner.inc"
    --- include/inner.inc
    .set VALUE, 5
    --- arch/text.bin
    0
    --- main.c
    #include <stdio.h>
    int first(void), second(void);
    int main(void) { printf("%d %d\n", first(), second()); }
"#;

#[requires(clang, mingw, wine)]
#[test]
fn assembly_is_built_for_each_target_and_follows_all_that_it_reads() {
    for target in TARGETS {
        let project = Project::new(ASSEMBLY).for_target(target);
        assert_eq!(project.output_of("app", &[]), "155 5\n", "{target}");
        assert_eq!(project.opforge(&["check"]).expect(0).findings(), NOTHING);
        assert_eq!(project.build(&[]).actions(), NOTHING);
        for (file, text, source) in [
            ("include/step.h", "#define STEP 101\n", "arch/first.S"),
            ("arch/text.bin", "2", "arch/first.S"),
            ("include/inner.inc", ".set VALUE, 6\n", "arch/second.s"),
            ("inner.inc", ".set VALUE, 8\n", "arch/second.s"),
        ] {
            project.write(file, text);
            assert_eq!(project.build(&[]).subjects("compile"), [source], "{file} for {target}");
        }
        assert_eq!(project.output_of("app", &[]), "158 8\n", "{target}");
    }
}

#[test]
fn assembly_gives_its_library_no_executable_stack_and_no_cxx_runtime() {
    let project = Project::new(ASSEMBLY);
    let library = project.build(&[]).artifact("tables");
    let stack = shell(&project, &format!("readelf -lW {} | grep GNU_STACK", library.display()));
    assert!(stack.contains(" RW "), "{stack}");
    assert!(!loads(&library).iter().any(|name| name.contains("stdc++")));
}

const RESOURCES: &str = r#"
    --- opforge.toml
    [executable.app]
    sources = ["main.c", "my res/app.rc"]
    include = ["include"]
    defines = ['WORDS="a $(b) ;c"']
    --- my res/app.rc
    #include <ids.h>
    FIRST RCDATA { WORDS "\0" }
    SECOND RCDATA DATA
    --- include/ids.h
    #define FIRST 1
    #define SECOND 2
    #define DATA "data.bin"
    --- main.c
    #include <stdio.h>
    #ifdef _WIN32
    __declspec(dllimport) void *GetModuleHandleA(const char *), *GetProcAddress(void *, const char *);
    static const char *resource(long long id) {
        void *kernel = GetModuleHandleA("kernel32.dll");
        void *(*find)(void *, long long, long long) = GetProcAddress(kernel, "FindResourceA");
        const char *(*load)(void *, void *) = GetProcAddress(kernel, "LoadResource");
        return find(0, id, 10) ? load(0, find(0, id, 10)) : "none";
    }
    int main(void) { printf("%s|%.3s\n", resource(1), resource(2)); }
    #else
    int main(void) { puts("no resources"); }
    #endif
"#;

#[requires(clang, mingw, wine)]
#[test]
fn resources_are_linked_for_windows_and_follow_all_that_they_read() {
    for target in [MSVC, MINGW] {
        let project = Project::new(RESOURCES).for_target(target);
        project.write("my res/data.bin", "one");
        assert_eq!(project.output_of("app", &[]), "a $(b) ;c|one\n", "{target}");
        assert_eq!(project.build(&[]).actions(), NOTHING);
        project.write("my res/data.bin", "two");
        assert_eq!(project.output_of("app", &[]), "a $(b) ;c|two\n", "{target}");
        project.edit("include/ids.h", "FIRST 1", "FIRST 3");
        assert_eq!(project.output_of("app", &[]), "none|two\n", "{target}");
    }
    assert_eq!(Project::new(RESOURCES).output_of("app", &[]), "no resources\n");
}

#[requires(clang, mingw)]
#[test]
fn a_path_that_windres_would_give_to_a_shell_is_refused() {
    let project = Project::new(RESOURCES).for_target(MINGW);
    project.write("a;b/empty.h", "");
    project.edit("opforge.toml", "[\"include\"]", "[\"include\", \"a;b\"]");
    project.human(&["build"]).expect(1).says(&["windres cannot work with a;b"]);
}
