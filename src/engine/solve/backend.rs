//! Runs satisfiability queries on Z3, and manages its contexts and settings.
//!
//! A context costs milliseconds, so none is created until a query needs one. There are two routes:
//!
//! - [`Solver::solve`] reuses one incremental solver for each thread. That is fast, but the models
//!   that it finds depend on its earlier queries, which may come from other files.
//! - [`Solver::solve_afresh`] makes a new solver in a context that is private to the file. It is for
//!   hard queries, and for those whose values or text reach the user.

use super::translate::Translator;
use super::{Effort, MissingZ3, Outcome, Solver, loading, read_back};
use crate::engine::logic::{Term, Valuation, Variable};
use std::time::Instant;
use z3::{SatResult, Tactic};

// What one query on each route adds to `Solver::work`.
const INCREMENTAL_QUERY_WORK: u64 = 300;
const FRESH_QUERY_WORK: u64 = 2_000;

thread_local! {
    static INCREMENTAL: z3::Solver = {
        initialise();
        let solver = z3::Solver::new();
        solver.set_params(&parameters(&[("rlimit", Setting::Number(Effort::BRIEF.0))]));
        solver
    };
}

/// The version of Z3, which is loaded to find out.
pub fn version() -> Result<&'static str, MissingZ3> {
    loading::load()?;
    Ok(z3::full_version().trim_start_matches("Z3 "))
}

/// Loads Z3 and starts this thread's solver, so that the first query need not. A missing Z3 is left for that query to
/// report.
pub fn warm_up() {
    if loading::load().is_ok() {
        INCREMENTAL.with(z3::Solver::check);
    }
}

/// Must come before any use of Z3.
fn initialise() {
    loading::load().unwrap_or_else(|missing| missing.raise());
}

/// The value of one of Z3's parameters. Unlike `z3::Params`, it belongs to no context.
pub enum Setting {
    Number(u32),
    Flag(bool),
    Name(&'static str),
}

/// The settings as parameters in the current context.
pub fn parameters(settings: &[(&str, Setting)]) -> z3::Params {
    let mut parameters = z3::Params::new();
    for (name, setting) in settings {
        match *setting {
            Setting::Number(number) => parameters.set_u32(*name, number),
            Setting::Flag(flag) => parameters.set_bool(*name, flag),
            Setting::Name(symbol) => parameters.set_symbol(*name, symbol),
        }
    }
    parameters
}

/// The tactic that applies the named ones in turn.
pub fn sequence(names: &[&str]) -> Tactic {
    let tactics = names.iter().map(|name| Tactic::new(name));
    tactics.reduce(|first, then| first.and_then(&then)).expect("a strategy has a tactic")
}

impl Solver {
    /// Asks the thread's incremental solver if the formula suits it, and otherwise a new one.
    pub(super) fn solve(&mut self, formula: &Term, wanted: &[Variable]) -> Outcome {
        if self.is_out_of_time() {
            return Outcome::Unknown;
        }
        // The incremental solver has no time limit, so it gets only quantifier-free linear formulas.
        if !formula.is_linear() || formula.is_quantified() {
            return self.solve_afresh(formula, wanted, Effort::BRIEF);
        }
        self.work += INCREMENTAL_QUERY_WORK;
        match ask_incrementally(formula, wanted) {
            Outcome::Unknown => self.solve_afresh(formula, wanted, Effort::USUAL),
            settled => settled,
        }
    }

    /// Asks a new solver in the file's private context, with each suitable strategy in turn.
    pub(super) fn solve_afresh(&mut self, formula: &Term, wanted: &[Variable], effort: Effort) -> Outcome {
        if formula.value().is_some() {
            return if formula.is_true() { Outcome::Model(Valuation::default()) } else { Outcome::Unsatisfiable };
        }
        if formula.has_sequences() {
            return self.solve_with_sequences(formula);
        }
        // Z3 has no complete procedure for these, so more effort would mostly be wasted.
        let is_hopeless = formula.is_quantified() && (!formula.is_linear() || formula.mixes_numbers());
        let effort = if is_hopeless { Effort::BRIEF } else { effort };
        let strategies: &[&[&str]] = if !formula.is_linear() {
            &[&["simplify", "solve-eqs", "smt"], &["default"]]
        } else if formula.is_quantified() {
            &[&["simplify", "qe-light", "qsat"], &["simplify", "smt"]]
        } else {
            &[&["simplify", "solve-eqs", "smt"]]
        };
        for tactics in strategies {
            let Some(limits) = self.limits(effort) else { break };
            self.work += FRESH_QUERY_WORK;
            let outcome = self.in_private_context(|| {
                let solver = sequence(tactics).solver();
                solver.set_params(&parameters(&limits));
                ask(&solver, formula, wanted)
            });
            if !matches!(outcome, Outcome::Unknown) {
                return outcome;
            }
            self.work += effort.as_work();
        }
        Outcome::Unknown
    }

