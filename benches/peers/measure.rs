//! Repeats the workloads of one row and takes their medians.

use std::io;

use itertools::Itertools;

use crate::launcher::{Cost, Ending, launch};
use crate::workload::{Job, Workload};

const MOST_RUNS: usize = 101;

/// A workload is not repeated once it has used this much, so a slow one runs once.
const BUDGET_SECONDS: f64 = 3.0;

#[derive(Clone, Copy)]
pub enum Outcome {
    Finished(Cost),
    /// The cost so far, which is a lower bound.
    TimedOut(Cost),
    /// The reason has gone to standard error.
    Wrong,
    Skipped(&'static str),
}

/// The workloads take turns, so that a change in the machine's load falls on all of them.
pub fn measure(workloads: &[Workload]) -> io::Result<Vec<Outcome>> {
    let mut samples = vec![Vec::new(); workloads.len()];
    let mut outcomes = vec![None; workloads.len()];
    while outcomes.iter().any(Option::is_none) {
        for ((workload, samples), outcome) in workloads.iter().zip(&mut samples).zip(&mut outcomes) {
            if outcome.is_none() {
                *outcome = take_turn(workload, samples)?;
            }
        }
    }
    Ok(outcomes.into_iter().flatten().collect())
}

/// Adds a sample, and gives the outcome once no more are wanted.
fn take_turn(workload: &Workload, samples: &mut Vec<Cost>) -> io::Result<Option<Outcome>> {
    let outcome = match workload {
        Workload::Jobs(jobs) => run_all(jobs)?,
        Workload::Skipped(reason) => Outcome::Skipped(reason),
    };
    let Outcome::Finished(cost) = outcome else { return Ok(Some(outcome)) };
    samples.push(cost);
    let spent: f64 = samples.iter().map(|cost| cost.seconds).sum();
    Ok((samples.len() == MOST_RUNS || spent >= BUDGET_SECONDS).then(|| {
        Outcome::Finished(Cost {
            seconds: median(samples, |cost| cost.seconds),
            bytes: median(samples, |cost| cost.bytes),
        })
    }))
}

fn run_all(jobs: &[Job]) -> io::Result<Outcome> {
    let mut total = Cost::default();
    for job in jobs {
        let (cost, ending) = launch(job)?;
        total = Cost { seconds: total.seconds + cost.seconds, bytes: total.bytes.max(cost.bytes) };
        let Some(ending) = ending else { return Ok(Outcome::TimedOut(total)) };
        if let Some(fault) = fault(job, &ending) {
            let arguments = job.arguments.iter().map(|argument| argument.display()).join(" ");
            eprintln!("{} {arguments}: {fault}", job.program.display());
            return Ok(Outcome::Wrong);
        }
    }
    Ok(Outcome::Finished(total))
}

fn fault(job: &Job, Ending { status, output }: &Ending) -> Option<String> {
    if status.code() != Some(job.expected_status) {
        return Some(format!("{status}, expected {}", job.expected_status));
    }
    let missing = job.expected_output.as_ref().filter(|&text| !output.contains(text))?;
    Some(format!("expected {missing:?} in this output:\n{output}"))
}

fn median(samples: &[Cost], figure: fn(&Cost) -> f64) -> f64 {
    let sorted = samples.iter().map(figure).sorted_by(f64::total_cmp).collect_vec();
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}
