//! Chooses a stubborn set of rules in a state (Valmari, "Stubborn Sets for Reduced State Space Generation", 1989).
//!
//! A component *offers* a rule if it can do its action in that rule now. Take this graph on components and rules:
//!
//! - a component leads to each rule that it offers, and to each that assigns it a state;
//! - an enabled rule leads to all the components that it *moves*: its participants, and those that it assigns;
//! - a disabled rule leads to one participant that does not offer it.
//!
//! Take a part that no edge leaves. In any run, the first rule that moves a component of the part is offered by it
//! now or assigns it, so is in the part. It is also enabled now, or it would still be blocked by a component of the part.
//! The rules before it moved none of its components, so it can go first and the run ends in the same state. And a run that
//! moves no component of the part can still follow any enabled rule of the part. That makes those rules stubborn.
//!
//! The smallest choices are the strongly connected components that hold an enabled rule and lead to no other that
//! does. Tarjan's algorithm finds them, in time linear in the part of the graph that it enters.

use super::FINISH;
use super::network::{IndexedRule, Network, Offers};
use smallvec::SmallVec;
use std::cell::RefCell;

pub type RuleSet = SmallVec<[u32; 8]>;

/// The rules that a state may be reduced to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Any but those that finish. The set is also closed from each component that has a faulty or unexplored state.
    AnySteps,
    HiddenSteps,
}

pub struct Stubborn<'a> {
    network: &'a Network,
    scope: Scope,
    offers: Offers,
    /// For each component, the rules that assign it a state.
    assigners: Vec<Vec<u32>>,
}

impl<'a> Stubborn<'a> {
    /// `None` if there is nothing to gain.
    pub fn new(network: &'a Network, scope: Scope) -> Option<Self> {
        let is_futile = match scope {
            Scope::AnySteps => network.marked_components.len() == network.components.len(),
            Scope::HiddenSteps => !network.has_hidden_steps,
        };
        if is_futile {
            return None;
        }
        let is_in_scope = |rule: &IndexedRule| scope == Scope::HiddenSteps || rule.event != Some(FINISH);
        let mut assigners = vec![Vec::new(); network.components.len()];
        for (rule, number) in network.rules.iter().zip(0..).filter(|(rule, _)| is_in_scope(rule)) {
            rule.assignments.iter().for_each(|&(component, _)| assigners[component].push(number));
        }
        Some(Stubborn { network, scope, offers: network.offers(is_in_scope), assigners })
    }

    /// The enabled rules of a small stubborn set, or none if there is no such set in scope.
    /// The choice depends on the state alone.
    pub fn choose(&self, state: &[u64]) -> RuleSet {
        thread_local! {
            /// Is kept between states, so that a walk pays only for the nodes that it enters.
            static SCRATCH: RefCell<Scratch> = RefCell::default();
        }
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.reset(self.offers.len() + self.network.rules.len());
            Walk { stubborn: self, state, scratch, best: RuleSet::new() }.choose()
        })
    }
}

/// Any other low link is a position in `open`, counted from 1.
const UNSEEN: u32 = 0;
/// Of a closed node that leads to no enabled rule.
const INERT: u32 = u32::MAX;
/// Of a closed node that does.
const LIVE: u32 = u32::MAX - 1;

/// Components are the first nodes, and rules come after them.
#[derive(Default)]
struct Scratch {
    low_links: Vec<u32>,
    entered: Vec<usize>,
    /// The nodes whose strongly connected component is not complete.
    open: Vec<usize>,
    /// The enabled rules among them.
    open_enabled: Vec<u32>,
    all_enabled: Vec<u32>,
    path: Vec<Frame>,
    /// The successors that the nodes of the path have left.
    edges: Vec<usize>,
}

impl Scratch {
    fn reset(&mut self, nodes: usize) {
        self.entered.drain(..).for_each(|node| self.low_links[node] = UNSEEN);
        self.low_links.resize(nodes.max(self.low_links.len()), UNSEEN);
        self.open.clear();
        self.open_enabled.clear();
        self.all_enabled.clear();
        self.path.clear();
        self.edges.clear();
    }
}

