//! A norm model as an SMV module. Who complies is part of its state, and a state with no move repeats.
//!
//! A move assigns each cell through a term, or through an input `new_x` where it may take any of several
//! values. A norm becomes part of the guard: `complies_a -> !forbidden`.

use super::model::space::Space;
use super::model::{Asked, Cell, Condition, Model, Move};
use crate::engine::logic::{Sort, Term, Variable};
use crate::engine::temporal::explicit::{DeadEnds, Labelled};
use crate::engine::temporal::formula::Formula;
use crate::engine::temporal::smv::{Builder, Domain, Module, Omission, Runs, Step};
use crate::engine::temporal::{Question, Truth, Undecided};
use itertools::Itertools;
use std::slice;
use std::time::Instant;

/// The norms that apply, one for each bit.
type Norms = u64;

fn domain(cell: &Cell) -> Domain {
    let low = cell.values[0];
    let high = cell.values[cell.values.len() - 1];
    let is_range = high.abs_diff(low) + 1 == cell.values.len() as u64 && i32::try_from(low).is_ok();
    if is_range { Domain::Range(low, high) } else { Domain::Listed(cell.values.to_vec()) }
}

fn is_about_coalitions(asked: &Asked) -> bool {
    asked.question.formulas.has_coalitions()
}

impl Model {
    /// The variable for a cell's value before a move.
    fn current(&self, cell: usize) -> Variable {
        Variable::numbered(cell, self.cells[cell].sort)
    }

    /// The variable for its value after the move, as in `next(x)`.
    fn next(&self, cell: usize) -> Variable {
        Variable::numbered(self.cells.len() + cell, self.cells[cell].sort)
    }

    /// The norms are those of the first check about coalitions; checks under others are left out.
    pub fn module_of(&self, title: String, space: &Space, deadline: Instant) -> Result<Module, Undecided> {
        let first = self.asked.iter().filter(|asked| is_about_coalitions(asked)).min_by_key(|asked| asked.is_query);
        let norms = first.map_or(Norms::MAX, |asked| asked.norms);
        let mut builder = Builder::new(title);
        builder.use_symbols(&self.symbols);
        for (number, cell) in self.cells.iter().enumerate() {
            builder.variable(self.current(number), &cell.name, domain(cell));
        }
        if first.is_some() || !self.norms.is_empty() {
            self.agents.iter().for_each(|agent| builder.agent(agent));
        }
        builder.initially(&self.init);
        builder.always(&self.constraint);

        let complying = builder.module().complying.clone();
        let stuck = (0..space.states.len()).filter_map(|state| self.when_stuck(space, state, &complying, norms));
        let stuck = Term::any(stuck);
        let can_be_stuck = !stuck.is_false();
        let is_stuck = Variable::fresh(Sort::Bool);
        builder.define(is_stuck, "stuck", stuck);
        self.add_moves(&mut builder, &complying, norms);
        let is_idle = builder.is_next_chosen().and(&is_stuck.term());
        builder.idle("there is no move", is_idle, Vec::new());
        self.add_inputs(&mut builder);
        builder.check_size()?;

        // A run that has come to its end is fair.
        let fairness = Question::fairness(self.asked.iter().map(|asked| &asked.question));
        builder.assume(fairness.iter().map(|condition| condition.or(&is_stuck.term())));
        let has_start =
            space.labels(&self.cells, slice::from_ref(&self.init))?.iter().any(|initial| !initial.is_clear());
        for asked in &self.asked {
            let question = asked.question.clone();
            let needs_step_fairness = question.assumes_fairness && !self.step_fairness.is_empty();
            if asked.is_query || needs_step_fairness || (asked.norms != norms && is_about_coalitions(asked)) {
                builder.omit(question.text, Omission::Inexpressible);
            } else if !has_start {
                builder.ask(question, Runs::None);
            } else if (question.assumes_fairness || can_be_stuck) && self.needs_a_run(space, asked, deadline)? {
                builder.omit(question.text, Omission::WouldHoldVacuously);
            } else {
                builder.ask(question, Runs::Fair);
            }
        }
        builder.finish()
    }

