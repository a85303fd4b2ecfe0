//! Traces a protocol: checks the values that are given against the assertions, and draws the others.

use super::message::{Typed, value};
use super::{Refusal, Traced};
use crate::diagnostic::{Code, Datum, Diagnostic, counted};
use crate::limits::Exceeded;
use crate::logic::{Sort, Term, Value, Variable, witness};
use crate::protocol::graph::{EdgeId, Graph};
use crate::protocol::narrate::{bare_event, item_datum};
use crate::protocol::stepper::{Position, Sent, Stepper};
use crate::protocol::{ActionId, Item, MessageId, Protocol, Shape, parts};
use crate::solve::{Effort, Outcome, Solver};
use crate::source::Sources;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::time::{Duration, Instant};

/// A random number is drawn below this where the assertions allow.
const USUAL_VALUES: u32 = 100;
/// The same for the length and the identity of a string.
const USUAL_STRINGS: [u32; 2] = [9, 1 << 30];

pub struct Tracer<'a> {
    stepper: Stepper<'a>,
    sources: &'a Sources,
    solver: &'a mut Solver,
    /// For each step.
    timeout: Duration,
    /// The messages by label, each with a place in the source that names its items.
    messages: FxHashMap<String, Vec<(ActionId, Vec<MessageId>)>>,
}

