//! Opens a graph's page in headless Chromium.

use std::fs;
use std::path::Path;
use std::process::Command;

use opforge_report::Graph;
use serde_json::Value;

const QUIET: [&str; 6] = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

/// What `script` returns, run in the page with probe.js in scope. The page stays in target/tmp, to be looked at.
pub(crate) fn visit(name: &str, graph: &Graph, width: u32, script: &str) -> Value {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("viewer").join(name);
    fs::create_dir_all(&directory).unwrap();
    let html = graph.to_html();
    fs::write(directory.join("graph.html"), &html).unwrap();
    let probe = format!("<script type=\"module\">{}\nreport(() => {{ {script} }});</script>", include_str!("probe.js"));
    fs::write(directory.join("probed.html"), html + &probe).unwrap();

    let profile = directory.join("profile");
    let output = Command::new("chromium")
        .args(["--headless", "--dump-dom", "--timeout=60000"])
        .args(QUIET)
        .args(is_root(&directory.join("probed.html")).then_some("--no-sandbox"))
        .arg(format!("--window-size={width},900"))
        .arg(format!("--user-data-dir={}", profile.display()))
        .arg(directory.join("probed.html"))
        .output()
        .expect("chromium must be on PATH: tests/lab/setup.sh installs it");
    _ = fs::remove_dir_all(profile);

    let dom = String::from_utf8_lossy(&output.stdout);
    let report = dom.rsplit_once("<output>").and_then(|(_, rest)| rest.split_once("</output>"));
    let (report, _) = report.unwrap_or_else(|| panic!("no report:\n{}", String::from_utf8_lossy(&output.stderr)));
    let report: Value = serde_json::from_str(report).unwrap();
    assert_eq!(report["errors"], serde_json::json!([]));
    report["value"].clone()
}

/// A new file belongs to the user who runs the test.
#[cfg(unix)]
fn is_root(created: &Path) -> bool {
    std::os::unix::fs::MetadataExt::uid(&fs::metadata(created).unwrap()) == 0
}

#[cfg(not(unix))]
fn is_root(_: &Path) -> bool {
    false
}
