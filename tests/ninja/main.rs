//! The ninja drop-in, beside ninja.
