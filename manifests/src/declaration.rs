//! One `[library.NAME]`, `[executable.NAME]` or `[import.NAME]`, before its globs are matched.

use std::sync::Arc;

use indexmap::IndexSet;
use opforge_base::group;

use crate::condition::Scope;
use crate::entries::Entry;
use crate::limits::Budget;
use crate::matrix::{self, Matrix};
use crate::problem::{Problem, Problems, suggest};
use crate::project::{Combination, Kind};
use crate::schema::{self, Schema};
use crate::span::Text;
use crate::table::Table;

pub(crate) struct Declaration {
    pub name: Text,
    /// `None` for a library, whose table says.
    pub kind: Option<Kind>,
    /// With a matrix, only the keys that all combinations share, and the `deps` of any.
    pub table: Table,
    /// Its `file.GLOB` tables. With a matrix they are in the variants.
    pub files: Vec<(Text, Table)>,
    /// One for each combination of its matrix.
    pub variants: Vec<Variant>,
    /// For an import, the keys that what was found sets for its users, unless they say otherwise.
    pub supplied: Table,
    /// Whether it takes part in this build, as far as that is known.
    pub reached: bool,
}

pub(crate) struct Variant {
    pub combination: Arc<Combination>,
    pub table: Table,
    pub files: Vec<(Text, Table)>,
}

/// The keys by which some sources are found and compiled.
#[derive(Clone, Copy)]
pub(crate) struct Keys<'a> {
    pub combination: Option<&'a Arc<Combination>>,
    pub table: &'a Table,
    pub files: &'a [(Text, Table)],
}

impl Declaration {
    pub(crate) fn new(name: Text, kind: Option<Kind>, table: Table) -> Self {
        Self { name, kind, table, files: Vec::new(), variants: Vec::new(), supplied: Table::default(), reached: true }
    }

