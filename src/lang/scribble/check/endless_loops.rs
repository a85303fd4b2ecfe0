//! Covers the runs in which guards keep a loop going for ever, while the roles outside it go on.
//!
//! Sequence orders only each role's own actions, so a role with no part in a loop does not wait for its exit. A path
//! of the graph does wait, and so the graph misses what such a role does when the exit never comes.
//!
//! ```text
//! v(x: Int) from A to B, C;
//! rec L { choice at A { again() from A to B; continue L; } or { @[x > 0] stop() from A to B; } }
//! @[0 < y && y <= x] w(y: Int) from C to D;
//! ```
//!
//! Every path to `w` has `x > 0`. But after `v(0)`, A and B loop for ever, and C comes to `w` with no `y` to send.
//!
//! The method is a case split. A loop is a *trap* unless the prover shows that it can always be left. The runs that
//! leave it are those of the graph. For the others, a copy of the protocol is checked in which the loop's roles stop at
//! its head, and the other roles go straight on. Where that copy cannot stand for those runs, the file is undecided.
//!
//! A loop with no exit at all needs none of this, as `unfold` already lets the other roles go past it.

use super::cycles::CycleWithoutRole;
use super::{Checker, Prepared};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::Exceeded;
use crate::engine::graph::{cycles, reachable};
use crate::engine::prover::{Cycle, Fairness, Reach};
use crate::lang::scribble::model::command::Dropped;
use crate::lang::scribble::model::graph::{Edge, EdgeId};
use crate::lang::scribble::model::merge::attach_commands;
use crate::lang::scribble::model::unfold::unfold;
use crate::lang::scribble::model::{ActionId, Flow, FlowId, MessageId, Protocol, RoleId, RoleSet};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// A loop that may never exit, and after which a role outside it sends a message.
pub struct Trap {
    messages: FxHashSet<MessageId>,
    roles: RoleSet,
    /// The edges after the loop whose senders are outside it.
    pub later_sends: Vec<EdgeId>,
    /// Whether what an outside role sends first depends on which exit is taken. With no exit it may then send nothing,
    /// which the copy without the loop does not show.
    pub exit_affects_outsiders: bool,
}

impl Trap {
    /// The roles that have no part in the loop.
    pub fn outsiders(&self, protocol: &Protocol) -> impl Iterator<Item = RoleId> {
        protocol.roles.indices().filter(|role| !self.roles.contains(role.index()))
    }

    pub fn undecided(&self, protocol: &Protocol) -> Diagnostic {
        let first_message = self.messages.iter().map(|&message| protocol.messages[message].span).min();
        let span = first_message.unwrap_or(protocol.span);
        Diagnostic::warning(Code::Undecided, span, "could not decide what the other roles do if this loop never ends")
            .here("its guards may keep this loop going")
            .help("write an invariant that keeps the way out open")
    }
}

