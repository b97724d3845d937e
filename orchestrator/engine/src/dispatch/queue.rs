//! Chooses which of the actions that must run starts next, within a budget of memory.
//!
//! The longest chain goes first. When the first in line does not fit, others may pass it only if they will not delay
//! it, or a heavy action would wait behind light ones until the end and then run alone.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::process::TaskId;

/// What an action is expected to take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    pub time: Duration,
    /// From its start to the end of the build, at best.
    pub chain: Duration,
    /// The action's own guess, which also names its kind.
    pub guess: u64,
    /// A peak that was measured, and with how many threads.
    pub measured: Option<(u64, usize)>,
    pub most_threads: usize,
    pub alone: bool,
    /// It waits for another machine, and so takes no job slot and no memory.
    pub remote: bool,
}

#[derive(Debug)]
pub struct Running {
    pub id: TaskId,
    pub demand: Demand,
    pub threads: usize,
    pub evicted: bool,
    started: Duration,
    /// What is expected of it or the most that it has held, whichever is more.
    reserved: u64,
}

pub(super) struct Queue {
    /// In bytes.
    pub budget: u64,
    /// Whether there is room beyond the budget for an action that proves heavier than the rest of its kind.
    has_headroom: bool,
    pub slots: usize,
    ready: BTreeMap<(Reverse<Duration>, TaskId), Demand>,
    /// The oldest first.
    running: Vec<Running>,
    /// By kind.
    peaks: FxHashMap<u64, Peaks>,
}

/// The measured peaks of the actions of one kind whose memory had only been guessed.
#[derive(Default)]
struct Peaks {
    count: u64,
    sum: u64,
    largest: u64,
}

