//! Keeps a build within the machine's memory and load limit.

use std::io;
use std::sync::Arc;

use opforge_engine::{Executor, Exit, LocalExecutor, Memory, Task, TaskId};

use crate::flag::Flag;
use crate::manifest::{CONSOLE, Edge, EdgeId, Manifest};

/// The engine's executor, except that it never evicts a command which is not safe to run twice.
pub(super) struct Commands {
    pub local: Arc<LocalExecutor>,
    pub manifest: Arc<Manifest>,
}

impl Executor for Commands {
    fn run(&self, task: &Task<'_>) -> io::Result<Exit> {
        self.local.run(task)
    }

    fn stop(&self, force: bool) {
        self.local.stop(force);
    }

    fn memory(&self) -> Memory {
        self.local.memory()
    }

    fn evict(&self, task: TaskId) {
        if may_repeat(&self.manifest[EdgeId(task.0)]) {
            self.local.evict(task);
        }
    }
}

/// Whether it may be run again after it ran out of memory. Any other command could be a deployment.
pub(super) fn may_repeat(edge: &Edge) -> bool {
    edge.is(Flag::Compiles) && edge.pool != CONSOLE && !edge.is(Flag::Generator)
}

/// The bytes that a command is taken to need until it has run once. The guesses are low, so that a first build that
/// fits in memory is no slower than ninja's.
pub(super) fn guess_memory(edge: &Edge) -> u64 {
    match edge {
        _ if edge.is(Flag::Device) => 2 << 30,
        _ if edge.is(Flag::Cxx) => 512 << 20,
        _ if edge.is(Flag::Compiles) => 128 << 20,
        _ => 0,
    }
}

/// How many more commands may start before the load passes `limit`.
pub(super) fn room_under(limit: f64) -> usize {
    if limit > 0.0 { (limit - load()) as usize } else { usize::MAX }
}

#[cfg(unix)]
fn load() -> f64 {
    let mut load = 0.0;
    // SAFETY: there is room for the one sample that is asked for.
    unsafe { libc::getloadavg(&mut load, 1) };
    load
}

/// Windows has no load average. This is the number of cores that were busy, smoothed over the calls.
#[cfg(windows)]
fn load() -> f64 {
    use std::cell::Cell;
    use windows_sys::Win32::Foundation::FILETIME;
    thread_local!(static LAST: Cell<[f64; 3]> = const { Cell::new([0.0; 3]) });
    let [mut idle, mut kernel, mut user] = [FILETIME::default(); 3];
    // SAFETY: the three places are valid.
    unsafe { windows_sys::Win32::System::Threading::GetSystemTimes(&mut idle, &mut kernel, &mut user) };
    let ticks = |time: FILETIME| (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)) as f64;
    // The kernel's time includes the idle time.
    let (idle, total, [last_idle, last_total, mut busy]) = (ticks(idle), ticks(kernel) + ticks(user), LAST.get());
    if total > last_total {
        busy = 0.9 * busy + 0.1 * (1.0 - (idle - last_idle) / (total - last_total));
        LAST.set([idle, total, busy]);
    }
    busy * opforge_base::cores().get() as f64
}
