//! Messages as the events of a run, in the user's own names.

use super::{ActionId, MessageId, Protocol, Shape, Verb};
use crate::diagnostic::Event;
use crate::logic::{Value, Variable};

pub fn bare_event(protocol: &Protocol, action: ActionId) -> Event {
    let action = &protocol.actions[action];
    let label = match action.verb {
        Verb::Send => action.label.to_string(),
        Verb::Connect => format!("connect {}", action.label).trim_end().into(),
        Verb::Disconnect => "disconnect".into(),
    };
    Event {
        from: protocol.roles[action.from].clone(),
        to: protocol.roles[action.to].clone(),
        label,
        values: Vec::new(),
        note: None,
    }
}

/// Slots with no chosen value are free, and show their type's first value.
pub fn message_event(protocol: &Protocol, message: MessageId, chosen: &[Value]) -> Event {
    let slots = protocol.action_of(message).slots();
    let message = &protocol.messages[message];
    let value =
        |slot: &Variable| slot.position().and_then(|at| chosen.get(at).cloned()).unwrap_or(Value::initial(slot.sort()));
    let named = message.items.iter().zip(slots).filter_map(|(item, slots)| {
        let name = &protocol.names[item.name()?];
        let parts: Vec<Value> = slots.iter().map(value).collect();
        (name.shape != Shape::Unit)
            .then(|| (name.text.clone(), name.shape.datum(&parts, &name.type_name, &protocol.literals)))
    });
    Event { values: named.collect(), ..bare_event(protocol, message.action) }
}
