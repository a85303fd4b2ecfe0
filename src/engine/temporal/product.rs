//! The product of a model with a Büchi automaton, and its emptiness check (Vardi and Wolper, "An Automata-Theoretic
//! Approach to Automatic Program Verification", 1986).
//!
//! A run of the model satisfies the formula exactly if the product has a matching run that meets each acceptance
//! condition again and again. Such a run ends up in one strongly connected component, so it is enough to look for
//! a component in which each condition is met by some arc. For `G !q`, that is a cycle on which `q` never holds.
//!
//! A strong condition binds only a run that requests it again and again. If a component requests one and never meets it,
//! the arcs that request it are dropped and the rest is searched again (Emerson and Lei, "Modalities for Model Checking", 1987).

use super::Undecided;
use super::automaton::{Automaton, Missed};
use crate::base::limits::{Exceeded, TRANSITIONS, afforded};
use crate::engine::graph::{cycles, shortest_path};
use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ops::Range;
use std::time::Instant;

/// A state of the model and one of the automaton.
pub type Pair = (u32, u32);

#[derive(Clone, Copy)]
pub struct Arc {
    pub from: u32,
    pub to: u32,
    /// The model's own number for the step.
    pub step: u32,
    pub missed: Missed,
}

/// Nodes are numbered breadth first, the starts before all others.
pub struct Product {
    pub nodes: IndexSet<Pair, FxBuildHasher>,
    pub arcs: Vec<Arc>,
    first_arc: Vec<u32>,
    strong: Missed,
    /// For each arc, the strong conditions that it requests. Empty if there are none.
    requested: Vec<Missed>,
}

impl Product {
    /// `steps` adds each step of a pair to the list: its number, its target and what it misses.
    pub fn new(
        starts: impl Iterator<Item = u32>,
        deadline: Instant,
        mut steps: impl FnMut(Pair, &mut Vec<(u32, Pair, Missed)>) -> Result<(), Exceeded>,
    ) -> Result<Product, Undecided> {
        let nodes = starts.map(|start| (start, Automaton::START)).collect();
        let mut product = Product { nodes, arcs: Vec::new(), first_arc: vec![0], strong: 0, requested: Vec::new() };
        let mut found = Vec::new();
        while let Some(&pair) = product.nodes.get_index(product.first_arc.len() - 1) {
            let from = product.first_arc.len() as u32 - 1;
            if (from + 1).is_multiple_of(1_024) {
                Undecided::unless_before(deadline)?;
            }
            steps(pair, &mut found)?;
            for (step, target, missed) in found.drain(..) {
                product.arcs.push(Arc { from, to: product.nodes.insert_full(target).0 as u32, step, missed });
            }
            Exceeded::unless_within(
                product.arcs.len(),
                afforded(TRANSITIONS),
                "transitions of a model beside its formula",
            )?;
            product.first_arc.push(product.arcs.len() as u32);
        }
        Ok(product)
    }

    pub fn leaving(&self, node: usize) -> Range<usize> {
        self.first_arc[node] as usize..self.first_arc[node + 1] as usize
    }

    /// Makes these conditions strong. `requested` gives those that a step of the model requests.
    pub fn make_strong(&mut self, strong: Missed, requested: impl Fn(u32) -> Missed) {
        self.strong = strong;
        self.requested = self.arcs.iter().map(|arc| requested(arc.step)).collect();
    }

    /// Among the kept arcs, those of each strongly connected part that meets every condition, in order.
    pub fn accepting(&self, is_kept: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let mut accepting = Vec::new();
        let mut parts = self.parts(is_kept);
        // All the parts that are left are searched together, so there are no more rounds than strong conditions.
        while !parts.is_empty() {
            let mut left = FixedBitSet::new();
            for arcs in parts {
                let missed = self.missed_by(&arcs);
                let is_unanswered = |arc: usize| missed != 0 && self.requested[arc] & missed != 0;
                if missed & !self.strong != 0 {
                    continue;
                } else if arcs.iter().any(|&arc| is_unanswered(arc)) {
                    left.extend(arcs.into_iter().filter(|&arc| !is_unanswered(arc)));
                } else {
                    accepting.push(arcs);
                }
            }
            parts = if left.is_clear() { Vec::new() } else { self.parts(|arc| left.contains(arc)) };
        }
        accepting
    }

    /// The kept arcs within each strongly connected part.
    fn parts(&self, is_kept: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let kept = |node: usize| self.leaving(node).filter(|&arc| is_kept(arc));
        let parts = cycles(self.nodes.len(), |node| kept(node).map(|arc| self.arcs[arc].to as usize));
        let mut part_of = vec![u32::MAX; self.nodes.len()];
        let inner = |(number, nodes): (u32, Vec<usize>)| {
            nodes.iter().for_each(|&node| part_of[node] = number);
            nodes.into_iter().flat_map(kept).filter(|&arc| part_of[self.arcs[arc].to as usize] == number).collect()
        };
        (0..).zip(parts).map(inner).collect()
    }

    fn missed_by(&self, arcs: &[usize]) -> Missed {
        arcs.iter().fold(Missed::MAX, |missed, &arc| missed & self.arcs[arc].missed)
    }

    /// For each node, whether it leads to one of these.
    pub fn leading_to(&self, targets: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut arrivals: Vec<(u32, u32)> = self.arcs.iter().map(|arc| (arc.to, arc.from)).collect();
        arrivals.sort_unstable();
        let mut leads = vec![false; self.nodes.len()];
        let mut pending = targets.collect::<Vec<_>>();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut leads[node], true) {
                let incoming = arrivals[arrivals.partition_point(|&(to, _)| (to as usize) < node)..].iter();
                pending.extend(incoming.take_while(|&&(to, _)| to as usize == node).map(|&(_, from)| from as usize));
            }
        }
        leads
    }

    /// The arcs of a shortest way from one node to another, along kept arcs.
    pub fn way(&self, from: u32, is_kept: impl Fn(usize) -> bool, is_end: impl Fn(u32) -> bool) -> Vec<usize> {
        let steps =
            |&node: &u32| self.leaving(node as usize).filter(|&arc| is_kept(arc)).map(|arc| (arc, self.arcs[arc].to));
        shortest_path(from, steps, |&node| is_end(node)).expect("the nodes are connected").0
    }

    /// A short accepted cycle within a part, from a node of it, after these first arcs.
    pub fn round(&self, part: &[usize], start: u32, mut arcs: Vec<usize>) -> Vec<usize> {
        let is_inner = |arc| part.binary_search(&arc).is_ok();
        let end = |arcs: &[usize]| arcs.last().map_or(start, |&arc| self.arcs[arc].to);
        // The part never requests the strong conditions that it never meets.
        let wanted = !self.missed_by(part);
        while let missed @ 1.. = self.missed_by(&arcs) & wanted {
            // With no arc yet, every bit is missing, and the best arcs are those that miss fewest.
            let gain = |arc: usize| (missed & !self.arcs[arc].missed).count_ones();
            let mut useful: FxHashMap<u32, usize> = FxHashMap::default();
            for &arc in part.iter().filter(|&&arc| gain(arc) > 0) {
                let best = useful.entry(self.arcs[arc].from).or_insert(arc);
                let rank = |arc: usize| (gain(arc), self.arcs[arc].to == start);
                *best = if rank(arc) > rank(*best) { arc } else { *best };
            }
            arcs.extend(self.way(end(&arcs), is_inner, |node| useful.contains_key(&node)));
            arcs.push(useful[&end(&arcs)]);
        }
        arcs.extend(self.way(end(&arcs), is_inner, |node| node == start));
        arcs
    }
}