struct Frame {
    node: usize,
    position: u32,
    first_edge: usize,
    first_enabled: usize,
    /// Whether it is known to lead to a closed node that is live.
    is_above_live: bool,
}

struct Walk<'a> {
    stubborn: &'a Stubborn<'a>,
    state: &'a [u64],
    scratch: &'a mut Scratch,
    best: RuleSet,
}

impl Walk<'_> {
    fn choose(mut self) -> RuleSet {
        if self.stubborn.scope == Scope::AnySteps {
            for &component in &self.stubborn.network.marked_components {
                self.walk_from(component);
            }
            if !self.scratch.all_enabled.is_empty() {
                return RuleSet::from_slice(&self.scratch.all_enabled);
            }
        }
        for component in 0..self.stubborn.offers.len() {
            self.walk_from(component);
            if self.best.len() == 1 {
                break;
            }
        }
        self.best
    }

    fn walk_from(&mut self, root: usize) {
        if self.scratch.low_links[root] == UNSEEN {
            self.enter(root);
        }
        while let Some(frame) = self.scratch.path.last_mut() {
            if self.scratch.edges.len() == frame.first_edge {
                self.leave();
                continue;
            }
            let next = self.scratch.edges.pop().expect("the node has an edge left");
            let low_links = &mut self.scratch.low_links;
            match low_links[next] {
                UNSEEN => self.enter(next),
                LIVE => frame.is_above_live = true,
                link => low_links[frame.node] = low_links[frame.node].min(link),
            }
        }
    }

    fn enter(&mut self, node: usize) {
        let Stubborn { network, offers, assigners, .. } = self.stubborn;
        let Scratch { low_links, entered, open, open_enabled, all_enabled, path, edges } = self.scratch;
        entered.push(node);
        open.push(node);
        let position = open.len() as u32;
        low_links[node] = position;
        let (first_edge, first_enabled) = (edges.len(), open_enabled.len());
        path.push(Frame { node, position, first_edge, first_enabled, is_above_live: false });
        let Some(rule) = node.checked_sub(offers.len()) else {
            let offered = &offers[node][network.components[node].field.read(self.state)];
            return edges.extend(offered.iter().chain(&assigners[node]).map(|&rule| offers.len() + rule as usize));
        };
        let IndexedRule { participants, assignments, .. } = &network.rules[rule];
        let blocker = participants.iter().find(|&&(component, action)| {
            let moves = &network.components[component].local(self.state).moves;
            moves.binary_search_by_key(&action, |&(action, _)| action).is_err()
        });
        if let Some(&(component, _)) = blocker {
            edges.push(component);
        } else {
            edges.extend(participants.iter().chain(assignments).map(|&(component, _)| component));
            open_enabled.push(rule as u32);
            all_enabled.push(rule as u32);
        }
    }

    fn leave(&mut self) {
        let Scratch { low_links, open, open_enabled, path, .. } = self.scratch;
        let frame = path.pop().expect("a node was entered");
        let mut is_live = frame.is_above_live;
        if low_links[frame.node] == frame.position {
            let enabled = &open_enabled[frame.first_enabled..];
            let is_hidden = |&rule: &u32| self.stubborn.network.rules[rule as usize].event.is_none();
            if !frame.is_above_live
                && !enabled.is_empty()
                && (self.best.is_empty() || enabled.len() < self.best.len())
                && (self.stubborn.scope == Scope::AnySteps || enabled.iter().all(is_hidden))
            {
                self.best = RuleSet::from_slice(enabled);
            }
            is_live |= !enabled.is_empty();
            open_enabled.truncate(frame.first_enabled);
            for member in open.drain(frame.position as usize - 1..) {
                low_links[member] = if is_live { LIVE } else { INERT };
            }
        }
        if let Some(parent) = path.last_mut() {
            parent.is_above_live |= is_live;
            low_links[parent.node] = low_links[parent.node].min(low_links[frame.node]);
        }
    }
}
