//! What one source's declarations mean: names, types, overloads, and the bodies that its definitions reach.
//!
//! This is a small C++ front end that may always answer "unknown". Whatever rests on an unknown is marked uncertain.

mod algebra;
mod assembly;
mod call;
mod class;
mod dropped;
mod entity;
mod expression;
mod graph;
mod index;
mod inline;
mod instance;
mod kernel;
mod library;
mod lifetime;
mod literal;
mod local;
mod local_static;
mod lookup;
mod name;
mod overload;
mod primary;
mod report;
mod roots;
mod statement;
mod template;
mod ty;
mod typing;
mod variable;

pub(crate) use index::Index;

use crate::Shared;
use crate::facts::{Facts, Failure, FailureKind};
use crate::lex::Token;
use crate::pre::Preprocessed;
use crate::source::Source;
use crate::symbol::{Scope, Sym, Symbols};
use crate::syntax::{Decl, Unit};
use class::ClassInfo;
use entity::{Candidate, Entity};
use graph::Graph;
use index::{Ref, Visible};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use ty::{List, Ty, Types};

/// Of statements and expressions. Beyond it the source is refused.
const MAX_NESTING: usize = 1000;
/// Of types that are defined by other types. Beyond it a type is unknown, as for a template that recurses.
const MAX_TYPE_DEPTH: usize = 48;
const MAX_STEPS: usize = 10_000_000;

pub(crate) fn analyse<'s>(
    source: &Source,
    file: u32,
    input: &Preprocessed<'s>,
    index: &mut Index<'s>,
    shared: &Shared,
) -> Result<Facts, Failure> {
    let mut resolver = Resolver {
        shared,
        symbols: &shared.symbols,
        source,
        file,
        incomplete: input.incomplete,
        visible: index.view(&input.parts),
        types: Types::new(),
        known: Known::default(),
        entities: Vec::new(),
        graph: Graph::new(),
        locals: Vec::new(),
        objects: Vec::new(),
        mode: Mode::CERTAIN,
        body: Body::default(),
        nesting: 0,
        type_depth: 0,
        steps: 0,
        failure: None,
    };
    let definitions = resolver.roots();
    let inline_definitions = resolver.inline_definitions(&input.own_headers);
    resolver.walk_reached();
    if let Some(failure) = resolver.failure.take() {
        return Err(failure);
    }
    let mut facts = Facts {
        definitions,
        inline_definitions,
        instantiations: std::mem::take(&mut resolver.known.instantiations),
        missing_includes: input.missing.clone(),
        ..resolver.report()
    };
    // An unknown macro can hide a declarator's name.
    facts.definitions.retain(|it| !it.name.is_empty());
    resolver.apply_assembly(&mut facts);
    Ok(facts)
}

struct Resolver<'a> {
    shared: &'a Shared,
    symbols: &'a Symbols,
    source: &'a Source,
    /// The source's own file.
    file: u32,
    /// A missing header may declare anything.
    incomplete: bool,
    visible: Visible<'a>,
    types: Types,
    known: Known<'a>,
    entities: Vec<Rc<Entity<'a>>>,
    graph: Graph<'a>,
    locals: Vec<(Sym, Meaning<'a>)>,
    /// The classes of the automatic variables that are surely made, until their block ends.
    objects: Vec<(Ty, Token)>,
    mode: Mode,
    body: Body,
    nesting: usize,
    type_depth: usize,
    steps: usize,
    failure: Option<Failure>,
}

/// Answers that are worked out once for a source.
#[derive(Default)]
struct Known<'a> {
    declared: FxHashMap<(Scope, Sym), Rc<[Ref<'a>]>>,
    /// Declarations with a qualifier, under the scope that it names, for the names in `sorted_out`.
    elsewhere: FxHashMap<(Scope, Sym), Vec<Ref<'a>>>,
    sorted_out: FxHashSet<Sym>,
    /// The class that a declaration's qualifier names.
    qualified: FxHashMap<*const Decl, Ty>,
    owners: FxHashMap<*const Decl, Option<Scope>>,
    directives: FxHashMap<Scope, Rc<[Scope]>>,
    unqualified: FxHashMap<(Scope, Ty, Sym, Want), Meaning<'a>>,
    in_namespace: FxHashMap<(Scope, Sym, Want), Meaning<'a>>,
    in_class: FxHashMap<(Ty, Sym, Want), Meaning<'a>>,
    classes: FxHashMap<Ty, Rc<ClassInfo<'a>>>,
    ancestors: FxHashMap<Ty, Rc<[Ty]>>,
    overloads: FxHashMap<(Scope, Sym), std::ops::Range<u32>>,
    aliases: FxHashMap<(*const Decl, Ty, List), Ty>,
    results: FxHashMap<(u32, Ty, List), Ty>,
    variables: FxHashMap<(*const Decl, Ty), Value>,
    /// Classes named by `extern template`.
    instantiated_elsewhere: FxHashSet<Ty>,
    /// What `extern template` says of the export of each of those.
    instantiation_marks: FxHashMap<Ty, u32>,
    /// As in [`Facts`].
    instantiations: Vec<std::sync::Arc<str>>,
    /// Names given to macros that could not be expanded.
    loose: FxHashSet<Sym>,
}

