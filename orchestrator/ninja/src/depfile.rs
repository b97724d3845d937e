//! ninja's rules for depfiles: which names are headers, and which files it refuses.

use std::ops::Range;
use std::path::Path;

use opforge_toolchains::depfile::{Token, tokens};
use rustc_hash::FxHashSet;

use crate::disk;
use crate::error::{Error, Result, show};
use crate::graph::Graph;
use crate::manifest::{EdgeId, Word};
use crate::paths::{tidied, to_path};

/// Its paths are tidy.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Depfile {
    pub outputs: Vec<Vec<u8>>,
    pub inputs: Vec<Vec<u8>>,
}

impl Depfile {
    pub(crate) fn parse(text: &[u8]) -> Result<Self> {
        let (mut depfile, mut inputs) = (Self::default(), FxHashSet::with_capacity_and_hasher(256, Default::default()));
        let (mut is_after_colon, mut has_colon, mut is_for_an_input) = (false, false, false);
        for token in tokens(text, true) {
            match token {
                Token::Colon => (is_after_colon, has_colon) = (true, true),
                Token::EndOfLine => (is_after_colon, is_for_an_input) = (false, false),
                // make takes what follows a lone semicolon for a recipe, and what follows a bar for order-only.
                Token::Name(name) if matches!(&*name, b";" | b"|") => {}
                Token::Name(name) => match (is_after_colon, inputs.contains(&name)) {
                    (true, true) => {}
                    (true, false) if is_for_an_input => return Err(Error::new("inputs may not also have inputs")),
                    (true, false) => {
                        depfile.inputs.push(tidied(&name));
                        inputs.insert(name);
                    }
                    (false, true) => is_for_an_input = true,
                    (false, false) => depfile.outputs.push(tidied(&name)),
                },
            }
        }
        if has_colon || depfile.outputs.is_empty() { Ok(depfile) } else { Err(Error::new("expected ':' in depfile")) }
    }
}

impl Graph {
    /// The headers of an edge that keeps its depfile, as seen from `directory`; or why it must run to tell them.
    pub(crate) fn read_depfile(
        &mut self,
        directory: &Path,
        edge: EdgeId,
    ) -> Result<std::result::Result<Range<u32>, String>> {
        let path = self.manifest.binding(edge, Word::DEPFILE);
        let name = show(&path);
        let text = disk::read_or_empty(&directory.join(to_path(&path)));
        let text = text.map_err(|error| Error::of(format_args!("loading '{name}'"), &error))?;
        if text.is_empty() {
            return Ok(Err(format!("depfile '{name}' is missing")));
        }
        let depfile = Depfile::parse(&text).map_err(|error| error.within(&name))?;
        let (outputs, first) = (self.outputs(edge), self.outputs(edge)[0]);
        let is_stray = |path: &&Vec<u8>| self.find(path).is_none_or(|node| !outputs.contains(&node));
        match (depfile.outputs.first(), depfile.outputs.iter().find(is_stray)) {
            (None, _) => Err(Error::new(format!("{name}: no outputs declared"))),
            (Some(other), _) if other != self.path(first) => {
                Ok(Err(format!("expected depfile '{name}' to mention '{}', got '{}'", self.name(first), show(other))))
            }
            (_, Some(stray)) => Err(Error::new(format!(
                "{name}: depfile mentions '{}' as an output, but no such output was declared",
                show(stray)
            ))),
            _ => Ok(Ok(self.add_header_list(&depfile.inputs))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inputs(text: &str) -> Result<Vec<String>> {
        Ok(Depfile::parse(text.as_bytes())?.inputs.iter().map(|path| show(path).into_owned()).collect())
    }

    #[test]
    fn escapes_are_those_of_gcc() {
        let text = "a.o: a\\ b.h \\\r\n c\\#.h d$$.h ./e;*.h f\\:g a\\ b.h\n\na\\ b.h:\nb.o: z.h";
        assert_eq!(inputs(text).unwrap(), ["a b.h", "c#.h", "d$.h", "e;*.h", "f:g", "z.h"]);
    }

    #[test]
    fn what_is_no_depfile_is_refused() {
        assert_eq!(inputs("a b"), Err(Error::new("expected ':' in depfile")));
        assert_eq!(inputs("a: b\nb: c\n"), Err(Error::new("inputs may not also have inputs")));
        assert_eq!(inputs(" \n"), Ok(Vec::new()));
    }
}
