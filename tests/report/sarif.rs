//! The SARIF log.

use std::path::Path;

use opforge_report::{Finding, Severity, page, sarif, summary};
use serde_json::{Value, json};

fn finding(file: &str) -> Finding {
    Finding {
        code: "data-import".to_owned(),
        severity: Severity::Error,
        message: "`op` uses `level`".to_owned(),
        notes: vec!["it is defined in core.cpp".to_owned()],
        help: Some("use a function".to_owned()),
        file: Some(file.into()),
        line: Some(7),
        libraries: vec!["op".to_owned(), "core".to_owned()],
        symbol: Some("level".to_owned()),
    }
}

fn run(root: &str, findings: &[Finding]) -> Value {
    let log: Value = serde_json::from_str(&sarif("1.2.3", Path::new(root), findings)).unwrap();
    assert_eq!(log["version"], "2.1.0");
    log["runs"][0].clone()
}

#[test]
fn results_point_at_rules_with_their_pages() {
    let other = Finding { code: "a-code-with-no-page".to_owned(), severity: Severity::Note, ..finding("b.cpp") };
    let run = run("/project", &[finding("a.cpp"), other]);
    let (rules, results) = (&run["tool"]["driver"]["rules"], &run["results"]);
    let rule = |result: usize| &rules[results[result]["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(rule(0)["shortDescription"]["text"], summary("data-import").unwrap());
    assert_eq!(rule(0)["help"]["markdown"], page("data-import").unwrap());
    assert_eq!(rule(1)["id"], "a-code-with-no-page");
    assert_eq!(json!([results[0]["level"], results[1]["level"]]), json!(["error", "note"]));
    assert_eq!(
        results[0]["message"]["text"],
        "`op` uses `level`\nnote: it is defined in core.cpp\nhelp: use a function"
    );
}

#[test]
fn a_clean_run_has_an_empty_list_which_closes_old_alerts() {
    assert_eq!(run("/project", &[])["results"], json!([]));
}

#[test]
fn files_are_encoded_and_relative_to_the_root() {
    let placeless = Finding { file: None, line: None, ..finding("") };
    let files = ["/my project/src/é #1%.cpp", "./ops/../a.cpp", "../my project 2/b.h"];
    let run = run("/my project", &[&files.map(finding)[..], &[placeless]].concat());
    assert_eq!(run["originalUriBaseIds"]["%SRCROOT%"]["uri"], "file:///my%20project/");
    let place = |index: usize| &run["results"][index]["locations"][0]["physicalLocation"];
    let inside = |uri: &str| json!({ "uri": uri, "uriBaseId": "%SRCROOT%" });
    assert_eq!(place(0)["artifactLocation"], inside("src/%C3%A9%20%231%25.cpp"));
    assert_eq!(place(0)["region"]["startLine"], 7);
    assert_eq!(place(1)["artifactLocation"], inside("a.cpp"));
    assert_eq!(place(2)["artifactLocation"], json!({ "uri": "file:///my%20project%202/b.h" }));
    assert_eq!(*place(3), json!({ "artifactLocation": inside("opforge.toml"), "region": { "startLine": 1 } }));
}

#[test]
fn a_symbol_is_neither_a_link_nor_a_placeholder() {
    let odd = Finding { message: "{0}::operator[](int)".to_owned(), notes: Vec::new(), help: None, ..finding("a.cpp") };
    assert_eq!(run("/project", &[odd])["results"][0]["message"]["text"], r"{{0}}::operator\[\](int)");
}

#[test]
fn a_fingerprint_follows_the_cause() {
    let last =
        |root, findings: &[Finding]| run(root, findings)["results"][findings.len() - 1]["partialFingerprints"].clone();
    let original = last("/one", &[finding("/one/a.cpp")]);
    let moved = Finding { line: Some(90), message: "reworded".to_owned(), ..finding("a.cpp") };
    assert_eq!(last("/two", &[finding("b.cpp"), moved]), original);
    // Only the second version has the libraries in it.
    let without_libraries = last("/one", &[Finding { libraries: Vec::new(), ..finding("a.cpp") }]);
    assert_eq!(without_libraries["opforgeFinding/v1"], original["opforgeFinding/v1"]);
    assert_ne!(last("/one", &[Finding { symbol: Some("other".to_owned()), ..finding("a.cpp") }]), original);
    assert_ne!(last("/one", &[finding("a.cpp"), finding("a.cpp")]), original);
}
