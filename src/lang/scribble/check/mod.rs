//! Decides whether one global protocol is correct.
//!
//! A protocol means the runs of its roles' machines, which talk over unbounded FIFO channels (Honda, Yoshida and
//! Carbone, "Multiparty Asynchronous Session Types", POPL 2008). It is correct if those runs never go wrong, and every
//! sender can always meet its assertions. Nearly all of this is decided on the protocol's own [`Graph`], one role at a
//! time, without the product of the machines.
//!
//! # The order of the checks
//!
//! Each check relies on the ones before it. [`Prepared::new`] runs the first two, and [`Prepared::check`] the rest.
//!
//! | | module | what it decides |
//! |---|---|---|
//! | 1 | `parallel` | The blocks of a `par` use different messages; and whether they must be interleaved. |
//! | 2 | `reachability` | Every statement can be reached, ignoring values. |
//! | 3 | `scope` | Every variable is declared, and seen by the role that uses it. |
//! | 4 | `narrowing` | Which payloads a sender can safely send, given that it does not see everything. |
//! | 5 | `assertions` | Invariants hold, no divisor is zero, and a sender always has something to send. |
//! | 6 | `possibility` | Every message is sent on some run. |
//! | 7 | `structure` | Every role can tell which branch was taken, and whether it has finished. |
//! | 8 | `knowledge` | What a sender has seen is enough to meet its assertions. |
//! | 9 | `late`, `liveness` | No late message is taken for a live one, and no role waits for ever while the others loop. |
//! | 10 | `endless_loops` | Steps 4 to 9 again, for the roles outside a loop that may never exit. |
//! | 11 | `copies` | Steps 3 to 10 again, for the copies that the protocol spawns; and that their keys are right. |
//!
//! One fault should give one error. So when an assertion is at fault, it is reported and *dropped*, and the checks
//! start again from step 4 without it.
//!
//! The other modules decide nothing themselves. `prepare` builds the graph, `behaviour` runs steps 4 to 10, and
//! `cycles` finds the loops for steps 1, 9 and 10. `findings` and `obligations` collect the results, and `spelling`
//! asks the front end for the text of repairs. `meaning` gives the graph of step 4 to the other commands, and `reliance`
//! what each receiver can count on. `local` has the checks that a local protocol gets by itself. The longer diagnostics
//! are worded in [`explain`](super::explain).
//!
//! # Terms
//!
//! - A *node* is a point of the global protocol. An *edge* is some *jumps* (`rec`, `continue`, `do`) and then at
//!   most one message. A *run* is a path with values that meet its assertions.
//! - An *action* is a message's sender, receiver, label and payload types. Messages with one action are *identical*.
//! - A *slot* is the variable that stands for one position of a payload while it is being sent.
//! - A role's *view* is the graph with the other roles' messages *hidden*, and then determinised. A *state* of the
//!   view is the set of nodes that the protocol may be at, and a *move* is the set of its edges with one action.
//! - Two runs are *indistinguishable* to a role if it sends and receives the same messages and values in both.

pub mod assertions;
mod behaviour;
mod copies;
mod cycles;
mod endless_loops;
mod findings;
pub mod knowledge;
mod late;
mod liveness;
mod local;
mod meaning;
mod narrowing;
mod obligations;
mod parallel;
mod possibility;
mod prepare;
mod reachability;
mod reliance;
pub mod scope;
mod spelling;
pub mod structure;

pub use findings::Findings;
pub use knowledge::known_values::KnownValues;
pub use meaning::Receives;
pub use obligations::Obligation;
pub use parallel::loops_end;
pub use prepare::{Purpose, interleaved_graph, merged, prover};
pub use spelling::{Comparison, Placement, RepairSyntax, Tell};

use super::explain::scope::{TO_MEET_ASSERTION, unseen_variable};
use super::model::command::Dropped;
use super::model::graph::Graph;
use super::model::merge::attach_commands;
use super::model::races::Outlooks;
use super::model::view::Viewer;
use super::model::{Protocol, RoleId, RoleSet};
use crate::base::diagnostic::Diagnostic;
use crate::base::limits::Exceeded;
use crate::base::source::Span;
use crate::engine::logic::Variable;
use crate::engine::prover::Prover;
use crate::engine::solve::Solver;
use behaviour::PassInputs;
use endless_loops::Trap;
use knowledge::perspective::Perspective;
use meaning::Meanings;
use rustc_hash::FxHashMap;
use scope::Scope;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

/// Checking a protocol stops after this many errors.
const MOST_ERRORS: usize = 20;
/// In the units of [`Solver::work`], for each pass after the first error.
const WORK_AFTER_AN_ERROR: u64 = 50_000;
const WORK_FOR_AN_EDGE: u64 = 2_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// `--unfair`: a choice in a loop may take the same branch for ever.
    pub unfair: bool,
    /// `--infer-knowledge`: an assertion may read a variable that its sender has not seen, if it can still be met.
    pub infer_knowledge: bool,
    /// Whether to report the loop invariants that were inferred.
    pub wants_notes: bool,
    /// Whether to keep each query as an [`Obligation`].
    pub wants_obligations: bool,
}

/// A protocol that has passed steps 1 and 2, with its graph.
pub struct Prepared {
    pub protocol: Protocol,
    /// Branches that open with identical messages are not yet merged in it.
    pub graph: Graph,
    /// Roles that do nothing after some loop. Empty, except in the copies that `endless_loops` makes.
    stopped: RoleSet,
    meanings: Meanings,
    /// If the protocol spawns, this is only the caller, and here is the build with its copies.
    pub copies: Option<Box<Prepared>>,
    /// Which findings stand, if the blocks of a `par` are in sequence.
    transfer: parallel::Transfer,
}

