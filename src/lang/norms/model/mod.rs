//! A norm model with its names resolved.
//!
//! In the terms of a model with n cells, variable i is cell i, and variable n + i is that cell after a step.
//! In a fairness constraint, variable 2n is the number of the step's move, and 2n + 1 is its owner.

mod fairness;
pub mod space;
pub mod stepping;

use crate::base::diagnostic::Datum;
use crate::base::source::Span;
use crate::engine::graph::packed::{Field, Layout};
use crate::engine::logic::{Sort, Symbols, Term};
use crate::engine::temporal::Question;
use crate::syntax::elaborate::Elaborated;
use std::sync::Arc;

/// A state, with a field for each cell that holds the index of its value.
pub type Packed = u128;

/// A variable, or one element of an array.
#[derive(Clone)]
pub struct Cell {
    pub name: String,
    pub sort: Sort,
    /// In order.
    pub values: Arc<[i64]>,
    field: Field,
    /// Of the cells up to and including this one.
    layout: Layout<Packed>,
}

impl Cell {
    pub fn new(name: String, sort: Sort, mut values: Vec<i64>, before: Option<&Cell>) -> Cell {
        values.sort_unstable();
        let mut layout = before.map(|cell| cell.layout).unwrap_or_default();
        let field = layout.add(values.len().max(2));
        Cell { name, sort, values: values.into(), field, layout }
    }

    /// The bits that this cell and those before it take. A model must fit one [`Packed`].
    pub fn end(&self) -> u32 {
        self.layout.bits()
    }

    /// The index in `values` of the cell's value in a state.
    #[inline]
    pub fn position(&self, state: Packed) -> usize {
        self.field.read_word(state)
    }

    #[inline]
    pub fn value(&self, state: Packed) -> i64 {
        self.values[self.position(state)]
    }

    /// The state in which the cell has the value at this index.
    #[inline]
    pub fn with_position(&self, state: Packed, position: usize) -> Packed {
        self.field.write_word(state, position)
    }
}

pub type Condition = Elaborated<Term>;

/// All updates of a move read the state before it. Of two for one cell, the later counts.
pub struct Update {
    pub cell: usize,
    pub when: Term,
    /// The least and greatest values of each range that it may choose from. With none, any value.
    pub ranges: Option<Vec<[Term; 2]>>,
    /// The expression, if it is an error for the cell to have no such value.
    pub must_fit: Option<Span>,
}

pub struct Move {
    pub name: String,
    pub guard: Condition,
    /// Each agent that can own it, and when.
    pub owners: Vec<(usize, Term)>,
    pub updates: Vec<Update>,
}

/// A fairness constraint that is about steps, or is strong: a run that makes the request again and again must make the
/// response so too.
pub struct StepFairness {
    /// With none, the response is always asked for.
    pub request: Option<Term>,
    pub response: Term,
}

/// A `check` or a `query`.
pub struct Asked {
    pub question: Question,
    /// A bit for each norm that it is under.
    pub norms: u64,
    pub is_query: bool,
}

pub struct Model {
    pub agents: Vec<String>,
    /// The number that stands for each agent in a term.
    pub agent_values: Vec<i64>,
    pub cells: Vec<Cell>,
    pub symbols: Symbols,
    pub constraint: Term,
    pub init: Term,
    pub moves: Vec<Move>,
    /// For each law or norm, and each agent, the steps that it forbids.
    pub laws: Vec<Vec<Condition>>,
    pub norms: Vec<Vec<Condition>>,
    /// The other fairness constraints are in each question.
    pub step_fairness: Vec<StepFairness>,
    pub asked: Vec<Asked>,
}

impl Model {
    pub fn new(agent_values: Vec<i64>, cells: Vec<Cell>, symbols: Symbols) -> Model {
        Model {
            agents: agent_values.iter().map(|&agent| symbols.spell(agent)).collect(),
            agent_values,
            cells,
            symbols,
            constraint: Term::truth(true),
            init: Term::truth(true),
            moves: Vec::new(),
            laws: Vec::new(),
            norms: Vec::new(),
            step_fairness: Vec::new(),
            asked: Vec::new(),
        }
    }

    /// The names and values of the cells, less those that are the same in the state before.
    pub fn describe(&self, state: Packed, before: Option<Packed>) -> Vec<(String, Datum)> {
        let has_changed = |cell: &&Cell| before.is_none_or(|before| cell.position(before) != cell.position(state));
        let datum = |cell: &Cell| match cell.value(state) {
            value if cell.sort == Sort::Bool => Datum::Bool(value != 0),
            value if let Some(name) = self.symbols.name(value) => Datum::Other(name.clone()),
            value => Datum::Number(value.to_string()),
        };
        self.cells.iter().filter(has_changed).map(|cell| (cell.name.clone(), datum(cell))).collect()
    }

    /// Each cell as `name = value`.
    pub fn equations(&self, state: Packed) -> Vec<String> {
        self.describe(state, None).into_iter().map(|(name, value)| format!("{name} = {value}")).collect()
    }
}
