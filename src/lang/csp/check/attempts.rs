//! The order in which the ways to answer a question are tried. Each is sound alone, so the order
//! affects only the time taken, and whether an answer is found in time.
//!
//! 1. Search a network of small components. This settles most questions. A process with no values is nested at once,
//!    if that is quick.
//! 2. If a component was too large and holds a parallel composition, search a nested network,
//!    unless the solver is likely to do better.
//! 3. For a refinement or determinism, search with larger components.
//! 4. Ask the solver, which can handle counters and unbounded inputs.
//! 5. Search again with far larger components, nested and then flat.

use super::explicit::Explicit;
use super::network::Strategy;
use super::{Answer, Question, symbolic};
use crate::base::limits::PROCESS_STATES;
use crate::engine::refine::{Limits, Reduction};
use crate::engine::solve::Solver;
use crate::lang::csp::model::{Claim, NodeId, Program};

/// The memory of a search that may be hopeless, and must leave time for the attempts after it.
const TRIAL_WORDS: usize = 5_000_000;

impl Program {
    pub(super) fn answer(&self, question: &Question, solver: &mut Solver, progress: &dyn Fn(usize)) -> Answer {
        let full =
            Limits { stored_words: PROCESS_STATES, deadline: solver.deadline, progress, reduction: Reduction::Early };
        let trial = Limits { stored_words: TRIAL_WORDS, ..full };
        let compile = |strategy| Explicit::compile(self, question, strategy);
        let small_nested = || compile(Strategy::SMALL_NESTED).filter(Explicit::is_complete);

        let tiny = compile(Strategy::TINY_FLAT);
        if tiny.as_ref().is_some_and(Explicit::can_nest)
            && !self.has_variables()
            && let Some(nested) = compile(Strategy::BRIEFLY_NESTED).filter(Explicit::is_complete)
        {
            return nested.answer(&full);
        }
        let flat = tiny.and_then(|tiny| if tiny.is_complete() { Some(tiny) } else { compile(Strategy::SMALL_FLAT) });
        let Some(flat) = flat else { return symbolic::answer(self, question, solver) };
        let can_nest = flat.can_nest();
        match flat.answer(&full) {
            Answer::Grows => {}
            // A shorter counterexample may lie among the states that were left out.
            Answer::Fails(failure) if can_nest && !failure.is_shortest => {
                let shortest = small_nested().map(|nested| nested.answer(&trial));
                return shortest.filter(|answer| matches!(answer, Answer::Fails(_))).unwrap_or(Answer::Fails(failure));
            }
            answer => return answer,
        }

        if can_nest
            && question.processes().any(|process| !self.suits_solver(process))
            && let Some(nested) = small_nested()
        {
            if !self.has_variables() {
                return nested.answer(&full);
            }
            // The solver cannot prove this, but may find a fault that is too deep for a search.
            let answer = nested.answer(&trial);
            if answer.is_decided() {
                return answer;
            }
        }

        // The solver is far slower at comparing two processes than at searching one.
        if matches!(question.claim, Some(Claim::Deterministic(_) | Claim::Refines(_)))
            && let Some(answer) =
                compile(Strategy::MEDIUM_FLAT).map(|flat| flat.answer(&trial)).filter(Answer::is_decided)
        {
            return answer;
        }

        let symbolic_answer = symbolic::answer(self, question, solver);
        if symbolic_answer.is_decided() {
            return symbolic_answer;
        }

        if can_nest && let Some(nested) = compile(Strategy::LARGE_NESTED) {
            let answer = nested.answer(if nested.is_complete() { &full } else { &trial });
            if answer.is_decided() || nested.is_complete() {
                return answer;
            }
        }
        compile(Strategy::LARGE_FLAT).map_or(symbolic_answer, |flat| flat.answer(&full))
    }

    /// Whether a process has values, and few enough states once those are symbolic. Ten counters
    /// side by side have one symbolic state, and more concrete ones than any search can visit.
    pub(super) fn suits_solver(&self, process: NodeId) -> bool {
        self.has_variables() && self.abstraction(process).is_whole()
    }
}
