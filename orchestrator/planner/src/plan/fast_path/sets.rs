//! Chooses the sets of `pch` headers that are worth precompiling.

use camino::Utf8Path;
use opforge_toolchains::{Compile, Language, Options};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::plan::Context;
use crate::plan::compile::command_digest;

/// By options and language, the name of the set of precompiled headers. Those with the same command share one.
pub(in crate::plan) type Names = FxHashMap<(*const Options, Language), String>;

/// The least number of sources for which a set saves more than it costs. A C++ set costs about one compile. A SYCL set
/// with its probes costs a little over two readings of the headers, and each use saves six tenths of one.
fn least_users(language: Language) -> usize {
    if language == Language::Sycl { 4 } else { 2 }
}

pub(in crate::plan) fn choose_sets(context: &Context) -> Names {
    let mut names = Names::default();
    let mut users = FxHashMap::<String, FxHashSet<&Utf8Path>>::default();
    for compile in (0..context.objects.len()).flat_map(|node| context.compiles(node)) {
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
    names
}

/// For progress.
pub(super) fn subject(options: &Options) -> String {
    match &options.pch[..] {
        [first, rest @ ..] if !rest.is_empty() => format!("{first} and {} more", rest.len()),
        headers => headers.concat(),
    }
}
