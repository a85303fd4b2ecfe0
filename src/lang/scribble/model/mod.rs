//! Protocols, whatever their syntax: who sends what to whom, and under which assertions.
//!
//! Lowering builds a [`Protocol`], whose [`Flow`] mirrors the source. From there:
//!
//! 1. [`endless`] marks the loops that never end;
//! 2. [`unfold`] turns the flow into a [`graph::Graph`] whose edges are messages, and [`command`]
//!    gives each edge its guard and its assignments;
//! 3. [`merge`] joins branches that open with identical messages;
//! 4. [`races`] adds what is sent in vain when a role does not wait, and [`crashes`] keeps crashed roles silent;
//! 5. [`view`] erases the messages of all roles but one;
//! 6. [`machine`] puts payloads, conditions and updates on a view, which gives the role's machine.
//!
//! The checks work on graphs and views. [`stepper`] follows a graph one message at a time.

pub mod asynchrony;
pub mod command;
pub mod crashes;
pub mod declarations;
pub mod endless;
pub mod events;
mod formula;
pub mod graph;
pub mod machine;
pub mod merge;
pub mod overtaking;
pub mod races;
pub mod secrets;
pub mod spawning;
pub mod stepper;
pub mod unfold;
pub mod view;

pub use command::Updates;
pub use formula::{Assertion, Formula, LOOSER_THAN_AND, Piece};

use crate::base::source::Span;
use crate::engine::logic::print::Spelling;
use crate::engine::logic::{Term, Type, Variable};
use declarations::Declarations;
use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, define_index_type, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use spawning::Spawning;
use std::rc::Rc;

define_index_type! { pub struct RoleId = u32; }
define_index_type! { pub struct ActionId = u32; }
define_index_type! { pub struct MessageId = u32; }
define_index_type! { pub struct NameId = u32; }
define_index_type! { pub struct JumpId = u32; }
define_index_type! { pub struct BranchId = u32; }
define_index_type! { pub struct RaceId = u32; }
define_index_type! { pub struct FlowId = u32; }
define_index_type! {
    /// One block of a `par`. Number 0 is the protocol outside every `par`.
    pub struct ThreadId = u32;
}

/// How lowering lays out the blocks of `par`.
#[derive(Clone, Copy)]
pub enum Layout<'a> {
    Interleaved,
    /// These blocks are interleaved with each other and with the rest, which go one after another. That is small, and
    /// exact where no role can confuse the blocks.
    InSequenceExcept(&'a [Block]),
    /// All go one after another, and this one is the last of its `par`.
    InSequenceEndingWith(Block),
}

/// A block, by the span of its `par` and its position there.
pub type Block = (Span, usize);

/// One protocol, with its calls inlined.
#[derive(Clone)]
pub struct Protocol {
    pub name: String,
    pub span: Span,
    /// Whether pairs of roles start disconnected.
    pub explicit: bool,
    /// For a local protocol, the role that it describes. Every message is from or to that role.
    pub local_role: Option<RoleId>,
    pub roles: IndexVec<RoleId, String>,
    /// The roles that stay up, and so need not learn of the end.
    pub services: RoleSet,
    /// The roles that may crash.
    pub unreliable: RoleSet,
    pub actions: IndexVec<ActionId, Action>,
    pub messages: IndexVec<MessageId, Message>,
    pub names: IndexVec<NameId, Name>,
    pub jumps: IndexVec<JumpId, Jump>,
    pub branches: IndexVec<BranchId, Branch>,
    pub races: IndexVec<RaceId, Race>,
    pub threads: IndexVec<ThreadId, Option<Thread>>,
    pub flow: IndexVec<FlowId, Flow>,
    pub start: FlowId,
    pub spawning: Spawning,
    /// The string literals of its assertions.
    pub literals: FxHashSet<String>,
    /// For its properties, which can name them too.
    pub declarations: Rc<Declarations>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verb {
    Send,
    Connect,
    Disconnect,
    /// `let secret<A>: Int;`. It is a step of A, like a message to itself, which no other role sees.
    Pick,
    /// `crash from A to B`. It is a step of B alone, which notices that A has stopped.
    Crash,
}

impl Verb {
    pub fn changes_connection(self) -> bool {
        matches!(self, Verb::Connect | Verb::Disconnect)
    }

