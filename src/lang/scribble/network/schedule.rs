//! The channels between some machines, and which machines move next.
//!
//! What a machine can do is changed by another only when a message comes into an empty channel that it listens to. So a
//! *group* that has each of its members' awaited senders cannot be disturbed from outside, and any such group will do.
//! The one that is picked receives if it can, and otherwise sends what is awaited. That keeps the channels short.

use super::endpoint::{Act, Endpoint, State, Step};
use super::wire::Message;
use crate::engine::graph::reachable;
use crate::engine::logic::types::Converted;
use crate::engine::logic::{Term, Variable};
use crate::engine::solve::Solver;
use fixedbitset::FixedBitSet;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

/// Far above the slots of any payload.
const FIRST_SPARE: usize = 1 << 24;

/// Machines, by their positions in the network.
pub type Members = SmallVec<[usize; 2]>;

/// Where the machines are and what is in flight, without the values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Configuration {
    pub states: Box<[u32]>,
    /// Channels and messages: by channel, and then oldest first.
    pub in_flight: Vec<(u32, u32)>,
    /// The channel of each message for the machine that reads in the order of sending, oldest first.
    arrivals: Vec<u32>,
}

impl Configuration {
    /// Where the channel's messages are in `in_flight`.
    pub fn queue(&self, channel: u32) -> Range<usize> {
        let start = self.in_flight.partition_point(|&(other, _)| other < channel);
        start..start + self.in_flight[start..].partition_point(|&(other, _)| other == channel)
    }

    pub fn head(&self, channel: u32) -> Option<u32> {
        self.in_flight[self.queue(channel)].first().map(|&(_, message)| message)
    }
}

#[derive(Default)]
pub struct Channel {
    pub sender: Option<usize>,
    pub receiver: Option<usize>,
    /// How many sends and receives on it are written.
    pub steps: usize,
}

/// What the network knows of a step. The channel and the message mean nothing for one that is taken alone.
#[derive(Clone, Copy, Default)]
pub struct Port {
    pub channel: u32,
    pub message: u32,
    /// Whether it is not a receive, and can be taken whatever came before.
    pub is_free: bool,
}

pub struct Ports {
    /// One for each step of a state.
    pub of_steps: Vec<Port>,
    pub listens: SmallVec<[u32; 2]>,
    pub writes: SmallVec<[u32; 2]>,
}

/// One step that a machine can take in a configuration, values aside.
#[derive(Clone, Copy)]
pub struct Move {
    pub machine: usize,
    /// Among those of its state.
    pub step: usize,
}

/// Whether a receive takes a message that it can read, as far as their conditions on the payload tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Welcome {
    Always,
    Never,
    ForSomeValues,
}

type Readings = FxHashMap<(u32, u32), Option<Rc<Converted>>>;

pub struct Network<'a> {
    pub endpoints: &'a [&'a Endpoint],
    /// By the names of the sender and the receiver.
    pub channels: IndexMap<(Rc<str>, Rc<str>), Channel, FxBuildHasher>,
    /// Each with the part of its step's condition that is about nothing but its payload.
    pub messages: IndexSet<(Rc<Message>, Term), FxBuildHasher>,
    /// The machine that plays several roles, if it ever listens to two channels. It takes the message that was sent
    /// first: were `a` to A and then `b` to B read the other way round, it would follow the wrong branch.
    reads_in_order: Option<usize>,
    /// The machines that have parts.
    pub with_parts: Vec<usize>,
    /// By machine and state.
    ports: Vec<Vec<Ports>>,
    /// By the message that is expected and the one that is sent.
    readings: RefCell<Readings>,
    /// By the same two messages.
    welcomes: RefCell<FxHashMap<(u32, u32), Welcome>>,
    /// By channel, the states of its sender from which it can still send there.
    states_before_writing: RefCell<FxHashMap<u32, FixedBitSet>>,
    next_spare: Cell<usize>,
}

pub fn is_on_payload(condition: &Term) -> bool {
    !condition.mentions(|read| read.position().is_none())
}

