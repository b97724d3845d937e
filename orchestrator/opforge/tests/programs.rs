//! Both programs start. Cargo builds them for this test, and so for the suites in the package `opforge-tests` too.

use std::process::Command;

fn version(program: &str) -> String {
    String::from_utf8(Command::new(program).arg("--version").output().unwrap().stdout).unwrap()
}

#[test]
fn each_program_tells_its_version() {
    assert!(version(env!("CARGO_BIN_EXE_opforge")).contains(env!("CARGO_PKG_VERSION")));
    assert!(version(env!("CARGO_BIN_EXE_opforge-ninja")).starts_with("1."));
}
