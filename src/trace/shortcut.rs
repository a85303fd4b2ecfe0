//! Follows a protocol on machine integers, for as long as there is one way on.
//!
//! It only ever accepts. Whatever it cannot take is for the exact stepper to judge, from an earlier mark.

use super::follower::Follower;
use super::record::Record;
use super::strings::{Strings, spelt};
use crate::explore::reachable;
use crate::limits::EARLY_MESSAGES;
use crate::logic::compiled::{Compiled, small};
use crate::logic::{Sort, Term, Variable};
use crate::protocol::graph::NodeId;
use crate::protocol::stepper::Position;
use crate::protocol::{ActionId, Protocol, RoleId, Shape};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::collections::VecDeque;

const MOST_STEPS_AT_ONCE: usize = 10_000;

type Payload = SmallVec<[i64; 6]>;

struct Command {
    guard: Compiled,
    assignments: Vec<(usize, Compiled)>,
}

/// How to read one kind of message.
struct Reading {
    action: ActionId,
    /// For each item: its names, and the place of its first slot.
    items: Vec<(Vec<String>, usize)>,
    slots: usize,
}

pub struct Shortcut<'a> {
    protocol: &'a Protocol,
    readings: FxHashMap<String, Vec<Reading>>,
    /// For each edge, unless it needs more than machine integers.
    commands: Vec<Option<Command>>,
    /// The variables that matter. They follow the payload in `slots`.
    registers: IndexSet<Variable, FxBuildHasher>,
    identities: FxHashSet<Variable>,
    strings: Strings,
    payload_size: usize,
    slots: Vec<i64>,
    is_set: Vec<bool>,
    node: NodeId,
    early: VecDeque<Early>,
    /// The old value of each register that has been set, since the oldest mark that is still of use.
    overwritten: VecDeque<(usize, i64, bool)>,
    forgotten: usize,
}

struct Early {
    line: usize,
    action: ActionId,
    payload: Payload,
}

/// Where the shortcut stood after some line.
#[derive(Default)]
pub struct Mark {
    node: NodeId,
    overwritten: usize,
    line: usize,
    /// The lines that had not found their places.
    early: Vec<usize>,
}

impl Mark {
    /// Whether a line must be taken again by whoever goes on from here.
    pub fn lacks(&self, line: usize) -> bool {
        line > self.line || self.early.contains(&line)
    }

    pub fn line(&self) -> usize {
        self.line
    }
}

