//! Symbolic values, the slots that hold them, and the inferred type of each slot.

use super::sequences::Sequence;
use super::{Lowering, Place, Purpose};
use crate::base::source::Span;
use crate::engine::logic::{self, Sort, Term, Variable};
use crate::lang::python::unsupported;
use std::collections::BTreeSet;
use std::rc::Rc;

/// The frame of the block's own variables. Inlined calls are numbered from 1.
pub const BLOCK_FRAME: usize = 0;
/// The frame of variables that a called function sees and the block does not.
pub const OUTER_FRAME: usize = usize::MAX;

const MIXED_KINDS: &str = "mixing numbers, lists, tuples and dataclasses in one place";
/// Each round of `pair = (pair, pair)` would double the slots.
const DEEPEST_TUPLE: usize = 6;

/// A points-to set: the allocation sites that an object may come from.
pub type Sites = BTreeSet<usize>;

/// They take place simultaneously.
pub type Assignments = Vec<(Variable, Term)>;

#[derive(Clone)]
pub enum Value {
    /// Its kind has not been inferred yet, or its expression has an error.
    Unknown,
    Bool(Term),
    Int(Term),
    /// The term is the address of its first element.
    List(Term, Sites),
    /// A new list that is not on the heap yet, with the expression that makes it.
    Unallocated(Rc<Sequence>, Span),
    /// An instance of a dataclass, by its address.
    Record(Term, Sites),
    Tuple(Vec<Value>),
}

/// The type of a slot. Kinds only grow: from `Unknown` to any other, from `Bool` to `Int`, and to more sites.
#[derive(Clone, Default, PartialEq)]
pub enum Kind {
    #[default]
    Unknown,
    Bool,
    Int,
    List(Sites),
    Record(Sites),
    Tuple(usize),
}

/// A storage location.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot<'a> {
    /// A variable, in the frame with this number.
    Named(usize, &'a str),
    Temporary(Place),
    /// A component of a tuple: the index of the tuple's slot among the inferred kinds, and the index within the tuple.
    Part(usize, usize),
    /// Any element of the lists from a site.
    Element(usize),
    /// Of the growing lists from a site.
    Length(usize),
    Contents(usize),
    /// One field of the instances from a site.
    Field(usize, usize),
}

impl Value {
    pub fn kind(&self) -> Kind {
        match self {
            Value::Unknown => Kind::Unknown,
            Value::Bool(_) => Kind::Bool,
            Value::Int(_) => Kind::Int,
            Value::List(_, sites) => Kind::List(sites.clone()),
            Value::Unallocated(..) => Kind::List(Sites::new()),
            Value::Record(_, sites) => Kind::Record(sites.clone()),
            Value::Tuple(parts) => Kind::Tuple(parts.len()),
        }
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Value::List(..) | Value::Unallocated(..))
    }

    pub fn is_allocated(&self) -> bool {
        match self {
            Value::Tuple(parts) => parts.iter().all(Value::is_allocated),
            _ => !matches!(self, Value::Unallocated(..)),
        }
    }

    /// How many tuples it has within one another.
    fn depth(&self) -> usize {
        if let Value::Tuple(parts) = self { 1 + parts.iter().map(Value::depth).max().unwrap_or(0) } else { 0 }
    }

    pub fn map(&self, change: &impl Fn(&Term) -> Term) -> Value {
        match self {
            Value::Tuple(parts) => Value::Tuple(parts.iter().map(|part| part.map(change)).collect()),
            Value::Unallocated(elements, at) => {
                let (length, element) = (change(&elements.length), elements.element.map(change));
                Value::Unallocated(Rc::new(Sequence { length, element, index: elements.index }), *at)
            }
            _ => self.kind().value(change(&self.term(self.kind().sort()))),
        }
    }

    /// A Boolean converts to 0 or 1, as in Python.
    pub fn term(&self, sort: Sort) -> Term {
        match self {
            Value::Bool(truth) if sort == Sort::Int => truth.choose(&Term::integer(1), &Term::integer(0)),
            Value::Bool(term) | Value::Int(term) | Value::List(term, _) | Value::Record(term, _) => term.clone(),
            Value::Unknown | Value::Unallocated(..) | Value::Tuple(_) => Term::constant(logic::Value::initial(sort)),
        }
    }
}

impl Kind {
    pub fn of(sort: Sort) -> Kind {
        if sort == Sort::Bool { Kind::Bool } else { Kind::Int }
    }

    pub fn sites(&self) -> Option<&Sites> {
        if let Kind::List(sites) | Kind::Record(sites) = self { Some(sites) } else { None }
    }

    /// The value of this kind that is kept as a number.
    pub fn of_number(&self, number: Term) -> Value {
        self.value(if *self == Kind::Bool { number.equals(&Term::integer(0)).not() } else { number })
    }

    pub fn sort(&self) -> Sort {
        if *self == Kind::Bool { Sort::Bool } else { Sort::Int }
    }

    /// The least kind that includes both, if there is one.
    fn join(&self, other: &Kind) -> Option<Kind> {
        match (self, other) {
            (Kind::Unknown, known) | (known, Kind::Unknown) => Some(known.clone()),
            (Kind::List(one), Kind::List(other)) => Some(Kind::List(one | other)),
            (Kind::Record(one), Kind::Record(other)) => Some(Kind::Record(one | other)),
            (Kind::Bool, Kind::Int) | (Kind::Int, Kind::Bool) => Some(Kind::Int),
            _ => (self == other).then(|| self.clone()),
        }
    }

