//! Every check of one protocol, in the order in which faults hide one another.

mod assertions;
mod behaviour;
mod blame;
mod conflicts;
mod conformance;
mod confusion;
mod connections;
mod discord;
mod evidence;
mod insight;
mod knowledge;
mod layers;
mod liveness;
mod narrate;
mod narrowing;
mod parallel;
mod passing;
mod races;
mod reachability;
mod scope;
mod search;
mod sight;
mod structure;
mod unseen;
mod window;

use crate::diagnostic::Note;
pub use evidence::Obligation;
pub use insight::Insight;
pub(super) use sight::Sight;

use super::command::Dropped;
use super::endless::{mark_endless_loops, silent_loops};
use super::graph::{EdgeId, Graph, Passage};
use super::merge::{Unmerged, attach_commands, merge};
use super::project::project;
use super::unfold::unfold;
use super::{Branch, Protocol, RoleId, RoleSet};
use crate::diagnostic::{Diagnostic, Edit, Repair};
use crate::limits::Exceeded;
use crate::model::picture::Picture;
use crate::solve::Solver;
use crate::source::Span;
use crate::verify::Prover;
use behaviour::Given;
use passing::Trap;
use rustc_hash::FxHashSet;
use scope::Scope;
use std::borrow::Cow;

/// Errors past this many in one protocol are not looked for.
const MOST_ERRORS: usize = 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub unfair: bool,
    pub infer_knowledge: bool,
    pub wants_notes: bool,
    pub wants_obligations: bool,
}

#[derive(Clone, Default)]
pub struct Findings {
    pub diagnostics: Vec<Diagnostic>,
    pub notes: Vec<Note>,
    pub obligations: Vec<Obligation>,
    /// Roles that go on past a loop that may never end, each with its protocol.
    pub passers: Vec<(Span, RoleId)>,
    /// Whether it stopped looking, with enough errors found.
    pub is_cut_short: bool,
    /// Assertions that no run meets, unless one that passes over a loop does.
    doubts: Vec<(Span, Diagnostic)>,
}

impl Findings {
    /// Adds a diagnostic unless another call of the same source gave it already.
    fn report(&mut self, diagnostic: Diagnostic) {
        let same = |other: &Diagnostic| {
            (other.code, other.span, &other.message) == (diagnostic.code, diagnostic.span, &diagnostic.message)
        };
        if !self.diagnostics.iter().rev().take(100).any(same) {
            self.diagnostics.push(diagnostic);
        }
    }

    fn errors(&self) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count()
    }
}

/// Which branches of a choice a new message goes into.
#[derive(Clone, Copy)]
pub enum Tell {
    WhereLeftOut,
    Everywhere,
}

/// Spells repairs in the syntax of the file. Each gives `None` where it has no spelling.
pub trait Spelling {
    fn strengthen(&self, message: Span, condition: &str) -> Option<Repair>;
    fn forward(&self, message: Span, variable: &str) -> Option<Edit>;
    fn tell(&self, branch: &Branch, from: RoleId, to: RoleId, scope: Tell) -> Option<Repair>;
}

pub enum Purpose<'a> {
    /// A costly `par` may be laid out in sequence, where that changes no verdict.
    Checking {
        unfair: bool,
        solver: &'a mut Solver,
    },
    Projection,
}

/// A protocol on its way through the checks.
pub struct Prepared {
    protocol: Protocol,
    graph: Graph,
    /// Roles that were cut short at a loop, so that the others can be checked without it.
    stopped: RoleSet,
}

/// What the checks of a protocol's behaviour share.
struct Checker<'a> {
    protocol: &'a Protocol,
    graph: &'a Graph,
    /// The graph before like branches were merged.
    unmerged: &'a Graph,
    scope: &'a Scope,
    /// The graph whose edges the scope names.
    scoped: &'a Graph,
    dropped: &'a Dropped,
    settings: Settings,
    spelling: &'a dyn Spelling,
    prover: Prover<'a>,
    is_constrained: bool,
    has_loops: bool,
    has_every_run: bool,
    /// Edges that can be open without their sender being able to tell.
    unreliable: FxHashSet<EdgeId>,
    /// Edges on which a sender must keep to fewer values than their own assertions allow.
    narrowed: FxHashSet<EdgeId>,
    stopped: &'a RoleSet,
    traps: Vec<Trap>,
    findings: &'a mut Findings,
}

impl Prepared {
    /// Takes the protocol with `par` laid out in sequence, and asks for the interleaved layout
    /// where that is needed. Fails with the faults that leave nothing to check.
    pub fn new(
        mut protocol: Protocol,
        interleaved: impl FnOnce() -> Result<Protocol, Vec<Diagnostic>>,
        purpose: Purpose,
    ) -> Result<Prepared, Vec<Diagnostic>> {
        let mut faults = silent_loops(&protocol);
        faults.extend(parallel::clashes(&protocol));
        if !faults.is_empty() {
            return Err(faults);
        }
        if protocol.has_parallel() {
            if let Purpose::Checking { unfair, solver } = purpose
                && parallel::is_costly(&protocol)
                && let Ok(prepared) = Prepared::unfolded(protocol)
                && parallel::sequence_is_exact(&prepared.protocol, &prepared.graph, unfair)
                && merged(&prepared.protocol, &prepared.graph, &Dropped::default(), solver)
                    .is_ok_and(|graph| parallel::blocks_can_end(&prepared.protocol, &graph, solver))
            {
                return Ok(prepared);
            }
            protocol = interleaved()?;
        }
        Prepared::unfolded(protocol)
    }

