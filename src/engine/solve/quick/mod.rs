//! The quick procedure: decides small quantifier-free formulas of linear integer arithmetic without Z3.
//!
//! It is a backtracking search with lazy case splitting: a much reduced DPLL(T), with no clause
//! learning. The formula is put in negation normal form ([`normal_form`]). The inequalities that
//! must hold are solved together ([`super::inequalities`]). Only if that solution violates a
//! disjunction does the search split, and assume each disjunct in turn.
//!
//! For `x >= 0 ∧ (x < 0 ∨ x > 5)`, the first solution is `x = 0`, which violates the disjunction.
//! Assuming `x < 0` is infeasible. Assuming `x > 5` gives `x = 6`, which is a model.
//!
//! A model is returned only if it satisfies every inequality and every disjunction. A formula is
//! called unsatisfiable only if every case is infeasible. If any case is left undecided, or the
//! budget runs out, the whole procedure gives up and the caller goes on to [`super::learning`].

mod normal_form;

pub use normal_form::{Formula, NormalForm, Normaliser};

use super::Outcome;
use super::inequalities::{self, Solution, Sum};
use crate::engine::logic::{Term, Variable};

/// In nodes.
pub const LARGEST_FORMULA: u32 = 100_000;
// The budget is counted in inequalities handled, and grows with the formula.
const BASE_BUDGET: usize = 2_000;
const BUDGET_FOR_A_NODE: usize = 8;
/// Evaluating this many nodes costs about as much as handling one inequality.
const EVALUATIONS_FOR_A_STEP: usize = 8;

/// Decides the formula. A model has values for the `wanted` variables. `None` if the procedure gives up.
pub fn outcome(formula: &Term, wanted: &[Variable]) -> Option<Outcome> {
    let form = NormalForm::of(formula)?;
    let mut search = Search {
        inequalities: Vec::new(),
        disjunctions: Vec::new(),
        unknowns: form.unknowns(),
        budget: BASE_BUDGET + BUDGET_FOR_A_NODE * form.nodes,
    };
    form.parts.iter().for_each(|part| search.assume(part));
    Some(match search.solve()? {
        Solution::Values(values) => Outcome::Model(form.model(&values, wanted)),
        Solution::Infeasible => Outcome::Unsatisfiable,
    })
}

/// What is assumed on the current branch of the search. Both lists are stacks.
struct Search<'a> {
    inequalities: Vec<&'a Sum>,
    disjunctions: Vec<&'a [Formula]>,
    unknowns: usize,
    budget: usize,
}

impl<'a> Search<'a> {
    fn assume(&mut self, formula: &'a Formula) {
        match formula {
            Formula::AtMostZero(sum) => self.inequalities.push(sum),
            Formula::All(parts) => parts.iter().for_each(|part| self.assume(part)),
            Formula::Any(parts) => self.disjunctions.push(parts),
        }
    }

    /// Solves with one more assumption, and then retracts it.
    fn solve_assuming(&mut self, formula: &'a Formula) -> Option<Solution> {
        let inequalities = self.inequalities.len();
        let disjunctions = self.disjunctions.len();
        self.assume(formula);
        let solution = self.solve();
        self.inequalities.truncate(inequalities);
        self.disjunctions.truncate(disjunctions);
        solution
    }

    fn solve(&mut self) -> Option<Solution> {
        let Solution::Values(values) = inequalities::solve(&self.inequalities, self.unknowns, &mut self.budget)? else {
            return Some(Solution::Infeasible);
        };
        let mut evaluated = 0;
        let mut is_violated = |cases: &[Formula]| !cases.iter().any(|case| case.holds(&values, &mut evaluated));
        // Newest first. A disjunction that has been split stays violated until those nested in it are
        // satisfied, so starting from the oldest would split it again and again.
        let Some(&cases) = self.disjunctions.iter().rfind(|cases| is_violated(cases)) else {
            return Some(Solution::Values(values));
        };
        self.budget = self.budget.checked_sub(evaluated / EVALUATIONS_FOR_A_STEP)?;
        for case in cases {
            if let solution @ Solution::Values(_) = self.solve_assuming(case)? {
                return Some(solution);
            }
        }
        Some(Solution::Infeasible)
    }
}
