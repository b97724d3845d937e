//! Reads the link line of a package, in which order and brackets such as `--whole-archive` have a meaning.

use camino::Utf8PathBuf;
use opforge_base::Abi;

use super::pkg_config::joined;
use super::{Locator, Prebuilt};

/// Parts of the C library, which only a wholly static program can link as archives.
const OF_LIBC: [&str; 6] = ["c", "m", "dl", "rt", "pthread", "util"];
/// Options of ld that apply to the libraries after them.
const POSITIONAL: &[&str] = &["whole-archive", "Bstatic", "Bdynamic", "push-state", "as-needed", "start-group", "("];

impl Locator<'_> {
    /// A library in one of the package's own directories is linked by its path, since `-L` would redirect all the
    /// others.
    pub(super) fn add_link_flags(&mut self, words: Vec<String>, prefer_static: bool, found: &mut Prebuilt) {
        let words = joined(words, &["-L", "-l"]);
        let directories: Vec<Utf8PathBuf> =
            words.iter().filter_map(|word| Some(self.in_sysroot(word.strip_prefix("-L")?))).collect();
        let has_brackets = words.iter().flat_map(|word| options(word)).any(|option| POSITIONAL.contains(&option));
        let keeps_order = has_brackets && self.target.abi != Abi::Msvc;
        let start = found.link_flags.len();
        let (mut only_static, mut pushed) = (false, Vec::new());
        let mut follows_system_library = false;
        for word in words.into_iter().filter(|word| !word.starts_with("-L")) {
            for option in options(&word) {
                match option {
                    "Bstatic" | "Bdynamic" => only_static = option == "Bstatic",
                    "push-state" => pushed.push(only_static),
                    "pop-state" => only_static = pushed.pop().unwrap_or(only_static),
                    _ => {}
                }
            }
            let name = word.strip_prefix("-l");
            if name.is_some_and(|name| OF_LIBC.contains(&name)) {
                found.link_flags.extend(Some(word).filter(|_| self.target.abi != Abi::Msvc));
                continue;
            }
            let path = match name {
                Some(name) if name.starts_with(':') => self.search(&[name[1..].to_owned()], &directories),
                Some(name) if only_static => self.library(name, &directories, true),
                Some(name) if prefer_static => {
                    self.library(name, &directories, true).or_else(|| self.library(name, &directories, false))
                }
                Some(name) => self.library(name, &directories, false),
                None => Some(Utf8PathBuf::from(&word)).filter(|path| path.is_absolute() && self.is_file(path)),
            };
            match (path, name) {
                (Some(path), _) => {
                    for mut file in self.files_behind(path, 0) {
                        // An archive that the linker finds may need one of the package's own that comes after it.
                        let is_repeated = follows_system_library && !file.is_shared && self.target.abi != Abi::Msvc;
                        if keeps_order || is_repeated {
                            found.link_flags.extend(file.arguments());
                        }
                        file.is_in_flags = keeps_order;
                        if !found.files.contains(&file) {
                            found.files.push(file);
                        }
                    }
                }
                (None, Some(name)) => {
                    self.add_system_library(name, false, found);
                    follows_system_library = true;
                }
                (None, None) => found.link_flags.push(word),
            }
        }
        // A bracket that the package leaves open must not reach other libraries.
        if keeps_order && self.target.abi == Abi::Linux {
            found.link_flags.insert(start, "-Wl,--push-state,--no-as-needed".to_owned());
            found.link_flags.extend(vec!["-Wl,--pop-state".to_owned(); pushed.len() + 1]);
        }
    }
}

/// What a word gives to ld, without dashes.
fn options(word: &str) -> impl Iterator<Item = &str> {
    word.strip_prefix("-Wl,").unwrap_or(word).split(',').map(|option| option.trim_start_matches('-'))
}
