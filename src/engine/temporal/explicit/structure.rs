//! A Kripke structure in compressed sparse rows, with the agents whose compliance removes each edge.

use crate::engine::temporal::formula::Coalition;
use fixedbitset::FixedBitSet;
use std::cell::OnceCell;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
}

/// The number of an edge, and its source.
type Incoming = (u32, u32);

/// Fairness constraints that edges meet, and not states. Each has the bit of its place among a question's justice atoms.
pub struct EdgeFairness {
    /// The constraints that bind only a run which requests them again and again.
    pub strong: u64,
    /// For each edge, the strong constraints that it requests.
    pub requested: Vec<u64>,
    /// For each edge, the constraints that it does not meet.
    pub unmet: Vec<u64>,
}

impl EdgeFairness {
    pub fn new(edges: usize) -> EdgeFairness {
        EdgeFairness { strong: 0, requested: vec![0; edges], unmet: vec![0; edges] }
    }
}

pub struct Structure {
    pub fairness: Option<EdgeFairness>,
    pub edges: Vec<Edge>,
    pub initial: FixedBitSet,
    first_edge: Vec<u32>,
    /// Each edge that a norm forbids, in order, with its owners.
    forbidden: Vec<(u32, Coalition)>,
    /// For each state that can be left with no move, in order, the edge that is then taken. It is the state's last.
    halts: Vec<u32>,
    /// The agents that own some forbidden edge.
    pub concerned: Coalition,
    incoming: OnceCell<(Vec<u32>, Vec<Incoming>)>,
}

impl Default for Structure {
    fn default() -> Structure {
        Structure {
            fairness: None,
            edges: Vec::new(),
            initial: FixedBitSet::new(),
            first_edge: vec![0],
            forbidden: Vec::new(),
            halts: Vec::new(),
            concerned: 0,
            incoming: OnceCell::new(),
        }
    }
}

impl Structure {
    /// Adds the next state, with the target of each move and the owners for whom it is forbidden.
    /// With no move left, a run goes on to `halt`.
    pub fn add_state(&mut self, is_initial: bool, moves: impl IntoIterator<Item = (u32, Coalition)>, halt: u32) {
        let from = self.states() as u32;
        let mut can_halt = true;
        self.initial.grow(from as usize + 1);
        self.initial.set(from as usize, is_initial);
        for (to, owners) in moves {
            self.forbidden.extend((owners != 0).then_some((self.edges.len() as u32, owners)));
            self.concerned |= owners;
            can_halt = can_halt && owners != 0;
            self.edges.push(Edge { from, to });
        }
        if can_halt {
            self.halts.push(self.edges.len() as u32);
            self.edges.push(Edge { from, to: halt });
        }
        self.first_edge.push(self.edges.len() as u32);
    }

    pub fn states(&self) -> usize {
        self.first_edge.len() - 1
    }

    pub fn leaving(&self, state: usize) -> Range<usize> {
        self.first_edge[state] as usize..self.first_edge[state + 1] as usize
    }

    pub fn entering(&self, state: usize) -> &[Incoming] {
        let (first, edges) = self.incoming.get_or_init(|| {
            // A counting sort of the edges by their targets.
            let mut first = vec![0; self.states() + 1];
            let mut edges = vec![(0, 0); self.edges.len()];
            self.edges.iter().for_each(|edge| first[edge.to as usize] += 1);
            (0..self.states()).for_each(|state| first[state + 1] += first[state]);
            for (number, edge) in self.edges.iter().enumerate() {
                first[edge.to as usize] -= 1;
                edges[first[edge.to as usize] as usize] = (number as u32, edge.from);
            }
            (first, edges)
        });
        &edges[first[state] as usize..first[state + 1] as usize]
    }

    pub fn is_halt(&self, edge: u32) -> bool {
        self.halts.binary_search(&edge).is_ok()
    }

    /// The moves that are left when a coalition complies.
    pub fn permitted(&self, complying: Coalition) -> FixedBitSet {
        let mut permitted = FixedBitSet::with_capacity(self.edges.len());
        permitted.insert_range(..);
        let removed = self.forbidden.iter().filter(|(_, owners)| owners & complying != 0).map(|(edge, _)| edge);
        removed.chain(&self.halts).for_each(|&edge| permitted.remove(edge as usize));
        permitted
    }

    /// The halting edges of the states that have none of these moves.
    pub fn halting<'a>(&'a self, permitted: &'a FixedBitSet) -> impl Iterator<Item = usize> + 'a {
        let halts = self.halts.iter().map(|&edge| edge as usize);
        halts.filter(|&edge| !permitted.contains_any_in_range(self.leaving(self.edges[edge].from as usize)))
    }
}
