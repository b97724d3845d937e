//! examples/cython: a Python module from a generator, with functions that `dlsym` finds.

use crate::support::*;

#[requires(python)]
#[test]
fn python_imports_it_and_dlsym_finds_its_c_exports() {
    let project = Project::copy_of("examples/cython");
    let module = project.build(&[]).artifact("allocator");
    let mut python = project.tool("python3");
    let run = Run::of(python.arg("use.py").env("OPFORGE_BUILD_DIR", project.built(""))).expect(0);
    assert_eq!(run.stdout, "held: 48 bytes, then 0\n");
    assert_eq!(project.opforge(&["test"]).expect(0).actions(), [""; 0]);

    let symbols = Run::of(project.tool("nm").args(["--dynamic", "--defined-only", "--just-symbols"]).arg(module));
    assert_eq!(symbols.expect(0).stdout, "PyInit_allocator\nallocate\ndeallocate\n");

    // What Cython 3 does unless it is told otherwise.
    project.edit("opforge.toml", "defines =", "# defines =");
    let mismatch = project.opforge(&["build"]).expect(1).diagnostic("c-abi-mismatch");
    assert!(mismatch["message"].as_str().unwrap().contains("allocate"), "{mismatch}");
}