impl<'a> Tracer<'a> {
    pub fn new(
        protocol: &'a Protocol,
        graph: &'a Graph,
        sources: &'a Sources,
        solver: &'a mut Solver,
        timeout: Duration,
    ) -> Result<Tracer<'a>, Exceeded> {
        let by_action = graph.edges.iter().flat_map(|edge| edge.messages()).unique();
        let by_action = by_action.into_group_map_by(|&message| protocol.messages[message].action);
        let messages = by_action.into_iter().sorted().into_group_map_by(|(action, _)| label(protocol, *action));
        Ok(Tracer {
            stepper: Stepper::new(protocol, graph)?,
            sources,
            solver,
            timeout,
            messages: messages.into_iter().collect(),
        })
    }

    fn actions(&self) -> impl Iterator<Item = (ActionId, MessageId)> + use<> {
        let all = self.messages.values().flatten().map(|(action, places)| (*action, places[0]));
        all.sorted_by_key(|&(action, message)| (self.stepper.protocol.messages[message].span, action))
    }

    /// `A->B:label(…)`, with the given text for each item.
    fn spell(&self, message: MessageId, mut item: impl FnMut(usize, &Item) -> String) -> String {
        let (protocol, message) = (self.stepper.protocol, &self.stepper.protocol.messages[message]);
        let (action, items) = (&protocol.actions[message.action], message.items.iter().enumerate());
        let items = items.map(|(position, own)| item(position, own)).join(", ");
        format!(
            "{}->{}:{}({items})",
            protocol.roles[action.from],
            protocol.roles[action.to],
            label(protocol, message.action)
        )
    }

    fn signature(&self, message: MessageId) -> String {
        self.spell(message, |_, item| match item {
            Item::Anonymous(text) => text.to_string(),
            _ => item.name().map(|name| self.stepper.protocol.names[name].text.clone()).unwrap_or_default(),
        })
    }

    fn caption(&self, message: MessageId, sent: &Sent) -> String {
        let (protocol, slots) = (self.stepper.protocol, self.stepper.protocol.action_of(message).slots());
        self.spell(message, |position, _| {
            let (name, datum) = item_datum(protocol, message, position, &parts(&slots[position], &sent.slots));
            let value = if let Datum::Text(text) = datum {
                serde_json::Value::from(text).to_string()
            } else {
                datum.to_string()
            };
            name.into_iter().chain([value]).join(" = ")
        })
    }

    fn open(&self, action: ActionId) -> Sent {
        let slots = self.stepper.protocol.actions[action].slots().concat();
        Sent { action, slots: slots.into_iter().map(|slot| Variable::fresh(slot.sort()).term()).collect() }
    }

    /// The message with the values that were typed. `Err` says why they do not fit it.
    fn filled(&self, action: ActionId, places: &[MessageId], typed: &Typed) -> Result<Sent, String> {
        let (protocol, mut sent) = (self.stepper.protocol, self.open(action));
        let (shapes, slots) = (&protocol.actions[action].payload, protocol.actions[action].slots());
        let mut given = Vec::new();
        for (position, &(name, text)) in typed.values.iter().enumerate() {
            let is_named = |item: &Item| item.name().is_some_and(|own| Some(&*protocol.names[own].text) == name);
            let named = places.iter().find_map(|&place| protocol.messages[place].items.iter().position(is_named));
            let position = match name {
                Some(name) => named.ok_or_else(|| format!("{} has no `{name}`", protocol.quote(action)))?,
                None if position < shapes.len() => position,
                None => return Err(format!("{} has {}", protocol.quote(action), counted(shapes.len(), "value"))),
            };
            if given.contains(&position) {
                return Err(format!("value {} of {} is given twice", position + 1, protocol.quote(action)));
            }
            given.push(position);
            if text != "_" {
                let parts = value(&shapes[position], text).ok_or_else(|| format!("{text} has the wrong type"))?;
                slots[position]
                    .iter()
                    .filter_map(|slot| slot.position())
                    .zip(parts)
                    .for_each(|(slot, part)| sent.slots[slot] = part);
            }
        }
        Ok(sent)
    }

    /// Values for the open slots that meet a condition, random ones where it allows. `Err` if the solver cannot tell.
    fn drawn(
        &mut self,
        sent: &Sent,
        condition: &Term,
        mut random: Option<&mut fastrand::Rng>,
    ) -> Result<Option<Sent>, Refusal> {
        self.solver.deadline = Instant::now() + self.timeout;
        let (mut condition, mut chosen) = (condition.clone(), Vec::new());
        let shapes = self.stepper.protocol.actions[sent.action].payload.iter();
        let bounds = shapes.flat_map(|shape| {
            if *shape == Shape::Text { &USUAL_STRINGS } else { &[USUAL_VALUES][..shape.sorts().len()] }
        });
        for (slot, &bound) in sent.slots.iter().zip(bounds) {
            let (Some(slot), Some(random)) = (slot.variable(), random.as_deref_mut()) else { continue };
            let mut tries = witness::boundaries(slot, &condition);
            random.shuffle(&mut tries);
            let usual = match slot.sort() {
                Sort::Bool => Term::truth(random.bool()),
                sort => Term::number(random.u32(..bound), sort),
            };
            let narrowed = |value: Term| (condition.with(&[(slot, value.clone())]), value);
            let mut tries = [usual].into_iter().chain(tries).map(narrowed);
            if let Some((rest, value)) = tries.find(|(rest, _)| self.solver.is_satisfiable(rest)) {
                condition = rest;
                chosen.push((slot, value));
            }
        }
        let values = match witness::guessed_values(&condition)
            .map_or_else(|| self.solver.model(&condition, Effort::USUAL), Outcome::Model)
        {
            Outcome::Model(values) => values,
            Outcome::Unsatisfiable => return Ok(None),
            Outcome::Unknown => {
                let message = format!("could not find values for {}", self.stepper.protocol.quote(sent.action));
                let found = Diagnostic::warning(Code::Undecided, self.stepper.protocol.span, message);
                return Err(Refusal::Fault(Box::new(found.help("give them with the message"))));
            }
        };
        Ok(Some(Sent {
            action: sent.action,
            slots: sent.slots.iter().map(|slot| values.apply(&slot.with(&chosen))).collect(),
        }))
    }

    fn take(&mut self, sent: &Sent) -> Result<bool, Refusal> {
        self.stepper.step(sent).map_err(|exceeded| Refusal::Fault(Box::new(exceeded.at(self.stepper.protocol.span))))
    }

    /// Takes the message with some values for its open slots, and spells it out.
    fn complete(&mut self, sent: &Sent, mut random: Option<&mut fastrand::Rng>) -> Result<Option<String>, Refusal> {
        let mut ways = self.stepper.ways(sent);
        random.iter_mut().for_each(|random| random.shuffle(&mut ways));
        for (edge, condition) in ways {
            if let Some(whole) = self.drawn(sent, &condition, random.as_deref_mut())?
                && self.take(&whole)?
            {
                return Ok(self.stepper.graph.edges[edge]
                    .messages()
                    .next()
                    .map(|message| self.caption(message, &whole)));
            }
        }
        Ok(None)
    }

    /// Why a message that could come next cannot have these values.
    fn objection(&self, action: ActionId) -> Option<String> {
        let edges = self.stepper.positions.iter().flat_map(|position| self.stepper.graph.leaving(position.node));
        let ahead = self.stepper.ways(&self.open(action)).into_iter().map(|(edge, _)| edge);
        let edge: EdgeId = edges.chain(ahead).find(|&edge| self.stepper.graph.edges[edge].action() == Some(action))?;
        let message = &self.stepper.protocol.messages[self.stepper.graph.edges[edge].messages().next()?];
        let span = message.assertion.as_ref().map_or(message.span, |assertion| assertion.formula.span);
        let text = self.sources.text(span).split_whitespace().join(" ");
        Some(format!("line {} does not allow it: {text}", self.sources.start(span).line))
    }

    fn place(&self, sources: &Sources, position: &Position) -> String {
        let protocol = self.stepper.protocol;
        let lines =
            self.stepper.graph.edges_from(position.node).iter().map(|edge| sources.start(edge.span(protocol)).line);
        let place = match lines.sorted().dedup().join(", ") {
            lines if lines.is_empty() => "its end".to_owned(),
            lines => format!("line {lines}"),
        };
        let held = protocol.names.iter().filter(|name| !name.parts.is_empty()).filter_map(|name| {
            let parts: Option<Vec<Value>> =
                name.parts.iter().map(|part| position.values.get(part)?.value().cloned()).collect();
            Some(format!("{} = {}", name.text, name.shape.datum(&parts?, &name.type_name, &protocol.literals)))
        });
        match held.collect_vec() {
            held if held.is_empty() => format!("{} at {place}", protocol.name),
            held => format!("{} at {place} [{}]", protocol.name, held.join(", ")),
        }
    }
}

