//! Satisfiability, quantifier elimination and Horn clauses. This is the only module that names Z3.
//!
//! Starting Z3 takes longer than most files take to check, so [`Solver::check`] tries these in turn:
//!
//! 1. [`quick`], a small decision procedure for linear integer arithmetic;
//! 2. a cache of the earlier answers of the next two;
//! 3. [`learning`], a full one for the same, with [`lemmas`] if the formula calls for them.
//!    [`products`] makes some nonlinear formulas fit for it;
//! 4. Z3 itself, through [`backend`].
//!
//! A formula that looks into lists or strings is first reduced to plain arithmetic, by [`sequences`].
//!
//! Any query may come back unknown, when it exceeds its [`Effort`] or the deadline. Unknown is
//! never evidence: [`Solver::refutes`] and [`Solver::is_satisfiable`] are then both false.

mod backend;
mod cross_check;
mod elimination;
mod horn;
mod inequalities;
mod learning;
mod lemmas;
mod loading;
mod logging;
mod products;
mod projection;
mod quick;
mod range;
mod read_back;
mod sequences;
#[cfg(test)]
mod tests;
mod translate;

pub use backend::{version, warm_up};
pub use cross_check::compare_with_z3;
pub use horn::{Clause, HornAnswer};
pub use lemmas::ordering;
pub use loading::MissingZ3;
pub use logging::{Brief, Stopwatch};

use crate::engine::logic::{Kind, Term, Valuation, Variable};
use learning::Obstacle;
use lemmas::with_pigeonholes;
use rustc_hash::FxHashMap;
use std::time::{Duration, Instant};

const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3_600);

/// The cache of answers is emptied when its formulas have this many nodes, or it could fill the memory.
const MOST_CACHED_NODES: usize = 100_000;

// What can answer a call, as the log names it.
const BY_FOLDING: &str = "constant folding";
const BY_QUICK: &str = "the quick procedure";
const BY_LEARNING: &str = "clause learning";
const BY_CACHE: &str = "the cache";
const BY_PROJECTION: &str = "model-based projection";
const BY_Z3: &str = "Z3";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Satisfiable,
    Unsatisfiable,
    Unknown,
}

/// An [`Answer`] with the values that show a formula to be satisfiable.
pub enum Outcome {
    Model(Valuation),
    Unsatisfiable,
    Unknown,
}

impl Outcome {
    fn answer(&self) -> Answer {
        match self {
            Outcome::Model(_) => Answer::Satisfiable,
            Outcome::Unsatisfiable => Answer::Unsatisfiable,
            Outcome::Unknown => Answer::Unknown,
        }
    }
}

/// How much Z3 may spend on a query, in its resource units (`rlimit`). Unlike a time limit, this
/// gives the same result on every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Effort(u32);

impl Effort {
    pub const SLIGHT: Effort = Effort(30_000);
    pub const BRIEF: Effort = Effort(300_000);
    pub const USUAL: Effort = Effort(3_000_000);
    pub const LONG: Effort = Effort(200_000_000);

    /// In the units of [`Solver::work`].
    fn as_work(self) -> u64 {
        u64::from(self.0) / 2
    }
}

/// Answers the queries of one file.
pub struct Solver {
    pub deadline: Instant,
    /// Tells the prover to make only its first, cheap attempts at each query, and to build no quotient.
    pub is_frugal: bool,
    /// Whether other files use this thread, and so its default Z3 context.
    shares_thread: bool,
    /// Created on first use, and only if the thread is shared.
    private_context: Option<z3::Context>,
    /// Z3's answers, by canonical formula.
    answers: FxHashMap<Term, Answer>,
    /// The total size of the formulas in `answers`.
    cached_nodes: usize,
    /// The results of quantifier elimination, by canonical body and by which of its variables are bound.
    eliminations: FxHashMap<(Term, Vec<bool>), Option<Term>>,
    work: u64,
    most_work: u64,
}

pub struct WorkLimit(u64);

