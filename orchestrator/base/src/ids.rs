//! Typed indices, so that the compiler tells the numbers of one table from another's.

use serde::{Deserialize, Serialize};
use typed_index_collections::TiVec;

/// Defines an index for a [`TiVec`].
#[macro_export]
macro_rules! id {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident;) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        $visibility struct $name(u32);

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> Self {
                id.0 as Self
            }
        }
    };
}

id! {
    /// A library, executable or import, as a node of the graph of dependencies.
    pub struct NodeId;
}

pub type ByNode<T> = TiVec<NodeId, T>;