    /// The settings that stop Z3 at the effort or at the deadline. `None` if the deadline has passed.
    pub(super) fn limits(&self, effort: Effort) -> Option<Vec<(&'static str, Setting)>> {
        let remaining = self.deadline.checked_duration_since(Instant::now()).filter(|_| !self.is_out_of_time())?;
        // To Z3, both 0 and `u32::MAX` mean that there is no limit.
        let milliseconds = remaining.as_millis().clamp(1, u128::from(u32::MAX - 1)) as u32;
        Some(vec![("rlimit", Setting::Number(effort.0)), ("timeout", Setting::Number(milliseconds))])
    }

    /// Runs `work` in a context that no other file uses. No Z3 object may go in or come out.
    pub(super) fn in_private_context<R>(&mut self, work: impl FnOnce() -> R) -> R {
        initialise();
        if !self.shares_thread {
            return work();
        }
        let context = self.private_context.get_or_insert_with(new_context);
        in_context(Some(context), work)
    }
}

/// The bindings create a context only for the duration of a closure, so this keeps a handle to one.
fn new_context() -> z3::Context {
    let mut context = None;
    in_context(None, || context = Some(z3::Context::thread_local()));
    context.expect("the closure ran")
}

/// Runs `work` in the given context, or in a new one.
fn in_context<R>(context: Option<&z3::Context>, work: impl FnOnce() -> R) -> R {
    /// The bindings ask for `Send` only to keep the syntax trees of one context out of another.
    struct AssertSend<T>(T);
    // SAFETY: the value never leaves this thread, and callers pass terms in and out, never Z3's trees.
    unsafe impl<T> Send for AssertSend<T> {}
    // SAFETY: as above.
    unsafe impl<T> Sync for AssertSend<T> {}
    let work = AssertSend(work);
    let run = move || {
        // Without this binding, the closure would capture only the field, which is not `Send`.
        let wrapper = work;
        AssertSend((wrapper.0)())
    };
    match context {
        Some(context) => z3::with_z3_context(context, run).0,
        None => z3::with_z3_config(&z3::Config::new(), run).0,
    }
}

pub fn ask_incrementally(formula: &Term, wanted: &[Variable]) -> Outcome {
    INCREMENTAL.with(|solver| {
        solver.push();
        let outcome = ask(solver, formula, wanted);
        solver.pop(1);
        outcome
    })
}

/// Asserts the formula and checks it. A model has values for the `wanted` variables.
fn ask(solver: &z3::Solver, formula: &Term, wanted: &[Variable]) -> Outcome {
    let mut translator = Translator::default();
    for conjunct in &formula.conjuncts() {
        solver.assert(translator.formula(conjunct));
    }
    match solver.check() {
        SatResult::Unsat => Outcome::Unsatisfiable,
        SatResult::Unknown => Outcome::Unknown,
        SatResult::Sat if wanted.is_empty() => Outcome::Model(Valuation::default()),
        SatResult::Sat => read_model(solver, &mut translator, wanted).map_or(Outcome::Unknown, Outcome::Model),
    }
}

/// `None` if a value cannot be represented, as with an irrational number.
fn read_model(solver: &z3::Solver, translator: &mut Translator, wanted: &[Variable]) -> Option<Valuation> {
    let model = solver.get_model()?;
    let mut values = Valuation::default();
    for &variable in wanted {
        let tree = model.eval(&translator.variable(variable), true)?;
        values.set(variable, read_back::value(&tree)?);
    }
    Some(values)
}
