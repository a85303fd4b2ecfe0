//! Quantifier elimination for linear arithmetic, by model-based projection (Komuravelli,
//! Gurfinkel and Chaki, "SMT-Based Model Checking for Recursive Programs", CAV 2014).
//!
//! Take any model of the formula, and keep a conjunction of the inequalities that it satisfies.
//! Eliminate the bound [`reals`] from it, and then the integers ([`cube`]). This gives one *case*
//! of the result. Repeat with a model that is outside the cases so far. For `∃y. x > y ∧ y > 6`, one
//! round gives `x >= 8`.
//!
//! Each case implies the quantified formula, and the search ends only when the cases include all its
//! models, so the result is exact. The number of cases is limited, and not the time, so the result is the same on
//! every machine. The free variables need not occur linearly.

mod cube;
mod reals;

use super::quick::Normaliser;
use super::{BY_PROJECTION, Brief, Effort, Outcome, Solver, Stopwatch};
use crate::engine::logic::{Sort, Term, Valuation, Variable, witness};
use cube::Cube;
use itertools::Itertools;
use std::cell::LazyCell;

/// The search gives up after this many cases, unless together they have no more nodes than the second number.
const FEW_CASES: usize = 24;
const SMALL_CASES: u32 = 1_500;
/// A result with more literals than this is not worth shortening.
const MOST_LITERALS_SHORTENED: usize = 120;
/// A formula up to this size is not worth simplifying.
const SMALL_FORMULA: u32 = 15;
const LARGEST_FORMULA: u32 = 20_000;

/// The literals of a conjunction.
type Case = Vec<Term>;

impl Solver {
    /// A quantifier-free formula equivalent to `∃bound. body`. `None` if the method gives up.
    pub(super) fn project(&mut self, bound: &[Variable], body: &Term) -> Option<Term> {
        if body.size() > LARGEST_FORMULA || body.is_quantified() || body.has_sequences() {
            return None;
        }
        let mut cases = Vec::new();
        let mut uncovered = body.clone();
        while cases.len() <= FEW_CASES || (!bound.is_empty() && uncovered.size() <= body.size() + SMALL_CASES) {
            let case = match self.model(&uncovered, Effort::BRIEF) {
                Outcome::Model(model) => case_around(bound, body, &model)?,
                Outcome::Unsatisfiable => return Some(self.irredundant_disjunction(cases)),
                Outcome::Unknown => return None,
            };
            uncovered = uncovered.and(&conjunction(&case).not());
            cases.push(case);
        }
        None
    }

    /// A condition that holds of the values and implies `∃bound. body`. `None` if no bound values are found for them.
    pub fn generalise(&mut self, bound: &[Variable], body: &Term, values: &Valuation) -> Option<Term> {
        let Outcome::Model(chosen) = self.model(&values.apply_except(bound, body), Effort::BRIEF) else { return None };
        let mut model = values.clone();
        bound.iter().for_each(|&variable| model.set(variable, chosen.get(variable)));
        // Neither contains the other. For `y != a ∧ y != b`, the case fixes the order of the three, and the instance
        // does not.
        let with_tests = LazyCell::new(|| witness::with_tests(body));
        // A value that equals an earlier one is taken to be that one: the second-highest bid is `b3`, and not just 70.
        let witness = |&variable: &Variable| {
            let is_free = |root: &Term| root.value().is_none() && !root.mentions(|other| bound.contains(&other));
            let value = Term::constant(model.get(variable));
            let roots = if variable.sort() == Sort::Int { witness::roots(variable, &with_tests) } else { Vec::new() };
            (variable, roots.into_iter().find(|root| is_free(root) && model.apply(root) == value).unwrap_or(value))
        };
        let instance = body.with(&bound.iter().map(witness).collect_vec());
        let case = (!body.is_quantified() && !body.has_sequences()).then(|| case_around(bound, body, &model)).flatten();
        Some(Term::any(case.iter().map(conjunction).filter(|case| case.size() <= 2 * body.size()).chain([instance])))
    }

    /// An equivalent formula that is no larger.
    pub fn simplify(&mut self, formula: &Term) -> Term {
        if formula.size() <= SMALL_FORMULA || !formula.is_linear() {
            return formula.clone();
        }
        let stopwatch = Stopwatch::for_solver_call(self);
        // With no bound variable, projection gives a disjunctive normal form without redundant literals.
        let normal_form = self.project(&[], formula);
        let settled = normal_form.as_ref().map(|result| (Brief(result), BY_PROJECTION));
        stopwatch.log(self, format_args!("simplification of {}", Brief(formula)), settled);
        match normal_form {
            Some(simpler) if simpler.size() < formula.size() => simpler,
            _ => formula.clone(),
        }
    }

    /// The disjunction of the cases, without the literals and the cases that make no difference to it.
    fn irredundant_disjunction(&mut self, mut cases: Vec<Case>) -> Term {
        if cases.iter().map(Vec::len).sum::<usize>() > MOST_LITERALS_SHORTENED {
            return disjunction(&cases);
        }
        // This only shortens the result, so it is not worth a call of Z3.
        let mut implies = |case: &Case, conclusion: &Term| {
            let counterexample = conjunction(case).and(&conclusion.not());
            matches!(self.quick(&counterexample, &[]), Some(Outcome::Unsatisfiable))
        };
        let whole = disjunction(&cases);
        for case in &mut cases {
            for position in (0..case.len()).rev() {
                let literal = case.remove(position);
                if !implies(case, &whole) {
                    case.insert(position, literal);
                }
            }
        }
        for position in (0..cases.len()).rev() {
            let case = cases.remove(position);
            if !implies(&case, &disjunction(&cases)) {
                cases.insert(position, case);
            }
        }
        disjunction(&cases)
    }
}

/// The case of `∃bound. body` that a model of the body lies in.
fn case_around(bound: &[Variable], body: &Term, model: &Valuation) -> Option<Case> {
    let mut over_reals = Vec::new();
    let mut over_integers = body.clone();
    if body.comparisons().iter().any(|(_, left, _)| left.sort() == Sort::Real) {
        let mut literals = reals::Literals::default();
        literals.add_implicant(body, model);
        (over_reals, over_integers) = literals.without_reals(bound)?;
    }
    let mut normaliser = Normaliser::keeping_whole(bound);
    let formula = normaliser.formula(&over_integers, true)?;
    // To eliminate `y`, an unknown that stands for `y / 2` must go too.
    let is_bound = |unknown: &Term| unknown.mentions(|variable| bound.contains(&variable));
    let to_eliminate = normaliser.unknowns.iter().positions(is_bound).collect_vec();
    let mut cube =
        Cube::new(normaliser.unknowns.iter().cloned().collect(), normaliser.values(model)?, to_eliminate.clone());
    // The definition of a quotient of free variables is always true, and would only clutter the case.
    let definitions = normaliser.definitions.iter().filter(|definition| definition.mentions_any(&to_eliminate));
    [&formula].into_iter().chain(definitions).try_for_each(|part| cube.add_implicant(part))?;
    cube.eliminate()?;
    Some([cube.literals(), over_reals].concat())
}

fn conjunction(case: &Case) -> Term {
    Term::all(case.iter().cloned())
}

fn disjunction(cases: &[Case]) -> Term {
    Term::any(cases.iter().map(conjunction))
}
