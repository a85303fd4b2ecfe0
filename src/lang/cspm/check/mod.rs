//! Decides the assertions of a file.
//!
//! They take turns, each with more time than in the turn before, so one huge check hides no other's answer. What was
//! evaluated is kept between turns and shared between assertions.

mod explain;
mod traces;

use super::evaluate::{Evaluated, Evaluator, Halt};
use super::process::{Compiled, HIDDEN, ProcessId, Stopped, Strategy};
use super::program::{Assertion, ExpressionId, Program};
use super::syntax::Claim;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{PROCESS_STATES, STATE_WORDS};
use crate::base::source::Span;
use crate::engine::refine::{self, Event, FINISH, Limits, Model, Verdict, find_nondeterminism};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// Stands for ✓ where the end of a process counts as a deadlock. No visible event has this number.
const ENDS: Event = HIDDEN;
const FIRST_TURN: Duration = Duration::from_millis(100);
/// Of each component, at first.
const FIRST_STATES: usize = 2_000;
const GROWTH: u32 = 4;

pub enum Answer {
    /// With the number of states that were visited.
    Holds(usize),
    /// The assertion is false. One with `not` is then true.
    Fails(Box<Diagnostic>),
    /// An error in the file, or the reason why there is no answer.
    Halted(Box<Diagnostic>),
}

struct Task<'a> {
    assertion: &'a Assertion,
    strategy: Strategy,
    turn: Duration,
}

struct Checker<'a> {
    evaluator: Evaluator<'a>,
    progress: &'a dyn Fn(usize),
}

/// Calls `answered` once for each assertion, as soon as its answer is known.
pub fn check<'a>(
    program: &'a Program,
    assertions: impl IntoIterator<Item = &'a Assertion>,
    deadline: Instant,
    progress: &'a dyn Fn(usize),
    mut answered: impl FnMut(&Assertion, Answer),
) {
    let fresh = || Checker { evaluator: Evaluator::new(program, deadline), progress };
    let strategy = Strategy { most_states: FIRST_STATES, splits: true };
    let mut tasks: VecDeque<Task> =
        assertions.into_iter().map(|assertion| Task { assertion, strategy, turn: FIRST_TURN }).collect();
    let (mut checker, count) = (fresh(), tasks.len());
    // Memory that ran out may have been filled by other assertions, so each gets one try with all of it.
    let mut crowded = Vec::new();
    while let Some(mut task) = tasks.pop_front() {
        let span = task.assertion.span;
        checker.evaluator.deadline = if tasks.is_empty() { deadline } else { deadline.min(Instant::now() + task.turn) };
        let answer = match checker.take_turn(&mut task) {
            Ok(answer) => answer.negated_if(task.assertion),
            Err(Halt::OutOfTime) if Instant::now() < deadline => {
                task.turn *= GROWTH;
                tasks.push_back(task);
                continue;
            }
            Err(Halt::OutOfMemory) if !crowded.contains(&span) && count > 1 => {
                checker = fresh();
                crowded.push(span);
                tasks.push_back(task);
                continue;
            }
            Err(halt) => {
                let answer = checker.halted(halt, span);
                if halt == Halt::OutOfMemory {
                    checker = fresh();
                }
                answer
            }
        };
        answered(task.assertion, answer);
    }
}

impl Answer {
    fn negated_if(self, assertion: &Assertion) -> Answer {
        match self {
            Answer::Holds(_) if assertion.is_negated => {
                let error = Diagnostic::error(Code::PropertyFails, assertion.span, "what follows `not` holds");
                Answer::Fails(Box::new(error.here("so this does not hold")))
            }
            Answer::Fails(_) if assertion.is_negated => Answer::Holds(0),
            answer => answer,
        }
    }
}

