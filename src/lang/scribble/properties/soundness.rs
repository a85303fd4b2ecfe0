//! When a verdict about a model of a protocol is also one about the protocol's real runs.
//!
//! # Real runs and written runs
//!
//! A *written run* is a path of the global protocol, with values that its assertions allow. A *real run* is
//! what the roles' machines send, in the order that they send it, with no sender kept waiting for ever.
//! The protocol has passed its check, so the roles stay within one path. A message then has to wait only for
//! the earlier messages that its sender takes part in, and for what those wait for. It can *overtake* any
//! other: in `pay() from A to B; ship() from C to B;`, `ship` may be sent first.
//!
//! So a real run is a written run with some messages overtaken, with one exception. In
//! `rec L { choice at B { ping() from B to A; continue L; } or { stop() from B to A; } } c() from C to A;`
//! C *passes* the loop: it sends `c` even if A and B never stop, and no written run has both. See [`Passing`].
//!
//! # The models
//!
//! [`Observation`] builds a model with the written runs and some of their reorderings. [`Orders`] says which.
//! Every finite prefix of a model's run is a prefix of a real run, so a model under-approximates the protocol.
//!
//! # The argument
//!
//! A verdict amounts to one or two [`Claim`]s, and carries over if they do.
//!
//! - **Some run satisfies a path formula.** The model's run is real if nobody passes a loop, or if it is
//!   finite. Otherwise it lacks what the passing roles would send. Those messages can be added after any
//!   prefix, so the claim carries over if a prefix already satisfies the formula.
//! - **No run satisfies it.** Take a real run that does; the model must have one too.
//!   1. It must be a reordered written run, or be replaceable by one. That is so if nobody passes a loop. If
//!      somebody does, a prefix must satisfy the formula, and every loop must be able to end: let the loops
//!      end after that prefix. The new run may break a `fairness` line, so the claim is checked without them.
//!   2. The model must have that reordering, or the formula must hold of the written run as well, which
//!      [`Order::preserves_path`] decides.
//! - **Anything else is about branching**, and needs more than the same runs: when a message overtakes, its
//!   sender chooses before the choices that are written first. [`Order::preserves_branching`] has the cases.
//!
//! A formula that sees only whether the run has ended cannot see what a passing role sends, and a run that
//! stays in the loop ends neither with nor without that. For such a formula nobody counts as passing.
//!
//! # Coalitions
//!
//! A coalition that complies removes some messages. If that never leaves a role with nothing to send, what
//! remains is a protocol again, and the argument applies to it. The report lists which coalitions are enough,
//! so both verdicts must carry over. Compliance may remove the exit of a loop, so none is known to end.

use super::observe::Observation;
use super::order::Order;
use super::{Operands, Subject};
use crate::base::diagnostic::Event;
use crate::engine::solve::Solver;
use crate::engine::temporal::formula::{Formula, FormulaId, Formulas, Level, Predicate};
use crate::engine::temporal::symbolic::Observed;
use crate::engine::temporal::{Evidence, Judgement, Question, Truth, Undecided};
use std::time::Instant;

/// Which reorderings of its written runs a model has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Orders {
    /// None: every message is sent where it is written.
    Written,
    /// Those within a bound, which some real runs exceed.
    Bounded,
    /// All of them.
    All,
}

/// Whether a role can send what follows a loop while others are still in the loop.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passing {
    /// Each real run is a reordered written run.
    Nobody,
    /// Each finite prefix of a real run is a prefix of a reordered written run.
    LoopsCanEnd,
    /// Not even that: guards or norms may close the loop, and then no written run gets past it.
    LoopsMayNotEnd,
}

/// What a verdict says about the fair runs.
#[derive(Clone, Copy)]
enum Claim {
    /// Something about the initial state alone, which is the same in every model.
    AtStart,
    /// Some run satisfies this path formula.
    SomeRun(FormulaId),
    /// No run satisfies this path formula.
    NoRun(FormulaId),
    /// This formula holds, or fails, and no single run can show either.
    Branching(FormulaId),
}

