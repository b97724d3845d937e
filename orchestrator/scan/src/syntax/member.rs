//! Declarations of functions and variables, in a namespace or a class.

use super::cursor::{Cursor, Name};
use super::declarator::Declarator;
use super::scope::{Parser, Within};
use super::specifier::macro_flags;
use super::{Base, Decl, FunctionSyntax, Layer, Span, TemplateParameter, TypeSyntax, What, flag, qualifier};
use crate::lex::{Class, Token};
use crate::symbol::{Scope, k};

impl<'a> Parser<'a> {
    pub(super) fn simple(&mut self, c: &mut Cursor<'a>, mut within: Within, template: Vec<TemplateParameter>) {
        let start = c.at;
        let mut specifiers = c.specifiers(within.class_name, self.symbols);
        while matches!(specifiers.ty.base, Base::Named(_)) && c.is(k::LPAREN) && !Self::declares_pointer(*c) {
            // No declarator follows the name, so it is a macro: a declaration of its own, or a specifier of the next.
            let name = self.unit.token(c.at - 1);
            c.skip();
            let same_line = self.unit.token(c.at - 1).line == c.token().line;
            if !(c.token().is_name() || c.sym().is_keyword()) || (!same_line && template.is_empty()) {
                return self.loose(c, start, within);
            }
            within.flags |= specifiers.flags | macro_flags(name, self.symbols);
            specifiers = c.specifiers(within.class_name, self.symbols);
        }
        if specifiers.flags & flag::HIDDEN != 0 {
            within.flags &= !flag::VISIBLE;
        }
        let is_friend = specifiers.flags & flag::FRIEND != 0;
        if is_friend {
            within.flags &= !flag::EXPORT_MARKS;
            within.private = false;
        } else if !template.is_empty() {
            // A class's `dllexport` does not reach its member templates.
            within.flags &= !(flag::DLLEXPORT | flag::DLLIMPORT);
        }
        if let Some(head) = &specifiers.head {
            if within.flags & flag::INSTANTIATED != 0 && c.is(k::SEMI) {
                let Some(name) = head.name else { return };
                self.add_root(name.last.name, name.last.at, within, What::Instantiation(name.span)).flags |= head.flags;
                return;
            } else if head.body.is_some() || (c.is(k::SEMI) && !is_friend) {
                let within = Within { flags: within.flags | specifiers.flags & flag::TYPEDEF, ..within };
                specifiers.ty.base = self.head(head, c.token(), within, &template);
            }
        }
        within.flags |= specifiers.flags;
        while !c.eat(k::SEMI) {
            if let (Base::Named(_), k::NAMESPACE | k::TEMPLATE | k::USING | k::PUBLIC | k::PRIVATE | k::PROTECTED) =
                (specifiers.ty.base, c.sym())
            {
                return;
            }
            let mut declarator = c.declarator(&specifiers.ty, self.symbols);
            let within = Within { flags: within.flags | declarator.flags, ..within };
            let Some(name) = declarator.name else {
                // An unnamed bit-field, or something that is no declaration.
                c.until(&[k::SEMI, k::LBRACE]);
                return self.loose(c, start, within);
            };
            if within.flags & flag::TYPEDEF != 0 {
                if within.flags & flag::UNKNOWN_MACRO != 0 && specifiers.head.is_none() {
                    declarator.ty.base = Base::UNKNOWN;
                }
                self.alias(name, declarator.ty, within);
            } else if let Some(&Layer::Function(parameters, qualifiers)) = declarator.ty.layers.last() {
                declarator.ty.layers.pop();
                let qualifiers = qualifiers & !(qualifier::NOEXCEPT | qualifier::MAYBE_NOEXCEPT);
                if self.function(c, (name, declarator), (parameters, qualifiers), within, &template) {
                    return;
                }
            } else {
                self.variable(c, name, declarator.ty, within, &template);
            }
            if !c.eat(k::COMMA) && !c.is(k::SEMI) {
                return;
            }
        }
    }

    /// Tells `Type (*name)(…)` from `MACRO(&name)`.
    fn declares_pointer(mut c: Cursor) -> bool {
        let nested = c.is_nested_declarator();
        let is_macro = c.unit.token(c.at - 1).has(Token::CAPITALS);
        let inside = c.skip();
        nested
            && matches!(c.sym(), k::LPAREN | k::LBRACKET)
            && (!is_macro || inside.tokens().iter().any(|it| it.sym == k::STAR))
    }

    fn loose(&mut self, c: &mut Cursor<'a>, start: u32, within: Within) {
        while c.group(k::LPAREN).is_some() {}
        c.eat(k::CONST);
        c.group(k::LBRACE);
        if within.flags & (flag::MEMBER | flag::TEMPLATED) == 0 && c.at > start {
            self.add_root(k::NONE, start, within, What::Loose(c.since(start)));
        }
    }

    fn named(
        &mut self,
        name: Name,
        within: Within,
        template: &[TemplateParameter],
        what: What,
        root: bool,
    ) -> &mut Decl {
        let add = if root { Self::add_root } else { Self::add };
        let decl = add(self, name.last.name, name.last.at, within, what);
        (decl.qualifier, decl.arguments, decl.template) = (name.qualifier, name.arguments, template.to_vec());
        if !name.qualifier.is_empty() {
            decl.home = Scope::QUALIFIED;
        } else if decl.has(flag::FRIEND) {
            decl.home = within.namespace;
        }
        decl
    }

