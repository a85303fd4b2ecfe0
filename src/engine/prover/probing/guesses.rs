//! Guesses linear invariants from states that runs have reached (Ernst and others, "Dynamically Discovering Likely
//! Program Invariants", 2001). Houdini keeps those that are inductive, so a wrong guess costs only time.
//!
//! | from | a guess |
//! |---|---|
//! | the least and greatest value seen, and the system's constants beyond them | `hour <= 23` |
//! | the equations of all the states, with a flag as 0 or 1 | `free + used0 + used1 = 2` |
//! | the straight edges of the states' convex hull, in two variables | `total <= 1310 * n` |
//! | each variable and each product of two others, in a system that has products | `sum <= n * top` |

use crate::engine::logic::compiled::small;
use crate::engine::logic::{Kind, Operator, Sort, Term, Variable};
use crate::engine::prover::relations::relations;
use crate::engine::prover::system::System;
use itertools::Itertools;
use num_integer::Integer;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::collections::btree_set::Range;

/// For all the variables of a cut. Each variable gets a few on each side, however many there are.
const MOST_THRESHOLDS: usize = 60;
const FEWEST_THRESHOLDS: usize = 3;
const MOST_IN_EQUATIONS: usize = 40;
const MOST_PAIRED: usize = 6;
/// Any two states are on a line, and three may be by chance.
const FEWEST_ON_AN_EDGE: usize = 4;

/// The constants of the system, with their neighbours.
pub fn thresholds(system: &System) -> BTreeSet<i64> {
    let transitions = system.transitions.iter();
    let mut pending =
        transitions.flat_map(|step| step.assignments.iter().map(|(_, value)| value).chain([&step.guard])).collect_vec();
    let mut seen = FxHashSet::default();
    let mut found = BTreeSet::new();
    while let Some(term) = pending.pop() {
        match term.kind() {
            Kind::Constant(value) => {
                found.extend(small(value).into_iter().flat_map(|at| [at.saturating_sub(1), at, at.saturating_add(1)]))
            }
            Kind::Apply(_, operands) if seen.insert(term) => pending.extend(operands),
            _ => {}
        }
    }
    found
}

/// Each row has the values of the variables in one state. There must be one.
pub fn invariants(
    variables: &[Variable],
    rows: impl Iterator<Item = Vec<i64>>,
    is_nonlinear: bool,
    thresholds: &BTreeSet<i64>,
) -> Vec<Term> {
    let rows = rows.unique().collect_vec();
    let number = |variable: &Variable| match variable.sort() {
        Sort::Bool => variable.term().choose(&Term::integer(1), &Term::integer(0)),
        _ => variable.term(),
    };
    let numbers = variables.iter().map(number).collect_vec();
    let integers = variables.iter().positions(|variable| variable.sort() == Sort::Int).collect_vec();
    let mut guesses = equations(&numbers[..numbers.len().min(MOST_IN_EQUATIONS)], &rows);
    let count = (MOST_THRESHOLDS / (4 * integers.len()).max(1)).max(FEWEST_THRESHOLDS);
    for &column in &integers {
        let (least, most) = rows.iter().map(|row| row[column]).minmax().into_option().expect("there is a state");
        let lower = at_both_ends(thresholds.range(..least), count).chain([&least]);
        guesses.extend(lower.map(|&bound| Term::integer(bound).at_most(&numbers[column])));
        let upper = at_both_ends(thresholds.range(most..), count).chain([&most]);
        guesses.extend(upper.map(|&bound| numbers[column].at_most(&Term::integer(bound))));
    }
    let varying = integers.into_iter().filter(|&column| !rows.iter().map(|row| row[column]).all_equal());
    let varying = varying.take(MOST_PAIRED).collect_vec();
    for [first, second] in varying.iter().copied().array_combinations() {
        for &third in varying.iter().filter(|&&third| is_nonlinear && third != first && third != second) {
            let product = numbers[first].binary(Operator::Multiply, &numbers[second]);
            guesses.extend([numbers[third].at_most(&product), product.at_most(&numbers[third])]);
        }
        let points = rows.iter().map(|row| [row[first], row[second]].map(i128::from)).sorted().dedup().collect_vec();
        for [a, b, limit] in edges(points.iter()).into_iter().chain(edges(points.iter().rev())) {
            guesses.push(weighted_sum([(a, &numbers[first]), (b, &numbers[second])]).at_most(&Term::integer(limit)));
        }
    }
    guesses
}

/// The bound of a variable tends to be just beyond its values so far, or among the system's largest constants.
fn at_both_ends<'a>(thresholds: Range<'a, i64>, count: usize) -> impl Iterator<Item = &'a i64> {
    thresholds.clone().take(count).chain(thresholds.rev().take(count))
}

fn weighted_sum<'a>(terms: impl IntoIterator<Item = (i128, &'a Term)>) -> Term {
    let product = |(factor, term): (i128, &Term)| match factor {
        1 => term.clone(),
        _ => Term::integer(factor).binary(Operator::Multiply, term),
    };
    terms.into_iter().map(product).fold(Term::integer(0), |sum, term| sum.plus(&term))
}

fn equations(numbers: &[Term], rows: &[Vec<i64>]) -> Vec<Term> {
    let monomials = [Vec::new()].into_iter().chain((0..numbers.len()).map(|column| vec![column])).collect_vec();
    let equation = |factors: Vec<i64>| {
        weighted_sum(factors[1..].iter().map(|&factor| factor.into()).zip(numbers)).equals(&Term::integer(-factors[0]))
    };
    relations(rows, &monomials).into_iter().filter_map(|(_, factors)| factors).map(equation).collect()
}

/// The slanted edges of one side of the convex hull that have several points, each as `a * x + b * y <= limit`. The
/// points are sorted, which makes this Andrew's monotone chain algorithm.
fn edges<'a>(points: impl Iterator<Item = &'a [i128; 2]>) -> Vec<[i128; 3]> {
    let line = |[x, y]: [i128; 2], [next_x, next_y]: [i128; 2]| {
        let divisor = (next_y - y).gcd(&(x - next_x));
        let (a, b) = ((next_y - y) / divisor, (x - next_x) / divisor);
        [a, b, a * x + b * y]
    };
    let mut hull: Vec<[i128; 2]> = Vec::new();
    // Larger numbers could overflow when they are multiplied.
    for &[x, y] in points.filter(|point| point.iter().all(|value| value.abs() < 1 << 60)) {
        while let [.., before, last] = hull[..]
            && let [a, b, limit] = line(before, last)
            && a * x + b * y > limit
        {
            hull.pop();
        }
        hull.push([x, y]);
    }
    let lines = hull.into_iter().tuple_windows().map(|(from, to)| line(from, to)).dedup_with_count();
    lines.filter(|(count, [a, b, _])| count + 1 >= FEWEST_ON_AN_EDGE && a * b != 0).map(|(_, line)| line).collect()
}
