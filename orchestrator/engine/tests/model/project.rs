//! A random graph of actions, and the tool that they run.
//!
//! The tool hashes its flag, a variable, its inputs and some headers, which it seeks along a path. It ignores a file's
//! last byte, as a compiler does a comment, so that some changes stop before the end of the graph.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use opforge_base::{Disk, Hasher};
use opforge_engine::{
    Action, ActionId, CachePolicy, Command, Discovered, Event, Executor, Exit, Graph, Interpreter, Notice, Observer,
    Planner, Task, Work,
};

use crate::disk::FakeDisk;

pub(crate) const SOURCES: usize = 4;
pub(crate) const HEADERS: usize = 3;
/// Headers are sought in the rule's directory, which is one of the first two, and then in the others.
pub(crate) const DIRECTORIES: [&str; 4] = ["/one", "/two", "/middle", "/far"];

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Rule {
    pub inputs: Vec<String>,
    pub headers: Vec<usize>,
    pub flag: u8,
    pub variable: u8,
    pub checkout: usize,
    pub outputs: Vec<String>,
}

impl Rule {
    /// It may use the outputs of `earlier` rules.
    pub(crate) fn random(random: &mut Rng, earlier: &[Rule]) -> Self {
        let mut files: Vec<String> = (0..SOURCES).map(|source| format!("/src/{source}")).collect();
        files.extend(earlier.iter().flat_map(|rule| rule.outputs.clone()));
        random.shuffle(&mut files);
        files.truncate(random.usize(1..4));
        Self {
            inputs: files,
            headers: (0..HEADERS).filter(|_| random.u8(..3) == 0).collect(),
            flag: random.u8(..2),
            variable: random.u8(..2),
            checkout: 0,
            outputs: (0..1 + earlier.len() % 2).map(|part| format!("/out/{}-{part}", earlier.len())).collect(),
        }
    }

    pub(crate) fn directory(&self) -> &'static Path {
        DIRECTORIES[self.checkout].as_ref()
    }

    /// Whether its directory goes into its result.
    pub(crate) fn is_bound(&self) -> bool {
        (self.flag, self.variable) == (1, 1)
    }

    /// What it writes, and every place that it looked in with what it found there.
    pub(crate) fn evaluate(&self, mut read: impl FnMut(&Path) -> Option<Vec<u8>>) -> (Vec<u8>, Reads) {
        let mut reads: Reads = self.inputs.iter().map(|path| (path.into(), read(path.as_ref()))).collect();
        for header in &self.headers {
            for path in
                [self.checkout, 2, 3].map(|directory| PathBuf::from(format!("{}/{header}", DIRECTORIES[directory])))
            {
                reads.push((path.clone(), read(&path)));
                if reads[reads.len() - 1].1.is_some() {
                    break;
                }
            }
        }
        let meanings = reads.iter().filter_map(|(_, bytes)| Some(bytes.as_ref()?.split_last()?.1));
        let settings = [self.flag, self.variable, u8::from(self.is_bound() && self.checkout == 1)];
        (format!("{:.8}", Hasher::default().field(settings).list(meanings).finish()).into(), reads)
    }

    fn add_to(&self, graph: &mut Graph, expands: bool) {
        let index = self.outputs[0]["/out/".len()..].split('-').next().unwrap();
        let command = Command {
            argv: vec![format!("{} {:?}", self.flag, self.headers)],
            environment: [("V".to_owned(), Some(self.variable.to_string().into()))].into(),
            cosmetic: vec![index.to_owned()],
            directory: self.directory().into(),
            rule: opforge_engine::Rule::new(self),
            ..Command::default()
        };
        let [inputs, outputs] =
            [&self.inputs, &self.outputs].map(|paths| paths.iter().map(|path| graph.file(path)).collect());
        graph
            .add(Action { subject: index.to_owned(), expands, ..Action::new(inputs, outputs, Work::Command(command)) })
            .unwrap();
    }
}

pub(crate) struct Rules;

