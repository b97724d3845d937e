//! Reads from a command line which programs it runs and where they look for headers.
//!
//! A shell line cannot be understood in full. Whatever is missed here goes untracked, as all of it does in ninja.

use opforge_toolchains::command_line::{Rank, Role, Shell, Token, preprocessor_option};

use crate::flag::Flag;
use crate::paths::HOST;

/// What was read from a command. Both lists have a NUL after each entry.
#[derive(Default)]
pub(crate) struct Recipe {
    /// The programs, and the response files, each of which has an `@` before it.
    pub programs: Vec<u8>,
    /// Directories in the order given, each after a byte that is its [`Rank`].
    pub search: Vec<u8>,
    pub flags: u32,
}

/// What the next word is.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Program,
    /// The directory of a `cd`.
    Directory,
    Search(Rank),
    ResponseFile,
    /// An argument of a launcher or a shell, which may be the compiler that it runs.
    Launched,
    Argument,
}

impl Recipe {
    /// `own_file` is the response file that ninja writes, with `response` in it.
    pub(crate) fn read(
        &mut self,
        command: &[u8],
        [own_file, response]: [&[u8]; 2],
        reports_headers: bool,
        is_msvc: bool,
    ) {
        self.programs.clear();
        self.search.clear();
        self.flags = if is_msvc { Flag::Msvc as u32 } else { 0 };
        self.flags |= if reports_headers { Flag::Compiles as u32 } else { 0 };
        self.read_line(Shell::HOST, command, Next::Program);
        self.read_line(Shell::HOST, response, Next::Argument);
        if !own_file.is_empty() {
            let others = entries(&self.programs).filter(|entry| entry.strip_prefix(b"@") != Some(own_file));
            self.programs = others.flat_map(|entry| entry.iter().chain(&[0])).copied().collect();
        }
        if !reports_headers {
            self.search.clear();
        }
    }

    /// Reads a compiler's arguments, with no shell around them.
    pub(crate) fn of_arguments(arguments: &[String], is_msvc: bool) -> Self {
        let mut recipe = Self { flags: if is_msvc { Flag::Msvc as u32 } else { 0 }, ..Self::default() };
        let mut next = Next::Argument;
        for word in arguments {
            next = match next {
                Next::Search(rank) => recipe.add_directory(rank, b"", word.as_bytes()),
                Next::Program => recipe.add_program(b"", word.as_bytes()),
                _ => recipe.read_option(b"", word.as_bytes()).unwrap_or(Next::Argument),
            };
        }
        recipe
    }

    fn read_line(&mut self, shell: Shell, line: &[u8], mut next: Next) {
        let (mut directory, mut tokens) = (Vec::new(), shell.tokens(line));
        let is_command = next == Next::Program;
        while let Some(token) = tokens.take() {
            let word = match token {
                Token::Word(word) => Some(word),
                Token::Separator => None,
                Token::Redirection => continue,
            };
            next = match (word, next) {
                (None, _) if is_command => Next::Program,
                (None, _) => Next::Argument,
                (Some(word), Next::Directory) if word.eq_ignore_ascii_case(b"/d") => Next::Directory,
                (Some(word), Next::Directory) => {
                    directory = HOST.join(&directory, word);
                    Next::Argument
                }
                (Some(word), Next::Search(rank)) => self.add_directory(rank, &directory, word),
                (Some(word), Next::ResponseFile) => self.add_response_file(&directory, word),
                (Some(b"cd"), Next::Program) => Next::Directory,
                (Some(b"exec" | b"if" | b"then" | b"else" | b"do" | b"!" | b"{"), Next::Program) => Next::Program,
                (Some(b":" | b"echo" | b"true" | b"[" | b"test" | b"exit"), Next::Program) => Next::Argument,
                (Some(word), Next::Program) if is_assignment(word) => Next::Program,
                (Some(word), Next::Program) => self.add_program(&directory, word),
                (Some(word), Next::Launched) if !word.starts_with(b"-") && kind_of(word) != 0 => {
                    self.add_program(&directory, word)
                }
                // cmd takes the whole of a command in one pair of quotes.
                (Some(word), Next::Launched) if shell == Shell::Windows && word.eq_ignore_ascii_case(b"/c") => {
                    tokens.rest = tokens.rest.trim_ascii().strip_prefix(b"\"").unwrap_or(tokens.rest);
                    Next::Program
                }
                (Some(word), _) => self.read_option(&directory, word).unwrap_or(next),
            };
        }
    }

