//! Diagnostics as SARIF 2.1.0.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use opforge_base::paths::lexical;
use opforge_report::{page, summary};
use serde_json::{Value, json};

use super::uri;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::fingerprint::{fingerprint, hash, subjects};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const BASE: &str = "%SRCROOT%";

/// A log with one run, whose files are named relative to `root`. The findings that are `known` to a baseline are marked
/// as suppressed, so that they stay on record.
///
/// Code scanning refuses a result with no location, so a finding with no file is put on the `manifest`.
pub(super) fn write(root: &Path, manifest: &Path, new: &[Diagnostic], known: &[Diagnostic]) -> String {
    let (root, findings) = (lexical(root), [new, known].concat());
    let codes: BTreeSet<&str> = findings.iter().map(|finding| finding.code.as_str()).collect();
    let codes = Vec::from_iter(codes);
    let mut seen = HashMap::<u64, usize>::new();
    let results = findings.iter().enumerate().map(|(index, finding)| {
        let file = lexical(&root.join(finding.file.as_deref().unwrap_or(manifest)));
        let file = file.strip_prefix(&root).unwrap_or(&file);
        let identity = identity(finding, file);
        let occurrence = seen.entry(identity).and_modify(|count| *count += 1).or_insert(1);
        let mut result = json!({
            "ruleId": finding.code,
            "ruleIndex": codes.partition_point(|code| *code < finding.code.as_str()),
            "level": finding.severity.name(),
            "message": { "text": message(finding) },
            "locations": [location(finding, file)],
            "partialFingerprints": { "opforgeFinding/v1": format!("{identity:016x}:{occurrence}") },
            "properties": { "libraries": finding.libraries },
        });
        if finding.is_hazard() {
            result["partialFingerprints"]["opforgeFinding/v2"] =
                json!(fingerprint(&finding.code, &subjects(finding)[0]));
        }
        if index >= new.len() {
            result["baselineState"] = json!("unchanged");
            result["suppressions"] = json!([{ "kind": "external" }]);
        }
        result
    });
    let rules: Vec<Value> = codes.iter().copied().map(rule).collect();
    let mut run = json!({
        "tool": { "driver": { "name": "opforge", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "results": results.collect::<Vec<_>>(),
    });
    if root.has_root() {
        let directory = uri::of(&root);
        run["originalUriBaseIds"][BASE]["uri"] =
            json!(if directory.ends_with('/') { directory } else { directory + "/" });
    }
    format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
}

fn rule(code: &str) -> Value {
    // A finding about the manifest or a tool has a code and no page.
    let summary = summary(code).unwrap_or(code);
    let help = page(code).unwrap_or("The message gives the cause and the fix.");
    json!({
        "id": code,
        "shortDescription": { "text": summary },
        "fullDescription": { "text": format!("{summary}.") },
        "help": { "text": help, "markdown": help },
    })
}

fn message(finding: &Diagnostic) -> String {
    let notes = finding.notes.iter().map(|note| format!("\nnote: {note}"));
    let help = finding.help.iter().map(|help| format!("\nhelp: {help}"));
    let text: String = [finding.message.clone()].into_iter().chain(notes).chain(help).collect();
    // SARIF reads `{0}` as a placeholder, and `operator[](int)` as a link.
    let text = text.replace('{', "{{").replace('}', "}}");
    if text.contains("](") { text.replace('[', "\\[").replace(']', "\\]") } else { text }
}

fn location(finding: &Diagnostic, file: &Path) -> Value {
    let mut artifact = json!({ "uri": uri::of(file) });
    if !file.has_root() {
        artifact["uriBaseId"] = json!(BASE);
    }
    // An object gives no line, and code scanning wants one.
    let line = finding.line.unwrap_or(1).max(1);
    let mut location = json!({ "physicalLocation": { "artifactLocation": artifact, "region": { "startLine": line } } });
    if let Some(symbol) = &finding.symbol {
        location["logicalLocations"] = json!([{ "fullyQualifiedName": symbol }]);
    }
    location
}

/// Leaves out what changes while the cause stays: the line, the wording, the checkout's directory, and a symbol's
/// users.
fn identity(finding: &Diagnostic, file: &Path) -> u64 {
    let subjects: BTreeSet<&str> = match &finding.symbol {
        Some(symbol) => [symbol.as_str()].into(),
        None => finding.libraries.iter().map(String::as_str).collect(),
    };
    let file = uri::of(file);
    hash([finding.code.as_str(), &file].into_iter().chain(subjects))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Severity;

    fn finding(file: &str) -> Diagnostic {
        Diagnostic {
            code: "data-import".to_owned(),
            severity: Severity::Error,
            message: "`op` uses `level`".to_owned(),
            notes: vec!["it is defined in core.cpp".to_owned()],
            help: Some("use a function".to_owned()),
            file: Some(file.into()),
            line: Some(7),
            libraries: vec!["op".to_owned(), "core".to_owned()],
            symbol: Some("level".to_owned()),
            excerpt: None,
            identifier: None,
        }
    }

    fn run(root: &str, findings: &[Diagnostic]) -> Value {
        let log: Value = serde_json::from_str(&write(root.as_ref(), "opforge.toml".as_ref(), findings, &[])).unwrap();
        assert_eq!(log["version"], "2.1.0");
        log["runs"][0].clone()
    }

    #[test]
    fn results_point_at_rules_with_their_pages() {
        let other = Diagnostic { code: "a-code-with-no-page".to_owned(), severity: Severity::Note, ..finding("b.cpp") };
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
        let placeless = Diagnostic { file: None, line: None, ..finding("") };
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
        let odd = Diagnostic {
            message: "{0}::operator[](int)".to_owned(),
            notes: Vec::new(),
            help: None,
            ..finding("a.cpp")
        };
        assert_eq!(run("/project", &[odd])["results"][0]["message"]["text"], r"{{0}}::operator\[\](int)");
    }

    #[test]
    fn a_fingerprint_follows_the_cause() {
        let last = |root, findings: &[Diagnostic]| {
            run(root, findings)["results"][findings.len() - 1]["partialFingerprints"].clone()
        };
        let original = last("/one", &[finding("/one/a.cpp")]);
        let moved = Diagnostic { line: Some(90), message: "reworded".to_owned(), ..finding("a.cpp") };
        assert_eq!(last("/two", &[finding("b.cpp"), moved]), original);
        // Only the second version has the libraries in it.
        let without_libraries = last("/one", &[Diagnostic { libraries: Vec::new(), ..finding("a.cpp") }]);
        assert_eq!(without_libraries["opforgeFinding/v1"], original["opforgeFinding/v1"]);
        assert_ne!(last("/one", &[Diagnostic { symbol: Some("other".to_owned()), ..finding("a.cpp") }]), original);
        assert_ne!(last("/one", &[finding("a.cpp"), finding("a.cpp")]), original);
    }
}
