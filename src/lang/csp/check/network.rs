//! Compiles a process to a network of the refinement engine.
//!
//! Parallel operators, hiding and renaming stay for as long as their operands run, so they are
//! compiled to rules. Whatever is below them is a component, which is explored alone. In
//! `(P || Q) \ {b}` the components are P and Q. The rules come from the same functions that give
//! these operators their meaning in the operational semantics.

use super::component::{Explorer, WORK_FOR_A_STATE};
use super::fragment::{Fragment, Step};
use super::nesting::Subnetworks;
use crate::base::limits::COMPONENT_STATES;
use crate::engine::refine::{Event, Network, Rule, UNEXPLORED};
use crate::lang::csp::model::composition::Offer;
use crate::lang::csp::model::show::FINISH;
use crate::lang::csp::model::state::State;
use crate::lang::csp::model::{NodeId, Program};
use indexmap::IndexSet;

/// Most components are far smaller. A larger one is often a counter, which the solver does better.
const FIRST_COMPONENT_STATES: usize = 3_000;
/// A component as small as this is not worth nesting, which would take more bits and more rules.
const UNNESTED_STATES: usize = 64;
/// Subnetworks within subnetworks. Recursion through a parallel operator can nest without end.
const NESTING_DEPTH: usize = 128;
/// For all the components of a nested network together.
const NESTING_WORK: usize = COMPONENT_STATES * WORK_FOR_A_STATE;

#[derive(Clone, Copy, Debug)]
pub struct Strategy {
    /// The states of one component that are explored.
    most_states: usize,
    /// If given, a parallel composition within a component becomes a subnetwork, with this much work for them all.
    nesting_work: Option<usize>,
}

impl Strategy {
    pub const TINY_FLAT: Strategy = Strategy { most_states: 2 * UNNESTED_STATES, nesting_work: None };
    pub const BRIEFLY_NESTED: Strategy =
        Strategy { nesting_work: Some(FIRST_COMPONENT_STATES * WORK_FOR_A_STATE), ..Strategy::SMALL_NESTED };
    pub const SMALL_FLAT: Strategy = Strategy { most_states: FIRST_COMPONENT_STATES, nesting_work: None };
    pub const SMALL_NESTED: Strategy =
        Strategy { most_states: FIRST_COMPONENT_STATES, nesting_work: Some(NESTING_WORK) };
    pub const MEDIUM_FLAT: Strategy = Strategy { most_states: 8 * FIRST_COMPONENT_STATES, nesting_work: None };
    pub const LARGE_FLAT: Strategy = Strategy { most_states: COMPONENT_STATES, nesting_work: None };
    pub const LARGE_NESTED: Strategy = Strategy { most_states: COMPONENT_STATES, nesting_work: Some(NESTING_WORK) };
}

/// The name of each event, shared by the networks that are compared.
pub struct EventNames(IndexSet<String>);

impl Default for EventNames {
    /// The engine gives termination the number 0.
    fn default() -> EventNames {
        EventNames([FINISH.to_owned()].into_iter().collect())
    }
}

impl EventNames {
    pub fn name(&self, event: Event) -> String {
        self.0[event as usize].clone()
    }

    pub fn all(&self) -> impl Iterator<Item = (Event, &String)> {
        (0..).zip(&self.0)
    }

    fn number(&mut self, name: String) -> Event {
        self.0.insert_full(name).0 as Event
    }
}

pub struct CompiledProcess {
    pub network: Network,
    /// For each state of each component, the process that it stands for.
    states: Vec<Vec<State>>,
    /// Whether some component was cut short that nesting might complete.
    pub can_nest: bool,
}

impl CompiledProcess {
    /// `None` if a component takes an input from an infinite set, or the nesting passes its limits.
    pub fn new(program: &Program, process: NodeId, strategy: Strategy, names: &mut EventNames) -> Option<Self> {
        // With no free variable, a process has exactly one way to start.
        let (_, start) = program.start(process, &Vec::new()).pop()?;
        let mut fragment = Compiler { program, strategy, depth: 0, work: 0 }.split(&[start])?;
        let can_nest = fragment.components.iter().any(|component| component.can_nest(program));
        let mut rules = Vec::new();
        for Offer { label, target: Step { participants, assignments }, .. } in fragment.offers {
            let event = program.label_text(&label).map(|name| names.number(name));
            rules.push(Rule { event, participants, assignments });
        }
        let (components, states): (Vec<_>, Vec<_>) =
            fragment.components.into_iter().map(|component| component.into_lts(program)).unzip();
        log::debug!("{strategy:?} gives {} components and {} rules", components.len(), rules.len());
        let network = Network::new(components, rules, fragment.starts.pop()?);
        Some(CompiledProcess { network, states, can_nest })
    }

