//! A diagnostic as a stored graph keeps it. The public types have no serde traits, which would become part of the API.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Diagnostic, Severity};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredDiagnostic(#[serde(with = "Fields")] pub Diagnostic);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Diagnostic")]
struct Fields {
    code: String,
    #[serde(with = "opforge_base::StoredSeverity")]
    severity: Severity,
    message: String,
    libraries: Vec<String>,
    symbol: Option<String>,
    file: Option<PathBuf>,
    line: Option<u32>,
    notes: Vec<String>,
    help: Option<String>,
    excerpt: Option<(String, Range<usize>)>,
    identifier: Option<String>,
}