    fn read_option(&mut self, directory: &[u8], word: &[u8]) -> Option<Next> {
        match word {
            b"-fsycl" | b"--offload" => self.flags |= Flag::Device as u32,
            [b'@', file @ ..] => _ = self.add_response_file(directory, file),
            b"--options-file" | b"-optf" => return Some(Next::ResponseFile),
            b"-ccbin" | b"--compiler-bindir" => return Some(Next::Program),
            [b'-', b'c' | b'f' | b'-', ..] => {
                let options = [&b"-ccbin="[..], b"--compiler-bindir=", b"-fsycl-host-compiler="];
                if let Some(host) = options.iter().find_map(|option| word.strip_prefix(*option)) {
                    return Some(self.add_program(directory, host));
                }
            }
            _ => {}
        }
        match preprocessor_option(word, self.flags & Flag::Msvc as u32 != 0)? {
            (Role::Directory(rank), b"") => Some(Next::Search(rank)),
            (Role::Directory(rank), name) => Some(self.add_directory(rank, directory, name)),
            _ => None,
        }
    }

    fn add_directory(&mut self, rank: Rank, directory: &[u8], name: &[u8]) -> Next {
        self.search.push(rank as u8);
        match directory {
            b"" => self.search.extend(name),
            _ => self.search.extend(HOST.join(directory, name)),
        }
        self.search.push(0);
        Next::Argument
    }

    fn add_response_file(&mut self, directory: &[u8], name: &[u8]) -> Next {
        // CMake makes one for each C++20 source, and declares it.
        if !name.ends_with(b".modmap") {
            let path = if directory.is_empty() { name } else { &HOST.join(directory, name) };
            self.programs.extend(b"@".iter().chain(path).chain(&[0]));
        }
        Next::Argument
    }

    fn add_program(&mut self, directory: &[u8], word: &[u8]) -> Next {
        let is_path = word.iter().any(|&byte| HOST.is_separator(byte));
        let program =
            if is_path && !directory.is_empty() { &[b"./", &*HOST.join(directory, word)].concat() } else { word };
        let program = if HOST.is_absolute(word) { word } else { program };
        if !entries(&self.programs).any(|known| known == program) {
            self.programs.extend(program.iter().chain([&0]));
        }
        let kind = kind_of(word);
        self.flags |= kind;
        if kind == 0 { Next::Launched } else { Next::Argument }
    }
}

/// The entries of a list that has NULs between them.
pub(crate) fn entries(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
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

#[cfg(test)]
mod tests {
    use super::*;

    fn read(shell: Shell, line: &str) -> [String; 2] {
        let mut recipe = Recipe::default();
        recipe.read_line(shell, line.as_bytes(), Next::Program);
        [recipe.programs, recipe.search].map(|list| String::from_utf8(list).unwrap().replace('\0', ","))
    }

    #[test]
    fn programs_are_found_behind_launchers_and_in_lists() {
        let line =
            ": && A=1 ccache '/o p/g++-12' -I inc -isystem/s -DX=\"a;b\" gcc 2>&1 && cd d && ./t @x|nvcc -ccbin cc";
        assert_eq!(read(Shell::Posix, line), ["ccache,/o p/g++-12,./d/t,@d/x,nvcc,cc,", "2inc,4/s,"]);
    }

    #[test]
    fn cmd_and_its_quotes_are_looked_through() {
        let line = r#"cmd.exe /C "cd . && "C:\Program Files (x86)\cl.exe" /Ia\b -external:I "c d" x.c""#;
        assert_eq!(read(Shell::Windows, line)[0], r"cmd.exe,C:\Program Files (x86)\cl.exe,");
    }
}
