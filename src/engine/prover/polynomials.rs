//! Guesses polynomial equalities from sample runs, as in "guess and check" (Sharma, Gupta, Hariharan, Aiken, Liang and
//! Nori, "A Data Driven Approach for Algebraic Loop Invariants", 2013).
//!
//! In `while i < n { s := s + i; i := i + 1 }`, the pair `(i, s)` takes the values (0, 0), (1, 0), (2, 1), (3, 3), ….
//! The one relation among their monomials of degree 2 is `2s = i² - i`.
//!
//! These are only candidates. Houdini keeps those that are inductive, so a wrong guess costs only time.

use super::concrete_runs::choose;
use super::encoding::Encoding;
use super::invariants::Candidates;
use super::relations::{Monomial, relations};
use super::system::{Location, Step, System, Transition};
use crate::engine::graph::shortest_path;
use crate::engine::logic::compiled::small;
use crate::engine::logic::{Operator, Sort, Term, Valuation, Value, Variable};
use crate::engine::solve::Solver;
use fastrand::Rng;
use itertools::Itertools;
use rustc_hash::FxHashMap;

const RUNS: usize = 80;
const STEPS_IN_A_RUN: usize = 150;
/// Inputs are drawn below this, so that a loop which they bound ends within a run.
const INPUT_LIMIT: i64 = 24;
const DRAWS_FOR_A_STEP: usize = 4;
const MOST_SOLVED_STEPS: usize = 200;
const MOST_DEGREE: usize = 4;
const MOST_MONOMIALS: usize = 130;
const MOST_GUESSES: usize = 6;

pub fn candidates(encoding: &mut Encoding, solver: &mut Solver) -> Candidates {
    encoding.propagate_liveness();
    let is_cut = |&&location: &&Location| location != System::START && encoding.tree.parent[location].is_none();
    let integers = |cut: Location| encoding.live(cut).into_iter().filter(|live| live.sort() == Sort::Int).collect_vec();
    let cuts = encoding.tree.preorder.iter().filter(is_cut).map(|&cut| (cut, integers(cut))).collect_vec();
    let mut samples = sample(&encoding.system, &cuts.iter().cloned().collect(), solver);
    let guess = |(cut, variables): (Location, Vec<Variable>)| {
        (cut, equalities(&variables, &samples.remove(&cut).into_iter().flatten().unique().collect_vec()))
    };
    cuts.into_iter().map(guess).collect()
}

/// The values that the watched variables have at each cut, on random runs. The seed is fixed.
fn sample(
    system: &System,
    watched: &FxHashMap<Location, Vec<Variable>>,
    solver: &mut Solver,
) -> FxHashMap<Location, Vec<Vec<i64>>> {
    let mut random = Rng::with_seed(0);
    let mut samples: FxHashMap<Location, Vec<Vec<i64>>> = FxHashMap::default();
    let mut solved = 0;
    for _ in 0..RUNS {
        let mut location = System::START;
        let mut values = Valuation::default();
        for _ in 0..STEPS_IN_A_RUN {
            let mut onward = system.outgoing(location).to_vec();
            random.shuffle(&mut onward);
            // A run that leaves its loop at once gives few samples.
            if random.u8(..8) > 0 {
                onward.sort_by_key(|&number| !leads_to_cut(system, watched, number));
            }
            let step = onward.into_iter().find_map(|number| {
                let transition = &system.transitions[number];
                let chosen = drawn(transition, &values, &mut random).or_else(|| {
                    (solved < MOST_SOLVED_STEPS).then(|| choose(transition, &values, solver, &mut solved))?
                })?;
                Some(Step { transition: number, chosen })
            });
            let Some(step) = step.filter(|step| system.take(step, &mut values).is_some()) else { break };
            location = system.transitions[step.transition].to;
            let Some(variables) = watched.get(&location) else { continue };
            let Some(row) = variables.iter().map(|&variable| small(&values.get(variable))).collect() else { break };
            samples.entry(location).or_default().push(row);
        }
    }
    samples
}

fn leads_to_cut(system: &System, cuts: &FxHashMap<Location, Vec<Variable>>, transition: usize) -> bool {
    let successors =
        |&location: &Location| system.outgoing(location).iter().map(|&number| system.transitions[number].to);
    shortest_path(
        system.transitions[transition].to,
        |location| successors(location).map(|to| ((), to)),
        |location| cuts.contains_key(location),
    )
    .is_some()
}

/// Random inputs that meet the guard.
fn drawn(transition: &Transition, values: &Valuation, random: &mut Rng) -> Option<Vec<Value>> {
    let guard = Some(values.apply_except(&transition.chosen, &transition.guard)).filter(|guard| !guard.is_false())?;
    (0..DRAWS_FOR_A_STEP).find_map(|_| {
        let mut draw = |input: &Variable| match input.sort() {
            Sort::Bool => (*input, Term::truth(random.bool())),
            sort => (*input, Term::number(random.i64(0..INPUT_LIMIT), sort)),
        };
        let inputs = transition.chosen.iter().map(&mut draw).collect_vec();
        guard.with(&inputs).is_true().then(|| inputs.iter().filter_map(|(_, input)| input.value().cloned()).collect())
    })
}

/// The equalities that all the samples satisfy, lowest degree first.
fn equalities(variables: &[Variable], samples: &[Vec<i64>]) -> Vec<Term> {
    let mut found = Vec::new();
    // A relation expresses its last monomial by earlier ones. Multiples of that monomial would only repeat it.
    let mut expressed: Vec<Monomial> = Vec::new();
    let mut monomials: Vec<Monomial> = vec![Vec::new()];
    for degree in 1..=MOST_DEGREE {
        let is_new = |monomial: &Monomial| !expressed.iter().any(|factor| divides(factor, monomial));
        monomials
            .extend((0..variables.len()).combinations_with_replacement(degree).filter(is_new).take(MOST_MONOMIALS));
        // With too few samples, some relation holds by chance.
        if monomials.len() > MOST_MONOMIALS || samples.len() < monomials.len() + 2 {
            break;
        }
        let mut expressed_now = Vec::new();
        for (last, coefficients) in relations(samples, &monomials) {
            expressed_now.push(monomials[last].clone());
            found.extend(coefficients.map(|coefficients| equation(variables, &monomials, &coefficients)));
        }
        monomials.retain(|monomial| !expressed_now.contains(monomial));
        expressed.extend(expressed_now);
    }
    let (mut linear, others): (Vec<Term>, Vec<Term>) = found.into_iter().partition(Term::is_linear);
    linear.extend(others.into_iter().take(MOST_GUESSES));
    linear
}

/// Both are sorted.
fn divides(factor: &Monomial, product: &Monomial) -> bool {
    let mut remaining = product.iter();
    factor.iter().all(|variable| remaining.any(|other| other == variable))
}

fn equation(variables: &[Variable], monomials: &[Monomial], coefficients: &[i64]) -> Term {
    let mut sum = Term::integer(0);
    for (monomial, &coefficient) in monomials.iter().zip(coefficients) {
        let times = |product: Term, &position: &usize| product.binary(Operator::Multiply, &variables[position].term());
        sum = sum.plus(&monomial.iter().fold(Term::integer(coefficient), times));
    }
    sum.equals(&Term::integer(0))
}