    /// Whether a check fails only by the rules that SMV lacks: it needs a fair run, also under each
    /// coalition, and it must hold too if a dead end is no run.
    fn needs_a_run(&self, space: &Space, asked: &Asked, deadline: Instant) -> Result<bool, Undecided> {
        let (structure, atoms) = self.labelled(space, asked, deadline)?;
        let strict = Labelled { structure: &structure, atoms: &atoms, question: &asked.question, deadline };
        if strict.check(&[DeadEnds::Halt, DeadEnds::Vanish])?.truth == Truth::Holds {
            return Ok(false);
        }
        // As SMV reads it, a coalition that leaves no fair run does not break `[P] f`.
        let mut lenient = asked.question.clone();
        lenient.root = lenient.formulas.rebuilt(lenient.root, |_, formula| match formula {
            Formula::Enforced { predicate, inner, .. } => Formula::Enforced { predicate, inner, if_unfair: false },
            other => other,
        });
        Ok(Labelled { question: &lenient, ..strict }.check(&[DeadEnds::Halt])?.truth != Truth::Fails)
    }

    /// Adds a step for each move and each agent that can own it.
    fn add_moves(&self, builder: &mut Builder, complying: &[Variable], norms: Norms) {
        for made in &self.moves {
            let (is_enabled, assignments) = self.effect(made);
            let after = |cell| (self.next(cell), self.current(cell).term().with(&assignments));
            let after = (0..self.cells.len()).map(after).collect_vec();
            for (agent, owns) in &made.owners {
                let forbids = |conditions: &Vec<Condition>| conditions[*agent].value.with(&after);
                let mut guard = vec![owns.clone(), is_enabled.clone()];
                guard.extend(self.laws.iter().map(|law| forbids(law).not()));
                if let Some(complies) = complying.get(*agent) {
                    let applying = self.norms.iter().enumerate().filter(|(bit, _)| norms >> bit & 1 == 1);
                    let is_forbidden = Term::any(applying.map(|(_, norm)| forbids(norm)));
                    guard.push(complies.term().implies(&is_forbidden.not()));
                }
                builder.alternative(Step {
                    name: made.name.clone(),
                    about: format!("by {}", self.agents[*agent]),
                    guard: Term::all(guard),
                    assignments: assignments.clone(),
                });
            }
        }
    }

    /// Declares the new values that some step reads.
    fn add_inputs(&self, builder: &mut Builder) {
        for (number, cell) in self.cells.iter().enumerate() {
            let input = self.next(number);
            if builder.module().assignments().any(|(_, value)| value.mentions(|read| read == input)) {
                builder.input(input, &format!("new_{}", cell.name), domain(cell));
            }
        }
    }

    /// The condition under which a move can be made, norms and laws aside, and what it assigns.
    fn effect(&self, made: &Move) -> (Term, Vec<(Variable, Term)>) {
        let mut guard = vec![made.guard.value.clone()];
        let mut assignments = Vec::new();
        let by_cell = made.updates.iter().into_group_map_by(|update| update.cell);
        for (cell, updates) in by_cell.into_iter().sorted_by_key(|(cell, _)| *cell) {
            let input = self.next(cell).term();
            let is_within = |[low, high]: &[Term; 2]| {
                if low == high { input.equals(low) } else { low.at_most(&input).and(&input.at_most(high)) }
            };
            let mut value = self.current(cell).term();
            let mut is_allowed = Term::truth(true);
            // The last update whose condition holds wins.
            for update in updates {
                let (assigned, fits) = match &update.ranges {
                    // `x := x + 1`
                    Some(ranges) if update.must_fit.is_some() => (&ranges[0][0], Term::truth(true)),
                    // `x := any {1, 3..5}`
                    Some(ranges) => (&input, Term::any(ranges.iter().map(is_within))),
                    // `x := any`
                    None => (&input, Term::truth(true)),
                };
                value = update.when.choose(assigned, &value);
                is_allowed = update.when.choose(&fits, &is_allowed);
            }
            guard.push(is_allowed);
            assignments.push((self.current(cell), value));
        }
        (Term::all(guard), assignments)
    }

    /// That this is the state, and all who could move there comply; `None` if some move is always left.
    fn when_stuck(&self, space: &Space, state: usize, complying: &[Variable], norms: Norms) -> Option<Term> {
        let mut owners_comply = Vec::new();
        for arc in space.leaving(state) {
            let complies = complying.get(usize::from(arc.owner)).filter(|_| arc.breaks & norms != 0)?;
            owners_comply.push(complies.term());
        }
        let has_its_value = |(number, cell): (usize, &Cell)| {
            let value = cell.values[cell.position(space.states[state])];
            let value = if cell.sort == Sort::Bool { Term::truth(value != 0) } else { Term::integer(value) };
            self.current(number).term().equals(&value)
        };
        Some(Term::all(self.cells.iter().enumerate().map(has_its_value).chain(owners_comply.into_iter().unique())))
    }
}
