//! A system as formulas, in static single assignment form along the dominator tree (Cytron, Ferrante, Rosen, Wegman
//! and Zadeck, "Efficiently Computing Static Single Assignment Form and the Control Dependence Graph", 1991).
//!
//! Each value that a run computes is a *symbol*. Each location has one *fact*: how a run gets there from its immediate
//! dominator. After `if c { x := 1 } else { x := 2 }`, the join has a Boolean *selector* for each branch, and the fact
//! `(s1 -> c) & (s2 -> !c) & (s1 | s2)`. There `x` is a new symbol, a φ-node, defined by
//! `(s1 -> x = 1) & (s2 -> x = 2)`.
//!
//! Every path to a location passes its dominators, so their facts together, its *history*, hold of exactly the paths to
//! it, and no path is enumerated. A segment starts from unknown *entry* symbols, which only invariants constrain. So
//! the history over-approximates the runs that come through a loop.

use super::dominators::{Dominators, ScopedIndex};
use super::system::{Location, Step, System};
use crate::base::limits::deeper;
use crate::engine::graph::reachable;
use crate::engine::logic::{Kind, Operator, Sort, Term, Valuation, Variable};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::iter::successors;
use std::rc::Rc;

/// A transition over symbols.
#[derive(Clone)]
struct Encoded {
    chosen: Vec<Variable>,
    guard: Term,
    assigned: Vec<(Variable, Term)>,
}

/// One way into a location where paths meet.
struct Arrival {
    transition: usize,
    selector: Variable,
}

/// Values up to this size are written where they are used, so that constants fold.
const INLINE_SIZE: u32 = 7;

/// A table says something only where it is read, so it is not given a symbol unless it is this large.
const LARGEST_INLINED_TABLE: u32 = 2_000;

fn is_inlined_table(value: &Term) -> bool {
    match value.kind() {
        _ if !value.has_sequences() || value.size() > LARGEST_INLINED_TABLE => false,
        Kind::Apply(Operator::IfThenElse, parts) => parts[1..].iter().any(is_inlined_table),
        _ => value.is_table(),
    }
}

pub struct Encoding {
    pub system: Rc<System>,
    pub tree: Dominators,
    pub facts: Vec<Term>,
    /// For a symbol, the locations whose facts may limit it.
    pub limits: ScopedIndex<Variable, ()>,
    pub definitions: FxHashMap<Variable, Term>,
    /// For each cut, the entry symbol of each variable that is read after it.
    pub entries: FxHashMap<Location, IndexMap<Variable, Variable, FxBuildHasher>>,
    pub entry_symbols: FxHashSet<Variable>,
    /// The variable that each symbol was first a value of.
    pub meanings: FxHashMap<Variable, Variable>,
    /// For each location, false if constant folding has ruled out every way to it.
    pub possible: Vec<bool>,
    /// Whether some product was too large to work out, and stands as an unconstrained symbol.
    pub has_huge_product: bool,
    taken: Vec<Option<Encoded>>,
    arrivals: FxHashMap<Location, Vec<Arrival>>,
    /// `None` stands for a φ-node, made when first read.
    writes: ScopedIndex<Variable, Option<Term>>,
    written: Vec<Vec<Variable>>,
    merges: FxHashMap<(Location, Variable), Term>,
    /// For a chosen symbol or a selector, the location whose fact constrains it.
    pub chosen_at: FxHashMap<Variable, Location>,
    histories: Vec<Option<Term>>,
}

impl Encoding {
    pub fn new(system: Rc<System>) -> Encoding {
        let count = system.locations();
        let mut encoding = Encoding {
            tree: Dominators::new(&system),
            facts: vec![Term::truth(true); count],
            limits: ScopedIndex::new(),
            definitions: FxHashMap::default(),
            entries: FxHashMap::default(),
            entry_symbols: FxHashSet::default(),
            meanings: FxHashMap::default(),
            possible: vec![false; count],
            has_huge_product: false,
            taken: vec![None; system.transitions.len()],
            arrivals: FxHashMap::default(),
            writes: ScopedIndex::new(),
            written: vec![Vec::new(); count],
            merges: FxHashMap::default(),
            chosen_at: FxHashMap::default(),
            histories: vec![None; count],
            system,
        };
        let system = encoding.system.clone();
        for location in encoding.tree.preorder.clone() {
            encoding.enter(location);
            if encoding.possible[location] {
                system.outgoing(location).iter().for_each(|&transition| encoding.take(transition));
            }
        }
        encoding
    }

