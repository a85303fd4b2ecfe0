//! The laws of folds, and the indices at which they are instantiated.
//!
//! | fold | at a witness | at every index |
//! |---|---|---|
//! | `some` | if it holds, so does its body | if its body holds, so does it |
//! | the greatest value | the body has that value | the body is no greater |
//! | `sum` | the body has its least value, and at another its greatest | the body lies between those |
//!
//! A sum of `n` terms is at least its greatest term plus `n - 1` times its least, and at most the reverse. To keep that
//! linear, it is stated for each constant of the formula that may bound the terms, or their number.

use super::reads::alternatives;
use super::reduction::{Polarity, Reduction};
use crate::engine::logic::linear::Linear;
use crate::engine::logic::{Fold, Operator, Sort, Term, Value, Variable};
use itertools::Itertools;
use num_rational::BigRational;
use num_traits::One;
use rustc_hash::FxHashSet;

/// For one formula. Leaving instances out can only cost a proof.
const MOST_INSTANCES: usize = 600;
const MOST_CONSTANTS: usize = 12;
const MOST_COMPARED_SUMS: usize = 6;

pub struct Folded {
    /// The variable that stands for the fold.
    value: Term,
    pub length: Term,
    /// For a sum, the least and the greatest of its terms.
    extremes: Option<[Term; 2]>,
    has_witness: bool,
    needs_instances: bool,
    /// For each read at the fold's index plus an offset: the identity that it reads, and that offset.
    patterns: Vec<(Term, Term)>,
    instantiated: FxHashSet<Term>,
}

fn as_sort(number: &Term, sort: Sort) -> Option<Term> {
    match (number.sort(), sort) {
        (Sort::Int, Sort::Real) => Some(Term::apply(Operator::ToReal, vec![number.clone()])),
        (found, wanted) => (found == wanted).then(|| number.clone()),
    }
}

impl Reduction {
    /// The variable for a fold.
    pub(super) fn fold(&mut self, term: &Term, fold: Fold, polarity: Polarity) -> Term {
        if !self.folds.contains_key(term) {
            let fresh = || Variable::fresh(term.sort()).term();
            let folded = Folded {
                value: fresh(),
                length: self.plain(fold.length),
                extremes: (fold.operator == Operator::Sum).then(|| [fresh(), fresh()]),
                has_witness: false,
                needs_instances: false,
                patterns: self.patterns(fold),
                instantiated: FxHashSet::default(),
            };
            self.folds.insert(term.clone(), folded);
            self.split_off_last_term(term, fold);
        }
        let folded = &mut self.folds[term];
        let value = folded.value.clone();
        folded.needs_instances |= polarity != Polarity::Asserted;
        if polarity != Polarity::Denied && !std::mem::replace(&mut folded.has_witness, true) {
            let attained = folded.extremes.clone().map_or(vec![value.clone()], Vec::from);
            self.add_witnesses(fold, &value, &attained);
        }
        value
    }

    /// A sum of `i + 1` terms is that of `i` and one more. That is the step of a loop which adds them up.
    fn split_off_last_term(&mut self, sum: &Term, fold: Fold) {
        let length = Linear::difference(fold.length, &Term::integer(0));
        if fold.operator == Operator::Sum
            && !length.parts.is_empty()
            && (1..=2).any(|step| length.constant == BigRational::from_integer(step.into()))
        {
            let last = Linear::difference(fold.length, &Term::integer(1)).term();
            let shorter = Term::apply(Operator::Sum, vec![fold.index.clone(), last.clone(), fold.body.clone()]);
            self.assume(&Term::integer(0).at_most(&last).implies(&sum.equals(&shorter.plus(&fold.at(&last)))));
        }
    }

    fn add_witnesses(&mut self, fold: Fold, value: &Term, attained: &[Term]) {
        if fold.operator == Operator::Some {
            let witness = self.witness();
            return self.assume(&value.implies(&fold.covers(&witness).and(&fold.at(&witness))));
        }
        let is_empty = fold.length.at_most(&Term::integer(0));
        self.assume(&is_empty.implies(&value.equals(&Term::number(0, value.sort()))));
        for extreme in attained {
            let witness = self.witness();
            self.assume(&is_empty.or(&fold.covers(&witness).and(&extreme.equals(&fold.at(&witness)))));
        }
    }

    fn patterns(&mut self, fold: Fold) -> Vec<(Term, Term)> {
        let index = Variable::fresh(Sort::Int);
        let has_index = |term: &Term| term.mentions(|variable| variable == index);
        let mut patterns = Vec::new();
        let terms = fold.at(&index.term()).sequence_terms();
        let reads = terms.iter().filter_map(Term::as_read);
        // Python's `xs[i]` reads at `i` or at `i + len(xs)`.
        for (read, position) in
            reads.flat_map(|read| alternatives(read.index).into_iter().map(move |position| (read, position)))
        {
            let mut offset = Linear::difference(position, &Term::integer(0));
            let has_unit_stride = offset.parts.shift_remove(&index.term()).is_some_and(|stride| stride.is_one());
            let parts = [read.identity.clone(), offset.term()];
            if has_unit_stride && parts.iter().all(|part| part.is_closed() && !has_index(part)) {
                patterns.push((self.plain(&parts[0]), self.plain(&parts[1])));
            }
        }
        patterns.into_iter().unique().collect()
    }

