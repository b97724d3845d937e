//! What a build that succeeded looked at and reported. While all of that stands, the same build has nothing to do,
//! and can say so without loading the manifest.
//!
//! ```text
//! "opforge-receipt 1\n", a hash of the rest, the `Receipt` in postcard's encoding, then the engine's census
//! ```

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use camino::Utf8PathBuf;
use opforge_engine::{Census, Digest, Disk, Hasher, RealDisk, Standing};
use opforge_toolchains::noting_looks;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::configuration::locate;
use crate::description::Description;
use crate::diagnostic::StoredDiagnostic;
use crate::error::Error;
use crate::event::Event;
use crate::outcome::{Outcome, StoredOutcome};
use crate::paths::Paths;
use crate::pipeline;
use crate::reporter::Reporter;
use crate::request::Request;
use crate::session::BuildSession;

const HEADER: &[u8] = b"opforge-receipt 1\n";
/// They differ from one call to the next, and no tool makes anything of them. All others must be the same.
const FICKLE: [&str; 4] = ["_", "OLDPWD", "MAKEFLAGS", "CARGO_MAKEFLAGS"];

#[derive(Serialize, Deserialize)]
struct Receipt<'a> {
    question: Digest,
    diagnostics: Vec<StoredDiagnostic>,
    outcome: StoredOutcome,
    /// For [`Outcome::inputs`], with a zero after each.
    inputs: &'a str,
}

/// Builds, unless the last receipt still holds.
pub(crate) fn build(request: &Request, reporter: &mut Reporter<'_>) -> Result<Outcome, Error> {
    let (start, mut session) = (RealDisk.now(), BuildSession::new(&request.engine));
    let asked = ask(request);
    if let Some((paths, question)) = &asked {
        session.open_caches(request, reporter)?;
        if let Some(outcome) = redeem(paths, *question, reporter) {
            return Ok(outcome);
        }
    }
    let (result, looks) = noting_looks(|| pipeline::whole(request, &mut session, reporter));
    let (_, outcome) = result?;
    if let Some(((paths, question), looks)) = asked.zip(looks)
        && let Some(census) = census(&paths, &session, &outcome, looks, start)
        && let Some(inputs) = inputs(&outcome)
    {
        let diagnostics = reporter.diagnostics().iter().cloned().map(StoredDiagnostic).collect();
        let receipt = Receipt { question, diagnostics, outcome: outcome.stored(), inputs: &inputs };
        let body = [postcard::to_stdvec(&receipt).unwrap_or_default(), census].concat();
        let seal = postcard::to_stdvec(&Digest::of(&body)).unwrap_or_default();
        // Without it the next build only takes longer.
        let _ = RealDisk.write(&place(&paths), &[HEADER, &seal, &body].concat());
    }
    Ok(outcome)
}

fn inputs(outcome: &Outcome) -> Option<String> {
    let files = outcome.places().filter(|(_, was_file)| *was_file);
    files.map(|(path, _)| Some(format!("{}\0", path.to_str()?))).collect()
}

fn place(paths: &Paths) -> PathBuf {
    paths.absolute(&paths.private("receipt")).into()
}

/// All that decides a build but files. `None` for one that has more to do than to be up to date.
fn ask(request: &Request) -> Option<(Paths, Digest)> {
    let Request { options, profile, toolchain, names, program, deny, allow, engine, description, .. } = request;
    (!engine.dry_run && !engine.timeline && !engine.cancel.is_set()).then_some(())?;
    let (document, target, paths) = locate(request).ok()?;
    let own = RealDisk.stamp(&std::env::current_exe().ok()?).ok()??;
    let here = std::env::current_dir().ok()?;
    let choices = (options, profile, toolchain, names, program, deny, allow, description);
    let mut hasher = Hasher::default();
    hasher.field(format!("{:?}", (choices, own, here, target, document.path(), &paths)));
    hasher.field(document.text_of(document.path())?);
    let variables = std::env::vars_os().filter(|(name, _)| !FICKLE.iter().any(|fickle| name == fickle));
    let variables: BTreeSet<_> = variables.collect();
    hasher.list(variables.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]));
    Some((paths, hasher.finish()))
}

fn redeem(paths: &Paths, question: Digest, reporter: &mut Reporter<'_>) -> Option<Outcome> {
    let bytes = RealDisk.read(&place(paths)).ok()?;
    let (seal, body) = postcard::take_from_bytes::<Digest>(bytes.strip_prefix(HEADER)?).ok()?;
    let (receipt, census) =
        postcard::take_from_bytes::<Receipt<'_>>((Digest::of(body) == seal).then_some(body)?).ok()?;
    (receipt.question == question && Census::decode(census)?.holds()).then_some(())?;
    let outcome = receipt.outcome.restore(receipt.inputs.into());
    receipt.diagnostics.into_iter().for_each(|diagnostic| reporter.emit(&Event::Diagnostic(diagnostic.0)));
    outcome.artifacts().iter().for_each(|artifact| reporter.emit(&Event::Artifact(artifact.clone())));
    Some(outcome)
}

/// `None` if something changed after the build's `start`, or lies beyond what a census can show.
fn census(
    paths: &Paths,
    session: &BuildSession,
    outcome: &Outcome,
    looks: BTreeSet<Utf8PathBuf>,
    start: i64,
) -> Option<Vec<u8>> {
    let trace = &outcome.trace;
    let reads_fickle = trace.variables.iter().any(|name| FICKLE.contains(&name.as_str()));
    // What generators look at is spread over several graphs and folders.
    (!reads_fickle && !paths.generated().exists()).then_some(())?;
    let files = session.stamps()?;
    let present: FxHashSet<&OsStr> =
        files.iter().filter(|(_, stamp)| stamp.is_some()).map(|(path, _)| path.as_os_str()).collect();
    // A folder that was swapped for an older one meanwhile shows it only in its own stamp.
    let above = trace.folders.iter().flat_map(|folder| folder.ancestors().skip(1));
    let above = above.filter(|folder| folder.starts_with(&paths.root) && *folder != paths.root);
    let read =
        trace.files.iter().filter(|path| !Description::is_its(path.as_ref())).chain(&trace.folders).chain(&looks);
    let tested = trace.others.iter().filter(|path| !present.contains(path.as_os_str()));
    let others: FxHashSet<&Path> = read.chain(tested).map(AsRef::as_ref).chain(above.map(AsRef::as_ref)).collect();
    let standing = |path: &Path| {
        let path: Arc<Path> = std::path::absolute(path).ok()?.into();
        Standing::since(&path, start).map(|standing| (path, standing))
    };
    let mut others: Vec<_> = others.into_iter().map(standing).collect::<Option<_>>()?;
    // What these hold only passes from one step to the next. An edit to it cannot outdate a result, and is undone by
    // the next build that has work, so it is enough to see that no file has gone.
    let passing = [paths.private("symbols"), paths.private("plans"), paths.side_file("", "")];
    let passing = passing.map(|folder| PathBuf::from(paths.absolute(&folder)));
    for folder in &passing {
        others.push((folder.as_path().into(), Standing::Entry(RealDisk.entry(folder).ok()?)));
    }
    let is_passing = |path: &Path| path.parent().is_some_and(|own| passing.iter().any(|folder| own == folder));
    let files = files.iter().filter(|(path, _)| !is_passing(path));
    let files = files.map(|(path, stamp)| (&**path, Standing::File(*stamp)));
    Some(Census::encode(others.iter().map(|(path, standing)| (&**path, *standing)).chain(files)))
}
