//! List comprehensions, and the generator expressions that `sum`, `all` and their like take.
//!
//! One that has a single `for` and calls no function becomes a term, which needs no loop invariant. Any other is a loop.

use super::Lowering;
use super::sequences::Sequence;
use super::slots::Value;
use crate::base::limits::deeper;
use crate::base::source::Span;
use crate::engine::logic::{Operator, Sort, Term, Variable};
use crate::syntax::fault::FaultKind;
use crate::syntax::ruff::span;
use ruff_python_ast::{Comprehension, Expr};

/// `element for … in … if …`
#[derive(Clone, Copy)]
pub struct Generator<'a> {
    pub element: &'a Expr,
    pub clauses: &'a [Comprehension],
    pub span: Span,
}

/// A fault with its condition, in an expression that is evaluated for each item.
pub type Deferred = (Term, FaultKind, Span);

impl<'a> Generator<'a> {
    pub fn of(expression: &'a Expr) -> Option<Generator<'a>> {
        let generator = expression.as_generator_expr()?;
        Some(Generator { element: &generator.elt, clauses: &generator.generators, span: span(expression) })
    }
}

impl<'a> Lowering<'a, '_> {
    /// Its only clause, if it can be a term.
    fn pure_clause(&self, generator: Generator<'a>) -> Option<&'a Comprehension> {
        let [clause] = generator.clauses else { return None };
        let mut parts = clause.ifs.iter().chain([generator.element]);
        (!clause.is_async && !parts.any(|part| self.has_effects(part))).then_some(clause)
    }

    /// Gives the names of a target their values. Nothing can assign to them, so they need no slot.
    fn bind_target(&mut self, target: &'a Expr, item: Value) {
        match target {
            Expr::Name(name) => self.bound.push((name.id.as_str(), item)),
            Expr::Tuple(targets) => {
                let parts = self.unpacked(item, targets.len(), span(target));
                targets.iter().zip(parts).for_each(|(target, part)| self.bind_target(target, part));
            }
            _ => _ = self.unsupported(span(target), "this kind of target"),
        }
    }

    /// The element for each item, with the condition that the item passes the filters. With `stops_at`, the element is a
    /// test, and no item is evaluated after the first that has this truth.
    fn as_term(&mut self, clause: &'a Comprehension, element: &'a Expr, stops_at: Option<bool>) -> (Sequence, Term) {
        let items = self.items(&clause.iter);
        let outer_names = self.bound.len();
        let outer_condition = std::mem::replace(&mut self.path_condition, Term::truth(true));
        let outer_faults = self.deferred.replace(Vec::new());
        self.bind_target(&clause.target, items.element.clone());
        for filter in &clause.ifs {
            let passes = self.truth(filter);
            self.path_condition = self.path_condition.and(&passes);
        }
        let element = if stops_at.is_some() { Value::Bool(self.truth(element)) } else { self.expression(element) };
        self.bound.truncate(outer_names);
        let passes = std::mem::replace(&mut self.path_condition, outer_condition);
        let faults = std::mem::replace(&mut self.deferred, outer_faults).unwrap_or_default();

        let stops = stops_at.map_or(Term::truth(false), |truth| passes.and(&is(&element.term(Sort::Bool), truth)));
        for (number, (arises, fault, at)) in faults.iter().enumerate() {
            // It is the fault of the run only if nothing else has happened at an earlier item.
            let others =
                faults.iter().enumerate().filter(|(other, _)| *other != number).map(|(_, (other, ..))| other.clone());
            let earlier = Variable::fresh(Sort::Int);
            let has_ended = Term::any(others.chain([stops.clone()])).with(&[(items.index, earlier.term())]);
            let is_first = Term::fold_over(Operator::Some, &items.index.term(), earlier, &has_ended).not();
            self.fail_if(&items.fold(Operator::Some, &arises.and(&is_first)), *fault, *at);
        }
        (Sequence { element, ..items }, passes)
    }

    /// Lowers `body` within a loop for each clause.
    fn as_loop(&mut self, clauses: &'a [Comprehension], at: Span, body: &mut dyn FnMut(&mut Self)) {
        let Some((clause, inner)) = clauses.split_first() else { return body(self) };
        if clause.is_async {
            self.unsupported(span(clause), "`async for`");
        }
        let iterable = self.iterable(&clause.iter, true);
        let mut round = self.begin_loop(&iterable, at, span(&clause.iter));
        let slot = self.temporary(span(&clause.target));
        round.assignments.extend(self.write(slot, &round.item, at));
        self.flow.step(round.assignments);
        let outer_names = self.bound.len();
        let item = self.read(slot);
        self.bind_target(&clause.target, item);
        // An unpacked list may change in this round, and the names must not.
        for name in outer_names..self.bound.len() {
            if clause.target.is_tuple_expr() && !matches!(round.item, Value::Tuple(_)) {
                self.bound[name].1 = self.saved(self.bound[name].1.clone(), at);
            }
        }
        for filter in &clause.ifs {
            let fails = self.truth(filter).not();
            let passes = self.flow.branch(fails);
            self.flow.jump_to(round.head);
            self.flow.current = passes;
        }
        deeper(|| self.as_loop(inner, at, body));
        self.bound.truncate(outer_names);
        self.end_loop(round.head, &round.exits);
    }

    /// A new list of all the elements.
    pub fn comprehension(&mut self, generator: Generator<'a>) -> Value {
        let at = generator.span;
        if let Some(clause) = self.pure_clause(generator).filter(|clause| clause.ifs.is_empty()) {
            return Value::Unallocated(self.as_term(clause, generator.element, None).0.into(), at);
        }
        let list = self.saved(Value::Unallocated(Sequence::empty().into(), at), at);
        self.as_loop(generator.clauses, at, &mut |this| {
            let element = this.expression(generator.element);
            this.append(&list, element, at);
        });
        list
    }

    /// The elements of an argument such as that of `max` or `list`.
    pub fn collected(&mut self, argument: &'a Expr) -> Sequence {
        let Some(generator) = Generator::of(argument) else { return self.items(argument) };
        let list = self.comprehension(generator);
        self.sequence(&list, generator.span)
    }

    /// `sum(argument)`
    pub fn total(&mut self, argument: &'a Expr) -> Term {
        let at = span(argument);
        let (elements, counts) = match Generator::of(argument) {
            None => (self.items(argument), Term::truth(true)),
            Some(generator) if let Some(clause) = self.pure_clause(generator) => {
                self.as_term(clause, generator.element, None)
            }
            Some(generator) => {
                let slot = self.temporary(at);
                self.set(slot, &Value::Int(Term::integer(0)), at);
                self.as_loop(generator.clauses, at, &mut |this| {
                    let addend = this.evaluate_number(generator.element);
                    let sum = this.read(slot).term(Sort::Int).plus(&addend);
                    this.set(slot, &Value::Int(sum), at);
                });
                return self.read(slot).term(Sort::Int);
            }
        };
        elements.fold(Operator::Sum, &counts.choose(&self.number(&elements.element, at), &Term::integer(0)))
    }

    /// Whether some element of the argument has this truth. That is `any` for true, and the negation of `all` for false.
    pub fn has_element(&mut self, argument: &'a Expr, truth: bool) -> Term {
        let at = span(argument);
        let (elements, counts) = match Generator::of(argument) {
            None => (self.items(argument), Term::truth(true)),
            Some(generator) if let Some(clause) = self.pure_clause(generator) => {
                self.as_term(clause, generator.element, Some(truth))
            }
            Some(generator) => {
                let (slot, after) = (self.temporary(at), self.flow.new_location());
                self.as_loop(generator.clauses, at, &mut |this| {
                    let is_found = is(&this.truth(generator.element), truth);
                    let otherwise = this.flow.branch(is_found);
                    this.set(slot, &Value::Bool(Term::truth(true)), at);
                    this.flow.jump_to(after);
                    this.flow.current = otherwise;
                });
                self.set(slot, &Value::Bool(Term::truth(false)), at);
                self.flow.jump_to(after);
                self.flow.current = after;
                return self.read(slot).term(Sort::Bool);
            }
        };
        elements.fold(Operator::Some, &counts.and(&is(&self.truth_of(&elements.element, at), truth)))
    }
}

fn is(condition: &Term, truth: bool) -> Term {
    if truth { condition.clone() } else { condition.not() }
}
