//! Explicit-state search of all the roles' machines together, as communicating finite-state machines
//! (Brand and Zafiropulo, "On Communicating Finite-State Machines", 1983).
//!
//! It is needed only where the conditions on single roles do not apply: a choice that several roles can
//! open, or blocks of a `par` that share channels.
//!
//! ```text
//! par { x() from C to B; a() from A to B; } and { y() from A to B; b() from C to B; }
//! ```
//!
//! A can send `a` first and C can send `b` first. B wants `x` or `y`, and both are stuck behind those.
//!
//! Channels are unbounded, so the search has horizons. A configuration beyond one is left unexplored and is
//! assumed to serve every role. So each fault that is found has a real run (values aside), and the answer
//! is "no fault" only if nothing was left unexplored.

use super::paths::{Conformance, Explanation};
use crate::base::limits::{CHANNEL_LENGTH, Exceeded, SEARCH_STATES};
use crate::engine::graph::{Search, reachable};
use crate::lang::scribble::check::knowledge::indistinguishable::Verdict;
use crate::lang::scribble::model::graph::Graph;
use crate::lang::scribble::model::view::{Move, View, Viewer};
use crate::lang::scribble::model::{ActionId, Protocol, RoleId, Verb};
use index_vec::IndexVec;
use itertools::Itertools;

/// How many steps the roles may be ahead of the slowest. Short channels do not bound this, since two roles can go
/// round a loop for ever while a third stands still. It leaves room for six full channels.
const LONGEST_LEAD: usize = 6 * CHANNEL_LENGTH;

/// A sender and a receiver.
type Channel = (RoleId, RoleId);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Configuration {
    states: IndexVec<RoleId, usize>,
    /// Sorted by channel, then oldest first.
    in_transit: Vec<ActionId>,
    explanations: Vec<Explanation>,
}

/// One role's half of an action: its send or its receive.
pub type RoleStep = (RoleId, ActionId);

pub enum Fault {
    /// The last step fits no path of the protocol together with the others.
    OffPath,
    Waits(RoleId),
    Unread(ActionId),
}

pub struct Machines<'a> {
    protocol: &'a Protocol,
    graph: &'a Graph,
    views: IndexVec<RoleId, View>,
    idle: IndexVec<RoleId, Vec<usize>>,
    conformance: Option<Conformance<'a>>,
}

/// The part of the product that a search has built. Configurations go by their numbers in the search.
struct Explored {
    search: Search<Configuration, RoleStep>,
    transitions: Vec<(usize, RoleStep, usize)>,
    /// The configurations whose successors were not followed.
    frontier: Vec<usize>,
}

