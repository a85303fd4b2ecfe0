//! A static heap for lists and dataclasses, which is laid out by allocation site.
//!
//! An object has a fixed address, and a value refers to it by that address, so two names for one list see each other's
//! changes. A site in a loop allocates again and again:
//!
//! ```python
//! while True:
//!     old = new
//!     new = [0]    # `old` and `new` can each hold a list from this site, so it has three copies
//! ```
//!
//! Such a site has one more copy than there are slots that can refer to it. So some copy is always unreferenced, and
//! reusing it cannot be observed: the model is exact.

use super::slots::{Assignments, Kind, Sites, Slot, Value};
use super::{Lowering, Purpose};
use crate::base::limits::{Exceeded, LIST_CELLS};
use crate::base::source::Span;
use crate::engine::logic::Term;
use itertools::Itertools;
use ruff_python_ast::StmtClassDef;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape<'a> {
    /// A list of this length, with a variable and an address for each element.
    Fixed(usize),
    /// A list of any length. One variable has that, and another its contents.
    Growing,
    Record(&'a StmtClassDef),
}

/// An expression that makes an object, in one inlined call.
#[derive(Clone)]
pub struct Site<'a> {
    pub shape: Shape<'a>,
    /// Whether its objects are changed or compared by `is`. If not, nothing can tell one from a copy of it.
    pub has_identity: bool,
    copies: usize,
    first_address: usize,
    is_in_loop: bool,
    /// Whether the object is assigned straight to a variable, which thereby drops the one that it held.
    is_direct: bool,
}

impl Site<'_> {
    /// How many elements have a variable of their own.
    pub fn length(&self) -> usize {
        if let Shape::Fixed(length) = self.shape { length } else { 0 }
    }

    /// The address of each copy. An object with no such element still takes one address.
    pub fn addresses(&self) -> impl DoubleEndedIterator<Item = usize> + use<> {
        self.cells().step_by(self.length().max(1))
    }

    pub fn cells(&self) -> Range<usize> {
        self.first_address..self.first_address + self.length().max(1) * self.copies
    }
}

/// A term for the entry with the greatest number that is at most `key`, built as a binary search.
pub fn lookup(key: &Term, entries: &[(usize, Term)]) -> Term {
    match entries {
        [(_, only)] => only.clone(),
        _ => {
            let (low, high) = entries.split_at(entries.len() / 2);
            key.below(&Term::integer(high[0].0)).choose(&lookup(key, low), &lookup(key, high))
        }
    }
}

