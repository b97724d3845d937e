//! The commands that icpx's driver would run.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;

use crate::intent::Invocation;
use crate::probe;
use crate::stage::Declined;

pub(super) const UNKNOWN: Declined = "the driver's stages have a shape that opforge does not know";

/// Stands before the name of a temporary file, which is the rest of its word. No argument can hold it.
const MARK: char = '\0';

pub(super) type Words = Vec<String>;

pub(super) struct Plan {
    pub commands: Vec<Words>,
    /// What the driver itself would print.
    pub warnings: String,
}

impl Plan {
    /// The first word that starts with `option` must name a temporary file.
    pub(super) fn ask(driver: &Invocation, directory: &Utf8Path, option: &str) -> Result<Self, Declined> {
        let mut question = driver.clone();
        question.argv = question.unfolded.take().unwrap_or(question.argv);
        question.argv.insert(1, "-###".to_owned());
        let text = probe::run(&question, directory).map_err(|_| "the driver does not list its stages")?;
        let mut warnings = String::new();
        for line in text.lines().filter(|line| !line.starts_with([' ', '"'])) {
            if line.contains(" error: ") || line.contains(" error #") {
                return Err("the driver reports an error");
            }
            if [" warning", " remark", " note: "].iter().any(|word| line.contains(word)) {
                warnings.extend([line, "\n"]);
            }
        }

        let mut commands: Vec<Words> = probe::commands(&text).collect();
        let first = commands.iter().flatten().find_map(|word| word.strip_prefix(option)).ok_or(UNKNOWN)?;
        let temporaries = Utf8Path::new(first).parent().filter(|path| path.is_absolute()).ok_or(UNKNOWN)?.to_owned();
        let (inside, mut paths) = (format!("{temporaries}/"), IndexSet::new());
        for command in &mut commands {
            // The second is the real directory, and matters only with flags for which the driver runs.
            let unwanted = ["-base-temp-dir=", "-fcoverage-compilation-dir=", "--out-dir="];
            *command = without(command, &["-dumpdir"], &unwanted);
            for word in command {
                if let Some(start) = word.find(&inside) {
                    let path = Utf8PathBuf::from(word.split_off(start));
                    let extension = path.extension().ok_or(UNKNOWN)?.to_owned();
                    word.push_str(&format!("{MARK}{}.{extension}", paths.insert_full(path).0));
                } else if word.contains(temporaries.as_str()) {
                    return Err(UNKNOWN);
                } else if word.contains(" -### ") {
                    // Debug information records the driver's command line.
                    *word = word.replacen(" -### ", " ", 1);
                }
            }
        }
        Ok(Self { commands, warnings })
    }
}

/// The name of the temporary file that `word` ends with.
pub(super) fn temporary(word: &str) -> Option<&str> {
    word.split_once(MARK).map(|(_, name)| name)
}

/// `command` with each temporary file where `place` says.
pub(super) fn placed(command: &[String], mut place: impl FnMut(&str) -> Utf8PathBuf) -> Words {
    let place_word = |word: &String| match word.split_once(MARK) {
        Some((start, name)) => format!("{start}{}", crate::tool::operand(&place(name))),
        None => word.clone(),
    };
    command.iter().map(place_word).collect()
}

pub(super) fn program(command: &[String]) -> &str {
    Utf8Path::new(&command[0]).file_name().unwrap_or_default()
}

pub(super) fn has(command: &[String], word: &str) -> bool {
    command.iter().any(|own| own == word)
}

/// The word after `option`.
pub(super) fn value<'a>(command: &'a [String], option: &str) -> Option<&'a str> {
    command.windows(2).find(|pair| pair[0] == option).map(|pair| pair[1].as_str())
}

/// The temporary file that is named by the word after `option`, or by the rest of a word that starts with it.
pub(super) fn temporary_of(command: &[String], option: &str) -> Result<String, Declined> {
    let joined = || command.iter().find_map(|word| word.strip_prefix(option).filter(|_| option.ends_with('=')));
    Ok(value(command, option).or_else(joined).and_then(temporary).ok_or(UNKNOWN)?.to_owned())
}

/// `command` less each of the `options` with the value after it, and less the words that have one of the `starts`.
pub(super) fn without(command: &[String], options: &[&str], starts: &[&str]) -> Words {
    let (mut kept, mut words) = (Vec::new(), command.iter());
    while let Some(word) = words.next() {
        if options.contains(&word.as_str()) {
            words.next();
        } else if !starts.iter().any(|start| word.starts_with(start)) {
            kept.push(word.clone());
        }
    }
    kept
}
