//! Qualified names and template arguments, in a type or an expression.

use super::ty::{List, Ty, Type};
use super::{Context, Meaning, Resolver, Want};
use crate::lex::{Class, Token};
use crate::symbol::{Scope, Sym, k};
use crate::syntax::{Cursor, What, flag};

pub(super) struct Named<'a> {
    pub meaning: Meaning<'a>,
    /// The last component.
    pub name: Sym,
    pub at: Token,
    pub qualified: bool,
    /// Of a function template.
    pub arguments: Option<List>,
}

impl<'a> Resolver<'a> {
    pub(super) fn name(&mut self, cx: Context, c: &mut Cursor<'a>, want: Want) -> Named<'a> {
        let within = c.eat(k::SCOPE).then_some(Meaning::Namespace(Scope::GLOBAL));
        let at = c.token();
        self.deeper(at, |it| it.components(cx, c, within, want)).unwrap_or_else(|| {
            c.name();
            Named { meaning: Meaning::Nothing, name: at.sym, at, qualified: false, arguments: None }
        })
    }

    /// The name after `.` or `->`.
    pub(super) fn member_name(&mut self, cx: Context, c: &mut Cursor<'a>, object: Ty) -> Named<'a> {
        if c.ahead(1).sym == k::SCOPE {
            return self.name(Context { this: self.types.bare(object), ..cx }, c, Want::Anything);
        }
        let within = Meaning::Type(if self.types.is_class(object) { object } else { Ty::UNKNOWN });
        Named { qualified: false, ..self.components(cx, c, Some(within), Want::Anything) }
    }

    fn components(
        &mut self,
        cx: Context,
        c: &mut Cursor<'a>,
        mut within: Option<Meaning<'a>>,
        want: Want,
    ) -> Named<'a> {
        loop {
            let forced = c.eat(k::TEMPLATE);
            let (at, qualified) = (c.token(), within.is_some());
            let mut named = Named { meaning: Meaning::Nothing, name: at.sym, at, qualified, arguments: None };
            let Some(part) = c.part() else { return named };
            named.name = part.name;
            named.meaning =
                self.component(cx, within.take(), part.name, if c.is(k::SCOPE) { Want::Type } else { want });
            if c.is(k::LT)
                && (forced || want == Want::Type || self.takes_arguments(&named.meaning, *c))
                && let Some(list) = c.angles()
            {
                let arguments = self.template_arguments(cx, list);
                named.arguments = Some(arguments);
                named.meaning = self.with_arguments(named.meaning, arguments);
            }
            let next = c.ahead(1);
            if !c.is(k::SCOPE) || !(next.is_name() || matches!(next.sym, k::TEMPLATE | k::OPERATOR | k::TILDE)) {
                if let Meaning::Foreign(ty) = named.meaning {
                    named.meaning = self.standard_type(ty).map_or(named.meaning, Meaning::Type);
                }
                return named;
            }
            c.bump();
            within = Some(named.meaning);
        }
    }

    fn component(&mut self, cx: Context, within: Option<Meaning<'a>>, name: Sym, want: Want) -> Meaning<'a> {
        let (found, prefix) = match within {
            None => (self.unqualified(cx, name, want), Scope::GLOBAL),
            Some(Meaning::Namespace(scope)) => (self.in_namespace(scope, name, want), scope),
            Some(Meaning::Type(ty) | Meaning::Foreign(ty)) => {
                return match self.types.shape(ty) {
                    Type::Class(..) => self.in_class(ty, name, want),
                    Type::Enum(scope) => self.in_namespace(scope, name, want),
                    Type::Foreign(prefix, arguments) if self.symbols.text(prefix).len() < 1000 => {
                        let text = format!("{}::{}", self.symbols.text(prefix), self.symbols.text(name));
                        Meaning::Foreign(self.types.make(Type::Foreign(self.symbols.intern(&text), arguments)))
                    }
                    _ => Meaning::Nothing,
                };
            }
            Some(_) => return Meaning::Nothing,
        };
        if !matches!(found, Meaning::Nothing) {
            return found;
        }
        let text =
            if prefix == Scope::GLOBAL { name } else { self.symbols.intern(&self.symbols.qualified(prefix, name)) };
        Meaning::Foreign(self.types.make(Type::Foreign(text, List::EMPTY)))
    }

    fn takes_arguments(&mut self, meaning: &Meaning<'a>, mut c: Cursor<'a>) -> bool {
        match *meaning {
            Meaning::Template(..) | Meaning::Functions(_) => true,
            Meaning::Type(ty) if self.types.is_class(ty) => true,
            Meaning::Variable(at, _) => !at.decl.template.is_empty(),
            Meaning::Value(_) | Meaning::Extern(..) | Meaning::Namespace(_) => false,
            // Nothing says whether it is a template, so go by what would follow the arguments.
            Meaning::Nothing | Meaning::Foreign(_) | Meaning::Type(_) => {
                let Some(mut inside) = c.angles() else { return false };
                inside.until(&[k::AND_AND, k::OR_OR, k::QUESTION]);
                let is_logic =
                    !inside.done() && !matches!(inside.ahead(1).sym, k::NONE | k::COMMA | k::GT | k::ELLIPSIS);
                let operand_follows = !matches!(c.token().class, Class::Punct | Class::End);
                c.is(k::SCOPE) || c.done() || !(is_logic || operand_follows)
            }
        }
    }

    fn with_arguments(&mut self, meaning: Meaning<'a>, arguments: List) -> Meaning<'a> {
        match meaning {
            Meaning::Template(template, owner) => Meaning::Type(self.apply(template, owner, arguments)),
            Meaning::Foreign(ty) | Meaning::Type(ty) => match self.types.get(ty) {
                Type::Foreign(name, _) => Meaning::Foreign(self.types.make(Type::Foreign(name, arguments))),
                // A template's own name, inside it or as the argument of a template template parameter.
                Type::Class(_, _, outer) => {
                    let Some(at) = self.class(ty).decl else { return meaning };
                    let declared = self.declared(at.owner, at.decl.name);
                    let primary = declared.iter().find(|it| {
                        matches!(it.decl.what, What::Class(_))
                            && it.decl.arguments.is_none()
                            && it.decl.has(flag::TEMPLATED)
                    });
                    Meaning::Type(primary.map_or(ty, |&primary| self.apply(primary, outer, arguments)))
                }
                _ => Meaning::Type(Ty::UNKNOWN),
            },
            other => other,
        }
    }
}
