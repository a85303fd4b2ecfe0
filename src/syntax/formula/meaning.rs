//! Elaborates an expression that has no temporal operator, with the names of any language.
//!
//! Definitions are inlined and folds are unrolled, so the result is made of plain terms.

use super::syntax::{Definition, Expression, Form};
use super::value::{Meaning, Value};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{EXPRESSION_SIZE, Exceeded, deeper};
use crate::base::source::{Sources, Span};
use crate::engine::logic::{Term, Variable, text_parts};
use crate::syntax::elaborate::{Elaborated, Fault, Rounding, any_fault, number_literal};
use crate::syntax::fault::FaultKind;
use crate::syntax::names::{Binding, Kind, Record};
use crate::syntax::typed::Function;
use std::rc::Rc;

pub type Read<T> = Result<T, Box<Diagnostic>>;

/// The names of one language.
pub trait Scope<'a> {
    /// The value of a name that is used at `span`, or `None` if the language has no such name.
    fn value(&mut self, name: &str, span: Span) -> Read<Option<Value>>;
    /// The names to suggest when one is unknown.
    fn known(&self) -> Vec<String>;

    /// A name for a variable that this scope has handed out, for exports.
    fn name_of(&self, _variable: Variable) -> String {
        "value".into()
    }

    /// Whether `name(1, "a")` is a name as a whole, as for a state of STL with parameters.
    fn is_family(&self, _name: &str) -> bool {
        false
    }

    /// The condition that the latest step is the named event.
    fn event(&mut self, _name: &str) -> Option<Term> {
        None
    }

    /// A definition and its index. Each can use only those before it.
    fn definition(&self, _name: &str) -> Option<(usize, &'a Definition)> {
        None
    }

    /// A `def` of a protocol's file.
    fn function(&self, _name: &str, _span: Span) -> Read<Option<Rc<Function>>> {
        Ok(None)
    }

    /// Whether its terms can look into lists and strings of any length.
    fn has_sequences(&self) -> bool {
        false
    }

    /// The term in the state after a step, where there is one.
    fn next(&self, _term: &Term) -> Option<Term> {
        None
    }

    fn string(&self, text: &str) -> Meaning {
        Meaning::Text(text_parts(text))
    }

    fn agents(&self) -> Vec<String> {
        Vec::new()
    }

    /// The agent that a constant stands for.
    fn agent(&self, _value: i64) -> Option<usize> {
        None
    }

    /// The condition that the run has ended. A run that ends is always fair.
    fn is_over(&self) -> Term {
        Term::truth(false)
    }

    /// The term in a stuck state, where no event is the latest, if the language has such states.
    fn once_stuck(&self, _term: &Term) -> Option<Term> {
        None
    }

    /// How `/` and `mod` round whole numbers.
    fn rounding(&self) -> Rounding {
        Rounding::Euclidean
    }

    /// Whether its formulas are read as Python is: a negative index counts from the end of a list, all comparisons
    /// chain, and a list can be a condition.
    fn is_python(&self) -> bool {
        false
    }

    /// The type of the name at `span`, where a formula cannot tell its values from those of another: a tuple from a list.
    fn type_name(&mut self, _span: Span) -> Option<String> {
        None
    }

    /// The address of the object that the name at `span` refers to, in a language that has objects.
    fn address(&mut self, _span: Span) -> Option<Elaborated<Term>> {
        None
    }

    /// Where to record the names that are read, if the formulas are the language's own text.
    fn name_record(&self) -> Option<&Record> {
        None
    }
}

/// What becomes of a fault in an operand of a comparison.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FaultHandling {
    /// It stays a fault, as in the moves and norms of a model.
    Kept,
    /// The comparison is false, as in a property.
    TwoValued,
    /// The comparison is unknown for an unset variable, and false for any other fault.
    ThreeValued,
}

