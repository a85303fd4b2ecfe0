//! The condition on each send of a role's machine, where its own assertions do not say it.
//!
//! ```text
//! size(n: Int) from A to C;
//! choice at A { @[n > 0] some() from A to B; full() from C to B; }
//! or          { @[n <= 0] none() from A to B; empty() from C to B; }
//! ```
//!
//! `full` has no assertion, yet C may send it only if `n > 0`. The conditions come from the same
//! construction of beliefs as narrowing, run on the graph in which all other roles are narrowed.

use super::beliefs::{Belief, Method, Observer};
use super::guards::{Guard, Guards};
use super::safety::Goal;
use super::{enumerated, guards};
use crate::engine::logic::{Term, Variable};
use crate::engine::solve::Solver;
use crate::engine::temporal::Undecided;
use crate::lang::scribble::check::behaviour::PassInputs;
use crate::lang::scribble::check::knowledge::Uncertainty;
use crate::lang::scribble::check::knowledge::known_values::KnownValues;
use crate::lang::scribble::check::{Findings, Prepared};
use crate::lang::scribble::model::RoleId;
use crate::lang::scribble::model::command::payload;
use crate::lang::scribble::model::graph::{EdgeId, Graph};
use crate::lang::scribble::model::machine::{Inferred, Way, machine_view};
use crate::lang::scribble::model::view::{Move, View, Viewer};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// What a state of the view allows, and no run with a given belief does.
#[derive(Default)]
struct RuledOut {
    finishing: bool,
    /// The first edge of each move.
    receives: Vec<EdgeId>,
}

impl Prepared {
    /// The role's states, split by what it believes, on the graph of real runs. With `tells_ends`, a state in which it
    /// may either finish or receive is split too.
    pub fn infer_conditions(
        &self,
        real_runs: &Graph,
        role: RoleId,
        tells_ends: bool,
        given: PassInputs,
        solver: &mut Solver,
    ) -> Result<(Graph, View, Inferred), Undecided> {
        let registers = &mut *self.meanings.registers.borrow_mut();
        let graph = guards::remove(&self.protocol, real_runs.clone(), role, registers);
        let mut unreported = Findings::default();
        let view = machine_view(&self.protocol, &graph, &Viewer::new(&self.protocol, &graph), role, solver)?;
        let mut checker = self.checker(&graph, given, solver, &mut unreported);
        let mut known_values = KnownValues::new(&self.protocol, &graph, role);
        let choices = checker.uncertain_sends(&view, &mut known_values);
        let mut observer = Observer::new(&mut checker, &view, &mut known_values, &choices, registers);
        observer.tracks_ends = true;
        let may_finish = |&state: &usize| view.finished(&self.protocol, &graph, state).next().is_some();
        let open_ends = view.states.iter().positions(|state| tells_ends && !state.moves.is_empty());
        let open_ends: FxHashSet<usize> = open_ends.filter(may_finish).collect();
        observer.attend_to(open_ends.iter().copied());
        // A machine has no variable for a flag.
        let explored = Method::ALL.into_iter().filter(|&method| method != Method::Tables).find_map(|method| {
            let mut conditions = Vec::new();
            let mut ruled_out = Vec::new();
            let guards = observer.explore(method, Goal::Exact, |observer, belief| {
                let (safe, inferred) = observer.conditions(belief)?;
                conditions.push(inferred);
                let is_open_end = open_ends.contains(&belief.state);
                ruled_out.push(if is_open_end { observer.ruled_out(belief) } else { RuledOut::default() });
                Some(safe.into_iter().map(|(edge, safe)| (edge, Guard { safe, ..Guard::default() })).collect())
            })?;
            Some(inferred(&view, guards, &conditions, &ruled_out))
        });
        drop(checker);
        let listed = || {
            let is_listable = !self.protocol.has_races() && self.suits_enumeration(&graph, &[role], given, solver);
            is_listable.then(|| enumerated::infer(&self.protocol, &graph, &view, solver))?
        };
        let Some(inferred) = explored.or_else(listed) else {
            let name = &self.protocol.roles[role];
            return Err(Undecided::Because(format!("it is not known what {name} can work out from what it has seen")));
        };
        Ok((graph, view, inferred))
    }
}

/// The last two have an entry for each belief.
fn inferred(view: &View, guards: Guards, conditions: &[ByEdge], ruled_out: &[RuledOut]) -> Inferred {
    let mut ways = FxHashMap::default();
    for (belief, &state) in guards.states.iter().enumerate() {
        let firsts = view.states[state].moves.iter().map(|step| step.edges[0]);
        for edge in firsts.filter(|edge| !ruled_out[belief].receives.contains(edge)) {
            let way = Way { condition: conditions[belief].get(&edge).cloned(), next: guards.next[&(belief, edge)] };
            ways.insert((belief, edge), vec![way]);
        }
    }
    let never_finishes = ruled_out.iter().map(|ruled_out| ruled_out.finishing).collect();
    let stores = guards.on_edges.into_iter().map(|(taken, guard)| (taken, guard.stores)).collect();
    Inferred { states: guards.states, never_finishes, ways, stores }
}

type ByEdge = FxHashMap<EdgeId, Term>;

