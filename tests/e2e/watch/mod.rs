//! Watch mode, with real file events.
