//! Random edits and kills, with real compilers. After each sequence the build must equal a clean one byte for byte and
//! print what the sources say, and no compile or link may have run whose result was known.

mod project;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::Result;
use crate::processes::{command, descendants, has_ended, opforge, output};
use project::{BINARIES, Project, SOURCES};

pub(crate) const USAGE: &str = "[SEQUENCES [SEED]]
    Runs random sequences of edits and kills with gcc and clang, and compares each result with a clean build.";

/// A new project starts after this many, so that a failure is quick to repeat.
const SEQUENCES_PER_SEED: u64 = 25;

pub(crate) fn run(arguments: &[String]) -> Result {
    let number = |index: usize, default| arguments.get(index).map_or(Ok(default), |text| text.parse::<u64>());
    let (sequences, first_seed) = (number(0, 1000)?, number(1, 0)?);
    let scratch = tempfile::tempdir()?;
    let opforge = opforge(scratch.path())?;
    let mut tally = BTreeMap::new();
    for (seed, done) in (first_seed..).zip((0..sequences).step_by(SEQUENCES_PER_SEED as usize)) {
        let mut random = Rng::with_seed(seed);
        let project = Project::create(scratch.path().join(seed.to_string()), &mut random)?;
        let (known, story, window) = (BTreeMap::new(), Vec::new(), Duration::from_millis(100));
        let mut trial = Trial { opforge: &opforge, project, random, known, story, window, tally: &mut tally };
        for _ in done..sequences.min(done + SEQUENCES_PER_SEED) {
            if let Err(error) = trial.sequence() {
                let (story, directory) = (trial.story.join("\n"), scratch.keep());
                return Err(format!("{story}\nseed {seed}, in {}: {error}", directory.display()).into());
            }
        }
        fs::remove_dir_all(&trial.project.root)?;
    }
    for (what, count) in &tally {
        println!("{count:6} {what}");
    }
    println!("no wrong result and no needless rebuild");
    Ok(())
}

struct Trial<'a> {
    opforge: &'a Path,
    project: Project,
    random: Rng,
    /// By source or target, what its last action is known to have been for.
    known: BTreeMap<String, String>,
    story: Vec<String>,
    /// About how long a build with work takes now, within which a blow falls.
    window: Duration,
    tally: &'a mut BTreeMap<&'static str, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Blow {
    Kill,
    Interrupt,
    KillTool,
    Save,
}

