//! Decides whether an edge whose inputs are up to date must run: by ninja's rules, and then by the build database's.

use super::{Age, Scan, VANISHED};
use crate::disk::{self, SECOND, Time};
use crate::flag::Flag;
use crate::logs::{Logged, Record};
use crate::manifest::{EdgeId, NodeId};

enum Reason {
    Vanished,
    Missing,
    Older { than: Time },
    NewCommand,
    LoggedOlder { logged: Time, than: Time },
    NotLogged,
    Unfinished,
    Shadowed,
    InputChanged,
    OutputChanged,
    NewProgram,
    NewVariable,
    UnreportedChanged,
}

impl Scan {
    /// Checks an edge again, now that an input has turned out the same. If it is clean, so are its outputs.
    pub(crate) fn recheck_after_restat(&mut self, edge: EdgeId) -> bool {
        let is_dirty = |input: NodeId| self.nodes[input.index()].is_dirty;
        if self.edges[edge.index()].lacks_headers || self.graph.causes(edge).any(is_dirty) {
            return false;
        }
        let is_clean = !self.is_outdated(edge, self.age_of_inputs(edge));
        self.edges[edge.index()].is_dirty = !is_clean;
        for output in self.graph.outputs(edge) {
            self.nodes[output.index()].is_dirty = !is_clean;
        }
        is_clean
    }

    fn age_of_inputs(&self, edge: EdgeId) -> Age {
        let mut age = Age::default();
        for input in self.graph.causes(edge) {
            age.include(&self.nodes[input.index()].age);
        }
        age
    }

    /// Its record, unless ninja has run it since.
    pub(crate) fn record(&self, edge: EdgeId) -> Option<Record> {
        let key = self.graph.edge_key(edge);
        let logged = Logged::identity(self.logs.commands.get(key));
        self.logs.database.record(key).copied().filter(|record| record.logged == logged)
    }

    /// Whether the last change to its inputs came while it was running.
    pub(crate) fn has_raced(&self, edge: EdgeId, record: &Record) -> bool {
        (record.started.saturating_add(1)..=record.finished).contains(&self.age_of_inputs(edge).moment)
    }

    /// `age` is that of its inputs.
    pub(super) fn is_outdated(&mut self, edge: EdgeId, age: Age) -> bool {
        if self.graph.manifest[edge].is_phony() {
            return self.is_phony_outdated(edge, age);
        }
        let (own, first) = (self.graph.manifest[edge], self.graph.outputs(edge)[0]);
        // A generator may be run by hand, and then the record tells nothing of what it read.
        let is_void = |record: &Record| {
            let is_newer = |output: &NodeId| self.nodes[output.index()].age.moment > record.finished;
            own.is(Flag::Generator) && record.state == Record::DONE && self.graph.outputs(edge).iter().any(is_newer)
        };
        let record = self.record(edge).filter(|record| !is_void(record));
        let date = if record.is_some() { age.content_date } else { age.date };
        let by_ninja = match date {
            VANISHED => Some((first, Reason::Vanished)),
            _ => self.graph.outputs(edge).iter().find_map(|&output| Some((output, self.by_dates(edge, output, date)?))),
        };
        if let Some((output, reason)) = by_ninja.or_else(|| self.by_database(edge, record.as_ref()?, age)) {
            self.explain(output, |scan| scan.describe(edge, output, &reason));
            return true;
        }
        if record.is_none() {
            // The clock that dates files may be a tick behind.
            let started = self.logs.database.moment(disk::now() - SECOND / 50);
            let record = Record {
                logged: Logged::identity(self.logs.commands.get(self.graph.key(first))),
                started,
                finished: started,
                programs: self.programs.hash(&self.graph, &mut self.logs.database, &own),
                variables: self.programs.variables(&own),
                ..Record::default()
            };
            self.logs.database.set_record(self.graph.key(first), record);
        }
        false
    }

    /// A phony output that is no file is as new as its inputs.
    fn is_phony_outdated(&mut self, edge: EdgeId, age: Age) -> bool {
        for index in 0..self.graph.outputs(edge).len() {
            let output = self.graph.outputs(edge)[index];
            if self.stamps[output.index()].is_some_and(|stamp| stamp.exists()) {
                continue;
            } else if self.graph.inputs(edge).next().is_none() {
                self.explain(output, |scan| {
                    format!("output {} of phony edge with no inputs doesn't exist", scan.graph.name(output))
                });
                return true;
            }
            self.nodes[output.index()].age.include(&age);
        }
        false
    }

