//! Runs tasks on worker threads within the job slots and the memory, the longest chain first.
//!
//! It knows no graph and no freshness. A front end pushes what is ready, starts what is admitted, and waits.

mod queue;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::action::Command;
use crate::observe::Detail;
use crate::pool::{Pool, Slots};
use crate::process::{Executor, Exit, Task, TaskId};
use crate::{Cancel, Options};
use queue::Queue;
pub use queue::{Demand, Running};

/// How often a waiting run looks for a cancellation or a free slot in a shared pool.
const POLL: Duration = Duration::from_millis(10);
/// How long cancelled tools get to remove their temporaries.
const GRACE: Duration = Duration::from_secs(2);
/// The least and the most time between two samples of memory.
const SAMPLE_INTERVAL: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(250));
/// The next sample waits this many times as long as the last one took.
const SAMPLE_BACKOFF: u32 = 25;
/// How fast one job's memory can grow, in bytes a millisecond. Far below the budget, samples can be further apart.
const MOST_GROWTH: u64 = 16 << 20;

/// Each task gives a `T`. Dropping it ends the tasks that still run, and waits for them.
pub struct Dispatcher<T> {
    executor: Arc<dyn Executor>,
    pool: Arc<Pool>,
    slots: Slots,
    queue: Queue,
    /// The tasks that wait for other machines.
    remote: Queue,
    memory: Option<u64>,
    cancel: Cancel,
    workers: FxHashMap<TaskId, Worker>,
    sender: Sender<(TaskId, Option<(T, u64)>)>,
    receiver: Receiver<(TaskId, Option<(T, u64)>)>,
    began: Instant,
    next_sample: Instant,
    cancelled_at: Option<Instant>,
}

struct Worker {
    thread: JoinHandle<()>,
    interrupted_at: Option<Instant>,
}

/// Permission to run a task, and the means to start its commands.
pub struct Permit {
    pub id: TaskId,
    /// It holds no job slot, so it must start no command.
    pub is_remote: bool,
    threads: usize,
    pool: Arc<Pool>,
    executor: Arc<dyn Executor>,
}

impl Permit {
    pub(crate) fn run(&self, command: &Command, detail: Detail) -> io::Result<Exit> {
        self.executor.run(&Task { id: self.id, command, threads: self.threads, detail, pool: &self.pool })
    }
}

pub struct Ended<T> {
    pub running: Running,
    /// `None` if it panicked.
    pub result: Option<T>,
    peak_memory: u64,
}

impl<T> Drop for Dispatcher<T> {
    fn drop(&mut self) {
        while self.workers.values().any(|worker| !worker.thread.is_finished()) {
            self.executor.stop(self.cancelled_at.get_or_insert_with(Instant::now).elapsed() > GRACE);
            let _ = self.receiver.recv_timeout(POLL);
        }
        self.slots.give_back(self.queue.threads());
    }
}

