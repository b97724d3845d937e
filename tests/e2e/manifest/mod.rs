//! The manifest's imports, generators, flags and toolchains.
