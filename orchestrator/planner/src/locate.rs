//! The text of a build's manifest.

use std::path::Path;

use opforge_manifests::Document;

use crate::diagnostic::{Diagnostic, Failure, Fallible};
use crate::request::Request;
use opforge_base::paths::normalise;

pub(crate) fn document(request: &Request) -> Fallible<Document> {
    let manifest = &request.manifest;
    if let Some(description) = &request.description {
        return description.document(&normalise(&Path::new(".").join(manifest))?);
    }
    let path = if manifest.is_dir() { manifest.join("opforge.toml") } else { manifest.to_owned() };
    // A manifest that is a link belongs to the folder that the link is in.
    let folder = normalise(path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")))?;
    let path = folder.join(path.file_name().unwrap_or_default().to_string_lossy().as_ref());
    Document::read(&path).map_err(|problem| Box::new(Failure(Diagnostic::of_problem(problem, None))))
}
