//! Drives the engine through random graphs, edits, faults and restarts, against a fake disk and tool.
//!
//! A build that succeeds must leave what a clean build would, and the next must do nothing. A build with no fault
//! must succeed and, after one that succeeded, run exactly the actions for which something differs.
//! That holds with a cache, with a damaged one, and with a remote executor. A whole cache must also spare every run of the tool
//! once the outputs and the state are deleted.
//! `OPFORGE_MODEL_SEEDS=FIRST..END` chooses the histories; `cargo xtask mutations` shows that they catch bugs.

mod cache;
mod disk;
mod project;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use opforge_engine::{Cache, Engine, Jobs, Options, Session};

use cache::{FakeRemote, FakeStore};
use disk::{FakeDisk, Fault, Moment};
use project::{DIRECTORIES, Frontend, HEADERS, Mishap, Reads, Rule, SOURCES, Tool, clean_build};

const STATE: &str = "/state";
const BUILDS: usize = 12;

#[test]
fn a_build_that_succeeds_equals_a_clean_one() {
    let seeds = std::env::var("OPFORGE_MODEL_SEEDS").unwrap_or_else(|_| "0..240".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut world = World::new(seed);
        for _ in 0..BUILDS {
            world.step();
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Setting {
    Plain,
    Cache,
    DamagedCache,
    /// With a shared store too.
    Remote,
}

struct World {
    setting: Setting,
    /// The local one, and the shared one.
    stores: [Arc<FakeStore>; 2],
    /// The files as the remote executor's machines last got them.
    resident: BTreeMap<PathBuf, Vec<u8>>,
    /// The rules for which the last build ran the tool, here or on the remote executor.
    ran: Arc<Mutex<BTreeSet<usize>>>,
    random: Rng,
    disk: Arc<FakeDisk>,
    rules: Vec<Rule>,
    /// Kept between some builds, as by a front end that watches.
    engine: Option<Engine>,
    /// By rule, how it stood after the last build, if that and the state file are whole.
    built: Option<Vec<(Rule, Reads)>>,
    story: Vec<String>,
}

impl World {
    fn new(seed: u64) -> Self {
        let setting = [Setting::Plain, Setting::Cache, Setting::DamagedCache, Setting::Remote][seed as usize % 4];
        let (random, story) = (Rng::with_seed(seed), vec![format!("seed {seed}"), format!("{setting:?}")]);
        let mut world = Self {
            setting,
            stores: Default::default(),
            resident: BTreeMap::default(),
            ran: Arc::default(),
            random,
            disk: Default::default(),
            rules: Default::default(),
            engine: None,
            built: None,
            story,
        };
        for _ in 0..world.random.usize(1..9) {
            world.rules.push(Rule::random(&mut world.random, &world.rules));
        }
        let sources = (0..SOURCES).map(|source| format!("/src/{source}"));
        for path in sources.chain((0..HEADERS).map(|header| format!("/far/{header}"))) {
            let text = world.text();
            world.disk.volume().save(path.as_ref(), text);
        }
        world
    }

    /// From so few that contents often return, and all of one size.
    fn text(&mut self) -> Vec<u8> {
        vec![self.random.u8(..3), self.random.u8(..2)]
    }

    fn header(&mut self) -> PathBuf {
        format!("{}/{}", DIRECTORIES[self.random.usize(..4)], self.random.usize(..HEADERS)).into()
    }

    fn source_or_header(&mut self) -> PathBuf {
        if self.random.bool() { format!("/src/{}", self.random.usize(..SOURCES)).into() } else { self.header() }
    }

    fn edit(&mut self) {
        let (path, header, text) = (self.source_or_header(), self.header(), self.text());
        let rule = self.random.usize(..self.rules.len());
        let output = PathBuf::from(self.random.choice(&self.rules[rule].outputs).unwrap());
        let mut volume = self.disk.volume();
        let told = match self.random.u8(..13) {
            0..3 => {
                volume.save(&path, text);
                format!("save {path:?}")
            }
            3 => {
                let own = volume.files.get(&path).map_or(0, |(stamp, _)| stamp.modified);
                volume.save(&path, text);
                volume.files.get_mut(&path).unwrap().0.modified = [own, -5, i64::MAX][self.random.usize(..3)];
                format!("save {path:?} under another date")
            }
            4 => format!("delete {header:?}: {}", volume.files.remove(&header).is_some()),
            5 => format!("delete {output:?}: {}", volume.files.remove(&output).is_some()),
            6 => {
                // An output is trusted from the moment that it is made, so this takes a later one.
                volume.tick();
                volume.save(&output, b"tampered".into());
                format!("overwrite {output:?}")
            }
            7 => {
                self.rules[rule].flag ^= 1;
                format!("change the flag of {rule}")
            }
            8 => {
                self.rules[rule].variable ^= 1;
                format!("change the variable of {rule}")
            }
            9 => {
                self.rules[rule].inputs = Rule::random(&mut self.random, &self.rules[..rule]).inputs;
                format!("change the inputs of {rule}")
            }
            10 => {
                self.rules.push(Rule::random(&mut self.random, &self.rules));
                "add a rule".to_owned()
            }
            11 => {
                for rule in &mut self.rules {
                    rule.checkout ^= 1;
                }
                "go to the other checkout".to_owned()
            }
            _ => {
                let state = volume.files.get_mut(Path::new(STATE)).filter(|(_, bytes)| !bytes.is_empty());
                let Some((_, bytes)) = state else { return };
                let at = self.random.usize(..bytes.len());
                if self.random.bool() {
                    bytes.truncate(at)
                } else {
                    bytes[at] ^= self.random.u8(1..)
                }
                (self.engine, self.built) = (None, None);
                format!("damage the state at {at}")
            }
        };
        self.story.push(told);
    }

    fn step(&mut self) {
        if self.random.bool() {
            self.disk.volume().tick();
        }
        for _ in 0..self.random.usize(..4) {
            self.edit();
        }
        if self.random.bool() {
            self.disk.volume().tick();
        }
        match self.setting {
            Setting::DamagedCache => self.stores[0].damage(&mut self.random),
            Setting::Remote if self.random.bool() => {
                let volume = self.disk.volume();
                self.resident = volume.files.iter().map(|(path, (_, bytes))| (path.clone(), bytes.clone())).collect();
            }
            _ => {}
        }
        let (mut fault, mut saver, mut mishap) = (None, None, None);
        let rule = self.random.usize(..self.rules.len());
        match self.random.u8(..12) {
            0 | 1 => fault = Some((Fault::Crash, self.random.usize(1..12))),
            2 => fault = Some((Fault::Full, self.random.usize(1..12))),
            3 | 4 => saver = Some((self.source_or_header(), self.text(), Moment::AfterRead)),
            5 => saver = Some((self.source_or_header(), self.text(), Moment::BeforeHash)),
            6 => mishap = self.random.choice([Mishap::Fails, Mishap::WritesNothing, Mishap::Starves]),
            _ => {}
        }
        self.story.push(format!("build with {fault:?}, {saver:?}, {mishap:?} for {rule}"));
        let may_fail = fault.is_some() || mishap.is_some_and(|mishap| mishap != Mishap::Starves);
        let expected = self.must_run().filter(|_| saver.is_none());
        let predicted_inputs = expected.as_ref().and_then(|_| self.build(None, true));
        self.disk.volume().fault = fault;
        self.disk.volume().saver = saver;
        let started = self.build(mishap.map(|mishap| (rule, mishap)), false);
        let crashed = self.disk.volume().fault.take() == Some((Fault::Crash, 0));
        self.disk.volume().saver = None;
        self.built = None;
        if crashed {
            self.engine = None;
            return;
        }
        let Some(started) = started else { return self.require(may_fail, "it failed for no reason") };
        if let (Some(expected), Some(predicted_inputs)) = (expected, predicted_inputs) {
            self.require(started == expected, &format!("it ran {started:?}, not {expected:?}"));
            self.require(started.iter().all(|rule| predicted_inputs.contains(rule)), "the dry run missed an action");
        }
        if matches!(self.setting, Setting::Cache | Setting::Remote) && self.random.u8(..3) == 0 {
            self.start_afresh();
        }
        let clean = clean_build(&self.rules, &self.disk);
        for (rule, (bytes, _)) in self.rules.iter().zip(&clean) {
            let holds = |output: &String| self.content(output).as_ref() == Some(bytes);
            self.require(rule.outputs.iter().all(holds), &format!("{:?} is stale", rule.outputs));
        }
        let again = self.build(None, false);
        self.require(again == Some(Vec::new()), &format!("the next build ran {again:?}"));
        self.built = Some(self.rules.iter().cloned().zip(clean.into_iter().map(|(_, reads)| reads)).collect());
    }

    /// With a remote executor, as another machine would.
    fn start_afresh(&mut self) {
        self.story.push("delete the outputs and the state, and build".to_owned());
        self.disk.volume().files.retain(|path, _| !path.starts_with("/out") && path != Path::new(STATE));
        self.engine = None;
        if self.setting == Setting::Remote {
            self.stores[0] = Arc::default();
        }
        let started = self.build(None, false);
        self.require(started.is_some_and(|started| started.len() == self.rules.len()), "it did not build anew");
        let ran = self.ran.lock().unwrap().clone();
        self.require(ran.is_empty(), &format!("the cache did not spare {ran:?}"));
    }

    fn cache(&self) -> Cache {
        let (has_remote, rules) = (self.setting == Setting::Remote, self.rules.clone());
        let executor =
            FakeRemote { disk: self.disk.clone(), rules, resident: self.resident.clone(), ran: self.ran.clone() };
        Cache {
            local: (self.setting != Setting::Plain).then(|| self.stores[0].clone() as _),
            shared: has_remote.then(|| self.stores[1].clone() as _),
            executor: has_remote.then(|| Arc::new(executor) as _),
            remote_jobs: 2,
        }
    }

    fn content(&self, path: &str) -> Option<Vec<u8>> {
        self.disk.volume().files.get(Path::new(path)).map(|(_, bytes)| bytes.clone())
    }

    fn must_run(&self) -> Option<Vec<usize>> {
        let (built, clean) = (self.built.as_ref()?, clean_build(&self.rules, &self.disk));
        let is_fresh = |index: usize| {
            let (rule, (bytes, reads)) = (&self.rules[index], &clean[index]);
            built.get(index).is_some_and(|then| (&then.0, &then.1) == (rule, reads))
                && rule.outputs.iter().all(|output| self.content(output).as_ref() == Some(bytes))
        };
        Some((0..self.rules.len()).filter(|&index| !is_fresh(index)).collect())
    }

    /// The rules that were started, if it succeeded.
    fn build(&mut self, mishap: Option<(usize, Mishap)>, dry_run: bool) -> Option<Vec<usize>> {
        self.ran = Arc::default();
        let (cache, ran) = (self.cache(), self.ran.clone());
        let kept = self.engine.take().filter(|_| self.random.u8(..3) == 0);
        let engine =
            self.engine.insert(kept.unwrap_or_else(|| Engine::open(self.disk.clone(), STATE.as_ref()).unwrap()));
        let rules = &self.rules[..];
        let tool = Tool {
            disk: self.disk.clone(),
            rules: rules.to_vec(),
            mishap: mishap.into(),
            slow: self.random.bool(),
            ran,
        };
        let mut frontend = Frontend { rules, split: self.random.usize(1..=rules.len()), started: Vec::new() };
        let jobs = Jobs::fixed([1, 1, 3][self.random.usize(..3)].try_into().unwrap());
        let failures_allowed = self.random.usize(..2);
        let options = Options { jobs, dry_run, failures_allowed, cache, ..Options::default() };
        let mut session = Session::new(Arc::new(tool), &options);
        for _ in 0..3 {
            let mut graph = engine.graph(Arc::new(project::Rules));
            frontend.begin(&mut graph);
            let summary = engine.run(&mut graph, &mut session, &mut frontend).ok().filter(|run| run.failed == 0)?;
            if !summary.inputs_changed {
                frontend.started.sort_unstable();
                return Some(frontend.started);
            }
        }
        None
    }

    #[track_caller]
    fn require(&self, holds: bool, otherwise: &str) {
        assert!(holds, "{otherwise}, after:\n{}\nwith {:#?}", self.story.join("\n"), self.rules);
    }
}
