//! What the code around a block does to the names that the block uses.
//!
//! That code is never executed or lowered, so a name is trusted only where the symbol table leaves no doubt.

use crate::base::source::Span;
use crate::lang::python::syntax::blocks::Block;
use crate::lang::python::syntax::survey::is_pynuxmv;
use crate::lang::python::syntax::symbols::{Occurrence, ScopeId, ScopeKind, Symbol, Usage};
use crate::lang::python::syntax::tables::is_only_looked_into;
use crate::syntax::ruff::span;
use itertools::Itertools;
use ruff_python_ast::{Expr, Parameter, Stmt, StmtClassDef, StmtFunctionDef, StmtImportFrom};
use rustc_hash::FxHashSet;

/// Standard modules that export no name of a built-in function or type that a block can use.
const HARMLESS_MODULES: &str = "collections dataclasses enum functools itertools math random string sys time typing";

/// The module that is imported from, unless the import is relative.
pub fn absolute_module(import: &StmtImportFrom) -> Option<&str> {
    import.module.as_deref().filter(|_| import.level == 0)
}

fn is_harmless(import: &StmtImportFrom) -> bool {
    absolute_module(import).is_some_and(|module| HARMLESS_MODULES.split(' ').any(|harmless| harmless == module))
}

impl<'a> Block<'a> {
    fn bindings_outside(&self, symbol: Symbol<'a>) -> impl Iterator<Item = &'a Occurrence<'a>> {
        self.symbols.bindings(symbol).filter(|binding| !self.span.contains(binding.span))
    }

    pub fn is_bound_outside(&self, symbol: Symbol<'a>) -> bool {
        self.bindings_outside(symbol).next().is_some()
    }

