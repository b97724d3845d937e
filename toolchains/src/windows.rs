//! Finds tools on Windows, with no developer prompt.

use camino::Utf8Path;

use crate::target::Target;
use crate::tool::Tool;

/// cl with the variables that a developer prompt would set.
pub(crate) fn visual_studio(target: Target) -> Option<Tool> {
    let found = cc::windows_registry::find_tool(&target.triple(), "cl.exe").filter(|_| cfg!(windows))?;
    let settings = found.get_envs().filter_map(|(name, value)| Some((name.to_str()?.to_uppercase(), value.to_owned())));
    Some(Tool { settings: settings.collect(), ..Tool::new(Utf8Path::from_path(found.path())?.to_owned()) })
}
