//! Existing CMake and Meson builds.