    /// The top-level functions outside the block that it calls, directly or through others, in source order.
    pub fn outer_functions(&self) -> Vec<&'a StmtFunctionDef> {
        let mut functions = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![self.function.map_or(self.span, span)];
        pending.extend(
            self.function.and_then(|_| self.top_statement(self.span)).filter(|top| top.is_class_def_stmt()).map(span),
        );
        while let Some(code) = pending.pop() {
            for read in self.symbols.occurrences_in(code).iter().filter(|occurrence| occurrence.usage == Usage::Read) {
                let symbol = self.symbols.referent(read);
                if seen.insert(symbol) {
                    let function = self.outer_function(symbol);
                    functions.extend(function);
                    pending.extend(function.map(span).or(self.class(symbol).map(span)));
                }
            }
        }
        functions.sort_by_key(|&function| span(function));
        functions
    }

    /// The function that a name must refer to when the block starts: its only binding outside is a top-level `def`.
    fn outer_function(&self, symbol: Symbol<'a>) -> Option<&'a StmtFunctionDef> {
        let binding = self.bindings_outside(symbol).exactly_one().ok()?;
        let function = binding.statement.as_function_def_stmt()?;
        (binding.span == span(&function.name) && self.has_run_before(binding, self.span)).then_some(function)
    }

    /// Whether a binding is a top-level statement that has run by the time that some code does. A function that holds code is
    /// taken to be called after the whole module has run.
    fn has_run_before(&self, binding: &Occurrence, code: Span) -> bool {
        let is_top_level = self.top_statement(binding.span).is_some_and(|top| std::ptr::eq(top, binding.statement));
        let is_in_function = self.symbols.outwards(self.symbols.scope_at(code)).any(|scope| self.is_function(scope));
        is_top_level && (span(binding.statement).end <= code.start || is_in_function)
    }

    fn is_function(&self, scope: ScopeId) -> bool {
        matches!(self.symbols.kind(scope), ScopeKind::Function { .. })
    }

    /// The one statement that binds a name of the module, if nothing can replace what it gives.
    fn only_binding(&self, symbol: Symbol<'a>) -> Option<&'a Occurrence<'a>> {
        let binding = self.symbols.bindings(symbol).exactly_one().ok()?;
        self.star_import_over_binding(symbol, binding.span, self.span).is_none().then_some(binding)
    }

    /// The class that a name must refer to.
    pub fn class(&self, symbol: Symbol<'a>) -> Option<&'a StmtClassDef> {
        let binding = self.only_binding(symbol)?;
        let class = binding.statement.as_class_def_stmt().filter(|class| span(&class.name) == binding.span)?;
        // In the block, no code that may use it must have run before it.
        let is_inert = |statement: &Stmt| {
            let mut reads =
                self.symbols.occurrences_in(span(statement)).iter().filter(|read| read.usage == Usage::Read);
            let is_definition = |binding: &Occurrence| {
                binding.statement.is_function_def_stmt() || binding.statement.is_class_def_stmt()
            };
            statement.is_function_def_stmt()
                || statement.is_class_def_stmt()
                || !reads.any(|read| self.symbols.bindings(self.symbols.referent(read)).any(is_definition))
        };
        let position = self.statements.iter().position(|statement| std::ptr::eq(statement, binding.statement));
        let opens_block = position.is_some_and(|position| self.statements[..position].iter().all(is_inert));
        (self.has_run_before(binding, self.span) || opens_block).then_some(class)
    }

    /// What the module assigns to a name that it binds only there, outside the block and before `reader` runs.
    pub fn constant(&self, symbol: Symbol<'a>, reader: Span) -> Option<&'a Expr> {
        let binding = self.only_binding(symbol).filter(|binding| !self.span.contains(binding.span))?;
        let (target, value) = match binding.statement {
            Stmt::Assign(assignment) => (assignment.targets.iter().exactly_one().ok()?, &*assignment.value),
            Stmt::AnnAssign(assignment) => (&*assignment.target, assignment.value.as_deref()?),
            _ => return None,
        };
        let is_set = self.has_run_before(binding, self.span) && self.has_run_before(binding, reader);
        let stays = || !value.is_list_expr() || is_only_looked_into(symbol, self.symbols);
        (span(target) == binding.span && is_set && stays()).then_some(value)
    }

    /// Whether nothing but imports bind the name.
    pub fn is_imported(&self, symbol: Symbol<'a>) -> bool {
        self.symbols.is_bound(symbol) && self.symbols.bindings(symbol).all(|binding| binding.usage == Usage::Imported)
    }

    /// Whether an import replaces no name that anything else binds.
    pub fn is_harmless_import(&self, statement: &Stmt) -> bool {
        let mut bound = self.symbols.occurrences_in(span(statement)).iter();
        match statement {
            Stmt::ImportFrom(import) if import.names.iter().any(|alias| alias.name.as_str() == "*") => {
                let earlier = self.symbols.occurrences_in(Span { end: span(statement).start, ..self.span });
                let is_first = earlier.iter().all(|occurrence| occurrence.usage == Usage::Imported);
                import.module.as_deref().is_some_and(is_pynuxmv) || (is_harmless(import) && is_first)
            }
            _ => bound.all(|binding| self.is_imported(self.symbols.referent(binding))),
        }
    }

    /// The parameters of the function around the block, or of the one that it is, if no code outside the block sets them.
    pub fn parameters(&self) -> Vec<&'a Parameter> {
        let names =
            self.symbols.locals(self.scope).filter_map(|name| self.parameter(Symbol { scope: self.scope, name }));
        names.sorted_by_key(|&parameter| span(parameter)).collect()
    }

    pub fn parameter(&self, symbol: Symbol<'a>) -> Option<&'a Parameter> {
        let binding = self.bindings_outside(symbol).exactly_one().ok().filter(|_| symbol.scope == self.scope)?;
        let function = binding.statement.as_function_def_stmt().filter(|_| binding.usage == Usage::Parameter)?;
        let mut parameters = function.parameters.iter_non_variadic_params().map(|parameter| &parameter.parameter);
        parameters.find(|parameter| parameter.name.as_str() == symbol.name)
    }

    /// The class of a method's `self`.
    pub fn class_of_receiver(&self, parameter: &Parameter) -> Option<&'a StmtClassDef> {
        let class = self.top_statement(self.span)?.as_class_def_stmt()?;
        let mut methods =
            class.body.iter().filter_map(Stmt::as_function_def_stmt).filter(|method| method.decorator_list.is_empty());
        let receives = |method: &StmtFunctionDef| {
            method.parameters.iter().next().is_some_and(|first| span(first.as_parameter()) == span(parameter))
        };
        methods.any(receives).then_some(class)
    }

    /// The statement of the module that contains some code.
    fn top_statement(&self, code: Span) -> Option<&'a Stmt> {
        let index = self.module.partition_point(|statement| span(statement).end < code.end);
        self.module.get(index).filter(|&statement| span(statement).contains(code))
    }

    /// The star imports outside the block that can run before some code does. Those of pynuXmv are left out.
    pub fn star_imports_before(&self, code: Span) -> impl Iterator<Item = &'a StmtImportFrom> {
        let is_foreign = |import: &StmtImportFrom| !import.module.as_deref().is_some_and(is_pynuxmv);
        self.symbols.star_imports.iter().copied().filter(move |&import| {
            is_foreign(import) && !self.span.contains(span(import)) && self.may_precede(span(import), code)
        })
    }

    fn may_precede(&self, top_level_code: Span, code: Span) -> bool {
        let mut scopes = self.symbols.outwards(self.symbols.scope_at(code));
        let runs_later = scopes.any(|scope| self.is_function(scope));
        // Within one statement, a loop can run later code first.
        runs_later || top_level_code.start < self.top_statement(code).map_or(code, span).end
    }

    /// A star import that may have replaced a built-in name by the time that some code runs.
    pub fn star_import_over_builtin(&self, code: Span) -> Option<Span> {
        self.star_imports_before(code).find(|import| !is_harmless(import)).map(span)
    }

    /// A star import that may rebind a variable between one of its bindings and some code.
    pub fn star_import_over_binding(&self, symbol: Symbol, binding: Span, code: Span) -> Option<Span> {
        let mut imports = self.star_imports_before(code).map(span);
        imports.find(|import| symbol.scope == ScopeId::MODULE && import.start > binding.start)
    }
}
