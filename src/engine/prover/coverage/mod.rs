//! Transition coverage: shows of each group of transitions that some run takes one of them, or that none does.
//!
//! A group is typically all the transitions for one message in the source. A reachability query for
//! each would take quadratic time, and could not unroll a million rounds. So the cheap methods come first:
//!
//! 1. [`slicing`] removes the variables that no branch depends on.
//! 2. [`exploration`] steers concrete [`runs`] into each branch, as in concolic testing. If much is left, a [`Probe`] follows.
//! 3. [`loops`] takes runs through many rounds at once, by [`acceleration`].
//! 4. [`queries`] asks the prover about what is left.
//!
//! [`marking`] records what they find. In `i := 0; loop { if i = 1000000 { a } else { b }; i := i + 1 }`,
//! exploration covers `b`, and acceleration covers `a`.
//!
//! A group is possible if a concrete run takes one of its transitions, or if that follows from the
//! absence of deadlock. It is impossible only if every one of its transitions is proved dead.

mod acceleration;
mod exploration;
mod long_runs;
mod loops;
mod marking;
mod queries;
mod runs;
mod slicing;

pub use long_runs::long_run;

use super::dominators::Dominators;
use super::probing::Probe;
use super::reachability::{Patience, Prover};
use super::system::{Location, System};
use crate::engine::logic::Variable;
use crate::engine::solve::{Solver, Stopwatch};
use long_runs::Accelerated;
use runs::{RunId, Runs};
use rustc_hash::FxHashSet;
use std::cell::OnceCell;

const PROBING_FOR_A_GROUP: usize = 3_000;

/// Whether some run takes a transition of a group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Possibility {
    Possible,
    Impossible,
    Unknown,
}

pub struct Coverage {
    /// The concrete runs so far, with the sliced system that they are runs of.
    runs: Runs,
    /// The number of the system's original transitions. Those added after them are accelerated loops.
    originals: usize,
    /// What each of those stands for.
    accelerated: Vec<Accelerated>,
    is_deadlock_free: bool,
    /// The transitions of each group, and the groups of each transition.
    groups: Vec<Vec<usize>>,
    groups_of: Vec<Vec<usize>>,

    /// For each group, whether one of its transitions is covered.
    is_possible: Vec<bool>,
    /// How many groups are not yet known to be possible.
    uncovered_groups: usize,
    /// For each transition, whether it is *covered*: some run is known to take it, though perhaps none of `runs`.
    is_covered: Vec<bool>,
    /// For each location, whether some run is known to reach it.
    is_reached: Vec<bool>,
    /// The transitions that no run takes.
    dead: FxHashSet<usize>,

    /// For each transition, whether it is *explored*: one of `runs` has taken it, and was continued from there.
    is_explored: Vec<bool>,
    explored_count: usize,
    /// For each location, one of `runs` that ends there.
    run_to: Vec<Option<RunId>>,
    /// For each location, how many runs have been steered into its branches.
    tries: Vec<usize>,
    /// For each location, its live variables. Only acceleration needs them.
    live: OnceCell<Vec<Vec<Variable>>>,
}

impl Coverage {
    /// Covers all that is cheap to cover. [`Coverage::decide`] does the rest, one group at a time.
    ///
    /// `system` is the prover's, but may lack guards that are known to hold on every run.
    /// `is_deadlock_free` promises that a run at a location with transitions can take one of them.
    pub fn new(prover: &mut Prover, system: &System, groups: Vec<Vec<usize>>, is_deadlock_free: bool) -> Coverage {
        let mut coverage =
            Coverage::empty(slicing::branching_slice(system, is_deadlock_free), groups, is_deadlock_free);
        coverage.logged_pass(prover, "concolic execution", |coverage, prover| {
            coverage.mark_reached(System::START);
            coverage.explore(Runs::EMPTY, prover.solver);
        });
        if coverage.has_many_uncovered_groups() {
            coverage.logged_pass(prover, "extreme inputs", |coverage, prover| coverage.probe(prover.solver));
        }
        if coverage.uncovered_groups > 0 {
            coverage.logged_pass(prover, "loop acceleration", |coverage, prover| coverage.walk_loops(prover.solver));
        }
        if coverage.has_many_uncovered_groups() {
            coverage.logged_pass(prover, "runs to the last branches", Coverage::cover_from_the_end);
        }
        coverage
    }

    /// Runs with extreme inputs go through many bands of a growing total at little cost.
    fn probe(&mut self, solver: &mut Solver) {
        let system = &self.runs.system;
        let mut probe = Probe::everywhere(system, &Dominators::new(system));
        probe.search(PROBING_FOR_A_GROUP * self.uncovered_groups, solver);
        probe.taken().for_each(|number| self.mark_covered(number));
    }

    /// Nothing is covered yet.
    fn empty(system: System, groups: Vec<Vec<usize>>, is_deadlock_free: bool) -> Coverage {
        let originals = system.transitions.len();
        let locations = system.locations();
        let mut groups_of = vec![Vec::new(); originals];
        for (group, members) in groups.iter().enumerate() {
            for &number in members {
                groups_of[number].push(group);
            }
        }
        Coverage {
            runs: Runs::new(system),
            accelerated: Vec::new(),
            originals,
            is_deadlock_free,
            is_possible: vec![false; groups.len()],
            uncovered_groups: groups.len(),
            groups,
            groups_of,
            is_covered: vec![false; originals],
            is_reached: vec![false; locations],
            dead: FxHashSet::default(),
            is_explored: vec![false; originals],
            explored_count: 0,
            run_to: vec![None; locations],
            tries: vec![0; locations],
            live: OnceCell::new(),
        }
    }

    /// Whether some run is known to reach the location.
    pub fn is_reached(&self, location: Location) -> bool {
        self.is_reached[location]
    }

    /// Whether some run takes a transition of the group. Asks the prover if that is not yet known.
    pub fn decide(&mut self, prover: &mut Prover, group: usize, patience: Patience) -> Possibility {
        // The pass or the query that covered the group has been logged.
        if self.is_possible[group] {
            return Possibility::Possible;
        }
        let stopwatch = Stopwatch::for_prover_query(prover.solver);
        let attempt = self.query_group(prover, group, patience).unwrap_or("earlier queries");
        let possibility = if self.is_possible[group] {
            Possibility::Possible
        } else if self.groups[group].iter().all(|number| self.dead.contains(number)) {
            Possibility::Impossible
        } else {
            Possibility::Unknown
        };
        let settled = match possibility {
            Possibility::Possible => Some(("possible", attempt)),
            Possibility::Impossible => Some(("impossible", attempt)),
            Possibility::Unknown => None,
        };
        stopwatch.log(prover.solver, format_args!("coverage of transitions {:?}", self.groups[group]), settled);
        possibility
    }

    /// Runs an attempt on all the uncovered groups at once, and logs how many it covered.
    fn logged_pass(&mut self, prover: &mut Prover, attempt: &str, pass: impl FnOnce(&mut Coverage, &mut Prover)) {
        let stopwatch = Stopwatch::for_prover_query(prover.solver);
        let uncovered = self.uncovered_groups;
        pass(self, prover);
        let covered = uncovered - self.uncovered_groups;
        let query = format_args!("coverage of {uncovered} groups");
        stopwatch.log(prover.solver, query, Some((format_args!("{covered} possible"), attempt)));
    }

    /// The transitions that leave the location, without the accelerated loops.
    fn originals_from(&self, location: Location) -> &[usize] {
        let outgoing = self.runs.system.outgoing(location);
        &outgoing[..outgoing.partition_point(|&number| number < self.originals)]
    }
}
