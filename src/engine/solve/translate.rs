//! Translates terms to Z3's syntax trees, in the thread's current context.
//!
//! The translation is direct, except for division: by zero, and under a quantifier.

use super::read_back::Reader;
use crate::base::limits::deeper;
use crate::engine::logic::{Kind, Operator, Sort, Term, Value, Variable};
use num_traits::Signed;
use rustc_hash::FxHashMap;
use z3::ast::{Ast, Bool, Dynamic, Int, Real, exists_const};

/// Translates the terms of one query.
///
/// It names variables in order of appearance, so the query does not depend on how many variables
/// the process has created before.
#[derive(Default)]
pub struct Translator {
    constants: FxHashMap<Variable, Dynamic>,
    /// The trees of shared subterms, by address. An entry keeps its term alive, so that no other takes the address.
    memo: FxHashMap<usize, (Term, Dynamic)>,
    /// The quantifiers around the term being translated, outermost first.
    binders: Vec<Binder>,
}

/// A quantifier whose body is being translated.
struct Binder {
    variables: Vec<Variable>,
    /// Further variables that it binds, for quotients and remainders.
    auxiliaries: Vec<Dynamic>,
    /// The constraints that define those.
    definitions: Vec<Bool>,
}

pub fn sort(sort: Sort) -> z3::Sort {
    match sort {
        Sort::Bool => z3::Sort::bool(),
        Sort::Int => z3::Sort::int(),
        Sort::Real => z3::Sort::real(),
    }
}

/// The trees in the form that the bindings take for a list of arguments.
pub fn borrowed(trees: &[Dynamic]) -> Vec<&dyn Ast> {
    trees.iter().map(|tree| tree as &dyn Ast).collect()
}

fn boolean(tree: &Dynamic) -> Bool {
    tree.as_bool().expect("terms are well sorted")
}

/// Applies an operation to two numbers of either sort.
macro_rules! numeric {
    ($left:ident, $right:ident, $operation:expr) => {
        match ($left.as_int(), $right.as_int(), $left.as_real(), $right.as_real()) {
            (Some($left), Some($right), ..) => Dynamic::from_ast(&$operation),
            (.., Some($left), Some($right)) => Dynamic::from_ast(&$operation),
            _ => unreachable!("terms are well sorted"),
        }
    };
}

impl Translator {
    pub fn variable(&mut self, variable: Variable) -> Dynamic {
        let name = self.constants.len() as u32;
        let declare = || Dynamic::new_const(name, &sort(variable.sort()));
        self.constants.entry(variable).or_insert_with(declare).clone()
    }

    pub fn formula(&mut self, term: &Term) -> Bool {
        boolean(&self.term(term))
    }

    pub fn term(&mut self, term: &Term) -> Dynamic {
        let address = term.shared_address();
        if let Some((_, tree)) = address.and_then(|address| self.memo.get(&address)) {
            return tree.clone();
        }
        let tree = match term.kind() {
            Kind::Constant(Value::Bool(truth)) => Bool::from_bool(*truth).into(),
            Kind::Constant(Value::Int(number)) => match i64::try_from(number) {
                Ok(small) => Int::from_i64(small).into(),
                Err(_) => Int::from_big_int(number).into(),
            },
            Kind::Constant(Value::Real(number)) => Real::from_big_rational(number).into(),
            Kind::Variable(variable) => self.variable(*variable),
            Kind::Exists(bound, body) => self.exists(bound, body),
            Kind::Apply(operator, operands) => deeper(|| self.application(*operator, operands)),
        };
        if let Some(address) = address {
            self.memo.insert(address, (term.clone(), tree.clone()));
        }
        tree
    }

    fn exists(&mut self, bound: &[Variable], body: &Term) -> Dynamic {
        // Trees made inside may contain auxiliary variables, which mean nothing outside.
        let outer_memo = std::mem::take(&mut self.memo);
        self.binders.push(Binder { variables: bound.to_vec(), auxiliaries: Vec::new(), definitions: Vec::new() });
        let body = self.formula(body);
        let binder = self.binders.pop().expect("pushed above");
        self.memo = outer_memo;
        let mut variables = binder.auxiliaries;
        variables.extend(bound.iter().map(|&variable| self.variable(variable)));
        let mut conjuncts = binder.definitions;
        conjuncts.push(body);
        exists_const(&borrowed(&variables), &[], &Bool::and(&conjuncts)).into()
    }

