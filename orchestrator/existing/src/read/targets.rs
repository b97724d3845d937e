//! Joins the compiles and links that the steps run into targets, by the files that they pass to each other.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use opforge_base::paths::normalise;
use opforge_base::{ByNode, NodeId};
use opforge_linkage::Kind;
use opforge_manifests::draft::unused_name;
use opforge_toolchains::{Abi, Arch, HeaderReport};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{Call, Calls};
use super::compile::{self, has_extension, is_source};
use super::link::{self, Linked, stem};
use super::{Step, target_in};
use crate::project::{Compile, CustomCommand, Link, OnWindows, PRIVATE_DIRECTORY, Project, Target};

/// Gives each file one path. Directories are resolved, each once, and a file that is a link stays one.
#[derive(Default)]
pub(super) struct PathResolver(FxHashMap<Utf8PathBuf, Utf8PathBuf>);

impl PathResolver {
    pub(super) fn file(&mut self, path: &Utf8Path) -> Utf8PathBuf {
        match (path.parent(), path.file_name()) {
            (Some(directory), Some(name)) => self.directory(directory).join(name),
            _ => self.directory(path).clone(),
        }
    }

    fn directory(&mut self, path: &Utf8Path) -> &Utf8PathBuf {
        self.0.entry(path.to_owned()).or_insert_with(|| normalise(path.as_ref()).unwrap_or_else(|_| path.to_owned()))
    }
}

struct Gatherer<'a> {
    project: &'a mut Project,
    resolver: PathResolver,
    /// By object.
    compiles: FxHashMap<Utf8PathBuf, usize>,
    /// By each name of its file.
    targets: FxHashMap<Utf8PathBuf, NodeId>,
    /// By target.
    links: ByNode<Linked>,
    /// By output, the steps that are neither.
    others: FxHashMap<Utf8PathBuf, &'a Step>,
}

pub(super) fn gather(project: &mut Project, steps: &[Step], resolver: PathResolver) {
    let mut gatherer = Gatherer {
        project,
        resolver,
        compiles: FxHashMap::default(),
        targets: FxHashMap::default(),
        links: ByNode::new(),
        others: FxHashMap::default(),
    };
    for step in steps {
        gatherer.step(step);
    }
    for (target, linked) in std::mem::take(&mut gatherer.links).into_iter_enumerated() {
        gatherer.connect(target, &linked);
    }
    gatherer.keep_unlinked();
    gatherer.project.generated = gatherer.others.into_keys().collect();

    let mut names = FxHashSet::default();
    // Meson's `both_libraries` gives two targets one name.
    let (archives, others): (Vec<_>, Vec<_>) = project.targets.iter_mut().partition(|it| it.kind == Kind::Static);
    for target in others.into_iter().chain(archives) {
        let other = (target.kind == Kind::Static).then(|| format!("{}-static", target.name));
        target.name = unused_name(&mut names, &target.name, other);
    }
}

