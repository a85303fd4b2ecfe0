//! Finds the stretches of a file that are to be checked.

use super::span;
use super::survey::{ASSUME, MARKERS, Survey, callee};
use crate::diagnostic::{Code, Diagnostic};
use crate::limits::{Exceeded, NESTING};
use crate::source::Span;
use ruff_python_ast::visitor::{Visitor, walk_body};
use ruff_python_ast::{Stmt, StmtFunctionDef};

pub struct Block<'a> {
    pub span: Span,
    pub statements: &'a [Stmt],
    /// The module's functions that are defined before it.
    pub functions: Vec<&'a StmtFunctionDef>,
    /// Whether its variables are the module's, which those functions see.
    pub is_at_top: bool,
}

struct Finder<'a> {
    module: &'a [Stmt],
    blocks: Vec<Block<'a>>,
    faults: Vec<Diagnostic>,
}

fn misplaced(at: Span, message: &str, label: &str) -> Diagnostic {
    Diagnostic::error(Code::Syntax, at, message).here(label)
}

/// With no marker, the whole file is one block.
pub fn find(module: &[Stmt]) -> (Vec<Block<'_>>, Vec<Diagnostic>) {
    let survey = Survey::of(module);
    if let Some(at) = survey.too_deep {
        return (Vec::new(), vec![Exceeded { what: "levels of nesting", limit: NESTING }.at(at)]);
    } else if !survey.directives.iter().any(|(name, _)| MARKERS.contains(name)) {
        let whole = module.first().zip(module.last()).map(|(first, last)| span(first).to(span(last)));
        return (
            whole
                .map(|span| Block { span, statements: module, functions: Vec::new(), is_at_top: true })
                .into_iter()
                .collect(),
            Vec::new(),
        );
    }
    let mut finder = Finder { module, blocks: Vec::new(), faults: Vec::new() };
    finder.visit_body(module);
    let is_outside = |at: Span| finder.faults.is_empty() && !finder.blocks.iter().any(|block| block.span.contains(at));
    let strays = survey.directives.iter().filter(|(name, at)| *name != ASSUME && is_outside(*at));
    let strays: Vec<_> = strays
        .map(|(name, at)| misplaced(*at, &format!("this `{name}` is in no block"), "it would never be checked"))
        .collect();
    (finder.blocks, [finder.faults, strays].concat())
}

impl<'a> Finder<'a> {
    /// A function that is defined twice, or is also a variable, cannot be known from here.
    fn functions_before(&self, start: Span) -> Vec<&'a StmtFunctionDef> {
        let (all, survey) = (|| self.module.iter().filter_map(Stmt::as_function_def_stmt), Survey::of(self.module));
        let is_sure = |own: &&StmtFunctionDef| {
            all().filter(|other| other.name.id == own.name.id).count() == 1
                && !survey.stores.contains_key(own.name.as_str())
        };
        let is_within_function = all().any(|own| span(own).contains(start));
        all().filter(|own| span(*own).end <= start.start || is_within_function).filter(is_sure).collect()
    }
}

impl<'a> Visitor<'a> for Finder<'a> {
    fn visit_body(&mut self, body: &'a [Stmt]) {
        let mut open: Option<usize> = None;
        for (number, statement) in body.iter().enumerate() {
            match (statement.as_expr_stmt().and_then(|own| callee(&own.value)), open) {
                (Some("start_nuxmv"), None) => open = Some(number),
                (Some("end_nuxmv"), Some(start)) => {
                    let (span, statements) = (span(&body[start]).to(span(statement)), &body[start + 1..number]);
                    let is_at_top = std::ptr::eq(body, self.module);
                    self.blocks.push(Block { span, statements, functions: self.functions_before(span), is_at_top });
                    open = None;
                }
                (Some("start_nuxmv"), _) => self.faults.push(misplaced(
                    span(statement),
                    "blocks cannot be nested",
                    "the one before is still open",
                )),
                (Some("end_nuxmv"), _) => self.faults.push(misplaced(
                    span(statement),
                    "this ends no block",
                    "no `start_nuxmv()` is open at this level",
                )),
                (_, None) => walk_body(self, std::slice::from_ref(statement)),
                _ => {}
            }
        }
        self.faults.extend(open.map(|start| {
            misplaced(span(&body[start]), "this block never ends", "no `end_nuxmv()` follows at this level")
        }));
    }
}
