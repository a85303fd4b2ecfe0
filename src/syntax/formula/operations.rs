//! The binary operators of formulas, indexing, and `case`.

use super::meaning::{FaultHandling, Read, Reader, mistyped};
use super::syntax::{Binary, Expression, Form, Operator};
use super::value::{Meaning, Value};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::Span;
use crate::engine::logic::{self, Sort, Term};
use crate::syntax::elaborate::{Elaborated, Rounding, check_digits, power, small_power};
use crate::syntax::fault::FaultKind;

pub(super) fn no_case_applies(span: Span) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(Code::OutOfRange, span, "no case applies").here("all are false"))
}

impl Reader<'_, '_> {
    pub(super) fn binary(&mut self, span: Span, operator: Binary, sides: &[Expression; 2]) -> Read<Value> {
        if let Some(chain) = self.as_python_chain(operator, sides) {
            return self.read(&chain);
        }
        let [left, right] = sides;
        let value = match operator {
            Binary::Shared(operator @ (Operator::And | Operator::Or | Operator::Implies)) => {
                self.connective(span, operator, sides)?.map(Meaning::Truth)
            }
            Binary::Iff | Binary::Xor => {
                let comparison = if operator == Binary::Iff { Operator::Equal } else { Operator::NotEqual };
                self.boolean(left)?.binary(comparison, self.boolean(right)?, span).map(Meaning::Truth)
            }
            Binary::In | Binary::Shared(Operator::Equal | Operator::NotEqual) => self.compare(span, operator, sides)?,
            Binary::Range => {
                let low = self.number(left)?;
                let high = self.number(right)?;
                low.with_faults(high.faults).map(|low| Meaning::Range(low, high.value))
            }
            Binary::Power => {
                let base = self.number(left)?;
                let exponent = self.number(right)?;
                let of_variable = base.value.value().is_none().then(|| small_power(&base.value, &exponent.value));
                let value = Meaning::Number(
                    of_variable.flatten().map_or_else(|| power(&base.value, &exponent.value, span), Ok)?,
                );
                base.with_faults(exponent.faults).map(|_| value)
            }
            Binary::Is => {
                let [first, second] = [self.address(left)?, self.address(right)?];
                first.binary(Operator::Equal, second, span).map(Meaning::Truth)
            }
            Binary::FloorDivide => self.arithmetic(span, Operator::Divide, Some(Rounding::Down), sides)?,
            Binary::Shared(operator) => self.arithmetic(span, operator, None, sides)?,
        };
        Ok(self.absorb_faults(value))
    }

    fn address(&mut self, object: &Expression) -> Read<Elaborated<Term>> {
        let read = self.read(object)?;
        let address = matches!(*object.form, Form::Name).then(|| self.scope.address(object.span));
        address.flatten().ok_or_else(|| mistyped(object.span, "the name of a Python list or dataclass", &read.value))
    }

    fn connective(
        &mut self,
        span: Span,
        operator: Operator,
        [left, right]: &[Expression; 2],
    ) -> Read<Elaborated<Term>> {
        let first = self.with_polarity(operator == Operator::Implies, |reader| reader.boolean(left))?;
        let is_settled = if operator == Operator::Or { first.value.is_true() } else { first.value.is_false() };
        // In `all(i in 0..3: i > 0 -> x[i - 1])`, reading the right side for `i = 0` would be an error.
        let second =
            if is_settled && !self.locals.is_empty() { Term::truth(true).into() } else { self.boolean(right)? };
        Ok(first.binary(operator, second, span))
    }

    /// `=`, `!=` and `in`, which apply to values of any kind.
    fn compare(&mut self, span: Span, operator: Binary, [left, right]: &[Expression; 2]) -> Read<Value> {
        let first = self.read(left)?;
        let second = self.read(right)?;
        if operator != Binary::In {
            self.expect_one_python_type(span, [left, right])?;
        }
        if let Some(holds) = Self::compare_data(operator == Binary::In, [&first, &second], [left.span, right.span]) {
            let is_negated = operator == Binary::Shared(Operator::NotEqual);
            return Ok(if is_negated { holds.not() } else { holds }.map(Meaning::Truth));
        }
        let holds = match operator {
            Binary::In => first.value.is_in(&second.value),
            Binary::Shared(Operator::Equal) => first.value.equals(&second.value),
            _ => first.value.equals(&second.value).map(|equal| equal.not()),
        };
        let Some(holds) = holds else {
            let error = Diagnostic::error(Code::TypeMismatch, span, "these cannot be compared");
            return Err(Box::new(error.label(left.span, first.value.kind()).label(right.span, second.value.kind())));
        };
        let set_may_be_unset = operator == Binary::In
            && !second.faults.is_empty()
            && second.faults.iter().all(|fault| fault.kind == FaultKind::Unset);
        if self.fault_handling == FaultHandling::ThreeValued && set_may_be_unset {
            // `0 in {0, x}` is true whatever `x` is.
            return Ok(self.membership(&first, right)?.into_value(span));
        }
        Ok(first.with_faults(second.faults).map(|_| Meaning::Truth(holds)))
    }

