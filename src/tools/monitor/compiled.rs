//! The monitor's fast path: follows a protocol on machine integers, for as long as it is deterministic.
//!
//! Guards and assignments are compiled once, and run on an array that holds a payload and then the registers.
//! An undo log of the registers lets the exact follower restart from a [`Checkpoint`].
//!
//! It never refuses a message. On an overflow, a false guard or several enabled edges it gives up, and the follower
//! judges. It matches early messages with edges by the same rule as the follower, that of `Blocks::matching`.

use super::payload::{Payload, Reader};
use super::strings::{Strings, Table, bytes_of};
use crate::base::limits::EARLY_MESSAGES;
use crate::engine::logic::compiled::{Compiled, small};
use crate::engine::logic::{Sort, Term, Variable};
use crate::engine::prover::system::Transition;
use crate::lang::scribble::model::ActionId;
use crate::lang::scribble::model::graph::{Edge, NodeId, Passage};
use crate::lang::scribble::model::overtaking::Due;
use crate::lang::scribble::model::stepper::{Position, Stepper, Values};
use crate::tools::follow::Follower;
use crate::tools::follow::record::Record;
use index_vec::IndexVec;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::mem::{replace, take};

/// The edges that one line may take. With more, the follower takes over.
const MOST_STEPS_AT_ONCE: usize = 10_000;

struct Command {
    guard: Compiled,
    assignments: Vec<(usize, Compiled)>,
}

/// A register's slot, with its old value and whether it had one.
type Undo = (usize, i64, bool);

impl Command {
    /// Sets the registers simultaneously. `None`, with nothing changed, if a value does not fit a machine word.
    #[inline]
    fn assign(&self, slots: &mut [i64], is_set: &mut [bool], undo_log: &mut VecDeque<Undo>) -> Option<()> {
        let values: Payload = self.assignments.iter().map(|(_, value)| value.value(slots)).collect::<Option<_>>()?;
        for (&(slot, _), value) in self.assignments.iter().zip(values) {
            undo_log.push_back((slot, replace(&mut slots[slot], value), replace(&mut is_set[slot], true)));
        }
        Some(())
    }
}

pub struct FastPath<'a> {
    reader: Reader<'a>,
    /// For each edge, unless it needs more than machine integers.
    commands: Vec<Option<Command>>,
    /// The same for what each message does on arrival. It is empty if there are no invariants to check then.
    arrivals: IndexVec<ActionId, Option<Command>>,
    /// The variables that can affect a guard. They follow the payload in `slots`.
    registers: IndexSet<Variable, FxBuildHasher>,
    /// The registers that stand for a string or an opaque value.
    identities: FxHashSet<Variable>,
    strings: Strings,
    payload_size: usize,
    slots: Vec<i64>,
    is_set: Vec<bool>,
    pub node: NodeId,
    /// False if the graph has what the fast path cannot follow: copies, picks, or messages that are never sent.
    is_usable: bool,
    early: VecDeque<Early>,
    due: Due,
    /// It goes back to the oldest checkpoint that is still of use.
    undo_log: VecDeque<Undo>,
    /// How many entries have been dropped from the front of the undo log.
    forgotten: usize,
}

/// The state of one run, while the fast path follows another.
#[derive(Clone)]
pub struct Parked {
    node: NodeId,
    /// `None` for a register that is not set.
    registers: SmallVec<[Option<i64>; 2]>,
    /// Most runs have no long string, and no early message.
    rest: Option<Box<Backlog>>,
}

#[derive(Clone)]
struct Backlog {
    strings: Table,
    early: VecDeque<Early>,
    due: Due,
    undo_log: VecDeque<Undo>,
    forgotten: usize,
}

/// A message whose edge is yet to be reached.
#[derive(Clone)]
struct Early {
    line: usize,
    action: ActionId,
    payload: Payload,
}

/// The state of the fast path after some line.
#[derive(Clone)]
pub struct Checkpoint {
    node: NodeId,
    /// The length of the undo log, counting the entries that were dropped.
    undo_length: usize,
    line: usize,
    early_lines: Vec<usize>,
}

impl Checkpoint {
    /// Whether a replay from here must take this line.
    pub fn needs_replay_of(&self, line: usize) -> bool {
        line > self.line || self.early_lines.contains(&line)
    }

    pub fn line(&self) -> usize {
        self.line
    }
}