/// Decides whether the verdicts about one question carry over from a model to the real runs.
pub struct Transfer<'a> {
    subject: Subject<'a>,
    order: Order<'a>,
    /// If no message can overtake, the written runs are all there is.
    has_overtaking: bool,
    passing: Passing,
    if_holds: Claim,
    if_fails: Claim,
    /// The path formula that every run satisfies.
    any_run: FormulaId,
}

/// What it means for a state formula to hold, and to fail.
fn claims(formulas: &mut Formulas, formula: FormulaId) -> (Claim, Claim) {
    let negation = formulas.not(formula);
    if formulas.level(formula) == Level::Plain {
        (Claim::AtStart, Claim::AtStart)
    } else if let Some(counterexample) = formulas.equivalent_path(negation) {
        // `G (a -> F b)`, `AG p`
        (Claim::NoRun(counterexample), Claim::SomeRun(counterexample))
    } else if let Some(witness) = formulas.equivalent_path(formula) {
        // `EF p`
        (Claim::SomeRun(witness), Claim::NoRun(witness))
    } else {
        // `AG EF p`
        (Claim::Branching(formula), Claim::Branching(formula))
    }
}

/// Whether finite prefixes settle the question: one that refutes it, as for `G p`, or one that shows it, as for `EF p`.
pub fn is_settled_by_prefixes(question: &Question) -> bool {
    let mut formulas = question.formulas.clone();
    let ((Claim::NoRun(path), _) | (Claim::SomeRun(path), _)) = claims(&mut formulas, question.root) else {
        return false;
    };
    !question.assumes_fairness && formulas.is_shown_by_prefix(path, true)
}

/// Whether the run is shown up to its end, after which no message is left to send.
fn is_finite(run: &Evidence<Event>) -> bool {
    run.loop_start.map_or(run.halts, |start| start == run.steps.len())
}