pub struct Reader<'a, 'scope> {
    sources: &'a Sources,
    pub scope: &'scope mut dyn Scope<'a>,
    /// The parameters and bound names in scope, innermost last.
    pub locals: Vec<(&'a str, Value)>,
    /// The indices of the folds around the current expression, which are never negative.
    pub(super) indices: Vec<Term>,
    pub(super) fault_handling: FaultHandling,
    /// Whether the condition being read compares a variable that may be unset.
    pub(super) reads_unset: bool,
    /// Whether the condition being read names an event.
    pub(super) names_event: bool,
    /// Whether the condition being read is under an odd number of negations.
    is_negated: bool,
    /// How many of the scope's definitions can be used here.
    pub(super) visible_definitions: usize,
    work: usize,
}

pub fn mistyped(span: Span, wanted: &str, found: &Meaning) -> Box<Diagnostic> {
    let error = Diagnostic::error(Code::TypeMismatch, span, format!("expected {wanted}"));
    Box::new(error.here(format!("this is {}", found.kind())))
}

pub fn not_constant(span: Span) -> Box<Diagnostic> {
    let error = Diagnostic::error(Code::TypeMismatch, span, "expected a constant");
    Box::new(error.here("this is not a symbol or a whole number of 64 bits that is fixed beforehand"))
}

impl<'a, 'scope> Reader<'a, 'scope> {
    /// `keeps_faults` is for the moves and norms of a model. In a property, a comparison with a fault is false.
    pub fn new(sources: &'a Sources, scope: &'scope mut dyn Scope<'a>, keeps_faults: bool) -> Self {
        Reader {
            sources,
            scope,
            locals: Vec::new(),
            indices: Vec::new(),
            fault_handling: if keeps_faults { FaultHandling::Kept } else { FaultHandling::TwoValued },
            reads_unset: false,
            names_event: false,
            is_negated: false,
            visible_definitions: usize::MAX,
            work: 0,
        }
    }

    pub fn text(&self, span: Span) -> &'a str {
        self.sources.text(span)
    }

