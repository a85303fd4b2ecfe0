//! The formulas in `ltlspec`, `invarspec`, `postcondition` and `assume`, and what the names in them mean.

use super::Lowering;
use super::shown::DEEPEST_LIST;
use super::slots::{BLOCK_FRAME, Kind, Slot, Value};
use crate::base::source::Span;
use crate::engine::logic::{Sort, Term, Variable};
use crate::engine::temporal::Question;
use crate::lang::python::syntax::strings::{identifier, words};
use crate::lang::python::unsupported;
use crate::syntax::elaborate::{Elaborated, Rounding};
use crate::syntax::fault::FaultKind;
use crate::syntax::formula::formula;
use crate::syntax::formula::meaning::{Read, Reader, Scope};
use crate::syntax::formula::property::{claims, question};
use crate::syntax::formula::syntax::{Claim, Expression, Item, Kind as ClaimKind};
use crate::syntax::formula::value::{Meaning, Value as FormulaValue};
use crate::syntax::ruff::span;
use crate::syntax::typed::Typed;
use itertools::Itertools;
use ruff_python_ast::ExprCall;
use rustc_hash::FxHashSet;
use std::borrow::Cow;

/// An `invarspec` or an `ltlspec`.
pub struct Spec<'a> {
    name: &'a str,
    call: &'a ExprCall,
    /// The locals of its function that it names.
    locals: Vec<&'a str>,
    /// The frames of that function's calls. There is no recursion, so at most one of them is running at a time.
    frames: Vec<usize>,
}

