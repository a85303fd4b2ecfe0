//! How far a state is from meeting a condition: `x > 10 && y = 3` is 7 from the state with `x = 5` and `y = 4`.

use super::Slots;
use crate::engine::logic::compiled::Compiled;
use crate::engine::logic::{Kind, Operator, Sort, Term, witness};
use crate::engine::prover::dominators::Dominators;
use crate::engine::prover::system::System;
use crate::engine::solve::Solver;

/// How many of the steps that every run takes just before the condition are made part of it.
const STEPS_BACK: usize = 3;
/// A larger condition guides nothing, as its distance would cost more than the steps.
const LARGEST_CONDITION: u32 = 1_000;

pub enum Distance {
    /// There is no condition. Some aims are for large values, and the others for small ones.
    Extremes,
    /// The sum of the distances.
    All(Vec<Distance>),
    /// The least of them.
    Any(Vec<Distance>),
    /// One more than the size of the difference, unless the condition holds.
    Literal { condition: Compiled, difference: Option<Compiled> },
}

impl Distance {
    /// To the guard of the system's last transition.
    pub fn new(system: &System, tree: &Dominators, slots: &Slots, solver: &mut Solver) -> Distance {
        let goal = system.transitions.last().expect("the goal is a transition");
        let mut location = goal.from;
        let (_, mut condition) = witness::without_defined(&goal.chosen, &goal.guard);
        // In `if x > 9 { m; assert false }`, all that there is to aim at is the test.
        for _ in 0..STEPS_BACK {
            let [only] = tree.incoming[location][..] else { break };
            let step = &system.transitions[only];
            let (open, before) = witness::without_defined(&step.chosen, &step.leading_to(&condition));
            if !open.is_empty() && condition.value().is_none() {
                break;
            }
            (location, condition) = (step.from, before);
        }
        if condition.size() > LARGEST_CONDITION {
            Distance::All(Vec::new())
        } else {
            // "No band has it" is near every band's edge. As `x < 0 || x = 2000`, it says where to go.
            Distance::of(&if condition.divides() { condition } else { solver.simplify(&condition) }, true, slots)
        }
    }

    /// To the term if `positive`, or else to its negation.
    fn of(term: &Term, positive: bool, slots: &Slots) -> Distance {
        let compile = |term: &Term| Compiled::new(term, &|variable| slots.get_index_of(&variable));
        let difference = match term.kind() {
            Kind::Apply(Operator::Not, inner) => return Distance::of(&inner[0], !positive, slots),
            Kind::Apply(operator @ (Operator::And | Operator::Or), parts) => {
                let parts = parts.iter().map(|part| Distance::of(part, positive, slots)).collect();
                return if (*operator == Operator::And) == positive {
                    Distance::All(parts)
                } else {
                    Distance::Any(parts)
                };
            }
            Kind::Apply(_, sides) if sides.len() == 2 && sides[0].sort() == Sort::Int => {
                compile(&sides[0].minus(&sides[1]))
            }
            _ => None,
        };
        // What reads an input that is yet to be chosen counts as met.
        let literal = compile(&if positive { term.clone() } else { term.not() });
        literal.map_or(Distance::All(Vec::new()), |condition| Distance::Literal { condition, difference })
    }

    /// `aim` picks one side of each disjunction, or with `None` the nearest counts.
    pub fn from(&self, state: &[i64], aim: Option<usize>, effort: &mut usize) -> u64 {
        *effort += 1;
        match self {
            Distance::Extremes => {
                let sum = state.iter().copied().fold(0, i64::saturating_add);
                sum.abs_diff(if aim == Some(0) { i64::MIN } else { i64::MAX })
            }
            Distance::All(parts) => parts.iter().map(|part| part.from(state, aim, effort)).fold(0, u64::saturating_add),
            Distance::Any(parts) => match aim {
                Some(aim) => parts[aim % parts.len()].from(state, Some(aim / parts.len()), effort),
                None => parts.iter().map(|part| part.from(state, None, effort)).min().unwrap_or(0),
            },
            Distance::Literal { condition, .. } if condition.holds(state) == Some(true) => 0,
            Distance::Literal { difference, .. } => {
                1 + difference.as_ref().and_then(|difference| difference.value(state)).map_or(0, i64::unsigned_abs)
            }
        }
    }
}
