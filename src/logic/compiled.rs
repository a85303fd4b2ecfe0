//! Terms made ready to be worked out millions of times, on machine integers.

use super::{Kind, Operator, Sort, Term, Value, Variable};
use crate::limits::{LIST_CELLS, deeper};
use num_traits::{Signed, ToPrimitive};

/// Shared subterms are spelt out, so more parts could take more memory than there is.
const MOST_PARTS: usize = 2_000_000;

/// A Boolean is 0 or 1.
#[derive(Clone, Debug)]
pub enum Compiled {
    Constant(i64),
    Slot(usize),
    /// The commonest test: that a slot holds a constant, or that it does not.
    Holds(usize, i64, bool),
    Not(Box<Compiled>),
    All(Box<[Compiled]>),
    Any(Box<[Compiled]>),
    Choose(Box<[Compiled; 3]>),
    /// The entry at an index counted from a first one; the first and the last stand for all beyond them.
    Table(Box<Compiled>, i64, Box<[Compiled]>),
    Binary(Operator, Box<[Compiled; 2]>),
}

pub fn small(value: &Value) -> Option<i64> {
    match value {
        Value::Bool(truth) => Some(i64::from(*truth)),
        Value::Int(number) => number.to_i64(),
        Value::Real(_) => None,
    }
}

/// For an ordering with one side beyond a machine word: the other side, and whether it holds if that is within one.
fn beside_huge(term: &Term) -> Option<(&Term, bool)> {
    let Kind::Apply(Operator::Less | Operator::LessEqual, sides) = term.kind() else { return None };
    (0..2).find_map(|side| match sides[side].value()? {
        Value::Int(number) if number.to_i64().is_none() => {
            Some((&sides[1 - side], number.is_positive() == (side == 1)))
        }
        _ => None,
    })
}

/// For `if index < bound`, the index, the bound and the two sides.
fn halves(term: &Term) -> Option<(&Term, i64, &[Term])> {
    let Kind::Apply(Operator::IfThenElse, parts) = term.kind() else { return None };
    let Kind::Apply(Operator::Less, sides) = parts[0].kind() else { return None };
    Some((&sides[0], small(sides[1].value()?)?, &parts[1..]))
}

/// A search by halving among variables, as its index, the first value of that, and the variable for each.
fn table(term: &Term) -> Option<(&Term, i64, Vec<&Term>)> {
    let (index, mut pending, mut leaves) = (halves(term)?.0, vec![(i64::MIN, term)], Vec::new());
    while let Some((least, part)) = pending.pop() {
        match halves(part) {
            Some((own, bound, sides)) if own == index => pending.extend([(bound, &sides[1]), (least, &sides[0])]),
            _ => leaves.push((least, part.variable().map(|_| part)?)),
        }
    }
    let (first, mut entries) = (leaves[1].0.checked_sub(1)?, vec![leaves[0].1]);
    for (least, leaf) in leaves.into_iter().skip(1) {
        let position = usize::try_from(least.checked_sub(first)?)
            .ok()
            .filter(|position| (entries.len()..LIST_CELLS).contains(position))?;
        entries.resize(position, entries[entries.len() - 1]);
        entries.push(leaf);
    }
    Some((index, first, entries))
}

impl Compiled {
    /// `None` if the term has a real, a quantifier, a huge number, or a variable with no slot.
    pub fn new(term: &Term, slot: &impl Fn(Variable) -> Option<usize>) -> Option<Compiled> {
        Compiled::with_stand_ins(term, slot, &|_| None)
    }

    /// `stand_in` gives a small number for a huge one that is only compared for equality.
    pub fn with_stand_ins(
        term: &Term,
        slot: &impl Fn(Variable) -> Option<usize>,
        stand_in: &impl Fn(&Value) -> Option<i64>,
    ) -> Option<Compiled> {
        let leaf = |leaf: &Term| match leaf.value() {
            Some(value) => small(value).or_else(|| stand_in(value)).map(Compiled::Constant),
            None => slot(leaf.variable()?).map(Compiled::Slot),
        };
        Compiled::within(term, &leaf, &mut { MOST_PARTS })
    }

