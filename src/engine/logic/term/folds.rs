//! Terms that look into lists and strings: *reads* of one position, and *folds* over all positions.
//!
//! `all(x in xs: x > 0)` is `!Some(len(xs), Element(xs, i) <= 0)`, and a count is a sum of ones and zeros.
//!
//! A fold's index is not a variable, so substitution needs no special case, and equal folds are equal terms. Its level
//! is above every level in the body, so it captures nothing (Axelsson and Claessen, "Using Circular Programs for
//! Higher-Order Syntax", ICFP 2013).
//!
//! On constants, reads and folds are evaluated like any other operator.

use super::{Kind, Operator, Term, Variable};
use crate::base::limits::Exceeded;
use crate::engine::logic::compiled::small;
use crate::engine::logic::{Sort, sequence};
use itertools::Itertools;

/// A fold of constant length is written out if that takes at most this many nodes.
const MOST_WRITTEN_OUT: u64 = 4_000;
/// If it has no variable, it is evaluated in up to this many steps.
const MOST_EVALUATED: u64 = 20_000_000;

#[derive(Clone, Copy)]
pub struct Fold<'a> {
    pub operator: Operator,
    pub index: &'a Term,
    pub length: &'a Term,
    pub body: &'a Term,
}

#[derive(Clone, Copy)]
pub struct Read<'a> {
    pub operator: Operator,
    /// Only a string's is an operand.
    pub length: Option<&'a Term>,
    pub identity: &'a Term,
    pub index: &'a Term,
}

impl Fold<'_> {
    /// The body at one index.
    pub fn at(self, position: &Term) -> Term {
        self.body.rewrite_sequences(&mut |term| match term.as_fold() {
            _ if term == self.index => Some(position.clone()),
            // A closed fold that was substituted into the body can have the same level.
            Some(inner) if inner.index == self.index => {
                let length = Fold { body: inner.length, ..self }.at(position);
                Some(Term::apply(inner.operator, vec![inner.index.clone(), length, inner.body.clone()]))
            }
            _ => None,
        })
    }

    /// That the position is one of the fold's indices.
    pub fn covers(self, position: &Term) -> Term {
        Term::integer(0).at_most(position).and(&position.below(self.length))
    }

    /// The fold, given its body at each index. Each value comes with the condition under which it counts.
    pub fn combine(self, values: impl Iterator<Item = (Term, Term)>) -> Term {
        let zero = || Term::number(0, self.body.sort());
        match self.operator {
            Operator::Some => Term::any(values.map(|(counts, value)| counts.and(&value))),
            Operator::Sum => {
                let addends =
                    values.map(|(counts, value)| Term::apply(Operator::IfThenElse, vec![counts, value, zero()]));
                addends.tree_reduce(|left, right| left.plus(&right)).unwrap_or_else(zero)
            }
            _ => values.enumerate().fold(zero(), |best, (position, (counts, value))| {
                let is_better = if position == 0 { counts } else { counts.and(&best.below(&value)) };
                Term::apply(Operator::IfThenElse, vec![is_better, value, best])
            }),
        }
    }

    /// The fold without a binder, if its length is a constant that is small enough.
    fn written_out(self) -> Option<Term> {
        let length = small(self.length.value()?)?.max(0).unsigned_abs();
        let inner_lengths =
            self.body.sequence_terms().into_iter().filter_map(|term| small(term.as_fold()?.length.value()?));
        let longest_inner = inner_lengths.max().unwrap_or(1).max(1).unsigned_abs();
        let work = length.saturating_mul(self.body.size().into()).saturating_mul(longest_inner);
        let at = |position: u64| self.at(&Term::integer(position));
        let is_affordable = work <= MOST_WRITTEN_OUT
            || (work <= MOST_EVALUATED && !self.body.0.has_variables && at(0).value().is_some());
        is_affordable.then(|| self.combine((0..length).map(|position| (Term::truth(true), at(position)))))
    }

    /// The identity of a table that has no variable.
    fn tabulated(self) -> Option<Term> {
        let length = small(self.length.value().filter(|_| !self.body.0.has_variables)?)?.max(0).unsigned_abs();
        // The last row of a list repeats.
        let rows = if self.body.has_sequences() { length } else { length.min(1) };
        let is_affordable = rows.saturating_mul(self.body.size().into()) <= MOST_EVALUATED;
        let row = |position: u64| Some(vec![self.at(&Term::integer(position)).value()?.clone()]);
        let rows = is_affordable.then(|| (0..rows).map(row).collect::<Option<Vec<_>>>())??;
        Some(Term::integer(sequence::list_identity(&rows)))
    }

    /// For a body that is the same at every index.
    fn of_constant_body(self) -> Term {
        let is_taken = Term::integer(0).below(self.length);
        let value = match self.operator {
            Operator::Sum => times(self.length, self.body),
            _ => self.body.clone(),
        };
        self.combine(std::iter::once((is_taken, value)))
    }
}