    /// Encodes a transition whose source has been entered.
    fn take(&mut self, number: usize) {
        let system = self.system.clone();
        let transition = &system.transitions[number];
        let chosen: Vec<Variable> = transition.chosen.iter().map(|variable| Variable::fresh(variable.sort())).collect();
        self.chosen_at.extend(chosen.iter().map(|&symbol| (symbol, transition.to)));
        let symbols: FxHashMap<&Variable, &Variable> = transition.chosen.iter().zip(&chosen).collect();
        let read = |encoding: &mut Encoding, term: &Term| {
            term.substitute(&mut |variable| match symbols.get(&variable) {
                Some(symbol) => Some(symbol.term()),
                None => Some(encoding.value(transition.from, variable)),
            })
        };
        let guard = read(self, &transition.guard);
        if guard.is_false() {
            return;
        }
        let assign = |(variable, term): &(Variable, Term)| {
            let value = read(self, term);
            // Each `x := x * x` doubles the digits, so a few dozen would fill the memory.
            if !term.is_linear() && value.value().is_some_and(|number| number.is_huge()) {
                self.has_huge_product = true;
                return (*variable, Variable::fresh(value.sort()).term());
            }
            if value.size() <= INLINE_SIZE || is_inlined_table(&value) {
                return (*variable, value);
            }
            let symbol = Variable::fresh(value.sort());
            self.definitions.insert(symbol, symbol.term().equals(&value));
            (*variable, symbol.term())
        };
        let assigned: Vec<(Variable, Term)> = transition.assignments.iter().map(assign).collect();
        for (symbol, variable) in assigned.iter().filter_map(|(variable, value)| Some((value.variable()?, *variable))) {
            self.meanings.entry(symbol).or_insert(variable);
        }
        self.taken[number] = Some(Encoded { chosen, guard, assigned });
    }

    /// Computes the fact of a location whose incoming transitions have been encoded.
    fn enter(&mut self, location: Location) {
        let Some(parent) = self.tree.parent[location] else {
            self.possible[location] = true;
            return;
        };
        let mut ways = self.tree.incoming[location].clone();
        ways.retain(|&transition| self.taken[transition].is_some());
        self.possible[location] = !ways.is_empty();
        let mut paths = FxHashMap::default();
        let mut written = IndexSet::<_, FxBuildHasher>::default();
        let mut arrivals = Vec::new();
        let mut conditions = Vec::new();
        for &transition in &ways {
            let source = self.system.transitions[transition].from;
            let path = self.path_fact(parent, source, &mut paths, &mut written);
            let taken = self.taken[transition].as_ref().expect("ways are taken");
            written.extend(taken.assigned.iter().map(|&(variable, _)| variable));
            conditions.push(path.and(&taken.guard));
            if self.tree.incoming[location].len() > 1 {
                arrivals.push(Arrival { transition, selector: Variable::fresh(Sort::Bool) });
            }
        }
        self.chosen_at.extend(arrivals.iter().map(|arrival| (arrival.selector, location)));
        self.facts[location] = if conditions.len() < 2 {
            Term::any(conditions)
        } else {
            let selected =
                arrivals.iter().zip(&conditions).map(|(arrival, condition)| arrival.selector.term().implies(condition));
            let selected = Term::all(selected);
            if selected.is_true() { selected } else { selected.and(&some_selector(&arrivals)) }
        };
        match ways.first().and_then(|&transition| self.taken[transition].as_ref()) {
            Some(taken) if arrivals.is_empty() => {
                for (variable, value) in &taken.assigned {
                    self.writes.file(&self.tree, *variable, location, Some(value.clone()));
                }
            }
            _ => written.iter().for_each(|&variable| self.writes.file(&self.tree, variable, location, None)),
        }
        if !arrivals.is_empty() {
            self.arrivals.insert(location, arrivals);
        }
        self.written[location] = written.into_iter().collect();
        self.index_limits(location, parent);
    }

