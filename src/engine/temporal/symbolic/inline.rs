//! Symbolic CTL model checking of inner operators: each is replaced by a condition on the values at each position.
//!
//! The condition is a fixpoint of preimages. In `AG (size -> EX more)`, where `more` has the guard `n > 0`, the
//! `EX more` becomes `n > 0` at the position before it. What is left is often a formula about single runs. A fixpoint
//! is used only once the solver has shown that it no longer changes on any run, so the replacement is exact.

use super::{Observed, Position};
use crate::engine::logic::Term;
use crate::engine::prover::Prover;
use crate::engine::prover::reachability::NEAR_FACTS;
use crate::engine::solve::Solver;
use crate::engine::temporal::Question;
use crate::engine::temporal::formula::{Formula, FormulaId, Level};
use itertools::Itertools;

const MOST_ROUNDS: usize = 8;
const LARGEST_CONDITION: u32 = 2_000;

/// A condition for each location; only those of positions mean anything.
type Conditions = Vec<Term>;

impl Observed {
    /// `None` if there is nothing to replace, or nothing can be.
    pub(super) fn inlined(&self, question: &Question, solver: &mut Solver) -> Option<(Observed, Question)> {
        let mut observed = self.clone();
        let mut simpler = question.clone();
        simpler.root = observed.simplified(&mut simpler, question.root, false, solver);
        Some((observed, simpler)).filter(|(_, simpler)| simpler.root != question.root)
    }

    fn simplified(&mut self, question: &mut Question, id: FormulaId, is_inner: bool, solver: &mut Solver) -> FormulaId {
        let formula = question.formulas[id].clone();
        let mut part = |part: FormulaId, is_inner| self.simplified(question, part, is_inner, solver);
        let formula = match formula {
            Formula::Atom(_) | Formula::Enforced { .. } => return id,
            Formula::Not(inner) => Formula::Not(part(inner, is_inner)),
            Formula::And(parts) => Formula::And(parts.into_iter().map(|operand| part(operand, true)).collect()),
            Formula::Next(inner) => Formula::Next(part(inner, true)),
            Formula::Until(left, right) => Formula::Until(part(left, true), part(right, true)),
            Formula::Exists(path) => Formula::Exists(part(path, true)),
        };
        // Fairness changes which paths there are, and so does compliance.
        let conditions = match formula {
            Formula::Exists(path) if is_inner && question.justice.is_empty() && !question.formulas.has_coalitions() => {
                self.where_possible(question, path, solver)
            }
            _ => None,
        };
        let Some(conditions) = conditions else { return question.formulas.add(formula) };
        for (position, condition) in self.positions.iter_mut().zip(conditions) {
            if let Some(position) = position {
                position.atoms.push(condition);
            }
        }
        self.halted.push(false);
        question.atoms.push(Term::truth(false));
        question.formulas.add(Formula::Atom(question.atoms.len() - 1))
    }

    fn where_possible(&self, question: &Question, path: FormulaId, solver: &mut Solver) -> Option<Conditions> {
        let formulas = &question.formulas;
        let at_each = |id: FormulaId, holds: bool| {
            let term = |position: &Option<Position>| {
                position.as_ref().map_or(Term::truth(false), |position| formulas.term(id, &position.atoms))
            };
            (formulas.level(id) == Level::Plain).then(|| {
                self.positions.iter().map(term).map(|term| if holds { term } else { term.not() }).collect_vec()
            })
        };
        let (way, goal, holds) = match formulas.signed(path) {
            (&Formula::Next(inner), holds) => return self.preimage(&at_each(inner, holds)?, solver),
            (&Formula::Until(way, goal), holds) => (at_each(way, holds)?, at_each(goal, holds)?, holds),
            _ => return None,
        };
        // The least fixpoint of `goal | way & EX`, or for its negation the greatest of `!goal & (!way | EX)`.
        let mut found = goal.clone();
        // It need only settle on the values that runs have. A deposit would mend ever more negative balances.
        let mut prover = Prover::new(solver, || self.system.clone(), self.written_invariants.clone());
        for round in 0..2 * MOST_ROUNDS + self.positions.len() {
            let step = |(at, onward): (usize, Term)| {
                if holds { goal[at].or(&way[at].and(&onward)) } else { goal[at].and(&way[at].or(&onward)) }
            };
            let mut has_changed = false;
            for (at, next) in self.preimage(&found, prover.solver)?.into_iter().enumerate().map(step).enumerate() {
                let differs = next.equals(&found[at]).not();
                if self.positions[at].is_some()
                    && !prover.solver.refutes(&differs)
                    && (round < MOST_ROUNDS || !prover.refutes_by_slices(at, &differs, NEAR_FACTS))
                {
                    found[at] = next;
                    has_changed = true;
                }
            }
            if !has_changed {
                return Some(found);
            }
        }
        None
    }

    /// Where the next position can be one that meets its condition.
    fn preimage(&self, targets: &Conditions, solver: &mut Solver) -> Option<Conditions> {
        let mut known: Vec<Option<Term>> = vec![None; targets.len()];
        (0..targets.len())
            .rev()
            .map(|location| self.preimage_at(location, targets, &mut known, 0, solver))
            .collect::<Option<Vec<_>>>()
            .map(|all| all.into_iter().rev().collect())
    }

    fn preimage_at(
        &self,
        location: usize,
        targets: &Conditions,
        known: &mut [Option<Term>],
        depth: usize,
        solver: &mut Solver,
    ) -> Option<Term> {
        if known[location].is_none() && depth < MOST_ROUNDS * MOST_ROUNDS && !solver.is_out_of_time() {
            let mut ways = Vec::new();
            for transition in self.system.outgoing(location).iter().map(|&number| &self.system.transitions[number]) {
                let then = match self.positions[transition.to] {
                    Some(_) => targets[transition.to].clone(),
                    None => self.preimage_at(transition.to, targets, known, depth + 1, solver)?,
                };
                ways.push(solver.eliminate(&transition.chosen, &transition.leading_to(&then)));
            }
            known[location] = Some(Term::any(ways))
                .filter(|condition| !condition.is_quantified() && condition.size() <= LARGEST_CONDITION);
        }
        known[location].clone()
    }
}
