//! Checks the procedures that avoid Z3 against Z3, on random formulas.
//!
//! The formulas have the integer variables 0 to 3 and the Boolean variables 4 and 5.

use super::{Effort, Outcome, Solver, learning, ordering, quick};
use crate::engine::logic::Operator::{And, Divide, Equal, Less, LessEqual, Modulo, Multiply, Or};
use crate::engine::logic::{Sort, Term, Valuation, Value, Variable, witness};
use fastrand::Rng;
use itertools::Itertools;
use std::time::{Duration, Instant};

fn number(random: &mut Rng, depth: u32) -> Term {
    let small = random.i64(-6..7);
    // An occasional huge constant tests the handling of overflow.
    let constant = Term::integer(if random.u8(..40) == 0 { i64::MAX } else { small });
    match random.u8(if depth == 0 { 0..3 } else { 0..9 }) {
        0 => constant,
        1 | 2 => Variable::numbered(random.usize(..4), Sort::Int).term(),
        3..6 => number(random, depth - 1).plus(&number(random, depth - 1)),
        6 | 7 => number(random, depth - 1).binary([Multiply, Multiply, Divide, Modulo][random.usize(..4)], &constant),
        _ => condition(random, 0).choose(&number(random, depth - 1), &constant),
    }
}

fn condition(random: &mut Rng, depth: u32) -> Term {
    match random.u8(if depth == 0 { 0..5 } else { 0..12 }) {
        0 => Variable::numbered(random.usize(4..6), Sort::Bool).term(),
        1..5 => {
            let left = number(random, depth.min(2));
            let operator = [Less, LessEqual, Equal][random.usize(..3)];
            left.binary(operator, &number(random, depth.min(1)))
        }
        5 | 6 => condition(random, depth - 1).not(),
        _ => condition(random, depth - 1).binary([And, Or, Equal][random.usize(..3)], &condition(random, depth - 1)),
    }
}

fn cases() -> impl Iterator<Item = (Rng, Solver)> {
    let count = std::env::var("SCRIBBLE_CHECK_CASES").map_or(400, |text| text.parse().unwrap());
    (0..count).map(|seed| (Rng::with_seed(seed), Solver::new(Instant::now() + Duration::from_secs(60), false)))
}

fn z3_finds_a_model(solver: &mut Solver, formula: &Term) -> bool {
    matches!(solver.solve_afresh(formula, &[], Effort::USUAL), Outcome::Model(_))
}

#[test]
fn quick_answers_are_those_of_z3() {
    let mut satisfiable = 0;
    let mut unsatisfiable = 0;
    for (mut random, mut solver) in cases() {
        let formula = Term::all((0..5).map(|_| condition(&mut random, 2)));
        match quick::outcome(&formula, &formula.variables()) {
            Some(Outcome::Model(values)) => {
                assert!(values.satisfies(&formula), "{formula:?}");
                satisfiable += 1;
            }
            Some(_) => {
                assert!(!z3_finds_a_model(&mut solver, &formula), "{formula:?}");
                unsatisfiable += 1;
            }
            None => {}
        }
    }
    assert!(satisfiable > 40 && unsatisfiable > 40, "{satisfiable} and {unsatisfiable}");
}

#[test]
fn learnt_answers_are_those_of_z3() {
    let mut settled = [0, 0];
    for (mut random, mut solver) in cases() {
        let formula = Term::all((0..random.usize(3..12)).map(|_| condition(&mut random, 3)));
        let Ok(outcome) = learning::outcome(&formula, &formula.variables(), Effort::BRIEF, &mut 0) else { continue };
        match &outcome {
            Outcome::Model(values) => assert!(values.satisfies(&formula), "{formula:?}"),
            _ => assert!(!z3_finds_a_model(&mut solver, &formula), "{formula:?}"),
        }
        settled[usize::from(matches!(outcome, Outcome::Model(_)))] += 1;
    }
    assert!(settled.iter().all(|&count| count > 40), "{settled:?}");
}

