//! The agents, constants, variables and definitions of a norm model.

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{AGENTS, Exceeded, STATE_BITS};
use crate::base::source::{Sources, Span};
use crate::engine::logic::{Sort, Symbols, Term, Variable};
use crate::lang::norms::model::{Cell, Model};
use crate::syntax::formula::meaning::{Read, Reader, Scope, mistyped, not_constant};
use crate::syntax::formula::syntax::{Definition, Expression, Form, Item, Statement};
use crate::syntax::formula::value::{Meaning, Value};
use crate::syntax::names::{Binding, Kind, Record};
use indexmap::IndexMap;
use itertools::Itertools;

pub struct Names<'a> {
    record: &'a Record,
    pub values: IndexMap<&'a str, (Span, Meaning)>,
    definitions: IndexMap<&'a str, &'a Definition>,
    pub agents: Vec<Meaning>,
    cells: Vec<Cell>,
    pub symbols: Symbols,
    /// The agent whose step a norm is being read for.
    pub mover: Option<Meaning>,
    /// While a fairness constraint about steps is read, the name of each move, such as `walk(ann)`.
    moves: Vec<String>,
}

/// `walk` for `walk(ann)`.
fn without_arguments(name: &str) -> &str {
    name.split_once('(').map_or(name, |(name, _)| name)
}

