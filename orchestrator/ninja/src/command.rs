//! Reads from a command line which programs it runs and where they look for headers.
//!
//! A shell line cannot be understood in full. What is missed here is only not watched, as ninja watches none of it.

use crate::manifest::Flag;
use crate::paths::{HOST, Platform};

/// Both lists have a NUL after each entry.
#[derive(Default)]
pub(crate) struct Recipe {
    pub programs: Vec<u8>,
    /// Folders in the order given, each after a byte that is its [`Rank`].
    pub search: Vec<u8>,
    pub flags: u32,
    word: Vec<u8>,
}

/// Compilers search folders by rank, and then in the order given.
pub(crate) struct Rank;

impl Rank {
    pub(crate) const QUOTED: u8 = b'1';
    pub(crate) const USER: u8 = b'2';
    pub(crate) const VARIABLE: u8 = b'3';
    pub(crate) const SYSTEM: u8 = b'4';
    pub(crate) const LAST: u8 = b'5';
}

const SEARCH_OPTIONS: [(&[u8], u8); 10] = [
    (b"-I", Rank::USER),
    (b"-isystem", Rank::SYSTEM),
    (b"-iquote", Rank::QUOTED),
    (b"-idirafter", Rank::LAST),
    (b"-imsvc", Rank::SYSTEM),
    (b"-external:I", Rank::SYSTEM),
    (b"--include-path", Rank::USER),
    (b"/I", Rank::USER),
    (b"/imsvc", Rank::SYSTEM),
    (b"/external:I", Rank::SYSTEM),
];

/// What the next word is.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Program,
    /// The folder of a `cd`.
    Folder,
    Search(u8),
    /// An argument of a launcher or a shell, which may be the compiler that it runs.
    Launched,
    Argument,
}

pub(crate) fn entries(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
}

impl Recipe {
    pub(crate) fn read(&mut self, command: &[u8], response: &[u8], reports_headers: bool, is_msvc: bool) {
        self.programs.clear();
        self.search.clear();
        self.flags = if is_msvc { Flag::Msvc as u32 } else { 0 };
        self.flags |= if reports_headers { Flag::Compiles as u32 } else { 0 };
        self.read_line(HOST, command, Next::Program);
        self.read_line(HOST, response, Next::Argument);
        if !reports_headers {
            self.search.clear();
        }
    }

    fn read_line(&mut self, platform: Platform, mut line: &[u8], mut next: Next) {
        let (mut folder, mut buffer) = (Vec::new(), std::mem::take(&mut self.word));
        let is_command = next == Next::Program;
        while let Some(word) = take_word(platform, &mut line, &mut buffer) {
            next = match (word, next) {
                (None, _) if is_command => Next::Program,
                (None, _) => Next::Argument,
                (Some(word), Next::Folder) if word.eq_ignore_ascii_case(b"/d") => Next::Folder,
                (Some(word), Next::Folder) => {
                    folder = platform.join(&folder, word);
                    Next::Argument
                }
                (Some(word), Next::Search(rank)) => self.add_folder(rank, &folder, word),
                (Some(b"cd"), Next::Program) => Next::Folder,
                (Some(b"exec" | b"if" | b"then" | b"else" | b"do" | b"!" | b"{"), Next::Program) => Next::Program,
                (Some(b":" | b"echo" | b"true" | b"[" | b"test" | b"exit"), Next::Program) => Next::Argument,
                (Some(word), Next::Program) if is_assignment(word) => Next::Program,
                (Some(word), Next::Program) => self.add_program(&folder, word),
                (Some(word), Next::Launched) if !word.starts_with(b"-") && kind_of(word) != 0 => {
                    self.add_program(&folder, word)
                }
                // cmd takes the whole of a command in one pair of quotes.
                (Some(word), Next::Launched) if platform == Platform::Windows && word.eq_ignore_ascii_case(b"/c") => {
                    line = line.trim_ascii().strip_prefix(b"\"").unwrap_or(line);
                    Next::Program
                }
                (Some(word), _) => self.read_option(&folder, word).unwrap_or(next),
            };
        }
        self.word = buffer;
    }

    fn read_option(&mut self, folder: &[u8], word: &[u8]) -> Option<Next> {
        match word {
            b"-fsycl" | b"--offload" => self.flags |= Flag::Device as u32,
            b"-ccbin" | b"--compiler-bindir" => return Some(Next::Program),
            [b'-', b'c' | b'f' | b'-', ..] => {
                let options = [&b"-ccbin="[..], b"--compiler-bindir=", b"-fsycl-host-compiler="];
                if let Some(host) = options.iter().find_map(|option| word.strip_prefix(*option)) {
                    return Some(self.add_program(folder, host));
                }
            }
            _ => {}
        }
        let is_possible = matches!(word, [b'-', b'I' | b'i' | b'e' | b'-', ..])
            || (word.starts_with(b"/") && self.flags & Flag::Msvc as u32 != 0);
        let options = SEARCH_OPTIONS.iter().filter(|_| is_possible);
        match options.into_iter().find_map(|(option, rank)| Some((word.strip_prefix(*option)?, *rank)))? {
            (b"", rank) => Some(Next::Search(rank)),
            (name, rank) => Some(self.add_folder(rank, folder, name.strip_prefix(b"=").unwrap_or(name))),
        }
    }

