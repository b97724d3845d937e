//! The findings that a project has accepted for now, so that a check fails only on new ones.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use opforge_base::symbols::without_arguments;
use opforge_base::text::decode_exactly;
use opforge_scan::may_be_one_signature;

use crate::diagnostic::fingerprint::{fingerprint, subjects};
use crate::diagnostic::{Diagnostic, Failure, Severity};
use crate::error::{Error, ErrorKind};
use crate::report::Report;
use crate::reporter::Reporter;
use crate::scanned::some;

const HEADING: &str = "# opforge baseline, format ";
const FORMAT: &str = "1";
/// Without it, a file that was cut short would pass for a whole one.
const ENDING: &str = "# end";

/// The errors and warnings of one check, without their places or wording. Its text is what `check --write-baseline`
/// writes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    entries: BTreeSet<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    code: String,
    subject: String,
}

impl Baseline {
    /// The hazards among a report's errors and warnings.
    pub fn of(report: &Report) -> Self {
        let diagnostics = report.diagnostics.iter().chain(&report.known);
        Self { entries: diagnostics.flat_map(entries_of).collect() }
    }

    /// Fails if the file is missing, damaged, or from a newer opforge.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let parsed = match std::fs::read(path) {
            Ok(bytes) => Self::parse(&bytes),
            Err(error) => Err((None, format!("it cannot be read: {error}"))),
        };
        let failure = |(line, reason): (Option<usize>, String)| {
            let help = "restore it from version control, or write it again with `check --write-baseline`";
            let message = format!("{} is no usable baseline: {reason}", path.display());
            let mut diagnostic = Diagnostic::error("baseline", message, Some(help.to_owned()));
            diagnostic.file = line.and_then(|_| std::path::absolute(path).ok());
            diagnostic.line = line.map(|line| line as u32);
            Box::new(Failure(diagnostic))
        };
        Reporter::new(&mut |_| {}).require(ErrorKind::Usage, parsed.map_err(failure))
    }

    /// Whether writing a baseline there would lose nothing but an earlier one.
    pub fn may_replace(path: impl AsRef<Path>) -> bool {
        let text = std::fs::read(path).unwrap_or_default();
        text.trim_ascii().is_empty() || opforge_base::text::decode(&text).contains(HEADING)
    }

    fn parse(bytes: &[u8]) -> Result<Self, (Option<usize>, String)> {
        let text = decode_exactly(bytes).map_err(|line| (Some(line), "it is not text".to_owned()))?;
        let mut lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
        match lines.next().and_then(|(line, _)| line.strip_prefix(HEADING)?.split('.').next()) {
            Some(FORMAT) => {}
            Some(format) => return Err((Some(1), format!("it has format {format}, and this opforge reads {FORMAT}"))),
            None => return Err((Some(1), format!("it does not start with `{HEADING}{FORMAT}`"))),
        }
        let (mut entries, mut has_ended) = (BTreeSet::new(), false);
        for (line, number) in lines {
            has_ended |= line == ENDING;
            if line.starts_with('#') {
                continue;
            }
            let entry = Entry::parse(line);
            entries.insert(entry.ok_or((Some(number), "this line is not a finding with its fingerprint".to_owned()))?);
        }
        if has_ended { Ok(Self { entries }) } else { Err((None, format!("it is cut short, and lacks `{ENDING}`"))) }
    }

    /// Moves the diagnostics that it has from [`Report::diagnostics`] to [`Report::known`].
    ///
    /// Returns a note that lists its findings which are gone, if there are any.
    pub fn apply(&self, report: &mut Report) -> Option<Diagnostic> {
        let present = Self::of(report).entries;
        let mut gone: Vec<&Entry> = self.entries.difference(&present).collect();
        let mut new: BTreeSet<&Entry> = present.difference(&self.entries).collect();
        new.retain(|entry| match gone.iter().position(|old| old.covers(entry)) {
            Some(index) => {
                gone.remove(index);
                false
            }
            None => true,
        });

        let is_known = |diagnostic: &Diagnostic| {
            let entries = entries_of(diagnostic);
            !entries.is_empty() && !entries.iter().any(|entry| new.contains(entry))
        };
        let (known, rest): (Vec<_>, _) = std::mem::take(&mut report.diagnostics).into_iter().partition(is_known);
        report.known.extend(known);
        report.diagnostics = rest;
        if gone.is_empty() {
            return None;
        }
        let verb = if gone.len() == 1 { "is" } else { "are" };
        let message = format!("{} of the baseline {verb} mended", some(gone.len(), "finding"));
        let help = "write the baseline again, so that the check fails if one comes back";
        let mut note = Diagnostic::new(Severity::Note, "baseline", message, help);
        note.notes = gone.iter().map(|entry| format!("{} {}", entry.code, entry.subject)).collect();
        Some(note)
    }
}

impl fmt::Display for Baseline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{HEADING}{FORMAT}. Delete the line of a finding once it is mended.")?;
        for Entry { code, subject } in &self.entries {
            writeln!(formatter, "{code} {subject} #{}", fingerprint(code, subject))?;
        }
        writeln!(formatter, "{ENDING}")
    }
}

/// None for a note, or for what is no hazard, such as a source that was not scanned.
fn entries_of(diagnostic: &Diagnostic) -> Vec<Entry> {
    if diagnostic.severity == Severity::Note || !diagnostic.is_hazard() {
        return Vec::new();
    }
    subjects(diagnostic).into_iter().map(|subject| Entry { code: diagnostic.code.clone(), subject }).collect()
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let (finding, written) = line.rsplit_once(" #")?;
        let (code, subject) = finding.split_once(' ')?;
        (written == fingerprint(code, subject)).then(|| Self { code: code.to_owned(), subject: subject.to_owned() })
    }

    fn libraries(&self) -> Option<BTreeSet<&str>> {
        Some(self.subject.strip_prefix('[')?.strip_suffix(']')?.split(", ").collect())
    }

    /// Whether a finding that differs from it is the same one all the same: a cycle that has shrunk, or a symbol as an
    /// object spells it and not a source.
    fn covers(&self, other: &Self) -> bool {
        if self.code != other.code {
            return false;
        }
        if let (Some(ours), Some(theirs)) = (self.libraries(), other.libraries()) {
            return theirs.is_subset(&ours);
        }
        let [ours, theirs] = [self, other].map(|entry| {
            let plain = entry.subject.replace("basic_", "").replace("long long", "long").replace("[abi:cxx11]", "");
            let (name, signature) = plain.split_at(plain.find('(').unwrap_or(plain.len()));
            // An object spells out the default arguments of the standard's templates.
            let name = if name.contains("<std::") { without_arguments(name) } else { name.into() };
            (name.replace(' ', ""), signature.to_owned())
        });
        ours.0 == theirs.0 && may_be_one_signature(&ours.1, &theirs.1)
    }
}
