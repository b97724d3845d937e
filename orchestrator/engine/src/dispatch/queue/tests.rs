use super::*;

fn measured(seconds: u64, memory: u64) -> Demand {
    let time = Duration::from_secs(seconds);
    Demand { time, chain: time, measured: Some((memory, 1)), most_threads: 1, ..Demand::default() }
}

fn queue(budget: u64, slots: usize, demands: &[Demand]) -> Queue {
    let mut queue = Queue::new(budget, false, slots);
    for (id, demand) in (0..).zip(demands) {
        queue.push(TaskId(id), *demand);
    }
    queue
}

/// What starts, with its threads.
fn admit(queue: &mut Queue, seconds: u64) -> Vec<(u32, usize)> {
    let mut free = queue.slots - queue.running.iter().map(|running| running.threads).sum::<usize>();
    let started = queue.admit(Duration::from_secs(seconds), || free.checked_sub(1).map(|rest| free = rest).is_some());
    started.into_iter().map(|(id, threads)| (id.0, threads)).collect()
}

#[test]
fn the_longest_chain_starts_first() {
    let chained = Demand { chain: Duration::from_secs(9), ..measured(1, 1) };
    assert_eq!(admit(&mut queue(100, 2, &[measured(2, 1), measured(5, 1), chained]), 0), [(2, 1), (1, 1)]);
}

#[test]
fn a_light_action_passes_a_heavy_one_only_if_that_does_not_delay_it() {
    let late = |demand| Demand { chain: Duration::ZERO, ..demand };
    let demands = [measured(10, 60), measured(9, 90), late(measured(20, 20)), late(measured(5, 20))];
    let first = Demand { chain: Duration::from_secs(99), ..demands[0] };
    let mut queue = queue(100, 4, &[first, demands[1], demands[2], demands[3]]);
    assert_eq!(admit(&mut queue, 0), [(0, 1), (3, 1)]);
}

#[test]
fn one_larger_than_the_budget_runs_alone() {
    let mut queue = queue(100, 4, &[measured(9, 500), measured(1, 1)]);
    assert_eq!(admit(&mut queue, 0), [(0, 1)]);
    queue.finish(TaskId(0), 500);
    assert_eq!(admit(&mut queue, 9), [(1, 1)]);
}

#[test]
fn a_guess_rises_with_what_its_kind_took_and_falls_only_with_headroom() {
    for (peak, has_headroom, then_at_once) in [(1, false, 4), (50, false, 2), (1, true, 8), (12, true, 5)] {
        let mut queue = queue(100, 8, &[Demand { guess: 25, measured: None, ..measured(1, 0) }; 12]);
        queue.has_headroom = has_headroom;
        let started = admit(&mut queue, 0);
        assert_eq!(started.len(), 4);
        for (id, _) in started {
            queue.finish(TaskId(id), peak);
        }
        assert_eq!(admit(&mut queue, 1).len(), then_at_once);
    }
}

#[test]
fn the_youngest_is_evicted_and_comes_back_when_it_fits() {
    let mut queue = queue(100, 4, &[measured(2, 10), measured(1, 10)]);
    admit(&mut queue, 0);
    assert_eq!(queue.measure(&[(TaskId(0), 60), (TaskId(1), 40)]), []);
    assert_eq!(queue.measure(&[(TaskId(0), 150), (TaskId(1), 40)]), [TaskId(1)]);
    let evicted = queue.finish(TaskId(1), 40).unwrap();
    queue.postpone(&evicted, 40);
    assert_eq!(admit(&mut queue, 1), []);
    queue.finish(TaskId(0), 150);
    assert_eq!(admit(&mut queue, 2), [(1, 1)]);
}

#[test]
fn one_that_was_killed_waits_for_the_rest_and_keeps_them_out() {
    let mut queue = queue(100, 2, &[measured(3, 1), measured(2, 1), measured(1, 1)]);
    admit(&mut queue, 0);
    let killed = queue.finish(TaskId(1), 1).unwrap();
    queue.postpone(&killed, 1);
    assert_eq!(admit(&mut queue, 1), []);
    queue.finish(TaskId(0), 1);
    assert_eq!(admit(&mut queue, 3), [(1, 1)]);
    assert_eq!(admit(&mut queue, 4), []);
}

#[test]
fn only_idle_slots_become_threads_and_each_needs_its_memory() {
    let threaded = Demand { most_threads: 4, ..measured(1, 10) };
    assert_eq!(admit(&mut queue(100, 2, &[threaded; 3]), 0), [(0, 1), (1, 1)]);
    assert_eq!(admit(&mut queue(100, 5, &[threaded; 2]), 0), [(0, 3), (1, 2)]);
    assert_eq!(admit(&mut queue(100, 9, &[threaded]), 0), [(0, 4)]);
    assert_eq!(admit(&mut queue(25, 9, &[threaded]), 0), [(0, 2)]);
}
