//! Works out what each sender may really send, which gives a protocol its one meaning.
//!
//! ```text
//! choice at A { l() from A to B; @[x > 0] m(x: Int) from C to B; }
//! or          { r() from A to B;          m(x: Int) from C to B; }
//! ```
//!
//! C is not told the branch, so it keeps to `x > 0` in both. That *narrows* the second `m`. The condition is a *guard*
//! in this module. It goes onto the edge as the `safe` term of its command, and every tool reads the graph that has it.
//!
//! "Send only what you know to be allowed" is a *knowledge-based program* (Fagin, Halpern, Moses and Vardi, "Reasoning
//! About Knowledge", 1995). Its meaning is a fixed point: what a role knows depends on the runs, and the runs depend on
//! what the other roles hold back. So the roles are narrowed in turn until none of their guards changes.
//!
//! If no fixed point is found, the real runs lie between two graphs. Leaving guards off can only add runs, which gives
//! an over-approximation. Guards that are worked out on too many runs can only be too strict, which gives an
//! under-approximation. `behaviour` checks both.
//!
//! | module | what it works out |
//! |---|---|
//! | `beliefs` | The runs that one role thinks possible after each message. |
//! | `image` | How such a set of runs changes along edges. |
//! | `registers` | Variables for the payloads that a role has to remember. |
//! | `safety` | The guard of each send, given a belief. |
//! | `guards` | The graph with those guards on it. |
//! | `conditions` | The same guards, for a role's machine. |
//! | `enumerated` | All of this at once, for a loop whose values are few. |

mod beliefs;
mod conditions;
mod enumerated;
mod guards;
mod image;
mod registers;
mod safety;

pub use beliefs::Depth;
pub use registers::Registers;

use super::behaviour::PassInputs;
use super::knowledge::Uncertainty;
use super::knowledge::perspective::Perspective;
use super::{Checker, Findings, Prepared};
use crate::base::limits::Exceeded;
use crate::engine::solve::Solver;
use crate::lang::scribble::model::RoleId;
use crate::lang::scribble::model::graph::{Edge, EdgeId, Graph, Passage};
use beliefs::{Method, Observer};
use guards::Guards;
use itertools::Itertools;
use safety::Goal;

/// The search for a fixed point gives up after narrowing each role this many times.
const MOST_SWEEPS: usize = 6;

/// A choice at which some payload that the assertion allows may be unsafe to send.
pub struct Risk {
    pub role: RoleId,
    /// One of the choice's edges.
    pub edge: EdgeId,
}

/// Two graphs that the real runs lie between.
pub struct Approximation {
    /// It has all the real runs, and perhaps others.
    pub over: Graph,
    /// It has only real runs.
    pub under: Graph,
}

impl Checker<'_> {
    /// The choices that may need narrowing, by role. Most protocols have none, and then mean just what they say.
    pub fn risks(&mut self) -> Result<Vec<Risk>, Exceeded> {
        let mut risks = Vec::new();
        if !self.is_constrained {
            return Ok(risks);
        }
        for role in self.active_roles() {
            let mut perspective = self.perspective(role)?;
            for choice in self.risky_choices(&mut perspective) {
                risks.push(Risk { role, edge: choice.edges[0] });
            }
            self.perspectives.insert(role, perspective);
        }
        Ok(risks)
    }

    fn risky_choices(&mut self, perspective: &mut Perspective) -> Vec<Uncertainty> {
        let Perspective { view, product, uncertainties, .. } = perspective;
        // The self-composition follows paths, so it assumes that a hidden loop was left. A role that does not wait for
        // that loop cannot assume it, and so its proofs do not count.
        let may_bypass_a_loop = !uncertainties.is_empty() && self.may_bypass_a_loop(view.role);
        let mut risky = Vec::new();
        for choice in uncertainties.iter() {
            // An assertion that reads an unseen variable is about to be reported and dropped.
            let mut messages = choice.edges.iter().flat_map(|&edge| self.graph.edges[edge].messages());
            if !self.settings.infer_knowledge && messages.any(|message| self.scope.unseen.contains_key(&message)) {
                continue;
            }
            let mut actions = choice.actions().into_iter();
            if may_bypass_a_loop || actions.any(|action| self.may_be_unsafe(view, product, choice, action)) {
                risky.push(choice.clone());
            }
        }
        risky
    }
}

fn roles_at_risk(risks: &[Risk]) -> Vec<RoleId> {
    risks.iter().map(|risk| risk.role).dedup().collect()
}

impl Prepared {
    /// The graph of the real runs, or `None` if no fixed point is found.
    pub fn narrow_exactly(
        &self,
        written: &Graph,
        risks: &[Risk],
        given: PassInputs,
        solver: &mut Solver,
    ) -> Result<Option<Graph>, Exceeded> {
        let registers = &mut self.meanings.registers.borrow_mut();
        let roles = roles_at_risk(risks);
        if self.suits_enumeration(written, &roles, given, solver)
            && let Some(graph) = enumerated::narrow(&self.protocol, written, &roles, registers, solver)
        {
            return Ok(Some(graph));
        }
        Narrower { prepared: self, given, solver, registers, depth: Depth::Full }.fixed_point(written, &roles)
    }

