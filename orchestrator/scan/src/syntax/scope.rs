//! Namespaces, classes, enumerations and aliases. What cannot be parsed is kept as loose tokens.

use super::cursor::{Cursor, Name};
use super::specifier::Head;
use super::{Base, ClassSyntax, Decl, Span, TemplateParameter, TypeSyntax, Unit, What, flag};
use crate::lex::{Class, Token};
use crate::symbol::{Scope, Sym, Symbols, k};

/// Bounds `namespace a::b::…`, which nests without brackets.
const MAX_PATH: usize = 32;

pub(super) fn parse(unit: &Unit, is_c: bool, symbols: &Symbols) -> (Vec<Decl>, Vec<u32>) {
    let mut parser = Parser { unit, symbols, is_c, decls: Vec::new(), roots: Vec::new() };
    let flags = if is_c { flag::C_LINKAGE } else { 0 };
    let all = unit.cursor(Span { start: 0, end: unit.tokens.len() as u32 });
    let within = Within {
        scope: Scope::GLOBAL,
        namespace: Scope::GLOBAL,
        class_name: k::NONE,
        flags,
        private: false,
        in_private_class: false,
    };
    parser.declarations(all, within);
    (parser.decls, parser.roots)
}

pub(super) struct Parser<'a> {
    pub unit: &'a Unit,
    pub symbols: &'a Symbols,
    pub is_c: bool,
    pub decls: Vec<Decl>,
    pub roots: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Within {
    pub scope: Scope,
    pub namespace: Scope,
    pub class_name: Sym,
    /// What every declaration here inherits.
    pub flags: u32,
    /// The access that is in force.
    pub private: bool,
    pub in_private_class: bool,
}

impl<'a> Parser<'a> {
    fn declarations(&mut self, mut c: Cursor<'a>, mut within: Within) {
        while !c.done() {
            let start = c.at;
            if matches!(c.sym(), k::PUBLIC | k::PRIVATE | k::PROTECTED) {
                within.private = c.is(k::PRIVATE);
            }
            self.declaration(&mut c, within);
            if c.at == start {
                c.skip();
            }
        }
    }

    pub(super) fn add(&mut self, name: Sym, at: u32, within: Within, what: What) -> &mut Decl {
        let token = self.unit.token(at);
        let doubt = if token.has(Token::DOUBTFUL) { flag::DOUBTFUL } else { 0 };
        let flags = within.flags | doubt | if token.has(Token::VISIBLE) { flag::VISIBLE } else { 0 };
        let (scope, qualifier) = (within.scope, Span::default());
        let index = self.decls.len();
        self.decls.push(Decl {
            name,
            at,
            scope,
            home: scope,
            qualifier,
            arguments: None,
            flags,
            private: within.private || within.in_private_class,
            template: Vec::new(),
            what,
        });
        &mut self.decls[index]
    }

    pub(super) fn add_root(&mut self, name: Sym, at: u32, within: Within, what: What) -> &mut Decl {
        self.roots.push(self.decls.len() as u32);
        self.add(name, at, within, what)
    }

    fn declaration(&mut self, c: &mut Cursor<'a>, mut within: Within) {
        let mut template: Vec<TemplateParameter> = Vec::new();
        loop {
            match (c.sym(), c.ahead(1).sym) {
                (k::SEMI, _) => return c.bump(),
                (k::PUBLIC | k::PRIVATE | k::PROTECTED, _) => {
                    c.until(&[k::COLON]);
                    return c.bump();
                }
                (k::STATIC_ASSERT | k::ASM | k::CONCEPT, _) => {
                    if c.is(k::ASM) {
                        self.add_root(k::ASM, c.at, within, What::Assembly);
                    }
                    c.until(&[k::SEMI]);
                    return;
                }
                (k::NAMESPACE, _) | (k::INLINE, k::NAMESPACE) => return self.namespace(c, within),
                (k::USING, _) => return self.using(c, within, template),
                (k::EXTERN, language) if c.ahead(1).class == Class::String && c.ahead(2).sym == k::LBRACE => {
                    within.flags &= !flag::C_LINKAGE;
                    within.flags |= if self.symbols.text(language) == "\"C\"" { flag::C_LINKAGE } else { 0 };
                    c.at += 2;
                    return self.declarations(c.skip(), within);
                }
                (k::TEMPLATE, k::LT) => {
                    c.bump();
                    let Some(list) = c.angles() else { return };
                    within.flags |= if list.done() { flag::SPECIALISED } else { flag::TEMPLATED };
                    for parameter in &mut template {
                        parameter.innermost = false;
                    }
                    template.extend(list.items().map(template_parameter));
                    template.truncate(256);
                    c.constraint();
                }
                (k::EXTERN, k::TEMPLATE) | (k::TEMPLATE, _) => {
                    within.flags |= flag::INSTANTIATED | if c.eat(k::EXTERN) { flag::EXTERN } else { 0 };
                    c.bump();
                }
                _ => return self.simple(c, within, template),
            }
        }
    }

