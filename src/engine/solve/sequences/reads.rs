//! The laws of reads.
//!
//! - *Congruence*: reads of one sequence at one index are equal. This is Ackermann's reduction.
//! - *Literals*: a sequence that equals a constant has that constant's contents.
//! - *Extensionality*: strings of one length that differ, differ at some index.
//!
//! Only identities that the formula could make equal are related, so that many lists cost no more than each alone.

use super::reduction::Reduction;
use crate::engine::logic::linear::Linear;
use crate::engine::logic::sequence::{part_of, rows};
use crate::engine::logic::{Kind, Operator, Read, Sort, Term, Value, Variable, literal_text};
use indexmap::IndexSet;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxBuildHasher;

/// Leaving laws out can only cost a proof.
const MOST_CONGRUENCES: usize = 20_000;
const LONGEST_TABLE: usize = 2_000;
const MOST_COMPARED_STRINGS: usize = 40;

/// A read whose operands are plain.
#[derive(Clone)]
pub struct Reading {
    pub operator: Operator,
    pub length: Option<Term>,
    pub identity: Term,
    pub index: Term,
    pub value: Variable,
}

/// Groups the integer terms that some equation of the formula relates.
#[derive(Default)]
pub struct Classes {
    members: IndexSet<Term, FxBuildHasher>,
    links: UnionFind<usize>,
    /// Each constant that a member is compared with.
    literals: IndexSet<(usize, Term), FxBuildHasher>,
}

/// The terms that an `if` can give.
pub(super) fn alternatives(term: &Term) -> Vec<&Term> {
    let mut pending = vec![term];
    let mut found = Vec::new();
    while let Some(term) = pending.pop().filter(|_| found.len() < MOST_COMPARED_STRINGS) {
        match term.kind() {
            Kind::Apply(Operator::IfThenElse, parts) => pending.extend(&parts[1..]),
            _ => found.push(term),
        }
    }
    found
}

impl Classes {
    pub fn class(&mut self, term: &Term) -> usize {
        let (member, is_new) = self.members.insert_full(term.clone());
        if is_new { self.links.new_set() } else { self.links.find_mut(member) }
    }

    pub fn equate(&mut self, left: &Term, right: &Term) {
        let sides = [alternatives(left), alternatives(right)].concat();
        let classes = sides.iter().filter(|side| side.variable().is_some()).map(|side| self.class(side)).collect_vec();
        classes.windows(2).for_each(|pair| _ = self.links.union(pair[0], pair[1]));
        let constants = sides.into_iter().filter(|side| side.value().is_some());
        self.literals.extend(constants.filter_map(|constant| Some((*classes.first()?, constant.clone()))));
    }

    pub fn literals(&mut self, term: &Term) -> Vec<Term> {
        let class = self.class(term);
        let of_class = self.literals.iter().filter(|(member, _)| self.links.find(*member) == class);
        of_class.map(|(_, literal)| literal.clone()).unique().collect()
    }
}

/// The length of the string literal that has this identity.
pub fn literal_length(identity: &Term) -> Option<Term> {
    let Value::Int(identity) = identity.value()? else { return None };
    literal_text(identity).map(|text| Term::integer(text.chars().count()))
}

/// A read of a constant sequence, as a choice by its index.
fn table(read: Read) -> Option<Term> {
    let rows = rows(read).filter(|rows| rows.len() <= LONGEST_TABLE)?;
    let value = |row| Term::constant(part_of(row, read.operator));
    let choose = |test: Term, yes: Term, no: Term| Term::apply(Operator::IfThenElse, vec![test, yes, no]);
    let outside =
        choose(read.index.below(&Term::integer(0)), value(None), value(rows.last().filter(|_| read.length.is_none())));
    let entries = rows.iter().enumerate().rev();
    Some(
        entries.fold(outside, |rest, (index, row)| {
            choose(read.index.equals(&Term::integer(index)), value(Some(row)), rest)
        }),
    )
}