impl<'a> Shortcut<'a> {
    pub fn new(follower: &Follower<'a>) -> Shortcut<'a> {
        let (protocol, transitions) = (follower.stepper.protocol, &follower.stepper.system.transitions);
        let sources = transitions
            .iter()
            .flat_map(|own| &own.assignments)
            .map(|(variable, value)| (*variable, value))
            .into_group_map();
        let read = reachable(transitions.iter().flat_map(|own| own.guard.variables()), |variable| {
            sources.get(variable).into_iter().flatten().flat_map(|value| value.variables())
        });
        let registers: IndexSet<_, _> = read.into_iter().filter(|variable| variable.position().is_none()).collect();
        let is_compared = |shape: &Shape| matches!(shape, Shape::Text | Shape::Opaque(_));
        let mut identities: FxHashSet<_> = protocol
            .names
            .iter()
            .filter(|name| is_compared(&name.shape))
            .filter_map(|name| name.parts.last().copied())
            .collect();
        for (action, own) in follower
            .stepper
            .graph
            .edges
            .iter()
            .zip(transitions)
            .filter_map(|(edge, own)| Some((&protocol.actions[edge.action()?], own)))
        {
            let compared = action
                .payload
                .iter()
                .zip(action.slots())
                .filter(|(shape, _)| is_compared(shape))
                .filter_map(|(_, slots)| slots.last().copied())
                .collect_vec();
            identities.extend(
                own.assignments
                    .iter()
                    .filter(|(_, value)| value.variable().is_some_and(|slot| compared.contains(&slot)))
                    .map(|(variable, _)| *variable),
            );
        }
        let strings = Strings::new(protocol.literals.iter());
        let payload_size = transitions.iter().map(|own| own.chosen.len()).max().unwrap_or(0);
        let slot = |variable: Variable| {
            variable.position().or_else(|| Some(payload_size + registers.get_index_of(&variable)?))
        };
        let compile = |term: &Term| Compiled::with_stand_ins(term, &slot, &|value| strings.known(&spelt(value)?));
        let commands = transitions.iter().map(|own| {
            let kept = own.assignments.iter().filter_map(|(variable, value)| Some((slot(*variable)?, value)));
            Some(Command {
                guard: compile(&own.guard)?,
                assignments: kept.map(|(slot, value)| Some((slot, compile(value)?))).collect::<Option<_>>()?,
            })
        });
        let reading = |(action, places): &(ActionId, Vec<_>)| {
            let mut slots = 0;
            let item = |(item, shape): (usize, &Shape)| {
                let names = places
                    .iter()
                    .filter_map(|&place: &crate::protocol::MessageId| protocol.messages[place].items[item].name())
                    .map(|name| protocol.names[name].text.clone());
                slots += shape.sorts().len();
                (names.unique().collect(), slots - shape.sorts().len())
            };
            Reading {
                action: *action,
                items: protocol.actions[*action].payload.iter().enumerate().map(item).collect(),
                slots,
            }
        };
        let readings =
            follower.messages.iter().map(|(label, own)| (label.clone(), own.iter().map(reading).collect())).collect();
        let (commands, size, (early, overwritten)) =
            (commands.collect(), payload_size + registers.len(), Default::default());
        Shortcut {
            protocol,
            readings,
            commands,
            registers,
            identities,
            strings,
            payload_size,
            slots: vec![0; size],
            is_set: vec![false; size],
            node: 0,
            early,
            forgotten: 0,
            overwritten,
        }
    }

    /// Takes over from the exact stepper, if it can.
    pub fn resume(&mut self, positions: &[Position]) -> Option<()> {
        let position = positions.iter().exactly_one().ok().filter(|own| own.early.is_empty())?;
        self.strings.keep_only(std::iter::empty());
        self.is_set.fill(false);
        for (register, variable, value) in position
            .values
            .iter()
            .filter_map(|(variable, value)| Some((self.registers.get_index_of(variable)?, variable, value.value()?)))
        {
            let stand_in = || Some(self.strings.number(&spelt(value).filter(|_| self.identities.contains(variable))?));
            self.slots[self.payload_size + register] = small(value).or_else(stand_in)?;
            self.is_set[self.payload_size + register] = true;
        }
        self.node = position.node;
        self.early.clear();
        self.forgotten += self.overwritten.drain(..).len();
        Some(())
    }

    pub fn mark(&self, line: usize) -> Mark {
        Mark {
            node: self.node,
            overwritten: self.forgotten + self.overwritten.len(),
            line,
            early: self.early.iter().map(|own| own.line).collect(),
        }
    }

    /// The oldest line that has not found its place.
    pub fn waiting(&self) -> Option<usize> {
        self.early.front().map(|own| own.line)
    }

    pub fn forget_before(&mut self, mark: &Mark) {
        self.overwritten.drain(..mark.overwritten - std::mem::replace(&mut self.forgotten, mark.overwritten));
        if self.strings.is_crowded() {
            let waiting = self
                .early
                .iter()
                .flat_map(|own| &own.payload)
                .chain(self.overwritten.iter().map(|(_, value, _)| value));
            self.strings.keep_only(self.slots.iter().chain(waiting).copied());
        }
    }

    /// For the exact stepper to go on from.
    pub fn position(&self, mark: &Mark) -> Position {
        let (mut slots, mut is_set) = (self.slots.clone(), self.is_set.clone());
        for &(slot, value, was_set) in self.overwritten.range(mark.overwritten - self.forgotten..).rev() {
            (slots[slot], is_set[slot]) = (value, was_set);
        }
        let held = self.registers.iter().zip(self.payload_size..).filter(|(_, slot)| is_set[*slot]).map(
            |(&variable, slot)| match slots[slot] {
                value if variable.sort() == Sort::Bool => (variable, Term::truth(value != 0)),
                value if self.identities.contains(&variable) => (variable, self.strings.identity(value)),
                value => (variable, Term::integer(value)),
            },
        );
        Position { node: mark.node, values: held.collect(), early: Vec::new() }
    }

    /// After `None` it is of no use until it resumes, but for the positions of earlier marks.
    pub fn take(&mut self, line: usize, record: &Record, follower: &Follower) -> Option<()> {
        let (action, payload) = self.read(record).filter(|_| self.early.len() < EARLY_MESSAGES)?;
        self.early.push_back(Early { line, action, payload });
        for _ in 0..MOST_STEPS_AT_ONCE {
            if !self.advance(follower)? {
                return Some(());
            }
        }
        None
    }

    fn read(&mut self, record: &Record) -> Option<(ActionId, Payload)> {
        let protocol = self.protocol;
        let is_role = |name: &Option<super::record::Word>, role: RoleId| {
            name.as_ref().is_none_or(|name| name.0 == protocol.roles[role])
        };
        let fits = |own: &&Reading| {
            is_role(&record.from, protocol.actions[own.action].from)
                && is_role(&record.to, protocol.actions[own.action].to)
        };
        let (reading, mut given) = (self.readings.get(&*record.label.0)?.iter().filter(fits).exactly_one().ok()?, 0u64);
        let mut payload: Payload = smallvec::smallvec![0; reading.slots];
        for (position, (name, raw)) in record.values.0.iter().enumerate() {
            let named = |name: &super::record::Word| {
                reading.items.iter().positions(|(names, _)| names.iter().any(|own| *own == name.0)).exactly_one().ok()
            };
            let item =
                name.as_ref().map_or(Some(position), named).filter(|&item| item < 64 && given >> item & 1 == 0)?;
            let (slot, raw) = (reading.items.get(item)?.1, raw.get());
            given |= 1 << item;
            match protocol.actions[reading.action].payload[item] {
                Shape::Unit => {}
                Shape::Bool => payload[slot] = raw.parse::<bool>().ok()?.into(),
                // No compiled command reads a real.
                Shape::Real => drop(raw.parse::<f64>().ok().filter(|_| !raw.contains(['e', 'E']))?),
                Shape::Text => {
                    let text = if raw.contains('\\') {
                        Cow::Owned(serde_json::from_str(raw).ok()?)
                    } else {
                        Cow::Borrowed(raw.strip_prefix('"')?.strip_suffix('"')?)
                    };
                    (payload[slot], payload[slot + 1]) =
                        (text.chars().count() as i64, self.strings.number(text.as_bytes()));
                }
                Shape::Opaque(_) => payload[slot] = self.strings.number(super::record::canonical(raw)?.as_bytes()),
                _ => payload[slot] = raw.parse().ok()?,
            }
        }
        let is_whole = reading
            .items
            .iter()
            .enumerate()
            .all(|(item, (names, _))| names.is_empty() || (item < 64 && given >> item & 1 == 1));
        is_whole.then_some((reading.action, payload))
    }

    /// Takes the one edge that is open, and says whether there was one.
    fn advance(&mut self, follower: &Follower) -> Option<bool> {
        let (stepper, mut open) = (&follower.stepper, None);
        let mut can_wait = stepper.graph.leaving(self.node).is_empty();
        for number in stepper.graph.leaving(self.node) {
            let edge = &stepper.graph.edges[number];
            can_wait |= edge.action().is_some();
            let matched = stepper.matching(edge, self.early.iter().map(|own| own.action));
            if matched.is_some() || edge.action().is_none() {
                self.load(matched);
                if self.commands[number].as_ref()?.guard.holds(&self.slots)?
                    && open.replace((number, matched)).is_some()
                {
                    return None;
                }
            }
        }
        let Some((number, matched)) = open else { return can_wait.then_some(false) };
        if can_wait && matched.is_none() {
            return None;
        }
        self.load(matched);
        let assignments = &self.commands[number].as_ref()?.assignments;
        let values: Payload = assignments.iter().map(|(_, value)| value.value(&self.slots)).collect::<Option<_>>()?;
        for (&(slot, _), value) in assignments.iter().zip(values) {
            self.overwritten.push_back((
                slot,
                std::mem::replace(&mut self.slots[slot], value),
                std::mem::replace(&mut self.is_set[slot], true),
            ));
        }
        matched.into_iter().for_each(|number| drop(self.early.remove(number)));
        self.node = stepper.graph.edges[number].to;
        Some(true)
    }

    fn load(&mut self, message: Option<usize>) {
        message.into_iter().for_each(|number| {
            self.slots[..self.early[number].payload.len()].copy_from_slice(&self.early[number].payload)
        });
    }
}
