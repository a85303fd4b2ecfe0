//! Explicit-state model checking, in time linear in the model's size for each operator and each coalition tried.

mod coalitions;
mod evaluate;
mod evidence;
mod positions;
mod structure;

pub use evidence::Trail;
pub use positions::{Positions, Stepped};
pub use structure::{EdgeFairness, Structure};

use super::formula::{FormulaId, Formulas};
use super::{Judgement, Question, Truth, Undecided};
use evaluate::{Evaluator, Extent, View};
use fixedbitset::FixedBitSet;
use std::time::{Duration, Instant};

/// A failure that is found just in time gets a moment more for its run to be worked out.
fn time_to_explain(deadline: Instant) -> Instant {
    deadline.max(Instant::now() + Duration::from_secs(1))
}

/// What becomes of a run that comes to a state with no move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeadEnds {
    /// It takes the state's halting edge.
    Halt,
    /// It is no run, as in NorMC.
    Vanish,
}

/// A structure, and the states in which each atom of a question holds.
#[derive(Clone, Copy)]
pub struct Labelled<'a> {
    pub structure: &'a Structure,
    pub atoms: &'a [FixedBitSet],
    pub question: &'a Question,
    pub deadline: Instant,
}

pub struct Answer {
    pub satisfying: FixedBitSet,
    pub judgement: Judgement<u32>,
    /// A run to a dead end that may have a part in the answer.
    pub dead_end: Option<Trail>,
}

impl Labelled<'_> {
    /// The question's formula as the evaluator needs it.
    fn formula(self) -> (Formulas, FormulaId) {
        let mut formulas = self.question.formulas.clone();
        let root = match self.question.assumes_fairness {
            true => formulas.with_fair_coalitions(self.question.root),
            false => self.question.root,
        };
        (formulas, root)
    }

    /// Whether the formula holds in every initial state, in each of the given readings. Evidence
    /// starts with its first state, and goes on with edges.
    pub fn check(self, readings: &[DeadEnds]) -> Result<Judgement<u32>, Undecided> {
        let (mut formulas, root) = self.formula();
        let is_fair = formulas.has_fair_run();
        let is_unfair = formulas.not(is_fair);
        // As in nuXmv, a state that no fair run starts from is not initial.
        let claimed = if self.question.assumes_fairness { formulas.or(&[is_unfair, root]) } else { root };
        let denied = formulas.not(root);
        let mut evaluators: Vec<_> = readings.iter().map(|&ends| Evaluator::new(self, &formulas, ends)).collect();
        let mut failures = Vec::new();
        for evaluator in &mut evaluators {
            failures.push(evaluator.first_failure(claimed, View::of(0))?);
        }
        let (truth, evidence) =
            match failures.iter().enumerate().find_map(|(reading, state)| Some((reading, (*state)?))) {
                Some((reading, state)) => {
                    let is_by_dead_end = readings[reading] == DeadEnds::Halt && failures.contains(&None);
                    let truth = if is_by_dead_end { Truth::HoldsByDeadEnd } else { Truth::Fails };
                    evaluators[reading].model.deadline = time_to_explain(self.deadline);
                    let trail = evaluators[reading].trail(root, false, state)?;
                    evaluators[reading].model.deadline = self.deadline;
                    (truth, trail)
                }
                None if self.question.assumes_fairness
                    && evaluators[0].first_failure(is_unfair, View::of(0))?.is_none() =>
                {
                    (Truth::HasNoFairRun, None)
                }
                None if self.question.assumes_fairness
                    && let [halting, vanishing] = &mut evaluators[..]
                    && fails_where_fair_runs_end([halting, vanishing], root, is_fair)? =>
                {
                    (Truth::Fails, None)
                }
                None => {
                    // The proof stands even if a limit leaves it with no witness.
                    let start = evaluators[0].first_failure(denied, View::of(0)).ok().flatten();
                    (Truth::Holds, start.and_then(|state| evaluators[0].trail(root, true, state).ok().flatten()))
                }
            };
        let enough = coalitions::enough(&mut evaluators, root);
        Ok(Judgement { truth, evidence, enough, states: self.structure.states() })
    }

    pub fn satisfying(self) -> Result<FixedBitSet, Undecided> {
        let (formulas, root) = self.formula();
        let mut evaluator = Evaluator::new(self, &formulas, DeadEnds::Vanish);
        Ok(FixedBitSet::clone(&*evaluator.states(root, View::of(0), Extent::All)?))
    }

    /// All the states that satisfy the formula, where a run that ends is no run.
    pub fn query(self) -> Result<Answer, Undecided> {
        let (formulas, root) = self.formula();
        let mut evaluator = [Evaluator::new(self, &formulas, DeadEnds::Vanish)];
        let satisfying = FixedBitSet::clone(&*evaluator[0].states(root, View::of(0), Extent::All)?);
        let used = evaluator[0].endless_under.clone();
        let enough = coalitions::enough(&mut evaluator, root);
        let suspects = enough.iter().flat_map(|enough| &enough.coalitions).filter(|_| !used.is_empty()).chain(&used);
        let dead_end = evaluator[0].dead_end(suspects.copied());
        let judgement = Judgement { truth: Truth::Holds, evidence: None, enough, states: self.structure.states() };
        Ok(Answer { satisfying, judgement, dead_end })
    }
}

/// An initial state whose fair runs all end is passed over where a run that ends is no run. Yet `EG f` has no endless
/// witness there, just as it has none without fairness, while `EF f` needs none.
fn fails_where_fair_runs_end(
    [halting, vanishing]: [&mut Evaluator; 2],
    root: FormulaId,
    is_fair: FormulaId,
) -> Result<bool, Undecided> {
    let view = View::of(0);
    let mut starts = &halting.model.structure.initial & &*halting.states(is_fair, view, Extent::Initial)?;
    starts.difference_with(&*vanishing.states(is_fair, view, Extent::Initial)?);
    if starts.is_clear() {
        return Ok(false);
    }
    let mut evaluator = Evaluator::new(vanishing.model, vanishing.formulas, DeadEnds::Vanish);
    evaluator.or_dead_end = Some(is_fair);
    Ok(!starts.is_subset(&*evaluator.states(root, view, Extent::Initial)?))
}
