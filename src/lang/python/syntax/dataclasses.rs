//! Reads a class that `@dataclass` makes, if its instances do nothing but hold their fields.

use super::survey::callee;
use super::symbols::{ScopeId, SymbolTable};
use crate::base::source::Span;
use crate::syntax::ruff::span;
use ruff_python_ast::{Expr, Stmt, StmtAnnAssign, StmtClassDef, StmtFunctionDef};

/// The options that change neither how an instance is made nor how it is compared by `==`.
const HARMLESS_OPTIONS: [&str; 5] = ["frozen", "order", "repr", "slots", "unsafe_hash"];
/// An annotation with one of these declares no ordinary field.
const PSEUDO_FIELDS: [&str; 3] = ["ClassVar", "InitVar", "KW_ONLY"];

#[derive(Clone, Copy)]
pub enum Initial<'a> {
    Constant(&'a Expr),
    /// `field(default_factory=list)`
    EmptyList,
}

pub struct Field<'a> {
    pub name: &'a str,
    pub annotation: &'a Expr,
    pub initial: Option<Initial<'a>>,
}

pub struct Dataclass<'a> {
    pub fields: Vec<Field<'a>>,
    pub methods: Vec<&'a StmtFunctionDef>,
    pub is_frozen: bool,
}

/// Where a class goes beyond that, and with what.
type Refusal = (Span, &'static str);

impl<'a> Dataclass<'a> {
    pub fn read(class: &'a StmtClassDef, symbols: &SymbolTable<'a>) -> Result<Dataclass<'a>, Refusal> {
        let not_plain = (span(&class.name), "a class that is not a plain dataclass with no base");
        let ([decorator], None, None) = (&class.decorator_list[..], &class.arguments, &class.type_params) else {
            return Err(not_plain);
        };
        let call = decorator.expression.as_call_expr();
        if !symbols.is_member_of(call.map_or(&decorator.expression, |call| &call.func), "dataclasses", "dataclass") {
            return Err(not_plain);
        }
        let mut uses = symbols.occurrences().iter().filter(|used| used.name == class.name.as_str());
        if let Some(change) = uses.find(|used| changes_class(used.statement, used.name)) {
            return Err((span(change.statement), "changing a dataclass after it is defined"));
        }
        let mut read = Dataclass { fields: Vec::new(), methods: Vec::new(), is_frozen: false };
        for option in call.iter().flat_map(|call| &call.arguments.keywords) {
            let name = option.arg.as_deref().filter(|name| HARMLESS_OPTIONS.contains(name));
            let (Some(name), Some(literal)) = (name, option.value.as_boolean_literal_expr()) else {
                return Err((span(option), "this option of a dataclass"));
            };
            read.is_frozen |= name == "frozen" && literal.value;
        }
        let scope = symbols.scope_at(span(&class.body[0]));
        let is_only_binding = |name: &'a str| symbols.bindings(symbols.resolve(scope, name)).count() == 1;
        for statement in &class.body {
            match statement {
                Stmt::Pass(_) => {}
                Stmt::Expr(line) if line.value.is_string_literal_expr() => {}
                Stmt::FunctionDef(method) if is_only_binding(&method.name) && !changes_instances(&method.name) => {
                    read.methods.push(method)
                }
                Stmt::AnnAssign(declaration)
                    if let Some(field) = field(declaration, symbols)
                        && is_only_binding(field.name) =>
                {
                    read.fields.push(field)
                }
                Stmt::FunctionDef(method) => return Err((span(&method.name), "this method of a dataclass")),
                _ => return Err((span(statement), "this statement in a dataclass")),
            }
        }
        Ok(read)
    }
}

/// `Point.norm = other`, `del Point.norm`, `setattr(Point, …)`, or `Other = Point`, after which any of those may follow.
fn changes_class(statement: &Stmt, class: &str) -> bool {
    let is_class = |expression: &Expr| expression.as_name_expr().is_some_and(|name| name.id == class);
    let is_member = |target: &Expr| target.as_attribute_expr().is_some_and(|member| is_class(&member.value));
    match statement {
        Stmt::Assign(assignment) => assignment.targets.iter().any(is_member) || is_class(&assignment.value),
        Stmt::AnnAssign(assignment) => is_member(&assignment.target),
        Stmt::AugAssign(assignment) => is_member(&assignment.target),
        Stmt::Delete(deletion) => deletion.targets.iter().any(is_member),
        Stmt::Expr(line) if let Expr::Call(call) = &*line.value => {
            matches!(callee(&line.value), Some("setattr" | "delattr")) && call.arguments.args.iter().any(is_class)
        }
        _ => false,
    }
}

/// Python calls most special methods by itself, as it does `__post_init__`.
fn changes_instances(method: &str) -> bool {
    method.starts_with("__") && !["__repr__", "__str__"].contains(&method)
}

fn field<'a>(declaration: &'a StmtAnnAssign, symbols: &SymbolTable<'a>) -> Option<Field<'a>> {
    let outermost =
        declaration.annotation.as_subscript_expr().map_or(&*declaration.annotation, |generic| &generic.value);
    let is_pseudo = match outermost {
        Expr::Name(name) => PSEUDO_FIELDS.contains(&name.id.as_str()),
        Expr::Attribute(member) => PSEUDO_FIELDS.contains(&member.attr.as_str()),
        Expr::StringLiteral(text) => PSEUDO_FIELDS.iter().any(|word| text.value.to_str().contains(word)),
        _ => false,
    };
    let initial = match declaration.value.as_deref() {
        Some(Expr::Call(call)) => {
            let factory = call.arguments.find_keyword("default_factory")?.value.as_name_expr()?;
            let is_list = factory.id == "list" && !symbols.is_bound(symbols.resolve(ScopeId::MODULE, "list"));
            let is_plain = call.arguments.len() == 1 && symbols.is_member_of(&call.func, "dataclasses", "field");
            Some((is_list && is_plain).then_some(Initial::EmptyList)?)
        }
        other => other.map(Initial::Constant),
    };
    let name = declaration.target.as_name_expr().filter(|name| !is_pseudo && !name.id.starts_with("__"))?.id.as_str();
    Some(Field { name, annotation: &declaration.annotation, initial })
}
