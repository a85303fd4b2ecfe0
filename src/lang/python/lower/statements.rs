//! Control flow. Each statement that is executed, and each test of a loop or a branch, is one step.

use super::assignments::is_only_names;
use super::iteration::Round;
use super::{Loop, Lowering};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{PROGRAM_SIZE, deeper};
use crate::base::source::Span;
use crate::engine::prover::system::Location;
use crate::lang::python::syntax::survey::{ASSUME, SPECS, callee};
use crate::syntax::fault::FaultKind;
use crate::syntax::ruff::span;
use ruff_python_ast::{Expr, Stmt, StmtFor, StmtIf, StmtWhile};

impl<'a> Lowering<'a, '_> {
    /// A statement that is not within another. Only here may a function or a dataclass be defined.
    pub fn top_statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.define(function),
            Stmt::ClassDef(class) => _ = self.dataclass(class),
            _ => self.statement(statement),
        }
    }

    pub fn body(&mut self, statements: &'a [Stmt]) {
        for statement in statements {
            deeper(|| self.statement(statement));
        }
    }

    fn statement(&mut self, statement: &'a Stmt) {
        match statement {
            // Inlining can grow exponentially. The limit is reported when the pass ends.
            _ if self.flow.size > PROGRAM_SIZE => {}
            // A declaration, an import, a docstring and a spec are not steps.
            Stmt::Global(_) => {}
            Stmt::Import(_) | Stmt::ImportFrom(_) if self.block.is_harmless_import(statement) => {}
            Stmt::Expr(line)
                if let (Expr::Call(call), Some(ASSUME)) = (&*line.value, callee(&line.value))
                    && !self.frames.is_empty() =>
            {
                self.precondition(call)
            }
            Stmt::Expr(line) if line.value.is_string_literal_expr() => {}
            Stmt::Expr(line)
                if let Expr::Call(call) = &*line.value
                    && let Some(name) = callee(&line.value).filter(|name| SPECS.contains(name)) =>
            {
                self.spec(name, call)
            }
            Stmt::If(branches) => self.if_statement(branches),
            Stmt::While(repeated) => self.while_loop(repeated),
            Stmt::For(repeated) if !repeated.is_async => self.for_loop(repeated),
            _ => {
                self.flow.begin(span(statement));
                self.simple_statement(statement);
            }
        }
    }

    fn simple_statement(&mut self, statement: &'a Stmt) {
        let at = span(statement);
        match statement {
            Stmt::Assign(_) | Stmt::AugAssign(_) => return self.assignment(statement),
            Stmt::AnnAssign(annotated) if annotated.value.is_some() => return self.assignment(statement),
            Stmt::Return(exit) if !self.frames.is_empty() => return self.return_statement(exit.value.as_deref()),
            Stmt::Return(exit) if self.block.function.is_some() => {
                exit.value.iter().for_each(|value| self.discard(value));
                return self.end_run();
            }
            // No block can catch it, so what it raises plays no part.
            Stmt::Raise(_) => return self.end_run(),
            Stmt::Break(_) | Stmt::Continue(_) if let Some(&Some(targets)) = self.loops.last() => {
                self.flow.step(Vec::new());
                let target = if statement.is_break_stmt() { targets.on_break } else { targets.on_continue };
                return self.flow.jump_to(target);
            }
            Stmt::Return(_) | Stmt::Break(_) | Stmt::Continue(_) => {
                let error = Diagnostic::error(Code::Unsupported, at, "this leaves the block");
                self.errors.push(error.here("its function or loop is not within it"));
            }
            Stmt::Assert(assertion) => {
                let holds = self.truth(&assertion.test);
                self.fail_if(&holds.not(), FaultKind::AssertStatement, span(&*assertion.test));
            }
            Stmt::Expr(line) if callee(&line.value) == Some(ASSUME) => {
                self.unsupported(at, "`assume` within another statement");
            }
            Stmt::Expr(line) if let Expr::Call(call) = &*line.value => {
                self.call(call, false);
            }
            Stmt::Expr(line) => {
                self.expression(&line.value);
            }
            Stmt::Pass(_) => {}
            Stmt::Import(_) | Stmt::ImportFrom(_) => {
                self.unsupported(at, "an import that may replace another of the file's names");
            }
            Stmt::AnnAssign(_) => {
                self.unsupported(at, "an input within another statement");
            }
            Stmt::FunctionDef(function) => {
                self.unsupported(span(&function.name), "a function within another statement");
            }
            _ => self.unsupported_keyword(at),
        }
        self.flow.step(Vec::new());
    }

    fn end_run(&mut self) {
        self.flow.step(Vec::new());
        self.flow.current = self.flow.new_location();
    }

    /// Reports a statement by its first word, such as `try`.
    fn unsupported_keyword(&mut self, at: Span) {
        let word = self.sources.text(at).split(|character: char| !character.is_alphabetic()).next().unwrap_or_default();
        let what = if word.is_empty() { "a decorator".into() } else { format!("`{word}`") };
        self.unsupported(Span { end: at.start + word.len().max(1) as u32, ..at }, &what);
    }

    fn if_statement(&mut self, statement: &'a StmtIf) {
        let after = self.flow.new_location();
        self.clause(span(statement), Some(&statement.test), &statement.body, after);
        for clause in &statement.elif_else_clauses {
            self.clause(span(clause), clause.test.as_ref(), &clause.body, after);
        }
        self.flow.jump_to(after);
        self.flow.current = after;
    }

    /// An `if`, an `elif` or an `else`. Lowering continues where its test is false.
    fn clause(&mut self, at: Span, test: Option<&'a Expr>, body: &'a [Stmt], after: Location) {
        let otherwise = test.map(|test| {
            self.flow.begin(at);
            let holds = self.truth(test);
            self.flow.branch(holds)
        });
        self.body(body);
        self.flow.jump_to(after);
        if let Some(otherwise) = otherwise {
            self.flow.current = otherwise;
        }
    }

    fn while_loop(&mut self, repeated: &'a StmtWhile) {
        self.flow.begin(span(repeated));
        self.loop_depth += 1;
        let head = self.flow.current;
        let test = self.truth(&repeated.test);
        let exit = self.flow.branch(test);
        self.loop_body(head, &repeated.body, &[exit], &repeated.orelse);
    }

    /// The caller has counted the loop in `loop_depth`. `exits` are the locations where the loop's test has failed.
    fn loop_body(&mut self, head: Location, body: &'a [Stmt], exits: &[Location], else_body: &'a [Stmt]) {
        let after = self.flow.new_location();
        self.loops.push(Some(Loop { on_continue: head, on_break: after }));
        self.body(body);
        self.loops.pop();
        self.end_loop(head, exits);
        self.body(else_body);
        self.flow.jump_to(after);
        self.flow.current = after;
    }

    fn for_loop(&mut self, repeated: &'a StmtFor) {
        let at = span(repeated);
        self.flow.begin(at);
        let iterable = self.iterable(&repeated.iter, true);
        let Round { item, mut assignments, head, exits } = self.begin_loop(&iterable, at, span(&*repeated.iter));
        // A target such as `xs[i]` is assigned after the counter has moved on.
        let item = if is_only_names(&repeated.target) { item } else { self.saved(item, at) };
        self.assign(&repeated.target, item, &mut assignments);
        self.flow.step(assignments);
        self.loop_body(head, &repeated.body, &exits, &repeated.orelse);
    }
}