    fn add_folder(&mut self, rank: u8, folder: &[u8], name: &[u8]) -> Next {
        self.search.push(rank);
        match folder {
            b"" => self.search.extend(name),
            _ => self.search.extend(HOST.join(folder, name)),
        }
        self.search.push(0);
        Next::Argument
    }

    fn add_program(&mut self, folder: &[u8], word: &[u8]) -> Next {
        let is_path = word.iter().any(|&byte| HOST.is_separator(byte));
        let program = if is_path && !folder.is_empty() { &[b"./", &*HOST.join(folder, word)].concat() } else { word };
        let program = if HOST.is_absolute(word) { word } else { program };
        if !entries(&self.programs).any(|known| known == program) {
            self.programs.extend(program.iter().chain([&0]));
        }
        let kind = kind_of(word);
        self.flags |= kind;
        if kind == 0 { Next::Launched } else { Next::Argument }
    }
}

/// The flags of an edge that runs this program, by its name: 0 unless it is a compiler or a linker.
pub(crate) fn kind_of(program: &[u8]) -> u32 {
    let name = program.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or_default();
    let mut lower = [0; 64];
    let Some(lower) = lower.get_mut(..name.len()) else { return 0 };
    lower.copy_from_slice(name);
    lower.make_ascii_lowercase();
    let name = lower.strip_suffix(b".exe").unwrap_or(lower);
    // As in x86_64-w64-mingw32-g++-posix and clang-cl-19.
    let is_suffix = |part: &&[u8]| matches!(*part, b"posix" | b"win32") || part.first().is_none_or(u8::is_ascii_digit);
    let compiles = Flag::Compiles as u32;
    match name.rsplit(|&byte| byte == b'-').find(|part| !is_suffix(part)).unwrap_or_default() {
        b"cc" | b"gcc" | b"clang" | b"icx" | b"icc" | b"gfortran" | b"flang" | b"ifx" | b"ld" => compiles,
        b"c++" | b"g++" | b"clang++" | b"icpx" | b"icpc" => compiles | Flag::Cxx as u32,
        b"cl" => compiles | Flag::Msvc as u32 | Flag::Cxx as u32,
        b"link" => compiles | Flag::Msvc as u32,
        b"nvcc" | b"hipcc" => compiles | Flag::Device as u32,
        _ => 0,
    }
}

fn is_assignment(word: &[u8]) -> bool {
    let name = word.iter().position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
    name.is_some_and(|end| end > 0 && word[end] == b'=')
}

/// Takes a word, without its quotes, from the start of `line`; or, as `Some(None)`, what ends a command.
fn take_word<'a, 'l: 'a>(platform: Platform, line: &mut &'l [u8], buffer: &'a mut Vec<u8>) -> Option<Option<&'a [u8]>> {
    const PLAIN: [bool; 256] = {
        let (mut plain, special, mut index) = ([true; 256], b" \t\r\n;&|()'\"\\", 0);
        while index < special.len() {
            plain[special[index] as usize] = false;
            index += 1;
        }
        plain
    };
    let text = line.trim_ascii_start();
    let is_posix = platform == Platform::Posix;
    let ends_command = |byte: u8| b"&|".contains(&byte) || (is_posix && b";()".contains(&byte));
    if ends_command(*text.first()?) {
        *line = &text[1..];
        return Some(None);
    }
    let mut at = text.iter().position(|&byte| !PLAIN[byte as usize]).unwrap_or(text.len());
    if text.get(at).is_none_or(u8::is_ascii_whitespace) {
        *line = &text[at..];
        return Some(Some(&text[..at]));
    }
    buffer.clear();
    buffer.extend(&text[..at]);
    let mut quote = None;
    while let Some(&byte) = text.get(at) {
        match (byte, quote) {
            // As in `2>&1`.
            (b'&', None) if buffer.last() == Some(&b'>') => buffer.push(byte),
            (_, None) if byte.is_ascii_whitespace() || ends_command(byte) => break,
            (b'\\', None | Some(b'"')) if is_posix || text.get(at + 1) == Some(&b'"') => {
                at += 1;
                buffer.extend(text.get(at));
            }
            (b'"', None) => quote = Some(byte),
            (b'\'', None) if is_posix => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => buffer.push(byte),
        }
        at += 1;
    }
    *line = text.get(at..).unwrap_or_default();
    Some(Some(buffer))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(platform: Platform, line: &str) -> [String; 2] {
        let mut recipe = Recipe::default();
        recipe.read_line(platform, line.as_bytes(), Next::Program);
        [recipe.programs, recipe.search].map(|list| String::from_utf8(list).unwrap().replace('\0', ","))
    }

    #[test]
    fn programs_are_found_behind_launchers_and_in_lists() {
        let line =
            ": && A=1 ccache '/o p/g++-12' -I inc -isystem/s -DX=\"a;b\" gcc 2>&1 && cd d && ./t x|nvcc -ccbin cc";
        assert_eq!(read(Platform::Posix, line), ["ccache,/o p/g++-12,./d/t,nvcc,cc,", "2inc,4/s,"]);
    }

    #[test]
    fn cmd_and_its_quotes_are_looked_through() {
        let line = r#"cmd.exe /C "cd . && "C:\Program Files (x86)\cl.exe" /Ia\b -external:I "c d" x.c""#;
        assert_eq!(read(Platform::Windows, line)[0], r"cmd.exe,C:\Program Files (x86)\cl.exe,");
    }
}
