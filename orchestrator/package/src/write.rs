//! Writes the files of an installed tree.

use std::io;
use std::path::Path;

use opforge_base::{Disk, RealDisk, link_to};

use crate::files::Content;
use crate::imports;

/// A file that is already right keeps its date. Any other is replaced at once, which a running program survives.
pub(crate) fn put(path: &Path, content: &Content, is_dropped: &dyn Fn(&str) -> bool) -> io::Result<()> {
    let bytes = match content {
        Content::Copy(from) => RealDisk.read(from.as_ref())?,
        Content::Image(from) => {
            let mut bytes = RealDisk.read(from.as_ref())?;
            imports::trim_run_path(&mut bytes, is_dropped);
            bytes
        }
        Content::Text(text) => text.clone().into_bytes(),
        Content::Link(file) if path.read_link().is_ok_and(|old| old == Path::new(file)) => return Ok(()),
        Content::Link(file) => return RealDisk.remove(path).and_then(|()| link_to(file, path)),
    };
    if path.is_symlink() || !RealDisk.read(path).is_ok_and(|old| old == bytes) {
        RealDisk.write(path, &bytes)?;
    }
    match content {
        Content::Copy(from) | Content::Image(from) if cfg!(unix) => {
            std::fs::set_permissions(path, from.metadata()?.permissions())
        }
        _ => Ok(()),
    }
}
