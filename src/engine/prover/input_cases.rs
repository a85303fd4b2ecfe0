//! Splits a step on an input that has few cases, so that the states after it hold constants.
//!
//! `c?x -> P(x mod 3)` leads to `P(0)`, `P(1)` and `P(2)`, and so does `c?x -> P(x)` if `c` carries just those.

use super::abstraction::HoldsTerms;
use crate::engine::logic::compiled::small;
use crate::engine::logic::{Kind, Operator, Term, Variable};
use itertools::Itertools;

const MOST_CASES: i64 = 16;
const LARGEST_SPLIT_TERM: u32 = 200;

/// One of the inputs, with its [`cases`] for the terms that the targets hold.
pub fn input_cases<'a, State: HoldsTerms + 'a>(
    inputs: &[Variable],
    guard: &Term,
    targets: impl IntoIterator<Item = &'a State>,
) -> Option<(Variable, Vec<(Term, Term)>)> {
    let held = targets.into_iter().filter(|_| !inputs.is_empty()).flat_map(State::terms).collect_vec();
    inputs.iter().find_map(|&input| Some((input, cases(input, guard, &held)?)))
}

/// Conditions on the input that cover the guard, each with a constant that can stand for the input in the terms.
fn cases(input: Variable, guard: &Term, terms: &[Term]) -> Option<Vec<(Term, Term)>> {
    terms.iter().find(|term| term.mentions(|variable| variable == input))?;
    let listed_value = |case: Term| match case.kind() {
        Kind::Apply(Operator::Equal, sides) if sides[0] == input.term() && sides[1].value().is_some() => {
            Some((case.clone(), sides[1].clone()))
        }
        _ => None,
    };
    let listed = |conjunct: &Term| conjunct.disjuncts().into_iter().map(listed_value).collect::<Option<Vec<_>>>();
    let few = guard.conjuncts().iter().filter_map(listed).find(|cases| cases.len() as i64 <= MOST_CASES);
    few.or_else(|| {
        let modulus = only_modulus(input, terms)?;
        let remainder = input.term().binary(Operator::Modulo, &Term::integer(modulus));
        Some((0..modulus).map(Term::integer).map(|value| (remainder.equals(&value), value)).collect())
    })
}

/// The small `n` such that the terms have the input, and have it only as `input % n`.
pub fn only_modulus(input: Variable, terms: &[Term]) -> Option<i64> {
    let mut pending = terms.iter().collect_vec();
    let mut moduli = Vec::new();
    while let Some(term) = pending.pop() {
        match term.kind() {
            _ if !term.mentions(|variable| variable == input) => {}
            Kind::Apply(Operator::Modulo, parts) if parts[0] == input.term() => moduli.push(small(parts[1].value()?)?),
            Kind::Apply(_, operands) if term.size() <= LARGEST_SPLIT_TERM => pending.extend(operands),
            _ => return None,
        }
    }
    moduli.into_iter().all_equal_value().ok().filter(|modulus| (1..=MOST_CASES).contains(modulus))
}
