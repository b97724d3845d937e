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
/// `H0` includes `LEAF`. All are in the last directory, and come and go in the others.
const HEADERS: [&str; 4] = ["H0", "H1", "H2", "LEAF"];
const DIRECTORIES: [&str; 3] = ["src", "near", "far"];
/// Each holds a digit, and no manifest or depfile names it. The generator adds up what is in `terms` for `s0`, `s1` embeds
/// `blob`, a nested response file gives `s2` a macro, and the compiler's wrapper gives every source another.
const UNREPORTED: [&str; 5] = ["terms/a", "terms/b", "blob", "inner.rsp", "wrapped"];
/// With the shell's own commands only, since a script does not notice that another program was killed.
const GENERATOR: &str = r##"sum=$GENERATED
for term in terms/*; do read -r value < "$term"; sum=$((sum + value)); done
echo "#define GENERATED $sum"
"##;

pub(super) struct Project {
    pub root: PathBuf,
    flag: u32,
    compiler: &'static str,
    links: u32,
    /// For the generator and for the wrapper.
    pub variables: [(&'static str, u32); 2],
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
        let project = Self { root, flag: 0, compiler: "gcc", links: 0, variables: [("GENERATED", 0), ("WRAPPED", 0)] };
        for directory in DIRECTORIES.into_iter().chain(["store", "terms"]) {
            fs::create_dir_all(project.root.join(directory))?;
        }
        for path in SOURCES.map(|(name, ..)| format!("src/{name}.c")) {
            fs::write(project.root.join(&path), text(&path, random))?;
        }
        for path in HEADERS.map(|name| format!("far/{name}.h")) {
            fs::write(project.root.join(&path), text(&path, random))?;
        }
        for path in UNREPORTED {
            project.write_digit(path, random)?;
        }
        fs::write(project.root.join("generate.sh"), GENERATOR)?;
        fs::write(project.root.join("outer.rsp"), "@inner.rsp")?;
        project.write_manifest()?;
        project.write_compiler()?;
        Ok(project)
    }

    fn write_manifest(&self) -> Result {
        let text = format!(
            "[defaults]\ninclude = ['near', 'far']\n\
             [library.one]\nsources = ['src/s0.c', 'src/s1.c']\ndeps = ['sum']\n\
             [generate.sum]\ncommand = ['sh', 'generate.sh']\nstdout = 'sum.h'\n\
             [library.two]\nsources = ['src/s2.c']\ndefines = ['FLAG={}']\nflags = ['@outer.rsp']\n\
             [executable.app]\nsources = ['src/main.c']\ndeps = ['one', 'two']\n",
            self.flag
        );
        Ok(fs::write(self.root.join("opforge.toml"), text)?)
    }

    fn write_compiler(&self) -> Result {
        script(
            &self.root.join("cc"),
            &format!("read -r value < wrapped; exec {} -DWRAPPED=$((value + WRAPPED)) \"$@\"", self.compiler),
        )
    }

    fn write_digit(&self, path: &str, random: &mut Rng) -> Result<String> {
        let text = format!("{}{}\n", if path.ends_with(".rsp") { "-DNESTED=" } else { "" }, random.u8(..3));
        fs::write(self.root.join("new"), &text)?;
        fs::rename(self.root.join("new"), self.root.join(path))?;
        Ok(format!("save {path}: {}", text.trim()))
    }

    fn digit(&self, path: &str) -> Option<u32> {
        fs::read_to_string(self.root.join(path)).ok()?.trim().chars().last()?.to_digit(10)
    }

    /// All that the generator may depend on.
    pub(super) fn generator_reads(&self) -> String {
        format!("{:?}", (self.variables, self.digit("terms/a"), self.digit("terms/b")))
    }

    /// Makes one edit of any kind, and tells of it.
    pub(super) fn edit(&mut self, random: &mut Rng) -> Result<String> {
        let header = format!("{}/{}.h", DIRECTORIES[random.usize(..2)], HEADERS[random.usize(..4)]);
        let option = format!("{}/option.h", DIRECTORIES[random.usize(..3)]);
        match random.u8(..28) {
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
            8 => Ok(format!("delete terms/b: {}", fs::remove_file(self.root.join("terms/b")).is_ok())),
            9..11 => {
                self.variables[random.usize(..2)].1 = random.u32(..3);
                Ok(format!("set {:?}", self.variables))
            }
            _ => self.save(random),
        }
    }

    /// Gives a file a content, which may be its old one, in one step.
    pub(super) fn save(&mut self, random: &mut Rng) -> Result<String> {
        if random.u8(..3) == 0 {
            return self.write_digit(UNREPORTED[random.usize(..UNREPORTED.len())], random);
        }
        let name = match random.bool() {
            true => format!("src/{}.c", SOURCES[random.usize(..4)].0),
            false => format!("{}/{}.h", DIRECTORIES[random.usize(..3)], HEADERS[random.usize(..4)]),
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
            [own, "near", "far"].into_iter().find(|directory| self.root.join(format!("{directory}/{name}.h")).exists())
        };
        let meaning = |&(name, target, headers): &(&str, &str, &[&str])| {
            let mut paths = vec![format!("src/{name}.c")];
            for header in headers {
                let directory = find("src", header).ok_or("a header is lost")?;
                paths.push(format!("{directory}/{header}.h"));
                paths.extend(
                    find(directory, "LEAF").filter(|_| *header == "H0").map(|directory| format!("{directory}/LEAF.h")),
                );
            }
            let option = find("src", "option").filter(|_| name == "s1");
            let flag = if target == "two" { self.flag } else { 0 };
            let digit = |path| self.digit(path).unwrap_or(0);
            let wrapped = digit("wrapped") + self.variables[1].1;
            let unreported = match name {
                "s0" => digit("terms/a") + digit("terms/b") + self.variables[0].1,
                "s1" => digit("blob"),
                "s2" => digit("inner.rsp"),
                _ => wrapped,
            };
            let tool = format!("{} {} {wrapped} {flag} {unreported}", self.compiler, digit("wrapped"));
            let (mut reads, mut value) = (format!("{tool} {option:?}"), flag + unreported);
            value += 1000 * u32::from(option.is_some());
            for path in paths {
                let text = fs::read_to_string(self.root.join(&path))?;
                value += text.split_whitespace().nth(2).ok_or("no value")?.parse::<u32>()?;
                reads += &format!(" {path} {text}");
            }
            Ok(Meaning { reads, object: format!("{tool} {value}"), value })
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
    // No two directories give a header the same value, nor two files the same text, which gcc may take for one file.
    let directory = DIRECTORIES.iter().position(|directory| path.starts_with(directory)).unwrap_or(0);
    let first =
        format!("#define {} {} // {}\n", name.to_uppercase(), 10 * directory + 10 + random.usize(..3), random.u8(..2));
    let Some((_, _, headers)) = SOURCES.iter().find(|(own, ..)| *own == name) else {
        return first + if name == "H0" { "#include \"LEAF.h\"\n" } else { "" };
    };
    let includes: String = headers.iter().map(|header| format!("#include \"{header}.h\"\n")).collect();
    let body = match name {
        "s0" => "#include <sum.h>\nint s0(void) { return S0 + H0 + LEAF + GENERATED; }",
        "s1" => {
            "__asm__(\".data; .hidden blob; blob: .incbin \\\"blob\\\"; .text\");\nextern char blob;\n\
                 int s1(void) { return blob - '0' + S1 + H1 + H2\n#if __has_include(\"option.h\")\n+ 1000\n#endif\n; }"
        }
        "s2" => "int s2(void) { return S2 + H2 + FLAG + NESTED; }",
        _ => {
            "int s0(void), s1(void), s2(void), printf(const char *, ...);\n\
             int main(void) { printf(\"%d %d %d %d\", s0(), s1(), s2(), MAIN + H1 + WRAPPED); }"
        }
    };
    format!("{first}{includes}{body}\n")
}