    /// Arithmetic, and the comparisons of order. A division that has its own `rounding` needs whole numbers.
    fn arithmetic(
        &mut self,
        span: Span,
        operator: Operator,
        rounding: Option<Rounding>,
        [left, right]: &[Expression; 2],
    ) -> Read<Value> {
        let left = self.number(left)?;
        let right = self.number(right)?;
        let are_integers = left.value.sort() == Sort::Int && right.value.sort() == Sort::Int;
        if (operator == Operator::Remainder || rounding.is_some()) && !are_integers {
            let written = if rounding.is_some() { "//" } else { "mod" };
            let error = Diagnostic::error(Code::TypeMismatch, span, format!("`{written}` needs whole numbers"));
            return Err(Box::new(error.here("this has a real")));
        }
        let [dividend, divisor] = [left.value.clone(), right.value.clone()];
        let mut result = left.binary(operator, right, span);
        if matches!(operator, Operator::Divide | Operator::Remainder) && are_integers {
            let division = if operator == Operator::Divide { logic::Operator::Divide } else { logic::Operator::Modulo };
            result.value = rounding.unwrap_or(self.scope.rounding()).divide(&dividend, division, &divisor);
        }
        check_digits(&result.value, span)?;
        Ok(result.map(|term| if term.sort() == Sort::Bool { Meaning::Truth(term) } else { Meaning::Number(term) }))
    }

    /// `a[i]` becomes a chain of if-then-else over the indexes that `i` can equal.
    pub(super) fn element(&mut self, array: &Expression, index: &Expression) -> Read<Value> {
        let whole = self.read_present(array)?;
        if whole.value.is_list() {
            return self.list_element(whole, array.span, index);
        }
        let position = self.read(index)?;
        let Meaning::Array(elements) = &whole.value else {
            return Err(mistyped(array.span, "an array", &whole.value));
        };
        self.spend(elements.len(), array.span)?;
        let mut candidates = Vec::new();
        for (key, element) in elements {
            let is_chosen = position.value.equals(&Meaning::Number(Term::integer(*key)));
            let is_chosen = is_chosen.ok_or_else(|| mistyped(index.span, "an index", &position.value))?;
            if !is_chosen.is_false() {
                candidates.push((is_chosen, element));
            }
        }
        let Some(((_, last), earlier)) = candidates.split_last() else {
            let message = format!("`{}` has no such element", self.text(array.span));
            return Err(Box::new(Diagnostic::error(Code::OutOfRange, index.span, message).here("this index")));
        };
        let mixed = || Diagnostic::error(Code::TypeMismatch, array.span, "the elements are of different kinds");
        let mut chosen = Meaning::clone(last);
        for (is_chosen, element) in earlier.iter().rev() {
            chosen = element.or_else(is_chosen, &chosen).ok_or_else(mixed)?;
        }
        let is_missing = Term::any(candidates.into_iter().map(|(is_chosen, _)| is_chosen)).not();
        let result = whole.with_faults(position.faults).map(|_| chosen);
        Ok(result.with_fault(is_missing, FaultKind::NoSuchElement, index.span))
    }

    /// The result of the first case whose test holds. A fault counts only where its test or result is evaluated.
    pub(super) fn cases(&mut self, span: Span, cases: &[(Expression, Expression)]) -> Read<Value> {
        let mut none_so_far = Term::truth(true);
        let mut evaluated = Elaborated::from(());
        let mut reachable = Vec::new();
        for (test, result) in cases {
            let Elaborated { value: holds, faults } = self.boolean(test)?;
            evaluated = evaluated.with_faults_if(&none_so_far, faults);
            let applies = none_so_far.and(&holds);
            none_so_far = none_so_far.and(&holds.not());
            if !applies.is_false() {
                let Value { value, faults } = self.read(result)?;
                evaluated = evaluated.with_faults_if(&applies, faults);
                reachable.push((holds, value, result.span));
            }
        }
        let (_, mut chosen, _) = reachable.pop().ok_or_else(|| no_case_applies(span))?;
        for (holds, result, result_span) in reachable.into_iter().rev() {
            chosen = result.or_else(&holds, &chosen).ok_or_else(|| mistyped(result_span, chosen.kind(), &result))?;
        }
        Ok(evaluated.with_fault(none_so_far, FaultKind::NoCase, span).map(|()| chosen))
    }
}
