//! The manifest's generators.
