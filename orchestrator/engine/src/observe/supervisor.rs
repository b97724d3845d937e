//! Answers a command's calls while it runs, and turns each into the path that it means.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use libc::{pid_t, seccomp_notif};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{self, Call, Operand};
use super::keeper::Keeper;
use super::log::{Access, Log, Place};
use super::seccomp::{Listener, NATIVE, PollResult};
use super::{Detail, Observation, StartedProgram};

/// How long the last threads get to leave the filter, before they are taken for a daemon's.
const LINGERING: Duration = Duration::from_millis(100);

pub(super) fn run<T: Send>(
    detail: Detail,
    directory: &Path,
    work: impl FnOnce() -> T + Send,
) -> (T, Option<Observation>) {
    let has_ended = AtomicBool::new(false);
    let (sender, receiver) = sync_channel(1);
    let (took_over, has_taken_over) = sync_channel(1);
    std::thread::scope(|scope| {
        let has_ended = &has_ended;
        let supervisor = scope.spawn(move || {
            let (starter, listener): (pid_t, Listener) = receiver.recv().ok()?;
            // SAFETY: this thread uses no other descriptor of the process but standard error.
            let is_private = unsafe { keep_only(listener.as_raw_fd()) };
            let _ = took_over.send(is_private);
            Some(Supervisor::new(detail, directory, starter, listener).serve(has_ended))
        });
        let worker = scope.spawn(move || {
            let _guard = EndGuard(has_ended);
            match Listener::install(&calls::filtered(detail)) {
                Ok(listener) => {
                    let descriptor = listener.as_raw_fd();
                    let thread = rustix::thread::gettid().as_raw_pid();
                    let _ = sender.send((thread, listener));
                    // A child waits for the listener before it has closed what it inherited. If it held the listener
                    // itself when this process is killed, it would wait for ever, and with the build's lock.
                    if has_taken_over.recv() == Ok(true) {
                        // SAFETY: the supervisor owns the copy in its own table, and nothing else owns this one.
                        unsafe { libc::close(descriptor) };
                    }
                }
                Err(error) => tracing::debug!("a command is not observed: {error}"),
            }
            drop(sender);
            work()
        });
        (worker.join().unwrap_or_else(resume), supervisor.join().unwrap_or_else(resume))
    })
}

fn resume<T>(panic: Box<dyn std::any::Any + Send>) -> T {
    std::panic::resume_unwind(panic)
}

/// Dropped by the thread that is under the filter, it wakes the supervisor with a last call.
struct EndGuard<'a>(&'a AtomicBool);

impl Drop for EndGuard<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Release);
        let _ = rustix::io::retry_on_intr(|| rustix::fs::access("/", rustix::fs::Access::EXISTS));
    }
}

/// Gives the calling thread a table of descriptors of its own, with only the standard ones and one that is `kept`.
/// Returns whether the system allowed that.
///
/// # Safety
///
/// The thread must never again use another descriptor that is open now.
unsafe fn keep_only(kept: RawFd) -> bool {
    let kept = kept as u32;
    // SAFETY: the first call gives the thread its own table, so no other thread loses a descriptor.
    unsafe {
        if libc::syscall(libc::SYS_close_range, kept.max(2) + 1, u32::MAX, libc::CLOSE_RANGE_UNSHARE) < 0 {
            return false;
        }
        if kept > 3 {
            libc::syscall(libc::SYS_close_range, 3, kept - 1, 0);
        }
    }
    true
}

struct Supervisor<'a> {
    detail: Detail,
    directory: &'a Path,
    /// The thread of this process that starts the command, and so is under the filter too.
    starter: pid_t,
    listener: Listener,
    keeper: Option<Keeper>,
    /// By session, once a process has detached itself. What a daemon reads, it reads for all of its clients.
    detached: FxHashMap<pid_t, (FxHashSet<pid_t>, Log)>,
    log: Log,
    /// The kernel names a directory with its links resolved. This is how the command had spelled it.
    spellings: FxHashMap<PathBuf, Place>,
    observation: Observation,
    has_started: bool,
    /// Until a process changes its directory, none need be asked for it.
    has_moved: bool,
    has_compiler_cache: bool,
}

impl<'a> Supervisor<'a> {
    fn new(detail: Detail, directory: &'a Path, starter: pid_t, listener: Listener) -> Self {
        let own = Place { path: directory.to_owned(), is_spelled_absolute: false };
        Self {
            detail,
            directory,
            starter,
            listener,
            keeper: None,
            detached: FxHashMap::default(),
            log: Log::default(),
            spellings: directory.canonicalize().into_iter().map(|real| (real, own.clone())).collect(),
            observation: Observation { is_complete: true, ..Observation::default() },
            has_started: false,
            has_moved: false,
            has_compiler_cache: false,
        }
    }

