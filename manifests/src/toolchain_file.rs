//! A file that pins the tools, and with them the target.

use camino::Utf8Path;

use crate::document::Document;
use crate::entries::Parser;
use crate::problem::{Problem, Problems};
use crate::schema::{self, PROGRAMS};
use crate::span::Spanned;
use crate::table::Table;
use crate::tree::clean_path;
use crate::value::{assignments, values};
use crate::variables::Variables;

#[derive(Clone, Debug, Default)]
pub struct ToolchainFile {
    pub target: Option<Spanned<String>>,
    /// By key, a program with its arguments.
    pub programs: Vec<(&'static str, Vec<String>)>,
    /// For every compile.
    pub flags: Vec<String>,
    pub link_flags: Vec<String>,
    pub environment: Vec<(String, String)>,
}

impl ToolchainFile {
    pub fn read(document: &Document) -> Result<Self, Vec<Problem>> {
        let (mut problems, mut variables) = (Problems::default(), Variables::new(document));
        let mut entries = Parser::default().parse(document.text(), 0, &[], &mut problems);
        for entry in &mut entries {
            variables.fill(&mut entry.value, &mut problems);
        }
        let table = Table::read(&Vec::from_iter(&entries), 0, schema::TOOLCHAIN, &Default::default(), &mut problems);
        let environment = problems.take(assignments(table.list("env"))).unwrap_or_default();
        let absolute = |path: &str| document.directory().join(clean_path(path)).into_string();
        let programs = PROGRAMS.iter().map(|(key, _)| (*key, values(table.list(key))));
        let programs = programs.filter(|(_, words)| !words.is_empty()).map(|(key, mut words)| {
            // A launcher may come first.
            let paths = words.iter_mut().take_while(|word| !word.starts_with('-')).take(2);
            for word in paths.filter(|word| word.contains(['/', '\\']) && !word.starts_with('/')) {
                *word = absolute(word);
            }
            (key, words)
        });
        let sysroot = table.text("sysroot").map(|text| (absolute(&text.value), &text.span));
        if let Some((path, span)) = sysroot.as_ref().filter(|(path, _)| !Utf8Path::new(path).is_dir()) {
            problems.error(
                Problem::at(span, format!("there is no directory {path}")).help("paths are relative to this file"),
            );
        }
        problems.check()?;
        let sysroot = sysroot.map(|(path, _)| format!("--sysroot={path}"));
        Ok(Self {
            target: table.text("target").cloned(),
            programs: programs.collect(),
            flags: sysroot.into_iter().chain(values(table.list("flags"))).collect(),
            link_flags: values(table.list("link-flags")),
            environment,
        })
    }
}
