//! `init --from`: a manifest for the targets of an existing build.

mod left_out;
mod settings;
mod suite;
mod tables;

use std::collections::BTreeSet;
use std::fmt::Write;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use opforge_linkage::Kind;
use rustc_hash::FxHashSet;

use super::evidence::Evidence;
use super::project::Project;
use super::read::stem;
use super::text_of;
use opforge_planner::toml_text::{list, quoted};
use settings::{Entry, cmakes_own, lines};

/// The result of `ExistingBuild::draft_manifest`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draft {
    /// The text of an `opforge.toml`.
    pub manifest: String,
    /// What the build has and the manifest lacks, a sentence for each kind.
    pub left_out: Vec<String>,
}

struct Drafter<'a> {
    project: &'a Project,
    /// Where the manifest goes.
    folder: &'a Utf8Path,
    /// By target.
    names: Vec<String>,
    /// The sources and headers that are made in the build directory.
    generated: BTreeSet<Utf8PathBuf>,
    /// Those of CMake's own macros that any source or header mentions.
    mentioned: FxHashSet<String>,
    /// Whether some header is in two of a source's include folders.
    has_rival_headers: bool,
}

pub(crate) fn draft(project: &Project, folder: &Utf8Path) -> Draft {
    let drafter = Drafter::new(project, folder);
    let mut text = format!("[project]\nname = {}\n", quoted(&project.name));
    text.extend(project.version.iter().map(|version| format!("version = {}\n", quoted(version))));
    let (defaults, tables) = drafter.tables();
    if !defaults.is_empty() {
        let _ = write!(text, "\n[defaults]\n{}", lines("", &defaults));
    }
    for table in &tables {
        let section = if project.targets[table.targets[0]].kind == Kind::Executable { "executable" } else { "library" };
        let _ = write!(text, "\n[{section}.{}]\n{}", key(&table.name), lines("", &table.heading));
        let sources = drafter.patterns(table.sources.iter().map(|(source, _)| source));
        text.extend((!sources.is_empty()).then(|| format!("sources = {}\n", list(sources.iter().map(String::as_str)))));
        text += &lines("", &table.entries);
        let mut apart = IndexMap::<&Vec<Entry>, Vec<&Utf8PathBuf>>::new();
        table.sources.iter().for_each(|(source, own)| apart.entry(own).or_default().push(source));
        for (own, sources) in apart {
            text.extend(
                drafter.patterns(sources.into_iter()).iter().map(|it| lines(&format!("file.{}.", quoted(it)), own)),
            );
        }
    }
    let tests = suite::find(project);
    let mut taken = FxHashSet::default();
    for (name, (target, arguments)) in tests.iter().filter_map(|(name, test)| Some((name, test.as_ref()?))) {
        let name = unused(&mut taken, plain(name));
        let run = (name != drafter.names[*target]).then(|| Entry::new("run", &drafter.names[*target]));
        let entries: Vec<Entry> = run.into_iter().chain(arguments.iter().map(|it| Entry::new("args", it))).collect();
        let _ = write!(text, "\n[test.{}]\n{}", key(&name), lines("", &entries));
    }
    let left_out = drafter.left_out(tests.iter().filter(|(_, test)| test.is_none()).map(|(name, _)| name).collect());
    Draft { manifest: text, left_out }
}

impl<'a> Drafter<'a> {
    fn new(project: &'a Project, folder: &'a Utf8Path) -> Self {
        let evidence = Evidence::scan(project, project.platform);
        let read = |compile: usize| evidence.indices[compile].iter().flat_map(|&index| &evidence.included[index]);
        let read = |compile: usize| read(compile).filter_map(|file| Utf8Path::from_path(file));
        let files: IndexSet<&Utf8Path> = (0..project.compiles.len()).flat_map(read).collect();
        let mut mentioned = FxHashSet::default();
        for text in files.iter().filter_map(|file| text_of(file)) {
            let words = text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
            mentioned.extend(words.filter_map(cmakes_own).map(str::to_owned));
        }
        let missing =
            evidence.native.scan.sources.iter().flat_map(|facts| &facts.missing_includes).filter(|it| !it.system);
        let missing: FxHashSet<&str> = missing.map(|header| &*header.name).collect();
        let awaited = project.generated.iter().filter(|file| missing.iter().any(|name| file.ends_with(name)));
        let inputs = project.compiles.iter().filter(|it| it.language.is_some()).map(|it| &it.source).chain(awaited);
        let is_inside = |file: &&Utf8Path| file.starts_with(&project.directory) && project.directory != project.root;
        let generated = files.iter().copied().chain(inputs.map(Utf8PathBuf::as_path));
        let generated = generated.filter(|file| is_inside(file) || project.generated.contains(*file));

        let mut seen = FxHashSet::default();
        let has_rival_headers = project.compiles.iter().enumerate().any(|(index, compile)| {
            let folders = &compile.preprocessing.include;
            let names = read(index).flat_map(|file| folders.iter().filter_map(|folder| file.strip_prefix(folder).ok()));
            let mut names = names.filter(|name| seen.insert((folders, *name)));
            names.any(|name| folders.iter().filter(|folder| folder.join(name).is_file()).count() > 1)
        });
        Self {
            project,
            folder,
            names: names(project),
            generated: generated.map(Into::into).collect(),
            mentioned,
            has_rival_headers,
        }
    }

