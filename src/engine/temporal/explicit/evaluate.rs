//! The states that satisfy a formula, by the labelling algorithm (Clarke, Emerson and Sistla, "Automatic Verification
//! of Finite-State Concurrent Systems Using Temporal Logic Specifications", 1986).
//!
//! Subformulas are evaluated innermost first, each to a set of states. `E [p U q]` is a least fixpoint: start from
//! the states of `q`, and go backwards through those of `p`. `EG p` is a greatest one: start from the states of `p`,
//! and drop each that has no successor left. Each takes one pass over the edges. Any other path formula, and each
//! under fairness, goes through an automaton that reads its state subformulas as atoms.

use super::{DeadEnds, Labelled};
use crate::base::limits::deeper;
use crate::engine::temporal::Undecided;
use crate::engine::temporal::automaton::Automaton;
use crate::engine::temporal::formula::{Coalition, Formula, FormulaId, Formulas, Level};
use crate::engine::temporal::product::Product;
use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use std::rc::Rc;

const MOST_CACHED_BITS: usize = 1 << 31;
/// So many edges are visited whatever the clock says, so that a short run that was followed up to
/// the deadline is still judged.
const UNTIMED_WORK: usize = 100_000;

pub type States = Rc<FixedBitSet>;

/// Who complies. Where the two differ, a formula's states are a bound on those for each coalition in
/// between: fewer as `where_true` grows, and more as `where_false` does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct View {
    /// For paths whose existence helps the formula.
    pub where_true: Coalition,
    pub where_false: Coalition,
}

impl View {
    pub fn of(complying: Coalition) -> View {
        View { where_true: complying, where_false: complying }
    }

    /// A bound from above for each further coalition between the two.
    pub fn joined(self, least: Coalition, most: Coalition) -> View {
        View { where_true: self.where_true | least, where_false: self.where_false | most }
    }

    fn negated(self) -> View {
        View { where_true: self.where_false, where_false: self.where_true }
    }
}

/// The states for which an answer must be right.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Extent {
    Initial,
    All,
}

/// The path formulas of CTL, each operand with whether it must hold or fail.
pub enum Simple {
    Next(FormulaId, bool),
    Until(FormulaId, FormulaId),
    NotUntil(FormulaId, FormulaId),
}

pub struct Evaluator<'a> {
    pub model: Labelled<'a>,
    pub formulas: &'a Formulas,
    ends: DeadEnds,
    /// The formula `E TRUE`, if the witness of an `EX` or an `EU` may go on to a dead end, and not only along a fair run.
    pub or_dead_end: Option<FormulaId>,
    known: FxHashMap<(FormulaId, View, Extent), States>,
    latest_edges: Option<(View, States)>,
    /// The edges of the model, once for each subformula that was worked out.
    work: usize,
    /// The coalitions under which it mattered whether paths go on.
    pub endless_under: IndexSet<Coalition>,
}

pub fn complement(states: &FixedBitSet) -> FixedBitSet {
    let mut others = states.clone();
    others.toggle_range(..);
    others
}

