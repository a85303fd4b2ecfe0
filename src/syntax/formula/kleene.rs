//! Conditions over variables that may have no value yet, in Kleene's strong three-valued logic
//! (Kleene, "Introduction to Metamathematics", 1952).
//!
//! While `x` is unset, `x > 0` is unknown, and so is `!(x > 0)`. But `x > 0 & FALSE` is false, as it is for every
//! value of `x`. A condition is held as two ordinary terms, for "true" and for "not false", so that the engines need
//! only two truth values.
//!
//! A condition can also be an operand, as in `count(x > 0 & FALSE, TRUE) = 1`. It then becomes a [`Value`] with an
//! `Unset` fault exactly where it is unknown. The other operators are strict, so they pass that fault on.
//!
//! This is sound because a result is known only where it is the same for all values of the unset variables.

use super::builtins::split_binder;
use super::meaning::{FaultHandling, Read, Reader, mistyped};
use super::operations::no_case_applies;
use super::python::pair_binder;
use super::syntax::{Binary, Expression, Form, Operator};
use super::value::{Meaning, Value};
use crate::base::limits::deeper;
use crate::base::source::Span;
use crate::engine::logic::Term;
use crate::syntax::elaborate::{Elaborated, Fault, any_fault};
use crate::syntax::fault::FaultKind;
use itertools::Itertools;
use std::mem;

/// `is_true` implies `is_not_false`. Where they differ, the condition is unknown.
#[derive(Clone)]
pub(super) struct Kleene {
    pub is_true: Term,
    pub is_not_false: Term,
    /// Holds at least wherever the condition is unknown.
    lacks_value: Term,
}

impl Kleene {
    fn known(term: Term) -> Kleene {
        Kleene { is_true: term.clone(), is_not_false: term, lacks_value: Term::truth(false) }
    }

    /// A comparison is unknown where an operand is unset, and otherwise false where an operand has another fault.
    fn atom(comparison: Elaborated<Term>) -> Kleene {
        let (unset, others): (Vec<Fault>, Vec<Fault>) =
            comparison.faults.into_iter().partition(|fault| fault.kind == FaultKind::Unset);
        let lacks_value = Term::any(unset.into_iter().map(|fault| fault.when).unique());
        let holds = Term::all(any_fault(&others).not().and(&comparison.value).conjuncts());
        Kleene { is_true: lacks_value.not().and(&holds), is_not_false: lacks_value.or(&holds), lacks_value }
    }

    /// The test for unset variables comes first, as it is cheap and usually decides.
    pub fn is_unknown(&self) -> Term {
        Term::all([self.lacks_value.clone(), self.is_not_false.clone(), self.is_true.not()])
    }

    pub fn into_value(self, span: Span) -> Value {
        let is_unknown = self.is_unknown();
        Value::from(Meaning::Truth(self.is_true)).with_fault(is_unknown, FaultKind::Unset, span)
    }

    fn not(&self) -> Kleene {
        Kleene { is_true: self.is_not_false.not(), is_not_false: self.is_true.not(), ..self.clone() }
    }

    fn all(parts: &[Kleene]) -> Kleene {
        Kleene {
            is_true: Term::all(parts.iter().map(|part| part.is_true.clone())),
            is_not_false: Term::all(parts.iter().map(|part| part.is_not_false.clone())),
            lacks_value: Term::any(parts.iter().map(|part| part.lacks_value.clone()).unique()),
        }
    }

    fn any(parts: &[Kleene]) -> Kleene {
        Kleene::all(&parts.iter().map(Kleene::not).collect_vec()).not()
    }

    /// If-then-else. With an unknown test, the result is known only if both branches agree.
    fn choose(&self, yes: &Kleene, no: &Kleene) -> Kleene {
        let by_test = |yes: &Term, no: &Term, if_unknown: Term| {
            self.is_true.choose(yes, &self.is_not_false.choose(&if_unknown, no))
        };
        Kleene {
            is_true: by_test(&yes.is_true, &no.is_true, yes.is_true.and(&no.is_true)),
            is_not_false: by_test(&yes.is_not_false, &no.is_not_false, yes.is_not_false.or(&no.is_not_false)),
            lacks_value: Term::any([self, yes, no].map(|part| part.lacks_value.clone())),
        }
    }