    /// As the manifest names it: relative if it belongs to the project, so that the two can move together.
    fn path(&self, path: &Utf8Path) -> String {
        let belongs =
            |path: &Utf8Path| path.starts_with(&self.project.root) || path.starts_with(&self.project.directory);
        let ups = self.folder.ancestors().take_while(|up| *up == self.folder || belongs(up));
        let relative =
            ups.enumerate().find_map(|(ups, base)| Some("../".repeat(ups) + path.strip_prefix(base).ok()?.as_str()));
        let text = relative.unwrap_or_else(|| path.to_string());
        if text.is_empty() {
            ".".to_owned()
        } else if cfg!(windows) {
            text.replace('\\', "/")
        } else {
            text
        }
    }

    /// Globs where they take several sources and no other file.
    fn patterns<'b>(&self, sources: impl Iterator<Item = &'b Utf8PathBuf>) -> Vec<String> {
        let mut groups = IndexMap::<_, Vec<&Utf8PathBuf>>::new();
        sources.for_each(|source| groups.entry((source.parent(), source.extension())).or_default().push(source));
        let literal = |path: &Utf8Path| {
            self.path(path)
                .chars()
                .map(|it| if "*?[{".contains(it) { format!("[{it}]") } else { it.into() })
                .collect::<String>()
        };
        let found = groups.into_iter().flat_map(|((folder, extension), sources)| {
            let present = folder.iter().flat_map(|folder| folder.read_dir_utf8()).flatten().flatten();
            let present: BTreeSet<_> =
                present.map(|it| it.into_path()).filter(|it| it.extension() == extension).collect();
            let is_whole = sources.len() > 1 && present.iter().eq(sources.iter().copied().collect::<BTreeSet<_>>());
            match folder.zip(extension).filter(|(folder, _)| is_whole && !folder.starts_with(&self.project.directory)) {
                Some((folder, extension)) => {
                    vec![format!("{}/*.{extension}", literal(folder)).trim_start_matches("./").to_owned()]
                }
                None => sources.into_iter().map(|source| literal(source)).collect(),
            }
        });
        found.collect()
    }
}

/// Each table names its file, so a target takes its file's name where that is free.
fn names(project: &Project) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let wish = |target: &super::project::Target| {
        plain(if target.kind == Kind::Object { &target.name } else { stem(&target.file) })
    };
    let mut order: Vec<usize> = (0..project.targets.len()).collect();
    order.sort_by_key(|&index| {
        (wish(&project.targets[index]) != project.targets[index].name, project.targets[index].kind == Kind::Static)
    });
    let mut names = vec![String::new(); order.len()];
    for index in order {
        let target = &project.targets[index];
        names[index] = Some(wish(target))
            .filter(|name| taken.insert(name.clone()))
            .unwrap_or_else(|| unused(&mut taken, plain(&target.name)));
    }
    names
}

fn unused(taken: &mut FxHashSet<String>, wish: String) -> String {
    let mut wishes = [wish.clone()].into_iter().chain((2..).map(|number| format!("{wish}-{number}")));
    wishes.find(|name| name != "when" && taken.insert(name.clone())).unwrap_or_default()
}

fn plain(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric() && !"_-+.".contains(character), "-")
}

fn key(name: &str) -> String {
    if name.contains(['+', '.']) { quoted(name) } else { name.to_owned() }
}
