//! CSPM as it is written.
//!
//! The parser is written by hand, and not with LALRPOP as the others are. A line's end closes a definition only where
//! that cannot go on, `>` both compares and closes a sequence, and a pattern cannot be told from an expression until the
//! `=` or `<-` after it. So a pattern is read as an expression, and told apart when names are resolved.

mod declarations;
mod expressions;
mod includes;
mod parser;
mod precedence;
pub mod token;
mod types;

pub use includes::read;
pub use types::signature;

use crate::base::source::Span;
use std::rc::Rc;

/// `Name` is a span as it is written, and an id once it is resolved.
#[derive(Clone)]
pub enum Form<Child, Binder, Name, Definitions> {
    Int(i32),
    Bool(bool),
    Char(char),
    Text(Rc<str>),
    Name(Name),
    /// Only in a pattern.
    Wildcard,
    Call(Child, Vec<Child>),
    Lambda(Vec<Binder>, Child),
    Let(Definitions, Child),
    If([Child; 3]),
    Unary(Unary, Child),
    Binary(Binary, [Child; 2]),
    Tuple(Vec<Child>),
    /// Keys and values.
    Map(Vec<[Child; 2]>),
    /// `{a, b | x <- S}`, with or without statements.
    Listed(Collection, Vec<Child>, Vec<Statement<Child, Binder>>),
    /// `{a..b}` and `<a..>`, which may have statements too.
    Range(Collection, Child, Option<Child>, Vec<Statement<Child, Binder>>),
    /// The start of an event, its fields, and what follows it.
    Prefix(Child, Vec<Field<Child, Binder>>, Child),
    /// `condition & process`
    Guard([Child; 2]),
    /// The operator's own operands are in the scope around it.
    Compose(Operator<Child, Binder>, [Child; 2]),
    /// The alphabet of `||` and the links of `[a <-> b]` are in the scope of the statements. Other sets are not.
    Replicated(Operator<Child, Binder>, Vec<Statement<Child, Binder>>, Child),
    /// A process and a set: `\` hides the set, and with `keeps`, `|\` hides all else.
    Hide {
        keeps: bool,
        operands: [Child; 2],
    },
    Rename(Child, Pairs<Child, Binder>),
}

impl<Child, Binder, Name, Definitions> Form<Child, Binder, Name, Definitions> {
    /// Whether the form alone shows that the expression is a process.
    pub fn is_process_operator(&self) -> bool {
        use Form::{Compose, Guard, Hide, Prefix, Rename, Replicated};
        matches!(self, Prefix(..) | Guard(_) | Compose(..) | Replicated(..) | Hide { .. } | Rename(..))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Not,
    Length,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    And,
    Or,
    Concatenate,
    Dot,
    /// `@@`, only in a pattern.
    Both,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    Set,
    Sequence,
    /// `{| c |}`: all the completions of its items.
    Productions,
}

#[derive(Clone)]
pub enum Statement<Child, Binder> {
    /// It draws from a sequence in a sequence and in replicated `;` and links, and otherwise from a set.
    Generator(Binder, Child),
    Condition(Child),
}

#[derive(Clone)]
pub enum Field<Child, Binder> {
    /// `!value`
    Output(Child),
    /// `?pattern : set`, or with `is_internal`, `$pattern : set`.
    Input { is_internal: bool, pattern: Binder, set: Option<Child> },
}

/// Of a renaming or a link. The pairs are in the scope of the statements.
#[derive(Clone)]
pub struct Pairs<Child, Binder> {
    pub pairs: Vec<[Child; 2]>,
    pub statements: Vec<Statement<Child, Binder>>,
}

#[derive(Clone)]
pub enum Operator<Child, Binder> {
    Sequence,
    /// `[>`
    Sliding,
    /// `/\`, or with a set `/+ A +\`.
    Interrupt(Option<Child>),
    /// `[]`, or with a set `[+ A +]`.
    External(Option<Child>),
    Internal,
    /// `|||`, or with a set `[| A |]`.
    Parallel(Option<Child>),
    /// `[A || B]` has two alphabets, and its replicated form has one.
    Alphabetised(Vec<Child>),
    Link(Pairs<Child, Binder>),
    /// `[| A |>`
    Exception(Child),
}

pub struct Expression {
    pub span: Span,
    pub form: Box<Form<Expression, Expression, Span, Vec<Declaration>>>,
}

/// A constructor or a channel, with the sets of its fields.
pub struct Clause {
    pub name: Span,
    pub fields: Vec<Expression>,
}

pub enum Declaration {
    /// A constant, a clause of a function, or a pattern: the left side says which.
    Equation(Expression, Expression),
    Annotation(Vec<Span>, Annotation<Span>),
    Channels(Vec<Span>, Vec<Expression>),
    Datatype(Span, Vec<Clause>),
    Subtype(Span, Vec<Clause>),
    Nametype(Span, Expression),
    /// `external` or `transparent`.
    Builtins(Vec<Span>),
    Module(Rc<Module>),
    Instance {
        name: Span,
        module: Span,
        arguments: Vec<Expression>,
    },
    Timed {
        keyword: Span,
        delays: Option<Expression>,
        declarations: Vec<Declaration>,
    },
    Assertion(Assertion<Expression>),
    Print(Expression),
}

pub struct Module {
    pub name: Span,
    /// Patterns.
    pub parameters: Vec<Expression>,
    pub private: Vec<Declaration>,
    pub exported: Vec<Declaration>,
}

/// `Eq a => (a, a) -> Bool`
pub struct Annotation<Name> {
    pub span: Span,
    /// Each class, with its variable.
    pub constraints: Vec<[Span; 2]>,
    pub written: WrittenType<Name>,
}

pub enum WrittenType<Name> {
    Named(Name),
    Set(Box<Self>),
    Sequence(Box<Self>),
    Tuple(Vec<Self>),
    Map(Box<[Self; 2]>),
    Function(Vec<Self>, Box<Self>),
    /// `a.b`
    Dot(Box<[Self; 2]>),
    /// `a => b`: with an `a` dotted on, it is a `b`.
    Yields(Box<[Self; 2]>),
    /// `a =>* b`: with any number of values dotted on.
    Extends(Box<[Self; 2]>),
}

pub struct Assertion<Child> {
    /// From `assert` to its end.
    pub span: Span,
    pub is_negated: bool,
    pub subject: Child,
    pub claim: Claim<Child>,
    /// As it is written, such as `FD`.
    pub model: Rc<str>,
    /// `:[partial order reduce]`
    pub reduces: bool,
    /// The set of `:[tau priority over]`.
    pub urgent_over: Option<Child>,
}

pub enum Claim<Child> {
    /// The subject is a condition.
    IsTrue,
    /// The subject refines this specification.
    Refines(Child),
    DeadlockFree,
    DivergenceFree,
    Deterministic,
    HasTrace(Child),
}