    /// The facts from just below `top` down to `bottom`, sharing what other ways have in common.
    fn path_fact(
        &self,
        top: Location,
        bottom: Location,
        paths: &mut FxHashMap<Location, Term>,
        written: &mut IndexSet<Variable, FxBuildHasher>,
    ) -> Term {
        let upward = successors(Some(bottom), |&location| self.tree.parent[location]);
        let new: Vec<Location> =
            upward.take_while(|location| *location != top && !paths.contains_key(location)).collect();
        let known = new.last().map_or(Some(bottom), |&highest| self.tree.parent[highest]);
        let mut fact = known.and_then(|known| paths.get(&known).cloned()).unwrap_or(Term::truth(true));
        for &location in new.iter().rev() {
            fact = fact.and(&self.facts[location]);
            written.extend(&self.written[location]);
            paths.insert(location, fact.clone());
        }
        fact
    }

    /// A step that every run takes limits only the symbols that it chooses, given that no run
    /// is stuck. A branch also limits the older symbols that its guard reads.
    fn index_limits(&mut self, location: Location, parent: Location) {
        const DEFINITIONS_FOLLOWED: usize = 64;
        let mut symbols: IndexSet<Variable, FxBuildHasher> = self.facts[location].variables().into_iter().collect();
        if self.tree.inevitable[location] {
            symbols.retain(|symbol| self.chosen_at.get(symbol).is_some_and(|&at| !self.tree.dominates(at, parent)));
        } else {
            for position in 0..DEFINITIONS_FOLLOWED {
                let Some(symbol) = symbols.get_index(position) else { break };
                symbols.extend(self.definitions.get(symbol).map(Term::variables).unwrap_or_default());
            }
        }
        symbols.into_iter().for_each(|symbol| self.limits.file(&self.tree, symbol, location, ()));
    }

    /// What a variable holds at a location, over symbols.
    pub fn value(&mut self, location: Location, variable: Variable) -> Term {
        let nearest = self.writes.visible(&self.tree, &variable, location).next();
        match nearest {
            Some((_, Some(value))) => value.clone(),
            Some((join, None)) => deeper(|| self.merged(join, variable)),
            None => {
                let entries = self.entries.entry(self.tree.cut[location]).or_default();
                let symbol = *entries.entry(variable).or_insert_with(|| Variable::fresh(variable.sort()));
                self.entry_symbols.insert(symbol);
                self.meanings.insert(symbol, variable);
                symbol.term()
            }
        }
    }

    /// The φ-node of a variable at a join, or its value if all the ways in agree.
    fn merged(&mut self, join: Location, variable: Variable) -> Term {
        if let Some(value) = self.merges.get(&(join, variable)) {
            return value.clone();
        }
        let ways: Vec<(usize, Variable)> =
            self.arrivals[&join].iter().map(|arrival| (arrival.transition, arrival.selector)).collect();
        let values: Vec<Term> = ways.iter().map(|&(transition, _)| self.value_after(transition, variable)).collect();
        let value = if values.iter().all(|value| *value == values[0]) {
            values[0].clone()
        } else if values.iter().any(is_inlined_table) {
            let cases = ways.iter().zip(&values).rev().skip(1);
            cases.fold(values[values.len() - 1].clone(), |later, ((_, selector), value)| {
                selector.term().choose(value, &later)
            })
        } else {
            let symbol = Variable::fresh(variable.sort());
            self.meanings.insert(symbol, variable);
            let cases = ways
                .iter()
                .zip(&values)
                .map(|((_, selector), value)| selector.term().implies(&symbol.term().equals(value)));
            self.definitions.insert(symbol, Term::all(cases).and(&some_selector(&self.arrivals[&join])));
            symbol.term()
        };
        self.merges.insert((join, variable), value.clone());
        value
    }

    pub fn value_after(&mut self, transition: usize, variable: Variable) -> Term {
        let assigned = self.taken[transition].iter().flat_map(|taken| &taken.assigned);
        match assigned.into_iter().find(|(target, _)| *target == variable) {
            Some((_, value)) => value.clone(),
            None => self.value(self.system.transitions[transition].from, variable),
        }
    }

    /// A transition's guard over symbols.
    pub fn guard(&self, transition: usize) -> Term {
        self.taken[transition].as_ref().map_or(Term::truth(false), |taken| taken.guard.clone())
    }

