//! The graph's formats and page, and the diagnostics' pages.

mod browser;
mod formats;
mod graphs;
mod pages;
mod viewer;
