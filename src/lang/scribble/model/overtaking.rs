//! Lets a run take the blocks of a `par` in any order, on a graph that has them one after another.
//!
//! ```text
//! par { a() from C to A; } and { b() from C to B; }
//! ```
//!
//! The graph has only `a` and then `b`. If C sends `b` first, that waits as an early message, and `a` may be matched before
//! it, since the two are concurrent. But a `b` after the `par`, or in the next round of a loop around it, would not be
//! concurrent. So `b` is then *due* in the second block, and a path that leaves that block without it is no explanation.

use super::asynchrony::must_follow;
use super::graph::{Edge, Graph, NodeId};
use super::{ActionId, Protocol, ThreadId};
use crate::engine::graph::reachable;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// For each action, the blocks in sequence that have it.
pub struct Blocks<'a> {
    protocol: &'a Protocol,
    of_action: FxHashMap<ActionId, Vec<ThreadId>>,
}

/// The early messages that are due in a block. Of several with one action, those are the oldest.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Due(Vec<DueMessage>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct DueMessage {
    action: ActionId,
    block: ThreadId,
    /// Whether the path has come to that block.
    is_entered: bool,
}

fn is_in_sequence(protocol: &Protocol, thread: ThreadId) -> bool {
    protocol.threads[thread].is_some_and(|block| block.is_in_sequence)
}

impl<'a> Blocks<'a> {
    pub fn new(protocol: &'a Protocol) -> Blocks<'a> {
        let in_blocks = protocol.messages.iter().filter(|message| is_in_sequence(protocol, message.thread));
        let by_action = in_blocks.map(|message| (message.action, message.thread)).unique().into_group_map();
        Blocks { protocol, of_action: by_action.into_iter().collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.of_action.is_empty()
    }

    /// Whether the edge is in a block, and so holds up no message of a later one.
    pub fn contain(&self, edge: &Edge) -> bool {
        !self.is_empty() && is_in_sequence(self.protocol, edge.thread(self.protocol))
    }

    /// The block that has the action, among those that follow the edge's own in its `par`.
    pub fn later_with(&self, action: ActionId, edge: &Edge) -> Option<ThreadId> {
        let blocks = self.of_action.get(&action)?;
        let own = edge.thread(self.protocol);
        blocks.iter().copied().find(|&block| own < block && self.protocol.are_in_sequence(own, block))
    }

    /// The index of the early message that the edge stands for. `early` is in the order of sending.
    pub fn matching(&self, edge: &Edge, early: impl Iterator<Item = ActionId>) -> Option<usize> {
        let written = edge.action()?;
        let is_ordered = |action: ActionId| {
            action == written || (must_follow(self.protocol, action, edge) && self.later_with(action, edge).is_none())
        };
        // Of the early actions that are ordered with the written one, only the oldest can be it.
        early
            .enumerate()
            .find(|&(_, action)| is_ordered(action))
            .filter(|&(_, action)| action == written)
            .map(|(index, _)| index)
    }

    /// What is due after an edge, whose message is the early one with the `matched` index, or else is not sent yet. `None`
    /// if the edge is past the block of a message that is still due.
    pub fn after(
        &self,
        mut due: Due,
        edge: &Edge,
        early: impl Iterator<Item = ActionId>,
        matched: Option<usize>,
    ) -> Option<Due> {
        let Some(written) = edge.action().filter(|_| !self.is_empty()) else { return Some(due) };
        let thread = edge.thread(self.protocol);
        if let Some(index) = matched.and(due.0.iter().position(|message| message.action == written)) {
            due.0.remove(index);
        }
        for message in &mut due.0 {
            if message.is_entered && message.block != thread {
                return None;
            }
            message.is_entered = message.block == thread;
        }
        // No log shows when a value was picked, so no message overtakes that.
        let sent_before = early.take(if self.protocol.is_pick(written) { 0 } else { matched.unwrap_or(usize::MAX) });
        let overtaking = sent_before.filter(|&action| must_follow(self.protocol, action, edge));
        for (count, action) in overtaking.sorted().dedup_with_count() {
            let Some(block) = self.later_with(action, edge) else { continue };
            let place = due.0.partition_point(|message| message.action < action);
            let known = due.0[place..].iter().take_while(|message| message.action == action).count();
            let new = std::iter::repeat_n(DueMessage { action, block, is_entered: false }, count.saturating_sub(known));
            due.0.splice(place..place, new);
        }
        Some(due)
    }
}

/// Whether the method is exact for the graph: no `par` is inside another, and each path through one has a message in every
/// block. Otherwise a block of the next round could be taken for the one in which a message is due.
pub fn can_overtake(protocol: &Protocol, graph: &Graph) -> bool {
    let block_at = |edge: &Edge| Some(edge.thread(protocol)).filter(|&thread| is_in_sequence(protocol, thread));
    let first_of = |block: ThreadId| protocol.threads.get(block).copied().flatten().map(|thread| thread.first_sibling);
    let is_last = |block: ThreadId| first_of(block + 1) != first_of(block);
    let may_follow = |earlier: Option<ThreadId>, later: Option<ThreadId>| match earlier {
        Some(block) if later == earlier || !is_last(block) => later == earlier || later == Some(block + 1),
        _ => later.is_none_or(|block| first_of(block) == Some(block)),
    };
    let goes_on_in_order = |earlier: Option<ThreadId>, node: NodeId| {
        let silent =
            |&node: &NodeId| graph.edges_from(node).iter().filter(|edge| edge.action().is_none()).map(|edge| edge.to);
        reachable([node], silent).into_iter().all(|node| {
            let mut messages = graph.edges_from(node).iter().filter(|edge| edge.action().is_some());
            (!graph.leaving(node).is_empty() || may_follow(earlier, None))
                && messages.all(|edge| may_follow(earlier, block_at(edge)))
        })
    };
    let mut messages = graph.edges.iter().filter(|edge| edge.action().is_some());
    protocol.threads.iter().flatten().all(|block| protocol.threads[block.parent].is_none())
        && goes_on_in_order(None, 0)
        && messages.all(|edge| goes_on_in_order(block_at(edge), edge.to))
}
