//! The names of a Python file for the editor, in its code and in its specs, grouped by the symbol table.

use super::syntax::strings::{Strings, identifier};
use super::syntax::survey::{MARKERS, Survey};
use super::syntax::symbols::{Occurrence, ScopeId, Symbol, SymbolTable, Usage};
use crate::base::limits::deeper;
use crate::base::source::{FileId, Sources, Span};
use crate::syntax::formula::formula;
use crate::syntax::formula::syntax::{Binary, Expression, Form};
use crate::syntax::names::{Kind, Name, words};
use crate::syntax::ruff::span;
use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_python_ast::{Expr, ExprCall, PySourceType, Stmt};
use ruff_python_parser::parse_unchecked_source;
use rustc_hash::FxHashSet;

struct Outline<'a> {
    sources: &'a Sources,
    symbols: &'a SymbolTable<'a>,
    /// The variables of `import os` and `from os import sep`. Their names are not the file's to change.
    imported: FxHashSet<Symbol<'a>>,
    names: Vec<Name>,
}

/// Each occurrence of a variable that the file defines. The file need not parse.
pub fn names(sources: &Sources) -> Vec<Name> {
    let parsed = parse_unchecked_source(&sources.file(FileId::MAIN).text, PySourceType::Python);
    let survey = Survey::of(parsed.suite());
    if survey.too_deep.is_some() {
        return Vec::new();
    }
    let symbols = SymbolTable::of(parsed.suite());
    let plain_imports = symbols.occurrences().iter().filter(|occurrence| is_plain_import(occurrence));
    let imported = plain_imports.map(|occurrence| symbols.referent(occurrence)).collect();
    let mut outline = Outline { sources, symbols: &symbols, imported, names: Vec::new() };
    for occurrence in symbols.occurrences() {
        let is_declaration = occurrence.usage.binds() && occurrence.usage != Usage::Deleted;
        outline.add(occurrence.span, symbols.referent(occurrence), is_declaration);
    }
    outline.add_specs(&survey);
    outline.visit_body(parsed.suite());
    outline.names
}

/// Whether it is a name that is imported without `as`.
fn is_plain_import(occurrence: &Occurrence) -> bool {
    let aliases = match occurrence.statement {
        Stmt::Import(import) => &import.names,
        Stmt::ImportFrom(import) => &import.names,
        _ => return false,
    };
    aliases.iter().any(|alias| span(&alias.name) == occurrence.span)
}

impl Outline<'_> {
    fn add(&mut self, at: Span, symbol: Symbol, is_declaration: bool) {
        if self.symbols.is_bound(symbol) && !self.imported.contains(&symbol) {
            let scope = (symbol.scope != ScopeId::MODULE).then(|| self.visible_extent(symbol.scope));
            self.names.push(Name::new(at, Kind::Variable, scope, is_declaration));
        }
    }

    /// Takes in the blank lines after a scope, so that its locals are offered to someone who is adding a line to it.
    fn visible_extent(&self, scope: ScopeId) -> Span {
        let extent = self.symbols.extent(scope);
        let rest = &self.sources.file(FileId::MAIN).text[extent.range().end..];
        Span { end: extent.end + (rest.len() - rest.trim_start().len()) as u32, ..extent }
    }

    /// A name in a spec means what it would mean in Python where the spec is called.
    fn add_specs(&mut self, survey: &Survey) {
        let specs = survey.directives.iter().filter(|(name, _)| !MARKERS.contains(name));
        let literals = specs.filter_map(|(_, call)| call.arguments.args.first()?.as_string_literal_expr());
        let strings = Strings::new(self.sources, literals.clone());
        for literal in literals {
            let scope = self.symbols.scope_at(span(literal));
            let value = strings.value(literal);
            let mut used = Vec::new();
            match formula(&strings.sources, value) {
                Ok(parsed) => free_names(&strings.sources, &parsed, &mut used),
                // In a formula that is still being typed, any word may be a variable.
                Err(_) => used = words(&strings.sources, value),
            }
            for word in used {
                let name = identifier(strings.sources.text(word));
                self.add(strings.in_file(word), self.symbols.resolve(scope, &name), false);
            }
        }
    }

    /// In `f(size=1)`, `size` refers to the parameter of the function that `f` names.
    fn add_keywords(&mut self, call: &ExprCall) {
        let Expr::Name(callee) = &*call.func else { return };
        let symbols = self.symbols;
        let function = symbols.resolve(symbols.scope_at(span(call)), callee.id.as_str());
        for keyword in call.arguments.keywords.iter().filter_map(|keyword| keyword.arg.as_ref()) {
            let parameter = symbols.bindings(function).find_map(|binding| {
                let definition = binding.statement.as_function_def_stmt()?;
                let mut by_keyword = definition.parameters.args.iter().chain(&definition.parameters.kwonlyargs);
                let parameter = by_keyword.find(|parameter| parameter.name().as_str() == keyword.as_str())?;
                // The binding may be a parameter of the `def`, and not its name.
                symbols
                    .occurrences_in(span(parameter.name()))
                    .first()
                    .filter(|_| binding.span == span(&definition.name))
            });
            if let Some(parameter) = parameter {
                self.add(span(keyword), symbols.referent(parameter), false);
            }
        }
    }
}

impl<'tree> Visitor<'tree> for Outline<'_> {
    fn visit_expr(&mut self, expression: &'tree Expr) {
        if let Expr::Call(call) = expression {
            self.add_keywords(call);
        }
        walk_expr(self, expression);
    }
}

/// Adds the names in a formula that the formula itself does not bind.
fn free_names(sources: &Sources, expression: &Expression, found: &mut Vec<Span>) {
    let operands: Vec<&Expression> = match &*expression.form {
        Form::Name => return found.push(expression.span),
        Form::Number | Form::Zero | Form::Text | Form::Truth(_) => return,
        // all(i in 0..n: xs[i] > 0)
        Form::Fold(_, binder, body) if let Form::Binary(Binary::In, [bound, set]) = &*binder.form => {
            let mut in_body = Vec::new();
            deeper(|| free_names(sources, body, &mut in_body));
            let is_bound =
                |name: Span| sources.text(bound.span).split(',').any(|part| part.trim() == sources.text(name));
            found.extend(in_body.into_iter().filter(|&name| !is_bound(name)));
            vec![set]
        }
        Form::Bracketed(inner)
        | Form::Not(inner)
        | Form::Negate(inner)
        | Form::Fields(inner, _)
        | Form::Coalition { inner, .. } => vec![inner],
        Form::Binary(_, sides) | Form::Quantified(_, _, sides) => sides.iter().collect(),
        Form::Index(first, second) | Form::Fold(_, first, second) => vec![first, second],
        Form::Slice(list, ends) => [list].into_iter().chain(ends.iter().flatten()).collect(),
        Form::Set(members) | Form::Call(_, members) | Form::Temporal(_, members) => members.iter().collect(),
        Form::Cases(cases) => cases.iter().flat_map(|(condition, value)| [condition, value]).collect(),
    };
    for operand in operands {
        deeper(|| free_names(sources, operand, found));
    }
}
