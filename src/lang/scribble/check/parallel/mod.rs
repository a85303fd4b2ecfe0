//! Decides whether the blocks of a `par` can get in each other's way.
//!
//! ```text
//! par { get() from A to B; ok() from B to A; } and { put() from A to B; ok() from B to A; }
//! ```
//!
//! A cannot tell which block an `ok` belongs to. So blocks must not share a sender, receiver and label; this is the
//! *linearity* condition of session types, and [`clashes`] reports a breach. Blocks may still share a channel, and
//! [`risky_channel`] finds where that can lead to a deadlock. Both compare every message of one block with those of
//! the others and ignore their order, so they hold for every interleaving.
//!
//! `sequential` decides when the blocks need not be interleaved at all.

mod sequential;

pub use sequential::{Transfer, is_costly, is_costly_to_follow, loops_end, transfer};

use super::MOST_ERRORS;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::Span;
use crate::lang::scribble::model::{Message, Protocol, RoleId, ThreadId};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::Hash;

/// A sender and a receiver.
type Channel = (RoleId, RoleId);

/// Whether the thread is a block of some `par`. Thread 0 is the protocol outside them all.
fn is_block(thread: ThreadId) -> bool {
    thread != 0
}

/// The errors for messages that have the same sender, receiver and label in two blocks of one `par`.
pub fn clashes(protocol: &Protocol) -> Vec<Diagnostic> {
    let key = |message: &Message| {
        let action = &protocol.actions[message.action];
        (action.from, action.to, &action.label, protocol.is_pick(message.action).then_some(action.distinction))
    };
    let error = |(first, second): (&Message, &Message)| {
        let action = &protocol.actions[second.action];
        let from = &protocol.roles[action.from];
        let to = &protocol.roles[action.to];
        let text = format!("two blocks of a `par` send {} from {from} to {to}", protocol.quote(second.action));
        Diagnostic::error(Code::ParallelClash, second.span, text)
            .label(first.span, "sent here")
            .here(format!("and here, so {to} cannot tell which block it belongs to"))
            .help("give one of them another label")
    };
    concurrent_pairs(protocol, key).into_iter().take(MOST_ERRORS).map(error).collect()
}

/// The first `par` whose blocks may deadlock in the channels that they share. Only a search of the product can tell.
///
/// A message at the head of a channel holds up the other block's messages behind it. It can stay there only if its own
/// block has the receiver listen to another role as well. A circular wait needs two such channels.
pub fn risky_channel(protocol: &Protocol) -> Option<Span> {
    let channel = |message: &Message| -> Channel {
        let action = &protocol.actions[message.action];
        (action.from, action.to)
    };
    // For each block and receiver, the roles that send to it there.
    let mut senders: FxHashMap<(ThreadId, RoleId), FxHashSet<RoleId>> = FxHashMap::default();
    for message in &protocol.messages {
        let (from, to) = channel(message);
        for (block, _) in protocol.enclosing(message.thread) {
            senders.entry((block, to)).or_default().insert(from);
        }
    }
    let can_stay_unread = |message: &Message| {
        let (_, receiver) = channel(message);
        protocol.enclosing(message.thread).any(|(block, _)| senders[&(block, receiver)].len() > 1)
    };
    let mut blocking: FxHashMap<Span, FxHashSet<Channel>> = FxHashMap::default();
    for (first, second) in concurrent_pairs(protocol, channel) {
        if (can_stay_unread(first) || can_stay_unread(second))
            && let Some((_, outermost)) = protocol.enclosing(second.thread).last()
        {
            blocking.entry(outermost.span).or_default().insert(channel(second));
        }
    }
    blocking.into_iter().filter(|(_, channels)| channels.len() > 1).map(|(span, _)| span).min()
}

/// Pairs of messages that have the same key and are in different blocks of one `par`. The first of each pair is the
/// earliest message with that key in that `par`.
fn concurrent_pairs<'a, Key: Eq + Hash>(
    protocol: &'a Protocol,
    key: impl Fn(&'a Message) -> Key,
) -> Vec<(&'a Message, &'a Message)> {
    // A `par` goes by its first block.
    let mut earliest: FxHashMap<(Key, ThreadId), (ThreadId, &Message)> = FxHashMap::default();
    let mut pairs = Vec::new();
    let in_blocks = protocol.messages.iter().filter(|message| is_block(message.thread));
    for message in in_blocks.sorted_by_key(|message| message.span) {
        for (block, thread) in protocol.enclosing(message.thread) {
            let (first_block, first) =
                *earliest.entry((key(message), thread.first_sibling)).or_insert((block, message));
            if first_block != block {
                pairs.push((first, message));
            }
        }
    }
    pairs
}
