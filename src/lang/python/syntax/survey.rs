//! The specs, imports, assignments and calls in a piece of Python, collected in one walk.

use crate::base::limits::{NESTING, deeper};
use crate::base::source::Span;
use crate::syntax::ruff::span;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Alias, Comprehension, Decorator, Expr, ExprCall, ExprContext, Operator, Stmt};
use rustc_hash::{FxHashMap, FxHashSet};

pub const SPECS: [&str; 3] = ["ltlspec", "invarspec", "postcondition"];
pub const MARKERS: [&str; 2] = ["start_nuxmv", "end_nuxmv"];
pub const ASSUME: &str = "assume";
/// The built-in functions that a block can call.
pub const BUILT_IN: [&str; 17] = [
    "abs",
    "all",
    "any",
    "bool",
    "divmod",
    "enumerate",
    "int",
    "len",
    "list",
    "max",
    "min",
    "print",
    "range",
    "reversed",
    "sorted",
    "sum",
    "zip",
];
/// Those whose result can only be iterated over.
pub const ITERATORS: [&str; 4] = ["enumerate", "range", "reversed", "zip"];
const WITH_EFFECTS: [&str; 3] = ["list", "print", "sorted"];

/// The function that a call names, also as `module.name` if it is one of pynuXmv's.
pub fn callee(expression: &Expr) -> Option<&str> {
    match &*expression.as_call_expr()?.func {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(member) => {
            Some(member.attr.as_str()).filter(|name| SPECS.contains(name) || MARKERS.contains(name))
        }
        _ => None,
    }
}

/// The name that a chain of attributes starts with: `a` of `a.b.c`.
pub fn root_name(mut expression: &Expr) -> Option<&str> {
    while let Expr::Attribute(attribute) = expression {
        expression = &attribute.value;
    }
    expression.as_name_expr().map(|name| name.id.as_str())
}

/// The name that an import binds: `a` of `import a.b`, and `c` of `import a.b as c`.
pub fn bound_name(alias: &Alias) -> &str {
    let path = alias.asname.as_ref().unwrap_or(&alias.name).as_str();
    path.split_once('.').map_or(path, |(first, _)| first)
}

pub fn is_pynuxmv(module: &str) -> bool {
    module.split('.').next().is_some_and(|package| package.eq_ignore_ascii_case("pynuxmv"))
}

/// Whether the file has `from __future__ import annotations`, so that its annotations are not evaluated.
pub fn postpones_annotations(module: &[Stmt]) -> bool {
    let imports = module.iter().filter_map(Stmt::as_import_from_stmt);
    let features = imports.filter(|import| import.module.as_deref() == Some("__future__"));
    features.flat_map(|import| &import.names).any(|feature| feature.name.as_str() == "annotations")
}

pub struct Import<'a> {
    pub module: &'a str,
    /// The name that it binds, or `*`.
    pub name: &'a str,
}

#[derive(Default)]
pub struct Survey<'a> {
    /// Each call of a spec, a marker or `assume`.
    pub directives: Vec<(&'a str, &'a ExprCall)>,
    pub imports: Vec<Import<'a>>,
    /// The expression of each decorator.
    pub decorators: FxHashSet<Span>,
    /// How often each name is assigned.
    pub stores: FxHashMap<&'a str, usize>,
    /// The names that running it assigns. Running a `def` or a `class` assigns none of those in its body.
    pub targets: Vec<&'a str>,
    pub reads_names: bool,
    /// Whether evaluating it may take steps of its own: to make a list, to loop, or to call a function that is not built in.
    pub has_effects: bool,
    /// The first node that is nested too deeply. The walk does not go below it.
    pub too_deep: Option<Span>,
    depth: usize,
}

impl<'a> Survey<'a> {
    pub fn of(statements: &'a [Stmt]) -> Survey<'a> {
        let mut survey = Survey::default();
        survey.visit_body(statements);
        survey
    }

    pub fn of_expression(expression: &'a Expr) -> Survey<'a> {
        let mut survey = Survey::default();
        survey.visit_expr(expression);
        survey
    }

    /// Surveys an assignment without its annotation.
    pub fn of_assignment(statement: &'a Stmt) -> Survey<'a> {
        let annotated = statement.as_ann_assign_stmt().filter(|assignment| assignment.target.is_name_expr());
        match annotated.and_then(|assignment| assignment.value.as_ref()) {
            Some(value) => Survey::of_expression(value),
            None => Survey::of(std::slice::from_ref(statement)),
        }
    }

    pub fn is_constant(&self) -> bool {
        !self.reads_names && !self.has_effects
    }

    fn descend(&mut self, at: Span, walk: impl FnOnce(&mut Self)) {
        self.depth += 1;
        if self.depth > NESTING {
            self.too_deep = self.too_deep.or(Some(at))
        } else {
            deeper(|| walk(self))
        }
        self.depth -= 1;
    }
}

impl<'a> Visitor<'a> for Survey<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Import(import) => {
                let imports = import.names.iter().map(|alias| Import { module: &alias.name, name: bound_name(alias) });
                self.imports.extend(imports);
            }
            Stmt::ImportFrom(import) => {
                let module = import.module.as_deref().unwrap_or_default();
                self.imports.extend(import.names.iter().map(|alias| Import { module, name: bound_name(alias) }));
            }
            _ => {}
        }
        let targets_before = self.targets.len();
        self.descend(span(statement), |survey| walk_stmt(survey, statement));
        if statement.is_function_def_stmt() || statement.is_class_def_stmt() {
            self.targets.truncate(targets_before);
        }
    }

    /// Its variables are its own.
    fn visit_comprehension(&mut self, clause: &'a Comprehension) {
        let (targets, stores) = (std::mem::take(&mut self.targets), std::mem::take(&mut self.stores));
        self.visit_expr(&clause.target);
        (self.targets, self.stores) = (targets, stores);
        [&clause.iter].into_iter().chain(&clause.ifs).for_each(|part| self.visit_expr(part));
    }

    fn visit_decorator(&mut self, decorator: &'a Decorator) {
        self.decorators.insert(span(&decorator.expression));
        self.visit_expr(&decorator.expression);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match (expression, callee(expression)) {
            (Expr::Name(name), _) if name.ctx == ExprContext::Store => {
                *self.stores.entry(name.id.as_str()).or_default() += 1;
                self.targets.push(name.id.as_str());
            }
            (Expr::Name(_), _) => self.reads_names = true,
            (Expr::Call(call), Some(name)) if SPECS.contains(&name) || MARKERS.contains(&name) || name == ASSUME => {
                self.directives.push((name, call))
            }
            (Expr::List(_) | Expr::Call(_), name) => {
                self.has_effects |= name.is_none_or(|name| !BUILT_IN.contains(&name) || WITH_EFFECTS.contains(&name))
            }
            (Expr::ListComp(_) | Expr::Slice(_), _) => self.has_effects = true,
            (Expr::Generator(generator), _) => {
                self.has_effects |=
                    !matches!(&generator.generators[..], [only] if only.ifs.is_empty() && !only.is_async)
            }
            (Expr::BinOp(power), _) if power.op == Operator::Pow => self.has_effects |= !power.right.is_literal_expr(),
            _ => {}
        }
        self.descend(span(expression), |survey| walk_expr(survey, expression));
    }
}
