//! Reads the command line of a link or an archiver.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_linkage::Kind;

use super::calls::Call;
use super::compile::{Item, has_extension, is_driver, is_microsoft, items, value, without_version};
use crate::project::ExternalLibrary;

/// The libraries of the system and of compilers.
const SYSTEM: &str = "c m dl rt pthread util atomic gomp omp iomp5 stdc++ stdc++fs c++ c++abi gcc gcc_s sycl cudart \
    cudart_static cudadevrt kernel32 user32 gdi32 winspool shell32 ole32 oleaut32 uuid comdlg32 advapi32 oldnames \
    bcrypt crypt32 dbghelp iphlpapi mswsock ntdll psapi rpcrt4 secur32 setupapi shlwapi userenv version winmm ws2_32 wsock32";
/// Linker options, in lower case, that only say how the file is made and found.
const IGNORED: &str = "shared dll fpic pie rdynamic export-dynamic start-group end-group as-needed no-as-needed \
    no-undefined push-state pop-state allow-shlib-undefined nologo pdb version machine incremental debug subsystem \
    manifest manifestfile";
/// More such options, whose value may be the next argument.
const IGNORED_WITH_VALUE: &str = "rpath rpath-link soname h major-image-version minor-image-version dependency-file";

#[derive(Default)]
pub(super) struct Linked {
    pub output: Utf8PathBuf,
    /// `None` for a link into an object.
    pub kind: Option<Kind>,
    pub import_library: Option<Utf8PathBuf>,
    pub soname: Option<String>,
    pub definitions: Vec<Utf8PathBuf>,
    /// Each as it is written, and whether it is taken whole.
    pub inputs: Vec<(String, bool)>,
    pub directories: Vec<Utf8PathBuf>,
    pub directory: Utf8PathBuf,
    pub flags: Vec<String>,
}

/// With `is_known`, the step is a link whatever its program is called.
pub(super) fn read(call: &Call, is_known: bool) -> Option<Linked> {
    let mut linked = Linked { directory: call.directory.clone(), ..Linked::default() };
    let (tool, words) = (call.tool(), &call.words[1..]);
    let tool = without_version(&tool);
    if tool == "ar" || tool.ends_with("-ar") {
        let archive = words.iter().position(|word| has_extension(word.as_ref(), "a lib"))?;
        let inputs = words[archive + 1..].iter().map(|word| (word.clone(), false)).collect();
        return Some(Linked {
            output: call.directory.join(&words[archive]),
            kind: Some(Kind::Static),
            inputs,
            ..linked
        });
    }
    let is_archiver = tool == "lib" || tool == "llvm-lib";
    if !is_known && !is_archiver && !is_driver(tool) {
        return None;
    }
    linked.kind = Some(if is_archiver { Kind::Static } else { Kind::Executable });
    let (is_microsoft, mut is_whole, mut awaited) = (is_microsoft(call), false, None);
    for item in items(words, is_microsoft) {
        match item {
            Item::File(file) => linked.file(file, is_whole),
            Item::Option(name, words) => {
                let pieces: Vec<String> = match value(&name, words, &["-Wl,", "-Xlinker"]) {
                    Some(pieces) => pieces.split(',').map(str::to_owned).collect(),
                    None if name == "-o" => vec![format!("-out:{}", words.get(1)?)],
                    None if name == "-L" || name == "-l" => vec![words.concat()],
                    None => vec![name.clone()],
                };
                let left = pieces.iter().filter(|piece| !linked.take(piece, is_microsoft, &mut is_whole, &mut awaited));
                if left.count() > 0 {
                    linked.flags.extend_from_slice(words);
                }
            }
        }
    }
    linked.kind = linked.kind.filter(|_| !has_extension(&linked.output, "o obj"));
    (linked.output != "").then_some(linked)
}

impl Linked {
    fn file(&mut self, file: &str, is_whole: bool) {
        match has_extension(file.as_ref(), "def") {
            true => self.definitions.push(self.directory.join(file)),
            false => self.inputs.push((file.to_owned(), is_whole)),
        }
    }

