//! Failures that were reported in public.
