//! The manifest's settings in the terms of the toolchains.

use std::sync::Arc;

use opforge_base::{ByNode, NodeId, ti_vec};
use opforge_linkage::{Exports, Kind, Layout, Structure};
use opforge_manifests::{self as manifests, Project, Settings};
use opforge_toolchains::{Crt, Options};
use rustc_hash::FxHashMap;

pub(crate) struct CompileOptions {
    pub by_node: ByNode<Arc<Options>>,
    /// By node and source, where they differ from the node's.
    pub by_source: FxHashMap<(NodeId, usize), Arc<Options>>,
}

impl CompileOptions {
    /// `first` comes before all the manifest's flags.
    pub(crate) fn new(project: &Project, layout: &Layout, structure: &Structure, first: &[String]) -> Self {
        // ELF shows what a source marks only if the rest is hidden. That is right for absorbed code too, unless a
        // library that exports more absorbs it as well.
        let is_annotated = |node: NodeId| layout.nodes[node].exports == Some(Exports::Annotated);
        let mut absorbed_by_annotated = ti_vec![None; layout.nodes.len()];
        let parts = structure.units.iter().flat_map(|unit| &unit.parts);
        for part in parts.filter(|part| !part.inherited && layout.nodes[part.owner].kind != Kind::Executable) {
            *absorbed_by_annotated[part.node].get_or_insert(true) &= is_annotated(part.owner);
        }
        let mut shared = FxHashMap::default();
        let (mut by_node, mut by_source) = (ByNode::new(), FxHashMap::default());
        for (node, target) in project.targets.iter_enumerated() {
            let hidden = is_annotated(node) || absorbed_by_annotated[node] == Some(true);
            let mut options = |settings: &Arc<Settings>, language| {
                let flags = [first, flags_of(settings, language)];
                let known = shared.entry((Arc::as_ptr(settings), hidden, language.map(|language| language as u8)));
                known.or_insert_with(|| Arc::new(options_of(settings, flags, project.debug, hidden))).clone()
            };
            by_node.push(options(&target.settings, None));
            for (index, source) in target.sources.iter().enumerate() {
                let settings = source.settings.as_ref().unwrap_or(&target.settings);
                let language = Some(source.language).filter(|&language| !flags_of(settings, Some(language)).is_empty());
                if source.settings.is_some() || language.is_some() {
                    by_source.insert((node, index), options(settings, language));
                }
            }
        }
        Self { by_node, by_source }
    }
}

fn flags_of(settings: &Settings, language: Option<manifests::Language>) -> &[String] {
    match language {
        Some(manifests::Language::C) => &settings.c_flags,
        Some(manifests::Language::Cxx) => &settings.cxx_flags,
        _ => &[],
    }
}

fn options_of(settings: &Settings, [first, of_language]: [&[String]; 2], debug: bool, hidden: bool) -> Options {
    let crt = settings.crt.as_ref().map(|crt| crt.value);
    // The flags for one file are the last word.
    let (general, of_file) = settings.flags.split_at(settings.flags.len() - settings.file_flags);
    let [general, of_file] = [general, of_file].map(|flags| flags.iter().map(|flag| &flag.value));
    Options {
        debug,
        c_standard: settings.c_standard.clone(),
        cxx_standard: settings.cxx_standard.clone(),
        include: settings.include.clone(),
        defines: settings.defines.clone(),
        pch: settings.pch.clone(),
        flags: first.iter().chain(general).chain(of_language).chain(of_file).cloned().collect(),
        try_flags: settings.try_flags.clone(),
        lto: settings.lto,
        crt: Crt { dynamic: crt.is_none_or(|crt| crt.dynamic), debug: crt.and_then(|crt| crt.debug).unwrap_or(debug) },
        hidden,
        sycl: settings.sycl.clone(),
        cuda: settings.cuda.clone(),
        hip: settings.hip.clone(),
    }
}
