//! The top level of a block. Its inputs, and the assignments of constants that open it, form the initial state.

use super::Lowering;
use super::slots::{BLOCK_FRAME, Kind, Slot};
use crate::base::source::Span;
use crate::lang::python::syntax::strings::words;
use crate::lang::python::syntax::survey::{ASSUME, Survey, callee};
use crate::lang::python::syntax::symbols::Usage;
use crate::lang::python::unsupported;
use crate::syntax::ruff::span;
use itertools::Itertools;
use ruff_python_ast::{Expr, ExprCall, Stmt, StmtFunctionDef};
use rustc_hash::{FxHashMap, FxHashSet};

/// The name and the type of `name: type`.
fn as_input(statement: &Stmt) -> Option<(&str, &Expr)> {
    let declaration = statement.as_ann_assign_stmt().filter(|assignment| assignment.value.is_none())?;
    Some((declaration.target.as_name_expr()?.id.as_str(), &declaration.annotation))
}

fn as_assumption(statement: &Stmt) -> Option<&ExprCall> {
    let expression = &statement.as_expr_stmt()?.value;
    expression.as_call_expr().filter(|_| callee(expression) == Some(ASSUME))
}

/// Whether it assigns a value that depends on no variable, as `xs = [0] * 3` does.
fn assigns_constant(statement: &Stmt) -> bool {
    let has_value = statement.as_ann_assign_stmt().is_some_and(|assignment| assignment.value.is_some());
    (statement.is_assign_stmt() || has_value) && !Survey::of_assignment(statement).reads_names
}

impl<'a> Lowering<'a, '_> {
    pub fn whole_block(&mut self) {
        let statements = self.block.statements;
        let declared = statements.iter().filter_map(as_input).collect_vec();
        let mut assigned_at: FxHashMap<&str, Span> = FxHashMap::default();
        // An input that nothing reads would only make the inputs too many to try.
        let text = self.sources.text(self.block.span);
        for parameter in self.block.parameters() {
            let name = parameter.name.as_str();
            if words(text).any(|word| word == name) && declared.iter().all(|(other, _)| *other != name) {
                self.declare_parameter(parameter);
                assigned_at.extend(self.block.function.map(|_| (name, span(parameter))));
            }
        }
        declared.into_iter().for_each(|(name, annotation)| self.declare_input(name, annotation));
        for function in self.outer_functions {
            self.define_outer(function);
        }

        let mut assumptions = Vec::new();
        // The names whose values may no longer be those of the initial state.
        let mut changed = FxHashSet::default();
        let mut is_opening = true;
        for statement in statements {
            let targets = Survey::of(std::slice::from_ref(statement)).targets;
            let has_only_new_targets =
                !targets.is_empty() && !targets.iter().any(|name| assigned_at.contains_key(name));
            if let Some((name, _)) = as_input(statement) {
                if let Some(&earlier) = assigned_at.get(name) {
                    let error = unsupported(span(statement), "an input that has a value already");
                    self.errors.push(error.label(earlier, "set here"));
                }
            } else if let Some(call) = as_assumption(statement) {
                assumptions.extend(self.assumption(call, &changed));
            } else if is_opening && has_only_new_targets && assigns_constant(statement) {
                self.assignment(statement);
                targets.iter().for_each(|name| self.propagate_if_constant(name));
            } else {
                let steps_before = self.flow.statement_count;
                self.top_statement(statement);
                if self.flow.statement_count > steps_before {
                    is_opening = false;
                    changed.extend(targets.iter().copied());
                    changed.extend(self.functions.values().flat_map(|function| self.declared_globals(function)));
                }
            }
            assigned_at.extend(targets.into_iter().map(|name| (name, span(statement))));
        }

        let initial = self.flow.initial_values();
        self.hints.extend(assumptions.iter().flat_map(|(_, condition)| condition.conjuncts()));
        self.inputs.assumptions =
            assumptions.into_iter().map(|(at, condition)| (at, condition.with(&initial))).collect();
    }

    /// The names that a function declares `global`, and so may assign.
    fn declared_globals(&self, function: &StmtFunctionDef) -> impl Iterator<Item = &'a str> + use<'a> {
        let occurrences = self.block.symbols.occurrences_in(span(function));
        occurrences.iter().filter(|occurrence| occurrence.usage == Usage::Global).map(|occurrence| occurrence.name)
    }

    /// Constant propagation. A number that never changes can give a list its length, and keeps products linear.
    fn propagate_if_constant(&mut self, name: &'a str) {
        let slot = Slot::Named(BLOCK_FRAME, name);
        let may_assign = |function: &&StmtFunctionDef| self.declared_globals(function).contains(&name);
        if self.survey.stores[name] > 1
            || self.kind(slot) != Kind::Int
            || self.block.parameter(self.resolve(name)).is_some()
            || self.outer_functions.iter().any(may_assign)
        {
            return;
        }
        let variable = self.variable(slot, 0);
        if let Some(constant) = self.flow.latest_value(variable).filter(|term| term.value().is_some()) {
            self.constants.insert(name, constant);
        }
    }
}
