//! Reads a `build` statement, and works out once what every later build needs to know of it.

use super::lexer::{Lexer, Part, Token};
use super::parse::Parser;
use super::{Edge, EdgeId, Manifest, NONE, NodeId, RULE_KEYS, Role, Word};
use crate::command::Recipe;
use crate::error::{Result, show};
use crate::flag::Flag;
use crate::names::hash;
use crate::paths::{HOST, Platform, tidied};

/// The paths of a statement, which can be expanded only once its bindings have been read.
struct Paths<'a, 't> {
    parts: &'a mut Vec<Part<'t>>,
    /// For each path, its role and the end of its parts.
    ends: Vec<(Role, usize)>,
}

impl<'t> Paths<'_, 't> {
    fn read(&mut self, lexer: &mut Lexer<'t>, role: Role, opener: Option<Token>) -> Result {
        if opener.is_none_or(|token| lexer.accept(token)) {
            while lexer.path(self.parts)? {
                self.ends.push((role, self.parts.len()));
            }
        }
        Ok(())
    }
}

impl Parser<'_> {
    pub(super) fn statement<'t>(&mut self, lexer: &mut Lexer<'t>, parts: &mut Vec<Part<'t>>) -> Result {
        let mut paths = Paths { parts, ends: Vec::new() };
        paths.read(lexer, Role::Output, None)?;
        paths.read(lexer, Role::ImplicitOutput, Some(Token::Pipe))?;
        if paths.ends.is_empty() {
            return Err(lexer.error("expected path"));
        }
        lexer.expect(Token::Colon)?;
        let name = lexer.name("build command name")?;
        let rule = self.find_rule(name);
        let rule = rule.ok_or_else(|| lexer.error(format_args!("unknown build rule '{}'", show(name))))?;
        paths.read(lexer, Role::Input, None)?;
        paths.read(lexer, Role::ImplicitInput, Some(Token::Pipe))?;
        paths.read(lexer, Role::OrderOnly, Some(Token::PipePipe))?;
        paths.read(lexer, Role::Validation, Some(Token::PipeAt))?;
        lexer.expect(Token::Newline)?;

        let (first, mut value) = (self.manifest.bindings.len() as u32, Vec::new());
        while lexer.accept(Token::Indent) {
            let binding = self.binding(lexer, &mut value)?;
            self.manifest.bindings.push(binding);
        }
        let id = EdgeId(self.manifest.edges.len() as u32);
        self.manifest.edges.push(Edge {
            command_hash: 0,
            rule,
            pool: 0,
            dyndep: NONE,
            scope: self.scope,
            bindings: [first, self.manifest.bindings.len() as u32],
            bounds: [self.manifest.links.len() as u32; 7],
            flags: 0,
            programs: Word::EMPTY,
            search: Word::EMPTY,
        });
        if self.evaluate(id, Word::POOL)? {
            let pool = self.manifest.words.find(&self.value).and_then(|name| self.pools.get(&Word(name)));
            let unknown = || lexer.error(format_args!("unknown pool name '{}'", show(&self.value)));
            self.manifest.edges[id.index()].pool = *pool.ok_or_else(unknown)?;
        }
        self.link(lexer, id, &paths)?;
        if self.evaluate(id, Word::DYNDEP)? {
            let (path, inputs) = (tidied(&self.value), self.manifest.nodes(id, Role::Input, Role::OrderOnly));
            let node = self.manifest.paths.find(&path).filter(|&node| inputs.contains(&NodeId(node)));
            let stray = || lexer.error(format_args!("dyndep '{}' is not an input", show(&path)));
            self.manifest.edges[id.index()].dyndep = node.ok_or_else(stray)?;
        }
        Ok(())
    }

    /// Leaves the binding in `self.value`, and tells whether it has one.
    fn evaluate(&mut self, edge: EdgeId, name: Word) -> Result<bool> {
        self.value.clear();
        self.manifest.append_binding(edge, name, &mut self.value)?;
        Ok(!self.value.is_empty())
    }

    fn link(&mut self, lexer: &Lexer<'_>, id: EdgeId, paths: &Paths<'_, '_>) -> Result {
        let is_implicit = |(role, _): &(Role, usize)| matches!(role, Role::ImplicitOutput | Role::ImplicitInput);
        // Old versions of CMake wrote `build a: phony a`.
        let forgives_itself = self.manifest[id].is_phony()
            && !self.keep_phony_cycles
            && !paths.ends.iter().any(is_implicit)
            && !matches!(paths.ends.get(1), Some((Role::Output, _)));
        let (mut start, mut forgiven) = (0, None);
        for &(role, end) in &paths.ends {
            self.expand(lexer, &paths.parts[std::mem::replace(&mut start, end)..end], self.manifest[id].bindings)?;
            if self.value.is_empty() {
                return Err(lexer.error("empty path"));
            }
            let (backslashes, manifest) = (HOST.tidy(&mut self.value), &mut self.manifest);
            let node = NodeId(manifest.paths.intern(&self.value));
            if node.index() == manifest.producers.len() {
                manifest.producers.push(NONE);
                manifest.backslashes.extend((HOST == Platform::Windows).then_some(backslashes));
            }
            let (producer, path) = (&mut manifest.producers[node.index()], || show(&self.value));
            match role {
                Role::Output | Role::ImplicitOutput => match std::mem::replace(producer, id.0) {
                    NONE => {}
                    other if other == id.0 => {
                        return Err(lexer.error(format_args!("{} is defined as an output multiple times", path())));
                    }
                    _ => return Err(lexer.error(format_args!("multiple rules generate {}", path()))),
                },
                Role::Input | Role::OrderOnly if forgives_itself && *producer == id.0 => {
                    forgiven = Some(path().into_owned());
                    continue;
                }
                _ => {}
            }
            manifest.links.push(node);
            manifest.edges[id.index()].bounds[role as usize + 1..].fill(manifest.links.len() as u32);
        }
        if let Some(path) = forgiven {
            self.warn(&format!("phony target '{path}' names itself as an input; ignoring [-w phonycycle=warn]"));
        }
        Ok(())
    }
}

