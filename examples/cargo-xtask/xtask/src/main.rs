//! Builds the kernels from a description in Rust. `cargo xtask check` looks for Windows' link hazards instead.

use std::process::ExitCode;

use opforge::{Build, Event, Language, Library, Project, Severity};

fn project() -> Project {
    let ops = Library::new("ops")
        .sources(["ops/*.cpp"])
        .language(Language::Sycl)
        .std("c++17")
        .each("op-{stem}")
        .exports(["vectors_*"]);
    Project::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../kernels")).library(ops)
}

/// Errors come back from the build, so they are not shown here.
fn show(event: &Event) {
    match event {
        Event::Started(action) => eprintln!("{:>12} {}", action.kind.name(), action.subject),
        Event::Diagnostic(diagnostic) if diagnostic.severity != Severity::Error => eprintln!("{diagnostic}"),
        Event::Artifact(artifact) => println!("{}", artifact.path().display()),
        _ => {}
    }
}

fn main() -> Result<ExitCode, opforge::Error> {
    let build = Build::of(project()).build_dir(env!("VECTORS_KERNELS"));
    let success = match std::env::args().nth(1).as_deref() {
        None | Some("build") => build.run_with(show).map(|_| true)?,
        Some("check") => {
            let report = build.target("x86_64-pc-windows-msvc").dry_run(true).check()?;
            for edge in &report.edges {
                println!("{} uses {}", edge.from, edge.to);
            }
            for diagnostic in &report.diagnostics {
                eprintln!("{diagnostic}");
            }
            report.success()
        }
        Some(_) => {
            eprintln!("usage: cargo xtask [build|check]");
            false
        }
    };
    Ok(if success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
