//! Failures that were reported in public. docs/known-failures.md lists them all, each with its test.

mod advice;
mod compilers;
mod dlls;
mod sizes;

use crate::support::*;

#[test]
fn each_listed_failure_names_tests_that_exist() {
    let read = |path: &str| std::fs::read_to_string(repository().join(path)).unwrap_or_default();
    let page = read("docs/known-failures.md");
    let rows: Vec<&str> = page.lines().filter(|line| line.starts_with("| ") && line.contains('#')).collect();
    assert_eq!(rows.len(), 35);
    for row in rows {
        let cell = row.trim_end_matches('|').rsplit('|').next().unwrap();
        let tests: Vec<_> = cell.split('`').filter_map(|name| name.rsplit_once("::")).collect();
        assert!(!tests.is_empty(), "{row}");
        for (module, name) in tests {
            let source = read(&format!("tests/{}.rs", module.replace("::", "/")));
            assert!(
                source.contains(&format!("fn {name}(")) || source.contains(&format!(" {name}: ")),
                "{module}::{name}"
            );
        }
    }
}
