//! Decides a program's claims by the cheapest method that works, and turns the answers into findings.
//!
//! The methods are tried in this order, each on what the earlier ones left undecided:
//!
//! 1. a program with no input is run (`concrete`);
//! 2. the prover gets a little work (`symbolic`);
//! 3. the program is run for longer, or on each of a sample of inputs;
//! 4. the prover gets the rest of the time.
//!
//! With lists of any length, the program is run on examples, and then the prover looks for invariants. What is left is
//! tried on ever longer lists (`paths`), and then with the prover's slower methods.

mod answers;
mod concrete;
mod inputs;
mod paths;
mod replay;
mod rounding;
mod symbolic;
mod vacuity;

use super::model::Program;
use crate::base::diagnostic::{Code, Diagnostic, Property, Verdict};
use crate::base::source::{Sources, Span};
use crate::engine::graph::reachable;
use crate::engine::solve::Solver;
use crate::engine::temporal::{Judgement, Undecided};
use crate::syntax::fault::FaultKind;
use answers::{Answers, Reachability};
use concrete::{Budget, Ranges};
use itertools::Itertools;
use std::time::Instant;

/// Steps before the solver is first asked, for a program that cannot end. Only a cycle would make running it
/// worthwhile.
const SHORT_RUN_STEPS: usize = 16_384;
/// The same, for a program that can end.
const LONG_RUN_STEPS: usize = 8_000_000;
const STEPS_FOR_AN_INPUT: usize = 200_000;
// In the units of `Solver::work`.
const BRIEF_SOLVING: u64 = 600_000;
const WORK_FOR_PATHS: u64 = 1_000_000;
/// That is for what is left once a fault has been found.
const WORK_AFTER_A_FAULT: u64 = 100_000;
const LONGEST_LIST_TRIED: usize = 24;

impl Program {
    /// `interim` is given the findings so far before each use of the solver, which may overrun its time.
    pub fn check(
        &self,
        sources: &Sources,
        solver: &mut Solver,
        interim: &dyn Fn(Vec<Property>, Vec<Diagnostic>),
    ) -> (Vec<Property>, Vec<Diagnostic>) {
        if let Some(&(last, _)) = self.inputs.assumptions.last().filter(|_| solver.refutes(&self.assumed())) {
            return self.unsatisfiable_assumptions(last);
        }
        let before_solving = |answers: &Answers| {
            let (properties, diagnostics) = self.findings(sources, answers, &|| Undecided::OutOfTime);
            interim(properties, diagnostics);
        };
        let doubts = self.doubts();
        let answers = self.answers(&doubts.instrumented, solver, &before_solving);
        let undecided = || match answers.exceeded {
            Some(exceeded) => Undecided::TooLarge(exceeded),
            None if solver.is_out_of_time() => Undecided::OutOfTime,
            None if let Some(longest) = answers.longest_list_cleared.filter(|_| !self.inputs.lists.is_empty()) => {
                Undecided::Because(format!(
                    "no fault was found with lists of up to {longest} elements, and no loop invariant for longer ones; an `invarspec` can suggest one"
                ))
            }
            None => Undecided::Because(
                "the solver could not settle it, and the runs are too long or too many to follow".into(),
            ),
        };
        let (properties, mut diagnostics) = self.findings(sources, &answers, &undecided);
        // An exception is reason enough for the code after it not to be reached, so no warning is added.
        let can_raise = answers.faults.iter().any(|(&(fault, _), reachability)| {
            fault != FaultKind::Postcondition && matches!(reachability, Reachability::Reached(_))
        });
        if !can_raise {
            let proved = properties.iter().filter(|property| property.verdict == Verdict::Proved);
            diagnostics.extend(doubts.warnings(&proved.map(|property| property.span).collect_vec(), answers, solver));
        }
        diagnostics.extend(self.rounding_warnings(solver));
        (properties, diagnostics)
    }

    /// With no input, every claim would hold vacuously, so none is reported as proved.
    fn unsatisfiable_assumptions(&self, last: Span) -> (Vec<Property>, Vec<Diagnostic>) {
        let mut error =
            Diagnostic::error(Code::Unsatisfiable, last, "no input meets the assumptions").here("this cannot hold");
        for &(span, _) in &self.inputs.assumptions {
            error = error.label(span, "together with this");
        }
        let questions = self.questions.iter().map(|question| (question.span, question.text.clone()));
        let claims = questions.chain(self.postconditions.iter().cloned());
        (claims.map(|(span, text)| Property::new(span, text, Verdict::Undecided)).collect(), vec![error])
    }

    /// `instrumented` is this program with more questions, which its runs answer at no extra cost.
    fn answers(&self, instrumented: &Program, solver: &mut Solver, before_solving: &dyn Fn(&Answers)) -> Answers {
        let mut answers = Answers::unknown(instrumented);
        let deadline = solver.deadline;
        if self.inputs.variables.is_empty() {
            let steps = if self.may_terminate() { LONG_RUN_STEPS } else { SHORT_RUN_STEPS };
            let only_run = instrumented.run(&[], Budget { steps, deadline });
            answers.include([Some(only_run)].into_iter(), true);
        }
        if self.has_sequences() {
            self.decide_with_lists(instrumented, &mut answers, solver, before_solving);
            return answers;
        }
        for is_first_attempt in [true, false] {
            if answers.is_complete(self) || solver.is_out_of_time() {
                break;
            }
            let limit = solver.limit_work(if is_first_attempt { BRIEF_SOLVING } else { u64::MAX });
            // Where the numbers outgrow the limit, a proof comes from a simple invariant or not at all.
            solver.is_frugal = answers.exceeded.is_some();
            before_solving(&answers);
            self.solve(Vec::new(), &mut answers, solver);
            solver.restore(limit);
            solver.is_frugal = false;
            if is_first_attempt && !answers.is_complete(self) {
                instrumented.run_on_sample(&mut answers, solver);
            }
        }
        answers
    }

