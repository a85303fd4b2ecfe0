//! What CPython evaluates when it reaches a `def` or an annotation, whether or not the function is ever called.

use super::Lowering;
use super::annotations::{self, ANNOTATION, DEFAULT};
use super::slots::{BLOCK_FRAME, Slot, Value};
use crate::base::limits::deeper;
use crate::base::source::Span;
use crate::engine::logic::Term;
use crate::lang::python::syntax::survey::Survey;
use crate::lang::python::syntax::symbols::{ScopeId, Symbol};
use crate::syntax::ruff::span;
use ruff_python_ast::{AnyParameterRef, Expr, StmtFunctionDef};

const CONSTANTS_WITHIN_CONSTANTS: usize = 64;

fn is_arithmetic(expression: &Expr) -> bool {
    deeper(|| match expression {
        Expr::NumberLiteral(_) | Expr::BooleanLiteral(_) | Expr::Name(_) => true,
        Expr::UnaryOp(unary) => is_arithmetic(&unary.operand),
        Expr::BinOp(binary) => is_arithmetic(&binary.left) && is_arithmetic(&binary.right),
        Expr::Tuple(parts) => parts.iter().all(is_arithmetic),
        _ => false,
    })
}

fn defaults(function: &StmtFunctionDef) -> impl Iterator<Item = &Expr> {
    function.parameters.iter_non_variadic_params().filter_map(|parameter| parameter.default())
}

impl<'a> Lowering<'a, '_> {
    /// A `def` in the block is not a step, but its defaults and annotations can raise.
    pub fn define(&mut self, function: &'a StmtFunctionDef) {
        let name = function.name.as_str();
        if self.survey.stores.contains_key(name) && self.inferred.kinds.contains_key(&Slot::Named(BLOCK_FRAME, name)) {
            self.unsupported(span(&function.name), "one name for a function and a variable");
        }
        if let Some(decorator) = function.decorator_list.first() {
            self.unsupported(span(decorator), "a decorator");
        }
        if let Some(parameters) = &function.type_params {
            self.unsupported(span(&**parameters), "a type parameter");
        }
        // A literal cannot raise, so one such as `None` is rejected only where a call uses it.
        for default in defaults(function).filter(|default| !default.is_literal_expr()) {
            let value = self.expression(default);
            let value = self.saved(value, span(default));
            self.defaults.insert(span(default), value);
        }
        self.signature(function);
        self.functions.insert(self.resolve(name), function);
    }

    /// A function that the block calls but does not contain. If its `def` raises, the block is never reached.
    pub fn define_outer(&mut self, function: &'a StmtFunctionDef) {
        for default in defaults(function) {
            if self.constant(default, CONSTANTS_WITHIN_CONSTANTS).is_none() {
                self.evaluate_and_discard(default, DEFAULT);
            }
        }
        self.signature(function);
        self.functions.insert(self.block.symbols.resolve(ScopeId::MODULE, function.name.as_str()), function);
    }

    fn signature(&mut self, function: &'a StmtFunctionDef) {
        let of_parameters = function.parameters.iter().filter_map(AnyParameterRef::annotation);
        for annotation in of_parameters.chain(function.returns.as_deref()) {
            self.annotation(annotation);
        }
    }

    /// The value that a default had at its `def`. For a `def` outside the block, only a constant is known.
    pub fn default_value(&mut self, default: &'a Expr) -> Value {
        match self.defaults.get(&span(default)) {
            Some(value) => value.clone(),
            None if Survey::of_expression(default).is_constant() => self.expression(default),
            None => {
                self.constant(default, CONSTANTS_WITHIN_CONSTANTS).filter(|_| !default.is_list_expr()).unwrap_or_else(
                    || self.unsupported(span(default), "a default from outside the block that is not a constant"),
                )
            }
        }
    }

    /// The value of a name that the module sets once, outside the block, to a constant.
    pub fn module_constant(&mut self, symbol: Symbol<'a>, at: Span) -> Option<Value> {
        self.constant(self.block.constant(symbol, at)?, CONSTANTS_WITHIN_CONSTANTS)
    }

    /// Whether the name is that of a constant list of the module, which is held as a tuple.
    pub fn is_table(&self, name: &'a str) -> bool {
        self.block.constant(self.resolve(name), self.block.span).is_some_and(Expr::is_list_expr)
    }

    /// The value of arithmetic on numbers and on the module's constants, or of a tuple or a list of those.
    fn constant(&mut self, expression: &'a Expr, depth: usize) -> Option<Value> {
        if let Some(known) = self.constant_values.get(&span(expression)) {
            return known.clone();
        }
        let symbols = self.block.symbols;
        let mut names = Vec::new();
        for read in symbols.occurrences_in(span(expression)) {
            names.push((
                read.name,
                self.constant(self.block.constant(symbols.referent(read), read.span)?, depth.checked_sub(1)?)?,
            ));
        }
        let (outer_names, errors) = (std::mem::replace(&mut self.bound, names), self.errors.len());
        let outer_faults = self.deferred.replace(Vec::new());
        let outer_condition = std::mem::replace(&mut self.path_condition, Term::truth(true));
        let value = match expression {
            // Nothing that the module does with such a list can tell it from a tuple.
            Expr::List(table) if table.iter().all(is_arithmetic) => {
                Some(Value::Tuple(table.iter().map(|entry| self.expression(entry)).collect()))
            }
            _ => is_arithmetic(expression).then(|| self.expression(expression)),
        };
        (self.bound, self.path_condition) = (outer_names, outer_condition);
        let has_faults = std::mem::replace(&mut self.deferred, outer_faults).is_some_and(|faults| !faults.is_empty());
        let value = value.filter(|_| !has_faults && self.errors.len() == errors);
        self.errors.truncate(errors);
        self.constant_values.insert(span(expression), value.clone());
        value
    }

    pub fn annotation(&mut self, annotation: &'a Expr) {
        if self.block.evaluates_annotations {
            self.evaluate_and_discard(annotation, ANNOTATION);
        }
    }

    fn evaluate_and_discard(&mut self, expression: &'a Expr, noun: &'static str) {
        match annotations::check(self.block, expression, noun) {
            Ok(computed) => {
                for part in computed {
                    self.expression(part);
                    self.flow.step(Vec::new());
                }
            }
            Err(error) => self.errors.push(*error),
        }
    }
}
