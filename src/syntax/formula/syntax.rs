//! The syntax tree of formulas and norm models. A name or a literal is the span where it is written.

use crate::base::source::Span;
pub use crate::syntax::operators::Operator;
use std::sync::Arc;

/// An operator on paths, with the quantifier that CTL puts before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Temporal(pub Option<Paths>, pub Modality);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paths {
    All,
    Some,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modality {
    Next,
    Eventually,
    Always,
    Until,
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Invariant,
    Linear,
    Branching,
    Check,
    Query,
}

#[derive(Clone)]
pub struct Expression {
    pub span: Span,
    /// Shared, since the middle of `a < b < c` is in two comparisons.
    pub form: Arc<Form>,
    /// Whether it has a temporal or coalition operator.
    pub is_temporal: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Shared(Operator),
    Iff,
    Xor,
    In,
    /// Whether two names of a Python program refer to one object.
    Is,
    Range,
    Power,
    FloorDivide,
}

/// How a fold joins the values of its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gathering {
    All,
    /// That some holds, or how many do.
    Some,
    Sum,
}

pub enum Form {
    Name,
    Number,
    /// What a sum adds for a member that its filter leaves out.
    Zero,
    Text,
    Truth(bool),
    Bracketed(Expression),
    Not(Expression),
    Negate(Expression),
    Binary(Binary, [Expression; 2]),
    Index(Expression, Expression),
    /// `xs[lower:upper:step]`
    Slice(Expression, [Option<Expression>; 3]),
    /// The span has one or more names, each after a dot.
    Fields(Expression, Span),
    Set(Vec<Expression>),
    Call(Span, Vec<Expression>),
    /// `all(i in 0..3: …)` and the same with `some`, `count` or `sum`.
    Fold(Span, Expression, Expression),
    Cases(Vec<(Expression, Expression)>),
    Temporal(Temporal, Vec<Expression>),
    /// `A [f U g]`, with the span of its `U`.
    Quantified(Temporal, Span, [Expression; 2]),
    Coalition {
        is_some: bool,
        predicate: Predicate,
        inner: Expression,
    },
}

pub enum Predicate {
    Any,
    /// With the word that says how a coalition relates to the set.
    Set(Option<Span>, Vec<Expression>),
    Size(Span, Operator, Expression),
    Not(Box<Predicate>),
    And(Box<[Predicate; 2]>),
    Or(Box<[Predicate; 2]>),
}

impl Expression {
    pub fn new(span: Span, form: Form) -> Expression {
        let is_temporal = match &form {
            Form::Temporal(..) | Form::Quantified(..) | Form::Coalition { .. } => true,
            Form::Bracketed(inner) | Form::Not(inner) | Form::Fold(_, _, inner) => inner.is_temporal,
            Form::Binary(_, sides) => sides.iter().any(|side| side.is_temporal),
            _ => false,
        };
        Expression { span, form: Arc::new(form), is_temporal }
    }

    pub fn binary(left: Expression, operator: Binary, right: Expression) -> Expression {
        Expression::new(left.span.to(right.span), Form::Binary(operator, [left, right]))
    }

    /// `a < b < c` becomes `a < b & b < c`.
    pub fn comparison(left: Expression, operator: Operator, right: Expression) -> Expression {
        let latest = match &*left.form {
            Form::Binary(Binary::Shared(Operator::And), [_, latest]) => latest,
            _ => &left,
        };
        match &*latest.form {
            Form::Binary(Binary::Shared(earlier), [_, middle]) if earlier.is_order() && operator.is_order() => {
                let link = Expression::binary(middle.clone(), Binary::Shared(operator), right);
                Expression::binary(left, Binary::Shared(Operator::And), link)
            }
            _ => Expression::binary(left, Binary::Shared(operator), right),
        }
    }

    /// `test ? yes : no`, which is a `case` of two cases.
    pub fn choice(test: Expression, yes: Expression, no: Expression) -> Expression {
        let otherwise = Expression::new(no.span, Form::Truth(true));
        Expression::new(test.span.to(no.span), Form::Cases(vec![(test, yes), (otherwise, no)]))
    }

    pub fn negated(self) -> Expression {
        Expression::new(self.span, Form::Not(self))
    }

    /// The body of a fold, changed so that the members which fail the test do not count.
    pub fn filtered(self, filter: Option<(Gathering, Expression)>) -> Expression {
        let Some((gathering, test)) = filter else { return self };
        let span = self.span.to(test.span);
        let form = match gathering {
            Gathering::All => Form::Binary(Binary::Shared(Operator::Implies), [test, self]),
            Gathering::Some => Form::Binary(Binary::Shared(Operator::And), [test, self]),
            Gathering::Sum => {
                let [otherwise, zero] = [Form::Truth(true), Form::Zero].map(|form| Expression::new(span, form));
                Form::Cases(vec![(test, self), (otherwise, zero)])
            }
        };
        Expression::new(span, form)
    }
}

pub struct Item {
    pub span: Span,
    pub form: Statement,
}

pub enum Statement {
    Agents(Vec<Expression>),
    Constant(Span, Expression),
    /// Its name, the sets that index it, and its values.
    Variable(Span, Vec<Expression>, Expression),
    Constraint(Expression),
    Init(Expression),
    Define(Definition),
    Move(Move),
    Norm(Option<Span>, Expression),
    Law(Option<Span>, Expression),
    Fairness(Expression),
    /// Strong fairness: a run that meets the first condition again and again must meet the second so too.
    Compassion(Expression, Expression),
    Claim(Claim),
}

impl Statement {
    /// The name that it declares, if it has one.
    pub fn name(&self) -> Option<Span> {
        match self {
            Statement::Constant(name, _) | Statement::Variable(name, ..) => Some(*name),
            Statement::Define(Definition { name, .. }) | Statement::Move(Move { name, .. }) => Some(*name),
            Statement::Norm(name, _) | Statement::Law(name, _) => *name,
            _ => None,
        }
    }
}

pub struct Definition {
    pub name: Span,
    pub parameters: Vec<Span>,
    pub body: Expression,
}

pub struct Binder {
    pub name: Span,
    pub values: Expression,
}

pub struct Move {
    pub name: Span,
    pub binders: Vec<Binder>,
    pub owner: Expression,
    pub guard: Option<Expression>,
    pub updates: Vec<Update>,
}

pub enum Update {
    Exactly(Expression, Expression),
    /// With no set, any value of the variable.
    Any(Expression, Option<Expression>),
    For(Binder, Vec<Update>),
    If(Expression, Vec<Update>, Vec<Update>),
}

pub struct Claim {
    pub kind: Kind,
    /// With none named, all apply.
    pub norms: Option<Vec<Span>>,
    pub formula: Expression,
}