    /// `than` is the date of its newest input.
    fn by_dates(&self, edge: EdgeId, output: NodeId, than: Time) -> Option<Reason> {
        let (own, stamp) = (&self.graph.manifest[edge], self.stamps[output.index()].unwrap_or_default());
        let logged = self.logs.commands.get(self.graph.key(output));
        Some(match logged {
            _ if !stamp.exists() => Reason::Missing,
            // An output that restats may be left alone, and the log tells when it was last found good.
            _ if than != 0 && stamp.modified < than && !(logged.is_some() && self.graph.restats(edge)) => {
                Reason::Older { than }
            }
            Some(logged) if logged.command_hash != own.command_hash && !own.is(Flag::Generator) => Reason::NewCommand,
            Some(logged) if than != 0 && logged.date < than => Reason::LoggedOlder { logged: logged.date, than },
            None if !own.is(Flag::Generator) => Reason::NotLogged,
            _ => return None,
        })
    }

    fn by_database(&mut self, edge: EdgeId, record: &Record, age: Age) -> Option<(NodeId, Reason)> {
        let (own, outputs) = (&self.graph.manifest[edge], self.graph.outputs(edge));
        let first = outputs[0];
        // A command that changes its own input on every run is not raced.
        let excused = if record.raced != 0 { record.finished } else { record.started };
        // A link shows every edit of the file that it leads to.
        let has_changed = |&&output: &&NodeId| {
            let changed =
                || self.logs.database.file_record(self.graph.key(output)).map_or(0, |file_record| file_record.changed);
            self.nodes[output.index()].age.moment > record.finished
                && changed() > record.finished
                && !self.is_link(output)
        };
        let reason = match record.state {
            Record::WITHDRAWN => Reason::Unfinished,
            Record::SHADOWED => Reason::Shadowed,
            _ if age.moment > excused => Reason::InputChanged,
            _ if own.is(Flag::Generator) => return None,
            _ => match outputs.iter().find(has_changed).copied() {
                Some(output) => return Some((output, Reason::OutputChanged)),
                None if self.programs.variables(own) != record.variables => Reason::NewVariable,
                None if self.programs.hash(&self.graph, &mut self.logs.database, own) != record.programs => {
                    Reason::NewProgram
                }
                None if self.has_unreported_change(edge, record) => Reason::UnreportedChanged,
                None => return None,
            },
        };
        Some((first, reason))
    }

    fn describe(&self, edge: EdgeId, output: NodeId, reason: &Reason) -> String {
        let name = self.graph.name(output);
        let newest = |of: fn(&Age) -> Time| {
            let inputs = self.graph.causes(edge);
            inputs.min_by_key(|input| std::cmp::Reverse(of(&self.nodes[input.index()].age))).unwrap_or(output)
        };
        let input = || self.graph.name(newest(|age| age.content_date));
        match reason {
            Reason::Vanished => format!("{} is dirty", self.graph.name(newest(|age| age.date))),
            Reason::Missing => format!("output {name} doesn't exist"),
            Reason::Older { than } => {
                let date = self.stamps[output.index()].unwrap_or_default().modified;
                format!("output {name} older than most recent input {} ({date} vs {than})", input())
            }
            Reason::NewCommand => format!("command line changed for {name}"),
            Reason::LoggedOlder { logged, than } => {
                format!("recorded mtime of {name} older than most recent input {} ({logged} vs {than})", input())
            }
            Reason::NotLogged => format!("command line not found in log for {name}"),
            Reason::Unfinished => format!("the command for {name} did not succeed when it last ran"),
            Reason::Shadowed => format!("a header has appeared where the command for {name} looks for one"),
            Reason::InputChanged => {
                let input = newest(|age| age.moment);
                if self.nodes[input.index()].age.date == VANISHED {
                    return format!("{} is dirty", self.graph.name(input));
                }
                format!("{} has changed since the command for {name} started", self.graph.name(input))
            }
            Reason::OutputChanged => format!("output {name} has changed since it was made"),
            Reason::NewProgram => format!("a program that makes {name} has changed"),
            Reason::UnreportedChanged => format!("a file that the command for {name} uses unreported has changed"),
            Reason::NewVariable => format!("an environment variable that the compiler of {name} reads has changed"),
        }
    }
}