    /// `None` if it is wholly under false conditions. `budget` bounds the copies that a matrix makes.
    pub(crate) fn read(
        name: &Text,
        (kind, schema): (Option<Kind>, Schema),
        entries: Vec<&Entry<'_>>,
        scope: &Scope,
        budget: &mut Budget,
        problems: &mut Problems,
    ) -> Option<Self> {
        if kind == Some(Kind::Import) {
            let mut table = Table::read(&entries, 2, schema, scope, problems);
            problems.take(check_variables(&table));
            table.make_public(&["include", "defines", "flags", "deps", "std"]);
            return table.exists.then(|| Self::new(name.clone(), kind, table));
        }
        let (axes, entries): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| matrix::is_axis(entry));
        let is_of_file = |entry: &&Entry<'_>| entry.path.len() > 3 && entry.path[2].value == "file";
        let (of_files, entries): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_of_file);
        let by_glob = group(of_files.into_iter().map(|entry| (entry.path[3].value.as_str(), entry)));
        let read = |scope: &Scope, problems: &mut Problems| {
            let table = Table::read(&entries, 2, schema, scope, problems);
            let file =
                |all: &Vec<&Entry<'_>>| (all[0].path[3].clone(), Table::read(all, 4, schema::FILE, scope, problems));
            (table, by_glob.values().map(file).filter(|(_, table)| table.exists).collect::<Vec<_>>())
        };
        let plain =
            |(table, files): (Table, _)| table.exists.then(|| Self { files, ..Self::new(name.clone(), kind, table) });

        let matrix = Matrix::read(&axes, scope, problems);
        if matrix.is_empty() {
            return plain(read(scope, problems));
        }
        for entry in &entries {
            problems.take(matrix.check_use(entry));
        }
        let combinations = problems.take(matrix.combinations()).unwrap_or_default();
        let mut scope = scope.clone();
        matrix.enter(None, &mut scope);
        if combinations.is_empty() {
            return plain(read(&scope, problems));
        }

        let shared: Vec<_> = entries.iter().copied().filter(|entry| matrix.tested_by(entry).is_none()).collect();
        let mut own = Self::new(name.clone(), kind, Table::read(&shared, 2, schema, &scope, problems));
        let entry_count = entries.len() + by_glob.values().map(Vec::len).sum::<usize>();
        for combination in combinations {
            matrix.enter(Some(&combination), &mut scope);
            let (mut table, mut files) = read(&scope, problems);
            let mut weight = entry_count * size_of::<Entry<'_>>();
            for table in files.iter_mut().map(|(_, table)| table).chain([&mut table]) {
                for text in table.items_mut() {
                    combination.fill(&mut text.value);
                }
                weight += table.weight("");
            }
            matrix.define(&combination, &mut table);
            if !budget.spend(weight, &name.span, problems) {
                return None;
            }
            own.variants.push(Variant { combination, table, files });
        }
        let mut seen = IndexSet::new();
        let deps = own.variants.iter().flat_map(|variant| variant.table.list("deps"));
        let deps = deps.filter(|text| seen.insert(&text.value)).cloned().collect();
        own.table.extract("deps", |_| true);
        own.table.append("deps", deps);
        Some(own)
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind.unwrap_or(match self.table.text("kind").map(|text| text.value.as_str()) {
            Some("static") => Kind::Static,
            Some("object") => Kind::Object,
            Some("module" | "python") => Kind::Module,
            Some("headers") => Kind::Headers,
            _ => Kind::Shared,
        })
    }

    /// Its own, or those of each combination.
    pub(crate) fn keys(&self) -> impl Iterator<Item = Keys<'_>> {
        let own =
            self.variants.is_empty().then_some(Keys { combination: None, table: &self.table, files: &self.files });
        let variants = self.variants.iter();
        own.into_iter().chain(variants.map(|it| Keys {
            combination: Some(&it.combination),
            table: &it.table,
            files: &it.files,
        }))
    }

    /// All that say how its sources are compiled.
    pub(crate) fn tables(&self) -> impl Iterator<Item = &Table> {
        self.keys().flat_map(|keys| keys.files.iter().map(|(_, table)| table).chain([keys.table]))
    }

    /// Other kinds ignore `each` and `buckets`, so that one `when….kind = "object"` folds a family.
    pub(crate) fn is_family(&self) -> bool {
        matches!(self.kind(), Kind::Shared | Kind::Module)
            && self.table.get("each").or(self.table.get("buckets")).is_some()
    }

    /// Whether some source could give its family a member of this name.
    pub(crate) fn may_have_member(&self, name: &str) -> bool {
        let fits = |template: &Text| {
            let (start, end) = (template.value.split('{').next(), template.value.rsplit('}').next());
            name.starts_with(start.unwrap_or("")) && name.ends_with(end.unwrap_or(""))
        };
        self.table.text("each").is_some_and(fits) || self.table.buckets().iter().any(|bucket| bucket.name.value == name)
    }
}

const TOOLKIT_VARIABLES: [&str; 5] = ["version", "major", "minor", "patch", "root"];

/// `{{toolkit.version}}` and its like stand for what was found, so something must be looked for.
fn check_variables(table: &Table) -> Result<(), Problem> {
    let has_version = ["toolkit", "pkg-config", "cmake"].iter().any(|key| table.get(key).is_some());
    for (key, _) in table.keys() {
        for Text { value, span } in table.text(key).into_iter().chain(table.list(key)) {
            for name in value.split("{{toolkit.").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0)) {
                let help = if !TOOLKIT_VARIABLES.contains(&name) {
                    suggest(name, TOOLKIT_VARIABLES)
                } else if table.text(key).is_some() || ["libs", "pkg-config", "targets", "components"].contains(&key) {
                    format!("`{key}` says what to look for, so it cannot use what was found")
                } else if !has_version && (name != "root" || table.get("root").is_none()) {
                    "add `toolkit`, `pkg-config` or `cmake`".to_owned()
                } else {
                    continue;
                };
                return Err(Problem::at(span, format!("`toolkit.{name}` has no value here")).help(help));
            }
        }
    }
    Ok(())
}
