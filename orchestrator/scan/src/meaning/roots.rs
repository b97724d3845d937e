//! Where the walk starts: what a source puts in its object whether or not anything uses it.

use super::entity::{Candidate, Entity};
use super::graph::{Job, Key};
use super::index::Ref;
use super::ty::{List, Ty, Type};
use super::{Context, Meaning, Resolver, variable};
use crate::facts::{ClassKeys, Definition, Kind, Side};
use crate::source::{Abi, Language};
use crate::symbol::{Sym, k};
use crate::syntax::{Layer, What, flag};

impl<'a> Resolver<'a> {
    pub(super) fn roots(&mut self) -> Vec<Definition> {
        let units = self.visible.units.iter().zip(0..);
        let mut roots: Vec<Ref> =
            units.flat_map(|(unit, position)| unit.roots.iter().map(move |&it| Ref::new(unit, position, it))).collect();
        roots.retain(|at| at.token().file == self.file || !matches!(at.decl.what, What::Loose(_)));
        let mut definitions = Vec::new();
        for &at in &roots {
            match at.decl.what {
                What::Instantiation(span) => self.instantiate_class(at, span, &mut definitions),
                What::Loose(span) => {
                    self.known.loose.extend(at.cursor(span).tokens().iter().take(12).map(|token| token.sym))
                }
                _ => {}
            }
        }
        for at in roots {
            match (&at.decl.what, self.owned(at)) {
                (What::Loose(_), _) | (What::Function(_), None) => {
                    let node = self.add_node(Job::Loose(at));
                    self.link(node, at.token(), false);
                    definitions.extend(self.orphan(at));
                }
                (What::Function(_), Some(at)) => self.function_root(at, &mut definitions),
                (What::Variable(..), Some(at)) if self.is_right_reading(at) => {
                    definitions.extend(self.variable_root(at))
                }
                _ => {}
            }
        }
        definitions
    }

    /// Whether the name is among the first arguments of a macro that the scan could not expand.
    pub(super) fn may_be_defined_by_macro(&self, name: Sym) -> bool {
        self.known.loose.contains(&name)
    }

