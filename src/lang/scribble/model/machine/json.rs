//! The types and terms of a role's machine as JSON. `docs/pictures.md` gives the format.

use super::picture::texts;
use super::{Assignment, Direction, Field, MachineVariable, RoleMachine, Transition, Update};
use crate::engine::logic::{Kind, Operator, Term, Type, Value, Variable};
use crate::lang::scribble::model::NameId;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value as Json, json};

/// For each part: the position of the variable or field that it belongs to, and its position within that.
type Positions = FxHashMap<Variable, (usize, usize)>;

pub struct Encoder<'a> {
    machine: &'a RoleMachine,
    parts: Positions,
}

impl<'a> Encoder<'a> {
    pub fn new(machine: &'a RoleMachine) -> Encoder<'a> {
        let variables = machine.variables.values().map(|variable| &variable.parts[..]);
        Encoder { machine, parts: positions(variables) }
    }

    pub fn declarations(&self) -> Map<String, Json> {
        let declaration = |variable: &MachineVariable| {
            json!({
                "name": variable.name,
                "type_name": &*variable.type_name,
                "type": variable.value_type.description(),
                "known": variable.is_known,
            })
        };
        object([
            ("variables", self.machine.variables.values().map(declaration).collect()),
            ("initial_assignments", self.updates(&self.machine.initially, &Positions::default())),
        ])
    }

    pub fn transition(&self, transition: &Transition) -> Map<String, Json> {
        let direction = match transition.direction {
            Direction::Send => "send",
            Direction::Receive => "receive",
            Direction::Request => "request",
            Direction::Accept => "accept",
            Direction::Disconnect => "disconnect",
            Direction::Pick => "pick",
        };
        let types: Vec<Type> = transition.payload.iter().map(|field| field.value_type.clone()).collect();
        let slots = positions(Type::slots(&types).iter().map(Vec::as_slice));
        let term = transition.condition.as_ref().map(|condition| self.term(&condition.term, &slots));
        object([
            ("direction", direction.into()),
            ("peer", transition.peer.as_str().into()),
            ("label", transition.label.as_str().into()),
            ("payload", transition.payload.iter().map(|field| field.text.as_str()).collect()),
            ("assertion", transition.condition.as_ref().map(|condition| condition.text.as_str()).into()),
            ("updates_before", texts(&transition.before).into()),
            ("updates_after", texts(&transition.after).into()),
            ("fields", transition.payload.iter().map(|field| self.field(field)).collect()),
            ("condition", term.into()),
            ("assignments_before", self.updates(&transition.before, &slots)),
            ("assignments_after", self.updates(&transition.after, &slots)),
        ])
    }

    fn position(&self, variable: NameId) -> Option<usize> {
        self.machine.variables.get_index_of(&variable)
    }

    fn field(&self, field: &Field) -> Json {
        let variable = field.variable.and_then(|variable| self.position(variable));
        json!({"name": field.wire_name, "type": field.value_type.description(), "variable": variable, "forwarded": field.is_forwarded})
    }

    fn updates(&self, updates: &[Update], slots: &Positions) -> Json {
        let assignment = |assignment: &Assignment| {
            let value = assignment.value.iter().map(|part| self.term(part, slots)).collect();
            Json::from(object([("variable", self.position(assignment.variable).into()), ("value", value)]))
        };
        updates.iter().map(|update| update.iter().map(assignment).collect::<Json>()).collect()
    }

    /// A list of nodes, each after its operands, with the whole term last. A flat list keeps a long
    /// sum within the depth that readers of JSON accept, and writes a shared subterm once.
    fn term(&self, term: &Term, slots: &Positions) -> Json {
        let mut nodes = Vec::new();
        let mut numbers: FxHashMap<&Term, usize> = FxHashMap::default();
        let mut pending = vec![term];
        while let Some(&current) = pending.last() {
            let operands = if let Kind::Apply(_, operands) = current.kind() { &operands[..] } else { &[] };
            let waiting = pending.len();
            pending.extend(operands.iter().rev().filter(|operand| !numbers.contains_key(operand)));
            if pending.len() > waiting {
                continue;
            }
            pending.pop();
            if !numbers.contains_key(current) {
                nodes.push(self.node(current, operands.iter().map(|operand| numbers[operand]).collect(), slots));
                numbers.insert(current, nodes.len() - 1);
            }
        }
        nodes.into()
    }

    fn node(&self, term: &Term, operands: Json, slots: &Positions) -> Json {
        match term.kind() {
            Kind::Constant(Value::Bool(truth)) => json!({"boolean": truth}),
            // Numbers are strings, since many readers of JSON round those past 2^53.
            Kind::Constant(Value::Int(number)) => json!({"integer": number.to_string()}),
            Kind::Constant(Value::Real(number)) => json!({"real": number.to_string()}),
            Kind::Variable(variable) => match slots.get(variable) {
                Some((field, part)) => json!({"field": field, "part": part}),
                None => json!({"variable": self.parts[variable].0, "part": self.parts[variable].1}),
            },
            Kind::Apply(Operator::Index(level), _) => json!({"index": level}),
            Kind::Apply(operator @ Operator::Element { part, .. }, _) => {
                json!({"operator": symbol(*operator), "part": part, "operands": operands})
            }
            Kind::Apply(operator, _) => json!({"operator": symbol(*operator), "operands": operands}),
            Kind::Exists(..) => unreachable!("a condition that can be written as an assertion has no quantifier"),
        }
    }
}

fn positions<'a>(values: impl Iterator<Item = &'a [Variable]>) -> Positions {
    let mut positions = FxHashMap::default();
    for (value, parts) in values.enumerate() {
        positions.extend(parts.iter().enumerate().map(|(part, &variable)| (variable, (value, part))));
    }
    positions
}

fn object<const COUNT: usize>(entries: [(&str, Json); COUNT]) -> Map<String, Json> {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

fn symbol(operator: Operator) -> &'static str {
    match operator {
        Operator::Not => "not",
        Operator::And => "and",
        Operator::Or => "or",
        Operator::IfThenElse => "if",
        Operator::Equal => "=",
        Operator::Less => "<",
        Operator::LessEqual => "<=",
        Operator::Add => "+",
        Operator::Multiply => "*",
        Operator::Divide => "/",
        Operator::Modulo => "%",
        Operator::ToReal => "to_real",
        Operator::Floor => "floor",
        Operator::Element { .. } => "element",
        Operator::Character => "character",
        Operator::Some => "some",
        Operator::Sum => "sum",
        Operator::Greatest => "greatest",
        Operator::Table => "table",
        Operator::Index(_) => "index",
    }
}
