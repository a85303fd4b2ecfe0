//! Asks the prover about the transitions that concrete runs have not covered.
//!
//! A transition is taken by some run exactly if its guard is reachable at its source. This is the only
//! part of coverage that can prove a transition dead.

use super::Coverage;
use crate::engine::graph::reachable;
use crate::engine::logic::Term;
use crate::engine::prover::reachability::{FAR_FACTS, NEAR_FACTS, Patience, Prover, Reach};
use crate::engine::prover::system::{Location, System};
use crate::engine::prover::unrolling::Bounded;
use crate::engine::solve::{Effort, Solver};

/// With more uncovered groups than this, the prover starts from the last.
const MANY_GROUPS: usize = 8;
/// The depths to which the system with accelerated loops is unrolled.
const ACCELERATED_ROUNDS: [usize; 2] = [3, 12];
/// How many transitions of one group get the prover's full patience.
const MOST_HARD_QUERIES: usize = 2;

impl Coverage {
    /// Tries to cover one transition of the group, or to prove them all dead. Returns the name of the
    /// last attempt that settled a transition.
    pub(super) fn query_group(
        &mut self,
        prover: &mut Prover,
        group: usize,
        patience: Patience,
    ) -> Option<&'static str> {
        let members = self.groups[group].clone();
        let mut last_attempt = None;
        // One covered transition is enough, so all get the cheap attempts before any gets the costly one.
        for &number in &members {
            if !self.is_possible[group] && !self.dead.contains(&number) {
                last_attempt = self.settle_cheaply(prover, number).or(last_attempt);
            }
        }
        let mut hard_queries = if patience == Patience::Full { MOST_HARD_QUERIES } else { 0 };
        for &number in &members {
            if hard_queries > 0 && !self.is_possible[group] && !self.dead.contains(&number) {
                hard_queries -= 1;
                if self.ask(prover, number, Patience::Full) {
                    last_attempt = Some("a full reachability query");
                }
            }
        }
        last_attempt
    }

    pub(super) fn has_many_uncovered_groups(&self) -> bool {
        self.uncovered_groups > MANY_GROUPS
    }

    /// Asks for runs to the last uncovered branches, for as long as each run covers many groups. A run
    /// to a late branch often passes through, or close to, many earlier ones.
    pub(super) fn cover_from_the_end(&mut self, prover: &mut Prover) {
        while self.has_many_uncovered_groups() {
            let is_on_frontier =
                |&number: &usize| self.is_wanted(number) && self.is_reached[self.runs.system.transitions[number].from];
            let Some(last) = (0..self.originals).rfind(is_on_frontier) else { return };
            let before = self.uncovered_groups;
            self.ask(prover, last, Patience::Little);
            if before - self.uncovered_groups < MANY_GROUPS {
                return;
            }
        }
    }

    /// Tries to cover the transition or to prove it dead. Returns the name of the attempt that did.
    fn settle_cheaply(&mut self, prover: &mut Prover, number: usize) -> Option<&'static str> {
        let transition = prover.system.transitions[number].clone();
        if self.is_behind_dead_transitions(transition.from) {
            self.dead.insert(number);
            Some("earlier dead transitions")
        } else if prover.refutes_by_slices(transition.from, &transition.guard, NEAR_FACTS) {
            self.dead.insert(number);
            Some("an unsatisfiable slice")
        } else if self.is_possible_by_slice(prover, transition.from, &transition.guard) {
            self.mark_covered(number);
            Some("a satisfiable slice")
        } else if self.ask(prover, number, Patience::Little) {
            Some("a brief reachability query")
        } else {
            let uncovered = self.uncovered_groups;
            self.search_accelerated(prover.solver, number, Effort::USUAL);
            (self.uncovered_groups < uncovered).then_some("unrolling with accelerated loops")
        }
    }

    /// Whether every path to the location has a dead transition.
    fn is_behind_dead_transitions(&self, location: Location) -> bool {
        let successors = |&source: &Location| {
            let alive = self.originals_from(source).iter().filter(|number| !self.dead.contains(number));
            alive.map(|&number| self.runs.system.transitions[number].to)
        };
        !self.is_reached[location] && !reachable([System::START], successors).contains(&location)
    }

    /// Whether a slice shows that some run satisfies the guard at the location.
    ///
    /// A satisfiable slice is usually no evidence, since it leaves facts out. Here the slice includes
    /// the conditions of all the branches that lead to the location, and all that those depend on. It
    /// leaves out only steps that every run takes. With no deadlock, those can be taken whatever
    /// values the slice chooses.
    fn is_possible_by_slice(&self, prover: &mut Prover, location: Location, guard: &Term) -> bool {
        let (encoding, knowledge, solver) = prover.parts();
        let tree = &encoding.tree;
        if !self.is_deadlock_free || !self.is_reached[tree.cut[location]] {
            return false;
        }
        let dominators = std::iter::successors(Some(location), |&dominator| tree.parent[dominator]);
        let branches = dominators.filter(|&dominator| !tree.inevitable[dominator]);
        let branch_conditions = Term::all(branches.map(|branch| encoding.facts[branch].clone()));
        let goal = encoding.at(location, guard).and(&branch_conditions);
        let slice = knowledge.slice(encoding, location, &goal, FAR_FACTS[FAR_FACTS.len() - 1]);
        // Values from before the cut are only over-approximated, so the slice must not depend on any.
        slice.complete && !slice.crosses_cut && solver.is_satisfiable(&slice.formula)
    }

    /// Makes a reachability query for the transition. Returns whether that settled it.
    fn ask(&mut self, prover: &mut Prover, number: usize, patience: Patience) -> bool {
        let transition = prover.system.transitions[number].clone();
        match prover.reach(transition.from, &transition.guard, patience) {
            Reach::Never => drop(self.dead.insert(number)),
            Reach::Run(witness) => {
                self.mark_covered(number);
                self.adopt(&witness.steps, number, prover.solver);
            }
            Reach::Unknown => return false,
        }
        true
    }

    /// Bounded model checking, with the accelerated loops as further transitions.
    pub(super) fn search_accelerated(&mut self, solver: &mut Solver, number: usize, effort: Effort) {
        if self.runs.system.transitions.len() == self.originals {
            return;
        }
        let system = self.runs.system.clone();
        let transition = system.transitions[number].clone();
        let mut prover = Prover::new(solver, || system, Vec::new());
        let found = ACCELERATED_ROUNDS.into_iter().find_map(|rounds| {
            match prover.unroll(transition.from, &transition.guard, (0, rounds), effort) {
                Bounded::Run(steps) => Some(steps),
                _ => None,
            }
        });
        drop(prover);
        if let Some(steps) = found {
            self.adopt(&steps, number, solver);
        }
    }
}
