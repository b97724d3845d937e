//! The graph of what uses what. A node's body is walked once, when something first uses it.

use super::entity::{Candidate, Entity, function_syntax};
use super::index::Ref;
use super::lifetime::Special;
use super::overload::Choice;
use super::ty::{List, Ty, Type};
use super::{Body, Mode, Resolver};
use crate::facts::{ClassKeys, Kind};
use crate::lex::Token;
use crate::symbol::{Scope, Sym};
use crate::syntax::{Decl, flag};
use rustc_hash::FxHashMap;

/// A template is walked for each set of arguments until this many tokens are spent on it, then once for all others.
const INSTANCE_TOKENS: u32 = 3000;
/// The same for the implicit members and static data of a class template, in nodes.
const CLASS_INSTANCES: u32 = 64;

#[derive(Default)]
pub(super) struct Graph<'a> {
    /// The first stands for the source itself.
    pub nodes: Vec<Node<'a>>,
    ids: FxHashMap<Key, u32>,
    spent: FxHashMap<u32, u32>,
    instances: FxHashMap<Scope, u32>,
    /// The node whose uses are being recorded.
    pub current: u32,
    pub dynamic_initialiser: Option<(u64, Token)>,
    /// Each node that certainly calls one of several external overloads, with the node of a likely one.
    pub overloaded: Vec<(u32, u32)>,
}

impl Graph<'_> {
    pub(super) fn new() -> Self {
        Graph { nodes: vec![Node { job: Job::Inner, edges: Vec::new() }], ..Graph::default() }
    }
}

pub(super) struct Node<'a> {
    pub job: Job<'a>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub to: u32,
    pub at: Token,
    pub certain: bool,
    pub device: bool,
}

