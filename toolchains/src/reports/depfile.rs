//! The rule in Makefile syntax that `-MD` writes.
//!
//! Compilers escape only spaces, `#` and `$`, so every other byte stands for itself: `;`, `*`, `:` after the
//! target, and the backslashes of a Windows path. gcc 10 before 10.3 also escapes each colon, so `\:` has two
//! meanings. The text alone is read as make and ninja read it, with `\:` for a colon.

use std::borrow::Cow;
use std::path::PathBuf;

#[derive(Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Name(Cow<'a, [u8]>),
    /// The one that ends a rule's targets.
    Colon,
    EndOfLine,
}

/// nvcc leaves `#` and `$` as they are, so `escapes` is false for it.
pub fn tokens(mut rest: &[u8], escapes: bool) -> impl Iterator<Item = Token<'_>> {
    let mut in_targets = true;
    std::iter::from_fn(move || {
        loop {
            match rest {
                [] => return None,
                [b'\\', b'\n', after @ ..] | [b'\\', b'\r', b'\n', after @ ..] | [b' ' | b'\t' | b'\r', after @ ..] => {
                    rest = after;
                }
                [b'\n', after @ ..] => {
                    (rest, in_targets) = (after, true);
                    return Some(Token::EndOfLine);
                }
                [b':', after @ ..] if in_targets && ends_name(after) => {
                    (rest, in_targets) = (after, false);
                    return Some(Token::Colon);
                }
                _ => return Some(Token::Name(take_name(&mut rest, in_targets, escapes))),
            }
        }
    })
}

fn ends_name(rest: &[u8]) -> bool {
    matches!(rest, [] | [b' ' | b'\t' | b'\r' | b'\n', ..] | [b'\\', b'\n', ..] | [b'\\', b'\r', b'\n', ..])
}

fn take_name<'a>(rest: &mut &'a [u8], is_target: bool, escapes: bool) -> Cow<'a, [u8]> {
    let plain = rest.iter().position(|&byte| byte <= b' ' || b"\\$:".contains(&byte)).unwrap_or(rest.len());
    let mut name = Cow::Borrowed(&rest[..plain]);
    *rest = &rest[plain..];
    loop {
        *rest = match *rest {
            [b':', after @ ..] if is_target && ends_name(after) => return name,
            text if ends_name(text) => return name,
            // nvcc copies names from its host compiler's line markers, in which clang writes bytes past ASCII in octal.
            [b'\\', high @ b'2'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', after @ ..] if !escapes => {
                name.to_mut().push((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'));
                after
            }
            text @ [b'\\', ..] => {
                // Backslashes are doubled only where they come before an escaped space.
                let run = text.iter().take_while(|&&byte| byte == b'\\').count();
                let (kept, taken) = match &text[run..] {
                    [b' ' | b'\t', ..] => (run / 2, run + run % 2),
                    [b'#', ..] if escapes => (run - 1, run + 1),
                    // The colon that ends the targets may follow a backslash too.
                    [b':', after @ ..] if escapes && !(is_target && ends_name(after)) => (run - 1, run + 1),
                    [b'\r' | b'\n', ..] if run > 1 => (run - 1, run - 1),
                    _ => (run, run),
                };
                name.to_mut().extend(text[..kept].iter().chain(&text[run.min(taken)..taken]));
                &text[taken..]
            }
            [b'$', b'$', after @ ..] if escapes => {
                name.to_mut().push(b'$');
                after
            }
            text => {
                name.to_mut().push(text[0]);
                &text[1..]
            }
        };
    }
}

/// A name as a rule must spell it.
pub fn escape(name: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(name.len());
    for (index, &byte) in name.iter().enumerate() {
        match byte {
            b' ' | b'\t' => escaped.extend(name[..index].iter().rev().take_while(|&&byte| byte == b'\\').chain(b"\\")),
            b'#' => escaped.push(b'\\'),
            b':' if name[..index].ends_with(b"\\") => escaped.push(b'\\'),
            b'$' => escaped.push(b'$'),
            _ => {}
        }
        escaped.push(byte);
    }
    escaped
}

/// The prerequisites.
pub(super) fn parse(bytes: &[u8], escapes: bool) -> Result<Vec<PathBuf>, String> {
    let (mut files, mut in_targets, mut has_rule) = (Vec::new(), true, false);
    for token in tokens(bytes, escapes) {
        match token {
            Token::Name(_) if in_targets => {}
            Token::Name(name) => files.push(to_path(name.into_owned())),
            Token::Colon => (in_targets, has_rule) = (false, true),
            Token::EndOfLine => in_targets = true,
        }
    }
    if has_rule { Ok(files) } else { Err("it holds no rule".to_owned()) }
}

/// The rule with each `\:` escaped, so that it stands for itself. `None` if it has none.
pub(super) fn with_literal_colons(bytes: &[u8]) -> Option<Vec<u8>> {
    let (mut escaped, mut start) = (Vec::new(), 0);
    for backslash in memchr::memmem::find_iter(bytes, br"\:") {
        escaped.extend(&bytes[start..=backslash]);
        start = backslash;
    }
    if escaped.is_empty() {
        return None;
    }
    escaped.extend(&bytes[start..]);
    Some(escaped)
}

/// Lines in which a backslash escapes a backslash or a quote.
pub(super) fn parse_list(bytes: &[u8]) -> Vec<PathBuf> {
    let unescape = |line: &[u8]| {
        let mut bytes = line.strip_suffix(b"\r").unwrap_or(line).iter().copied().peekable();
        let next =
            || bytes.next().map(|byte| bytes.next_if(|next| byte == b'\\' && b"\\\"".contains(next)).unwrap_or(byte));
        to_path(std::iter::from_fn(next).collect())
    };
    bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).map(unescape).collect()
}

