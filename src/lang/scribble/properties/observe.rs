//! A protocol as a guarded system, with a position before its first message, after each one, and at its end.
//!
//! The *written* model follows the protocol's graph. The *delayed* model may also hold a message back while
//! later ones that do not wait for it are sent. In `pay(x: Int) from A to B; ship() from C to B;` it can hold
//! `pay`, send `ship`, and then release `pay`. The value of `x` is chosen when `pay` is held, and stays in a
//! register until the release, so formulas do not see it early.
//!
//! A message is sent only if it waits for no held one, so each run is real. Conversely, to follow a real run,
//! advance through the graph only as far as the next message to send, and hold what lies between. So the
//! model has every order, unless it had to refuse a step: see [`Orders`].
//!
//! No role that can send is kept waiting for ever. That is a fairness constraint for each sender in each block.

use super::overtaking::{Behind, can_pass, parties, waits};
use super::soundness::Orders;
use super::{Subject, blocks};
use crate::base::limits::{Exceeded, protocol_size};
use crate::engine::graph::Search;
use crate::engine::logic::{Term, Valuation, Variable};
use crate::engine::prover::system::{Step, System, Transition};
use crate::engine::solve::Solver;
use crate::engine::temporal::formula::Coalition;
use crate::engine::temporal::symbolic::{Observed, Position};
use crate::engine::temporal::{Judged, Judgement, Question, Undecided};
use crate::lang::scribble::model::events::edge_event;
use crate::lang::scribble::model::graph::{Edge, EdgeId, Graph, NodeId, Passage, Turn};
use crate::lang::scribble::model::{ActionId, Item, NameId, Protocol, RoleId, ThreadId};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::time::Instant;

/// The most messages that are held at one time.
const MOST_HELD: usize = 6;
/// Once the model has this many more states than the graph has edges, no more messages are held.
const MOST_EXTRA_STATES: usize = 50_000;
const FEWEST_EDGES_OF_A_HUB: usize = 3;

/// What formulas see in a state.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Visible {
    /// Nothing, as the loop variables are still being given their initial values.
    BeforeStart,
    Nothing,
    Start,
    Message(EdgeId),
    End,
}

/// A location of the model.
#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    node: NodeId,
    /// Whether each watched name has a value.
    is_set: Vec<bool>,
    /// Oldest first.
    held: Vec<EdgeId>,
    visible: Visible,
}

/// What a transition does to a message.
#[derive(Clone, Copy)]
enum Effect {
    None,
    Send(EdgeId),
    Hold(EdgeId),
    /// Sends the held message with this index.
    Release(usize),
}

/// A transition whose locations are not numbered yet.
struct Move {
    transition: Transition,
    effect: Effect,
    target: State,
}

/// A role, as the sender of the messages of one block.
type Sender = (ThreadId, RoleId);

fn sender_of(protocol: &Protocol, edge: &Edge) -> Option<Sender> {
    Some((edge.thread(protocol), edge.sender(protocol)?))
}

/// Whether the states at the node should share their moves, through one hidden state. At the head of a loop with thirty
/// requests, there is a state for each answer, and each would otherwise have thirty moves.
fn is_hub(graph: &Graph, node: NodeId) -> bool {
    graph.entering(node).len().min(graph.leaving(node).len()) >= FEWEST_EDGES_OF_A_HUB
}

/// The loop variables that go back to their earlier values, at the end of an abandoned branch.
pub fn restored_names<'a>(protocol: &'a Protocol, edge: &'a Edge) -> impl Iterator<Item = NameId> + 'a {
    let restored = if matches!(edge.turn(), Some((_, Turn::Resume))) { edge.assignments() } else { &[] };
    let names = restored.iter().filter_map(|(variable, _)| protocol.name_of(*variable));
    names.filter(|&name| protocol.jumps.iter().flat_map(|jump| &jump.updates).any(|update| update.name == name))
}

pub struct Observation<'a> {
    subject: Subject<'a>,
    /// The subject's question, with a fairness constraint for each sender.
    question: Question,
    pub observed: Observed,
    /// For each transition.
    effects: Vec<Effect>,
    pub orders: Orders,
    /// Whether the norm may leave one sender with nothing to send while others go on for ever.
    pub may_silence: bool,
}