    fn unfolded(mut protocol: Protocol) -> Result<Prepared, Vec<Diagnostic>> {
        mark_endless_loops(&mut protocol);
        let mut unfolded = unfold(&protocol, false).map_err(|exceeded| vec![exceeded.at(protocol.span)])?;
        let faults = reachability::faults(&protocol, &unfolded);
        if !faults.is_empty() {
            return Err(faults);
        }
        attach_commands(&protocol, &mut unfolded.graph, &Dropped::default());
        Ok(Prepared { protocol, graph: unfolded.graph, stopped: RoleSet::new() })
    }

    pub fn protocol(&self) -> &Protocol {
        &self.protocol
    }

    pub fn project(&self, roles: &[RoleId], solver: &mut Solver) -> Result<Vec<Picture>, Exceeded> {
        project(&self.protocol, &*self.merged_graph(solver)?, roles, solver)
    }

    pub fn merged_graph(&self, solver: &mut Solver) -> Result<Cow<'_, Graph>, Exceeded> {
        merged(&self.protocol, &self.graph, &Dropped::default(), solver)
    }

    /// The merged graph with no forks, so that each run is one path.
    pub fn graph_of_runs(&self, solver: &mut Solver) -> Result<Cow<'_, Graph>, Exceeded> {
        if self.graph.edges.iter().any(|edge| matches!(edge.passage, Passage::Parting { .. })) {
            return interleaved_graph(&self.protocol, &Dropped::default(), solver).map(Cow::Owned);
        }
        self.merged_graph(solver)
    }

    pub fn check(&mut self, settings: Settings, spelling: &dyn Spelling, solver: &mut Solver) -> Findings {
        let mut findings = Findings::default();
        let (scope, mut dropped) = Scope::check(&self.protocol, &self.graph, settings, spelling, &mut findings);
        if !scope.is_usable {
            return Findings { is_cut_short: findings.errors() >= MOST_ERRORS, ..findings };
        }
        loop {
            if !dropped.is_empty() {
                attach_commands(&self.protocol, &mut self.graph, &dropped);
            }
            match self.check_behaviour(
                Given { scope: &scope, scoped: &self.graph, dropped: &dropped, settings, spelling },
                solver,
                &mut findings,
            ) {
                Ok(Some(faulty)) if findings.errors() < MOST_ERRORS && dropped.insert(faulty) => {}
                Ok(_) => break,
                Err(exceeded) => {
                    findings.doubts.clear();
                    findings.report(exceeded.at(self.protocol.span));
                    break;
                }
            }
        }
        if let (Some((_, dead)), 0) = (std::mem::take(&mut findings.doubts).into_iter().next(), findings.errors()) {
            findings.report(dead);
        }
        findings.is_cut_short |= findings.errors() >= MOST_ERRORS;
        let errors: Vec<Span> =
            findings.diagnostics.iter().filter(|found| found.is_error()).map(|found| found.span).collect();
        findings.diagnostics.retain(|found| found.is_error() || !errors.contains(&found.span));
        findings.diagnostics =
            findings.diagnostics.into_iter().map(|found| narrate::with_call(&self.protocol, found)).collect();
        findings
    }
}

fn prover<'a>(protocol: &'a Protocol, graph: &'a Graph, solver: &'a mut Solver) -> Prover<'a> {
    Prover::new(solver, || graph.system(protocol), protocol.written_invariants())
}

/// The graph with like branches merged.
fn merged<'a>(
    protocol: &Protocol,
    graph: &'a Graph,
    dropped: &Dropped,
    solver: &mut Solver,
) -> Result<Cow<'a, Graph>, Exceeded> {
    match merge(protocol, graph, dropped, solver) {
        Ok(merged) => Ok(merged.map_or(Cow::Borrowed(graph), Cow::Owned)),
        Err(Unmerged::TooLarge(exceeded)) => Err(exceeded),
        Err(Unmerged::MeetsParting) => interleaved_graph(protocol, dropped, solver).map(Cow::Owned),
    }
}

/// The merged graph with no forks: roles that pass over an endless loop are interleaved with it.
fn interleaved_graph(protocol: &Protocol, dropped: &Dropped, solver: &mut Solver) -> Result<Graph, Exceeded> {
    let mut graph = unfold(protocol, true)?.graph;
    attach_commands(protocol, &mut graph, dropped);
    Ok(merged(protocol, &graph, dropped, solver)?.into_owned())
}