impl<'a> Names<'a> {
    pub fn new(record: &'a Record) -> Names<'a> {
        Names {
            record,
            values: IndexMap::new(),
            definitions: IndexMap::new(),
            agents: Vec::new(),
            cells: Vec::new(),
            symbols: Symbols::default(),
            mover: None,
            moves: Vec::new(),
        }
    }

    pub fn model(&self) -> Model {
        Model::new(self.agents.iter().filter_map(Meaning::constant).collect(), self.cells.clone(), self.symbols.clone())
    }

    /// Reads a condition on any step of the model, which can name `mover`, `next(…)` and the moves.
    pub fn condition_on_step(&mut self, sources: &'a Sources, model: &Model, condition: &Expression) -> Read<Term> {
        let owner = Variable::numbered(2 * self.cells.len() + 1, Sort::Int).term();
        let are_numbers = self.agents.iter().all(|agent| matches!(agent, Meaning::Number(_)));
        self.mover = Some(if are_numbers { Meaning::Number(owner) } else { Meaning::Symbol(owner) });
        self.moves = model.moves.iter().map(|made| made.name.clone()).collect();
        let read = Reader::new(sources, self, false).condition(condition);
        (self.mover, self.moves) = (None, Vec::new());
        Ok(read?.0)
    }

    /// The condition that the step is this move, or with no arguments, any move of this name.
    fn is_move(&self, name: &str) -> Option<Term> {
        let made = Variable::numbered(2 * self.cells.len(), Sort::Int).term();
        let numbers = self.moves.iter().positions(|known| known == name || without_arguments(known) == name);
        numbers.map(|number| made.equals(&Term::integer(number))).reduce(|one, other| one.or(&other))
    }

    pub fn declare(&mut self, sources: &'a Sources, item: &'a Item) -> Read<()> {
        if let Some(name) = item.form.name() {
            self.record.declare(name, Kind::Other, Binding::Global);
        }
        match &item.form {
            Statement::Agents(lists) => {
                for list in lists {
                    if matches!(*list.form, Form::Name) {
                        self.declare_symbol(sources, list.span);
                    }
                    let members = self.constants(sources, list)?;
                    self.agents.extend(members.into_iter().map(|(_, meaning)| meaning));
                }
                self.agents = self.agents.drain(..).unique_by(Meaning::constant).collect();
                Exceeded::unless_within(self.agents.len(), AGENTS, "agents")
                    .map_err(|exceeded| exceeded.at(item.span))?;
                self.values.insert("agents", (item.span, Meaning::Set(self.agents.clone())));
            }
            Statement::Constant(name, value) => {
                if matches!(*value.form, Form::Set(_)) {
                    self.declare_symbols(sources, value);
                }
                let Value { value: meaning, faults } = Reader::new(sources, self, true).read(value)?;
                if !faults.is_empty() || meaning.scalar().is_some_and(|term| term.value().is_none()) {
                    return Err(not_constant(value.span));
                }
                self.add(sources, *name, meaning)?;
            }
            Statement::Variable(name, indexes, values) => {
                let indexes = indexes.iter().map(|index| self.constants(sources, index)).collect::<Read<Vec<_>>>()?;
                let is_boolean = ["bool", "boolean"].contains(&sources.text(values.span));
                let values = match is_boolean {
                    true => [false, true].map(|truth| (truth.into(), Meaning::Truth(Term::truth(truth)))).into(),
                    false => self.constants(sources, values)?,
                };
                let meaning = self.cells(sources.text(*name).into(), *name, &indexes, &values)?;
                self.add(sources, *name, meaning)?;
            }
            Statement::Define(definition) => {
                for &parameter in &definition.parameters {
                    self.record.declare(parameter, Kind::Other, Binding::Local);
                }
                self.refuse_duplicate(sources, definition.name)?;
                self.definitions.insert(sources.text(definition.name), definition);
            }
            _ => {}
        }
        Ok(())
    }

    fn refuse_duplicate(&self, sources: &Sources, name: Span) -> Read<()> {
        let text = sources.text(name);
        let first = self
            .values
            .get(text)
            .map(|(span, _)| *span)
            .or(self.definitions.get(text).map(|definition| definition.name));
        let Some(first) = first else { return Ok(()) };
        let found = Diagnostic::error(Code::DuplicateName, name, format!("`{text}` is declared twice"));
        Err(Box::new(found.label(first, "first here").here("again here")))
    }

    fn add(&mut self, sources: &'a Sources, name: Span, meaning: Meaning) -> Read<()> {
        self.refuse_duplicate(sources, name)?;
        self.values.insert(sources.text(name), (name, meaning));
        Ok(())
    }

    /// A new name among the members of a declared set is a symbol.
    fn declare_symbols(&mut self, sources: &'a Sources, set: &Expression) {
        let members = if let Form::Set(members) = &*set.form { &members[..] } else { &[] };
        members
            .iter()
            .filter(|member| matches!(*member.form, Form::Name))
            .for_each(|member| self.declare_symbol(sources, member.span));
    }

    fn declare_symbol(&mut self, sources: &'a Sources, name: Span) {
        if self.refuse_duplicate(sources, name).is_ok() {
            self.record.declare(name, Kind::Other, Binding::Global);
            let code = self.symbols.add(sources.text(name));
            self.values.insert(sources.text(name), (name, Meaning::Symbol(Term::integer(code))));
        }
    }

    /// The members of a set, in order and each once, with the number that stands for each.
    fn constants(&mut self, sources: &'a Sources, set: &Expression) -> Read<Vec<(i64, Meaning)>> {
        self.declare_symbols(sources, set);
        let members = Reader::new(sources, self, true).members(set)?;
        let members = members.into_iter().map(|member| member.value).collect_vec();
        if let Some(truth) = members.iter().find(|member| matches!(member, Meaning::Truth(_))) {
            return Err(mistyped(set.span, "numbers or symbols", truth));
        }
        let numbered = members.into_iter().map(|member| Some((member.constant()?, member))).collect::<Option<Vec<_>>>();
        let numbered =
            numbered.ok_or_else(|| not_constant(set.span))?.into_iter().unique_by(|(number, _)| *number).collect_vec();
        if numbered.is_empty() {
            return Err(Box::new(
                Diagnostic::error(Code::OutOfRange, set.span, "this set is empty").here("it needs a member"),
            ));
        }
        Ok(numbered)
    }

    /// Adds a cell for a variable, or one for each element of an array.
    fn cells(
        &mut self,
        name: String,
        span: Span,
        indexes: &[Vec<(i64, Meaning)>],
        values: &[(i64, Meaning)],
    ) -> Read<Meaning> {
        if let Some((first, rest)) = indexes.split_first() {
            let element = |&(index, _): &(i64, Meaning)| {
                Ok((index, self.cells(format!("{name}[{}]", self.symbols.spell(index)), span, rest, values)?))
            };
            return first.iter().map(element).collect::<Read<_>>().map(Meaning::Array);
        }
        let sort = if matches!(values[0].1, Meaning::Truth(_)) { Sort::Bool } else { Sort::Int };
        let term = Variable::numbered(self.cells.len(), sort).term();
        self.cells.push(Cell::new(name, sort, values.iter().map(|(value, _)| *value).collect(), self.cells.last()));
        let bits = self.cells.last().map_or(0, Cell::end);
        Exceeded::unless_within(bits as usize, STATE_BITS, "bits in a state").map_err(|exceeded| exceeded.at(span))?;
        Ok(match sort {
            Sort::Bool => Meaning::Truth(term),
            _ if values.iter().all(|(_, value)| matches!(value, Meaning::Number(_))) => Meaning::Number(term),
            _ => Meaning::Symbol(term),
        })
    }
}

impl<'a> Scope<'a> for Names<'a> {
    fn value(&mut self, name: &str, _: Span) -> Read<Option<Value>> {
        let declared = self.values.get(name).map(|(_, meaning)| meaning);
        let mover = self.mover.as_ref().filter(|_| name == "mover");
        Ok(declared.or(mover).cloned().or_else(|| self.is_move(name).map(Meaning::Truth)).map(Value::from))
    }

    fn is_family(&self, name: &str) -> bool {
        self.moves.iter().any(|known| without_arguments(known) == name) && !self.definitions.contains_key(name)
    }

    fn known(&self) -> Vec<String> {
        self.values
            .keys()
            .chain(self.definitions.keys())
            .map(|name| name.to_string())
            .chain(self.moves.clone())
            .collect()
    }

    fn definition(&self, name: &str) -> Option<(usize, &'a Definition)> {
        self.definitions.get_full(name).map(|(number, _, definition)| (number, *definition))
    }

    fn next(&self, term: &Term) -> Option<Term> {
        let later = |variable: Variable| {
            let cell = variable.position().filter(|&position| position < self.cells.len())?;
            Some(Variable::numbered(cell + self.cells.len(), variable.sort()).term())
        };
        self.mover.as_ref().map(|_| term.substitute(&mut |variable| later(variable)))
    }

    fn agents(&self) -> Vec<String> {
        self.agents.iter().filter_map(Meaning::constant).map(|agent| self.symbols.spell(agent)).collect()
    }

    fn name_record(&self) -> Option<&Record> {
        Some(self.record)
    }

    fn agent(&self, value: i64) -> Option<usize> {
        self.agents.iter().position(|agent| agent.constant() == Some(value))
    }
}
