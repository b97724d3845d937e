//! The actions that need no link plan: compiles, device links and archives.

mod device_link;

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_base::{ByNode, Digest, Hasher, NodeId};
use opforge_engine::{Action, Graph};
use opforge_linkage::Kind;
use opforge_manifests::Source;
use opforge_toolchains::{Abi, Compile, Error, Invocation, Language, Options, Toolchain};
use rustc_hash::FxHashMap;

use super::actions::add_action;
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
pub(super) fn name_objects(
    workspace: &Workspace,
    toolchain: &Toolchain,
    required: &ByNode<bool>,
) -> Fallible<ByNode<Objects>> {
    let mut commands = FxHashMap::default();
    let mut objects_of = |node: NodeId| {
        let object = |(source, language, options): (&Utf8Path, Language, &Arc<Options>)| {
            let command = commands
                .entry((Arc::as_ptr(options), language))
                .or_insert_with(|| command_digest(toolchain, language, options));
            let digest = Hasher::default().field(command.clone()?.to_string()).field(source.as_str()).finish();
            let object = workspace.paths.object(source.file_stem().unwrap_or(""), digest);
            let is_res = language == Language::Resource && workspace.target.abi == Abi::Msvc;
            Ok(if is_res { format!("{object}.res").into() } else { object })
        };
        workspace.compiles(node).map(object).collect::<Fallible<Objects>>()
    };
    required
        .keys()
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

/// Whether objects in this language, compiled so, need a device link.
pub(super) fn has_device_link(language: Language, options: &Options) -> bool {
    language == Language::Sycl
        || language == Language::Cuda && options.cuda.rdc
        || language == Language::Hip && options.hip.rdc
}

impl Context {
    pub(super) fn compiles(&self, node: NodeId) -> impl Iterator<Item = Compile<'_>> {
        let sources = self.workspace.compiles(node).zip(&self.objects[node]);
        sources.map(move |((source, language, options), object)| Compile { language, source, object, options })
    }

    pub(super) fn all_compiles(&self) -> impl Iterator<Item = Compile<'_>> {
        self.objects.keys().flat_map(|node| self.compiles(node))
    }

    /// The object that symbols are read from, which for bitcode is not the one that is linked.
    pub(super) fn native_object(&self, compile: Compile<'_>) -> Utf8PathBuf {
        let is_bitcode = self.toolchain.makes_bitcode(compile.language, compile.options);
        format!("{}{}", compile.object, if is_bitcode { ".native" } else { "" }).into()
    }
}

impl Planner<'_, '_> {
    pub(super) fn add_compiles(&self, graph: &mut Graph, node: NodeId) -> Fallible<()> {
        let context = &self.context;
        let sources = &context.workspace.project.targets[node].sources;
        let name = &context.workspace.layout.nodes[node].name;
        for (index, (compile, Source { combination, .. })) in context.compiles(node).zip(sources).enumerate() {
            let object = context.file(graph, compile.object);
            if graph.producer(object).is_some() {
                continue;
            }
            let (source, language) = (context.file(graph, compile.source), compile.language);
            let purpose = Purpose::Compile(CompileRule {
                language,
                source: compile.source.to_owned(),
                options: context.options_id(compile.options),
                object: compile.object.to_owned(),
                target: if language == Language::Sycl { name.clone() } else { String::new() },
                facts: context.scanned.as_ref().and_then(|scanned| scanned.fingerprint(node, index)),
                precompiled: self.precompiled.names.get(&(compile.options, language)).cloned(),
                starts_plain: self.precompiled.plain_starters.contains(compile.object),
            });
            let invocation = context.toolchain.compile(compile)?;
            let action =
                context.runner.cacheable_command(graph, invocation, (language, purpose), vec![source], vec![object]);
            let subject = match combination {
                Some(combination) => format!("{} [{combination}]", compile.source),
                None => compile.source.to_string(),
            };
            let (cost, memory) = language.guess();
            add_action(
                graph,
                ActionKind::Compile,
                &subject,
                Action { cost, memory, history_key: Some(source), ..action },
            )?;

            let native = context.native_object(compile);
            if native != compile.object {
                let invocation = context.toolchain.lower_bitcode(compile, &native)?;
                let action = context.command(graph, invocation, [compile.object], [&native]);
                add_action(graph, ActionKind::Assemble, &subject, action)?;
            }
        }
        Ok(())
    }

    /// The archive is for other projects. This one's binaries are given the members that they need.
    pub(super) fn add_archive(&mut self, graph: &mut Graph, node: NodeId) -> Fallible<()> {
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
        let action = context.command(graph, invocation, &objects, [&output]);
        add_action(graph, ActionKind::Archive, name, action)?;
        self.add_artifact(node, name, &output);
        Ok(())
    }
}
