//! Limits the calls in flight, once a server has said that it is busy.
//!
//! The limit may be shared with its workers and other clients, so this client goes on with half of what it had.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use opforge_base::lock;

use crate::POLL;

/// The limit rises by one call in this time.
const RECOVERY: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct Throttle(Mutex<State>);

#[derive(Default)]
struct State {
    in_flight: usize,
    /// The limit at the last refusal, and its time.
    lowered: Option<(usize, Instant)>,
}

/// One call in flight.
pub(crate) struct Permit<'a>(Option<&'a Throttle>);

impl State {
    fn limit(&self, now: Instant) -> usize {
        let Some((limit, since)) = self.lowered else { return usize::MAX };
        limit + (now.duration_since(since).as_secs() / RECOVERY.as_secs()) as usize
    }
}

impl Throttle {
    pub(crate) async fn acquire(&self) -> Permit<'_> {
        loop {
            if let Some(permit) = self.try_acquire(Instant::now()) {
                return permit;
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn try_acquire(&self, now: Instant) -> Option<Permit<'_>> {
        let mut state = lock(&self.0);
        if state.in_flight >= state.limit(now) {
            return None;
        }
        state.in_flight += 1;
        Some(Permit(Some(self)))
    }

    /// The server has refused a call, which is no longer in flight.
    pub(crate) fn back_off(&self, now: Instant) {
        let mut state = lock(&self.0);
        let limit = state.limit(now).min(state.in_flight / 2).max(1);
        state.lowered = Some((limit, now));
    }

    /// Keeps the limit from rising, since more calls would only lengthen the server's queue.
    pub(crate) fn hold(&self, now: Instant) {
        let mut state = lock(&self.0);
        if state.lowered.is_some() {
            state.lowered = Some((state.limit(now), now));
        }
    }
}

impl Permit<'_> {
    /// Gives it up if more calls are in flight than are now allowed. The caller must then end its call.
    pub(crate) fn release_if_over_limit(&mut self, now: Instant) -> bool {
        let Some(throttle) = self.0 else { return true };
        let mut state = lock(&throttle.0);
        if state.in_flight <= state.limit(now) {
            return false;
        }
        state.in_flight -= 1;
        self.0 = None;
        true
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        if let Some(throttle) = self.0 {
            lock(&throttle.0).in_flight -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_halves_the_calls_and_time_brings_them_back() {
        let (throttle, start) = (Throttle::default(), Instant::now());
        let mut permits: Vec<Permit<'_>> = (0..10).map(|_| throttle.try_acquire(start).unwrap()).collect();
        throttle.back_off(start);
        permits.retain_mut(|permit| !permit.release_if_over_limit(start));
        assert_eq!(permits.len(), 5);
        assert!(throttle.try_acquire(start).is_none());

        permits.extend(std::iter::from_fn(|| throttle.try_acquire(start + 2 * RECOVERY)));
        assert_eq!(permits.len(), 7);

        throttle.hold(start + 5 * RECOVERY / 2);
        assert!(throttle.try_acquire(start + 3 * RECOVERY).is_none());
    }

    #[test]
    fn one_call_is_always_allowed() {
        let (throttle, now) = (Throttle::default(), Instant::now());
        throttle.back_off(now);
        let mut only = throttle.try_acquire(now).unwrap();
        assert!(!only.release_if_over_limit(now) && throttle.try_acquire(now).is_none());
        drop(only);
        assert!(throttle.try_acquire(now).is_some());
    }
}
