//! Lists on the heap: making them, and reading and changing their elements.
//!
//! A list whose length is a constant has a variable for each element, which is quick to run and easy to reason about. It
//! becomes a *growing* one as soon as anything may change its length.

use super::Lowering;
use super::heap::{Shape, lookup};
use super::sequences::Sequence;
use super::slots::{Assignments, Sites, Slot, Value};
use crate::base::limits::LIST_CELLS;
use crate::base::source::Span;
use crate::engine::logic::compiled::small;
use crate::engine::logic::{Operator, Sort, Term, Variable};
use crate::lang::python::model::{Store, element_of};
use crate::syntax::fault::FaultKind;
use crate::syntax::ruff::span;
use itertools::Itertools;
use ruff_python_ast::{Expr, ExprList};

impl<'a> Lowering<'a, '_> {
    /// `[0] * count`
    pub fn repeated(&mut self, list: &'a ExprList, count: &'a Expr, at: Span) -> Value {
        let [one, other] = [span(list), span(count)];
        let elements = list.elts.iter();
        let mut values = match one < other {
            true => self.operands(&elements.chain([count]).collect_vec()),
            false => self.operands(&[count].into_iter().chain(elements).collect_vec()),
        };
        let times = values.remove(if one < other { values.len() - 1 } else { 0 });
        let term = self.number(&times, other);
        match term.value() {
            _ if matches!(times, Value::Unknown) => Value::Unknown,
            Some(constant) => {
                let times = small(constant).map_or(usize::MAX, |times| times.max(0) as usize);
                self.allocate(values, times, false, one)
            }
            None => Value::Unallocated(self.sequence(&Value::Tuple(values), at).repeated(&term).into(), at),
        }
    }

    /// `[a, b]`
    pub fn list_literal(&mut self, list: &'a ExprList, is_direct: bool) -> Value {
        let values = self.operands(&list.elts.iter().collect_vec());
        self.allocate(values, 1, is_direct, span(list))
    }

    /// Makes a list of these elements, repeated so many times.
    pub fn allocate(&mut self, values: Vec<Value>, times: usize, is_direct: bool, at: Span) -> Value {
        let values = values.into_iter().map(|value| self.allocated(value, at)).collect_vec();
        let number = self.site(at, Shape::Fixed(values.len().saturating_mul(times).min(LIST_CELLS)), is_direct);
        let site = self.inferred.sites[number].clone();
        if site.cells().end > LIST_CELLS {
            return Value::Unknown;
        }
        let slot = Slot::Element(number);
        for value in &values {
            self.widen(slot, value, at);
        }
        let (chosen, sites) = (self.free_address(number), Sites::from([number]));
        let mut assignments = Vec::new();
        if site.shape == Shape::Growing {
            let elements = self.sequence(&Value::Tuple(values.clone()), at).repeated(&Term::integer(times));
            assignments = self.filling(&chosen, &sites, &elements, at);
        }
        for address in site.addresses() {
            let is_chosen = chosen.equals(&Term::integer(address));
            for (index, value) in values.iter().cycle().take(site.length()).enumerate() {
                let cell = self.variable(slot, address + index);
                assignments.push((cell, is_chosen.choose(&value.term(cell.sort()), &cell.term())));
            }
        }
        self.created(Value::List(chosen, sites), assignments, at)
    }

    /// A new growing list for a slot, with the assignments that fill it.
    pub fn allocate_growing(&mut self, elements: &Sequence, at: Span) -> (Value, Assignments) {
        let number = self.site(at, Shape::Growing, true);
        let (chosen, sites) = (self.free_address(number), Sites::from([number]));
        let assignments = self.filling(&chosen, &sites, elements, at);
        let list = Value::List(chosen, sites);
        // That it stays as it was made is a likely invariant.
        let is_as_made = self.equal(&list, &Value::Unallocated(elements.clone().into(), at), at);
        self.hints.extend(is_as_made.conjuncts());
        (list, assignments)
    }

    /// The value, with a list that is not on the heap yet put there.
    pub fn allocated(&mut self, value: Value, at: Span) -> Value {
        if value.is_allocated() { value } else { self.saved(value, at) }
    }

    /// The assignments that give a list these elements, and make it a growing one.
    fn filling(&mut self, address: &Term, sites: &Sites, elements: &Sequence, at: Span) -> Assignments {
        self.make_growing(sites);
        for &site in sites {
            self.widen(Slot::Element(site), &elements.element, at);
        }
        if self.common_kind(sites, Slot::Element, at).sites().is_some() {
            self.unsupported(at, "a list of lists or dataclasses whose length is not a constant");
        }
        let contents = elements.fold(Operator::Table, &elements.element.term(Sort::Int));
        [
            self.write_in(address, sites, Slot::Length, &elements.length),
            self.write_in(address, sites, Slot::Contents, &contents),
        ]
        .concat()
    }

    /// Takes a step that gives a list other elements.
    pub fn refill(&mut self, list: &Value, elements: &Sequence, at: Span) {
        let Value::List(address, sites) = list else { return self.flow.step(Vec::new()) };
        self.note_identity(sites);
        let assignments = self.filling(address, sites, elements, at);
        self.flow.step(assignments);
    }

    fn make_growing(&mut self, sites: &Sites) {
        for &site in sites {
            self.has_widened |=
                std::mem::replace(&mut self.inferred.sites[site].shape, Shape::Growing) != Shape::Growing;
        }
    }

    /// If one of the lists that a value can refer to is growing, they all become so.
    pub fn is_growing(&mut self, sites: &Sites) -> bool {
        let is_growing = sites.iter().any(|&site| self.inferred.sites[site].shape == Shape::Growing);
        if is_growing {
            self.make_growing(sites);
        }
        is_growing
    }

    pub fn length(&mut self, list: &Value, at: Span) -> Term {
        match list {
            Value::List(address, sites) if self.is_growing(sites) => self.read_in(address, sites, Slot::Length),
            Value::List(address, sites) => {
                let sites = sites.iter().map(|&site| &self.inferred.sites[site]);
                lookup(address, &sites.map(|site| (site.cells().start, Term::integer(site.length()))).collect_vec())
            }
            Value::Tuple(parts) => Term::integer(parts.len()),
            Value::Unallocated(elements, _) => elements.length.clone(),
            Value::Unknown => Term::integer(0),
            _ => self.unsupported(at, "anything but a list or a tuple in this place").term(Sort::Int),
        }
    }

    /// Checks the range of an index. A negative one is converted to count from the start.
    pub fn position(&mut self, list: &Value, index: &Term, at: Span) -> Term {
        let length = self.length(list, at);
        let is_out_of_range = index.below(&length.negated()).or(&length.at_most(index));
        self.fail_if(&is_out_of_range, FaultKind::NoSuchListElement, at);
        index.below(&Term::integer(0)).choose(&index.plus(&length), index)
    }

    /// The address and the variable of every element of the lists from these sites.
    fn cells(&mut self, sites: &Sites) -> Vec<(usize, Variable)> {
        let mut cells = Vec::new();
        for &site in sites {
            if self.inferred.sites[site].length() > 0 {
                for address in self.inferred.sites[site].cells() {
                    cells.push((address, self.variable(Slot::Element(site), address)));
                }
            }
        }
        self.flow.size += cells.len() / 8;
        cells
    }

    /// The element at an index that is in range.
    pub fn element_at(&mut self, list: &Value, index: &Term, at: Span) -> Value {
        let (first, sites) = match list {
            Value::List(first, sites) => (first, sites),
            Value::Unallocated(elements, _) => return elements.at(index),
            Value::Tuple(parts) => return self.part_at(parts, index, at),
            _ => return Value::Unknown,
        };
        let kind = self.common_kind(sites, Slot::Element, at);
        if self.is_growing(sites) {
            let contents = self.read_in(first, sites, Slot::Contents);
            return kind.of_number(element_of(&contents, index));
        }
        let address = first.plus(index);
        // A constant address names its cell, with no search.
        if let Some(constant) = address.value().and_then(small).and_then(|address| usize::try_from(address).ok())
            && let Some(&site) = sites.iter().find(|&&site| self.inferred.sites[site].cells().contains(&constant))
        {
            return kind.value(self.variable(Slot::Element(site), constant).term());
        }
        let cells = self.cells(sites).into_iter().map(|(address, cell)| (address, cell.term())).collect_vec();
        if cells.is_empty() {
            kind.value(Value::Unknown.term(kind.sort()))
        } else {
            kind.value(lookup(&address, &cells))
        }
    }

    /// The parts of a tuple need to be of one kind only if the index is not a constant.
    fn part_at(&mut self, parts: &[Value], index: &Term, at: Span) -> Value {
        let cases =
            parts.iter().enumerate().map(|(position, part)| (index.equals(&Term::integer(position)), part.clone()));
        let possible = cases.filter(|(is_here, _)| !is_here.is_false());
        let either = |(is_first, first): (Term, Value), (is_second, second): (Term, Value)| {
            (is_first.or(&is_second), self.select(&is_first, first, second, at))
        };
        possible.tree_reduce(either).map_or(Value::Unknown, |(_, part)| part)
    }

    /// Each element of a tuple or of a list that is not growing, with the condition that it is long enough to have it.
    pub fn elements(&mut self, list: &Value) -> Option<Vec<(Term, Value)>> {
        let longest = match list {
            Value::List(_, sites) if !self.is_growing(sites) => {
                sites.iter().map(|&site| self.inferred.sites[site].length()).max().unwrap_or(0)
            }
            Value::Tuple(parts) => parts.len(),
            _ => return None,
        };
        let length = self.length(list, Span::NOWHERE);
        let indices = (0..longest).map(Term::integer);
        Some(indices.map(|index| (index.below(&length), self.element_at(list, &index, Span::NOWHERE))).collect())
    }

    /// `list[index] = value`
    pub fn store(&mut self, list: &Value, index: &Term, value: &Value, at: Span) {
        let Value::List(first, sites) = list else {
            if !matches!(list, Value::Unknown) {
                self.unsupported(at, "assigning to an element of anything but a list that has a name");
            }
            return self.flow.step(Vec::new());
        };
        self.note_identity(sites);
        if self.is_growing(sites) {
            let old = self.sequence(list, at);
            let element = self.select(&old.index.term().equals(index), value.clone(), old.element.clone(), at);
            return self.refill(list, &Sequence { element, ..old }, at);
        }
        self.common_kind(sites, Slot::Element, at);
        let mut stored = None;
        for &site in sites {
            stored = Some(self.widen(Slot::Element(site), value, at));
        }
        let mut cells = self.cells(sites);
        let address = first.plus(index);
        cells.retain(|(candidate, _)| !address.equals(&Term::integer(*candidate)).is_false());
        match stored {
            Some(value) if !cells.is_empty() => self.flow.store(Store { cells, address, value }),
            _ => self.flow.step(Vec::new()),
        }
    }

    /// The parts of a value that is assigned to `count` targets, as in `a, b = value`.
    pub fn unpacked(&mut self, value: Value, count: usize, at: Span) -> Vec<Value> {
        match value {
            Value::Tuple(parts) if parts.len() == count => parts,
            Value::Tuple(_) => vec![self.unsupported(at, "unpacking a tuple of another length"); count],
            list => {
                let has_other_length = self.length(&list, at).equals(&Term::integer(count)).not();
                self.fail_if(&has_other_length, FaultKind::WrongLength, at);
                (0..count).map(|index| self.element_at(&list, &Term::integer(index), at)).collect()
            }
        }
    }
}
