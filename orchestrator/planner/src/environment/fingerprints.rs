//! What a tool makes of the environment, as one hash for its commands' keys.
//!
//! A probe is a quick command that stands for many real ones. Its answer is all that it prints, the programs that it
//! starts with their arguments and the variables that it sets for them, and the paths of the files that it reads. The
//! contents of those files are left to the real commands, which are observed too. A wrapper script may use a variable
//! for some sources only, so those that it names count by their values.
//!
//! `.opforge/fingerprints` keeps the answers for as long as no variable changes, nor any path that a probe read or
//! sought.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, OnceLock};

use camino::Utf8PathBuf;
use opforge_base::env::{self, expanded, is_incidental};
use opforge_base::{Digest, Disk, Hasher, RealDisk, Stamp, StatCache, lock, par_for_each, stored};
use opforge_engine::observe::{self, Detail, Observation, Seen, StartedProgram};
use opforge_toolchains::{Invocation, PROBE_OUTPUT, variables_of_script};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::variables::Variables;
use crate::paths::Paths;

const HEADER: &[u8] = b"opforge-fingerprints 2\n";
/// Drivers print these and add to them. What they lead to shows in the files that are read, or is in a link's key.
const SEARCH_PATHS: [&str; 3] = ["PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH"];
/// What any machine gives its commands.
const BASIC: [&str; 4] = ["PATH", "LD_LIBRARY_PATH", "HOME", "SystemRoot"];
/// How the name of a run's temporary directory starts.
const SCRATCH: &str = "opforge-probe-";
/// How often a probe is run in search of two runs that end alike.
const MOST_RUNS: usize = 5;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Probe {
    argv: Vec<String>,
    /// The variables that a real command lists, each with its value unless that is inherited, and may be a secret.
    variables: Vec<(String, Option<OsString>)>,
    tools: Vec<Utf8PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
struct Answers {
    variables: Variables,
    was_observed: bool,
    /// The stamp of each path that a probe read or sought.
    files: BTreeMap<String, Option<Stamp>>,
    by_probe: BTreeMap<[u8; 32], Answer>,
    /// The answers from before something changed.
    #[serde(skip)]
    earlier: BTreeMap<[u8; 32], Answer>,
    #[serde(skip)]
    is_unsaved: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Answer {
    digest: Digest,
    /// The [`Run::signature`] of both runs, if they had the same.
    signature: Option<Digest>,
}

pub(crate) struct Fingerprints {
    root: Utf8PathBuf,
    file: Utf8PathBuf,
    is_passive: bool,
    answers: OnceLock<Mutex<Answers>>,
    used: Mutex<BTreeMap<[u8; 32], (Probe, Digest)>>,
    self_contained: Mutex<BTreeMap<[u8; 32], bool>>,
}

/// One run of a probe.
struct Run {
    code: Option<i32>,
    /// What it printed, each program that it started, and the files that it read.
    parts: Vec<Vec<String>>,
    files: Vec<(PathBuf, Seen)>,
}

impl Run {
    /// Equal for runs that differ only in the names of their temporaries.
    fn signature(&self) -> Digest {
        Hasher::default()
            .list(self.code.map(i32::to_le_bytes))
            .field(self.hash(|word| !word.contains(SCRATCH)).0)
            .finish()
    }

    fn hash(&self, counts: impl Fn(&&String) -> bool) -> Digest {
        let hash = |part: &Vec<String>| Hasher::default().list(part.iter().filter(&counts)).finish().0;
        // The programs of a pipeline start in any order, and a search tries one several times.
        let parts: BTreeSet<[u8; 32]> = self.parts.iter().map(hash).collect();
        Hasher::default().list(parts).finish()
    }
}

impl Fingerprints {
    /// A passive one starts no process, and takes the last build's answers whatever the variables are now.
    pub(crate) fn new(paths: &Paths, is_passive: bool) -> Self {
        Self {
            root: paths.root.clone(),
            file: paths.private("fingerprints"),
            is_passive,
            answers: OnceLock::default(),
            used: Mutex::default(),
            self_contained: Mutex::default(),
        }
    }

    /// A result that was not observed names fewer inputs, so it has another fingerprint than one that was.
    pub(crate) fn of(&self, questions: impl IntoIterator<Item = Invocation>) -> Digest {
        let mut hasher = Hasher::default();
        hasher.field([u8::from(observe::obstacle().is_none())]);
        for probe in questions.into_iter().map(Probe::new) {
            let answer = self.answer(&probe);
            hasher.field(answer.0);
            lock(&self.used).entry(probe.key()).or_insert((probe, answer));
        }
        hasher.finish()
    }

    /// Whether the tool answers the same with only its listed variables, which are all that another machine gets.
    pub(crate) fn is_self_contained(&self, question: Invocation) -> bool {
        let probe = Probe::new(question);
        let mut known = lock(&self.self_contained);
        *known
            .entry(probe.key())
            .or_insert_with(|| probe.ask(self.root.as_ref(), true, None).0.digest == self.answer(&probe))
    }

    pub(super) fn used(&self) -> Vec<(Probe, Digest)> {
        lock(&self.used).values().cloned().collect()
    }

    pub(super) fn find_changed<'a>(&self, probes: &'a [(Probe, Digest)], jobs: usize) -> Option<&'a Probe> {
        let changed = OnceLock::new();
        let compare = |probes: &mut dyn Iterator<Item = &'a (Probe, Digest)>| {
            for (probe, then) in probes {
                if changed.get().is_none() && self.answer(probe) != *then {
                    changed.get_or_init(|| probe);
                }
            }
        };
        let threads = if self.answers().by_probe.is_empty() { probes.len().min(jobs) } else { 1 };
        par_for_each(probes.iter(), threads, compare, || ());
        changed.into_inner()
    }

    /// The file says when it is valid and has a checksum, so it needs no lock, and losing it costs only the probes.
    pub(crate) fn save(&self) {
        let Some(mut answers) = self.answers.get().map(lock) else { return };
        if std::mem::take(&mut answers.is_unsaved)
            && let Err(error) = RealDisk.write(self.file.as_ref(), &stored::encode(HEADER, &*answers))
        {
            tracing::debug!("the probes' answers are not kept: {error}");
        }
    }

    fn answers(&self) -> MutexGuard<'_, Answers> {
        let load = || {
            let (variables, was_observed) = (Variables::current(), observe::obstacle().is_none());
            let holds = |answers: &Answers| {
                let mut stats = StatCache::new(&RealDisk);
                (self.is_passive || answers.variables == variables)
                    && answers.was_observed == was_observed
                    && answers.files.iter().all(|(path, then)| stats.stamp(path.as_ref()).is_ok_and(|now| now == *then))
            };
            let bytes = std::fs::read(&self.file).unwrap_or_default();
            Mutex::new(match stored::decode(HEADER, &bytes) {
                Some(kept) if holds(&kept) => kept,
                old => {
                    let earlier = old.map(|old| old.by_probe).unwrap_or_default();
                    Answers { variables, was_observed, earlier, ..Answers::default() }
                }
            })
        };
        lock(self.answers.get_or_init(load))
    }

    fn answer(&self, probe: &Probe) -> Digest {
        let known = self.answers().by_probe.get(&probe.key()).map(|answer| answer.digest);
        if known.is_some() || self.is_passive {
            return known.unwrap_or(Digest::of(b""));
        }
        let earlier = self.answers().earlier.get(&probe.key()).copied();
        let (answer, files) = probe.ask(self.root.as_ref(), false, earlier);
        tracing::trace!("probed {:?}: {:.8}", probe.argv, answer.digest);
        let mut answers = self.answers();
        for (path, seen) in files {
            let stamp = RealDisk.stamp(&path).ok().flatten();
            // What has changed meanwhile gets a stamp that matches nothing.
            let never = Some(Stamp { size: 0, modified: 0, changed: 0, inode: 0 });
            let stamp = if seen.holds(&RealDisk, &path) { stamp } else { never };
            answers.files.entry(path.to_string_lossy().into_owned()).or_insert(stamp);
        }
        answers.is_unsaved = true;
        answers.by_probe.entry(probe.key()).or_insert(answer).digest
    }
}