    /// The indices at which the fold's body would read what the formula reads, and the first.
    fn indices_for(&mut self, number: usize) -> Vec<Term> {
        let patterns = self.folds[number].patterns.clone();
        let mut indices = vec![Term::integer(0)];
        if patterns.is_empty() {
            indices.extend(self.witnesses.iter().cloned());
        }
        for (identity, offset) in patterns {
            let class = self.classes.class(&identity);
            for reading in self.reads.values() {
                if self.classes.class(&reading.identity) == class {
                    indices.push(Linear::difference(&reading.index, &offset).term());
                }
            }
        }
        indices
    }

    pub(super) fn instantiate_folds(&mut self) {
        let wanted = (0..self.folds.len()).filter(|&number| self.folds[number].needs_instances).collect_vec();
        let wanted = wanted.into_iter().map(|number| (number, self.indices_for(number))).collect_vec();
        let mut count: usize = self.folds.values().map(|folded| folded.instantiated.len()).sum();
        for (number, indices) in wanted {
            for index in indices {
                let (term, folded) = self.folds.get_index_mut(number).expect("folds are only added");
                if count >= MOST_INSTANCES || !folded.instantiated.insert(index.clone()) {
                    continue;
                }
                count += 1;
                let fold = term.as_fold().expect("the keys are folds");
                let body = fold.at(&index);
                let law = match (&folded.extremes, fold.operator) {
                    (Some([least, greatest]), _) => least.at_most(&body).and(&body.at_most(greatest)),
                    (None, Operator::Some) => body.implies(&folded.value),
                    (None, _) => body.at_most(&folded.value),
                };
                let instance = fold.covers(&index).implies(&law);
                self.assume(&instance);
            }
        }
    }

    /// If two sums of one length differ, then so do their terms somewhere. Two counts add up in the same way.
    pub(super) fn compare_sums(&mut self) {
        let sums = self.folds.iter().filter(|(_, folded)| folded.extremes.is_some()).take(MOST_COMPARED_SUMS);
        let sums = sums.map(|(term, folded)| (term.clone(), folded.value.clone())).collect_vec();
        for [(left, left_sum), (right, right_sum)] in sums.iter().array_combinations() {
            if left.sort() != right.sort() || !self.compared.insert((left.clone(), right.clone())) {
                continue;
            }
            let [Some(first), Some(second)] = [left.as_fold(), right.as_fold()] else { continue };
            // A loop's last round leaves a sum of `i` terms and one more, where the claim is about all `n`.
            if first.index == second.index && first.body == second.body {
                for [(shorter, part), (longer, whole)] in
                    [[(first, left_sum), (second, right_sum)], [(second, right_sum), (first, left_sum)]]
                {
                    let is_next = longer.length.equals(&shorter.length.offset(1)).and(&longer.covers(shorter.length));
                    self.assume(&is_next.implies(&whole.equals(&part.plus(&shorter.at(shorter.length)))));
                }
            }
            let mut relations: Vec<fn(&Term, &Term, &Term) -> Term> =
                vec![|left, right, _| left.below(right), |left, right, _| right.below(left)];
            if left.sort() == Sort::Int
                && first.length == second.length
                && first.body.variables() == second.body.variables()
            {
                relations.push(|left, right, unit| left.plus(right).below(unit));
                relations.push(|left, right, unit| unit.below(&left.plus(right)));
            }
            let have_one_length = first.length.equals(second.length).and(&Term::integer(0).below(first.length));
            for relation in relations {
                let witness = self.witness();
                let of_terms = relation(&first.at(&witness), &second.at(&witness), &Term::integer(1));
                let of_sums = have_one_length.and(&relation(left_sum, right_sum, first.length));
                self.assume(&of_sums.implies(&first.covers(&witness).and(&of_terms)));
            }
        }
    }

    pub(super) fn bounds_on_sums(&self) -> Vec<Term> {
        let mut laws = Vec::new();
        for Folded { value: sum, length, extremes, .. } in self.folds.values() {
            let Some([least, greatest]) = extremes else { continue };
            let sort = sum.sort();
            let zero = Term::number(0, sort);
            let others = as_sort(&length.offset(-1), sort).expect("a length is an integer");
            let times = |left: &Term, right: &Term| left.binary(Operator::Multiply, right);
            let written = self.constants.iter().filter(|constant| constant.value().map(Value::bits) <= Some(64));
            let written = written.filter_map(|constant| as_sort(constant, sort)).take(MOST_CONSTANTS);
            let near = written.chain([zero.clone()]).flat_map(|constant| [0, 1, -1].map(|step| constant.offset(step)));
            let mut bounds = vec![least.at_most(greatest)];
            for constant in near.unique() {
                let count = constant.offset(-1);
                let lower = |least: &Term, count: &Term| greatest.plus(&times(count, least)).at_most(sum);
                let upper = |greatest: &Term, count: &Term| sum.at_most(&least.plus(&times(count, greatest)));
                bounds.extend([
                    constant.at_most(least).implies(&lower(&constant, &others)),
                    greatest.at_most(&constant).implies(&upper(&constant, &others)),
                    count.at_most(&others).and(&zero.at_most(least)).implies(&lower(least, &count)),
                    others.at_most(&count).and(&zero.at_most(greatest)).implies(&upper(greatest, &count)),
                ]);
            }
            if self.has_products {
                bounds.push(greatest.plus(&times(&others, least)).at_most(sum));
                bounds.push(sum.at_most(&least.plus(&times(&others, greatest))));
            }
            laws.push(Term::integer(0).below(length).implies(&Term::all(bounds)));
        }
        laws
    }
}
