//! Every path that a scan looks at. Each is examined once and lexed at most once, whatever the number of sources.

use crate::facts::Place;
use crate::lex::{self, Class, Token};
use crate::pre::Segment;
use crate::store::{Arena, Chain};
use crate::symbol::{Sym, Symbols, k};
use rustc_hash::FxHashMap;
use std::fs::{self, Metadata};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

#[derive(Default)]
pub(crate) struct Files {
    ids: Mutex<FxHashMap<PathBuf, u32>>,
    files: Arena<File>,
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
    pub hash: [u8; 32],
    /// The macro of an include guard around the whole file.
    pub guard: Option<Sym>,
    /// The pseudo-macro that `#pragma once` defines, shared by all paths to the file.
    pub once: Sym,
    /// What it means depends on the include directory that it was found in.
    pub uses_next: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: u64,
    pub changed: u64,
    pub inode: u64,
}

impl Stamp {
    pub(crate) fn of(path: &Path) -> Option<Stamp> {
        let metadata = fs::metadata(path).ok().filter(Metadata::is_file)?;
        let modified = metadata.modified().map_or(0, nanoseconds);
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            let changed = metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec());
            (changed as u64, metadata.ino() ^ metadata.dev().rotate_left(40))
        };
        #[cfg(not(unix))]
        let (changed, inode) = (change_time(path).unwrap_or(0), 0);
        Some(Stamp { size: metadata.len(), modified, changed, inode })
    }
}

/// It alone tells of a file that was put back with its size and date, and the standard library does not give it.
#[cfg(windows)]
fn change_time(path: &Path) -> Option<u64> {
    use std::os::windows::{fs::OpenOptionsExt, io::AsRawHandle};
    use windows_sys::Win32::Storage::FileSystem::{
        FILE_BASIC_INFO, FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandleEx,
    };
    let file = fs::OpenOptions::new().access_mode(FILE_READ_ATTRIBUTES).open(path).ok()?;
    let (mut times, size) = (FILE_BASIC_INFO::default(), size_of::<FILE_BASIC_INFO>() as u32);
    // SAFETY: the handle is open, and the place is of the class and size that are named.
    unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut times).cast(), size) };
    // Windows counts in steps of 100 ns from 1601.
    (times.ChangeTime as u64).checked_sub(116_444_736_000_000_000)?.checked_mul(100)
}

pub(crate) fn nanoseconds(time: std::time::SystemTime) -> u64 {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

impl Files {
    pub(crate) fn probe(&self, path: &Path) -> &File {
        if let Some(&id) = self.ids.lock().unwrap().get(path) {
            return self.get(id);
        }
        let probed: PathBuf = path.components().collect();
        let stamp = Stamp::of(&probed);
        let short = stamp.and_then(|_| without_parents(&probed)).filter(|short| Stamp::of(short) == stamp);
        let path = short.as_deref().unwrap_or(&probed).into();
        let mut ids = self.ids.lock().unwrap();
        self.get(*ids.entry(probed.clone()).or_insert_with(|| {
            self.files.push(|id| File { id, probed, path, stamp, text: OnceLock::new(), segments: Chain::default() })
        }))
    }

    pub(crate) fn get(&self, id: u32) -> &File {
        self.files.get(id)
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
        if stamp.size > 256 << 20 {
            return Err("it is larger than 256 MiB".into());
        }
        let bytes = fs::read(&self.probed).map_err(|error| error.to_string())?;
        let tokens = lex::lex(&opforge_base::text::decode(&bytes), self.id, symbols);
        let identity = match stamp.inode {
            0 => format!("(once {:?})", fs::canonicalize(&self.probed).as_ref().unwrap_or(&self.probed)),
            inode => format!("(once {inode})"),
        };
        let uses_next = tokens.iter().any(|token| matches!(token.sym, k::INCLUDE_NEXT | k::HAS_INCLUDE_NEXT));
        Ok(Text {
            uses_next,
            hash: blake3::hash(&bytes).into(),
            guard: guard(&tokens),
            once: symbols.intern(&identity),
            tokens,
        })
    }
}

fn without_parents(path: &Path) -> Option<PathBuf> {
    path.components().find(|&part| part == Component::ParentDir)?;
    let mut short = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir && short.file_name().is_some() {
            short.pop();
        } else {
            short.push(part);
        }
    }
    Some(short)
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