impl Probe {
    fn new(question: Invocation) -> Self {
        let given = |(name, value): &(String, Option<OsString>)| {
            (
                name.clone(),
                value.clone().filter(|value| is_incidental(name) || env::var_os(name).as_ref() != Some(value)),
            )
        };
        Self { argv: question.argv, variables: question.environment.iter().map(given).collect(), tools: question.tools }
    }

    pub(super) fn program(&self) -> &str {
        &self.argv[0]
    }

    fn key(&self) -> [u8; 32] {
        Digest::of(&stored::to_bytes(self)).0
    }

    /// It runs twice, and only the words that both runs have count. The others are the names of temporaries and the like.
    /// One run is enough if it repeats those of the `earlier` answer.
    fn ask(&self, root: &Path, is_bare: bool, earlier: Option<Answer>) -> (Answer, Vec<(PathBuf, Seen)>) {
        let run = || {
            let failed =
                |error: io::Error| Run { code: None, parts: vec![vec![error.kind().to_string()]], files: Vec::new() };
            self.run(root, is_bare).unwrap_or_else(failed)
        };
        let mut first = run();
        if let Some(earlier) = earlier.filter(|earlier| earlier.signature == Some(first.signature())) {
            return (earlier, first.files);
        }
        let mut second = run();
        // One of them was killed, or a program that it had started.
        for _ in 2..MOST_RUNS {
            if first.code != second.code || second.code.is_none() {
                first = std::mem::replace(&mut second, run());
            }
        }
        let repeated: FxHashSet<&String> = first.parts.iter().flatten().collect();
        let signature = Some(first.signature()).filter(|&signature| signature == second.signature());
        (Answer { digest: second.hash(|word| repeated.contains(word)), signature }, second.files)
    }

