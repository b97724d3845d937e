//! `device-symbol`: device code that calls into another shared library, which no device link reaches.

use opforge_base::group;

use super::Users;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::resolution::{Bound, Resolution};

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let crossing = resolution.uses.iter().filter(|found| found.reference.device).filter_map(|found| {
        let site = match &found.binding {
            Bound::Missing(elsewhere) => *elsewhere.first()?,
            _ => found.provider()?,
        };
        Some(((site.unit, &found.reference.name), found))
    });
    let describe = |((provider, _), uses)| {
        let users = Users { resolution, uses };
        let (subject, symbol, name) = (users.subject(), users.symbol(), resolution.name(provider));
        let message =
            format!("{subject} `{symbol}` from `{name}` in device code, which cannot call into another shared library");
        let help = "define it in a header, or in a static or object library that each user depends on".to_owned();
        users.diagnostic(Code::DeviceSymbol, Severity::Error, message, help, &[provider])
    };
    group(crossing).into_iter().map(describe).collect()
}
