//! Replaces each read and each fold of a formula by a variable, and collects the laws that those obey.

use super::folds::Folded;
use super::reads::{Classes, Reading};
use crate::base::limits::deeper;
use crate::engine::logic::compiled::small;
use crate::engine::logic::{Fold, Kind, Operator, Sort, Term, Variable};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// Where a subformula stands. A fold that is only asserted needs a witness, and one that is only denied needs
/// instances.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Polarity {
    Asserted,
    Denied,
    Either,
}

impl Polarity {
    fn negated(self) -> Polarity {
        match self {
            Polarity::Asserted => Polarity::Denied,
            Polarity::Denied => Polarity::Asserted,
            Polarity::Either => Polarity::Either,
        }
    }
}

#[derive(Default)]
pub struct Reduction {
    /// If given, folds are written out up to this length, and may be no longer. That loses the longer models.
    longest: Option<usize>,
    /// The reduced formula, and then the instances of the laws so far.
    pub(super) conjuncts: Vec<Term>,
    reduced: FxHashMap<(Term, Polarity), Term>,
    /// By the read, once its operands are reduced.
    pub(super) reads: IndexMap<Term, Reading, FxBuildHasher>,
    pub(super) folds: IndexMap<Term, Folded, FxBuildHasher>,
    pub(super) classes: Classes,
    /// The indices that stand for "some position".
    pub(super) witnesses: Vec<Term>,
    /// The constants of the formula, which are the likely bounds on the elements of a sum.
    pub(super) constants: IndexSet<Term, FxBuildHasher>,
    /// The pairs of sums, and of strings, whose laws have been added.
    pub(super) compared: FxHashSet<(Term, Term)>,
    pub(super) has_products: bool,
}

impl Reduction {
    pub fn of(formula: &Term, longest: Option<usize>) -> Reduction {
        let mut reduction = Reduction { longest, has_products: formula.has_products(), ..Reduction::default() };
        reduction.assume(formula);
        reduction
    }

    pub(super) fn assume(&mut self, formula: &Term) {
        let reduced = self.reduce(formula, Polarity::Asserted);
        self.conjuncts.push(reduced);
    }

    /// The term as plain arithmetic.
    pub fn plain(&mut self, term: &Term) -> Term {
        self.reduce(term, Polarity::Either)
    }

    /// Adds rounds of instances, and says whether there was any.
    pub fn instantiate(&mut self, rounds: usize) -> bool {
        let before = self.conjuncts.len();
        for _ in 0..rounds {
            self.link_elements();
            self.compare_strings();
            self.compare_sums();
            self.instantiate_folds();
        }
        self.conjuncts.len() > before
    }

    pub fn formula(&mut self) -> Term {
        self.link_elements();
        let bounds = self.bounds_on_sums();
        let laws = self.laws_of_reads();
        Term::all(self.conjuncts.iter().cloned().chain(laws).chain(bounds))
    }

    pub fn lengths(&self) -> impl Iterator<Item = &Term> {
        self.folds.values().map(|folded| &folded.length)
    }

    pub(super) fn witness(&mut self) -> Term {
        self.witnesses.push_mut(Variable::fresh(Sort::Int).term()).clone()
    }

    fn reduce(&mut self, term: &Term, polarity: Polarity) -> Term {
        let (operator, operands) = match term.kind() {
            Kind::Apply(operator, operands) => (operator, operands),
            // Its variables are its own, so they can be free. Any other quantifier is left open, which only adds
            // models.
            Kind::Exists(_, body) if term.has_sequences() => {
                return if polarity == Polarity::Asserted {
                    self.reduce(body, polarity)
                } else {
                    Variable::fresh(Sort::Bool).term()
                };
            }
            _ => return term.clone(),
        };
        let key = (term.clone(), polarity);
        if let Some(known) = self.reduced.get(&key) {
            return known.clone();
        }
        let inner = match operator {
            Operator::Not => polarity.negated(),
            Operator::And | Operator::Or => polarity,
            _ => Polarity::Either,
        };
        let result = deeper(|| match (term.as_fold(), self.longest) {
            // Its reads have been replaced by its body, so nothing more is said of it.
            _ if term.is_table() => Variable::fresh(Sort::Int).term(),
            (Some(fold), Some(longest)) => self.write_out(fold, longest),
            (Some(fold), None) => self.fold(term, fold, polarity),
            (None, _) => {
                let operands: Vec<Term> = operands.iter().map(|operand| self.reduce(operand, inner)).collect();
                self.note(*operator, &operands);
                let applied = Term::apply(*operator, operands);
                applied.rewrite_sequences(&mut |read| Some(self.read(read)))
            }
        });
        self.reduced.insert(key, result.clone());
        result
    }

    fn note(&mut self, operator: Operator, operands: &[Term]) {
        if operator == Operator::Equal && operands[0].sort() == Sort::Int {
            self.classes.equate(&operands[0], &operands[1]);
        }
        if matches!(operator, Operator::Equal | Operator::Less | Operator::LessEqual | Operator::Multiply) {
            let numbers = operands.iter().filter(|operand| operand.sort() != Sort::Bool && operand.value().is_some());
            self.constants.extend(numbers.cloned());
        }
    }

    fn write_out(&mut self, fold: Fold, longest: usize) -> Term {
        let length = self.plain(fold.length);
        let longest = length.value().and_then(small).map_or(longest, |length| longest.min(length.max(0) as usize));
        self.conjuncts.push(length.at_most(&Term::integer(longest)));
        let at = |index| (Term::integer(index).below(&length), self.plain(&fold.at(&Term::integer(index))));
        fold.combine((0..longest).map(at).collect::<Vec<_>>().into_iter())
    }
}