impl Queue {
    pub(super) fn new(budget: u64, has_headroom: bool, slots: usize) -> Self {
        Self {
            budget,
            has_headroom,
            slots,
            ready: BTreeMap::default(),
            running: Vec::new(),
            peaks: FxHashMap::default(),
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.ready.clear();
    }

    pub(super) fn remove(&mut self, id: TaskId) {
        self.ready.retain(|&(_, own), _| own != id);
    }

    /// The job slots in use.
    pub(super) fn threads(&self) -> usize {
        self.running.iter().map(|running| running.threads).sum()
    }

    pub(super) fn push(&mut self, id: TaskId, demand: Demand) {
        // One that takes the memory of several slots holds up the build as that many actions would.
        let slots = self.need(&demand, 1).min(self.budget) as f64 * self.slots as f64 / self.budget.max(1) as f64;
        let rank = demand.chain + demand.time.mul_f64((slots - 1.0).clamp(0.0, 1e4));
        self.ready.insert((Reverse(if demand.alone { Duration::MAX } else { rank }), id), demand);
    }

    fn need(&self, demand: &Demand, threads: usize) -> u64 {
        let (peak, then) = demand.measured.unwrap_or_else(|| (self.revised(demand.guess), 1));
        peak.max((peak / then.max(1) as u64).saturating_mul(threads as u64))
    }

    /// A guess rises at once and falls slowly, since light files at the start say little of the rest. If it never fell,
    /// every build in a fresh directory would leave most of a small machine idle.
    fn revised(&self, guess: u64) -> u64 {
        let Some(&Peaks { count, sum, largest }) = self.peaks.get(&guess) else { return guess };
        let fallen = (guess / (4 + count) * 4).max(largest + largest / 2);
        (sum / count).max(if self.has_headroom { guess.min(fallen) } else { guess })
    }

    fn free(&self) -> u64 {
        self.running.iter().fold(self.budget, |free, running| free.saturating_sub(running.reserved))
    }

    /// Starts what may start at `now`, for as long as `take_slot` gives slots. Each comes with its number of threads.
    pub(super) fn admit(&mut self, now: Duration, mut take_slot: impl FnMut() -> bool) -> Vec<(TaskId, usize)> {
        let first = self.running.len();
        while let Some(key) = self.choose(now)
            && take_slot()
            && let Some(demand) = self.ready.remove(&key)
        {
            let reserved = self.need(&demand, 1);
            self.running.push(Running { id: key.1, demand, threads: 1, evicted: false, started: now, reserved });
        }
        // Slots that no action waits for go round as threads.
        let mut widened = self.ready.is_empty();
        while std::mem::take(&mut widened) {
            for index in first..self.running.len() {
                let Running { demand, threads, reserved, .. } = self.running[index];
                let need = self.need(&demand, threads + 1).max(reserved);
                if threads < demand.most_threads && !demand.alone && need - reserved <= self.free() && take_slot() {
                    (self.running[index].threads, self.running[index].reserved) = (threads + 1, need);
                    widened = true;
                }
            }
        }
        self.running[first..].iter().map(|running| (running.id, running.threads)).collect()
    }

    fn choose(&self, now: Duration) -> Option<(Reverse<Duration>, TaskId)> {
        let (&key, head) = self.ready.first_key_value()?;
        // One that is larger than the budget still gets its chance.
        let Some(oldest) = self.running.first() else { return Some(key) };
        if head.alone || oldest.demand.alone {
            return None;
        }
        let (free, need) = (self.free(), self.need(head, 1));
        if need <= free {
            return Some(key);
        }
        let mut ends: Vec<_> =
            self.running.iter().map(|running| (running.started + running.demand.time, running.reserved)).collect();
        ends.sort_unstable();
        let (mut turn, mut free_then) = (now, free);
        for (end, reserved) in ends {
            if free_then < need {
                (turn, free_then) = (turn.max(end), free_then.saturating_add(reserved));
            }
        }
        let may_pass = |demand: &Demand| {
            let own = self.need(demand, 1);
            own <= free && (now + demand.time <= turn || own <= free_then.saturating_sub(need))
        };
        self.ready.iter().find(|(_, demand)| may_pass(demand)).map(|(&key, _)| key)
    }

    /// Takes in what the running actions hold, and returns those that must end for the rest to stay in the budget.
    /// They are the youngest, which lose the least work. The oldest always stays, so the build always gets on.
    pub(super) fn measure(&mut self, used: &[(TaskId, u64)]) -> Vec<TaskId> {
        let used: FxHashMap<TaskId, u64> = used.iter().copied().collect();
        let mut total = 0;
        let mut evicted = Vec::new();
        for running in self.running.iter_mut().filter(|running| !running.evicted) {
            let Some(&bytes) = used.get(&running.id).filter(|&&bytes| bytes > 0) else { continue };
            running.reserved = running.reserved.max(bytes);
            running.evicted = total > 0 && total + bytes > self.budget;
            if running.evicted { evicted.push(running.id) } else { total += bytes }
        }
        evicted
    }

    /// `peak` is 0 if it is not known.
    pub(super) fn finish(&mut self, id: TaskId, peak: u64) -> Option<Running> {
        let running = self.running.remove(self.running.iter().position(|running| running.id == id)?);
        if running.demand.measured.is_none() && running.demand.guess > 0 && peak > 0 && !running.evicted {
            let (peaks, peak) = (self.peaks.entry(running.demand.guess).or_default(), peak / running.threads as u64);
            *peaks = Peaks { count: peaks.count + 1, sum: peaks.sum + peak, largest: peaks.largest.max(peak) };
        }
        Some(running)
    }

    /// Puts back one that was ended for memory when it held `peak`, and was perhaps still growing.
    pub(super) fn postpone(&mut self, running: &Running, peak: u64) {
        let need = self.need(&running.demand, 1).max(peak.saturating_mul(2));
        let measured = Some((need, 1));
        self.push(running.id, Demand { measured, alone: !running.evicted, ..running.demand });
    }
}

#[cfg(test)]
mod tests;
