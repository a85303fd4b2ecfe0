//! What a run says of the values that roles have picked and not shown.
//!
//! ```text
//! @[1 <= secret <= 100] let secret<A>: Int;
//! guess(n: Int) from B to A;
//! choice at A { @[n < secret] higher() from A to B; } or { … }
//! ```
//!
//! After `guess(70)` and `higher()`, all that is known is `70 < secret <= 100`. A run is allowed while some value fits.

use super::stepper::Values;
use crate::engine::logic::{Term, Variable, witness};
use crate::engine::solve::{Answer, Solver};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};

pub struct Secrets {
    solver: RefCell<Solver>,
    /// Whether a step was allowed only because the solver could not tell.
    pub is_undecided: Cell<bool>,
}

impl Default for Secrets {
    fn default() -> Secrets {
        Secrets { solver: RefCell::new(Solver::without_deadline()), is_undecided: Cell::new(false) }
    }
}

impl Secrets {
    /// What is known after a step with this guard, which leaves these values. `None` if no picked values allow it.
    pub fn learn(&self, known: &Term, guard: &Term, values: &Values) -> Option<Term> {
        let all = Term::all(known.conjuncts().into_iter().chain(guard.conjuncts()).unique());
        if all != *known {
            match self.solver.borrow_mut().check(&all) {
                Answer::Unsatisfiable => return None,
                Answer::Unknown => self.is_undecided.set(true),
                Answer::Satisfiable => {}
            }
        }
        // What is only about values that are no longer held can be met, and is forgotten, so that a loop stays small.
        let held: FxHashSet<Variable> = values.values().flat_map(Term::variables).collect();
        let (_, groups) = witness::independent_groups(&all.variables(), &all);
        let is_held = |(variables, _): &(Vec<Variable>, Term)| variables.iter().any(|variable| held.contains(variable));
        Some(Term::all(groups.into_iter().filter(is_held).flat_map(|(_, group)| group.conjuncts())))
    }
}
