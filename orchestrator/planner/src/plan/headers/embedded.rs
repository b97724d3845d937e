//! Finds the files that an assembler or a resource compiler has read, which neither reports.
//!
//! A macro may carry a file's name to where it is used, so every word that could be one is sought. A file too many can
//! only cost a rebuild.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use opforge_base::{Disk, text};
use opforge_engine::Discovered;
use opforge_toolchains::{Compile, Language, Macro, Preprocessing};

use crate::plan::rules::Runner;

/// An assembler reads other files only for these.
const DIRECTIVES: [&str; 2] = [".include", ".incbin"];

/// A word that may name a file.
#[derive(PartialEq, Eq, Hash)]
struct Mention {
    name: String,
    /// Its line may have the file read as source, which can then name others.
    is_source: bool,
}

impl Runner {
    pub(in crate::plan) fn add_embedded_files(&self, disk: &dyn Disk, compile: Compile<'_>, found: &mut Discovered) {
        let root = self.paths.root.as_std_path();
        let read = |path: &Path| text::decode(&disk.read(path).unwrap_or_default()).into_owned();
        let source = root.join(compile.source);
        let mut sources: IndexSet<PathBuf> = found.read.iter().map(|header| root.join(header)).collect();
        sources.insert(source.clone());
        let reads_files = |path: &PathBuf| {
            let text = read(path).to_ascii_lowercase();
            DIRECTIVES.iter().any(|directive| text.contains(directive))
        };
        if compile.language == Language::Assembly && !sources.iter().any(reads_files) {
            return;
        }

        let Preprocessing { include, macros, .. } = Preprocessing::of(self.target, compile.language, compile.options);
        let homes = [root, source.parent().unwrap_or(root)].map(Path::to_owned);
        let directories: Vec<PathBuf> = homes.into_iter().chain(include.iter().map(|it| root.join(it))).collect();
        let mut defines = String::new();
        for edit in &macros {
            if let Macro::Define(define) = edit {
                defines += &format!("#define {}\n", define.replacen('=', " ", 1));
            }
        }
        let mut next = 0;
        while let Some(path) = sources.get_index(next).cloned() {
            next += 1;
            let text = if path == source { defines.clone() + &read(&path) } else { read(&path) };
            for Mention { name, is_source } in mentions(&text) {
                let places = path.parent().into_iter().chain(directories.iter().map(PathBuf::as_path));
                let (present, absent): (Vec<_>, Vec<_>) =
                    places.map(|directory| directory.join(&name)).partition(|place| place.is_file());
                // A word that names no file cannot have mattered, unless the system has a header of that name.
                if !present.is_empty() || is_source && name.ends_with(".h") {
                    found.consulted.extend(absent);
                }
                if is_source {
                    // By their real paths, since `../a/b.h` in `a/b.h` has no end of spellings.
                    let is_new = |place: &&PathBuf| !sources.iter().any(|known| is_same(known, place));
                    sources.extend(present.iter().filter(is_new).cloned().collect::<Vec<_>>());
                }
                found.read.extend(present);
            }
        }
    }
}

fn is_same(one: &Path, other: &Path) -> bool {
    one == other || one.file_name() == other.file_name() && one.canonicalize().ok() == other.canonicalize().ok()
}

/// The texts in quotes, and the bare words that have an extension.
fn mentions(text: &str) -> IndexSet<Mention> {
    let mut mentions = IndexSet::new();
    for line in text.lines() {
        let lower = line.to_ascii_lowercase();
        let is_source = lower.contains("include") || lower.contains("define");
        for (index, piece) in line.split('"').enumerate() {
            let has_extension = |word: &&str| Path::new(word).extension().is_some();
            let names: Vec<&str> = match index % 2 {
                0 => piece.split(|c: char| c.is_whitespace() || ",()<>".contains(c)).filter(has_extension).collect(),
                _ => vec![piece],
            };
            for name in names.into_iter().filter(|name| !name.is_empty() && !name.contains('\0')) {
                mentions.insert(Mention { name: name.replace("\\\\", "/").replace('\\', "/"), is_source });
            }
        }
    }
    mentions
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_found_in_quotes_in_brackets_and_bare() {
        let text = "#include <sub/ids.h>\n1 ICON \"art\\\\a b.ico\"\n2 RCDATA data.bin\n  .text\nEMBED(x, \"table\")";
        let found: Vec<_> = super::mentions(text).into_iter().map(|it| (it.name, it.is_source)).collect();
        let expected = [("sub/ids.h", true), ("art/a b.ico", false), ("data.bin", false), ("table", false)];
        assert_eq!(found, expected.map(|(name, is_source)| (name.to_owned(), is_source)));
    }
}
