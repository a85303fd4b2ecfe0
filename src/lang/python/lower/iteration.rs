//! What a `for` or a comprehension runs over, and the loop that does so.

use super::Lowering;
use super::calls::Callee;
use super::sequences::Sequence;
use super::slots::{Assignments, Value};
use crate::base::source::Span;
use crate::engine::logic::{Sort, Term};
use crate::engine::prover::system::Location;
use crate::lang::python::syntax::survey::{ITERATORS, callee};
use crate::syntax::elaborate::extremum;
use crate::syntax::fault::FaultKind;
use crate::syntax::ruff::span;
use crate::syntax::slices::{after_steps, count_of_steps};
use itertools::Itertools;
use ruff_python_ast::{Expr, ExprCall};

/// Its items are numbered from zero.
pub enum Iterable {
    Range {
        start: Term,
        stop: Term,
        step: Term,
    },
    /// A list is read again for each item, so a loop sees what its body has changed.
    Collection(Value),
    /// With the length at the start.
    Reversed(Box<Iterable>, Term),
    /// With the first number.
    Enumerated(Box<Iterable>, Term),
    Zipped(Vec<Iterable>),
}

/// A loop whose body is about to be lowered.
pub struct Round {
    pub item: Value,
    /// They move on to the next item, and must be made by the body's first step.
    pub assignments: Assignments,
    /// Where the body leads back to.
    pub head: Location,
    /// Where the items have run out.
    pub exits: [Location; 2],
}

