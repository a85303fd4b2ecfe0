//! Online model-based testing of one role of a protocol: the driver plays all the other roles.
//!
//! Each run heads for the nearest message that has not been seen, or has a boundary value left to try.
//! Every message, the driver's included, goes through the [`Follower`], so a failure is a real violation.

mod copies;

use super::adapter::{Broken, Reply};
use super::boundaries::far_from_zero;
use super::coverage::{Coverage, MOST_ATTEMPTS};
use super::implementation::{Implementation, Outgoing};
use super::{Case, Outcome, fault_of};
use crate::base::diagnostic::{Code, Datum, Diagnostic, Event, Run, counted};
use crate::base::source::Span;
use crate::engine::graph::shortest_path;
use crate::engine::logic::types::parts;
use crate::engine::logic::{Term, Type};
use crate::engine::solve::Solver;
use crate::lang::scribble::model::events::bare_event;
use crate::lang::scribble::model::graph::{Edge, EdgeId, Graph, NodeId};
use crate::lang::scribble::model::stepper::Sent;
use crate::lang::scribble::model::{ActionId, MessageId, Protocol, RoleId};
use crate::tools::follow::random_values::draw;
use crate::tools::follow::record::{Record, Values, Word};
use crate::tools::follow::{Follower, evaluate};
use itertools::Itertools;
use serde_json::json;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::iter::repeat_n;
use std::mem::take;
use std::time::{Duration, Instant};

/// A run stops after this many steps in a row that cover nothing new, and the test after this many such runs.
const MOST_IDLE_STEPS: usize = 2_000;
const MOST_IDLE_RUNS: usize = 2 * MOST_ATTEMPTS;
/// How often values are drawn for one message before it is given up.
const MOST_DRAWS: usize = 8;
/// How often in a row the role may let its chance pass, where no run ends without it, before it is waited for in full.
const MOST_SILENCES: usize = 16;
/// The test stops when this many runs have lasted a whole time-out and shown one fault.
const MOST_SLOW_FAILURES: usize = 3;

pub struct Player<'a> {
    protocol: &'a Protocol,
    graph: &'a Graph,
    follower: Follower<'a>,
    role: RoleId,
    implementation: Box<dyn Implementation>,
    solver: &'a mut Solver,
    timeout: Duration,
    random: fastrand::Rng,
    coverage: Coverage<'a>,
    /// The messages of the current run.
    events: Vec<Event>,
    /// Whether the role has been seen to wait for a copy, so that the driver holds back no message of one.
    answers_at_once: bool,
    /// How many waits in a row have brought nothing, in this run.
    silences: usize,
}

/// Why a run ends early.
enum Abort {
    /// The implementation is wrong. Other runs are still tried.
    Failed(Box<Diagnostic>),
    /// The test cannot go on.
    Stopped(Box<Diagnostic>),
}

