//! Follows a run of a protocol for `trace`, `monitor` and `test`, and says why a message is not allowed.
//!
//! A [`Follower`] is a [`Stepper`] with what those commands add to it: messages as users write them (`reading`),
//! `//@` invariants (`invariants`), reasons for a refusal (`objection`), and warnings about what could not be
//! checked (`unchecked`).

mod invariants;
pub mod message_text;
mod objection;
pub mod prepare;
pub mod random_values;
mod reading;
pub mod record;
mod rules;
mod unchecked;

use crate::base::diagnostic::{Code, Diagnostic, listing};
use crate::engine::logic::types::Notation;
use crate::engine::logic::{Term, Value, Variable};
use crate::engine::prover::system::Transition;
use crate::lang::scribble::model::events::bare_event;
use crate::lang::scribble::model::graph::{Edge, EdgeId, Graph};
use crate::lang::scribble::model::machine::table::TableGraph;
use crate::lang::scribble::model::stepper::{LiveCopies, Position, Sent, Stepper, Values};
use crate::lang::scribble::model::{ActionId, MessageId, NameId, Protocol};
use index_vec::IndexVec;
use invariants::{Claims, Observer};
use itertools::Itertools;
use message_text::MessageText;
use record::Record;
use rules::is_defined;
use rustc_hash::{FxHashMap, FxHashSet};
use std::mem::take;
use unchecked::Unevaluable;

/// A refusal lists no more of the expected messages than this.
const MOST_EXPECTED: usize = 8;

pub struct Follower<'a> {
    pub stepper: Stepper<'a>,
    /// The actions by label, each with the messages in the source that have it. Those give names to its items.
    pub by_label: FxHashMap<String, Vec<(ActionId, Vec<MessageId>)>>,
    pub observer: Observer<'a>,
    /// The step that each message takes on arrival, whether or not it is early.
    pub arrivals: IndexVec<ActionId, Transition>,
    /// The registers that those steps read and set.
    pub latest: Values,
    pub unevaluable: Unevaluable,
    /// Whether some message has been early.
    pub is_reordered: bool,
    /// Whether a message could have been any of several, so that `latest` is a guess.
    is_ambiguous: bool,
    /// The warning for the first field of a payload that the protocol does not have.
    pub extra_field: Option<Diagnostic>,
    initial_positions: Vec<Position>,
    initial_latest: Values,
}

/// Where one run stands.
pub struct Suspended {
    positions: Vec<Position>,
    copies: LiveCopies,
    latest: Values,
}

/// The term with the variables and slots replaced whose values are known.
pub fn evaluate(term: &Term, values: &Values, slots: &[Term]) -> Term {
    term.substitute(&mut |variable| variable.position().map_or(values.get(&variable), |slot| slots.get(slot)).cloned())
}

impl<'a> Follower<'a> {
    /// `Err` is a limit, or a fault that every run has before its first message.
    pub fn new(protocol: &'a Protocol, graph: &'a Graph, claims: &'a Claims) -> Result<Follower<'a>, Box<Diagnostic>> {
        let unevaluable = Unevaluable::new(protocol, graph).map_err(|limit| limit.at(protocol.span))?;
        Follower::along(protocol, graph, None, claims, unevaluable)
    }

    /// Follows what one role sends and receives.
    pub fn of_role(
        protocol: &'a Protocol,
        table: &'a TableGraph,
        claims: &'a Claims,
    ) -> Result<Follower<'a>, Box<Diagnostic>> {
        Follower::along(protocol, &table.graph, Some(table), claims, Unevaluable::default())
    }