    /// Says whether it had a body, which ends the declaration.
    fn function(
        &mut self,
        c: &mut Cursor<'a>,
        (mut name, declarator): (Name, Declarator),
        (parameters, qualifiers): (Span, u8),
        mut within: Within,
        template: &[TemplateParameter],
    ) -> bool {
        let (mut initialisers, mut body) = (Span::default(), Span::default());
        if c.eat(k::ASSIGN) {
            within.flags |= match c.sym() {
                k::DEFAULT => flag::DEFAULTED,
                k::DELETE => flag::DELETED,
                _ => flag::PURE | flag::VIRTUAL,
            };
            c.until(&[k::SEMI, k::COMMA]);
        }
        let list = self.unit.cursor(parameters);
        if self.is_c
            && c.token().class == Class::Word
            && !list.done()
            && list.tokens().iter().all(|it| it.is_name() || it.sym == k::COMMA)
        {
            // The parameter declarations of a definition in the style of K&R.
            c.until(&[k::LBRACE]);
        }
        c.eat(k::TRY);
        if c.eat(k::COLON) {
            let start = c.at;
            while c.name().is_some() {
                c.skip();
                c.eat(k::ELLIPSIS);
                c.eat(k::COMMA);
            }
            initialisers = c.since(start);
            c.until(&[k::LBRACE, k::SEMI]);
        }
        if c.is(k::LBRACE) {
            let start = c.at;
            c.skip();
            while c.eat(k::CATCH) {
                c.skip();
                c.skip();
            }
            body = c.since(start);
        }
        let defined = !body.is_empty() || within.flags & (flag::DEFAULTED | flag::ALIAS) != 0;
        if within.flags & flag::FRIEND != 0 && (!name.qualifier.is_empty() || name.arguments.is_some()) {
            return defined;
        }
        if declarator.ty.base == Base::None && self.unit.token(name.last.at).is_name() {
            name.last.name = k::CONSTRUCTOR;
        }
        if within.flags & flag::CONSTEXPR != 0 || (defined && within.flags & flag::MEMBER != 0) {
            within.flags |= flag::INLINE;
        }
        if !defined
            && within.flags & (flag::MEMBER | flag::TEMPLATED) == 0
            && self.may_be_arguments(parameters, &declarator)
        {
            within.flags |= flag::AMBIGUOUS;
            let list = Span { start: parameters.start - 1, end: parameters.end + 1 };
            self.named(name, within, template, What::Variable(declarator.ty.clone(), list), true);
        }
        let late_result = if name.last.name == k::CONVERSION { name.last.conversion } else { declarator.late_result };
        let syntax = FunctionSyntax { result: declarator.ty, late_result, parameters, qualifiers, initialisers, body };
        let has = |flags: u32| within.flags & flags != 0;
        let may_be_emitted = !has(flag::INLINE) || has(flag::DLLEXPORT) || (self.is_c && !has(flag::STATIC));
        let root =
            (defined && may_be_emitted && !has(flag::TEMPLATED)) || (has(flag::INSTANTIATED) && !has(flag::EXTERN));
        self.named(name, within, template, What::Function(Box::new(syntax)), root);
        !body.is_empty()
    }

    /// Whether `T name(x)` may define a variable, which depends on what `x` is.
    fn may_be_arguments(&self, list: Span, declarator: &Declarator) -> bool {
        let mut c = self.unit.cursor(list);
        let is_void = declarator.ty.base == Base::Builtin(k::VOID) && declarator.ty.layers.is_empty();
        let closed = (list.end as usize) < self.unit.tokens.len();
        closed && !is_void && c.name().is_some() && matches!(c.sym(), k::NONE | k::COMMA | k::LPAREN | k::LBRACKET)
    }

    fn variable(
        &mut self,
        c: &mut Cursor<'a>,
        name: Name,
        ty: TypeSyntax,
        within: Within,
        template: &[TemplateParameter],
    ) {
        while c.token().has(Token::CAPITALS) {
            c.bump();
            c.group(k::LPAREN);
        }
        if c.eat(k::COLON) {
            c.item(&[k::SEMI, k::COMMA, k::ASSIGN, k::LBRACE]);
        }
        let start = c.at;
        if c.is(k::ASSIGN) {
            c.item(&[k::SEMI, k::COMMA]);
        } else if matches!(c.sym(), k::LPAREN | k::LBRACE) {
            c.skip();
        }
        let (initialiser, has) = (c.since(start), |flags: u32| within.flags & flags != 0);
        let defined = if has(flag::MEMBER) {
            has(flag::INLINE)
        } else {
            !has(flag::EXTERN) || has(flag::ALIAS) || !initialiser.is_empty()
        };
        // A constant is only an object of its own if something says that it is external.
        let constant = has(flag::CONSTEXPR) && !has(flag::EXTERN) && name.qualifier.is_empty();
        if !has(flag::FRIEND) {
            let root = defined && !constant && !has(flag::TEMPLATED);
            // Without its semicolon this is more likely a misreading than a variable.
            let doubt = if matches!(c.sym(), k::SEMI | k::COMMA) { 0 } else { flag::DOUBTFUL };
            self.named(name, within, template, What::Variable(ty, initialiser), root && doubt == 0).flags |= doubt;
        }
    }
}