impl<'a> Gatherer<'a> {
    fn step(&mut self, step: &'a Step) {
        let Calls { calls, files, definitions, exports_all } = Calls::of(step, &self.project.directory);
        let outputs: Vec<Utf8PathBuf> = step.outputs.iter().map(|path| self.resolver.file(path)).collect();
        let mut links = IndexMap::<Utf8PathBuf, (Linked, Vec<Compile>)>::new();
        for call in &calls {
            let Some(invocation) = compile::read(call) else { continue };
            if invocation.only_compiles {
                self.note_platform(call, invocation.compiles.len());
                let report = invocation.depfile.map(HeaderReport::Depfile);
                let headers = report.and_then(|report| {
                    report.parse_in(call.directory.as_ref(), &std::fs::read(report.path()).ok()?).ok()
                });
                let headers =
                    headers.into_iter().flatten().filter_map(|path| Some(call.directory.join(path.to_str()?)));
                let inputs: Vec<Utf8PathBuf> = step.inputs.iter().chain(&files).cloned().chain(headers).collect();
                for compile in invocation.compiles {
                    let beside = || call.directory.join(format!("{}.o", compile.source.file_stem().unwrap_or("")));
                    let object = self.resolver.file(&invocation.output.clone().unwrap_or_else(beside));
                    if has_extension(&object, "o obj") && !self.compiles.contains_key(&object) {
                        let (object, inputs) = (Some(object), inputs.clone());
                        self.add(Compile { object, inputs, is_stale: step.is_stale, ..compile });
                    }
                }
            } else if let Some(linked) = link::read(call, step.target.is_some()) {
                match links.entry(self.resolver.file(&linked.output)) {
                    // A long list of members is added in several calls.
                    indexmap::map::Entry::Occupied(first) => first.into_mut().0.inputs.extend(linked.inputs),
                    indexmap::map::Entry::Vacant(entry) => _ = entry.insert((linked, invocation.compiles)),
                }
            }
        }
        // To keep a link line short, CMake may first put the objects into an archive of no other use.
        let bundle = links.keys().position(|file| file.file_name() == Some("objects.a") && !outputs.contains(file));
        let bundle = bundle.and_then(|index| links.shift_remove_index(index)).map(|(_, (linked, _))| linked.inputs);
        for (file, (mut linked, sources)) in links {
            let is_declared = outputs.contains(&file);
            let declared = step.target.clone().filter(|_| is_declared);
            let Some(kind) = declared.as_ref().map(|(_, kind)| *kind).or(linked.kind) else { continue };
            if step.target.is_some() && !is_declared || linked.inputs.is_empty() && bundle.is_none() {
                continue;
            }
            if let Some(bundle) = &bundle {
                linked.inputs.retain(|(word, _)| !word.ends_with("objects.a"));
                linked.inputs.splice(..0, bundle.iter().cloned());
            }
            if has_extension(&file, "dll exe") && self.project.platform.abi == Abi::Linux {
                self.project.platform.abi = Abi::Mingw;
            }
            let import_library = linked.import_library.as_ref().map(|path| self.resolver.file(path));
            for name in import_library.into_iter().chain([file.clone()]) {
                self.targets.insert(name, self.project.targets.next_key());
            }
            let definitions = linked.definitions.iter().chain(&definitions).filter(|path| !is_merged(path));
            let windows =
                OnWindows { exports_all, definitions: definitions.cloned().collect(), ..OnWindows::default() };
            let compiles = sources.into_iter().map(|compile| self.add(compile)).collect();
            let name = declared.map_or_else(|| stem(&file).to_owned(), |(name, _)| name);
            let link_flags = std::mem::take(&mut linked.flags);
            let (is_optional, soname) = (step.is_optional, linked.soname.take());
            self.project.targets.push(Target {
                compiles,
                link_flags,
                soname,
                windows,
                is_optional,
                ..Target::new(name, kind, file)
            });
            self.links.push(linked);
        }
        let is_other = |file: &Utf8PathBuf| !self.compiles.contains_key(file) && !self.targets.contains_key(file);
        let outputs: IndexSet<Utf8PathBuf> = outputs.into_iter().filter(is_other).collect();
        self.others.extend(outputs.iter().map(|file| (file.clone(), step)));
        if !outputs.is_empty() && step.target.is_none() {
            self.add_custom_command(step, outputs.into_iter().collect());
        }
    }

    fn add_custom_command(&mut self, step: &Step, outputs: Vec<Utf8PathBuf>) {
        let inputs: Vec<Utf8PathBuf> = step.inputs.iter().map(|path| self.resolver.file(path)).collect();
        let commands = &mut self.project.custom_commands;
        // In a Makefile, each output but the first has a rule of its own that only touches it.
        let is_secondary = step.lines.iter().all(|line| line.contains(" -E touch_nocreate "));
        match commands.last_mut().filter(|last| is_secondary && inputs.contains(&last.outputs[0])) {
            Some(primary) => primary.outputs.extend(outputs),
            None => commands.push(CustomCommand { outputs, inputs, lines: step.lines.clone() }),
        }
    }

    fn add(&mut self, mut compile: Compile) -> usize {
        compile.source = self.resolver.file(&compile.source);
        let directories =
            compile.preprocessing.include.iter().map(|directory| self.resolver.directory(directory).clone());
        compile.preprocessing.include = directories.collect::<IndexSet<_>>().into_iter().collect();
        self.compiles.extend(compile.object.clone().map(|object| (object, self.project.compiles.len())));
        self.project.compiles.push(compile);
        self.project.compiles.len() - 1
    }

    fn note_platform(&mut self, call: &Call, sources: usize) {
        let (platform, tool) = (&mut self.project.platform, call.tool());
        let named = call.words.iter().find_map(|word| word.strip_prefix("--target="));
        if let Some(named) = named.and_then(|triple| opforge_toolchains::Target::parse(triple).ok()) {
            *platform = named;
        } else if compile::is_microsoft(call) || call.words.iter().any(|word| word.starts_with("--dependent-lib=")) {
            platform.abi = Abi::Msvc;
        } else if tool.contains("mingw")
            || cfg!(windows) && sources > 0 && (tool.contains("g++") || tool.contains("gcc"))
        {
            platform.abi = Abi::Mingw;
        }
        if tool.starts_with("aarch64") {
            platform.arch = Arch::Aarch64;
        }
    }