/// How the runs of the graph that is checked relate to the runs that the roles can really make.
#[derive(PartialEq, Eq)]
enum Precision {
    Exact,
    /// It has all the real runs, and perhaps others.
    OverApproximate,
    /// It has only real runs, but perhaps not all.
    UnderApproximate,
}

/// One pass of steps 4 to 9 over one graph. Each of those modules adds its own methods.
pub struct Checker<'a> {
    pub protocol: &'a Protocol,
    /// The graph that is checked: merged, and perhaps narrowed.
    pub graph: &'a Graph,
    /// The graph before branches with identical first messages were merged.
    pub unmerged: &'a Graph,
    pub scope: &'a Scope,
    /// The graph that the edge numbers in `scope` refer to.
    pub scoped: &'a Graph,
    pub dropped: &'a Dropped,
    settings: Settings,
    pub spelling: &'a dyn RepairSyntax,
    /// Answers questions about the runs of `graph`.
    pub prover: Prover<'a>,
    /// Whether values can rule out a path. If not, every path is a run and the prover is not needed.
    pub is_constrained: bool,
    precision: Precision,
    viewer: OnceCell<Viewer<'a>>,
    outlooks: Rc<RefCell<Outlooks<'a>>>,
    /// Those that `narrowing` worked out, kept for `structure`.
    perspectives: FxHashMap<RoleId, Perspective<'a>>,
    stopped: &'a RoleSet,
    traps: Vec<Trap>,
    /// An error that blames a role for its own empty branch. It is reported only if no other role is blamed.
    pub fallback_error: Option<Diagnostic>,
    /// The errors whose runs go on past a sender with nothing safe to send. They give way to that earlier fault.
    consequences: Vec<Span>,
    pub findings: &'a mut Findings,
}

/// Whether the variable stands for a position of the payload being sent, and not for a variable of the source.
pub fn is_slot(variable: Variable) -> bool {
    variable.position().is_some()
}

impl Prepared {
    pub fn protocol(&self) -> &Protocol {
        &self.protocol
    }

    /// Runs steps 3 to 11.
    pub fn check(&mut self, settings: Settings, spelling: &dyn RepairSyntax, solver: &mut Solver) -> Findings {
        let mut findings = Findings::default();
        let (scope, mut dropped) = Scope::check(&self.protocol, &self.graph, settings, spelling, &mut findings);
        if !scope.is_usable {
            findings.is_cut_short = findings.has_enough_errors();
            return findings;
        }
        loop {
            findings.tentative.clear();
            if !dropped.is_empty() {
                attach_commands(&self.protocol, &mut self.graph, &dropped);
            }
            let given = PassInputs { scope: &scope, scoped: &self.graph, dropped: &dropped, settings, spelling };
            match self.check_after_drops(given, solver, &mut findings) {
                // Each pass drops one more assertion, so the loop ends.
                Ok(Some(faulty)) if !findings.has_enough_errors() && dropped.insert(faulty) => continue,
                Ok(_) => break,
                Err(exceeded) => {
                    findings.tentative.clear();
                    findings.report(exceeded.at(self.protocol.span));
                    break;
                }
            }
        }
        let mut findings = findings.finish(&self.protocol);
        findings.diagnostics.retain(|found| self.transfer.keeps(&self.protocol, found));
        self.check_copies(settings, spelling, solver, findings)
    }

    /// One pass. Once an assertion has been dropped the verdict is settled, and a pass only looks for more errors. That is
    /// not worth a long wait, and what it leaves undecided is not worth a warning.
    fn check_after_drops(
        &self,
        given: PassInputs,
        solver: &mut Solver,
        findings: &mut Findings,
    ) -> Result<Option<Span>, Exceeded> {
        if findings.errors() == 0 {
            return self.check_behaviour(given, solver, findings);
        }
        let earlier = findings.diagnostics.len();
        let limit = solver.limit_work(WORK_AFTER_AN_ERROR + WORK_FOR_AN_EDGE * self.graph.edges.len() as u64);
        let faulty = self.check_behaviour(given, solver, findings);
        let is_cut_short = solver.is_out_of_time();
        solver.restore(limit);
        if is_cut_short && !solver.is_out_of_time() {
            findings.is_cut_short = true;
            let later = findings.diagnostics.split_off(earlier.min(findings.diagnostics.len()));
            findings.diagnostics.extend(later.into_iter().filter(|found| found.is_error() || !found.prevents_proof()));
        }
        faulty
    }

    /// The uses of variables that have no value there. A protocol that has one has no machines to speak of.
    pub fn undeclared_variables(&self) -> Vec<Diagnostic> {
        self.scope_faults(Settings { infer_knowledge: true, ..Settings::default() }, &meaning::NoRepairs)
    }

    /// The errors of step 3 alone. They need no solver, and no other fault hides them.
    pub fn scope_faults(&self, settings: Settings, spelling: &dyn RepairSyntax) -> Vec<Diagnostic> {
        if let Some(copies) = &self.copies {
            return copies.scope_faults(settings, spelling);
        }
        let mut findings = Findings::default();
        let (scope, _) = Scope::check(&self.protocol, &self.graph, settings, spelling, &mut findings);
        let mut faults = findings.diagnostics;
        if !settings.infer_knowledge {
            for uses in scope.unseen.values() {
                faults.push(unseen_variable(&self.protocol, &self.graph, spelling, &uses[0], TO_MEET_ASSERTION));
            }
        }
        faults
    }
}
