//! Works out what a role believes after each message that it sees.
//!
//! This is the *knowledge-based subset construction* (Reif, "The Complexity of Two-Player Games of Incomplete
//! Information", 1984), done symbolically. A *belief* belongs to a state of the role's view. For each node of the
//! state, it has a formula for the values that an indistinguishable run can have there.
//!
//! ```text
//! secret(x: Int) from A to B;
//! @[y > x] hint(y: Int) from B to C;
//! @[z > x] guess(z: Int) from C to A;
//! ```
//!
//! After `hint`, C believes `x < y`, where `y` is *certain* and `x` is *hidden*. So `z` is safe just if `z >= y`.
//! (An assertion may read a hidden variable only with `--infer-knowledge`.)
//!
//! Beside the protocol's variables, a belief may mention two kinds of *symbol*, which no step changes:
//!
//! - A *register* holds a payload that the role saw and no variable keeps. It becomes a new variable of the graph if a
//!   guard needs it.
//! - An *oracle* stands for a value that a guard cannot read. The belief is then what the role would believe if it were
//!   told that value, which has too few runs. With the oracle quantified away, it has too many. A guard is exact if
//!   both give the same guard, since the truth lies between them.
//!
//! Each belief is the image of the one before, under one move of the role and then all hidden steps. So by induction it
//! has every indistinguishable run. It has no others unless something was over-approximated, which clears `is_exact`.

mod tables;
mod widening;

use super::guards::{Guard, Guards};
use super::image::Images;
use super::registers::Registers;
use super::safety::Goal;
use crate::engine::graph::reachable;
use crate::engine::logic::{Term, Variable};
use crate::lang::scribble::check::Checker;
use crate::lang::scribble::check::knowledge::Uncertainty;
use crate::lang::scribble::check::knowledge::known_values::KnownValues;
use crate::lang::scribble::model::command::payload;
use crate::lang::scribble::model::graph::{EdgeId, Graph, NodeId};
use crate::lang::scribble::model::view::{Move, View};
use crate::lang::scribble::model::{ActionId, Protocol};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// How much more work the solver may do, each time that the construction comes to a new state.
const WORK_FOR_A_STATE: u64 = 200_000;

/// How much of the history a belief keeps. Keeping less ends sooner, but needs more oracles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Starts afresh wherever the role knows its node, with an oracle for each value that it does not know.
    /// This ends even if the other roles keep counters, and is exact unless those values matter.
    ResetAtKnownNodes,
    /// Starts afresh only with each round of a loop, and keeps the loop's invariants.
    ResetEachRound,
    /// Keeps all that the role can work out.
    FullHistory,
    /// The same, in a flag for each value that the role does not know. See `tables`.
    Tables,
}

impl Method {
    /// Cheapest first.
    pub const ALL: [Method; 4] =
        [Method::ResetAtKnownNodes, Method::ResetEachRound, Method::FullHistory, Method::Tables];
}

/// How far the construction follows a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// A role that comes to a state again believes nothing. That is quick, and enough to show most faults.
    FirstVisit,
    Full,
}

#[derive(Clone)]
pub struct Belief {
    pub state: usize,
    /// One for each of [`Observer::acting_nodes`].
    formulas: Vec<Term>,
    /// If not, it is an over-approximation.
    pub is_exact: bool,
}

/// The message that the role has just sent or received.
struct Observation {
    action: ActionId,
    /// Each slot, with a fresh symbol for its value.
    payload: Vec<(Variable, Variable)>,
    /// Each variable that was certain, with a fresh symbol for the value that it had before the message.
    remembered: Vec<(Variable, Variable)>,
}

/// Where a move of the role leads.
struct Successor {
    belief: usize,
    /// The assignments that keep the move's payload in registers.
    stores: Vec<(Variable, Term)>,
}

impl Successor {
    fn without_stores(belief: usize) -> Successor {
        Successor { belief, stores: Vec::new() }
    }
}

