//! The variables that a counterexample shows, and their names in exports.

use super::Lowering;
use super::slots::{Slot, Value};
use crate::base::source::Span;
use crate::engine::logic::Variable;
use crate::lang::python::model::Shown;
use itertools::Itertools;

/// How far lists within lists are followed. A list can be made to hold itself.
pub const DEEPEST_LIST: usize = 4;
const MOST_SHOWN: usize = 2_000;

impl<'a> Lowering<'a, '_> {
    pub fn named_slots(&self) -> Vec<(Slot<'a>, &'a str)> {
        let named = |&slot: &Slot<'a>| match slot {
            Slot::Named(_, name) => Some((slot, name)),
            _ => None,
        };
        self.inferred.kinds.keys().filter_map(named).collect()
    }

    /// Each variable, with the parts of a list, a tuple or a dataclass in its place. A growing list is shown whole.
    pub fn shown(&mut self) -> Vec<Shown> {
        let mut stack = Vec::new();
        for (slot, name) in self.named_slots().into_iter().rev() {
            stack.push((name.to_owned(), self.is_set_flag(slot).term(), self.read(slot), 0));
        }
        let mut shown = std::mem::take(&mut self.shared_inputs);
        while let Some((name, exists, value, depth)) = stack.pop() {
            match value {
                Value::Bool(value) | Value::Int(value) => shown.push(Shown::scalar(name, exists, value)),
                _ if depth == DEEPEST_LIST || shown.len() + stack.len() >= MOST_SHOWN => {}
                Value::List(address, sites) if self.is_growing(&sites) => {
                    let [length, value] =
                        [Slot::Length, Slot::Contents].map(|slot_of| self.read_in(&address, &sites, slot_of));
                    let sort = self.common_kind(&sites, Slot::Element, Span::NOWHERE).sort();
                    shown.push(Shown { name, exists, value, list: Some((length, sort)) });
                }
                Value::Record(..) => {
                    for (field, part) in self.fields(&value, Span::NOWHERE).into_iter().rev() {
                        stack.push((format!("{name}.{field}"), exists.clone(), part, depth + 1));
                    }
                }
                _ => {
                    for (index, (is_in_range, element)) in
                        self.elements(&value).unwrap_or_default().into_iter().enumerate().rev()
                    {
                        stack.push((format!("{name}[{index}]"), exists.and(&is_in_range), element, depth + 1));
                    }
                }
            }
        }
        shown
    }

    /// Readable names for state variables, for exports.
    pub fn names(&self, shown: &[Shown]) -> Vec<(Variable, String)> {
        let values = shown.iter().filter_map(|entry| Some((entry.value.variable()?, entry.name.clone())));
        let name_flag = |(slot, name)| Some((*self.is_set_flags.get(&slot)?, format!("{name}_is_set")));
        let flags = self.named_slots().into_iter().filter_map(name_flag);
        values.chain(flags).unique_by(|(variable, _)| *variable).collect()
    }
}
