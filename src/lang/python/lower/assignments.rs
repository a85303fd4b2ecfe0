//! Assignments: plain, chained, unpacking, annotated and augmented.

use super::Lowering;
use super::slots::{Assignments, Value};
use crate::engine::logic::Sort;
use crate::lang::python::syntax::symbols::ScopeKind;
use crate::syntax::ruff::span;
use ruff_python_ast::{Expr, ExprList, ExprTuple, Operator, Stmt, StmtAugAssign};

/// Whether assigning to it evaluates nothing, as with `x` or `x, y`.
pub fn is_only_names(target: &Expr) -> bool {
    target.is_name_expr() || target.as_tuple_expr().is_some_and(|tuple| tuple.iter().all(Expr::is_name_expr))
}

impl<'a> Lowering<'a, '_> {
    pub fn assignment(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Assign(assignment) => self.plain_assignment(&assignment.targets, &assignment.value),
            Stmt::AnnAssign(assignment) if let Some(value) = &assignment.value => {
                self.plain_assignment(std::slice::from_ref(&assignment.target), value);
                // Python does not evaluate the annotation of a function's variable.
                let is_block_in_function =
                    matches!(self.block.symbols.kind(self.block.scope), ScopeKind::Function { .. });
                if self.frames.is_empty() && !is_block_in_function {
                    self.annotation(&assignment.annotation);
                }
            }
            Stmt::AugAssign(assignment) => self.augmented_assignment(assignment),
            _ => unreachable!("it is an assignment"),
        }
    }

    fn plain_assignment(&mut self, targets: &'a [Expr], expression: &'a Expr) {
        let mut value = match (targets, expression) {
            ([Expr::Name(_)], Expr::List(list)) => self.list_literal(list, true),
            _ => self.expression(expression),
        };
        // In `i = xs[i] = i + 1`, the second target is evaluated after the first is set, so the value must be saved.
        let is_one_step = match targets {
            [element @ (Expr::Subscript(_) | Expr::Attribute(_))] => !self.has_effects(element) && value.is_allocated(),
            _ => targets.iter().all(is_only_names) && (targets.len() == 1 || value.is_allocated()),
        };
        if !is_one_step {
            value = self.saved(value, span(expression));
        }
        let mut pending = Vec::new();
        for target in targets {
            self.assign(target, value.clone(), &mut pending);
        }
        if !pending.is_empty() || self.flow.needs_step() {
            self.flow.step(pending);
        }
    }

    /// Adds to the pending assignments. For an element, which may depend on them, it emits them first.
    pub fn assign(&mut self, target: &'a Expr, value: Value, pending: &mut Assignments) {
        let at = span(target);
        match target {
            Expr::Name(name) => {
                let new = self.bind(name.id.as_str(), &value, at);
                // In `x, x = 1, 2` the last one wins.
                pending.retain(|(earlier, _)| new.iter().all(|(variable, _)| variable != earlier));
                pending.extend(new);
            }
            Expr::Subscript(element) if element.slice.is_slice_expr() => _ = self.expression(&element.slice),
            Expr::Subscript(element) => {
                if !pending.is_empty() {
                    self.flow.step(std::mem::take(pending));
                }
                let (list, index) = self.subscript(element);
                self.store(&list, &index, &value, at);
            }
            Expr::Attribute(member) => {
                if !pending.is_empty() {
                    self.flow.step(std::mem::take(pending));
                }
                let record = self.expression(&member.value);
                self.set_field(&record, member, &value);
            }
            Expr::Tuple(ExprTuple { elts: targets, .. }) | Expr::List(ExprList { elts: targets, .. }) => {
                let mut parts = self.unpacked(value, targets.len(), at);
                if !targets.iter().all(Expr::is_name_expr) {
                    parts = parts.into_iter().map(|part| self.saved(part, at)).collect();
                }
                for (target, part) in targets.iter().zip(parts) {
                    self.assign(target, part, pending);
                }
            }
            _ => {
                self.unsupported(at, "this kind of target");
            }
        }
    }

    /// `xs[i] += f()` evaluates `xs`, `i` and the old element once, and before `f()`.
    fn augmented_assignment(&mut self, assignment: &'a StmtAugAssign) {
        let StmtAugAssign { target, op, value: operand, .. } = assignment;
        let at = span(assignment);
        // In `xs[-1] += xs.pop()`, the index is looked up again in the shorter list.
        let may_resize = self.has_effects(operand);
        // The list or the dataclass that holds the target, and its index there.
        let (mut holder, mut index, mut old) = match &**target {
            Expr::Subscript(element) => {
                let (list, index) = self.list_and_index(element);
                let position = self.position(&list, &index, span(element));
                let old = self.element_at(&list, &position, span(element));
                (list, Value::Int(if may_resize { index } else { position }), old)
            }
            Expr::Attribute(member) => {
                let record = self.expression(&member.value);
                let old = self.field(&record, member).map_or(Value::Unknown, |(_, value)| value);
                (record, Value::Unknown, old)
            }
            _ => (Value::Unknown, Value::Unknown, self.expression(target)),
        };
        if may_resize || old.is_list() || *op == Operator::Pow {
            [holder, index, old] = [holder, index, old].map(|value| self.saved(value, at));
        }
        let new = if old.is_list() && *op == Operator::Add {
            self.extend(&old, operand, at);
            old
        } else if old.is_list() {
            self.unsupported(at, &format!("`{}=` on a list", op.as_str()))
        } else {
            let value = self.expression(operand);
            self.arithmetic(*op, [(&old, span(&**target)), (&value, span(&**operand))], at)
        };
        match &**target {
            Expr::Subscript(element) => {
                let index = index.term(Sort::Int);
                let position = if may_resize { self.position(&holder, &index, span(element)) } else { index };
                self.store(&holder, &position, &new, at)
            }
            Expr::Attribute(member) => self.set_field(&holder, member, &new),
            _ => {
                let mut assignments = Vec::new();
                self.assign(target, new, &mut assignments);
                self.flow.step(assignments);
            }
        }
    }
}