    /// A step with this verb and label, as a sentence names it.
    pub fn quote(self, label: &str) -> String {
        match self {
            Verb::Send if label.is_empty() => "the unlabelled message".into(),
            Verb::Connect if label.is_empty() => "the connection request".into(),
            Verb::Disconnect => "`disconnect`".into(),
            Verb::Pick => format!("`let {label}`"),
            _ => format!("`{label}`"),
        }
    }
}

/// Sender, receiver, label and payload types. Two messages are *identical* if they have the same action.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Action {
    pub verb: Verb,
    pub from: RoleId,
    pub to: RoleId,
    pub label: Box<str>,
    pub payload: Box<[Type]>,
    /// Keeps apart actions that agree in all else: picks in two blocks of a `par`, and messages whose fields have other
    /// names on the wire.
    pub distinction: u32,
}

impl Action {
    pub fn involves(&self, role: RoleId) -> bool {
        self.to == role || (self.from == role && self.verb != Verb::Crash)
    }

    /// Whether the role does this of its own accord, as opposed to waiting for it.
    pub fn is_started_by(&self, role: RoleId) -> bool {
        self.from == role || self.verb == Verb::Disconnect
    }

    pub fn peer_of(&self, role: RoleId) -> RoleId {
        if self.from == role { self.to } else { self.from }
    }

    /// For each payload item, its *slots*: the variables that stand for what is sent. They are
    /// numbered by position, so identical messages have the same ones.
    pub fn slots(&self) -> Vec<Vec<Variable>> {
        Type::slots(&self.payload)
    }
}

/// One message in the source, in one call of its protocol.
#[derive(Clone)]
pub struct Message {
    pub action: ActionId,
    pub span: Span,
    pub thread: ThreadId,
    pub items: Box<[Item]>,
    pub wire_names: Option<Rc<WireNames>>,
    pub assertion: Option<Box<Assertion>>,
    /// For a message with several receivers, which of them this goes to, from 0.
    pub copy: Option<u32>,
}

/// The items that have another name on the wire than their variable, or no variable, by their positions.
pub type WireNames = Vec<(usize, Rc<str>)>;

/// One item of a payload.
#[derive(Clone)]
pub enum Item {
    /// `m(Int)` or `m(id = 1)`: a value that no variable holds, with its type as it was written.
    Anonymous(Rc<str>),
    /// `m(x: Int)`
    Declared(NameId),
    /// `m(x)`
    Forwarded(Use),
}

impl Item {
    pub fn name(&self) -> Option<NameId> {
        match self {
            Item::Anonymous(_) => None,
            Item::Declared(name) | Item::Forwarded(Use { name, .. }) => Some(*name),
        }
    }
}

/// A variable of the source. Each call of a protocol has its own.
#[derive(Clone)]
pub struct Name {
    pub text: String,
    pub span: Span,
    pub value_type: Type,
    pub type_name: Rc<str>,
    /// What stands for it in terms. See [`Type`].
    pub parts: Vec<Variable>,
}

