//! The languages of sources.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Language {
    C,
    #[default]
    Cxx,
    Sycl,
    Cuda,
    Hip,
}