impl<'a> Evaluator<'a> {
    pub fn new(model: Labelled<'a>, formulas: &'a Formulas, ends: DeadEnds) -> Evaluator<'a> {
        Evaluator {
            model,
            formulas,
            ends,
            or_dead_end: None,
            known: FxHashMap::default(),
            latest_edges: None,
            work: 0,
            endless_under: IndexSet::new(),
        }
    }

    pub fn nothing(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.model.structure.states())
    }

    pub fn first_failure(&mut self, id: FormulaId, view: View) -> Result<Option<usize>, Undecided> {
        Ok(self.model.structure.initial.difference(&*self.states(id, view, Extent::Initial)?).next())
    }

    pub fn states(&mut self, id: FormulaId, view: View, extent: Extent) -> Result<States, Undecided> {
        let concerned = if self.formulas.level(id) == Level::Plain { 0 } else { self.model.structure.concerned };
        let view = View { where_true: view.where_true & concerned, where_false: view.where_false & concerned };
        if let Some(known) = [Extent::All, extent].iter().find_map(|&extent| self.known.get(&(id, view, extent))) {
            return Ok(known.clone());
        }
        self.work += self.model.structure.edges.len();
        if self.work > UNTIMED_WORK {
            Undecided::unless_before(self.model.deadline)?;
        }
        let states = Rc::new(deeper(|| self.compute(id, view, extent))?);
        if self.known.len() * (states.len() + 1_000) > MOST_CACHED_BITS {
            self.known.clear();
        }
        self.known.insert((id, view, extent), states.clone());
        Ok(states)
    }

    /// The states in which the formula holds, or those in which it fails.
    pub fn signed(&mut self, id: FormulaId, holds: bool, view: View) -> Result<States, Undecided> {
        if holds {
            self.states(id, view, Extent::All)
        } else {
            Ok(Rc::new(complement(&*self.states(id, view.negated(), Extent::All)?)))
        }
    }

    fn compute(&mut self, id: FormulaId, view: View, extent: Extent) -> Result<FixedBitSet, Undecided> {
        Ok(match &self.formulas[id] {
            Formula::Atom(atom) => self.model.atoms[*atom].clone(),
            Formula::Not(inner) => complement(&*self.states(*inner, view.negated(), extent)?),
            Formula::And(parts) => {
                let mut all = complement(&self.nothing());
                for &part in parts {
                    if !all.is_clear() {
                        all &= &*self.states(part, view, extent)?;
                    }
                }
                all
            }
            Formula::Exists(path) => self.exists(*path, view, extent)?,
            Formula::Enforced { predicate, inner, .. } => self.enforced(predicate, *inner, view, extent)?,
            Formula::Next(_) | Formula::Until(..) => unreachable!("a path formula stands under a quantifier"),
        })
    }

    pub fn edges(&mut self, view: View) -> States {
        if let Some((_, edges)) = self.latest_edges.as_ref().filter(|(latest, _)| *latest == view) {
            return edges.clone();
        }
        let structure = self.model.structure;
        let mut edges = structure.permitted(view.where_true);
        if self.ends == DeadEnds::Halt {
            edges.extend(structure.halting(&structure.permitted(view.where_false)));
        }
        self.latest_edges.insert((view, Rc::new(edges))).1.clone()
    }

    pub fn simple(&self, path: FormulaId) -> Option<Simple> {
        let ignores_fairness = |shape: &Simple| self.or_dead_end.is_some() && !matches!(shape, Simple::NotUntil(..));
        self.shape(path).filter(|shape| self.model.question.justice.is_empty() || ignores_fairness(shape))
    }

    /// Those of the states in which the witness of an `EX` or an `EU` may stop.
    fn goals(&mut self, states: &FixedBitSet, view: View) -> Result<FixedBitSet, Undecided> {
        let Some(is_fair) = self.or_dead_end else { return Ok(states.clone()) };
        let structure = self.model.structure;
        let mut ends = FixedBitSet::clone(&*self.states(is_fair, view, Extent::All)?);
        ends.extend(
            structure.halting(&structure.permitted(view.where_false)).map(|edge| structure.edges[edge].from as usize),
        );
        Ok(states & &self.reaching(&complement(&self.nothing()), ends, view))
    }

    fn shape(&self, path: FormulaId) -> Option<Simple> {
        let is_state = |id: FormulaId| self.formulas.level(id) != Level::Path;
        match self.formulas.signed(path) {
            (&Formula::Next(inner), holds) if is_state(inner) => Some(Simple::Next(inner, holds)),
            (&Formula::Until(left, right), holds) if is_state(left) && is_state(right) => {
                Some(if holds { Simple::Until(left, right) } else { Simple::NotUntil(left, right) })
            }
            _ => None,
        }
    }

    fn exists(&mut self, path: FormulaId, view: View, extent: Extent) -> Result<FixedBitSet, Undecided> {
        let structure = self.model.structure;
        let simple = self.simple(path);
        if !matches!(simple, Some(Simple::Until(..))) {
            self.endless_under.insert(view.where_true);
        }
        let mut found = self.nothing();
        match simple {
            Some(Simple::Next(inner, holds)) => {
                let targets = self.signed(inner, holds, view)?;
                let targets = self.goals(&targets, view)?;
                let edges = self.edges(view);
                let edges = edges.ones().map(|edge| structure.edges[edge]);
                found.extend(edges.filter(|edge| targets[edge.to as usize]).map(|edge| edge.from as usize));
            }
            Some(Simple::Until(left, right)) => {
                let way = self.signed(left, true, view)?;
                let goal = self.signed(right, true, view)?;
                let goal = self.goals(&goal, view)?;
                found = self.reaching(&way, goal, view);
            }
            Some(Simple::NotUntil(left, right)) => {
                let broken = self.signed(left, false, view)?;
                let unmet = self.signed(right, false, view)?;
                // `p U q` fails if `p` fails before any `q`, or if `q` never comes.
                found = self.reaching(&unmet, &*broken & &*unmet, view);
                found |= self.staying(FixedBitSet::clone(&unmet), view);
            }
            None => {
                let starts = if extent == Extent::All { complement(&found) } else { structure.initial.clone() };
                let product = self.product(path, view, starts.ones())?;
                let accepting = product.accepting(|_| true);
                let is_accepted = product.leading_to(accepting.iter().map(|part| product.arcs[part[0]].from as usize));
                found.extend(
                    starts.ones().zip(is_accepted).filter_map(|(state, is_accepted)| is_accepted.then_some(state)),
                );
            }
        }
        Ok(found)
    }

    /// The states from which a path leads along the way to the goal.
    fn reaching(&mut self, way: &FixedBitSet, mut found: FixedBitSet, view: View) -> FixedBitSet {
        let edges = self.edges(view);
        let mut pending = found.ones().collect::<Vec<_>>();
        while let Some(state) = pending.pop() {
            for &(edge, from) in self.model.structure.entering(state) {
                if edges[edge as usize] && way[from as usize] && !found.put(from as usize) {
                    pending.push(from as usize);
                }
            }
        }
        found
    }

    /// The states from which a path stays within the set for ever.
    fn staying(&mut self, mut within: FixedBitSet, view: View) -> FixedBitSet {
        let structure = self.model.structure;
        let edges = self.edges(view);
        let mut successors_left = vec![0u32; structure.states()];
        let mut pending = Vec::new();
        for state in within.ones() {
            let stays = |&edge: &usize| edges[edge] && within[structure.edges[edge].to as usize];
            successors_left[state] = structure.leaving(state).filter(stays).count() as u32;
            pending.extend((successors_left[state] == 0).then_some(state));
        }
        while let Some(state) = pending.pop() {
            within.remove(state);
            for &(edge, from) in structure.entering(state) {
                if edges[edge as usize] && successors_left[from as usize] > 0 {
                    successors_left[from as usize] -= 1;
                    pending.extend((successors_left[from as usize] == 0).then_some(from as usize));
                }
            }
        }
        within
    }

    pub fn product(
        &mut self,
        path: FormulaId,
        view: View,
        starts: impl Iterator<Item = usize>,
    ) -> Result<Product, Undecided> {
        let Labelled { structure, atoms, question, deadline } = self.model;
        let mut automaton = Automaton::new(self.formulas, path, question.justice.len())?;
        let mut sides = Vec::new();
        for &leaf in &automaton.leaves {
            sides.push([self.signed(leaf, true, view)?, self.signed(leaf, false, view)?]);
        }
        let edges = self.edges(view);
        let bits = |sets: &mut dyn Iterator<Item = &FixedBitSet>, state: usize| {
            sets.enumerate().fold(0, |bits, (bit, set)| bits | u64::from(set[state]) << bit)
        };
        let fair_bits = !u64::MAX.unbounded_shl(question.justice.len() as u32);
        let mut product = Product::new(starts.map(|state| state as u32), deadline, |(state, obligations), found| {
            let letter = [0, 1].map(|side| bits(&mut sides.iter().map(|sets| &*sets[side]), state as usize));
            let met = bits(&mut question.justice.iter().map(|&atom| &atoms[atom]), state as usize);
            let moves = automaton.moves(obligations, letter)?;
            for edge in structure.leaving(state as usize).filter(|&edge| edges[edge]) {
                let unmet = (!met | structure.fairness.as_ref().map_or(0, |fairness| fairness.unmet[edge])) & fair_bits;
                // A run that has come to its end is fair.
                let unmet = if unmet != 0 && structure.is_halt(edge as u32) { 0 } else { unmet };
                let to = structure.edges[edge].to;
                found.extend(moves.iter().map(|&(next, missed)| (edge as u32, (to, next), missed | unmet)));
            }
            Ok(())
        })?;
        if let Some(fairness) = structure.fairness.as_ref().filter(|fairness| fairness.strong & fair_bits != 0) {
            product.make_strong(fairness.strong & fair_bits, |edge| fairness.requested[edge as usize]);
        }
        Ok(product)
    }
}
