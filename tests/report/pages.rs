//! The diagnostics' pages.

use std::collections::BTreeSet;

use opforge_report::{codes, page, summary};

#[test]
fn every_file_is_the_page_of_a_code() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../orchestrator/report/pages")).unwrap();
    let files: BTreeSet<String> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    assert_eq!(files, codes().map(|code| format!("{code}.md")).collect());
    assert_eq!((page("dll"), summary("dll")), (None, None));
}

#[test]
fn every_page_has_its_parts_and_fits_a_terminal() {
    for code in codes() {
        let lines: Vec<&str> = page(code).unwrap().lines().collect();
        assert_eq!(lines[0], format!("# {code}: {}", summary(code).unwrap()));
        let headings: Vec<&str> = lines.iter().filter_map(|line| line.strip_prefix("## ")).collect();
        assert_eq!(headings, ["Severity", "Example", "Fixes"], "{code}");
        assert!(lines.len() < 35, "{code} has {} lines", lines.len());
        assert_eq!(lines.iter().find(|line| line.chars().count() > 100), None, "{code}");
    }
}
