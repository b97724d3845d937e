//! The programs that icpx's driver would run for one compile, to be changed and run without it.

use camino::{Utf8Path, Utf8PathBuf};

use crate::intent::Invocation;
use crate::probe;

const INTEGRATION_HEADER: &str = "-fsycl-int-header=";

pub(super) type Words = Vec<String>;

#[derive(Clone)]
pub(super) struct Stages {
    pub all: Vec<Words>,
    /// In which the device pass describes the kernels to the host pass.
    pub integration_header: Utf8PathBuf,
    pub temporaries: Vec<Utf8PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Device,
    Host,
    ForeignHost,
    Other,
}

pub(super) fn role(stage: &[String]) -> Role {
    let has = |word: &str| stage.iter().any(|own| own == word);
    match has("-cc1") {
        true if has("-fsycl-is-device") => Role::Device,
        true if has("-fsycl-is-host") => Role::Host,
        false if has("-include") && has("-c") => Role::ForeignHost,
        _ => Role::Other,
    }
}

impl Stages {
    /// The temporaries get names beside `object`. `None` if the driver complains, or its answer has an unknown shape.
    pub(super) fn ask(compile: &Invocation, directory: &Utf8Path, object: &Utf8Path) -> Option<Self> {
        let mut question = compile.clone();
        question.argv = [question.unfolded.take().unwrap_or(question.argv), vec!["-###".to_owned()]].concat();
        let text = probe::run(&question, directory).ok()?;
        if text.lines().any(|line| !line.starts_with(' ') && (line.contains("warning") || line.contains("error"))) {
            return None;
        }
        let mut all: Vec<Words> = probe::commands(&text).collect();
        let folder = format!("{}/", integration_header(&all)?.parent()?);
        let (mut old, mut temporaries) = (Vec::<String>::new(), Vec::new());
        for word in all.iter_mut().flatten() {
            let Some(path) = word.find(&folder).map(|start| word.split_off(start)) else { continue };
            let index = old.iter().position(|known| *known == path).unwrap_or(old.len());
            let new = format!("{object}.{index}.{}", Utf8Path::new(&path).extension()?);
            // That one goes into an `#include`, in a file of another folder.
            let from = if word == "--append=" { super::HERE } else { "" };
            word.push_str(Utf8Path::new(from).join(&new).as_str());
            if index == old.len() {
                old.push(path);
                temporaries.push(new.into());
            }
        }
        // They would keep a command out of the cache, and matter only to what is never precompiled.
        all.iter_mut().for_each(|stage| stage.retain(|word| !word.contains("-compilation-dir=")));
        let hosts = all.iter().filter(|stage| matches!(role(stage), Role::Host | Role::ForeignHost)).count();
        (hosts == 1).then_some(Self { integration_header: integration_header(&all)?, all, temporaries })
    }

    /// The stages that read the source, with their places among all.
    pub(super) fn passes(&self) -> impl Iterator<Item = (usize, &Words)> {
        self.all.iter().enumerate().filter(|(_, stage)| role(stage) != Role::Other)
    }
}

fn integration_header(stages: &[Words]) -> Option<Utf8PathBuf> {
    stages.iter().flatten().find_map(|word| word.strip_prefix(INTEGRATION_HEADER)).map(Utf8PathBuf::from)
}

/// `stage` less each of the `options` with the value after it, and less the words that have one of the `starts`.
pub(super) fn without(stage: &[String], options: &[&str], starts: &[&str]) -> Words {
    let (mut kept, mut words) = (Vec::new(), stage.iter());
    while let Some(word) = words.next() {
        if options.contains(&word.as_str()) {
            words.next();
        } else if !starts.iter().any(|start| word.starts_with(start)) {
            kept.push(word.clone());
        }
    }
    kept
}

/// The directives that an integration header starts with, which the host pass reads before any source.
pub fn preamble(integration_header: &[u8]) -> String {
    let text = String::from_utf8_lossy(integration_header);
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
    lines.take_while(|line| line.starts_with('#')).flat_map(|line| [line, "\n"]).collect()
}

/// Whether the host pass may read an integration header after headers that were precompiled with the [`preamble`] of
/// `least`, where it would read it before them. One with an initialiser must run that before theirs.
pub fn may_come_late(integration_header: &[u8], least: &[u8]) -> bool {
    let text = String::from_utf8_lossy(integration_header);
    let is_initialiser = |line: &str| line.ends_with("_registrar;") || line.ends_with("Updater updater;");
    preamble(integration_header) == preamble(least) && !text.lines().any(is_initialiser)
}
