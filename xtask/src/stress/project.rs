//! A small C project, random edits to it, and what each source must compile to, worked out without opforge.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fastrand::Rng;

use crate::Result;
use crate::processes::script;

/// Each with the target that it belongs to, and its headers.
pub(super) const SOURCES: [(&str, &str, &[&str]); 4] =
    [("s0", "one", &["H0"]), ("s1", "one", &["H1", "H2"]), ("s2", "two", &["H2"]), ("main", "app", &["H1"])];
pub(super) const BINARIES: [(&str, &str); 3] = [("one", "lib/libone.so"), ("two", "lib/libtwo.so"), ("app", "bin/app")];
/// `H0` includes `LEAF`. All are in the last folder, and come and go in the others.
const HEADERS: [&str; 4] = ["H0", "H1", "H2", "LEAF"];
const FOLDERS: [&str; 3] = ["src", "near", "far"];

pub(super) struct Project {
    pub root: PathBuf,
    flag: u32,
    compiler: &'static str,
    links: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Meaning {
    /// All that its compile reads.
    pub reads: String,
    /// All that decides its object, in which comments play no part.
    pub object: String,
    pub value: u32,
}

impl Project {
    pub(super) fn create(root: PathBuf, random: &mut Rng) -> Result<Self> {
        let project = Self { root, flag: 0, compiler: "gcc", links: 0 };
        for folder in FOLDERS.into_iter().chain(["store"]) {
            fs::create_dir_all(project.root.join(folder))?;
        }
        for path in SOURCES.map(|(name, ..)| format!("src/{name}.c")) {
            fs::write(project.root.join(&path), text(&path, random))?;
        }
        for path in HEADERS.map(|name| format!("far/{name}.h")) {
            fs::write(project.root.join(&path), text(&path, random))?;
        }
        project.write_manifest()?;
        project.write_compiler()?;
        Ok(project)
    }

    fn write_manifest(&self) -> Result {
        let text = format!(
            "[defaults]\ninclude = ['near', 'far']\n\
             [library.one]\nsources = ['src/s0.c', 'src/s1.c']\n\
             [library.two]\nsources = ['src/s2.c']\ndefines = ['FLAG={}']\n\
             [executable.app]\nsources = ['src/main.c']\ndeps = ['one', 'two']\n",
            self.flag
        );
        Ok(fs::write(self.root.join("opforge.toml"), text)?)
    }

    fn write_compiler(&self) -> Result {
        script(&self.root.join("cc"), &format!("exec {} \"$@\"", self.compiler))
    }

    /// Makes one edit of any kind, and tells of it.
    pub(super) fn edit(&mut self, random: &mut Rng) -> Result<String> {
        let header = format!("{}/{}.h", FOLDERS[random.usize(..2)], HEADERS[random.usize(..4)]);
        let option = format!("{}/option.h", FOLDERS[random.usize(..3)]);
        match random.u8(..24) {
            0..3 => Ok(format!("delete {header}: {}", fs::remove_file(self.root.join(&header)).is_ok())),
            3..5 if fs::remove_file(self.root.join(&option)).is_ok() => Ok(format!("delete {option}")),
            3..5 => Ok(fs::write(self.root.join(&option), "").map(|()| format!("create {option}"))?),
            5..7 => {
                self.flag = random.u32(..3);
                self.write_manifest().map(|()| format!("set FLAG={}", self.flag))
            }
            7 => {
                self.compiler = ["gcc", "gcc", "clang"][random.usize(..3)];
                self.write_compiler().map(|()| format!("use {}", self.compiler))
            }
            _ => self.save(random),
        }
    }

