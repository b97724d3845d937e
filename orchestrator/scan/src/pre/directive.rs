//! The lines that start with `#`.

use super::macros::{Definition, Doubt, MacroId};
use super::reader::{Frame, Reader};
use super::search::{Found, Request};
use super::{Include, Position, target};
use crate::facts::FailureKind;
use crate::lex::{Class, Token};
use crate::symbol::{Sym, k};
use crate::syntax::Mention;

const MAX_CONDITIONALS: u32 = 1024;

impl<'s> Reader<'_, 's> {
    /// The directive at the current position, without its `#`, and where the next line starts.
    fn line(&self) -> (&'s [Token], usize) {
        let start = self.frame.at.token + 1;
        let rest = &self.frame.text.tokens[start..];
        let length = rest.iter().position(|token| token.has(Token::LINE_START)).unwrap_or(rest.len());
        (&rest[..length], start + length)
    }

    fn take_line(&mut self) -> &'s [Token] {
        let (line, next) = self.line();
        self.frame.at.token = next;
        self.pre.work += line.len();
        line
    }

    pub(super) fn directive(&mut self) {
        let [word, rest @ ..] = self.take_line() else { return };
        self.origin = *word;
        match (word.sym, rest) {
            (k::DEFINE, [name, body @ ..]) => {
                let doubt = if self.in_doubt() { Doubt::Existence } else { Doubt::None };
                self.pre.table.write(name.sym, self.shared.macros.intern(Definition::parse(body, doubt)));
            }
            (k::UNDEF, [name, ..]) => {
                self.pre.table.write(name.sym, if self.in_doubt() { MacroId::PERHAPS } else { MacroId::UNDEFINED });
            }
            (k::INCLUDE | k::INCLUDE_NEXT, _) => self.include(*word, rest),
            (k::IF | k::IFDEF | k::IFNDEF, _) => self.conditional(word.sym, rest),
            (k::ELSE | k::ELIF | k::ELIFDEF | k::ELIFNDEF, _) if self.frame.at.depth > 0 => {
                let doubt = self.frame.at.doubt == Some(self.frame.at.depth);
                self.frame.at.close();
                while self.skip_branch(doubt).is_some() {}
                self.update_marks();
            }
            (k::ENDIF, _) if self.frame.at.depth > 0 => {
                self.frame.at.close();
                self.update_marks();
            }
            (k::PRAGMA, _) => self.pragma(rest),
            _ => {}
        }
    }

    fn conditional(&mut self, mut word: Sym, mut rest: &'s [Token]) {
        if self.frame.at.depth >= MAX_CONDITIONALS {
            return self
                .fail(FailureKind::NestingLimit, format!("conditionals nest more than {MAX_CONDITIONALS} deep"));
        }
        let is_guard = self.frame.text.guard.is_some() && self.frame.at.depth == 0;
        let mut doubt = false;
        loop {
            let (taken, unsure) = match (word, rest) {
                (k::IFDEF | k::ELIFDEF, [name, ..]) => self.is_defined(name.sym),
                (k::IFNDEF | k::ELIFNDEF, [name, ..]) => {
                    let (defined, unsure) = self.is_defined(name.sym);
                    (!defined, unsure)
                }
                (k::ELSE, _) => (true, false),
                _ => self.condition(rest),
            };
            doubt |= unsure && !is_guard;
            if taken {
                self.frame.at.open(doubt);
                return self.update_marks();
            }
            let Some(branch) = self.skip_branch(unsure) else { return };
            (word, rest) = branch;
        }
    }

    /// Passes over a branch, and gives the directive that starts the next one.
    /// If the real compiler may take the branch, what it defines is in doubt from here on.
    fn skip_branch(&mut self, doubt: bool) -> Option<(Sym, &'s [Token])> {
        let mut depth = 0;
        loop {
            let rest = &self.frame.text.tokens[self.frame.at.token..];
            let found = rest.iter().position(|token| token.class == Class::Directive);
            self.frame.at.token += found.unwrap_or(rest.len());
            self.pre.work += found? / 8;
            let [word, rest @ ..] = self.take_line() else { continue };
            match (word.sym, rest) {
                (k::IF | k::IFDEF | k::IFNDEF, _) => depth += 1,
                (k::ENDIF, _) if depth == 0 => return None,
                (k::ENDIF, _) => depth -= 1,
                (k::ELSE | k::ELIF | k::ELIFDEF | k::ELIFNDEF, _) if depth == 0 => return Some((word.sym, rest)),
                (k::PRAGMA, _) if doubt => self.symbol_pragma(rest, true),
                (k::DEFINE | k::UNDEF, [name, ..]) if doubt => {
                    let macros = &self.shared.macros;
                    let doubted =
                        |old: &Definition| macros.intern(Definition { doubt: Doubt::Existence, ..old.clone() });
                    let value = macros.get(self.pre.table.read(name.sym)).map_or(MacroId::PERHAPS, doubted);
                    self.pre.table.write(name.sym, value);
                }
                _ => {}
            }
        }
    }

    pub(super) fn header(&mut self, tokens: &[Token], next: bool) -> Option<Include> {
        let at = *tokens.first()?;
        let literal = matches!(at.class, Class::Header | Class::String);
        let tokens = if literal { vec![at] } else { self.expand_all(tokens) };
        let text = self.spell(&tokens);
        let angled = text.starts_with('<');
        let name = if angled { text[1..].strip_suffix('>') } else { text.strip_prefix('"')?.strip_suffix('"') }?;
        let request = Request {
            name: self.shared.symbols.intern(name),
            beside: (!angled && !next).then_some(self.frame.file.id),
            skip: if next { self.frame.at.skip } else { 0 },
        };
        Some(Include { request, angled, at })
    }

    pub(super) fn search(&mut self, request: Request) -> Option<Found<'s>> {
        let found = self.pre.search.find(request, self.shared);
        self.searches.push((request, found.map(|found| found.file.id)));
        found
    }

    fn include(&mut self, word: Token, rest: &[Token]) {
        let Some(include) = self.header(rest, word.sym == k::INCLUDE_NEXT) else {
            return self.pre.table.write(k::MISSED_OTHER, MacroId::SET);
        };
        if !self.is_between_declarations() {
            return self.splice(include);
        }
        self.includes.push(include);
        while self.frame.text.tokens.get(self.frame.at.token).is_some_and(|token| token.class == Class::Directive) {
            let ([word, name], next) = self.line() else { break };
            if word.sym != k::INCLUDE || !matches!(name.class, Class::Header | Class::String) {
                break;
            }
            let include = self.header(&[*name], false);
            self.includes.extend(include);
            self.frame.at.token = next;
        }
    }

    fn splice(&mut self, include: Include) {
        let Some(Found { file, skip }) = self.search(include.request) else {
            self.missing.push(include);
            let table = &mut self.pre.table;
            for (name, value) in target::effects_of_missing(include.request.name, self.shared, |it| table.read(it)) {
                table.write(name, value);
            }
            return;
        };
        let depth = self.include_depth + self.outer.len() + 1;
        let text = match self.pre.text(file).and_then(|text| self.pre.enter(&include, depth).map(|()| text)) {
            Ok(text) => text,
            Err(failure) => return self.failure = Some(failure),
        };
        let table = &mut self.pre.table;
        if table.read(text.once) != MacroId::SET && !text.guard.is_some_and(|guard| table.read(guard).is_defined()) {
            let at = Position::start(text, self.in_doubt(), skip);
            self.outer.push(std::mem::replace(&mut self.frame, Frame { file, text, at }));
        }
    }

    fn symbol_pragma(&mut self, tokens: &[Token], doubt: bool) {
        let [word, name, rest @ ..] = tokens else { return };
        let placed = |token: &Token| Token { sym: token.sym, ..self.origin };
        match (self.shared.symbols.text(word.sym), rest) {
            ("weak", []) => self.mentions.push((if doubt { Mention::Named } else { Mention::Weak }, placed(name))),
            ("weak", _) => self.mentions.push((Mention::Global, placed(name))),
            ("redefine_extname", [label]) => {
                self.mentions.extend([(Mention::Named, placed(name)), (Mention::Label(name.sym), placed(label))]);
            }
            ("comment", [kind, options @ ..]) if self.shared.symbols.text(kind.sym) == "linker" => {
                self.linker_options(options);
            }
            _ => {}
        }
    }

    /// The rest of `#pragma comment(linker, …)`, in which macros are expanded.
    fn linker_options(&mut self, tokens: &[Token]) {
        let (origin, tokens) = (self.origin, self.expand_all(tokens));
        let symbols = &self.shared.symbols;
        let pieces = tokens.iter().map(|token| (token.class, symbols.text(token.sym)));
        let pieces = pieces.filter(|&(class, text)| class == Class::String || text.starts_with("__FUNC"));
        let text: String = pieces.map(|(_, text)| text.replace(['"', '\\'], "")).collect();
        for directive in opforge_base::directives::parse(&text) {
            let mention = match directive.option.as_str() {
                "alternatename" => Mention::Alternate,
                "export" => Mention::Export,
                _ => continue,
            };
            let name = symbols.intern(directive.symbol());
            self.mentions.push((mention, Token { sym: name, ..origin }));
        }
    }

    pub(super) fn pragma(&mut self, tokens: &[Token]) {
        self.symbol_pragma(tokens, self.in_doubt());
        let symbols = &self.shared.symbols;
        let words: Vec<&str> = tokens.iter().take(6).map(|token| symbols.text(token.sym)).collect();
        match words[..] {
            ["once", ..] => self.pre.table.write(self.frame.text.once, MacroId::SET),
            ["push_macro", "(", name, ")"] => self.save(symbols.intern(name.trim_matches('"'))),
            ["pop_macro", "(", name, ")"] => self.restore(symbols.intern(name.trim_matches('"'))),
            ["GCC", "visibility", "push", "(", kind, ")"] => {
                self.save(k::VISIBLE);
                self.pre.table.write(k::VISIBLE, if kind == "default" { MacroId::SET } else { MacroId::UNDEFINED });
            }
            ["GCC", "visibility", "pop"] => self.restore(k::VISIBLE),
            _ => {}
        }
        self.update_marks();
    }

    /// A macro's stack is kept in pseudo-macros, so that segments record it like any other state.
    /// Gives the ones that say whether a level is in use, and what it holds.
    fn level(&self, name: Sym, level: usize) -> (Sym, Sym) {
        let symbols = &self.shared.symbols;
        (
            symbols.intern(&format!("(pushed {} {level})", name.0)),
            symbols.intern(&format!("(saved {} {level})", name.0)),
        )
    }

    fn levels(&mut self, name: Sym) -> usize {
        (0..64).take_while(|&level| self.pre.table.read(self.level(name, level).0) == MacroId::SET).count()
    }

    fn save(&mut self, name: Sym) {
        let level = self.levels(name);
        let ((used, saved), value) = (self.level(name, level), self.pre.table.read(name));
        self.pre.table.write(used, MacroId::SET);
        self.pre.table.write(saved, value);
    }

    fn restore(&mut self, name: Sym) {
        let Some(level) = self.levels(name).checked_sub(1) else { return };
        let (used, saved) = self.level(name, level);
        let value = self.pre.table.read(saved);
        self.pre.table.write(used, MacroId::UNDEFINED);
        self.pre.table.write(name, value);
    }
}
