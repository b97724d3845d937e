//! Rebuilds on every save.
