//! Model checking of guarded systems, whose values are unbounded.
//!
//! The system is first simplified ([`reduce`]). Then four methods are tried, each of which is exact or gives up: a search
//! for one run ([`lasso`]), a finite bisimulation quotient ([`quotient`]), the search again after inner path quantifiers
//! are replaced by conditions ([`inline`]), and a list of all states ([`listed`]). A run is reported only after it has been
//! replayed.

mod flatten;
mod inline;
mod lasso;
mod listed;
mod quotient;
mod reduce;
mod restrict;

pub use flatten::Legend;

use super::explicit::Positions;
use super::formula::{Coalition, Formula, FormulaId, Predicate};
use super::{Enough, Evidence, Judgement, Question, Truth, Undecided};
use crate::engine::logic::Term;
use crate::engine::prover::follow;
use crate::engine::prover::system::{Step, System};
use crate::engine::solve::Solver;
use itertools::Itertools;
use lasso::Found;

const MOST_AGENTS_TRIED_IN_TURN: usize = 10;
/// In the units of [`Solver::work`].
const EASY_WORK: u64 = 50_000;
const WORK_FOR_A_TRANSITION: u64 = 500;

/// What formulas see of a location.
#[derive(Clone)]
pub struct Position {
    pub atoms: Vec<Term>,
    /// The agents whose step leads here.
    pub movers: Coalition,
}

/// A guarded system in which no run gets stuck.
#[derive(Clone)]
pub struct Observed {
    pub system: System,
    /// `None` for a location that runs only pass through.
    pub positions: Vec<Option<Position>>,
    /// The atoms once a norm has left no step, or a run diverges.
    pub halted: Vec<bool>,
    pub written_invariants: Vec<Term>,
    /// Whether all runs come first to the same position with the same values.
    pub has_one_start: bool,
    /// Whether a run may go on for ever without coming to a position.
    pub may_diverge: bool,
}

/// Whether a formula holds, perhaps with a run that shows it. `None` if the solver cannot tell.
type Decision = Option<(bool, Option<Evidence<Step>>)>;

/// It gives `None` if it cannot tell.
type Method = fn(&Observed, &Question, &mut Solver) -> Result<Option<Judgement<Step>>, Undecided>;

/// What a coalition's compliance is to bring about.
#[derive(Clone, Copy)]
pub struct Goal {
    formula: FormulaId,
    /// Whether it counts as met by a coalition that leaves no fair run.
    if_unfair: bool,
}

impl Observed {
    pub fn check(&self, question: &Question, solver: &mut Solver) -> Result<Judgement<Step>, Undecided> {
        Undecided::unless_before(solver.deadline)?;
        let (model, originals) = self.easiest(solver.deadline);
        let is_finite = model.holds_no_values();
        let mut formulas = question.formulas.clone();
        let sides = [question.root, formulas.not(question.root)];
        let is_branching = sides.into_iter().all(|side| formulas.equivalent_path(side).is_none());
        let methods: &[Method] = if is_finite || question.formulas.has_coalitions() {
            // The quotient is then surely finite, or one serves for every coalition.
            &[Observed::by_quotient, Observed::by_runs, Observed::by_inlining, Observed::by_long_list]
        } else if is_branching {
            // No one run can settle the formula.
            &[
                Observed::by_short_list,
                Observed::by_inlining,
                Observed::by_long_list,
                Observed::by_quotient,
                Observed::by_runs,
            ]
        } else {
            &[
                Observed::by_easy_runs,
                Observed::by_short_list,
                Observed::by_runs,
                Observed::by_long_list,
                Observed::by_quotient,
                Observed::by_inlining,
            ]
        };
        let deadline = solver.deadline;
        let mut methods = methods.iter().take_while(|_| Undecided::unless_before(deadline).is_ok());
        let judgement = methods.find_map(|method| method(&model, question, solver).transpose());
        let judgement = match judgement {
            None if solver.is_out_of_time() => Err(Undecided::OutOfTime),
            None => Err(Undecided::Because("the solver could not settle it for all values".into())),
            Some(judgement) => judgement,
        }?;
        let original = |step: Step| [Step { transition: originals[step.transition], ..step }];
        let judgement = judgement.told(|evidence| evidence.expand(original));
        match &judgement.evidence {
            Some(evidence) if self.system.replay(&evidence.steps).is_none() => {
                Err(Undecided::Because("the run that was found could not be replayed".into()))
            }
            _ => Ok(judgement),
        }
    }

    fn by_quotient(&self, question: &Question, solver: &mut Solver) -> Result<Option<Judgement<Step>>, Undecided> {
        let quotient = (!solver.is_frugal).then(|| quotient::Quotient::new(self, solver));
        let Some(quotient) = quotient.flatten() else { return Ok(None) };
        let mut positions = Positions::new(quotient, question, solver.deadline)?;
        let judgement = positions.check(question, solver.deadline)?;
        let mut values = Default::default();
        let mut is_real = true;
        let judgement = judgement.told(|evidence| {
            evidence.expand(|(transition, block)| {
                let steps = follow(&self.system, &[transition], &mut values, positions.model.condition(block), solver);
                is_real &= steps.is_some();
                steps.unwrap_or_default()
            })
        });
        Ok(is_real.then_some(judgement))
    }

