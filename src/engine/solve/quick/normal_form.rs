//! Converts a formula to negation normal form, in which every atom is a linear inequality over integers.
//!
//! `!(x = 3)` becomes `x - 2 <= 0 ∨ 4 - x <= 0`. A Boolean variable becomes an integer that is true
//! above zero. A subterm that is not a sum is *purified*: it becomes a new unknown with a definition.
//! So `x / 2` becomes `q`, defined by `0 <= x - 2q < 2`.
//!
//! A definition has exactly one solution for its unknown. The result together with the definitions
//! therefore has the same models as the formula, on the formula's variables.

use super::LARGEST_FORMULA;
use crate::engine::logic::{Kind, Operator, Sort, Term, Valuation, Value, Variable};
use crate::engine::solve::inequalities::Sum;
use indexmap::IndexSet;
use num_traits::ToPrimitive;
use rustc_hash::FxBuildHasher;

/// Values from a model stay below this, which leaves room to compute with them.
const VALUE_LIMIT: u128 = 1 << 100;

pub enum Formula {
    AtMostZero(Sum),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    pub fn mentions_any(&self, unknowns: &[usize]) -> bool {
        match self {
            Formula::AtMostZero(sum) => sum.terms.iter().any(|(unknown, _)| unknowns.contains(unknown)),
            Formula::All(parts) | Formula::Any(parts) => parts.iter().any(|part| part.mentions_any(unknowns)),
        }
    }

    /// Whether the values satisfy the formula. Adds the number of nodes evaluated to `visited`.
    ///
    /// An inequality that overflows counts as false. That is safe, as callers rely only on `true`.
    pub fn holds(&self, values: &[i128], visited: &mut usize) -> bool {
        *visited += 1;
        match self {
            Formula::AtMostZero(sum) => sum.value(values).is_some_and(|value| value <= 0),
            Formula::All(parts) => parts.iter().all(|part| part.holds(values, visited)),
            Formula::Any(parts) => parts.iter().any(|part| part.holds(values, visited)),
        }
    }
}

/// A whole formula in normal form.
pub struct NormalForm {
    /// The definitions, and then the formula. All must hold.
    pub parts: Vec<Formula>,
    unknowns: IndexSet<Term, FxBuildHasher>,
    pub nodes: usize,
}

impl NormalForm {
    /// `None` if the formula is too large, or is not quantifier-free linear integer arithmetic.
    pub fn of(formula: &Term) -> Option<NormalForm> {
        if formula.size() > LARGEST_FORMULA || !formula.is_linear() || formula.is_quantified() {
            return None;
        }
        let mut normaliser = Normaliser::default();
        let formula = normaliser.formula(formula, true)?;
        let Normaliser { unknowns, definitions: mut parts, nodes, .. } = normaliser;
        parts.push(formula);
        Some(NormalForm { parts, unknowns, nodes })
    }

    pub fn unknowns(&self) -> usize {
        self.unknowns.len()
    }

    pub fn holds(&self, values: &[i128]) -> bool {
        self.parts.iter().all(|part| part.holds(values, &mut 0))
    }

    /// The values of the wanted variables, given those of the unknowns.
    pub fn model(&self, values: &[i128], wanted: &[Variable]) -> Valuation {
        let mut model = Valuation::default();
        for &variable in wanted {
            let Some(unknown) = self.unknowns.get_index_of(&variable.term()) else { continue };
            let value = match variable.sort() {
                Sort::Bool => Value::Bool(values[unknown] > 0),
                _ => Value::Int(values[unknown].into()),
            };
            model.set(variable, value);
        }
        model
    }
}

/// `left + gap <= right`.
fn at_most_by(left: &Sum, gap: i128, right: &Sum) -> Option<Formula> {
    let mut difference = left.combined(1, right, -1)?;
    difference.constant += gap;
    Some(Formula::AtMostZero(difference.tightened()))
}

