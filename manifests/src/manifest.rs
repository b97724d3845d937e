//! A manifest whose keys have been checked, and whose globs have yet to be matched.

use camino::Utf8PathBuf;
use typed_arena::Arena;

use crate::document::Document;
use crate::facts::Fact;
use crate::imports::{self, Import, Supplied};
use crate::problem::{Assumption, Problem, Problems};
use crate::project::{Cycles, Kind, Project};
use crate::reach::{self, Goal, Reached};
use crate::sections::Sections;
use crate::trace::Trace;
use crate::tree::{Tree, Unmade};
use crate::value::values;
use crate::{Selection, format, includes, options, read_sections, targets, test_tables, variables};

/// On failure, each step returns every problem that it found.
pub struct Manifest {
    root: Utf8PathBuf,
    sections: Sections,
    problems: Problems,
}

impl Manifest {
    /// The files that it includes are added to `document`. `ask` is given each name such as `cuda.version` that a
    /// condition tests.
    pub fn read(
        document: &mut Document,
        selection: &Selection,
        ask: &mut dyn FnMut(&str) -> Fact,
        trace: &mut Trace,
    ) -> Result<Self, Vec<Problem>> {
        let (root, texts, mut problems) = (document.directory().to_owned(), Arena::new(), Problems::default());
        problems.syntax = selection.syntax;
        let mut entries = includes::parse(document, &texts, &mut Tree::new(&root, trace, &[]), &mut problems);
        format::check(&entries).map_err(|problem| vec![problem])?;
        problems.check()?;
        variables::fill_defaults(&mut entries, selection, document, &mut problems);
        let scope = options::resolve(&entries, selection, ask, trace, &mut problems);
        problems.check()?;
        variables::substitute(&mut entries, &scope, selection, document, &mut problems);
        problems.check()?;
        let sections = read_sections::read(&entries, document.origin(), selection, &scope, &mut problems);
        problems.check()?;
        Ok(Self { root, sections, problems })
    }

    /// The names of the shared libraries and modules, with a family's for its members.
    pub fn loadable_libraries(&self) -> Vec<String> {
        let loadable = self.sections.declarations.iter().filter(|it| matches!(it.kind(), Kind::Shared | Kind::Module));
        loadable.map(|declaration| declaration.name.value.clone()).collect()
    }

    /// What must be found and run before the `goal` can be built.
    pub fn reach(&mut self, goal: Goal<'_>, document: &Document, trace: &mut Trace) -> Result<Reached, Vec<Problem>> {
        let mut tree = Tree::new(&self.root, trace, &[]);
        let reached = reach::follow(&mut self.sections, goal, document, &mut tree, &mut self.problems);
        self.problems.check().map(|()| reached)
    }

    /// The conditions that rest on assumed facts, but for those of imports that [`Self::reach`] did not come to.
    pub fn assumptions(&self) -> impl Iterator<Item = &Assumption> {
        let is_reached =
            |name: &String| self.sections.declarations.iter().any(|it| it.reached && it.name.value == *name);
        self.problems.assumptions.iter().filter(move |assumption| assumption.import.as_ref().is_none_or(is_reached))
    }

    /// Whether the profile rests on `debug`.
    pub fn is_debug(&self) -> bool {
        self.sections.debug
    }

    /// Adds what was found for an import to what its table says.
    pub fn supply(&mut self, import: &Import, supplied: Supplied) {
        imports::supply(&mut self.sections.declarations[import.declaration], supplied);
    }

    /// The warnings and notes so far, which may explain why an import was looked for.
    pub fn take_remarks(&mut self) -> (Vec<Problem>, Vec<Problem>) {
        std::mem::take(&mut self.problems).into_remarks()
    }

    /// A glob in one of the directories that are `unmade` may match nothing.
    pub fn expand(self, document: &Document, unmade: &[Unmade], trace: &mut Trace) -> Result<Project, Vec<Problem>> {
        let Self { root, sections, mut problems } = self;
        let targets =
            targets::expand(&sections, &mut Tree::new(&root, trace, unmade), &mut problems).unwrap_or_default();
        problems.check()?;
        let tests = sections.tests.iter();
        let tests = tests
            .filter_map(|(name, table)| problems.take(test_tables::read(name, table, &targets, document)))
            .collect();
        let excluded = sections.install.list("exclude").iter();
        let not_installed =
            excluded.filter_map(|name| problems.take(targets::named(name, &targets))).flatten().collect();
        problems.check()?;
        let (warnings, notes) = problems.into_remarks();

        let text = |key| sections.project.text(key).map(|text| text.value.clone()).filter(|text| !text.is_empty());
        let cycles = match sections.link.text("cycles").map(|text| text.value.as_str()) {
            Some("merge") => Cycles::Merge,
            Some("error") => Cycles::Error,
            _ => Cycles::Link,
        };
        Ok(Project {
            name: text("name").unwrap_or_else(|| root.file_name().unwrap_or("project").to_owned()),
            version: text("version"),
            targets,
            link_flags: values(sections.defaults.list("link-flags")),
            cycles,
            infer: sections.link.switch("infer").unwrap_or(true),
            host_first: sections.link.switch("host-first").unwrap_or(true),
            debug: sections.debug,
            tests,
            not_installed,
            run_paths: sections.install.get("rpath").map(|_| values(sections.install.list("rpath"))),
            warnings,
            notes,
        })
    }

    /// The codes that `[diagnostics]` denies, and those that it allows.
    pub fn rules(&self) -> [&[crate::Spanned<String>]; 2] {
        ["deny", "allow"].map(|key| self.sections.diagnostics.list(key))
    }
}
