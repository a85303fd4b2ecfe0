//! Chooses the graph to check, and runs on it the checks that are about runs.
//!
//! The graph must have exactly the runs that the roles can make. That is usually the merged graph as it is written.
//! If a sender has to hold back because it cannot see everything, it is the graph that `narrowing` returns.
//!
//! If narrowing finds no exact answer, it returns an over-approximation and an under-approximation. A claim about all
//! runs is sound if it is proved on the first. A claim that some run exists (a counterexample, or that a message is
//! possible) is sound if it is shown on the second. Anything else is reported as undecided.

use super::endless_loops::Trap;
use super::narrowing::{Approximation, Depth};
use super::scope::Scope;
use super::{Checker, Findings, Precision, Prepared, RepairSyntax, Settings, merged, prover};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::Exceeded;
use crate::base::source::Span;
use crate::engine::solve::Solver;
use crate::lang::scribble::model::command::Dropped;
use crate::lang::scribble::model::graph::Graph;
use crate::lang::scribble::model::races::Outlooks;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

/// What every [`Checker`] of one pass starts from, whichever graph it checks.
#[derive(Clone, Copy)]
pub struct PassInputs<'a> {
    pub scope: &'a Scope,
    /// The graph that the edge numbers in `scope` refer to.
    pub scoped: &'a Graph,
    pub dropped: &'a Dropped,
    pub settings: Settings,
    pub spelling: &'a dyn RepairSyntax,
}

/// What a pass over one graph leaves for its caller to do.
struct Remaining {
    /// An assertion that must be dropped before checking can go on.
    faulty: Option<Span>,
    /// Loops that may never exit. The roles outside them must be checked again.
    traps: Vec<Trap>,
}

impl Prepared {
    /// Stops at the first assertion that must be dropped before checking can go on, and returns its span.
    pub(super) fn check_behaviour(
        &self,
        given: PassInputs,
        solver: &mut Solver,
        findings: &mut Findings,
    ) -> Result<Option<Span>, Exceeded> {
        let protocol = &self.protocol;
        let graph = merged(protocol, &self.graph, given.dropped, solver)?;
        let remaining = self.check_real_runs(&graph, given, solver, findings)?;
        // The invariants to show are those of the whole protocol, and not of a copy with a loop cut out.
        let given = PassInputs { settings: Settings { wants_notes: false, ..given.settings }, ..given };
        for trap in remaining.traps {
            findings.loop_outsiders.extend(trap.outsiders(protocol).map(|role| (protocol.span, role)));
            if findings.errors() > 0 {
                break;
            }
            let Some(without_loop) = self.without_loop(&trap, given.dropped)? else {
                findings.tentative.clear();
                findings.report(trap.undecided(protocol));
                continue;
            };
            without_loop.check_behaviour(given, solver, findings)?;
            if trap.exit_affects_outsiders && findings.errors() == 0 {
                findings.report(trap.undecided(protocol));
            }
        }
        Ok(remaining.faulty)
    }

    fn check_real_runs(
        &self,
        written: &Graph,
        given: PassInputs,
        solver: &mut Solver,
        findings: &mut Findings,
    ) -> Result<Remaining, Exceeded> {
        let mut checker = self.checker(written, given, solver, findings);
        // Reading an unseen variable is an error whatever the runs are. Dropping that assertion changes the runs,
        // so to ask first what each role knows would be wasted.
        if let Some(faulty) = checker.check_unseen_variables().break_value() {
            return Ok(Remaining { faulty: Some(faulty), traps: Vec::new() });
        }
        let risks = checker.risks()?;
        if risks.is_empty() {
            return checker.run_checks();
        }
        drop(checker);
        if let Some(exact) = self.narrow_exactly(written, &risks, given, solver)? {
            return self.checker(&exact, given, solver, findings).run_checks();
        }
        let rough = self.approximate(written, &risks, Depth::FirstVisit, given, solver)?;
        let mut rough_findings = findings.clone();
        let remaining = self.check_approximation(&rough, given, solver, &mut rough_findings)?;
        if rough_findings.errors() > findings.errors() && obstacles_are_errors(&rough_findings) {
            *findings = rough_findings;
            return Ok(remaining);
        }
        let close = self.approximate(written, &risks, Depth::Full, given, solver)?;
        self.check_approximation(&close, given, solver, findings)
    }