    fn along(
        protocol: &'a Protocol,
        graph: &'a Graph,
        table: Option<&'a TableGraph>,
        claims: &'a Claims,
        unevaluable: Unevaluable,
    ) -> Result<Follower<'a>, Box<Diagnostic>> {
        let messages = graph
            .edges
            .iter()
            .filter(|edge| edge.sent_action(protocol).is_some() && !protocol.spawning.is_twin(edge))
            .flat_map(|edge| edge.messages());
        // A role's machine has one of several identical messages, whose fields may have other names.
        let own: FxHashSet<ActionId> = graph.edges.iter().filter_map(Edge::action).collect();
        let identical = protocol.messages.indices().filter(|&id| own.contains(&protocol.messages[id].action));
        let is_named = |&id: &MessageId| {
            let action = protocol.messages[id].action;
            table.is_some() && !protocol.is_pick(action) && protocol.spawning.roles_of_copy(action).is_none()
        };
        let messages = messages.chain(identical.filter(is_named)).unique();
        let by_action = messages.into_group_map_by(|&message| protocol.messages[message].action);
        let by_label =
            by_action.into_iter().sorted().into_group_map_by(|(action, _)| bare_event(protocol, *action).label);
        let observer = Observer::new(protocol, graph, claims);
        let [mut start, latest] = observer.initial_values();
        start.extend(unevaluable.flags().map(|flag| (flag, Term::truth(false))));
        let instrument = |id: EdgeId, transition: &mut Transition| {
            let edge = &graph.edges[id];
            if table.is_none() {
                transition.guard = transition.guard.and(&is_defined(protocol, edge));
            }
            unevaluable.instrument(id, transition);
            observer.instrument(edge, transition);
        };
        let stepper =
            Stepper::new(protocol, graph, table, &start, instrument).map_err(|limit| limit.at(protocol.span))?;
        let follower = Follower {
            initial_positions: stepper.positions.clone(),
            initial_latest: latest.clone(),
            stepper,
            by_label: by_label.into_iter().collect(),
            arrivals: protocol.actions.indices().map(|action| observer.arrival(action)).collect(),
            observer,
            latest,
            unevaluable,
            is_reordered: false,
            is_ambiguous: false,
            extra_field: None,
        };
        match follower.fault_at_start(&start) {
            Some(fault) => Err(Box::new(fault)),
            None => Ok(follower),
        }
    }

    fn fault_at_start(&self, start: &Values) -> Option<Diagnostic> {
        let positions = &self.stepper.positions;
        if positions.is_empty() {
            return Some(self.objection_to_start(start)?.diagnostic("the start of the protocol", &[]));
        }
        let is_false = |condition: &Term| positions.iter().all(|at| evaluate(condition, &at.values, &[]).is_false());
        let (broken, _) = self.observer.at_start().find(|(_, condition)| is_false(condition))?;
        Some(broken.violation(format!("`{}` is broken before any message", broken.text)).here("this does not hold"))
    }

    /// Goes back to before the first message.
    pub fn restart(&mut self) {
        let (positions, latest) = (self.initial_positions.clone(), self.initial_latest.clone());
        self.resume(Suspended { positions, copies: LiveCopies::default(), latest });
    }

    /// Puts the run aside, so that another can be followed.
    pub fn suspend(&mut self) -> Suspended {
        let Stepper { positions, copies, .. } = &mut self.stepper;
        Suspended { positions: take(positions), copies: take(&mut copies.live), latest: take(&mut self.latest) }
    }

    pub fn resume(&mut self, run: Suspended) {
        self.stepper.positions = run.positions;
        self.stepper.copies.live = run.copies;
        self.latest = run.latest;
    }

    /// The message with a fresh variable in each slot.
    pub fn symbolic(&self, action: ActionId) -> Sent {
        let slots = self.stepper.protocol.actions[action].slots().concat();
        Sent { action, slots: slots.into_iter().map(|slot| Variable::fresh(slot.sort()).term()).collect() }
    }

    /// The edges whose messages would not be early now.
    pub fn next_edges(&self) -> impl Iterator<Item = (EdgeId, &'a Edge)> {
        let Stepper { protocol, graph, .. } = self.stepper;
        let edges = self.stepper.position_sets().flatten().flat_map(|position| graph.leaving(position.node));
        edges
            .map(|edge| (edge, &graph.edges[edge]))
            .filter(|(_, edge)| edge.sent_action(protocol).is_some() && !protocol.spawning.is_twin(edge))
    }

    /// The same, and those of later blocks of a `par` that could be taken now, if the graph has the blocks in sequence.
    pub fn open_edges(&self) -> Vec<(EdgeId, &'a Edge)> {
        let Stepper { protocol, graph, ref blocks, .. } = self.stepper;
        let mut open = self.next_edges().collect_vec();
        let in_blocks = open.iter().map(|(_, edge)| *edge).filter(|edge| blocks.contain(edge)).collect_vec();
        let is_later = |&action: &ActionId| in_blocks.iter().any(|edge| blocks.later_with(action, edge).is_some());
        for action in protocol.actions.indices().filter(|&action| !protocol.is_pick(action)).filter(is_later) {
            let edges = self.stepper.ways(&self.symbolic(action)).into_iter().map(|(edge, _)| edge).unique();
            open.extend(edges.map(|edge| (edge, &graph.edges[edge])).filter(|(_, edge)| blocks.contain(edge)));
        }
        open
    }

    /// What the invariants ask of the message on its arrival.
    fn arrival_condition(&self, sent: &Sent) -> Term {
        evaluate(&self.arrivals[sent.action].guard, &self.latest, &sent.slots)
    }

    /// The edges along which the message could be sent now, each with its condition on the symbolic slots.
    pub fn ways(&self, sent: &Sent) -> Vec<(EdgeId, Term)> {
        let on_arrival = self.arrival_condition(sent).and(&self.stepper.has_fresh_key(sent));
        self.stepper.ways(sent).into_iter().map(|(edge, condition)| (edge, condition.and(&on_arrival))).collect()
    }

    /// Takes a message that may be any of these, and gives the first that is allowed.
    pub fn step(&mut self, readings: &[Sent]) -> Result<Option<Sent>, Box<Diagnostic>> {
        let allowed = readings.iter().filter(|sent| !self.arrival_condition(sent).is_false()).cloned().collect_vec();
        if allowed.len() > 1 && self.observer.relational().next().is_some() {
            self.is_ambiguous |= allowed.iter().filter(|sent| !self.stepper.ways(sent).is_empty()).count() > 1;
        }
        let Some(sent) = self.step_in_graph(allowed)? else { return Ok(None) };
        for (register, value) in &self.arrivals[sent.action].assignments {
            self.latest.insert(*register, evaluate(value, &Values::new(), &sent.slots));
        }
        Ok(Some(sent))
    }

    /// The same without the step on arrival.
    fn step_in_graph(&mut self, mut readings: Vec<Sent>) -> Result<Option<Sent>, Box<Diagnostic>> {
        let first = self.stepper.step_by_key(&readings).map_err(|limit| limit.at(self.stepper.protocol.span))?;
        self.is_reordered |= self.stepper.positions.iter().any(|position| !position.early.is_empty());
        Ok(first.map(|first| readings.swap_remove(first)))
    }

    /// Takes a recorded message if the protocol allows it.
    pub fn take(&mut self, record: &Record) -> Result<Sent, Box<Diagnostic>> {
        self.take_with(record, |follower, readings| follower.step(readings))
    }

    /// The same for an early message whose step on arrival has been taken already.
    pub fn take_again(&mut self, record: &Record) -> Result<Sent, Box<Diagnostic>> {
        self.take_with(record, |follower, readings| follower.step_in_graph(readings.to_vec()))
    }

    /// Goes on after a refused message as if its values were right, if it is at least in its place.
    pub fn overlook(&mut self, record: &Record) {
        let text = record.text();
        let given = self.concrete_readings(&text).unwrap_or_default();
        let unknown = self.readings(&MessageText { values: Vec::new(), ..text }, Notation::Json).unwrap_or_default();
        // Only its key says which copy a message belongs to.
        let keyed = &self.stepper.protocol.spawning.keyed;
        let with_key = |mut sent: Sent| {
            let Some(keyed) = keyed.get(&sent.action) else { return Some(sent) };
            let given = given.iter().find(|given| given.action == sent.action)?;
            let slots = self.stepper.protocol.actions[sent.action].slots().swap_remove(keyed.item);
            slots.iter().filter_map(|slot| slot.position()).for_each(|at| sent.slots[at] = given.slots[at].clone());
            Some(sent)
        };
        let readings = unknown.into_iter().filter_map(with_key).collect();
        self.step_in_graph(readings).ok();
    }

    fn take_with(
        &mut self,
        record: &Record,
        step: impl FnOnce(&mut Self, &[Sent]) -> Result<Option<Sent>, Box<Diagnostic>>,
    ) -> Result<Sent, Box<Diagnostic>> {
        let text = record.text();
        let readings = self
            .concrete_readings(&text)
            .map_err(|reason| self.refusal(format!("{} is not allowed: {reason}", text.quote())))?;
        if let Some(sent) = step(self, &readings)? {
            if self.extra_field.is_none() {
                self.extra_field = self.warning_of_extra_field(&text, sent.action);
            }
            return Ok(sent);
        }
        Err(Box::new(match readings.iter().find_map(|sent| self.objection(sent)) {
            Some(objection) => objection.diagnostic(&text.quote(), &text.values),
            None => self.refusal(format!("{} is not allowed here", text.quote())),
        }))
    }

    /// The wanted variables that have values, each with its value as a user would write it.
    pub fn bindings(&self, values: &Values, is_wanted: impl Fn(NameId) -> bool) -> Vec<(String, String)> {
        let protocol = self.stepper.protocol;
        let mut bindings = Vec::new();
        for (_, name) in protocol.names.iter_enumerated().filter(|(id, name)| is_wanted(*id) && !name.parts.is_empty())
        {
            let parts: Option<Vec<Value>> = name.parts.iter().map(|part| values.get(part)?.value().cloned()).collect();
            if let Some(parts) = parts {
                let datum = name.value_type.datum(&parts, &name.type_name, &protocol.literals);
                bindings.push((name.text.clone(), datum.to_string()));
            }
        }
        bindings
    }

    /// An error at the protocol's next message, which says what is expected there.
    pub fn refusal(&self, message: String) -> Diagnostic {
        let protocol = self.stepper.protocol;
        let Some((_, first)) = self.next_edges().next() else {
            return Diagnostic::error(Code::Nonconforming, protocol.span, message).here("the protocol is over");
        };
        let describe = |id: ActionId| {
            let action = &protocol.actions[id];
            format!("{} from {} to {}", protocol.quote(id), protocol.roles[action.from], protocol.roles[action.to])
        };
        let expected = self.open_edges().into_iter().filter_map(|(_, edge)| edge.action()).unique().take(MOST_EXPECTED);
        Diagnostic::error(Code::Nonconforming, first.span(protocol), message)
            .here(format!("expected {}", listing(expected.map(describe), "or")))
    }
}