    /// A name, or the contents of a string.
    pub(super) fn word(&self, expression: &Expression) -> Option<&'a str> {
        matches!(*expression.form, Form::Name | Form::Text).then(|| self.text(expression.span).trim_matches('"'))
    }

    /// Counts work towards the limit on the size of an unrolled expression.
    pub(super) fn spend(&mut self, work: usize, span: Span) -> Read<()> {
        self.work = self.work.saturating_add(work);
        let within = Exceeded::unless_within(self.work, EXPRESSION_SIZE, "parts in an expanded expression");
        within.map_err(|exceeded| Box::new(exceeded.at(span)))
    }

    pub(super) fn record_use(&self, name: Span, binding: Binding) {
        if let Some(record) = self.scope.name_record() {
            record.mention(name, Kind::Other, binding);
        }
    }

    /// The term that holds where a whole condition is true, and not just unknown, with any faults that are kept.
    pub fn condition(&mut self, expression: &Expression) -> Read<(Term, Vec<Fault>)> {
        if self.fault_handling == FaultHandling::Kept {
            let Elaborated { value, faults } = self.boolean(expression)?;
            return Ok((value, faults));
        }
        Ok((self.three_valued(expression)?.is_true, Vec::new()))
    }

    /// A condition or a part of one. Here a name is an event if there is one of that name, and a variable otherwise.
    pub(super) fn boolean(&mut self, expression: &Expression) -> Read<Elaborated<Term>> {
        if let Form::Bracketed(inner) = &*expression.form {
            return self.boolean(inner);
        }
        if let Some(word) = self.word(expression)
            && self.local(word).is_none()
            && let Some(event) = self.scope.event(word)
        {
            self.names_event = true;
            return Ok(event.into());
        }
        let mut read = self.read_present(expression)?;
        if self.scope.is_python() {
            read = read.map(Meaning::into_truth);
        }
        let Value { value, faults } = self.absorb_faults(read);
        match value {
            Meaning::Truth(term) => Ok(Elaborated { value: term, faults }),
            // A string here is the quoted name of an event.
            Meaning::Text(_) if matches!(*expression.form, Form::Text) => Err(self.unknown(expression.span)),
            other => Err(mistyped(expression.span, "a condition", &other)),
        }
    }

    /// Applies the [`FaultHandling`] to a condition. Any other value keeps its faults for the comparison around it.
    pub(super) fn absorb_faults(&mut self, read: Value) -> Value {
        let Meaning::Truth(truth) = &read.value else { return read };
        if self.fault_handling == FaultHandling::Kept || read.faults.is_empty() {
            return read;
        }
        let is_unset = |fault: &Fault| fault.kind == FaultKind::Unset;
        self.reads_unset |= read.faults.iter().any(is_unset);
        let keeps_unset = self.fault_handling == FaultHandling::ThreeValued;
        let (faults, absorbed): (Vec<Fault>, Vec<Fault>) =
            read.faults.into_iter().partition(|fault| keeps_unset && is_unset(fault));
        // What would raise in Python must not make a spec true, as `xs[0] > 0` would make `not xs[0] > 0` for no elements.
        let counts_as_true = self.is_negated && self.scope.is_python();
        let (raising, others): (Vec<Fault>, Vec<Fault>) =
            absorbed.into_iter().partition(|fault| counts_as_true && !is_unset(fault));
        Value { value: Meaning::Truth(any_fault(&others).not().and(&any_fault(&raising).or(truth))), faults }
    }

    /// Reads an operand, which its operator negates if `negates` is true.
    pub(super) fn with_polarity<T>(&mut self, negates: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        self.is_negated ^= negates;
        let result = read(self);
        self.is_negated ^= negates;
        result
    }

    pub(super) fn number(&mut self, expression: &Expression) -> Read<Elaborated<Term>> {
        let Value { value, faults } = self.read_present(expression)?;
        match value {
            Meaning::Number(term) => Ok(Elaborated { value: term, faults }),
            other => Err(mistyped(expression.span, "a number", &other)),
        }
    }

    pub(super) fn read_all<T>(
        &mut self,
        expressions: &[Expression],
        read: fn(&mut Self, &Expression) -> Read<Elaborated<T>>,
    ) -> Read<Elaborated<Vec<T>>> {
        let parts: Read<Vec<_>> = expressions.iter().map(|expression| read(self, expression)).collect();
        parts.map(Elaborated::sequence)
    }

    /// The members of a set whose ranges have constant ends. In `{n, x}`, only the second is unset while `x` is.
    pub fn members(&mut self, set: &Expression) -> Read<Vec<Value>> {
        let mut pending = vec![set];
        let mut members = Vec::new();
        while let Some(part) = pending.pop() {
            match &*part.form {
                Form::Bracketed(inner) => pending.push(inner),
                Form::Set(parts) => pending.extend(parts.iter().rev()),
                _ => {
                    let Value { value, mut faults } = self.read(part)?;
                    faults.retain(|fault| fault.kind == FaultKind::Unset);
                    let flattened = self.flatten(value, set.span)?;
                    members.extend(flattened.into_iter().map(|value| Value { value, faults: faults.clone() }));
                }
            }
        }
        Ok(members)
    }

    /// The single values in a set or range. `span` is that of the whole set.
    fn flatten(&mut self, set: Meaning, span: Span) -> Read<Vec<Meaning>> {
        let mut pending = vec![set];
        let mut members = Vec::new();
        while let Some(meaning) = pending.pop() {
            match meaning {
                Meaning::Set(parts) => pending.extend(parts.into_iter().rev()),
                Meaning::Range(low, high) => {
                    let [Some(low), Some(high)] = [low, high].map(|end| Meaning::Number(end).constant()) else {
                        return Err(not_constant(span));
                    };
                    self.spend(usize::try_from(i128::from(high) - i128::from(low)).unwrap_or(0), span)?;
                    members.extend((low..=high).map(|number| Meaning::Number(Term::integer(number))));
                }
                // A Python list has each element twice, once with a negative index.
                Meaning::Array(elements) if self.scope.is_python() => {
                    members.extend(elements.into_iter().filter(|(index, _)| *index >= 0).map(|(_, element)| element))
                }
                whole if whole.is_list() || matches!(whole, Meaning::Array(_)) => {
                    return Err(mistyped(span, "a set", &whole));
                }
                member => members.push(member),
            }
        }
        Ok(members)
    }

    /// Does some work with a name bound to each member of a set in turn.
    pub fn for_each<T>(
        &mut self,
        name: Span,
        set: &Expression,
        mut work: impl FnMut(&mut Self) -> Read<T>,
    ) -> Read<Vec<T>> {
        let mut results = Vec::new();
        for member in self.members(set)? {
            self.bind(name, member);
            let result = work(self);
            self.locals.pop();
            results.push(result?);
        }
        Ok(results)
    }

    /// Pushes a local, which the caller pops.
    pub(super) fn bind(&mut self, name: Span, value: Value) {
        if let Some(record) = self.scope.name_record() {
            record.declare(name, Kind::Other, Binding::Local);
        }
        self.locals.push((self.text(name), value));
    }

    pub(super) fn local(&self, name: &str) -> Option<&Value> {
        self.locals.iter().rfind(|(bound, _)| *bound == name).map(|(_, value)| value)
    }

    pub(super) fn unknown(&self, span: Span) -> Box<Diagnostic> {
        const WORDS_FOR_ENDING: [&str; 5] = ["end", "done", "terminated", "finished", "deadlock"];
        let name = self.text(span).trim_matches('"');
        let known = self.scope.known();
        let mut error = Diagnostic::error(Code::UnknownVariable, span, format!("unknown name `{name}`"))
            .here("nothing here is called so");
        if WORDS_FOR_ENDING.contains(&name) && known.iter().any(|known| known == "ended") {
            error = error.help("a run that is over is `ended` or `stuck`");
        }
        let locals = self.locals.iter().map(|(bound, _)| *bound);
        Box::new(error.suggest(name, known.iter().map(String::as_str).chain(locals)))
    }

    pub fn read(&mut self, expression: &Expression) -> Read<Value> {
        self.spend(1, expression.span)?;
        if self.fault_handling == FaultHandling::ThreeValued
            && let Some(value) = self.non_strict_operand(expression)?
        {
            return Ok(value);
        }
        deeper(|| self.read_form(expression))
    }

    fn read_form(&mut self, expression: &Expression) -> Read<Value> {
        let span = expression.span;
        let text = self.text(span);
        Ok(match &*expression.form {
            Form::Name => self.name(span)?,
            Form::Number => Meaning::Number(number_literal(text)).into(),
            Form::Zero => Meaning::Number(Term::integer(0)).into(),
            Form::Text => self.scope.string(&text[1..text.len() - 1]).into(),
            Form::Truth(truth) => Meaning::Truth(Term::truth(*truth)).into(),
            Form::Bracketed(inner) => self.read(inner)?,
            Form::Not(inner) => self.with_polarity(true, |reader| reader.boolean(inner))?.not().map(Meaning::Truth),
            Form::Negate(inner) => self.number(inner)?.map(|term| Meaning::Number(term.negated())),
            Form::Binary(operator, sides) => self.binary(span, *operator, sides)?,
            Form::Index(array, index) => self.element(array, index)?,
            Form::Slice(list, ends) => self.slice(list, ends)?,
            Form::Fields(record, names) => {
                let value = self.read(record)?;
                self.fields(value, record.span, *names)?
            }
            Form::Set(members) => self.read_all(members, Self::read)?.map(Meaning::Set),
            Form::Call(name, arguments) if self.scope.is_family(self.text(*name)) => {
                self.family_member(span, *name, arguments)?
            }
            Form::Call(name, arguments) => self.call(span, *name, arguments)?,
            Form::Fold(name, binder, body) => self.fold(*name, binder, body)?,
            Form::Cases(cases) => self.cases(span, cases)?,
            Form::Temporal(..) | Form::Quantified(..) | Form::Coalition { .. } => {
                let error = Diagnostic::error(Code::TypeMismatch, span, "a temporal operator cannot stand here");
                return Err(Box::new(error.here("this speaks of runs, where a single state is meant")));
            }
        })
    }

    /// A name is a local, a definition, a value of the scope, or an event, in that order.
    fn name(&mut self, span: Span) -> Read<Value> {
        let name = self.text(span);
        if let Some(local) = self.local(name) {
            self.record_use(span, Binding::Local);
            return Ok(local.clone());
        }
        self.record_use(span, Binding::Global);
        if self.scope.definition(name).is_some() {
            return self.call(span, span, &[]);
        }
        if let Some(value) = self.scope.value(name, span)? {
            return Ok(value);
        }
        let Some(event) = self.scope.event(name) else { return self.dotted_name(span) };
        self.names_event = true;
        Ok(Meaning::Truth(event).into())
    }

    /// `state(i + 1, "a")` with `i = 1` is looked up as the name `state(2, "a")`.
    fn family_member(&mut self, span: Span, family: Span, arguments: &[Expression]) -> Read<Value> {
        let mut spellings = Vec::new();
        for argument in arguments {
            spellings.push(match (&*argument.form, self.read(argument).map(|read| read.value)) {
                (Form::Truth(truth), _) => truth.to_string(),
                (_, Ok(number @ Meaning::Number(_))) if let Some(number) = number.constant() => number.to_string(),
                _ => self.text(argument.span).into(),
            });
        }
        let name = format!("{}({})", self.text(family), spellings.join(", "));
        self.scope.value(&name, span)?.ok_or_else(|| self.unknown(span))
    }
}
