//! Symbolic execution (King, 1976) on lists of a fixed length, whose elements may be any numbers.
//!
//! With the lengths known, loops over the lists end and folds are written out, so each path is a query of plain arithmetic.
//! A fault that is found is confirmed by running the program. If the assumptions allow no longer lists, it is also a proof.

use super::SHORT_RUN_STEPS;
use super::answers::{Answers, Reachability};
use super::concrete::Budget;
use crate::engine::logic::{Operator, Sort, Term, Valuation, Value, Variable};
use crate::engine::prover::system::Location;
use crate::engine::solve::{Effort, Outcome, Solver};
use crate::lang::python::model::Program;
use itertools::Itertools;
use rustc_hash::FxHashMap;

const LONGEST_PATH: usize = 2_000;
const LARGEST_VALUE: u32 = 20_000;
/// In the units of [`Solver::work`].
const WORK_FOR_A_STEP: usize = 4;

#[derive(Clone)]
struct Path {
    location: Location,
    /// In terms of the unknown numbers and elements. A variable that is missing still has its initial value.
    values: FxHashMap<Variable, Term>,
    condition: Term,
    /// It meets the condition.
    model: Valuation,
    steps: usize,
}

impl Path {
    fn read(&self, term: &Term) -> Term {
        let initial = |variable: Variable| Term::constant(Value::initial(variable.sort()));
        term.substitute(&mut |variable| Some(self.values.get(&variable).cloned().unwrap_or_else(|| initial(variable))))
    }

    /// The path under one more condition. `Err` says whether it is proved that there is none.
    fn given(&self, test: &Term, solver: &mut Solver) -> Result<Path, bool> {
        let condition = self.condition.and(test);
        let model = match test {
            _ if test.is_false() => return Err(true),
            _ if self.model.satisfies(test) => self.model.clone(),
            _ => match solver.model(&condition, Effort::BRIEF) {
                Outcome::Model(model) => model,
                outcome => return Err(matches!(outcome, Outcome::Unsatisfiable)),
            },
        };
        Ok(Path { condition, model, ..self.clone() })
    }
}

impl Program {
    /// Looks for faults on the inputs whose longest list has just this length. Returns whether every path was followed.
    pub fn follow_paths(&self, longest: usize, answers: &mut Answers, solver: &mut Solver) -> bool {
        let lengths = self.inputs.lists.iter().map(|_| 0..=longest).multi_cartesian_product();
        let mut is_complete = true;
        for lengths in lengths.filter(|lengths| lengths.iter().copied().max().unwrap_or(0) == longest) {
            if solver.is_out_of_time() {
                return false;
            }
            is_complete &= self.follow_paths_with(&lengths, answers, solver);
        }
        is_complete
    }

    /// Whether the assumptions allow no list that is longer.
    pub fn has_no_list_beyond(&self, longest: usize, solver: &mut Solver) -> bool {
        let is_longer = self.inputs.lists.iter().map(|(length, ..)| Term::integer(longest).below(&length.term()));
        solver.refutes_by_instances(&self.assumed().and(&Term::any(is_longer)))
    }

    fn follow_paths_with(&self, lengths: &[usize], answers: &mut Answers, solver: &mut Solver) -> bool {
        let mut inputs: FxHashMap<Variable, Term> =
            self.inputs.variables.iter().map(|&input| (input, input.term())).collect();
        for (&(length, contents, _), &count) in self.inputs.lists.iter().zip(lengths) {
            let element = |index: &Term| {
                let at = |later: Term, position: usize| {
                    index.equals(&Term::integer(position)).choose(&Variable::fresh(Sort::Int).term(), &later)
                };
                (0..count).rev().fold(Term::integer(0), at)
            };
            inputs.insert(contents, Term::fold(Operator::Table, &Term::integer(count), element));
            inputs.insert(length, Term::integer(count));
        }
        let start =
            Path { location: 0, values: inputs, condition: Term::truth(true), model: Valuation::default(), steps: 0 };
        let mut is_complete = true;
        let mut branch = |path: &Path, test: &Term, solver: &mut Solver| {
            path.given(test, solver).map_err(|is_refuted| is_complete &= is_refuted).ok()
        };
        let mut pending = Vec::from_iter(branch(&start, &start.read(&self.assumed()), solver));
        let mut is_cut_short = false;
        while let Some(mut path) = pending.pop() {
            let node = &self.nodes[path.location];
            if node.fault.is_some_and(|fault| !matches!(answers.faults[&fault], Reachability::Reached(_)))
                || (node.edges.is_empty() && answers.questions.iter().any(Option::is_none))
            {
                let inputs = self.inputs.variables.iter().map(|input| path.model.evaluate(&start.values[input]));
                let budget = Budget { steps: SHORT_RUN_STEPS, deadline: solver.deadline };
                answers.include(
                    [inputs.collect::<Option<Vec<_>>>().map(|inputs| self.run(&inputs, budget))].into_iter(),
                    false,
                );
                is_cut_short |=
                    node.fault.is_some_and(|fault| !matches!(answers.faults[&fault], Reachability::Reached(_)));
            }
            solver.add_work(WORK_FOR_A_STEP);
            if solver.is_out_of_time() {
                return false;
            } else if path.steps == LONGEST_PATH {
                is_cut_short = true;
                continue;
            }
            for edge in &node.edges {
                let guard = path.read(&edge.guard);
                if let Some(mut taken) = branch(&path, &guard, solver) {
                    for (variable, value) in edge.expanded_assignments() {
                        taken.values.insert(variable, path.read(&value));
                    }
                    let is_small = taken
                        .values
                        .values()
                        .all(|value| value.size() <= LARGEST_VALUE && !value.value().is_some_and(Value::is_huge));
                    is_cut_short |= !is_small;
                    pending.extend(is_small.then_some(Path { location: edge.to, steps: path.steps + 1, ..taken }));
                }
                let Some(rest) = branch(&path, &guard.not(), solver) else { break };
                path = rest;
            }
        }
        is_complete && !is_cut_short
    }
}
