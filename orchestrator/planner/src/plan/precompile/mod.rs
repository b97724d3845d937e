//! Compiles SYCL sources with the headers that they share precompiled, as a fast path that is in no key.
//!
//! So an object is the same action with it or without, and the headers are precompiled only when a compile has to run.

mod choice;
mod opening;
mod prefix;

use std::path::PathBuf;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_engine::{Action, Command, Disk, FastPath, Graph, Hasher};
use opforge_toolchains::{HERE, Language, Options, Piece, Precompilation, may_come_late, preamble};

use super::actions::command_of;
use super::compile::guess;
use super::headers::Subject;
use crate::caching::is_remapped;
use crate::event::ActionKind;
use choice::Choice;
pub(super) use choice::Choices;
use prefix::Reader;

/// Reading a precompiled header is mostly small allocations. With its heap on huge pages, a pass takes a tenth less.
/// A plain compile gains nothing.
const HEAP: (&str, &str) =
    ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432:glibc.malloc.mmap_threshold=33554432");

pub(super) struct Precompile {
    pub subject: Arc<Subject>,
    pub object: Utf8PathBuf,
}

impl Precompile {
    /// A command that is uncacheable for the cache writes more than its object, or needs the real name of its directory.
    fn choice(&self, disk: &dyn Disk, command: &Command) -> Option<(&Choice, &Precompilation)> {
        let context = &self.subject.context;
        is_remapped(command).then_some(())?;
        command.reuse.as_ref()?.key_options(disk, command)?;
        let choice = context.precompiled.of(context, disk, &self.object)?;
        Some((choice, choice.precompilation(context)?))
    }

    fn action(&self, graph: &Graph, choice: &Choice, piece: Piece) -> Action {
        let context = self.subject.context.clone();
        let Piece { name, readings, earlier, invocation, source, inputs, outputs } = piece;
        let mut action =
            context.command(graph, invocation, context.files(graph, inputs), context.files(graph, outputs));
        let include = choice.prefix.folder.iter().chain(&choice.options.include).cloned().collect();
        let options = Arc::new(Options { include, ..(*choice.options).clone() });
        Subject { context, language: Language::Sycl, source, options }.track(&mut action, None);
        if let Some(command) = command_of(&mut action) {
            command.earlier = earlier.into_iter().map(|argv| part(command, argv)).collect();
        }
        let names: Vec<String> = choice.prefix.includes.iter().map(ToString::to_string).collect();
        let more = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
        let (kind, subject) = (ActionKind::Precompile.name(), format!("{}{more}: {name}", names[0]));
        let (cost, memory) = guess(Language::Sycl);
        let memory = if readings == 0 { 0 } else { memory };
        Action { kind, subject, cost: cost * readings, memory, quiet: readings == 0, ..action }
    }

    fn host_header(&self, graph: &Graph, with: &Precompilation) -> Action {
        let (context, [least, header]) = (&self.subject.context, with.host_header());
        let (includes, path) = (with.includes().to_owned(), context.workspace.paths.absolute(&least));
        let mut key = Hasher::default();
        key.field(&includes);
        let action = context.step(graph, &mut key, context.files(graph, [least]), &header, move |disk, _| {
            Ok((preamble(&disk.read(path.as_ref()).map_err(|error| error.to_string())?) + &includes).into())
        });
        Action { kind: ActionKind::Plan.name(), quiet: true, ..action }
    }
}

impl FastPath for Precompile {
    fn prerequisite_actions(&self, disk: &dyn Disk, command: &Command, graph: &Graph) -> Vec<Action> {
        let Some((choice, with)) = self.choice(disk, command) else { return Vec::new() };
        let actions = with.pieces().into_iter().map(|piece| self.action(graph, choice, piece));
        actions.chain([self.host_header(graph, with)]).collect()
    }

    fn take(
        &self,
        disk: &dyn Disk,
        command: &Command,
        run: &mut dyn FnMut(&Command) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        let (context, (choice, with)) = (&self.subject.context, self.choice(disk, command)?);
        let absolute = |path: &Utf8Path| PathBuf::from(context.workspace.paths.absolute(path));
        let read = |path: &Utf8Path| disk.read(&absolute(path)).ok().filter(|bytes| !bytes.is_empty());
        let [plain, hastened] = with.probes().map(|files| files.map(|path| read(&path)));
        (plain[0].is_some() && plain == hastened).then_some(())?;
        Reader::new(context, disk, choice.folders.clone()).admits(&self.subject.source, &choice.prefix).then_some(())?;

        let compile = opforge_toolchains::Compile { object: &self.object, ..self.subject.compile() };
        let stages = context.toolchain.hastened(compile, with, !command.cosmetic.is_empty())?;
        let mut output = Vec::new();
        let heap = std::env::var_os(HEAP.0).is_none().then(|| (HEAP.0.to_owned(), Some(HEAP.1.into())));
        let environment: Arc<[_]> = command.environment.iter().cloned().chain(heap).collect();
        let tuned = |argv: &Vec<String>| Command { environment: environment.clone(), ..part(command, argv.clone()) };
        let mut run =
            |all: &[Vec<String>]| all.iter().try_for_each(|argv| run(&tuned(argv)).map(|said| output.extend(said)));
        let mut whole = || {
            run(&stages.device)?;
            let [least, _] = with.host_header();
            let own = read(&stages.integration_header).unwrap_or_default();
            run(if may_come_late(&own, &read(&least)?) { &stages.host } else { &stages.plain_host })?;
            let mut list = read(&stages.list).unwrap_or_default();
            for report in with.reports() {
                let headers = report.parse(&read(report.path())?).ok()?;
                list.extend(headers.iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\n"]).flatten());
            }
            disk.write(&absolute(&stages.list), &list).ok()
        };
        let result = whole();
        stages.temporaries.iter().for_each(|path| _ = disk.remove(&absolute(path)));
        let output = String::from_utf8(output).map(|text| text.replace(&format!("{HERE}/"), "").into_bytes());
        result.map(|()| output.unwrap_or_else(|error| error.into_bytes()))
    }
}

fn part(whole: &Command, argv: Vec<String>) -> Command {
    Command { argv, directory: whole.directory.clone(), environment: whole.environment.clone(), ..Command::default() }
}
