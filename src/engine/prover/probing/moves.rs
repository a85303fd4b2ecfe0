//! A transition on machine integers, taken with its least and its greatest inputs.

use super::{Slots, State};
use crate::engine::logic::compiled::Compiled;
use crate::engine::logic::{Sort, Term, Variable, witness};
use crate::engine::prover::system::Transition;
use fastrand::Rng;
use itertools::Itertools;
use smallvec::SmallVec;

/// How many values may be tried for all the inputs of one step, beside one for each.
const MOST_RETRIES: usize = 12;

pub type Inputs = SmallVec<[i64; 2]>;

struct Input {
    /// The values near which its conditions change their answer.
    guesses: Vec<Compiled>,
    /// The conjuncts of the guard in which it is the last input.
    condition: Compiled,
}

/// Its terms read a state that is followed by the inputs.
pub struct Move {
    /// The conjuncts of the guard that have no input.
    guard: Compiled,
    inputs: Vec<Input>,
    assignments: Vec<(usize, Compiled)>,
}

impl Move {
    /// `None` if it needs more than machine integers.
    pub fn new(transition: &Transition, slots: &Slots) -> Option<Move> {
        let Transition { chosen, guard, assignments, .. } = transition;
        let position = |variable: Variable| chosen.iter().position(|&input| input == variable);
        let slot = |variable| position(variable).map(|at| slots.len() + at).or_else(|| slots.get_index_of(&variable));
        let compile = |term: &Term| Compiled::new(term, &slot);
        let last_input = |conjunct: &Term| conjunct.variables().into_iter().filter_map(position).max();
        let mut by_input =
            guard.conjuncts().into_iter().filter(|bound| !is_vast_bound(bound)).into_group_map_by(last_input);
        let mut condition_on = |input| Term::all(by_input.remove(&input).unwrap_or_default());
        let mut inputs = Vec::new();
        for (number, &variable) in chosen.iter().enumerate() {
            let condition = Some(condition_on(Some(number))).filter(|_| variable.sort() != Sort::Real)?;
            let guesses = witness::guesses(variable, &condition).iter().unique().filter_map(compile).collect();
            inputs.push(Input { guesses, condition: compile(&condition)? });
        }
        let assignment = |(variable, value): &(Variable, Term)| Some((slots.get_index_of(variable)?, compile(value)?));
        let assignments = assignments.iter().map(assignment).collect::<Option<_>>()?;
        Some(Move { guard: compile(&condition_on(None))?, inputs, assignments })
    }

    /// The inputs and the next state: with each input least, with each greatest, and with a mix.
    pub fn outcomes(&self, state: &State, random: &mut Rng, effort: &mut usize) -> SmallVec<[(Inputs, State); 2]> {
        let mut outcomes: SmallVec<[(Inputs, State); 2]> = SmallVec::new();
        *effort += 1;
        if self.guard.holds(state) != Some(true) {
            return outcomes;
        }
        let mut values: Vec<i64> = state.iter().copied().chain(self.inputs.iter().map(|_| 0)).collect();
        for takes_greatest in [0, u64::MAX, random.u64(..)].into_iter().take(1 + self.inputs.len()) {
            let most_tries = self.inputs.len() + MOST_RETRIES;
            let mut choice = Choice { values: &mut values, takes_greatest, tries_left: most_tries, effort };
            if !choice.choose(&self.inputs) || outcomes.iter().any(|(inputs, _)| inputs[..] == values[state.len()..]) {
                continue;
            }
            *effort += self.assignments.len() + state.len() / 8;
            let mut next = state.clone();
            if self.assignments.iter().all(|(slot, term)| term.value(&values).map(|new| next[*slot] = new).is_some()) {
                outcomes.push((values[state.len()..].into(), next));
            }
        }
        outcomes
    }
}

/// Whether every machine integer keeps to it, as to the upper bound of a `u64`.
fn is_vast_bound(conjunct: &Term) -> bool {
    let [variable] = conjunct.variables()[..] else { return false };
    let holds_at = |value: i64| conjunct.with(&[(variable, Term::integer(value))]).is_true();
    variable.sort() == Sort::Int && conjunct.size() == 3 && holds_at(i64::MIN) && holds_at(i64::MAX)
}

struct Choice<'a> {
    /// The state, and then the inputs.
    values: &'a mut [i64],
    /// A bit for each input.
    takes_greatest: u64,
    tries_left: usize,
    effort: &'a mut usize,
}

impl Choice<'_> {
    /// Gives values to these, which are the last inputs. Returns whether they meet the guard.
    fn choose(&mut self, inputs: &[Input]) -> bool {
        let Some((input, later)) = inputs.split_first() else { return true };
        let slot = self.values.len() - inputs.len();
        let mut guesses: SmallVec<[i64; 12]> =
            input.guesses.iter().filter_map(|guess| guess.value(self.values)).collect();
        *self.effort += guesses.len();
        guesses.sort_unstable();
        guesses.dedup();
        if self.takes_greatest.rotate_right(later.len() as u32) & 1 == 1 {
            guesses.reverse();
        }
        guesses.into_iter().any(|guess| {
            self.values[slot] = guess;
            if self.tries_left == 0 || input.condition.holds(self.values) != Some(true) {
                return false;
            }
            self.tries_left -= 1;
            self.choose(later)
        })
    }
}
