//! The symbol table of a file: its scopes, and the variable that each occurrence of a name refers to.
//!
//! This is the only name resolver for Python. The validity check, the lowering and the editor all read it.
//! It follows "Naming and binding" in the Python Language Reference:
//!
//! ```python
//! n = 0           # the module's n
//! def f():
//!     print(n)    # the n of f, because f binds n somewhere
//!     n = 1
//! def g():
//!     global n
//!     n = 2       # the module's n
//! ```

mod builder;

pub use builder::captured_name;

use crate::base::source::Span;
use crate::syntax::ruff::span;
use ruff_python_ast::{Alias, Expr, Stmt, StmtImportFrom};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScopeId(usize);

impl ScopeId {
    /// Also the scope of built-in names, and of names that nothing binds.
    pub const MODULE: ScopeId = ScopeId(0);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScopeKind {
    Module,
    Class,
    /// A `def` or a `lambda`.
    Function {
        is_async: bool,
    },
    Comprehension {
        is_generator: bool,
    },
    /// The scope of type parameters, or of a postponed annotation. Unlike a function, it sees the class around it.
    Annotation,
}

/// What an occurrence does with its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Parameter,
    /// `x: int`, with or without a value.
    Annotated,
    Assigned,
    Imported,
    Deleted,
    Read,
    Global,
    Nonlocal,
}

impl Usage {
    /// Whether it makes the name local to its scope. `del x` does.
    pub fn binds(self) -> bool {
        !matches!(self, Usage::Read | Usage::Global | Usage::Nonlocal)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Usages(u8);

impl Usages {
    pub fn insert(&mut self, usage: Usage) {
        self.0 |= 1 << usage as u8;
    }

    pub fn contains(self, usage: Usage) -> bool {
        self.0 & (1 << usage as u8) != 0
    }

    /// Whether they include a `global` or a `nonlocal`.
    pub fn has_declaration(self) -> bool {
        self.contains(Usage::Global) || self.contains(Usage::Nonlocal)
    }

    fn make_local(self) -> bool {
        let bindings = [Usage::Parameter, Usage::Annotated, Usage::Assigned, Usage::Imported, Usage::Deleted];
        !self.has_declaration() && bindings.into_iter().any(|usage| self.contains(usage))
    }
}

/// A variable: a name, and the scope that owns it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol<'a> {
    pub scope: ScopeId,
    pub name: &'a str,
}

pub struct Occurrence<'a> {
    pub name: &'a str,
    pub span: Span,
    pub usage: Usage,
    /// The scope that uses the name, which need not be the one that owns it.
    pub scope: ScopeId,
    /// The innermost statement around it.
    pub statement: &'a Stmt,
    /// The list of statements that has that statement as a member.
    pub suite: Span,
}

struct Scope<'a> {
    kind: ScopeKind,
    parent: Option<ScopeId>,
    /// The whole of the `def`, class or expression that opens it.
    extent: Span,
    usages: FxHashMap<&'a str, Usages>,
}

/// Code that is evaluated in a scope, apart from the regions within it. A scope's code need not be contiguous: in
/// `[x for x in xs if x]`, `xs` is evaluated outside the comprehension.
struct Region {
    span: Span,
    scope: ScopeId,
    /// The index of the region around it.
    parent: Option<usize>,
}

pub struct SymbolTable<'a> {
    scopes: Vec<Scope<'a>>,
    /// In source order, each before those within it.
    regions: Vec<Region>,
    /// In source order.
    occurrences: Vec<Occurrence<'a>>,
    /// For each symbol, the indices of the occurrences that bind it.
    bindings: FxHashMap<Symbol<'a>, Vec<usize>>,
    /// Each `from … import *`. The names that it binds are not in the table.
    pub star_imports: Vec<&'a StmtImportFrom>,
}

impl<'a> SymbolTable<'a> {
    /// The tree may have syntax errors, but must not be too deep to walk.
    pub fn of(module: &'a [Stmt]) -> SymbolTable<'a> {
        builder::build(module)
    }

    pub fn kind(&self, scope: ScopeId) -> ScopeKind {
        self.scopes[scope.0].kind
    }

    /// The whole of the `def`, class or expression that opens a scope. No other scope with variables has the same.
    pub fn extent(&self, scope: ScopeId) -> Span {
        self.scopes[scope.0].extent
    }

    /// A scope and those around it, innermost first.
    pub fn outwards(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |scope| self.scopes[scope.0].parent)
    }

    /// The innermost scope, from this one outwards, that is not a comprehension.
    pub fn host(&self, scope: ScopeId) -> ScopeId {
        let is_host = |&scope: &ScopeId| !matches!(self.kind(scope), ScopeKind::Comprehension { .. });
        self.outwards(scope).find(is_host).unwrap_or(ScopeId::MODULE)
    }

