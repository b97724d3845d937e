//! Reads a dyndep file, and gives its edges the inputs and outputs that it names.

use std::path::Path;

use crate::error::{Error, Result, show};
use crate::graph::{Dynamic, Graph};
use crate::manifest::lexer::{Lexer, Part, Token};
use crate::manifest::{EdgeId, NodeId, version_of};
use crate::paths::{tidied, to_path};

const NO_VERSION: &str = "expected 'ninja_dyndep_version = ...'";

impl Graph {
    /// `file` is found from `directory`.
    pub(crate) fn load_dyndep(&mut self, directory: &Path, file: NodeId) -> Result {
        self.loaded.insert(file);
        let (path, name) = (self.path(file).to_vec(), self.name(file).into_owned());
        let text = std::fs::read(directory.join(to_path(&path)));
        let text = text.map_err(|error| Error::of(format_args!("loading '{name}'"), &error))?;
        let mut statements = Reader { graph: self, lexer: Lexer::new(&path, &text) }.file()?;
        for edge in self.dyndep_users(file).to_vec() {
            let first = self.name(self.outputs(edge)[0]);
            let missing = || Error::new(format!("'{first}' not mentioned in its dyndep file '{name}'"));
            let mut dynamic = statements.remove(&edge).ok_or_else(missing)?;
            dynamic.outputs.iter().try_for_each(|&output| self.set_producer(output, edge))?;
            dynamic.outputs.splice(..0, self.outputs(edge).iter().copied());
            self.dynamic.insert(edge, dynamic);
        }
        statements.keys().next().map_or(Ok(()), |&edge| {
            Err(Error::new(format!(
                "dyndep file '{name}' mentions output '{}' whose build statement does not have a dyndep binding for \
                 the file",
                self.name(self.outputs(edge)[0])
            )))
        })
    }
}

type Statements = std::collections::BTreeMap<EdgeId, Dynamic>;

struct Reader<'a> {
    graph: &'a mut Graph,
    lexer: Lexer<'a>,
}

impl Reader<'_> {
    fn file(&mut self) -> Result<Statements> {
        let (mut statements, mut has_version) = (Statements::new(), false);
        loop {
            match self.lexer.token() {
                Token::Build | Token::End if !has_version => return Err(self.lexer.error(NO_VERSION)),
                Token::Build => self.statement(&mut statements)?,
                Token::End => return Ok(statements),
                Token::Newline => {}
                Token::Name if has_version => return Err(self.lexer.unexpected(Token::Name)),
                Token::Name => {
                    self.lexer.unread();
                    let version = self.binding(b"ninja_dyndep_version", NO_VERSION)?;
                    if version_of(&version) != (1, 0) {
                        let version = show(&version);
                        return Err(self.lexer.error(format_args!("unsupported 'ninja_dyndep_version = {version}'")));
                    }
                    has_version = true;
                }
                token => return Err(self.lexer.unexpected(token)),
            }
        }
    }

    fn binding(&mut self, name: &[u8], otherwise: &str) -> Result<Vec<u8>> {
        let mut parts = Vec::new();
        if self.lexer.binding(&mut parts)? == name { Ok(text_of(&parts)) } else { Err(self.lexer.error(otherwise)) }
    }

    fn path(&mut self) -> Result<Option<Vec<u8>>> {
        let mut parts = Vec::new();
        match (self.lexer.path(&mut parts)?, tidied(&text_of(&parts))) {
            (true, path) if path.is_empty() => Err(self.lexer.error("empty path")),
            (is_there, path) => Ok(is_there.then_some(path)),
        }
    }

    /// Those after a `|`, where explicit ones of this `kind` are not allowed.
    fn implicit(&mut self, kind: &str) -> Result<Vec<NodeId>> {
        if self.path()?.is_some() {
            return Err(self.lexer.error(format_args!("explicit {kind} not supported")));
        }
        let (has_any, mut nodes) = (self.lexer.accept(Token::Pipe), Vec::new());
        while has_any && let Some(path) = self.path()? {
            nodes.push(self.graph.intern(&path));
        }
        Ok(nodes)
    }

    fn statement(&mut self, statements: &mut Statements) -> Result {
        let path = self.path()?.ok_or_else(|| self.lexer.error("expected path"))?;
        let edge = match self.graph.find(&path).and_then(|node| self.graph.producer(node)) {
            Some(edge) if !statements.contains_key(&edge) => edge,
            Some(_) => return Err(self.lexer.error(format_args!("multiple statements for '{}'", show(&path)))),
            None => return Err(self.lexer.error(format_args!("no build statement exists for '{}'", show(&path)))),
        };
        let outputs = self.implicit("outputs")?;
        self.lexer.expect(Token::Colon)?;
        if self.lexer.name("build command name 'dyndep'")? != b"dyndep" {
            return Err(self.lexer.error("expected build command name 'dyndep'"));
        }
        let inputs = self.implicit("inputs")?;
        if self.lexer.accept(Token::PipePipe) {
            return Err(self.lexer.error("order-only inputs not supported"));
        }
        self.lexer.expect(Token::Newline)?;
        let restat =
            self.lexer.accept(Token::Indent) && !self.binding(b"restat", "binding is not 'restat'")?.is_empty();
        statements.insert(edge, Dynamic { inputs, outputs, restat });
        Ok(())
    }
}

/// A dyndep file has no variables, so each is empty.
fn text_of(parts: &[Part<'_>]) -> Vec<u8> {
    parts.iter().flat_map(|part| if let Part::Text(text) = part { *text } else { b"" }).copied().collect()
}
