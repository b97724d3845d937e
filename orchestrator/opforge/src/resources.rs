//! How a build is run: its jobs, memory and caches, and when it stops.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use opforge_engine::{Cancel, Jobs};

use crate::Cache;
#[cfg(feature = "remote")]
use crate::Remote;
use crate::builder::Build;

/// The pool of jobs of the make, ninja or cargo that started this process.
///
/// ```
/// # let directory = tempfile::tempdir()?;
/// # std::env::set_current_dir(&directory)?;
/// # std::fs::write("opforge.toml", "library.demo.sources = 'demo.c'")?;
/// # std::fs::write("demo.c", "int demo(void) { return 1; }")?;
/// // SAFETY: this is the first thing that `main` does.
/// let jobserver = unsafe { opforge::Jobserver::from_env() };
/// let build = opforge::Build::new("opforge.toml");
/// match jobserver {
///     Some(jobserver) => build.jobserver(jobserver),
///     None => build.jobs(4),
/// }
/// .run()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Jobserver(Jobs);

impl Jobserver {
    /// The jobserver that the environment names, if any.
    ///
    /// # Safety
    /// The environment may name file descriptors, so this must be called before the process opens any.
    pub unsafe fn from_env() -> Option<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Jobs::inherited() }.map(Self)
    }
}

impl Build {
    /// How many actions run at once; 0 is one for each core, the default.
    pub fn jobs(mut self, count: usize) -> Self {
        self.request.engine.jobs = NonZeroUsize::new(count).map_or_else(Jobs::cores, Jobs::fixed);
        Self { jobs_chosen: true, ..self }
    }

    /// Draws jobs from a shared pool, in place of a number.
    pub fn jobserver(mut self, jobserver: Jobserver) -> Self {
        self.request.engine.jobs = jobserver.0;
        Self { jobs_chosen: true, ..self }
    }

    /// The bytes of memory that the running tools may hold together. By default it is nine tenths of what the machine
    /// and its cgroup have to spare. An action that needs more than this runs alone.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.request.engine.memory = Some(bytes);
        self
    }

    /// Starts nothing more once this many actions have failed; 0 never stops. The default is 1.
    pub fn keep_going(mut self, failures: usize) -> Self {
        self.request.engine.failures_allowed = failures;
        self
    }

    /// Stops the build and its tools when `flag` is set, from any thread or a signal handler. The flag stays set.
    ///
    /// ```
    /// # let directory = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&directory)?;
    /// # std::fs::write("opforge.toml", "library.demo.sources = 'demo.c'")?;
    /// # std::fs::write("demo.c", "int demo(void) { return 1; }")?;
    /// use std::sync::Arc;
    /// use std::sync::atomic::{AtomicBool, Ordering};
    ///
    /// let stop = Arc::new(AtomicBool::new(false));
    /// let build = opforge::Build::new("opforge.toml").cancel_on(stop.clone());
    /// std::thread::spawn(move || stop.store(true, Ordering::Relaxed)).join().unwrap();
    /// assert_eq!(build.run().unwrap_err().kind(), opforge::ErrorKind::Cancelled);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cancel_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.request.engine.cancel = Cancel(flag);
        self
    }

    /// Keeps results here, in place of [`Cache::from_env`].
    pub fn cache(mut self, cache: Cache) -> Self {
        self.request.caching.local = Some(cache);
        self
    }

    /// Runs every action on this machine, and neither reads nor writes a cache. Changing this rebuilds nothing.
    pub fn no_cache(mut self) -> Self {
        self.request.caching.is_off = true;
        self
    }

    /// Uses this server, in place of any that `OPFORGE_REMOTE` names.
    #[cfg(feature = "remote")]
    pub fn remote(mut self, remote: Remote) -> Self {
        self.request.caching.remote = Some(remote);
        self
    }

    /// Writes `timings.json` into the build directory, and reports [`Event::Timings`](crate::Event::Timings), for a
    /// build that fails too.
    ///
    /// ```
    /// # let directory = tempfile::tempdir()?;
    /// # std::fs::write(directory.path().join("opforge.toml"), "[library.one]\nsources = ['one.c']")?;
    /// # std::fs::write(directory.path().join("one.c"), "int one = 1;")?;
    /// use opforge::{ActionKind, Build, Event};
    ///
    /// let mut last = None;
    /// Build::new(directory.path()).timings(true).run_with(|event| {
    ///     if let Event::Timings(timings) = event {
    ///         last = timings.critical_path().last().map(|action| action.kind);
    ///     }
    /// })?;
    /// assert_eq!(last, Some(ActionKind::Link));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn timings(mut self, timings: bool) -> Self {
        self.request.engine.timeline = timings;
        self
    }
}
