//! A formula in negation normal form as clauses (Plaisted and Greenbaum, "A Structure-Preserving Clause Form
//! Translation", 1986).
//!
//! `x < 0 ∨ (y > 1 ∧ y < x)` becomes `a ∨ c`, `c → b` and `c → d`, where `a`, `b` and `d` are bounds, and `c` stands for
//! the conjunction. A bound is an upper one on a column of the simplex, and its negation is a lower one.

use super::assignment::{Clause, Literal};
use super::simplex::{Failure, Side, Simplex};
use crate::engine::solve::inequalities::Sum;
use crate::engine::solve::quick::{Formula, NormalForm};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use std::ops::Range;

/// What a Boolean variable stands for.
pub enum Meaning {
    /// The column is at most this.
    Bound(usize, i128),
    /// These disjunctions all hold.
    Conjunction(Range<usize>),
}

/// One of the literals must be true if the guard is.
pub struct Disjunction {
    pub guard: Literal,
    pub literals: Clause,
}

pub struct Problem {
    pub simplex: Simplex,
    pub meanings: Vec<Meaning>,
    pub disjunctions: Vec<Disjunction>,
    /// By literal: whether it is in a disjunction. The simplex need not keep to any other.
    is_wanted: Vec<bool>,
    bounds: FxHashMap<(usize, i128), Literal>,
    conjunctions: FxHashMap<Vec<Clause>, Literal>,
    /// It stands for the whole formula.
    root: Literal,
}

impl Problem {
    /// `None` if a coefficient is too large.
    pub fn of(form: &NormalForm) -> Option<Problem> {
        let mut problem = Problem {
            simplex: Simplex::new(form.unknowns()),
            meanings: Vec::new(),
            disjunctions: Vec::new(),
            is_wanted: Vec::new(),
            bounds: FxHashMap::default(),
            conjunctions: FxHashMap::default(),
            root: Literal::positive(0),
        };
        problem.root = problem.conjunction(&form.parts)?;
        Some(problem)
    }

    pub fn variables(&self) -> usize {
        self.meanings.len()
    }

    /// Those of the formula, and those that order the bounds of each column: `x <= 3` implies `x <= 5`.
    pub fn clauses(&self) -> impl Iterator<Item = Clause> {
        let guarded =
            |Disjunction { guard, literals }: &Disjunction| literals.iter().copied().chain([!*guard]).collect();
        let neighbours = self.bounds.iter().sorted_unstable().tuple_windows();
        let ordered = neighbours.filter(|(((column, _), _), ((other, _), _))| column == other);
        let orderings = ordered.map(|((_, &lower), (_, &higher))| smallvec![!lower, higher]);
        self.disjunctions.iter().map(guarded).chain(orderings).chain([smallvec![self.root]])
    }

    /// Tells the simplex that the literal is true.
    pub fn impose(&mut self, literal: Literal) -> Result<(), Failure> {
        match self.meanings[literal.variable()] {
            Meaning::Bound(column, most) if self.is_wanted[literal.index()] => match literal.is_positive() {
                true => self.simplex.bound(column, Side::Upper, most, literal),
                false => self.simplex.bound(column, Side::Lower, most + 1, literal),
            },
            _ => Ok(()),
        }
    }

    /// The literal of [`Simplex::split`].
    pub fn split(&mut self, turn: usize) -> Option<Literal> {
        let literal = self.bound(&self.simplex.split(turn)?.tightened())?;
        self.is_wanted[literal.index()] = true;
        self.is_wanted[(!literal).index()] = true;
        Some(literal)
    }

    fn add(&mut self, meaning: Meaning) -> Literal {
        self.meanings.push(meaning);
        self.is_wanted.extend([false; 2]);
        Literal::positive(self.meanings.len() - 1)
    }

    /// The literal for `sum <= 0`. A sum and its negation share a column.
    fn bound(&mut self, sum: &Sum) -> Option<Literal> {
        let is_upper = sum.terms.first()?.1 > 0;
        let most = if is_upper { -sum.constant } else { sum.constant - 1 };
        let column = self.simplex.column_for(sum, if is_upper { 1 } else { -1 })?;
        let literal = self.bounds.get(&(column, most)).copied().unwrap_or_else(|| {
            let literal = self.add(Meaning::Bound(column, most));
            *self.bounds.entry((column, most)).or_insert(literal)
        });
        Some(if is_upper { literal } else { !literal })
    }

    fn conjunction(&mut self, parts: &[Formula]) -> Option<Literal> {
        let mut clauses = Vec::new();
        self.add_conjuncts(parts, &mut clauses)?;
        if let Some(&known) = self.conjunctions.get(&clauses) {
            return Some(known);
        }
        let first = self.disjunctions.len();
        let guard = self.add(Meaning::Conjunction(first..first + clauses.len()));
        for literals in &clauses {
            literals.iter().for_each(|literal| self.is_wanted[literal.index()] = true);
            self.disjunctions.push(Disjunction { guard, literals: literals.clone() });
        }
        self.conjunctions.insert(clauses, guard);
        Some(guard)
    }

    fn add_conjuncts(&mut self, parts: &[Formula], clauses: &mut Vec<Clause>) -> Option<()> {
        for part in parts {
            if let Formula::All(inner) = part {
                self.add_conjuncts(inner, clauses)?;
                continue;
            }
            let mut clause = Clause::new();
            if !self.add_disjuncts(part, &mut clause)? {
                clause.sort_unstable();
                clause.dedup();
                clauses.push(clause);
            }
        }
        Some(())
    }

    /// Returns whether the formula is plainly true.
    fn add_disjuncts(&mut self, formula: &Formula, clause: &mut Clause) -> Option<bool> {
        match formula {
            Formula::AtMostZero(sum) if sum.terms.is_empty() => return Some(sum.constant <= 0),
            Formula::AtMostZero(sum) => clause.push(self.bound(sum)?),
            Formula::All(parts) => clause.push(self.conjunction(parts)?),
            Formula::Any(parts) => {
                for part in parts {
                    if self.add_disjuncts(part, clause)? {
                        return Some(true);
                    }
                }
            }
        }
        Some(false)
    }
}
