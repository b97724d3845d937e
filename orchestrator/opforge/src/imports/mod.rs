//! Prebuilt libraries.
