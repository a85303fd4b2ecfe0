//! Reads the parts of a formula that are about a protocol's records, optional values, lists and strings.

use super::meaning::{Read, Reader, mistyped};
use super::syntax::{Expression, Form};
use super::value::{Meaning, Value};
use crate::base::limits::{Exceeded, LIST_DEPTH};
use crate::base::source::Span;
use crate::engine::logic::linear::Linear;
use crate::engine::logic::{Sort, Term, Type};
use crate::syntax::elaborate::Elaborated;
use crate::syntax::typed::{Elements, Function, Typed};
use num_traits::Signed;

fn typed(value: Value, wanted: Option<&Type>, span: Span) -> Read<Typed> {
    value.clone().typed(wanted).ok_or_else(|| mistyped(span, "a value of a protocol", &value.value))
}

impl Reader<'_, '_> {
    pub(super) fn read_present(&mut self, expression: &Expression) -> Read<Value> {
        Ok(self.read(expression)?.present(expression.span))
    }

    /// `item.quantity` is one word, as `Sender.label` is.
    pub(super) fn dotted_name(&mut self, span: Span) -> Read<Value> {
        let Some((root, _)) = self.text(span).split_once('.') else { return Err(self.unknown(span)) };
        let root_span = Span { end: span.start + root.len() as u32, ..span };
        let value = match self.local(root) {
            Some(local) => Some(local.clone()),
            None if self.scope.has_sequences() => self.scope.value(root, root_span)?,
            None => None,
        };
        match value.filter(|value| value.value.data_type().is_some()) {
            Some(record) => self.fields(record, root_span, Span { start: root_span.end, ..span }),
            None => Err(self.unknown(span)),
        }
    }

    /// The value at `span`, followed by `names` such as `.item.quantity`.
    pub(super) fn fields(&mut self, value: Value, mut span: Span, names: Span) -> Read<Value> {
        let mut value = typed(value, None, span)?;
        let mut end = names.start;
        for name in self.text(names).split('.').skip(1) {
            let at = Span { start: end + 1, end: end + 1 + name.len() as u32, ..names };
            (value, _) = value.present(span).field(name, at)?;
            span = span.to(at);
            end = at.end;
        }
        Ok(value.into())
    }

    pub(super) fn list_element(&mut self, list: Value, span: Span, index: &Expression) -> Read<Value> {
        let mut position = self.number(index)?;
        if position.value.sort() != Sort::Int {
            return Err(mistyped(index.span, "a whole number", &Meaning::Number(position.value)));
        }
        let list = typed(list, None, span)?;
        let sum = Linear::difference(&position.value, &Term::integer(0));
        let is_natural = !sum.constant.is_negative()
            && sum.parts.iter().all(|(part, factor)| factor.is_positive() && self.indices.contains(part));
        if self.scope.is_python() && !is_natural {
            let written = position.value;
            position.value = written.below(&Term::integer(0)).choose(&written.plus(&list.parts[0]), &written);
        }
        Ok(list.element(position, span.to(index.span)).expect("it is a list").into())
    }

    /// `=` or `in`, where one side is data. `None` if they cannot be compared.
    pub(super) fn compare_data(is_membership: bool, sides: [&Value; 2], spans: [Span; 2]) -> Option<Elaborated<Term>> {
        let [first, second] = sides[0].value.typed_with(&sides[1].value)?;
        let first = Typed { faults: sides[0].faults.clone(), ..first };
        let second = Typed { faults: sides[1].faults.clone(), ..second };
        if is_membership { first.member_of(second.present(spans[1]), spans) } else { first.equals(second, spans) }
    }

    pub(super) fn call_function(
        &mut self,
        span: Span,
        name: &str,
        function: &Function,
        given: &[Expression],
    ) -> Read<Value> {
        let mut arguments = Vec::new();
        for (position, argument) in given.iter().enumerate() {
            let wanted = function.parameters.get(position).map(|(member, _)| &member.value_type);
            arguments.push((typed(self.read(argument)?, wanted, argument.span)?, argument.span));
        }
        Ok(function.call(name, span, arguments)?.into())
    }

    pub(super) fn string_test(&mut self, test: &str, [text, part]: [&Expression; 2]) -> Read<Value> {
        let mut string = |expression: &Expression| match self.read_present(expression)? {
            value @ Value { value: Meaning::Text(_), .. } => typed(value, None, expression.span),
            other => Err(mistyped(expression.span, "a string", &other.value)),
        };
        Ok(string(text)?.string_test(test, string(part)?).map(Meaning::Truth))
    }

    /// The members of a list, or of a range whose ends are not constant. Any other set can be unrolled.
    pub(super) fn elements(&mut self, set: &Expression) -> Read<Option<Elements>> {
        Ok(match &*set.form {
            _ if !self.scope.has_sequences() => None,
            Form::Set(_) => None,
            Form::Bracketed(inner) => self.elements(inner)?,
            _ => match self.read_present(set)? {
                Value { value: Meaning::Range(low, high), faults } => {
                    let is_open = low.value().is_none() || high.value().is_none();
                    let are_whole = low.sort() == Sort::Int && high.sort() == Sort::Int;
                    (is_open && are_whole).then(|| Elements::of_range(Elaborated { value: low, faults }, high.into()))
                }
                Value { value: Meaning::Array(_), .. } => None,
                other => other.typed(None).and_then(Typed::elements),
            },
        })
    }

    /// `sum(xs)`, and the same with `all`, `any`, `min` or `max`. `None` if the argument is no list.
    pub(super) fn fold_list(&mut self, fold: &str, list: &Expression) -> Read<Option<Value>> {
        let whole = self.read_present(list)?;
        let Some(elements) = whole.clone().typed(None).and_then(Typed::elements) else { return Ok(None) };
        let element = Value::from(elements.element.clone()).value;
        let body = match (fold, &element) {
            ("all" | "any", Meaning::Truth(term)) | ("sum" | "min" | "max", Meaning::Number(term)) => term.clone(),
            ("sum", Meaning::Truth(term)) => term.choose(&Term::integer(1), &Term::integer(0)),
            ("all" | "any", _) => return Err(mistyped(list.span, "a list of conditions", &whole.value)),
            _ => return Err(mistyped(list.span, "a list of numbers", &whole.value)),
        };
        Ok(Some(Typed::from(elements.fold_values(fold, body, list.span)).into()))
    }

    pub(super) fn fold_elements(
        &mut self,
        fold: &str,
        bound: Vec<(Span, Value)>,
        elements: Elements,
        body: &Expression,
    ) -> Read<Value> {
        let (outer, first) = (self.locals.len(), bound[0].0);
        bound.into_iter().for_each(|(name, value)| self.bind(name, value));
        self.indices.push(elements.index.term());
        let body = if fold == "sum" { self.number(body) } else { self.boolean(body) };
        self.locals.truncate(outer);
        self.indices.pop();
        let folded = elements.fold(fold, body?);
        Exceeded::unless_within(folded.value.fold_depth().into(), LIST_DEPTH, "folds inside one another")
            .map_err(|exceeded| exceeded.at(first))?;
        Ok(Typed::from(folded).into())
    }
}
