//! Chooses which prefixes are worth precompiling, and which source uses which.

use std::sync::{Arc, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use opforge_engine::{Digest, Disk, Hasher};
use opforge_toolchains::{Compile, Language, Options, Precompilation, Preprocessing};
use rustc_hash::{FxHashMap, FxHashSet};

use super::prefix::{Prefix, Reader, folder_of};
use crate::plan::Context;
use crate::plan::compile::command_digest;

/// Precompiling and probing cost about three readings of the headers, and each use saves six tenths of one.
const USES_TO_BREAK_EVEN: u64 = 5;
/// With fewer bytes of headers than this, the probe costs more than is saved.
const LEAST_WEIGHT: u64 = 4 << 20;

/// By object. It is worked out once a SYCL source has to be compiled.
#[derive(Default)]
pub(in crate::plan) struct Choices(OnceLock<FxHashMap<Utf8PathBuf, Arc<Choice>>>);

pub(super) struct Choice {
    pub prefix: Prefix,
    pub options: Arc<Options>,
    /// The folders that those name.
    pub folders: Vec<Utf8PathBuf>,
    name: String,
    precompilation: OnceLock<Option<Precompilation>>,
}

impl Choice {
    pub(super) fn precompilation(&self, context: &Context) -> Option<&Precompilation> {
        let (stem, folder) = (context.workspace.paths.precompiled().join(&self.name), self.prefix.folder.as_deref());
        let ask = || context.toolchain.precompilation(&self.options, self.prefix.text(), folder, &stem);
        self.precompilation.get_or_init(ask).as_ref()
    }
}

impl Choices {
    pub(super) fn of(&self, context: &Context, disk: &dyn Disk, object: &Utf8Path) -> Option<&Choice> {
        self.0.get_or_init(|| choose(context, disk)).get(object).map(|choice| &**choice)
    }
}

fn choose(context: &Context, disk: &dyn Disk) -> FxHashMap<Utf8PathBuf, Arc<Choice>> {
    let workspace = &context.workspace;
    let mut groups = IndexMap::<Digest, (&Arc<Options>, IndexMap<&Utf8Path, &Utf8Path>)>::new();
    let mut commands = FxHashMap::default();
    let compiles = (0..context.objects.len()).flat_map(|node| context.compiles(node).zip(workspace.compiles(node)));
    for (Compile { language, source, object, .. }, (.., options)) in compiles {
        if language == Language::Sycl && options.sycl.precompile {
            let command = || command_digest(&context.toolchain, language, options).ok();
            let Some(command) = *commands.entry(Arc::as_ptr(options)).or_insert_with(command) else { continue };
            groups.entry(command).or_insert_with(|| (options, IndexMap::new())).1.insert(object, source);
        }
    }
    let mut choices = FxHashMap::default();
    for (command, (options, sources)) in groups {
        let include = Preprocessing::of(workspace.target, Language::Sycl, options).include;
        if sources.len() as u64 <= USES_TO_BREAK_EVEN {
            continue;
        }
        for (prefix, objects) in share(&mut Reader::new(context, disk, include.clone()), &sources) {
            let name = format!("{:.14}", Hasher::default().field(format!("{command} {prefix:?}")).finish());
            let (options, folders, precompilation) = (options.clone(), include.clone(), OnceLock::new());
            let choice = Arc::new(Choice { prefix, options, folders, name, precompilation });
            choices.extend(objects.into_iter().map(|object| (object.to_owned(), choice.clone())));
        }
    }
    remove_others(context, disk, &choices.values().map(|choice| choice.name.as_str()).collect());
    choices
}

/// Each prefix that pays, with the objects that use it. `sources` are by object.
fn share<'a>(
    reader: &mut Reader<'_>,
    sources: &IndexMap<&'a Utf8Path, &Utf8Path>,
) -> IndexMap<Prefix, Vec<&'a Utf8Path>> {
    let prefixes: Vec<_> = sources.values().map(|source| reader.prefixes(source)).collect();
    let mut counts = FxHashMap::<&Prefix, u64>::default();
    for own in &prefixes {
        let distinct: FxHashSet<&Prefix> = own.iter().map(|(prefix, _)| prefix).collect();
        distinct.into_iter().for_each(|prefix| *counts.entry(prefix).or_default() += 1);
    }
    let (mut weights, mut users) = (FxHashMap::default(), IndexMap::<Prefix, Vec<_>>::new());
    for ((&object, source), own) in sources.iter().zip(&prefixes) {
        let (mut best, mut best_count, mut best_weight) = (None, 0, 0);
        for (prefix, _) in own.iter().filter(|(prefix, _)| counts[prefix] > USES_TO_BREAK_EVEN) {
            let weight = *weights.entry(prefix).or_insert_with(|| reader.reach(prefix, folder_of(source)).weight);
            // One that fewer share is made beside the shorter one, and must pay for itself with what it adds.
            let (count, gain) = (counts[prefix], weight.saturating_sub(best_weight));
            if weight >= LEAST_WEIGHT && (count == best_count || count * gain > USES_TO_BREAK_EVEN * weight) {
                (best, best_count, best_weight) = (Some(prefix), count, weight);
            }
        }
        best.into_iter().for_each(|prefix| users.entry(prefix.clone()).or_default().push(object));
    }
    users.retain(|_, objects| objects.len() as u64 > USES_TO_BREAK_EVEN);
    users
}

/// Each set takes a hundred megabytes or more.
fn remove_others(context: &Context, disk: &dyn Disk, names: &FxHashSet<&str>) {
    let paths = &context.workspace.paths;
    for entry in paths.absolute(&paths.precompiled()).read_dir_utf8().into_iter().flatten().flatten() {
        if entry.file_name().split_once('.').is_some_and(|(name, _)| !names.contains(name)) {
            let _ = disk.remove(entry.path().as_ref());
        }
    }
}