impl Checker<'_> {
    pub(super) fn find_traps(&mut self) -> Vec<Trap> {
        if !self.can_have_traps() {
            return Vec::new();
        }
        let mut traps = Vec::new();
        let mut checked = FxHashSet::default();
        for CycleWithoutRole { role, cycle, .. } in self.cycles_without_a_role(Fairness::Fair) {
            if checked.contains(&cycle.inner) {
                continue;
            }
            let Some(trap) = self.candidate_trap(role, &cycle) else { continue };
            checked.insert(cycle.inner.clone());
            if !matches!(self.run_caught_in(&cycle, Fairness::Fair), Reach::Never) {
                traps.push(trap);
            }
        }
        traps
    }

    /// Whether the role goes on past a guarded loop that it has no part in. This does not ask the prover.
    pub(super) fn may_bypass_a_loop(&self, role: RoleId) -> bool {
        let is_bypassed =
            |found: &CycleWithoutRole| found.role == role && self.candidate_trap(role, &found.cycle).is_some();
        self.can_have_traps() && self.cycles_without_a_role(Fairness::Fair).iter().any(is_bypassed)
    }

    /// It takes two roles to go round a loop, and two more to go on without them.
    fn can_have_traps(&self) -> bool {
        self.is_constrained && self.protocol.roles.len() >= 4
    }

    /// The trap that the cycle would be if it never exits. `None` if the role has nothing to do then.
    fn candidate_trap(&self, role: RoleId, cycle: &Cycle) -> Option<Trap> {
        let protocol = self.protocol;
        let graph = self.graph;
        let messages: FxHashSet<MessageId> =
            cycle.inner.iter().flat_map(|&edge| graph.edges[edge].messages()).collect();
        let mut roles = RoleSet::with_capacity(protocol.roles.len());
        for action in messages.iter().map(|&message| protocol.action_of(message)) {
            roles.extend([action.from.index(), action.to.index()]);
        }
        let sender = |edge: EdgeId| graph.edges[edge].sender(protocol);
        let later_nodes = reachable([cycle.locations[0]], |&node| graph.edges_from(node).iter().map(|edge| edge.to));
        let mut later_sends = later_nodes.iter().flat_map(|&node| graph.leaving(node)).collect_vec();
        later_sends.retain(|&edge| sender(edge).is_some_and(|sender| !roles.contains(sender.index())));
        if !later_sends.iter().any(|&edge| graph.edges[edge].involves(protocol, role)) {
            return None;
        }
        let depends_on_exit = |outsider| !cycle.exits.iter().map(|&exit| self.first_sends(outsider, exit)).all_equal();
        let exit_affects_outsiders = later_sends.iter().filter_map(|&edge| sender(edge)).unique().any(depends_on_exit);
        Some(Trap { messages, roles, later_sends, exit_affects_outsiders })
    }

    /// What the role can send as its first step, on the paths that start with the edge.
    fn first_sends(&self, role: RoleId, start: EdgeId) -> FxHashSet<ActionId> {
        let protocol = self.protocol;
        let graph = self.graph;
        let up_to_first_step = reachable([start], |&edge| {
            let edge = &graph.edges[edge];
            graph.leaving(edge.to).filter(move |_| edge.is_hidden_from(protocol, role))
        });
        let edges = up_to_first_step.into_iter().map(|edge| &graph.edges[edge]);
        edges.filter(|edge| edge.sender(protocol) == Some(role)).filter_map(Edge::action).collect()
    }
}

impl Prepared {
    /// The copy of the protocol in which the roles of the trap stop at it. `None` if one of them has a later message
    /// with a role that goes on.
    pub(super) fn without_loop(&self, trap: &Trap, dropped: &Dropped) -> Result<Option<Prepared>, Exceeded> {
        if self.protocol.has_races() {
            return Ok(None);
        }
        let mut protocol = self.protocol.clone();
        stop_at_loop(&mut protocol, trap);
        let mut unfolded = unfold(&protocol, false)?;
        if !unfolded.stranded.is_empty() {
            return Ok(None);
        }
        attach_commands(&protocol, &mut unfolded.graph, dropped);
        let stopped = &self.stopped | &trap.roles;
        Ok(Some(Prepared { stopped, ..Prepared::with_graph(protocol, unfolded.graph) }))
    }
}

/// Puts a fork on each way into the loop. The loop's roles take the side that ends at once. The other roles take the
/// side that goes on, where `unfold` skips all messages between the roles that have stopped.
fn stop_at_loop(protocol: &mut Protocol, trap: &Trap) {
    let inside = flow_nodes_of(protocol, trap);
    let original_nodes = protocol.flow.indices();
    let end = protocol.flow.push(Flow::End);
    let roles = Rc::new(trap.roles.clone());
    for node in original_nodes.filter(|node| !inside.contains(&node.index())) {
        // The node is taken out for a moment, so that the closure can add to the flow.
        let mut flow = std::mem::replace(&mut protocol.flow[node], Flow::End);
        flow.redirect(|next| {
            if inside.contains(&next.index()) {
                *next = protocol.flow.push(Flow::Endless { body: end, after: *next, roles: roles.clone() });
            }
        });
        protocol.flow[node] = flow;
    }
}

/// The nodes of the flow that lie on a cycle whose messages all belong to the trap.
fn flow_nodes_of(protocol: &Protocol, trap: &Trap) -> FxHashSet<usize> {
    let message_at = |node: usize| match protocol.flow[node] {
        Flow::Message(message, _) => Some(message),
        _ => None,
    };
    let components = cycles(protocol.flow.len(), |node| {
        let is_inside = message_at(node).is_none_or(|message| trap.messages.contains(&message));
        protocol.flow[node].successors().into_iter().filter(move |_| is_inside).map(FlowId::index)
    });
    let has_message = |members: &Vec<usize>| members.iter().any(|&node| message_at(node).is_some());
    components.into_iter().filter(has_message).flatten().collect()
}
