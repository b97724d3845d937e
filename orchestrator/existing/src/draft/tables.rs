//! Turns targets into a manifest's tables, and says each thing once: in a family, in `[defaults]` or under `public`.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use indexmap::{IndexMap, IndexSet};
use opforge_base::{ByNode, NodeId, ti_vec};
use opforge_linkage::Kind;
use opforge_manifests::draft::unused_name;
use opforge_toolchains::{Abi, Language};

use super::Drafter;
use super::paths::CONFIGURED;
use super::settings::{Entry, is_cmakes_pch};
use crate::project::{ExternalLibrary, Target};

/// Fewer libraries than this read better as tables of their own.
const SMALLEST_FAMILY: usize = 3;
/// CMake links every binary for Windows with these, and so does opforge.
const STANDARD_LIBRARIES: &str = "kernel32 user32 gdi32 winspool shell32 ole32 oleaut32 uuid comdlg32 advapi32";
/// The keys that say what one library is, and so never go to `[defaults]`.
const OWN_KEYS: [&str; 4] = ["exports", "output", "soversion", "public.include"];

#[derive(Default)]
pub(super) struct Table {
    pub name: String,
    /// One, or the members of a family.
    pub targets: Vec<NodeId>,
    /// `kind` and `each`, which come before the sources.
    pub heading: Vec<Entry>,
    /// Each with what it has beyond `entries`.
    pub sources: Vec<(Utf8PathBuf, Vec<Entry>)>,
    pub entries: Vec<Entry>,
    languages: IndexSet<Language>,
    links: IndexSet<NodeId>,
}

/// The entries that all of `holders` have, or are not reached by.
fn common<'a>(holders: impl Iterator<Item = (&'a Vec<Entry>, Vec<Language>)> + Clone) -> Vec<Entry> {
    let all: IndexSet<&Entry> = holders.clone().flat_map(|(entries, _)| entries).collect();
    let is_common = |entry: &&Entry| {
        holders.clone().all(|(own, languages)| own.contains(entry) || !languages.iter().any(|it| entry.reaches(*it)))
    };
    all.into_iter().filter(is_common).cloned().collect()
}

