//! The actions that need no link plan: compiles, device links and archives.

use std::sync::Arc;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use opforge_engine::{Action, Digest, Graph, Hasher};
use opforge_linkage::{Kind, Unit};
use opforge_toolchains::{Compile, DeviceLink, Error, Invocation, Language, Options, Toolchain};
use rustc_hash::FxHashMap;

use super::rules::{CompileRule, Purpose};
use super::{Context, Planner};
use crate::diagnostic::Fallible;
use crate::event::ActionKind;
use crate::workspace::Workspace;

/// The extension of a device link that is an archive, and so must follow the objects that draw on it.
pub(super) const DEVICE_ARCHIVE: &str = "o.a";

/// A node's objects, in the order of its sources.
pub(super) type Objects = Vec<Utf8PathBuf>;

/// Names each object after its command, so that no change of layout recompiles it. This finds the compilers.
pub(super) fn name_objects(workspace: &Workspace, toolchain: &Toolchain, required: &[bool]) -> Fallible<Vec<Objects>> {
    let mut commands = FxHashMap::default();
    let mut objects_of = |node: usize| {
        let object = |(source, language, options): (&Utf8Path, Language, &Arc<Options>)| {
            let command = commands
                .entry((Arc::as_ptr(options), language))
                .or_insert_with(|| command_digest(toolchain, language, options));
            let digest = Hasher::default().field(command.clone()?.to_string()).field(source.as_str()).finish();
            Ok(workspace.paths.object(source.file_stem().unwrap_or(""), digest))
        };
        workspace.compiles(node).map(object).collect::<Fallible<Objects>>()
    };
    (0..required.len())
        .map(|node| objects_of(node).or_else(|error| if required[node] { Err(error) } else { Ok(Vec::new()) }))
        .collect()
}

/// Equal for sources that are compiled alike.
pub(super) fn command_digest(toolchain: &Toolchain, language: Language, options: &Options) -> Result<Digest, Error> {
    let blank = Compile { language, source: "source".into(), object: "object".into(), options };
    toolchain.compile(blank).map(|invocation| identify(&invocation))
}

fn identify(invocation: &Invocation) -> Digest {
    Hasher::default().list(&invocation.argv).list(invocation.files.iter().map(|(_, bytes)| bytes)).finish()
}

/// The time and memory that a compile or device link is taken to need until it has run once. The memory is that of a
/// heavy source, since too low a guess can take the machine down and too high a one only slows the first build.
pub(super) fn guess(language: Language) -> (Duration, u64) {
    let (seconds, mebibytes) = match language {
        Language::C => (1, 192),
        Language::Cxx => (2, 1024),
        Language::Sycl => (10, 3072),
        Language::Cuda | Language::Hip => (10, 4096),
    };
    (Duration::from_secs(seconds), mebibytes << 20)
}

/// Whether objects in this language, compiled so, need a device link.
pub(super) fn has_device_link(language: Language, options: &Options) -> bool {
    language == Language::Sycl
        || language == Language::Cuda && options.cuda.rdc
        || language == Language::Hip && options.hip.rdc
}

impl Context {
    pub(super) fn compiles(&self, node: usize) -> impl Iterator<Item = Compile<'_>> {
        let sources = self.workspace.compiles(node).zip(&self.objects[node]);
        sources.map(move |((source, language, options), object)| Compile { language, source, object, options })
    }

    /// The object that symbols are read from, which for bitcode is not the one that is linked.
    pub(super) fn native_object(&self, compile: Compile<'_>) -> Utf8PathBuf {
        let is_bitcode = self.toolchain.makes_bitcode(compile.language, compile.options);
        format!("{}{}", compile.object, if is_bitcode { ".native" } else { "" }).into()
    }
}

impl Planner<'_, '_> {
    pub(super) fn add_compiles(&mut self, graph: &mut Graph, node: usize) -> Fallible<()> {
        let context = self.context.clone();
        for (index, compile) in context.compiles(node).enumerate() {
            let object = self.context.file(graph, compile.object);
            if graph.producer(object).is_none() {
                let (source, language) = (self.context.file(graph, compile.source), compile.language);
                let purpose = Purpose::Compile(CompileRule {
                    language,
                    source: compile.source.to_owned(),
                    options: context.options_id(compile.options),
                    object: Some(compile.object.to_owned()),
                    facts: context.workspace.scanned.get().and_then(|scanned| scanned.fingerprint(node, index)),
                    precompiled: self.precompiled.get(&(compile.options, language)).cloned(),
                });
                let invocation = context.toolchain.compile(compile)?;
                let action = context.runner.cacheable_command(
                    graph,
                    invocation,
                    (language, purpose),
                    vec![source],
                    vec![object],
                );
                let (cost, memory) = guess(compile.language);
                let action = Action { cost, memory, history_key: Some(source), ..action };
                self.add(graph, ActionKind::Compile, compile.source.as_str(), action)?;
                let native = context.native_object(compile);
                if native != compile.object {
                    let invocation = context.toolchain.lower_bitcode(compile, &native)?;
                    let action =
                        self.context.command(graph, invocation, vec![object], self.context.files(graph, [&native]));
                    self.add(graph, ActionKind::Assemble, compile.source.as_str(), action)?;
                }
            }
        }
        Ok(())
    }

