//! The rule in Makefile syntax that `-MD` writes.
//!
//! Compilers escape only spaces, `#` and `$`, so every other byte stands for itself: `;`, `*`, `:` after the
//! target, and the backslashes of a Windows path.

use std::path::PathBuf;

/// The prerequisites. nvcc leaves `#` and `$` as they are, so `escapes` is false for it.
pub(super) fn parse(bytes: &[u8], escapes: bool) -> Result<Vec<PathBuf>, String> {
    let is_break = |rest: &[u8]| matches!(rest, [] | [b' ' | b'\t' | b'\r' | b'\n', ..] | [b'\\', b'\r' | b'\n', ..]);
    let mut files = Vec::new();
    let mut word = Vec::new();
    let (mut in_targets, mut has_rule) = (true, false);
    let mut end_word = |word: &mut Vec<u8>, in_targets: bool| match std::mem::take(word) {
        word if word.is_empty() || in_targets => {}
        word => files.push(to_path(word)),
    };
    let mut rest = bytes;
    while let [byte, after @ ..] = rest {
        rest = match rest {
            [b'\\', b'\n', after @ ..] | [b'\\', b'\r', b'\n', after @ ..] | [b' ' | b'\t' | b'\r', after @ ..] => {
                end_word(&mut word, in_targets);
                after
            }
            [b'\n', ..] => {
                end_word(&mut word, in_targets);
                in_targets = true;
                after
            }
            // nvcc copies names from its host compiler's line markers, in which clang writes bytes past ASCII in octal.
            [b'\\', high @ b'2'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', after @ ..] if !escapes => {
                word.push((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'));
                after
            }
            [b'\\', ..] => {
                // Backslashes are doubled only where they come before an escaped space.
                let run = rest.iter().take_while(|&&byte| byte == b'\\').count();
                let (kept, taken) = match rest.get(run) {
                    Some(b' ' | b'\t') => (run / 2, run + run % 2),
                    Some(b'#') if escapes => (run - 1, run + 1),
                    Some(b'\r' | b'\n') if run > 1 => (run - 1, run - 1),
                    _ => (run, run),
                };
                word.extend(&rest[..kept]);
                word.extend(&rest[run.min(taken)..taken]);
                &rest[taken..]
            }
            [b'$', b'$', after @ ..] if escapes => {
                word.push(b'$');
                after
            }
            [b':', ..] if in_targets && is_break(after) => {
                word.clear();
                (in_targets, has_rule) = (false, true);
                after
            }
            _ => {
                word.push(*byte);
                after
            }
        };
    }
    end_word(&mut word, in_targets);
    if has_rule { Ok(files) } else { Err("it holds no rule".to_owned()) }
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
    crate::windows::CodePage::System.decode(&bytes).into()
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
