//! The arithmetic of Python's slices and ranges, for its code and for its specs.

use crate::engine::logic::compiled::small;
use crate::engine::logic::{Operator, Term};
use crate::syntax::elaborate::extremum;

pub fn at_least(bound: i32, number: &Term) -> Term {
    extremum(vec![number.clone(), Term::integer(bound)], false)
}

/// How many values there are from `start` up or down to `stop`, which is left out.
pub fn count_of_steps(start: &Term, stop: &Term, step: &Term) -> Term {
    let upwards = |distance: Term, stride: &Term| match stride.value().and_then(small) {
        Some(1) => distance,
        _ => distance.plus(stride).offset(-1).binary(Operator::Divide, stride),
    };
    let [up, down] = [upwards(stop.minus(start), step), upwards(start.minus(stop), &step.negated())];
    at_least(0, &Term::integer(0).below(step).choose(&up, &down))
}

/// `start + count * step`
pub fn after_steps(start: &Term, count: &Term, step: &Term) -> Term {
    if step.value().and_then(small) == Some(1) {
        start.plus(count)
    } else {
        start.plus(&count.binary(Operator::Multiply, step))
    }
}

/// An end of a slice, brought within `least..=length + least`.
pub fn clamped(end: &Term, length: &Term, least: i32) -> Term {
    let from_start = extremum(vec![end.clone(), length.offset(least)], true);
    end.below(&Term::integer(0)).choose(&at_least(least, &end.plus(length)), &from_start)
}

/// The index at which `[lower:upper:stride]` starts in a list of this length, and how many elements it has.
pub fn slice_of(length: &Term, [lower, upper]: [Option<Term>; 2], stride: i64) -> (Term, Term) {
    let (least, [first, past]) = match stride > 0 {
        true => (0, [Term::integer(0), length.clone()]),
        false => (-1, [length.offset(-1), Term::integer(-1)]),
    };
    let start = lower.map_or(first, |end| clamped(&end, length, least));
    let stop = upper.map_or(past, |end| clamped(&end, length, least));
    let count = count_of_steps(&start, &stop, &Term::integer(stride));
    (start, count)
}
