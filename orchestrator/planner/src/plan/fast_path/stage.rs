//! Makes an action of a [`Stage`], and says how its result may be cached.

use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_base::{Digest, Disk, Language};
use opforge_engine::{Action, CachePolicy, Command, KeyOptions, Rule, Scope, Work};
use opforge_toolchains::sycl::ImageTable;
use opforge_toolchains::{Stage, StageWork};
use serde::{Deserialize, Serialize};

use super::{Planning, Role, part};
use crate::caching::{CommandPolicy, is_remapped};
use crate::event::ActionKind;
use crate::plan::actions::encode;
use crate::plan::builtin::FORMAT;
use crate::plan::rules::{CommandRule, OptionsId, Purpose};

/// A pass of clang is mostly small allocations. With its heap on huge pages it takes a twentieth less, or a tenth where it
/// reads a precompiled header.
const HEAP: (&str, &str) =
    ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432:glibc.malloc.mmap_threshold=33554432");

#[derive(Serialize, Deserialize)]
pub(in crate::plan) struct StageRule {
    /// The source of a pass, and how it is compiled.
    pub pass: Option<(Utf8PathBuf, OptionsId)>,
    /// The table of images that it writes, and the output into which they are packed.
    pub images: Option<[Utf8PathBuf; 2]>,
    /// As in [`KeyOptions`]. `None` if it is not cached.
    pub movable: Option<Vec<String>>,
    pub salt: Option<Digest>,
}

impl Planning<'_> {
    pub(super) fn action(&self, stage: Stage) -> Action {
        let Stage { name, commands, color, stdout, inputs, outputs, files, scratch, work, .. } = stage;
        let absolute = |path: Utf8PathBuf| PathBuf::from(self.runner.paths.absolute(&path));
        let (pass, reports, images) = match work {
            StageWork::Plain => (None, Vec::new(), None),
            StageWork::Pass(source, report) => (Some((source, self.options)), vec![report], None),
            StageWork::Split(table) => (None, Vec::new(), Some([table, outputs[0].clone()])),
        };
        // The driver's plan is the stage's own command, so the fingerprint matters only where headers are sought.
        let fingerprint = self.command.fingerprint.filter(|_| pass.is_some() && self.role != Role::Probe);
        let movable = stage.movable.map(|paths| paths.into_iter().map(Utf8PathBuf::into_string).collect());
        let salt = self.key_options().and_then(|options| options.salt);
        let packing = images.is_some().then(|| Digest::of(&FORMAT.to_le_bytes()));
        let is_sycl_pass = pass.is_some() && self.language == Language::Sycl;
        let purpose = Purpose::Stage(StageRule { pass, images, movable, salt });

        let programs = commands.iter().map(|argv| Utf8PathBuf::from(&argv[0]));
        let inputs: IndexSet<Utf8PathBuf> = inputs.into_iter().chain(programs).collect();
        let mut whole = part(self.command, Vec::new());
        if is_sycl_pass && opforge_base::env::var_os(HEAP.0).is_none() {
            let heap = (HEAP.0.to_owned(), Some(HEAP.1.into()));
            whole.environment = whole.environment.iter().cloned().chain([heap]).collect();
        }
        let mut earlier: Vec<Command> = commands.into_iter().map(|argv| part(&whole, argv)).collect();
        let last = earlier.pop().unwrap_or(whole);
        let program = last.argv.first().and_then(|program| Utf8Path::new(program).file_name());
        let subject = format!("{}: {}", self.subject, program.filter(|_| name.is_empty()).unwrap_or(&name));
        let command = Command {
            earlier,
            cosmetic: if self.runner.color { color } else { Vec::new() },
            stdout: stdout.map(absolute),
            files: files.into_iter().map(|(path, bytes)| (absolute(path), bytes)).collect(),
            scratch: scratch.into_iter().map(absolute).collect(),
            fingerprint,
            salt: packing,
            observe: self.command.observe,
            rule: Rule::new(&CommandRule { reports, purpose, language: Some(self.language) }),
            ..last
        };

        let (inputs, outputs) = (self.runner.files(self.graph, inputs), self.runner.files(self.graph, outputs));
        let kind = if self.role == Role::Precompile { ActionKind::Precompile } else { ActionKind::Stage };
        Action {
            kind: kind.name().into(),
            subject,
            cost: stage.guess.0,
            memory: if self.role == Role::Probe { 0 } else { stage.guess.1 },
            quiet: name.is_empty() || self.role == Role::Probe,
            is_stage: self.role == Role::Stage,
            ..Action::new(inputs, outputs, Work::Command(command))
        }
    }
}

/// An action has a fixed list of outputs, and the number of images is known only afterwards. So they go into one file.
pub(in crate::plan) fn pack_images(
    disk: &dyn Disk,
    directory: &Path,
    [table, output]: &[Utf8PathBuf; 2],
) -> std::io::Result<()> {
    let text = String::from_utf8_lossy(&disk.read(&directory.join(table))?).into_owned();
    let take = |path: &Utf8Path| {
        let bytes = disk.read(&directory.join(path))?;
        disk.remove(&directory.join(path)).map(|()| bytes)
    };
    disk.write(&directory.join(output), &encode(&ImageTable::read(&text, take)?))
}

/// The flags were judged in the driver's command, which has no stages unless it may be cached.
pub(in crate::plan) struct StagePolicy<'a> {
    pub options: KeyOptions,
    /// Judges the headers of a pass.
    pub pass: Option<CommandPolicy<'a>>,
}

impl CachePolicy for StagePolicy<'_> {
    fn key_options(&self, _: &dyn Disk, _: &Command) -> Option<KeyOptions> {
        Some(self.options.clone())
    }

    fn scope(&self, disk: &dyn Disk, command: &Command, read: &[PathBuf]) -> Scope {
        let Some(pass) = &self.pass else { return Scope::Anywhere };
        let widest = if is_remapped(command) { Scope::Anywhere } else { Scope::Directory };
        pass.scope(disk, &part(command, Vec::new()), read).min(widest)
    }

    fn predict_inputs(&self, disk: &dyn Disk, command: &Command, system: bool) -> Vec<PathBuf> {
        self.pass.iter().flat_map(|pass| pass.predict_inputs(disk, &part(command, Vec::new()), system)).collect()
    }
}