fn at_most(left: &Sum, right: &Sum) -> Option<Formula> {
    at_most_by(left, 0, right)
}

fn below(left: &Sum, right: &Sum) -> Option<Formula> {
    at_most_by(left, 1, right)
}

fn equal(left: &Sum, right: &Sum) -> Option<Formula> {
    Some(Formula::All(vec![at_most(left, right)?, at_most(right, left)?]))
}

/// A comparison if `positive`, or else its negation.
fn comparison(operator: Operator, left: &Sum, right: &Sum, positive: bool) -> Option<Formula> {
    match (operator, positive) {
        (Operator::Equal, true) => equal(left, right),
        (Operator::Equal, false) => Some(Formula::Any(vec![below(left, right)?, below(right, left)?])),
        (Operator::Less, true) => below(left, right),
        (Operator::Less, false) => at_most(right, left),
        (Operator::LessEqual, true) => at_most(left, right),
        (Operator::LessEqual, false) => below(right, left),
        _ => None,
    }
}

#[derive(Default)]
pub struct Normaliser {
    /// The term that each numbered unknown stands for: a variable, a quotient or an `if`.
    pub unknowns: IndexSet<Term, FxBuildHasher>,
    /// The constraints that define the quotients and the `if`s.
    pub definitions: Vec<Formula>,
    /// How many Boolean nodes have been converted.
    pub nodes: usize,
    /// If given, a term such as `x * y` that has none of these variables becomes an unknown with no definition.
    must_be_linear: Option<Vec<Variable>>,
}

impl Normaliser {
    /// For projection, which can keep any term of the free variables whole. The result may have more models.
    pub fn keeping_whole(bound: &[Variable]) -> Normaliser {
        Normaliser { must_be_linear: Some(bound.to_vec()), ..Normaliser::default() }
    }

    /// Converts the term if `positive`, or else its negation. `None` if it is too large, or is not
    /// quantifier-free linear integer arithmetic.
    pub fn formula(&mut self, term: &Term, positive: bool) -> Option<Formula> {
        // The test of an `if` is converted twice, so the result can be much larger than the term.
        if self.nodes >= LARGEST_FORMULA as usize {
            return None;
        }
        self.nodes += 1;
        let (operator, operands) = match term.kind() {
            Kind::Constant(_) => {
                // True is `0 <= 0`, and false is `1 <= 0`.
                let is_false = term.is_true() != positive;
                return Some(Formula::AtMostZero(Sum::constant(is_false.into())));
            }
            Kind::Variable(_) => {
                let (unknown, _) = self.unknown(term);
                return if positive { below(&Sum::default(), &unknown) } else { Some(Formula::AtMostZero(unknown)) };
            }
            Kind::Exists(..) => return None,
            Kind::Apply(operator, _) if operator.is_on_sequences() => return None,
            Kind::Apply(operator, operands) => (*operator, &operands[..]),
        };
        match (operator, operands) {
            (Operator::Not, [inner]) => self.formula(inner, !positive),
            (Operator::And | Operator::Or, _) => {
                let parts = operands.iter().map(|part| self.formula(part, positive)).collect::<Option<_>>()?;
                // By De Morgan's laws, a negation swaps the two connectives.
                let is_conjunction = (operator == Operator::And) == positive;
                Some(if is_conjunction { Formula::All(parts) } else { Formula::Any(parts) })
            }
            (Operator::IfThenElse, [test, yes, no]) => {
                let yes = self.formula(yes, positive)?;
                let no = self.formula(no, positive)?;
                self.if_then_else(test, yes, no)
            }
            // `a = b` on Booleans is `if a then b else !b`.
            (Operator::Equal, [left, right]) if left.sort() == Sort::Bool => {
                let yes = self.formula(right, positive)?;
                let no = self.formula(right, !positive)?;
                self.if_then_else(left, yes, no)
            }
            (_, [left, right]) => comparison(operator, &self.sum(left)?, &self.sum(right)?, positive),
            _ => None,
        }
    }