    /// The same for values of any kind. `None` if the two are of different kinds.
    fn choose_value(&self, yes: &Value, no: &Value, span: Span) -> Option<Value> {
        let chosen = yes.value.or_else(&self.is_true, &no.value)?;
        let differ = yes.value.equals(&no.value)?.not();
        let errors = yes.faults.iter().chain(&no.faults).filter(|fault| fault.kind != FaultKind::Unset);
        let may_differ = any_fault(errors).or(&differ);
        let mut value = Value::from(chosen).with_fault(self.is_unknown().and(&may_differ), FaultKind::Unset, span);
        // A branch counts wherever the test does not rule it out, so an unset branch makes an unknown test matter.
        value = value.with_faults_if(&self.is_not_false, yes.faults.clone());
        value = value.with_faults_if(&self.is_true.not(), no.faults.clone());
        // Each earlier case repeats these faults, so they are kept few.
        Some(value.with_merged_faults())
    }
}

impl Reader<'_, '_> {
    /// A whole condition. In one that names an event, a comparison with an unset variable is false.
    pub(super) fn three_valued(&mut self, expression: &Expression) -> Read<Kleene> {
        self.reads_unset = false;
        self.names_event = false;
        let two_valued = self.boolean(expression)?;
        if self.names_event || !self.reads_unset {
            return Ok(Kleene::known(two_valued.value));
        }
        let outer = mem::replace(&mut self.fault_handling, FaultHandling::ThreeValued);
        let condition = self.kleene(expression);
        self.fault_handling = outer;
        condition
    }

    /// The value of an operand whose operator is not strict. `None` for any other operand.
    pub(super) fn non_strict_operand(&mut self, expression: &Expression) -> Read<Option<Value>> {
        let span = expression.span;
        let value = match &*expression.form {
            Form::Not(_)
            | Form::Binary(Binary::Shared(Operator::And | Operator::Or | Operator::Implies), _)
            | Form::Binary(Binary::Iff | Binary::Xor, _) => self.kleene(expression)?.into_value(span),
            Form::Fold(name, binder, _)
                if matches!(self.text(*name), "all" | "any" | "some") && self.is_unrolled(binder) =>
            {
                self.kleene(expression)?.into_value(span)
            }
            Form::Cases(cases) => self.value_of_cases(span, cases)?.ok_or_else(|| no_case_applies(span))?,
            _ => return Ok(None),
        };
        // The fault's condition repeats the operand, so nested operands grow exponentially.
        self.spend(any_fault(&value.faults).size() as usize, span)?;
        Ok(Some(value))
    }

    /// A fold over a list is one comparison, as the list is set or unset as a whole.
    fn is_unrolled(&mut self, binder: &Expression) -> bool {
        pair_binder(binder).is_none()
            && !matches!(split_binder(binder).and_then(|(_, set)| self.elements(set)), Ok(Some(_)))
    }

    fn kleene(&mut self, expression: &Expression) -> Read<Kleene> {
        deeper(|| match &*expression.form {
            Form::Bracketed(inner) => self.kleene(inner),
            Form::Not(inner) => Ok(self.with_polarity(true, |reader| reader.kleene(inner))?.not()),
            Form::Binary(Binary::Shared(operator @ (Operator::And | Operator::Or | Operator::Implies)), sides) => {
                self.junction(*operator, sides)
            }
            Form::Binary(operator @ (Binary::Iff | Binary::Xor), [left, right]) => {
                let left = self.kleene(left)?;
                let right = self.kleene(right)?;
                let agree = left.choose(&right, &right.not());
                // Each side is copied several times, so a chain of these grows fast.
                self.spend(agree.is_true.size() as usize, expression.span)?;
                Ok(if *operator == Binary::Iff { agree } else { agree.not() })
            }
            Form::Fold(name, binder, body)
                if let word @ ("all" | "any" | "some") = self.text(*name)
                    && self.is_unrolled(binder) =>
            {
                let (bound, set) = split_binder(binder)?;
                let parts = self.for_each(bound, set, |reader| reader.kleene(body))?;
                Ok(if word == "all" { Kleene::all(&parts) } else { Kleene::any(&parts) })
            }
            Form::Cases(cases) => self.first_case(cases),
            _ => self.boolean(expression).map(Kleene::atom),
        })
    }

