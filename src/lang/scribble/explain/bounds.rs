//! Proposes repairs that move a bound which is already written, since most such faults are off by one.
//!
//! ```text
//! choice at B { @[x < 0] low() from B to A; } or { @[x > 0] high() from B to A; }
//! ```
//!
//! No branch takes `x = 0`. [`Checker::gap_closings`] moves a bound outwards, and proposes `x >= 0` or `x <= 0`.
//! [`Checker::strengthening`] moves one inwards, where adding a second bound would make the first redundant.

use crate::base::diagnostic::{Edit, Label, Repair};
use crate::base::source::Span;
use crate::engine::logic::Term;
use crate::engine::logic::print::Spelling;
use crate::engine::prover::Witness;
use crate::lang::scribble::check::{Checker, Comparison, Placement};
use crate::lang::scribble::model::declarations::Globals;
use crate::lang::scribble::model::{Assertion, Item, MessageId, NameId};
use crate::syntax::names::Record;
use itertools::Itertools;
use std::cmp::Reverse;

/// How many other branches are asked whether they lie on the far side of a gap.
const MOST_NEIGHBOURS: usize = 16;
/// Each proposal costs a check of the file, so more would never be tried.
const MOST_CLOSINGS: usize = 12;

impl Comparison {
    fn is_strict(&self) -> bool {
        self.inclusive_text.is_some()
    }

    fn term(&self) -> Term {
        if self.is_strict() { self.lesser.below(&self.greater) } else { self.lesser.at_most(&self.greater) }
    }

    fn replacement(&self, text: &str) -> (Label, Edit) {
        let step = Label { span: self.span, text: format!("change `{}` to `{text}`", self.text) };
        (step, Edit { span: self.span, text: text.into() })
    }

    /// Deletes the comparison with the `&&` before it. `None` if it has no such `&&`.
    fn removal(&self) -> Option<(Label, Edit)> {
        let Placement::Conjunct { after: Some(start) } = self.placement else { return None };
        let step = Label { span: self.span, text: format!("remove `{}`", self.text) };
        Some((step, Edit { span: Span { start, ..self.span }, text: String::new() }))
    }
}

impl Checker<'_> {
    /// Ways to open a branch for the run, by making a strict comparison inclusive.
    pub(super) fn gap_closings(&mut self, guards: &[(MessageId, &Assertion)], witness: &Witness) -> Vec<Repair> {
        let mut on_boundary = Vec::new();
        for &(message, assertion) in guards {
            let read = assertion.formula.uses.iter().map(|used| used.name).collect_vec();
            let is_on_boundary = |comparison: &Comparison| {
                comparison.is_strict() && witness.values.satisfies(&comparison.lesser.equals(&comparison.greater))
            };
            let comparisons = self.comparisons(message, &read).into_iter().filter(is_on_boundary);
            on_boundary.extend(comparisons.map(|comparison| (message, comparison)));
        }
        // With no branch on the far side there is no gap, and `stock > 0` is meant as it stands.
        let mut is_at_gap = |(message, comparison): &(MessageId, Comparison)| {
            let mut others = guards.iter().filter(|(other, _)| other != message).take(MOST_NEIGHBOURS);
            others.any(|(_, other)| self.prover.solver.refutes(&other.formula.parts[0].and(&comparison.term())))
        };
        // Identical comparisons change together. One that several branches share is less likely to be the mistake, so
        // the smallest change comes first, and among equals the one in the last branch.
        let groups = on_boundary.into_iter().into_group_map_by(|(_, comparison)| comparison.term()).into_values();
        let groups = groups.sorted_by_key(|group| (group.len(), Reverse(group[0].1.span)));
        let at_gaps =
            groups.map(|group| group.into_iter().filter(&mut is_at_gap).map(|(_, strict)| strict).collect_vec());
        let mut repairs = Vec::new();
        for group in at_gaps.filter(|group| !group.is_empty()).take(MOST_CLOSINGS) {
            let changes = group.iter().filter_map(|strict| Some(strict.replacement(strict.inclusive_text.as_ref()?)));
            let (steps, edits) = changes.unzip();
            repairs.push(Repair { steps, edits, narrows: false });
        }
        repairs
    }

    /// Adds a condition to a message's assertion, and removes the bounds that it implies:
    /// `x <= 90` turns `0 < x && x <= 100` into `0 < x && x <= 90`.
    pub(super) fn strengthening(&mut self, message: MessageId, condition: &Term) -> Option<Repair> {
        let text = self.spell(condition)?;
        let sent = self.protocol.messages[message].items.iter().filter_map(Item::name);
        let read = self.assertion(message).into_iter().flat_map(|assertion| &assertion.formula.uses);
        let names = sent.chain(read.map(|used| used.name)).collect_vec();
        let mut implied = self.comparisons(message, &names);
        implied.retain(|bound| {
            matches!(bound.placement, Placement::Conjunct { .. })
                && self.prover.solver.refutes(&condition.and(&bound.term().not()))
        });
        let Some((first, others)) = implied.split_first() else {
            return self.spelling.strengthen(self.protocol.messages[message].span, &text);
        };
        let removals = others.iter().filter_map(Comparison::removal);
        let (steps, edits) = [first.replacement(&text)].into_iter().chain(removals).unzip();
        Some(Repair { steps, edits, narrows: true })
    }

    /// The comparisons in a message's assertion that use only these variables.
    fn comparisons(&self, message: MessageId, names: &[NameId]) -> Vec<Comparison> {
        let variable = |text: &str| {
            let mut named =
                names.iter().map(|&name| &self.protocol.names[name]).filter(|name| text.contains(&name.text));
            let part = named.find_map(|name| {
                let spelt = |position| name.value_type.spell_part(&name.text, position).and_then(Spelling::into_value);
                (0..name.parts.len())
                    .find(|&position| spelt(position).as_deref() == Some(text))
                    .map(|position| name.parts[position].term())
            });
            part.or_else(|| {
                let globals =
                    Globals { declarations: &self.protocol.declarations, module: 0, record: &Record::default() };
                let (mut constant, _) =
                    globals.value(&[(text, Span::default())]).ok()?.filter(|(value, _)| value.is_number())?;
                constant.parts.pop()
            })
        };
        self.spelling.comparisons(self.protocol.messages[message].span, &variable)
    }
}