    /// The value of this kind that a term stands for.
    pub fn value(&self, term: Term) -> Value {
        match self {
            Kind::Bool => Value::Bool(term),
            Kind::Int => Value::Int(term),
            Kind::List(sites) => Value::List(term, sites.clone()),
            Kind::Record(sites) => Value::Record(term, sites.clone()),
            Kind::Unknown | Kind::Tuple(_) => Value::Unknown,
        }
    }
}

impl<'a> Lowering<'a, '_> {
    pub fn kind(&self, slot: Slot<'a>) -> Kind {
        self.inferred.kinds.get(&slot).cloned().unwrap_or_default()
    }

    /// The state variable of a slot. `address` tells the elements of lists apart, and is 0 for other slots.
    pub fn variable(&mut self, slot: Slot<'a>, address: usize) -> Variable {
        let sort = self.kind(slot).sort();
        *self.variables.entry((slot, address, sort)).or_insert_with(|| Variable::fresh(sort))
    }

    /// The Boolean state variable that says whether the slot has a value.
    pub fn is_set_flag(&mut self, slot: Slot<'a>) -> Variable {
        *self.is_set_flags.entry(slot).or_insert_with(|| Variable::fresh(Sort::Bool))
    }

    pub fn temporary(&mut self, at: Span) -> Slot<'a> {
        Slot::Temporary(self.place(Purpose::Temporary, at))
    }

    /// Widens the slot's kind to include the value, and returns the value converted to the slot's sort.
    pub fn widen(&mut self, slot: Slot<'a>, value: &Value, at: Span) -> Term {
        self.widen_to(slot, &value.kind(), at);
        value.term(self.kind(slot).sort())
    }

    pub fn widen_to(&mut self, slot: Slot<'a>, wider: &Kind, at: Span) {
        let kind = self.inferred.kinds.entry(slot).or_default();
        match kind.join(wider) {
            Some(Kind::Tuple(_)) if matches!(slot, Slot::Element(_) | Slot::Field(..)) => {
                self.errors.push(unsupported(at, "a tuple in a list or a dataclass"))
            }
            Some(joined) => {
                self.has_widened |= joined != *kind;
                *kind = joined;
            }
            None => self.errors.push(unsupported(at, MIXED_KINDS)),
        }
    }

    /// The assignments that put a value in a slot.
    pub fn write(&mut self, slot: Slot<'a>, value: &Value, at: Span) -> Assignments {
        if let Value::Unallocated(elements, made_at) = value {
            let (list, filling) = self.allocate_growing(elements, *made_at);
            return [filling, self.write(slot, &list, at)].concat();
        } else if value.depth() > DEEPEST_TUPLE {
            self.unsupported(at, "a tuple that is nested so deeply");
            return Vec::new();
        }
        let term = self.widen(slot, value, at);
        let Value::Tuple(parts) = value else { return vec![(self.variable(slot, 0), term)] };
        let tuple = self.inferred.kinds.get_index_of(&slot).expect("widening gave the slot a kind");
        parts.iter().enumerate().flat_map(|(index, part)| self.write(Slot::Part(tuple, index), part, at)).collect()
    }

    /// Takes a step that puts a value in a slot.
    pub fn set(&mut self, slot: Slot<'a>, value: &Value, at: Span) {
        let assignments = self.write(slot, value, at);
        self.flow.step(assignments);
    }

    pub fn read(&mut self, slot: Slot<'a>) -> Value {
        match (self.kind(slot), self.inferred.kinds.get_index_of(&slot)) {
            (Kind::Tuple(length), Some(tuple)) => {
                Value::Tuple((0..length).map(|index| self.read(Slot::Part(tuple, index))).collect())
            }
            (kind, _) => {
                let term = self.only_address(&kind).unwrap_or_else(|| self.variable(slot, 0).term());
                kind.value(term)
            }
        }
    }

    /// Copies a value to a temporary, so that later assignments do not change it.
    pub fn saved(&mut self, value: Value, at: Span) -> Value {
        let slot = self.temporary(at);
        self.set(slot, &value, at);
        match value {
            Value::Int(ref term) | Value::Bool(ref term) if term.value().is_some() => value,
            _ => self.read(slot),
        }
    }

    /// If-then-else on values that have both been evaluated.
    pub fn select(&mut self, test: &Term, if_true: Value, if_false: Value, at: Span) -> Value {
        let Some(kind) = if_true.kind().join(&if_false.kind()) else { return self.unsupported(at, MIXED_KINDS) };
        match (if_true, if_false) {
            (known, Value::Unknown) | (Value::Unknown, known @ Value::Tuple(_)) if matches!(kind, Kind::Tuple(_)) => {
                known
            }
            (Value::Unallocated(..), _) | (_, Value::Unallocated(..)) => {
                self.unsupported(at, "making a list with `+` or `*` in this place")
            }
            (Value::Tuple(true_parts), Value::Tuple(false_parts)) => {
                let pairs = true_parts.into_iter().zip(false_parts);
                Value::Tuple(pairs.map(|(if_true, if_false)| self.select(test, if_true, if_false, at)).collect())
            }
            (if_true, if_false) => kind.value(test.choose(&if_true.term(kind.sort()), &if_false.term(kind.sort()))),
        }
    }
}
