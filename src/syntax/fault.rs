//! The ways in which a run can go wrong as it evaluates an expression or takes a step, in every language.

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    DivisionByZero,
    /// An optional value is used, and is not there.
    Absent,
    /// An index is outside a list of a protocol.
    OutsideList,
    /// A variable is read before it has a value.
    Unset,
    /// An index is outside its array.
    NoSuchElement,
    /// No test of a `case` holds.
    NoCase,
    /// The owner of a norm model's move is not an agent.
    NoOwner,
    /// A CSP value is negative, though CSP's numbers are the naturals.
    BelowZero,
    /// A CSP variable holds a symbol or a string, and is used in arithmetic.
    NotANumber,
    /// `c!5`, where `c` does not carry 5.
    OutsideChannel,
    /// `@[x > 0] a`, where `x` is 0.
    FalseAssertion,
    /// `@[x < 0] c?x`
    NoInput,
    /// `[1][2]`
    NoSuchListElement,
    /// `range(a, b, 0)`
    ZeroStep,
    /// `a, b = [1]`
    WrongLength,
    /// `max([])`
    EmptyList,
    /// `[].pop()`
    NothingToPop,
    /// `[1].index(2)`
    NotInList,
    /// `2 ** -1`, which is no integer.
    NegativeExponent,
    /// A function is called with arguments that its `assume` rules out.
    Precondition,
    /// The result of a Python function that returned nothing is used.
    NoResult,
    /// `assert False`
    AssertStatement,
    /// The one fault after which a run goes on.
    Postcondition,
}

/// A fault that has happened, and the text that caused it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RaisedFault {
    pub kind: FaultKind,
    pub span: Span,
}

impl FaultKind {
    pub fn at(self, span: Span) -> RaisedFault {
        RaisedFault { kind: self, span }
    }

    /// Whether a test on either side of `&&` or `||` can excuse it. An assertion is a formula, with no order.
    pub fn is_excused_from_either_side(self) -> bool {
        matches!(self, Self::DivisionByZero | Self::Absent | Self::OutsideList)
    }

    /// The code, the message and the label of its diagnostic.
    pub fn wording(self) -> (Code, &'static str, &'static str) {
        use Code::{DivisionByZero, NoProgress, OutOfRange, PropertyFails, TypeMismatch, UnknownRole, UnknownVariable};
        match self {
            Self::DivisionByZero => (DivisionByZero, "this can divide by zero", "the divisor is zero"),
            Self::Absent => (Code::AbsentValue, "this value can be absent", "it is used while it is `none`"),
            Self::Unset => (UnknownVariable, "this variable can be read before it is set", "it has no value yet"),
            Self::NoSuchElement => (OutOfRange, "this index can be outside its array", "there is no such element"),
            Self::NoCase => (OutOfRange, "it can be that none of these cases applies", "every test is false"),
            Self::NoOwner => (UnknownRole, "this can be something other than an agent", "an agent is needed"),
            Self::BelowZero => (OutOfRange, "this value can be below zero", "integers are the naturals here"),
            Self::NotANumber => (TypeMismatch, "this can be a symbol or a string", "a number is needed"),
            Self::OutsideChannel => (
                OutOfRange,
                "this output can be outside its channel's alphabet",
                "the channel does not carry this value",
            ),
            Self::FalseAssertion => (NoProgress, "this assertion can be false", "it must hold before the event"),
            Self::NoInput => (NoProgress, "this input can be left with no value to take", "no value satisfies this"),
            Self::NoSuchListElement | Self::OutsideList => {
                (OutOfRange, "this index can be out of range", "the list has no such element")
            }
            Self::ZeroStep => (OutOfRange, "this step can be zero", "`range` refuses that"),
            Self::WrongLength => {
                (OutOfRange, "this list can have another length", "there is not one element for each target")
            }
            Self::EmptyList => (OutOfRange, "this list can be empty", "it has no least or greatest element"),
            Self::NothingToPop => (OutOfRange, "this list can be empty", "it has no element to take"),
            Self::NotInList => (OutOfRange, "this value can be missing from the list", "no element equals it"),
            Self::NegativeExponent => (TypeMismatch, "this exponent can be negative", "the power is then no integer"),
            Self::Precondition => {
                (PropertyFails, "this call can break its function's `assume`", "it does so after the run below")
            }
            Self::NoResult => {
                (TypeMismatch, "this call can give no value", "the function can end without returning one")
            }
            Self::AssertStatement => (PropertyFails, "this assertion can fail", "it is false after the run below"),
            Self::Postcondition => {
                (PropertyFails, "this postcondition does not hold", "it is false after the run below")
            }
        }
    }
}

impl RaisedFault {
    pub fn diagnostic(self) -> Diagnostic {
        let (code, message, label) = self.kind.wording();
        Diagnostic::error(code, self.span, message).here(label)
    }
}