#[test]
fn a_formula_with_products_is_refuted_only_if_no_small_values_meet_it() {
    let variables = [0, 1, 2].map(|position| Variable::numbered(position, Sort::Int));
    let mut refuted = 0;
    for (mut random, mut solver) in cases() {
        let mut operand = || variables[random.usize(..3)].term().offset(random.i32(-1..2));
        let sides = (0..8).map(|side| operand().binary([Multiply, Divide, Modulo, Multiply][side % 4], &operand()));
        let comparisons = sides.collect_vec().into_iter().tuples().collect_vec();
        let compare = |(left, right): (Term, Term)| left.binary([Less, LessEqual, Equal][random.usize(..3)], &right);
        let is_small = |variable: Variable| {
            Term::integer(-3).at_most(&variable.term()).and(&variable.term().below(&Term::integer(4)))
        };
        let formula = Term::all(comparisons.into_iter().map(compare).chain(variables.map(is_small)));
        if let Some(Outcome::Unsatisfiable) = solver.linearise(&formula) {
            refuted += 1;
            for values in [-3..4, -3..4, -3..4].into_iter().multi_cartesian_product() {
                let instance = variables.into_iter().zip(values.into_iter().map(Term::integer)).collect_vec();
                assert!(formula.with(&instance).is_false(), "{formula:?}");
            }
        }
    }
    assert!(refuted > 20, "{refuted}");
}

#[test]
fn an_order_is_assumed_only_of_variables_that_are_alike() {
    let [bids, flags] = [Sort::Int, Sort::Bool].map(|sort| (0..5).map(|_| Variable::fresh(sort).term()).collect_vec());
    let is_valid = |(bid, flag): (&Term, &Term)| flag.implies(&Term::integer(0).below(bid));
    let alike = Term::all(bids.iter().zip(&flags).map(is_valid));
    // Five variables make ten pairs.
    assert_eq!(ordering(&alike).map(|order| order.conjuncts().len()), Some(10));
    // Each bid occurs just as the others do, but only a rotation keeps the ring.
    let ring = Term::all(bids.iter().circular_tuple_windows().map(|(one, next)| one.equals(&next.offset(1)).not()));
    assert_eq!(ordering(&ring), None);
}

#[test]
fn a_projection_holds_just_where_some_values_meet_the_formula() {
    let bound = [Variable::numbered(0, Sort::Int), Variable::numbered(1, Sort::Int), Variable::numbered(4, Sort::Bool)];
    let mut projected = 0;
    for (mut random, mut solver) in cases() {
        let body = Term::all((0..3).map(|_| condition(&mut random, 2)));
        let Some(result) = solver.project(&bound, &body) else { continue };
        projected += 1;
        assert!(!result.mentions(|variable| bound.contains(&variable)), "{body:?}");
        assert!(!z3_finds_a_model(&mut solver, &body.and(&result.not())), "{body:?}");
        // The converse needs a quantifier, so it is tested on samples of the free variables.
        for _ in 0..8 {
            let mut values = Valuation::default();
            for position in 2..4 {
                values.set(Variable::numbered(position, Sort::Int), Value::Int(random.i64(-9..10).into()));
            }
            values.set(Variable::numbered(5, Sort::Bool), Value::Bool(random.bool()));
            assert!(!values.satisfies(&result) || !solver.refutes(&values.apply_except(&bound, &body)), "{body:?}");
        }
    }
    assert!(projected > 200, "{projected}");
}

#[test]
fn a_guessed_witness_implies_the_plain_query() {
    let chosen = [Variable::numbered(0, Sort::Int)];
    for (mut random, mut solver) in cases() {
        let body = condition(&mut random, 2).and(&condition(&mut random, 1));
        let guess = witness::guessed(&chosen, &body);
        let Some(Outcome::Model(values)) = quick::outcome(&guess, &body.variables()) else { continue };
        let outcome = solver.model(&values.apply_except(&chosen, &body), Effort::USUAL);
        assert!(!matches!(outcome, Outcome::Unsatisfiable), "{body:?}");
    }
}