impl Drafter<'_> {
    /// With the entries of `[defaults]`.
    pub(super) fn tables(&self) -> (Vec<Entry>, Vec<Table>) {
        let mut tables = self.families(self.project.targets.keys().map(|target| self.table(target)).collect());
        let compiling = tables.iter().filter(|table| !table.sources.is_empty());
        let mut defaults = common(compiling.map(|table| (&table.entries, table.languages.iter().copied().collect())));
        let is_repeated = |entry: &Entry| tables.iter().filter(|table| table.entries.contains(entry)).count() > 1;
        defaults.retain(|entry| is_repeated(entry) && !OWN_KEYS.contains(&&*entry.key) && self.may_move(entry));
        for table in &mut tables {
            table.entries.retain(|entry| !defaults.contains(entry));
        }
        let users: Vec<Vec<usize>> = (0..tables.len()).map(|table| users(&tables, table)).collect();
        self.publish(&mut tables, &users);
        self.add_deps(&mut tables, &users);
        (defaults, tables)
    }

    fn table(&self, index: NodeId) -> Table {
        let (project, target) = (self.project, &self.project.targets[index]);
        let compiles = target.compiles.iter().map(|&index| (index, &project.compiles[index]));
        let compiles = compiles.filter(|(_, compile)| !is_cmakes_pch(&compile.source));
        let source = |(index, it): (usize, &crate::project::Compile)| {
            Some((it.source.clone(), self.settings(index, it.language?), it.language?))
        };
        let mut sources: Vec<_> = compiles.filter_map(source).collect();
        // A flag that the sources of one language have is said once for that language.
        let shared =
            |sources: &[(_, Vec<Entry>, Language)]| common(sources.iter().map(|(_, own, it)| (own, vec![*it])));
        let everywhere = shared(&sources);
        for (_, own, language) in &mut sources {
            let key = match language {
                Language::C => "c.flags",
                Language::Cxx => "cxx.flags",
                _ => continue,
            };
            let apart = own.iter_mut().filter(|entry| entry.key == "flags" && !everywhere.contains(entry));
            for entry in apart {
                entry.key = key.to_owned();
            }
        }
        let mut entries = shared(&sources);
        let languages = sources.iter().map(|(.., language)| *language).collect();
        let rest =
            |own: Vec<Entry>| {
                let own = own.into_iter().filter(|entry| !entries.contains(entry) && entry.key != "pch");
                own.map(|it| {
                    if ["c.flags", "cxx.flags"].contains(&&*it.key) { Entry { key: "flags".into(), ..it } } else { it }
                })
                .collect()
            };
        let sources = sources.into_iter().map(|(path, own, _)| (path, rest(own)));
        let sources = sources.collect();

        let absorbs = target.links.iter().any(|link| project.targets[link.target].kind == Kind::Static);
        let hides = entries.iter_mut().find(|entry| entry.words == ["-fvisibility=hidden"] && entry.key == "flags");
        if let Some(hides) = hides.filter(|_| target.kind == Kind::Shared && !absorbs && !project.platform.is_windows())
        {
            *hides = Entry::new("exports", "annotated");
        } else if target.kind == Kind::Shared && project.platform.is_windows() && self.exports_only_marks(index) {
            entries.push(Entry::new("exports", "annotated"));
        }
        if self.outputs[index] != self.names[index] && target.kind != Kind::Object {
            entries.push(Entry::new("output", &self.outputs[index]));
        }
        let version = target.soname.as_ref().and_then(|soname| soname.split_once(".so."));
        entries.extend(version.filter(|_| target.kind == Kind::Shared).map(|(_, it)| Entry::new("soversion", it)));
        for directory in self.public_directories(index) {
            entries.retain(|entry| *entry != Entry::new("include", &directory) || !self.may_move(entry));
            entries.push(Entry::new("public.include", directory));
        }
        let outside = target.outside.iter().filter_map(|library| self.library(library));
        let mut flags = self.link_flags(target).map(|flag| self.text(&flag, None)).chain(outside).peekable();
        entries.extend(flags.peek().is_some().then(|| Entry { key: "link-flags".to_owned(), words: flags.collect() }));

        let mut uses =
            project.targets.iter().flat_map(|user| &user.links).filter(|link| link.target == index).peekable();
        let kind = match target.kind {
            Kind::Static if uses.peek().is_some() && uses.all(|link| link.is_whole) => Some("object"),
            Kind::Static => Some("static"),
            Kind::Object => Some("object"),
            Kind::Module => Some("module"),
            _ => None,
        };
        let (heading, links) =
            (kind.map(|kind| Entry::new("kind", kind)), target.links.iter().map(|link| link.target).collect());
        Table {
            name: self.names[index].clone(),
            targets: vec![index],
            heading: Vec::from_iter(heading),
            sources,
            entries,
            languages,
            links,
        }
    }

    fn exports_only_marks(&self, index: NodeId) -> bool {
        let (target, evidence) = (&self.project.targets[index], &self.evidence);
        let facts = self.project.absorbed(index).filter_map(|compile| evidence.native_facts(compile));
        let has_marks = facts.flat_map(|facts| &facts.definitions).any(|definition| definition.dllexport);
        has_marks
            && !target.has_export_all_flag()
            && !target.windows.exports_all
            && target.windows.definitions.is_empty()
    }

    /// The directories from which the build installs headers that a library reads.
    fn public_directories(&self, index: NodeId) -> IndexSet<String> {
        let project = self.project;
        let is_library = matches!(project.targets[index].kind, Kind::Shared | Kind::Static);
        let mut directories = IndexSet::new();
        for file in project.absorbed(index).filter(|_| is_library).flat_map(|compile| self.files_of(compile)) {
            let Some(name) = project.installed.get(file).filter(|name| file.ends_with(name)) else { continue };
            let Some(directory) = file.ancestors().nth(name.components().count()) else { continue };
            let producer =
                super::generators::producer(project, file).and_then(|producer| self.generators.get(&producer));
            directories.insert(match (producer, self.in_build(directory)) {
                (Some(name), _) => self.below(name, directory),
                (None, Some(_)) => self.below(CONFIGURED, directory),
                (None, None) => self.path(directory),
            });
        }
        directories
    }

    /// As a link flag. `None` for one that every link has.
    fn library(&self, library: &ExternalLibrary) -> Option<String> {
        let name = library.name.as_str();
        let is_standard = self.project.platform.is_windows() && STANDARD_LIBRARIES.split(' ').any(|it| it == name);
        if is_standard || ["sycl", "stdc++"].contains(&name) || name.starts_with("cuda") && library.is_system {
            return None;
        }
        // For another platform, its path is that of Linux's library.
        Some(if self.is_crossed { self.library_by_name(name) } else { self.path(library.word.as_ref()) })
    }

    fn library_by_name(&self, name: &str) -> String {
        if self.project.platform.abi == Abi::Msvc { format!("{name}.lib") } else { format!("-l{name}") }
    }

    /// Less those that only repeat how its sources are compiled.
    fn link_flags(&self, target: &Target) -> impl Iterator<Item = String> {
        let compiled: IndexSet<&String> =
            target.compiles.iter().flat_map(|&it| self.project.compiles[it].words()).collect();
        let is_repeated =
            move |flag: &&String| compiled.contains(flag) && !["-pthread", "-fopenmp"].contains(&flag.as_str());
        let is_implied = |flag: &&String| {
            ["-O", "-D", "-g", "-W", "-fsycl", "-std", "--target"].iter().any(|start| flag.starts_with(start))
                && !flag.starts_with("-Wl,")
        };
        target
            .link_flags
            .iter()
            .filter(move |flag| !is_repeated(flag) && !is_implied(flag) && *flag != "-Wl,-O1")
            .cloned()
    }

    /// Joins the shared libraries of one source each that differ only in their names.
    fn families(&self, tables: ByNode<Table>) -> Vec<Table> {
        let template = |table: &Table| {
            let [(source, _)] = &table.sources[..] else { return None };
            let (before, after) = table.name.rsplit_once(source.file_stem()?)?;
            (self.project.targets[table.targets[0]].kind == Kind::Shared).then(|| format!("{before}{{stem}}{after}"))
        };
        let templates: ByNode<Option<String>> = tables.iter().map(template).collect();
        // What they link and what links them must agree too, apart from each other.
        let neighbours = tables.keys().map(|index| {
            let others =
                |all: Vec<NodeId>| BTreeSet::from_iter(all.into_iter().filter(|&it| templates[it] != templates[index]));
            [
                others(tables[index].links.iter().copied().collect()),
                others(users(&tables.raw, index.into()).into_iter().map(NodeId::from).collect()),
            ]
        });
        let neighbours: Vec<_> = neighbours.collect();
        let mut groups = IndexMap::<_, Vec<Table>>::new();
        for ((table, template), neighbours) in tables.into_iter().zip(templates).zip(neighbours) {
            let key = template.map(|template| (template, table.entries.clone(), neighbours));
            groups.entry(key.ok_or(table.targets[0])).or_default().push(table);
        }
        let mut taken = self.names.iter().cloned().collect();
        let fold = |(key, members): (Result<(String, _, _), _>, Vec<Table>)| {
            let Some((template, entries, _)) = key.ok().filter(|_| members.len() >= SMALLEST_FAMILY) else {
                return members;
            };
            let preferred = template.replace("{stem}", "").trim_matches(['-', '_', '.']).to_owned();
            let preferred = if preferred.is_empty() { "family".to_owned() } else { preferred };
            let name = unused_name(&mut taken, &preferred, None);
            let mut family = Table { name, heading: vec![Entry::new("each", template)], entries, ..Table::default() };
            // A family exports only what the project imports, unless it is told otherwise.
            if !family.entries.iter().any(|entry| entry.key == "exports") {
                family.entries.push(Entry::new("exports", "all"));
            }
            for member in members {
                family.targets.extend(member.targets);
                family.sources.extend(member.sources);
                family.languages.extend(member.languages);
                family.links.extend(member.links);
            }
            family.links.retain(|target| !family.targets.contains(target));
            vec![family]
        };
        groups.into_iter().flat_map(fold).collect()
    }

    /// Moving an include directory changes the order of the search.
    fn may_move(&self, entry: &Entry) -> bool {
        entry.key != "include" || !self.has_shadowed_headers
    }

    /// Makes `public` each include directory and define that a library has in common with all its users.
    fn publish(&self, tables: &mut [Table], users: &[Vec<usize>]) {
        let original: Vec<Vec<Entry>> = tables.iter().map(|table| table.entries.clone()).collect();
        let mut order: Vec<usize> = (0..tables.len()).filter(|&table| !users[table].is_empty()).collect();
        order.sort_by_key(|&table| std::cmp::Reverse(users[table].len()));
        for table in order {
            let is_shared = |entry: &Entry| {
                ["include", "defines"].contains(&entry.key.as_str())
                    && self.may_move(entry)
                    && users[table].iter().all(|&user| original[user].contains(entry))
            };
            let (public, own): (Vec<_>, Vec<_>) =
                std::mem::take(&mut tables[table].entries).into_iter().partition(is_shared);
            let is_given = |entry: &Entry| {
                let as_public = Entry { key: "public.include".to_owned(), words: entry.words.clone() };
                public.contains(entry) || entry.key == "include" && self.may_move(entry) && own.contains(&as_public)
            };
            for &user in &users[table] {
                tables[user].entries.retain(|entry| !is_given(entry));
            }
            let public = public.into_iter().map(|entry| Entry { key: format!("public.{}", entry.key), ..entry });
            tables[table].entries = own.into_iter().chain(public).collect();
        }
    }

    /// A link line has all that is passed on, so a shared library that all of a table's users link too is public.
    fn add_deps(&self, tables: &mut [Table], users: &[Vec<usize>]) {
        let mut table_of: ByNode<usize> = ti_vec![0; self.project.targets.len()];
        for (index, table) in tables.iter().enumerate() {
            for &target in &table.targets {
                table_of[target] = index;
            }
        }
        let public = |table: usize| -> IndexSet<NodeId> {
            let is_public = |target: &NodeId| {
                self.project.targets[*target].kind == Kind::Shared
                    && !users[table].is_empty()
                    && users[table].iter().all(|&user| tables[user].links.contains(target))
            };
            tables[table].links.iter().copied().filter(is_public).collect()
        };
        let public: Vec<IndexSet<NodeId>> = (0..tables.len()).map(public).collect();
        for index in 0..tables.len() {
            let links = &tables[index].links;
            // What is public here must stay so, by way of another that is.
            let is_passed_on = |target: &NodeId| {
                let is_way = |way: &&NodeId| public[index].contains(*way) || !public[index].contains(target);
                links.iter().filter(is_way).any(|&way| {
                    public[table_of[way]].contains(target) && !users[table_of[way]].contains(&table_of[*target])
                })
            };
            let entries = links.iter().filter(|target| !is_passed_on(target)).map(|&target| {
                let table = &tables[table_of[target]];
                let is_public = public[index].contains(&target);
                let is_whole =
                    table.targets.iter().all(|it| links.contains(it) && public[index].contains(it) == is_public);
                Entry::new(
                    if is_public { "public.deps" } else { "deps" },
                    if is_whole { &table.name } else { &self.names[target] },
                )
            });
            let entries: IndexSet<Entry> = entries.collect();
            tables[index].entries.extend(entries);
        }
    }
}

fn users(tables: &[Table], table: usize) -> Vec<usize> {
    let links = |user: &usize| tables[table].targets.iter().any(|target| tables[*user].links.contains(target));
    (0..tables.len()).filter(links).collect()
}
