//! A manifest in several files, its variables, and versioned sonames.

use super::{NOTHING, shell};
use crate::support::*;

const PARTS: &str = r#"
    --- opforge.toml
    include = ["**/opforge.toml"]
    when.extra.include = "extra/part.toml"
    [options]
    extra = { default = false }
    [executable.main]
    sources = "main.c"
    deps = "ops"
    --- ops/opforge.toml
    include = '..\common.toml'
    [library.ops]
    sources = ["*.c", "{{value}}/value.c"]
    exclude = "broken.c"
    public.include = "include"
    flags = ["-include", "{{here}}/forced.h"]
    file."./op.c".defines = "OWN=200"
    [generate.value]
    command = ["cp", "value.txt", "{{out}}/value.c"]
    [test.here]
    command = ["cat", "value.txt"]
    prints = "return 4"
    --- common.toml
    [defaults]
    defines = "COMMON=1000"
    --- extra/part.toml
    [executable.main]
    sources = "extra.c"
    --- extra/extra.c
    int puts(const char*);
    __attribute__((constructor)) static void extra(void) { puts("extra"); }
    --- ops/value.txt
    int value(void) { return 4; }
    --- ops/forced.h
    #define FORCED 30
    --- ops/broken.c
    #error
    --- ops/op.c
    int value(void); int op(void) { return OWN + FORCED + value(); }
    --- ops/include/op.h
    int op(void);
    --- main.c
    #include <stdio.h>
    #include <op.h>
    int main(void) { printf("%d\n", COMMON + op()); }
"#;

#[requires(python)]
#[test]
fn each_files_paths_are_its_own() {
    let project = Project::new(PARTS);
    assert_eq!(project.output_of("main", &[]), "1234\n");
    assert_eq!(project.output_of("main", &["-D", "extra=on"]), "extra\n1234\n");
    project.edit("common.toml", "1000", "2000");
    assert_eq!(project.output_of("main", &[]), "2234\n");
    project.opforge(&["test"]).expect(0);
    project.write("schema.json", Run::of(&mut project.command(&["schema"])).expect(0).stdout);
    shell(&project, "check-jsonschema --schemafile schema.json opforge.toml ops/opforge.toml");
}

#[test]
fn an_error_points_into_the_file_that_has_it() {
    for (file, from, to, place, words) in [
        ("ops/opforge.toml", "exclude", "exlude", "ops/opforge.toml:4:1", "did you mean `exclude`?"),
        ("ops/opforge.toml", "\"*.c\"", "\"*.cc\"", "ops/opforge.toml:3:12", "`ops/*.cc` matches no file"),
        ("extra/part.toml", "\"extra.c\"", "extra.c", "extra/part.toml:2:11", "not valid TOML"),
        ("extra/part.toml", "sources", "source", "extra/part.toml:2:1", "did you mean `sources`?"),
        ("ops/opforge.toml", "common", "comon", "ops/opforge.toml:1:11", "did you mean `common.toml`?"),
        ("common.toml", "[defaults]", "include = 'opforge.toml'\n[defaults]", "common.toml:1:11", "already"),
        ("common.toml", "[defaults]", "include = 'ops'\n[defaults]", "common.toml:1:11", "go under `[defaults]`"),
        (
            "common.toml",
            "[defaults]",
            "[options]\nextra.default = true\n[defaults]",
            "common.toml:2:17",
            "another of the manifest's files",
        ),
        (
            "common.toml",
            "[defaults]",
            "[variables]\na = '{{b}}'\nb = ''\n[defaults]",
            "common.toml:2:5",
            "before it has a value",
        ),
        (
            "common.toml",
            "[defaults]",
            "[variables]\nextra = ''\n[defaults]",
            "common.toml:2:1",
            "both an option and a variable",
        ),
        (
            "common.toml",
            "\"COMMON=1000\"",
            "'A={{list}}'\n[variables]\nlist = []",
            "common.toml:2:11",
            "an item of its own",
        ),
    ] {
        let project = Project::new(PARTS);
        project.edit(file, from, to);
        project.human(&["check"]).expect(2).says(&[&format!("--> {place}"), words]);
    }
    let project = Project::new(PARTS);
    project.edit("ops/opforge.toml", "{{here}}", "{{hree}}");
    project.human(&["check"]).says(&["there is no variable `hree`", "did you mean `{{here}}`?"]);
}

#[requires(pkg_config)]
#[test]
fn a_soversion_names_the_file_and_a_link_keeps_the_plain_name() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [project]
        name = "kit"
        [defaults]
        soversion = 2
        [library.host]
        sources = "host.cpp"
        deps = "op"
        [library.op]
        sources = "op.cpp"
        [executable.main]
        sources = "main.cpp"
        deps = "host"
        --- host.cpp
        int op(); int base() { return 40; } int answer() { return op(); }
        --- op.cpp
        int base(); int op() { return base() + 2; }
        --- main.cpp
        #include <stdio.h>
        int answer(); int main() { printf("%d\n", answer()); }
        "#,
    );
    assert_eq!(project.output_of("main", &[]), "42\n");
    assert_eq!(project.build(&[]).actions(), NOTHING);
    project.edit("opforge.toml", "= 2", "= '3.1'");
    assert_eq!(project.output_of("main", &[]), "42\n");
    assert_eq!(listing(&project.built("lib")), ["libhost.so", "libhost.so.3.1", "libop.so", "libop.so.3.1"]);

    for _ in 0..2 {
        project.opforge(&["install", "--prefix", "stage"]).expect(0);
    }
    assert_eq!(project.root.join("stage/lib/libhost.so").read_link().unwrap().to_str(), Some("libhost.so.3.1"));
    shell(
        &project,
        "g++ main.cpp $(PKG_CONFIG_PATH=stage/lib/pkgconfig pkg-config --libs host) -Wl,-rpath,'$ORIGIN/stage/lib'",
    );
    assert_eq!(shell(&project, "rm stage/lib/*.so; ./a.out; stage/bin/main"), "42\n42\n");

    project.edit("opforge.toml", "soversion = '3.1'", "");
    assert_eq!(project.output_of("main", &[]), "42\n");
    assert_eq!(listing(&project.built("lib")), ["libhost.so", "libop.so"]);
}

#[test]
fn variables_cannot_grow_without_bound() {
    let doubling = |form: &str| {
        (0..64).map(|n| format!("v{} = {}\n", n + 1, form.replace('*', &format!("{{{{v{n}}}}}")))).collect::<String>()
    };
    let many = (0..5000).map(|n| format!("v{n} = ''\n")).collect::<String>();
    for (variables, words) in [
        (format!("v0 = 'x'\n{}", doubling("'**'")), "bytes of settings"),
        (format!("v0 = ['x']\n{}", doubling("['*', '*']")), "bytes of settings"),
        (many, "more than 4096 variables and generators"),
    ] {
        let project = Project::new("");
        project.write("opforge.toml", format!("[variables]\n{variables}"));
        let script = r#"ulimit -v 1000000; ulimit -t 60; exec "$0" build"#;
        Run::of(project.tool("sh").args(["-c", script, OPFORGE])).expect(2).says(&[words]);
    }
}
