//! A sequential program as a control-flow graph. Once its inputs are chosen, a program has a single run.

mod guesses;
pub mod interpreter;

use crate::base::source::Span;
use crate::engine::logic::{Operator, Sort, Term, Variable};
use crate::engine::prover::system::{Location, System, Transition};
use crate::engine::temporal::Question;
use crate::engine::temporal::symbolic::{Observed, Position};
use crate::syntax::fault::FaultKind;

/// An assignment to the list element with a computed address.
#[derive(Clone)]
pub struct Store {
    /// The cells that the address can refer to, in the order of their addresses.
    pub cells: Vec<(usize, Variable)>,
    pub address: Term,
    pub value: Term,
}

/// All its terms are evaluated before any variable changes.
#[derive(Clone)]
pub struct Edge {
    pub guard: Term,
    pub assignments: Vec<(Variable, Term)>,
    pub store: Option<Store>,
    pub to: Location,
}

impl Edge {
    /// Its assignments, with the store expanded to a conditional assignment for each cell.
    pub fn expanded_assignments(&self) -> Vec<(Variable, Term)> {
        let mut assignments = self.assignments.clone();
        if let Some(Store { cells, address, value }) = &self.store {
            for &(cell_address, cell) in cells {
                assignments.push((cell, address.equals(&Term::integer(cell_address)).choose(value, &cell.term())));
            }
        }
        assignments.retain(|(variable, value)| value.variable() != Some(*variable));
        assignments
    }
}

#[derive(Clone, Default)]
pub struct Node {
    /// The first whose guard holds is taken. With no edge at all, the run is over.
    pub edges: Vec<Edge>,
    /// The statement or test that begins here.
    pub statement: Option<Span>,
    /// The fault that a run has if it gets here.
    pub fault: Option<(FaultKind, Span)>,
    /// The postcondition that is tested here, even if it cannot fail.
    pub postcondition: Option<Span>,
    /// The is-set flags that are true on every run that gets here.
    pub true_flags: Vec<Variable>,
}

impl Node {
    /// Whether specs see the state here. The other nodes are in the middle of a statement.
    pub fn is_observable(&self) -> bool {
        self.statement.is_some() || self.edges.is_empty()
    }
}

/// A variable or a part of one, as counterexamples show it.
#[derive(Clone)]
pub struct Shown {
    pub name: String,
    /// The condition under which it has a value.
    pub exists: Term,
    /// For a list of any length, its contents.
    pub value: Term,
    /// The length of such a list, and the sort of its elements.
    pub list: Option<(Term, Sort)>,
}

impl Shown {
    pub fn scalar(name: String, exists: Term, value: Term) -> Shown {
        Shown { name, exists, value, list: None }
    }
}

#[derive(Clone, Default)]
pub struct Inputs {
    pub variables: Vec<Variable>,
    /// The length and the contents of each list among them, with the sort of its elements.
    pub lists: Vec<(Variable, Variable, Sort)>,
    /// What they satisfy, and where that is written.
    pub assumptions: Vec<(Span, Term)>,
    /// For each assumption that divides, the condition that Python's rounding would give it another value.
    pub rounding_matters: Vec<(Span, Term)>,
}

impl Inputs {
    /// What their types say of them. A list keeps a Boolean as 0 or 1.
    pub fn domain(&self) -> Term {
        let [zero, one] = [0, 1].map(Term::integer);
        let of_list = |&(length, contents, sort): &(Variable, Variable, Sort)| {
            let is_bit = |index: &Term| {
                let element = element_of(&contents.term(), index);
                zero.at_most(&element).and(&element.at_most(&one))
            };
            let has_elements = if sort == Sort::Bool { Term::every(&length.term(), is_bit) } else { Term::truth(true) };
            zero.at_most(&length.term()).and(&has_elements)
        };
        Term::all(self.lists.iter().map(of_list))
    }
}

/// An element of a list of any length.
pub fn element_of(contents: &Term, index: &Term) -> Term {
    contents.binary(Operator::Element { part: 0, sort: Sort::Int }, index)
}

#[derive(Clone)]
pub struct Program {
    pub span: Span,
    /// The nodes, by location. Runs start at location 0, with the inputs chosen and all other variables zero or false.
    pub nodes: Vec<Node>,
    pub inputs: Inputs,
    /// The variables that hold the length of a list.
    pub lengths: Vec<Variable>,
    /// Likely loop invariants.
    pub hints: Vec<Term>,
    /// For each spec that divides, a condition on the state: that Python's rounding would have given it another value.
    pub rounding_matters: Vec<(Span, Term)>,
    pub shown: Vec<Shown>,
    /// Readable names for those state variables that have one.
    pub names: Vec<(Variable, String)>,
    /// The temporal claims. Their atoms are over the program's state variables.
    pub questions: Vec<Question>,
    /// Where each is written, and its text.
    pub postconditions: Vec<(Span, String)>,
}

impl Program {
    pub fn assumed(&self) -> Term {
        Term::all(self.inputs.assumptions.iter().map(|(_, term)| term.clone()).chain([self.inputs.domain()]))
    }

    /// Whether it has a list of any length.
    pub fn has_sequences(&self) -> bool {
        let terms = self.nodes.iter().flat_map(|node| &node.edges).flat_map(|edge| {
            let stored = edge.store.iter().flat_map(|store| [&store.address, &store.value]);
            edge.assignments.iter().map(|(_, value)| value).chain(stored).chain([&edge.guard])
        });
        !self.lengths.is_empty()
            || terms.chain(self.questions.iter().flat_map(|question| &question.atoms)).any(Term::has_sequences)
    }

    /// The program as a transition system. A first transition chooses the inputs, so every location is one higher.
    fn system(&self) -> System {
        let mut transitions = Vec::new();
        for (from, node) in self.nodes.iter().enumerate() {
            // A system has no order among its transitions, so each guard also denies the earlier ones.
            let mut no_earlier_edge = Term::truth(true);
            for edge in &node.edges {
                transitions.push(Transition {
                    guard: no_earlier_edge.and(&edge.guard),
                    assignments: edge.expanded_assignments(),
                    ..Transition::plain(from, edge.to)
                });
                no_earlier_edge = no_earlier_edge.and(&edge.guard.not());
            }
            // A run that ends repeats its last state for ever.
            if node.edges.is_empty() {
                transitions.push(Transition::plain(from, from));
            }
        }
        let numbered = |(index, input): (usize, &Variable)| Variable::numbered(index, input.sort());
        let chosen: Vec<Variable> = self.inputs.variables.iter().enumerate().map(numbered).collect();
        let assignments: Vec<_> =
            self.inputs.variables.iter().copied().zip(chosen.iter().map(|value| value.term())).collect();
        let guard = self.assumed().with(&assignments);
        let first = Transition { chosen, guard, assignments, ..Transition::plain(0, 0) };
        System::new(self.nodes.len(), transitions).with_start(first)
    }

    /// The transition system, with the value of each atom at each observable node.
    pub fn observed(&self, atoms: &[Term]) -> Observed {
        let position = |node: &Node| {
            let known = |variable| node.true_flags.contains(&variable).then(|| Term::truth(true));
            node.is_observable().then(|| Position {
                atoms: atoms.iter().map(|atom| atom.substitute(&mut |variable| known(variable))).collect(),
                movers: 0,
            })
        };
        Observed {
            system: self.system(),
            positions: [None].into_iter().chain(self.nodes.iter().map(position)).collect(),
            halted: vec![false; atoms.len()],
            written_invariants: self.likely_invariants(),
            has_one_start: self.inputs.variables.is_empty(),
            may_diverge: false,
        }
    }
}
