//! Finds payloads for a run of the product of all roles, whose search ignores values.
//!
//! The roles may have parted ways, so each must meet the assertions on some path of its own. A sender and its receiver
//! share the variables of a payload.

use super::runs::done_by;
use crate::base::diagnostic::Event;
use crate::base::limits::deeper;
use crate::engine::logic::{Term, Value, Variable};
use crate::engine::prover::system::System;
use crate::engine::solve::{Effort, Outcome, Solver};
use crate::lang::scribble::check::structure::product::RoleStep;
use crate::lang::scribble::model::events::{bare_event, message_event};
use crate::lang::scribble::model::graph::{EdgeId, Graph, NodeId};
use crate::lang::scribble::model::{ActionId, Protocol, RoleId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// No further path is added to a condition of this size.
const LARGE_CONDITION: u32 = 2_000;

/// For each message of a run, an edge that sends it and variables for its payload.
/// A message goes by its action and the number of identical ones before it.
type Payloads = FxHashMap<(ActionId, usize), (EdgeId, Vec<Variable>)>;

/// The paths on which one role does just its actions of the run.
struct Paths<'a> {
    protocol: &'a Protocol,
    graph: &'a Graph,
    system: &'a System,
    role: RoleId,
    actions: &'a [ActionId],
    payloads: &'a mut Payloads,
    /// The answers of [`Paths::condition`]. One that is being worked out is false, so no path goes round a hidden loop.
    conditions: FxHashMap<(NodeId, usize), Term>,
}

impl Paths<'_> {
    /// What must hold at the node for some path from it to have the actions from number `done` on.
    fn condition(&mut self, node: NodeId, done: usize) -> Term {
        let Some(&next) = self.actions.get(done) else { return Term::truth(true) };
        if let Some(known) = self.conditions.get(&(node, done)) {
            return known.clone();
        }
        let mut condition = Term::truth(false);
        self.conditions.insert((node, done), condition.clone());
        for (id, to) in self.graph.steps(node) {
            let is_own = self.graph.edges[id].involves(self.protocol, self.role);
            if (is_own && self.graph.edges[id].action() != Some(next)) || condition.size() > LARGE_CONDITION {
                continue;
            }
            let after = deeper(|| self.condition(to, done + usize::from(is_own)));
            if after.is_false() {
                continue;
            }
            let transition = &self.system.transitions[id];
            let mut sent = transition.chosen.iter().map(|slot| Variable::fresh(slot.sort())).collect_vec();
            if is_own {
                let earlier = self.actions[..done].iter().filter(|&&action| action == next).count();
                sent = self.payloads.entry((next, earlier)).or_insert((id, sent)).1.clone();
            }
            let renaming = transition.chosen.iter().copied().zip(sent.into_iter().map(Variable::term)).collect_vec();
            condition = condition.or(&transition.leading_to(&after).with(&renaming));
        }
        self.conditions.insert((node, done), condition.clone());
        condition
    }
}

/// The sends of the run, if there are payloads that make it real.
pub fn events_with_values(
    protocol: &Protocol,
    graph: &Graph,
    run: &[RoleStep],
    solver: &mut Solver,
) -> Option<Vec<Event>> {
    let system = &graph.system(protocol);
    let mut payloads = Payloads::default();
    let of_role = |(role, actions): (RoleId, Vec<ActionId>)| {
        let (actions, payloads) = (&actions, &mut payloads);
        Paths { protocol, graph, system, role, actions, payloads, conditions: FxHashMap::default() }.condition(0, 0)
    };
    let condition = Term::all(run.iter().copied().into_group_map().into_iter().sorted().map(of_role));
    let Outcome::Model(model) = solver.model(&condition, Effort::USUAL) else { return None };
    let mut occurrences: FxHashMap<RoleStep, usize> = FxHashMap::default();
    let mut events = Vec::new();
    for &(role, action) in run.iter().filter(|&&(role, action)| protocol.actions[action].is_started_by(role)) {
        let earlier = occurrences.entry((role, action)).or_default();
        let (edge, slots) = &payloads[&(action, *earlier)];
        *earlier += 1;
        let values: Vec<Value> = slots.iter().map(|&slot| model.get(slot)).collect();
        let event = match graph.edges[*edge].messages().next() {
            Some(message) => message_event(protocol, message, &values),
            None => bare_event(protocol, action),
        };
        events.push(done_by(event, &protocol.roles[role], protocol.actions[action].verb));
    }
    Some(events)
}
