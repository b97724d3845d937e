//! Small sources through the public API.

mod cache;
mod certainty;
mod definitions;
mod devices;
mod limits;
mod microsoft;
mod mutate;
mod preprocessor;
mod references;
mod soundness;

use opforge_scan::{Facts, Language, Options, Reference, Scan, Source, scan};
use std::fs;
use std::path::PathBuf;

struct Project(tempfile::TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// The extension gives the language. Headers are searched for in `first/` and then `second/`.
    fn source(&self, name: &str) -> Source {
        let language = match name.rsplit('.').next() {
            Some("c") => Language::C,
            Some("cu") => Language::Cuda,
            Some("sycl") => Language::Sycl,
            _ => Language::Cxx,
        };
        let include = vec![self.path("first"), self.path("second")];
        Source { path: self.path(name), language, include, ..Source::default() }
    }

    fn scan(&self, names: &[&str]) -> Scan {
        let sources: Vec<Source> = names.iter().map(|name| self.source(name)).collect();
        scan(&sources, &Options { cache_dir: None, threads: 1 })
    }
}

fn scan_one(source: Source) -> Facts {
    let facts = scan(&[source], &Options::default()).sources.remove(0);
    assert_eq!(facts.failure, None);
    facts
}

fn facts_of(name: &str, text: &str) -> Facts {
    scan_one(Project::new(&[(name, text)]).source(name))
}

/// Sorted, with signatures, and a `?` after each guess.
fn used(facts: &Facts) -> String {
    let show = |it: &Reference| format!("{}{}{}", it.name, it.signature, if it.certain { "" } else { "?" });
    let mut names: Vec<String> = facts.references.iter().map(show).collect();
    names.sort();
    names.join(" ")
}

fn uses(text: &str) -> String {
    used(&facts_of("a.cpp", text))
}

/// In order, without signatures, and a `?` after each guess.
fn defined(facts: &Facts) -> String {
    let names: Vec<_> =
        facts.definitions.iter().map(|it| format!("{}{}", it.name, if it.certain { "" } else { "?" })).collect();
    names.join(" ")
}

fn defines(text: &str) -> String {
    defined(&facts_of("a.cpp", text))
}
