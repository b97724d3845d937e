//! The tools for the logs: `deps`, `recompact` and `restat`.

use std::io;
use std::path::Path;

use super::{Arguments, Loaded, Output};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::logs::{DepsLog, Logged, Logs, Record};
use crate::names::hash;
use crate::options::Options;
use crate::status::print_error;

pub(super) fn deps(options: &Options) -> Result<i32> {
    let loaded = Loaded::manifest(options)?.with_logs()?;
    let (graph, log, mut output) = (&loaded.graph, &loaded.logs.deps, Output::default());
    let nodes = match options.operands.len() {
        0 => log.nodes().iter().copied().filter(|&node| DepsLog::is_live(graph, node)).collect(),
        _ => loaded.targets(&options.operands)?,
    };
    for node in nodes {
        let Some(deps) = log.get(node) else {
            output.line(&[graph.path(node), b": deps not found"]);
            continue;
        };
        let stamp = disk::stat(graph.path(node)).inspect_err(print_error).unwrap_or_default();
        let validity = if stamp.exists() && stamp.modified <= deps.date { "VALID" } else { "STALE" };
        let summary = format!(": #deps {}, deps mtime {} ({validity})", deps.list.len(), deps.date);
        output.line(&[graph.path(node), summary.as_bytes()]);
        for &header in graph.header_list(&deps.list) {
            output.line(&[b"    ", graph.path(header)]);
        }
        output.line(&[]);
    }
    Ok(0)
}

pub(super) fn recompact(options: &Options) -> Result<i32> {
    let loaded = Loaded::manifest(options)?;
    let (_lock, Loaded { mut graph, mut logs }) = (loaded.lock(options)?, loaded.with_logs()?);
    if options.dry_run { Ok(0) } else { logs.compact(&mut graph, true).map(|()| 0) }
}

/// Like ninja's, it reads no manifest, and so knows only the log in the current directory.
pub(super) fn restat(options: &Options) -> Result<i32> {
    let Some(arguments) = Arguments::read(options, "h", &[], "usage: ninja -t restat [outputs]\n") else {
        return Ok(1);
    };
    let loaded = Loaded { graph: Graph::new(Default::default()), logs: Logs::new(Path::new("")) };
    let (_lock, Loaded { mut graph, mut logs }) = (loaded.lock(options)?, loaded.with_logs()?);
    if options.dry_run || !logs.commands.journal.exists() {
        return Ok(0);
    }
    logs.write(&mut graph, |Logs { commands, database, .. }, _| {
        let redate = |path: &[u8], entry: &mut Logged| {
            if arguments.operands.is_empty() || arguments.operands.iter().any(|name| name == path) {
                let (stamp, key, before) = (disk::stat(path).map_err(io::Error::other)?, hash(path), *entry);
                entry.date = stamp.modified;
                // Meson does this whenever it configures, which must not forgive what the build database knows. But whoever
                // has written the output first means it to be taken for good.
                let is_untouched =
                    database.file_record(key).is_some_and(|file_record| file_record.stamp.modified == stamp.modified);
                let holds = |record: &&Record| {
                    record.logged == Logged::identity(Some(&before)) && (is_untouched || record.state != Record::DONE)
                };
                if let Some(&record) = database.record(key).filter(holds).filter(|_| before != *entry) {
                    database.set_record(key, Record { logged: Logged::identity(Some(entry)), ..record });
                }
            }
            Ok(true)
        };
        match commands.journal.exists() {
            true => commands.rewrite(redate).map_err(|error| Error::of("failed recompaction", &error)),
            false => Ok(()),
        }
    })?;
    Ok(0)
}
