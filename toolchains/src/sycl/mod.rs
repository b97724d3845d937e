//! The stages of icpx's driver, for a compile and for a device link.
//!
//! The driver lists its commands when it is given `-###`. They are run as it lists them, with lasting names for their
//! temporary files. Intel does not support that, so the caller must first see that the stages and the driver make the
//! same of a [probe](PROBE).

mod compile;
mod groups;
mod link;
mod ocloc;
mod plan;
mod precompile;
mod probe;
mod zebin;

pub use compile::{CompileStages, Integration};
pub use groups::link_groups;
pub use link::{FatBinary, Group, Image, ImageTable, LinkStages};
pub use ocloc::assemble_fat_binary;
pub use precompile::SyclPrecompilation;
pub use probe::{PROBE, have_same_code};
