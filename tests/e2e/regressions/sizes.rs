//! Outputs that are too large, and paths that are too long.

use crate::support::*;

/// Zero-filled arrays take no room on disk.
const HUGE: &str =
    "--- a.c\nchar a[1500u << 20] = {0};\n--- b.c\nchar b[1500u << 20] = {0};\n--- c.c\nchar c[1500u << 20] = {0};";

#[requires(clang)]
#[test]
fn an_archive_that_lib_refuses_gets_advice() {
    let project = Project::new("--- opforge.toml\nlibrary.all = { kind = 'static', sources = 'a.c' }\n--- a.c\nint a;");
    let message = "all.lib : fatal error LNK1248: image size (100000000) exceeds maximum allowable size (FFFFFFFF)";
    let stand_in = project.script("lib-stand-in", &format!("echo '{message}'; exit 1"));
    project.write("tools.toml", format!("archiver = '{stand_in}'"));
    let run = project.for_target(MSVC).opforge(&["build", "--toolchain", "tools.toml"]).expect(1);
    assert_eq!((run.subjects("archive").len(), run.findings()), (1, vec!["error size-limit".to_owned()]));
}

#[requires(clang)]
#[test]
fn an_image_that_lld_link_refuses_gets_the_same_advice() {
    let project = Project::new(HUGE).for_target(MSVC);
    Run::of(project.tool("clang-cl").args(["/c", "/MD", "a.c", "b.c", "c.c"])).expect(0);
    project.write("main.c", "extern char a[], b[], c[];\nint main(void) { return a[0] + b[0] + c[0]; }");
    project.write("opforge.toml", "[executable.main]\nsources = 'main.c'\nlink-flags = ['a.obj', 'b.obj', 'c.obj']");
    let run = project.opforge(&["build"]).expect(1).says(&["lld-link: error"]);
    assert_eq!((run.subjects("link").len(), run.findings()), (1, vec!["error size-limit".to_owned()]), "{run:?}");
}

#[requires(clang)]
#[test]
fn truncated_relocations_get_advice() {
    for (linker, words) in
        [("bfd", "relocation truncated to fit"), ("lld", "out of range"), ("gold", "relocation overflow")]
    {
        let project = Project::new(HUGE).with("LDFLAGS", format!("-fuse-ld={linker}"));
        let uses = "#pragma GCC visibility push(hidden)\nextern char a[], b[], c[];\nint main(void) { return a[0] + b[0] + c[0]; }";
        project.write("main.c", uses);
        project.write("opforge.toml", "[executable.main]\nsources = '*.c'");
        let run = project.opforge(&["build"]).expect(1).says(&[words]);
        assert_eq!(run.findings(), ["error size-limit", "warning size-limit"], "{linker}");
        assert!(run.diagnostic("size-limit")["help"].as_str().unwrap().contains("fewer GPU architectures"));
    }
}

/// The stand-ins refuse a path of 260 characters, as the real tools do.
#[requires(clang, python)]
#[test]
fn a_long_op_under_a_deep_root_links_or_is_refused_before_any_compile() {
    let name = "UpSampleNearestExact3dBackwardChannelsKernels";
    let scratch = Project::new("").root.as_os_str().len() - "project".len();
    for (root, fits) in [(150, true), (170, false)] {
        let project = Project::in_directory(
            &"d".repeat(root - scratch),
            "--- main.c\nint op(void);\nint main(void) { return op(); }",
        );
        project.write(&format!("ops/{name}.c"), "int op(void) { return 0; }");
        let manifest =
            "[library.ops]\nsources = 'ops/*'\neach = 'op-{stem}'\n[executable.main]\nsources = 'main.c'\ndeps = 'ops'";
        project.write("opforge.toml", manifest);
        let run = project.with_stand_ins("en").opforge(&["build"]).expect(i32::from(!fits));
        assert_eq!((run.findings() == ["error path-too-long"], run.actions().is_empty()), (!fits, !fits));
    }
}
