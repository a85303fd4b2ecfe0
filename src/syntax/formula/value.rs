//! What an expression of a formula stands for.

use crate::base::source::Span;
use crate::engine::logic::compiled::small;
use crate::engine::logic::{self, Sort, Term, Type};
use crate::syntax::elaborate::{Elaborated, any_fault, same_sort};
use crate::syntax::typed::{Typed, if_then_else};
use itertools::Itertools;

/// A meaning with the faults of evaluating it.
pub type Value = Elaborated<Meaning>;

#[derive(Clone)]
pub enum Meaning {
    Truth(Term),
    Number(Term),
    /// A value that is only ever compared, and may be a number too.
    Symbol(Term),
    /// A length and an identity.
    Text(Vec<Term>),
    /// A value of a protocol that is none of those, such as a record or a list, with its parts.
    Data(Type, Vec<Term>),
    Range(Term, Term),
    Set(Vec<Meaning>),
    /// Each element with its index.
    Array(Vec<(i64, Meaning)>),
}

impl From<Typed> for Value {
    fn from(typed: Typed) -> Value {
        let Typed { value_type, mut parts, faults, .. } = typed;
        let value = match value_type.core() {
            Type::Bool => Meaning::Truth(parts.remove(0)),
            Type::Integer | Type::Natural | Type::Sized { .. } | Type::Real => Meaning::Number(parts.remove(0)),
            Type::Opaque(_) => Meaning::Symbol(parts.remove(0)),
            Type::Text => Meaning::Text(parts),
            _ => Meaning::Data(value_type, parts),
        };
        Value { value, faults }
    }
}

impl Value {
    /// `None` for a set, and for an array that is no list of numbers or conditions. A symbol has no type of its own, so it takes the opaque one that is `wanted`.
    pub fn typed(self, wanted: Option<&Type>) -> Option<Typed> {
        let typed = match self.value {
            Meaning::Truth(term) | Meaning::Number(term) => Typed::from(Elaborated::from(term)),
            Meaning::Text(parts) => Typed::new(Type::Text, parts),
            Meaning::Data(value_type, parts) => Typed::new(value_type, parts),
            Meaning::Symbol(term) => {
                let mut wanted = wanted?.core();
                while let Type::Optional(inner) | Type::List(inner) = wanted {
                    wanted = inner.value_type.core();
                }
                matches!(wanted, Type::Opaque(_)).then(|| Typed::new(wanted.clone(), vec![term]))?
            }
            Meaning::Array(elements) => {
                let listed = elements.iter().filter(|(index, _)| *index >= 0).zip(0..);
                let scalars =
                    listed.map(|((index, element), position)| element.scalar().filter(|_| *index == position));
                let scalars: Vec<&Term> = scalars.collect::<Option<_>>()?;
                let sort = scalars.iter().map(|scalar| scalar.sort()).all_equal_value().ok();
                let last = Term::constant(logic::Value::initial(sort.or(scalars.is_empty().then_some(Sort::Int))?));
                let at = |index: &Term| {
                    let cases = scalars.iter().enumerate().rev();
                    cases.fold(last, |later, (position, scalar)| {
                        index.equals(&Term::integer(position)).choose(scalar, &later)
                    })
                };
                Typed::list(&Term::integer(scalars.len()), at)
            }
            _ => return None,
        };
        Some(Typed { faults: self.faults, ..typed })
    }

    /// The value inside an optional one. Any other stays as it is.
    pub fn present(self, span: Span) -> Value {
        match self.value {
            Meaning::Data(value_type, parts) => {
                Typed { faults: self.faults, ..Typed::new(value_type, parts) }.present(span).into()
            }
            _ => self,
        }
    }
}

