//! Vacuity detection: finds properties that hold only because nothing ever puts them to the test.
//!
//! `invariant x > 0` holds if no run gives `x` a value. That is the case just when "the condition is
//! unknown" is itself an invariant, so each doubt is put to the same engine as the property was.

use super::Question;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::engine::solve::Solver;

/// Only a warning is at stake, so a doubt is not pursued for the whole time-out.
const WORK_FOR_A_DOUBT: u64 = 3_000_000;

/// A way in which a proved claim may say nothing.
pub struct Doubt {
    /// It holds if the claim does say nothing.
    pub invariant: Question,
    pub warning: Diagnostic,
}

impl Question {
    /// For each condition that can be unknown, that it always is.
    pub fn doubts(&self) -> impl Iterator<Item = Doubt> {
        self.unknown.iter().map(|(span, is_unknown)| Doubt {
            invariant: Question::invariant(*span, String::new(), is_unknown.clone()),
            warning: Diagnostic::warning(
                Code::NeverReached,
                *span,
                "this condition is never known, so it is never tested",
            )
            .here("on every run, it depends on a variable that has no value"),
        })
    }

    /// A warning for each condition that is never known. `proves` says whether an invariant holds of the model.
    pub fn never_known(&self, solver: &mut Solver, proves: impl Fn(&Question, &mut Solver) -> bool) -> Vec<Diagnostic> {
        self.doubts().filter_map(|doubt| doubt.confirmed(solver, &proves)).collect()
    }
}

impl Doubt {
    /// The warning, if `proves` shows the invariant to hold.
    pub fn confirmed(
        self,
        solver: &mut Solver,
        proves: impl FnOnce(&Question, &mut Solver) -> bool,
    ) -> Option<Diagnostic> {
        let limit = solver.limit_work(WORK_FOR_A_DOUBT);
        let is_confirmed = !solver.is_out_of_time() && proves(&self.invariant, solver);
        solver.restore(limit);
        is_confirmed.then_some(self.warning)
    }
}