    /// Translates a division of a bound variable by a constant. `None` for any other application.
    ///
    /// Z3 eliminates a quantifier wrongly if its variable is under `div` or `mod`. So `∃y. x = y / 3`
    /// is given to it as `∃y q r. y = 3q + r ∧ 0 <= r < 3 ∧ x = q`.
    fn bound_division(&mut self, operator: Operator, operands: &[Term]) -> Option<Dynamic> {
        let (Operator::Divide | Operator::Modulo, [dividend, divisor]) = (operator, operands) else { return None };
        let Some(Value::Int(modulus)) = divisor.value().filter(|value| !value.is_zero()) else { return None };
        if !self.binders.iter().any(|binder| dividend.mentions(|variable| binder.variables.contains(&variable))) {
            return None;
        }
        let quotient = Variable::fresh(Sort::Int).term();
        let remainder = Variable::fresh(Sort::Int).term();
        let definition = Term::all([
            dividend.equals(&divisor.binary(Operator::Multiply, &quotient).plus(&remainder)),
            Term::integer(0).at_most(&remainder),
            remainder.below(&Term::integer(modulus.abs())),
        ]);
        let definition = self.formula(&definition);
        let quotient = self.term(&quotient);
        let remainder = self.term(&remainder);
        let binder = self.binders.last_mut()?;
        binder.auxiliaries.extend([quotient.clone(), remainder.clone()]);
        binder.definitions.push(definition);
        Some(if operator == Operator::Divide { quotient } else { remainder })
    }

    fn application(&mut self, operator: Operator, operands: &[Term]) -> Dynamic {
        if let Some(auxiliary) = self.bound_division(operator, operands) {
            return auxiliary;
        }
        let trees: Vec<Dynamic> = operands.iter().map(|operand| self.term(operand)).collect();
        let integer = |tree: &Dynamic| tree.as_int().expect("terms are well sorted");
        let left = &trees[0];
        let right = &trees[trees.len() - 1];
        match operator {
            Operator::Not => boolean(left).not().into(),
            Operator::And => Bool::and(&trees.iter().map(boolean).collect::<Vec<_>>()).into(),
            Operator::Or => Bool::or(&trees.iter().map(boolean).collect::<Vec<_>>()).into(),
            Operator::IfThenElse => boolean(left).ite(&trees[1], right),
            Operator::Equal => left.eq(right).into(),
            Operator::Less => numeric!(left, right, left.lt(&right)),
            Operator::LessEqual => numeric!(left, right, left.le(&right)),
            Operator::Add => numeric!(left, right, (left + right)),
            Operator::Multiply => numeric!(left, right, (left * right)),
            Operator::ToReal => integer(left).to_real().into(),
            Operator::Floor => left.as_real().expect("terms are well sorted").to_int().into(),
            Operator::Element { .. }
            | Operator::Character
            | Operator::Index(_)
            | Operator::Some
            | Operator::Sum
            | Operator::Table
            | Operator::Greatest => unreachable!("sequences are reduced to arithmetic first"),
            Operator::Divide | Operator::Modulo => {
                let result = match operator {
                    Operator::Divide => numeric!(left, right, (left / right)),
                    _ => integer(left).modulo(integer(right)).into(),
                };
                if operands[1].value().is_some_and(|divisor| !divisor.is_zero()) {
                    return result;
                }
                // In Z3, division by zero is unspecified. In terms, it gives zero.
                let zero = self.term(&Term::number(0, operands[1].sort()));
                right.eq(&zero).ite(&zero, &result)
            }
        }
    }

    /// A reader for Z3's answers about the terms translated so far.
    pub fn reader(&self) -> Reader {
        Reader::new(self.constants.iter().map(|(variable, tree)| (tree.clone(), variable.term())).collect())
    }
}
