//! The graph's formats and page, SARIF, and the diagnostics' pages.

mod browser;
mod formats;
mod graphs;
mod pages;
mod sarif;
mod viewer;