/// The construction for one role.
pub struct Observer<'a, 'graph> {
    pub protocol: &'a Protocol,
    pub graph: &'a Graph,
    pub view: &'a View,
    known_values: &'a mut KnownValues<'graph>,
    /// The choices whose safe payloads are wanted.
    pub risky: &'a [Uncertainty],
    /// Whether beliefs also cover the nodes at which the role has finished.
    pub tracks_ends: bool,
    pub depth: Depth,
    pub registers: &'a mut Registers,
    pub images: Images<'a>,
    /// The states from which one of those choices can be reached. Beliefs in other states do not matter.
    relevant_states: FxHashSet<usize>,
    /// The variables in the role's own messages. They may tell it something even when nothing reads them again.
    shown: Vec<Variable>,
    /// The answers of [`Observer::certain`].
    certain: FxHashMap<usize, Vec<Variable>>,
    method: Method,
    /// Those found so far. A belief's number is its index here.
    beliefs: Vec<Belief>,
    beliefs_by_state: FxHashMap<usize, Vec<usize>>,
    /// The belief that starts a round, by its state and the node that the round starts from.
    round_starts: FxHashMap<(usize, NodeId), usize>,
}

fn fresh_symbol(variable: Variable) -> Term {
    Variable::fresh(variable.sort()).term()
}

/// Says that each variable equals a fresh symbol, which goes on standing for its present value.
fn snapshot(variables: impl IntoIterator<Item = Variable>) -> Term {
    Term::all(variables.into_iter().map(|variable| variable.term().equals(&fresh_symbol(variable))))
}

/// The states of the view from which one of the targets can be reached.
fn states_leading_to(view: &View, targets: impl Iterator<Item = usize>) -> FxHashSet<usize> {
    let mut predecessors = vec![Vec::new(); view.states.len()];
    for (source, state) in view.states.iter().enumerate() {
        for step in &state.moves {
            predecessors[step.target].push(source);
        }
    }
    reachable(targets, |&state| predecessors[state].iter().copied()).into_iter().collect()
}

impl<'a, 'graph> Observer<'a, 'graph> {
    pub fn new(
        checker: &'a mut Checker<'graph>,
        view: &'a View,
        known_values: &'a mut KnownValues<'graph>,
        risky: &'a [Uncertainty],
        registers: &'a mut Registers,
    ) -> Self {
        let protocol = checker.protocol;
        let graph = checker.graph;
        let images = Images::new(protocol, graph, view.role, checker.prover.solver);
        let edges = view.states.iter().flat_map(|state| &state.moves).flat_map(|step| &step.edges);
        let commands = edges.flat_map(|&edge| &graph.edges[edge].command);
        let shown = commands.flat_map(|command| &command.shown).map(|(variable, _)| *variable);
        let shown = shown.filter(|&variable| images.is_variable(variable)).unique().collect();
        Observer {
            protocol,
            graph,
            view,
            known_values,
            risky,
            tracks_ends: false,
            depth: Depth::Full,
            registers,
            images,
            relevant_states: states_leading_to(view, risky.iter().map(|choice| choice.state)),
            shown,
            certain: FxHashMap::default(),
            method: Method::ResetAtKnownNodes,
            beliefs: Vec::new(),
            beliefs_by_state: FxHashMap::default(),
            round_starts: FxHashMap::default(),
        }
    }

    /// Makes the beliefs in these states matter too.
    pub fn attend_to(&mut self, states: impl Iterator<Item = usize>) {
        self.relevant_states.extend(states_leading_to(self.view, states));
    }

    /// Builds every belief, breadth first. `guards_of` returns the guard of each send that needs one under a belief,
    /// or `None` to give up.
    pub fn explore(
        &mut self,
        method: Method,
        goal: Goal,
        mut guards_of: impl FnMut(&mut Self, &Belief) -> Option<FxHashMap<EdgeId, Guard>>,
    ) -> Option<Guards> {
        self.method = method;
        self.beliefs.clear();
        self.beliefs_by_state.clear();
        self.round_starts.clear();
        self.renew_work_limit();
        self.images.may_drop_runs = goal == Goal::DefiniteFaults;
        self.images.is_exact = true;
        self.arrive(0, None, |_, _| vec![(0, Term::truth(true))]);
        let mut guards = Guards::new(self.view.role);
        // The list of beliefs is also the queue: following a move may add to its end.
        while let Some(belief) = self.beliefs.get(guards.states.len()).cloned() {
            let number = guards.states.len();
            guards.states.push(belief.state);
            log::trace!("belief {number} in state {}, exact {}: {:?}", belief.state, belief.is_exact, belief.formulas);
            let on_edges = guards_of(self, &belief)?;
            // The role knows that it kept to its own guards. But a guard that is not exact may forbid a payload which
            // the role does send, so the next belief must not assume it.
            let assumed = (goal == Goal::Exact).then_some(&on_edges);
            for step in &self.view.states[belief.state].moves {
                let successor = self.follow(&belief, step, assumed);
                for &edge in &step.edges {
                    guards.next.insert((number, edge), successor.belief);
                    // An edge that no run with this belief takes may have any guard.
                    if !self.formula_at(&belief, self.graph.edges[edge].from).is_false() {
                        let guard = on_edges.get(&edge).cloned().unwrap_or_default();
                        guards.on_edges.insert((number, edge), Guard { stores: successor.stores.clone(), ..guard });
                    }
                }
            }
        }
        log::debug!("narrowing by {method:?} for {goal:?}: {} beliefs", self.beliefs.len());
        Some(guards)
    }

