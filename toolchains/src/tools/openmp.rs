//! One OpenMP runtime for code from several compilers.
//!
//! With two, a loop of one compiler's would not know the team that the other's had started. Intel's runtime also has
//! the entry points of gcc's, clang's and Microsoft's, so it serves all.

use camino::Utf8Path;
use opforge_base::{Abi, Target};

use super::gnu_link;
use crate::link_flags::is_openmp;
use crate::probed_paths::track;
use crate::tool::words;

/// Makes a link with these `arguments` take the runtime of the Intel compiler in `root`, and no other.
pub(crate) fn use_intels(root: &Utf8Path, target: Target, arguments: &mut Vec<String>) {
    let directory = root.join("lib");
    if target.abi == Abi::Msvc {
        let others = ["vcomp", "vcompd", "libomp"].map(|name| format!("/NODEFAULTLIB:{name}"));
        arguments.extend(words![format!("/LIBPATH:{directory}"), "libiomp5md.lib"].into_iter().chain(others));
        return;
    }
    arguments.retain(|flag| !is_openmp(flag) && flag != "-lgomp" && flag != "-lomp");
    // Some installations keep it apart, in a directory of LIBRARY_PATH.
    let library = directory.join("libiomp5.so");
    let library = if track(&library).exists() { library.into_string() } else { "-liomp5".to_owned() };
    arguments.extend(gnu_link::as_needed([library]));
}
