//! Chooses the next decision. A poor choice costs only time.
//!
//! Only a variable of an *open* disjunction is decided: one whose guard is true, and none of whose literals is. So a
//! branch that a run does not take costs nothing. Of those variables, the one that was last in a conflict goes first. It
//! gets the value that it has in the present solution of the simplex, which then need not move.

use super::assignment::{Assignment, Literal};
use super::problem::{Meaning, Problem};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Agenda {
    /// By literal, the disjunctions that have it and others.
    occurrences: Vec<SmallVec<[u32; 2]>>,
    /// By disjunction, how many of its literals are true.
    true_literals: Vec<u32>,
    /// By variable. A higher one goes first.
    priorities: Vec<u32>,
    highest_priority: u32,
    /// It has each variable of an open disjunction. An entry whose priority has changed since is ignored.
    queue: BinaryHeap<(u32, Reverse<u32>)>,
    is_queued: Vec<bool>,
    pub steps: usize,
}

impl Agenda {
    pub fn new(problem: &Problem) -> Agenda {
        let mut agenda = Agenda {
            occurrences: Vec::new(),
            true_literals: vec![0; problem.disjunctions.len()],
            priorities: Vec::new(),
            highest_priority: 0,
            queue: BinaryHeap::new(),
            is_queued: Vec::new(),
            steps: 0,
        };
        agenda.grow(problem.variables());
        for (number, disjunction) in problem.disjunctions.iter().enumerate() {
            for literal in disjunction.literals.iter().filter(|_| disjunction.literals.len() > 1) {
                agenda.occurrences[literal.index()].push(number as u32);
            }
        }
        agenda
    }

    pub fn grow(&mut self, variables: usize) {
        self.occurrences.resize(2 * variables, SmallVec::new());
        self.priorities.resize(variables, 0);
        self.is_queued.resize(variables, false);
    }

    /// Moves the variables of a conflict to the front.
    pub fn promote(&mut self, mut variables: Vec<usize>) {
        variables.sort_unstable_by_key(|&variable| (self.priorities[variable], Reverse(variable)));
        for variable in variables {
            self.highest_priority += 1;
            self.priorities[variable] = self.highest_priority;
            self.is_queued[variable] = false;
            self.enqueue(variable);
        }
    }

    pub fn note_true(&mut self, problem: &Problem, literal: Literal) {
        self.steps += 1 + self.occurrences[literal.index()].len();
        self.occurrences[literal.index()].iter().for_each(|&number| self.true_literals[number as usize] += 1);
        if let (Meaning::Conjunction(parts), true) = (&problem.meanings[literal.variable()], literal.is_positive()) {
            parts.clone().for_each(|number| self.enqueue_if_unmet(problem, number));
        }
    }

    pub fn note_undone(&mut self, problem: &Problem, literal: Literal) {
        for place in 0..self.occurrences[literal.index()].len() {
            let number = self.occurrences[literal.index()][place] as usize;
            self.true_literals[number] -= 1;
            self.enqueue_if_unmet(problem, number);
        }
        if !self.occurrences[(!literal).index()].is_empty() {
            self.enqueue(literal.variable());
        }
    }

    fn enqueue_if_unmet(&mut self, problem: &Problem, disjunction: usize) {
        let literals = &problem.disjunctions[disjunction].literals;
        if self.true_literals[disjunction] == 0 && literals.len() > 1 {
            literals.iter().for_each(|literal| self.enqueue(literal.variable()));
        }
    }

    fn enqueue(&mut self, variable: usize) {
        self.steps += 1;
        if !std::mem::replace(&mut self.is_queued[variable], true) {
            self.queue.push((self.priorities[variable], Reverse(variable as u32)));
        }
    }

    /// `None` if no disjunction is open.
    pub fn next_decision(&mut self, problem: &Problem, assignment: &Assignment) -> Option<Literal> {
        let is_open = |agenda: &Agenda, number: u32| {
            agenda.true_literals[number as usize] == 0
                && assignment.is_true(problem.disjunctions[number as usize].guard)
        };
        loop {
            let (priority, Reverse(variable)) = self.queue.pop()?;
            let positive = Literal::positive(variable as usize);
            self.steps += 4;
            if priority != self.priorities[positive.variable()] {
                continue;
            }
            self.is_queued[positive.variable()] = false;
            let would_help = |literal: &Literal| self.occurrences[literal.index()].iter().any(|&at| is_open(self, at));
            if assignment.level_of(positive).is_none()
                && let Some(literal) = [positive, !positive].into_iter().find(would_help)
            {
                return Some(if self.holds_now(problem, assignment, literal) { literal } else { !literal });
            }
        }
    }

    fn holds_now(&mut self, problem: &Problem, assignment: &Assignment, literal: Literal) -> bool {
        self.steps += 1;
        match &problem.meanings[literal.variable()] {
            _ if assignment.level_of(literal).is_some() => assignment.is_true(literal),
            Meaning::Bound(column, most) => problem.simplex.seems_at_most(*column, *most) == literal.is_positive(),
            Meaning::Conjunction(parts) => problem.disjunctions[parts.clone()]
                .iter()
                .all(|part| part.literals.iter().any(|&inner| self.holds_now(problem, assignment, inner))),
        }
    }
}