    fn namespace(&mut self, c: &mut Cursor<'a>, mut within: Within) {
        let mut inline = c.eat(k::INLINE);
        c.bump();
        within.flags |= c.attributes(self.symbols) & flag::VISIBLE;
        if c.ahead(1).sym == k::ASSIGN {
            let (name, at) = (c.sym(), c.at);
            c.at += 2;
            self.add(name, at, within, What::NamespaceAlias(c.until(&[k::SEMI]).rest()));
            return;
        }
        for _ in 0..MAX_PATH {
            let (named, at) = (c.token().is_name(), c.at);
            let name = if named { c.sym() } else { k::ANONYMOUS };
            c.at += u32::from(named);
            let scope = self.symbols.child(within.scope, name);
            self.add(name, at, within, What::Namespace(scope));
            if inline || !named {
                self.add(k::DIRECTIVE, at, within, What::Transparent(scope));
            }
            (within.scope, within.namespace) = (scope, scope);
            if !c.eat(k::SCOPE) {
                break;
            }
            inline = c.eat(k::INLINE);
        }
        within.flags |= c.attributes(self.symbols) & flag::VISIBLE;
        c.until(&[k::LBRACE, k::SEMI]);
        self.declarations(c.skip(), within);
    }

    fn using(&mut self, c: &mut Cursor<'a>, within: Within, template: Vec<TemplateParameter>) {
        c.bump();
        let mut line = c.until(&[k::SEMI]);
        if line.eat(k::NAMESPACE) || line.eat(k::ENUM) {
            self.add(k::DIRECTIVE, line.at, within, What::Directive(line.rest()));
            return;
        }
        loop {
            line.eat(k::TYPENAME);
            let Some(name) = line.name() else { return };
            let mut altered = false;
            line.type_attributes(&mut altered, self.symbols);
            if line.eat(k::ASSIGN) {
                let ty = line.type_id(self.symbols).filter(|_| !altered).unwrap_or_default();
                self.add(name.last.name, name.last.at, within, What::Alias(ty)).template = template;
                return;
            }
            let inherits = name.last.name == name.owner && within.flags & flag::MEMBER != 0;
            let (sym, span) = if inherits { (k::CONSTRUCTOR, name.qualifier) } else { (name.last.name, name.span) };
            self.add(sym, name.last.at, within, What::Using(span));
            if !line.eat(k::COMMA) {
                return;
            }
        }
    }