    /// Whether every state of every component was explored.
    pub fn is_complete(&self) -> bool {
        !self.network.may_reach(UNEXPLORED)
    }

    /// The process that each component stands for, given the numbers of their states.
    pub fn processes(&self, component_states: &[usize]) -> Vec<State> {
        self.states.iter().zip(component_states).map(|(states, &number)| states[number].clone()).collect()
    }
}

struct Compiler<'a> {
    program: &'a Program,
    strategy: Strategy,
    /// The number of hosts around the part that is being compiled.
    depth: usize,
    work: usize,
}

impl Compiler<'_> {
    /// Compiles a part that can start in any of these states. An operator that they all have on top becomes rules.
    fn split(&mut self, starts: &[State]) -> Option<Fragment> {
        match starts[0] {
            State::Under(node, _) if let Some(inner) = operands_under(node, starts) => {
                Some(self.split(&inner)?.under(self.program, node))
            }
            State::Pair(node, _)
                if self.program.is_parallel(node)
                    && let Some((lefts, rights)) = operands_beside(node, starts) =>
            {
                let left = self.split(&lefts)?;
                let both = left.beside(self.split(&rights)?, self.program, node);
                self.spend(both.offers.len())?;
                Some(both)
            }
            _ if self.strategy.nesting_work.is_some() => self.host(starts),
            _ => {
                let component = self.explorer(self.strategy.most_states).explore(starts)?;
                Some(Subnetworks::default().with_host(component, self.program))
            }
        }
    }

    /// Compiles a component, with a subnetwork for each parallel composition that starts within it.
    fn host(&mut self, starts: &[State]) -> Option<Fragment> {
        let program = self.program;
        let mut subnetworks = Subnetworks::default();
        let unnested = self.explorer(UNNESTED_STATES).explore(starts)?;
        self.spend(unnested.work)?;
        if unnested.is_complete() {
            return Some(subnetworks.with_host(unnested, program));
        }
        if self.depth == NESTING_DEPTH {
            return None;
        }
        // The host decides how its subnetworks start, and their labels decide what the host can do.
        // Both only grow, and the second round is usually the last.
        loop {
            let explorer = Explorer { subnetworks: Some(&mut subnetworks), ..self.explorer(self.strategy.most_states) };
            let host = explorer.explore(starts)?;
            self.spend(host.work)?;
            self.depth += 1;
            let has_new_label = subnetworks.compile(program, |starts| self.split(starts));
            self.depth -= 1;
            if !has_new_label? {
                return Some(subnetworks.with_host(host, program));
            }
        }
    }

    fn explorer(&self, most_states: usize) -> Explorer<'_> {
        Explorer { program: self.program, most_states, can_be_idle: self.depth > 0, subnetworks: None }
    }

    /// `None` if nesting has taken too much work.
    fn spend(&mut self, work: usize) -> Option<()> {
        self.work += work;
        self.strategy.nesting_work.is_none_or(|most| self.work <= most).then_some(())
    }
}

/// The operand of each state, if all have the hiding or renaming at this node on top.
fn operands_under(node: NodeId, states: &[State]) -> Option<Vec<State>> {
    let operand = |state: &State| match state {
        State::Under(top, inner) if *top == node => Some(State::clone(inner)),
        _ => None,
    };
    states.iter().map(operand).collect()
}

/// The left and the right operands, if all the states have the binary operator at this node on top.
fn operands_beside(node: NodeId, states: &[State]) -> Option<(Vec<State>, Vec<State>)> {
    let operands = |state: &State| match state {
        State::Pair(top, sides) if *top == node => Some((sides.0.clone(), sides.1.clone())),
        _ => None,
    };
    states.iter().map(operands).collect()
}