#[cfg(unix)]
fn to_path(bytes: Vec<u8>) -> PathBuf {
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into()
}

#[cfg(not(unix))]
fn to_path(bytes: Vec<u8>) -> PathBuf {
    crate::code_page::CodePage::System.decode(&bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str, escapes: bool) -> Vec<String> {
        parse(text.as_bytes(), escapes).unwrap().iter().map(|path| path.to_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn reads_gcc_escapes_and_leaves_the_rest() {
        let text = "a\\ b.o: a\\ b/ü中.h \\\r\n x\\#$$y.h p;q*.h C:\\sdk\\c.h odd:\\ name.h back\\\\\\ slash.h\nx.h:\n";
        assert_eq!(
            names(text, true),
            ["a b/ü中.h", "x#$y.h", "p;q*.h", "C:\\sdk\\c.h", "odd: name.h", "back\\ slash.h"]
        );
    }

    #[test]
    fn reads_nvcc_with_its_space_before_the_colon() {
        assert_eq!(names("C:/o/a.o : a.cu \\\n    h\\ #$$.h\n", false), ["a.cu", "h #$$.h"]);
        assert_eq!(names(r"a.o : in\ \303\251/f.h", false), ["in é/f.h"]);
    }

    #[test]
    fn an_escaped_name_reads_back() {
        for name in ["a b", "c#$d", r"e\ f", r"g\h", "i:j", r"k\:l", r"m\:"] {
            assert_eq!(names(&format!("o: {}", String::from_utf8(escape(name.as_bytes())).unwrap()), true), [name]);
        }
    }

    #[test]
    fn a_file_with_no_rule_is_an_error() {
        assert!(parse(b"", true).is_err());
        assert!(parse(b"a.o a.h", true).is_err());
    }

    #[test]
    fn ends_on_every_short_input() {
        let alphabet = b"\\ \n\r:$#a";
        let mut with_files = 0;
        for code in 0..8usize.pow(6) {
            let text: Vec<u8> = (0..6).map(|place| alphabet[code >> (3 * place) & 7]).collect();
            let files = parse(&text, true).unwrap_or_default();
            assert!(files.iter().all(|file| !file.as_os_str().is_empty()), "{text:?}");
            with_files += usize::from(!files.is_empty());
        }
        assert!(with_files > 0);
    }
}