impl Solver {
    pub fn new(deadline: Instant, shares_thread: bool) -> Solver {
        Solver {
            deadline,
            is_frugal: false,
            shares_thread,
            private_context: None,
            answers: FxHashMap::default(),
            cached_nodes: 0,
            eliminations: FxHashMap::default(),
            work: 0,
            most_work: u64::MAX,
        }
    }

    /// Whether the deadline has passed, or the work that [`Solver::limit_work`] allowed is done.
    pub fn is_out_of_time(&self) -> bool {
        self.work >= self.most_work || Instant::now() >= self.deadline
    }

    /// Allows only so much more work, for a task that is not worth all the time that there is. Unlike an earlier
    /// deadline, that stops at the same point on every machine. Returns the limit to restore afterwards.
    pub fn limit_work(&mut self, more: u64) -> WorkLimit {
        let most_work = self.most_work.min(self.work.saturating_add(more));
        WorkLimit(std::mem::replace(&mut self.most_work, most_work))
    }

    pub fn restore(&mut self, WorkLimit(most_work): WorkLimit) {
        self.most_work = most_work;
    }

    /// A solver that no clock stops, for small queries outside a check. Each is still limited by its [`Effort`].
    pub fn without_deadline() -> Solver {
        Solver::new(Instant::now() + A_YEAR, true)
    }

    /// An estimate of the work done so far, which is the same on every machine. A unit is about a
    /// microsecond. A call of Z3 counts as a fixed amount, or by its effort if it uses that up.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// Counts work that was done without a formula, such as a search of concrete states.
    pub fn add_work(&mut self, units: usize) {
        self.work += units as u64;
    }

    /// Whether the formula is satisfiable.
    pub fn check(&mut self, formula: &Term) -> Answer {
        // `∃x. body` is satisfiable exactly if its body is.
        if let Kind::Exists(_, body) = formula.kind() {
            return self.check(body);
        }
        let stopwatch = Stopwatch::for_solver_call(self);
        let (answer, method) = self.check_cheapest_first(formula);
        self.log_call(stopwatch, "check", formula, answer, method);
        answer
    }

    /// Whether the formula is proved unsatisfiable.
    pub fn refutes(&mut self, formula: &Term) -> bool {
        self.check(formula) == Answer::Unsatisfiable
    }

    /// Whether the formula is proved satisfiable.
    pub fn is_satisfiable(&mut self, formula: &Term) -> bool {
        self.check(formula) == Answer::Satisfiable
    }

    /// Finds a model cheaply. Its values may depend on the files checked before, so do not show them to the user.
    pub fn any_model(&mut self, formula: &Term) -> Outcome {
        let stopwatch = Stopwatch::for_solver_call(self);
        let wanted = formula.variables();
        let (outcome, method) = match self.quick(formula, &wanted) {
            Some(outcome) => (outcome, BY_QUICK),
            None => self.search(&with_pigeonholes(formula), &wanted),
        };
        self.log_call(stopwatch, "any model", formula, outcome.answer(), method);
        outcome
    }

    /// Finds a model that is the same on every run.
    pub fn model(&mut self, formula: &Term, effort: Effort) -> Outcome {
        let stopwatch = Stopwatch::for_solver_call(self);
        let wanted = formula.variables();
        // The simplex gives values at the edge of a fault, which explain it better than the quick procedure's.
        let (outcome, method) = match self.quick(formula, &wanted) {
            Some(outcome @ Outcome::Model(_)) if effort > Effort::BRIEF => {
                self.learn(formula, &wanted, Effort::SLIGHT).map_or((outcome, BY_QUICK), |found| (found, BY_LEARNING))
            }
            Some(outcome) => (outcome, BY_QUICK),
            None => {
                let formula = with_pigeonholes(formula);
                match self.learn_in_order(&formula, &wanted, effort) {
                    Ok(outcome) => (outcome, BY_LEARNING),
                    // With so little effort, Z3 would not get through the cases either.
                    Err((Obstacle::Cases, _)) if effort <= Effort::SLIGHT => (Outcome::Unknown, BY_LEARNING),
                    Err((_, formula)) => (self.solve_afresh(&formula, &wanted, effort), BY_Z3),
                }
            }
        };
        self.log_call(stopwatch, "model", formula, outcome.answer(), method);
        outcome
    }

