//! A manifest's top-level tables, once their keys have been checked.

use camino::Utf8PathBuf;
use indexmap::IndexMap;

use crate::declaration::Declaration;
use crate::project::Kind;
use crate::span::{Span, Text};
use crate::table::Table;
use crate::tree::clean_path;

pub(crate) struct Sections {
    /// The place of what concerns them all.
    pub origin: Span,
    pub project: Table,
    /// With the chosen profile laid over them.
    pub defaults: Table,
    /// Whether that profile rests on `debug`.
    pub debug: bool,
    pub is_for_windows: bool,
    /// Whether `output` applies. A generator knows its program by the target's name.
    pub names_outputs: bool,
    pub install: Table,
    pub tests: Vec<(Text, Table)>,
    pub generators: Vec<(Text, Table)>,
    /// Where each generator has its directory.
    pub generated: Utf8PathBuf,
    /// `[sycl]` and its like, each key under its table's name.
    pub languages: Table,
    pub link: Table,
    pub diagnostics: Table,
    /// In the order they were written.
    pub declarations: Vec<Declaration>,
}

impl Sections {
    /// The names that a declaration depends on, each with whether it does so publicly.
    pub(crate) fn deps_of<'a>(&'a self, own: &'a Declaration) -> impl Iterator<Item = (&'a Text, bool)> {
        let defaults = self.defaults.list("deps");
        // What `[defaults]` depends on does not itself start from those dependencies.
        let is_exempt = own.kind == Some(Kind::Import) || defaults.iter().any(|text| text.value == own.name.value);
        let defaults = if is_exempt { &[] } else { defaults };
        let private = defaults.iter().chain(own.table.list("deps")).map(|text| (text, false));
        private.chain(own.table.list("public.deps").iter().map(|text| (text, true)))
    }

    /// A generator in `deps` stands for its directory in `include`. A target of the same name comes first.
    pub(crate) fn include_generators(&mut self) {
        let is_target = |name: &Text| self.declarations.iter().any(|it| it.name.value == name.value);
        let names = self.generators.iter().map(|(name, _)| (name.value.clone(), is_target(name)));
        let names: IndexMap<String, bool> = names.collect();
        if names.is_empty() {
            return;
        }
        let include = |own: &str, table: &mut Table| {
            for (from, to) in [("deps", "include"), ("public.deps", "public.include")] {
                let mut directories = table.extract(from, |text| {
                    names.get(&text.value).is_some_and(|is_target| !is_target || text.value == own)
                });
                for text in &mut directories {
                    text.value = clean_path(self.generated.join(&text.value).as_str()).into();
                }
                table.append(to, directories);
            }
        };
        include("", &mut self.defaults);
        for Declaration { name, table, variants, .. } in &mut self.declarations {
            include(&name.value, table);
            for variant in variants {
                include(&name.value, &mut variant.table);
            }
        }
    }
}
