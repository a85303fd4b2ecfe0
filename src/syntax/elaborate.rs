//! Elaboration of operators: from operands to a term, together with the run-time faults of evaluating it.
//!
//! Scribble's assertions, CSP's expressions and formulas have different syntax trees and different types. Each walks
//! its own tree, checks its own types, and calls [`Elaborated::binary`] for what an operator means. For example:
//!
//! | expression | faults |
//! |---|---|
//! | `10 / x > 0` | division by zero when `x = 0` |
//! | `10 / x > 0 && x != 1` | division by zero when `x = 0 && x != 1` |
//! | `10 / x > 0 && x != 0` | division by zero when `x = 0 && x != 0`, which is never |
//!
//! The invariant is that wherever no fault's condition holds, the value does not depend on what a faulty operation
//! would give. So the solver may treat `10 / 0` as any number.

use super::fault::FaultKind;
use super::operators::Operator;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{DIGITS, Exceeded};
use crate::base::source::Span;
use crate::engine::logic::compiled::small;
use crate::engine::logic::{self, Sort, Term};
use itertools::Itertools;
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive};

const MOST_SEPARATE_FAULTS: usize = 8;

/// One way in which evaluating an expression can go wrong.
#[derive(Clone)]
pub struct Fault {
    pub when: Term,
    pub kind: FaultKind,
    pub span: Span,
}

/// A value with its faults. Where several faults arise at once, the first is the one to report.
#[derive(Clone)]
pub struct Elaborated<T> {
    pub value: T,
    pub faults: Vec<Fault>,
}

impl<T> From<T> for Elaborated<T> {
    fn from(value: T) -> Self {
        Elaborated { value, faults: Vec::new() }
    }
}

/// The condition under which at least one of the faults arises.
pub fn any_fault<'a>(faults: impl IntoIterator<Item = &'a Fault>) -> Term {
    Term::any(faults.into_iter().map(|fault| fault.when.clone()))
}

impl<T> Elaborated<T> {
    /// Adds a fault, unless its condition is the constant `false`.
    pub fn with_fault(mut self, when: Term, kind: FaultKind, span: Span) -> Self {
        if !when.is_false() {
            self.faults.push(Fault { when, kind, span });
        }
        self
    }

    /// Adds the faults of a part that is always evaluated.
    pub fn with_faults(mut self, faults: Vec<Fault>) -> Self {
        self.faults.extend(faults);
        self
    }

    /// Adds the faults of a part that is evaluated only where the condition holds.
    pub fn with_faults_if(mut self, condition: &Term, faults: Vec<Fault>) -> Self {
        for fault in faults {
            self = self.with_fault(condition.and(&fault.when), fault.kind, fault.span);
        }
        self
    }

    /// Replaces all the faults of each kind by one, with the span of the first. This is for a reader that asks only
    /// whether a fault arises, and keeps a long chain of operators from taking quadratic time.
    pub fn with_merged_faults(self) -> Self {
        let mut faults: Vec<Fault> = Vec::new();
        for fault in self.faults {
            match faults.iter_mut().find(|merged| merged.kind == fault.kind) {
                Some(merged) => merged.when = merged.when.or(&fault.when),
                None => faults.push(fault),
            }
        }
        Elaborated { value: self.value, faults }
    }

    /// The same once there are many, so that each fault of an ordinary expression keeps its own span.
    pub fn with_few_faults(self) -> Self {
        if self.faults.len() > MOST_SEPARATE_FAULTS { self.with_merged_faults() } else { self }
    }

    /// Changes the value and keeps the faults.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Elaborated<U> {
        Elaborated { value: change(self.value), faults: self.faults }
    }

    /// The values of several parts that are all evaluated, with the faults of each.
    pub fn sequence(parts: Vec<Elaborated<T>>) -> Elaborated<Vec<T>> {
        let mut whole = Elaborated::from(Vec::with_capacity(parts.len()));
        for part in parts {
            whole.value.push(part.value);
            whole.faults.extend(part.faults);
        }
        whole
    }
}

impl Elaborated<Term> {
    pub fn not(self) -> Self {
        self.map(|term| term.not())
    }

    /// Applies an operator to operands that have been type-checked. `span` is that of the whole operation.
    pub fn binary(self, operator: Operator, right: Self, span: Span) -> Self {
        if matches!(operator, Operator::And | Operator::Or | Operator::Implies) {
            return self.connective(operator, right);
        }
        let [left_term, right_term] = same_sort(&self.value, &right.value);
        let result = self.with_faults(right.faults).map(|_| operator.apply(&left_term, &right_term));
        if matches!(operator, Operator::Divide | Operator::Remainder) {
            let is_zero = right_term.equals(&Term::number(0, right_term.sort()));
            return result.with_fault(is_zero, FaultKind::DivisionByZero, span);
        }
        result
    }

