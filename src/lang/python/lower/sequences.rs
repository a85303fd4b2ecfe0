//! Lists as values: a length, and a term for the element at any index.
//!
//! `xs[1:] + [0]` becomes such a value with no loop and no step. It is put on the heap only when it is assigned. Sums,
//! tests of membership and comparisons are folds over the index, which the solver can reason about for any length.

use super::Lowering;
use super::slots::Value;
use crate::base::limits::LIST_DEPTH;
use crate::base::source::Span;
use crate::engine::logic::compiled::small;
use crate::engine::logic::{Operator, Sort, Term, Variable};
use crate::syntax::ruff::span;
use crate::syntax::slices::{after_steps, at_least, slice_of};
use itertools::Itertools;
use ruff_python_ast::{Expr, ExprSlice};

#[derive(Clone)]
pub struct Sequence {
    pub length: Term,
    pub index: Variable,
    /// In terms of the index.
    pub element: Value,
}

impl Sequence {
    pub fn new(length: Term, element: impl FnOnce(&Term) -> Value) -> Sequence {
        let index = Variable::fresh(Sort::Int);
        Sequence { length, index, element: element(&index.term()) }
    }

    pub fn empty() -> Sequence {
        Sequence::new(Term::integer(0), |_| Value::Unknown)
    }

    pub fn at(&self, position: &Term) -> Value {
        self.element.map(&|term| term.with(&[(self.index, position.clone())]))
    }

    /// The fold of a term that reads the element.
    pub fn fold(&self, operator: Operator, body: &Term) -> Term {
        Term::fold_over(operator, &self.length, self.index, body)
    }

    pub fn count(&self, condition: &Term) -> Term {
        self.fold(Operator::Sum, &condition.choose(&Term::integer(1), &Term::integer(0)))
    }

    pub fn reversed(&self) -> Sequence {
        Sequence::new(self.length.clone(), |index| self.at(&self.length.offset(-1).minus(index)))
    }

    pub fn repeated(&self, times: &Term) -> Sequence {
        let times = at_least(0, times);
        match (self.length.value().and_then(small), times.value().and_then(small)) {
            (_, Some(1)) => self.clone(),
            (Some(1), _) => Sequence::new(times, |_| self.at(&Term::integer(0))),
            _ => Sequence::new(self.length.binary(Operator::Multiply, &times), |index| {
                self.at(&index.binary(Operator::Modulo, &self.length))
            }),
        }
    }

    pub fn without(&self, position: &Term) -> Sequence {
        Sequence::new(self.length.offset(-1), |index| self.at(&index.below(position).choose(index, &index.offset(1))))
    }
}

impl<'a> Lowering<'a, '_> {
    /// The elements that a list or a tuple has now.
    pub fn sequence(&mut self, value: &Value, at: Span) -> Sequence {
        Sequence::new(self.length(value, at), |index| self.element_at(value, index, at))
    }

    pub fn concatenated(&mut self, first: &Sequence, second: &Sequence, at: Span) -> Sequence {
        Sequence::new(first.length.plus(&second.length), |index| {
            self.select(&index.below(&first.length), first.at(index), second.at(&index.minus(&first.length)), at)
        })
    }

    /// The element that comes at each place is the one that has so many before it.
    pub fn sorted(&mut self, elements: &Sequence, at: Span) -> Sequence {
        let [own, other] = [(); 2].map(|()| Sequence::new(elements.length.clone(), |index| elements.at(index)));
        let [mine, theirs] = [&own, &other].map(|side| self.number(&side.element, at));
        let is_before = theirs.below(&mine).or(&theirs.equals(&mine).and(&other.index.term().below(&own.index.term())));
        Sequence::new(elements.length.clone(), |place| {
            let is_there = other.count(&is_before).equals(place);
            elements.element.kind().of_number(own.fold(Operator::Sum, &is_there.choose(&mine, &Term::integer(0))))
        })
    }

    /// `whole[lower:upper:step]`
    pub fn slice(&mut self, whole: &'a Expr, slice: &'a ExprSlice, at: Span) -> Value {
        let is_table = whole.as_name_expr().is_some_and(|name| self.is_table(&name.id));
        let written = [&slice.lower, &slice.upper, &slice.step].map(Option::as_deref);
        let mut values =
            self.operands(&[whole].into_iter().chain(written.into_iter().flatten()).collect_vec()).into_iter();
        let whole = values.next().expect("it is an operand");
        let [lower, upper, step] = written.map(|end| end.and_then(|end| Some(self.number(&values.next()?, span(end)))));
        let step = step.unwrap_or(Term::integer(1));
        let Some(stride) = step.value().and_then(small).filter(|&stride| stride != 0) else {
            return self.unsupported(at, "a slice whose step is zero or not a constant");
        };
        if matches!(whole, Value::Tuple(_)) && !is_table {
            return self.unsupported(at, "a slice of a tuple");
        }
        let elements = self.sequence(&whole, at);
        let (start, count) = slice_of(&elements.length, [lower, upper], stride);
        let part = Sequence::new(count, |index| elements.at(&after_steps(&start, index, &step)));
        Value::Unallocated(part.into(), at)
    }

    /// `a == b`
    pub fn equal(&mut self, one: &Value, other: &Value, at: Span) -> Term {
        self.equal_within(one, other, LIST_DEPTH, at)
    }

    /// A list can be made to hold itself, so the depth is limited.
    fn equal_within(&mut self, one: &Value, other: &Value, depth: usize, at: Span) -> Term {
        let Some(depth) = depth.checked_sub(1) else {
            return self.unsupported(at, "comparing values that are nested so deeply").term(Sort::Bool);
        };
        let [ones, others] = match (one, other) {
            (Value::Bool(one), Value::Bool(other)) => return one.equals(other),
            (Value::Bool(_) | Value::Int(_), Value::Bool(_) | Value::Int(_)) => {
                return one.term(Sort::Int).equals(&other.term(Sort::Int));
            }
            (Value::Tuple(ones), Value::Tuple(others)) if ones.len() == others.len() => [ones.clone(), others.clone()],
            (Value::Record(..), Value::Record(..)) if self.class_of(one, at) == self.class_of(other, at) => {
                [one, other].map(|record| self.fields(record, at).into_iter().map(|(_, value)| value).collect())
            }
            _ if one.is_list() && other.is_list() => {
                let [ones, others] = [one, other].map(|list| self.sequence(list, at));
                let agree = self.equal_within(&ones.element, &others.at(&ones.index.term()), depth, at);
                return ones.length.equals(&others.length).and(&ones.fold(Operator::Some, &agree.not()).not());
            }
            _ => return Term::truth(false),
        };
        Term::all(ones.iter().zip(&others).map(|(one, other)| self.equal_within(one, other, depth, at)).collect_vec())
    }

    /// `wanted in collection`
    pub fn is_member(&mut self, wanted: &Value, collection: &Value, at: Span) -> Term {
        if let Some(elements) = self.elements(collection) {
            let matches = elements.iter().map(|(exists, element)| exists.and(&self.equal(wanted, element, at)));
            return Term::any(matches.collect_vec());
        }
        let elements = self.sequence(collection, at);
        elements.fold(Operator::Some, &self.equal(wanted, &elements.element, at))
    }
}
