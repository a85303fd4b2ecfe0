//! Follows one late message, of any that a role can be sent, for as long as it can be in its channel.
//!
//! A location is a node, the state of the role's view, and that message, whose payload is kept in variables. Whether
//! the role can take it for a live one is then an ordinary question for the prover.

use crate::base::limits::{Exceeded, protocol_size};
use crate::engine::graph::{Search, reachable, shortest_path};
use crate::engine::logic::{Term, Valuation, Variable};
use crate::engine::prover::system::{Step, System, Transition};
use crate::engine::prover::{Patience, Prover, Reach, Witness};
use crate::engine::solve::Solver;
use crate::lang::scribble::check::reliance::{history_of, reliances};
use crate::lang::scribble::explain::runs::free_steps;
use crate::lang::scribble::model::command::payload;
use crate::lang::scribble::model::graph::{Edge, EdgeId, Fate, Graph, NodeId, Turn};
use crate::lang::scribble::model::races::flushes;
use crate::lang::scribble::model::view::{Move, View};
use crate::lang::scribble::model::{ActionId, Protocol, RoleId};
use crate::lang::scribble::network::wire::Message;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Location {
    node: NodeId,
    state: usize,
    /// With whether the role has taken a step since. Until it does, to read the message is only to run ahead.
    late: Option<(ActionId, bool)>,
}

/// The role waits for a message like the late one.
#[derive(Clone, Copy)]
pub struct Meeting {
    location: usize,
    pub action: ActionId,
    /// The action that it waits for. That may have other types than the late one, as `r(Int)` has for `r(Nat)`.
    expected: ActionId,
    /// The edge that it would take the late one for.
    pub mistaken: EdgeId,
    /// What it should receive. `None` if it has finished.
    due: Option<EdgeId>,
}

/// A run of the graph.
pub struct Found {
    pub steps: Vec<Step>,
    /// The position of the late message.
    pub late: usize,
}

pub enum Outcome {
    Never,
    Found(Meeting, Found),
    Unknown(Meeting),
}

/// Which runs a tracker has.
#[derive(Clone, Copy, PartialEq)]
pub enum Runs {
    /// Also those in which a message is left in its channel, because a twin may have been read in its place.
    All,
    /// The same, but it follows no message that lies behind a twin of its own.
    FirstOfEachTwin,
    /// Only those that are real whichever twins were read.
    Sure,
}

pub struct Tracker<'a> {
    protocol: &'a Protocol,
    graph: &'a Graph,
    view: &'a View,
    locations: Vec<Location>,
    /// Each edge, between two locations.
    arcs: Vec<(usize, EdgeId, usize)>,
}

/// What a receiver sees of a message before its values.
pub fn heading(protocol: &Protocol, action: ActionId) -> (RoleId, RoleId, &str) {
    let action = &protocol.actions[action];
    (action.from, action.to, &action.label)
}

