//! Marks the live messages that a receiver can have read a late twin of.
//!
//! The graph is paired with the actions that have such a twin on its way, so that only the paths which sent one have
//! the mark.

use super::receivers;
use super::tracking::{Outcome, Runs, Tracker};
use crate::base::limits::{Exceeded, protocol_size};
use crate::engine::graph::Search;
use crate::engine::solve::Solver;
use crate::lang::scribble::model::graph::{Edge, Fate, Graph, NodeId};
use crate::lang::scribble::model::races::flushes;
use crate::lang::scribble::model::view::Viewer;
use crate::lang::scribble::model::{ActionId, Protocol, RoleSet};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

const FEW_TWINS: usize = 1;

pub fn with_twins(protocol: &Protocol, graph: Graph, solver: &mut Solver) -> Result<Graph, Exceeded> {
    let mut twins = FxHashSet::default();
    let mut marked = None;
    // To read one twin lets other late messages stay longer, and so meet more.
    loop {
        let latest = marked.as_ref().unwrap_or(&graph);
        let viewer = Viewer::new(protocol, latest);
        let known = twins.len();
        for role in receivers(protocol, latest) {
            let view = viewer.view(role)?;
            twins.extend(Tracker::new(protocol, latest, &view, Runs::All)?.twins(solver));
            // Each twin can double the graph. That is not worth it for a protocol that is wrong without them.
            if marked.is_none()
                && twins.len() > FEW_TWINS
                && let Outcome::Found(..) = Tracker::new(protocol, latest, &view, Runs::Sure)?.mistake(solver)
            {
                return Ok(graph);
            }
        }
        if twins.len() == known {
            return Ok(marked.unwrap_or(graph));
        }
        marked = Some(mark(protocol, &graph, &twins)?);
    }
}

fn mark(protocol: &Protocol, graph: &Graph, twins: &FxHashSet<ActionId>) -> Result<Graph, Exceeded> {
    let later = graph.roles_backwards(protocol, |edge, actions: &mut RoleSet| {
        actions.extend(edge.action().filter(|action| twins.contains(action)).map(ActionId::index))
    });
    let mut search: Search<(NodeId, BTreeSet<ActionId>), ()> = Search::new([(0, BTreeSet::new())]);
    let mut edges = Vec::new();
    while let Some((from, (node, pending))) = search.pop() {
        for edge in graph.edges_from(node) {
            let mut pending = pending.clone();
            let fate = match edge.action().filter(|action| twins.contains(action)) {
                Some(action) if edge.is_dropped() && pending.insert(action) => Fate::Twin,
                Some(action) if edge.fate == Fate::Read && pending.contains(&action) => Fate::Anticipated,
                _ => edge.fate,
            };
            pending.retain(|&late| {
                later[edge.to].contains(late.index()) && (fate == Fate::Anticipated || !flushes(protocol, edge, late))
            });
            edges.push(Edge { from, to: search.push((), (edge.to, pending)), fate, ..edge.clone() });
        }
        Exceeded::unless_within(edges.len(), protocol_size() / 4, "steps with each set of late messages on their way")?;
    }
    Ok(Graph::new(search.count(), edges))
}