    /// A zero divisor or an absent value is a fault, unless the other operand settles the result. That one may be on
    /// either side. Any other fault is excused only by the left operand, as in short-circuit evaluation.
    fn connective(self, operator: Operator, right: Self) -> Self {
        let mut result = Elaborated::from(operator.apply(&self.value, &right.value));
        if self.faults.is_empty() && right.faults.is_empty() {
            return result;
        }
        let left_settles = if operator == Operator::Or { self.value } else { self.value.not() };
        let right_settles = if operator == Operator::And { right.value.not() } else { right.value };
        // An operand that goes wrong settles nothing: `10 / x > 0 && 20 / x > 0` has the fault of its left side.
        let left_matters = right_settles.implies(&any_fault(&right.faults));
        for Fault { when, kind, span } in self.faults {
            let when = if kind.is_excused_from_either_side() { when.and(&left_matters) } else { when };
            result = result.with_fault(when, kind, span);
        }
        result.with_faults_if(&left_settles.not(), right.faults)
    }
}

pub fn to_real(number: &Term) -> Term {
    if number.sort() == Sort::Int { Term::apply(logic::Operator::ToReal, vec![number.clone()]) } else { number.clone() }
}

/// Both terms as reals if one is a real and the other an integer.
pub fn same_sort(left: &Term, right: &Term) -> [Term; 2] {
    if left.sort() == right.sort() { [left.clone(), right.clone()] } else { [to_real(left), to_real(right)] }
}

/// The integer that a literal such as `12`, `1_000` or `0xff` stands for, or the exact real for one such as `0.25`.
pub fn number_literal(text: &str) -> Term {
    let integer = |digits: &str, base| BigInt::parse_bytes(digits.as_bytes(), base).expect("the lexer saw digits");
    if let Some(digits) = text.strip_prefix("0x") {
        return Term::integer(integer(digits, 16));
    }
    let Some((whole, fraction)) = text.split_once('.') else { return Term::integer(integer(text, 10)) };
    let numerator = integer(&[whole, fraction].concat(), 10);
    let denominator = BigInt::from(10).pow(fraction.len() as u32);
    Term::constant(logic::Value::Real(BigRational::new(numerator, denominator)))
}

/// Refuses a constant that is so long that working further with it would be slow.
pub fn check_digits(term: &Term, span: Span) -> Result<(), Box<Diagnostic>> {
    within_digits(term.value().map_or(0, logic::Value::bits), span)
}

fn within_digits(bits: u64, span: Span) -> Result<(), Box<Diagnostic>> {
    let digits = usize::try_from(bits / 4).unwrap_or(usize::MAX);
    Exceeded::unless_within(digits, DIGITS, "digits in a number").map_err(|exceeded| Box::new(exceeded.at(span)))
}

/// `base ** exponent`, of constants.
pub fn power(base: &Term, exponent: &Term, span: Span) -> Result<Term, Box<Diagnostic>> {
    let (Some(logic::Value::Int(base)), Some(logic::Value::Int(exponent))) = (base.value(), exponent.value()) else {
        let error = Diagnostic::error(Code::TypeMismatch, span, "`**` needs two constant integers");
        return Err(Box::new(
            error.here("this is not fixed beforehand").help("write the square of a variable as `x * x`"),
        ));
    };
    if exponent.is_negative() {
        let error = Diagnostic::error(Code::TypeMismatch, span, "`**` needs an exponent of zero or more");
        return Err(Box::new(error.here("this is not a whole number")));
    }
    let exponent = exponent.to_u32().unwrap_or(u32::MAX);
    within_digits(base.bits().saturating_sub(1).max(1).saturating_mul(exponent.into()), span)?;
    Ok(Term::integer(base.pow(exponent)))
}

/// A power with a small constant exponent, as a product.
pub fn small_power(base: &Term, exponent: &Term) -> Option<Term> {
    const MOST_FACTORS: i64 = 16;
    let factors = small(exponent.value()?).filter(|factors| (0..=MOST_FACTORS).contains(factors))?;
    let product =
        (0..factors).map(|_| base.clone()).reduce(|product, base| product.binary(logic::Operator::Multiply, &base));
    Some(product.unwrap_or(Term::number(1, base.sort())))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    /// The remainder is never negative, as in the logic.
    Euclidean,
    /// As in nuXmv.
    TowardsZero,
    /// As in Python.
    Down,
}

impl Rounding {
    /// The quotient or the remainder of two whole numbers.
    pub fn divide(self, dividend: &Term, operator: logic::Operator, divisor: &Term) -> Term {
        let (zero, euclidean) = (Term::integer(0), dividend.binary(operator, divisor));
        match self {
            Rounding::Euclidean => euclidean,
            Rounding::TowardsZero => {
                dividend.below(&zero).choose(&dividend.negated().binary(operator, divisor).negated(), &euclidean)
            }
            // For a negative divisor, `a // b` is `-a // -b`, and `a % b` is `-(-a % -b)`.
            Rounding::Down => {
                let mirrored = dividend.negated().binary(operator, &divisor.negated());
                let by_negative = if operator == logic::Operator::Modulo { mirrored.negated() } else { mirrored };
                zero.below(divisor).choose(&euclidean, &by_negative)
            }
        }
    }
}

/// The least or the greatest of one or more numbers.
pub fn extremum(terms: Vec<Term>, is_minimum: bool) -> Term {
    let better = |left: Term, right: Term| {
        let [left, right] = same_sort(&left, &right);
        let prefers_left = if is_minimum { left.below(&right) } else { right.below(&left) };
        prefers_left.choose(&left, &right)
    };
    terms.into_iter().tree_reduce(better).expect("a call has an argument")
}

pub fn absolute(number: Term) -> Term {
    extremum(vec![number.clone(), number.negated()], false)
}
