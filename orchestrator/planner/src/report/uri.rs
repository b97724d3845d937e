//! Paths as URIs, without asking the file system.

use std::path::{Component, Path, Prefix};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

/// A `file` URI for a path with a root, and otherwise a relative reference.
pub(super) fn of(path: &Path) -> String {
    let mut host = String::new();
    let mut segments = Vec::new();
    for component in path.components() {
        match component {
            Component::RootDir => {}
            Component::Prefix(prefix) => match prefix.kind() {
                Prefix::Disk(drive) | Prefix::VerbatimDisk(drive) => segments.push(format!("{}:", char::from(drive))),
                Prefix::UNC(server, share) | Prefix::VerbatimUNC(server, share) => {
                    host = encode(server.as_encoded_bytes());
                    segments.push(encode(share.as_encoded_bytes()));
                }
                Prefix::Verbatim(name) | Prefix::DeviceNS(name) => segments.push(encode(name.as_encoded_bytes())),
            },
            other => segments.push(encode(other.as_os_str().as_encoded_bytes())),
        }
    }
    if path.has_root() { format!("file://{host}/{}", segments.join("/")) } else { segments.join("/") }
}

fn encode(segment: &[u8]) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    percent_encode(segment, RESERVED).to_string()
}
