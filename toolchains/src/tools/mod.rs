//! One module per tool, each turning intents into that tool's arguments.

pub(crate) mod assembler;
pub(crate) mod gnu;
pub(crate) mod gnu_link;
pub(crate) mod hip;
pub(crate) mod icx;
pub(crate) mod msvc;
pub(crate) mod msvc_link;
pub(crate) mod nvcc;
pub(crate) mod openmp;
pub(crate) mod resource;