    /// A term over variables, read at a location. Chosen variables stand for themselves.
    pub fn at(&mut self, location: Location, term: &Term) -> Term {
        term.substitute(&mut |variable| variable.position().is_none().then(|| self.value(location, variable)))
    }

    /// What holds of every run from the segment's cut to the location.
    pub fn history(&mut self, location: Location) -> Term {
        if !self.possible[location] {
            return Term::truth(false);
        }
        let upward = successors(Some(location), |&location| self.tree.parent[location]);
        let new: Vec<Location> = upward.take_while(|&location| self.histories[location].is_none()).collect();
        for &location in new.iter().rev() {
            let earlier = self.tree.parent[location].and_then(|parent| self.histories[parent].clone());
            self.histories[location] = Some(Term::all(earlier.into_iter().chain([self.facts[location].clone()])));
        }
        self.histories[location].clone().expect("just filled in")
    }

    /// That a run meets one of the goals, each at its location. Histories are written once for
    /// all the goals that share them.
    pub fn any_goal(&self, goals: impl IntoIterator<Item = (Location, Term)>) -> Term {
        let mut onward: FxHashMap<Location, Vec<Term>> = FxHashMap::default();
        goals.into_iter().for_each(|(location, goal)| onward.entry(location).or_default().push(goal));
        let mut from_cuts = Vec::new();
        for &location in self.tree.preorder.iter().rev() {
            let Some(ways) = onward.remove(&location) else { continue };
            let way = self.facts[location].and(&Term::any(ways));
            self.tree.parent[location].map_or(&mut from_cuts, |parent| onward.entry(parent).or_default()).push(way);
        }
        Term::any(from_cuts)
    }

    /// The formula with the definition of each symbol that it needs.
    pub fn completed(&self, formula: &Term) -> Term {
        let mut parts = vec![formula.clone()];
        reachable(formula.variables(), |symbol| {
            let definition = self.definitions.get(symbol);
            parts.extend(definition.cloned());
            definition.map(Term::variables).unwrap_or_default()
        });
        Term::all(parts)
    }

    /// The steps from the cut to the location that a model of its history describes.
    pub fn steps(&self, mut location: Location, model: &Valuation) -> Vec<Step> {
        let mut steps = Vec::new();
        while self.tree.parent[location].is_some() {
            let transition = match self.arrivals.get(&location) {
                Some(ways) => ways.iter().find(|way| !model.get(way.selector).is_zero()).unwrap_or(&ways[0]).transition,
                None => self.tree.incoming[location][0],
            };
            let symbols = self.taken[transition].iter().flat_map(|taken| &taken.chosen);
            steps.push(Step { transition, chosen: symbols.map(|&symbol| model.get(symbol)).collect() });
            location = self.system.transitions[transition].from;
        }
        steps.reverse();
        steps
    }

    /// The transitions that lead into a cut.
    pub fn crossings(&self) -> Vec<usize> {
        let cuts = self.tree.preorder.iter().filter(|&&location| self.tree.parent[location].is_none());
        let crossings = cuts.flat_map(|&cut| &self.tree.incoming[cut]).copied();
        crossings.filter(|&transition| self.taken[transition].is_some()).collect()
    }

    /// The variables read after a cut, once those needed at later cuts are passed on.
    pub fn live(&self, cut: Location) -> Vec<Variable> {
        self.entries.get(&cut).map(|entries| entries.keys().copied().collect()).unwrap_or_default()
    }

    /// Makes each variable that is read after a cut live at the cuts before it.
    pub fn propagate_liveness(&mut self) {
        let mut pending = self.crossings();
        let mut passed: FxHashMap<usize, usize> = FxHashMap::default();
        while let Some(transition) = pending.pop() {
            let from = self.system.transitions[transition].from;
            let to = self.system.transitions[transition].to;
            let source = self.tree.cut[from];
            let live = self.live(to);
            let before = self.live(source).len();
            let done = passed.insert(transition, live.len()).unwrap_or(0);
            live[done..].iter().for_each(|&variable| drop(self.value_after(transition, variable)));
            if self.live(source).len() > before {
                pending.extend(self.tree.incoming[source].iter().filter(|&&way| self.taken[way].is_some()));
            }
        }
    }
}

fn some_selector(arrivals: &[Arrival]) -> Term {
    Term::any(arrivals.iter().map(|arrival| arrival.selector.term()))
}
