//! Vacuity detection: finds the claims that hold only because no run puts them to the test.
//!
//! A postcondition after `while True: pass` is proved, but says nothing. Each such doubt becomes an extra invariant
//! ("this line is never reached") of a copy of the program, and a warning is given only if that invariant is proved.
//! The copy is run instead of the original, so the runs that decide the claims mostly decide the doubts too.

use super::SHORT_RUN_STEPS;
use super::answers::Answers;
use super::concrete::Budget;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::Span;
use crate::engine::logic::{Sort, Term, Variable};
use crate::engine::solve::Solver;
use crate::engine::temporal::vacuity::Doubt;
use crate::engine::temporal::{Question, Truth};
use crate::lang::python::model::Program;
use itertools::Itertools;

/// Inputs that are run before the solver is asked, as one run mostly dispels a doubt.
const INPUTS_TRIED: usize = 8;

pub struct Doubts {
    /// The program with the invariant of each doubt after its own questions.
    pub instrumented: Program,
    /// Each with the span of its claim.
    doubts: Vec<(Span, Doubt)>,
}

impl Program {
    pub fn doubts(&self) -> Doubts {
        let first_state = self.nodes.iter().find(|node| node.is_observable());
        let set_at_start = first_state.iter().flat_map(|node| &node.true_flags);
        let set_at_start = set_at_start.map(|&flag| (flag, Term::truth(true))).collect_vec();
        let mut doubts = Vec::new();
        for question in &self.questions {
            // A condition on variables that all have values from the start is certain to be tested.
            let plausible = question.doubts().filter(|doubt| !doubt.invariant.atoms[0].with(&set_at_start).is_false());
            doubts.extend(plausible.map(|doubt| (question.span, doubt)));
        }
        let mut nodes = self.nodes.clone();
        for &(span, _) in &self.postconditions {
            let was_reached = Variable::fresh(Sort::Bool);
            let tests = nodes.iter_mut().filter(|node| node.postcondition == Some(span));
            for edge in tests.flat_map(|node| &mut node.edges) {
                edge.assignments.push((was_reached, Term::truth(true)));
            }
            let invariant = Question::invariant(span, String::new(), was_reached.term().not());
            let warning = Diagnostic::warning(Code::NeverReached, span, "no run reaches this postcondition")
                .here("so it is never tested");
            doubts.push((span, Doubt { invariant, warning }));
        }
        let invariants = doubts.iter().map(|(_, doubt)| &doubt.invariant);
        let instrumented =
            Program { nodes, questions: self.questions.iter().chain(invariants).cloned().collect(), ..self.clone() };
        Doubts { instrumented, doubts }
    }
}

impl Doubts {
    /// The warnings about proved claims. `answers` is what is known so far of the instrumented program.
    pub fn warnings(self, proved: &[Span], mut answers: Answers, solver: &mut Solver) -> Vec<Diagnostic> {
        let Doubts { instrumented, doubts } = self;
        let first = instrumented.questions.len() - doubts.len();
        let relevant = (first..).zip(doubts).filter(|(_, (claim, _))| proved.contains(claim)).collect_vec();
        if !instrumented.inputs.variables.is_empty()
            && relevant.iter().any(|(number, _)| answers.questions[*number].is_none())
        {
            let (inputs, _) = instrumented.sample_inputs(solver);
            let budget = Budget { steps: SHORT_RUN_STEPS, deadline: solver.deadline };
            let runs = inputs.iter().take(INPUTS_TRIED).map(|input| Some(instrumented.run(input, budget)));
            answers.include(runs, false);
        }
        let proves = |invariant: &Question, solver: &mut Solver| {
            instrumented
                .observed(&invariant.atoms)
                .check(invariant, solver)
                .is_ok_and(|found| found.truth == Truth::Holds)
        };
        let warning = |(number, (_, doubt)): (usize, (Span, Doubt))| match &answers.questions[number] {
            Some((truth, _)) => (*truth == Truth::Holds).then_some(doubt.warning),
            None => doubt.confirmed(solver, proves),
        };
        relevant.into_iter().filter_map(warning).collect()
    }
}