impl<'a> Lowering<'a, '_> {
    /// Each slot, with its address if it is in an object, that can refer to an object from the site.
    fn holders(&self, site: usize) -> Vec<(Slot<'a>, usize)> {
        let mut holders = Vec::new();
        for (&slot, kind) in &self.inferred.kinds {
            if kind.sites().is_some_and(|sites| sites.contains(&site)) {
                let addresses = match slot {
                    Slot::Element(outer) | Slot::Field(outer, _) => self.inferred.sites[outer].cells(),
                    _ => 0..1,
                };
                holders.extend(addresses.map(|address| (slot, address)));
            }
        }
        holders
    }

    /// Gives each site its copies and its addresses, from the kinds that are known so far.
    pub fn allocate_sites(&mut self) -> Result<(), Exceeded> {
        // Address 0 is the value of a slot that holds no list yet.
        let mut next_address = 1;
        for number in 0..self.inferred.sites.len() {
            let holders = self.holders(number).len();
            let site = &mut self.inferred.sites[number];
            let copies = if !site.is_in_loop || (site.is_direct && holders == 1) { 1 } else { holders + 1 };
            self.has_widened |= site.copies != copies || site.first_address != next_address;
            site.copies = copies;
            site.first_address = next_address;
            next_address = site.cells().end;
            Exceeded::unless_within(next_address, LIST_CELLS, "elements in all lists")?;
        }
        Ok(())
    }

    /// The address of an object of this kind, if there is only one such object.
    pub fn only_address(&self, kind: &Kind) -> Option<Term> {
        let addresses = kind.sites()?.iter().flat_map(|&site| self.inferred.sites[site].addresses());
        addresses.exactly_one().ok().map(Term::integer)
    }

    /// The number of the site that is written here. The first pass to meet a site creates it.
    pub fn site(&mut self, at: Span, shape: Shape<'a>, is_direct: bool) -> usize {
        let place = self.place(Purpose::Site, at);
        let first_address = self.inferred.sites.last().map_or(1, |(_, last)| last.cells().end);
        let is_in_loop = self.loop_depth > 0;
        let entry = self.inferred.sites.entry(place);
        let number = entry.index();
        entry.or_insert(Site { shape, has_identity: false, copies: 1, first_address, is_in_loop, is_direct });
        number
    }

    /// The address of the first copy that nothing refers to.
    pub fn free_address(&mut self, site: usize) -> Term {
        let holders = if self.inferred.sites[site].copies > 1 { self.holders(site) } else { Vec::new() };
        let held = holders.into_iter().map(|(slot, address)| self.variable(slot, address).term()).collect_vec();
        let is_free = |address: &Term| Term::all(held.iter().map(|holder| holder.equals(address).not()));
        let from_last = self.inferred.sites[site].addresses().rev().map(Term::integer);
        from_last.reduce(|later, address| is_free(&address).choose(&address, &later)).expect("there is a copy")
    }

    /// Takes the step that makes an object, and returns the object.
    pub fn created(&mut self, object: Value, mut assignments: Assignments, at: Span) -> Value {
        if self.only_address(&object.kind()).is_some() {
            self.flow.step(assignments);
            return object;
        }
        let result = self.temporary(at);
        assignments.extend(self.write(result, &object, at));
        self.flow.step(assignments);
        self.read(result)
    }

    /// What the object at the address has in the slot that `slot_of` gives for its site.
    pub fn read_in(&mut self, address: &Term, sites: &Sites, slot_of: impl Fn(usize) -> Slot<'a>) -> Term {
        let copies = sites.iter().flat_map(|&site| self.inferred.sites[site].addresses().map(move |copy| (copy, site)));
        let copies = copies.collect_vec();
        let entries = copies.into_iter().map(|(copy, site)| (copy, self.variable(slot_of(site), copy).term()));
        lookup(address, &entries.collect_vec())
    }

    /// The assignments that put a value there.
    pub fn write_in(
        &mut self,
        address: &Term,
        sites: &Sites,
        slot_of: impl Fn(usize) -> Slot<'a>,
        value: &Term,
    ) -> Assignments {
        let mut assignments = Vec::new();
        for &site in sites {
            for copy in self.inferred.sites[site].addresses() {
                let variable = self.variable(slot_of(site), copy);
                // In an early pass, two sites may not have one kind yet.
                if variable.sort() == value.sort() {
                    assignments.push((variable, address.equals(&Term::integer(copy)).choose(value, &variable.term())));
                }
            }
        }
        assignments
    }

    /// Gives one slot of all the objects that a value can refer to the same kind, and returns that.
    pub fn common_kind(&mut self, sites: &Sites, slot_of: impl Fn(usize) -> Slot<'a>, at: Span) -> Kind {
        if sites.len() > 1 {
            let samples = sites.iter().map(|&site| self.kind(slot_of(site)).value(Term::integer(0))).collect_vec();
            for (&site, sample) in sites.iter().cartesian_product(&samples) {
                self.widen_to(slot_of(site), &sample.kind(), at);
            }
        }
        sites.first().map(|&site| self.kind(slot_of(site))).unwrap_or_default()
    }

    pub fn note_identity(&mut self, sites: &Sites) {
        for &site in sites {
            self.has_widened |= !std::mem::replace(&mut self.inferred.sites[site].has_identity, true);
        }
    }
}
