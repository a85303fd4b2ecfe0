//! The built-in functions, and the methods of lists.

use super::Lowering;
use super::comprehensions::Generator;
use super::iteration::Iterable;
use super::sequences::Sequence;
use super::slots::Value;
use crate::base::source::Span;
use crate::engine::logic::{Operator, Sort, Term};
use crate::lang::python::syntax::survey::ITERATORS;
use crate::syntax::elaborate::absolute;
use crate::syntax::fault::FaultKind;
use crate::syntax::ruff::span;
use crate::syntax::slices::clamped;
use itertools::Itertools;
use ruff_python_ast::{Expr, ExprCall, InterpolatedStringElement, Operator as Arithmetic};

impl<'a> Lowering<'a, '_> {
    pub fn built_in(&mut self, name: &str, call: &'a ExprCall, is_used: bool) -> Value {
        let (at, arguments) = (span(call), &call.arguments.args[..]);
        let keywords = &call.arguments.keywords;
        match (name, arguments) {
            ("print", _) if !is_used => {
                arguments
                    .iter()
                    .chain(keywords.iter().map(|keyword| &keyword.value))
                    .for_each(|part| self.discard(part));
                Value::Unknown
            }
            ("print", _) => self.unsupported(at, "the result of `print`"),
            _ if ITERATORS.contains(&name) => self.unsupported(at, &format!("`{name}` where it is not iterated over")),
            _ if !keywords.is_empty() => {
                self.unsupported(span(&keywords[0]), &format!("a keyword argument of `{name}`"))
            }
            ("len", [list]) => {
                let value = self.expression(list);
                Value::Int(self.length(&value, span(list)))
            }
            ("abs", [number]) => Value::Int(absolute(self.evaluate_number(number))),
            ("int", [number]) => Value::Int(self.evaluate_number(number)),
            ("bool", [test]) => Value::Bool(self.truth(test)),
            ("sum", [addends]) => Value::Int(self.total(addends)),
            ("any", [tests]) => Value::Bool(self.has_element(tests, true)),
            ("all", [tests]) => Value::Bool(self.has_element(tests, false).not()),
            ("list", []) => Value::Unallocated(Sequence::empty().into(), at),
            ("list", [elements]) => Value::Unallocated(self.collected(elements).into(), at),
            ("sorted", [elements]) => {
                let elements = self.collected(elements);
                Value::Unallocated(self.sorted(&elements, at).into(), at)
            }
            ("divmod", [dividend, divisor]) => {
                let values = self.operands(&[dividend, divisor]);
                let operands = [(&values[0], span(dividend)), (&values[1], span(divisor))];
                Value::Tuple(
                    [Arithmetic::FloorDiv, Arithmetic::Mod]
                        .map(|operator| self.arithmetic(operator, operands, at))
                        .into(),
                )
            }
            ("min" | "max", []) => self.wrong_arguments(at, name, "a list, or several numbers"),
            ("min" | "max", [elements]) => self.extreme_element(name, elements, at),
            ("min" | "max", _) => {
                let values = self.operands(&arguments.iter().collect_vec());
                self.extreme(name, values.into_iter().map(|value| (Term::truth(true), value)).collect(), at)
            }
            ("divmod", _) => self.wrong_arguments(at, name, "two arguments"),
            ("int" | "bool" | "sum", _) => self.unsupported(at, &format!("`{name}` with other than one argument")),
            _ => self.wrong_arguments(at, name, "one argument"),
        }
    }

    /// `max(xs)`
    fn extreme_element(&mut self, name: &str, argument: &'a Expr, at: Span) -> Value {
        let whole = match argument {
            Expr::Call(_) | Expr::Generator(_) => Value::Unallocated(self.collected(argument).into(), at),
            _ => self.expression(argument),
        };
        let is_empty = self.length(&whole, span(argument)).equals(&Term::integer(0));
        self.fail_if(&is_empty, FaultKind::EmptyList, span(argument));
        if let Some(candidates) = self.elements(&whole) {
            return self.extreme(name, candidates, at);
        }
        let elements = self.sequence(&whole, at);
        let signed = |number: Term| if name == "min" { number.negated() } else { number };
        let best = signed(elements.fold(Operator::Greatest, &signed(self.number(&elements.element, at))));
        elements.element.kind().of_number(best)
    }

    /// The least or the greatest of some values, each with the condition under which it exists.
    fn extreme(&mut self, name: &str, candidates: Vec<(Term, Value)>, at: Span) -> Value {
        // On a tie the earlier one wins, as in CPython: `max(1, True)` is `1`.
        let better = |(earlier_exists, earlier): (Term, Value), (later_exists, later): (Term, Value)| {
            let old = self.number(&earlier, at);
            let new = self.number(&later, at);
            let is_better = if name == "min" { new.below(&old) } else { old.below(&new) };
            (earlier_exists, self.select(&later_exists.and(&is_better), later, earlier, at))
        };
        candidates.into_iter().tree_reduce(better).map_or(Value::Int(Term::integer(0)), |(_, best)| best)
    }

    /// Evaluates what is only printed or returned, for its faults. It may have text, and names whose values are unknown.
    pub fn discard(&mut self, expression: &'a Expr) {
        match expression {
            _ if expression.is_literal_expr() => {}
            Expr::Name(name) if self.is_foreign(name.id.as_str()) => {}
            Expr::Attribute(member)
                if member.value.as_name_expr().is_some_and(|root| self.is_foreign(root.id.as_str())) => {}
            Expr::FString(text) => {
                let parts = text.value.elements().filter_map(InterpolatedStringElement::as_interpolation);
                parts.for_each(|part| self.discard(&part.expression));
            }
            Expr::Tuple(parts) => parts.iter().for_each(|part| self.discard(part)),
            Expr::If(conditional) => {
                let test = self.truth(&conditional.test);
                let discarding = |branch: &'a Expr| {
                    move |this: &mut Self| {
                        this.discard(branch);
                        Value::Unknown
                    }
                };
                self.lazily(
                    &test,
                    true,
                    span(expression),
                    discarding(&conditional.body),
                    discarding(&conditional.orelse),
                );
            }
            Expr::Call(call) => _ = self.call(call, false),
            _ => _ = self.expression(expression),
        }
    }

    /// `list.name(arguments)`. The list has been evaluated.
    pub fn list_method(&mut self, list: &Value, name: &str, call: &'a ExprCall, is_used: bool) -> Value {
        let at = span(call);
        let arguments = &call.arguments.args;
        if is_used && !["pop", "index", "count", "copy"].contains(&name) {
            return self.unsupported(at, &format!("the result of `{name}`"));
        }
        match (name, &arguments[..]) {
            _ if !call.arguments.keywords.is_empty() => {
                return self.unsupported(at, &format!("a keyword argument of `{name}`"));
            }
            ("extend", [more]) => {
                self.extend(list, more, at);
                return Value::Unknown;
            }
            _ => {}
        }
        let values = self.operands(&arguments.iter().collect_vec());
        let old = self.sequence(list, at);
        let new = match (name, &values[..]) {
            ("append", [element]) => {
                self.append(list, element.clone(), at);
                return Value::Unknown;
            }
            ("copy", []) => return Value::Unallocated(old.into(), at),
            ("count", [wanted]) => return Value::Int(old.count(&self.equal(wanted, &old.element, at))),
            ("index", [wanted]) => return Value::Int(self.first_index(&old, wanted, at)),
            ("pop", [] | [_]) => return self.pop(list, &old, values.first(), at),
            ("remove", [wanted]) => old.without(&self.first_index(&old, wanted, at)),
            ("insert", [place, element]) => {
                let place = clamped(&self.number(place, at), &old.length, 0);
                Sequence::new(old.length.offset(1), |index| {
                    let moved = old.at(&index.below(&place).choose(index, &index.offset(-1)));
                    self.select(&index.equals(&place), element.clone(), moved, at)
                })
            }
            ("clear", []) => Sequence::empty(),
            ("reverse", []) => old.reversed(),
            ("sort", []) => self.sorted(&old, at),
            _ => return self.unsupported(span(&*call.func), &format!("`{name}` of a list, with these arguments,")),
        };
        self.refill(list, &new, at);
        Value::Unknown
    }

    pub fn append(&mut self, list: &Value, element: Value, at: Span) {
        let element = self.allocated(element, at);
        let old = self.sequence(list, at);
        let new = Sequence::new(old.length.offset(1), |index| {
            self.select(&index.below(&old.length), old.at(index), element, at)
        });
        self.refill(list, &new, at);
    }

    /// `list.extend(more)` and `list += more`
    pub fn extend(&mut self, list: &Value, more: &'a Expr, at: Span) {
        // It would see the list grow.
        if Generator::of(more).is_some() {
            self.unsupported(span(more), "extending a list by a generator");
            return;
        }
        let added = self.items(more);
        let old = self.sequence(list, at);
        let new = self.concatenated(&old, &added, at);
        self.refill(list, &new, at);
    }

    fn pop(&mut self, list: &Value, old: &Sequence, index: Option<&Value>, at: Span) -> Value {
        let (position, new) = match index {
            Some(index) => {
                let index = self.number(index, at);
                let position = self.position(list, &index, at);
                (position.clone(), old.without(&position))
            }
            None => {
                self.fail_if(&old.length.equals(&Term::integer(0)), FaultKind::NothingToPop, at);
                (old.length.offset(-1), Sequence { length: old.length.offset(-1), ..old.clone() })
            }
        };
        let taken = self.saved(old.at(&position), at);
        self.refill(list, &new, at);
        taken
    }

    fn first_index(&mut self, elements: &Sequence, wanted: &Value, at: Span) -> Term {
        let matches = self.equal(wanted, &elements.element, at);
        self.fail_if(&elements.fold(Operator::Some, &matches).not(), FaultKind::NotInList, at);
        let from_end = matches.choose(&elements.length.minus(&elements.index.term()), &Term::integer(0));
        elements.length.minus(&elements.fold(Operator::Greatest, &from_end))
    }

    /// `base ** exponent`, as a loop.
    pub fn power(&mut self, base: Term, exponent: Term, at: Span) -> Term {
        self.fail_if(&exponent.below(&Term::integer(0)), FaultKind::NegativeExponent, at);
        let [factor, count] = [base, exponent].map(|operand| self.saved(Value::Int(operand), at).term(Sort::Int));
        let slot = self.temporary(at);
        self.set(slot, &Value::Int(Term::integer(1)), at);
        let rounds = Iterable::Range { start: Term::integer(0), stop: count, step: Term::integer(1) };
        let mut round = self.begin_loop(&rounds, at, at);
        let product = self.read(slot).term(Sort::Int).binary(Operator::Multiply, &factor);
        round.assignments.extend(self.write(slot, &Value::Int(product), at));
        self.flow.step(round.assignments);
        self.end_loop(round.head, &round.exits);
        self.read(slot).term(Sort::Int)
    }
}
