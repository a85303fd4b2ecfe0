//! Follows a protocol one message at a time, in any order in which its roles can send.
//!
//! This is an on-the-fly subset construction: the stepper keeps every [`Position`] that the messages
//! so far can lead to. A message may be *early*, that is, sent before messages that are written ahead
//! of it (see [`asynchrony`]). It then waits in the position until the path reaches its edge.
//!
//! ```text
//! a() from A to B; c() from C to D;
//! ```
//!
//! After `c`, the position is still the first node, with `c` early. After `a` it is the end.
//!
//! An early message is accepted only if a look-ahead finds a path on which it has an edge and its
//! sender is not blocked. A guard over values that are yet to be sent is taken to be satisfiable, and
//! is evaluated once the path gets there. So a message is never refused wrongly.
//!
//! No run shows the value of `let secret<A>: Int;`. It stays symbolic, with what [`Secrets`] knows of it.

mod copies;

use super::asynchrony::{self, Progress};
use super::graph::{Edge, EdgeId, Graph, NodeId};
use super::machine::table::TableGraph;
use super::overtaking::{Blocks, Due};
use super::secrets::Secrets;
use super::{ActionId, Protocol, RoleSet};
use crate::base::limits::{EARLY_MESSAGES, Exceeded, TRACE_STATES};
use crate::engine::graph::{Search, reachable};
use crate::engine::logic::{Term, Value, Variable};
use crate::engine::prover::system::{System, Transition};
use copies::Copies;
pub use copies::LiveCopies;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

/// A look-ahead round a loop with a counter would never end. After this many visits to a node it forgets the values
/// that change, which over-approximates. [`Stepper::is_confirmed`] tells whether a run rests on that.
const EXACT_VISITS: usize = 64;
/// The size of the exact look-ahead that confirms a run. It is made only once, at the run's end, so it can be larger.
const CONFIRMATION_STATES: usize = 20_000;

/// A message with the terms in its slots. They are constants unless the message is only being tried.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sent {
    pub action: ActionId,
    pub slots: Vec<Term>,
}

/// A variable that is absent has no known value.
pub type Values = BTreeMap<Variable, Term>;

/// One way to read the messages so far.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Position {
    pub node: NodeId,
    pub values: Values,
    /// The messages whose edges are yet to be reached, oldest first.
    pub early: Vec<Sent>,
    /// Those of them that have to be in a later block of the `par` that the node is in.
    pub due: Due,
    /// What the messages so far say of the picked values, which are the variables in `values`.
    pub learnt: Term,
}

/// An edge whose guard was false, with the values before it and the slots of its message.
pub struct Obstacle {
    pub edge: EdgeId,
    pub values: Values,
    pub slots: Vec<Term>,
}

/// A state of the search for the edges of the early messages.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Lookahead {
    position: Position,
    /// The roles of the unsent messages that the path has passed.
    blocked: RoleSet,
    /// Once the newest message is matched: its edge, and the condition on its symbolic slots.
    newest: Option<(EdgeId, Term)>,
}

pub struct Stepper<'a> {
    pub protocol: &'a Protocol,
    pub graph: &'a Graph,
    pub system: System,
    pub blocks: Blocks<'a>,
    /// For each node, the variables that may yet be read.
    live: OnceCell<Vec<FxHashSet<Variable>>>,
    /// The guard of each edge before the caller added to it. Only this is asked of a message that is yet to be sent.
    pub written_guards: Vec<Term>,
    /// Those of the caller, in a protocol that spawns.
    pub positions: Vec<Position>,
    pub copies: Copies,
    /// Collects the false guards while a refusal is being explained, and is `None` otherwise.
    obstacles: RefCell<Option<Vec<Obstacle>>>,
    /// `None` if no role picks a value.
    pub secrets: Option<Secrets>,
    /// Set if the graph is one role's table. The steps of one role come in order, so no message is then early.
    pub table: Option<&'a TableGraph>,
}

