//! The project's targets in the terms of the linkage crate, and the names of their files.

use std::collections::BTreeMap;

use opforge_base::NodeId;
use opforge_linkage::{self as linkage, Kind, Layout, Place};
use opforge_manifests::{self as manifests, Document, Project, Span};
use opforge_toolchains::{Abi, Arch, Target};
use rustc_hash::FxHashMap;

use super::Extension;
use crate::imports::Imported;
use crate::paths::Paths;

pub(crate) fn place(document: &Document, span: &Span) -> Place {
    let location = document.locate(span);
    Place { file: location.path.to_string(), line: Some(location.line) }
}

/// By a binary's name, the base name that `output` gives its files.
pub(crate) fn outputs(project: &Project, extensions: &[Extension]) -> BTreeMap<String, String> {
    let mut outputs = BTreeMap::new();
    for target in &project.targets {
        let Some(output) = &target.output else { continue };
        outputs.insert(target.name.clone(), output.clone());
        let body = format!("{}-body", target.name);
        if target.kind == manifests::Kind::Shared && project.targets.iter().all(|other| other.name != body) {
            outputs.insert(body, format!("{output}-body"));
        }
    }
    for (name, output) in extensions.iter().flat_map(|extension| extension.library_names(project)) {
        outputs.entry(name).or_insert(output);
    }
    outputs
}

/// By a binary's name, its file's where the platform's usual one will not do.
pub(crate) fn file_names(
    project: &Project,
    imports: &FxHashMap<NodeId, Imported>,
    extensions: &[Extension],
    paths: &Paths,
    target: Target,
) -> FxHashMap<String, String> {
    let is_python = |to: &manifests::Dependency| {
        imports.get(&to.target).is_some_and(|it| it.asked.toolkit.as_deref() == Some("python"))
    };
    let mut names = FxHashMap::default();
    for own in &project.targets {
        match (own.kind, &own.settings.soversion) {
            (manifests::Kind::Shared, Some(version)) if !target.is_windows() => {
                for name in [own.name.clone(), format!("{}-body", own.name)] {
                    names.insert(name.clone(), format!("{}.{version}", target.shared_file(paths.base_name(&name))));
                }
            }
            (manifests::Kind::Module, _) if target.is_windows() && own.deps.iter().any(is_python) => {
                names.insert(own.name.clone(), format!("{}.pyd", paths.base_name(&own.name)));
            }
            _ => {}
        }
    }
    for extension in extensions {
        names.extend(extension.file_name(target).map(|file| (project.targets[extension.node].name.clone(), file)));
    }
    names
}

pub(crate) fn layout(project: &Project, document: &Document, target: Target) -> Layout {
    // A dependency's line counts in the file of its target.
    let line = |target: &manifests::Target, span: &Span| {
        let (own, location) = (document.locate(&target.span), document.locate(span));
        if std::ptr::eq(location.path, own.path) { location.line } else { own.line }
    };
    let node = |target: &manifests::Target| linkage::Node {
        name: target.name.clone(),
        // An import builds nothing, and its link flags pass to whatever absorbs it.
        kind: if target.kind == Kind::Import { Kind::Headers } else { target.kind },
        family: target.family.clone(),
        deps: target
            .deps
            .iter()
            .map(|to| linkage::Dependency { node: to.target, public: to.public, line: line(target, &to.span) })
            .collect(),
        exports: target.settings.exports.clone(),
        c_exports: target
            .settings
            .c_exports
            .iter()
            .map(|name| (name.value.clone(), place(document, &name.span)))
            .collect(),
        place: place(document, &target.span),
    };
    Layout {
        nodes: project.targets.iter().map(node).collect(),
        abi: target.abi,
        cycles: project.cycles,
        infer: project.infer,
        host_first: project.host_first,
        can_defer: target.abi != Abi::Mingw || target.arch == Arch::X86_64,
    }
}