impl<T: Send + 'static> Dispatcher<T> {
    pub fn new(executor: Arc<dyn Executor>, options: &Options) -> Self {
        let (pool, began, (sender, receiver)) = (Arc::new(Pool::new(&options.jobs)), Instant::now(), channel());
        Self {
            executor,
            slots: Slots::new(pool.clone()),
            pool,
            queue: Queue::new(u64::MAX, options.memory.is_none(), options.jobs.likely_count()),
            remote: Queue::new(u64::MAX, false, options.cache.remote_jobs.max(1)),
            memory: options.memory,
            cancel: options.cancel.clone(),
            workers: FxHashMap::default(),
            sender,
            receiver,
            began,
            next_sample: began,
            cancelled_at: None,
        }
    }

    /// Queues a task. No other that waits or runs may have its id.
    pub fn push(&mut self, id: TaskId, demand: Demand) {
        self.sample();
        if demand.remote { &mut self.remote } else { &mut self.queue }.push(id, demand);
    }

    /// Removes a queued task that needs a job slot.
    pub(crate) fn remove(&mut self, id: TaskId) {
        self.queue.remove(id);
    }

    /// Forgets the tasks that are queued.
    pub fn clear(&mut self) {
        self.queue.clear();
        self.remote.clear();
    }

    /// Whether no task runs.
    pub fn is_idle(&self) -> bool {
        self.queue.is_idle() && self.remote.is_idle()
    }

    /// The tasks that may start now, in `most` slots at most. Each must be given to [`Self::start`] or
    /// [`Self::decline`].
    pub fn admit_up_to(&mut self, most: usize) -> Vec<Permit> {
        let mut left = 0..most;
        let admitted = self.queue.admit(self.began.elapsed(), || left.next().is_some() && self.slots.try_take());
        let mut room = self.remote.threads()..self.remote.slots;
        let remote = self.remote.admit(self.began.elapsed(), || room.next().is_some());
        let permit = |(id, threads), is_remote| Permit {
            id,
            is_remote,
            threads,
            pool: self.pool.clone(),
            executor: self.executor.clone(),
        };
        admitted
            .into_iter()
            .map(|task| permit(task, false))
            .chain(remote.into_iter().map(|task| permit(task, true)))
            .collect()
    }

    pub fn decline(&mut self, permit: Permit) {
        self.release(permit.id, 0);
    }

    /// Runs `work` on a thread of its own. Beside its result it returns its peak memory in bytes, or 0.
    pub fn start(&mut self, permit: Permit, work: impl FnOnce(&Permit) -> (T, u64) + Send + 'static) -> io::Result<()> {
        let (id, sender) = (permit.id, self.sender.clone());
        let thread = std::thread::Builder::new()
            .spawn(move || _ = sender.send((id, catch_unwind(AssertUnwindSafe(|| work(&permit))).ok())));
        let thread = thread.inspect_err(|_| _ = self.release(id, 0))?;
        self.workers.insert(id, Worker { thread, interrupted_at: None });
        Ok(())
    }

    /// Asks one task's command to end, and ends it if it does not.
    pub fn interrupt(&mut self, id: TaskId) {
        if let Some(worker) = self.workers.get_mut(&id) {
            worker.interrupted_at.get_or_insert_with(Instant::now);
            self.executor.interrupt(id);
        }
    }

    /// Waits for a moment at most, and returns the tasks that have ended. Meanwhile it passes on a cancellation, and
    /// evicts tasks that have outgrown the memory.
    pub fn wait(&mut self) -> Vec<Ended<T>> {
        if self.cancel.is_set() {
            self.executor.stop(self.cancelled_at.get_or_insert_with(Instant::now).elapsed() > GRACE);
        }
        // Asked again each time, since its command may not have started the last time.
        for (&id, worker) in &self.workers {
            match worker.interrupted_at.map(|then| then.elapsed() > GRACE) {
                Some(true) => self.executor.evict(id),
                Some(false) => self.executor.interrupt(id),
                None => {}
            }
        }
        let results: Vec<_> = self.receiver.recv_timeout(POLL).into_iter().chain(self.receiver.try_iter()).collect();
        let ended = results.into_iter().filter_map(|(id, result)| {
            let _ = self.workers.remove(&id)?.thread.join();
            let (result, peak_memory) = result.map_or((None, 0), |(result, peak)| (Some(result), peak));
            Some(Ended { running: self.release(id, peak_memory)?, result, peak_memory })
        });
        let ended = ended.collect();
        self.sample();
        ended
    }

    /// Queues a failed task again, with more room, if it was evicted or `starved` beside others.
    pub fn postpone(&mut self, ended: &Ended<T>, starved: bool) -> bool {
        let deserves = ended.running.evicted || starved && !ended.running.demand.alone;
        if deserves {
            self.queue.postpone(&ended.running, ended.peak_memory);
        }
        deserves
    }

    fn release(&mut self, id: TaskId, peak_memory: u64) -> Option<Running> {
        let here = self.queue.finish(id, peak_memory).inspect(|running| self.slots.give_back(running.threads));
        here.or_else(|| self.remote.finish(id, 0))
    }

    /// Sets the budget from what the machine has now, and ends tasks that have outgrown it.
    fn sample(&mut self) {
        let start = Instant::now();
        if start < self.next_sample {
            return;
        }
        let memory = self.executor.memory();
        let ours: u64 = memory.used.iter().map(|(_, bytes)| bytes).sum();
        // A tenth is left for the growth between two samples, and for everybody else.
        let spare = memory.available.map(|available| available.saturating_add(ours) / 10 * 9);
        self.queue.budget = self.memory.or(spare).unwrap_or(u64::MAX);
        for id in self.queue.measure(&memory.used) {
            self.executor.evict(id);
        }
        let room = self.queue.budget.saturating_sub(ours) / self.queue.slots.max(1) as u64;
        let safe = Duration::from_millis(room / MOST_GROWTH);
        self.next_sample =
            start + (start.elapsed() * SAMPLE_BACKOFF).max(safe).clamp(SAMPLE_INTERVAL.0, SAMPLE_INTERVAL.1);
    }
}