    /// Without a loop, formulas always settle, and they make shorter guards than tables do.
    fn suits_enumeration(&self, written: &Graph, roles: &[RoleId], given: PassInputs, solver: &mut Solver) -> bool {
        let mut unreported = Findings::default();
        let checker = self.checker(written, given, solver, &mut unreported);
        written.edges.iter().any(Edge::closes_loop)
            && !self.protocol.has_parallel()
            && !written.edges.iter().any(|edge| matches!(edge.passage, Passage::Parting { .. }))
            && !roles.iter().any(|&role| checker.may_bypass_a_loop(role))
    }

    /// For when [`Prepared::narrow_exactly`] finds no fixed point.
    pub fn approximate(
        &self,
        written: &Graph,
        risks: &[Risk],
        depth: Depth,
        given: PassInputs,
        solver: &mut Solver,
    ) -> Result<Approximation, Exceeded> {
        let roles = roles_at_risk(risks);
        // With several roles, a guard that is exact for the graph as written need not be exact for the real runs.
        let goal = if roles.len() == 1 { Goal::ExactWherePossible } else { Goal::Conservative };
        let mut narrower = Narrower { prepared: self, given, solver, registers: &mut Registers::default(), depth };
        let mut conservative = written.clone();
        for role in roles {
            // With no role narrowed, more runs are indistinguishable, so these guards can only be too strict.
            let unguarded = guards::relaxed(conservative.clone(), |_| true);
            conservative = narrower.add_approximate_guards(&unguarded, &conservative, role, goal)?;
        }

        // Guards that are too strict may leave a role with nothing to send when it really has something.
        let mut under = guards::without_suspected_faults(conservative.clone());
        // The first registers are in use in the graph, and must keep their values.
        let mut narrower = Narrower { registers: &mut Registers::default(), ..narrower };
        for role in guards::roles_with_suspected_faults(&self.protocol, &conservative) {
            // With the other roles conservative, fewer runs are indistinguishable, so a fault that remains is real.
            let unguarded = guards::relaxed(under.clone(), |edge| edge.sender(&self.protocol) == Some(role));
            under = narrower.add_approximate_guards(&unguarded, &under, role, Goal::DefiniteFaults)?;
        }
        Ok(Approximation { over: guards::relaxed(conservative, Edge::is_approximate), under })
    }
}

/// What stays the same while one role after another is narrowed.
struct Narrower<'a> {
    prepared: &'a Prepared,
    given: PassInputs<'a>,
    solver: &'a mut Solver,
    registers: &'a mut Registers,
    depth: Depth,
}

impl Narrower<'_> {
    fn fixed_point(&mut self, written: &Graph, roles: &[RoleId]) -> Result<Option<Graph>, Exceeded> {
        let protocol = &self.prepared.protocol;
        let mut graph = written.clone();
        // How many roles in a row have guards that are exact, given the present guards of all the others.
        let mut stable_roles = 0;
        for &role in roles.iter().cycle().take(MOST_SWEEPS * roles.len()) {
            let unguarded = guards::remove(protocol, graph.clone(), role, self.registers);
            let Some(guards) = self.guards(&unguarded, role, Goal::Exact)? else { break };
            let narrowed = guards.apply(protocol, &unguarded, self.solver)?;
            stable_roles = if guards::are_equivalent(&graph, &narrowed, self.solver) { stable_roles + 1 } else { 1 };
            graph = narrowed;
            if stable_roles == roles.len() {
                return Ok(Some(graph));
            }
        }
        Ok(None)
    }

    /// Works out the role's guards on the graph `basis`, and puts them on `target`, which has the same edges.
    fn add_approximate_guards(
        &mut self,
        basis: &Graph,
        target: &Graph,
        role: RoleId,
        goal: Goal,
    ) -> Result<Graph, Exceeded> {
        let guards = self.guards(basis, role, goal)?.expect("only an exact answer can be missing");
        guards.apply(&self.prepared.protocol, target, self.solver)
    }

    /// The role's guards, by the cheapest method that meets the goal.
    fn guards(&mut self, graph: &Graph, role: RoleId, goal: Goal) -> Result<Option<Guards>, Exceeded> {
        let mut unreported = Findings::default();
        let mut checker = self.prepared.checker(graph, self.given, self.solver, &mut unreported);
        let mut perspective = checker.perspective(role)?;
        let risky = checker.risky_choices(&mut perspective);
        let mut observer =
            Observer::new(&mut checker, &perspective.view, &mut perspective.known_values, &risky, self.registers);
        observer.depth = self.depth;
        // Any method meets an approximate goal, so that goal gets the most precise one.
        let methods = if goal == Goal::Exact { &Method::ALL[..] } else { &[Method::FullHistory] };
        let explore =
            |&method: &Method| observer.explore(method, goal, |observer, belief| observer.guards(belief, goal));
        Ok(methods.iter().find_map(explore))
    }
}