impl<'a> Machines<'a> {
    /// Without `has_rivals`, the roles are already known to stay within one path.
    pub fn new(protocol: &'a Protocol, graph: &'a Graph, has_rivals: bool) -> Result<Machines<'a>, Exceeded> {
        let viewer = Viewer::new(protocol, graph);
        let views: IndexVec<RoleId, View> = protocol.roles.indices().map(|role| viewer.view(role)).try_collect()?;
        let idle = views.iter().map(|view| view.idle_states(protocol)).collect();
        let conformance = has_rivals.then(|| Conformance::new(protocol, graph));
        Ok(Machines { protocol, graph, views, idle, conformance })
    }

    fn channel(&self, action: ActionId) -> Channel {
        (self.protocol.actions[action].from, self.protocol.actions[action].to)
    }

    /// The index in `in_transit` of the channel's oldest message.
    fn head(&self, now: &Configuration, channel: Channel) -> Option<usize> {
        now.in_transit.iter().position(|&action| self.channel(action) == channel)
    }

    /// A request for a connection travels like a message, and blocks its sender until it is accepted.
    fn is_connecting(&self, now: &Configuration, role: RoleId) -> bool {
        let mut in_transit = now.in_transit.iter().map(|&action| &self.protocol.actions[action]);
        in_transit.any(|action| action.verb == Verb::Connect && action.from == role)
    }

    /// `None` for a receive whose message is not at the head of its channel.
    fn after(&self, now: &Configuration, role: RoleId, step: &Move) -> Option<Configuration> {
        let action = &self.protocol.actions[step.action];
        let channel = self.channel(step.action);
        let mut in_transit = now.in_transit.clone();
        match action.verb {
            Verb::Disconnect | Verb::Pick => {}
            _ if action.from == role => {
                let tail = in_transit.partition_point(|&other| self.channel(other) <= channel);
                in_transit.insert(tail, step.action);
            }
            _ => {
                let head = self.head(now, channel).filter(|&head| in_transit[head] == step.action)?;
                in_transit.remove(head);
            }
        }
        let mut states = now.states.clone();
        states[role] = step.target;
        let explanations = self.conformance.as_ref().map(|paths| paths.after(&now.explanations, role, step.action));
        Some(Configuration { states, in_transit, explanations: explanations.unwrap_or_default() })
    }

    fn successors(&self, now: &Configuration) -> Vec<(RoleStep, Configuration)> {
        let mut successors = Vec::new();
        for (role, view) in self.views.iter_enumerated().filter(|&(role, _)| !self.is_connecting(now, role)) {
            for step in &view.states[now.states[role]].moves {
                successors.extend(self.after(now, role, step).map(|next| ((role, step.action), next)));
            }
        }
        successors
    }

    fn may_have_finished(&self, role: RoleId, state: usize) -> bool {
        self.views[role].finished(self.protocol, self.graph, state).next().is_some()
    }

    fn is_waiting(&self, now: &Configuration, role: RoleId) -> bool {
        let state = now.states[role];
        !self.idle[role].contains(&state) && !self.may_have_finished(role, state)
    }

    /// Whether the last step is a send by a role that, for all it knew, might have finished.
    pub fn ends_with_send_after_unclear_end(&self, run: &[RoleStep]) -> bool {
        let Some((&(role, last), earlier)) = run.split_last() else { return false };
        let mut steps_of_role = earlier.iter().filter(|(actor, _)| *actor == role);
        let state = steps_of_role.try_fold(0, |state, &(_, action)| self.views[role].after(state, action));
        self.protocol.actions[last].is_started_by(role)
            && state.is_some_and(|state| self.may_have_finished(role, state))
    }

    fn is_beyond_horizon(&self, now: &Configuration) -> bool {
        let mut channels = now.in_transit.chunk_by(|&left, &right| self.channel(left) == self.channel(right));
        channels.any(|queue| queue.len() > CHANNEL_LENGTH)
            || now.explanations.iter().any(|explanation| explanation.lead() > LONGEST_LEAD)
    }

    /// The shortest run to a fault. A run that leaves the protocol counts only if it `is_wanted`, and is otherwise
    /// left unexplored. Unknown if something was left unexplored and no fault was found.
    pub fn search(&self, mut is_wanted: impl FnMut(&[RoleStep]) -> bool) -> Verdict<(Fault, Vec<RoleStep>)> {
        let mut search = Search::new([Configuration {
            states: self.views.iter().map(|_| 0).collect(),
            in_transit: Vec::new(),
            explanations: self.conformance.as_ref().map(Conformance::initial).unwrap_or_default(),
        }]);
        let mut transitions = Vec::new();
        let mut frontier = Vec::new();
        while let Some((number, now)) = search.pop() {
            let is_off_path = self.conformance.is_some() && now.explanations.is_empty();
            if is_off_path && is_wanted(&search.path(number)) {
                return Verdict::Fault((Fault::OffPath, search.path(number)));
            }
            if is_off_path || self.is_beyond_horizon(&now) || search.count() > SEARCH_STATES {
                frontier.push(number);
                continue;
            }
            for (step, next) in self.successors(&now) {
                transitions.push((number, step, search.push(step, next)));
            }
        }
        let explored = Explored { search, transitions, frontier };
        match self.starvation(&explored) {
            Some((number, fault)) => Verdict::Fault((fault, explored.search.path(number))),
            None if explored.frontier.is_empty() => Verdict::Fine,
            None => Verdict::Unknown,
        }
    }

    /// The first configuration from which a waiting role never moves, or a channel is never read.
    fn starvation(&self, explored: &Explored) -> Option<(usize, Fault)> {
        let search = &explored.search;
        let mut predecessors = vec![Vec::new(); search.count()];
        for &(from, _, to) in &explored.transitions {
            predecessors[to].push(from);
        }
        // The configurations that lead neither to a step that `serves` nor to the frontier.
        let never_served = |serves: &dyn Fn(RoleStep) -> bool| {
            let serving = explored.transitions.iter().filter(|(_, step, _)| serves(*step));
            let goals = serving.map(|&(from, ..)| from).chain(explored.frontier.iter().copied());
            let mut is_served = vec![false; search.count()];
            for number in reachable(goals, |&number| predecessors[number].iter().copied()) {
                is_served[number] = true;
            }
            is_served.into_iter().positions(|is_served| !is_served)
        };
        let mut faults = Vec::new();
        for role in self.protocol.roles.indices() {
            let mut stuck = never_served(&|(actor, _)| actor == role);
            let waiting = stuck.find(|&number| self.is_waiting(search.state(number), role));
            faults.extend(waiting.map(|number| (number, Fault::Waits(role))));
        }
        for channel in self.protocol.actions.indices().map(|action| self.channel(action)).unique() {
            let mut stuck = never_served(&|(actor, action)| actor == channel.1 && self.channel(action) == channel);
            faults.extend(stuck.find_map(|number| {
                let now = search.state(number);
                Some((number, Fault::Unread(now.in_transit[self.head(now, channel)?])))
            }));
        }
        faults.into_iter().min_by_key(|(number, _)| *number)
    }
}