    /// The values that the role thinks possible at one node of the belief's state.
    pub fn formula_at(&self, belief: &Belief, node: NodeId) -> Term {
        let index = self.acting_nodes(belief.state).binary_search(&node).expect("the role acts there");
        belief.formulas[index].clone()
    }

    /// The variables that have one value in all indistinguishable runs, so that a guard can read them.
    pub fn certain(&mut self, state: usize) -> Vec<Variable> {
        if let Some(known) = self.certain.get(&state) {
            return known.clone();
        }
        let nodes = self.acting_nodes(state);
        let live = nodes.iter().flat_map(|&node| &self.images.live[node]);
        let mut certain = live.chain(&self.shown).copied().unique().collect_vec();
        certain.retain(|&variable| nodes.iter().all(|&node| self.known_values.is_certain(self.view, node, variable)));
        self.certain.insert(state, certain.clone());
        certain
    }

    /// The variables of the formula that may differ between two indistinguishable runs.
    pub fn hidden_variables(&self, formula: &Term, certain: &[Variable]) -> Vec<Variable> {
        let variables = formula.variables().into_iter();
        variables.filter(|variable| self.images.is_variable(*variable) && !certain.contains(variable)).collect()
    }

    /// The formula with fresh copies of its hidden variables. In a query for satisfiability, it says that the formula
    /// holds in some run with the same symbols and certain variables.
    pub fn for_some_run(&self, formula: &Term, certain: &[Variable]) -> Term {
        let copies = self.hidden_variables(formula, certain).into_iter().map(|hidden| (hidden, fresh_symbol(hidden)));
        formula.with(&copies.collect_vec())
    }

    /// The nodes of the state at which the role sends or receives, or with `tracks_ends` finishes, in order.
    fn acting_nodes(&self, state: usize) -> Vec<NodeId> {
        if self.tracks_ends {
            return self.view.states[state].nodes.to_vec();
        }
        let edges = self.view.states[state].moves.iter().flat_map(|step| &step.edges);
        edges.map(|&edge| self.graph.edges[edge].from).sorted().dedup().collect()
    }

    /// Makes one move from a belief. The role is taken to keep to the `assumed` guards.
    fn follow(&mut self, belief: &Belief, step: &Move, assumed: Option<&FxHashMap<EdgeId, Guard>>) -> Successor {
        let graph = self.graph;
        let may_close_loop = step.target <= belief.state;
        if self.method == Method::ResetEachRound
            && may_close_loop
            && self.relevant_states.contains(&step.target)
            && let Ok(node) = step.edges.iter().map(|&edge| graph.edges[edge].to).all_equal_value()
        {
            return Successor::without_stores(self.round_start(step.target, node));
        }
        let (slots, _) = payload(&self.protocol.actions[step.action]);
        let payload = slots.into_iter().map(|slot| (slot, Variable::fresh(slot.sort()))).collect_vec();
        let renaming = payload.iter().map(|&(slot, symbol)| (slot, symbol.term())).collect_vec();
        let values = payload.iter().map(|(_, symbol)| symbol.term()).collect_vec();
        self.images.is_exact = belief.is_exact;
        // The move may overwrite the certain variables, but the role remembers their present values.
        let certain = self.certain(belief.state).into_iter();
        let remembered = certain.map(|variable| (variable, Variable::fresh(variable.sort()))).collect_vec();
        let unchanged = Term::all(remembered.iter().map(|(variable, symbol)| variable.term().equals(&symbol.term())));
        self.arrive(step.target, Some(Observation { action: step.action, payload, remembered }), |observer, kept| {
            let mut starts = Vec::new();
            for &id in &step.edges {
                let edge = &graph.edges[id];
                let guard = assumed.and_then(|guards| guards.get(&id));
                let is_safe = guard.map_or(Term::truth(true), |guard| guard.safe.with(&renaming));
                let before = Term::all([observer.formula_at(belief, edge.from), unchanged.clone(), is_safe]);
                starts.push((edge.to, observer.images.after_edge(&before, id, Some(&values), kept)));
            }
            starts
        })
    }