impl Manifest {
    /// Waits for the end of the last file, since a rule sees the last value of each variable.
    pub(super) fn summarise(&mut self) {
        let mut values: [Vec<u8>; RULE_KEYS] = Default::default();
        let mut recipe = Recipe::default();
        for id in self.edge_ids() {
            let mut flags = 0;
            for (key, value) in values.iter_mut().enumerate() {
                value.clear();
                flags |= self.append_binding(id, Word(key as u32), value).map_or(Flag::Circular as u32, |()| 0);
            }
            let has = |key: Word| !values[key.0 as usize].is_empty();
            let keys = [(Word::RESTAT, Flag::Restat), (Word::GENERATOR, Flag::Generator), (Word::DEPS, Flag::Deps)];
            for (key, flag) in keys.into_iter().chain([(Word::DEPFILE, Flag::Depfile)]) {
                flags |= if has(key) { flag as u32 } else { 0 };
            }
            let own_file = std::mem::take(&mut values[Word::RSPFILE.0 as usize]);
            let [command, _, deps, .., response] = &mut values;
            let reports_headers = flags & (Flag::Deps as u32 | Flag::Depfile as u32) != 0;
            recipe.read(command, [&own_file, response], reports_headers, deps == b"msvc");
            if !response.is_empty() {
                command.extend(b";rspfile=".iter().chain(&*response));
            }
            let [programs, search] = [&recipe.programs, &recipe.search].map(|list| Word(self.words.intern(list)));
            let edge = &mut self.edges[id.index()];
            *edge = Edge { command_hash: hash(command), flags: flags | recipe.flags, programs, search, ..*edge };
        }
    }
}
