//! Calls of built-in functions and of definitions, and folds over the members of a set.

use super::meaning::{Read, Reader, mistyped};
use super::python::pair_binder;
use super::syntax::{Binary, Definition, Expression, Form};
use super::value::{Meaning, Value};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::Span;
use crate::engine::logic::Term;
use crate::syntax::elaborate::{Elaborated, Fault, absolute, extremum};
use crate::syntax::names::Binding;
use crate::syntax::typed::{FOLDS, STRING_TESTS, Typed, fold_of_members, wrong_arity};
use std::mem;

const FUNCTIONS: [&str; 11] = ["abs", "all", "any", "count", "len", "max", "min", "next", "range", "sum", "toint"];

/// The name and the set of `name in set`.
pub(super) fn split_binder(binder: &Expression) -> Read<(Span, &Expression)> {
    if let Form::Binary(Binary::In, [name, set]) = &*binder.form
        && matches!(*name.form, Form::Name)
    {
        return Ok((name.span, set));
    }
    let error = Diagnostic::error(Code::Syntax, binder.span, "expected a name and its values");
    Err(Box::new(error.here("such as `i in 0..3`")))
}

impl Reader<'_, '_> {
    pub(super) fn call(&mut self, span: Span, name: Span, arguments: &[Expression]) -> Read<Value> {
        let text = self.text(name);
        if let Some((number, definition)) = self.scope.definition(text) {
            self.record_use(name, Binding::Global);
            if number >= self.visible_definitions {
                let error = Diagnostic::error(Code::UnknownVariable, name, format!("`{text}` is not defined yet"));
                return Err(Box::new(error.here("a definition can use only those above it")));
            }
            if definition.parameters.len() != arguments.len() {
                return Err(wrong_arity(span, text, definition.parameters.len(), arguments.len()));
            }
            return self.inline(number, definition, arguments);
        }
        if let Some(function) = self.scope.function(text, name)? {
            return self.call_function(span, text, &function, arguments);
        }
        let number = match (text, arguments) {
            _ if STRING_TESTS.contains(&text) && self.scope.has_sequences() => {
                let [whole, part] = arguments else { return Err(wrong_arity(span, text, 2, arguments.len())) };
                return self.string_test(text, [whole, part]);
            }
            ("all" | "any" | "sum" | "min" | "max", [list])
                if self.scope.has_sequences()
                    && let Some(folded) = self.fold_list(text, list)? =>
            {
                return Ok(self.absorb_faults(folded));
            }
            ("all" | "any" | "sum", [other]) => return Err(mistyped(other.span, "a list", &self.read(other)?.value)),
            ("range", [_] | [_, _]) => {
                let range = |mut ends: Vec<Term>| {
                    let high = ends.pop().expect("there is an argument").offset(-1);
                    Meaning::Range(ends.pop().unwrap_or(Term::integer(0)), high)
                };
                return Ok(self.read_all(arguments, Self::number)?.map(range));
            }
            ("count", _) | ("toint", [_]) => {
                self.read_all(arguments, Self::boolean)?.map(|terms| fold_of_members("count", terms))
            }
            ("min" | "max", _) => self.read_all(arguments, Self::number)?.map(|terms| extremum(terms, text == "min")),
            ("abs", [argument]) => self.number(argument)?.map(absolute),
            ("range", [_, _, step]) if self.scope.is_python() => return self.stepped_range(arguments, step),
            ("len", [argument]) => self.length(argument)?,
            ("next", [argument]) => return self.in_next_state(span, argument),
            _ if FUNCTIONS.contains(&text) => return Err(wrong_arity(span, text, 1, arguments.len())),
            _ => return Err(Box::new(self.unknown(name).suggest(text, FUNCTIONS))),
        };
        Ok(number.map(Meaning::Number))
    }

    /// The body sees its parameters in place of the caller's locals, and only earlier definitions.
    /// That rules out recursion.
    fn inline(&mut self, number: usize, definition: &Definition, arguments: &[Expression]) -> Read<Value> {
        let mut parameters = Vec::new();
        for (&name, argument) in definition.parameters.iter().zip(arguments) {
            parameters.push((self.text(name), self.read(argument)?));
        }
        let outer_locals = mem::replace(&mut self.locals, parameters);
        let outer_definitions = mem::replace(&mut self.visible_definitions, number);
        let value = self.read(&definition.body);
        self.locals = outer_locals;
        self.visible_definitions = outer_definitions;
        value
    }

    fn length(&mut self, argument: &Expression) -> Read<Elaborated<Term>> {
        let Value { value, faults } = self.read_present(argument)?;
        let length = match &value {
            Meaning::Text(parts) => parts[0].clone(),
            Meaning::Data(value_type, parts) if let Some(length) = value_type.length(parts) => length.clone(),
            // A Python list has each element twice, once with a negative index.
            Meaning::Array(elements) => Term::integer(elements.iter().filter(|(index, _)| *index >= 0).count()),
            other => return Err(mistyped(argument.span, "a string or an array", other)),
        };
        Ok(Elaborated { value: length, faults })
    }

    fn in_next_state(&mut self, span: Span, argument: &Expression) -> Read<Value> {
        let Value { value, faults } = self.read(argument)?;
        if self.scope.next(&Term::truth(true)).is_none() {
            let error = Diagnostic::error(Code::Unsupported, span, "`next` can stand only in a model's norms and laws");
            return Err(Box::new(error.here("there is no step here").help("in a formula, use `X`")));
        }
        let next = |term: &Term| self.scope.next(term).expect("there is a step");
        let faults = faults.into_iter().map(|fault| Fault { when: next(&fault.when), ..fault }).collect();
        Ok(Value { value: value.map(&next), faults })
    }

    /// `all(i in 0..3: body)`, and the same with `some`, `count` or `sum`. A set is unrolled.
    pub(super) fn fold(&mut self, name: Span, binder: &Expression, body: &Expression) -> Read<Value> {
        let text = Some(self.text(name)).filter(|&text| text != "any").unwrap_or("some");
        if !FOLDS.contains(&text) {
            let error = Diagnostic::error(Code::UnknownVariable, name, format!("unknown operator `{text}`"));
            return Err(Box::new(error.here("expected `all`, `some`, `count` or `sum`")));
        }
        if let Some((names, pairs)) = pair_binder(binder) {
            return self.fold_pairs(text, names, pairs, body);
        }
        let (bound, set) = split_binder(binder)?;
        if let Some(elements) = self.elements(set)? {
            return self.fold_elements(text, vec![(bound, elements.element.clone().into())], elements, body);
        }
        let read = if text == "sum" { Self::number } else { Self::boolean };
        let parts = self.for_each(bound, set, |reader| read(reader, body))?;
        let Elaborated { value, faults } = Elaborated::sequence(parts).map(|terms| fold_of_members(text, terms));
        Ok(Value::from(Typed::from(Elaborated::from(value))).with_faults(faults))
    }
}