struct Builder<'a> {
    subject: Subject<'a>,
    /// The system of the graph, with a transition for each edge.
    system: System,
    /// Empty unless the others could keep a sender waiting for ever.
    senders: IndexSet<Sender>,
    /// Such a loop is left in the end, which is one more fairness constraint.
    has_abandoned_loop: bool,
    /// Where a watched variable is kept: for the held message with some index, or else as the latest that was sent.
    registers: FxHashMap<(Option<usize>, Variable), Variable>,
    /// It falls from `All` to `Bounded` as soon as a step is refused that may be real.
    orders: Orders,
    par_repeats: bool,
    blocks_share_a_channel: bool,
    can_pass: FxHashMap<Behind, bool>,
}

impl<'a> Observation<'a> {
    pub fn written(subject: Subject<'a>, deadline: Instant) -> Result<Observation<'a>, Undecided> {
        Builder::new(subject, Orders::Written).explore(deadline)
    }

    pub fn delayed(subject: Subject<'a>, deadline: Instant) -> Result<Observation<'a>, Undecided> {
        Builder::new(subject, Orders::All).explore(deadline)
    }

    /// A sender whom the norm leaves nothing to send still counts as kept waiting, so the runs that go on
    /// without it are dropped as unfair, though they are real. The real runs then lie between the fair
    /// ones and all, and a formula about single runs is decided if it has the same truth on both.
    fn judge(&self, solver: &mut Solver) -> Result<Judgement<Step>, Undecided> {
        let judgement = self.observed.check(&self.question, solver)?;
        if !self.may_silence {
            return Ok(judgement);
        }
        let on_all_runs = Question { justice: self.subject.question.justice.clone(), ..self.question.clone() };
        let mut formulas = on_all_runs.formulas.clone();
        let operand = formulas.within_coalitions(on_all_runs.root);
        let negation = formulas.not(operand);
        let is_linear = formulas.equivalent_path(operand).is_some() || formulas.equivalent_path(negation).is_some();
        if is_linear && self.observed.check(&on_all_runs, solver)?.truth == judgement.truth {
            return Ok(Judgement { enough: None, ..judgement });
        }
        Err(Undecided::Because("a norm may leave a role with nothing to send while others go on for ever".into()))
    }

    /// The verdict on this model, with its evidence as messages in the order that they are sent.
    pub fn check(&self, solver: &mut Solver) -> Judged {
        let Subject { protocol, runs, .. } = self.subject;
        let mut held = Vec::new();
        let sent_by = |step: Step| {
            let event = |edge: EdgeId| edge_event(protocol, &runs.edges[edge], &step.chosen);
            match self.effects[step.transition] {
                Effect::None => None,
                Effect::Send(edge) => event(edge),
                Effect::Release(index) => Some(held.remove(index)),
                Effect::Hold(edge) => {
                    held.extend(event(edge));
                    None
                }
            }
        };
        Ok(self.judge(solver)?.told(|evidence| evidence.expand(sent_by)))
    }
}

impl<'a> Builder<'a> {
    fn new(subject: Subject<'a>, orders: Orders) -> Builder<'a> {
        let Subject { protocol, graph, runs, .. } = subject;
        let may_hold = orders != Orders::Written;
        let has_forks = graph.edges.iter().any(|edge| matches!(edge.passage, Passage::Parting { .. }));
        let mut senders = IndexSet::new();
        if (may_hold || has_forks || protocol.has_parallel()) && runs.edges.iter().any(Edge::closes_loop) {
            senders.extend(runs.edges.iter().filter_map(|edge| sender_of(protocol, edge)));
        }
        Builder {
            subject,
            system: runs.system(protocol),
            senders,
            has_abandoned_loop: runs.edges.iter().any(|edge| edge.closes_loop() && runs.is_abandoned(edge.to)),
            registers: FxHashMap::default(),
            orders,
            par_repeats: may_hold && blocks::repeats(protocol, runs),
            blocks_share_a_channel: may_hold && blocks::share_a_channel(protocol),
            can_pass: FxHashMap::default(),
        }
    }

    fn explore(mut self, deadline: Instant) -> Result<Observation<'a>, Undecided> {
        let subject = self.subject;
        let unset = vec![false; subject.watched.values.len()];
        let start = State { node: 0, is_set: unset.clone(), held: Vec::new(), visible: Visible::BeforeStart };
        let mut search = Search::new([start]);
        let mut transitions = Vec::new();
        let mut effects = Vec::new();
        let mut positions = Vec::new();
        while let Some((from, state)) = search.pop() {
            Exceeded::unless_within(from, protocol_size(), "states in the runs of a protocol")?;
            if from.is_multiple_of(256) {
                Undecided::unless_before(deadline)?;
            }
            positions.push(self.position(&state));
            let has_room = state.held.len() < MOST_HELD && from <= MOST_EXTRA_STATES + subject.runs.edges.len();
            for Move { transition, effect, target } in self.moves(&state) {
                if matches!(effect, Effect::Hold(_)) && !has_room {
                    self.orders = Orders::Bounded;
                    continue;
                }
                transitions.push(Transition { from, to: search.push((), target), ..transition });
                effects.push(effect);
            }
        }

        // Each sender adds an atom, which `position` has filled in: that the sender is not being kept waiting.
        let mut question = subject.question.clone();
        let added = self.senders.len() + usize::from(self.has_abandoned_loop);
        if !question.is_invariant {
            question.justice.extend(question.atoms.len()..question.atoms.len() + added);
        }
        question.atoms.resize(question.atoms.len() + added, Term::truth(true));
        let once_stuck = self.atoms(None, false, true, &unset);
        let mut halted = once_stuck.iter().map(|atom| Valuation::default().satisfies(atom)).collect_vec();
        halted.resize(question.atoms.len(), true);
        let observed = Observed {
            system: System::new(positions.len(), transitions),
            positions,
            halted,
            written_invariants: subject.protocol.written_invariants(),
            has_one_start: true,
            may_diverge: false,
        };
        Ok(Observation { subject, question, observed, effects, orders: self.orders, may_silence: self.may_silence() })
    }

    /// Whether, at some node, the norm may forbid all that one of the senders can send next.
    fn may_silence(&self) -> bool {
        let Subject { protocol, runs, question, watched, .. } = self.subject;
        let Some(norm) = question.norm.filter(|_| !self.senders.is_empty()) else { return false };
        let is_allowed =
            |edge: &Edge| question.atoms[norm].with(&watched.after(edge.action(), false, false)).is_false();
        (0..runs.nodes()).any(|node| {
            let sends = runs.edges_from(node).iter().filter_map(|edge| Some((sender_of(protocol, edge)?, edge)));
            sends.into_group_map().values().any(|edges| !edges.iter().any(|edge| is_allowed(edge)))
        })
    }

    /// The variable that keeps a watched one for a held message, or for `None` its latest value that was sent.
    fn register(&mut self, held: Option<usize>, watched: Variable) -> Variable {
        if self.orders == Orders::Written && !self.subject.protocol.has_races() && !self.subject.protocol.has_crashes()
        {
            return watched;
        }
        *self.registers.entry((held, watched)).or_insert_with(|| Variable::fresh(watched.sort()))
    }

    /// The question's atoms over the system's variables, just after a message or after none.
    fn atoms(&mut self, action: Option<ActionId>, has_ended: bool, is_stuck: bool, is_set: &[bool]) -> Vec<Term> {
        let watched = self.subject.watched;
        let mut known = watched.after(action, has_ended, is_stuck);
        for (name, &is_set) in watched.values.iter().zip(is_set) {
            known.push((name.is_set, Term::truth(is_set)));
            known.extend(name.parts.iter().map(|&part| (part, self.register(None, part).term())));
        }
        Term::each_with(self.subject.question.atoms.iter().cloned(), &known)
    }

    fn position(&mut self, state: &State) -> Option<Position> {
        let Subject { protocol, runs, .. } = self.subject;
        let latest = match state.visible {
            Visible::BeforeStart | Visible::Nothing => return None,
            Visible::Message(edge) => Some(&runs.edges[edge]),
            Visible::Start | Visible::End => None,
        };
        let mut atoms = self.atoms(latest.and_then(Edge::action), state.visible == Visible::End, false, &state.is_set);
        let mut node = state.node;
        while let Some(edge) = self.lone_silent_edge(node) {
            node = runs.edges[edge].to;
        }
        // A sender is served if it has just sent, or has nothing to send.
        let latest_sender = latest.and_then(|edge| sender_of(protocol, edge));
        for &sender in &self.senders {
            let mut due = runs.leaving(node).chain(state.held.iter().copied());
            let is_waiting = due.any(|edge| sender_of(protocol, &runs.edges[edge]) == Some(sender));
            atoms.push(Term::truth(latest_sender == Some(sender) || !is_waiting));
        }
        atoms.extend(self.has_abandoned_loop.then(|| Term::truth(!latest.is_some_and(|edge| edge.is_abandoned))));
        Some(Position { atoms, movers: latest_sender.map_or(0, |(_, role)| Coalition::unbounded_shl(1, role.raw())) })
    }

    /// The only edge that leaves the node, if it has no message.
    fn lone_silent_edge(&self, node: NodeId) -> Option<EdgeId> {
        let runs = self.subject.runs;
        runs.leaving(node).exactly_one().ok().filter(|&edge| runs.edges[edge].action().is_none())
    }

    fn moves(&mut self, state: &State) -> Vec<Move> {
        let runs = self.subject.runs;
        let only = |visible| {
            let target = State { visible, ..state.clone() };
            vec![Move { transition: Transition::plain(0, 0), effect: Effect::None, target }]
        };
        if state.visible == Visible::BeforeStart && self.lone_silent_edge(state.node).is_none() {
            return only(Visible::Start);
        } else if runs.leaving(state.node).is_empty() && state.held.is_empty() {
            return only(Visible::End);
        } else if matches!(state.visible, Visible::Message(_)) && is_hub(runs, state.node) {
            return only(Visible::Nothing);
        }
        let mut moves = Vec::new();
        for (index, &edge) in state.held.iter().enumerate() {
            if self.can_be_sent(edge, &state.held[..index]) {
                moves.push(self.release(state, index));
            }
        }
        for edge in runs.leaving(state.node) {
            if self.can_be_sent(edge, &state.held) {
                moves.push(self.send(state, edge));
            }
            if self.orders != Orders::Written && self.can_be_overtaken(edge, &state.held) {
                moves.push(self.hold(state, edge));
            }
        }
        moves
    }

    /// Whether the edge waits for none of these earlier messages.
    fn can_be_sent(&mut self, edge: EdgeId, held: &[EdgeId]) -> bool {
        let Subject { protocol, runs, .. } = self.subject;
        let edge = &runs.edges[edge];
        let Some(action) = edge.action() else { return true };
        let mut waits_for_other_block = false;
        for earlier in held.iter().map(|&earlier| &runs.edges[earlier]) {
            if waits(protocol, action, &parties(protocol, [earlier])) {
                if !edge.is_concurrent_with(protocol, earlier) {
                    return false;
                }
                waits_for_other_block = true;
            }
        }
        // A role's blocks do not wait for each other, unless the held message is from an earlier round or is in
        // the way on a shared channel. The state does not record either, so the step is refused to be safe.
        if waits_for_other_block && (self.par_repeats || self.blocks_share_a_channel) {
            self.orders = Orders::Bounded;
            return false;
        }
        true
    }

    /// Whether it is worth holding the edge's message: some later one can overtake it, and the held ones before it.
    fn can_be_overtaken(&mut self, edge: EdgeId, held: &[EdgeId]) -> bool {
        let Subject { protocol, runs, .. } = self.subject;
        let edge = &runs.edges[edge];
        if edge.action().is_none() {
            return false;
        }
        let held = held.iter().map(|&earlier| &runs.edges[earlier]);
        let before = held.filter(|earlier| !edge.is_concurrent_with(protocol, earlier));
        // A message of another block counts too, if it can be from a later round.
        let block = if self.par_repeats { blocks::outermost() } else { edge.thread(protocol) };
        let behind = (edge.to, parties(protocol, before.chain([edge])), block);
        *self.can_pass.entry(behind.clone()).or_insert_with(|| can_pass(protocol, runs, [behind], |_| true))
    }

    fn send(&mut self, state: &State, edge: EdgeId) -> Move {
        let taken = &self.subject.runs.edges[edge];
        let (visible, effect) = match taken.action() {
            Some(_) => (Visible::Message(edge), Effect::Send(edge)),
            None if state.visible == Visible::BeforeStart => (Visible::BeforeStart, Effect::None),
            None => (Visible::Nothing, Effect::None),
        };
        let mut target = State { node: taken.to, visible, ..state.clone() };
        for name in self.settings(edge).into_keys() {
            target.is_set[name] = true;
        }
        Move { transition: self.recording(edge, None), effect, target }
    }

    fn hold(&mut self, state: &State, edge: EdgeId) -> Move {
        let mut target = State { node: self.subject.runs.edges[edge].to, visible: Visible::Nothing, ..state.clone() };
        target.held.push(edge);
        Move { transition: self.recording(edge, Some(state.held.len())), effect: Effect::Hold(edge), target }
    }

    /// The released message's values become the latest, and those of the messages behind it move up by one.
    fn release(&mut self, state: &State, released: usize) -> Move {
        let mut transition = Transition::plain(0, 0);
        let mut target = State { visible: Visible::Message(state.held[released]), ..state.clone() };
        for (index, &edge) in state.held.iter().enumerate().skip(released) {
            for name in self.settings(edge).into_keys() {
                target.is_set[name] |= index == released;
                for &part in &self.subject.watched.values[name].parts {
                    let destination = self.register((index > released).then(|| index - 1), part);
                    let source = self.register(Some(index), part);
                    transition.assignments.push((destination, source.term()));
                }
            }
        }
        target.held.remove(released);
        Move { transition, effect: Effect::Release(released), target }
    }

    /// An edge's transition, which also copies the watched values that it sets to their registers.
    fn recording(&mut self, edge: EdgeId, held: Option<usize>) -> Transition {
        let mut transition = self.system.transitions[edge].clone();
        for (name, values) in self.settings(edge) {
            for (&part, value) in self.subject.watched.values[name].parts.iter().zip(values) {
                let register = self.register(held, part);
                transition.assignments.retain(|(variable, _)| *variable != register);
                transition.assignments.push((register, value));
            }
        }
        transition
    }

    /// The index of each watched name that an edge sets, with the new values of its parts.
    fn settings(&self, edge: EdgeId) -> IndexMap<usize, Vec<Term>> {
        let Subject { protocol, runs, watched, .. } = self.subject;
        let edge = &runs.edges[edge];
        let index_of = |name: NameId| watched.values.iter().position(|watched| watched.names.contains(&name));
        let mut settings = IndexMap::new();
        // `continue L [i + 1];`
        for update in edge.jumps().flat_map(|jump| &protocol.jumps[jump].updates) {
            let Some(index) = index_of(update.name) else { continue };
            let parts = protocol.names[update.name].parts.iter();
            settings.insert(index, parts.map(|&part| edge.assigned(part).cloned().unwrap_or(part.term())).collect());
        }
        for name in restored_names(protocol, edge) {
            let values =
                protocol.names[name].parts.iter().map(|&part| edge.assigned(part).cloned().unwrap_or(part.term()));
            settings.extend(index_of(name).map(|index| (index, values.collect())));
        }
        // `m(x: Int) from A to B;`
        for message in edge.messages() {
            for (item, slots) in protocol.messages[message].items.iter().zip(protocol.action_of(message).slots()) {
                if let Item::Declared(name) = item
                    && let Some(index) = index_of(*name)
                {
                    settings.insert(index, slots.iter().map(|slot| slot.term()).collect());
                }
            }
        }
        settings
    }
}
