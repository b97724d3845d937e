//! A header that appears where the compiler would now find it first.

use crate::fixture::*;
use crate::stale::program;
use crate::support::requires;

const APPEARED: &str = "a header has appeared where the command for main.o looks for one";

#[requires(ninja)]
#[test]
fn a_header_that_shadows_another_counts() {
    let cases = [
        ("", "echo '#define VALUE 2' > src/value.h"),
        ("deps_kind =", "echo '#define VALUE 2' > src/value.h"),
        ("flags = -Iearly -Ilate", "echo '#define VALUE 2' > early/value.h"),
        ("flags = -isystem late -I early", "cp -p ready/value.h early"),
        ("flags = -Inot/yet -Ilate", "mkdir not && mv ready not/yet"),
    ];
    for ((variables, change), first) in cases.into_iter().flat_map(|case| [(case, OURS), (case, NINJA)]) {
        let project = program(variables);
        project.then("mkdir early ready && echo '#define VALUE 2' > ready/value.h");
        project.run(first, &[]).expect(0);
        if first == NINJA {
            project.rests();
        }
        project.then(change);
        project.outdoes_ninja(APPEARED);
        assert_eq!(project.shell("./app"), "2", "{variables}");
    }
}

#[requires(ninja)]
#[test]
fn so_does_one_in_a_new_subdirectory_or_over_a_system_header_or_that_is_tested_for() {
    let cases = [
        ("#include <sys/types.h>", "sys/types.h"),
        ("#define NAME <stddef.h>\n#include NAME", "stddef.h"),
        ("#if __has_include(<deep/er/new.h>)\n#include <deep/er/new.h>\n#endif", "deep/er/new.h"),
    ];
    for (include, name) in cases {
        let project = program("");
        project.edit("src/main.c", "#include", &format!("{include}\n#include"));
        project.make(&[]);
        tick();
        project.write(&format!("late/{name}"), "#define VALUE 2");
        project.outdoes_ninja(APPEARED);
        assert_eq!(project.shell("./app"), "2", "{name}");
    }
}

#[test]
fn a_header_that_would_not_be_found_first_does_not() {
    let project = program("flags = -Iearly -Ilate -Ilast");
    project.edit("src/main.c", "#include", "#include <sys/types.h>\n#include <stddef.h>\n#include");
    project.make(&[]);
    for path in ["last/value.h", "early/other.h", "early/types.h", "early/sub/value.h", "src/stddef.h"] {
        tick();
        project.write(path, "#error");
        project.rests();
    }
}

#[requires(ninja)]
#[test]
fn it_is_remembered_for_a_target_that_is_built_later() {
    let project = program("build other: phony late/value.h");
    project.make(&[]);
    project.then("echo '#define VALUE 2' > src/value.h");
    assert_eq!(project.make(&["other"]), NO_WORK);
    project.outdoes_ninja(APPEARED);
}