/// The product. It stays linear for a count, whose body is `if c then 1 else 0`.
fn times(count: &Term, value: &Term) -> Term {
    match value.kind() {
        Kind::Apply(Operator::IfThenElse, parts) if parts[1].value().is_some() && parts[2].value().is_some() => {
            Term::apply(Operator::IfThenElse, vec![parts[0].clone(), times(count, &parts[1]), times(count, &parts[2])])
        }
        _ if value.sort() == Sort::Real => {
            Term::apply(Operator::ToReal, vec![count.clone()]).binary(Operator::Multiply, value)
        }
        _ => count.binary(Operator::Multiply, value),
    }
}

impl Read<'_> {
    pub fn term(self) -> Term {
        Term::apply(self.operator, self.length.into_iter().chain([self.identity, self.index]).cloned().collect())
    }

    /// A read of a table is its body there. That waits while a fold in the body could capture an index of the position.
    fn of_table(self) -> Option<Term> {
        let table = self.identity.as_fold().filter(|fold| fold.operator == Operator::Table)?;
        let has_fold = || table.body.sequence_terms().iter().any(|part| part.as_fold().is_some());
        (self.index.fold_depth() == 0 || !has_fold()).then(|| table.at(self.index))
    }

    /// A read of `c ? xs : ys` is a read of one or the other.
    fn of_either_branch(self) -> Option<Term> {
        let Kind::Apply(Operator::IfThenElse, identities) = self.identity.kind() else { return None };
        let branch = |side: usize| {
            let length = self.length.map(|length| match length.kind() {
                Kind::Apply(Operator::IfThenElse, lengths) if lengths[0] == identities[0] => &lengths[side],
                _ => length,
            });
            Read { length, identity: &identities[side], ..self }.term()
        };
        Some(Term::apply(Operator::IfThenElse, vec![identities[0].clone(), branch(1), branch(2)]))
    }
}

impl Term {
    /// The fold of `body`, in which `index` runs from zero to below `length`.
    pub fn fold_over(operator: Operator, length: &Term, index: Variable, body: &Term) -> Term {
        let bound = Term::new(Kind::Apply(Operator::Index(body.0.fold_depth), Vec::new()));
        Term::apply(operator, vec![bound.clone(), length.clone(), body.with(&[(index, bound)])])
    }

    pub fn fold(operator: Operator, length: &Term, body: impl FnOnce(&Term) -> Term) -> Term {
        let index = Variable::fresh(Sort::Int);
        Term::fold_over(operator, length, index, &body(&index.term()))
    }

    /// That the condition holds at each index below the length.
    pub fn every(length: &Term, condition: impl FnOnce(&Term) -> Term) -> Term {
        Term::fold(Operator::Some, length, |index| condition(index).not()).not()
    }

    pub fn as_fold(&self) -> Option<Fold<'_>> {
        use Operator::{Greatest, Sum, Table};
        let Kind::Apply(operator @ (Operator::Some | Sum | Greatest | Table), parts) = self.kind() else {
            return None;
        };
        Some(Fold { operator: *operator, index: &parts[0], length: &parts[1], body: &parts[2] })
    }

    pub fn as_read(&self) -> Option<Read<'_>> {
        let Kind::Apply(operator @ (Operator::Element { .. } | Operator::Character), parts) = self.kind() else {
            return None;
        };
        let (length, [identity, index]) = parts.split_last_chunk()?;
        Some(Read { operator: *operator, length: length.first(), identity, index })
    }

    pub fn is_table(&self) -> bool {
        matches!(self.kind(), Kind::Apply(Operator::Table, _))
    }

    /// How many folds it has inside one another.
    pub fn fold_depth(&self) -> u8 {
        self.0.fold_depth
    }

    /// Fails if it has a fold that has no variable, and yet is too long to evaluate.
    pub fn check_evaluated(&self) -> Result<(), Exceeded> {
        let is_stuck = |term: &Term| !term.0.has_variables && term.as_fold().is_some() && term.is_closed();
        let steps = if self.has_sequences() && self.sequence_terms().iter().any(is_stuck) { usize::MAX } else { 0 };
        Exceeded::unless_within(steps, MOST_EVALUATED as usize, "steps to evaluate an assertion about a list")
    }

    /// Whether each index in it belongs to a fold in it.
    pub fn is_closed(&self) -> bool {
        let parts = self.sequence_terms();
        let mut indices = parts.iter().filter(|part| matches!(part.kind(), Kind::Apply(Operator::Index(_), _)));
        indices.all(|index| parts.iter().any(|part| part.as_fold().is_some_and(|fold| fold.index == index)))
    }

    pub(super) fn on_sequence(operator: Operator, operands: Vec<Term>) -> Term {
        let term = Term::new(Kind::Apply(operator, operands));
        let simpler = match (term.as_fold(), term.as_read()) {
            (Some(fold), _) if operator == Operator::Table => fold.tabulated(),
            (Some(fold), _) if !fold.body.has_sequences() => Some(fold.of_constant_body()),
            (Some(fold), _) => fold.written_out(),
            (_, Some(read)) => sequence::value_at(read)
                .map(Term::constant)
                .or_else(|| read.of_either_branch())
                .or_else(|| read.of_table()),
            _ => None,
        };
        simpler.unwrap_or(term)
    }
}