impl Trial<'_> {
    fn sequence(&mut self) -> Result {
        self.edit()?;
        for _ in 0..self.random.usize(1..3) {
            let blow = self.random.choice([Blow::Kill, Blow::Kill, Blow::Interrupt, Blow::KillTool, Blow::Save]);
            self.build(blow)?;
            if self.random.u8(..3) == 0 {
                self.edit()?;
            }
        }
        self.build(None)?;
        let (root, meanings) = (self.project.root.clone(), self.project.meanings()?);
        let expected = meanings.iter().map(|meaning| meaning.value.to_string()).collect::<Vec<_>>().join(" ");
        let printed = output(&mut command(root.join("out/bin/app"), &root))?;
        if printed != expected {
            return Err(format!("the program prints {printed}, not {expected}").into());
        }
        if output(&mut self.command("out"))?.contains("\"action\"") {
            return Err("the next build had work to do".into());
        }
        let start = Instant::now();
        output(self.command("clean").arg("--no-cache"))?;
        self.window = start.elapsed().mul_f64(0.5);
        for (_, path) in BINARIES {
            if fs::read(root.join("out").join(path))? != fs::read(root.join("clean").join(path))? {
                return Err(format!("{path} differs from a clean build's").into());
            }
        }
        self.count("sequences");
        Ok(fs::remove_dir_all(root.join("clean"))?)
    }

    fn edit(&mut self) -> Result {
        for _ in 0..self.random.usize(1..4) {
            let out = self.project.root.join("out");
            let told = match self.random.u8(..30) {
                0 | 1 => {
                    let (target, path) = BINARIES[self.random.usize(..3)];
                    self.known.remove(target);
                    format!("empty {path}: {}", fs::write(out.join(path), "").is_ok())
                }
                2 => {
                    // The numbers are drawn in any case, so that a seed's edits do not depend on where a blow fell.
                    let (share, cut) = (self.random.f64(), self.random.bool());
                    let mut bytes = fs::read(out.join(".opforge/state")).unwrap_or_default();
                    let at = (bytes.len() as f64 * share) as usize;
                    if cut || bytes.is_empty() {
                        bytes.truncate(at)
                    } else {
                        bytes[at] ^= 0x10
                    }
                    self.known.clear();
                    format!("damage the state at {at}: {}", fs::write(out.join(".opforge/state"), bytes).is_ok())
                }
                3..=5 => self.damage_cache()?,
                _ => self.project.edit(&mut self.random)?,
            };
            self.story.push(told);
            self.count("edits");
        }
        Ok(())
    }

    fn damage_cache(&mut self) -> Result<String> {
        let mut random = self.random.fork();
        let list = |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
        for path in list(&self.project.root.join(".cache/v1")).flat_map(|shard| list(&shard)) {
            let mut bytes = fs::read(&path)?;
            let at = random.usize(..bytes.len().max(1));
            match random.u8(..6) {
                0 => bytes.truncate(at),
                1 => {
                    if let Some(byte) = bytes.get_mut(at) {
                        *byte ^= 0x10;
                    }
                }
                _ => continue,
            }
            fs::write(path, bytes)?;
        }
        Ok("damage a third of the cache".to_owned())
    }

    fn command(&self, build_dir: &str) -> Command {
        let mut command = command(self.opforge, &self.project.root);
        command.args(["build", "-j3", "--message-format", "json", "--build-dir", build_dir]);
        command.env("CC", self.project.root.join("cc")).env("OPFORGE_CACHE_DIR", self.project.root.join(".cache"));
        command.envs(self.project.variables.map(|(name, value)| (name, value.to_string())));
        command
    }

    fn build(&mut self, blow: Option<Blow>) -> Result {
        let (delay, victim) = (self.window.mul_f64(self.random.f64()), self.random.usize(..));
        self.story.push(format!("build, with {blow:?} after {delay:?}"));
        let before = purposes(&self.project)?;
        let child = self.command("out").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let signal = |name: &str, process: u32| {
            Command::new("sh")
                .arg("-c")
                .arg(format!("kill -s {name} {process}"))
                .output()
                .is_ok_and(|kill| kill.status.success())
        };
        if let Some(blow) = blow {
            std::thread::sleep(delay);
            // One process under a build is no tool: the sentinel that ends the others.
            let mut tools = descendants(child.id());
            while matches!(blow, Blow::KillTool | Blow::Save) && tools.len() < 2 && !has_ended(child.id()) {
                std::thread::sleep(Duration::from_millis(1));
                tools = descendants(child.id());
            }
            match blow {
                Blow::Kill => _ = signal("KILL", child.id()),
                Blow::Interrupt => _ = signal("INT", child.id()),
                Blow::KillTool if tools.len() < 2 || !signal("KILL", tools[1 + victim % (tools.len() - 1)]) => {}
                Blow::KillTool => self.count("tools killed"),
                Blow::Save => {
                    self.story.push(self.project.save(&mut self.random)?);
                    (tools.len() > 1).then(|| self.count("saves during a build"));
                }
            }
        }
        let ended = child.wait_with_output()?;
        let events = String::from_utf8_lossy(&ended.stdout);
        match (ended.status.code(), blow) {
            (Some(0), _) | (Some(1), Some(Blow::KillTool | Blow::Save)) => {}
            (None, Some(Blow::Kill)) => self.count("builds killed"),
            (None | Some(130), Some(Blow::Interrupt)) => self.count("builds interrupted"),
            _ => return Err(format!("{}:\n{events}{}", ended.status, String::from_utf8_lossy(&ended.stderr)).into()),
        }

        // Whatever was out of date may have been begun, and what the save touched may have seen either content.
        let after = purposes(&self.project)?;
        let is_steady = |subject: &String| before[subject] == after[subject];
        self.known.retain(|subject, purpose| is_steady(subject) && after[subject] == *purpose);
        let events = events.lines().filter_map(|line| line.parse::<serde_json::Value>().ok());
        let mut ran = Vec::new();
        // A planning step is reported only when it fails, and under the name of a target.
        for event in events.filter(|event| event["event"] == "action" && event["kind"] != "plan") {
            let subject = event["subject"].as_str().unwrap_or("").to_owned();
            // A file that is saved in place is empty for a moment, even if it ends as it was.
            if self.known.remove(&subject).is_some() && blow != Some(Blow::Save) {
                return Err(format!("a needless rebuild: {event}").into());
            }
            self.count("actions");
            ran.extend((event["status"] == "ran").then_some(subject));
        }
        // A build from the stored graph does not look at the generator's record, which damage may have taken.
        let is_vouched = |subject: &String| ran.contains(subject) || ended.status.success() && subject != "sum";
        let is_sure = |subject: &String| blow != Some(Blow::Save) && is_vouched(subject);
        self.known.extend(after.iter().filter(|(subject, _)| is_sure(subject)).map(|(a, b)| (a.clone(), b.clone())));
        Ok(())
    }

    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }
}

/// By source, target or generator, all that its action depends on. A link needs only its own objects, since the exports
/// of the others never change.
fn purposes(project: &Project) -> Result<BTreeMap<String, String>> {
    let mut purposes = BTreeMap::from([("sum".to_owned(), project.generator_reads())]);
    for ((name, target, _), meaning) in SOURCES.iter().zip(project.meanings()?) {
        purposes.insert(format!("src/{name}.c"), meaning.reads.clone());
        *purposes.entry((*target).to_owned()).or_default() += &meaning.object;
    }
    Ok(purposes)
}