impl Meaning {
    /// Its kind, as messages name it.
    pub fn kind(&self) -> &'static str {
        match self {
            Meaning::Truth(_) => "a condition",
            Meaning::Number(_) => "a number",
            Meaning::Symbol(_) => "a symbol",
            Meaning::Text(_) => "a string",
            Meaning::Data(value_type, _) => match value_type.core() {
                Type::Enum(_) => "a variant",
                Type::Record(_) => "a record",
                Type::Optional(_) => "an optional value",
                Type::List(_) => "a list",
                _ => "a value of another type",
            },
            Meaning::Range(..) | Meaning::Set(_) => "a set",
            Meaning::Array(_) => "an array",
        }
    }

    /// The term of a single value, with a Boolean as itself.
    pub fn scalar(&self) -> Option<&Term> {
        match self {
            Meaning::Truth(term) | Meaning::Number(term) | Meaning::Symbol(term) => Some(term),
            _ => None,
        }
    }

    /// A list as the test of an `if` takes it in Python. A number stays one, or `flags & 4` would pass for `flags and 4`.
    pub fn into_truth(self) -> Meaning {
        let is_not_zero = |number: &Term| Meaning::Truth(number.equals(&Term::integer(0)).not());
        match &self {
            Meaning::Data(_, parts) if self.is_list() => is_not_zero(&parts[0]),
            Meaning::Array(elements) => is_not_zero(&Term::integer(elements.len())),
            _ => self,
        }
    }

    pub fn data_type(&self) -> Option<&Type> {
        if let Meaning::Data(value_type, _) = self { Some(value_type) } else { None }
    }

    pub fn is_list(&self) -> bool {
        matches!(self.data_type().map(Type::core), Some(Type::List(_)))
    }

    /// Both as typed values, if one is data.
    pub fn typed_with(&self, other: &Meaning) -> Option<[Typed; 2]> {
        let wanted = self.data_type().or(other.data_type());
        let [left, right] = [self, other].map(|side| wanted.and_then(|_| Value::from(side.clone()).typed(wanted)));
        Some([left?, right?])
    }

    pub fn constant(&self) -> Option<i64> {
        small(self.scalar()?.value()?)
    }

    /// `None` if the two cannot be compared.
    pub fn equals(&self, other: &Meaning) -> Option<Term> {
        match (self, other) {
            (Meaning::Truth(left), Meaning::Truth(right)) => Some(left.equals(right)),
            (Meaning::Number(left) | Meaning::Symbol(left), Meaning::Number(right) | Meaning::Symbol(right)) => {
                let [left, right] = same_sort(left, right);
                Some(left.equals(&right))
            }
            (Meaning::Text(left), Meaning::Text(right)) => {
                Some(Term::all(left.iter().zip(right).map(|(left, right)| left.equals(right))))
            }
            // Only Python's lists have negative indices, and may have other lengths.
            (Meaning::Array(left), Meaning::Array(right))
                if left.len() != right.len() && left.iter().chain(right).any(|(index, _)| *index < 0) =>
            {
                Some(Term::truth(false))
            }
            (Meaning::Array(left), Meaning::Array(right)) if left.len() == right.len() => {
                let pairs = left.iter().zip(right);
                let equalities: Option<Vec<Term>> = pairs.map(|((_, left), (_, right))| left.equals(right)).collect();
                equalities.map(Term::all)
            }
            _ => {
                let [left, right] = self.typed_with(other)?;
                let equal = left.equals(right, [Span::default(); 2])?;
                Some(any_fault(&equal.faults).not().and(&equal.value))
            }
        }
    }

    /// The condition that this is a member of the set, or equal to it if it is a single value.
    pub fn is_in(&self, set: &Meaning) -> Option<Term> {
        match (self, set) {
            (_, Meaning::Set(members)) => {
                members.iter().map(|member| self.is_in(member)).collect::<Option<Vec<_>>>().map(Term::any)
            }
            (Meaning::Truth(_) | Meaning::Number(_), Meaning::Array(elements)) => {
                elements.iter().map(|(_, element)| self.equals(element)).collect::<Option<Vec<_>>>().map(Term::any)
            }
            (Meaning::Number(number) | Meaning::Symbol(number), Meaning::Range(low, high)) => {
                let [low, above] = same_sort(low, number);
                let [below, high] = same_sort(number, high);
                Some(low.at_most(&above).and(&below.at_most(&high)))
            }
            (Meaning::Data(..), Meaning::Range(..)) => {
                let inner = Value::from(self.clone()).present(Span::default());
                let is_inside = inner.value.scalar().and_then(|_| inner.value.is_in(set))?;
                Some(any_fault(&inner.faults).not().and(&is_inside))
            }
            _ => self.equals(set),
        }
    }

    /// This if the test holds, and else the other. `None` if they are of different kinds.
    pub fn or_else(&self, test: &Term, other: &Meaning) -> Option<Meaning> {
        Some(match (self, other) {
            (Meaning::Truth(yes), Meaning::Truth(no)) => Meaning::Truth(if_then_else(test, yes, no)),
            (Meaning::Number(yes), Meaning::Number(no)) => Meaning::Number(if_then_else(test, yes, no)),
            (Meaning::Number(yes) | Meaning::Symbol(yes), Meaning::Number(no) | Meaning::Symbol(no)) => {
                Meaning::Symbol(if_then_else(test, yes, no))
            }
            (Meaning::Text(yes), Meaning::Text(no)) => {
                Meaning::Text(yes.iter().zip(no).map(|(yes, no)| if_then_else(test, yes, no)).collect())
            }
            (Meaning::Array(yes), Meaning::Array(no)) if yes.len() == no.len() => {
                let mut elements = Vec::new();
                for ((index, yes), (_, no)) in yes.iter().zip(no) {
                    elements.push((*index, yes.or_else(test, no)?));
                }
                Meaning::Array(elements)
            }
            _ => {
                let [yes, no] = self.typed_with(other)?;
                Value::from(yes.or_else(test.clone().into(), no, [Span::default(); 2])?).value
            }
        })
    }

    pub fn map(&self, change: &impl Fn(&Term) -> Term) -> Meaning {
        match self {
            Meaning::Truth(term) => Meaning::Truth(change(term)),
            Meaning::Number(term) => Meaning::Number(change(term)),
            Meaning::Symbol(term) => Meaning::Symbol(change(term)),
            Meaning::Text(parts) => Meaning::Text(parts.iter().map(change).collect()),
            Meaning::Data(value_type, parts) => Meaning::Data(value_type.clone(), parts.iter().map(change).collect()),
            Meaning::Range(low, high) => Meaning::Range(change(low), change(high)),
            Meaning::Set(members) => Meaning::Set(members.iter().map(|member| member.map(change)).collect()),
            Meaning::Array(elements) => {
                Meaning::Array(elements.iter().map(|(index, element)| (*index, element.map(change))).collect())
            }
        }
    }
}
