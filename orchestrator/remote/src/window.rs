//! Submits actions only as fast as the server starts them.
//!
//! An action holds a call open while it waits in the server's queue. BuildGrid counts those calls and its workers'
//! against one limit, and a worker that is refused gives up. So a client must not find that limit by running into it.

use std::sync::Mutex;

use opforge_base::lock;

use crate::POLL;

/// How many more actions may wait than have started. With free workers, the number in flight doubles each round.
const LEAD: usize = 3;

#[derive(Default)]
pub(crate) struct Window(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    waiting: usize,
    started: usize,
}

/// One action's place, from its upload to its end.
pub(crate) struct Place<'a> {
    window: &'a Window,
    has_started: bool,
}

impl Window {
    pub(crate) async fn enter(&self) -> Place<'_> {
        loop {
            if let Some(place) = self.try_enter() {
                return place;
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn try_enter(&self) -> Option<Place<'_>> {
        let mut counts = lock(&self.0);
        if counts.waiting >= LEAD + counts.started {
            return None;
        }
        counts.waiting += 1;
        Some(Place { window: self, has_started: false })
    }
}

impl Place<'_> {
    pub(crate) fn mark_started(&mut self) {
        if !std::mem::replace(&mut self.has_started, true) {
            let mut counts = lock(&self.window.0);
            counts.waiting -= 1;
            counts.started += 1;
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut counts = lock(&self.window.0);
        if self.has_started { counts.started -= 1 } else { counts.waiting -= 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_actions_in_flight_follow_the_workers_that_take_them() {
        for (workers, expected) in [(0, [3, 3, 3, 3]), (1, [3, 5, 5, 5]), (100, [3, 9, 21, 45])] {
            let window = Window::default();
            let mut places = Vec::new();
            let rounds = expected.map(|_| {
                places.extend(std::iter::from_fn(|| window.try_enter()));
                for place in places.iter_mut().take(workers) {
                    place.mark_started();
                }
                places.len()
            });
            assert_eq!(rounds, expected);
            places.clear();
            assert_eq!(std::iter::from_fn(|| window.try_enter()).collect::<Vec<_>>().len(), LEAD);
        }
    }
}
