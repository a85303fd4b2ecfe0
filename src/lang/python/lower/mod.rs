//! Lowers a block to a control-flow graph of guarded assignments, with every call inlined.
//!
//! ```python
//! while n > 0:    # node 1:  [n > 0] go to 2;  otherwise go to 3
//!     n -= 1      # node 2:  n := n - 1, go to 1
//! ```
//!
//! Each operation that can raise gets an edge to a fault node, guarded by the condition under which it raises.
//! Python declares no types, so they are inferred by fixed-point iteration: the block is lowered again until a pass
//! widens no slot's [`Kind`]. Only that last pass gives the program, so all of it is built with the final kinds.

mod annotations;
mod assignments;
mod builtins;
mod calls;
mod comprehensions;
mod definitions;
mod expressions;
mod flow;
mod heap;
mod inputs;
mod iteration;
mod lists;
mod opening;
mod records;
mod sequences;
mod shown;
mod slots;
mod specs;
mod standard;
mod statements;
mod surroundings;

use super::model::{Inputs, Program, Shown};
use super::syntax::blocks::Block;
use super::syntax::strings::Strings;
use super::syntax::survey::{ASSUME, Survey};
use super::syntax::symbols::{ScopeId, Symbol};
use super::unsupported;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{Exceeded, PROGRAM_SIZE};
use crate::base::source::{Sources, Span};
use crate::engine::logic::{Sort, Term, Variable};
use crate::engine::prover::system::Location;
use crate::syntax::elaborate::Rounding;
use crate::syntax::fault::FaultKind;
use crate::syntax::formula::syntax::Item;
use crate::syntax::ruff::span;
use comprehensions::Deferred;
use flow::Flow;
use heap::Site;
use indexmap::{IndexMap, IndexSet};
use inputs::Object;
use itertools::Itertools;

use ruff_python_ast::StmtFunctionDef;
use rustc_hash::FxHashMap;
use slots::{Assignments, BLOCK_FRAME, Kind, OUTER_FRAME, Slot, Value};
use specs::Spec;
use std::collections::BTreeSet;

const MOST_PASSES: usize = 100;
const MOST_ERRORS: usize = 20;

/// What one pass hands to the next.
#[derive(Default)]
struct Inferred<'a> {
    kinds: IndexMap<Slot<'a>, Kind>,
    sites: IndexMap<Place, Site<'a>>,
    /// The calls that have been inlined. A frame's number is one more than its position.
    calls: IndexSet<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purpose {
    Temporary,
    Site,
    Call,
}

/// What names a temporary, a site or an inlined call in every pass, whatever else that pass lowers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    frame: usize,
    at: Span,
    /// How many the same code has needed before it.
    earlier: usize,
}

/// One inlined call.
struct Frame<'a> {
    number: usize,
    function: &'a StmtFunctionDef,
    call: Span,
    scope: ScopeId,
    locals: BTreeSet<&'a str>,
    result: Slot<'a>,
    /// Where `return` leads.
    exit: Location,
    /// Whether an `invarspec` or an `ltlspec` reads its locals.
    is_watched: bool,
}

/// Where the jumps out of a loop's body lead.
#[derive(Clone, Copy)]
struct Loop {
    on_continue: Location,
    on_break: Location,
}

