//! Reads a protocol's faults off its states.

use super::space::{Place, Space};
use crate::syntax::Role;
use scribble_check::Code;
use std::collections::BTreeSet;

pub struct Faults {
    /// The labels of the messages that runs get to and none can send.
    pub dead: BTreeSet<String>,
    pub stuck: BTreeSet<usize>,
    pub broken: BTreeSet<usize>,
    /// States from which no run serves some role, or ends.
    pub starving: BTreeSet<usize>,
}

impl Faults {
    pub fn of(space: &Space, roles: usize) -> Faults {
        let states = || 0..space.states.len();
        let halted = || states().filter(|&state| space.moves[state].is_empty());
        let offered = states().flat_map(|state| space.offered(state)).map(|(message, _)| &message.label);
        let sent =
            states().flat_map(|state| space.moves[state].iter().filter_map(move |step| space.message(state, step)));
        let sent: BTreeSet<&String> = sent.map(|message| &message.label).collect();
        Faults {
            dead: offered.filter(|label| !sent.contains(label)).cloned().collect(),
            stuck: halted().filter(|&state| matches!(space.place(state), Place::Offer(_))).collect(),
            broken: halted().filter(|&state| matches!(space.place(state), Place::Jump { .. })).collect(),
            starving: (0..roles).flat_map(|role| starving(space, role)).collect(),
        }
    }

    pub fn codes(&self) -> Vec<Code> {
        let all = [
            (Code::Unsatisfiable, self.dead.len()),
            (Code::NoProgress, self.stuck.len()),
            (Code::BrokenInvariant, self.broken.len()),
            (Code::Starvation, self.starving.len()),
        ];
        all.into_iter().filter(|&(_, count)| count > 0).map(|(code, _)| code).collect()
    }
}

/// A generated role is either in every round of a loop, or waits for a message right after it. So
/// a role that takes no more part in a run that cannot end is waiting.
fn starving(space: &Space, role: Role) -> Vec<usize> {
    let mut hopeless: BTreeSet<usize> = (0..space.states.len()).collect();
    loop {
        let has_hope = |&state: &usize| {
            matches!(space.place(state), Place::End)
                || space.moves[state].iter().any(|step| {
                    let takes_part =
                        space.message(state, step).is_some_and(|sent| sent.from == role || sent.to.contains(&role));
                    takes_part || !hopeless.contains(&step.next)
                })
        };
        let hopeful: Vec<usize> = hopeless.iter().copied().filter(has_hope).collect();
        if hopeful.is_empty() {
            return hopeless.into_iter().collect();
        }
        for state in hopeful {
            hopeless.remove(&state);
        }
    }
}