impl<'a> Lowering<'a, '_> {
    /// Where the value of a spec's string can be read.
    fn string(&self, call: &ExprCall) -> Option<Span> {
        Some(self.strings.value(call.arguments.args.first()?.as_string_literal_expr()?))
    }

    /// A spec as reports name it: on one line, and so without its comments.
    fn caption(&self, name: &str, formula: Span) -> String {
        let lines = self.sources.text(formula).split(['\n', '\r']);
        let code = lines.map(|line| line.split_once("--").map_or(line, |(code, _)| code));
        format!("{name} {}", code.flat_map(str::split_whitespace).join(" "))
    }

    /// Keeps the error, if there is one.
    fn reported<T>(&mut self, result: Read<T>) -> Option<T> {
        result.map_err(|error| self.errors.push(*error)).ok()
    }

    pub fn spec(&mut self, name: &'a str, call: &'a ExprCall) {
        match name {
            _ if self.block.leaves_to_its_function(span(call)) => {}
            "postcondition" => self.postcondition(call),
            _ => self.watch(name, call),
        }
    }

    /// Records a spec that is about whole runs, once for each call of the function that it is in.
    fn watch(&mut self, name: &'a str, call: &'a ExprCall) {
        let text = self.string(call).map_or("", |string| self.sources.text(string));
        let spec = self.specs.entry(span(call)).or_insert(Spec { name, call, locals: Vec::new(), frames: Vec::new() });
        let Some(frame) = self.frames.last_mut() else { return };
        spec.locals = words(text).filter_map(|word| frame.locals.get(&*word).copied()).collect();
        if !spec.locals.is_empty() {
            spec.frames.push(frame.number);
            frame.is_watched = true;
        }
    }

    /// A strong postcondition is checked by itself like any other, so a false one before it cannot make it hold.
    fn postcondition(&mut self, call: &ExprCall) {
        let Some((formula, holds, differs)) = self.condition("postcondition", call) else { return };
        let at = self.strings.in_file(formula);
        if !differs.is_false() {
            let has_differed = Variable::fresh(Sort::Bool);
            self.flow.step(vec![(has_differed, has_differed.term().or(&differs))]);
            self.rounding_matters.push((at, has_differed.term()));
        }
        self.postconditions.insert(span(call), (at, self.caption("postcondition", formula)));
        self.flow.mark_postcondition(at);
        let violated = self.flow.fail_if(holds.not(), FaultKind::Postcondition, at);
        self.flow.step(Vec::new());
        // Unlike an exception, a violation does not end the run.
        if let Some(violated) = violated {
            let after = std::mem::replace(&mut self.flow.current, violated);
            self.flow.step(Vec::new());
            self.flow.jump_to(after);
            self.flow.current = after;
        }
    }

    /// An `assume` in a function that is called is a claim about that call.
    pub fn precondition(&mut self, call: &ExprCall) {
        let (Some((_, holds, _)), Some(frame)) = (self.condition("assume", call), self.frames.last()) else { return };
        self.flow.fail_if(holds.not(), FaultKind::Precondition, frame.call);
        self.flow.step(Vec::new());
    }

    /// An assumption is about the initial state, so it cannot name a variable that may have changed since.
    pub fn assumption(&mut self, call: &'a ExprCall, changed: &FxHashSet<&'a str>) -> Option<(Span, Term)> {
        let (formula, condition, differs) = self.condition("assume", call)?;
        let at = self.strings.in_file(formula);
        let initial = self.flow.initial_values();
        self.inputs.rounding_matters.extend((!differs.is_false()).then(|| (at, differs.with(&initial))));
        let is_open = condition.with(&initial).mentions(|variable| !self.inputs.variables.contains(&variable));
        // A condition on a variable always mentions its is-set flag.
        let is_changed = |variable: Variable| {
            changed.iter().any(|name| self.is_set_flags.get(&Slot::Named(BLOCK_FRAME, name)) == Some(&variable))
        };
        let may_change = |slot: &Slot| match *slot {
            Slot::Element(site) | Slot::Length(site) | Slot::Contents(site) | Slot::Field(site, _) => {
                self.inferred.sites[site].has_identity
            }
            _ => false,
        };
        let mut cells = self.variables.iter().filter(|((slot, ..), _)| may_change(slot));
        let reads_list = cells.any(|(_, &cell)| condition.mentions(|variable| variable == cell));
        if is_open || condition.mentions(is_changed) || (reads_list && self.flow.statement_count > 0) {
            let error = unsupported(at, "an assumption about a value that the program has worked out");
            self.errors.push(error.help("assume it of the inputs, or use `assert`"));
        }
        Some((at, condition))
    }

    /// Checks the arguments of a spec, and parses its string.
    fn formula(&mut self, name: &str, call: &ExprCall) -> Option<Expression> {
        let takes_flag = name == "postcondition";
        let keywords = call.arguments.keywords.iter().map(|keyword| &keyword.value);
        let flags = call.arguments.args.iter().skip(1).chain(keywords).collect_vec();
        let are_flags_valid =
            flags.len() <= usize::from(takes_flag) && flags.iter().all(|flag| flag.is_boolean_literal_expr());
        let Some(first) = call.arguments.args.first().filter(|_| are_flags_valid) else {
            let wanted = if takes_flag { "a string, and then `True` or `False`" } else { "one string" };
            self.wrong_arguments(span(call), name, wanted);
            return None;
        };
        let Some(string) = self.string(call) else {
            self.unsupported(span(first), "a formula that is not a string literal");
            return None;
        };
        self.reported(formula(self.sources, string))
    }

    /// Reads something as it is written, and then as if `/` and `mod` rounded as in Python.
    fn with_each_rounding<T>(&mut self, mut read: impl FnMut(&mut Self) -> Read<T>) -> Option<[T; 2]> {
        let written = read(self);
        let written = self.reported(written)?;
        self.rounding = Rounding::Down;
        let as_in_python = read(self);
        self.rounding = Rounding::TowardsZero;
        Some([written, self.reported(as_in_python)?])
    }

    /// A formula about one state, with its span in the string's value, and the condition that its rounding matters.
    fn condition(&mut self, name: &str, call: &ExprCall) -> Option<(Span, Term, Term)> {
        let formula = self.formula(name, call)?;
        let sources = self.sources;
        let [(written, _), (as_in_python, _)] =
            self.with_each_rounding(|this| Reader::new(sources, this, false).condition(&formula))?;
        let differs = written.equals(&as_in_python).not();
        Some((formula.span, written, differs))
    }

    /// The block's `invarspec`s and `ltlspec`s, and then the given properties.
    pub fn questions(&mut self, given: &[&Item]) -> Vec<Question> {
        let sources = self.sources;
        let mut questions = Vec::new();
        for (name, call) in self.specs.values().map(|spec| (spec.name, spec.call)).collect_vec() {
            let Some(formula) = self.formula(name, call) else { continue };
            let kind = if name == "ltlspec" { ClaimKind::Linear } else { ClaimKind::Invariant };
            let (at, text) = (self.strings.in_file(formula.span), self.caption(name, formula.span));
            let claim = Claim { kind, norms: None, formula };
            if let Some([written, as_in_python]) =
                self.with_each_rounding(|this| question(sources, this, (at, &claim), given, false))
            {
                let differs = Term::any(
                    written.atoms.iter().zip(&as_in_python.atoms).map(|(one, other)| one.equals(other).not()),
                );
                self.rounding_matters.extend((!differs.is_false()).then_some((at, differs)));
                questions.push(Question { text, ..written });
            }
        }
        for claim in claims(given) {
            let read = question(sources, self, claim, given, false);
            questions.extend(self.reported(read));
        }
        questions
    }

    /// The slots that a name in a formula may mean, of which at most one has a value at a time.
    fn slots_named(&self, at: Span) -> Vec<Slot<'a>> {
        let name = match identifier(self.sources.text(at)) {
            Cow::Borrowed(name) => name,
            Cow::Owned(normalised) => match self.named_slots().into_iter().find(|(_, name)| *name == normalised) {
                Some((_, name)) => name,
                None => return Vec::new(),
            },
        };
        let has_this_local = |spec: &&Spec| {
            spec.locals.contains(&name) && self.string(spec.call).is_some_and(|string| string.contains(at))
        };
        match self.specs.values().find(has_this_local) {
            Some(spec) => spec.frames.iter().map(|&frame| Slot::Named(frame, name)).collect(),
            None => vec![self.slot(name)],
        }
    }

    /// A value as formulas see it. `None` for a list of lists whose length varies.
    fn meaning(&mut self, value: Value, depth: usize, at: Span) -> Option<Meaning> {
        let parts = match value {
            Value::Bool(term) => return Some(Meaning::Truth(term)),
            Value::Int(_) | Value::Unknown => return Some(Meaning::Number(value.term(Sort::Int))),
            _ if depth == DEEPEST_LIST => return None,
            Value::Record(..) => self.fields(&value, at).into_iter().map(|(_, field)| field).collect_vec(),
            _ if let Some(elements) =
                self.elements(&value).filter(|all| all.iter().all(|(exists, _)| exists.is_true())) =>
            {
                elements.into_iter().map(|(_, element)| element).collect()
            }
            _ => {
                let elements = self.sequence(&value, at);
                let kind = Some(elements.element.kind()).filter(|kind| kind.sites().is_none())?;
                let list = Typed::list(&elements.length, |index| elements.at(index).term(kind.sort()));
                return Some(FormulaValue::from(list).value);
            }
        };
        let length = parts.len() as i64;
        let mut elements = Vec::new();
        for (index, part) in (0..).zip(parts) {
            let element = self.meaning(part, depth + 1, at)?;
            // Each element also has a negative index.
            elements.extend([(index, element.clone()), (index - length, element)]);
        }
        Some(Meaning::Array(elements))
    }

    /// The value of `name` or `name.field` in a formula, with the condition that it has one.
    fn named_value(&mut self, at: Span) -> Option<(Term, Value)> {
        let mut path = self.sources.text(at).split('.');
        let root = path.next()?;
        let root_span = Span { end: at.start + root.len() as u32, ..at };
        let mut slots = self.slots_named(root_span);
        slots.retain(|&slot| self.kind(slot) != Kind::Unknown);
        let candidates = slots.into_iter().map(|slot| (self.is_set_flag(slot).term(), self.read(slot))).collect_vec();
        let whichever_is_set = |(first_is_set, first): (Term, Value), (second_is_set, second): (Term, Value)| {
            (first_is_set.or(&second_is_set), self.select(&first_is_set, first, second, at))
        };
        let variable = candidates.into_iter().tree_reduce(whichever_is_set);
        let (is_set, mut value) = variable
            .or_else(|| Some((Term::truth(true), self.module_constant(self.resolve(root), self.block.span)?)))?;
        for name in path {
            (_, value) = self.fields(&value, at).into_iter().find(|(field, _)| *field == name)?;
        }
        Some((is_set, value))
    }
}