/// The state of one pass.
struct Lowering<'a, 'pass> {
    sources: &'a Sources,
    strings: &'a Strings<'a>,
    block: &'a Block<'a>,
    survey: &'a Survey<'a>,
    /// The functions outside the block that it calls.
    outer_functions: &'a [&'a StmtFunctionDef],
    inferred: &'pass mut Inferred<'a>,
    /// Whether this pass has changed `inferred`, so that another is needed.
    has_widened: bool,
    errors: Vec<Diagnostic>,
    flow: Flow,
    /// The condition under which the current subexpression is evaluated: `a` for the `b` of `a and b`.
    path_condition: Term,
    /// Keyed by slot, address and sort.
    variables: IndexMap<(Slot<'a>, usize, Sort), Variable>,
    is_set_flags: IndexMap<Slot<'a>, Variable>,
    /// How many places each piece of code has been given in this pass, by frame.
    places: FxHashMap<(Purpose, usize, Span), usize>,
    /// The variables of the comprehensions around the current code, innermost last.
    bound: Vec<(&'a str, Value)>,
    /// While an expression is lowered for all the items of a comprehension at once, its faults.
    deferred: Option<Vec<Deferred>>,
    inputs: Inputs,
    input_objects: Vec<Object<'a>>,
    /// That one input is the same object as another.
    shared_inputs: Vec<Shown>,
    /// Likely loop invariants.
    hints: Vec<Term>,
    /// How specs are being read.
    rounding: Rounding,
    /// For each spec that divides, the condition that Python's rounding would give it another value.
    rounding_matters: Vec<(Span, Term)>,
    /// How many loops enclose the current code, across calls. A loop encloses its own test.
    loop_depth: usize,
    frames: Vec<Frame<'a>>,
    /// The enclosing loops, innermost last, with `None` where a call begins.
    loops: Vec<Option<Loop>>,
    /// The functions that are defined so far.
    functions: FxHashMap<Symbol<'a>, &'a StmtFunctionDef>,
    /// The value that each default argument had at its `def`.
    defaults: FxHashMap<Span, Value>,
    /// Variables that the initial state gives a number and that nothing changes.
    constants: FxHashMap<&'a str, Term>,
    /// The values of the expressions outside the block that were wanted, or `None` for one that is no constant.
    constant_values: FxHashMap<Span, Option<Value>>,
    /// Each `ltlspec` and `invarspec`, by the span of its call.
    specs: IndexMap<Span, Spec<'a>>,
    /// The span and the text of each postcondition's formula, by the span of its call.
    postconditions: IndexMap<Span, (Span, String)>,
}

pub fn lower(strings: &Strings, block: &Block, given: &[&Item]) -> Result<Program, Vec<Diagnostic>> {
    let survey = Survey::of(block.statements);
    let outer_functions = block.outer_functions();
    let mut inferred = Inferred::default();
    for _ in 0..MOST_PASSES {
        let mut lowering = Lowering::new(strings, block, &survey, &outer_functions, &mut inferred);
        lowering.whole_block();
        Exceeded::unless_within(lowering.flow.size, PROGRAM_SIZE, "steps and elements once calls are inlined")
            .and_then(|()| lowering.allocate_sites())
            .map_err(|exceeded| vec![exceeded.at(block.span)])?;
        if !lowering.has_widened
            && let Some(finished) = lowering.finish(given)
        {
            return finished;
        }
    }
    let exceeded = Exceeded { what: "rounds to work out what kind of value each variable holds", limit: MOST_PASSES };
    Err(vec![exceeded.at(block.span)])
}

impl<'a, 'pass> Lowering<'a, 'pass> {
    fn new(
        strings: &'a Strings<'a>,
        block: &'a Block<'a>,
        survey: &'a Survey<'a>,
        outer_functions: &'a [&'a StmtFunctionDef],
        inferred: &'pass mut Inferred<'a>,
    ) -> Self {
        Lowering {
            sources: &strings.sources,
            strings,
            block,
            survey,
            outer_functions,
            inferred,
            has_widened: false,
            errors: Vec::new(),
            flow: Flow::default(),
            path_condition: Term::truth(true),
            variables: IndexMap::new(),
            is_set_flags: IndexMap::new(),
            places: FxHashMap::default(),
            bound: Vec::new(),
            deferred: None,
            inputs: Inputs::default(),
            input_objects: Vec::new(),
            shared_inputs: Vec::new(),
            hints: Vec::new(),
            rounding: Rounding::TowardsZero,
            rounding_matters: Vec::new(),
            loop_depth: 0,
            frames: Vec::new(),
            loops: Vec::new(),
            functions: FxHashMap::default(),
            defaults: FxHashMap::default(),
            constants: FxHashMap::default(),
            constant_values: FxHashMap::default(),
            specs: IndexMap::new(),
            postconditions: IndexMap::new(),
        }
    }

    /// `None` if another pass is needed after all.
    fn finish(mut self, given: &[&Item]) -> Option<Result<Program, Vec<Diagnostic>>> {
        let questions = self.questions(given);
        let shown = self.shown();
        // These can be the first to read a list, or to compare two objects by `is`.
        if self.has_widened {
            return None;
        }
        if self.errors.is_empty() {
            self.reject_uncalled_specs();
        }
        if !self.errors.is_empty() {
            return Some(Err(self.into_errors()));
        }
        let names = self.names(&shown);
        let lengths = self.variables.iter().filter(|((slot, ..), _)| matches!(slot, Slot::Length(_)));
        Some(Ok(Program {
            span: self.block.span,
            lengths: lengths.map(|(_, &length)| length).collect(),
            hints: self.hints,
            rounding_matters: self.rounding_matters,
            nodes: self.flow.finish(&self.is_set_flags.values().copied().collect()),
            inputs: self.inputs,
            shown,
            names,
            questions,
            postconditions: self.postconditions.into_values().collect(),
        }))
    }

    /// A spec in a function that is never called would otherwise pass unchecked.
    fn reject_uncalled_specs(&mut self) {
        let outer = self.block.callees.iter().flat_map(|&function| Survey::of(&function.body).directives);
        for (name, call) in self.survey.directives.iter().copied().chain(outer) {
            let at = span(call);
            if name != ASSUME
                && !self.block.leaves_to_its_function(at)
                && !self.specs.contains_key(&at)
                && !self.postconditions.contains_key(&at)
            {
                let error = Diagnostic::error(Code::Unreachable, at, "this would never be checked");
                self.errors.push(error.here("its function is not called"));
            }
        }
    }

    /// The errors worth showing. Inlining finds an error once for each call.
    fn into_errors(self) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        let mut has_unsupported = false;
        for mut error in self.errors {
            has_unsupported |= error.code == Code::Unsupported;
            // Unsupported code may well have set the names that now seem unknown.
            if !(has_unsupported && error.code == Code::UnknownVariable) {
                self.strings.point_into_file(&mut error);
                errors.push(error);
            }
        }
        let line_and_message = |error: &Diagnostic| (self.sources.start(error.span).line, error.message.clone());
        errors.into_iter().unique_by(|error| error.span).unique_by(line_and_message).take(MOST_ERRORS).collect()
    }

    fn unsupported(&mut self, at: Span, what: &str) -> Value {
        self.errors.push(unsupported(at, what));
        Value::Unknown
    }

    fn fail_if(&mut self, condition: &Term, fault: FaultKind, at: Span) {
        let condition = self.path_condition.and(condition);
        match &mut self.deferred {
            Some(faults) => faults.extend((!condition.is_false()).then_some((condition, fault, at))),
            None => _ = self.flow.fail_if(condition, fault, at),
        }
    }

    fn place(&mut self, purpose: Purpose, at: Span) -> Place {
        let frame = self.frames.last().map_or(BLOCK_FRAME, |frame| frame.number);
        let count = self.places.entry((purpose, frame, at)).or_default();
        *count += 1;
        Place { frame, at, earlier: *count - 1 }
    }

    /// The variable that a name means in the code being lowered.
    fn resolve(&self, name: &'a str) -> Symbol<'a> {
        let scope = self.frames.last().map_or(self.block.scope, |frame| frame.scope);
        self.block.symbols.resolve(scope, name)
    }

    /// The slot of that variable.
    fn slot(&self, name: &'a str) -> Slot<'a> {
        let frame = match self.frames.last() {
            Some(frame) if frame.locals.contains(name) => frame.number,
            // The block is in a function, and one of that function's locals hides this variable from it.
            Some(_) if self.resolve(name) != self.block.symbols.resolve(self.block.scope, name) => OUTER_FRAME,
            _ => BLOCK_FRAME,
        };
        Slot::Named(frame, name)
    }

    /// The assignments that give a name a value and mark it as set.
    fn bind(&mut self, name: &'a str, value: &Value, at: Span) -> Assignments {
        let slot = self.slot(name);
        let mut assignments = self.write(slot, value, at);
        assignments.push((self.is_set_flag(slot), Term::truth(true)));
        assignments
    }
}