impl Checker<'_> {
    fn halted(&self, halt: Halt, span: Span) -> Answer {
        Answer::Halted(Box::new(self.evaluator.diagnostic(halt, span)))
    }

    fn take_turn(&mut self, task: &mut Task) -> Evaluated<Answer> {
        let assertion = task.assertion;
        self.evaluator.at = assertion.span;
        let model = match &*assertion.model {
            "T" => Model::Traces,
            "F" => Model::Failures,
            "FD" => Model::Divergences,
            other => return Err(self.evaluator.unsupported(&format!("the model `{other}`"))),
        };
        match assertion.claim {
            Claim::IsTrue if self.evaluator.condition(assertion.subject, &mut Vec::new())? => {
                return Ok(Answer::Holds(0));
            }
            Claim::IsTrue => {
                return Ok(Answer::Fails(Box::new(
                    Diagnostic::error(Code::PropertyFails, assertion.span, "this is false").here("this does not hold"),
                )));
            }
            Claim::HasTrace(trace) => return self.has_trace(assertion, trace, model),
            _ => {}
        }
        loop {
            let (answer, can_split) = self.attempt(assertion, model, task.strategy)?;
            if let Some(answer) = answer {
                return Ok(answer);
            }
            // A component alone may have many more states than it has in the whole, so the two ways alternate.
            task.strategy = match task.strategy {
                Strategy { most_states, splits: true } if can_split => Strategy { most_states, splits: false },
                Strategy { most_states, .. } => {
                    Strategy { most_states: most_states.saturating_mul(GROWTH as usize), splits: can_split }
                }
            };
        }
    }

    fn process(&mut self, assertion: &Assertion, expression: ExpressionId) -> Evaluated<ProcessId> {
        let process = self.evaluator.delay(expression, &Vec::new());
        let Some(set) = assertion.urgent_over else { return Ok(process) };
        let set = self.evaluator.evaluate(set, &mut Vec::new())?;
        self.evaluator.urgent_over(process, set)
    }

    fn compile(&mut self, assertion: &Assertion, expression: ExpressionId, strategy: Strategy) -> Evaluated<Compiled> {
        let process = self.process(assertion, expression)?;
        let finish = if matches!(assertion.claim, Claim::DeadlockFree) { ENDS } else { FINISH };
        self.evaluator.compile(process, strategy, finish)
    }

    /// The answer, if the strategy gives one, and whether the processes have parts.
    fn attempt(
        &mut self,
        assertion: &Assertion,
        model: Model,
        strategy: Strategy,
    ) -> Evaluated<(Option<Answer>, bool)> {
        let expressions = [
            Some(assertion.subject),
            if let Claim::Refines(specification) = assertion.claim { Some(specification) } else { None },
        ];
        let compiled =
            expressions.into_iter().flatten().map(|expression| self.compile(assertion, expression, strategy));
        let compiled: Vec<Compiled> = match compiled.collect() {
            // The rules are made for all that each component can do, and the whole may never come to the fault.
            Err(Halt::Fault(_)) if strategy.splits => return Ok((None, true)),
            compiled => compiled?,
        };
        Ok((self.search(assertion, model, strategy, &compiled)?, compiled.iter().any(|each| each.can_split)))
    }

    /// The process comes first, and then any specification.
    fn search(
        &self,
        assertion: &Assertion,
        model: Model,
        strategy: Strategy,
        compiled: &[Compiled],
    ) -> Evaluated<Option<Answer>> {
        let claim = match (&assertion.claim, compiled.get(1)) {
            (_, Some(specification)) => refine::Claim::Refines { specification: &specification.network, model },
            (Claim::DeadlockFree, _) => refine::Claim::DeadlockFree { model, may_stop: false },
            (Claim::Deterministic, _) => refine::Claim::Deterministic(model),
            _ => refine::Claim::DivergenceFree,
        };
        let components = || compiled.iter().flat_map(|each| &each.components);
        let is_complete = components().all(|machine| machine.is_complete());
        let stored_words =
            if is_complete { PROCESS_STATES } else { PROCESS_STATES.min(strategy.most_states.saturating_mul(100)) };
        let limits = Limits {
            stored_words,
            deadline: self.evaluator.deadline,
            progress: self.progress,
            reduction: if assertion.reduces { refine::Reduction::First } else { refine::Reduction::Late },
        };
        // Under `not` nobody sees the trace, so a quick one will do. Otherwise a shortest one is tried for first.
        let process = &compiled[0].network;
        let walk = |now: bool| {
            (now && matches!(assertion.claim, Claim::Deterministic)).then(|| find_nondeterminism(process)).flatten()
        };
        let verdict =
            match walk(assertion.is_negated).map_or_else(|| refine::check(process, claim, &limits), Verdict::Fails) {
                Verdict::TooLarge => walk(!assertion.is_negated).map_or(Verdict::TooLarge, Verdict::Fails),
                verdict => verdict,
            };
        Ok(match verdict {
            Verdict::Holds { states, .. } => Some(Answer::Holds(states)),
            Verdict::Fails(run) => Some(self.explain(assertion, &compiled[usize::from(run.is_in_specification)], run)),
            _ if Instant::now() >= limits.deadline => return Err(Halt::OutOfTime),
            Verdict::TooLarge if is_complete && process.words() <= STATE_WORDS => {
                Some(self.halted(Halt::OutOfMemory, assertion.span))
            }
            Verdict::Unexplored if is_complete => {
                // What is left is something that cannot be evaluated.
                let stops = components().flat_map(|machine| &machine.states).filter_map(|state| state.stopped);
                let mut faults =
                    stops.filter_map(|stop| if let Stopped::Fault(fault) = stop { Some(fault) } else { None });
                return faults
                    .find(|&fault| !self.evaluator.faults[fault as usize].is_error())
                    .map_or(Ok(None), |fault| Err(Halt::Fault(fault)));
            }
            Verdict::TooLarge | Verdict::Unexplored => None,
        })
    }
}
