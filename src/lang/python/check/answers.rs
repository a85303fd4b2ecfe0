//! What is known so far of a program's claims, as one method after another adds to it.

use crate::base::limits::Exceeded;
use crate::base::source::Span;
use crate::engine::logic::Value;
use crate::engine::temporal::Truth;
use crate::lang::python::model::Program;
use crate::syntax::fault::FaultKind;
use indexmap::IndexMap;

/// A counterexample: the first steps of the run on some inputs. If it has a `loop_start`, it repeats from that step.
#[derive(Clone)]
pub struct Counterexample {
    pub inputs: Vec<Value>,
    pub steps: usize,
    pub loop_start: Option<usize>,
}

/// Whether some run has a fault.
#[derive(Clone)]
pub enum Reachability {
    Unknown,
    Never,
    Reached(Counterexample),
}

pub struct Answers {
    pub faults: IndexMap<(FaultKind, Span), Reachability>,
    /// Whether every run has been followed to its end, so that a fault that is still unknown cannot happen.
    pub is_exhaustive: bool,
    /// The limit that stopped some run, if one did.
    pub exceeded: Option<Exceeded>,
    /// Every path has been followed for lists up to this length.
    pub longest_list_cleared: Option<usize>,
    /// For each question: its truth once that is decided, with the run that refutes it.
    pub questions: Vec<Option<(Truth, Option<Counterexample>)>>,
}

impl Answers {
    pub fn unknown(program: &Program) -> Answers {
        let faults = program.nodes.iter().filter_map(|node| Some((node.fault?, Reachability::Unknown))).collect();
        Answers {
            faults,
            is_exhaustive: false,
            exceeded: None,
            longest_list_cleared: None,
            questions: program.questions.iter().map(|_| None).collect(),
        }
    }

    /// Keeps the first counterexample for each fault.
    pub fn fail(&mut self, fault: (FaultKind, Span), counterexample: Counterexample) {
        if matches!(self.faults[&fault], Reachability::Unknown) {
            self.faults[&fault] = Reachability::Reached(counterexample);
        }
    }

    pub fn has_failure(&self) -> bool {
        self.faults.values().any(|reachability| matches!(reachability, Reachability::Reached(_)))
    }

    pub fn is_undecided(&self, reachability: &Reachability) -> bool {
        !self.is_exhaustive && matches!(reachability, Reachability::Unknown)
    }

    /// Whether all the program's claims are settled. Any questions after those do not count.
    pub fn is_complete(&self, program: &Program) -> bool {
        self.questions[..program.questions.len()].iter().all(Option::is_some)
            && !self.faults.values().any(|reachability| self.is_undecided(reachability))
    }

    /// Adds what the runs on some inputs show, with `None` for one that there was no time for. Any run can refute a
    /// claim, but they prove one only if `are_all` says that there is no other input.
    pub fn include(&mut self, runs: impl Iterator<Item = Option<Answers>>, are_all: bool) {
        let mut is_exhaustive = are_all;
        // For each question, its truth if no later run fails it. An input whose run is unfair does not count.
        let mut so_far = vec![are_all.then_some(Truth::HasNoFairRun); self.questions.len()];
        for run in runs {
            let Some(run) = run else { return };
            is_exhaustive &= run.is_exhaustive;
            self.exceeded = self.exceeded.or(run.exceeded);
            for (fault, reachability) in run.faults {
                if let Reachability::Reached(counterexample) = reachability {
                    self.fail(fault, counterexample);
                }
            }
            for ((answer, on_run), so_far) in self.questions.iter_mut().zip(run.questions).zip(&mut so_far) {
                match on_run {
                    Some((Truth::HasNoFairRun, _)) => {}
                    Some((Truth::Holds, _)) => *so_far = so_far.and(Some(Truth::Holds)),
                    Some(failure) if answer.is_none() => *answer = Some(failure),
                    Some(_) => {}
                    None => *so_far = None,
                }
            }
        }
        self.is_exhaustive |= is_exhaustive;
        for (answer, truth) in self.questions.iter_mut().zip(so_far) {
            *answer = answer.take().or(truth.map(|truth| (truth, None)));
        }
    }
}
