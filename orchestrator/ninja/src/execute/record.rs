//! Writes the logs. An edge's record is withdrawn before its command starts, and completed once that has succeeded.

use std::fs::{self, File};

use super::job::Outcome;
use super::{Build, Started};
use crate::disk::{self, Time};
use crate::error::{Error, Result};
use crate::flag::Flag;
use crate::logs::{Deps, Logged, Record};
use crate::manifest::{EdgeId, NodeId};
use crate::paths::own_directory;
use crate::scan::staleness::Observation;

impl Build<'_, '_> {
    /// The date that a file written now would get, which on a network is not this machine's time.
    fn clock(&self) -> Time {
        let path = own_directory(self.scan.graph.manifest.build_directory()).join("ninja-clock");
        let touch = || File::create(&path).and_then(|_| disk::stat_path(&path));
        // A command may have removed the directory, or another user may own the file.
        let touched = touch().or_else(|_| {
            let _ = (fs::remove_file(&path), path.parent().map(fs::create_dir_all));
            touch()
        });
        touched.map_or_else(|_| disk::now(), |stamp| stamp.modified)
    }

    /// Until the record that this returns is completed, nothing vouches for the edge's outputs.
    pub(super) fn withdraw(&mut self, edge: EdgeId) -> Result<Record> {
        let (clock, scan) = (self.clock(), &mut *self.scan);
        let key = scan.graph.edge_key(edge);
        let mut record = Record {
            state: Record::WITHDRAWN,
            span: [clock, 0],
            raced: scan
                .record(edge)
                .is_some_and(|last| last.state == Record::DONE && scan.has_raced(edge, &last))
                .into(),
            peak_memory: scan.logs.database.record(key).map_or(0, |last| last.peak_memory),
            ..Record::default()
        };
        scan.logs.write(&mut scan.graph, |logs, _| {
            record.logged = Logged::identity(logs.commands.get(key));
            record.started = logs.database.moment(clock);
            logs.database.set_record(key, record);
            Ok(())
        })?;
        scan.grow();
        Ok(record)
    }

    /// Logs a command that has succeeded, and tells whether some output has come out the same.
    pub(super) fn record(&mut self, edge: EdgeId, started: &Started, end: i32, outcome: Outcome) -> Result<bool> {
        let (clock, scan, mut record) = (self.clock(), &mut *self.scan, started.record);
        let made = outcome.made.into_iter().collect::<Result<Vec<_>>>()?;
        let (own, outputs, restats) =
            (scan.graph.manifest[edge], scan.graph.outputs(edge).to_vec(), scan.graph.restats(edge));
        // Another build in this directory may have written since, and its moments come first.
        scan.logs.read(&mut scan.graph)?;
        let list = scan.graph.add_header_list(&outcome.headers);
        scan.grow();
        let [declared, dynamic, ..] = scan.graph.input_groups(edge);
        let inputs: Vec<NodeId> = [declared, dynamic, scan.graph.header_list(&list)].concat();
        for input in inputs {
            if !scan.nodes[input.index()].is_observed || scan.stamp_if_known(input).is_none_or(|stamp| !stamp.exists())
            {
                // A phony output keeps the age of its inputs, and a header that cannot be looked at is the scan's to report.
                let is_phony = scan.graph.producer(input).is_some_and(|edge| scan.graph.manifest[edge].is_phony());
                if let (Ok(stamp), false) = (disk::stat(scan.graph.path(input)), is_phony) {
                    scan.set_stamp(input, stamp, Observation::Read(&record, restats));
                }
            }
            if !std::mem::replace(&mut scan.nodes[input.index()].is_hashed, true) {
                scan.learn_content(input);
            }
        }

        let (mut is_any_untouched, mut is_any_same) = (false, false);
        for (&output, &(stamp, content)) in outputs.iter().zip(&made) {
            let before = scan.stamp_if_known(output).unwrap_or_default();
            let old_content =
                scan.logs.database.file_record(scan.graph.key(output)).map_or(0, |file_record| file_record.content);
            let is_untouched = restats && (before.modified, before.size) == (stamp.modified, stamp.size);
            let is_same = match (old_content, content) {
                (0, _) | (_, 0) => is_untouched,
                _ => old_content == content && (is_untouched || (scan.by_content && stamp.size > 0)),
            };
            scan.set_stamp(output, stamp, Observation::Made(content));
            scan.nodes[output.index()].is_dirty = !is_same;
            (is_any_untouched, is_any_same) = (is_any_untouched | is_untouched, is_any_same | is_same);
        }
        // Where outputs are dated after the fact, the log has their date, and otherwise that of the start.
        let dates = made.iter().map(|(stamp, _)| stamp.modified);
        let dates = dates.filter(|_| (restats || own.is(Flag::Generator)) && !is_any_untouched);
        let logged = Logged {
            start: started.at,
            end,
            date: dates.fold(record.span[0], Time::max),
            command_hash: own.command_hash,
        };

        record.programs = scan.programs.hash_after(&scan.graph, &mut scan.logs.database, &own, record.span[0]);
        record.variables = scan.programs.variables(&own);
        if let Some(inputs) = outcome.unreported {
            scan.record_unreported(edge, &record, inputs);
        }
        (record.state, record.span[1], record.peak_memory) = (Record::DONE, clock, outcome.peak_memory);
        // What a generator read is told by the manifest that it wrote, so the next scan makes its record.
        record.logged =
            if own.is(Flag::Generator) { !Logged::identity(Some(&logged)) } else { Logged::identity(Some(&logged)) };
        scan.logs.write(&mut scan.graph, |logs, graph| {
            for (&output, (stamp, _)) in outputs.iter().zip(&made).filter(|_| own.is(Flag::Deps)) {
                let written = logs.deps.append(graph, output, Deps { date: stamp.modified, list: list.clone() });
                written.map_err(|error| Error::of("Error writing to deps log", &error))?;
            }
            let written = logs.commands.append(outputs.iter().map(|&output| graph.path(output)), logged);
            written.map_err(|error| Error::of("Error writing to build log", &error))?;
            record.finished = logs.database.moment(clock);
            logs.database.set_record(graph.key(outputs[0]), record);
            Ok(())
        })?;
        scan.grow();
        Ok(is_any_same)
    }
}