    fn serve(mut self, has_ended: &AtomicBool) -> Observation {
        loop {
            let Some(call) = self.listener.receive() else { continue };
            let is_starter = call.pid as pid_t == self.starter;
            let is_last = is_starter && has_ended.load(Ordering::Acquire);
            if !is_starter
                && let Err(error) = self.note(&call)
                // Otherwise the process is gone, or the call is about to fail for the same bad argument.
                && error.kind() == io::ErrorKind::PermissionDenied
            {
                self.give_up("a process that forbids reading its memory");
            }
            self.listener.resume(&call);
            if is_last {
                break;
            }
        }
        if self.keeper.is_none() && !self.have_all_exited() {
            self.start_keeper();
        }
        for (session, (processes, log)) in self.detached {
            // SAFETY: it touches no memory.
            let is_daemon = processes.iter().any(|&process| unsafe { libc::getsid(process) } == session);
            if !is_daemon {
                self.log.merge(log);
            }
        }
        let products = self.log.products();
        Observation { inputs: self.log.inputs(&products, self.directory, self.detail), products, ..self.observation }
    }

    fn have_all_exited(&self) -> bool {
        let start = Instant::now();
        while let Some(left) = LINGERING.checked_sub(start.elapsed()) {
            match self.listener.wait(left.as_millis() as i32 + 1) {
                PollResult::NoProcesses => return true,
                PollResult::TimedOut => {}
                PollResult::Call => {
                    if let Some(call) = self.listener.receive() {
                        self.listener.resume(&call);
                    }
                }
            }
        }
        false
    }

    fn start_keeper(&mut self) {
        match Keeper::start(&self.listener) {
            Ok(keeper) => self.keeper = Some(keeper),
            Err(error) => tracing::debug!("what a command left running will fail: {error}"),
        }
    }

    fn give_up(&mut self, what: &str) {
        if std::mem::take(&mut self.observation.is_complete) {
            tracing::debug!("a command is observed only in part: it runs {what}");
        }
    }

    fn note(&mut self, call: &seccomp_notif) -> io::Result<()> {
        let (process, arguments) = (call.pid as pid_t, &call.data.args);
        if Some(call.data.arch) != NATIVE {
            self.give_up("a 32-bit program");
            return Ok(());
        }
        let Some(kind) = calls::find(call.data.nr.into()) else { return Ok(()) };
        // Before that, it is still this program's code that puts the child in its directory and group.
        self.has_started |= matches!(kind, Call::Execute(_));
        if !self.has_started {
            return Ok(());
        }
        match kind {
            Call::Open(operand) => self.open(call, operand, arguments[operand.path + 1] as i32)?,
            Call::OpenHow(operand) => {
                self.open(call, operand, calls::read_number(process, arguments[operand.path + 1])? as i32)?;
            }
            Call::Test(operand) => self.access(call, operand, Access::Test)?,
            Call::ReadLink(operand) => self.access(call, operand, Access::ReadLink)?,
            Call::Execute(operand) => self.execute(call, operand)?,
            Call::Change(first, second) => {
                for operand in [first].into_iter().chain(second) {
                    self.access(call, operand, Access::Change)?;
                }
            }
            Call::Link(old, new) => {
                self.access(call, old, Access::Read)?;
                self.access(call, new, Access::Change)?;
            }
            Call::List => {
                let place = self.directory_of(process, arguments[0] as i32)?;
                self.record(process, place, Access::List);
            }
            Call::Enter(operand) => {
                let place = operand.map(|operand| self.place(call, operand)).transpose();
                self.has_moved = true;
                if let Some(place) = place?.flatten() {
                    self.remember_spelling(&place);
                    self.record(process, place, Access::Test);
                }
            }
            // The keeper starts now, since a daemon must also survive a build that is killed.
            Call::Detach if self.keeper.is_none() => self.start_keeper(),
            Call::Detach => {}
            Call::ChangeRoot => self.give_up("in another root or namespace"),
        }
        Ok(())
    }

    fn access(&mut self, call: &seccomp_notif, operand: Operand, access: Access) -> io::Result<()> {
        if let Some(place) = self.place(call, operand)? {
            self.record(call.pid as pid_t, place, access);
        }
        Ok(())
    }

    fn open(&mut self, call: &seccomp_notif, operand: Operand, flags: i32) -> io::Result<()> {
        let Some(place) = self.place(call, operand)? else { return Ok(()) };
        let is_new = flags & libc::O_TRUNC != 0 || flags & libc::O_CREAT != 0 && flags & libc::O_EXCL != 0;
        let access = match flags & libc::O_ACCMODE {
            _ if flags & (libc::O_DIRECTORY | libc::O_PATH) != 0 => Access::Test,
            _ if is_new => Access::Change,
            libc::O_WRONLY => Access::Change,
            libc::O_RDONLY if flags & libc::O_CREAT == 0 => Access::Read,
            _ => Access::Update,
        };
        if self.record(call.pid as pid_t, place.clone(), access) {
            self.remember_spelling(&place);
        }
        Ok(())
    }