    /// Finds or adds the belief with which the role arrives in a state. `starts` returns the runs just after its last
    /// move, given the variables to keep. It is called only if that history is needed.
    fn arrive(
        &mut self,
        state: usize,
        observation: Option<Observation>,
        starts: impl FnOnce(&mut Self, &[Variable]) -> Vec<(NodeId, Term)>,
    ) -> Successor {
        let nodes = self.acting_nodes(state);
        let known = self.beliefs_by_state.get(&state).cloned().unwrap_or_default();
        let is_reset = self.method == Method::ResetAtKnownNodes && nodes.len() == 1;
        // Such a state has one belief, whatever came before.
        if is_reset || !self.relevant_states.contains(&state) {
            let number = known.first().copied().unwrap_or_else(|| {
                let belief = if is_reset { self.reset(state, nodes[0]) } else { self.unconstrained(state) };
                self.add(belief)
            });
            return Successor::without_stores(number);
        }
        if known.is_empty() {
            self.renew_work_limit();
        } else if self.images.is_exhausted() || self.depth == Depth::FirstVisit {
            return Successor::without_stores(self.find_or_add(self.unconstrained(state), &known));
        }
        let certain = self.certain(state);
        let starts = starts(self, &certain);
        let mut formulas = self.images.after_hidden_steps(starts, &nodes, &certain);
        if let (Method::Tables, Some(observation)) = (self.method, &observation) {
            return self
                .tabulated(state, &formulas, observation, &known)
                .unwrap_or_else(|| Successor::without_stores(self.find_or_add(self.unconstrained(state), &known)));
        }
        let is_exact = self.images.is_exact;
        // Generalising relies on knowing which observations no run has, and dropped runs may have had any.
        if !self.images.has_dropped_runs {
            formulas = self.generalised(formulas, &certain);
        }
        for formula in &mut formulas {
            *formula = self.images.solver.simplify(formula);
        }
        let stores = observation.map_or(Vec::new(), |observation| self.store_payload(&observation, &mut formulas));
        Successor { belief: self.find_or_add(Belief { state, formulas, is_exact }, &known), stores }
    }

    /// Replaces each symbol of the payload that the formulas still need by a register, and returns the assignments.
    fn store_payload(&mut self, observation: &Observation, formulas: &mut Vec<Term>) -> Vec<(Variable, Term)> {
        let in_use = formulas.iter().flat_map(Term::variables).collect_vec();
        let mut stores = Vec::new();
        for &(slot, symbol) in observation.payload.iter().filter(|(_, symbol)| in_use.contains(symbol)) {
            let register = self.registers.allocate(self.view.role, observation.action, slot, &in_use);
            *formulas = Term::each_with(std::mem::take(formulas), &[(symbol, register.term())]);
            stores.push((register, slot.term()));
        }
        stores
    }

    /// The belief that rules nothing out.
    fn unconstrained(&self, state: usize) -> Belief {
        Belief { state, formulas: vec![Term::truth(true); self.acting_nodes(state).len()], is_exact: false }
    }

    /// The belief at the only node of a state, with an oracle for each live value that the role does not know.
    fn reset(&mut self, state: usize, node: NodeId) -> Belief {
        let mut unknown =
            if self.relevant_states.contains(&state) { self.images.live[node].clone() } else { Vec::new() };
        unknown.retain(|&variable| !self.known_values.is_certain(self.view, node, variable));
        Belief { state, formulas: vec![snapshot(unknown)], is_exact: true }
    }

    /// The belief in a state, with an oracle for each live value at the node that the round starts from.
    fn round_start(&mut self, state: usize, node: NodeId) -> usize {
        if let Some(&known) = self.round_starts.get(&(state, node)) {
            return known;
        }
        let with_oracles = self.images.oracles_at(node);
        self.images.is_exact = true;
        let certain = self.certain(state);
        let formulas = self.images.after_hidden_steps(vec![(node, with_oracles)], &self.acting_nodes(state), &certain);
        let number = self.add(Belief { state, formulas, is_exact: self.images.is_exact });
        self.round_starts.insert((state, node), number);
        number
    }

    fn add(&mut self, belief: Belief) -> usize {
        let number = self.beliefs.len();
        self.beliefs_by_state.entry(belief.state).or_default().push(number);
        self.beliefs.push(belief);
        number
    }

    fn renew_work_limit(&mut self) {
        self.images.work_limit = self.images.solver.work() + WORK_FOR_A_STATE;
    }
}