impl<'a> Player<'a> {
    pub fn new(
        follower: Follower<'a>,
        role: RoleId,
        implementation: Box<dyn Implementation>,
        solver: &'a mut Solver,
        timeout: Duration,
        random: fastrand::Rng,
    ) -> Player<'a> {
        let protocol = follower.stepper.protocol;
        let graph = follower.stepper.graph;
        let coverage = Coverage::new(protocol, graph);
        Player {
            protocol,
            graph,
            follower,
            role,
            implementation,
            solver,
            timeout,
            random,
            coverage,
            events: Vec::new(),
            answers_at_once: false,
            silences: 0,
        }
    }

    /// Plays runs until nothing is left to cover, or nothing more can be covered.
    pub fn run(mut self, on_failure: &mut dyn FnMut(&str)) -> Outcome {
        let mut outcome = Outcome::default();
        let mut idle_runs = 0;
        let mut messages = 0;
        while outcome.cases.is_empty() || (idle_runs < MOST_IDLE_RUNS && self.coverage.next_edge(0).is_some()) {
            let mut case = Case::new(format!("run {}", outcome.cases.len() + 1));
            let started = Instant::now();
            let progress_before = self.coverage.progress;
            self.follower.restart();
            self.silences = 0;
            let reset = if outcome.cases.is_empty() { Ok(()) } else { self.implementation.reset() };
            let result = reset.map_err(|broken| self.stopped(broken)).and_then(|()| self.play_run());
            case.time = started.elapsed();
            idle_runs = if self.coverage.progress > progress_before { 0 } else { idle_runs + 1 };
            messages += self.events.len();
            let run = Run { events: take(&mut self.events), ..Run::default() };
            match result {
                Ok(()) => case.passed = 1,
                Err(Abort::Failed(fault)) => case.failure = Some(fault.run(run)),
                Err(Abort::Stopped(fault)) => {
                    outcome.others.push(fault.run(run));
                    break;
                }
            }
            if case.failure.is_some() {
                on_failure(&case.name);
            }
            outcome.cases.push(case);
            self.coverage.run += 1;
            if self.is_waiting_in_vain(&outcome.cases) {
                break;
            }
        }
        self.summarise(&mut outcome, messages);
        outcome
    }

    /// Whether the latest run has only waited out a known fault again. Quick failures cost little, so they do not count.
    fn is_waiting_in_vain(&self, cases: &[Case]) -> bool {
        let faults = cases.iter().rev().map(|case| case.failure.as_ref().filter(|_| case.time >= self.timeout));
        let mut faults = faults.map(|failure| failure.map(fault_of));
        let Some(latest) = faults.next().flatten() else { return false };
        1 + faults.filter(|&fault| fault == Some(latest)).count() >= MOST_SLOW_FAILURES
    }

    /// Adds the summary, and warnings about what was not tested.
    fn summarise(&self, outcome: &mut Outcome, messages: usize) {
        // One message of the source can be on several edges, and is seen if any of them was taken.
        let mut is_seen: BTreeMap<Span, bool> = BTreeMap::new();
        for (id, edge) in self.graph.edges.iter().enumerate() {
            let is_own =
                self.protocol.roles.indices().any(|role| self.is_tested(role) && edge.involves(self.protocol, role));
            for message in edge.messages().filter(|_| is_own && edge.sent_action(self.protocol).is_some()) {
                *is_seen.entry(self.protocol.messages[message].span).or_default() |= self.coverage.is_taken(id);
            }
        }
        let unseen = is_seen.keys().copied().filter(|span| !is_seen[span]).collect_vec();
        outcome.summary = format!(
            "{}, {}; {} of {}'s {} places seen",
            counted(outcome.cases.len(), "run"),
            counted(messages, "message"),
            is_seen.len() - unseen.len(),
            self.protocol.roles[self.role],
            is_seen.len()
        );
        if outcome.others.is_empty() && outcome.cases.iter().all(|case| case.failure.is_none()) {
            outcome.others.extend(unseen.into_iter().map(|span| {
                Diagnostic::warning(Code::NeverFires, span, "no run came to this message").here("so it is not tested")
            }));
        }
        // The check of the protocol has already warned of every assertion that cannot be evaluated.
        outcome.others.extend(self.follower.unchecked(&[]).into_iter().chain(self.follower.extra_field.clone()));
    }

    fn is_tested(&self, role: RoleId) -> bool {
        self.protocol.spawning.real(role) == self.role
    }

    fn stopped(&self, broken: Broken) -> Abort {
        let next_message = self.follower.refusal(String::new()).span;
        Abort::Stopped(Box::new(broken.at(next_message)))
    }

    fn failed(&self, message: String) -> Abort {
        Abort::Failed(Box::new(self.follower.refusal(message)))
    }

    /// The first edge of a shortest path to an end.
    fn towards_end(&self, node: NodeId) -> Option<EdgeId> {
        let graph = self.graph;
        let steps =
            |&node: &NodeId| graph.steps(node).filter(|&(edge, _)| !self.protocol.spawning.is_twin(&graph.edges[edge]));
        let (path, _) = shortest_path(node, steps, |&node| graph.leaving(node).is_empty())?;
        path.first().copied()
    }

    fn play_run(&mut self) -> Result<(), Abort> {
        if self.protocol.spawning.is_used() {
            return self.play_run_with_copies();
        }
        let mut idle_steps = 0;
        while idle_steps < MOST_IDLE_STEPS {
            // After a race the run may be at several nodes, one of which still has a late message to send.
            let nodes = || self.follower.stepper.positions.iter().map(|position| position.node);
            let with_aim =
                |node: NodeId| Some((node, self.coverage.next_edge(node).or_else(|| self.towards_end(node))?));
            let Some((node, aim)) =
                nodes().take(if self.protocol.has_races() { usize::MAX } else { 1 }).find_map(with_aim)
            else {
                break;
            };
            let progress_before = self.coverage.progress;
            let is_own_crash =
                |edge: &Edge| edge.is_crash(self.protocol) && edge.sender(self.protocol) == Some(self.role);
            let next_edges =
                self.follower.open_edges().into_iter().filter(|(_, edge)| !is_own_crash(edge)).map(|(edge, _)| edge);
            let (by_role, mut by_driver): (Vec<EdgeId>, Vec<EdgeId>) =
                next_edges.partition(|&edge| self.graph.edges[edge].sender(self.protocol) == Some(self.role));
            let attempts = self.coverage.aim_at(aim);
            self.random.shuffle(&mut by_driver);
            by_driver.sort_by_key(|&edge| edge != aim);
            // The role may take the blocks of a `par` in turn, so it is waited for last, unless the others never end.
            let is_overdue = by_role.contains(&aim) && attempts > MOST_ATTEMPTS / 2 && self.towards_end(node).is_none();
            // In a race either side may go first, so the role is given its chance half of the time.
            let yields =
                self.protocol.has_races() && !by_role.is_empty() && !by_driver.is_empty() && self.random.bool();
            let mut taken = if yields { self.wait(&by_role, true)? } else { None };
            if taken.is_none() && !is_overdue {
                taken = self.send_first(&by_driver)?.map(Some);
            }
            if taken.is_none() && !by_role.is_empty() {
                taken = self.wait(&by_role, self.may_stay_silent())?;
            }
            let Some(taken) = taken else { break };
            if let Some(edge) = taken {
                self.coverage.take(edge);
            }
            idle_steps = if self.coverage.progress > progress_before { 0 } else { idle_steps + 1 };
        }
        if self.follower.stepper.has_finished() || self.may_stay_silent() { self.finish() } else { Ok(()) }
    }

    fn finish(&mut self) -> Result<(), Abort> {
        let mut reply = self.implementation.finish().map_err(|broken| self.stopped(broken))?;
        // What it sent in a branch that has lost a race may still be on its way.
        while reply.label.is_some() && !self.follower.stepper.has_finished() {
            self.take_reply(&reply)?;
            reply = self.implementation.finish().map_err(|broken| self.stopped(broken))?;
        }
        let role = &self.protocol.roles[self.role];
        match &reply.label {
            Some(label) => Err(self.failed(format!("{role} sends `{label}` after the end"))),
            None if reply.ok => Ok(()),
            None => Err(self.failed(format!("{role} does not end cleanly: {}", reply.reason()))),
        }
    }

    /// Whether the run is over for the role, unless it has run ahead in a branch that has lost a race.
    fn may_stay_silent(&self) -> bool {
        self.protocol.has_races() && self.follower.stepper.may_have_finished()
    }

    /// Whether the role has long been silent, though the driver alone cannot bring the run to an end.
    fn seems_mute(&self) -> bool {
        let (graph, protocol) = (self.graph, self.protocol);
        let is_drivers = |edge: EdgeId| !graph.edges[edge].sender(protocol).is_some_and(|role| self.is_tested(role));
        let steps = |&node: &NodeId| graph.steps(node).filter(|&(edge, _)| is_drivers(edge));
        let can_end = |node: NodeId| shortest_path(node, steps, |&node| graph.leaving(node).is_empty()).is_some();
        self.silences >= MOST_SILENCES && !self.follower.stepper.positions.iter().any(|at| can_end(at.node))
    }

    /// Takes the tested role's next message. Gives its edge, unless the message is early and so on none of these.
    /// The outer `None` says that none came, which is a failure unless it `is_optional`.
    fn wait(&mut self, edges: &[EdgeId], is_optional: bool) -> Result<Option<Option<EdgeId>>, Abort> {
        let graph = self.graph;
        let role = &self.protocol.roles[self.role];
        let actions = edges.iter().filter_map(|&edge| graph.edges[edge].action()).unique();
        let expected = actions.map(|action| bare_event(self.protocol, action)).collect_vec();
        let is_last_chance = is_optional && self.seems_mute();
        let reply = self.implementation.wait(role, &expected, is_optional && !is_last_chance);
        let reply = reply.map_err(|broken| self.stopped(broken))?;
        self.silences = if reply.ok { 0 } else { self.silences + 1 };
        if !reply.ok && is_last_chance {
            // To lose every race breaks no rule, so this is no failure.
            let message = format!("{role} sent nothing in {} chances in a row ({})", self.silences, reply.reason());
            let span = edges.first().map_or(self.protocol.span, |&edge| graph.edges[edge].span(self.protocol));
            let warning = Diagnostic::warning(Code::Undecided, span, message);
            return Err(Abort::Stopped(Box::new(
                warning.here("the test stopped here, as the run cannot end without it"),
            )));
        } else if !reply.ok && is_optional {
            return Ok(None);
        } else if !reply.ok {
            return Err(self.failed(format!("no message came from {role} ({})", reply.reason())));
        }
        let sent = self.take_reply(&reply)?;
        let positions = self.follower.stepper.position_sets().flatten().collect_vec();
        let with_action = edges.iter().copied().filter(|&edge| graph.edges[edge].action() == Some(sent.action));
        Ok(Some(
            with_action.find_or_first(|&edge| positions.iter().any(|position| position.node == graph.edges[edge].to)),
        ))
    }

    fn take_reply(&mut self, reply: &Reply) -> Result<Sent, Abort> {
        let role = &self.protocol.roles[self.role];
        let values = serde_json::from_str::<Values>(reply.values.as_ref().map_or("[]", |raw| raw.get())).ok();
        let (label, values) = reply.label.as_deref().zip(values).ok_or_else(|| {
            self.stopped(Broken::adapter("answered `wait` with no `label`, or with `values` of the wrong kind".into()))
        })?;
        let record = Record {
            from: Some(Word(role.into())),
            to: reply.to.as_deref().map(|to| Word(to.into())),
            label: Word(label.into()),
            values,
        };
        let sent = self.follower.take(&record).map_err(Abort::Failed)?;
        self.record_event(&record, sent.action);
        Ok(sent)
    }

    fn record_event(&mut self, record: &Record, action: ActionId) {
        let mut event = bare_event(self.protocol, action);
        for (position, (name, json)) in record.text().values.into_iter().enumerate() {
            event.values.push((name.map_or(position.to_string(), String::from), datum_of(json)));
        }
        self.events.push(event);
    }

    /// The values as a JSON object, unless one is too long to write.
    fn values_as_json(&self, message: MessageId, sent: &Sent) -> Option<Box<RawValue>> {
        let action = self.protocol.action_of(message);
        let mut entries = Vec::new();
        for (index, slots) in action.slots().into_iter().enumerate() {
            let parts = parts(&slots, &sent.slots).iter().filter_map(Term::value).cloned().collect_vec();
            let value =
                action.payload[index].json(&parts, self.protocol.type_name(message, index), &self.protocol.literals)?;
            let name = self.protocol.wire_name(message, index).map_or(index.to_string(), String::from);
            entries.push(format!("{}:{value}", json!(name)));
        }
        RawValue::from_string(format!("{{{}}}", entries.join(","))).ok()
    }

    /// Sends along the first of the edges that the values allow.
    fn send_first(&mut self, edges: &[EdgeId]) -> Result<Option<EdgeId>, Abort> {
        for &edge in edges {
            if self.send(edge)? {
                return Ok(Some(edge));
            }
        }
        Ok(None)
    }

    /// Sends along the edge, and says whether the values allowed that.
    fn send(&mut self, edge: EdgeId) -> Result<bool, Abort> {
        let Some(message) = self.graph.edges[edge].messages().next() else { return Ok(false) };
        let action = self.protocol.messages[message].action;
        let symbolic = self.follower.symbolic(action);
        let Some((condition, values)) = self.way_along(edge, &symbolic) else { return Ok(false) };
        // Boundary values come first, then perhaps large ones, and then any. Only a boundary has an index.
        let boundaries = self.coverage.untried_boundaries(&self.follower.stepper, edge);
        let mut preferences = boundaries.into_iter().map(|(index, boundary)| (Some(index), boundary)).collect_vec();
        let mut leaves = self.protocol.actions[action].payload.iter().flat_map(Type::leaves);
        if leaves.all(|(leaf, _)| leaf.is_integer() || matches!(leaf, Type::Bool | Type::Real | Type::Unit))
            && self.random.bool()
        {
            preferences.push((None, far_from_zero(&symbolic.slots, &mut self.random)));
        }
        preferences.extend(repeat_n((None, Term::truth(true)), MOST_DRAWS));

        for (boundary, preference) in preferences {
            self.solver.deadline = Instant::now() + self.timeout;
            let wanted = condition.and(&evaluate(&preference, &values, &symbolic.slots));
            let drawn = match draw(self.protocol, &symbolic, &wanted, self.solver, Some(&mut self.random)) {
                Ok(drawn) => drawn,
                Err(fault) if preference.is_true() => return Err(Abort::Stopped(fault)),
                // A preference that is too hard for the solver is only skipped.
                Err(_) => None,
            };
            if let Some(index) = boundary {
                self.coverage.record_try(edge, index, drawn.is_some());
            }
            match drawn {
                Some(sent) if self.send_values(message, &sent)? => return Ok(true),
                None if preference.is_true() => break,
                _ => {}
            }
        }
        Ok(false)
    }

    /// The follower reads the JSON back, so that it holds just the values that the implementation gets.
    fn send_values(&mut self, message: MessageId, sent: &Sent) -> Result<bool, Abort> {
        let Some(values) = self.values_as_json(message, sent) else { return Ok(false) };
        let event = bare_event(self.protocol, sent.action);
        let record = Record {
            from: Some(Word(event.from.as_str().into())),
            to: Some(Word(event.to.as_str().into())),
            label: Word(event.label.as_str().into()),
            values: serde_json::from_str(values.get()).expect("just written"),
        };
        if self.follower.take(&record).is_err() {
            return Ok(false);
        }
        self.record_event(&record, sent.action);
        if self.is_tested(self.protocol.actions[sent.action].to) {
            self.fire(&event, &values, self.protocol.messages[message].span)?;
        }
        Ok(true)
    }

    fn fire(&mut self, event: &Event, values: &RawValue, span: Span) -> Result<(), Abort> {
        let message = Outgoing { from: &event.from, to: &event.to, label: &event.label, values };
        let reply = self.implementation.fire(message).map_err(|broken| Abort::Stopped(Box::new(broken.at(span))))?;
        if reply.ok {
            return Ok(());
        }
        let message = format!("{} does not take `{}`", event.to, event.label);
        Err(Abort::Failed(Box::new(Diagnostic::error(Code::Nonconforming, span, message).here(reply.reason()))))
    }
}

fn datum_of(json: &str) -> Datum {
    if let Ok(text) = serde_json::from_str(json) {
        Datum::Text(text)
    } else if let Ok(truth) = json.parse() {
        Datum::Bool(truth)
    } else if json.parse::<f64>().is_ok() {
        Datum::Number(json.into())
    } else {
        Datum::Other(json.into())
    }
}
