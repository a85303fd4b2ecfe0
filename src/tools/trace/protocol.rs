//! Traces a protocol: checks the values that are given against the assertions, and draws the others.

use super::{Refusal, Traced};
use crate::base::diagnostic::{Datum, Diagnostic};
use crate::base::source::Sources;
use crate::base::text::quoted_unless_plain;
use crate::engine::logic::types::{Notation, parts};
use crate::engine::solve::Solver;
use crate::lang::scribble::model::events::{bare_event, item_datum};
use crate::lang::scribble::model::graph::EdgeId;
use crate::lang::scribble::model::stepper::{Position, Sent};
use crate::lang::scribble::model::{ActionId, MessageId, Protocol, Verb};
use crate::tools::follow::Follower;
use crate::tools::follow::message_text::MessageText;
use crate::tools::follow::random_values::draw;
use itertools::Itertools;
use std::borrow::Cow;
use std::time::{Duration, Instant};

pub struct Tracer<'a> {
    protocol: &'a Protocol,
    follower: Follower<'a>,
    /// The warnings about assertions that cannot be evaluated.
    unevaluable: &'a [Diagnostic],
    sources: &'a Sources,
    solver: &'a mut Solver,
    /// For each step.
    timeout: Duration,
}

impl<'a> Tracer<'a> {
    pub fn new(
        follower: Follower<'a>,
        unevaluable: &'a [Diagnostic],
        sources: &'a Sources,
        solver: &'a mut Solver,
        timeout: Duration,
    ) -> Tracer<'a> {
        Tracer { protocol: follower.stepper.protocol, follower, unevaluable, sources, solver, timeout }
    }

    /// Each action with its first message, in the order of the source.
    fn actions(&self) -> impl Iterator<Item = (ActionId, MessageId)> + use<> {
        let all = self.follower.by_label.values().flatten().map(|(action, messages)| (*action, messages[0]));
        all.sorted_by_key(|&(action, message)| (self.protocol.messages[message].span, action))
    }

    fn message_on(&self, edge: EdgeId) -> Option<MessageId> {
        self.follower.stepper.graph.edges[edge].messages().next()
    }

    /// `A->B:label(…)`, with the given text for each item.
    fn format_message(&self, message: MessageId, format_item: impl Fn(usize) -> String) -> String {
        let message = &self.protocol.messages[message];
        let action = &self.protocol.actions[message.action];
        let from = &self.protocol.roles[action.from];
        let to = &self.protocol.roles[action.to];
        // White space separates events, so `connect hello` is written `connect.hello`.
        let label = bare_event(self.protocol, message.action).label;
        let label = if action.verb == Verb::Send { quoted_unless_plain(&label) } else { label.replace(' ', ".") };
        let items = (0..message.items.len()).map(format_item).join(", ");
        format!("{from}->{to}:{label}({items})")
    }

    /// `A->B:offer(x, Int)`.
    fn signature(&self, message: MessageId) -> String {
        self.format_message(message, |index| {
            self.protocol.wire_name(message, index).unwrap_or(self.protocol.type_name(message, index)).into()
        })
    }

    /// `A->B:offer(x = 7, 3)`.
    fn caption(&self, message: MessageId, sent: &Sent) -> String {
        let slots = self.protocol.action_of(message).slots();
        self.format_message(message, |index| {
            let (name, datum) = item_datum(self.protocol, message, index, &parts(&slots[index], &sent.slots));
            let value = match datum {
                Datum::Text(text) => serde_json::Value::from(text).to_string(),
                other => other.to_string(),
            };
            match name {
                Some(name) => format!("{} = {value}", quoted_unless_plain(&name)),
                None => value,
            }
        })
    }

    /// Whether the message was allowed.
    fn take(&mut self, sent: &Sent) -> Result<bool, Refusal> {
        let taken = self.follower.step(std::slice::from_ref(sent)).map_err(Refusal::Fault)?;
        Ok(taken.is_some())
    }

    /// Takes the message with some values for its symbolic slots, and gives its caption.
    fn take_drawn(&mut self, sent: &Sent, mut random: Option<&mut fastrand::Rng>) -> Result<Option<String>, Refusal> {
        let mut ways = self.follower.ways(sent);
        if let Some(random) = &mut random {
            random.shuffle(&mut ways);
        }
        for (edge, condition) in ways {
            self.solver.deadline = Instant::now() + self.timeout;
            let drawn = draw(self.protocol, sent, &condition, self.solver, random.as_deref_mut())
                .map_err(|fault| Refusal::Fault(Box::new(fault.help("give them with the message"))))?;
            if let Some(concrete) = drawn
                && self.take(&concrete)?
            {
                return Ok(self.message_on(edge).map(|message| self.caption(message, &concrete)));
            }
        }
        Ok(None)
    }

    /// Why a message that could come next cannot have these values.
    fn objection(&self, sent: &Sent) -> Option<String> {
        let (span, reason) = match self.follower.objection(sent) {
            Some(objection) => (objection.span, objection.reason),
            // No guard evaluates to false, but no values for the symbolic slots meet it.
            None => {
                let &(edge, _) = self.follower.stepper.ways(sent).first()?;
                (self.protocol.messages[self.message_on(edge)?].constraint_span(), None)
            }
        };
        let reason = reason.unwrap_or_else(|| self.sources.text(span).split_whitespace().join(" "));
        Some(format!("line {} does not allow it: {reason}", self.sources.start(span).line))
    }

    /// `P at line 3 [x = 7]`.
    fn describe(&self, sources: &Sources, position: &Position) -> String {
        let edges = self.follower.stepper.graph.edges_from(position.node);
        let lines = edges.iter().map(|edge| sources.start(edge.span(self.protocol)).line).sorted().dedup().join(", ");
        let location = if edges.is_empty() { "its end".to_owned() } else { format!("line {lines}") };
        let bindings = self.follower.bindings(&position.values, |_| true);
        if bindings.is_empty() {
            return format!("{} at {location}", self.protocol.name);
        }
        let values = bindings.iter().map(|(name, value)| format!("{name} = {value}")).join(", ");
        format!("{} at {location} [{values}]", self.protocol.name)
    }
}

