//! Bounds, far above real use, that keep a small manifest from asking for unbounded time or memory.

use crate::problem::{Problem, Problems};
use crate::span::{Span, Spanned};

/// The TOML parser holds about a hundred bytes for each of these before anything can be checked.
const MARKS: usize = 1_000_000;
const NESTING: usize = 32;
/// flash-attention 3 has 451 files of instantiations.
const COMBINATIONS: u128 = 4096;
const GLOB_LENGTH: usize = 1024;
const GLOB_BRACES: usize = 32;

/// A total that grows as a manifest is expanded.
pub(crate) struct Budget {
    spent: usize,
    most: usize,
    what: &'static str,
    help: &'static str,
}

impl Budget {
    const SPLIT: &str = "split it into several projects, or narrow the globs in `sources`";

    pub(crate) fn keys() -> Self {
        Self::new(64 << 20, "bytes of keys, once each is spelled in full", "shorten the names and conditions")
    }

    pub(crate) fn targets() -> Self {
        Self::new(20_000, "targets", Self::SPLIT)
    }

    pub(crate) fn sources() -> Self {
        Self::new(500_000, "sources", Self::SPLIT)
    }

    /// Each member of a family counts, on either side.
    pub(crate) fn edges() -> Self {
        Self::new(2_000_000, "dependencies", "group a family's sources into `buckets`")
    }

    /// Each is compared with all the others.
    pub(crate) fn names() -> Self {
        Self::new(4096, "variables and generators", "give one generator several commands")
    }

    pub(crate) fn picks() -> Self {
        Self::new(20_000_000, "pairs of a source and a `file` table", "pick several sources with one glob")
    }

    pub(crate) fn settings() -> Self {
        Self::new(256 << 20, "bytes of settings, once each target has those it inherits", "move fewer into `public`")
    }

    pub(crate) fn combinations() -> Self {
        Self::new(256 << 20, "bytes of keys, once each combination of a matrix has its own", "use a smaller `matrix`")
    }

    fn new(most: usize, what: &'static str, help: &'static str) -> Self {
        Self { spent: 0, most, what, help }
    }

    /// Whether the work may go on. The first excess is reported, at `span`.
    pub(crate) fn spend(&mut self, amount: usize, span: &Span, problems: &mut Problems) -> bool {
        let before = self.spent;
        self.spent = before.saturating_add(amount);
        if before <= self.most && self.spent > self.most {
            let message = format!("the manifest has more than {} {}", self.most, self.what);
            problems.error(Problem::at(span, message).help(self.help));
        }
        self.spent <= self.most && !problems.is_full()
    }
}

/// The memory that a copy of these takes.
pub(crate) fn weight<'a>(texts: impl IntoIterator<Item = &'a Spanned<String>>) -> usize {
    texts.into_iter().map(|text| text.value.len() + size_of::<Spanned<String>>()).sum()
}

/// `seen` counts the marks of all the manifest's files.
pub(crate) fn check_text(text: &str, seen: &mut usize) -> Result<(), Problem> {
    let left = MARKS.saturating_sub(*seen);
    let marks = text.bytes().enumerate().filter(|(_, byte)| b"\n,.=[{".contains(byte));
    marks.inspect(|_| *seen += 1).nth(left).map_or(Ok(()), |(at, _)| {
        Err(Problem::at(&(at..at), format!("the manifest has more than {MARKS} lines, keys and items"))
            .help("name sources with globs, such as `ops/*.cpp`"))
    })
}

pub(crate) fn check_nesting(depth: usize, span: &Span) -> Result<(), Problem> {
    if depth <= NESTING {
        return Ok(());
    }
    Err(Problem::at(span, format!("keys and conditions nest more than {NESTING} deep"))
        .help("join conditions with `&&`"))
}

pub(crate) fn check_combinations(count: u128, span: &Span) -> Result<(), Problem> {
    if count <= COMBINATIONS {
        return Ok(());
    }
    Err(Problem::at(span, format!("this matrix has {count} combinations, and the limit is {COMBINATIONS}"))
        .help("leave some of the choices to templates, or split the target"))
}

/// A glob becomes a regular expression, which has limits of its own and panics past them.
pub(crate) fn check_glob(glob: &str, span: &Span) -> Result<(), Problem> {
    if glob.len() <= GLOB_LENGTH && glob.matches('{').count() <= GLOB_BRACES {
        return Ok(());
    }
    Err(Problem::at(span, format!("this glob has more than {GLOB_LENGTH} bytes or {GLOB_BRACES} pairs of braces"))
        .help("split it into several items"))
}
