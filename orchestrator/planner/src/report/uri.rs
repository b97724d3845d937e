//! Paths as URIs, without asking the file system.

use std::path::{Component, Path, PathBuf, Prefix};

/// Without `.` and `..`, which SARIF forbids in a `file` URI.
pub(super) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match (component, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = normal.pop(),
            _ => normal.push(component),
        }
    }
    normal
}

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
    let encode = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    segment.iter().map(encode).collect()
}