    fn within(term: &Term, leaf: &impl Fn(&Term) -> Option<Compiled>, room: &mut usize) -> Option<Compiled> {
        *room = room.checked_sub(1)?;
        let (operator, operands) = match term.kind() {
            _ if term.sort() == Sort::Real => return None,
            _ if let Some((index, first, entries)) = table(term) => {
                let entries =
                    entries.into_iter().map(|entry| Compiled::within(entry, leaf, room)).collect::<Option<_>>()?;
                return Some(Compiled::Table(Box::new(Compiled::within(index, leaf, room)?), first, entries));
            }
            _ if let Some((other, holds)) = beside_huge(term) => {
                // The other side is still worked out, as it may be huge too.
                let (operator, bound) =
                    if holds { (Operator::LessEqual, i64::MAX) } else { (Operator::Less, i64::MIN) };
                return Some(Compiled::Binary(
                    operator,
                    Box::new([Compiled::within(other, leaf, room)?, Compiled::Constant(bound)]),
                ));
            }
            Kind::Constant(_) | Kind::Variable(_) => return leaf(term),
            Kind::Exists(..) => return None,
            Kind::Apply(operator, operands) => (*operator, operands),
        };
        let mut operands: Vec<Compiled> =
            deeper(|| operands.iter().map(|operand| Compiled::within(operand, leaf, room)).collect::<Option<_>>())?;
        Some(match (operator, &operands[..]) {
            (Operator::Not, &[Compiled::Holds(slot, value, is_so)]) => Compiled::Holds(slot, value, !is_so),
            (Operator::Not, _) => Compiled::Not(Box::new(operands.pop()?)),
            (Operator::And, _) => Compiled::All(operands.into()),
            (Operator::Or, _) => Compiled::Any(operands.into()),
            (Operator::IfThenElse, _) => Compiled::Choose(operands.try_into().ok()?),
            (
                Operator::Equal,
                &[Compiled::Slot(slot), Compiled::Constant(value)] | &[Compiled::Constant(value), Compiled::Slot(slot)],
            ) => Compiled::Holds(slot, value, true),
            _ => Compiled::Binary(operator, operands.try_into().ok()?),
        })
    }

    /// `None` if a number on the way does not fit a machine word.
    #[inline(always)]
    pub fn value(&self, slots: &[i64]) -> Option<i64> {
        match *self {
            Compiled::Constant(value) => Some(value),
            Compiled::Slot(slot) => Some(slots[slot]),
            Compiled::Holds(slot, value, is_so) => Some(i64::from((slots[slot] == value) == is_so)),
            _ => self.compound(slots),
        }
    }

    #[inline(always)]
    pub fn holds(&self, slots: &[i64]) -> Option<bool> {
        self.value(slots).map(|value| value != 0)
    }

    fn compound(&self, slots: &[i64]) -> Option<i64> {
        let first = |operands: &[Compiled], wanted: bool| {
            for operand in operands {
                if operand.holds(slots)? == wanted {
                    return Some(i64::from(wanted));
                }
            }
            Some(i64::from(!wanted))
        };
        match self {
            Compiled::Not(operand) => Some(i64::from(!operand.holds(slots)?)),
            Compiled::All(operands) => first(operands, false),
            Compiled::Any(operands) => first(operands, true),
            Compiled::Choose(operands) => operands[if operands[0].holds(slots)? { 1 } else { 2 }].value(slots),
            Compiled::Table(index, first, entries) => entries
                [index.value(slots)?.checked_sub(*first)?.clamp(0, entries.len() as i64 - 1) as usize]
                .value(slots),
            Compiled::Binary(operator, operands) => {
                let (left, right) = (operands[0].value(slots)?, operands[1].value(slots)?);
                match operator {
                    Operator::Equal => Some(i64::from(left == right)),
                    Operator::Less => Some(i64::from(left < right)),
                    Operator::LessEqual => Some(i64::from(left <= right)),
                    Operator::Add => left.checked_add(right),
                    Operator::Multiply => left.checked_mul(right),
                    Operator::Divide | Operator::Modulo if right == 0 => Some(0),
                    Operator::Divide => left.checked_div_euclid(right),
                    Operator::Modulo => left.checked_rem_euclid(right),
                    _ => None,
                }
            }
            leaf => leaf.value(slots),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logic::Valuation;
    use Operator::*;

    #[test]
    fn compiled_terms_agree_with_exact_ones_or_give_up() {
        let [x, y] = [0, 1].map(|position| Variable::numbered(position, Sort::Int));
        let numbers = [i64::MIN, -7, -1, 0, 2, i64::MAX];
        for (operator, left, right) in
            itertools::iproduct!([Equal, Less, LessEqual, Add, Multiply, Divide, Modulo], numbers, numbers)
        {
            let (term, mut values) = (x.term().binary(operator, &y.term()), Valuation::default());
            values.set(x, Value::Int(left.into()));
            values.set(y, Value::Int(right.into()));
            let (exact, fast) = (values.evaluate(&term).unwrap(), Compiled::new(&term, &Variable::position).unwrap());
            let may_give_up = (operator, left, right) == (Modulo, i64::MIN, -1);
            assert!(fast.value(&[left, right]) == small(&exact) || may_give_up, "{left} {operator:?} {right}");
        }
    }
}