impl Traced for Tracer<'_> {
    fn step<'text>(&mut self, event: &'text [u8]) -> Result<Cow<'text, [u8]>, Refusal> {
        let rejected = |reason: &str| Refusal::Rejected(Some(reason.into()));
        let decoded = String::from_utf8_lossy(event);
        let text = MessageText::parse(&decoded)
            .ok_or_else(|| rejected("write it as `label`, `label(1, 2)` or `A->B:label(x = 1)`"))?;
        let label = text.label.replace("connect.", "connect ");
        let text = MessageText { label: &label, ..text };
        let readings = self.follower.readings(&text, Notation::Text).map_err(|reason| rejected(&reason))?;
        for sent in &readings {
            if sent.slots.iter().all(|slot| slot.value().is_some()) {
                if self.take(sent)? {
                    return Ok(event.into());
                }
            } else if let Some(caption) = self.take_drawn(sent, None)? {
                return Ok(caption.into_bytes().into());
            }
        }
        Err(Refusal::Rejected(readings.iter().find_map(|sent| self.objection(sent))))
    }

    fn step_at_random(&mut self, random: &mut fastrand::Rng) -> Result<Option<String>, Refusal> {
        let mut actions =
            self.follower.open_edges().into_iter().filter_map(|(_, edge)| edge.action()).unique().collect_vec();
        random.shuffle(&mut actions);
        for action in actions {
            if let Some(caption) = self.take_drawn(&self.follower.symbolic(action), Some(random))? {
                return Ok(Some(caption));
            }
        }
        Ok(None)
    }

    fn has_finished(&mut self) -> bool {
        self.follower.stepper.has_finished()
    }

    fn alphabet(&self) -> Vec<String> {
        self.actions().map(|(_, message)| self.signature(message)).collect()
    }

    fn acceptable(&mut self) -> Vec<String> {
        self.solver.deadline = Instant::now() + self.timeout;
        let mut signatures = Vec::new();
        for (action, _) in self.actions() {
            let ways = self.follower.ways(&self.follower.symbolic(action));
            if let Some((edge, _)) = ways.into_iter().find(|(_, condition)| !self.solver.refutes(condition)) {
                signatures.extend(self.message_on(edge).map(|message| self.signature(message)));
            }
        }
        signatures
    }

    fn standing(&mut self, sources: &Sources) -> String {
        let describe =
            |at: &[Position]| at.iter().map(|position| self.describe(sources, position)).unique().join(" |~| ");
        self.follower.stepper.position_sets().map(describe).join(" ||| ")
    }

    fn unchecked(&self) -> Vec<Diagnostic> {
        self.follower.unchecked(self.unevaluable)
    }
}
