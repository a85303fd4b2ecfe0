//! Which messages can be sent ahead of messages that are written before them.
//!
//! Sequence orders only each role's own actions, and a send does not wait for its receiver. So the
//! actions on a path of the protocol are only partially ordered, by the happened-before relation
//! (Lamport, "Time, Clocks, and the Ordering of Events in a Distributed System", 1978).
//!
//! ```text
//! a() from A to B;    held back: A and B are blocked
//! b() from C to B;    can be sent: a send needs only its sender
//! c() from B to D;    B is blocked, so it is held back too, and now D is blocked
//! d() from D to C;    held back, and now C is blocked
//! ```
//!
//! A role is *blocked* at a point of a path if it has an earlier action there that it has not done.
//! [`step`] carries the set of blocked roles over one action. The set is exact, by induction on the
//! path: a role does its actions in the order written, so a blocked role does nothing further, and
//! whoever needs something from it is blocked too. Any other role has done all its earlier actions,
//! and channels are unbounded, so nothing stops its next send.
//!
//! A late message blocks only its sender. Two more things can be waited for, and have bits of their own after those of
//! the roles. A crash is noticed only once its role has sent its earlier messages and noticed the earlier crashes. A
//! receiver can anticipate a message only once its twin is sent.
//!
//! # Horizons
//!
//! A sender can get any distance ahead, so whatever stores the messages in between must stop
//! somewhere. Reaching a horizon makes the answer undecided, unless a real fault was found.
//!
//! | horizon | what it bounds |
//! |---|---|
//! | `limits::EARLY_MESSAGES` | early messages in a trace or a log |
//! | `limits::CHANNEL_LENGTH` | one channel in the product of all roles, and the inbox in `conform` |
//! | `LONGEST_LEAD` in `check/structure/product.rs` | steps that the roles are ahead of the slowest |
//! | `EXACT_VISITS` in `stepper.rs` | loop rounds for which a look-ahead keeps exact values |

use super::graph::{Edge, Fate};
use super::{Action, ActionId, Protocol, RoleId, RoleSet, Verb};

/// How far an action gets while some roles are blocked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// Its sender is blocked.
    NotStarted,
    /// The sender has done its half of a `connect` or `disconnect`, and the other role is blocked.
    Started,
    /// A message is in its channel, or both roles have taken part in a `connect` or `disconnect`.
    Done,
}

/// How many events a `disconnect` is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disconnect {
    /// One for each role, as in the roles' machines. Neither role waits for the other.
    EachAlone,
    /// One for both, as in logs and temporal properties, which name it once.
    Together,
}

/// Whether the action needs the role to have done all its earlier actions.
fn needs(action: &Action, role: RoleId) -> bool {
    (action.from == role && action.verb != Verb::Crash) || (action.verb != Verb::Send && action.to == role)
}

/// Whether `later` must wait for the message of the edge, whatever is written between them.
pub fn must_follow(protocol: &Protocol, later: ActionId, edge: &Edge) -> bool {
    let Some(earlier) = edge.action().map(|action| &protocol.actions[action]) else { return false };
    let later = &protocol.actions[later];
    let is_awaited = matches!(edge.fate, Fate::Read | Fate::Fatal);
    (earlier.verb != Verb::Crash && (later.from == earlier.from || needs(later, earlier.from)))
        || (earlier.verb == Verb::Crash && later.from == earlier.to)
        || (is_awaited && needs(later, earlier.to))
}

fn still_running_bit(protocol: &Protocol, role: RoleId) -> usize {
    protocol.roles.len() + role.index()
}

fn twin_bit(protocol: &Protocol, action: ActionId) -> usize {
    2 * protocol.roles.len() + action.index()
}

pub fn nobody_blocked(protocol: &Protocol) -> RoleSet {
    RoleSet::with_capacity(protocol.roles.len())
}

pub fn blocks_all(protocol: &Protocol, blocked: &RoleSet) -> bool {
    blocked.contains_all_in_range(..protocol.roles.len())
}

/// The blocked roles when one role stands still, and the others go as far as they can.
pub fn standing_still(protocol: &Protocol, role: RoleId) -> RoleSet {
    let mut blocked = nobody_blocked(protocol);
    blocked.insert(role.index());
    blocked
}

pub fn progress(protocol: &Protocol, action: ActionId, blocked: &RoleSet) -> Progress {
    let action = &protocol.actions[action];
    let is_blocked = |role: RoleId| needs(action, role) && blocked.contains(role.index());
    match action.verb {
        Verb::Crash if is_blocked(action.to) || blocked.contains(still_running_bit(protocol, action.from)) => {
            Progress::NotStarted
        }
        _ if is_blocked(action.from) => Progress::NotStarted,
        _ if is_blocked(action.to) => Progress::Started,
        _ => Progress::Done,
    }
}

/// Leaves the action of an edge undone, which blocks the roles that wait for it.
pub fn hold_back(protocol: &Protocol, edge: &Edge, blocked: &mut RoleSet) {
    let Some(id) = edge.action() else { return };
    let action = &protocol.actions[id];
    if action.verb != Verb::Crash {
        blocked.insert(action.from.index());
    }
    let actor = if action.verb == Verb::Crash { action.to } else { action.from };
    if protocol.unreliable.contains(actor.index()) {
        blocked.grow_and_insert(still_running_bit(protocol, actor));
    }
    match edge.fate {
        Fate::Dropped => {}
        Fate::Twin => blocked.grow_and_insert(twin_bit(protocol, id)),
        Fate::Anticipated if !blocked.contains(twin_bit(protocol, id)) => {}
        _ => blocked.insert(action.to.index()),
    }
}

/// Takes the next edge of a path as far as it goes, and blocks the roles that are left waiting for it.
pub fn step(protocol: &Protocol, edge: &Edge, blocked: &mut RoleSet, disconnect: Disconnect) -> Progress {
    let Some(action) = edge.action() else { return Progress::Done };
    let progress = progress(protocol, action, blocked);
    let is_waited_for = protocol.actions[action].verb != Verb::Disconnect || disconnect == Disconnect::Together;
    if progress != Progress::Done && is_waited_for {
        hold_back(protocol, edge, blocked);
    }
    progress
}

/// Whether an action of the path is among those that were done ahead of it.
#[derive(Clone, Copy)]
pub enum Match {
    /// It was done, and has this index.
    At(usize),
    NotYet,
    /// Something that must follow it was done first, so the run is not on this path.
    Contradicted,
}

/// Looks for one role's half of an action among early sends and receives. All of a role's steps
/// are ordered, except those that `is_concurrent` puts in another block of a `par`.
pub fn matching_step(
    written: ActionId,
    role: RoleId,
    early: &[(RoleId, ActionId)],
    is_concurrent: impl Fn(ActionId) -> bool,
) -> Match {
    let is_ordered =
        |&(actor, action): &(RoleId, ActionId)| actor == role && (action == written || !is_concurrent(action));
    // Of the steps that are ordered with the written one, only the oldest can be it.
    match early.iter().position(is_ordered) {
        Some(index) if early[index].1 == written => Match::At(index),
        Some(_) => Match::Contradicted,
        None => Match::NotYet,
    }
}