    fn decide_with_lists(
        &self,
        instrumented: &Program,
        answers: &mut Answers,
        solver: &mut Solver,
        before_solving: &dyn Fn(&Answers),
    ) {
        let examples = if self.inputs.variables.is_empty() { vec![Vec::new()] } else { self.examples() };
        let budget = Budget { steps: SHORT_RUN_STEPS, deadline: solver.deadline };
        if !self.inputs.variables.is_empty() {
            answers.include(examples.iter().map(|inputs| Some(instrumented.run(inputs, budget))), false);
        }
        if answers.is_complete(self) {
            return;
        }
        before_solving(answers);
        solver.is_frugal = true;
        self.solve(examples.clone(), answers, solver);
        solver.is_frugal = false;
        instrumented.try_ever_longer_lists(self, answers, solver);
        if !answers.is_complete(self) && !answers.has_failure() {
            let limit = solver.limit_work(BRIEF_SOLVING);
            self.solve(examples, answers, solver);
            solver.restore(limit);
        }
    }

    /// This is the `original` program with more questions.
    fn try_ever_longer_lists(&self, original: &Program, answers: &mut Answers, solver: &mut Solver) {
        let limit = solver.limit_work(if answers.has_failure() { WORK_AFTER_A_FAULT } else { WORK_FOR_PATHS });
        for longest in 0..=LONGEST_LIST_TRIED {
            let had_failure = answers.has_failure();
            if answers.is_complete(original) || !self.follow_paths(longest, answers, solver) {
                break;
            }
            answers.longest_list_cleared = Some(longest);
            if self.has_no_list_beyond(longest, solver) {
                answers.is_exhaustive = true;
                break;
            } else if answers.has_failure() && !had_failure {
                solver.limit_work(WORK_AFTER_A_FAULT);
            }
        }
        solver.restore(limit);
    }

    fn run_on_sample(&self, answers: &mut Answers, solver: &mut Solver) {
        let deadline = solver.deadline;
        let (inputs, are_all) = self.sample_inputs(solver);
        let steps = if inputs.len() == 1 { usize::MAX } else { STEPS_FOR_AN_INPUT };
        // Most of the time is left for the solver's second attempt.
        let now = Instant::now();
        let budget = Budget { steps, deadline: now + deadline.saturating_duration_since(now) / 3 };
        let runs = inputs.iter().map(|input| (Instant::now() < deadline).then(|| self.run(input, budget)));
        answers.include(runs, are_all);
    }

    /// Whether the graph has a path to a normal end, ignoring all guards but the constant ones.
    fn may_terminate(&self) -> bool {
        let successors = |&location: &usize| {
            let edges = self.nodes[location].edges.iter().filter(|edge| !edge.guard.is_false());
            edges.take_while_inclusive(|edge| !edge.guard.is_true()).map(|edge| edge.to)
        };
        let is_normal_end = |&location: &usize| {
            let node = &self.nodes[location];
            node.edges.is_empty() && node.fault.is_none()
        };
        reachable([0], successors).iter().any(is_normal_end)
    }

    /// `undecided` gives the reason for each claim that has no answer.
    fn findings(
        &self,
        sources: &Sources,
        answers: &Answers,
        undecided: &dyn Fn() -> Undecided,
    ) -> (Vec<Property>, Vec<Diagnostic>) {
        let mut properties = Vec::new();
        let mut diagnostics = Vec::new();
        for (&(fault, span), reachability) in &answers.faults {
            match reachability {
                Reachability::Reached(counterexample) => {
                    diagnostics.push(fault.at(span).diagnostic().run(self.replay(sources, counterexample).into_run()))
                }
                _ if answers.is_undecided(reachability) => diagnostics.push(undecided().at(span)),
                _ => {}
            }
        }
        for (span, text) in &self.postconditions {
            let verdict = match answers.faults.get(&(FaultKind::Postcondition, *span)) {
                Some(Reachability::Reached(_)) => Verdict::Failed,
                Some(reachability) if answers.is_undecided(reachability) => Verdict::Undecided,
                _ => Verdict::Proved,
            };
            properties.push(Property::new(*span, text.clone(), verdict));
        }
        for (question, answer) in self.questions.iter().zip(&answers.questions) {
            let judgement = answer.clone().ok_or_else(undecided).map(|(truth, counterexample)| Judgement {
                truth,
                evidence: counterexample.map(|counterexample| self.replay(sources, &counterexample)),
                enough: None,
                states: 0,
            });
            let (property, diagnostic) = question.conclude(judgement);
            properties.push(Property { states: None, ..property });
            diagnostics.extend(diagnostic);
        }
        (properties, diagnostics)
    }

    /// The range of each variable, if the inputs are few and all their runs can be followed.
    pub fn bounds(&self, solver: &mut Solver) -> Option<Ranges> {
        let (inputs, are_all) = self.sample_inputs(solver);
        if !are_all {
            return None;
        }
        let steps = LONG_RUN_STEPS / inputs.len().max(1);
        self.ranges(&inputs, Budget { steps, deadline: solver.deadline })
    }
}
