//! Lays out the self-composition as one guarded system.
//!
//! Between two of the role's messages, the first copy takes all its hidden steps, and then the second does. Hidden
//! steps of different copies commute, so this order loses no pair of runs. One round is:
//!
//! ```text
//! Resuming(First) → Hidden(First)… → Resuming(Second) → Hidden(Second)… → Ready → Matching → Resuming(First)
//! ```
//!
//! Only the copy that is moving has its node in the location. The other's node waits in a variable, which keeps the
//! product linear in the size of the role's view.

use super::{Origin, Ready, SelfComposition, Side, Variables};
use crate::base::limits::protocol_size;
use crate::engine::graph::Search;
use crate::engine::logic::{Sort, Term, Variable};
use crate::engine::prover::Memory;
use crate::engine::prover::system::{Location, System, Transition};
use crate::lang::scribble::check::Checker;
use crate::lang::scribble::model::Protocol;
use crate::lang::scribble::model::graph::{EdgeId, Graph, NodeId};
use crate::lang::scribble::model::view::View;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A location of the product. The first field of each is a state of the role's view.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Phase {
    Start,
    /// This copy is about to take its hidden steps, from the node in its variable.
    Resuming(usize, Side),
    /// This copy is taking its hidden steps, and is at this node.
    Hidden(usize, Side, NodeId),
    /// Both copies are at nodes where the role acts, or has finished.
    Ready(usize),
    /// The first copy has made the move with this number, and the second must match it.
    Matching(usize, usize),
}

/// A transition that does nothing yet. [`Builder::add`] gives it its target.
fn leaving(from: Location) -> Transition {
    Transition::plain(from, 0)
}

pub(super) struct Builder<'a> {
    protocol: &'a Protocol,
    graph: &'a Graph,
    view: &'a View,
    /// The guarded system of one copy.
    single: Rc<System>,
    /// What is already proved of one copy at the head of each loop. As guards, these save proving it again.
    invariants: FxHashMap<NodeId, Vec<Term>>,
    /// For each state, the nodes that a move into it can lead to.
    entries: Vec<Vec<NodeId>>,
    variables: Variables,
    search: Search<Phase, ()>,
    transitions: Vec<Transition>,
    origins: Vec<Option<Origin>>,
}

