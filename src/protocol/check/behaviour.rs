//! Checks what the runs of a protocol do, and again where the first look had runs that no role would make.

use super::narrowing::{Guards, Narrowing};
use super::passing::Trap;
use super::scope::Scope;
use super::{Checker, Findings, Prepared, Settings, Spelling, merged};
use crate::diagnostic::{Code, Diagnostic};
use crate::limits::Exceeded;
use crate::protocol::command::Dropped;
use crate::protocol::graph::{Edge, Graph};
use crate::solve::Solver;
use crate::source::Span;
use crate::verify::Prover;
use rustc_hash::FxHashSet;

/// Each round of narrowing is a whole check.
const MOST_ROUNDS: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct Given<'a> {
    pub scope: &'a Scope,
    /// The graph that the scope was worked out on.
    pub scoped: &'a Graph,
    pub dropped: &'a Dropped,
    pub settings: Settings,
    pub spelling: &'a dyn Spelling,
}

struct Pass {
    /// An assertion that must be dropped before checking can go on.
    faulty: Option<Span>,
    traps: Vec<Trap>,
    narrowing: Option<Narrowing>,
}

impl Findings {
    /// Keeps each fault from `first` on that runs with safe payloads alone also have. The others may not be real.
    fn confirm(&mut self, first: usize, with_safe_payloads: &Findings) {
        for found in self.diagnostics.iter_mut().skip(first).filter(|found| needs_its_run(found)) {
            let mut others = with_safe_payloads.diagnostics.iter().filter(|other| other.is_error());
            // With fewer runs, an assertion that can leave no value may seem to leave none ever.
            let same = others
                .find(|other| other.span == found.span && [found.code, Code::Unsatisfiable].contains(&other.code));
            let same = same.map(|other| if other.code == found.code { other } else { &*found });
            *found = same.cloned().unwrap_or_else(|| {
                Diagnostic::warning(Code::Undecided, found.span, format!("could not decide whether {}", found.message))
                    .here("only runs in which a sender may risk too much were found to show this")
                    .help("write what a sender has to keep to, for all that it knows, in each of its assertions")
            });
        }
    }
}

fn needs_its_run(found: &Diagnostic) -> bool {
    found.is_error() && found.run.is_some() && found.code != Code::Unsatisfiable
}

impl Prepared {
    /// Stops at an assertion that must be dropped before checking can go on, and gives its span.
    pub(super) fn check_behaviour(
        &self,
        given: Given,
        solver: &mut Solver,
        findings: &mut Findings,
    ) -> Result<Option<Span>, Exceeded> {
        let (protocol, before) = (&self.protocol, findings.clone());
        let (graph, mut guards) = (&*merged(protocol, &self.graph, given.dropped, solver)?, Guards::new());
        let mut pass = self.pass(graph, given, (&guards, Some(0)), solver, findings)?;
        for round in 1.. {
            let Some(narrowing) = pass.narrowing.take() else { break };
            let mut again = before.clone();
            guards.extend(narrowing.guards);
            let next = self.pass(graph, given, (&guards, narrowing.is_exact.then_some(round)), solver, &mut again)?;
            match narrowing.is_exact {
                true => (*findings, pass) = (again, next),
                false => findings.confirm(before.diagnostics.len(), &again),
            }
        }
        let given = Given { settings: Settings { wants_notes: false, ..given.settings }, ..given };
        for trap in pass.traps {
            findings.passers.extend(trap.passers(protocol).map(|role| (protocol.span, role)));
            if findings.errors() > 0 {
                break;
            }
            match self.passing_over(&trap, given.dropped)? {
                Some(rest) => {
                    rest.check_behaviour(given, solver, findings)?;
                    if trap.steers && findings.errors() == 0 {
                        findings.report(trap.undecided(protocol));
                    }
                }
                None => {
                    findings.doubts.clear();
                    findings.report(trap.undecided(protocol));
                }
            }
        }
        Ok(pass.faulty)
    }

    /// With no round, the guards may leave out some runs, and it is the last.
    fn pass(
        &self,
        graph: &Graph,
        Given { scope, scoped, dropped, settings, spelling }: Given,
        (guards, round): (&Guards, Option<usize>),
        solver: &mut Solver,
        findings: &mut Findings,
    ) -> Result<Pass, Exceeded> {
        let (protocol, first) = (&self.protocol, findings.diagnostics.len());
        let system = || {
            let mut system = graph.system(protocol);
            for (edge, guard) in guards {
                system.transitions[*edge].guard = system.transitions[*edge].guard.and(guard);
            }
            system
        };
        let mut checker = Checker {
            protocol,
            graph,
            unmerged: &self.graph,
            scope,
            scoped,
            dropped,
            settings,
            spelling,
            prover: Prover::new(solver, system, protocol.written_invariants()),
            is_constrained: graph.is_constrained(),
            has_loops: graph.edges.iter().any(Edge::closes_loop),
            unreliable: FxHashSet::default(),
            narrowed: FxHashSet::default(),
            stopped: &self.stopped,
            has_every_run: round.is_some(),
            traps: Vec::new(),
            findings,
        };
        checker.traps = checker.traps();
        let faulty = checker.check_assertions().break_value();
        if faulty.is_none() {
            checker.check_structure()?;
        }
        checker.record_invariants();
        let has_run = checker.findings.diagnostics.iter().skip(first).any(needs_its_run);
        let narrowing = match round.filter(|_| has_run && checker.is_constrained) {
            Some(round) => checker.narrowing(guards, round < MOST_ROUNDS)?,
            None => None,
        };
        Ok(Pass { faulty, traps: checker.traps, narrowing })
    }
}
