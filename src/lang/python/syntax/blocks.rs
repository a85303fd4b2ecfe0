//! Finds the blocks of a file: the code between each `start_nuxmv()` and its `end_nuxmv()`, and the body of each function
//! that has specs and that no such code calls.

use super::recognition::is_namesake;
use super::survey::{ASSUME, MARKERS, SPECS, Survey, callee, postpones_annotations};
use super::symbols::{ScopeId, SymbolTable, Usage};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::Span;
use crate::engine::graph::reachable;
use crate::lang::python::unsupported;
use crate::syntax::ruff::span;
use itertools::Itertools;
use ruff_python_ast::visitor::{Visitor, walk_stmt};
use ruff_python_ast::{Expr, Stmt, StmtFunctionDef};
use std::rc::Rc;

pub struct Block<'a> {
    pub span: Span,
    pub statements: &'a [Stmt],
    /// The scope that its statements run in.
    pub scope: ScopeId,
    /// The top-level statements of its file.
    pub module: &'a [Stmt],
    pub symbols: &'a SymbolTable<'a>,
    pub evaluates_annotations: bool,
    /// The function, if the block is its whole body.
    pub function: Option<&'a StmtFunctionDef>,
    /// The functions with specs that are checked only in the block's calls of them.
    pub callees: Vec<&'a StmtFunctionDef>,
    /// The bodies of the file's functions that are blocks.
    checked_alone: Rc<[Span]>,
}

impl Block<'_> {
    /// Whether the spec is in a function that is checked for all its arguments, by another block.
    pub fn leaves_to_its_function(&self, spec: Span) -> bool {
        self.checked_alone.iter().any(|body| *body != self.span && body.contains(spec))
    }
}

struct Finder<'a> {
    module: &'a [Stmt],
    symbols: &'a SymbolTable<'a>,
    blocks: Vec<Block<'a>>,
    errors: Vec<Diagnostic>,
}

/// The blocks, and an error for each misplaced marker or spec. With no marker, the whole file is a block too, unless all its
/// specs are in functions that it does not call.
pub fn find<'a>(
    module: &'a [Stmt],
    survey: &Survey,
    symbols: &'a SymbolTable<'a>,
) -> (Vec<Block<'a>>, Vec<Diagnostic>) {
    let mut finder = Finder { module, symbols, blocks: Vec::new(), errors: Vec::new() };
    let has_markers = survey.directives.iter().any(|(name, _)| MARKERS.contains(name));
    let specified = specified_functions(module, survey, symbols);
    if has_markers {
        finder.visit_body(module);
    } else if let Some((first, last)) = module.first().zip(module.last()) {
        let is_in_function = |at: Span| specified.iter().any(|&function| span(function).contains(at));
        let mut specs = survey.directives.iter().filter(|(name, _)| *name != ASSUME);
        let has_own_specs = specs.any(|(_, call)| !is_in_function(span(*call)));
        if specified.is_empty() || has_own_specs || !called(module, &specified, symbols).is_empty() {
            finder.add_block(span(first).to(span(last)), module);
        }
    }
    finder.add_functions(&specified);
    // With a marker misplaced, there is no telling which specs were meant to be in a block.
    if has_markers && finder.errors.is_empty() {
        finder.reject_stray_specs(survey);
    }
    (finder.blocks, finder.errors)
}

/// The top-level functions, and the methods of top-level classes, that have a spec and no marker.
fn specified_functions<'a>(module: &'a [Stmt], survey: &Survey, symbols: &SymbolTable) -> Vec<&'a StmtFunctionDef> {
    let members = |statement: &'a Stmt| {
        statement.as_class_def_stmt().map_or(std::slice::from_ref(statement), |class| &class.body)
    };
    let is_specified = |function: &&StmtFunctionDef| {
        let directives = Survey::of(&function.body).directives;
        directives.iter().any(|(name, call)| SPECS.contains(name) && !is_namesake(survey, symbols, call))
            && !directives.iter().any(|(name, _)| MARKERS.contains(name))
    };
    module.iter().flat_map(members).filter_map(Stmt::as_function_def_stmt).filter(is_specified).collect()
}

/// `if __name__ == "__main__":`, which only tries a module out.
fn is_main_guard(statement: &Stmt) -> bool {
    let test = statement.as_if_stmt().and_then(|branches| branches.test.as_compare_expr());
    test.is_some_and(|test| matches!(&*test.left, Expr::Name(name) if name.id == "__name__"))
}