    fn check_approximation(
        &self,
        Approximation { over, under }: &Approximation,
        given: PassInputs,
        solver: &mut Solver,
        findings: &mut Findings,
    ) -> Result<Remaining, Exceeded> {
        let mut under_findings = Findings { tentative: Vec::new(), ..findings.clone() };
        let first_new = findings.diagnostics.len();

        let mut checker = self.checker(over, given, solver, findings);
        checker.precision = Precision::OverApproximate;
        let remaining = checker.run_checks()?;

        let mut checker = self.checker(under, given, solver, &mut under_findings);
        checker.precision = Precision::UnderApproximate;
        if findings.diagnostics.iter().skip(first_new).any(rests_on_a_run) {
            checker.run_checks()?;
            for found in findings.diagnostics.iter_mut().skip(first_new).filter(|found| rests_on_a_run(found)) {
                *found = confirmed(found, &under_findings);
            }
        } else if remaining.faulty.is_none() {
            // Nothing goes wrong. It remains to show that each message is sent on a real run.
            _ = checker.check_possibility();
            drop(checker);
            findings.tentative.extend(under_findings.tentative);
        }
        Ok(remaining)
    }

    /// A checker that takes the graph to have exactly the real runs.
    pub fn checker<'a>(
        &'a self,
        graph: &'a Graph,
        PassInputs { scope, scoped, dropped, settings, spelling }: PassInputs<'a>,
        solver: &'a mut Solver,
        findings: &'a mut Findings,
    ) -> Checker<'a> {
        let mut prover = prover(&self.protocol, graph, solver);
        if settings.wants_notes || settings.wants_obligations {
            prover.prefer_invariants();
        }
        Checker {
            protocol: &self.protocol,
            graph,
            unmerged: &self.graph,
            scope,
            scoped,
            dropped,
            settings,
            spelling,
            prover,
            is_constrained: graph.is_constrained(),
            precision: Precision::Exact,
            viewer: OnceCell::new(),
            outlooks: Rc::new(RefCell::new(Outlooks::new(&self.protocol, graph))),
            perspectives: FxHashMap::default(),
            stopped: &self.stopped,
            traps: Vec::new(),
            fallback_error: None,
            consequences: Vec::new(),
            findings,
        }
    }
}

impl Checker<'_> {
    /// `check_assertions` ends with `possibility`, and `check_structure` goes on to `knowledge` and `liveness`.
    fn run_checks(mut self) -> Result<Remaining, Exceeded> {
        self.traps = self.find_traps();
        let faulty = self.check_assertions().break_value();
        if faulty.is_none() {
            self.check_structure()?;
        }
        self.record_invariants();
        Ok(Remaining { faulty, traps: self.traps })
    }
}

fn obstacles_are_errors(findings: &Findings) -> bool {
    findings.diagnostics.iter().all(|found| found.is_error() || !found.prevents_proof())
}

/// Whether the error stands only if its counterexample is a real run. `unsatisfiable` is a claim about all runs.
fn rests_on_a_run(found: &Diagnostic) -> bool {
    found.is_error() && found.run.is_some() && found.code != Code::Unsatisfiable
}

/// What to report for an error of the over-approximation: an error only if the under-approximation has it too.
fn confirmed(suspected: &Diagnostic, under: &Findings) -> Diagnostic {
    let same_fault = under.diagnostics.iter().find(|other| {
        other.is_error() && other.span == suspected.span && [suspected.code, Code::Unsatisfiable].contains(&other.code)
    });
    match same_fault {
        Some(real) if real.code == suspected.code => real.clone(),
        // With fewer runs, an assertion that sometimes cannot be met may seem never to be met.
        Some(_) => suspected.clone(),
        None => {
            let message = format!("could not decide whether {}", suspected.message);
            Diagnostic::warning(Code::Undecided, suspected.span, message)
                .here("only runs in which a sender may risk too much were found to show this")
                .help("write what a sender has to keep to, for all that it knows, in each of its assertions")
        }
    }
}
