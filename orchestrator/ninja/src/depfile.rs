//! Reads the headers that a compiler wrote in make's syntax.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use rustc_hash::FxHashSet;

use crate::disk;
use crate::error::{Error, Result, show};
use crate::graph::Graph;
use crate::manifest::lexer::run;
use crate::manifest::{EdgeId, Word};
use crate::paths::{tidied, to_path};

/// Its paths are tidy.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Depfile {
    pub outputs: Vec<Vec<u8>>,
    pub inputs: Vec<Vec<u8>>,
}

impl Depfile {
    pub(crate) fn parse(mut text: &[u8]) -> Result<Self> {
        let (mut depfile, mut inputs) = (Self::default(), FxHashSet::with_capacity_and_hasher(256, Default::default()));
        let (mut is_after_colon, mut has_colon, mut is_for_an_input) = (false, false, false);
        while !text.is_empty() {
            let (mut name, ends_line) = take_name(&mut text);
            let is_input = is_after_colon;
            if name.ends_with(b":") {
                name.to_mut().pop();
                (is_after_colon, has_colon) = (true, true);
            }
            match (is_input, inputs.contains(&name)) {
                // make takes what follows a lone semicolon for a recipe.
                _ if name.is_empty() || *name == *b";" => {}
                (true, true) => {}
                (true, false) if is_for_an_input => return Err(Error::new("inputs may not also have inputs")),
                (true, false) => {
                    depfile.inputs.push(tidied(&name));
                    inputs.insert(name);
                }
                (false, true) => is_for_an_input = true,
                (false, false) => depfile.outputs.push(tidied(&name)),
            }
            if ends_line {
                (is_after_colon, is_for_an_input) = (false, false);
            }
        }
        if has_colon || depfile.outputs.is_empty() { Ok(depfile) } else { Err(Error::new("expected ':' in depfile")) }
    }
}

/// Takes a name, which may be empty, and what ends it; tells whether that was the end of a line.
///
/// ninja also ends a name at `;`, `*` and a few more, which compilers do not escape, and then rebuilds for ever.
fn take_name<'a>(text: &mut &'a [u8]) -> (Cow<'a, [u8]>, bool) {
    let is_plain = |byte: u8| byte > b' ' && !matches!(byte, b'\\' | b'$' | b'#' | b'|');
    let (start, mut rest) = text.split_at(run(text, is_plain));
    let mut name = Cow::Borrowed(start);
    let ends_line = loop {
        let slashes = run(rest, |byte| byte == b'\\');
        // How many of the backslashes stay, what follows them, how much is used up, and whether the name ends.
        let (kept, added, used, end): (_, &[u8], _, _) = match (slashes, &rest[slashes..]) {
            (0, []) => break false,
            (0, [b'\n', ..]) => (0, b"", 1, Some(true)),
            (0, [b'$', b'$', ..]) => (0, b"$", 2, None),
            (0, after) => match run(after, is_plain) {
                0 => (0, b"", 1, Some(false)),
                length => (0, &after[..length], length, None),
            },
            (_, [b' ', ..]) if slashes % 2 == 1 => (slashes / 2, b" ", 1, None),
            (_, [b' ', ..]) => (slashes, b"", 1, Some(false)),
            (_, [b'#', ..]) => (slashes - 1, b"#", 1, None),
            (_, [b':'] | [b':', 0 | b' ' | b'\t' | b'\r' | b'\n', ..]) => (slashes, b":", 1, None),
            (_, [b':', ..]) => (slashes - 1, b":", 1, None),
            (1, [b'\n', ..]) => (0, b"", 1, Some(false)),
            (1, [b'\r', b'\n', ..]) => (0, b"", 2, Some(false)),
            (1, [] | [0 | b'\r', ..]) => (0, b"", 0, Some(false)),
            (_, [] | [0 | b'\r' | b'\n', ..]) => (slashes, b"", 0, None),
            (_, after) => (slashes, &after[..1], 1, None),
        };
        if kept + added.len() > 0 {
            name.to_mut().extend(rest[..kept].iter().chain(added));
        }
        rest = &rest[slashes + used..];
        if let Some(ends_line) = end {
            break ends_line;
        }
    };
    *text = rest;
    (name, ends_line)
}

impl Graph {
    /// The headers of an edge that keeps its depfile, as seen from `folder`; or why it must run to tell them.
    pub(crate) fn read_depfile(
        &mut self,
        folder: &Path,
        edge: EdgeId,
    ) -> Result<std::result::Result<Range<u32>, String>> {
        let path = self.manifest.binding(edge, Word::DEPFILE);
        let name = show(&path);
        let text = disk::read_or_empty(&folder.join(to_path(&path)));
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
