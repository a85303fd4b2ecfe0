//! Follows a protocol on machine integers, for as long as there is one way on.
//!
//! It only ever accepts. Whatever it cannot take, it takes back, for the exact stepper to judge.

use super::follower::Follower;
use super::record::Record;
use crate::explore::reachable;
use crate::logic::compiled::{Compiled, small};
use crate::logic::{Sort, Term, Value, Variable};
use crate::protocol::graph::NodeId;
use crate::protocol::stepper::Position;
use crate::protocol::{ActionId, Protocol, RoleId, Shape};
use indexmap::IndexSet;
use itertools::Itertools;
use num_bigint::{BigInt, Sign};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::borrow::Cow;

/// Strings that no variable holds are forgotten once there are so many.
const MOST_STRINGS: usize = 1_024;
const MOST_SILENT_STEPS: usize = 1_000;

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
    /// A string too long to be its own identity goes by its place here, counted down from -1. Literals come first.
    strings: IndexSet<Box<[u8]>, FxBuildHasher>,
    payload_size: usize,
    slots: Vec<i64>,
    is_set: Vec<bool>,
    node: NodeId,
    early: Vec<(ActionId, Payload)>,
    /// Where it stood when no message was waiting for its place, and what has been overwritten since.
    settled_at: NodeId,
    overwritten: Vec<(usize, i64, bool)>,
}

fn spelt(identity: &Value) -> Option<Vec<u8>> {
    if let Value::Int(number) = identity { Some(number.to_bytes_be().1.split_off(1)) } else { None }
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
        let strings: IndexSet<Box<[u8]>, _> = protocol.literals.iter().map(|text| text.as_bytes().into()).collect();
        let payload_size = transitions.iter().map(|own| own.chosen.len()).max().unwrap_or(0);
        let slot = |variable: Variable| {
            variable.position().or_else(|| Some(payload_size + registers.get_index_of(&variable)?))
        };
        let compile = |term: &Term| {
            Compiled::with_stand_ins(term, &slot, &|value| Some(-1 - strings.get_index_of(&*spelt(value)?)? as i64))
        };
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
            settled_at: 0,
            overwritten,
        }
    }

    fn identity(strings: &mut IndexSet<Box<[u8]>, FxBuildHasher>, bytes: &[u8]) -> i64 {
        match bytes.len() {
            0 => 0,
            1..=7 => bytes.iter().fold(1, |number, &byte| number << 8 | i64::from(byte)),
            _ => -1 - strings.get_index_of(bytes).unwrap_or_else(|| strings.insert_full(bytes.into()).0) as i64,
        }
    }

    /// Takes over from the exact stepper, if it can.
    pub fn resume(&mut self, positions: &[Position]) -> Option<()> {
        let position = positions.iter().exactly_one().ok().filter(|own| own.early.is_empty())?;
        self.strings.truncate(self.protocol.literals.len());
        self.is_set.fill(false);
        for (register, variable, value) in position
            .values
            .iter()
            .filter_map(|(variable, value)| Some((self.registers.get_index_of(variable)?, variable, value.value()?)))
        {
            let stand_in = || {
                Some(Shortcut::identity(
                    &mut self.strings,
                    &spelt(value).filter(|_| self.identities.contains(variable))?,
                ))
            };
            self.slots[self.payload_size + register] = small(value).or_else(stand_in)?;
            self.is_set[self.payload_size + register] = true;
        }
        (self.node, self.settled_at) = (position.node, position.node);
        Some(())
    }

    /// Goes back to where no message was waiting.
    pub fn rewind(&mut self) -> Position {
        for (slot, value, is_set) in self.overwritten.drain(..).rev() {
            (self.slots[slot], self.is_set[slot]) = (value, is_set);
        }
        self.early.clear();
        let held = self.registers.iter().zip(self.payload_size..).filter(|(_, slot)| self.is_set[*slot]).map(
            |(&variable, slot)| {
                let value = match self.slots[slot] {
                    value if variable.sort() == Sort::Bool => Term::truth(value != 0),
                    value @ ..0 if self.identities.contains(&variable) => Term::integer(BigInt::from_bytes_be(
                        Sign::Plus,
                        &[&[1], &*self.strings[(-1 - value) as usize]].concat(),
                    )),
                    value => Term::integer(value),
                };
                (variable, value)
            },
        );
        Position { node: self.settled_at, values: held.collect(), early: Vec::new() }
    }

    /// Whether every message so far has found its place. `None` if it must be rewound.
    pub fn take(&mut self, record: &Record, follower: &Follower) -> Option<bool> {
        let message = self.read(record, follower)?;
        self.early.push(message);
        for _ in 0..MOST_SILENT_STEPS {
            if !self.advance(follower)? {
                if self.early.is_empty() {
                    self.settled_at = self.node;
                    self.overwritten.clear();
                    if self.strings.len() > MOST_STRINGS + self.protocol.literals.len() + 2 * self.identities.len() {
                        let position = self.rewind();
                        self.resume(&[position])?;
                    }
                }
                return Some(self.early.is_empty());
            }
        }
        None
    }

    fn read(&mut self, record: &Record, follower: &Follower) -> Option<(ActionId, Payload)> {
        let (protocol, graph) = (self.protocol, follower.stepper.graph);
        let is_role = |name: &Option<super::record::Word>, role: RoleId| {
            name.as_ref().is_none_or(|name| name.0 == protocol.roles[role])
        };
        let fits = |own: &&Reading| {
            is_role(&record.from, protocol.actions[own.action].from)
                && is_role(&record.to, protocol.actions[own.action].to)
        };
        let reading = self.readings.get(&*record.label.0)?.iter().filter(fits).exactly_one().or_else(|several| {
            let is_next = |own: &&Reading| {
                self.early.is_empty()
                    && graph.edges_from(self.node).iter().any(|edge| edge.action() == Some(own.action))
            };
            several.filter(is_next).exactly_one().map_err(drop)
        });
        let (reading, mut given) = (reading.ok()?, 0u64);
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
                        (text.chars().count() as i64, Shortcut::identity(&mut self.strings, text.as_bytes()));
                }
                Shape::Opaque(_) => {
                    payload[slot] = Shortcut::identity(&mut self.strings, super::record::canonical(raw)?.as_bytes())
                }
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
            let matched = stepper.matching(edge, self.early.iter().map(|(action, _)| *action));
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
            self.overwritten.push((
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
        message
            .into_iter()
            .for_each(|number| self.slots[..self.early[number].1.len()].copy_from_slice(&self.early[number].1));
    }
}
