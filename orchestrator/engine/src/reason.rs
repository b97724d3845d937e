//! Why an action must run.

use crate::files::FileId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    NeverBuilt,
    /// Never built under this name. This is how it differs from the last action with its history key.
    NeverBuiltSo(Change),
    /// Its last run failed or was cut short.
    Unfinished,
    CommandChanged(Change),
    InputChanged(FileId),
    /// A file now exists where it had looked in vain.
    InputAppeared(FileId),
    InputVanished(FileId),
    /// In a dry run: this input would be built again, and might come out the same.
    InputOutdated(FileId),
    OutputChanged(FileId),
    OutputMissing(FileId),
    /// The front end knows why, and says it in these words.
    Stated(String),
}

/// The first difference between an action and its record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// One side is `None` for an argument that was added or removed.
    Argument {
        old: Option<String>,
        new: Option<String>,
    },
    Variable(String),
    /// Its tool answers a probe differently.
    Tool,
    InputAdded(FileId),
    InputRemoved(FileId),
    /// Its salt, directory, response files or outputs, or the order of its inputs.
    Other,
}

impl Change {
    pub(crate) fn of_arguments(old: &[&str], new: &[String]) -> Option<Self> {
        let same = old.iter().zip(new).take_while(|(old, new)| **old == new.as_str()).count();
        let (old, new) = (&old[same..], &new[same..]);
        let (gone, come) = (old.first().copied(), new.first().map(String::as_str));
        let old_stays = new.iter().any(|word| Some(word.as_str()) == gone);
        let new_was_there = come.is_some_and(|come| old.contains(&come));
        let (old, new) = match (old_stays, new_was_there) {
            (true, false) => (None, come),
            (false, true) => (gone, None),
            _ => (gone, come),
        };
        old.or(new).map(|_| Self::Argument { old: old.map(str::to_owned), new: new.map(str::to_owned) })
    }

    /// Each is as [`Command::variables`](crate::Command::variables) has it.
    pub(crate) fn of_variables(old: &[&str], new: &[String]) -> Option<Self> {
        let come = new.iter().map(String::as_str).find(|word| !old.contains(word));
        let word = come.or_else(|| old.iter().copied().find(|word| !new.iter().any(|new| new == word)))?;
        match word.rsplit_once(' ').map_or(word, |(name, _)| name) {
            "" => Some(Self::Tool),
            name => Some(Self::Variable(name.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_an_added_argument_from_a_removed_or_replaced_one() {
        let change = |old: &str, new: &str| {
            let new: Vec<String> = new.split(' ').map(str::to_owned).collect();
            Change::of_arguments(&old.split(' ').collect::<Vec<_>>(), &new)
        };
        let argument = |old: Option<&str>, new: Option<&str>| {
            Some(Change::Argument { old: old.map(str::to_owned), new: new.map(str::to_owned) })
        };
        assert_eq!(change("cc -O2 a.c", "cc -O2 a.c"), None);
        assert_eq!(change("cc -O2 a.c", "cc -O3 a.c"), argument(Some("-O2"), Some("-O3")));
        assert_eq!(change("cc a.c", "cc -g a.c"), argument(None, Some("-g")));
        assert_eq!(change("cc -g a.c", "cc a.c"), argument(Some("-g"), None));
        assert_eq!(change("cc a.c -g", "cc a.c"), argument(Some("-g"), None));
    }
}