impl<'a> Network<'a> {
    pub fn new(endpoints: &'a [&'a Endpoint], solver: &mut Solver) -> Network<'a> {
        let (channels, messages, reads_in_order, ports, readings, welcomes) = Default::default();
        let next_spare = Cell::new(FIRST_SPARE);
        let has_parts = |endpoint: &&Endpoint| endpoint.states.iter().any(|state| state.parts().next().is_some());
        let with_parts = endpoints.iter().positions(has_parts).collect();
        let mut network = Network {
            endpoints,
            channels,
            messages,
            reads_in_order,
            with_parts,
            ports,
            readings,
            welcomes,
            states_before_writing: RefCell::default(),
            next_spare,
        };
        for (machine, endpoint) in endpoints.iter().enumerate() {
            let ports = endpoint.states.iter().map(|state| network.connect(machine, state, solver)).collect();
            network.ports.push(ports);
        }
        // A role that never uses a channel is still at one end of it.
        let players: FxHashMap<_, _> = endpoints.iter().map(|endpoint| endpoint.role.clone()).zip(0..).collect();
        let player = |role: &Rc<str>| players.get(&Some(role.clone())).or(players.get(&None)).copied();
        let is_torn = |&machine: &usize| network.ports[machine].iter().any(|ports| ports.listens.len() > 1);
        network.reads_in_order = players.get(&None).copied().filter(is_torn);
        for ((from, to), channel) in &mut network.channels {
            channel.sender = channel.sender.or(player(from));
            channel.receiver = channel.receiver.or(player(to));
        }
        network
    }

    fn connect(&mut self, machine: usize, state: &State, solver: &mut Solver) -> Ports {
        let mut ports = Ports { of_steps: Vec::new(), listens: SmallVec::new(), writes: SmallVec::new() };
        for step in &state.steps {
            let is_free = step.act != Act::Receive
                && (step.condition.is_true()
                    || (is_on_payload(&step.condition) && solver.is_satisfiable(&step.allowed())));
            let mut port = Port { is_free, ..Port::default() };
            if let Some(message) = step.message.as_ref().filter(|_| step.act != Act::Alone) {
                let entry = self.channels.entry((message.from.clone(), message.to.clone()));
                port.channel = entry.index() as u32;
                let on_payload = Term::all(step.condition.conjuncts().into_iter().filter(is_on_payload));
                port.message = self.messages.insert_full((message.clone(), on_payload)).0 as u32;
                let channel = entry.or_default();
                let (end, used) = match step.act {
                    Act::Send => (&mut channel.sender, &mut ports.writes),
                    _ => (&mut channel.receiver, &mut ports.listens),
                };
                *end = Some(machine);
                used.extend((!used.contains(&port.channel)).then_some(port.channel));
                channel.steps += 1;
            }
            ports.of_steps.push(port);
        }
        ports
    }

    pub fn start(&self) -> Configuration {
        Configuration { states: vec![0; self.endpoints.len()].into(), in_flight: Vec::new(), arrivals: Vec::new() }
    }

    pub fn invariants(&self) -> Vec<Term> {
        self.endpoints.iter().flat_map(|endpoint| endpoint.invariants.iter().cloned()).collect()
    }

    pub fn state(&self, now: &Configuration, machine: usize) -> &'a State {
        &self.endpoints[machine].states[now.states[machine] as usize]
    }

    pub fn ports(&self, now: &Configuration, machine: usize) -> &Ports {
        &self.ports[machine][now.states[machine] as usize]
    }

    pub fn step(&self, now: &Configuration, Move { machine, step }: Move) -> (&'a Step, Port) {
        (&self.state(now, machine).steps[step], self.ports(now, machine).of_steps[step])
    }

    pub fn channel(&self, channel: u32) -> &Channel {
        &self.channels[channel as usize]
    }

    /// What a receive makes of the message at the head of its channel. `None` if there is none that it can read.
    pub fn reading(&self, now: &Configuration, receive: Port) -> Option<Rc<Converted>> {
        let head = now.head(receive.channel)?;
        let [expected, sent] = [receive.message, head].map(|message| &self.messages[message as usize].0);
        if !expected.has_heading_of(sent) {
            return None;
        }
        let read = || {
            let spare =
                |slot: Term| Variable::numbered(self.next_spare.replace(self.next_spare.get() + 1), slot.sort());
            let spares = expected.payload().into_iter().map(spare).map(Variable::term).collect_vec();
            expected.reading(sent, &spares).map(Rc::new)
        };
        self.readings.borrow_mut().entry((receive.message, head)).or_insert_with(read).clone()
    }

    /// For a receive that can read the message at the head of its channel.
    pub fn welcome(&self, now: &Configuration, receive: Port, solver: &mut Solver) -> Welcome {
        let head = now.head(receive.channel).expect("there is a message to read");
        *self.welcomes.borrow_mut().entry((receive.message, head)).or_insert_with(|| {
            let reading = self.reading(now, receive).expect("it can be read");
            let [(expected, assumed), (sent, promised)] = [receive.message, head].map(|id| &self.messages[id as usize]);
            let received = expected.slots().into_iter().flatten().zip(reading.parts.iter().cloned()).collect_vec();
            let is_taken = reading.fits.and(&assumed.with(&received));
            let is_sent = || Term::all([sent.admits(&sent.payload()), promised.clone(), reading.defined.clone()]);
            if is_taken.is_true() || is_taken == *promised || solver.refutes(&is_sent().and(&is_taken.not())) {
                Welcome::Always
            } else if solver.refutes(&is_sent().and(&is_taken)) {
                Welcome::Never
            } else {
                Welcome::ForSomeValues
            }
        })
    }

    /// For the machine that reads in order, the channel with the oldest message that it can read.
    fn next_to_read(&self, now: &Configuration, machine: usize) -> Option<u32> {
        self.reads_in_order.filter(|&reader| reader == machine)?;
        let steps = || self.state(now, machine).steps.iter().zip(&self.ports(now, machine).of_steps);
        now.arrivals.iter().copied().unique().find(|&channel| {
            steps().any(|(step, &port)| {
                step.act == Act::Receive && port.channel == channel && self.reading(now, port).is_some()
            })
        })
    }

    /// Whether the receive would have to convert the message at the head of its channel, and another has its very types.
    /// So `m(Int)` and `m(Real)` stay two messages, as in a global protocol.
    fn has_better_reader(&self, now: &Configuration, machine: usize, receive: Port) -> bool {
        let sent = &self.messages[now.head(receive.channel).expect("there is a message to read") as usize].0;
        let is_exact = |expected: &Message| expected.has_heading_of(sent) && expected.has_types_of(sent);
        let mut receives = self.state(now, machine).steps.iter().filter(|step| step.act == Act::Receive);
        !is_exact(&self.messages[receive.message as usize].0)
            && receives.any(|step| step.message.as_deref().is_some_and(is_exact))
    }

    pub fn moves(&self, now: &Configuration, machine: usize) -> impl Iterator<Item = Move> {
        let steps = self.state(now, machine).steps.iter().zip(&self.ports(now, machine).of_steps);
        let next = self.next_to_read(now, machine);
        let can_read = move |port: Port| {
            next.is_none_or(|next| next == port.channel)
                && self.reading(now, port).is_some()
                && !self.has_better_reader(now, machine, port)
        };
        let possible = steps.positions(move |(step, &port)| step.act != Act::Receive || can_read(port));
        possible.map(move |step| Move { machine, step })
    }

    pub fn after(&self, now: &Configuration, taken: Move) -> Configuration {
        let (step, port) = self.step(now, taken);
        let mut next = now.clone();
        next.states[taken.machine] = step.to as u32;
        match step.act {
            Act::Alone if self.state(&next, taken.machine).has_crashed => {
                next.in_flight.retain(|&(channel, _)| self.channel(channel).receiver != Some(taken.machine));
                return next;
            }
            Act::Send if self.has_crashed(now, port.channel) => return next,
            Act::Send => next.in_flight.insert(now.queue(port.channel).end, (port.channel, port.message)),
            Act::Receive if self.messages[port.message as usize].0.is_notice() => return next,
            Act::Receive => _ = next.in_flight.remove(now.queue(port.channel).start),
            Act::Alone => return next,
        }
        if self.reads_in_order.is_some() && self.channel(port.channel).receiver == self.reads_in_order {
            match now.arrivals.iter().position(|&channel| step.act == Act::Receive && channel == port.channel) {
                Some(read) => _ = next.arrivals.remove(read),
                None => next.arrivals.push(port.channel),
            }
        }
        next
    }

    /// Whether the receiver of the channel has crashed.
    fn has_crashed(&self, now: &Configuration, channel: u32) -> bool {
        self.channel(channel).receiver.is_some_and(|receiver| self.state(now, receiver).has_crashed)
    }

    /// Whether the channel has a message, other than the notice of a crash.
    pub fn has_unread(&self, now: &Configuration, channel: u32) -> bool {
        now.head(channel).is_some_and(|head| !self.messages[head as usize].0.is_notice())
    }

    /// The channels that have messages for the machine.
    pub fn inbox(&self, now: &Configuration, machine: usize) -> impl Iterator<Item = u32> {
        let channels = now.in_flight.iter().map(|&(channel, _)| channel).dedup();
        channels
            .filter(move |&channel| self.channel(channel).receiver == Some(machine) && self.has_unread(now, channel))
    }

    /// Whether it would be wrong for the machine never to move again.
    pub fn has_work(&self, now: &Configuration, machine: usize) -> bool {
        !self.state(now, machine).is_final || self.inbox(now, machine).next().is_some()
    }

    /// The senders of the empty channels that the machine listens to.
    fn awaited(&self, now: &Configuration, machine: usize) -> impl Iterator<Item = usize> {
        let is_served = self.next_to_read(now, machine).is_some();
        let empty =
            self.ports(now, machine).listens.iter().filter(move |&&channel| !is_served && now.head(channel).is_none());
        // A sender that will never write to the channel again cannot disturb a machine that has other things to do.
        let Ports { listens, writes, .. } = self.ports(now, machine);
        let has_other_move = move || !writes.is_empty() || listens.iter().any(|&channel| now.head(channel).is_some());
        empty.filter_map(move |&channel| {
            self.channel(channel).sender.filter(|&sender| !has_other_move() || self.may_yet_write(now, sender, channel))
        })
    }

    fn may_yet_write(&self, now: &Configuration, sender: usize, channel: u32) -> bool {
        let mut known = self.states_before_writing.borrow_mut();
        let before = known.entry(channel).or_insert_with(|| {
            let states = self.endpoints[sender].states.iter().enumerate();
            let sources =
                states.flat_map(|(from, state)| state.steps.iter().map(move |step| (step.to, from))).into_group_map();
            let writing = self.ports[sender].iter().positions(|ports| ports.writes.contains(&channel));
            reachable(writing, |state| sources.get(state).into_iter().flatten().copied()).into_iter().collect()
        });
        before.contains(now.states[sender] as usize)
    }

    /// Whether nothing that the others do can change what the machine can do next.
    pub fn is_undisturbed(&self, now: &Configuration, machine: usize) -> bool {
        self.awaited(now, machine).next().is_none()
    }

    /// The machine, with all those that it waits for, at once or through others.
    pub fn group(&self, now: &Configuration, machine: usize) -> Members {
        self.group_without(now, machine, |_| false).expect("no member is refused")
    }

    fn group_without(
        &self,
        now: &Configuration,
        machine: usize,
        is_refused: impl Fn(usize) -> bool,
    ) -> Option<Members> {
        let mut members: Members = smallvec![machine];
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            for sender in self.awaited(now, member) {
                if is_refused(sender) {
                    return None;
                }
                members.extend((!members.contains(&sender)).then_some(sender));
            }
            next += 1;
        }
        Some(members)
    }

    /// The longest channel that the machine may send to, and whether no one waits for any of its sends.
    fn cost_of_sending(&self, now: &Configuration, machine: usize) -> (usize, bool) {
        let writes = &self.ports(now, machine).writes;
        let is_awaited = |&channel: &u32| {
            self.channel(channel).receiver.is_some_and(|receiver| self.ports(now, receiver).listens.contains(&channel))
        };
        let longest = writes.iter().map(|&channel| now.queue(channel).len()).max();
        (longest.unwrap_or(0), !writes.is_empty() && !writes.iter().any(is_awaited))
    }

    /// The group to move next, or `None` if all have finished. Ties go to the machine that is first in `order`.
    pub fn next_group(&self, now: &Configuration, order: &[usize]) -> Option<Members> {
        let is_ready = |machine: usize| self.is_undisturbed(now, machine) && self.has_work(now, machine);
        let mut awaited_sender = None;
        for &machine in order.iter().filter(|&&machine| is_ready(machine)) {
            if self.ports(now, machine).writes.is_empty() {
                return Some(smallvec![machine]);
            }
            awaited_sender =
                awaited_sender.or_else(|| (self.cost_of_sending(now, machine) == (0, false)).then_some(machine));
        }
        if let Some(machine) = awaited_sender {
            return Some(smallvec![machine]);
        }
        // A group with a ready member is no better than that member alone.
        let working = order.iter().filter(|&&machine| self.has_work(now, machine));
        let groups = working.filter_map(|&machine| self.group_without(now, machine, is_ready));
        groups.min_by_key(|members| {
            (members.iter().map(|&member| self.cost_of_sending(now, member)).max(), members.len())
        })
    }
}