impl Reduction {
    /// What stands for a read whose operands are plain.
    pub(super) fn read(&mut self, term: &Term) -> Term {
        let read = term.as_read().expect("folds are reduced before their operands");
        table(read).unwrap_or_else(|| {
            let reading = || Reading {
                operator: read.operator,
                length: read.length.cloned(),
                identity: read.identity.clone(),
                index: read.index.clone(),
                value: Variable::fresh(term.sort()),
            };
            self.reads.entry(term.clone()).or_insert_with(reading).value.term()
        })
    }

    /// The reads that may be of one part of one sequence.
    fn groups(&mut self) -> Vec<Vec<Reading>> {
        let mut groups: indexmap::IndexMap<(Operator, usize), Vec<Reading>> = Default::default();
        for reading in self.reads.values() {
            groups.entry((reading.operator, self.classes.class(&reading.identity))).or_default().push(reading.clone());
        }
        groups.into_values().collect()
    }

    /// An element can itself be the identity of a list or a string, and congruence can make two of those equal.
    pub(super) fn link_elements(&mut self) {
        for group in self.groups() {
            let identities =
                group.iter().filter(|reading| reading.value.sort() == Sort::Int && reading.length.is_none());
            for [left, right] in identities.map(|reading| reading.value.term()).array_windows() {
                self.classes.equate(&left, &right);
            }
        }
    }

    pub(super) fn compare_strings(&mut self) {
        for group in self.groups().into_iter().filter(|group| group[0].length.is_some()) {
            let read = group.iter().filter_map(|reading| Some([reading.length.clone()?, reading.identity.clone()]));
            let literals = self.classes.literals(&group[0].identity).into_iter();
            let literals = literals.filter_map(|identity| Some([literal_length(&identity)?, identity]));
            let strings = read.unique().chain(literals).take(MOST_COMPARED_STRINGS).collect_vec();
            for [left, right] in strings.iter().array_combinations().filter(|[left, _]| left[1].value().is_none()) {
                if left[1] == right[1] || !self.compared.insert((left[1].clone(), right[1].clone())) {
                    continue;
                }
                let witness = self.witness();
                let [first, second] = [left, right].map(|string| {
                    Term::apply(Operator::Character, [&string[..], std::slice::from_ref(&witness)].concat())
                });
                let differ = Term::all([
                    Term::integer(0).at_most(&witness),
                    witness.below(&left[0]),
                    first.equals(&second).not(),
                ]);
                let have_one_length = left[0].equals(&right[0]);
                self.assume(&Term::apply(
                    Operator::IfThenElse,
                    vec![left[1].equals(&right[1]), have_one_length.clone(), have_one_length.implies(&differ)],
                ));
            }
        }
    }

    pub(super) fn laws_of_reads(&mut self) -> Vec<Term> {
        let mut laws = Vec::new();
        for group in self.groups() {
            for [left, right] in group.iter().array_combinations().take(MOST_CONGRUENCES.saturating_sub(laws.len())) {
                let distance = Linear::difference(&left.index, &right.index).term();
                let lengths = left.length.iter().zip(&right.length).map(|(left, right)| left.equals(right));
                let places = [left.identity.equals(&right.identity), distance.equals(&Term::integer(0))];
                laws.push(Term::all(lengths.chain(places)).implies(&left.value.term().equals(&right.value.term())));
            }
            for literal in self.classes.literals(&group[0].identity) {
                let length = group[0].length.as_ref().map(|_| literal_length(&literal).unwrap_or(Term::integer(-1)));
                for Reading { operator, length: actual, identity, index, value } in &group {
                    let Some(known) =
                        table(Read { operator: *operator, length: length.as_ref(), identity: &literal, index })
                    else {
                        break;
                    };
                    let lengths = actual.iter().zip(&length).map(|(actual, length)| actual.equals(length));
                    laws.push(
                        Term::all(lengths.chain([identity.equals(&literal)])).implies(&value.term().equals(&known)),
                    );
                }
            }
        }
        laws
    }
}