    fn run(&self, root: &Path, is_bare: bool) -> io::Result<Run> {
        // A wrapper may write beside its output, and some drivers leave their temporaries behind.
        let scratch = tempfile::Builder::new().prefix(SCRATCH).tempdir()?;
        let output = scratch.path().join(PROBE_OUTPUT).to_string_lossy().into_owned();
        let environment = self.environment(root, scratch.path(), is_bare);
        // A daemon that it starts would hold a pipe open.
        let log = scratch.path().join("printed");
        let file = std::fs::File::create(&log)?;
        let mut command = Command::new(self.program());
        command.args(self.argv[1..].iter().map(|argument| argument.replace(PROBE_OUTPUT, &output)));
        command.current_dir(root).env_clear().envs(&environment);
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);

        let stamp = |path: &Utf8PathBuf| Some((path.into(), Seen::Stamp(RealDisk.stamp(path.as_ref()).ok()??)));
        let mut files: Vec<(PathBuf, Seen)> = self.tools.iter().filter_map(stamp).collect();
        let (status, observation) = observe::run(Detail::Programs, root, || command.status());
        let Observation { mut inputs, programs, .. } = observation.unwrap_or_default();
        inputs.retain(|input| !input.path.starts_with(scratch.path()));

        let root_text = root.to_string_lossy();
        let words = |text: &str| -> Vec<String> {
            let text = text.replace(&*root_text, ".");
            let words = text.split(|character: char| character.is_whitespace() || ",\"'".contains(character));
            words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
        };
        let printed = String::from_utf8_lossy(&std::fs::read(log)?).into_owned();
        let lines = printed.lines().filter(|line| !sets_search_path(line.trim_start_matches("#$ ")));
        let mut parts = vec![lines.flat_map(words).collect()];
        parts.extend(programs.iter().map(|program| words(&describe(program, &environment))));
        let read = inputs.iter().filter(|input| input.was_read).filter_map(|input| input.path.canonicalize().ok());
        let read: BTreeSet<PathBuf> = read.filter(|path| path.is_file()).collect();
        parts.push(read.iter().flat_map(|path| words(&path.to_string_lossy())).collect());
        let scripts = read.iter().map(PathBuf::as_path).chain(self.tools.iter().map(|tool| tool.as_std_path()));
        let named: BTreeSet<String> = scripts.flat_map(variables_of_script).collect();
        parts.push(named.iter().filter_map(|name| inherited(name, &environment, root)).collect());

        files.extend(inputs.into_iter().map(|input| (input.path, input.seen)));
        Ok(Run { code: status?.code(), parts, files })
    }

    fn environment(&self, root: &Path, scratch: &Path, is_bare: bool) -> BTreeMap<OsString, OsString> {
        let is_listed = |name: &str| BASIC.contains(&name) || self.variables.iter().any(|(own, _)| own == name);
        let is_kept = |name: &str| !is_incidental(name) && (!is_bare || is_listed(name));
        let mut environment: BTreeMap<OsString, OsString> =
            std::env::vars_os().filter(|(name, _)| is_kept(&name.to_string_lossy())).collect();
        // gcc translates what it prints. A compiler that is really ccache would run the real one only on a miss.
        let fixed = [("LC_ALL", OsStr::new("C")), ("CCACHE_DISABLE", "1".as_ref()), ("PWD", root.as_ref())];
        let temporaries = ["TMPDIR", "TMP", "TEMP"].map(|name| (name, scratch.as_os_str()));
        let given = self.variables.iter().filter_map(|(name, value)| Some((name.as_str(), expanded(value.as_ref()?))));
        for (name, value) in fixed.into_iter().chain(temporaries).map(|(name, value)| (name, value.into())).chain(given)
        {
            // Windows takes `Path` and `PATH` for one name.
            environment.retain(|own, _| !(cfg!(windows) && own.eq_ignore_ascii_case(name)));
            environment.insert(name.into(), value);
        }
        environment
    }
}

/// `NAME=VALUE`, if the probe got this variable from the user's environment and it could decide a result.
fn inherited(name: &str, environment: &BTreeMap<OsString, OsString>, root: &Path) -> Option<String> {
    if ["CCACHE_DISABLE", "PWD"].contains(&name) || SEARCH_PATHS.contains(&name) {
        return None;
    }
    let value = environment.get(OsStr::new(name))?.to_string_lossy();
    Some(format!("{name}={}", value.replace(&*root.to_string_lossy(), ".")))
}

fn sets_search_path(assignment: &str) -> bool {
    assignment.split_once('=').is_some_and(|(name, _)| SEARCH_PATHS.contains(&name))
}

/// Its arguments, and the variables that were set for it on the way from the probe's `own`.
fn describe(program: &StartedProgram, own: &BTreeMap<OsString, OsString>) -> String {
    let mut set = BTreeSet::new();
    for assignment in program.environment.iter().map(|assignment| assignment.to_string_lossy()) {
        let Some((name, value)) = assignment.split_once('=') else { continue };
        let is_inherited = own.get(OsStr::new(name)).is_some_and(|own| own.to_string_lossy() == value);
        if !is_inherited && !is_incidental(name) && !sets_search_path(&assignment) {
            set.insert(assignment.into_owned());
        }
    }
    // The first says only how the program was found, which is among the files that were read.
    let arguments = program.argv.iter().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    arguments.chain(set).collect::<Vec<_>>().join(" ")
}
