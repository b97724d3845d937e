//! From the graph to facts: the shortest way to each thing that is reached, a certain way if there is one.

use super::Resolver;
use super::graph::{Edge, Job};
use super::lifetime::Special;
use super::ty::List;
use crate::facts::{Facts, Kernel, Place, Reference, Singleton, Step};
use crate::syntax::flag;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// A node, on the host or the device, and how it was first reached.
#[derive(Clone, Copy)]
struct Visit {
    edge: Edge,
    from: usize,
}

impl Resolver<'_> {
    /// Breadth first, along certain edges and then along all. The first visit is of the source itself.
    fn visits(&self) -> Vec<Visit> {
        let start = Edge { to: 0, at: crate::lex::Token::END, certain: true, device: false };
        let mut visits = vec![Visit { edge: start, from: 0 }];
        let mut seen = vec![[false; 2]; self.graph.nodes.len()];
        for certain in [true, false] {
            let mut from = 0;
            while let Some(&Visit { edge: last, .. }) = visits.get(from) {
                for edge in self.graph.nodes[last.to as usize].edges.iter().filter(|edge| edge.certain || !certain) {
                    let mut device = last.device || edge.device;
                    let target = &self.graph.nodes[edge.to as usize].job;
                    if device && matches!(target, Job::External(it) if it.flags & flag::DEVICE == 0) {
                        // Device code cannot use it, so this is a branch that only the host pass compiles.
                        if certain {
                            continue;
                        }
                        device = false;
                    }
                    if !std::mem::replace(&mut seen[edge.to as usize][usize::from(device)], true) {
                        visits.push(Visit { edge: Edge { certain, device, ..*edge }, from });
                    }
                }
                from += 1;
            }
        }
        visits
    }

    pub(super) fn report(&mut self) -> Facts {
        let (visits, files) = (self.visits(), &self.shared.files);
        let mut facts = Facts {
            dynamic_initialiser: self.graph.dynamic_initialiser.map(|it| files.place(it.1)),
            ..Facts::default()
        };
        let on_device: FxHashSet<u32> = visits.iter().filter(|it| it.edge.device).map(|it| it.edge.to).collect();
        let certain: FxHashSet<u32> =
            visits.iter().filter(|it| it.edge.certain && !it.edge.device).map(|it| it.edge.to).collect();
        let calls = self.graph.overloaded.iter().filter(|(caller, _)| certain.contains(caller));
        let overloaded: FxHashSet<u32> = calls.map(|&(_, callee)| callee).collect();
        let (mut names, mut listed) = (FxHashMap::default(), FxHashSet::default());
        for (index, &Visit { edge, .. }) in visits.iter().enumerate() {
            match self.graph.nodes[edge.to as usize].job.clone() {
                // Every lambda counts as a guessed use by the code around it, a kernel's too.
                Job::External(_) if !edge.certain && !edge.device && on_device.contains(&edge.to) => {}
                Job::External(it)
                    if listed.insert((it.name.clone(), it.signature.clone(), Some((it.kind, edge.device)))) =>
                {
                    let (place, chain) = self.way(&visits, index, &mut names);
                    facts.references.push(Reference {
                        name: it.name.into(),
                        signature: it.signature.into(),
                        kind: it.kind,
                        c_linkage: it.c_linkage,
                        place,
                        chain,
                        declaration: it.declaration.map(|at| files.place(at)),
                        dllimport: it.flags & flag::DLLIMPORT != 0,
                        visible: flag::has_default_visibility(it.flags),
                        class_keys: it.class_keys,
                        weak: it.flags & flag::WEAK != 0,
                        from_device: edge.device,
                        instance: it.flags & (flag::TEMPLATED | flag::INSTANTIATED) != 0,
                        certain_by_name: it.sure && overloaded.contains(&edge.to),
                        candidates: Vec::new(),
                        certain: edge.certain && it.sure,
                    });
                }
                Job::Singleton { name, at, annotated, is_written_once } => {
                    let is_private = name.contains("(anonymous") || name.contains("{lambda");
                    if !is_private && listed.insert((name.clone(), String::new(), None)) {
                        let certain = edge.certain && !name.contains('?');
                        facts.singletons.push(Singleton {
                            name: name.into(),
                            place: files.place(at),
                            annotated,
                            is_written_once,
                            certain,
                        });
                    }
                }
                Job::Kernel { name, origin, anonymous }
                    if listed.insert((name.clone(), files.place(edge.at).to_string(), None)) =>
                {
                    let (place, used_at) = (files.place(edge.at), self.way(&visits, index, &mut names).0);
                    let origin = files.place(origin);
                    facts.kernels.push(Kernel {
                        name: name.into(),
                        place,
                        used_at,
                        origin,
                        anonymous,
                        certain: edge.certain,
                    });
                }
                _ => {}
            }
        }
        facts
            .references
            .sort_by(|a, b| (a.place.line, &a.name, &a.signature).cmp(&(b.place.line, &b.name, &b.signature)));
        facts
    }

    /// The last place in the source file on the way to a visit, and the bodies after it.
    fn way(
        &mut self,
        visits: &[Visit],
        mut index: usize,
        names: &mut FxHashMap<u32, Option<Arc<str>>>,
    ) -> (Place, Vec<Step>) {
        let (files, mut chain) = (&self.shared.files, Vec::new());
        while visits[index].edge.at.file != self.file && visits[index].from != 0 {
            let (at, from) = (visits[index].edge.at, visits[index].from);
            let node = visits[from].edge.to;
            let name = names.entry(node).or_insert_with(|| self.node_name(node).map(Arc::from)).clone();
            chain.extend(name.filter(|_| chain.len() < 256).map(|name| Step { name, place: files.place(at) }));
            index = from;
        }
        chain.reverse();
        let at = visits[index].edge.at;
        (Place { file: files.get(self.file).path.clone(), line: if at.file == self.file { at.line } else { 0 } }, chain)
    }

    fn node_name(&mut self, node: u32) -> Option<String> {
        Some(match self.graph.nodes[node as usize].job {
            Job::Function(function, _) | Job::DefaultArgument(function, ..) => {
                let entity = self.entity(function);
                let owner = self.generic(entity.first.owner);
                self.function_name(&entity, if entity.has(flag::MEMBER) { owner } else { function.owner }, List::EMPTY)
            }
            Job::Special(class, special) => {
                let at = self.class(class).decl?;
                let (path, name) = (self.symbols.qualified(at.owner, at.decl.name), self.symbols.text(at.decl.name));
                match special {
                    Special::Destroy => format!("{path}::~{name}"),
                    Special::CopyAssign | Special::MoveAssign => format!("{path}::operator="),
                    _ => format!("{path}::{name}"),
                }
            }
            Job::Vtable(class) => format!("vtable for {}", self.types.show(class, self.symbols)),
            Job::Variable(at, _) => self.symbols.qualified(at.owner, at.decl.name),
            _ => return None,
        })
    }
}
