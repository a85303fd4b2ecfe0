//! The formulas within `ltlspec`, `invarspec`, `postcondition` and `assume`, and the names that they and runs use.

use super::lowering::Lowering;
use super::slots::{Kind, Slot, Value};
use super::{span, unsupported};
use crate::lang::formula;
use crate::lang::formula::meaning::{Read, Reader, Scope};
use crate::lang::formula::property::{claims, question};
use crate::lang::formula::syntax::{self, Claim, Expression, Item};
use crate::lang::formula::value::{self, Flaw, Meaning};
use crate::logic::{Sort, Term, Variable};
use crate::program::{Fault, Shown};
use crate::source::Span;
use crate::temporal::Question;
use itertools::Itertools;
use ruff_python_ast::ExprCall;
use rustc_hash::FxHashSet;

/// Lists within lists, as a list can be made to hold itself.
const DEEPEST_LIST: usize = 4;
const MOST_SHOWN: usize = 2_000;

impl<'a> Lowering<'a, '_> {
    fn formula(&mut self, name: &str, call: &ExprCall) -> Option<Expression> {
        let flags =
            call.arguments.args.iter().skip(1).chain(call.arguments.keywords.iter().map(|keyword| &keyword.value));
        let has_flag_alone = flags.clone().all(|flag| flag.is_boolean_literal_expr())
            && flags.count() <= usize::from(name == "postcondition");
        let Some(first) = call.arguments.args.first().filter(|_| has_flag_alone) else {
            self.wrong_arguments(
                span(call),
                name,
                if name == "postcondition" { "a string, and then `True` or `False`" } else { "one string" },
            );
            return None;
        };
        let Some(literal) = first.as_string_literal_expr().and_then(|own| own.as_single_part_string()) else {
            self.refuse(span(first), "a formula that is not one plain string");
            return None;
        };
        formula::formula(self.sources, span(&literal.content_range())).map_err(|fault| self.faults.push(*fault)).ok()
    }

    fn condition(&mut self, name: &str, call: &ExprCall) -> Option<(Span, Term)> {
        let (formula, sources) = (self.formula(name, call)?, self.sources);
        let read = Reader::new(sources, self, false).condition(&formula);
        read.map(|(term, _)| (formula.span, term)).map_err(|fault| self.faults.push(*fault)).ok()
    }

    /// A strong postcondition is checked by itself like any other, so a false premise cannot carry it.
    pub fn spec(&mut self, name: &'a str, call: &'a ExprCall) {
        if name != "postcondition" {
            self.specs.insert(span(call), (name, call));
        } else if let Some((at, holds)) = self.condition(name, call) {
            self.postconditions
                .insert(span(call), (at, format!("{name} {}", self.sources.text(at).split_whitespace().join(" "))));
            let broken = self.flow.fail_if(holds.not(), Fault::Postcondition, at);
            self.step(Vec::new(), None);
            let after = self.flow.at;
            if let Some(broken) = broken {
                self.flow.at = broken;
                self.step(Vec::new(), None);
                self.flow.join(after);
                self.flow.at = after;
            }
        }
    }

    /// It speaks of the first state, so it cannot name what has changed since.
    pub fn assumption(&mut self, call: &'a ExprCall, changed: &FxHashSet<&'a str>) -> Option<(Span, Term)> {
        let (at, term) = self.condition("assume", call)?;
        let start = self.flow.opening_values();
        let is_changed =
            |variable: Variable| changed.iter().any(|name| self.flags.get(&Slot::Named(0, name)) == Some(&variable));
        let has_list = self
            .variables
            .iter()
            .any(|((slot, ..), cell)| matches!(slot, Slot::Element(_)) && term.mentions(|own| own == *cell));
        if term.mentions(|variable| is_changed(variable) || start.iter().all(|(own, _)| *own != variable))
            || (has_list && self.flow.statements > 0)
        {
            self.faults.push(
                unsupported(at, "an assumption about a value that the program has worked out")
                    .help("assume it of the inputs, or use `assert`"),
            );
        }
        Some((at, term))
    }

    pub fn questions(&mut self, given: &[&Item]) -> Vec<Question> {
        let (sources, mut questions) = (self.sources, Vec::new());
        for (name, call) in self.specs.values().copied().collect_vec() {
            let Some(formula) = self.formula(name, call) else { continue };
            let kind = if name == "ltlspec" { syntax::Kind::Linear } else { syntax::Kind::Invariant };
            let asked = question(sources, self, (formula.span, &Claim { kind, norms: None, formula }), given, false);
            questions.push(asked.map(|own| Question { text: format!("{name} {}", own.text), ..own }));
        }
        questions
            .extend(claims(given).into_iter().map(|claim| question(sources, self, claim, given, false)).collect_vec());
        questions.into_iter().filter_map(|question| question.map_err(|fault| self.faults.push(*fault)).ok()).collect()
    }

    fn meaning(&mut self, value: Value, depth: usize) -> Option<Meaning> {
        Some(match value {
            Value::Truth(term) => Meaning::Truth(term),
            Value::List(..) => {
                let (length, mut elements) = (self.length(&value, Span::NOWHERE), Vec::new());
                let length = Meaning::Number(length).constant().filter(|_| depth < DEEPEST_LIST)?;
                for (index, (_, element)) in (0..).zip(self.elements(&value)) {
                    let element = self.meaning(element, depth + 1)?;
                    elements.extend([(index, element.clone()), (index - length, element)]);
                }
                Meaning::Array(elements)
            }
            other => Meaning::Number(other.term(Sort::Int)),
        })
    }

    fn named_slots(&self) -> Vec<(Slot<'a>, &'a str)> {
        self.facts
            .kinds
            .keys()
            .filter_map(|&slot| if let Slot::Named(_, name) = slot { Some((slot, name)) } else { None })
            .collect()
    }

    pub fn shown(&mut self) -> Vec<Shown> {
        let named = self
            .named_slots()
            .into_iter()
            .rev()
            .map(|(slot, name)| (name.to_owned(), self.flag(slot).term(), self.get(slot), 0));
        let (mut pending, mut shown) = (named.collect_vec(), Vec::new());
        while let Some((name, exists, value, depth)) = pending.pop() {
            match value {
                Value::Truth(value) | Value::Number(value) => shown.push(Shown { name, exists, value }),
                Value::List(..) if depth < DEEPEST_LIST && shown.len() + pending.len() < MOST_SHOWN => {
                    let elements = self.elements(&value).into_iter().enumerate().rev();
                    pending.extend(elements.map(|(index, (is_there, own))| {
                        (format!("{name}[{index}]"), exists.and(&is_there), own, depth + 1)
                    }));
                }
                _ => {}
            }
        }
        shown
    }

    pub fn names(&self, shown: &[Shown]) -> Vec<(Variable, String)> {
        let plain = shown.iter().filter_map(|own| Some((own.value.variable()?, own.name.clone())));
        let flags = self
            .named_slots()
            .into_iter()
            .filter_map(|(slot, name)| Some((*self.flags.get(&slot)?, format!("{name}_is_set"))));
        plain.chain(flags).unique_by(|(variable, _)| *variable).collect()
    }
}

impl<'a> Scope<'a> for Lowering<'a, '_> {
    fn value(&mut self, _: &str, at: Span) -> Read<Option<value::Value>> {
        let slot = self.slot(self.sources.text(at));
        if self.kind(slot) == Kind::Unknown {
            return Ok(None);
        }
        let value = self.get(slot);
        let meaning =
            self.meaning(value, 0).ok_or_else(|| unsupported(at, "a formula about a list whose length varies"))?;
        Ok(Some(value::Value::from(meaning).flawed(self.flag(slot).term().not(), Flaw::Unset, at)))
    }

    fn known(&self) -> Vec<String> {
        self.named_slots()
            .into_iter()
            .filter(|(slot, name)| *slot == self.slot(name))
            .map(|(_, name)| name.into())
            .collect()
    }

    fn truncates(&self) -> bool {
        true
    }
}