/// The variables that stand for a string or an opaque value.
fn identities(follower: &Follower) -> FxHashSet<Variable> {
    let stepper = &follower.stepper;
    let protocol = stepper.protocol;
    let mut found: FxHashSet<_> =
        protocol.names.iter().flat_map(|name| name.value_type.identities(&name.parts)).collect();
    // In `m(String) from A to B, C`, a variable with no name keeps the value for the second receiver.
    for (edge, transition) in stepper.graph.edges.iter().zip(&stepper.system.transitions) {
        let Some(action) = edge.action().map(|action| &protocol.actions[action]) else { continue };
        let items = action.payload.iter().zip(action.slots());
        let identity_slots = items.flat_map(|(value_type, slots)| value_type.identities(&slots)).collect_vec();
        let is_copy = |value: &Term| value.variable().is_some_and(|slot| identity_slots.contains(&slot));
        found.extend(transition.assignments.iter().filter(|(_, value)| is_copy(value)).map(|(variable, _)| *variable));
    }
    found.extend(follower.observer.identities());
    found
}

impl<'a> FastPath<'a> {
    pub fn new(follower: &Follower<'a>) -> FastPath<'a> {
        let system = &follower.stepper.system;
        let mut registers: IndexSet<_, _> = system.deciding_variables().into_iter().collect();
        registers.extend(follower.latest.keys().copied().chain(follower.unevaluable.flags()));
        let strings = Strings::new(follower.stepper.protocol.literals.iter());
        let payload_size = system.transitions.iter().map(|transition| transition.chosen.len()).max().unwrap_or(0);
        let slot = |variable: Variable| {
            variable.position().or_else(|| Some(payload_size + registers.get_index_of(&variable)?))
        };
        let compile = |term: &Term| Compiled::with_stand_ins(term, &slot, &|value| strings.known(&bytes_of(value)?));
        let command = |transition: &Transition| {
            let mut assignments = Vec::new();
            for (variable, value) in &transition.assignments {
                if let Some(slot) = slot(*variable) {
                    assignments.push((slot, compile(value)?));
                }
            }
            Some(Command { guard: compile(&transition.guard)?, assignments })
        };
        let has_arrivals = follower.arrivals.iter().any(|step| !step.guard.is_true());
        let arrivals = if has_arrivals { follower.arrivals.iter().map(command).collect() } else { IndexVec::new() };
        let commands = system.transitions.iter().map(command).collect();
        let size = payload_size + registers.len();
        let Stepper { protocol, graph, secrets, .. } = &follower.stepper;
        let is_plain = |edge: &Edge| !matches!(edge.passage, Passage::Unsent(_)) && edge.turn().is_none();
        FastPath {
            is_usable: !protocol.spawning.is_used() && secrets.is_none() && graph.edges.iter().all(is_plain),
            reader: Reader::new(follower),
            commands,
            arrivals,
            registers,
            identities: identities(follower),
            strings,
            payload_size,
            slots: vec![0; size],
            is_set: vec![false; size],
            node: 0,
            early: VecDeque::new(),
            due: Due::default(),
            undo_log: VecDeque::new(),
            forgotten: 0,
        }
    }

    /// Takes over from the follower, if that has one position, no early message, and values that fit.
    pub fn resume(&mut self, follower: &Follower) -> Option<()> {
        let position = follower.stepper.positions.iter().exactly_one().ok();
        let position = position.filter(|at| self.is_usable && at.early.is_empty())?;
        self.strings.keep_only(std::iter::empty());
        self.is_set.fill(false);
        for (variable, value) in position.values.iter().chain(&follower.latest) {
            let Some((register, value)) = self.registers.get_index_of(variable).zip(value.value()) else { continue };
            let slot = self.payload_size + register;
            self.slots[slot] = match small(value) {
                Some(word) => word,
                None if self.identities.contains(variable) => self.strings.intern(&bytes_of(value)?),
                None => return None,
            };
            self.is_set[slot] = true;
        }
        self.node = position.node;
        self.early.clear();
        self.due = Due::default();
        self.undo_log.clear();
        Some(())
    }

    pub fn park(&mut self) -> Parked {
        let registers = self.slots.iter().zip(&self.is_set).skip(self.payload_size);
        let registers = registers.map(|(&value, &is_set)| is_set.then_some(value)).collect();
        let rest = (!self.early.is_empty() || !self.strings.table.is_empty()).then(|| {
            let (early, undo_log) = (take(&mut self.early), take(&mut self.undo_log));
            Box::new(Backlog {
                strings: take(&mut self.strings.table),
                early,
                due: take(&mut self.due),
                undo_log,
                forgotten: self.forgotten,
            })
        });
        Parked { node: self.node, registers, rest }
    }

    pub fn unpark(&mut self, Parked { node, registers, rest }: Parked) {
        self.node = node;
        for (slot, value) in (self.payload_size..).zip(registers) {
            (self.slots[slot], self.is_set[slot]) = (value.unwrap_or(0), value.is_some());
        }
        match rest {
            Some(rest) => {
                let Backlog { strings, early, due, undo_log, forgotten } = *rest;
                self.due = due;
                (self.strings.table, self.early, self.undo_log, self.forgotten) = (strings, early, undo_log, forgotten);
            }
            None => {
                self.strings.table = Table::default();
                self.early.clear();
                self.due = Due::default();
                self.undo_log.clear();
            }
        }
    }

    pub fn checkpoint(&self, line: usize) -> Checkpoint {
        Checkpoint {
            node: self.node,
            undo_length: self.forgotten + self.undo_log.len(),
            line,
            early_lines: self.early.iter().map(|message| message.line).collect(),
        }
    }

    pub fn oldest_early_line(&self) -> Option<usize> {
        self.early.front().map(|message| message.line)
    }

    /// Frees what only earlier checkpoints need.
    pub fn forget_before(&mut self, checkpoint: &Checkpoint) {
        self.undo_log.drain(..checkpoint.undo_length - self.forgotten);
        self.forgotten = checkpoint.undo_length;
        if self.strings.is_crowded() {
            let in_payloads = self.early.iter().flat_map(|message| &message.payload);
            let in_undo_log = self.undo_log.iter().map(|(_, value, _)| value);
            self.strings.keep_only(self.slots.iter().chain(in_payloads).chain(in_undo_log).copied());
        }
    }

    /// Puts the follower in the state of a checkpoint, without the messages that were early then.
    pub fn restore(&self, checkpoint: &Checkpoint, follower: &mut Follower) {
        let mut slots = self.slots.clone();
        let mut is_set = self.is_set.clone();
        for &(slot, value, was_set) in self.undo_log.range(checkpoint.undo_length - self.forgotten..).rev() {
            slots[slot] = value;
            is_set[slot] = was_set;
        }
        let assigned = self.registers.iter().zip(self.payload_size..).filter(|(_, slot)| is_set[*slot]);
        let bindings = assigned.map(|(&variable, slot)| (variable, self.term(variable, slots[slot])));
        let (latest, values): (Values, Values) =
            bindings.partition(|(variable, _)| follower.latest.contains_key(variable));
        follower.latest = latest;
        follower.stepper.positions = vec![Position { node: checkpoint.node, ..Position::start(&values) }];
    }

    fn term(&self, register: Variable, word: i64) -> Term {
        if register.sort() == Sort::Bool {
            Term::truth(word != 0)
        } else if self.identities.contains(&register) {
            self.strings.identity(word)
        } else {
            Term::integer(word)
        }
    }

    /// `None` if it gives up. It can then only restore a checkpoint, until it resumes.
    pub fn take(&mut self, line: usize, record: &Record, follower: &Follower) -> Option<()> {
        if self.early.len() >= EARLY_MESSAGES {
            return None;
        }
        let (action, payload) = self.reader.read(record, follower.extra_field.is_some(), &mut self.strings)?;
        if let Some(arrival) = self.arrivals.get(action) {
            let arrival = arrival.as_ref()?;
            self.slots[..payload.len()].copy_from_slice(&payload);
            if !arrival.guard.holds(&self.slots)? {
                return None;
            }
            arrival.assign(&mut self.slots, &mut self.is_set, &mut self.undo_log)?;
        }
        self.early.push_back(Early { line, action, payload });
        for _ in 0..MOST_STEPS_AT_ONCE {
            if !self.advance(follower)? {
                return Some(());
            }
        }
        None
    }

    /// Takes the one edge that is enabled, and says whether there was one.
    fn advance(&mut self, follower: &Follower) -> Option<bool> {
        let stepper = &follower.stepper;
        let mut enabled = None;
        let mut can_wait = stepper.graph.leaving(self.node).is_empty();
        for id in stepper.graph.leaving(self.node) {
            let edge = &stepper.graph.edges[id];
            can_wait |= edge.action().is_some();
            let matched = stepper.blocks.matching(edge, self.early.iter().map(|message| message.action));
            if matched.is_none() && edge.action().is_some() {
                continue;
            }
            self.load_payload(matched);
            if self.commands[id].as_ref()?.guard.holds(&self.slots)? {
                if enabled.is_some() {
                    return None;
                }
                enabled = Some((id, matched));
            }
        }
        let Some((id, matched)) = enabled else { return can_wait.then_some(false) };
        // A silent edge beside a message that is yet to come leaves two positions.
        if can_wait && matched.is_none() {
            return None;
        }
        let actions = self.early.iter().map(|message| message.action);
        self.due = stepper.blocks.after(take(&mut self.due), &stepper.graph.edges[id], actions, matched)?;
        self.load_payload(matched);
        self.commands[id].as_ref()?.assign(&mut self.slots, &mut self.is_set, &mut self.undo_log)?;
        if let Some(index) = matched {
            self.early.remove(index);
        }
        self.node = stepper.graph.edges[id].to;
        Some(true)
    }

    fn load_payload(&mut self, matched: Option<usize>) {
        if let Some(index) = matched {
            let payload = &self.early[index].payload;
            self.slots[..payload.len()].copy_from_slice(payload);
        }
    }
}
