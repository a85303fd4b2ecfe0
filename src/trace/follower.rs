//! Follows a protocol by the names that users give its messages, and says why one is not allowed.

use super::message::Typed;
use super::record::{Record, json_value};
use crate::diagnostic::{Code, Diagnostic, counted, listing};
use crate::limits::Exceeded;
use crate::logic::{Term, Value, Variable};
use crate::protocol::graph::{Edge, EdgeId, Graph};
use crate::protocol::narrate::bare_event;
use crate::protocol::stepper::{Position, Sent, Stepper};
use crate::protocol::{ActionId, Item, MessageId, NameId, Protocol, Shape};
use crate::source::Span;
use itertools::Itertools;
use rustc_hash::FxHashMap;

type Parser = fn(&Shape, &str) -> Option<Vec<Term>>;

pub struct Follower<'a> {
    pub stepper: Stepper<'a>,
    /// The messages by label, each with the places in the source that name its items.
    pub messages: FxHashMap<String, Vec<(ActionId, Vec<MessageId>)>>,
}

impl<'a> Follower<'a> {
    pub fn new(protocol: &'a Protocol, graph: &'a Graph) -> Result<Follower<'a>, Exceeded> {
        let by_action = graph.edges.iter().flat_map(|edge| edge.messages()).unique();
        let by_action = by_action.into_group_map_by(|&message| protocol.messages[message].action);
        let messages =
            by_action.into_iter().sorted().into_group_map_by(|(action, _)| bare_event(protocol, *action).label);
        Ok(Follower { stepper: Stepper::new(protocol, graph)?, messages: messages.into_iter().collect() })
    }

    pub fn open(&self, action: ActionId) -> Sent {
        let slots = self.stepper.protocol.actions[action].slots().concat();
        Sent { action, slots: slots.into_iter().map(|slot| Variable::fresh(slot.sort()).term()).collect() }
    }

    /// The edges whose place has come.
    pub fn next_edges(&self) -> impl Iterator<Item = (EdgeId, &'a Edge)> {
        let graph = self.stepper.graph;
        let edges = self.stepper.positions.iter().flat_map(|position| graph.leaving(position.node));
        edges.map(|edge| (edge, &graph.edges[edge])).filter(|(_, edge)| edge.action().is_some())
    }

    /// The place in a payload of the item with this name, or this number.
    pub fn item(&self, places: &[MessageId], name: &str) -> Option<usize> {
        let protocol = self.stepper.protocol;
        let is_named = |item: &Item| item.name().is_some_and(|own| protocol.names[own].text == name);
        let named = places.iter().find_map(|&place| protocol.messages[place].items.iter().position(is_named));
        named.or(name.parse().ok().filter(|&position| position < protocol.messages[places[0]].items.len()))
    }

    /// The message with the values that were given. `Err` says why they do not fit it.
    fn filled(&self, action: ActionId, places: &[MessageId], typed: &Typed, parse: Parser) -> Result<Sent, String> {
        let (protocol, mut sent) = (self.stepper.protocol, self.open(action));
        let (shapes, slots) = (&protocol.actions[action].payload, protocol.actions[action].slots());
        let mut given = Vec::new();
        for (position, &(name, text)) in typed.values.iter().enumerate() {
            let position = match name {
                Some(name) => {
                    self.item(places, name).ok_or_else(|| format!("{} has no `{name}`", protocol.quote(action)))?
                }
                None if position < shapes.len() => position,
                None => return Err(format!("{} has {}", protocol.quote(action), counted(shapes.len(), "value"))),
            };
            if given.contains(&position) {
                return Err(format!("value {} of {} is given twice", position + 1, protocol.quote(action)));
            }
            given.push(position);
            if text != "_" {
                let parts = parse(&shapes[position], text).ok_or_else(|| format!("{text} has the wrong type"))?;
                slots[position]
                    .iter()
                    .filter_map(|slot| slot.position())
                    .zip(parts)
                    .for_each(|(slot, part)| sent.slots[slot] = part);
            }
        }
        Ok(sent)
    }

    /// The messages that it can be, those whose place has come before those that would be early.
    pub fn readings(&self, typed: &Typed, parse: Parser) -> Result<Vec<Sent>, String> {
        let protocol = self.stepper.protocol;
        let is_between = |action: ActionId| {
            let roles = [protocol.actions[action].from, protocol.actions[action].to];
            typed.roles.iter().zip(roles).all(|(name, role)| name.is_none_or(|name| name == protocol.roles[role]))
        };
        let named = self.messages.get(typed.label).into_iter().flatten().filter(|(action, _)| is_between(*action));
        let (mut fitting, misfits): (Vec<Sent>, Vec<String>) =
            named.map(|(action, places)| self.filled(*action, places, typed, parse)).partition_result();
        fitting.sort_by_key(|sent| self.next_edges().all(|(_, edge)| edge.action() != Some(sent.action)));
        if fitting.is_empty() {
            Err(misfits.into_iter().next().unwrap_or("it is not in the alphabet".into()))
        } else {
            Ok(fitting)
        }
    }

    /// For a message that could come next, what its values must meet.
    pub fn objection(&self, action: ActionId) -> Option<Span> {
        let ahead = self.stepper.ways(&self.open(action)).into_iter().map(|(edge, _)| edge);
        let edge = self
            .next_edges()
            .map(|(edge, _)| edge)
            .chain(ahead)
            .find(|&edge| self.stepper.graph.edges[edge].action() == Some(action))?;
        let message = &self.stepper.protocol.messages[self.stepper.graph.edges[edge].messages().next()?];
        Some(message.constraint_span())
    }

    /// The variables that have values, as `x = 7`.
    pub fn held(&self, position: &Position, is_wanted: impl Fn(NameId) -> bool) -> Vec<String> {
        let protocol = self.stepper.protocol;
        let held =
            protocol.names.iter_enumerated().filter(|(id, name)| is_wanted(*id) && !name.parts.is_empty()).filter_map(
                |(_, name)| {
                    let parts: Option<Vec<Value>> =
                        name.parts.iter().map(|part| position.values.get(part)?.value().cloned()).collect();
                    Some(format!("{} = {}", name.text, name.shape.datum(&parts?, &name.type_name, &protocol.literals)))
                },
            );
        held.collect()
    }

    /// A finding at the place where the protocol stands, which says what it expects there.
    pub fn refusal(&self, message: String) -> Diagnostic {
        let protocol = self.stepper.protocol;
        let spelt = |action: ActionId| {
            let own = &protocol.actions[action];
            format!("{} from {} to {}", protocol.quote(action), protocol.roles[own.from], protocol.roles[own.to])
        };
        match self.next_edges().next() {
            None => Diagnostic::error(Code::Nonconforming, protocol.span, message).here("the protocol is over"),
            Some((_, first)) => {
                let expected =
                    listing(self.next_edges().filter_map(|(_, edge)| edge.action()).unique().take(8).map(spelt), "or");
                Diagnostic::error(Code::Nonconforming, first.span(protocol), message)
                    .here(format!("expected {expected}"))
            }
        }
    }

    /// An item that no variable holds may be left out. Any other has no value to check.
    fn completed(&self, mut sent: Sent) -> Result<Sent, String> {
        let protocol = self.stepper.protocol;
        let known = self.messages.get(&bare_event(protocol, sent.action).label).into_iter().flatten();
        let places = known.filter(|(action, _)| *action == sent.action).flat_map(|(_, places)| places).collect_vec();
        for (item, slot) in protocol.actions[sent.action]
            .slots()
            .into_iter()
            .enumerate()
            .flat_map(|(item, slots)| slots.into_iter().map(move |slot| (item, slot)))
        {
            let Some(part) = slot.position().map(|at| &mut sent.slots[at]).filter(|part| part.value().is_none()) else {
                continue;
            };
            if let Some(name) = places.iter().find_map(|&&place| protocol.messages[place].items[item].name()) {
                return Err(format!("it has no value for `{}`", protocol.names[name].text));
            }
            *part = Term::constant(Value::initial(slot.sort()));
        }
        Ok(sent)
    }

    /// Takes a recorded message if the protocol allows it.
    pub fn take(&mut self, record: &Record) -> Result<Sent, Box<Diagnostic>> {
        let (typed, protocol) = (record.typed(), self.stepper.protocol);
        let subject = || {
            let ends =
                ["from", "to"].iter().zip(typed.roles).filter_map(|(word, role)| Some(format!(" {word} {}", role?)));
            format!("`{}`{}", typed.label, ends.collect::<String>())
        };
        let whole = self.readings(&typed, json_value).and_then(|all| {
            let (whole, lacking): (Vec<Sent>, Vec<String>) =
                all.into_iter().map(|sent| self.completed(sent)).partition_result();
            lacking.into_iter().next().filter(|_| whole.is_empty()).map_or(Ok(whole), Err)
        });
        let whole = whole.map_err(|reason| self.refusal(format!("{} is not allowed: {reason}", subject())))?;
        if let Some(first) = self.stepper.step_any(&whole).map_err(|exceeded| exceeded.at(protocol.span))? {
            return Ok(whole[first].clone());
        }
        let Some(at) = whole.iter().find_map(|sent| self.objection(sent.action)) else {
            return Err(Box::new(self.refusal(format!("{} is not allowed here", subject()))));
        };
        let given = typed
            .values
            .iter()
            .map(|(name, text)| name.map_or(text.to_string(), |name| format!("{name} = {text}")))
            .join(", ");
        let assertions =
            protocol.messages.iter().filter_map(|own| own.assertion.as_ref()).filter(|own| own.formula.span == at);
        let is_sent = |name: &NameId| typed.values.iter().any(|(own, _)| *own == Some(&protocol.names[*name].text));
        let read = assertions
            .flat_map(|own| &own.formula.uses)
            .map(|own| own.name)
            .filter(|name| !is_sent(name))
            .collect_vec();
        let earlier = self
            .stepper
            .positions
            .iter()
            .flat_map(|position| self.held(position, |name| read.contains(&name)))
            .unique()
            .join(", ");
        let label = [(given, "with"), (earlier, "where")]
            .into_iter()
            .filter(|(text, _)| !text.is_empty())
            .map(|(text, word)| format!(" {word} {text}"));
        let found =
            Diagnostic::error(Code::Nonconforming, at, format!("{} is not allowed with these values", subject()));
        Err(Box::new(found.here(format!("this does not hold{}", label.collect::<String>()))))
    }
}
