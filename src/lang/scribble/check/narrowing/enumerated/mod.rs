//! Narrows a protocol whose values are few by listing its states, with no formulas.
//!
//! This is the same knowledge-based subset construction as in `beliefs`, but a belief is a plain set of states. There
//! are finitely many of those, so a role's construction always ends, in loops too. Its result is a [`Strategy`]: the
//! smallest automaton that reads what the role sees, and says what it holds back. That has one form only, so the search
//! for a fixed point can tell when nothing has changed.
//!
//! `encoding` puts the strategies onto the graph as guards, and `machine` makes a role's machine of its beliefs.

mod encoding;
mod machine;

pub use machine::infer;

use super::{MOST_SWEEPS, Registers};
use crate::engine::graph::minimise::{Draft, Machine};
use crate::engine::graph::{Search, reachable};
use crate::engine::prover::listing::{Budget, Listing, Move, Moves};
use crate::engine::solve::Solver;
use crate::lang::scribble::model::graph::{Edge, Graph};
use crate::lang::scribble::model::{ActionId, Protocol, RoleId};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;
use std::rc::Rc;

const BUDGET: Budget = Budget { steps: 20_000, evaluations: 3_000, outcomes: 32, work: 60_000 };
/// The total size of one role's beliefs.
const MOST_SITUATIONS: usize = 200_000;

/// A message as its two roles see it: its action, and the number of its payload.
type Sight = (ActionId, usize);

/// What a role does with one belief.
#[derive(Clone, Default, PartialEq)]
struct Stance {
    /// The sends that some run of the belief allows and another forbids, in order.
    withheld: Vec<Sight>,
    /// Whether that would be all of them. It is a fault, and checking goes on with none withheld.
    has_nothing_safe: bool,
    /// The next stance. After any other message, the role never holds back again.
    next: BTreeMap<Sight, usize>,
}

/// It starts with stance 0.
type Strategy = Vec<Stance>;

/// A listed state, and the stance of each role that is narrowed. `None` for one that never holds back again.
type Situation = (usize, SmallVec<[Option<usize>; 2]>);

struct Game<'a> {
    protocol: &'a Protocol,
    graph: &'a Graph,
    states: Listing,
    moves: Vec<Moves>,
    roles: &'a [RoleId],
    /// One for each of those roles.
    strategies: Vec<Strategy>,
}

/// The graph of the real runs. `None` if the values are too many, or no fixed point is found.
///
/// The graph must have no `par` and no fork, and each role must wait for the loops that it is not in.
pub fn narrow(
    protocol: &Protocol,
    graph: &Graph,
    roles: &[RoleId],
    registers: &mut Registers,
    solver: &mut Solver,
) -> Option<Graph> {
    let mut game = Game::new(protocol, graph, roles, solver)?;
    let mut stable_roles = 0;
    for player in (0..roles.len()).cycle().take(MOST_SWEEPS * roles.len()) {
        let earlier = std::mem::replace(&mut game.strategies[player], vec![Stance::default()]);
        game.strategies[player] = game.strategy_of(roles[player])?;
        stable_roles = if game.strategies[player] == earlier { stable_roles + 1 } else { 1 };
        if stable_roles == roles.len() {
            return Some(game.guarded_graph(registers));
        }
    }
    None
}