impl<'a> Builder<'a> {
    pub(super) fn new<'checker: 'a>(checker: &mut Checker<'checker>, view: &'a View) -> Builder<'a> {
        let mut entries = vec![Vec::new(); view.states.len()];
        entries[0].push(0);
        for step in view.states.iter().flat_map(|state| &state.moves) {
            entries[step.target].extend(step.edges.iter().map(|&edge| checker.graph.edges[edge].to));
        }
        Builder {
            protocol: checker.protocol,
            graph: checker.graph,
            view,
            single: checker.prover.system.clone(),
            invariants: checker.prover.loop_invariants(),
            entries: entries.into_iter().map(|nodes| nodes.into_iter().sorted().dedup().collect()).collect(),
            variables: Variables {
                nodes: [Variable::fresh(Sort::Int), Variable::fresh(Sort::Int)],
                second: IndexMap::new(),
                sent: FxHashMap::default(),
            },
            search: Search::new([Phase::Start]),
            transitions: Vec::new(),
            origins: Vec::new(),
        }
    }

    /// `None` if the product is too large.
    pub(super) fn build(mut self) -> Option<SelfComposition> {
        let mut ready = FxHashMap::default();
        while let Some((from, phase)) = self.search.pop() {
            match phase {
                Phase::Start => {
                    let assignments = [Side::First, Side::Second].map(|side| self.variables.moving_to(side, 0)).into();
                    self.add(Transition { assignments, ..leaving(from) }, Phase::Resuming(0, Side::First), None);
                }
                Phase::Resuming(state, side) => self.resume(from, state, side),
                Phase::Hidden(state, side, node) => self.take_hidden_steps(from, state, side, node),
                Phase::Ready(state) => {
                    ready.insert(state, Ready { location: from, nodes: self.view.states[state].nodes.len() });
                    for number in 0..self.view.states[state].moves.len() {
                        self.move_first_copy(from, state, number);
                    }
                }
                Phase::Matching(state, number) => self.move_second_copy(from, state, number),
            }
            if self.transitions.len() > protocol_size() {
                return None;
            }
        }
        // No variable is read before it is set. So the copies may as well start equal, and can then be proved to stay so.
        let copies = self.variables.second.iter().map(|(first, &second)| (second, first.term()));
        self.transitions[0].assignments.extend(copies);
        let memory = Memory::new(self.likely_invariants()).with_labels(self.variables.nodes.into());
        // A pair of runs that cannot match the next message just stops, which is no deadlock of the protocol.
        let system = Rc::new(System::new(self.search.count(), self.transitions).that_may_block());
        Some(SelfComposition { system, memory, variables: self.variables, ready, origins: self.origins })
    }

    /// Guesses for the prover, which proves each before it uses it: the copies agree on their nodes and on each
    /// variable, and each copy keeps the written invariants.
    fn likely_invariants(&mut self) -> Vec<Term> {
        let written = self.protocol.written_invariants();
        let of_second = written.iter().map(|invariant| self.variables.read(Side::Second, invariant)).collect_vec();
        let pairs = self.variables.second.iter().map(|(&first, &second)| [first, second]);
        let agreements =
            [self.variables.nodes].into_iter().chain(pairs).map(|[first, second]| first.term().equals(&second.term()));
        agreements.chain(written).chain(of_second).collect()
    }

    fn add(&mut self, transition: Transition, to: Phase, origin: Option<Origin>) {
        self.transitions.push(Transition { to: self.search.push((), to), ..transition });
        self.origins.push(origin);
    }

    /// An edge as one copy takes it.
    fn edge(&mut self, from: Location, side: Side, edge: EdgeId) -> Transition {
        let original = &self.single.transitions[edge];
        let variables = &mut self.variables;
        let guard = variables.read(side, &original.guard);
        let assign =
            |(variable, value): &(Variable, Term)| (variables.of(side, *variable), variables.read(side, value));
        let assignments = original.assignments.iter().map(assign).collect();
        Transition { chosen: original.chosen.clone(), guard, assignments, ..leaving(from) }
    }

    /// Moves the copy's node from its variable into the location.
    fn resume(&mut self, from: Location, state: usize, side: Side) {
        for node in self.entries[state].clone() {
            let guard = self.variables.is_at(side, node, self.entries[state].len());
            self.add(Transition { guard, ..leaving(from) }, Phase::Hidden(state, side, node), None);
        }
    }

    fn take_hidden_steps(&mut self, from: Location, state: usize, side: Side, node: NodeId) {
        let Builder { protocol, graph, view, .. } = *self;
        let invariant = Term::all(self.invariants.get(&node).into_iter().flatten().cloned());
        let invariant = self.variables.read(side, &invariant);
        // The copy may stop at any node of the state, and hand over.
        if view.states[state].nodes.binary_search(&node).is_ok() {
            let next = if side == Side::First { Phase::Resuming(state, Side::Second) } else { Phase::Ready(state) };
            let assignments = vec![self.variables.moving_to(side, node)];
            self.add(Transition { guard: invariant.clone(), assignments, ..leaving(from) }, next, None);
            // Once the role has finished, further hidden steps can tell nothing about it.
            let has_finished = !graph.edges_from(node).iter().any(|edge| edge.involves(protocol, view.role));
            if has_finished {
                return;
            }
        }
        for edge in graph.leaving(node).filter(|&edge| graph.edges[edge].is_hidden_from(protocol, view.role)) {
            let mut transition = self.edge(from, side, edge);
            transition.guard = invariant.and(&transition.guard);
            self.add(transition, Phase::Hidden(state, side, graph.edges[edge].to), Some(Origin::Edge(side, edge)));
        }
    }

    /// An edge of the role as one copy takes it. Also pairs each slot with the variable that keeps what the first copy
    /// sent in it.
    fn visible_edge(
        &mut self,
        from: Location,
        side: Side,
        state: usize,
        edge: EdgeId,
    ) -> (Transition, Vec<[Variable; 2]>) {
        let mut transition = self.edge(from, side, edge);
        let edge = &self.graph.edges[edge];
        let is_here = self.variables.is_at(side, edge.from, self.view.states[state].nodes.len());
        transition.guard = is_here.and(&transition.guard);
        transition.assignments.push(self.variables.moving_to(side, edge.to));
        let mut slots = Vec::new();
        for &slot in &transition.chosen {
            let sent = *self.variables.sent.entry(slot).or_insert_with(|| Variable::fresh(slot.sort()));
            slots.push([slot, sent]);
        }
        (transition, slots)
    }

    /// The first copy takes any edge of the move, and its payload is kept for the second.
    fn move_first_copy(&mut self, from: Location, state: usize, number: usize) {
        for &edge in &self.view.states[state].moves[number].edges {
            let (mut transition, slots) = self.visible_edge(from, Side::First, state, edge);
            transition.assignments.extend(slots.into_iter().map(|[slot, sent]| (sent, slot.term())));
            self.add(transition, Phase::Matching(state, number), Some(Origin::Edge(Side::First, edge)));
        }
    }

    /// The second copy takes any edge of the same move, with the payload that the first copy chose.
    fn move_second_copy(&mut self, from: Location, state: usize, number: usize) {
        let step = &self.view.states[state].moves[number];
        for &edge in &step.edges {
            let (transition, slots) = self.visible_edge(from, Side::Second, state, edge);
            let payload = slots.into_iter().map(|[slot, sent]| (slot, sent.term())).collect_vec();
            let transition = Transition {
                chosen: Vec::new(),
                guard: transition.guard.with(&payload),
                assignments: transition.assignments.iter().map(|(set, value)| (*set, value.with(&payload))).collect(),
                ..transition
            };
            self.add(transition, Phase::Resuming(step.target, Side::First), Some(Origin::Matching(edge)));
        }
    }
}
