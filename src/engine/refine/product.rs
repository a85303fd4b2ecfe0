//! The synchronised product of a network's components, computed one state at a time.
//! This is the inner loop of every check.

use super::network::{IndexedRule, Network};
use super::{Action, Event, FINISH};
use crate::engine::graph::layered::{Marks, Space};

/// No step is possible, and some component is waiting.
pub const DEADLOCKED: Marks = 1;
/// No step is possible, and every component is at rest.
pub const STOPPED: Marks = 2;
/// Some component has had a run-time error.
pub const FAULTY: Marks = 4;
/// Some component's moves are unknown, so the state may have more steps than those given.
pub const UNEXPLORED: Marks = 8;

/// Among more moves than this, a binary search beats a scan.
const FEW_MOVES: usize = 8;

/// A network whose state fits `WORDS` words. A fixed size keeps states off the heap.
#[derive(Clone, Copy)]
pub struct Product<'a, const WORDS: usize>(pub &'a Network);

impl<const WORDS: usize> Product<'_, WORDS> {
    #[inline]
    pub fn has_finished(&self, state: &[u64; WORDS]) -> bool {
        self.0.finished.read(state) != 0
    }

    /// The events that a state offers, in order, or `None` if it is unstable. A state that can
    /// finish may refuse all else, so it counts as stable and as offering only that.
    pub(super) fn acceptance(&self, state: &[u64; WORDS]) -> Option<Vec<Event>> {
        let mut events = Vec::new();
        let mut is_stable = true;
        self.steps(state, |event, _| match event {
            Some(event) => events.push(event),
            None => is_stable = false,
        });
        if events.contains(&FINISH) {
            return Some(vec![FINISH]);
        }
        if !is_stable {
            return None;
        }
        events.sort_unstable();
        events.dedup();
        Some(events)
    }

    /// Visits each state in which all these components have done their actions too.
    #[inline]
    pub(super) fn follow(
        &self,
        followers: &[(usize, Action)],
        state: [u64; WORDS],
        visit: &mut impl FnMut([u64; WORDS]),
    ) {
        let Some((&(component, wanted), rest)) = followers.split_first() else { return visit(state) };
        let component = &self.0.components[component];
        let moves = &component.local(&state).moves;
        let first = if moves.len() > FEW_MOVES { moves.partition_point(|&(action, _)| action < wanted) } else { 0 };
        for &(action, target) in &moves[first..] {
            if action > wanted {
                break;
            }
            if action == wanted {
                let mut next = state;
                component.field.write(&mut next, target as usize);
                // Most rules have two participants, and this spares them a call that cannot be inlined.
                if rest.is_empty() { visit(next) } else { self.follow(rest, next, visit) }
            }
        }
    }

    /// The target of a rule that finishes or assigns, given the state after its participants have moved.
    #[cold]
    fn complete(&self, rule: &IndexedRule, moved: [u64; WORDS]) -> [u64; WORDS] {
        if rule.event != Some(FINISH) {
            return self.assign(&rule.assignments, moved);
        }
        let mut finished = [0; WORDS];
        self.0.finished.write(&mut finished, 1);
        finished
    }

    pub(super) fn assign(&self, assignments: &[(usize, u32)], mut state: [u64; WORDS]) -> [u64; WORDS] {
        for &(component, assigned) in assignments {
            self.0.components[component].field.write(&mut state, assigned as usize);
        }
        state
    }

    fn is_at_rest(&self, state: &[u64; WORDS]) -> bool {
        self.0.components.iter().all(|component| component.local(state).is_at_rest)
    }

    /// Whether some component is faulty or unexplored.
    #[inline]
    pub(super) fn component_marks(&self, state: &[u64; WORDS]) -> Marks {
        self.0.marked_components.iter().fold(0, |marks, &number| marks | self.0.components[number].local(state).marks)
    }

    /// Visits the event and target of each step, and tells whether there was one.
    #[inline]
    fn try_rules(&self, state: &[u64; WORDS], mut visit: impl FnMut(Option<Event>, [u64; WORDS])) -> bool {
        let mut can_move = false;
        for component in &self.0.components {
            for &(rule, target) in &component.local(state).leads {
                let rule = &self.0.rules[rule as usize];
                let mut next = *state;
                component.field.write(&mut next, target as usize);
                self.follow(rule.followers(), next, &mut |moved| {
                    can_move = true;
                    visit(rule.event, if rule.only_moves { moved } else { self.complete(rule, moved) });
                });
            }
        }
        can_move
    }
}

impl<const WORDS: usize> Space for Product<'_, WORDS> {
    type State = [u64; WORDS];

    fn initial(&self) -> [u64; WORDS] {
        self.assign(&self.0.start, [0; WORDS])
    }

    fn has_hidden_steps(&self) -> bool {
        self.0.has_hidden_steps
    }

    #[inline]
    fn steps(&self, state: &[u64; WORDS], mut visit: impl FnMut(Option<Event>, [u64; WORDS])) -> Marks {
        if self.has_finished(state) {
            return 0;
        }
        let can_move = match &self.0.step_table {
            Some(table) if WORDS == 1 => table.steps(state[0], |event, target| visit(event, [target; WORDS])),
            _ => self.try_rules(state, visit),
        };
        // A faulty or unexplored component has no moves, but that is no evidence of a deadlock.
        match self.component_marks(state) {
            0 if !can_move && self.is_at_rest(state) => STOPPED,
            0 if !can_move => DEADLOCKED,
            marks => marks,
        }
    }
}