impl<'a> Tracker<'a> {
    pub fn new(protocol: &'a Protocol, graph: &'a Graph, view: &'a View, runs: Runs) -> Result<Tracker<'a>, Exceeded> {
        let stays = |edge: &Edge, late: ActionId| {
            let is_surely_same = edge.action() == Some(late) && protocol.actions[late].payload.is_empty();
            edge.fate == Fate::Anticipated && (runs != Runs::Sure || is_surely_same)
        };
        let is_kept = |edge: &Edge, late: ActionId| {
            edge.carries(view.role) && (stays(edge, late) || !flushes(protocol, edge, late))
        };
        let is_twin = |edge: &&Edge| runs == Runs::FirstOfEachTwin && edge.fate == Fate::Twin;
        let twins: FxHashSet<ActionId> = graph.edges.iter().filter(is_twin).filter_map(Edge::action).collect();
        let late_action = |edge: &Edge| {
            let is_late = |action| match twins.contains(&action) {
                true => edge.fate == Fate::Twin,
                false => edge.is_dropped() || stays(edge, action),
            };
            edge.action().filter(|&action| is_late(action) && protocol.actions[action].to == view.role)
        };
        let sender = |step: &Move| protocol.actions[step.action].from;
        let moves = || view.states.iter().flat_map(|state| state.moves.iter().map(move |step| (step, state)));
        let expecting = moves().map(|(step, state)| (heading(protocol, step.action), &state.nodes)).into_group_map();
        let with_rivals = moves().filter(|(_, state)| !state.moves.iter().map(sender).all_equal());
        let listening = with_rivals.map(|(step, state)| (sender(step), &state.nodes)).into_group_map();
        // A late message matters only until the last state that waits for one like it, or that may leave it for later.
        let lasting_nodes = |action: ActionId| {
            let earlier = |&node: &NodeId| {
                let entering = graph.entering(node).iter().map(|&edge| &graph.edges[edge]);
                entering.filter(move |edge| is_kept(edge, action)).map(|edge| edge.from)
            };
            let states = expecting
                .get(&heading(protocol, action))
                .into_iter()
                .chain(listening.get(&protocol.actions[action].from))
                .flatten();
            let nodes = reachable(states.flat_map(|nodes| nodes.iter().copied()), earlier);
            (action, nodes.into_iter().collect::<FxHashSet<_>>())
        };
        let lasting: FxHashMap<_, _> = graph.edges.iter().filter_map(late_action).unique().map(lasting_nodes).collect();
        let mut search = Search::new([Location { node: 0, state: 0, late: None }]);
        let mut arcs = Vec::new();
        while let Some((from, Location { node, state, late })) = search.pop() {
            for (id, edge) in
                graph.leaving(node).map(|id| (id, &graph.edges[id])).filter(|(_, edge)| edge.carries(view.role))
            {
                let is_seen = edge.involves(protocol, view.role);
                let Some(state) =
                    edge.action().filter(|_| is_seen).map_or(Some(state), |action| view.after(state, action))
                else {
                    continue;
                };
                let followed = match late {
                    Some((action, has_moved)) => is_kept(edge, action).then_some((action, has_moved || is_seen)),
                    None => late_action(edge).map(|action| (action, is_seen)),
                };
                let followed = followed.filter(|(action, _)| lasting[action].contains(&edge.to)).map(Some);
                for late in followed.into_iter().chain(late.is_none().then_some(None)) {
                    arcs.push((from, id, search.push((), Location { node: edge.to, state, late })));
                }
            }
            Exceeded::unless_within(arcs.len(), protocol_size(), "steps with a late message on its way")?;
        }
        Ok(Tracker { protocol, graph, view, locations: search.into_states().collect(), arcs })
    }

    /// Each state in which the role drops a late message, with its action.
    ///
    /// One of a race that the role has not yet got past may still be live. So the role leaves it in the channel, unless
    /// it holds up a later message and the role can do nothing else.
    pub fn to_be_dropped(&self) -> impl Iterator<Item = (usize, ActionId)> {
        let Tracker { protocol, graph, view, .. } = *self;
        let is_blocked = move |at: &Location, late: ActionId| {
            let is_send = |step: &Move| protocol.actions[step.action].from == view.role;
            let can_send = !graph.is_constrained() && view.states[at.state].moves.iter().any(is_send);
            !can_send && graph.edges_from(at.node).iter().any(|edge| flushes(protocol, edge, late))
        };
        let dropped = move |at: &Location| {
            let (late, has_moved) = at.late?;
            (has_moved || is_blocked(at, late)).then_some((at.state, late))
        };
        self.locations.iter().filter_map(dropped).unique()
    }

    /// A shortest run to the location, for a graph in which values rule out none.
    fn free_run_to(&self, location: usize) -> Reach {
        let leaving = |&from: &usize| {
            let first = self.arcs.partition_point(|arc| arc.0 < from);
            (first..self.arcs.len()).take_while(move |&arc| self.arcs[arc].0 == from).map(|arc| (arc, self.arcs[arc].2))
        };
        let (path, _) = shortest_path(0, leaving, |&at| at == location).expect("every location is reachable");
        Reach::Run(Witness::new(free_steps(&path), Valuation::default()))
    }

    fn meetings(&self) -> Vec<Meeting> {
        let Tracker { protocol, graph, view, .. } = *self;
        let mut meetings = Vec::new();
        for (location, &Location { node, state, late }) in self.locations.iter().enumerate() {
            let Some((action, true)) = late.filter(|_| !graph.is_abandoned(node)) else { continue };
            let finished = view.finished(protocol, graph, state).contains(&node).then_some(None);
            let is_alike = |step: &&Move| heading(protocol, step.action) == heading(protocol, action);
            for step in view.states[state].moves.iter().filter(is_alike) {
                let mistaken = step.as_written(graph).edges[0];
                let is_due = |&edge: &EdgeId| {
                    let edge = &graph.edges[edge];
                    edge.involves(protocol, view.role)
                        && edge.sender(protocol) != Some(view.role)
                        && !edge.is_concurrent_with(protocol, &graph.edges[mistaken])
                };
                let meeting = |due| Meeting { location, action, expected: step.action, mistaken, due };
                meetings.extend(graph.leaving(node).filter(is_due).map(Some).chain(finished).map(meeting));
            }
        }
        meetings
    }

    /// That the role accepts the late message, over the slots of that. `relied_on` has the conditions of its receives.
    fn fit(&self, meeting: Meeting, relied_on: &FxHashMap<EdgeId, Term>) -> Term {
        let Tracker { protocol, graph, view, .. } = *self;
        let moves = view.states[self.locations[meeting.location].state].moves.iter();
        let edges = moves.filter(|step| step.action == meeting.expected).flat_map(|step| step.as_written(graph).edges);
        let condition = |edge| relied_on.get(&edge).cloned().unwrap_or_else(|| graph.edges[edge].restriction());
        let accepted = Term::any(edges.map(condition));
        if meeting.expected == meeting.action {
            return accepted;
        }
        let [late, expected] = [meeting.action, meeting.expected].map(|action| {
            let message = protocol.messages.position(|message| message.action == action);
            Message::of(protocol, message.expect("each action has a message"))
        });
        let Some(read) = expected.reading(&late, &expected.spare_parts()) else { return Term::truth(false) };
        let values = expected.slots().concat().into_iter().zip(read.parts).collect_vec();
        Term::all([accepted.with(&values), read.fits, read.defined])
    }

    /// If what is due is the sender's crash, the edges that send the same action instead. To read the late message is
    /// then as if the sender had taken one of those, and crashed straight after it.
    fn sends_instead_of_crash(&self, meeting: Meeting) -> Vec<EdgeId> {
        let Tracker { protocol, graph, .. } = *self;
        let sender = Some(protocol.actions[meeting.action].from);
        let due = meeting.due.map(|due| &graph.edges[due]);
        let crash = due.filter(|due| due.is_crash(protocol) && due.sender(protocol) == sender);
        let rivals = crash.into_iter().flat_map(|crash| graph.leaving(crash.from));
        let is_same = |edge: &Edge| edge.action() == Some(meeting.action) && !edge.is_dropped();
        rivals.filter(|&edge| meeting.expected == meeting.action && is_same(&graph.edges[edge])).collect()
    }

    /// Asks of each meeting whether the late message can fit, with what is due being the same or else different.
    /// `visit` says whether that has settled the meeting's action.
    fn ask(&self, is_same: bool, solver: &mut Solver, mut visit: impl FnMut(Meeting, Reach) -> bool) {
        let Tracker { protocol, graph, view, .. } = *self;
        let mut meetings = self.meetings();
        let has_types = |meeting: &Meeting| meeting.expected == meeting.action;
        let has_action = |meeting: &Meeting| {
            has_types(meeting) && meeting.due.is_some_and(|due| graph.edges[due].action() == Some(meeting.action))
        };
        let has_values = |meeting: &Meeting| !protocol.actions[meeting.action].payload.is_empty();
        meetings
            .retain(|meeting| if is_same { has_action(meeting) } else { !has_action(meeting) || has_values(meeting) });
        let mut settled = FxHashSet::default();
        if !graph.is_constrained() {
            meetings.retain(|&meeting| self.sends_instead_of_crash(meeting).is_empty());
            // Only two different payloads take a solver.
            for meeting in meetings.extract_if(.., |meeting| is_same || has_types(meeting) && !has_action(meeting)) {
                if !settled.contains(&meeting.action) && visit(meeting, self.free_run_to(meeting.location)) {
                    settled.insert(meeting.action);
                }
            }
        }
        if meetings.is_empty() {
            return;
        }
        let relied_on = reliances(
            protocol,
            graph,
            view,
            &mut Prover::new(solver, || history_of(protocol, graph), protocol.written_invariants()),
        );
        let single = graph.system(protocol);
        let mut kept: FxHashMap<Variable, Variable> = FxHashMap::default();
        let mut keep = |slot: Variable| *kept.entry(slot).or_insert_with(|| Variable::fresh(slot.sort()));
        let transitions = self.arcs.iter().map(|&(from, edge, to)| {
            let mut transition: Transition = single.transitions[edge].moved(from, to);
            if self.locations[from].late.is_none() && self.locations[to].late.is_some() {
                transition
                    .assignments
                    .extend(single.transitions[edge].chosen.iter().map(|&slot| (keep(slot), slot.term())));
            }
            transition
        });
        let system = System::new(self.locations.len(), transitions.collect()).that_may_block();
        let mut prover = Prover::new(solver, || system, protocol.written_invariants()).expecting_copies();
        for meeting in meetings {
            if settled.contains(&meeting.action) {
                continue;
            }
            let slots = payload(&protocol.actions[meeting.action]).0;
            let late = slots.into_iter().map(|slot| (slot, keep(slot).term())).collect_vec();
            let fits = self.fit(meeting, &relied_on.conditions).with(&late);
            let instead = self.sends_instead_of_crash(meeting).into_iter();
            let could_be_sent = Term::any(instead.map(|edge| single.transitions[edge].guard.with(&late)));
            let equalities = late.iter().map(|(slot, kept)| slot.term().equals(kept));
            let same = if has_action(&meeting) { Term::all(equalities) } else { could_be_sent };
            let is_due = meeting.due.map_or(Term::truth(true), |due| single.transitions[due].guard.clone());
            let condition = Term::all([fits, is_due, if is_same { same } else { same.not() }]);
            if visit(meeting, prover.reach(meeting.location, &condition, Patience::Full)) {
                settled.insert(meeting.action);
            }
        }
    }

    /// A run on which the role takes a late message for another.
    pub fn mistake(&self, solver: &mut Solver) -> Outcome {
        let mut outcome = Outcome::Never;
        self.ask(false, solver, |meeting, answer| {
            match answer {
                Reach::Never => {}
                _ if matches!(outcome, Outcome::Found(..)) => {}
                Reach::Run(witness) if let Some(run) = self.run_of_graph(&witness) => {
                    outcome = Outcome::Found(meeting, run)
                }
                _ => outcome = Outcome::Unknown(meeting),
            }
            matches!(outcome, Outcome::Found(..))
        });
        outcome
    }

    /// `None` if the role has yet to learn of another race. The late message may then only make it run ahead.
    fn run_of_graph(&self, witness: &Witness) -> Option<Found> {
        let Tracker { protocol, graph, view, .. } = *self;
        let late = witness.steps.iter().position(|step| self.locations[self.arcs[step.transition].2].late.is_some())?;
        let steps = witness
            .steps
            .iter()
            .map(|step| Step { transition: self.arcs[step.transition].1, ..step.clone() })
            .collect_vec();
        let mut unseen = steps
            .iter()
            .rev()
            .map(|step| &graph.edges[step.transition])
            .take_while(|edge| !edge.involves(protocol, view.role));
        (!unseen.any(|edge| matches!(edge.turn(), Some((_, Turn::Resume))))).then_some(Found { steps, late })
    }

    /// The actions of which a late message may be the twin of a live one.
    pub fn twins(&self, solver: &mut Solver) -> FxHashSet<ActionId> {
        let mut twins = FxHashSet::default();
        self.ask(true, solver, |meeting, answer| !matches!(answer, Reach::Never) && twins.insert(meeting.action));
        twins
    }
}
