//! Instances of dataclasses. Each is an object on the heap, with a slot for each field.

use super::Lowering;
use super::heap::Shape;
use super::sequences::Sequence;
use super::slots::{Sites, Slot, Value};
use crate::base::diagnostic::{Code, Diagnostic, counted};
use crate::base::source::Span;
use crate::lang::python::syntax::dataclasses::{Dataclass, Initial};
use crate::syntax::ruff::span;
use itertools::Itertools;
use ruff_python_ast::{ExprAttribute, ExprCall, StmtClassDef};

impl<'a> Lowering<'a, '_> {
    /// What the class declares. An error is reported if it has more than can be followed.
    pub fn dataclass(&mut self, class: &'a StmtClassDef) -> Option<Dataclass<'a>> {
        Dataclass::read(class, self.block.symbols).map_err(|(at, what)| self.unsupported(at, what)).ok()
    }

    pub fn class_of(&mut self, record: &Value, at: Span) -> Option<&'a StmtClassDef> {
        let Value::Record(_, sites) = record else { return None };
        let class = |&site: &usize| match self.inferred.sites[site].shape {
            Shape::Record(class) => Some(class),
            _ => None,
        };
        let only = sites.iter().filter_map(class).unique_by(|class| span(*class)).exactly_one().ok();
        if only.is_none() {
            self.unsupported(at, "mixing dataclasses in one place");
        }
        only
    }

    /// `Point(1, y=2)`
    pub fn construct(&mut self, class: &'a StmtClassDef, call: &'a ExprCall) -> Value {
        let at = span(call);
        let Some(Dataclass { fields, .. }) = self.dataclass(class) else { return Value::Unknown };
        let names = fields.iter().map(|field| field.name).collect_vec();
        let given = self.match_arguments(call, &names, names.len()).unwrap_or_default();
        let values = fields.iter().zip(given).map(|(field, given)| {
            given.or_else(|| match field.initial? {
                Initial::Constant(default) => Some(self.default_value(default)),
                Initial::EmptyList => Some(Value::Unallocated(Sequence::empty().into(), at)),
            })
        });
        match values.collect::<Option<Vec<Value>>>().filter(|values| values.len() == names.len()) {
            Some(values) => self.instance(class, values, at),
            None => self.wrong_arguments(at, &class.name, &counted(names.len(), "argument")),
        }
    }

    /// `replace(point, y=2)`
    pub fn replaced(&mut self, call: &'a ExprCall) -> Value {
        let at = span(call);
        let ([original], changes) = (&call.arguments.args[..], &call.arguments.keywords) else {
            return self.wrong_arguments(at, "replace", "a dataclass, and then fields by name");
        };
        let values =
            self.operands(&[original].into_iter().chain(changes.iter().map(|change| &change.value)).collect_vec());
        let Some(class) = self.class_of(&values[0], at) else {
            return if matches!(values[0], Value::Unknown) {
                Value::Unknown
            } else {
                self.wrong_arguments(at, "replace", "a dataclass")
            };
        };
        let mut fields = self.fields(&values[0], at);
        for (change, value) in changes.iter().zip(&values[1..]) {
            match fields.iter_mut().find(|(name, _)| Some(*name) == change.arg.as_deref()) {
                Some((_, field)) => *field = value.clone(),
                None => return self.wrong_arguments(span(change), "replace", "the names of fields"),
            }
        }
        self.instance(class, fields.into_iter().map(|(_, value)| value).collect(), at)
    }

    pub fn instance(&mut self, class: &'a StmtClassDef, values: Vec<Value>, at: Span) -> Value {
        let values = values.into_iter().map(|value| self.allocated(value, at)).collect_vec();
        let site = self.site(at, Shape::Record(class), false);
        let (address, sites) = (self.free_address(site), Sites::from([site]));
        let mut assignments = Vec::new();
        for (field, value) in values.iter().enumerate() {
            let term = self.widen(Slot::Field(site, field), value, at);
            assignments.extend(self.write_in(&address, &sites, |site| Slot::Field(site, field), &term));
        }
        self.created(Value::Record(address, sites), assignments, at)
    }

    /// The name and the value of each field. Any other value has none.
    pub fn fields(&mut self, record: &Value, at: Span) -> Vec<(&'a str, Value)> {
        let class = self.class_of(record, at).and_then(|class| self.dataclass(class));
        let (Some(class), Value::Record(address, sites)) = (class, record) else { return Vec::new() };
        let read = |(field, name)| {
            let kind = self.common_kind(sites, |site| Slot::Field(site, field), at);
            let term = self
                .only_address(&kind)
                .unwrap_or_else(|| self.read_in(address, sites, |site| Slot::Field(site, field)));
            (name, kind.value(term))
        };
        class.fields.iter().map(|field| field.name).enumerate().map(read).collect()
    }

    /// The position and the value of the field that `member` names.
    pub fn field(&mut self, record: &Value, member: &'a ExprAttribute) -> Option<(usize, Value)> {
        let (at, name) = (span(member), member.attr.as_str());
        let mut fields = self.fields(record, at);
        let position = fields.iter().position(|(field, _)| *field == name);
        if position.is_none() && !matches!(record, Value::Unknown) {
            self.unsupported(at, &format!("`.{name}`, which is no field of a dataclass,"));
        }
        position.map(|position| (position, fields.swap_remove(position).1))
    }

    /// `record.field = value`
    pub fn set_field(&mut self, record: &Value, member: &'a ExprAttribute, value: &Value) {
        let at = span(member);
        let (Some((field, _)), Value::Record(address, sites)) = (self.field(record, member), record) else {
            return self.flow.step(Vec::new());
        };
        if self.class_of(record, at).and_then(|class| self.dataclass(class)).is_some_and(|class| class.is_frozen) {
            let error = Diagnostic::error(Code::TypeMismatch, at, "a field of a frozen dataclass cannot be assigned");
            self.errors.push(error.here("this raises `FrozenInstanceError`"));
        }
        self.note_identity(sites);
        let terms = sites.iter().map(|&site| self.widen(Slot::Field(site, field), value, at)).collect_vec();
        let assignments = self.write_in(address, sites, |site| Slot::Field(site, field), &terms[0]);
        self.flow.step(assignments);
    }
}