    /// Takes in one argument of the linker, unless it is a flag to keep. `awaited` is an option that lacks its value.
    fn take(&mut self, piece: &str, is_microsoft: bool, is_whole: &mut bool, awaited: &mut Option<String>) -> bool {
        let (name, value) = match (awaited.take(), piece.split_once([':', '='])) {
            (Some(name), _) => (name, Some(piece)),
            (None, Some((name, value))) => (name.to_lowercase(), Some(value)),
            (None, None) => (piece.to_lowercase(), None),
        };
        let (name, path) = (name.trim_start_matches(['-', '/']), value.map(|value| self.directory.join(value)));
        let is_in = |list: &str| list.split(' ').any(|known| known == name);
        match (name, path) {
            ("out", Some(path)) => self.output = path,
            ("implib" | "out-implib", Some(path)) => self.import_library = Some(path),
            ("soname" | "h", Some(_)) => self.soname = value.map(str::to_owned),
            ("def", Some(path)) => self.definitions.push(path),
            ("libpath", Some(path)) => self.directories.push(path),
            ("wholearchive", Some(_)) => self.file(value.unwrap_or_default(), true),
            ("shared" | "dll", None) => self.kind = Some(Kind::Shared),
            ("whole-archive" | "no-whole-archive" | "pop-state", None) => *is_whole = name == "whole-archive",
            (_, None) if name == "out-implib" || is_in(IGNORED_WITH_VALUE) => *awaited = Some(name.to_owned()),
            _ if is_in(IGNORED) || is_in(IGNORED_WITH_VALUE) => {}
            _ if is_microsoft => return false,
            _ if piece.starts_with("-L") => self.directories.push(self.directory.join(&piece[2..])),
            _ if piece.starts_with("-l") || is_library(piece.as_ref()) && !piece.starts_with('-') => {
                self.file(piece, *is_whole)
            }
            _ => return false,
        }
        true
    }

    /// Where the linker would look for an input, in order.
    pub(super) fn places(&self, word: &str) -> Vec<Utf8PathBuf> {
        let Some(name) = word.strip_prefix("-l") else {
            return [&self.directory]
                .into_iter()
                .chain(&self.directories)
                .map(|directory| directory.join(word))
                .collect();
        };
        let forms = ["lib*.so", "lib*.dll.a", "lib*.a", "*.lib"].map(|form| form.replace('*', name));
        let names = name.strip_prefix(':').map_or(forms.to_vec(), |file| vec![file.to_owned()]);
        let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        let usual = ["/usr/local/lib", &multiarch, "/usr/lib64", "/usr/lib"].map(Utf8PathBuf::from);
        self.directories
            .iter()
            .chain(&usual)
            .flat_map(|directory| names.iter().map(|name| directory.join(name)))
            .collect()
    }

    /// `None` if the input is no library.
    pub(super) fn outside(&self, word: &str) -> Option<ExternalLibrary> {
        let file = self.places(word).into_iter().find(|path| path.is_file());
        let is_searched = word.starts_with("-l") || !word.contains(['/', '\\']) && !self.directory.join(word).is_file();
        let name = match word.strip_prefix("-l").filter(|name| !name.starts_with(':')) {
            Some(name) => name,
            None if is_library(word.as_ref()) => stem(word.trim_start_matches("-l:").as_ref()),
            None => return None,
        };
        Some(ExternalLibrary {
            is_system: SYSTEM.split(' ').any(|known| known.eq_ignore_ascii_case(name)),
            name: name.to_owned(),
            word: if is_searched { word.to_owned() } else { self.directory.join(word).into_string() },
            file,
        })
    }
}

fn is_library(path: &Utf8Path) -> bool {
    has_extension(path, "a so lib dll dylib") || path.file_name().is_some_and(|name| name.contains(".so."))
}

/// `z` for `libz.so.1`, `libz.dll.a` or `z.lib`.
pub(crate) fn stem(path: &Utf8Path) -> &str {
    let name = path.file_name().unwrap_or_default();
    let ends = [".so", ".dll", ".a", ".lib", ".dylib", ".exe"];
    let end = name.match_indices('.').map(|(dot, _)| dot).find(|&dot| {
        ends.iter().filter_map(|end| name[dot..].strip_prefix(end)).any(|rest| rest.is_empty() || rest.starts_with('.'))
    });
    let stem = &name[..end.unwrap_or(name.len())];
    stem.strip_prefix("lib")
        .filter(|rest| is_library(path) && !rest.is_empty() && !name.ends_with(".lib"))
        .unwrap_or(stem)
}
