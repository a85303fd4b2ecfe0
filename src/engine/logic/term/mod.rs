//! Terms: immutable expression trees whose subterms are shared by reference counting.
//!
//! This file has the representation. [`constructors`] builds terms and folds constants,
//! [`folds`] does so for lists and strings, and [`traversal`] substitutes into them and takes them apart.
//! Because the constructors fold, substituting a value for every variable evaluates a term.
//!
//! Terms are compared by structure. Each node caches its hash, size and sort, so asking for those
//! takes constant time.

mod constructors;
mod folds;
mod traversal;
mod variable;

pub use folds::{Fold, Read};
pub use variable::Variable;

use super::{Sort, Value};
use crate::base::limits::deeper;
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

/// A traversal memoises only terms above this size. Smaller ones are quicker to visit again.
const SMALL: u32 = 12;
/// Terms up to this size cannot be deep enough to overflow the stack.
const SHALLOW: u32 = 500;

/// The others are derived: `a - b` is `a + -1 * b`, and `a > b` is `b < a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Not,
    /// Takes any number of operands, as does `Or`.
    And,
    Or,
    IfThenElse,
    Equal,
    Less,
    LessEqual,
    Add,
    Multiply,
    /// Euclidean on integers, exact on reals. Division by zero gives zero.
    Divide,
    Modulo,
    /// From an integer to the equal real.
    ToReal,
    /// From a real to the greatest integer that is not above it.
    Floor,
    /// One part of an element of a list. The operands are the list's identity and an index.
    Element {
        part: u16,
        sort: Sort,
    },
    /// The code of a character. The operands are the string's length, its identity and an index.
    Character,
    /// Whether a body holds at some index below a length. The operands are an `Index`, the length and the body.
    Some,
    /// The same for the sum of the body, and for its greatest value. Both are zero if there is no index.
    Sum,
    Greatest,
    /// The identity of the list that has the body at each index. So `xs[i] = 0` makes a table from the old `xs`.
    Table,
    /// The index that the fold with this level binds. It has no operand.
    Index(u8),
}

impl Operator {
    /// Whether it looks into a list or a string.
    pub fn is_on_sequences(self) -> bool {
        use Operator::*;
        matches!(self, Element { .. } | Character | Some | Sum | Greatest | Table | Index(_))
    }
}

#[derive(PartialEq, Eq, Hash)]
pub enum Kind {
    Constant(Value),
    Variable(Variable),
    Apply(Operator, Vec<Term>),
    Exists(Vec<Variable>, Term),
}

/// All fields but `kind` are computed from it.
struct Node {
    kind: Kind,
    hash: u64,
    size: u32,
    sort: Sort,
    is_quantified: bool,
    is_linear: bool,
    mixes_numbers: bool,
    divides: bool,
    has_sequences: bool,
    has_variables: bool,
    /// One more than the greatest level of a fold in it.
    fold_depth: u8,
}