fn label(protocol: &Protocol, action: ActionId) -> String {
    bare_event(protocol, action).label.replace(' ', ".")
}

impl Traced for Tracer<'_> {
    fn step<'text>(&mut self, event: &'text [u8]) -> Result<Cow<'text, [u8]>, Refusal> {
        let rejected = |reason: &str| Refusal::Rejected(Some(reason.into()));
        let text = String::from_utf8_lossy(event);
        let typed =
            Typed::parse(&text).ok_or_else(|| rejected("write it as `label`, `label(1, 2)` or `A->B:label(x = 1)`"))?;
        let protocol = self.stepper.protocol;
        let is_between = |action: ActionId| {
            let (from, to) =
                (&protocol.roles[protocol.actions[action].from], &protocol.roles[protocol.actions[action].to]);
            typed.roles.is_none_or(|roles| roles == (from, to))
        };
        let named = self.messages.get(typed.label).into_iter().flatten().filter(|(action, _)| is_between(*action));
        let (mut fitting, misfits): (Vec<Sent>, Vec<String>) =
            named.map(|(action, places)| self.filled(*action, places, &typed)).partition_result();
        if fitting.is_empty() {
            return Err(rejected(misfits.first().map_or("it is not in the alphabet", String::as_str)));
        }
        // A bare label means the message whose place has come, before one that could be early.
        let next =
            |position: &Position| self.stepper.graph.edges_from(position.node).iter().filter_map(|edge| edge.action());
        fitting.sort_by_key(|sent| !self.stepper.positions.iter().flat_map(next).contains(&sent.action));
        for sent in &fitting {
            if sent.slots.iter().all(|slot| slot.value().is_some()) {
                if self.take(sent)? {
                    return Ok(event.into());
                }
            } else if let Some(whole) = self.complete(sent, None)? {
                return Ok(whole.into_bytes().into());
            }
        }
        Err(Refusal::Rejected(fitting.iter().find_map(|sent| self.objection(sent.action))))
    }

    fn step_at_random(&mut self, random: &mut fastrand::Rng) -> Result<Option<String>, Refusal> {
        let edges = self.stepper.positions.iter().flat_map(|position| self.stepper.graph.edges_from(position.node));
        let mut actions = edges.filter_map(|edge| edge.action()).unique().collect_vec();
        random.shuffle(&mut actions);
        actions.into_iter().find_map(|action| self.complete(&self.open(action), Some(random)).transpose()).transpose()
    }

    fn has_finished(&mut self) -> bool {
        self.stepper.has_finished()
    }

    fn alphabet(&self) -> Vec<String> {
        self.actions().map(|(_, message)| self.signature(message)).collect()
    }

    fn acceptable(&mut self) -> Vec<String> {
        self.solver.deadline = Instant::now() + self.timeout;
        let actions = self.actions();
        let open = |(action, _)| {
            let (edge, _) =
                self.stepper.ways(&self.open(action)).into_iter().find(|(_, asked)| !self.solver.refutes(asked))?;
            Some(self.signature(self.stepper.graph.edges[edge].messages().next()?))
        };
        actions.filter_map(open).collect()
    }

    fn standing(&mut self, sources: &Sources) -> String {
        self.stepper.positions.iter().map(|position| self.place(sources, position)).unique().join(" |~| ")
    }
}