impl Name {
    /// One of its parts as an assertion would write it.
    pub fn spell(&self, variable: Variable) -> Option<Spelling> {
        self.value_type.spell_part(&self.text, self.parts.iter().position(|&part| part == variable)?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Use {
    pub name: NameId,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JumpKind {
    Enter,
    Continue,
    Call,
    /// `let total<A> = price * count;`, which leads to the next statement.
    Let,
}

impl JumpKind {
    /// Whether it may lead back to an earlier statement.
    pub fn can_repeat(self) -> bool {
        matches!(self, JumpKind::Continue | JumpKind::Call)
    }
}

/// Entering a loop or a protocol, or going round again. Its updates are simultaneous.
#[derive(Clone)]
pub struct Jump {
    pub kind: JumpKind,
    pub span: Span,
    /// The loop or protocol that it leads to.
    pub target: Span,
    pub thread: ThreadId,
    pub updates: Vec<Update>,
    /// What must hold after the updates.
    pub invariants: Vec<Formula>,
}

#[derive(Clone)]
pub struct Update {
    pub name: NameId,
    pub value: Formula,
    pub text: String,
    /// The roles that have the variable: A in `rec L [i<A>: Int = 0]`.
    pub owners: Rc<[RoleId]>,
    /// Whether only those of the owners get it that know what its value reads, as for a value parameter.
    pub infers_owners: bool,
}

#[derive(Clone)]
pub struct Branch {
    /// The words `choice at R`.
    pub choice: Span,
    pub chooser: RoleId,
    /// False for a `choice` with no `at`, which a local protocol may have. Its chooser is then the role itself.
    pub is_named: bool,
    pub block: Span,
    pub has_siblings: bool,
    /// The roles of the enclosing protocol, in the order of its header.
    pub roles: Rc<[RoleId]>,
}

/// A role that may send a message of its own, instead of waiting for the others.
#[derive(Clone)]
pub struct Race {
    /// The words `or at R`, or `interruptible`.
    pub span: Span,
    pub decider: RoleId,
    pub thread: ThreadId,
    /// Whether it is open throughout a block, and not at one point.
    pub is_interrupt: bool,
    /// The messages of that block after which it is still open.
    pub open_after: FxHashSet<MessageId>,
    /// The jumps within that block.
    pub inner_jumps: FxHashSet<JumpId>,
    /// The interrupts whose blocks hold this race. Each of them wins over it.
    pub overruled_by: Vec<RaceId>,
}

#[derive(Clone, Copy)]
pub struct Thread {
    pub parent: ThreadId,
    /// The same for the blocks of one `par`.
    pub first_sibling: ThreadId,
    pub span: Span,
    /// Whether it is laid out in sequence with other blocks, and not interleaved with them.
    pub is_in_sequence: bool,
}

pub type RoleSet = FixedBitSet;

/// A node of the protocol's control-flow graph, with the nodes that follow it.
#[derive(Clone)]
pub enum Flow {
    End,
    Message(MessageId, FlowId),
    Choice(Vec<(BranchId, FlowId)>),
    Race {
        race: RaceId,
        /// What follows if the decider waits.
        awaited: FlowId,
        own: FlowId,
    },
    Jump(JumpId, FlowId),
    /// The start of a loop or of a called protocol, and what comes after it.
    Head {
        body: FlowId,
        after: FlowId,
        span: Span,
    },
    /// A loop that never ends, which the roles outside it pass over.
    Endless {
        body: FlowId,
        after: FlowId,
        roles: Rc<RoleSet>,
    },
    Split {
        blocks: Vec<FlowId>,
        after: FlowId,
    },
    /// The end of a block of `par`, and what follows them all.
    Join(FlowId),
}

impl Protocol {
    /// A protocol with no flow yet.
    pub fn new(
        name: String,
        span: Span,
        explicit: bool,
        roles: IndexVec<RoleId, String>,
        declarations: Rc<Declarations>,
    ) -> Protocol {
        Protocol {
            name,
            span,
            explicit,
            local_role: None,
            services: RoleSet::new(),
            unreliable: RoleSet::new(),
            roles,
            races: IndexVec::new(),
            actions: IndexVec::new(),
            messages: IndexVec::new(),
            names: IndexVec::new(),
            jumps: IndexVec::new(),
            branches: IndexVec::new(),
            threads: index_vec![None],
            flow: IndexVec::new(),
            start: FlowId::new(0),
            spawning: Spawning::default(),
            literals: declarations.literals.clone(),
            declarations,
        }
    }

    pub fn action_of(&self, message: MessageId) -> &Action {
        &self.actions[self.messages[message].action]
    }

    /// Where each of its assertions and invariants is written.
    pub fn assertion_spans(&self) -> impl Iterator<Item = Span> + '_ {
        let assertions = self.messages.iter().filter_map(|message| Some(&message.assertion.as_ref()?.formula));
        assertions.chain(self.jumps.iter().flat_map(|jump| &jump.invariants)).map(|formula| formula.span)
    }

    pub fn written_invariants(&self) -> Vec<Term> {
        self.jumps.iter().flat_map(|jump| &jump.invariants).map(|invariant| invariant.parts[0].clone()).collect()
    }

    /// The source variable that a variable of the logic is a part of.
    pub fn name_of(&self, variable: Variable) -> Option<NameId> {
        self.names.position(|name| name.parts.contains(&variable))
    }

    /// A variable of the logic as an assertion would write it.
    pub fn spell(&self, variable: Variable) -> Option<Spelling> {
        self.names.iter().find_map(|name| name.spell(variable))
    }

    /// What logs and runs call an item of a message.
    pub fn wire_name(&self, message: MessageId, item: usize) -> Option<&str> {
        let message = &self.messages[message];
        let variable = |item: usize| Some(self.names[message.items[item].name()?].text.as_str());
        message.wire_name(item).or_else(|| {
            // `yes[1]` is `yes`, unless another item would be too.
            let Some((family, _)) = variable(item)?.split_once('[') else { return variable(item) };
            let is_alike = |other| {
                message.wire_name(other).or(variable(other)).and_then(|name| name.split('[').next()) == Some(family)
            };
            if (0..message.items.len()).any(|other| other != item && is_alike(other)) {
                variable(item)
            } else {
                Some(family)
            }
        })
    }

    /// The type of an item of a message, as it was written.
    pub fn type_name(&self, message: MessageId, item: usize) -> &str {
        self.type_name_of(&self.messages[message].items[item])
    }

    fn type_name_of<'a>(&'a self, item: &'a Item) -> &'a str {
        match item {
            Item::Anonymous(text) => text,
            Item::Declared(name) | Item::Forwarded(Use { name, .. }) => &self.names[*name].type_name,
        }
    }

    pub fn is_pick(&self, action: ActionId) -> bool {
        self.actions[action].verb == Verb::Pick
    }

    pub fn has_picks(&self) -> bool {
        self.actions.indices().any(|action| self.is_pick(action))
    }

    pub fn is_service(&self, role: RoleId) -> bool {
        self.services.contains(role.index())
    }

    pub fn has_races(&self) -> bool {
        !self.races.is_empty()
    }

    pub fn has_crashes(&self) -> bool {
        !self.unreliable.is_clear()
    }

    pub fn is_crash(&self, action: ActionId) -> bool {
        self.actions[action].verb == Verb::Crash
    }

    pub fn has_parallel(&self) -> bool {
        self.threads.len() > 1
    }

    /// The blocks around a thread, innermost first.
    pub fn enclosing(&self, thread: ThreadId) -> impl Iterator<Item = (ThreadId, Thread)> + '_ {
        let block = |thread: ThreadId| Some((thread, self.threads[thread]?));
        std::iter::successors(block(thread), move |(_, inner)| block(inner.parent))
    }

    /// Whether the threads are within different blocks of one `par`.
    pub fn are_concurrent(&self, left: ThreadId, right: ThreadId) -> bool {
        self.are_in_sibling_blocks(left, right, |_| true)
    }

    /// Whether the threads are concurrent, though the graph has only one order of their blocks.
    pub fn are_in_sequence(&self, left: ThreadId, right: ThreadId) -> bool {
        self.are_in_sibling_blocks(left, right, |block| block.is_in_sequence)
    }

    fn are_in_sibling_blocks(&self, left: ThreadId, right: ThreadId, counts: impl Fn(Thread) -> bool) -> bool {
        let blocks = |thread: ThreadId| self.enclosing(thread).filter(|(_, block)| counts(*block));
        left != right
            && blocks(left).any(|(one, block)| {
                blocks(right).any(|(other, sibling)| one != other && block.first_sibling == sibling.first_sibling)
            })
    }

    /// Whether the role acts in two blocks of one `par`.
    pub fn is_in_concurrent_blocks(&self, role: RoleId) -> bool {
        let own = self.messages.iter().filter(|message| self.actions[message.action].involves(role));
        let blocks = own.flat_map(|message| self.enclosing(message.thread)).unique_by(|&(block, _)| block);
        !blocks.map(|(_, thread)| thread.first_sibling).all_unique()
    }

    /// Whether the graph lacks some orders of the blocks of a `par`.
    pub fn has_blocks_in_sequence(&self) -> bool {
        self.threads.iter().flatten().any(|block| block.is_in_sequence)
    }

    /// A message as a sentence names it.
    pub fn quote(&self, action: ActionId) -> String {
        self.actions[action].verb.quote(&self.actions[action].label)
    }
}

impl Message {
    /// The name that the item has only on the wire.
    pub fn wire_name(&self, item: usize) -> Option<&str> {
        let names = self.wire_names.as_ref()?;
        Some(&names[names.binary_search_by_key(&item, |&(position, _)| position).ok()?].1)
    }

    /// Where to point when its values are not allowed: at its assertion, if it has one.
    pub fn constraint_span(&self) -> Span {
        self.assertion.as_ref().map_or(self.span, |assertion| assertion.formula.span)
    }
}
