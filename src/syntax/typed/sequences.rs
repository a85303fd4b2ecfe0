//! What expressions can do with lists, strings and ranges, whatever their length.

use super::{Typed, if_then_else};
use crate::base::source::Span;
use crate::engine::logic::types::Member;
use crate::engine::logic::{Operator, Read, Sort, Term, Type, Variable};
use crate::syntax::elaborate::{Elaborated, Fault, same_sort};
use crate::syntax::fault::FaultKind;
use itertools::Itertools;

pub const FOLDS: [&str; 4] = ["all", "count", "some", "sum"];
pub const STRING_TESTS: [&str; 3] = ["contains", "endswith", "startswith"];

/// The members of a list or a range, as one `element` that depends on an index.
pub struct Elements {
    pub element: Typed,
    pub index: Variable,
    length: Elaborated<Term>,
}

fn one_if(condition: &Term) -> Term {
    if_then_else(condition, &Term::integer(1), &Term::integer(0))
}

/// One of the [`FOLDS`], given its body for each member. A sum is a balanced tree, so that a long one is not deep.
pub fn fold_of_members(fold: &str, terms: Vec<Term>) -> Term {
    let add = |left: Term, right: Term| {
        let [left, right] = same_sort(&left, &right);
        left.plus(&right)
    };
    match fold {
        "all" => Term::all(terms),
        "some" => Term::any(terms),
        "count" => fold_of_members("sum", terms.iter().map(one_if).collect()),
        _ => terms.into_iter().tree_reduce(add).unwrap_or(Term::integer(0)),
    }
}

impl Elements {
    /// The integers from `low` to `high`, with both ends.
    pub fn of_range(low: Elaborated<Term>, high: Elaborated<Term>) -> Elements {
        let index = Variable::fresh(Sort::Int);
        let element = Typed::new(Type::Integer, vec![low.value.plus(&index.term())]);
        let length = low.with_faults(high.faults).map(|low| high.value.minus(&low).offset(1));
        Elements { element, index, length }
    }

    /// One of the [`FOLDS`], given its body for the `element`. It has a fault if the body has one for some element.
    pub fn fold(self, fold: &str, body: Elaborated<Term>) -> Elaborated<Term> {
        let length = self.length.value.clone();
        let over = |operator, body: &Term| Term::fold_over(operator, &length, self.index, body);
        let mut result = self.length.map(|_| match fold {
            "all" => over(Operator::Some, &body.value.not()).not(),
            "some" => over(Operator::Some, &body.value),
            "count" => over(Operator::Sum, &one_if(&body.value)),
            _ => over(Operator::Sum, &body.value),
        });
        for Fault { when, kind, span } in body.faults {
            result = result.with_fault(over(Operator::Some, &when), kind, span);
        }
        result
    }

    /// `all`, `any`, `sum`, `min` or `max` of a value for each element. The last two need there to be one.
    pub fn fold_values(self, fold: &str, value: Term, span: Span) -> Elaborated<Term> {
        let length = self.length.value.clone();
        let greatest = |value: &Term| Term::fold_over(Operator::Greatest, &length, self.index, value);
        let extreme = match fold {
            "max" => greatest(&value),
            "min" => greatest(&value.negated()).negated(),
            _ => return self.fold(if fold == "any" { "some" } else { fold }, value.into()),
        };
        self.length.map(|_| extreme).with_fault(length.at_most(&Term::integer(0)), FaultKind::EmptyList, span)
    }
}

impl Typed {
    /// The list that has a number or a condition at each index.
    pub fn list(length: &Term, element: impl FnOnce(&Term) -> Term) -> Typed {
        let index = Variable::fresh(Sort::Int);
        let element = element(&index.term());
        let value_type = Typed::from(Elaborated::from(element.clone())).value_type;
        let member = Member { type_name: value_type.name().into(), value_type };
        Typed::new(
            Type::List(member.into()),
            vec![length.clone(), Term::fold_over(Operator::Table, length, index, &element)],
        )
    }

    /// Of a list, a string or bytes.
    pub fn length(self) -> Option<Elaborated<Term>> {
        Some(Elaborated { value: self.value_type.length(&self.parts)?.clone(), faults: self.faults })
    }

    fn element_at(&self, index: &Term) -> Option<Typed> {
        let Type::List(member) = self.value_type.core() else { return None };
        Some(Typed::of(member, member.value_type.element(&self.parts, index)))
    }

    /// `self[index]`, which is written at `span`.
    pub fn element(self, index: Elaborated<Term>, span: Span) -> Option<Typed> {
        let element = self.element_at(&index.value)?;
        let is_inside = Term::integer(0).at_most(&index.value).and(&index.value.below(&self.parts[0]));
        let evaluated = Elaborated { value: (), faults: self.faults }.with_faults(index.faults);
        Some(Typed { faults: evaluated.with_fault(is_inside.not(), FaultKind::OutsideList, span).faults, ..element })
    }

    pub fn elements(self) -> Option<Elements> {
        let index = Variable::fresh(Sort::Int);
        Some(Elements { element: self.element_at(&index.term())?, index, length: self.length()? })
    }

    /// `self in list`. An element that is absent equals only a value that is absent.
    pub fn member_of(mut self, list: Typed, spans: [Span; 2]) -> Option<Elaborated<Term>> {
        let elements = list.elements()?;
        let element = elements.element.clone();
        if !element.value_type.is_optional() {
            self = self.present(spans[0]);
        }
        let faults = std::mem::take(&mut self.faults);
        let [value, element] = self.joined(element, spans)?;
        let is_equal = value.equals(element, spans)?;
        Some(elements.fold("some", is_equal).with_faults(faults))
    }

    /// One of the [`STRING_TESTS`], of two strings.
    pub fn string_test(self, test: &str, part: Typed) -> Elaborated<Term> {
        let character = |text: &Typed, index: &Term| {
            Read { operator: Operator::Character, length: Some(&text.parts[0]), identity: &text.parts[1], index }.term()
        };
        let occurs_at = |start: &Term| {
            Term::every(&part.parts[0], |index| character(&self, &start.plus(index)).equals(&character(&part, index)))
        };
        let last_start = self.parts[0].minus(&part.parts[0]);
        let occurs = match test {
            "startswith" => occurs_at(&Term::integer(0)),
            "endswith" => occurs_at(&last_start),
            _ => Term::fold(Operator::Some, &last_start.offset(1), occurs_at),
        };
        let value = part.parts[0].at_most(&self.parts[0]).and(&occurs);
        Elaborated { value, faults: self.faults }.with_faults(part.faults)
    }
}