    /// The value of each unknown in a model of the original formula. `None` if one is too large.
    pub fn values(&self, model: &Valuation) -> Option<Vec<i128>> {
        let value = |unknown: &Term| match model.evaluate(unknown)? {
            Value::Bool(truth) => Some(truth.into()),
            Value::Int(number) => number.to_i128().filter(|number| number.unsigned_abs() < VALUE_LIMIT),
            Value::Real(_) => None,
        };
        self.unknowns.iter().map(value).collect()
    }

    /// The unknown that stands for the term, and whether it is new.
    fn unknown(&mut self, term: &Term) -> (Sum, bool) {
        let (number, is_new) = self.unknowns.insert_full(term.clone());
        (Sum::variable(number), is_new)
    }

    fn if_then_else(&mut self, test: &Term, yes: Formula, no: Formula) -> Option<Formula> {
        Some(Formula::Any(vec![
            Formula::All(vec![self.formula(test, true)?, yes]),
            Formula::All(vec![self.formula(test, false)?, no]),
        ]))
    }

    /// Converts an integer term.
    fn sum(&mut self, term: &Term) -> Option<Sum> {
        let (operator, operands) = match term.kind() {
            _ if term.sort() != Sort::Int || term.has_sequences() => return None,
            Kind::Constant(Value::Int(number)) => return number.to_i128().map(Sum::constant),
            Kind::Apply(operator, operands) => (*operator, &operands[..]),
            _ => return Some(self.unknown(term).0),
        };
        let is_linear_here = match (operator, operands) {
            (Operator::Multiply, _) => operands.iter().any(|operand| operand.value().is_some()),
            (Operator::Divide | Operator::Modulo, [_, divisor]) => divisor.value().is_some(),
            _ => operator != Operator::Floor,
        };
        if !is_linear_here && let Some(bound) = &self.must_be_linear {
            return (!term.mentions(|variable| bound.contains(&variable))).then(|| self.unknown(term).0);
        }
        // `if t then a else b` becomes `u`, defined by `t ∧ u = a ∨ ¬t ∧ u = b`.
        if let (Operator::IfThenElse, [test, yes, no]) = (operator, operands) {
            let (result, is_new) = self.unknown(term);
            if is_new {
                let (yes, no) = (self.sum(yes)?, self.sum(no)?);
                // These bounds follow from the definition. With them, a count of flags needs no case for each.
                if yes.terms.is_empty() && no.terms.is_empty() && self.must_be_linear.is_none() {
                    self.definitions.extend([at_most((&yes).min(&no), &result)?, at_most(&result, (&yes).max(&no))?]);
                }
                let definition = self.if_then_else(test, equal(&result, &yes)?, equal(&result, &no)?)?;
                self.definitions.push(definition);
            }
            return Some(result);
        }
        let left = self.sum(&operands[0])?;
        let right = self.sum(operands.get(1)?)?;
        match operator {
            Operator::Add => left.combined(1, &right, 1),
            Operator::Multiply if left.terms.is_empty() => right.combined(left.constant, &left, 0),
            Operator::Multiply if right.terms.is_empty() => left.combined(right.constant, &right, 0),
            // `x / 3` and `x % 3` share one unknown `q`, and the remainder is `x - 3q`.
            Operator::Divide | Operator::Modulo if right.terms.is_empty() && right.constant != 0 => {
                let (quotient, is_new) = self.unknown(&operands[0].binary(Operator::Divide, &operands[1]));
                let remainder = left.combined(1, &quotient, right.constant.checked_neg()?)?;
                if is_new {
                    self.definitions.extend([
                        at_most(&Sum::default(), &remainder)?,
                        below(&remainder, &Sum::constant(right.constant.abs()))?,
                    ]);
                }
                Some(if operator == Operator::Divide { quotient } else { remainder })
            }
            _ => None,
        }
    }
}
