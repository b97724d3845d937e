//! Every path that a scan looks at. Each is examined once and lexed at most once, whatever the number of sources.

use super::Segment;
use crate::facts::Place;
use crate::lex::{self, Class, Token};
use crate::store::Chain;
use crate::symbol::{Sym, Symbols, k};
use opforge_base::{Digest, Disk, RealDisk, Stamp};
use rustc_hash::FxHashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

const LARGEST: u64 = 256 << 20;

#[derive(Default)]
pub(crate) struct Files {
    ids: Mutex<FxHashMap<PathBuf, u32>>,
    files: boxcar::Vec<File>,
}

pub(crate) struct File {
    pub id: u32,
    /// As it was asked for, which is what the cache must ask for again.
    pub probed: PathBuf,
    /// Without `..`, where that names the same file.
    pub path: Arc<Path>,
    /// `None` unless it is a regular file. Taken before the contents, so a later edit always differs from it.
    pub stamp: Option<Stamp>,
    pub text: OnceLock<Result<Text, String>>,
    pub segments: Chain<Segment>,
}

pub(crate) struct Text {
    pub tokens: Vec<Token>,
    pub hash: Digest,
    /// The macro of an include guard around the whole file.
    pub guard: Option<Sym>,
    /// The pseudo-macro that `#pragma once` defines, shared by all paths to the file.
    pub once: Sym,
    /// What it means depends on the include directory that it was found in.
    pub uses_next: bool,
}

/// `None` if there is no file that can be examined.
pub(crate) fn stamp_of(path: &Path) -> Option<Stamp> {
    RealDisk.stamp(path).ok().flatten()
}

impl Files {
    pub(crate) fn probe(&self, path: &Path) -> &File {
        if let Some(&id) = self.ids.lock().unwrap().get(path) {
            return self.get(id);
        }
        let probed: PathBuf = path.components().collect();
        let stamp = stamp_of(&probed);
        // Behind a link, `..` may lead elsewhere.
        let short = opforge_base::paths::lexical(&probed);
        let is_same = short != probed && stamp.is_some() && stamp_of(&short) == stamp;
        let path = if is_same { short.into() } else { probed.as_path().into() };
        let mut ids = self.ids.lock().unwrap();
        self.get(*ids.entry(probed.clone()).or_insert_with(|| {
            let (text, segments) = (OnceLock::new(), Chain::default());
            self.files.push_with(|id| File { id: id as u32, probed, path, stamp, text, segments }) as u32
        }))
    }

    pub(crate) fn get(&self, id: u32) -> &File {
        &self.files[id as usize]
    }

    pub(crate) fn place(&self, token: Token) -> Place {
        Place { file: self.get(token.file).path.clone(), line: token.line }
    }
}

impl File {
    pub(crate) fn text(&self, symbols: &Symbols) -> Result<&Text, &str> {
        self.text.get_or_init(|| self.read(symbols)).as_ref().map_err(String::as_str)
    }

    fn read(&self, symbols: &Symbols) -> Result<Text, String> {
        let stamp = self.stamp.ok_or("there is no such file")?;
        let bytes = match stamp.size {
            // A pipe or a device such as /dev/zero has no size, and may have no end.
            0 => Vec::new(),
            1..=LARGEST => fs::read(&self.probed).map_err(|error| error.to_string())?,
            _ => return Err("it is larger than 256 MiB".into()),
        };
        let tokens = lex::lex(&opforge_base::text::decode(&bytes), self.id, symbols);
        let identity = match stamp.inode {
            0 => format!("(once {:?})", fs::canonicalize(&self.probed).as_ref().unwrap_or(&self.probed)),
            // Two file systems may give out the same number.
            inode => format!("(once {inode} {} {})", stamp.size, stamp.modified),
        };
        let uses_next = tokens.iter().any(|token| matches!(token.sym, k::INCLUDE_NEXT | k::HAS_INCLUDE_NEXT));
        Ok(Text { uses_next, hash: Digest::of(&bytes), guard: guard(&tokens), once: symbols.intern(&identity), tokens })
    }
}

fn guard(tokens: &[Token]) -> Option<Sym> {
    let first = tokens.get(1..).filter(|_| tokens[0].class == Class::Directive)?;
    let line: Vec<Sym> = first.iter().take_while(|it| !it.has(Token::LINE_START)).map(|it| it.sym).collect();
    let ([k::IFNDEF, name]
    | [k::IF, k::BANG, k::DEFINED, name]
    | [k::IF, k::BANG, k::DEFINED, k::LPAREN, name, k::RPAREN]) = line[..]
    else {
        return None;
    };
    let mut depth = 0;
    for (at, pair) in tokens.windows(2).enumerate().filter(|(_, pair)| pair[0].class == Class::Directive) {
        match pair[1].sym {
            k::IF | k::IFDEF | k::IFNDEF => depth += 1,
            k::ELSE | k::ELIF | k::ELIFDEF | k::ELIFNDEF if depth == 1 => return None,
            k::ENDIF if depth == 1 => return (at + 2 == tokens.len()).then_some(name),
            k::ENDIF => depth -= 1,
            _ => {}
        }
    }
    None
}