impl<'a> Scope<'a> for Lowering<'a, '_> {
    fn value(&mut self, _: &str, at: Span) -> Read<Option<FormulaValue>> {
        let Some((is_set, value)) = self.named_value(at) else {
            let root = self.sources.text(at).split('.').next().unwrap_or_default();
            // It is assigned, so the error in its value has been reported.
            let is_echo = !self.errors.is_empty() && self.survey.stores.contains_key(root);
            if is_echo && self.kind(self.slot(root)) == Kind::Unknown {
                return Err(Box::new(self.errors[0].clone()));
            } else if self.kind(self.slot(root)) == Kind::Unknown {
                self.reject_parameter(root, at);
            }
            return Ok(None);
        };
        let meaning = self
            .meaning(value, 0, at)
            .ok_or_else(|| unsupported(at, "a formula about a list of lists whose length varies"))?;
        Ok(Some(FormulaValue::from(meaning).with_fault(is_set.not(), FaultKind::Unset, at)))
    }

    fn address(&mut self, at: Span) -> Option<Elaborated<Term>> {
        let (is_set, value) = self.named_value(at)?;
        Some(Elaborated::from(self.address_of(&value)?).with_fault(is_set.not(), FaultKind::Unset, at))
    }

    fn known(&self) -> Vec<String> {
        let visible = self.named_slots().into_iter().filter(|(slot, name)| *slot == self.slot(name));
        visible.map(|(_, name)| name.into()).collect()
    }

    fn has_sequences(&self) -> bool {
        true
    }

    fn is_python(&self) -> bool {
        true
    }

    fn type_name(&mut self, at: Span) -> Option<String> {
        match self.named_value(at)?.1 {
            Value::Tuple(_) => Some(if self.is_table(self.sources.text(at)) { "a list" } else { "a tuple" }.into()),
            record @ Value::Record(..) => Some(format!("a `{}`", self.class_of(&record, at)?.name)),
            other => other.is_list().then(|| "a list".into()),
        }
    }

    fn rounding(&self) -> Rounding {
        self.rounding
    }
}