#[derive(Clone)]
pub(super) enum Job<'a> {
    Function(Candidate, List),
    DefaultArgument(Candidate, List, usize),
    Special(Ty, Special),
    Vtable(Ty),
    Variable(Ref<'a>, Ty),
    Loose(Ref<'a>),
    /// A lambda, which is walked with the body around it.
    Inner,
    External(Box<External>),
    Singleton {
        name: String,
        at: Token,
        annotated: bool,
        is_written_once: bool,
    },
    Kernel {
        name: String,
        origin: Token,
        anonymous: bool,
    },
}

#[derive(Clone)]
pub(super) struct External {
    pub name: String,
    pub signature: String,
    pub kind: Kind,
    pub c_linkage: bool,
    pub declaration: Option<Token>,
    pub flags: u32,
    pub class_keys: ClassKeys,
    /// Its name and signature are beyond doubt, and this source does not define it.
    pub sure: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Function(Candidate, List),
    ExternalFunction(Candidate, List),
    DefaultArgument(Candidate, List, usize),
    Special(Ty, Special),
    Vtable(Ty),
    ExternalVtable(Ty),
    Variable(*const Decl, Ty),
    Singleton(*const Decl, Ty),
    Undeclared(Sym),
}

impl<'a> Resolver<'a> {
    pub(super) fn add_node(&mut self, job: Job<'a>) -> u32 {
        self.graph.nodes.push(Node { job, edges: Vec::new() });
        self.graph.nodes.len() as u32 - 1
    }

    pub(super) fn node(&mut self, key: Key, job: impl FnOnce(&mut Self) -> Job<'a>) -> u32 {
        if let Some(&id) = self.graph.ids.get(&key) {
            return id;
        }
        let job = job(self);
        let id = self.add_node(job);
        self.graph.ids.insert(key, id);
        id
    }

    pub(super) fn link(&mut self, to: u32, at: Token, certain: bool) {
        if self.mode.evaluated {
            let certain = certain && self.mode.certain && !at.has(Token::DOUBTFUL);
            let edge = Edge { to, at, certain, device: self.mode.device };
            self.graph.nodes[self.graph.current as usize].edges.push(edge);
        }
    }

    pub(super) fn reach(&mut self, key: Key, at: Token, certain: bool, job: impl FnOnce(&mut Self) -> Job<'a>) {
        if self.mode.evaluated {
            let node = self.node(key, job);
            self.link(node, at, certain);
        }
    }

    /// The class, or the template itself once it has had its share of instances: a template may name ever new ones.
    pub(super) fn within_budget(&mut self, class: Ty, key: impl Fn(Ty) -> Key) -> Ty {
        let Type::Class(scope, ..) = self.types.get(class) else { return class };
        if !self.mode.evaluated || self.graph.ids.contains_key(&key(class)) {
            return class;
        }
        let count = self.graph.instances.entry(scope).or_default();
        *count += 1;
        if *count > CLASS_INSTANCES { self.generic(scope) } else { class }
    }

    pub(super) fn runs_code(&mut self) {
        self.body.runs_code |= self.mode.evaluated;
    }

    /// Records a use of the function itself, whatever the call does with its arguments.
    pub(super) fn use_function(&mut self, mut function: Candidate, mut arguments: List, at: Token, mut certain: bool) {
        let entity = self.entity(function);
        if !self.mode.evaluated || entity.has(flag::DELETED) {
            return;
        }
        let mut elsewhere = false;
        if entity.has(flag::TEMPLATED) {
            certain &= function.owner == Ty::UNKNOWN || !self.class(function.owner).unsure;
            elsewhere = !entity.is_template && self.known.instantiated_elsewhere.contains(&function.owner);
            if let Some((instance, sure)) = self.explicit_instance(function, arguments) {
                let defined_here =
                    self.entity(instance).flags & (flag::INSTANTIATED | flag::EXTERN) == flag::INSTANTIATED;
                if !defined_here {
                    self.use_function(instance, List::EMPTY, at, certain && sure);
                    if sure {
                        return;
                    }
                }
                certain &= sure;
            }
        } else if entity.instance.is_none() {
            function.owner = self.generic_owner(&entity);
        }
        let Some(definition) = entity.definition.filter(|_| !elsewhere) else {
            return self.reach(Key::ExternalFunction(function, arguments), at, certain, |it| {
                it.external_function(function, arguments)
            });
        };
        if entity.has(flag::TEMPLATED) && !self.graph.ids.contains_key(&Key::Function(function, arguments)) {
            let body = function_syntax(definition).map_or(0, |syntax| syntax.body.end - syntax.body.start);
            let spent = self.graph.spent.entry(function.entity).or_default();
            if *spent > INSTANCE_TOKENS {
                function.owner = self.generic_owner(&entity);
                arguments = List::EMPTY;
            } else {
                *spent += body + 30;
            }
        }
        // MSVC may call an imported inline function in its DLL instead.
        certain &= !entity.has(flag::DOUBTFUL | flag::DLLIMPORT);
        self.reach(Key::Function(function, arguments), at, certain, |_| Job::Function(function, arguments));
    }

    /// The class of a member function, with no template arguments. Unknown for any other function.
    fn generic_owner(&mut self, entity: &Entity<'a>) -> Ty {
        if entity.has(flag::MEMBER) { self.generic(entity.first.owner) } else { Ty::UNKNOWN }
    }

    /// For a call that has been recorded, and that can mean nothing but the candidates of `choice`.
    pub(super) fn note_overloaded(&mut self, choice: &Choice, at: Token) {
        let is_compiled = self.mode.evaluated && self.mode.certain && !self.mode.device && !at.has(Token::DOUBTFUL);
        for found in choice.best.iter().filter(|_| is_compiled && choice.all_external) {
            let entity = self.entity(found.function);
            let owner = self.generic_owner(&entity);
            let key = Key::ExternalFunction(Candidate { owner, ..found.function }, found.arguments);
            if let Some(&node) = self.graph.ids.get(&key) {
                self.graph.overloaded.push((self.graph.current, node));
            }
        }
    }

    /// An explicit specialisation or instantiation that may be the instance, and whether it surely is.
    fn explicit_instance(&mut self, function: Candidate, arguments: List) -> Option<(Candidate, bool)> {
        let template = self.entity(function);
        self.overloads(template.first.owner, template.name).find_map(|number| {
            let other = self.entities[number as usize].clone();
            let (class, given) = other
                .instance
                .filter(|_| !other.has(flag::TEMPLATED) && other.parameters.len() == template.parameters.len())?;
            let bindings = self.context(template.first, function.owner, arguments).bindings;
            let wanted: Vec<Ty> = template.parameters.iter().map(|&ty| self.types.substitute(ty, bindings)).collect();
            let (actual, given) = (self.types.items(arguments), self.types.items(given));
            let pairs =
                wanted.iter().zip(&other.parameters).chain(actual.iter().zip(given.iter())).map(|(&a, &b)| (a, b));
            let pairs: Vec<_> = pairs.chain((class != Ty::UNKNOWN).then_some((function.owner, class))).collect();
            let possible = pairs.iter().all(|&(a, b)| self.unify(a, b, &mut Vec::new()));
            let sure = pairs.iter().all(|&(a, b)| a == b && !self.types.is_open(a)) && !pairs.is_empty();
            possible.then_some((Candidate { entity: number, owner: class }, sure))
        })
    }

    fn external_function(&mut self, function: Candidate, arguments: List) -> Job<'a> {
        let entity = self.entity(function);
        if self.is_internal(entity.flags, entity.first.owner) || entity.has(flag::INLINE) && entity.definition.is_none()
        {
            return Job::Inner;
        }
        let name = self.function_name(&entity, function.owner, arguments);
        let signature = self.signature(&entity, function.owner, arguments);
        let is_instance = entity.has(flag::TEMPLATED | flag::INSTANTIATED);
        let is_vague = entity.has(flag::DOUBTFUL)
            || entity.confusable
            || self.may_be_defined_by_macro(entity.name)
            || is_instance && (name.contains('?') || signature.contains('?') || self.may_instantiate(&entity));
        Job::External(Box::new(External {
            name,
            signature,
            kind: Kind::Function,
            c_linkage: self.has_c_linkage(entity.flags, entity.first.owner, entity.name),
            declaration: Some(entity.first.token()),
            flags: entity.flags,
            class_keys: self.function_class_keys(&entity, function.owner, arguments),
            sure: !is_vague,
        }))
    }

    pub(super) fn walk_reached(&mut self) {
        let mut next = 1;
        while next < self.graph.nodes.len() && self.failure.is_none() {
            (self.graph.current, self.mode, self.body) = (next as u32, Mode::CERTAIN, Body::default());
            self.locals.clear();
            self.objects.clear();
            match self.graph.nodes[next].job {
                Job::Function(function, arguments) => self.function_body(function, arguments),
                Job::DefaultArgument(function, arguments, index) => self.default_argument(function, arguments, index),
                Job::Special(class, special) => self.implicit_body(class, special),
                Job::Vtable(class) => self.vtable_entries(class),
                Job::Variable(at, owner) => self.variable_initialiser(at, owner),
                Job::Loose(at) => self.loose(at),
                _ => {}
            }
            next += 1;
        }
    }
}