    /// The scope in which some statements or an expression are evaluated.
    pub fn scope_at(&self, code: Span) -> ScopeId {
        let last_started = self.regions.partition_point(|region| region.span.start <= code.start).checked_sub(1);
        let mut candidates = std::iter::successors(last_started, |&index| self.regions[index].parent);
        let innermost = candidates.find(|&index| self.regions[index].span.contains(code));
        innermost.map_or(ScopeId::MODULE, |index| self.regions[index].scope)
    }

    /// All that a scope does with a name.
    pub fn usages(&self, scope: ScopeId, name: &str) -> Usages {
        self.scopes[scope.0].usages.get(name).copied().unwrap_or_default()
    }

    /// The names that a scope owns, in no order.
    pub fn locals(&self, scope: ScopeId) -> impl Iterator<Item = &'a str> {
        self.scopes[scope.0].usages.iter().filter(|(_, usages)| usages.make_local()).map(|(&name, _)| name)
    }

    /// The variable that a name means in a scope.
    pub fn resolve<'name>(&self, scope: ScopeId, name: &'name str) -> Symbol<'name> {
        // The names of a class are hidden from the functions and comprehensions within it.
        let mut sees_class = true;
        for candidate in self.outwards(scope) {
            let kind = self.kind(candidate);
            if sees_class || kind != ScopeKind::Class {
                let usages = self.usages(candidate, name);
                if usages.contains(Usage::Global) {
                    break;
                }
                if usages.make_local() {
                    return Symbol { scope: candidate, name };
                }
            }
            sees_class &= kind == ScopeKind::Annotation;
        }
        Symbol { scope: ScopeId::MODULE, name }
    }

    /// The variable that an occurrence refers to.
    pub fn referent(&self, occurrence: &Occurrence<'a>) -> Symbol<'a> {
        let symbol = self.resolve(occurrence.scope, occurrence.name);
        // Until a class has bound a name, reading it gives the module's variable: `class C: size = size`.
        let comes_later = |binding: &Occurrence| {
            occurrence.span.start < binding.span.start || std::ptr::eq(binding.statement, occurrence.statement)
        };
        let is_read_in_class = occurrence.usage == Usage::Read && self.kind(occurrence.scope) == ScopeKind::Class;
        if is_read_in_class && symbol.scope == occurrence.scope && self.bindings(symbol).all(comes_later) {
            Symbol { scope: ScopeId::MODULE, ..symbol }
        } else {
            symbol
        }
    }

    pub fn occurrences(&self) -> &[Occurrence<'a>] {
        &self.occurrences
    }

    pub fn occurrences_in(&self, code: Span) -> &[Occurrence<'a>] {
        let first = self.occurrences.partition_point(|occurrence| occurrence.span.start < code.start);
        let end = self.occurrences.partition_point(|occurrence| occurrence.span.start < code.end);
        &self.occurrences[first..end]
    }

    /// The occurrences that bind a variable, in source order, including those under `global` or `nonlocal`.
    pub fn bindings(&self, symbol: Symbol<'a>) -> impl Iterator<Item = &Occurrence<'a>> {
        self.bindings.get(&symbol).into_iter().flatten().map(|&index| &self.occurrences[index])
    }

    /// Whether the expression can only be this member of a module, as `List` and `typing.List` can after an import.
    pub fn is_member_of(&self, expression: &Expr, module: &str, member: &str) -> bool {
        let is_from_module = |import: &StmtImportFrom| import.level == 0 && import.module.as_deref() == Some(module);
        let (name, is_module) = match expression {
            Expr::Attribute(dotted) if dotted.attr.as_str() == member => (&*dotted.value, true),
            _ => (expression, false),
        };
        let Expr::Name(name) = name else { return false };
        let symbol = self.resolve(self.scope_at(span(name)), name.id.as_str());
        let imports = |binding: &Occurrence| {
            let binds = |aliases: &[Alias], wanted: &str| {
                aliases.iter().any(|alias| span(alias).contains(binding.span) && alias.name.as_str() == wanted)
            };
            match binding.statement {
                Stmt::Import(import) => is_module && binds(&import.names, module),
                Stmt::ImportFrom(import) => !is_module && is_from_module(import) && binds(&import.names, member),
                _ => false,
            }
        };
        match self.bindings.get(&symbol) {
            Some(bindings) => bindings.iter().all(|&index| imports(&self.occurrences[index])),
            None => {
                !is_module && symbol.name == member && self.star_imports.iter().any(|import| is_from_module(import))
            }
        }
    }

    pub fn is_bound(&self, symbol: Symbol<'a>) -> bool {
        self.bindings.contains_key(&symbol)
    }
}
