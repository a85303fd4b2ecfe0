//! A role's machine with one state for each listed belief, where formulas do not settle what it can work out.
//!
//! The role then keeps what it knows in its state. So one message may have several transitions, for different payloads:
//! after `report(x)`, it goes one way if `x = 0`, and another if `x = 1 || x = 2`.

use super::{Game, MOST_SITUATIONS, Situation};
use crate::engine::graph::Search;
use crate::engine::logic::{Term, Value, Variable};
use crate::engine::solve::Solver;
use crate::lang::scribble::model::Protocol;
use crate::lang::scribble::model::command::payload;
use crate::lang::scribble::model::graph::{EdgeId, Graph};
use crate::lang::scribble::model::machine::{Inferred, Way};
use crate::lang::scribble::model::view::View;
use indexmap::IndexSet;
use itertools::Itertools;
use std::collections::BTreeMap;

struct ListedBelief {
    state: usize,
    may_finish: bool,
    /// The next belief, by the first edge of a move and the number of a payload.
    next: BTreeMap<(EdgeId, usize), usize>,
}

/// The graph has the guards of all the other roles. `None` if the values are too many.
pub fn infer(protocol: &Protocol, graph: &Graph, view: &View, solver: &mut Solver) -> Option<Inferred> {
    let game = Game::new(protocol, graph, &[], solver)?;
    let beliefs = game.beliefs(view)?;
    let classes = classes(&beliefs);
    let mut inferred = Inferred::default();
    for (number, (belief, _)) in beliefs.iter().zip(&classes).unique_by(|(_, class)| **class).enumerate() {
        inferred.states.push(belief.state);
        inferred.never_finishes.push(!belief.may_finish);
        let by_way = belief.next.iter().into_group_map_by(|((edge, _), next)| (*edge, classes[**next]));
        for ((edge, next), taken) in by_way.into_iter().sorted() {
            let (slots, _) = payload(&protocol.actions[graph.edges[edge].action()?]);
            let payloads = taken.iter().map(|((_, payload), _)| &game.states.payloads[*payload]).sorted();
            let condition = (!slots.is_empty()).then(|| Term::any(payloads.map(|values| has_values(&slots, values))));
            inferred.ways.entry((number, edge)).or_default().push(Way { condition, next });
        }
    }
    Some(inferred)
}

fn has_values(slots: &[Variable], values: &[Value]) -> Term {
    Term::all(slots.iter().zip(values).map(|(slot, value)| slot.term().equals(&Term::constant(value.clone()))))
}

/// For each belief, a number that it shares with those that behave the same, by Moore's algorithm. The numbers come in
/// the order of their first beliefs.
fn classes(beliefs: &[ListedBelief]) -> Vec<usize> {
    let mut classes = vec![0; beliefs.len()];
    loop {
        let mut behaviours = IndexSet::new();
        let class_of = |belief: &ListedBelief| {
            let next = belief.next.iter().map(|(&taken, &next)| (taken, classes[next])).collect_vec();
            behaviours.insert_full((belief.state, belief.may_finish, next)).0
        };
        let finer = beliefs.iter().map(class_of).collect_vec();
        if finer == classes {
            return classes;
        }
        classes = finer;
    }
}

impl Game<'_> {
    fn beliefs(&self, view: &View) -> Option<Vec<ListedBelief>> {
        let mut search = Search::new([(0, self.closure(view.role, vec![self.start()]))]);
        let mut beliefs = Vec::new();
        let mut size = 0;
        while let Some((_, (state, situations))) = search.pop() {
            let finished = view.finished(self.protocol, self.graph, state).collect_vec();
            let may_finish = situations.iter().any(|(listed, _)| finished.contains(&self.states.location(*listed)));
            let withheld = self.stance(view.role, &self.acting(view.role, situations.clone())).withheld;
            let successors = situations.iter().flat_map(|situation| self.successors(situation)).collect_vec();
            let mut next = BTreeMap::new();
            for step in &view.states[state].moves {
                let mut arrivals: BTreeMap<usize, Vec<Situation>> = BTreeMap::new();
                for (taken, after) in successors.iter().filter(|(taken, _)| step.edges.contains(&taken.transition)) {
                    if !withheld.contains(&(step.action, taken.payload)) {
                        arrivals.entry(taken.payload).or_default().push(after.clone());
                    }
                }
                for (payload, starts) in arrivals {
                    let situations = self.closure(view.role, starts);
                    size += situations.len();
                    next.insert((step.edges[0], payload), search.push((), (step.target, situations)));
                }
            }
            beliefs.push(Some(ListedBelief { state, may_finish, next }).filter(|_| size <= MOST_SITUATIONS)?);
        }
        Some(beliefs)
    }
}