    /// Declares what `head` defines, and gives its type. `next` is the token after it.
    pub(super) fn head(
        &mut self,
        head: &Head,
        next: Token,
        mut within: Within,
        template: &[TemplateParameter],
    ) -> Base {
        let (outer, at) = (within, head.name.map_or(head.at, |name| name.last.at));
        if self.is_c && head.name.is_some() {
            within.scope = Scope::GLOBAL;
        }
        // `typedef struct {…} Name;` is known by that name in every signature.
        let name = match head.name {
            Some(name) => name.last.name,
            None if within.flags & flag::TYPEDEF != 0 && next.is_name() => next.sym,
            None => {
                let token = self.unit.token(at);
                let first = head.body.map_or(k::NONE, |body| self.unit.token(body.end.saturating_sub(2)).sym);
                self.symbols.intern(&format!("(unnamed {} at line {})", self.symbols.text(first), token.line))
            }
        };
        within.flags &= !flag::TYPEDEF;
        let home = head.name.map_or(within.scope, |name| self.owner(name, within.scope));
        let arguments = head.name.and_then(|name| name.arguments);
        let scope = self.symbols.child(home, arguments.map_or(name, |arguments| self.specialised(name, arguments)));
        if head.is_enum {
            self.add(name, at, within, What::Enum(scope)).home = home;
            for item in self.unit.cursor(head.body.unwrap_or_default()).items() {
                self.add(item.sym(), item.at, within, What::Enumerator(scope)).home = scope;
                if !head.scoped {
                    self.add(item.sym(), item.at, within, What::Enumerator(scope));
                }
            }
            return Base::Enum(scope);
        }
        if head.name.is_none() && next.sym == k::SEMI {
            self.add(k::DIRECTIVE, at, outer, What::Transparent(scope));
        }
        let (first, key) = (self.decls.len() as u32, self.unit.token(head.at).sym);
        if let Some(body) = head.body {
            // Visibility reaches a nested class, and `dllexport` does not.
            let mut flags =
                within.flags & (flag::TEMPLATED | flag::VISIBLE) | head.flags & flag::EXPORT_MARKS | flag::MEMBER;
            flags &= if head.flags & flag::HIDDEN == 0 { !0 } else { !flag::VISIBLE };
            let (private, in_private_class) = (key == k::CLASS, within.private || within.in_private_class);
            let inside = Within { scope, class_name: name, flags, private, in_private_class, ..within };
            self.declarations(self.unit.cursor(body), inside);
        }
        let bases = self.unit.cursor(head.bases).items().map(|mut base| {
            while matches!(base.sym(), k::PUBLIC | k::PRIVATE | k::PROTECTED | k::VIRTUAL) {
                base.bump();
            }
            base.rest()
        });
        let members = head.body.map(|_| first..self.decls.len() as u32);
        let decl = self.add(
            name,
            at,
            within,
            What::Class(Box::new(ClassSyntax {
                scope,
                key,
                bases: bases.collect(),
                members,
                body: head.body.unwrap_or_default(),
            })),
        );
        (decl.home, decl.arguments, decl.template) = (home, arguments, template.to_vec());
        decl.flags |= head.flags;
        Base::Class(scope)
    }

    /// The scope that the qualifier of a class's name means, judged by its spelling.
    fn owner(&self, name: Name, scope: Scope) -> Scope {
        let mut c = self.unit.cursor(name.qualifier);
        let around = self.symbols.outwards(scope).find(|&it| self.symbols.name(it) == c.sym());
        let mut owner =
            if c.eat(k::SCOPE) { Scope::GLOBAL } else { around.map_or(scope, |it| self.symbols.parent(it)) };
        for _ in 0..MAX_PATH {
            let Some(part) = c.part() else { break };
            owner = self.symbols.child(owner, part.name);
            c.angles();
            c.bump();
        }
        owner
    }

    fn specialised(&self, name: Sym, arguments: Span) -> Sym {
        let mut text = format!("{}<", self.symbols.text(name));
        for token in self.unit.cursor(arguments).tokens() {
            if token.class == Class::Word && text.ends_with(|last: char| last.is_alphanumeric() || last == ',') {
                text.push(' ');
            }
            text.push_str(self.symbols.text(token.sym));
        }
        self.symbols.intern(&(text + ">"))
    }

    pub(super) fn alias(&mut self, name: Name, ty: TypeSyntax, within: Within) {
        // `typedef struct S S;` adds nothing to the class, and would otherwise name itself.
        let same = |scope| self.symbols.name(scope) == name.last.name;
        if !(ty.layers.is_empty() && matches!(ty.base, Base::Class(scope) | Base::Enum(scope) if same(scope))) {
            self.add(name.last.name, name.last.at, within, What::Alias(ty));
        }
    }
}

fn template_parameter(mut item: Cursor) -> TemplateParameter {
    let declared = item.item(&[k::ASSIGN]).tokens();
    item.bump();
    let name = match declared {
        [.., before, last] if last.is_name() && before.sym != k::SCOPE => last.sym,
        _ => k::NONE,
    };
    let pack = declared.iter().rev().take(2).any(|token| token.sym == k::ELLIPSIS);
    TemplateParameter { name, default: item.rest(), pack, innermost: true }
}
