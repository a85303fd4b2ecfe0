//! Decides many formulas that multiply or divide by variables, by *incremental linearisation* (Cimatti, Griggio, Irfan,
//! Roveri and Sebastiani, "Incremental Linearization for Satisfiability and Verification Modulo Nonlinear Arithmetic",
//! 2018).
//!
//! Each product is multiplied out, and each monomial becomes a new variable. A model of the result may give those wrong
//! values, and a true law of multiplication that it breaks is then added: if `n >= 0` and `b >= a + 1`, then
//! `n * b >= n * a + n`. That one shows that a mean `s / n` is at most `top`, given `s <= n * top`.
//!
//! Every model of the formula extends to one of the linear formula, so a refutation stands. A model counts only if it
//! satisfies the formula itself.

use super::{Effort, Outcome, Solver};
use crate::base::limits::deeper;
use crate::engine::logic::compiled::small;
use crate::engine::logic::linear::Linear;
use crate::engine::logic::{Kind, Operator, Sort, Term, Valuation, Variable};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

const LARGEST_FORMULA: u32 = 5_000;
const MOST_MONOMIALS: usize = 60;
const MOST_ROUNDS: usize = 8;
const LARGEST_MODULUS: i64 = 10;

/// The variables that are multiplied, in order. The empty one is 1.
type Monomial = Vec<Variable>;

#[derive(Default)]
struct Linearisation {
    /// The variable that stands for each monomial of several factors.
    monomials: IndexMap<Monomial, Variable, FxBuildHasher>,
    /// The same the other way round.
    factors: FxHashMap<Variable, Monomial>,
    /// The variable that stands for each quotient, and for each factor that is no sum of variables.
    names: FxHashMap<Term, Variable>,
    facts: Vec<Term>,
}

impl Solver {
    /// `None` if the formula is not of this kind, or is not settled.
    pub(super) fn linearise(&mut self, formula: &Term) -> Option<Outcome> {
        if !formula.has_products() || formula.has_sequences() || formula.size() > LARGEST_FORMULA {
            return None;
        }
        let mut linear = Linearisation::default();
        let relaxed = linear.term(formula)?;
        linear.facts.push(relaxed);
        for _ in 0..MOST_ROUNDS {
            let relaxed = Term::all(linear.facts.iter().cloned());
            let model = match self.learn(&relaxed, &relaxed.variables(), Effort::SLIGHT).ok()? {
                Outcome::Model(model) if !model.satisfies(formula) => model,
                settled => return Some(settled),
            };
            let laws = Some(linear.broken_laws(&model)).filter(|laws| !laws.is_empty())?;
            linear.facts.extend(laws);
        }
        None
    }
}

impl Linearisation {
    fn term(&mut self, term: &Term) -> Option<Term> {
        let (operator, operands) = match term.kind() {
            _ if term.sort() == Sort::Real => return None,
            _ if term.is_linear() => return Some(term.clone()),
            Kind::Apply(operator, operands) => (*operator, operands),
            _ => return None,
        };
        let operands: Vec<Term> =
            operands.iter().map(|operand| deeper(|| self.term(operand))).collect::<Option<_>>()?;
        match (operator, &operands[..]) {
            (Operator::Multiply, [left, right]) => self.product(left, right),
            (Operator::Divide | Operator::Modulo, [dividend, divisor]) if divisor.value().is_none() => {
                let (quotient, is_new) = self.name(&dividend.binary(Operator::Divide, divisor));
                let remainder = dividend.minus(&self.product(divisor, &quotient.term())?);
                let zero = Term::integer(0);
                let is_undefined = divisor.equals(&zero);
                if is_new {
                    let is_small = remainder.below(divisor).or(&remainder.below(&divisor.negated()));
                    self.facts.push(
                        is_undefined.choose(&quotient.term().equals(&zero), &zero.at_most(&remainder).and(&is_small)),
                    );
                }
                Some(if operator == Operator::Divide {
                    quotient.term()
                } else {
                    is_undefined.choose(&zero, &remainder)
                })
            }
            (Operator::Modulo, [dividend, divisor]) => {
                self.add_remainder_laws(dividend, divisor);
                Some(Term::apply(operator, operands))
            }
            _ => Some(Term::apply(operator, operands)),
        }
    }

