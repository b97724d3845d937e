//! SYCL launches: the kernel's name, and the start of device code.

use super::graph::Job;
use super::ty::{List, Ty, Type};
use super::{Context, Meaning, Resolver, Value, Want};
use crate::source::Language;
use crate::symbol::k;
use crate::syntax::Cursor;

impl<'a> Resolver<'a> {
    /// Walks the member call here if it is one of a queue's or a handler's that takes code.
    pub(super) fn kernel_launch(&mut self, cx: Context, start: &mut Cursor<'a>, object: Value) -> Option<Value> {
        if self.source.language != Language::Sycl {
            return None;
        }
        let mut c = *start;
        c.eat(k::TEMPLATE);
        let at = c.token();
        let on_device = match self.symbols.text(at.sym) {
            "parallel_for" | "single_task" | "parallel_for_work_group" => true,
            "submit" | "host_task" | "parallel_for_work_item" => false,
            _ => return None,
        };
        if self.types.is_class(object.ty) && !self.types.show(object.ty, self.symbols).starts_with("sycl::") {
            return None;
        }
        c.bump();
        let given = c.angles().and_then(|list| list.items().next());
        let (arguments, _) = self.arguments(cx, c.group(k::LPAREN)?);
        *start = c;
        self.runs_code();
        let code = arguments.last().map_or(Ty::UNKNOWN, |last| self.types.bare(last.ty));
        let outer = self.mode.device;
        self.mode.device |= on_device;
        match self.types.get(code) {
            Type::Lambda(node) => self.link(node, at, true),
            Type::Class(..) => self.call_operator(code, at, true),
            _ => {}
        }
        self.mode.device = outer;
        let name = given.map_or(code, |given| self.kernel_name(cx, given));
        if let (true, Type::Class(..)) = (on_device, self.types.get(name)) {
            let functor = matches!(self.types.get(code), Type::Class(..)).then(|| self.class(code).decl).flatten();
            let origin = functor.map_or(at, |it| it.token());
            let name = self.types.show(name, self.symbols);
            let (anonymous, certain) = (name.contains("(anonymous"), cx.bindings == List::EMPTY && !name.contains('?'));
            let node = self.add_node(Job::Kernel { name, origin, anonymous });
            self.link(node, at, certain);
        }
        Some(Value::object(Ty::UNKNOWN))
    }

    fn kernel_name(&mut self, cx: Context, given: Cursor<'a>) -> Ty {
        match *given.tokens() {
            [key, name] if matches!(key.sym, k::CLASS | k::STRUCT) => {
                match self.unqualified(cx, name.sym, Want::Type) {
                    Meaning::Type(ty) => ty,
                    _ => self.local_class(cx, name.sym),
                }
            }
            _ => self.type_of_span(cx, given.unit, given.rest()),
        }
    }
}
