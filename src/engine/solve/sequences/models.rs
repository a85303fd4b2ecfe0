//! Builds real lists and strings from a model of a reduced formula.
//!
//! In the model, an identity is an arbitrary number, and only some positions have been read. A list gets what was read
//! at each of those, and elsewhere the element before. A string gets a letter that occurs nowhere else.

use super::reads::{Reading, literal_length};
use super::reduction::Reduction;
use crate::engine::logic::compiled::small;
use crate::engine::logic::sequence::list_identity;
use crate::engine::logic::{Operator, Sort, Term, Valuation, Value, Variable, bytes_identity};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

const LONGEST_BUILT: usize = 100_000;

#[derive(PartialEq, Eq, Hash)]
enum Letter {
    Code(Value),
    /// For the positions that were not read, in the string of this identity.
    Filler(Value),
}

struct Builder<'a> {
    reduction: &'a mut Reduction,
    model: &'a Valuation,
    /// By the class of the identity, and its value in the model.
    readings: FxHashMap<(usize, Value), Vec<Reading>>,
    /// The character for each code that is not the formula's own.
    letters: FxHashMap<Letter, char>,
    taken: FxHashSet<char>,
    /// The lists being built. A model can give an element the same number as the list that it is in.
    open: Vec<(usize, Value)>,
}

impl Reduction {
    /// Values that satisfy the original formula, if the model leads to any.
    pub fn real_model(&mut self, formula: &Term, model: &Valuation) -> Option<Valuation> {
        let mut readings: FxHashMap<_, Vec<Reading>> = FxHashMap::default();
        for reading in self.reads.values() {
            let key = (self.classes.class(&reading.identity), model.evaluate(&reading.identity)?);
            readings.entry(key).or_default().push(reading.clone());
        }
        let constants = self.constants.iter().filter_map(Term::value);
        let mut in_literals = constants.clone().filter_map(|constant| match constant {
            Value::Int(identity) => String::from_utf8(identity.to_bytes_be().1).ok(),
            _ => None,
        });
        let mut taken: FxHashSet<char> = in_literals.join("").chars().collect();
        taken.extend(constants.filter_map(character));
        let mut builder =
            Builder { reduction: self, model, readings, letters: FxHashMap::default(), taken, open: Vec::new() };
        let mut real = Valuation::default();
        for variable in formula.variables() {
            real.set(variable, builder.value(variable)?);
        }
        real.satisfies(formula).then_some(real)
    }
}

fn character(code: &Value) -> Option<char> {
    char::from_u32(small(code)?.try_into().ok()?).filter(|character| !character.is_control())
}

impl Builder<'_> {
    fn value(&mut self, variable: Variable) -> Option<Value> {
        let value = self.model.get(variable);
        let key = (self.reduction.classes.class(&variable.term()), value.clone());
        let Some(readings) = self.readings.get(&key).cloned() else { return Some(value) };
        match &readings[0].length {
            _ if self.open.contains(&key) => Some(value),
            Some(length) => {
                let length = self.model.evaluate(length)?;
                let literal = Term::constant(value.clone());
                let is_literal = literal_length(&literal).is_some_and(|known| known.value() == Some(&length))
                    && self.reduction.classes.literals(&variable.term()).contains(&literal);
                if is_literal { Some(value) } else { self.string(value, &readings, small(&length)?) }
            }
            None => {
                self.open.push(key);
                let list = self.list(&readings);
                self.open.pop();
                list
            }
        }
    }

    fn position(&self, reading: &Reading) -> Option<usize> {
        usize::try_from(small(&self.model.evaluate(&reading.index)?)?).ok().filter(|&index| index < LONGEST_BUILT)
    }

    fn list(&mut self, readings: &[Reading]) -> Option<Value> {
        let mut columns: BTreeMap<usize, BTreeMap<usize, Value>> = BTreeMap::new();
        for reading in readings {
            if let (Operator::Element { part, .. }, Some(index)) = (reading.operator, self.position(reading)) {
                columns.entry(part.into()).or_default().insert(index, self.value(reading.value)?);
            }
        }
        let width = columns.keys().last().map_or(0, |last| last + 1);
        let length = columns.values().flat_map(BTreeMap::keys).max().map_or(0, |last| last + 1);
        let at = |index: usize, part: usize| {
            let nearest =
                columns.get(&part).and_then(|column| column.range(..=index).last().or(column.first_key_value()));
            nearest.map_or(Value::initial(Sort::Int), |(_, value)| value.clone())
        };
        let rows = (0..length).map(|index| (0..width).map(|part| at(index, part)).collect()).collect_vec();
        Some(Value::Int(list_identity(&rows)))
    }

    fn string(&mut self, identity: Value, readings: &[Reading], length: i64) -> Option<Value> {
        let length = Some(length.max(0) as usize).filter(|&length| length <= LONGEST_BUILT)?;
        let mut text = vec![self.letter(Letter::Filler(identity)); length];
        for reading in readings {
            if let Some(index) = self.position(reading).filter(|&index| index < length) {
                text[index] = self.letter(Letter::Code(self.model.get(reading.value)));
            }
        }
        Some(Value::Int(bytes_identity(String::from_iter(text).as_bytes())))
    }

    /// Characters are only compared for equality, so any that keeps them apart will do.
    fn letter(&mut self, letter: Letter) -> char {
        if let Letter::Code(code) = &letter
            && let Some(own) = character(code).filter(|own| self.taken.contains(own))
        {
            return own;
        }
        let is_unused = |letter: &char| !self.taken.contains(letter) && !self.letters.values().contains(letter);
        let unused = ('a'..='z').chain('A'..='Z').chain('一'..).find(is_unused).expect("the alphabet is long");
        *self.letters.entry(letter).or_insert(unused)
    }
}
