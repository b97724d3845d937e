//! These need `chromium` and Graphviz's `dot` on PATH.

mod browser;
mod formats;
mod graphs;
mod pages;
mod sarif;
mod viewer;
