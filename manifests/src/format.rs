//! The version of the manifest's own format.

use crate::entries::Entry;
use crate::problem::Problem;
use crate::span::syntax_at;

/// Raise it when the same text would mean something else, as with a new built-in name, and keep reading the old.
const FORMAT: &str = "1";

/// It comes before all other checks, which would fault a newer manifest for what they do not know.
pub(crate) fn check(entries: &[Entry<'_>]) -> Result<(), Problem> {
    let is_format = |entry: &&Entry<'_>| entry.path.iter().map(|key| key.value.as_str()).eq(["project", "format"]);
    for Entry { value, .. } in entries.iter().filter(is_format) {
        let problem = |message: String| Problem::at(&value.span(), message);
        match value.get_ref().as_integer().map(|number| number.as_str()) {
            Some(FORMAT) => {}
            Some(newer) if newer.parse::<u64>().is_ok_and(|number| number > 0) => {
                let message = format!("this manifest has format {newer}, and this opforge reads format {FORMAT}");
                return Err(problem(message).help("install a newer opforge"));
            }
            _ => {
                let help = format!("write {}, or leave it out", syntax_at(&value.span()).key("format", FORMAT));
                return Err(problem("`format` must be a whole number from 1".to_owned()).help(help));
            }
        }
    }
    Ok(())
}
