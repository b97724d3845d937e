//! What a link plan must know of the sources, because their objects do not tell it.

use std::hash::BuildHasher;

use opforge_base::NodeId;
use opforge_linkage::{InlineDefinition, Place, Symbols};
use opforge_scan as scan;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::Scanned;
use super::ownership::Ownership;
use crate::component::Component;
use crate::workspace::Workspace;

/// Of one source. An edit inside a function leaves it as it was, unless another source has that function too.
#[derive(Serialize)]
pub(crate) struct SourceFacts {
    instantiations: Vec<String>,
    inline_definitions: Vec<InlineDefinition>,
}

impl SourceFacts {
    /// By node of the component, for each of its sources. Empty for a node that is not compiled.
    pub(crate) fn of(scanned: Option<&Scanned>, workspace: &Workspace, component: &Component) -> Vec<Vec<Self>> {
        let Some(scanned) = scanned else { return Vec::new() };
        let compiled = |node: NodeId| scanned.facts(node).filter(move |_| component.compiled.contains(&node));
        let mut variants = Variants::default();
        for definition in component.nodes.iter().flat_map(|&node| compiled(node)).flat_map(|it| &it.inline_definitions)
        {
            let known = variants.entry((&definition.name, &definition.signature)).or_default();
            if !known.iter().any(|it| it.digest == definition.digest && it.place.file == definition.place.file) {
                known.push(definition);
            }
        }
        let ownership = Ownership::new(workspace);
        let of_node = |&node: &NodeId| {
            let sources = compiled(node).zip(workspace.sources(node));
            let of_source = |(facts, (path, _)): (&scan::Facts, _)| {
                let source = workspace.paths.absolute(path);
                Self {
                    instantiations: facts.instantiations.iter().map(ToString::to_string).collect(),
                    inline_definitions: scanned.suspects(facts, source.as_ref(), &variants, &ownership),
                }
            };
            sources.map(of_source).collect()
        };
        component.nodes.iter().map(of_node).collect()
    }

    pub(crate) fn add_to(self, symbols: &mut Symbols) {
        symbols.mark_instantiations(&self.instantiations);
        symbols.inline_definitions = self.inline_definitions;
    }
}

/// By name and signature, the definitions that differ in their text or their file.
type Variants<'a> = FxHashMap<(&'a str, &'a str), Vec<&'a scan::InlineDefinition>>;

impl Scanned {
    /// The definitions that another source has otherwise, and those of the source file, which one may have from a
    /// header that the scan does not list.
    fn suspects(
        &self,
        facts: &scan::Facts,
        source: &std::path::Path,
        variants: &Variants<'_>,
        ownership: &Ownership,
    ) -> Vec<InlineDefinition> {
        let mut suspects = Vec::new();
        for scan::InlineDefinition { name, signature, place, digest } in &facts.inline_definitions {
            let mut others = variants[&(&**name, &**signature)].iter().filter(|other| other.digest != *digest);
            let is_contested = others.clone().next().is_some();
            let is_in_source = place.file.file_name() == source.file_name();
            let is_suspect = is_in_source || is_contested && ownership.is_own(&place.file);
            if !is_suspect {
                continue;
            }
            let is_overload = |other: &scan::InlineDefinition| other.name == *name && other.signature != *signature;
            suspects.push(InlineDefinition {
                name: name.to_string(),
                signature: signature.to_string(),
                place: if is_contested { self.shown(place) } else { Place::default() },
                digest: if is_contested { *digest } else { FxBuildHasher.hash_one(name) },
                is_in_source,
                has_namesake: others.any(|other| is_in_source || other.place.file != place.file),
                is_overloaded: facts.inline_definitions.iter().any(is_overload),
            });
        }
        suspects
    }
}
