//! Follows the pages of docs/guides as a reader would, from an empty directory.

use std::path::Path;

use crate::support::*;

/// A fenced block after a line that ends in "`PATH`:" is saved there. In a `console` block, each line that starts with
/// `$ ` is run, and must print the lines under it. It must succeed, unless one of those is `(fails)`.
pub(crate) fn follow(project: &Project, guide: &str) {
    let page = std::fs::read_to_string(repository().join(format!("docs/guides/{guide}.md"))).unwrap();
    let parts: Vec<&str> = page.split("```").collect();
    let mut commands = 0;
    for pair in parts.chunks_exact(2) {
        let (language, block) = pair[1].split_once('\n').unwrap();
        if language == "console" {
            for step in format!("\n{block}").split("\n$ ").skip(1) {
                run(project, step);
                commands += 1;
            }
        } else if let Some(before) = pair[0].trim_end().strip_suffix("`:") {
            project.write(before.rsplit('`').next().unwrap(), block);
        }
    }
    assert_ne!(commands, 0, "{guide} has no commands");
}

/// Runs the first line of a `step`, with this build of opforge first on PATH.
fn run(project: &Project, step: &str) {
    let mut lines = step.lines();
    let line = lines.next().unwrap();
    let (failures, expected): (Vec<&str>, Vec<&str>) = lines.partition(|line| *line == "(fails)");
    let own = Path::new(OPFORGE).parent().unwrap();
    let script = format!("PATH=$0:$PATH; exec 2>&1; {line}");
    let run = Run::of(project.tool("bash").args(["-o", "pipefail", "-c", &script]).arg(own));
    let printed = run.expect(i32::from(!failures.is_empty())).stdout;
    for text in expected {
        assert!(printed.contains(text), "`{line}` did not print `{text}`:\n{printed}");
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn a_per_op_library_for_linux_and_windows() {
    let project = Project::new("");
    follow(&project, "per-op-library");

    // What the page says and does not show.
    assert!(project.execute(&project.root.join("dist/bin/app.exe"), &[]).contains("scale(3) = 30"));
    assert!(project.for_target(MSVC).output_of("app", &[]).contains("scale(3) = 30"));
}

#[test]
fn every_link_in_the_docs_leads_to_a_page_and_a_heading() {
    let anchor = |heading: &str| -> String {
        let kept = heading.trim().chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let mut pages = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| repository().join(name)).to_vec();
    for directory in ["docs", "docs/guides"].map(|name| repository().join(name)) {
        pages.extend(listing(&directory).iter().filter(|name| name.ends_with(".md")).map(|name| directory.join(name)));
    }
    let mut broken = Vec::new();
    for page in &pages {
        let text = std::fs::read_to_string(page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("http") && !link.contains(' ')) {
            let (path, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.parent().unwrap().join(path) };
            let has_heading = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line.trim_start_matches('#')) == fragment)
            };
            if !target.exists() || !fragment.is_empty() && !has_heading() {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(pages.len() > 20 && broken.is_empty(), "{broken:#?}");
}