/// Where a piece of syntax stands.
#[derive(Clone, Copy)]
struct Context {
    scope: Scope,
    /// The class whose member this is, with its template arguments.
    this: Ty,
    /// Template parameters and what they stand for.
    bindings: List,
    /// `Resolver::locals` are in scope.
    in_body: bool,
}

impl Context {
    /// In `scope`, outside any class, template or body.
    fn of(scope: Scope) -> Context {
        Context { scope, this: Ty::UNKNOWN, bindings: List::EMPTY, in_body: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Want {
    Anything,
    /// Or a namespace.
    Type,
}

#[derive(Clone)]
enum Meaning<'a> {
    Nothing,
    /// A name that only a missing header declares. It may be a type, a function or a variable.
    Foreign(Ty),
    Namespace(Scope),
    Type(Ty),
    /// A class or alias template, and the class that it is a member of.
    Template(Ref<'a>, Ty),
    Functions(Rc<[Candidate]>),
    Variable(Ref<'a>, Ty),
    Value(Value),
    /// A function or variable that a body declares `extern`: its node, and its value or result.
    Extern(u32, Value),
}

/// What is known of an expression.
#[derive(Clone, Copy)]
struct Value {
    /// Never a reference.
    ty: Ty,
    category: Category,
    /// No compiler can fold it to a constant, so neither branch of a test of it is dropped.
    runtime: bool,
    constant: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Category {
    Lvalue,
    Moved,
    Temporary,
}

impl Value {
    const UNKNOWN: Value = Value { ty: Ty::UNKNOWN, category: Category::Lvalue, runtime: false, constant: None };

    fn temporary(ty: Ty, runtime: bool) -> Value {
        Value { ty, category: Category::Temporary, runtime, constant: None }
    }

    fn object(ty: Ty) -> Value {
        Value { ty, runtime: true, ..Value::UNKNOWN }
    }
}

#[derive(Clone, Copy)]
struct Mode {
    /// False in an unevaluated operand or a discarded branch.
    evaluated: bool,
    certain: bool,
    device: bool,
}

impl Mode {
    const CERTAIN: Mode = Mode { evaluated: true, certain: true, device: false };
}

/// The body that is being walked.
#[derive(Clone, Copy, Default)]
struct Body {
    function: Option<Candidate>,
    /// Its own template arguments.
    arguments: List,
    /// Functions declared after this position are not candidates.
    horizon: Option<u64>,
    result: Ty,
    constant_this: bool,
    /// The last expression threw or called something that does not return.
    jumped: bool,
    /// It does something that a constant expression cannot.
    runs_code: bool,
}

impl Resolver<'_> {
    fn fail(&mut self, message: String, at: Token) {
        let at = if at.line == 0 { Token { file: self.file, ..at } } else { at };
        self.failure.get_or_insert_with(|| self.shared.failure(FailureKind::NestingLimit, message, at));
    }

    /// Counts work, and says whether to go on.
    fn spend(&mut self, steps: usize, at: Token) -> bool {
        self.steps += steps;
        if self.steps > MAX_STEPS && self.failure.is_none() {
            self.fail(format!("following the code here takes more than {MAX_STEPS} steps"), at);
        }
        self.failure.is_none()
    }

    fn nested<T>(&mut self, at: Token, walk: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.nesting >= MAX_NESTING {
            self.fail(format!("statements or expressions nest more than {MAX_NESTING} deep"), at);
        }
        if !self.spend(1, at) {
            return None;
        }
        self.nesting += 1;
        let result = walk(self);
        self.nesting -= 1;
        Some(result)
    }

    fn deeper<T>(&mut self, at: Token, resolve: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.type_depth >= MAX_TYPE_DEPTH || !self.spend(1, at) {
            return None;
        }
        self.type_depth += 1;
        let result = resolve(self);
        self.type_depth -= 1;
        Some(result)
    }

    /// Walks code that is compiled if `taken` says so, and perhaps if it does not know.
    fn branch<T>(&mut self, taken: Option<bool>, walk: impl FnOnce(&mut Self) -> T) -> T {
        let (mode, jumped) = (self.mode, self.body.jumped);
        self.mode.evaluated &= taken != Some(false);
        self.mode.certain &= taken == Some(true);
        let result = walk(self);
        (self.mode, self.body.jumped) = (mode, jumped);
        result
    }

    fn guessing<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.branch(None, walk)
    }

    fn unevaluated<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.branch(Some(false), walk)
    }

    fn spell(&self, unit: &Unit, span: crate::syntax::Span) -> String {
        unit.cursor(span).tokens().iter().take(200).map(|token| self.symbols.text(token.sym)).collect()
    }
}
