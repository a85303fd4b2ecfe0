//! Replays a run with the channel of its late message spelt out, to see whether that message really gets to the head.
//!
//! The tracker follows one message, and only supposes that a twin lies in front of it. If `ok() data(x)` both come late,
//! the next `ok` is taken from the channel, and so `data(x)` stays there. With no late `ok`, it would be dropped.

use super::tracking::{Found, heading};
use crate::lang::scribble::model::graph::Graph;
use crate::lang::scribble::model::view::View;
use crate::lang::scribble::model::{ActionId, Protocol};
use std::collections::VecDeque;

/// Whether the late message is the first in its channel that the role can take, at the end of the run.
pub fn reaches_the_head(protocol: &Protocol, graph: &Graph, view: &View, run: &Found) -> bool {
    let action_at = |position: usize| graph.edges[run.steps[position].transition].action();
    let channel = |action: ActionId| (protocol.actions[action].from, protocol.actions[action].to);
    // Drops what the state has no use for, and takes the next message.
    let take = |unread: &mut VecDeque<(usize, ActionId)>, state: usize| {
        let moves = &view.states[state].moves;
        let is_awaited = |action| moves.iter().any(|step| heading(protocol, step.action) == heading(protocol, action));
        std::iter::from_fn(|| unread.pop_front()).find(|&(_, action)| is_awaited(action))
    };
    let (mut unread, mut state) = (VecDeque::new(), 0);
    for (position, step) in run.steps.iter().enumerate() {
        let edge = &graph.edges[step.transition];
        let Some(action) = edge.action() else { continue };
        if action_at(run.late).map(channel) == Some(channel(action)) {
            unread.push_back((position, action));
            let is_same = |(sent, taken): (usize, ActionId)| taken == action && run.steps[sent].chosen == step.chosen;
            if !edge.is_dropped() && !take(&mut unread, state).is_some_and(is_same) {
                return false;
            }
        }
        if edge.involves(protocol, view.role) {
            state = view.after(state, action).expect("the tracker has followed this run in the view");
        }
    }
    take(&mut unread, state).is_some_and(|(sent, _)| sent == run.late)
}
