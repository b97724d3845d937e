//! Deletes what opforge made in a build directory, and nothing else.

use std::io;
use std::sync::Arc;

use opforge_base::RealDisk;
use opforge_engine::{Engine, Lock, PlainCommands};

use crate::configuration::locate;
use crate::error::{Error, ErrorKind};
use crate::ownership::Guard;
use crate::paths::{Paths, remove_in};
use crate::reporter::Reporter;
use crate::request::Request;

pub fn run(request: &Request) -> Result<(), Error> {
    let mut ignore = |_: &_| {};
    let mut reporter = Reporter::new(&mut ignore);
    let (_, _, paths) = reporter.require(ErrorKind::Usage, locate(request))?;
    reporter.require(ErrorKind::Failed, clean(&paths, request).map_err(Into::into))
}

fn clean(paths: &Paths, request: &Request) -> io::Result<()> {
    let (directory, private) = (paths.build_dir().into_std_path_buf(), paths.private("").into_std_path_buf());
    if !private.is_dir() || request.engine.dry_run {
        return Ok(());
    }
    let Some(_lock) = Lock::acquire(&private.join("lock"), &request.engine.cancel, || {})? else { return Ok(()) };
    let guard = Guard::open(paths, true)?;
    let mut engine = Engine::open(Arc::new(RealDisk), &private.join("state"))?;
    engine.remove_obsolete(&engine.graph(Arc::new(PlainCommands)), |path| path.starts_with(&directory))?;
    // Response files and the like are not in the state.
    remove_in(&directory.join("obj"), Paths::is_named_after_object)?;
    remove_in(&directory.join("link"), |name| {
        name.ends_with(".rsp") && guard.has_claimed(&directory.join("link").join(name))
    })?;
    // Another build may be waiting on the lock, so its file stays.
    remove_in(&private, |name| name != "lock")?;
    remove_in(&directory, |name| name == "timings.json" && guard.has_claimed(&directory.join(name)))?;
    paths.sweep();
    for name in ["bin", "lib", "link", "obj"] {
        let _ = std::fs::remove_dir(directory.join(name));
    }
    guard.release_all()
}