    fn connect(&mut self, index: NodeId, linked: &Linked) {
        let mut compiles: IndexSet<usize> = self.project.targets[index].compiles.iter().copied().collect();
        let (mut links, mut outside) = (IndexMap::<NodeId, bool>::new(), IndexMap::new());
        for (word, is_whole) in &linked.inputs {
            let places: Vec<Utf8PathBuf> = linked.places(word).iter().map(|path| self.resolver.file(path)).collect();
            if has_extension(word.as_ref(), "o obj") {
                self.take_object(places[0].clone(), &mut compiles);
            } else if let Some(target) = places.iter().find_map(|path| self.target_at(path)) {
                *links.entry(target).or_default() |= *is_whole && self.project.targets[target].kind == Kind::Static;
            } else if places.iter().any(|path| path.starts_with(self.project.directory.join(PRIVATE_DIRECTORY))) {
                self.project.targets[index].windows.imports.extend(places[0].file_stem().map(str::to_owned));
            } else {
                outside.extend(linked.outside(word).map(|library| (library.word.clone(), library)));
            }
        }
        links.shift_remove(&index);
        // Meson lets a target link a module.
        for &linked in links.keys() {
            let kind = &mut self.project.targets[linked].kind;
            *kind = if *kind == Kind::Module { Kind::Shared } else { *kind };
        }
        let target = &mut self.project.targets[index];
        if outside.values().any(|library| !library.is_system && library.word.starts_with("-l")) {
            target.link_flags.extend(linked.directories.iter().map(|directory| format!("-L{directory}")));
        }
        (target.compiles, target.outside) = (compiles.into_iter().collect(), outside.into_values().collect());
        target.links = links.into_iter().map(|(target, is_whole)| Link { target, is_whole }).collect();
    }

    /// A library may be named by a link to it, which has less of its version.
    fn target_at(&self, path: &Utf8Path) -> Option<NodeId> {
        let behind = || {
            let step = self.others.get(path)?;
            step.inputs.iter().find_map(|input| self.targets.get(input).filter(|_| stem(input) == stem(path)))
        };
        self.targets.get(path).or_else(behind).copied()
    }

    fn take_object(&mut self, object: Utf8PathBuf, compiles: &mut IndexSet<usize>) {
        let (mut objects, mut next) = (IndexSet::from([object]), 0);
        while let Some(object) = objects.get_index(next).cloned() {
            next += 1;
            if let Some(&compile) = self.compiles.get(&object) {
                compiles.insert(compile);
                continue;
            }
            let step = self.others.get(&object).copied();
            let inputs = step.map_or(&[][..], |step| &step.inputs);
            let source = inputs.iter().find(|input| is_source(input));
            let parts: Vec<_> = inputs.iter().filter(|input| has_extension(input, "o obj")).collect();
            // A device link or a partial link adds no source.
            if source.is_none() && !parts.is_empty() {
                objects.extend(parts.into_iter().map(|part| self.resolver.file(part)));
            } else if !inputs.iter().any(|input| has_extension(input, "rc")) {
                let (source, is_stale) = (source.unwrap_or(&object).clone(), step.is_some_and(|it| it.is_stale));
                let (object, inputs) = (Some(object), inputs.to_vec());
                compiles.insert(self.add(Compile { source, object, inputs, is_stale, ..Compile::default() }));
            }
        }
    }

    /// Their sources count too, and may hold what a library lacks.
    fn keep_unlinked(&mut self) {
        let linked: FxHashSet<usize> = self.project.targets.iter().flat_map(|it| it.compiles.iter().copied()).collect();
        let mut groups = IndexMap::<String, (Utf8PathBuf, Vec<usize>)>::new();
        for (index, compile) in self.project.compiles.iter().enumerate().filter(|(index, _)| !linked.contains(index)) {
            let object = compile.object.clone().unwrap_or_default();
            let name = target_in(object.as_str()).unwrap_or_else(|| "objects".to_owned());
            groups.entry(name).or_insert((object, Vec::new())).1.push(index);
        }
        let groups = groups
            .into_iter()
            .map(|(name, (file, compiles))| Target { compiles, ..Target::new(name, Kind::Object, file) });
        self.project.targets.extend(groups);
    }
}

/// CMake writes this one during the build, from the others and from the objects.
fn is_merged(definition: &Utf8Path) -> bool {
    definition.file_name() == Some("exports.def") && target_in(definition.as_str()).is_some()
}
