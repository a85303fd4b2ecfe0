//! Solves an equation for the digits of a number in mixed radix.
//!
//! In `t = 3600 * h + 60 * m + s` with `0 <= m < 60` and `0 <= s < 60`, the last two terms add up to less than 3600. So
//! the equation is `h = t / 3600` together with `60 * m + s = t % 3600`, and the same step then solves that. Each step is
//! an equivalence, given the bounds.

use super::linear::Linear;
use super::{Kind, Operator, Sort, Term, Variable};
use itertools::Itertools;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

/// An equivalent body in which one more of the chosen variables is defined by an equation, if there is one.
pub fn with_digit_defined(chosen: &[Variable], body: &Term) -> Option<Term> {
    let mut conjuncts = body.conjuncts();
    let solve = |(position, conjunct)| Some((position, solved(chosen, conjunct, &conjuncts)?));
    let (position, solution) = conjuncts.iter().enumerate().find_map(solve)?;
    conjuncts[position] = solution;
    Some(Term::all(conjuncts))
}

fn solved(chosen: &[Variable], equation: &Term, conjuncts: &[Term]) -> Option<Term> {
    let Kind::Apply(Operator::Equal, sides) = equation.kind() else { return None };
    // The equation becomes `Σ factor × digit = number`, with the largest factor last and positive.
    let mut number = (sides[0].sort() == Sort::Int).then(|| Linear::difference(&sides[0], &sides[1]))?;
    let taken = chosen.iter().filter_map(|&digit| Some((digit, number.parts.shift_remove(&digit.term())?)));
    let mut digits = taken.sorted_by_key(|(_, factor)| factor.abs()).collect_vec();
    if digits.len() < 2 || number.parts.keys().any(|part| part.mentions(|variable| chosen.contains(&variable))) {
        return None;
    } else if digits.last()?.1.is_positive() {
        number.negate();
    } else {
        digits.iter_mut().for_each(|(_, factor)| *factor = -&*factor);
    }
    let (leading, radix) = digits.pop()?;
    // Both sides are shifted so that the lower digits add up to at least zero.
    let mut lower = Linear { sort: Sort::Int, constant: BigRational::zero(), parts: Default::default() };
    let mut spread = BigRational::zero();
    for (digit, factor) in digits {
        let [least, most] = bounds(digit, conjuncts)?.map(|bound| bound * &factor);
        spread += (&most - &least).abs();
        lower.constant -= least.min(most);
        lower.parts.insert(digit.term(), factor);
    }
    number.constant += &lower.constant;
    let (radix, number) = (spread < radix).then(|| (number.literal(&radix), number.term()))?;
    let is_leading_digit = leading.term().equals(&number.binary(Operator::Divide, &radix));
    Some(is_leading_digit.and(&lower.term().equals(&remainder(&number, &radix))))
}

/// `t % 3600 % 60` is written `t % 60`.
fn remainder(number: &Term, radix: &Term) -> Term {
    let is_multiple = |other: &Term| {
        other.value().is_some_and(|value| !value.is_zero()) && other.binary(Operator::Modulo, radix) == Term::integer(0)
    };
    match number.kind() {
        Kind::Apply(Operator::Modulo, parts) if is_multiple(&parts[1]) => parts[0].binary(Operator::Modulo, radix),
        _ => number.binary(Operator::Modulo, radix),
    }
}

/// The least and the greatest value that conjuncts such as `m < 60` leave for the variable.
fn bounds(variable: Variable, conjuncts: &[Term]) -> Option<[BigRational; 2]> {
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    for conjunct in conjuncts {
        let Kind::Apply(operator @ (Operator::Less | Operator::LessEqual), sides) = conjunct.kind() else { continue };
        let gap = if *operator == Operator::Less { BigRational::one() } else { BigRational::zero() };
        match (sides[0].kind(), sides[1].kind()) {
            (Kind::Constant(bound), Kind::Variable(other)) if *other == variable => lower.push(bound.rational()? + gap),
            (Kind::Variable(other), Kind::Constant(bound)) if *other == variable => upper.push(bound.rational()? - gap),
            _ => {}
        }
    }
    Some([lower.into_iter().max()?, upper.into_iter().min()?])
}
