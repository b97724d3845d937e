//! opforge as a library.