    /// For each monomial `x * y` of the dividend: if `x % 3 = 2`, then `x * y % 3 = 2 * y % 3`.
    fn add_remainder_laws(&mut self, dividend: &Term, divisor: &Term) {
        let Some(modulus) = divisor.value().and_then(small).filter(|modulus| (2..=LARGEST_MODULUS).contains(modulus))
        else {
            return;
        };
        let remainder = |term: &Term| term.binary(Operator::Modulo, divisor);
        let mut products = dividend.variables();
        while let Some(product) = products.pop() {
            let Some(factors) = self.factors.get(&product).cloned() else { continue };
            let others = self.monomial(factors[1..].to_vec());
            products.extend(others.variable());
            for value in (0..modulus).map(Term::integer) {
                let is_congruent =
                    remainder(&product.term()).equals(&remainder(&value.binary(Operator::Multiply, &others)));
                self.facts.push(remainder(&factors[0].term()).equals(&value).implies(&is_congruent));
            }
        }
    }

    /// The variable that stands for the term, and whether it is new.
    fn name(&mut self, term: &Term) -> (Variable, bool) {
        let known = self.names.len();
        (*self.names.entry(term.clone()).or_insert_with(|| Variable::fresh(Sort::Int)), self.names.len() > known)
    }

    /// Of two linear terms.
    fn product(&mut self, left: &Term, right: &Term) -> Option<Term> {
        let mut sum = Term::integer(0);
        let right = self.polynomial(right);
        for (factor, monomial) in self.polynomial(left) {
            for (other_factor, other) in &right {
                let monomial = self.monomial(monomial.iter().merge(other).copied().collect());
                sum = sum.plus(&factor.binary(Operator::Multiply, other_factor).binary(Operator::Multiply, &monomial));
            }
            if self.monomials.len() > MOST_MONOMIALS {
                return None;
            }
        }
        Some(sum)
    }

    /// A linear term as monomials, each with its constant factor.
    fn polynomial(&mut self, term: &Term) -> Vec<(Term, Monomial)> {
        let sum = Linear::difference(term, &Term::integer(0));
        let mut polynomial = vec![(sum.literal(&sum.constant), Monomial::new())];
        for (part, factor) in &sum.parts {
            let variable = part.variable().unwrap_or_else(|| {
                let (name, is_new) = self.name(part);
                self.facts.extend(is_new.then(|| name.term().equals(part)));
                name
            });
            polynomial.push((sum.literal(factor), self.factors.get(&variable).cloned().unwrap_or(vec![variable])));
        }
        polynomial
    }

    fn monomial(&mut self, monomial: Monomial) -> Term {
        match monomial[..] {
            [] => Term::integer(1),
            [only] => only.term(),
            _ => {
                let variable = *self.monomials.entry(monomial.clone()).or_insert_with(|| Variable::fresh(Sort::Int));
                self.factors.insert(variable, monomial);
                variable.term()
            }
        }
    }

    /// Laws that the model breaks. Each is about two products with a common factor, of which one may be `n * 0`.
    fn broken_laws(&mut self, model: &Valuation) -> Vec<Term> {
        let zero = Term::integer(0);
        let mut by_factor: IndexMap<Variable, Vec<[Term; 2]>> = IndexMap::new();
        for (monomial, product) in self.monomials.clone() {
            for position in (0..monomial.len()).unique_by(|&position| monomial[position]) {
                let mut others = monomial.clone();
                let multiples = by_factor.entry(others.remove(position)).or_insert(vec![[zero.clone(), zero.clone()]]);
                multiples.push([self.monomial(others), product.term()]);
            }
        }
        let mut laws = Vec::new();
        for (factor, multiples) in by_factor {
            for [[first, first_product], [second, second_product]] in multiples.iter().array_combinations() {
                let (gap, change) = (second.minus(first), second_product.minus(first_product));
                // Small gaps are the ones that proofs tend to need, and the model's own gap is sure to exclude it.
                let steps = [-1, 0, 1].map(Term::integer).into_iter().chain([model.apply(&gap)]).unique();
                laws.extend(steps.map(|step| monotonicity(&factor.term(), &gap, &change, &step)));
            }
        }
        laws.retain(|law| !model.satisfies(law));
        laws
    }
}

/// What follows from `change = factor * gap`, when the gap is compared with a constant.
fn monotonicity(factor: &Term, gap: &Term, change: &Term, step: &Term) -> Term {
    let zero = Term::integer(0);
    let at_step = step.binary(Operator::Multiply, factor);
    let (rises, falls) = (at_step.at_most(change), change.at_most(&at_step));
    let (is_beyond, is_short) = (step.at_most(gap), gap.at_most(step));
    let if_positive = is_beyond.implies(&rises).and(&is_short.implies(&falls));
    let if_negative = is_beyond.implies(&falls).and(&is_short.implies(&rises));
    zero.at_most(factor).implies(&if_positive).and(&factor.at_most(&zero).implies(&if_negative))
}