    /// Gives a source or a header a content, which may be its old one, in one step.
    pub(super) fn save(&mut self, random: &mut Rng) -> Result<String> {
        let name = match random.bool() {
            true => format!("src/{}.c", SOURCES[random.usize(..4)].0),
            false => format!("{}/{}.h", FOLDERS[random.usize(..3)], HEADERS[random.usize(..4)]),
        };
        let (path, new) = (self.root.join(&name), self.root.join("new"));
        let (old_date, text) = (path.metadata().and_then(|metadata| metadata.modified()), text(&name, random));
        let way =
            ["in place", "by renaming", "with its old date", "with a past date", "with a future date", "as a link"]
                [random.usize(..6)];
        match way {
            "as a link" => {
                self.links += 1;
                let stored = self.root.join(format!("store/{}", self.links));
                fs::write(&stored, &text)?;
                date(&stored, SystemTime::UNIX_EPOCH)?;
                std::os::unix::fs::symlink(stored, &new)?;
                fs::rename(new, &path)?;
            }
            "by renaming" => fs::write(&new, &text).and_then(|()| fs::rename(new, &path))?,
            _ => fs::write(&path, &text)?,
        }
        match (way, old_date) {
            ("with its old date", Ok(old)) => date(&path, old)?,
            ("with a past date", _) => date(&path, SystemTime::UNIX_EPOCH)?,
            ("with a future date", _) => date(&path, SystemTime::now() + Duration::from_secs(1 << 26))?,
            _ => {}
        }
        Ok(format!("save {name} {way}: {}", text.lines().next().unwrap_or("")))
    }

    /// By source.
    pub(super) fn meanings(&self) -> Result<Vec<Meaning>> {
        let find = |own: &'static str, name: &str| {
            [own, "near", "far"].into_iter().find(|folder| self.root.join(format!("{folder}/{name}.h")).exists())
        };
        let meaning = |&(name, target, headers): &(&str, &str, &[&str])| {
            let mut paths = vec![format!("src/{name}.c")];
            for header in headers {
                let folder = find("src", header).ok_or("a header is lost")?;
                paths.push(format!("{folder}/{header}.h"));
                paths.extend(find(folder, "LEAF").filter(|_| *header == "H0").map(|folder| format!("{folder}/LEAF.h")));
            }
            let option = find("src", "option").filter(|_| name == "s1");
            let flag = if target == "two" { self.flag } else { 0 };
            let (mut reads, mut value) = (format!("{} {flag} {option:?}", self.compiler), flag);
            value += 1000 * u32::from(option.is_some());
            for path in paths {
                let text = fs::read_to_string(self.root.join(&path))?;
                value += text.split_whitespace().nth(2).ok_or("no value")?.parse::<u32>()?;
                reads += &format!(" {path} {text}");
            }
            Ok(Meaning { reads, object: format!("{} {flag} {value}", self.compiler), value })
        };
        SOURCES.iter().map(meaning).collect()
    }
}

fn date(path: &Path, time: SystemTime) -> Result {
    Ok(fs::File::options().write(true).open(path)?.set_modified(time)?)
}

/// One of a few texts of equal length, some of which differ only in a comment.
fn text(path: &str, random: &mut Rng) -> String {
    let name = Path::new(path).file_stem().and_then(|name| name.to_str()).unwrap_or("");
    // No two folders give a header the same value, nor two files the same text, which gcc may take for one file.
    let folder = FOLDERS.iter().position(|folder| path.starts_with(folder)).unwrap_or(0);
    let first =
        format!("#define {} {} // {}\n", name.to_uppercase(), 10 * folder + 10 + random.usize(..3), random.u8(..2));
    let Some((_, _, headers)) = SOURCES.iter().find(|(own, ..)| *own == name) else {
        return first + if name == "H0" { "#include \"LEAF.h\"\n" } else { "" };
    };
    let includes: String = headers.iter().map(|header| format!("#include \"{header}.h\"\n")).collect();
    let body = match name {
        "s0" => "int s0(void) { return S0 + H0 + LEAF; }",
        "s1" => "int s1(void) { return S1 + H1 + H2\n#if __has_include(\"option.h\")\n+ 1000\n#endif\n; }",
        "s2" => "int s2(void) { return S2 + H2 + FLAG; }",
        _ => {
            "int s0(void), s1(void), s2(void), printf(const char *, ...);\n\
             int main(void) { printf(\"%d %d %d %d\", s0(), s1(), s2(), MAIN + H1); }"
        }
    };
    format!("{first}{includes}{body}\n")
}