    /// The answer, and the method that was tried last.
    fn check_cheapest_first(&mut self, formula: &Term) -> (Answer, &'static str) {
        if formula.is_true() {
            return (Answer::Satisfiable, BY_FOLDING);
        } else if formula.is_false() {
            return (Answer::Unsatisfiable, BY_FOLDING);
        } else if self.is_out_of_time() {
            return (Answer::Unknown, BY_FOLDING);
        }
        if let Some(outcome) = self.quick(formula, &[]) {
            return (outcome.answer(), BY_QUICK);
        }
        // Formulas that are identical up to renaming share an entry.
        let (canonical, _) = formula.canonical();
        if let Some(&answer) = self.answers.get(&canonical) {
            return (answer, BY_CACHE);
        }
        let with_lemmas = self.with_lemmas(&canonical);
        let (outcome, method) = self.search(&with_lemmas, &[]);
        self.cache(canonical, outcome.answer());
        (outcome.answer(), method)
    }

    /// For a formula that the quick procedure has given up on. Also gives the method that was tried last.
    fn search(&mut self, formula: &Term, wanted: &[Variable]) -> (Outcome, &'static str) {
        match self.learn_in_order(formula, wanted, Effort::BRIEF) {
            Ok(outcome) => (outcome, BY_LEARNING),
            Err((_, formula)) => (self.solve(&formula, wanted), BY_Z3),
        }
    }

    /// Runs clause learning, and if there are many cases, again with the variables that are alike in order. If it gives
    /// up, it returns the formula to try in its place.
    fn learn_in_order(
        &mut self,
        formula: &Term,
        wanted: &[Variable],
        effort: Effort,
    ) -> Result<Outcome, (Obstacle, Term)> {
        if let Some(outcome) = self.linearise(formula) {
            return Ok(outcome);
        }
        match self.learn(formula, wanted, Effort::SLIGHT) {
            Err(Obstacle::Cases) if effort > Effort::SLIGHT => {
                let formula = ordering(formula).map_or(formula.clone(), |ordering| formula.and(&ordering));
                self.learn(&formula, wanted, Effort::BRIEF).map_err(|obstacle| (obstacle, formula))
            }
            result => result.map_err(|obstacle| (obstacle, formula.clone())),
        }
    }

    fn learn(&mut self, formula: &Term, wanted: &[Variable], effort: Effort) -> Result<Outcome, Obstacle> {
        if self.is_out_of_time() {
            return Ok(Outcome::Unknown);
        }
        let outcome = learning::outcome(formula, wanted, effort, &mut self.work)?;
        cross_check::confirm(formula, &outcome);
        Ok(outcome)
    }

    fn cache(&mut self, canonical: Term, answer: Answer) {
        self.cached_nodes += canonical.size() as usize;
        if self.cached_nodes > MOST_CACHED_NODES {
            self.answers = FxHashMap::default();
            self.cached_nodes = 0;
        }
        // The deadline can be extended, so an answer that it may have cut short is not kept.
        if !self.is_out_of_time() {
            self.answers.insert(canonical, answer);
        }
    }

    /// Runs the quick procedure. A model has values for the `wanted` variables. `None` if it gives up.
    fn quick(&mut self, formula: &Term, wanted: &[Variable]) -> Option<Outcome> {
        self.work += u64::from(formula.size().min(quick::LARGEST_FORMULA));
        let outcome = quick::outcome(formula, wanted)?;
        cross_check::confirm(formula, &outcome);
        Some(outcome)
    }

    #[inline]
    fn log_call(&self, stopwatch: Stopwatch, call: &str, formula: &Term, answer: Answer, method: &str) {
        let settled = match answer {
            Answer::Satisfiable => Some(("satisfiable", method)),
            Answer::Unsatisfiable => Some(("unsatisfiable", method)),
            Answer::Unknown => None,
        };
        stopwatch.log(self, format_args!("{call} of {}", Brief(formula)), settled);
    }
}