    fn execute(&mut self, call: &seccomp_notif, operand: Operand) -> io::Result<()> {
        let process = call.pid as pid_t;
        let Some(place) = self.place(call, operand)? else { return Ok(()) };
        self.add(process, place.clone(), Access::Read);
        let Some(metadata) = place.path.metadata().ok().filter(|metadata| metadata.is_file()) else { return Ok(()) };
        self.observation.wanted_privilege |= metadata.permissions().mode() & (libc::S_ISUID | libc::S_ISGID) != 0;
        self.has_compiler_cache |= place.path.canonicalize().is_ok_and(|real| is_compiler_cache(&real));
        // The kernel opens it with no call.
        if let Some(path) = interpreter(&place.path) {
            self.add(process, Place { path, is_spelled_absolute: true }, Access::Read);
        }
        if self.detail == Detail::Programs && !self.is_in_compiler_cache(process) {
            let argv = calls::read_texts(process, call.data.args[operand.path + 1])?;
            let environment = calls::read_texts(process, call.data.args[operand.path + 2])?;
            self.observation.programs.push(StartedProgram { argv, environment });
        }
        Ok(())
    }

    /// Returns whether the place is a directory.
    fn record(&mut self, process: pid_t, place: Place, access: Access) -> bool {
        if !matches!(access, Access::Change) && self.is_in_compiler_cache(process) {
            return false;
        }
        self.add(process, place, access)
    }

    fn add(&mut self, process: pid_t, place: Place, access: Access) -> bool {
        let directory = self.directory;
        self.log_of(process).note(place, access, directory)
    }

    fn is_in_compiler_cache(&self, process: pid_t) -> bool {
        self.has_compiler_cache
            && std::fs::read_link(format!("/proc/{process}/exe")).is_ok_and(|program| is_compiler_cache(&program))
    }

    fn log_of(&mut self, process: pid_t) -> &mut Log {
        if self.keeper.is_none() {
            return &mut self.log;
        }
        // SAFETY: they touch no memory.
        let (session, own) = unsafe { (libc::getsid(process), libc::getsid(0)) };
        if session == own {
            return &mut self.log;
        }
        let (processes, log) = self.detached.entry(session).or_default();
        processes.insert(process);
        log
    }

    /// `None` for a call on a descriptor that is already open.
    fn place(&self, call: &seccomp_notif, operand: Operand) -> io::Result<Option<Place>> {
        let (process, arguments) = (call.pid as pid_t, &call.data.args);
        let text = PathBuf::from(calls::read_text(process, arguments[operand.path])?);
        if text.as_os_str().is_empty() {
            return Ok(None);
        }
        let (start, rest) = match text.strip_prefix("/proc/self/cwd") {
            Ok(rest) => (self.directory_of(process, libc::AT_FDCWD)?, rest),
            Err(_) if text.is_absolute() => (Place { path: PathBuf::new(), is_spelled_absolute: true }, &*text),
            Err(_) => {
                let descriptor = operand.directory.map_or(libc::AT_FDCWD, |index| arguments[index] as i32);
                (self.directory_of(process, descriptor)?, &*text)
            }
        };
        let mut path = start.path;
        // `..` stays, since a link before it changes its meaning.
        path.extend(rest.components().filter(|part| *part != Component::CurDir));
        Ok(Some(Place { path, ..start }))
    }

    fn directory_of(&self, process: pid_t, descriptor: i32) -> io::Result<Place> {
        let real = match descriptor {
            libc::AT_FDCWD if !self.has_moved => {
                return Ok(Place { path: self.directory.to_owned(), is_spelled_absolute: false });
            }
            libc::AT_FDCWD => std::fs::read_link(format!("/proc/{process}/cwd"))?,
            _ => std::fs::read_link(format!("/proc/{process}/fd/{descriptor}"))?,
        };
        if !real.is_absolute() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(self.spellings.get(&real).cloned().unwrap_or(Place { path: real, is_spelled_absolute: true }))
    }

    fn remember_spelling(&mut self, directory: &Place) {
        let Ok(real) = directory.path.canonicalize() else { return };
        // A walk that climbs back by `..` would make the spelling ever longer.
        let climbs = directory.path.components().any(|part| part == Component::ParentDir);
        if real != self.directory && !(climbs && self.spellings.contains_key(&real)) {
            self.spellings.insert(real, directory.clone());
        }
    }
}

/// What these read of their own stores changes with every compile, and decides no result.
fn is_compiler_cache(program: &Path) -> bool {
    program.file_name().is_some_and(|name| opforge_base::LAUNCHERS.iter().any(|known| name == *known))
}

/// The program that a script's first line names.
fn interpreter(script: &Path) -> Option<PathBuf> {
    use std::io::Read;
    use std::os::unix::ffi::OsStringExt;

    let mut start = [0; 256];
    let count = std::fs::File::open(script).ok()?.read(&mut start).ok()?;
    let word = start[..count].strip_prefix(b"#!")?.trim_ascii_start().split(u8::is_ascii_whitespace).next()?;
    Some(PathBuf::from(OsString::from_vec(word.to_vec()))).filter(|path| path.is_absolute())
}