/// Those of the functions that running the statements can call by name.
fn called<'a>(
    statements: &[Stmt],
    functions: &[&'a StmtFunctionDef],
    symbols: &SymbolTable,
) -> Vec<&'a StmtFunctionDef> {
    let runs = |statement: &&Stmt| {
        !statement.is_function_def_stmt() && !statement.is_class_def_stmt() && !is_main_guard(statement)
    };
    let definitions_named_in = |&code: &Span| {
        let reads = symbols.occurrences_in(code).iter().filter(|read| read.usage == Usage::Read);
        let bindings = reads.flat_map(|read| symbols.bindings(symbols.referent(read)));
        let definitions = bindings.filter(|binding| binding.usage != Usage::Parameter);
        definitions.filter_map(|binding| binding.statement.as_function_def_stmt()).map(span).collect_vec()
    };
    let reached = reachable(statements.iter().filter(runs).map(span), definitions_named_in);
    functions.iter().copied().filter(|&function| reached.contains(&span(function))).collect()
}

impl<'a> Finder<'a> {
    /// Makes a block of each of these functions that no block calls.
    fn add_functions(&mut self, specified: &[&'a StmtFunctionDef]) {
        for block in &mut self.blocks {
            block.callees = called(block.statements, specified, self.symbols);
        }
        let callees = self.blocks.iter().flat_map(|block| &block.callees).map(|&callee| span(callee)).collect_vec();
        let mut bodies = Vec::new();
        for &function in specified.iter().filter(|&&function| !callees.contains(&span(function))) {
            let body = *bodies.push_mut(span(&function.body[0]).to(span(&function.body[function.body.len() - 1])));
            let is_static = |decorator: &Expr| decorator.as_name_expr().is_some_and(|name| name.id == "staticmethod");
            if let Some(decorator) = function.decorator_list.iter().find(|decorator| !is_static(&decorator.expression))
            {
                self.errors.push(unsupported(span(decorator), "a decorator"));
            }
            self.add_block(body, &function.body).function = Some(function);
        }
        let bodies: Rc<[Span]> = bodies.into();
        self.blocks.iter_mut().for_each(|block| block.checked_alone = bodies.clone());
        self.blocks.sort_by_key(|block| block.span);
    }

    fn add_block(&mut self, span: Span, statements: &'a [Stmt]) -> &mut Block<'a> {
        self.blocks.push_mut(Block {
            span,
            statements,
            scope: self.symbols.scope_at(span),
            module: self.module,
            symbols: self.symbols,
            evaluates_annotations: !postpones_annotations(self.module),
            function: None,
            callees: Vec::new(),
            checked_alone: Rc::default(),
        })
    }

    fn reject(&mut self, at: Span, message: &str, label: &str) {
        self.errors.push(Diagnostic::error(Code::Syntax, at, message).here(label));
    }

    fn reject_stray_specs(&mut self, survey: &Survey) {
        for &(name, call) in &survey.directives {
            let is_in_block = self.blocks.iter().any(|block| {
                block.span.contains(span(call)) || block.callees.iter().any(|&callee| span(callee).contains(span(call)))
            });
            if name != ASSUME && !is_in_block && !is_namesake(survey, self.symbols, call) {
                self.reject(span(call), &format!("this `{name}` is in no block"), "it would never be checked");
            }
        }
    }
}

impl<'a> Visitor<'a> for Finder<'a> {
    fn visit_body(&mut self, body: &'a [Stmt]) {
        // The index of the `start_nuxmv()` that has not been closed yet.
        let mut open: Option<usize> = None;
        for (index, statement) in body.iter().enumerate() {
            let at = span(statement);
            let called = statement.as_expr_stmt().and_then(|expression| callee(&expression.value));
            match (called, open) {
                (Some("start_nuxmv"), None) => open = Some(index),
                (Some("end_nuxmv"), Some(start)) => {
                    self.add_block(span(&body[start]).to(at), &body[start + 1..index]);
                    open = None;
                }
                (Some("start_nuxmv"), _) => self.reject(at, "blocks cannot be nested", "the one before is still open"),
                (Some("end_nuxmv"), _) => {
                    self.reject(at, "this ends no block", "no `start_nuxmv()` is open at this level")
                }
                (_, None) => walk_stmt(self, statement),
                _ => {}
            }
        }
        if let Some(start) = open {
            self.reject(span(&body[start]), "this block never ends", "no `end_nuxmv()` follows at this level");
        }
    }
}
