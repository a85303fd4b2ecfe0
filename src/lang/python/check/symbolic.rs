//! Symbolic model checking: decides a program's claims for all inputs at once.
//!
//! A fault becomes a reachability query on the program's transition system, and a spec goes to the temporal checker.

use super::answers::{Answers, Counterexample, Reachability};
use crate::engine::logic::Value;
use crate::engine::prover::system::{Step, System};
use crate::engine::prover::{Prover, Reach};
use crate::engine::solve::Solver;
use crate::engine::temporal::Truth;
use crate::lang::python::model::Program;
use itertools::Itertools;

impl Program {
    /// Answers what it can of the claims that are still undecided. The runs on the `examples` help to find invariants.
    pub fn solve(&self, examples: Vec<Vec<Value>>, answers: &mut Answers, solver: &mut Solver) {
        let whole = self.observed(&[]);
        // `originals` has, for each transition of the simplified system, the transition that it comes from.
        let (simplified, originals) = whole.easiest(solver.deadline);
        let system = whole.system;
        let undecided = answers.faults.iter().filter(|(_, reachability)| answers.is_undecided(reachability));
        let undecided = undecided.map(|(fault, _)| *fault).collect_vec();
        let mut prover =
            Prover::new(solver, || simplified.system.clone(), whole.written_invariants).with_examples(examples);
        for fault in undecided {
            let enters_fault = |original: usize| self.nodes[system.transitions[original].to - 1].fault == Some(fault);
            let transitions = simplified.system.transitions.iter().zip(&originals);
            let targets = transitions.filter(|(_, original)| enters_fault(**original)).map(|(copy, _)| copy.to);
            match prover.reach_any(targets.unique()) {
                Reach::Never => answers.faults[&fault] = Reachability::Never,
                Reach::Run(witness) => {
                    let in_original = |step: Step| Step { transition: originals[step.transition], ..step };
                    let steps = witness.steps.into_iter().map(in_original).collect_vec();
                    answers.fail(fault, self.counterexample(&system, &steps, None));
                }
                Reach::Unknown => {}
            }
        }
        drop(prover);
        self.solve_questions(&system, answers, solver);
    }

    fn solve_questions(&self, system: &System, answers: &mut Answers, solver: &mut Solver) {
        let undecided = self.questions.iter().zip(&mut answers.questions).filter(|(_, answer)| answer.is_none());
        for (question, answer) in undecided {
            if solver.is_out_of_time() {
                break;
            }
            if let Ok(judgement) = self.observed(&question.atoms).check(question, solver) {
                let refutation = judgement.evidence.filter(|_| judgement.truth != Truth::Holds);
                let counterexample = refutation.map(|run| self.counterexample(system, &run.steps, run.loop_start));
                *answer = Some((judgement.truth, counterexample));
            }
        }
    }

    /// The program is deterministic, so a run is known from its inputs and its length in observable steps.
    fn counterexample(&self, system: &System, steps: &[Step], loop_start: Option<usize>) -> Counterexample {
        let leaves_observable_node = |step: &&Step| {
            let location = system.transitions[step.transition].from.checked_sub(1);
            location.is_some_and(|location| self.nodes[location].is_observable())
        };
        let count = |steps: &[Step]| steps.iter().filter(leaves_observable_node).count();
        let inputs = steps.first().map(|first| first.chosen.clone()).unwrap_or_default();
        Counterexample { inputs, steps: count(steps), loop_start: loop_start.map(|start| count(&steps[..start])) }
    }
}
