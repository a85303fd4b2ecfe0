//! Runs invariant inference on demand, and no more often than it can find something new.
//!
//! The algorithms are in [`invariants`], [`equalities`], [`congruences`] and [`polynomials`]. Their results stay in the prover's
//! knowledge, where every later query uses them.

use super::{MEDIUM_SLICE, Prover};
use crate::engine::logic::{Term, Valuation, Value, Variable};
use crate::engine::prover::probing::Probe;
use crate::engine::prover::system::{Location, Step, System, Transition};
use crate::engine::prover::{congruences, equalities, invariants, polynomials};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Each probe heads for its own condition, so a later one may see what an earlier one did not.
const MOST_PROBES_GUESSED_FROM: usize = 2;

/// With more, the false ones are first weeded out by concrete runs.
const FEW_CANDIDATES: usize = 40;
const SAMPLING_FOR_A_CANDIDATE: usize = 100;

const STEPS_OF_AN_EXAMPLE: usize = 300;

/// Drops the candidates that are false on the run which begins with these values, and then has no choice.
fn keep_true_on_run(system: &System, mut chosen: Vec<Value>, candidates: &mut invariants::Candidates) {
    let (mut location, mut values) = (System::START, Valuation::default());
    for _ in 0..STEPS_OF_AN_EXAMPLE {
        let chosen = std::mem::take(&mut chosen);
        let is_taken =
            |&&transition: &&usize| system.take(&Step { transition, chosen: chosen.clone() }, &mut values).is_some();
        let Some(&taken) = system.outgoing(location).iter().find(is_taken) else { return };
        let transition = &system.transitions[taken];
        if transition.to == location && transition.assignments.is_empty() {
            return;
        }
        location = transition.to;
        for (_, guesses) in candidates.iter_mut().filter(|(cut, _)| *cut == location) {
            guesses.retain(|guess| values.satisfies(guess));
        }
    }
}

impl Prover<'_> {
    /// For each loop head, conditions that hold whenever a run is there.
    pub fn loop_invariants(&mut self) -> FxHashMap<Location, Vec<Term>> {
        self.guess_invariants();
        self.memory.knowledge.invariants.clone()
    }

    /// Over-approximates the values that the variables can have at the location.
    ///
    /// Returns a formula, and for each variable the fresh symbol that stands for its value in the formula.
    pub fn describe(&mut self, location: Location, variables: &[Variable]) -> (Term, Vec<Term>) {
        let (encoding, ..) = self.parts();
        let live_before = encoding.entry_symbols.len();
        let values: Vec<Term> = variables.iter().map(|&variable| encoding.value(location, variable)).collect();
        // Invariants are guessed only for live variables, and reading these may have made more of them live.
        if encoding.entry_symbols.len() > live_before {
            self.memory.has_guessed_invariants = false;
        }
        self.guess_invariants();
        let symbols: Vec<Term> = values.iter().map(|value| Variable::fresh(value.sort()).term()).collect();
        let equations = Term::all(symbols.iter().zip(&values).map(|(symbol, value)| symbol.equals(value)));
        let (encoding, knowledge, _) = self.parts();
        let slice = knowledge.slice(encoding, location, &equations, MEDIUM_SLICE);
        (slice.formula, symbols)
    }

    /// Runs Houdini unless its results are up to date. Returns whether it ran.
    pub(super) fn guess_invariants(&mut self) -> bool {
        if self.memory.has_guessed_invariants {
            return false;
        }
        self.memory.has_guessed_invariants = true;
        let written = self.memory.written_invariants.clone();
        let labels = self.memory.labels.clone();
        let examples = self.memory.examples.clone();
        let expects_copies = std::mem::take(&mut self.memory.expects_copies);
        let (encoding, knowledge, solver) = self.parts();
        if expects_copies {
            equalities::infer(encoding, knowledge, solver);
        }
        let mut candidates = invariants::candidates(encoding, &written, &labels);
        examples.into_iter().for_each(|inputs| keep_true_on_run(&encoding.system, inputs, &mut candidates));
        let count: usize = candidates.iter().map(|(_, guesses)| guesses.len()).sum();
        if count > FEW_CANDIDATES {
            let mut probe = Probe::everywhere(&encoding.system, &encoding.tree);
            probe.search(SAMPLING_FOR_A_CANDIDATE * count, solver);
            candidates.iter_mut().for_each(|(cut, guesses)| probe.keep_true(*cut, guesses));
        }
        invariants::keep_inductive(encoding, knowledge, solver, candidates, false);
        true
    }

    /// Adds the polynomial equalities that are inductive, if the condition or a step multiplies variables. Returns
    /// whether it looked for them.
    pub(super) fn guess_polynomials(&mut self, condition: &Term) -> bool {
        let is_linear = |transition: &Transition| {
            transition.guard.is_linear() && transition.assignments.iter().all(|(_, value)| value.is_linear())
        };
        if self.memory.has_guessed_polynomials
            || (condition.is_linear() && self.system.transitions.iter().all(is_linear))
        {
            return false;
        }
        self.memory.has_guessed_polynomials = true;
        let (encoding, knowledge, solver) = self.parts();
        let candidates = polynomials::candidates(encoding, solver);
        invariants::keep_inductive(encoding, knowledge, solver, candidates, true);
        // An invariant that the user wrote may be inductive only together with these.
        self.memory.has_guessed_invariants = false;
        self.guess_invariants()
    }

    /// Adds the inductive ones among the probe's candidates. Returns whether it looked for them.
    pub(super) fn guess_from_probe(&mut self, probe: &Probe) -> bool {
        if self.memory.probes_guessed_from == MOST_PROBES_GUESSED_FROM {
            return false;
        }
        self.memory.probes_guessed_from += 1;
        let (written, labels) = (self.memory.written_invariants.clone(), self.memory.labels.clone());
        let (encoding, knowledge, solver) = self.parts();
        // One of the usual candidates may be inductive only together with the new ones, and the other way round.
        let mut candidates = invariants::candidates(encoding, &written, &labels);
        for (cut, guesses) in &mut candidates {
            let variables = encoding.live(*cut).into_iter().filter(|variable| !labels.contains(variable)).collect_vec();
            guesses.extend(probe.candidates(*cut, &variables));
            guesses.extend(probe.strengthenings(*cut, &variables));
            *guesses = guesses.drain(..).unique().collect();
            probe.keep_true(*cut, guesses);
        }
        invariants::keep_inductive(encoding, knowledge, solver, candidates, true);
        true
    }

    pub(super) fn infer_congruences(&mut self) {
        let (encoding, knowledge, solver) = self.parts();
        congruences::infer(encoding, knowledge, solver);
        self.memory.has_inferred_congruences = true;
        // More candidates may now be inductive. With a step of 2, `i <= 100` is, once `i` is known to be even.
        self.memory.has_guessed_invariants = false;
        self.guess_invariants();
    }
}