    /// `first` is its first declaration, and `at` its definition.
    fn describe(
        &self,
        name: String,
        signature: String,
        kind: Kind,
        [first, at]: [Ref<'a>; 2],
        flags: u32,
    ) -> Definition {
        Definition {
            name: name.into(),
            signature: signature.into(),
            kind,
            place: self.shared.files.place(at.token()),
            c_linkage: flags & (flag::C_LINKAGE | flag::MEMBER) == flag::C_LINKAGE,
            weak: flags & (flag::WEAK | flag::INSTANTIATED) != 0,
            exported: flags & flag::DLLEXPORT != 0 || flag::has_default_visibility(flags),
            dllimport: flags & flag::DLLIMPORT != 0,
            dllexport: flags & flag::DLLEXPORT != 0,
            defined_as_import: at.decl.has(flag::DLLIMPORT) && !at.decl.has(flag::INSTANTIATED | flag::DLLEXPORT),
            declaration: self.shared.files.place(first.token()),
            private: first.decl.private,
            constant: false,
            class_keys: ClassKeys::default(),
            side: match (flags & flag::DEVICE != 0, flags & flag::HOST != 0) {
                (false, _) => Side::Host,
                (true, false) => Side::Device,
                (true, true) => Side::Both,
            },
            certain: flags & flag::DOUBTFUL == 0,
        }
    }

    pub(super) fn describe_function(
        &mut self,
        entity: &Entity<'a>,
        owner: Ty,
        at: Ref<'a>,
        flags: u32,
    ) -> Option<Definition> {
        let (name, signature) =
            (self.function_name(entity, owner, List::EMPTY), self.signature(entity, owner, List::EMPTY));
        let c_linkage = self.has_c_linkage(flags, entity.first.owner, entity.name);
        // A parameter of an internal type makes the function internal.
        let internal = !c_linkage && (signature.contains("(anonymous") || name.contains("(anonymous"));
        // Compilers differ on whether a type without a name does too.
        let flags = flags | if !c_linkage && signature.contains("(unnamed") { flag::DOUBTFUL } else { 0 };
        let class_keys = self.function_class_keys(entity, owner, List::EMPTY);
        let definition = self.describe(name, signature, Kind::Function, [entity.first, at], flags);
        let definition = Definition { c_linkage, class_keys, ..definition };
        (!internal).then_some(definition)
    }

    /// A member of a class that only a missing header defines.
    fn orphan(&mut self, at: Ref<'a>) -> Option<Definition> {
        let entity = self.declaration(Ref { owner: at.decl.scope, ..at })?;
        let Meaning::Foreign(class) = self.qualifier(at) else { return None };
        let mut definition = self.describe_function(&entity, Ty::UNKNOWN, at, entity.flags | flag::DOUBTFUL)?;
        let class = self.types.show(class, self.symbols);
        let last = class.rsplit("::").next().unwrap_or_default();
        let name = match entity.name {
            k::CONSTRUCTOR => last.to_owned(),
            k::DESTRUCTOR => format!("~{last}"),
            _ => definition.name.rsplit("::").next().unwrap_or_default().to_owned(),
        };
        definition.name =
            self.symbols.qualified(at.decl.scope, self.symbols.intern(&format!("{class}::{name}"))).into();
        Some(definition)
    }

    fn function_root(&mut self, at: Ref<'a>, definitions: &mut Vec<Definition>) {
        let is_it = |it: Ref| std::ptr::eq(it.decl, at.decl);
        let mut overloads = self.overloads(at.owner, at.decl.name);
        self.steps += overloads.len() / 8;
        let found = overloads
            .find(|&it| is_it(self.entities[it as usize].definition.unwrap_or(self.entities[it as usize].first)));
        let Some(number) = found else { return };
        let entity = self.entities[number as usize].clone();
        let owner = if self.is_class_scope(at.owner) { self.generic(at.owner) } else { Ty::UNKNOWN };
        let function = Candidate { entity: number, owner: entity.instance.map_or(owner, |instance| instance.0) };
        let (in_source, mut flags) = (at.token().file == self.file, entity.flags);
        // In C99, `inline` beside a declaration that is not just `inline` is a definition. GNU C and MSVC differ.
        let mut is_inline = entity.has(flag::INLINE);
        if is_inline && self.source.language == Language::C && !entity.has(flag::STATIC) {
            is_inline = self
                .declared(at.owner, at.decl.name)
                .iter()
                .all(|it| it.decl.flags & (flag::INLINE | flag::EXTERN) == flag::INLINE);
            flags |= flag::DOUBTFUL;
        }
        if is_inline && entity.has(flag::DLLEXPORT) {
            // It is emitted to be exported, used or not.
            self.use_function(function, List::EMPTY, at.token(), false);
        }
        if is_inline || entity.has(flag::TEMPLATED) || (at.decl.has(flag::UNKNOWN_MACRO) && !in_source) {
            return;
        }
        if at.decl.has(flag::UNKNOWN_MACRO) && is_it(entity.first) {
            flags |= flag::DOUBTFUL;
        }
        flags |= self.inherited_marks(&entity);
        if is_it(entity.first) {
            flags |= self.marks_of_lookalikes(&entity);
        }
        if entity.has(flag::INSTANTIATED) {
            self.instantiate_function(&entity, at.token());
            return definitions.extend(self.describe_function(&entity, function.owner, at, flags));
        }
        let definition =
            self.describe_function(&entity, function.owner, at, flags).filter(|_| !self.is_internal(flags, at.owner));
        if entity.has(flag::RUNS_AT_LOAD) {
            self.note_initialiser(at);
        } else if definition.is_none() && !in_source && self.source.target.abi == Abi::Msvc {
            // Only GCC emits a header's unused static functions, and only when it does not optimise.
            return;
        }
        let node = self.node(Key::Function(function, List::EMPTY), |_| Job::Function(function, List::EMPTY));
        let certain = (definition.is_some() || entity.has(flag::RUNS_AT_LOAD)) && flags & flag::DOUBTFUL == 0;
        self.link(node, at.token(), certain);
        if flags & flag::DEVICE != 0 {
            self.mode.device = true;
            self.link(node, at.token(), certain);
            self.mode.device = false;
        }
        if definition.is_some()
            && entity.has(flag::MEMBER)
            && self.is_virtual(function)
            && self.key_function(owner) == Some(function)
        {
            self.use_vtable(owner, at.token(), false);
            let flags = self.class(owner).decl.map_or(0, |class| class.decl.flags) & !flag::C_LINKAGE
                | flags & flag::DOUBTFUL
                | flag::WEAK;
            let table = self.describe(self.symbols.path(at.owner), String::new(), Kind::Vtable, [at, at], flags);
            definitions.push(Definition { defined_as_import: false, ..table });
        }
        definitions.extend(definition);
    }

    /// A definition with no earlier declaration may have one all the same, under another spelling of a type.
    fn marks_of_lookalikes(&mut self, entity: &Entity<'a>) -> u32 {
        let mut marks = 0;
        for number in self.overloads(entity.first.owner, entity.name) {
            let other = &self.entities[number as usize];
            let mut parameters = other.parameters.iter().zip(&entity.parameters);
            let is_alike =
                other.parameters.len() == entity.parameters.len() && parameters.all(|(&a, &b)| self.may_be_same(a, b));
            if other.confusable && other.definition.is_none() && is_alike {
                marks |= other.flags & flag::EXPORT_MARKS;
            }
        }
        marks
    }

    fn variable_root(&mut self, at: Ref<'a>) -> Option<Definition> {
        let variable = self.variable(at);
        if !variable.definition.is_some_and(|it| std::ptr::eq(it.decl, at.decl)) && !at.decl.has(flag::SPECIALISED) {
            return None;
        }
        // Its initialiser is walked even if nothing uses it, to learn whether it runs code.
        let node = self.variable_node(variable.first, Ty::UNKNOWN);
        let mut flags = variable.flags;
        let ty = self.variable_value(at, Ty::UNKNOWN);
        let is_reference =
            matches!(&at.decl.what, What::Variable(syntax, _) if syntax.layers.last() == Some(&Layer::Reference));
        let is_const =
            (!ty.runtime || self.types.is_const(ty.ty)) && !is_reference && self.source.language != Language::C;
        let local_type = flags & flag::C_LINKAGE == 0 && self.types.show(ty.ty, self.symbols).contains("(anonymous");
        if self.is_internal(flags, at.owner)
            || flags & flag::INLINE != 0
            || local_type
            || (is_const && flags & (flag::EXTERN | flag::MEMBER) == 0)
        {
            if at.token().file == self.file && flags & flag::INLINE == 0 {
                self.link(node, at.token(), false);
            }
            return None;
        }
        if self.source.language != Language::C && self.may_be_internal(ty.ty, flags) {
            flags |= flag::DOUBTFUL;
        }
        let is_tentative =
            self.source.language == Language::C && matches!(at.decl.what, What::Variable(_, value) if value.is_empty());
        if at.decl.has(flag::UNKNOWN_MACRO)
            && (at.token().file != self.file || !is_tentative)
            && std::ptr::eq(variable.first.decl, at.decl)
        {
            // The macro may well say `extern`, `static` or `inline`.
            flags |= flag::DOUBTFUL;
            if at.token().file != self.file {
                return None;
            }
        }
        if is_tentative && self.source.target.abi == Abi::Msvc {
            flags |= flag::WEAK;
        }
        self.link(node, at.token(), flags & flag::DOUBTFUL == 0);
        let owner = self.known.qualified.get(&(at.decl as *const _)).copied().unwrap_or_default();
        let mut name = self.variable_name(&variable, owner);
        if let Some(list) = at.decl.arguments {
            let cx = self.context(at, owner, List::EMPTY);
            let arguments = self.unevaluated(|it| it.template_arguments(cx, at.cursor(list)));
            name += &format!("<{}>", self.types.show_list(arguments, self.symbols));
        }
        let mut definition = self.describe(name, String::new(), variable::kind(flags), [variable.first, at], flags);
        definition.constant = self.types.is_const(ty.ty) && !is_reference;
        // `dllimport` makes a mere declaration of a variable with no initialiser.
        definition.defined_as_import &= matches!(at.decl.what, What::Variable(_, value) if !value.is_empty());
        let is_imported_member = flags & (flag::MEMBER | flag::TEMPLATED | flag::DLLIMPORT | flag::DLLEXPORT)
            == flag::MEMBER | flag::DLLIMPORT;
        definition.defined_as_import |= is_imported_member && self.source.target.abi == Abi::Msvc;
        if !definition.c_linkage {
            definition.class_keys = self.class_keys(&[ty.ty]);
        }
        Some(definition)
    }

    /// Whether a variable's type may give it internal linkage, by having no name or by hiding a `const`.
    fn may_be_internal(&self, ty: Ty, flags: u32) -> bool {
        if flags & flag::C_LINKAGE == 0 && self.types.show(ty, self.symbols).contains("(unnamed") {
            return true;
        }
        flags & (flag::EXTERN | flag::MEMBER) == 0
            && match self.types.shape(ty) {
                Type::Array(element, _) => self.may_be_internal(element, flags),
                // No system header has a plain alias of a const type, but a trait or any other header may.
                Type::Foreign(name, arguments) if !self.is_standard_class(name) => {
                    arguments != List::EMPTY || (self.incomplete && !self.symbols.text(name).starts_with("std::"))
                }
                _ => self.types.is_open(ty),
            }
    }

    /// A macro call that could not be expanded, or a function whose class is unknown.
    pub(super) fn loose(&mut self, at: Ref<'a>) {
        let cx = Context { in_body: true, ..Context::of(at.decl.scope) };
        self.mode.certain = false;
        match &at.decl.what {
            What::Function(function) => {
                self.declare_parameters(cx, at.cursor(function.parameters));
                self.block(cx, at.cursor(function.body));
            }
            What::Loose(span) => {
                let mut c = at.cursor(*span);
                let mut head = c.until(&[k::LBRACE]);
                if self.symbols.text(at.token().sym).contains("REGISTER")
                    || self.symbols.text(at.token().sym).contains("LIBRARY")
                {
                    self.note_initialiser(at);
                }
                head.name();
                let first = head.skip();
                self.unparsed(cx, first);
                if !c.done() {
                    self.declare_parameters(cx, if head.is(k::LPAREN) { head.skip() } else { first });
                }
                self.unparsed(cx, head);
                self.block(cx, c);
            }
            _ => {}
        }
    }
}