    fn by_inlining(&self, question: &Question, solver: &mut Solver) -> Result<Option<Judgement<Step>>, Undecided> {
        self.inlined(question, solver).map_or(Ok(None), |(observed, question)| observed.by_runs(&question, solver))
    }

    /// [`Observed::by_runs`] with little work, since a list of few states may be much quicker.
    fn by_easy_runs(&self, question: &Question, solver: &mut Solver) -> Result<Option<Judgement<Step>>, Undecided> {
        let limit = solver.limit_work(EASY_WORK + WORK_FOR_A_TRANSITION * self.system.transitions.len() as u64);
        let judgement = self.by_runs(question, solver);
        solver.restore(limit);
        Ok(judgement.ok().flatten())
    }

    /// For a formula that one run can refute or show, perhaps under a coalition operator.
    fn by_runs(&self, question: &Question, solver: &mut Solver) -> Result<Option<Judgement<Step>>, Undecided> {
        if self.may_diverge {
            return Ok(None);
        }
        let mut question = question.clone();
        let states = self.positions.iter().flatten().count();
        let (decision, enough) = match question.formulas.signed(question.root) {
            (&Formula::Enforced { ref predicate, inner, if_unfair }, is_some) => {
                let predicate = predicate.clone();
                let formula = if is_some { inner } else { question.formulas.not(inner) };
                let goal = Goal { formula, if_unfair: if_unfair == is_some };
                let (decision, enough) = self.try_coalitions(&mut question, &predicate, goal, is_some, solver)?;
                (decision, Some(enough))
            }
            _ => {
                let root = question.root;
                (self.decide(&mut question, root, solver)?, None)
            }
        };
        let Some((holds, evidence)) = decision else { return Ok(None) };
        let truth = match holds {
            false => Truth::Fails,
            true if !question.assumes_fairness => Truth::Holds,
            true => match self.has_fair_run(&mut question, solver)? {
                Some(true) => Truth::Holds,
                Some(false) => Truth::HasNoFairRun,
                None => return Ok(None),
            },
        };
        Ok(Some(Judgement { truth, evidence, enough, states }))
    }

    /// `None` if the solver cannot tell.
    fn has_fair_run(&self, question: &mut Question, solver: &mut Solver) -> Result<Option<bool>, Undecided> {
        let anything = question.formulas.truth();
        Ok(match lasso::find(self, question, anything, solver)? {
            Found::Run(_) => Some(true),
            Found::None => Some(false),
            Found::Unknown => None,
        })
    }

    fn decide(&self, question: &mut Question, formula: FormulaId, solver: &mut Solver) -> Result<Decision, Undecided> {
        let sides = [(question.formulas.not(formula), false), (formula, true)];
        let sides = sides.into_iter().filter_map(|(side, holds)| Some((question.formulas.linear(side)?, holds)));
        for (linear, holds) in sides.sorted_by_key(|(linear, _)| !linear.is_exact).collect_vec() {
            match lasso::find(self, question, linear.path, solver)? {
                // With no run at all to start from, anything holds.
                Found::None if !holds || self.has_one_start => return Ok(Some((!holds, None))),
                Found::Run(run) if linear.is_exact && (!holds || self.has_one_start) => {
                    return Ok(Some((holds, Some(run))));
                }
                Found::Unknown if linear.is_exact => break,
                _ => {}
            }
        }
        Ok(None)
    }

    fn try_coalitions(
        &self,
        question: &mut Question,
        predicate: &Predicate,
        goal: Goal,
        is_some: bool,
        solver: &mut Solver,
    ) -> Result<(Decision, Enough), Undecided> {
        if question.agents.len() > MOST_AGENTS_TRIED_IN_TURN || (is_some && !self.has_one_start) {
            return Ok((None, Enough::default()));
        }
        let allowed =
            (0..1 << question.agents.len()).filter(|&coalition| predicate.between(coalition, coalition) == Some(true));
        let mut enough = Enough { coalitions: Vec::new(), is_whole: true };
        let mut shown = [None, None];
        for coalition in allowed.sorted_by_key(|coalition: &Coalition| coalition.count_ones()) {
            let is_minimal = enough.coalitions.iter().all(|smaller| smaller & !coalition != 0);
            if is_minimal || !is_some {
                // Time may run out after some coalition has settled the verdict, which then stands.
                let decision =
                    if solver.is_out_of_time() { None } else { self.decide_under(coalition, question, goal, solver)? };
                match decision {
                    Some((holds, evidence)) => {
                        enough.coalitions.extend((holds && is_minimal).then_some(coalition));
                        shown[usize::from(holds)] = Some((holds, evidence));
                    }
                    None => enough.is_whole = false,
                }
            }
        }
        // One coalition settles it either way, or else all must agree.
        let [settling, agreeing] = [is_some, !is_some].map(|holds| shown[usize::from(holds)].take());
        Ok((settling.or(enough.is_whole.then(|| agreeing.unwrap_or((!is_some, None)))), enough))
    }
}
