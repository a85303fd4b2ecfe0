//! Decides quantifier-free linear integer arithmetic by clause learning: DPLL(T) (Nieuwenhuis, Oliveras and Tinelli,
//! "Solving SAT and SAT Modulo Theories", 2006).
//!
//! Z3 uses the same method, but takes milliseconds to start on a formula, and a check can ask thousands. This gets the
//! formulas that have too many cases for [`super::quick`], and leaves to Z3 those that it cannot finish.
//!
//! | module | job |
//! |---|---|
//! | [`problem`] | turns the formula into clauses over bounds, such as `x - y <= 3` |
//! | [`assignment`] | keeps the truth values, propagates them, and learns from conflicts |
//! | [`agenda`] | chooses the next bound to decide |
//! | [`simplex`] | solves the true bounds over the rationals, or names some that contradict each other |
//!
//! Where the simplex gives an unknown a fraction, the search splits on a new bound that excludes it on both sides.
//!
//! A model is evaluated on the formula before it is returned. Each contradiction from the simplex is added up again
//! from the bounds as they were written, so a refutation rests only on those sums and on resolution.

mod agenda;
mod assignment;
mod problem;
mod simplex;

use super::quick::NormalForm;
use super::{Effort, Outcome};
use crate::engine::logic::{Term, Variable};
use agenda::Agenda;
use assignment::{Assignment, Literal};
use problem::Problem;
use simplex::Failure;

const CONFLICTS_BEFORE_FIRST_RESTART: usize = 100;
/// A step handles one term of a row or one literal of a clause. So many take about as long as one unit of [`Effort`].
const STEPS_FOR_A_UNIT: usize = 16;
/// Splitting on fractions need not end, so each split counts for much.
const STEPS_FOR_A_SPLIT: usize = 600;
/// For a unit of [`super::Solver::work`].
const STEPS_FOR_WORK: usize = 50;

/// Why the search gave up.
pub enum Obstacle {
    /// They are too many for the effort.
    Cases,
    /// It is not linear integer arithmetic, or a number overflowed.
    Arithmetic,
}

/// Decides the formula, and adds to `work`. A model has values for the `wanted` variables.
pub fn outcome(formula: &Term, wanted: &[Variable], effort: Effort, work: &mut u64) -> Result<Outcome, Obstacle> {
    let form = NormalForm::of(formula).ok_or(Obstacle::Arithmetic)?;
    let problem = Problem::of(&form).ok_or(Obstacle::Arithmetic)?;
    let mut search = Search {
        assignment: Assignment::default(),
        agenda: Agenda::new(&problem),
        problem,
        followed: 0,
        bounds_at_level: Vec::new(),
    };
    let most_steps = effort.0 as usize * STEPS_FOR_A_UNIT;
    let found = search.run(most_steps);
    *work += (form.nodes + search.steps() / STEPS_FOR_WORK) as u64;
    match found {
        Some(Some(values)) if form.holds(&values) => Ok(Outcome::Model(form.model(&values, wanted))),
        Some(None) => Ok(Outcome::Unsatisfiable),
        None if search.steps() > most_steps => Err(Obstacle::Cases),
        _ => Err(Obstacle::Arithmetic),
    }
}

struct Search {
    problem: Problem,
    assignment: Assignment,
    agenda: Agenda,
    /// How many literals of the trail the agenda and the simplex have been told of.
    followed: usize,
    /// For each decision, how many bounds the simplex had before it.
    bounds_at_level: Vec<usize>,
}

impl Search {
    fn steps(&self) -> usize {
        self.assignment.steps + self.agenda.steps + self.problem.simplex.steps
    }

    /// The values of the unknowns, or `Some(None)` if there are none. `None` if it gives up.
    fn run(&mut self, most_steps: usize) -> Option<Option<Vec<i128>>> {
        self.assignment.grow(self.problem.variables());
        if !self.problem.clauses().all(|clause| self.assignment.add(clause)) {
            return Some(None);
        }
        self.problem.simplex.most_steps = most_steps;
        let (mut splits, mut conflicts, mut next_restart) = (0, 0, CONFLICTS_BEFORE_FIRST_RESTART);
        while self.steps() <= most_steps {
            match self.propagate() {
                Err(Failure::GaveUp) => return None,
                Err(Failure::Conflict(clause)) => {
                    let level = self.assignment.highest_level(&clause);
                    if level == 0 {
                        return Some(None);
                    }
                    self.backtrack(level);
                    let (learnt, involved) = self.assignment.analyse(clause);
                    self.agenda.promote(involved);
                    self.backtrack(self.assignment.highest_level(&learnt[1..]));
                    self.assignment.learn(learnt);
                    conflicts += 1;
                }
                Ok(()) if conflicts >= next_restart => {
                    next_restart += next_restart / 2;
                    self.backtrack(0);
                }
                Ok(()) => match self.agenda.next_decision(&self.problem, &self.assignment) {
                    Some(literal) => self.decide(literal),
                    None => match self.problem.simplex.integer_values() {
                        Some(values) => return Some(Some(values)),
                        None => {
                            splits += 1;
                            self.split(splits)?;
                        }
                    },
                },
            }
        }
        None
    }

    /// Draws all the consequences of the decisions so far.
    fn propagate(&mut self) -> Result<(), Failure> {
        self.assignment.propagate().map_err(Failure::Conflict)?;
        while let Some(&literal) = self.assignment.trail.get(self.followed) {
            self.followed += 1;
            self.agenda.note_true(&self.problem, literal);
            self.problem.impose(literal)?;
        }
        self.problem.simplex.solve()
    }

    fn decide(&mut self, literal: Literal) {
        self.bounds_at_level.push(self.problem.simplex.bounds());
        self.assignment.decide(literal);
    }

    /// Decides a bound that the present fractional solution breaks, as does its negation.
    fn split(&mut self, turn: usize) -> Option<()> {
        self.problem.simplex.steps += STEPS_FOR_A_SPLIT;
        let literal = self.problem.split(turn)?;
        self.assignment.grow(self.problem.variables());
        self.agenda.grow(self.problem.variables());
        // The bound may already have a value that the simplex was not told of, as the formula had no use for it.
        if let Some(variable_level) = self.assignment.level_of(literal) {
            let value = if self.assignment.is_true(literal) { literal } else { !literal };
            if variable_level == 0 {
                self.backtrack(0);
                return self.problem.impose(value).ok();
            }
            self.backtrack(variable_level - 1);
            self.decide(value);
        } else {
            self.decide(literal);
        }
        Some(())
    }

    /// Undoes all but this many decisions.
    fn backtrack(&mut self, level: usize) {
        let Some(&bounds) = self.bounds_at_level.get(level) else { return };
        self.bounds_at_level.truncate(level);
        self.problem.simplex.retract_to(bounds);
        let kept = self.assignment.trail_at(level);
        for &literal in self.assignment.trail.get(kept..self.followed).unwrap_or_default() {
            self.agenda.note_undone(&self.problem, literal);
        }
        self.followed = self.followed.min(kept);
        self.assignment.backtrack(level);
    }
}
