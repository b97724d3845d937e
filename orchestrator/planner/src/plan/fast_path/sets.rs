//! Chooses the sets of `pch` headers that are worth precompiling.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_toolchains::{Compile, Language, Options};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::plan::Context;
use crate::plan::compile::command_digest;

/// Precompiling for C++ takes one core for about as long as so many plain compiles, which run beside it. The number of
/// cores has no say in that, so that a clean build gives the same objects on any machine.
const PLAIN_STARTERS: usize = 2;

/// The sets of precompiled headers of a build.
#[derive(Default)]
pub(in crate::plan) struct Sets {
    /// By options and language. Those with the same command share one.
    pub names: FxHashMap<(*const Options, Language), String>,
    /// The objects that do not wait for a set which has never been made.
    pub plain_starters: FxHashSet<Utf8PathBuf>,
}

/// The least number of sources for which a set saves more than it costs. A C++ set costs about one compile. A SYCL set
/// with its probes costs a little over two readings of the headers, and each use saves six tenths of one.
fn least_users(language: Language) -> usize {
    if language == Language::Sycl { 4 } else { 2 }
}

pub(in crate::plan) fn choose_sets(context: &Context) -> Sets {
    let Sets { mut names, mut plain_starters } = Sets::default();
    let mut users = FxHashMap::<String, IndexSet<&Utf8Path>>::default();
    for compile in context.all_compiles() {
        let Compile { language, options, object, .. } = compile;
        if options.first_headers(language).is_empty() || language == Language::Sycl && !options.sycl.precompile {
            continue;
        }
        let name = names.entry((options, language)).or_insert_with(|| {
            let command = command_digest(&context.toolchain, language, options);
            command.map(|digest| format!("{digest:.14}")).unwrap_or_default()
        });
        users.entry(name.clone()).or_default().insert(object);
    }
    names.retain(|&(_, language), name| {
        let (count, least) = (users[name].len(), least_users(language));
        if count < least {
            tracing::debug!("`pch` is not precompiled for {count} {language:?} sources: it pays from {least}");
        }
        count >= least
    });
    let paths = &context.workspace.paths;
    for (_, name) in names.iter().filter(|((_, language), _)| *language == Language::Cxx) {
        if !paths.absolute(&paths.precompiled().join(name)).exists() {
            // The first ones start first, and ask for the set.
            let last = users[name].iter().skip(least_users(Language::Cxx)).rev().take(PLAIN_STARTERS);
            plain_starters.extend(last.map(|object| object.to_path_buf()));
        }
    }
    Sets { names, plain_starters }
}

/// For progress.
pub(super) fn subject(options: &Options) -> String {
    match &options.pch[..] {
        [first, rest @ ..] if !rest.is_empty() => format!("{first} and {} more", rest.len()),
        headers => headers.concat(),
    }
}
