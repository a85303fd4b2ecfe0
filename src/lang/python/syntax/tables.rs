//! Finds whether a module only ever looks into a list, which is then as constant as a tuple.

use super::survey::callee;
use super::symbols::{Symbol, SymbolTable, Usage};
use crate::base::limits::deeper;
use crate::base::source::Span;
use crate::syntax::ruff::span;
use ruff_python_ast::visitor::{Visitor, walk_comprehension, walk_expr, walk_stmt};
use ruff_python_ast::{CmpOp, Comprehension, Expr, Stmt};
use rustc_hash::FxHashSet;

const READERS: [&str; 4] = ["len", "max", "min", "sum"];
/// The result of one of these keeps the list.
const VIEWS: [&str; 2] = ["enumerate", "reversed"];

/// Collects the expressions whose values are neither changed nor kept where they stand.
struct Looks<'a, 'table> {
    symbols: &'table SymbolTable<'a>,
    spans: FxHashSet<Span>,
}

pub fn is_only_looked_into<'a>(list: Symbol<'a>, symbols: &SymbolTable<'a>) -> bool {
    let mut reads = symbols
        .occurrences()
        .iter()
        .filter(|read| read.usage == Usage::Read && read.name == list.name && symbols.referent(read) == list);
    let mut looks = Looks { symbols, spans: FxHashSet::default() };
    reads.all(|read| {
        if !looks.spans.contains(&read.span) {
            looks.visit_stmt(read.statement);
        }
        looks.spans.contains(&read.span)
    })
}

impl<'a> Visitor<'a> for Looks<'a, '_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        self.spans.extend(statement.as_for_stmt().map(|iteration| span(&*iteration.iter)));
        deeper(|| walk_stmt(self, statement));
    }

    fn visit_comprehension(&mut self, comprehension: &'a Comprehension) {
        self.spans.insert(span(&comprehension.iter));
        walk_comprehension(self, comprehension);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let is_reader = |name: &'a str| {
            let scope = self.symbols.scope_at(span(expression));
            let only_looks =
                READERS.contains(&name) || (VIEWS.contains(&name) && self.spans.contains(&span(expression)));
            only_looks && !self.symbols.is_bound(self.symbols.resolve(scope, name))
        };
        match expression {
            Expr::Subscript(element) if element.ctx.is_load() => _ = self.spans.insert(span(&*element.value)),
            Expr::Compare(test)
                if let ([CmpOp::In | CmpOp::NotIn], [list]) = (&test.ops[..], &test.comparators[..]) =>
            {
                self.spans.insert(span(list));
            }
            Expr::Call(call) if callee(expression).is_some_and(is_reader) && call.arguments.keywords.is_empty() => {
                self.spans.extend(call.arguments.args.first().filter(|_| call.arguments.len() == 1).map(span));
            }
            _ => {}
        }
        deeper(|| walk_expr(self, expression));
    }
}