impl<'a> Lowering<'a, '_> {
    /// Evaluates it. With `is_kept`, its operands are saved, so that later steps cannot change its bounds.
    pub fn iterable(&mut self, over: &'a Expr, is_kept: bool) -> Iterable {
        let at = span(over);
        let is_built_in = |name: &&'a str| ITERATORS.contains(name) && matches!(self.callee(name), Callee::BuiltIn);
        let (Expr::Call(call), Some(name)) = (over, callee(over).filter(is_built_in)) else {
            let collection = self.expression(over);
            return Iterable::Collection(if is_kept { self.saved(collection, at) } else { collection });
        };
        let arguments = &call.arguments;
        let is_kept = is_kept || self.has_effects(over);
        let first_number = arguments.args.get(1).or(arguments.find_keyword("start").map(|keyword| &keyword.value));
        match (name, &arguments.args[..]) {
            ("range", _) => self.range(call, is_kept),
            ("reversed", [inner]) if arguments.keywords.is_empty() => {
                let inner = self.iterable(inner, is_kept);
                if !matches!(inner, Iterable::Range { .. } | Iterable::Collection(_)) {
                    self.wrong_arguments(at, name, "a list, a tuple or a range");
                }
                let length = self.item_count(&inner, at);
                Iterable::Reversed(inner.into(), self.kept(length, is_kept, at))
            }
            ("enumerate", [inner, ..]) if arguments.len() == 1 + usize::from(first_number.is_some()) => {
                let inner = self.iterable(inner, is_kept);
                let first = first_number.map_or(Term::integer(0), |first| self.evaluate_number(first));
                Iterable::Enumerated(inner.into(), self.kept(first, is_kept, at))
            }
            ("zip", [_, ..]) if arguments.keywords.is_empty() => {
                Iterable::Zipped(arguments.args.iter().map(|inner| self.iterable(inner, is_kept)).collect())
            }
            _ => Iterable::Collection(self.unsupported(at, &format!("`{name}` with these arguments"))),
        }
    }

    fn kept(&mut self, number: Term, is_kept: bool, at: Span) -> Term {
        if is_kept { self.saved(Value::Int(number), at).term(Sort::Int) } else { number }
    }

    fn range(&mut self, call: &'a ExprCall, is_kept: bool) -> Iterable {
        let at = span(call);
        let arguments = &call.arguments.args;
        let values = self.operands(&arguments.iter().collect_vec());
        let numbers =
            values.iter().zip(arguments).map(|(value, argument)| self.number(value, span(argument))).collect_vec();
        let [zero, one] = [0, 1].map(Term::integer);
        let bounds = match (&numbers[..], call.arguments.keywords.is_empty()) {
            ([stop], true) => [zero.clone(), stop.clone(), one],
            ([start, stop], true) => [start.clone(), stop.clone(), one],
            ([start, stop, step], true) => [start.clone(), stop.clone(), step.clone()],
            _ => [self.wrong_arguments(at, "range", "one to three arguments").term(Sort::Int), zero.clone(), one],
        };
        self.fail_if(&bounds[2].equals(&zero), FaultKind::ZeroStep, arguments.last().map_or(at, span));
        let [start, stop, step] = bounds.map(|bound| self.kept(bound, is_kept, at));
        Iterable::Range { start, stop, step }
    }

    /// How many items it has, if nothing changes.
    fn item_count(&mut self, iterable: &Iterable, at: Span) -> Term {
        match iterable {
            Iterable::Range { start, stop, step } => count_of_steps(start, stop, step),
            Iterable::Collection(collection) => self.length(collection, at),
            Iterable::Reversed(_, length) => length.clone(),
            Iterable::Enumerated(inner, _) => self.item_count(inner, at),
            Iterable::Zipped(all) => extremum(all.iter().map(|inner| self.item_count(inner, at)).collect(), true),
        }
    }

    fn has_item(&mut self, iterable: &Iterable, number: &Term, at: Span) -> Term {
        match iterable {
            // It stops if the list has shrunk below its place.
            Iterable::Reversed(inner, length) => {
                number.below(length).and(&self.has_item(inner, &length.offset(-1).minus(number), at))
            }
            Iterable::Enumerated(inner, _) => self.has_item(inner, number, at),
            Iterable::Zipped(all) => Term::all(all.iter().map(|inner| self.has_item(inner, number, at)).collect_vec()),
            _ => number.below(&self.item_count(iterable, at)),
        }
    }

    fn item(&mut self, iterable: &Iterable, number: &Term, at: Span) -> Value {
        match iterable {
            Iterable::Range { start, step, .. } => Value::Int(after_steps(start, number, step)),
            Iterable::Collection(collection) => self.element_at(collection, number, at),
            Iterable::Reversed(inner, length) => self.item(inner, &length.offset(-1).minus(number), at),
            Iterable::Enumerated(inner, first) => {
                Value::Tuple(vec![Value::Int(first.plus(number)), self.item(inner, number, at)])
            }
            Iterable::Zipped(all) => Value::Tuple(all.iter().map(|inner| self.item(inner, number, at)).collect()),
        }
    }

    /// All the items at once, with no loop.
    pub fn items(&mut self, over: &'a Expr) -> Sequence {
        let (iterable, at) = (self.iterable(over, false), span(over));
        Sequence::new(self.item_count(&iterable, at), |index| self.item(&iterable, index, at))
    }

    /// Begins a loop, and counts it in `loop_depth`. The first test is part of the step that starts the loop, and each
    /// later one is a step of the `statement`, so there are two copies.
    pub fn begin_loop(&mut self, iterable: &Iterable, statement: Span, at: Span) -> Round {
        // The counter of a range is the item itself, which makes for simpler invariants.
        let (start, step) = match iterable {
            Iterable::Range { start, step, .. } => (start.clone(), step.clone()),
            _ => (Term::integer(0), Term::integer(1)),
        };
        let counter = self.temporary(statement);
        let assignments = self.write(counter, &Value::Int(start), at);
        self.flow.step(assignments);
        let count = self.read(counter).term(Sort::Int);
        let (has_more, item) = match iterable {
            Iterable::Range { stop, .. } => (
                Term::integer(0).below(&step).choose(&count.below(stop), &stop.below(&count)),
                Value::Int(count.clone()),
            ),
            _ => (self.has_item(iterable, &count, at), self.item(iterable, &count, at)),
        };
        let [head, body] = [(); 2].map(|()| self.flow.new_location());
        let first_exit = self.flow.branch(has_more.clone());
        self.flow.jump_to(body);
        self.flow.current = head;
        self.flow.begin(statement);
        let later_exit = self.flow.branch(has_more);
        self.flow.jump_to(body);
        self.flow.current = body;
        self.loop_depth += 1;
        let assignments = self.write(counter, &Value::Int(count.plus(&step)), at);
        Round { item, assignments, head, exits: [first_exit, later_exit] }
    }

    /// Leads the end of the body back to the head, and goes on where the items have run out.
    pub fn end_loop(&mut self, head: Location, exits: &[Location]) {
        let exhausted = self.flow.new_location();
        self.loop_depth -= 1;
        self.flow.jump_to(head);
        for &exit in exits {
            self.flow.current = exit;
            self.flow.jump_to(exhausted);
        }
        self.flow.current = exhausted;
    }
}