impl<'a> Game<'a> {
    /// No role holds anything back yet. `None` if the values are too many.
    fn new(protocol: &'a Protocol, graph: &'a Graph, roles: &'a [RoleId], solver: &mut Solver) -> Option<Game<'a>> {
        let system = Rc::new(graph.system_without_invariants(protocol));
        if system.transitions.iter().any(|transition| transition.guard.has_sequences()) {
            return None;
        }
        let mut states = Listing::new(system.clone(), system.with_goals(&[]).live_variables(), BUDGET);
        let moves = states.finish(|_| true, solver).filter(|_| states.has_every_payload)?;
        Some(Game { protocol, graph, states, moves, roles, strategies: vec![vec![Stance::default()]; roles.len()] })
    }

    fn start(&self) -> Situation {
        (0, smallvec![Some(0); self.roles.len()])
    }

    fn edge(&self, step: Move) -> &Edge {
        &self.graph.edges[step.transition]
    }

    fn edges_at(&self, state: usize) -> &[Edge] {
        self.graph.edges_from(self.states.location(state))
    }

    fn sight(&self, step: Move, role: RoleId) -> Option<Sight> {
        let action = self.edge(step).action().filter(|&action| self.protocol.actions[action].involves(role))?;
        Some((action, step.payload))
    }

    /// The situation after a move. `None` if its sender holds it back.
    fn after(&self, (_, stances): &Situation, (step, state): (Move, usize)) -> Option<Situation> {
        let mut stances = stances.clone();
        for ((&role, strategy), stance) in self.roles.iter().zip(&self.strategies).zip(&mut stances) {
            if let (Some(sight), Some(number)) = (self.sight(step, role), *stance) {
                if strategy[number].withheld.binary_search(&sight).is_ok() {
                    return None;
                }
                *stance = strategy[number].next.get(&sight).copied();
            }
        }
        Some((state, stances))
    }

    fn successors(&self, situation: &Situation) -> Vec<(Move, Situation)> {
        self.moves[situation.0].iter().filter_map(|&way| Some((way.0, self.after(situation, way)?))).collect()
    }

    /// The situations in which the role next acts, in order.
    fn belief(&self, role: RoleId, starts: Vec<Situation>) -> Vec<Situation> {
        self.acting(role, self.closure(role, starts))
    }

    /// The situations that moves which the role does not see lead to, in order.
    fn closure(&self, role: RoleId, starts: Vec<Situation>) -> Vec<Situation> {
        let mut closure = reachable(starts, |situation| {
            let successors = self.successors(situation).into_iter();
            successors.filter(|&(step, _)| self.sight(step, role).is_none()).map(|(_, next)| next)
        });
        closure.sort_unstable();
        closure
    }

    fn acting(&self, role: RoleId, mut situations: Vec<Situation>) -> Vec<Situation> {
        situations.retain(|(state, _)| self.edges_at(*state).iter().any(|edge| edge.involves(self.protocol, role)));
        situations
    }

    /// What the role holds back with a belief. It has no next stances yet.
    fn stance(&self, role: RoleId, belief: &[Situation]) -> Stance {
        let is_own = |edge: &Edge| edge.sender(self.protocol) == Some(role);
        let mut offers = Vec::new();
        for state in belief.iter().map(|(state, _)| *state).dedup() {
            let own = self.moves[state].iter().filter(|(step, _)| is_own(self.edge(*step)));
            let allowed: FxHashSet<Sight> = own.filter_map(|(step, _)| self.sight(*step, role)).collect();
            // Where another role can also open a branch, the guards say whose turn it is.
            if !allowed.is_empty() || self.edges_at(state).iter().all(is_own) {
                offers.push((self.edges_at(state), allowed));
            }
        }
        // A node that lacks the message altogether is a conflict for `structure` to report, and narrows nothing.
        let is_unsafe = |sight: &Sight| {
            let offers_it = |edges: &[Edge]| edges.iter().any(|edge| edge.action() == Some(sight.0));
            offers.iter().any(|(edges, allowed)| !allowed.contains(sight) && offers_it(edges))
        };
        let sends = offers.iter().flat_map(|(_, allowed)| allowed).copied().sorted().dedup();
        let (withheld, safe): (Vec<_>, Vec<_>) = sends.partition(is_unsafe);
        match safe.is_empty() {
            true => Stance { has_nothing_safe: !withheld.is_empty(), ..Stance::default() },
            false => Stance { withheld, ..Stance::default() },
        }
    }

    /// The role's strategy, given those of the others. Its own must hold nothing back meanwhile.
    fn strategy_of(&self, role: RoleId) -> Option<Strategy> {
        let mut beliefs = Search::new([self.belief(role, vec![self.start()])]);
        let mut strategy = Strategy::new();
        let mut size = 0;
        while let Some((_, belief)) = beliefs.pop() {
            let mut stance = self.stance(role, &belief);
            let mut arrivals: BTreeMap<Sight, Vec<Situation>> = BTreeMap::new();
            for (step, next) in belief.iter().flat_map(|situation| self.successors(situation)) {
                if let Some(sight) = self.sight(step, role).filter(|sight| !stance.withheld.contains(sight)) {
                    arrivals.entry(sight).or_default().push(next);
                }
            }
            for (sight, starts) in arrivals {
                let next = self.belief(role, starts);
                size += next.len() + 1;
                stance.next.insert(sight, beliefs.push((), next));
            }
            strategy.push(stance);
            if size > MOST_SITUATIONS {
                return None;
            }
        }
        Some(smallest(&strategy))
    }
}

/// The one smallest strategy that holds back the same.
fn smallest(strategy: &Strategy) -> Strategy {
    let steps = strategy.iter().enumerate().flat_map(|(from, stance)| stance.next.values().map(move |&to| (to, from)));
    let earlier = steps.into_group_map();
    let cautious = strategy.iter().positions(|stance| stance.has_nothing_safe || !stance.withheld.is_empty());
    let matters: FxHashSet<usize> =
        reachable(cautious, |stance| earlier.get(stance).into_iter().flatten().copied()).into_iter().collect();
    // A send that is withheld is a move that leads nowhere else, with a label of its own.
    let draft = |(number, stance): (usize, &Stance)| {
        let next = stance.next.iter().filter(|(_, to)| matters.contains(to)).map(|(&sight, &to)| ((sight, false), to));
        let withheld = stance.withheld.iter().map(|&sight| ((sight, true), number));
        Draft { is_final: stance.has_nothing_safe, moves: next.chain(withheld).collect() }
    };
    let machine = Machine::minimal(&strategy.iter().enumerate().map(draft).collect_vec());
    let stance = |(_, has_nothing_safe)| Stance { has_nothing_safe, ..Stance::default() };
    let mut smallest = machine.states().map(stance).collect_vec();
    for (from, &(sight, is_withheld), to) in machine.edges() {
        if is_withheld {
            smallest[from].withheld.push(sight);
        } else {
            smallest[from].next.insert(sight, to);
        }
    }
    smallest
}