impl Interpreter for Rules {
    fn discover(&self, _: &dyn Disk, _: &Command, output: &[u8]) -> Result<Discovered, String> {
        let lines = || str::from_utf8(output).unwrap().lines();
        let marked = |mark| lines().filter_map(|line| line.strip_prefix(mark)).map(PathBuf::from).collect();
        Ok(Discovered { read: marked('+'), consulted: marked('-') })
    }

    fn cache_policy(&self, command: &Command) -> Option<Box<dyn CachePolicy>> {
        Some(Box::new(command.rule.value::<Rule>()))
    }
}

pub(crate) type Reads = Vec<(PathBuf, Option<Vec<u8>>)>;

/// What the tool prints: each place, after a mark for whether it held a file.
pub(crate) fn report(rule: &Rule, reads: &Reads) -> Vec<u8> {
    let line = |(path, bytes): &(PathBuf, Option<_>)| {
        let path = path.strip_prefix(rule.directory()).unwrap_or(path);
        format!("{}{}\n", if bytes.is_some() { '+' } else { '-' }, path.display())
    };
    reads.iter().map(line).collect::<String>().into()
}

/// A clean build, worked out without the engine: for each rule, what it writes and what it reads.
pub(crate) fn clean_build(rules: &[Rule], disk: &FakeDisk) -> Vec<(Vec<u8>, Reads)> {
    let mut files: BTreeMap<PathBuf, Vec<u8>> =
        disk.volume().files.iter().map(|(path, (_, bytes))| (path.clone(), bytes.clone())).collect();
    let build = |rule: &Rule| {
        let (bytes, reads) = rule.evaluate(|path| files.get(path).cloned());
        files.extend(rule.outputs.iter().map(|output| (output.into(), bytes.clone())));
        (bytes, reads)
    };
    rules.iter().map(build).collect()
}

/// Holds back the rules from `split` on, until the one before them is up to date.
pub(crate) struct Frontend<'a> {
    pub rules: &'a [Rule],
    pub split: usize,
    pub started: Vec<usize>,
}

impl Frontend<'_> {
    pub(crate) fn begin(&self, graph: &mut Graph) {
        for (count, rule) in (1..).zip(&self.rules[..self.split]) {
            rule.add_to(graph, count == self.split);
        }
    }
}

impl Planner for Frontend<'_> {
    fn extend(&mut self, graph: &mut Graph, _: ActionId, _: bool) -> bool {
        for rule in &self.rules[self.split..] {
            rule.add_to(graph, false);
        }
        true
    }
}

impl Observer for Frontend<'_> {
    fn observe(&mut self, _: &Graph, notice: Notice<'_>) {
        if let Event::Started | Event::WouldRun = notice.event {
            self.started.push(notice.action.subject.parse().unwrap());
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mishap {
    Fails,
    WritesNothing,
    Starves,
}

pub(crate) struct Tool {
    pub disk: Arc<FakeDisk>,
    pub rules: Vec<Rule>,
    /// For the next run of this rule.
    pub mishap: Mutex<Option<(usize, Mishap)>>,
    /// Whether the clock moves on while it runs.
    pub slow: bool,
    /// The rules that it ran.
    pub ran: Arc<Mutex<BTreeSet<usize>>>,
}

impl Executor for Tool {
    fn run(&self, task: &Task<'_>) -> io::Result<Exit> {
        let index: usize = task.command.cosmetic[0].parse().unwrap();
        let rule = &self.rules[index];
        let mishap = self.mishap.lock().unwrap().take_if(|(own, _)| *own == index).map(|(_, mishap)| mishap);
        let (bytes, reads) = rule.evaluate(|path| self.disk.read(path).ok());
        self.ran.lock().unwrap().insert(index);
        if self.slow {
            self.disk.volume().tick();
        }
        for output in rule.outputs.iter().filter(|_| mishap != Some(Mishap::WritesNothing)) {
            self.disk.overwrite(output.as_ref(), &[], if mishap.is_some() { &bytes[..4] } else { &bytes })?;
        }
        Ok(Exit {
            failure: matches!(mishap, Some(Mishap::Fails | Mishap::Starves)).then(|| "it was killed".to_owned()),
            starved: mishap == Some(Mishap::Starves),
            output: report(rule, &reads),
            ..Exit::default()
        })
    }

    fn stop(&self, _: bool) {}
}