    /// One for each set of the binary's objects that agree on their language and device options.
    pub(super) fn add_device_links(&mut self, graph: &mut Graph, unit: &Unit) -> Fallible<()> {
        let context = self.context.clone();
        let mut groups = IndexMap::<Digest, (Compile<'_>, IndexSet<Utf8PathBuf>)>::new();
        let mut commands = FxHashMap::default();
        let compiles = unit.parts.iter().filter(|part| !part.inherited).flat_map(|part| context.compiles(part.node));
        for compile in compiles.filter(|compile| has_device_link(compile.language, compile.options)) {
            let Compile { language, options, .. } = compile;
            let command = commands.entry((std::ptr::from_ref(options), language)).or_insert_with(|| {
                let blank = DeviceLink { language, objects: &[], output: "output".into(), options };
                context.toolchain.device_link(blank).map(|invocation| identify(&invocation))
            });
            groups
                .entry(command.clone()?)
                .or_insert_with(|| (compile, IndexSet::new()))
                .1
                .insert(compile.object.to_owned());
        }
        let owner = unit.owners[0];
        for (command, (Compile { language, options, .. }, objects)) in groups {
            let objects: Vec<Utf8PathBuf> = objects.into_iter().collect();
            let digest = Hasher::default()
                .field(command.to_string())
                .list(objects.iter().filter_map(|object| object.file_name()))
                .finish();
            let mut output = context.workspace.paths.object("device", digest);
            if language == Language::Hip {
                output.set_extension(DEVICE_ARCHIVE);
            }
            let file = self.context.file(graph, &output);
            if graph.producer(file).is_none() {
                let invocation = context.toolchain.device_link(DeviceLink {
                    language,
                    objects: &objects,
                    output: &output,
                    options,
                })?;
                let purpose =
                    Purpose::DeviceLink([&output].into_iter().chain(&objects).map(ToString::to_string).collect());
                let inputs = context.files(graph, &objects);
                let action =
                    context.runner.cacheable_command(graph, invocation, (language, purpose), inputs, vec![file]);
                let name = &context.workspace.layout.nodes[owner].name;
                let (cost, memory) = guess(language);
                // The output is named after its objects, so a name that no file has carries its history.
                let history_key =
                    self.context.file(graph, &context.workspace.paths.side_file(name, &format!(".{language:?}")));
                self.add(
                    graph,
                    ActionKind::DeviceLink,
                    name,
                    Action { cost, memory, history_key: Some(history_key), ..action },
                )?;
            }
            self.device_objects.entry(owner).or_default().push(output);
        }
        Ok(())
    }

    /// The archive is for other projects. This one's binaries are given the members that they need.
    pub(super) fn add_archive(&mut self, graph: &mut Graph, node: usize) -> Fallible<()> {
        let context = self.context.clone();
        let Workspace { layout, paths, .. } = &*context.workspace;
        let name = &layout.nodes[node].name;
        let objects: IndexSet<_> =
            layout.with_objects(node).into_iter().flat_map(|node| context.objects[node].clone()).collect();
        let objects: Vec<Utf8PathBuf> = objects.into_iter().collect();
        let Some(output) = paths.artifact(name, Kind::Static).filter(|_| !objects.is_empty()) else { return Ok(()) };
        let mut compiles = layout.with_objects(node).into_iter().flat_map(|node| context.compiles(node));
        let has_bitcode = compiles.any(|compile| context.toolchain.makes_bitcode(compile.language, compile.options));
        let invocation = context.toolchain.archive(&objects, &output, &paths.side_file(name, ""), has_bitcode)?;
        let action = self.context.command(
            graph,
            invocation,
            self.context.files(graph, &objects),
            self.context.files(graph, [&output]),
        );
        self.add(graph, ActionKind::Archive, name, action)?;
        self.add_artifact(node, name, &output);
        Ok(())
    }
}
