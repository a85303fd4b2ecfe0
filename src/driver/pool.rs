//! Runs jobs on all cores, gives their results in order, and holds each to its time.
//!
//! Z3 does not always stop when asked, so a job that overstays is left behind on its thread.

use crate::limits::STACK_BYTES;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// Time for a job that has noticed its deadline to say what it found so far.
const GRACE: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lost {
    Overdue,
    Crashed,
}

enum Event<Output> {
    Started(Instant),
    Provisional(Output),
    Finished(Result<Output, Lost>),
}

/// Calls `work` for each number below `count`, and `deliver` with each result in that order.
/// A job may hand in a provisional result, which stands if it gives no other.
pub fn run<Output: Send + 'static>(
    count: usize,
    timeout: Duration,
    work: impl Fn(usize, &dyn Fn(Output)) -> Output + Send + Sync + 'static,
    mut deliver: impl FnMut(usize, Result<Output, Lost>),
) -> std::io::Result<()> {
    let (work, next, (sender, events)) = (Arc::new(work), Arc::new(AtomicUsize::new(0)), mpsc::channel());
    let hire = || {
        let (work, next, sender) = (work.clone(), next.clone(), sender.clone());
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            for job in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&job| job < count) {
                sender.send((job, Event::Started(Instant::now()))).ok();
                let hand_in = |output| _ = sender.send((job, Event::Provisional(output)));
                let outcome = catch_unwind(AssertUnwindSafe(|| work(job, &hand_in))).map_err(|_| Lost::Crashed);
                sender.send((job, Event::Finished(outcome))).ok();
            }
        })
    };
    let cores = if count > 1 { std::thread::available_parallelism().map_or(1, usize::from) } else { 1 };
    hire()?;
    // Where memory is too tight for more stacks, fewer workers do.
    (1..cores.min(count)).for_each(|_| drop(hire()));
    let (mut deadlines, mut finished, mut delivered) = (BTreeMap::<usize, Instant>::new(), BTreeMap::new(), 0);
    let mut provisional = BTreeMap::new();
    while delivered < count {
        let soonest = deadlines.iter().map(|(&job, &deadline)| (deadline, job)).min();
        let wait = soonest.map_or(timeout + GRACE, |(deadline, _)| deadline.saturating_duration_since(Instant::now()));
        match (events.recv_timeout(wait), soonest) {
            (Ok((job, Event::Started(at))), _) => drop(deadlines.insert(job, at + timeout + GRACE)),
            (Ok((job, Event::Provisional(output))), _) => drop(provisional.insert(job, output)),
            (Ok((job, Event::Finished(outcome))), _) => finished.extend(deadlines.remove(&job).map(|_| (job, outcome))),
            (Err(_), Some((_, job))) => {
                deadlines.remove(&job);
                finished.insert(job, Err(Lost::Overdue));
                if next.load(Ordering::Relaxed) < count {
                    hire()?;
                }
            }
            (Err(_), None) => {}
        }
        while let Some(outcome) = finished.remove(&delivered) {
            let fallback = provisional.remove(&delivered);
            deliver(delivered, outcome.or_else(|lost| fallback.ok_or(lost)));
            delivered += 1;
        }
    }
    Ok(())
}

impl super::Report {
    /// The report for a file whose job gave none. It is undecided, never proved.
    pub(crate) fn lost(path: std::path::PathBuf, lost: Lost) -> super::Report {
        use crate::diagnostic::{Code, Diagnostic};
        let diagnostic = match lost {
            Lost::Overdue => crate::limits::out_of_time(Default::default()),
            Lost::Crashed => Diagnostic::warning(
                Code::Undecided,
                Default::default(),
                "scribble-check failed on this file, which is a bug in it",
            ),
        };
        super::Report::without_text(path, diagnostic)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_hangs_or_panics_does_not_hide_the_others() {
        let work = |job: usize, hand_in: &dyn Fn(usize)| {
            if job == 3 {
                hand_in(30);
            }
            if job == 0 || job == 3 {
                std::thread::sleep(Duration::MAX);
            }
            assert_ne!(job, 1, "this job is meant to fail");
            job
        };
        let mut results = Vec::new();
        run(4, Duration::from_secs(2), work, |_, outcome| results.push(outcome)).unwrap();
        assert_eq!(results, [Err(Lost::Overdue), Err(Lost::Crashed), Ok(2), Ok(30)]);
    }
}
