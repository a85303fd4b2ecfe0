//! Processes with the meaning that Hoare's book gives them, whatever their surface syntax.
//!
//! Values are terms: constants when a process is traced or searched, and variables when it is
//! executed symbolically. So the semantics is written once for both.

mod alphabets;
pub mod composition;
pub mod events;
mod notation;
pub mod remainders;
mod semantics;
pub mod show;
pub mod state;

pub use crate::engine::refine::Model;
use crate::syntax::elaborate::Elaborated;
pub use events::{Alphabet, Event, Values, Vocabulary};

use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::engine::logic::{Term, Variable};
use std::rc::Rc;

pub type NodeId = usize;

pub struct Program {
    pub nodes: Vec<Node>,
    pub main: Option<NodeId>,
    pub assertions: Vec<Assertion>,
    pub vocabulary: Vocabulary,
    /// Likely mistakes that were noticed while reading it.
    pub warnings: Vec<Diagnostic>,
    /// Whether a call stays in a state until its first step, so that the state can be shown by that name.
    pub keeps_calls: bool,
}

impl Program {
    pub fn span(&self, node: NodeId) -> Span {
        self.nodes[node].span
    }

    pub fn alphabet(&self, node: NodeId) -> &Alphabet {
        &self.nodes[node].alphabet
    }

    /// Whether the operands of the operator at a node both go on running until it ends.
    pub fn is_parallel(&self, node: NodeId) -> bool {
        use Junction::{Interleave, Parallel, Pipe, Subordinate};
        matches!(self.nodes[node].form, Form::Joined(Parallel | Interleave | Pipe | Subordinate, ..))
    }

    /// Whether any state can hold a value.
    pub fn has_variables(&self) -> bool {
        self.nodes.iter().any(|node| !node.free.is_empty())
    }
}

pub struct Node {
    pub span: Span,
    pub form: Form,
    /// Its free variables, in order.
    free: Vec<Variable>,
    pub alphabet: Rc<Alphabet>,
    /// For a call that can recur with no event, as in `P(n) = if n = 0 then Q else P(n - 1)`.
    /// Making it is a hidden step, so endless recursion is a divergence.
    is_delayed: bool,
}

impl Node {
    pub fn new(span: Span, form: Form) -> Node {
        Node { span, form, free: Vec::new(), alphabet: Rc::default(), is_delayed: false }
    }
}

pub enum Form {
    /// `STOP {a}` and the like.
    Constant(Constant, EventSet),
    /// `(a -> P | b -> Q)`.
    Prefixes(Vec<Prefix>),
    /// A named process or a `mu`, with the alphabet declared for it.
    Head {
        body: NodeId,
        declared: Option<(Span, EventSet)>,
    },
    Call {
        head: NodeId,
        bindings: Vec<(Variable, Elaborated<Term>)>,
    },
    If(Elaborated<Term>, NodeId, NodeId),
    Joined(Junction, NodeId, NodeId),
    Hide(NodeId, EventSet),
    Rename(NodeId, Renaming),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constant {
    Stop,
    Skip,
    Run,
    Chaos,
}

/// A binary operator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Junction {
    Sequence,
    Parallel,
    Interleave,
    External,
    Internal,
    Pipe,
    Subordinate,
}

/// A set of events: `{a, b}` or `alpha P`.
pub enum EventSet {
    Listed(Alphabet),
    Of(NodeId),
}

pub enum Renaming {
    Label(String),
    /// Its name and its equations. An event with no value also stands for the channel of that name.
    Function(String, Vec<(Span, Event, Event)>),
}

pub struct Prefix {
    pub span: Span,
    pub channel: Rc<str>,
    pub exchange: Exchange,
    /// What the channel carries.
    pub values: Rc<Values>,
    pub assertion: Option<(Span, Elaborated<Term>)>,
    pub next: NodeId,
}

pub enum Exchange {
    Bare,
    Input(Variable),
    Output(Elaborated<Term>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    DeadlockFree(Model),
    DivergenceFree,
    Deterministic(Model),
    Refines(Model),
}

pub struct Assertion {
    pub span: Span,
    pub claim: Claim,
    pub specification: Option<NodeId>,
    pub process: NodeId,
}
