//! Keeps one status line that is written over, and holds everything back while a command has the terminal.

use std::env;
use std::io::IsTerminal;

use super::print;
use crate::manifest::lexer::prefix_length;

pub(super) struct Terminal {
    pub overwrites: bool,
    pub has_color: bool,
    is_mid_line: bool,
    /// While a command has the terminal: what waits to be printed, and the latest status.
    held: Option<(Vec<u8>, Vec<u8>)>,
}

impl Terminal {
    pub(super) fn new(may_overwrite: bool) -> Self {
        let is_capable = env::var_os("TERM").map_or(cfg!(windows), |name| name != "dumb");
        let is_smart = is_capable && std::io::stdout().is_terminal() && understands_escapes();
        let has_color = is_smart || env::var_os("CLICOLOR_FORCE").is_some_and(|value| value != "0");
        Self { overwrites: is_smart && may_overwrite, has_color, is_mid_line: false, held: None }
    }

    pub(super) fn status(&mut self, mut line: Vec<u8>) {
        if let Some((_, latest)) = &mut self.held {
            *latest = line;
        } else if self.overwrites {
            print([b"\r", &*elide(&line, width().unwrap_or(usize::MAX)), b"\x1b[K"].concat());
            self.is_mid_line = true;
        } else {
            line.push(b'\n');
            print(line);
        }
    }

    /// Prints `text` from the start of a line.
    pub(super) fn paragraph(&mut self, text: &[u8]) {
        let start: &[u8] = if self.is_mid_line { b"\n" } else { b"" };
        match &mut self.held {
            Some((waiting, latest)) => {
                latest.extend((!latest.is_empty()).then_some(b'\n'));
                waiting.extend(latest.drain(..).chain(start.iter().chain(text).copied()));
            }
            None => print([start, text].concat()),
        }
        self.is_mid_line = text.last().is_some_and(|&last| last != b'\n');
    }

    pub(super) fn lend(&mut self) {
        if self.held.is_none() {
            self.paragraph(b"");
            self.held = Some(Default::default());
        }
    }

    pub(super) fn take_back(&mut self) {
        if let Some((waiting, latest)) = self.held.take() {
            self.paragraph(&waiting);
            if !latest.is_empty() {
                self.status(latest);
            }
        }
    }
}

/// Puts three dots for the middle of a line that is too wide. Colours take no room, and all of them stay.
fn elide(line: &[u8], width: usize) -> Vec<u8> {
    let (mut pieces, mut rest) = (Vec::new(), line);
    while let [_, after @ ..] = rest {
        let parameters =
            rest.strip_prefix(b"\x1b[").map(|after| prefix_length(after, |byte| byte.is_ascii_digit() || byte == b';'));
        let color = parameters.filter(|&length| rest.get(length + 2) == Some(&b'm')).map(|length| length + 3);
        let piece;
        (piece, rest) = rest.split_at(color.unwrap_or_else(|| 1 + prefix_length(after, |byte| byte & 0xC0 == 0x80)));
        pieces.push((piece, color.is_none()));
    }
    let visible = pieces.iter().filter(|(_, is_visible)| *is_visible).count();
    if visible <= width {
        return line.to_vec();
    }
    let kept = width.saturating_sub(3);
    let (gap, mut column, mut elided) = (kept / 2..visible - kept.div_ceil(2), 0, Vec::new());
    for (piece, is_visible) in pieces {
        if is_visible && column == gap.start {
            elided.extend(&b"..."[..width.min(3)]);
        } else if !is_visible || !gap.contains(&column) {
            elided.extend(piece);
        }
        column += usize::from(is_visible);
    }
    elided
}

pub(super) fn without_escapes(text: &[u8]) -> Vec<u8> {
    let mut parts = text.split(|&byte| byte == 0x1b);
    let mut plain = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let sequence =
            if part.starts_with(b"[") { prefix_length(part, |byte| !byte.is_ascii_alphabetic()) + 1 } else { 0 };
        plain.extend(part.get(sequence..).unwrap_or_default());
    }
    plain
}

#[cfg(unix)]
fn understands_escapes() -> bool {
    true
}

#[cfg(unix)]
fn width() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok()?;
    Some(size.ws_col.into()).filter(|&columns| columns > 0)
}

#[cfg(windows)]
fn understands_escapes() -> bool {
    use windows_sys::Win32::System::Console::*;
    let mut mode = 0;
    // SAFETY: the place is valid, and a bad handle is only an error.
    unsafe {
        let console = GetStdHandle(STD_OUTPUT_HANDLE);
        GetConsoleMode(console, &mut mode) != 0
            && SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0
    }
}

#[cfg(windows)]
fn width() -> Option<usize> {
    use windows_sys::Win32::System::Console::*;
    let mut screen = CONSOLE_SCREEN_BUFFER_INFO::default();
    // SAFETY: the place is valid, and a bad handle is only an error.
    unsafe { GetConsoleScreenBufferInfo(GetStdHandle(STD_OUTPUT_HANDLE), &mut screen) };
    Some(screen.dwSize.X as usize).filter(|&columns| columns > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_line_loses_its_middle_but_no_colour_and_no_half_of_a_letter() {
        let elided = |line: &str, width| String::from_utf8(elide(line.as_bytes(), width)).unwrap();
        assert_eq!(elided("0123456789", 10), "0123456789");
        assert_eq!(elided("0123456789", 8), "01...789");
        assert_eq!(elided("0123456789", 2), "..");
        assert_eq!(elided("äö23\x1b[31m456\x1b[0m78ü", 7), "äö...\x1b[31m\x1b[0m8ü");
    }
}
