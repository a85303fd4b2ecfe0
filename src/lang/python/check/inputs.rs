//! Picks the inputs to run a program on: all of them if they are few, and otherwise a sample.

use crate::engine::logic::compiled::small;
use crate::engine::logic::sequence::list_identity;
use crate::engine::logic::{Sort, Term, Valuation, Value, Variable};
use crate::engine::solve::Solver;
use crate::lang::python::model::Program;
use itertools::Itertools;

const MOST_INPUTS: usize = 4_096;
/// The most values that a sample gives to one input.
const MOST_SAMPLED_VALUES: usize = 64;
const EXAMPLES: usize = 32;
const MOST_DRAWS: usize = 400;
const LONGEST_EXAMPLE: usize = 5;

/// Values of one input.
struct Candidates {
    values: Vec<Value>,
    /// Whether the assumptions allow no other.
    is_complete: bool,
}

impl Program {
    /// Inputs that the assumptions allow, small ones first, and whether there is no other.
    pub fn sample_inputs(&self, solver: &mut Solver) -> (Vec<Vec<Value>>, bool) {
        if !self.inputs.lists.is_empty() {
            return (self.examples(), false);
        }
        let assumed = self.assumed();
        let mut candidates =
            self.inputs.variables.iter().map(|&input| candidates(input, &assumed, solver)).collect_vec();
        let combinations = candidates.iter().fold(1, |count: usize, input| count.saturating_mul(input.values.len()));
        let are_all = combinations <= MOST_INPUTS && candidates.iter().all(|input| input.is_complete);
        if !are_all {
            let fits = |count: &usize| count.saturating_pow(self.inputs.variables.len() as u32) <= MOST_INPUTS;
            let values_each = (1..=MOST_SAMPLED_VALUES).take_while(fits).last().unwrap_or(1);
            candidates.iter_mut().for_each(|input| input.values.truncate(values_each));
        }
        let product = candidates.into_iter().map(|input| input.values).multi_cartesian_product();
        (product.filter(|values| self.allows(values)).collect(), are_all)
    }

    fn allows(&self, values: &[Value]) -> bool {
        let constants = values.iter().cloned().map(Term::constant);
        self.assumed().with(&self.inputs.variables.iter().copied().zip(constants).collect_vec()).is_true()
    }

    /// Some small inputs that the assumptions allow, with short lists first. They are the same on every run.
    pub fn examples(&self) -> Vec<Vec<Value>> {
        let mut random = fastrand::Rng::with_seed(0);
        let mut draw = |attempt: usize| {
            // Assumptions often ask for numbers that are positive, or for lists that are sorted or of one length.
            let numbers = [-3..5, 0..4, 1..9][random.usize(..3)].clone();
            let (is_sorted, common_length) =
                (random.u8(..3) == 0, random.bool().then(|| random.usize(..=LONGEST_EXAMPLE)));
            let longest = LONGEST_EXAMPLE.min(1 + attempt / 4);
            let number = |random: &mut fastrand::Rng, sort| match sort {
                Sort::Bool => Value::Bool(random.bool()),
                _ => Value::Int(random.i32(numbers.clone()).into()),
            };
            let mut values = Valuation::default();
            self.inputs.variables.iter().for_each(|&input| values.set(input, number(&mut random, input.sort())));
            for &(length, contents, sort) in &self.inputs.lists {
                let count = common_length.unwrap_or_else(|| random.usize(..=longest)).min(longest);
                let element = |_| vec![Value::Int(small(&number(&mut random, sort)).unwrap_or(0).into())];
                let mut rows = (0..count).map(element).collect_vec();
                if is_sorted {
                    rows.sort();
                }
                values.set(length, Value::Int(count.into()));
                values.set(contents, Value::Int(list_identity(&rows)));
            }
            self.inputs.variables.iter().map(|&input| values.get(input)).collect_vec()
        };
        (0..MOST_DRAWS).map(&mut draw).unique().filter(|values| self.allows(values)).take(EXAMPLES).collect()
    }
}

/// Counts outwards from the value nearest to zero that is within the input's range.
fn candidates(input: Variable, assumed: &Term, solver: &mut Solver) -> Candidates {
    if input.sort() == Sort::Bool {
        return Candidates { values: vec![Value::Bool(false), Value::Bool(true)], is_complete: true };
    }
    let [least, most] = solver.range(&input.term(), assumed);
    let range = least.unwrap_or(i128::MIN)..=most.unwrap_or(i128::MAX);
    let first = least.unwrap_or(0).max(0).min(*range.end());
    let outwards = (0..MOST_INPUTS as i128).flat_map(|distance| [first + distance, first - distance - 1]);
    Candidates {
        values: outwards.filter(|value| range.contains(value)).map(|value| Value::Int(value.into())).collect(),
        is_complete: least.zip(most).is_some_and(|(least, most)| most - least < MOST_INPUTS as i128),
    }
}
