//! Builds the graph of a protocol, and runs the checks without which it has none.

use super::meaning::{Meanings, NoRepairs};
use super::parallel::Transfer;
use super::scope::infer_owners;
use super::{Prepared, Settings, late, parallel, reachability};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::Exceeded;
use crate::engine::prover::Prover;
use crate::engine::solve::Solver;
use crate::lang::scribble::model::command::Dropped;
use crate::lang::scribble::model::endless::{mark_endless_loops, silent_loops};
use crate::lang::scribble::model::graph::Graph;
use crate::lang::scribble::model::merge::{Unmerged, attach_commands, merge};
use crate::lang::scribble::model::overtaking::can_overtake;
use crate::lang::scribble::model::unfold::unfold;
use crate::lang::scribble::model::{Layout, Protocol, RoleSet, crashes, races};
use std::borrow::Cow;

/// What the graph will be used for.
pub enum Purpose<'solver, 'layout> {
    /// Only the verdict matters, so a costly `par` may be laid out in sequence if that cannot change it.
    Checking { unfair: bool, solver: &'solver mut Solver },
    /// Runs are followed one message at a time, so a large `par` may be laid out in sequence if they can overtake.
    Following(&'solver mut Solver),
    /// The runs themselves matter, so the caller says which blocks of a `par` are interleaved.
    LaidOut(Layout<'layout>),
}

impl Prepared {
    /// Takes the protocol with each `par` laid out in sequence, and calls `laid_out` if it needs another layout.
    /// Fails with the faults that leave nothing to check.
    pub fn new(
        protocol: Protocol,
        laid_out: impl Fn(Layout) -> Result<Protocol, Vec<Diagnostic>>,
        purpose: Purpose,
    ) -> Result<Prepared, Vec<Diagnostic>> {
        let mut faults = silent_loops(&protocol);
        faults.extend(parallel::clashes(&protocol));
        if !faults.is_empty() {
            return Err(faults);
        }
        if !protocol.has_parallel() {
            return Prepared::unfolded(protocol);
        }
        let mut meanings = Meanings::default();
        match purpose {
            Purpose::LaidOut(layout) => return Prepared::unfolded(laid_out(layout)?),
            Purpose::Checking { unfair, solver } if parallel::is_costly(&protocol) => {
                match Prepared::unfolded(protocol) {
                    Ok(found) => {
                        if let Some(sequence) = found.if_enough_to_check(&laid_out, unfair, solver) {
                            return Ok(sequence);
                        }
                    }
                    // The sequence is one of the orders, and a role that waits for ever in it is a fault of the protocol.
                    Err(faults) if faults.iter().all(|fault| fault.code == Code::UnhandledCrash) => return Err(faults),
                    Err(_) => {}
                }
            }
            Purpose::Following(solver) if parallel::is_costly(&protocol) && !protocol.spawning.is_used() => {
                let sequence = Prepared::unfolded(protocol).ok();
                match sequence.filter(|found| {
                    parallel::transfer(&found.protocol, &found.graph, false, solver) == Transfer::Verdict
                }) {
                    Some(found) if found.is_better_followed_in_sequence(solver) => return Ok(found),
                    Some(found) => meanings.is_as_written = found.is_as_written(solver),
                    None => {}
                }
            }
            _ => {}
        }
        Ok(Prepared { meanings, ..Prepared::unfolded(laid_out(Layout::Interleaved)?)? })
    }

    /// These blocks in sequence, perhaps in another order, if a check of that gives the verdict of their interleaving.
    fn if_enough_to_check(
        mut self,
        laid_out: impl Fn(Layout) -> Result<Protocol, Vec<Diagnostic>>,
        unfair: bool,
        solver: &mut Solver,
    ) -> Option<Prepared> {
        self.transfer = parallel::transfer(&self.protocol, &self.graph, unfair, solver);
        if let Some(last) = self.transfer.only_endless_block(&self.protocol)
            && let Ok(reordered) = laid_out(Layout::InSequenceEndingWith(last)).and_then(Prepared::unfolded)
            && parallel::transfer(&reordered.protocol, &reordered.graph, unfair, solver)
                .only_endless_block(&reordered.protocol)
                == Some(last)
        {
            return Some(reordered);
        }
        (self.transfer == Transfer::Verdict || (self.transfer != Transfer::Nothing && self.has_real_fault(solver)))
            .then_some(self)
    }

    fn is_better_followed_in_sequence(&self, solver: &mut Solver) -> bool {
        parallel::is_costly_to_follow(&self.protocol)
            && self.graph_of_runs(solver).is_ok_and(|graph| can_overtake(&self.protocol, graph))
    }

    /// Whether the check finds one, even with `--infer-knowledge`.
    fn has_real_fault(&self, solver: &mut Solver) -> bool {
        let (protocol, graph) = (self.protocol.clone(), self.graph.clone());
        let mut trial = Prepared { transfer: self.transfer, ..Prepared::with_graph(protocol, graph) };
        trial.check(Settings { infer_knowledge: true, ..Settings::default() }, &NoRepairs, solver).errors() > 0
    }

    pub(super) fn with_graph(protocol: Protocol, graph: Graph) -> Prepared {
        Prepared {
            protocol,
            graph,
            stopped: RoleSet::new(),
            meanings: Meanings::default(),
            copies: None,
            transfer: Transfer::Verdict,
        }
    }

    fn unfolded(mut protocol: Protocol) -> Result<Prepared, Vec<Diagnostic>> {
        mark_endless_loops(&mut protocol);
        let mut unfolded =
            unfold(&protocol, protocol.has_races()).map_err(|exceeded| vec![exceeded.at(protocol.span)])?;
        let mut faults = reachability::faults(&protocol, &unfolded);
        if faults.is_empty() && protocol.has_races() {
            faults = races::faults(&protocol, &unfolded.graph);
        }
        if faults.is_empty() && protocol.has_crashes() {
            faults = crashes::faults(&protocol, &unfolded.graph);
        }
        if !faults.is_empty() {
            return Err(faults);
        }
        infer_owners(&mut protocol, &unfolded.graph);
        attach_commands(&protocol, &mut unfolded.graph, &Dropped::default());
        Ok(Prepared::with_graph(protocol, unfolded.graph))
    }
}

/// A prover whose locations and transitions are the graph's nodes and edges.
pub fn prover<'a>(protocol: &'a Protocol, graph: &'a Graph, solver: &'a mut Solver) -> Prover<'a> {
    Prover::new(solver, || graph.system(protocol), protocol.written_invariants())
}

/// The graph in which branches that open with identical messages are one branch until they differ, with the runs
/// that races and crashes add.
pub fn merged<'a>(
    protocol: &Protocol,
    graph: &'a Graph,
    dropped: &Dropped,
    solver: &mut Solver,
) -> Result<Cow<'a, Graph>, Exceeded> {
    let mut graph = match merge(protocol, graph, dropped, solver) {
        Ok(Some(merged)) => Cow::Owned(merged),
        Ok(None) => Cow::Borrowed(graph),
        Err(Unmerged::TooLarge(exceeded)) => return Err(exceeded),
        Err(Unmerged::MeetsParting) => return interleaved_graph(protocol, dropped, solver).map(Cow::Owned),
    };
    if protocol.has_races() {
        graph = Cow::Owned(races::with_abandoned_branches(protocol, &graph, solver)?);
    }
    if protocol.has_crashes() {
        graph = Cow::Owned(crashes::with_crashed_roles(protocol, &graph)?);
    }
    if protocol.has_races() {
        graph = Cow::Owned(late::with_twins(protocol, graph.into_owned(), solver)?);
    }
    Ok(graph)
}

/// The merged graph with no forks: the roles that go on past an endless loop are interleaved with it.
pub fn interleaved_graph(protocol: &Protocol, dropped: &Dropped, solver: &mut Solver) -> Result<Graph, Exceeded> {
    let mut graph = unfold(protocol, true)?.graph;
    attach_commands(protocol, &mut graph, dropped);
    Ok(merged(protocol, &graph, dropped, solver)?.into_owned())
}
