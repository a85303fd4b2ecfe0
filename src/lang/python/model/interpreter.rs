//! Runs a program on given inputs: on machine integers, or exactly where those overflow.

use super::{Edge, Program, Store};
use crate::base::limits::TRACED_BITS;
use crate::engine::logic::compiled::{Compiled, small};
use crate::engine::logic::{Sort, Term, Value, Variable};
use crate::engine::prover::system::Location;
use indexmap::IndexSet;
use std::cell::RefCell;

/// How values are represented and terms evaluated. `None` means that a number is too large.
pub trait Arithmetic {
    type Number: Clone + PartialEq;
    type Code;

    fn compile(term: &Term, slot: &impl Fn(Variable) -> usize) -> Option<Self::Code>;
    fn evaluate(code: &Self::Code, slots: &[Self::Number]) -> Option<Self::Number>;
    fn number(value: &Value) -> Option<Self::Number>;
    fn value(number: &Self::Number, sort: Sort) -> Value;
    /// A Boolean or an address.
    fn small(number: &Self::Number) -> i64;
}

/// 64-bit integers, with overflow detected.
pub struct Words;
/// Big integers, up to a limit on their size.
pub struct Exact;

impl Arithmetic for Words {
    type Number = i64;
    type Code = Compiled;

    fn compile(term: &Term, slot: &impl Fn(Variable) -> usize) -> Option<Compiled> {
        Compiled::new(term, &|variable| Some(slot(variable)))
    }

    #[inline(always)]
    fn evaluate(code: &Compiled, slots: &[i64]) -> Option<i64> {
        code.value(slots)
    }

    fn number(value: &Value) -> Option<i64> {
        small(value)
    }

    fn value(number: &i64, sort: Sort) -> Value {
        if sort == Sort::Bool { Value::Bool(*number != 0) } else { Value::Int((*number).into()) }
    }

    #[inline(always)]
    fn small(number: &i64) -> i64 {
        *number
    }
}

impl Arithmetic for Exact {
    type Number = Value;
    type Code = Term;

    fn compile(term: &Term, slot: &impl Fn(Variable) -> usize) -> Option<Term> {
        Some(term.substitute(&mut |variable| Some(Variable::numbered(slot(variable), variable.sort()).term())))
    }

    fn evaluate(code: &Term, slots: &[Value]) -> Option<Value> {
        let result = code.substitute(&mut |variable| Some(Term::constant(slots[variable.position()?].clone())));
        result.value().and_then(Exact::number)
    }

    fn number(value: &Value) -> Option<Value> {
        (value.bits() <= TRACED_BITS as u64).then(|| value.clone())
    }

    fn value(number: &Value, _: Sort) -> Value {
        number.clone()
    }

    fn small(number: &Value) -> i64 {
        small(number).unwrap_or(0)
    }
}

struct CompiledStore<A: Arithmetic> {
    first_address: usize,
    /// The slot for each address from the first on.
    cells: Vec<usize>,
    address: A::Code,
    value: A::Code,
}

impl<A: Arithmetic> CompiledStore<A> {
    fn new(store: &Store, slot: &impl Fn(Variable) -> usize) -> Option<Self> {
        let first_address = store.cells.first()?.0;
        let mut cells = Vec::new();
        for &(address, cell) in &store.cells {
            // The addresses in a gap belong to other lists, so what fills the gap is never used.
            cells.resize(address + 1 - first_address, slot(cell));
        }
        let address = A::compile(&store.address, slot)?;
        Some(CompiledStore { first_address, cells, address, value: A::compile(&store.value, slot)? })
    }
}

struct CompiledEdge<A: Arithmetic> {
    /// Absent if it always holds.
    guard: Option<A::Code>,
    assignments: Vec<(usize, A::Code)>,
    store: Option<CompiledStore<A>>,
    to: Location,
    /// Whether it assigns a variable that a watched term reads.
    affects_watched: bool,
}

