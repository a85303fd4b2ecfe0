//! The forms that only a Python spec has: slices, ranges with a step, `zip`, `enumerate`, and chains with `==`.

use super::meaning::{Read, Reader, mistyped, not_constant};
use super::syntax::{Binary, Expression, Form, Operator};
use super::value::{Meaning, Value};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::Span;
use crate::engine::logic::{Sort, Term};
use crate::syntax::elaborate::{Elaborated, extremum};
use crate::syntax::slices::{after_steps, count_of_steps, slice_of};
use crate::syntax::typed::{Elements, Typed};

/// The names and the pairs of `a, b in pairs`.
pub(super) fn pair_binder(binder: &Expression) -> Option<([Span; 2], &Expression)> {
    let Form::Binary(Binary::In, [names, pairs]) = &*binder.form else { return None };
    let Form::Set(names) = &*names.form else { return None };
    let [first, second] = &names[..] else { return None };
    Some(([first.span, second.span], pairs))
}

/// A list of numbers or conditions.
struct List {
    length: Elaborated<Term>,
    elements: Elements,
}

impl List {
    fn at(&self, index: &Term) -> Term {
        self.elements.element.parts[0].with(&[(self.elements.index, index.clone())])
    }
}

fn scalar(term: Term) -> Value {
    Typed::from(Elaborated::from(term)).into()
}

impl Reader<'_, '_> {
    fn list(&mut self, expression: &Expression) -> Read<List> {
        let read = self.read_present(expression)?;
        let typed = read.clone().typed(None).filter(|_| self.scope.is_python());
        let list = typed.and_then(|typed| {
            let length = Elaborated { value: typed.parts.first()?.clone(), faults: read.faults.clone() };
            Some(List { length, elements: typed.elements()? })
        });
        list.ok_or_else(|| mistyped(expression.span, "a Python list of numbers or conditions", &read.value))
    }

    fn whole_number(&mut self, expression: &Expression) -> Read<Elaborated<Term>> {
        let number = self.number(expression)?;
        match number.value.sort() {
            Sort::Int => Ok(number),
            _ => Err(mistyped(expression.span, "a whole number", &Meaning::Number(number.value))),
        }
    }

    fn stride(&mut self, step: &Expression) -> Read<i64> {
        let read = self.whole_number(step)?;
        let stride = Meaning::Number(read.value).constant().filter(|_| read.faults.is_empty());
        match stride.ok_or_else(|| not_constant(step.span))? {
            0 => Err(Box::new(Diagnostic::error(Code::OutOfRange, step.span, "a step cannot be zero").here("this is"))),
            stride => Ok(stride),
        }
    }

    pub(super) fn slice(&mut self, list: &Expression, [lower, upper, step]: &[Option<Expression>; 3]) -> Read<Value> {
        let list = self.list(list)?;
        let mut faults = list.length.faults.clone();
        let mut ends = [None, None];
        for (end, written) in ends.iter_mut().zip([lower, upper]) {
            if let Some(written) = written {
                let read = self.whole_number(written)?;
                faults.extend(read.faults);
                *end = Some(read.value);
            }
        }
        let stride = step.as_ref().map_or(Ok(1), |step| self.stride(step))?;
        let (start, count) = slice_of(&list.length.value, ends, stride);
        let part = Typed::list(&count, |index| list.at(&after_steps(&start, index, &Term::integer(stride))));
        Ok(Value::from(part).with_faults(faults))
    }

    pub(super) fn stepped_range(&mut self, arguments: &[Expression], step: &Expression) -> Read<Value> {
        let step = Term::integer(self.stride(step)?);
        let Elaborated { value: ends, faults } = self.read_all(&arguments[..2], Self::whole_number)?;
        let count = count_of_steps(&ends[0], &ends[1], &step);
        Ok(Value::from(Typed::list(&count, |index| after_steps(&ends[0], index, &step))).with_faults(faults))
    }

    /// A fold over `zip(xs, ys)` or `enumerate(xs)`.
    pub(super) fn fold_pairs(
        &mut self,
        fold: &str,
        names: [Span; 2],
        pairs: &Expression,
        body: &Expression,
    ) -> Read<Value> {
        let (first, second) = match &*pairs.form {
            Form::Call(name, lists) if let ("zip", [one, other]) = (self.text(*name), &lists[..]) => {
                (Some(self.list(one)?), self.list(other)?)
            }
            Form::Call(name, lists) if let ("enumerate", [list]) = (self.text(*name), &lists[..]) => {
                (None, self.list(list)?)
            }
            _ => {
                let error = Diagnostic::error(Code::TypeMismatch, pairs.span, "expected pairs");
                return Err(Box::new(
                    error.here("only `zip(xs, ys)` and `enumerate(xs)` are read, with just these arguments"),
                ));
            }
        };
        let lengths =
            Elaborated::sequence(first.iter().chain([&second]).map(|list| list.length.clone()).collect::<Vec<_>>());
        let indices =
            Elements::of_range(Term::integer(0).into(), lengths.map(|lengths| extremum(lengths, true).offset(-1)));
        let index = indices.index.term();
        let values = [first.map_or(index.clone(), |list| list.at(&index)), second.at(&index)];
        self.fold_elements(fold, names.into_iter().zip(values.map(scalar)).collect(), indices, body)
    }

    /// `a == b < c` as `a == b and b < c`. A link that is spelt `=` is nuXmv's, and does not chain.
    pub(super) fn as_python_chain(&self, operator: Binary, [left, right]: &[Expression; 2]) -> Option<Expression> {
        let is_link = |operator: Binary, before: &Expression, after: &Expression| {
            let written = || self.text(Span { start: before.span.end, end: after.span.start, ..after.span });
            match operator {
                Binary::Shared(Operator::Equal) => written().contains("=="),
                Binary::Shared(operator) => operator == Operator::NotEqual || operator.is_order(),
                _ => false,
            }
        };
        let latest = match &*left.form {
            _ if !self.scope.is_python() => return None,
            Form::Binary(Binary::Shared(Operator::And), [_, latest]) => latest,
            _ => left,
        };
        let Form::Binary(earlier, [first, middle]) = &*latest.form else { return None };
        (is_link(*earlier, first, middle) && is_link(operator, middle, right)).then(|| {
            let link = Expression::binary(middle.clone(), operator, right.clone());
            Expression::binary(left.clone(), Binary::Shared(Operator::And), link)
        })
    }

    /// Refuses to compare a tuple with a list, or two kinds of dataclass, which are never equal in Python.
    pub(super) fn expect_one_python_type(&mut self, span: Span, sides: [&Expression; 2]) -> Read<()> {
        let [Some(left), Some(right)] = sides.map(|side| {
            let is_variable = matches!(*side.form, Form::Name) && self.local(self.text(side.span)).is_none();
            is_variable.then(|| self.scope.type_name(side.span))?
        }) else {
            return Ok(());
        };
        if left == right {
            return Ok(());
        }
        let error = Diagnostic::error(Code::TypeMismatch, span, "these are never equal");
        Err(Box::new(error.label(sides[0].span, left).label(sides[1].span, right)))
    }
}