/// Dropping recurses as deep as the term is, so it may need a larger stack.
impl Drop for Node {
    fn drop(&mut self) {
        if let Kind::Apply(_, operands) = &mut self.kind
            && self.size > SHALLOW
        {
            deeper(|| operands.clear());
        }
    }
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Term(Rc<Node>);

impl PartialEq for Term {
    fn eq(&self, other: &Term) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || (self.0.hash == other.0.hash && self.0.kind == other.0.kind)
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Term {
    /// Makes exactly this node, with no simplification.
    fn new(kind: Kind) -> Term {
        use Operator::{
            Add, And, Divide, Equal, Floor, IfThenElse, Less, LessEqual, Modulo, Multiply, Not, Or, ToReal,
        };
        let operands: &[Term] = match &kind {
            Kind::Constant(_) | Kind::Variable(_) => &[],
            Kind::Exists(_, body) => std::slice::from_ref(body),
            Kind::Apply(_, operands) => operands,
        };
        let sort = match &kind {
            Kind::Constant(value) => value.sort(),
            Kind::Variable(variable) => variable.sort(),
            Kind::Exists(..) | Kind::Apply(Not | And | Or | Equal | Less | LessEqual, _) => Sort::Bool,
            Kind::Apply(ToReal, _) => Sort::Real,
            Kind::Apply(Floor | Operator::Character | Operator::Table | Operator::Index(_), _) => Sort::Int,
            Kind::Apply(Operator::Element { sort, .. }, _) => *sort,
            Kind::Apply(Operator::Some | Operator::Sum | Operator::Greatest, _) => operands[2].sort(),
            // The second operand, because the first of an `if` is its test.
            Kind::Apply(IfThenElse | Add | Multiply | Divide | Modulo, _) => operands[1].sort(),
        };
        let is_linear_here = match &kind {
            Kind::Apply(Multiply, _) => operands.iter().any(|operand| operand.value().is_some()),
            Kind::Apply(Divide | Modulo, _) => operands[1].value().is_some(),
            _ => true,
        };
        let (is_on_sequences, depth_here) = match kind {
            Kind::Apply(Operator::Index(level), _) => (true, level.saturating_add(1)),
            Kind::Apply(operator, _) => (operator.is_on_sequences(), 0),
            _ => (false, 0),
        };
        Term(Rc::new(Node {
            has_sequences: is_on_sequences || operands.iter().any(Term::has_sequences),
            has_variables: matches!(kind, Kind::Variable(_)) || operands.iter().any(|operand| operand.0.has_variables),
            fold_depth: operands.iter().map(|operand| operand.0.fold_depth).fold(depth_here, u8::max),
            hash: FxBuildHasher.hash_one(&kind),
            size: operands.iter().fold(1, |size, operand| size.saturating_add(operand.0.size)),
            sort,
            is_quantified: matches!(kind, Kind::Exists(..)) || operands.iter().any(Term::is_quantified),
            is_linear: is_linear_here && operands.iter().all(|operand| operand.0.is_linear),
            mixes_numbers: matches!(kind, Kind::Apply(ToReal | Floor, _)) || operands.iter().any(Term::mixes_numbers),
            divides: matches!(kind, Kind::Apply(Divide | Modulo, _)) || operands.iter().any(Term::divides),
            kind,
        }))
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub fn sort(&self) -> Sort {
        self.0.sort
    }

    /// The number of nodes, counting a shared subterm once for each use.
    pub fn size(&self) -> u32 {
        self.0.size
    }

    /// Whether it has a quantifier anywhere.
    pub fn is_quantified(&self) -> bool {
        self.0.is_quantified
    }

    /// Whether it is plain arithmetic that multiplies and divides only by constants.
    pub fn is_linear(&self) -> bool {
        self.0.is_linear && !self.0.has_sequences
    }

    /// Whether it multiplies or divides by something other than a constant.
    pub fn has_products(&self) -> bool {
        !self.0.is_linear
    }

    /// Whether it looks into a list or a string.
    pub fn has_sequences(&self) -> bool {
        self.0.has_sequences
    }

    /// Whether it converts between integers and reals.
    pub fn mixes_numbers(&self) -> bool {
        self.0.mixes_numbers
    }

    /// Whether it has a quotient or a remainder anywhere.
    pub fn divides(&self) -> bool {
        self.0.divides
    }

    /// A key under which a traversal can memoise this term, valid for as long as the term lives.
    /// `None` if the term is small or not shared, so that memoising would not pay.
    pub fn shared_address(&self) -> Option<usize> {
        (self.size() > SMALL && Rc::strong_count(&self.0) > 1).then_some(Rc::as_ptr(&self.0).addr())
    }

    /// The value, if the term is a constant.
    pub fn value(&self) -> Option<&Value> {
        match self.kind() {
            Kind::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// The variable, if the term is just that.
    pub fn variable(&self) -> Option<Variable> {
        match self.kind() {
            Kind::Variable(variable) => Some(*variable),
            _ => None,
        }
    }

    /// Whether it is the constant `true`. This is a syntactic test: `x || !x` does not pass it.
    pub fn is_true(&self) -> bool {
        self.value() == Some(&Value::Bool(true))
    }

    /// Whether it is the constant `false`.
    pub fn is_false(&self) -> bool {
        self.value() == Some(&Value::Bool(false))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_is_euclidean() {
        for (left, right, quotient, remainder) in [(7, 2, 3, 1), (-7, 2, -4, 1), (7, -2, -3, 1), (-7, -2, 4, 1)] {
            let left = Term::integer(left);
            let right = Term::integer(right);
            assert_eq!(left.binary(Operator::Divide, &right), Term::integer(quotient));
            assert_eq!(left.binary(Operator::Modulo, &right), Term::integer(remainder));
        }
    }

    #[test]
    fn renamed_terms_share_a_canonical_form() {
        let [a, b, c] = [(); 3].map(|()| Variable::fresh(Sort::Int).term());
        assert_eq!(a.below(&b).canonical().0, c.below(&a).canonical().0);
        assert_ne!(a.below(&b.plus(&a)).canonical().0, a.below(&b.plus(&c)).canonical().0);
    }

    #[test]
    fn substitution_does_not_capture() {
        let [x, y] = [(); 2].map(|()| Variable::fresh(Sort::Int));
        let some_larger = Term::exists(&[y], &x.term().below(&y.term()));
        assert_eq!(some_larger.with(&[(x, y.term())]).variables(), [y]);
    }
}