impl<A: Arithmetic> CompiledEdge<A> {
    fn new(edge: &Edge, slot: &impl Fn(Variable) -> usize, watched: &IndexSet<Variable>) -> Option<Self> {
        let store = match &edge.store {
            Some(store) => Some(CompiledStore::new(store, slot)?),
            None => None,
        };
        let guard = if edge.guard.is_true() { None } else { Some(A::compile(&edge.guard, slot)?) };
        let mut assignments = Vec::with_capacity(edge.assignments.len());
        for (variable, value) in &edge.assignments {
            assignments.push((slot(*variable), A::compile(value, slot)?));
        }
        let cells = edge.store.iter().flat_map(|store| &store.cells).map(|(_, cell)| cell);
        let mut assigned = edge.assignments.iter().map(|(variable, _)| variable).chain(cells);
        let affects_watched = assigned.any(|variable| watched.contains(variable));
        Some(CompiledEdge { guard, assignments, store, to: edge.to, affects_watched })
    }
}

pub struct Machine<A: Arithmetic> {
    /// For each location, the edges that leave it.
    edges: Vec<Vec<CompiledEdge<A>>>,
    /// The terms whose values the caller wants.
    watched: Vec<A::Code>,
    /// The variable of each slot.
    pub variables: IndexSet<Variable>,
    pub location: Location,
    pub slots: Vec<A::Number>,
    /// Whether a watched term may have changed since this was last cleared.
    pub is_stale: bool,
    /// Holds the new values of a simultaneous assignment.
    scratch: Vec<A::Number>,
}

impl<A: Arithmetic> Machine<A> {
    pub fn new(program: &Program, inputs: &[Value], watched: &[Term]) -> Option<Machine<A>> {
        // The inputs take the first slots, and each other variable gets one when it is first met.
        let variables = RefCell::new(program.inputs.variables.iter().copied().collect::<IndexSet<Variable>>());
        let slot = |variable| variables.borrow_mut().insert_full(variable).0;
        let watched_variables: IndexSet<Variable> = watched.iter().flat_map(Term::variables).collect();
        let compile = |edge: &Edge| CompiledEdge::new(edge, &slot, &watched_variables);
        let edges = program.nodes.iter().map(|node| node.edges.iter().map(compile).collect()).collect::<Option<_>>()?;
        let watched = watched.iter().map(|term| A::compile(term, &slot)).collect::<Option<_>>()?;
        let variables = variables.into_inner();
        let initial = |(index, variable): (usize, &Variable)| {
            A::number(inputs.get(index).unwrap_or(&Value::initial(variable.sort())))
        };
        let slots = variables.iter().enumerate().map(initial).collect::<Option<_>>()?;
        Some(Machine { edges, watched, variables, location: 0, slots, is_stale: true, scratch: Vec::new() })
    }

    #[inline(always)]
    pub fn watched(&self, index: usize) -> Option<A::Number> {
        A::evaluate(&self.watched[index], &self.slots)
    }

    /// Follows one edge, or stays where it is if the run is over. `None` means that a number is too large.
    #[inline(always)]
    pub fn advance(&mut self) -> Option<()> {
        for edge in &self.edges[self.location] {
            if let Some(guard) = &edge.guard
                && A::small(&A::evaluate(guard, &self.slots)?) == 0
            {
                continue;
            }
            if let Some(CompiledStore { first_address, cells, address, value }) = &edge.store {
                let address = A::small(&A::evaluate(address, &self.slots)?);
                let value = A::evaluate(value, &self.slots)?;
                self.slots[cells[address as usize - first_address]] = value;
            }
            match &edge.assignments[..] {
                [] => {}
                [(slot, value)] => self.slots[*slot] = A::evaluate(value, &self.slots)?,
                several => {
                    for (_, value) in several {
                        self.scratch.push(A::evaluate(value, &self.slots)?);
                    }
                    for ((slot, _), value) in several.iter().zip(self.scratch.drain(..)) {
                        self.slots[*slot] = value;
                    }
                }
            }
            self.location = edge.to;
            self.is_stale |= edge.affects_watched;
            break;
        }
        Some(())
    }
}
