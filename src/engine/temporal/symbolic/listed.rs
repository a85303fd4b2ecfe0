//! Model checking by a list of all the states, for a system whose values are few, such as two counters up to 25.
//!
//! The list keeps each variable that a later guard or atom depends on, so it is a finite model with the same properties.

use super::Observed;
use crate::engine::prover::listing::{Budget, Listing, Moves};
use crate::engine::prover::system::Step;
use crate::engine::solve::Solver;
use crate::engine::temporal::explicit::{Positions, Stepped};
use crate::engine::temporal::formula::Coalition;
use crate::engine::temporal::{Judgement, Question, Undecided};
use std::rc::Rc;

/// It is spent before the other methods have failed.
const BRIEF: Budget = Budget { steps: 40_000, evaluations: 10_000, outcomes: 8, work: 100_000 };

struct Listed<'a> {
    observed: &'a Observed,
    states: Listing,
    moves: Vec<Moves>,
    /// For each state.
    atoms: Vec<Vec<bool>>,
}

impl Observed {
    pub(super) fn by_short_list(
        &self,
        question: &Question,
        solver: &mut Solver,
    ) -> Result<Option<Judgement<Step>>, Undecided> {
        self.by_list(BRIEF, question, solver)
    }

    pub(super) fn by_long_list(
        &self,
        question: &Question,
        solver: &mut Solver,
    ) -> Result<Option<Judgement<Step>>, Undecided> {
        self.by_list(Budget::LARGE, question, solver)
    }

    fn by_list(
        &self,
        budget: Budget,
        question: &Question,
        solver: &mut Solver,
    ) -> Result<Option<Judgement<Step>>, Undecided> {
        let Some(listed) = (!solver.is_frugal).then(|| Listed::new(self, budget, solver)).flatten() else {
            return Ok(None);
        };
        let mut positions = Positions::new(listed, question, solver.deadline)?;
        let judgement = positions.check(question, solver.deadline)?;
        let payloads = &positions.model.states.payloads;
        let step = |((transition, payload), _): ((usize, usize), usize)| {
            [Step { transition, chosen: payloads[payload].clone() }]
        };
        Ok(Some(judgement.told(|evidence| evidence.expand(step))))
    }
}

impl<'a> Listed<'a> {
    /// `None` if the states are too many.
    fn new(observed: &'a Observed, budget: Budget, solver: &mut Solver) -> Option<Listed<'a>> {
        let mut terms = observed.system.transitions.iter().map(|transition| &transition.guard);
        if terms.any(|guard| guard.has_sequences()) {
            return None;
        }
        let live = observed.live().into_iter().map(Vec::from_iter).collect();
        let mut states = Listing::new(Rc::new(observed.system.clone()), live, budget);
        let moves = states.finish(|_| true, solver)?;
        let atoms_of = |state: usize| {
            let (values, position) = (states.valuation(state), &observed.positions[states.location(state)]);
            let atoms = position.iter().flat_map(|position| &position.atoms);
            atoms.map(|atom| Some(!values.evaluate(atom)?.is_zero())).collect()
        };
        let atoms = (0..states.count()).map(atoms_of).collect::<Option<_>>()?;
        Some(Listed { observed, states, moves, atoms })
    }
}

impl Stepped for Listed<'_> {
    type Node = usize;
    /// A transition, and the number of its payload.
    type Step = (usize, usize);

    fn start(&self) -> usize {
        0
    }

    fn steps(&mut self, &state: &usize) -> Vec<((usize, usize), usize)> {
        self.moves[state].iter().map(|&(step, next)| ((step.transition, step.payload), next)).collect()
    }

    fn position(&self, &state: &usize) -> Option<(&[bool], Coalition)> {
        Some((&self.atoms[state], self.observed.positions[self.states.location(state)].as_ref()?.movers))
    }

    fn halted(&self) -> &[bool] {
        &self.observed.halted
    }
}