impl<'a> Stepper<'a> {
    /// The graph must have no fork. `instrument` may add to each edge's guard and assignments, and `start` has the
    /// first values of the variables that it brings in.
    pub fn new(
        protocol: &'a Protocol,
        graph: &'a Graph,
        table: Option<&'a TableGraph>,
        start: &Values,
        mut instrument: impl FnMut(EdgeId, &mut Transition),
    ) -> Result<Stepper<'a>, Exceeded> {
        let mut system = graph.system_of_runs(protocol);
        let written_guards = system.transitions.iter().map(|transition| transition.guard.clone()).collect();
        for (edge, transition) in system.transitions.iter_mut().enumerate() {
            instrument(edge, transition);
        }
        let mut stepper = Stepper {
            protocol,
            graph,
            system,
            blocks: Blocks::new(protocol),
            live: OnceCell::new(),
            written_guards,
            positions: Vec::new(),
            copies: Copies::default(),
            obstacles: RefCell::default(),
            secrets: protocol.has_picks().then(Secrets::default),
            table,
        };
        stepper.positions = stepper.closure([Position::start(start)])?;
        Ok(stepper)
    }

    /// Takes a message that may be any of these, and gives the index of the first that the protocol allows.
    pub fn step_any(&mut self, readings: &[Sent]) -> Result<Option<usize>, Exceeded> {
        let mut next = Vec::new();
        let mut first_allowed = None;
        for (index, sent) in readings.iter().enumerate() {
            for position in self.closure(self.positions.iter().map(|position| position.with(sent)))? {
                if position.early.is_empty() || !self.ways_ahead(&position).is_empty() {
                    next.push(position);
                    first_allowed.get_or_insert(index);
                }
            }
        }
        let most_early = next.iter().map(|position| position.early.len()).max().unwrap_or(0);
        Exceeded::unless_within(most_early, EARLY_MESSAGES, "messages ahead of their places")?;
        Exceeded::unless_within(next.len(), TRACE_STATES, "states that the events so far can lead to")?;
        if first_allowed.is_some() {
            self.positions = if readings.len() > 1 { next.into_iter().unique().collect() } else { next };
        }
        Ok(first_allowed)
    }

    /// The edges along which the message could be sent now, each with its condition on the symbolic slots.
    pub fn ways(&self, sent: &Sent) -> Vec<(EdgeId, Term)> {
        self.positions_for(sent).into_iter().flat_map(|position| self.ways_ahead(&position.with(sent))).collect()
    }

    /// The edges that the early message with this index may turn out to stand for.
    pub fn edges_of_early(&self, position: &Position, index: usize) -> Vec<EdgeId> {
        // Leaving out the later messages makes this one the newest, and rules out no path.
        let mut up_to_it = position.clone();
        up_to_it.early.truncate(index + 1);
        up_to_it.due = Due::default();
        self.ways_ahead(&up_to_it).into_iter().map(|(edge, _)| edge).collect()
    }

    /// The edges whose guards are false when the message is tried.
    pub fn obstacles(&self, sent: &Sent) -> Vec<Obstacle> {
        self.obstacles_from(self.positions_for(sent).into_iter().map(|position| position.with(sent)))
    }

    /// The edges whose guards are false before any message.
    pub fn obstacles_at_start(&self, values: &Values) -> Vec<Obstacle> {
        self.obstacles_from([Position::start(values)])
    }

    fn obstacles_from(&self, starts: impl IntoIterator<Item = Position>) -> Vec<Obstacle> {
        self.obstacles.replace(Some(Vec::new()));
        for position in self.closure(starts).unwrap_or_default() {
            self.ways_ahead(&position);
        }
        self.obstacles.take().unwrap_or_default()
    }

    pub fn has_finished(&self) -> bool {
        self.position_sets().flatten().all(|position| self.graph.leaving(position.node).is_empty())
    }

    pub fn may_have_finished(&self) -> bool {
        self.position_sets().all(|positions| self.may_be_over(positions))
    }

    /// Whether the role whose table this is may stop here, though it has steps left.
    fn may_end_at(&self, position: &Position) -> bool {
        let known = |ending: &Term| ending.substitute(&mut |variable| position.values.get(&variable).cloned());
        self.table.is_some_and(|table| !known(&table.endings[position.node]).is_false())
    }

    /// Whether a look-ahead that forgets no value finds an edge for every early message.
    pub fn is_confirmed(&self) -> bool {
        self.confirms(&self.positions)
    }

    fn confirms(&self, positions: &[Position]) -> bool {
        let mut search = Search::new(positions.iter().map(|position| self.start_lookahead(position)));
        while let Some((number, state)) = search.pop() {
            if state.position.early.is_empty() {
                return true;
            }
            if number < CONFIRMATION_STATES && Value::keep_traceable(state.position.values.values()).is_ok() {
                for next in self.graph.leaving(state.position.node).filter_map(|edge| self.look_past(&state, edge)) {
                    search.push((), next);
                }
            }
        }
        false
    }

    /// The guard of an edge with these slots, and the values after it.
    fn evaluate(&self, edge: EdgeId, values: &Values, sent: Option<&Sent>) -> (Term, Values) {
        let transition = &self.system.transitions[edge];
        let slots = sent.map_or(&[][..], |sent| &sent.slots);
        let mut unknowns = FxHashMap::default();
        let mut read = |term: &Term| {
            term.substitute(&mut |variable| {
                let known = variable.position().map_or(values.get(&variable), |position| slots.get(position));
                let unknown = || unknowns.entry(variable).or_insert_with(|| Variable::fresh(variable.sort())).term();
                Some(known.cloned().unwrap_or_else(unknown))
            })
        };
        let is_unsent = sent.is_none() && self.graph.edges[edge].sent_action(self.protocol).is_some();
        let guard = read(if is_unsent { &self.written_guards[edge] } else { &transition.guard });
        if guard.is_false() && !is_unsent {
            self.note_obstacle(edge, values, sent);
        }
        let mut after = values.clone();
        for (variable, value) in &transition.assignments {
            let value = read(value);
            if value.value().is_some() || self.secrets.is_some() {
                after.insert(*variable, value);
            } else {
                after.remove(variable);
            }
        }
        (guard, after)
    }

    fn note_obstacle(&self, edge: EdgeId, values: &Values, sent: Option<&Sent>) {
        if let Some(obstacles) = self.obstacles.borrow_mut().as_mut() {
            obstacles.push(Obstacle {
                edge,
                values: values.clone(),
                slots: sent.map(|sent| sent.slots.clone()).unwrap_or_default(),
            });
        }
    }

    /// The position after an edge, unless its guard is false for every value that may have been picked.
    fn advance(&self, position: &Position, edge: EdgeId, matched: Option<usize>) -> Result<Option<Position>, Exceeded> {
        let Some((early, due)) = self.early_after(position, edge, matched) else { return Ok(None) };
        let sent = matched.map(|index| &position.early[index]);
        let (guard, values) = self.evaluate(edge, &position.values, sent);
        guard.check_evaluated()?;
        let learnt = self.learn(position, &guard, &values);
        if learnt.is_none() && !guard.is_false() {
            self.note_obstacle(edge, &position.values, sent);
        }
        Ok(learnt.map(|learnt| Position { node: self.graph.edges[edge].to, values, early, due, learnt }))
    }

    /// The messages that are still early after an edge. `None` if one of them was due before it.
    fn early_after(&self, position: &Position, edge: EdgeId, matched: Option<usize>) -> Option<(Vec<Sent>, Due)> {
        let actions = position.early.iter().map(|sent| sent.action);
        let due = self.blocks.after(position.due.clone(), &self.graph.edges[edge], actions, matched)?;
        let mut early = position.early.clone();
        matched.map(|index| early.remove(index));
        Some((early, due))
    }

    /// What is known of the picked values after a step with this guard. `None` if the step cannot be taken.
    fn learn(&self, position: &Position, guard: &Term, values: &Values) -> Option<Term> {
        match &self.secrets {
            _ if guard.is_false() => None,
            Some(secrets) => secrets.learn(&position.learnt, guard, values),
            None => Some(position.learnt.clone()),
        }
    }

    fn matching(&self, edge: &Edge, early: &[Sent]) -> Option<usize> {
        self.blocks.matching(edge, early.iter().map(|sent| sent.action))
    }

    /// Follows silent edges and those of early messages, to the positions that need another message or are ends.
    fn closure(&self, starts: impl IntoIterator<Item = Position>) -> Result<Vec<Position>, Exceeded> {
        let mut search = Search::new(starts);
        let mut resting = Vec::new();
        while let Some((_, position)) = search.pop() {
            Exceeded::unless_within(search.count(), TRACE_STATES, "states that the events so far can lead to")?;
            Value::keep_traceable(position.values.values())?;
            let mut has_matched = false;
            let mut can_wait = self.graph.leaving(position.node).is_empty() || self.may_end_at(&position);
            for id in self.graph.leaving(position.node) {
                let edge = &self.graph.edges[id];
                let is_sent = edge.sent_action(self.protocol).is_some();
                can_wait |= is_sent;
                let matched = self.matching(edge, &position.early);
                if matched.is_none() && is_sent {
                    continue;
                }
                if let Some(next) = self.advance(&position, id, matched)? {
                    has_matched |= matched.is_some();
                    search.push((), next);
                }
            }
            if can_wait && !has_matched {
                resting.push(position);
            }
        }
        Ok(resting)
    }

    /// Whether the edge leaves a loop that the action's sender has no part in. Such a sender goes on even if
    /// the values keep the loop going for ever.
    fn exits_loop_passed_over(&self, exit: &Edge, action: ActionId) -> bool {
        let is_independent = |edge: &&Edge| !asynchrony::must_follow(self.protocol, action, edge);
        let successors = |&node: &NodeId| self.graph.edges_from(node).iter().filter(is_independent).map(|edge| edge.to);
        let returns = |starts: Vec<NodeId>| reachable(starts, successors).contains(&exit.from);
        !returns(vec![exit.to]) && returns(successors(&exit.from).collect())
    }

    fn start_lookahead(&self, position: &Position) -> Lookahead {
        Lookahead { position: position.clone(), blocked: asynchrony::nobody_blocked(self.protocol), newest: None }
    }

    /// Takes one edge in a look-ahead, unless the early messages cannot have been sent on such a path.
    fn look_past(&self, state: &Lookahead, id: EdgeId) -> Option<Lookahead> {
        let edge = &self.graph.edges[id];
        let matched = self.matching(edge, &state.position.early);
        let is_newest = state.newest.is_none() && matched == Some(state.position.early.len() - 1);
        if self.table.is_some() && matched.is_none() {
            return None;
        }
        let (early, due) = self.early_after(&state.position, id, matched)?;
        let sent = matched.map(|index| &state.position.early[index]);
        let (guard, values) = self.evaluate(id, &state.position.values, sent);
        let learnt = self.learn(&state.position, &guard, &values);
        if learnt.is_none() && (sent.is_some() || !self.exits_loop_passed_over(edge, early[0].action)) {
            return None;
        }
        let learnt = learnt.unwrap_or_else(|| state.position.learnt.clone());
        let mut blocked = state.blocked.clone();
        if edge.sent_action(self.protocol).is_some() && sent.is_none() {
            asynchrony::hold_back(self.protocol, edge, &mut blocked);
        }
        let is_held_up = |sent: &Sent| {
            asynchrony::progress(self.protocol, sent.action, &blocked) != Progress::Done
                && self.blocks.later_with(sent.action, edge).is_none()
        };
        if early.iter().any(is_held_up) {
            return None;
        }
        // Whichever early message this edge would hold up is now due in a later block, where the edge has no say.
        if self.blocks.contain(edge) {
            blocked.remove_range(..self.protocol.roles.len());
        }
        let newest = match sent {
            Some(sent) if is_newest => Some((id, sent.condition_on_slots(&guard, &state.position))),
            _ => state.newest.clone(),
        };
        Some(Lookahead { position: Position { node: edge.to, values, early, due, learnt }, blocked, newest })
    }

    /// Looks for paths on which each early message has an edge, past messages that are yet to be sent.
    /// Gives the edge of the newest on each, with its condition on the symbolic slots.
    fn ways_ahead(&self, position: &Position) -> Vec<(EdgeId, Term)> {
        let ends = self.look_ahead(position, |state| state.position.early.is_empty());
        ends.into_iter().filter_map(|state| state.newest).unique().collect()
    }

    fn live_variables(&self) -> Vec<FxHashSet<Variable>> {
        self.system.live_variables().into_iter().map(FxHashSet::from_iter).collect()
    }

    /// The first state on each path of the look-ahead that is far enough.
    fn look_ahead(&self, position: &Position, is_far_enough: impl Fn(&Lookahead) -> bool) -> Vec<Lookahead> {
        let mut search = Search::new([self.start_lookahead(position)]);
        let mut ends = Vec::new();
        let mut visits = FxHashMap::default();
        while let Some((_, state)) = search.pop() {
            if is_far_enough(&state) {
                ends.push(state);
                continue;
            }
            let Position { node, early, .. } = &state.position;
            let visits: &mut usize = visits.entry((*node, early.len(), state.blocked.clone())).or_default();
            *visits += 1;
            for edge in self.graph.leaving(*node) {
                let Some(mut next) = self.look_past(&state, edge) else { continue };
                // The branches of each block leave other values behind, and their combinations are many.
                if self.blocks.contain(&self.graph.edges[edge]) {
                    let live = &self.live.get_or_init(|| self.live_variables())[next.position.node];
                    next.position.values.retain(|variable, _| *visits <= EXACT_VISITS && live.contains(variable));
                }
                if *visits > EXACT_VISITS {
                    next.position.learnt = Term::truth(true);
                    for (variable, _) in self.graph.edges[edge].assignments() {
                        next.position.values.remove(variable);
                    }
                }
                search.push((), next);
            }
        }
        ends
    }
}

impl Sent {
    /// The conjuncts of a guard that mention nothing but this message's symbolic slots and the picked values.
    fn condition_on_slots(&self, guard: &Term, position: &Position) -> Term {
        let picked = position.values.values().flat_map(Term::variables);
        let symbolic = self.slots.iter().filter_map(Term::variable).chain(picked).collect_vec();
        let is_on_slots = |conjunct: &Term| !conjunct.mentions(|variable| !symbolic.contains(&variable));
        Term::all(guard.conjuncts().into_iter().filter(is_on_slots)).and(&position.learnt)
    }
}

impl Position {
    pub fn start(values: &Values) -> Position {
        Position { node: 0, values: values.clone(), early: Vec::new(), due: Due::default(), learnt: Term::truth(true) }
    }

    fn with(&self, sent: &Sent) -> Position {
        let mut position = self.clone();
        position.early.push(sent.clone());
        position
    }
}