    fn junction(&mut self, operator: Operator, [left, right]: &[Expression; 2]) -> Read<Kleene> {
        let left = self.with_polarity(operator == Operator::Implies, |reader| reader.kleene(left))?;
        // `a | b` is `!(!a & !b)`, and `a -> b` is `!(a & !b)`.
        let first = if operator == Operator::Or { left.not() } else { left };
        // A guard such as `i > 0` keeps `x[i - 1]` from being read.
        let both = if first.is_not_false.is_false() {
            first
        } else {
            let right = self.kleene(right)?;
            Kleene::all(&[first, if operator == Operator::And { right } else { right.not() }])
        };
        Ok(if operator == Operator::And { both } else { both.not() })
    }

    /// Membership is a disjunction over the members of a set, and a conjunction of the two bounds of a range.
    /// The types have been checked.
    pub(super) fn membership(&mut self, element: &Value, set: &Expression) -> Read<Kleene> {
        let comparison = |holds: Term, faults: Vec<Fault>| {
            Kleene::atom(Elaborated { value: holds, faults: element.faults.clone() }.with_faults(faults))
        };
        deeper(|| match &*set.form {
            Form::Bracketed(inner) => self.membership(element, inner),
            Form::Set(members) => {
                let parts: Read<Vec<Kleene>> = members.iter().map(|member| self.membership(element, member)).collect();
                Ok(Kleene::any(&parts?))
            }
            Form::Binary(Binary::Range, [low, high]) if let Some(number) = element.value.scalar() => {
                let low = self.number(low)?.binary(Operator::LessEqual, number.clone().into(), set.span);
                let high = self.number(high)?.binary(Operator::GreaterEqual, number.clone().into(), set.span);
                Ok(Kleene::all(&[low, high].map(|bound| comparison(bound.value, bound.faults))))
            }
            _ => {
                let member = self.read(set)?;
                let holds = element.value.is_in(&member.value);
                let holds = holds.ok_or_else(|| mistyped(set.span, element.value.kind(), &member.value))?;
                Ok(comparison(holds, member.faults))
            }
        })
    }

    /// A `case` that is itself a condition. It is false if no case applies.
    fn first_case(&mut self, cases: &[(Expression, Expression)]) -> Read<Kleene> {
        let Some(((test, result), later)) = cases.split_first() else { return Ok(Kleene::known(Term::truth(false))) };
        let applies = self.kleene(test)?;
        if applies.is_true.is_true() {
            return self.kleene(result);
        }
        let otherwise = deeper(|| self.first_case(later))?;
        if applies.is_not_false.is_false() {
            return Ok(otherwise);
        }
        let chosen = applies.choose(&self.kleene(result)?, &otherwise);
        self.spend(chosen.is_true.size() as usize, test.span)?;
        Ok(chosen)
    }

    /// A `case` that is an operand. `None` if no case can apply.
    fn value_of_cases(&mut self, span: Span, cases: &[(Expression, Expression)]) -> Read<Option<Value>> {
        let Some(((test, result), later)) = cases.split_first() else { return Ok(None) };
        let applies = self.kleene(test)?;
        if applies.is_true.is_true() {
            return self.read(result).map(Some);
        }
        let otherwise = deeper(|| self.value_of_cases(span, later))?;
        if applies.is_not_false.is_false() {
            return Ok(otherwise);
        }
        let yes = self.read(result)?;
        // After the last case there is only a fault, so any value of the right kind will do.
        let no = otherwise
            .unwrap_or_else(|| Value::from(yes.value.clone()).with_fault(Term::truth(true), FaultKind::NoCase, span));
        let chosen = applies.choose_value(&yes, &no, test.span);
        chosen.map(Some).ok_or_else(|| mistyped(result.span, no.value.kind(), &yes.value))
    }
}
