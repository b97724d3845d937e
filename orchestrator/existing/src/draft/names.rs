//! The targets of a draft, and their names.

use indexmap::IndexMap;
use opforge_base::{ByNode, NodeId, ti_vec};
use opforge_linkage::Kind;
use opforge_manifests::draft::unused_name;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::project::{Link, Project, Target};
use crate::read::{self, stem};

/// A link line has only the objects of an object library. This makes each one a target again.
pub(super) fn restore_object_libraries(project: &mut Project) {
    let names: FxHashSet<String> = project.targets.iter().map(|target| target.name.clone()).collect();
    let (mut libraries, first) = (IndexMap::<String, Vec<usize>>::new(), project.targets.len());
    for target in project.targets.iter_mut().filter(|target| target.kind != Kind::Object) {
        for compile in std::mem::take(&mut target.compiles) {
            let owner = project.compiles[compile].object.as_ref().and_then(|object| read::target_in(object.as_str()));
            let Some(owner) = owner.filter(|owner| !names.contains(owner)) else {
                target.compiles.push(compile);
                continue;
            };
            let entry = libraries.entry(owner);
            let library = NodeId::from(first + entry.index());
            let compiles = entry.or_default();
            if !compiles.contains(&compile) {
                compiles.push(compile);
            }
            if !target.links.iter().any(|link| link.target == library) {
                target.links.push(Link { target: library, is_whole: true });
            }
        }
    }
    for (name, compiles) in libraries {
        project.targets.push(Target { compiles, ..Target::new(name, Kind::Object, Default::default()) });
    }
}

/// The base name of each target's file. A debug build's postfix is no part of it.
pub(super) fn outputs(project: &Project) -> ByNode<String> {
    let postfixes = read::lists::debug_postfixes(project);
    let output = |target: &Target| {
        let name = match target.kind {
            Kind::Object => return plain(&target.name),
            // opforge gives a module no `lib` of its own.
            Kind::Module => target.file.file_stem().unwrap_or_default(),
            _ => stem(&target.file),
        };
        let shorter = postfixes.iter().find_map(|postfix| name.strip_suffix(postfix.as_str()));
        plain(shorter.filter(|shorter| name != target.name && !shorter.is_empty()).unwrap_or(name))
    };
    project.targets.iter().map(output).collect()
}

/// Each target's table's name: the one that it has on another platform, or else its file's where that is free.
pub(super) fn tables(project: &Project, outputs: &ByNode<String>, given: &FxHashMap<String, String>) -> ByNode<String> {
    let mut taken: FxHashSet<String> = given.values().cloned().collect();
    let mut order: Vec<NodeId> = project.targets.keys().collect();
    order.sort_by_key(|&index| {
        (outputs[index] != project.targets[index].name, project.targets[index].kind == Kind::Static)
    });
    let mut names = ti_vec![String::new(); order.len()];
    for index in order {
        let own = &project.targets[index].name;
        names[index] = match given.get(own) {
            Some(name) => name.clone(),
            None if outputs[index] != "when" && taken.insert(outputs[index].clone()) => outputs[index].clone(),
            None => unused_name(&mut taken, &plain(own), None),
        };
    }
    names
}

pub(super) fn plain(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric() && !"_-+.".contains(character), "-")
}