impl Observer<'_, '_> {
    /// What is safe on each edge; and that again, where the assertions as written say something else.
    fn conditions(&mut self, belief: &Belief) -> Option<(ByEdge, ByEdge)> {
        let mut safe = ByEdge::default();
        let mut inferred = ByEdge::default();
        let choices = self.risky.iter().filter(|choice| choice.state == belief.state).collect_vec();
        let sends = self.view.states[belief.state].moves.iter();
        let mut sends = sends.filter(|step| self.protocol.actions[step.action].from == self.view.role);
        let mut can_send = sends.any(|step| choices.iter().all(|choice| !choice.edges.contains(&step.edges[0])));
        let mut must_send = false;
        self.images.is_exact = belief.is_exact || choices.is_empty();
        for choice in choices {
            let action = choice.actions()[0];
            let is_safe = self.risk(belief, choice.offers.iter(), action).not();
            let domain = payload(&self.protocol.actions[action]).1;
            let offering = || choice.offers.iter().filter(|offer| !offer.allowed.is_empty());
            let is_due = Term::any(offering().map(|offer| self.formula_at(belief, offer.node).and(&offer.turn)));
            must_send = must_send || !self.images.solver.refutes(&is_due);
            can_send = can_send || !self.images.solver.refutes(&Term::all([domain, is_due, is_safe.clone()]));
            let steps = self.view.states[belief.state].moves.iter().filter(|step| step.action == action).collect_vec();
            for &step in &steps {
                safe.extend(step.edges.iter().map(|&edge| (edge, is_safe.clone())));
                if !self.is_as_written(belief, choice, step, &is_safe) {
                    let share = if steps.len() > 1 { self.share(belief, step) } else { Term::truth(true) };
                    inferred.insert(step.edges[0], is_safe.and(&share));
                }
            }
        }
        // A role that never has anything safe to send is at fault, and is drawn as it is written.
        let is_at_fault = must_send && !can_send;
        self.images.is_exact.then(|| if is_at_fault { Default::default() } else { (safe, inferred) })
    }

    fn ruled_out(&mut self, belief: &Belief) -> RuledOut {
        let finished = self.view.finished(self.protocol, self.graph, belief.state);
        let finishing = Term::any(finished.map(|node| self.formula_at(belief, node)));
        let mut ruled_out = RuledOut { finishing: self.images.solver.refutes(&finishing), receives: Vec::new() };
        for step in &self.view.states[belief.state].moves {
            if self.protocol.actions[step.action].from != self.view.role {
                let possible = self.taking(belief, step);
                ruled_out.receives.extend(Some(step.edges[0]).filter(|_| self.images.solver.refutes(&possible)));
            }
        }
        ruled_out
    }

    /// The values and payloads with which a run that has the belief makes the move.
    fn taking(&self, belief: &Belief, step: &Move) -> Term {
        let edges = step.edges.iter().map(|&edge| &self.graph.edges[edge]);
        Term::any(edges.map(|edge| self.formula_at(belief, edge.from).and(&edge.restriction())))
    }

    /// The payloads that go by this move, where identical messages have separate moves.
    fn share(&mut self, belief: &Belief, step: &Move) -> Term {
        let certain = self.certain(belief.state);
        let written = Term::any(step.edges.iter().map(|&edge| self.graph.edges[edge].restriction()));
        if self.unreadable(&written, &certain).is_empty() {
            return written;
        }
        let possible = self.taking(belief, step);
        let share = self.images.eliminate(&self.unreadable(&possible, &certain), &possible);
        self.images.solver.simplify(&share)
    }

    /// Whether the assertions at all the move's nodes, taken together, allow just what is safe.
    fn is_as_written(&mut self, belief: &Belief, choice: &Uncertainty, step: &Move, safe: &Term) -> bool {
        let certain = self.certain(belief.state);
        let by_node = Term::each_with(self.graph.allowed_at_each_node(&step.edges), &self.aliases(safe));
        let written = Term::all(by_node.iter().cloned());
        let domain = payload(&self.protocol.actions[step.action]).1;
        let differs = written.equals(&safe.and(&Term::any(by_node))).not();
        self.unreadable(&written, &certain).is_empty()
            && self.images.solver.refutes(&Term::all([self.is_due(belief, choice), domain, differs]))
    }

    /// The variables that the role's machine keeps equal to a register of the formula, each with that
    /// register. After `pay(price)` in one branch and `pay(final)` in another, both hold what was paid.
    fn aliases(&self, formula: &Term) -> Vec<(Variable, Term)> {
        let mut aliases = Vec::new();
        for register in formula.variables() {
            let Some((action, slot)) = self.registers.source(register) else { continue };
            let names_of_slot = |step: &Move| {
                let commands = step.edges.iter().flat_map(|&edge| &self.graph.edges[edge].command);
                let shown = commands.flat_map(|command| &command.shown).filter(|(_, other)| *other == slot);
                shown.map(|(variable, _)| *variable).sorted().dedup().collect_vec()
            };
            let moves = self.view.states.iter().flat_map(|state| &state.moves).filter(|step| step.action == action);
            let names = moves.map(names_of_slot).all_equal_value().unwrap_or_default();
            aliases.extend(names.into_iter().map(|variable| (variable, register.term())));
        }
        aliases
    }
}
