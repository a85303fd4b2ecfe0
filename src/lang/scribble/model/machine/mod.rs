//! A role's state machine, with typed payloads, conditions and updates on its transitions.
//!
//! ```text
//! rec L [i<A>: Int = 0] { @[x > i] m(x: Int) from A to B; continue L [x]; }
//! ```
//!
//! gives A one state, the initial update `i := 0`, and the transition `B!m(x: Int) [x > i] {i := x}`.
//!
//! A transition does four things in order. It makes the updates `before` it, checks its condition on
//! the payload and the variables, stores each named field in its variable, and makes the updates `after` it.

mod conditions;
mod endpoint;
mod fields;
mod json;
mod local_text;
mod picture;
mod projection;
mod splitting;
pub mod table;
mod updates;
mod variables;

pub use local_text::Vocabulary;
pub use projection::{Inferred, Reliances, Way, project};
pub use splitting::machine_view;

use super::{MessageId, NameId, ThreadId};
use crate::base::source::Span;
use crate::engine::graph::minimise::Machine;
use crate::engine::logic::{Term, Type, Variable};
use indexmap::IndexMap;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

pub struct RoleMachine {
    protocol: String,
    role: String,
    is_service: bool,
    /// Every variable that the machine mentions, in the order of their declarations.
    variables: IndexMap<NameId, MachineVariable>,
    /// What is set before the first message.
    initially: Vec<Update>,
    graph: Machine<Transition>,
}

struct MachineVariable {
    name: String,
    type_name: Rc<str>,
    value_type: Type,
    /// What stands for it in terms.
    parts: Vec<Variable>,
    /// False if the role is never given its value, as when only a peer's assertion names it.
    is_known: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Transition {
    /// Whether the role may choose to stop instead, as a client of a service may.
    is_optional: bool,
    /// Whether it is the twin of an opener, and so leads into a copy.
    starts_copy: bool,
    before: Vec<Update>,
    direction: Direction,
    peer: String,
    label: String,
    payload: Vec<Field>,
    /// For a send, what the role must keep to. For a receive, what the sender has promised.
    condition: Option<Condition>,
    after: Vec<Update>,
    place: Place,
}

/// Where a transition is written. All places are equal, so that they keep no states apart.
#[derive(Clone, Copy)]
struct Place {
    id: MessageId,
    message: Span,
    condition: Span,
    block: ThreadId,
}

impl PartialEq for Place {
    fn eq(&self, _: &Place) -> bool {
        true
    }
}

impl Eq for Place {}

impl Hash for Place {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Direction {
    Send,
    Receive,
    /// Asks for a connection.
    Request,
    /// Accepts a connection.
    Accept,
    Disconnect,
    /// Picks a value, and tells no one.
    Pick,
}

/// One item of a payload.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Field {
    /// As it is written, such as `x: Int`.
    text: String,
    wire_name: Option<String>,
    /// False if that name is only the variable's.
    is_named_on_wire: bool,
    value_type: Type,
    type_name: Rc<str>,
    variable: Option<NameId>,
    /// Whether the sender passes on the value that the variable has already, as in `m(x)`.
    is_forwarded: bool,
    /// Whether the role has that value too. For a receive, this is worked out only along with [`Reliances`].
    is_held: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Condition {
    /// Empty if it was worked out as a reliance.
    text: String,
    /// Over the payload's slots and the machine's variables.
    term: Term,
}

/// Assignments that are made all at once.
type Update = Vec<Assignment>;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Assignment {
    variable: NameId,
    /// The whole assignment, such as `i := i + 1`.
    text: String,
    /// One term for each part of the value.
    value: Vec<Term>,
    /// The variable that it copies, if it only gives a second name to a field.
    /// That is needed when identical messages name one field differently.
    alias_of: Option<NameId>,
}

impl Direction {
    fn is_outgoing(self) -> bool {
        matches!(self, Direction::Send | Direction::Request | Direction::Pick)
    }
}
