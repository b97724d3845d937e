//! Stores the graph of a build that succeeded, so that later builds need not configure.
//!
//! | File | Holds | Is read |
//! |---|---|---|
//! | `snapshot` | What was asked, what configuring read, what was reported, and the stamps of the actions' files | By every build |
//! | `graph` | The actions, and what they need in order to run | If one of those files has changed |
//!
//! Both are for one build of opforge alone, and both go before any other graph runs. Whatever is wrong with them costs
//! one configure.

mod inputs;
mod update;

use std::sync::Arc;

use camino::Utf8PathBuf;
use opforge_base::{Digest, Disk, Hasher, RealDisk, Stamp, stored};
use opforge_engine::{Engine, Graph, Snapshot, StoredGraph};
use opforge_manifests::Document;
use opforge_toolchains::Options;
use serde::{Deserialize, Serialize};

use super::Context;
use crate::configuration::Configuration;
use crate::diagnostic::StoredDiagnostic;
use crate::environment::StoredEnvironment;
use crate::outcome::{Outcome, StoredOutcome};
use crate::paths::Paths;
use crate::reporter::Reporter;
use crate::request::Request;
use crate::session::BuildSession;
use inputs::ConfigureInputs;
pub(crate) use inputs::ConfigureReads;
pub(crate) use update::update;

const HEADER: &[u8] = b"opforge-snapshot 1\n";

/// The file `snapshot`, after a frame with its key.
#[derive(Serialize, Deserialize)]
struct Stored {
    inputs: ConfigureInputs,
    environment: StoredEnvironment,
    diagnostics: Vec<StoredDiagnostic>,
    outcome: StoredOutcome,
    /// The stamps of the graph and of the state.
    graph: Option<Stamp>,
    state: [Option<Stamp>; 2],
    files: Snapshot,
}

/// What the file `graph` holds beside the actions.
#[derive(Serialize, Deserialize)]
struct GraphContext {
    options: Vec<Arc<Options>>,
    color: bool,
    /// What is denied and allowed.
    rules: Vec<(String, bool)>,
    /// The output of each action that added others, as it was then.
    expansions: Vec<(Utf8PathBuf, Digest)>,
}

/// Stores the last graph of the `session`. An error says why that was not done, which costs the next build a configure.
pub(crate) fn save(
    request: &Request,
    (context, outcome): (&Context, &Outcome),
    read: &ConfigureReads<'_>,
    session: &mut BuildSession,
    reporter: &Reporter<'_>,
) -> Result<(), String> {
    let (workspace, paths) = (&context.workspace, &context.workspace.paths);
    let (engine, graph) = session.last_graph().ok_or("nothing has run")?;
    let key = key(request, &workspace.document, paths)?;
    let sources =
        context.objects.keys().filter(|&node| context.is_compiled[node]).flat_map(|node| workspace.sources(node));
    let inputs = ConfigureInputs::new(read, paths, &sources.map(|(path, _)| paths.absolute(path)).collect())?;
    let graph_context = GraphContext {
        options: context.runner.options.clone(),
        color: context.runner.color,
        rules: reporter.rules().to_vec(),
        expansions: expansions(graph).map_err(|error| error.to_string())?,
    };
    let bytes = StoredGraph::encode(graph, &graph_context).ok_or("a path is not Unicode")?;
    RealDisk.write(paths.private("graph").as_ref(), &bytes).map_err(|error| error.to_string())?;
    engine.write_index().map_err(|error| error.to_string())?;
    let files = engine.snapshot(graph);
    let stored = Stored {
        inputs,
        environment: StoredEnvironment::new(&context.runner.fingerprints, &session.inherited),
        diagnostics: reporter.diagnostics().iter().cloned().map(StoredDiagnostic).collect(),
        outcome: outcome.stored(),
        graph: stamp(paths, "graph"),
        state: state_stamps(paths),
        files,
    };
    session.stored_graph = stored.graph;
    stored.write(key, paths)
}

/// Called before the actions of a new graph run, for their records need not fit the stored ones.
pub(super) fn discard(paths: &Paths) -> std::io::Result<()> {
    // The last two are in a build directory that is taken over from an older opforge.
    ["snapshot", "graph", "receipt", "probes.json"]
        .iter()
        .try_for_each(|name| RealDisk.remove(paths.private(name).as_ref()))
}

impl Stored {
    fn read(key: Digest, paths: &Paths) -> Result<Self, String> {
        let mut file = std::fs::File::open(paths.private("snapshot")).map_err(|_| "no graph is stored")?;
        let damaged = "the stored graph is damaged, or of another version";
        if stored::read::<Digest>(HEADER, &mut file).ok_or(damaged)? != key {
            return Err("the manifest, the arguments, the current directory or opforge itself changed".to_owned());
        }
        Ok(stored::read(&[], &mut file).ok_or(damaged)?)
    }

    fn write(&self, key: Digest, paths: &Paths) -> Result<(), String> {
        let mut bytes = stored::encode(HEADER, &key);
        // It is about as long as the last one, and growing by steps would copy it several times.
        bytes.reserve(stamp(paths, "snapshot").map_or(0, |last| last.size as usize / 8 * 9));
        stored::append_value(self, &mut bytes);
        RealDisk.write(paths.private("snapshot").as_ref(), &bytes).map_err(|error| error.to_string())
    }
}

/// Covers all that decides the graph, but for other files and for variables.
fn key(request: &Request, document: &Document, paths: &Paths) -> Result<Digest, String> {
    let Request { options, profile, target, toolchain, names, program, deny, allow, wheel, .. } = request;
    let own = std::env::current_exe().and_then(|path| RealDisk.stamp(&path)).map_err(|error| error.to_string())?;
    let here = std::env::current_dir().map_err(|error| error.to_string())?;
    let mut hasher = Hasher::default();
    hasher.field(stored::to_bytes(&(options, profile, target, names, program, deny, allow, wheel, own)));
    hasher.list(toolchain.iter().chain([&here]).map(|path| path.as_os_str().as_encoded_bytes()));
    hasher.field(document.digest().to_string()).field(paths.build_dir().as_str());
    Ok(hasher.finish())
}

/// The key and the configuration, with no more of the manifest read than its text.
fn identify(request: &Request) -> Result<(Digest, Configuration), String> {
    let located = Configuration::of(request, &mut opforge_manifests::Trace::default());
    let (document, configuration) = located.map_err(|failure| failure.0.message)?;
    Ok((key(request, &document, &configuration.paths)?, configuration))
}

fn expansions(graph: &Graph) -> std::io::Result<Vec<(Utf8PathBuf, Digest)>> {
    let mut outputs = Vec::new();
    for (_, action) in graph.iter().filter(|(_, action)| action.expands) {
        let path = graph.path(action.outputs[0]);
        outputs.push((path.to_string_lossy().as_ref().into(), RealDisk.digest(&path)?));
    }
    Ok(outputs)
}

fn state_stamps(paths: &Paths) -> [Option<Stamp>; 2] {
    Engine::stamps(paths.private("state").as_ref())
}

fn stamp(paths: &Paths, name: &str) -> Option<Stamp> {
    RealDisk.stamp(paths.private(name).as_ref()).ok().flatten()
}
