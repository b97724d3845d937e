//! Diagnostics as SARIF 2.1.0.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub use opforge_base::Severity;
use serde_json::{Value, json};

use crate::fingerprint::{fingerprint, hash, subjects};
use crate::{pages, uri};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const BASE: &str = "%SRCROOT%";
const MANIFEST: &str = "opforge.toml";

/// A log with one run, whose files are named relative to `root`.
///
/// Code scanning refuses a result with no location, so a finding with no file is put on `opforge.toml` in `root`.
pub fn sarif(tool_version: &str, root: &Path, findings: &[Finding]) -> String {
    sarif_with_baseline(tool_version, root, findings, &[])
}

/// As [`sarif`], with the findings that a baseline has. Those are marked as suppressed, so that they stay on record.
pub fn sarif_with_baseline(tool_version: &str, root: &Path, new: &[Finding], known: &[Finding]) -> String {
    let (root, findings) = (uri::normalize(root), [new, known].concat());
    let codes: BTreeSet<&str> = findings.iter().map(|finding| finding.code.as_str()).collect();
    let codes = Vec::from_iter(codes);
    let mut seen = HashMap::<u64, usize>::new();
    let results = findings.iter().enumerate().map(|(index, finding)| {
        let file = uri::normalize(&root.join(finding.file.as_deref().unwrap_or(Path::new(MANIFEST))));
        let file = file.strip_prefix(&root).unwrap_or(&file);
        let identity = identity(finding, file);
        let occurrence = seen.entry(identity).and_modify(|count| *count += 1).or_insert(1);
        let subjects = subjects(&finding.code, finding.symbol.as_deref(), &finding.libraries);
        let mut result = json!({
            "ruleId": finding.code,
            "ruleIndex": codes.partition_point(|code| *code < finding.code.as_str()),
            "level": finding.severity.name(),
            "message": { "text": message(finding) },
            "locations": [location(finding, file)],
            "partialFingerprints": { "opforgeFinding/v1": format!("{identity:016x}:{occurrence}") },
            "properties": { "libraries": finding.libraries },
        });
        if pages::page(&finding.code).is_some() {
            result["partialFingerprints"]["opforgeFinding/v2"] = json!(fingerprint(&finding.code, &subjects[0]));
        }
        if index >= new.len() {
            result["baselineState"] = json!("unchanged");
            result["suppressions"] = json!([{ "kind": "external" }]);
        }
        result
    });
    let rules: Vec<Value> = codes.iter().copied().map(rule).collect();
    let mut run = json!({
        "tool": { "driver": { "name": "opforge", "version": tool_version, "rules": rules } },
        "results": results.collect::<Vec<_>>(),
    });
    if root.has_root() {
        let directory = uri::of(&root);
        run["originalUriBaseIds"][BASE]["uri"] =
            json!(if directory.ends_with('/') { directory } else { directory + "/" });
    }
    format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub code: String,
    pub severity: Severity,
    pub message: String,
    pub notes: Vec<String>,
    pub help: Option<String>,
    /// Absolute, or relative to the root.
    pub file: Option<PathBuf>,
    pub line: Option<u32>,
    pub libraries: Vec<String>,
    pub symbol: Option<String>,
}

fn rule(code: &str) -> Value {
    // A finding about the manifest or a tool has a code and no page.
    let summary = pages::summary(code).unwrap_or(code);
    let help = pages::page(code).unwrap_or("The message gives the cause and the fix.");
    json!({
        "id": code,
        "shortDescription": { "text": summary },
        "fullDescription": { "text": format!("{summary}.") },
        "help": { "text": help, "markdown": help },
    })
}

fn message(finding: &Finding) -> String {
    let notes = finding.notes.iter().map(|note| format!("\nnote: {note}"));
    let help = finding.help.iter().map(|help| format!("\nhelp: {help}"));
    let text: String = [finding.message.clone()].into_iter().chain(notes).chain(help).collect();
    // SARIF reads `{0}` as a placeholder, and `operator[](int)` as a link.
    let text = text.replace('{', "{{").replace('}', "}}");
    if text.contains("](") { text.replace('[', "\\[").replace(']', "\\]") } else { text }
}

fn location(finding: &Finding, file: &Path) -> Value {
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
fn identity(finding: &Finding, file: &Path) -> u64 {
    let subjects: BTreeSet<&str> = match &finding.symbol {
        Some(symbol) => [symbol.as_str()].into(),
        None => finding.libraries.iter().map(String::as_str).collect(),
    };
    let file = uri::of(file);
    hash([finding.code.as_str(), &file].into_iter().chain(subjects))
}