impl<'a> Transfer<'a> {
    pub fn new(subject: Subject<'a>) -> Transfer<'a> {
        let mut formulas = subject.question.formulas.clone();
        let formula = formulas.within_coalitions(subject.question.root);
        let (if_holds, if_fails) = claims(&mut formulas, formula);
        let any_run = formulas.truth();
        let order = Order::new(subject, formulas);
        let has_overtaking = order.has_overtaking();
        let passing = if subject.has_trap {
            Passing::LoopsMayNotEnd
        } else if !has_overtaking || !order.can_pass_a_loop() || order.sees_only_the_end() {
            Passing::Nobody
        } else if subject.question.formulas.has_coalitions() {
            Passing::LoopsMayNotEnd
        } else {
            Passing::LoopsCanEnd
        };
        Transfer { subject, order, has_overtaking, passing, if_holds, if_fails, any_run }
    }

    /// Whether a judgement about the model is right about the real runs.
    pub fn carries_over(
        &self,
        model: &Observation,
        judgement: &Judgement<Event>,
        solver: &mut Solver,
    ) -> Result<bool, Undecided> {
        let question = self.subject.question;
        let has_coalitions = question.formulas.has_coalitions();
        let mut claims = Vec::new();
        if has_coalitions || judgement.truth == Truth::Holds {
            claims.push(self.if_holds);
            // Nothing holds for want of a fair run.
            claims.extend(question.assumes_fairness.then_some(Claim::SomeRun(self.any_run)));
        }
        if has_coalitions || matches!(judgement.truth, Truth::Fails | Truth::HoldsByDeadEnd) {
            claims.push(self.if_fails);
        }
        if (has_coalitions && question.assumes_fairness) || judgement.truth == Truth::HasNoFairRun {
            claims.push(Claim::NoRun(self.any_run));
        }
        // Under coalitions, the evidence is about just one of them.
        let has_finite_run = !has_coalitions && judgement.evidence.as_ref().is_some_and(is_finite);
        for &claim in &claims {
            let carries = match claim {
                Claim::AtStart => true,
                Claim::SomeRun(path) => has_finite_run || self.is_real(path),
                Claim::NoRun(path) => self.has_orders_for(path, model.orders) && self.covers_passing(path, solver)?,
                Claim::Branching(formula) => {
                    // The model settles a race at its start, so its states have only some of the real futures.
                    let needs_only_some =
                        !has_coalitions && judgement.truth == Truth::Holds && self.order.recovery(formula).is_some();
                    (needs_only_some || !self.subject.protocol.has_races())
                        && self.has_branching_for(formula, judgement.truth, model.orders)
                }
            };
            if !carries {
                return Ok(false);
            }
        }
        if has_coalitions && self.has_overtaking && claims.iter().any(|claim| !matches!(claim, Claim::AtStart)) {
            // A blocked role stops a written run, but in a real one the roles that do not wait for it go on.
            return Ok(!model.may_silence && !self.can_be_stuck(solver)?);
        }
        Ok(true)
    }

    /// Whether there is a real run that satisfies the path formula, given that a run of the model does.
    fn is_real(&self, path: FormulaId) -> bool {
        // What the passing roles send must not change the values that the `fairness` lines read.
        let stays_fair = || !self.subject.question.assumes_fairness || self.order.preserves_values();
        self.passing == Passing::Nobody || (self.order.formulas.is_shown_by_prefix(path, true) && stays_fair())
    }

    /// Step 1 for [`Claim::NoRun`]: whether it is enough to look at reordered written runs.
    fn covers_passing(&self, path: FormulaId, solver: &mut Solver) -> Result<bool, Undecided> {
        Ok(match self.passing {
            Passing::Nobody => true,
            Passing::LoopsCanEnd if !self.order.formulas.is_shown_by_prefix(path, true) => false,
            Passing::LoopsCanEnd => !self.subject.question.assumes_fairness || self.has_no_unfair_run(path, solver)?,
            Passing::LoopsMayNotEnd => false,
        })
    }

    /// Step 2 for [`Claim::NoRun`]: whether a reordering that satisfies the formula implies a run of the model that
    /// does.
    fn has_orders_for(&self, path: FormulaId, orders: Orders) -> bool {
        !self.has_overtaking
            || match orders {
                Orders::Written => self.order.preserves_path(path),
                Orders::Bounded => false,
                Orders::All => true,
            }
    }

    fn has_branching_for(&self, formula: FormulaId, truth: Truth, orders: Orders) -> bool {
        let is_same_as_real = || match orders {
            Orders::Written => self.order.preserves_branching(formula),
            Orders::Bounded => false,
            // To delay a message is to choose it early, which shows only if there was something to choose.
            Orders::All => self.order.preserves_branching(formula) || !self.order.can_overtake_a_decision(),
        };
        let suits_layout = !self.is_in_sequence()
            || self.order.asks_if_it_can_end(formula)
            || (truth == Truth::Fails && self.order.asks_if_it_can_recur(formula));
        self.passing == Passing::Nobody && (!self.has_overtaking || (suits_layout && is_same_as_real()))
    }

    fn is_in_sequence(&self) -> bool {
        self.subject.protocol.has_blocks_in_sequence()
    }

    /// `AG EF q`, for a question `AG (p -> EF q)`. It implies the question, and does not depend on where `p` holds.
    pub fn stronger_question(&self) -> Option<Question> {
        let mut question = self.subject.question.clone();
        let (_, goal) = self.order.recovery(question.root).filter(|(trigger, _)| !trigger.is_empty())?;
        let formulas = &mut question.formulas;
        let eventually = formulas.eventually(goal);
        let possibly = formulas.add(Formula::Exists(eventually));
        let always = formulas.always(possibly);
        question.root = formulas.on_all_paths(always);
        Some(question)
    }

    /// Whether no real run satisfies the path formula even if the `fairness` lines are dropped.
    fn has_no_unfair_run(&self, path: FormulaId, solver: &mut Solver) -> Result<bool, Undecided> {
        let mut question = self.question_without_fairness();
        let some_run = question.formulas.add(Formula::Exists(path));
        question.root = question.formulas.not(some_run);
        match (Subject { question: &question, ..self.subject }).check_whole(solver) {
            Err(Undecided::Because(_)) => Ok(false),
            judged => Ok(judged?.truth == Truth::Holds),
        }
    }

    /// Whether some coalition that the question is about can leave a written run with nothing to send.
    fn can_be_stuck(&self, solver: &mut Solver) -> Result<bool, Undecided> {
        let mut question = self.question_without_fairness();
        let formulas = &mut question.formulas;
        let predicate = match formulas.signed(question.root) {
            (Formula::Enforced { predicate, inner, .. }, _) if formulas.outermost_coalition(*inner).is_none() => {
                predicate.clone()
            }
            // Nested coalitions add up, so any of them may come to comply.
            _ => Predicate::AtLeast(0),
        };
        // `!<predicate> EF stuck`
        let stuck = formulas.add(Formula::Atom(question.atoms.len()));
        question.atoms.push(self.subject.watched.stuck.term());
        let eventually = formulas.eventually(stuck);
        let possibly = formulas.add(Formula::Exists(eventually));
        let blocked = formulas.add(Formula::Enforced { predicate, inner: possibly, if_unfair: false });
        question.root = formulas.not(blocked);
        let model = Observation::written(Subject { question: &question, ..self.subject }, solver.deadline)?;
        Ok(model.check(solver)?.truth != Truth::Holds)
    }

    fn question_without_fairness(&self) -> Question {
        let formulas = self.order.formulas.clone();
        Question { formulas, justice: Vec::new(), assumes_fairness: false, ..self.subject.question.clone() }
    }

    /// Whether to try the model with delayed messages, after the written order has settled nothing.
    pub fn may_gain_by_delays(&self) -> bool {
        self.has_overtaking
            && !self.is_in_sequence()
            && !matches!(self.if_holds, Claim::Branching(_))
            && !self.subject.question.formulas.has_coalitions()
            && self.order.can_delay_values()
    }

    /// Why no verdict carries over.
    pub fn obstacle(&self) -> Undecided {
        let reason = match self.subject.has_trap {
            true => "some roles go on past a loop that may never end",
            false if self.subject.protocol.has_races() && matches!(self.if_holds, Claim::Branching(_)) => {
                "with races, a branching formula is only proved, and only if it has the form `AG (p -> EF q)`"
            }
            false => "messages can be sent in other orders than they are written, and not all could be tried",
        };
        Undecided::Because(reason.into())
    }

    /// A model whose runs are exactly the real ones, for export.
    pub fn exact_model(&self, deadline: Instant) -> Result<Observed, Undecided> {
        if !self.has_overtaking {
            return Ok(Observation::written(self.subject, deadline)?.observed);
        }
        let model = Observation::delayed(self.subject, deadline)?;
        let is_exact = model.orders == Orders::All && !self.order.can_pass_a_loop() && self.order.can_delay_values();
        if is_exact { Ok(model.observed) } else { Err(self.obstacle()) }
    }
}

/// Whether the question has its real verdict on [`Transfer::exact_model`], which has the real runs but not
/// always the real branching.
pub fn keeps_verdict_in_export(subject: Subject) -> bool {
    let mut formulas = subject.question.formulas.clone();
    let (Claim::Branching(formula), _) = claims(&mut formulas, subject.question.root) else { return true };
    let all_keep_verdict = |operands: Operands| {
        operands.questions.iter().all(|question| keeps_verdict_in_export(Subject { question, ..subject }))
    };
    (!subject.protocol.has_races() && Transfer::new(subject).has_branching_for(formula, Truth::Holds, Orders::All))
        || Operands::of(subject.question).is_some_and(all_keep_verdict)
}
