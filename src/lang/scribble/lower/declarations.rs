//! Resolves the constants, types and definitions of all modules, once.
//!
//! They can come in any order. One that needs another which is not resolved yet waits for it, and is then tried again.
//! If that other one is itself waiting, they recurse.

use super::program::{Lookup, Program, duplicate};
use super::types::Types;
use super::typing::Typer;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{Exceeded, REFINEMENT_DEPTH, TYPE_SIZE};
use crate::base::source::{Sources, Span};
use crate::engine::logic::types::{self, Enumeration, Member, Refinement};
use crate::engine::logic::{Term, Type, Variable, witness};
use crate::engine::solve::{Effort, Outcome, Solver};
use crate::lang::scribble::model::declarations::{Declarations, Entity, Entry, Globals, Namespace};
use crate::lang::scribble::syntax::{Declaration, Declared, Expression, Field, Refined, TypeName, unquoted};
use crate::syntax::elaborate::{Elaborated, any_fault};
use crate::syntax::names::{Binding, Kind, Record};
use crate::syntax::operators::Operator;
use crate::syntax::typed::{Function, Typed};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// For all the refinements of a file. Nearly every one needs no solver at all.
const SOLVER_WORK: u64 = 10_000_000;

struct Resolver<'a> {
    sources: &'a Sources,
    types: Types<'a>,
    typer: Typer<'a>,
    solver: &'a mut Solver,
    name: Span,
}

pub fn declare(program: &Program, record: &Record, diagnostics: &mut Vec<Diagnostic>) -> Declarations {
    let written = program
        .modules
        .iter()
        .enumerate()
        .flat_map(|(module, names)| names.declarations.iter().map(move |one| (module, one)))
        .collect_vec();
    let mut declarations = index(program, &written, record, diagnostics);
    let mut solver = Solver::without_deadline();
    solver.limit_work(SOLVER_WORK);
    let mut is_waiting = vec![false; written.len()];
    let mut pending = (0..written.len()).rev().collect_vec();
    while let Some(&number) = pending.last() {
        if declarations.entries[number].entity.is_some() {
            pending.pop();
            continue;
        }
        is_waiting[number] = true;
        let (module, Declaration { name, declared }) = written[number];
        let globals = Globals { declarations: &declarations, module, record };
        let types = Types { program, globals, parameters: None };
        let typer = Typer::new(program.sources, globals, None);
        let mut resolver = Resolver { sources: program.sources, types, typer, solver: &mut solver, name: *name };
        let entity = resolver.entity(declared).map_err(as_fault);
        let literals = resolver.typer.literals;
        let awaited = declarations.awaited.take().into_iter().filter(|&other| !is_waiting[other]).collect_vec();
        if awaited.is_empty() {
            diagnostics.extend(entity.as_ref().err().map(|fault| (**fault).clone()));
            declarations.literals.extend(literals);
            declarations.entries[number].entity = Some(entity);
        }
        pending.extend(awaited);
    }
    declarations
}

/// An assertion can leave out what it says of an opaque type, but a declaration has no meaning without it.
fn as_fault(diagnostic: Box<Diagnostic>) -> Box<Diagnostic> {
    if diagnostic.code != Code::UnsupportedType {
        return diagnostic;
    }
    let error = Diagnostic::error(Code::TypeMismatch, diagnostic.span, "nothing is known of the type of this value");
    Box::new(Diagnostic { help: diagnostic.help, ..error.here("it has only `=` and `!=`") })
}

/// The names, with nothing resolved yet.
fn index(
    program: &Program,
    written: &[(usize, &Declaration)],
    record: &Record,
    diagnostics: &mut Vec<Diagnostic>,
) -> Declarations {
    let sources = program.sources;
    let namespace = |module: usize| {
        let modules =
            program.modules[module].visible.iter().map(|(name, &(_, number))| (name.clone(), number)).collect();
        Namespace { modules, ..Namespace::default() }
    };
    let mut declarations =
        Declarations { namespaces: (0..program.modules.len()).map(namespace).collect(), ..Declarations::default() };
    for (number, &(module, declaration)) in written.iter().enumerate() {
        let name = sources.text(declaration.name);
        let kind = match declaration.declared {
            Declared::Constant(..) => Kind::Constant,
            Declared::Function { .. } => Kind::Function,
            _ => Kind::Type,
        };
        record.declare(declaration.name, kind, Binding::Global);
        let qualifier = sources.path(declaration.name.file).file_stem().unwrap_or_default().to_string_lossy().into();
        declarations.entries.push(Entry {
            name: name.into(),
            span: declaration.name,
            module: qualifier,
            kind,
            entity: None,
        });
        let namespace = &mut declarations.namespaces[module];
        let first = declarations.entries[*namespace.entries.entry(name.into()).or_insert(number)].span;
        let first = program.modules[module].externals.get(name).map_or(first, |&(external, _)| external);
        if first != declaration.name {
            diagnostics.push(duplicate(
                sources,
                "a declaration",
                first.min(declaration.name),
                first.max(declaration.name),
            ));
        }
        if let Declared::Enum(variants) = &declaration.declared {
            for variant in variants.iter().map(|&variant| sources.text(variant)).unique() {
                namespace.variants.entry(variant.into()).or_default().push(number);
            }
        }
    }
    declarations
}

impl<'a> Resolver<'a> {
    fn text(&self, span: Span) -> &'a str {
        self.sources.text(span)
    }

    fn entity(&mut self, declared: &Declared) -> Lookup<Entity> {
        let value_type = match declared {
            Declared::Constant(type_name, value) => {
                return self.constant(type_name.as_ref(), value).map(Entity::Constant);
            }
            Declared::Function { parameters, result, body } => {
                return Ok(Entity::Function(Rc::new(self.function(parameters, result.as_ref(), body)?)));
            }
            Declared::Type(refined) => self.alias(refined)?,
            Declared::Enum(variants) => self.enumeration(variants)?,
            Declared::Record(fields) => self.record(fields)?,
        };
        Ok(Entity::Type(Member { value_type, type_name: self.text(self.name).into() }))
    }

    fn distinct(&self, what: &str, names: impl Iterator<Item = Span>) -> Lookup<()> {
        let mut seen = FxHashMap::default();
        for name in names {
            if let Some(first) = seen.insert(self.text(name), name) {
                return Err(Box::new(duplicate(self.sources, what, first, name)));
            }
        }
        Ok(())
    }

    fn constant(&mut self, type_name: Option<&TypeName>, expression: &Expression) -> Lookup<Typed> {
        let value = match type_name {
            Some(type_name) => self.typer.value(expression, &self.types.resolve(type_name)?)?,
            None => self.typer.expression(expression)?,
        };
        if let Some(fault) = value.faults.first() {
            return Err(Box::new(fault.kind.at(fault.span).diagnostic()));
        }
        if !value.value_type.admits(&value.parts).is_true() {
            let message = format!("this is outside the type `{}`", value.value_type.name());
            return Err(Box::new(
                Diagnostic::error(Code::OutOfRange, expression.span, message).here("the constant's value"),
            ));
        }
        Ok(value)
    }

    fn function(
        &mut self,
        written: &[(Span, TypeName)],
        result: Option<&TypeName>,
        body: &Expression,
    ) -> Lookup<Function> {
        self.distinct("a parameter", written.iter().map(|&(name, _)| name))?;
        let mut parameters = Vec::new();
        for (name, type_name) in written {
            // An argument need not be in the parameter's range, so the body may not assume that it is.
            let member = Typed::of(&self.types.resolve(type_name)?, Vec::new()).inferred_type();
            let variables = member.value_type.sorts().iter().map(|&sort| Variable::fresh(sort)).collect_vec();
            self.typer.bind(*name, Kind::Variable, Typed::of_variables(&member, &variables));
            parameters.push((member, variables));
        }
        let body = match result {
            Some(result) => {
                self.typer.value(body, &Typed::of(&self.types.resolve(result)?, Vec::new()).inferred_type())?
            }
            None => self.typer.expression(body)?,
        };
        Ok(Function { parameters, body })
    }

    fn enumeration(&self, variants: &[Span]) -> Lookup<Type> {
        let Globals { declarations, record, .. } = self.types.globals;
        variants.iter().for_each(|&variant| record.declare(variant, Kind::Variant, Binding::DeclaredAt(self.name)));
        self.distinct("a variant", variants.iter().copied())?;
        let meanings = |name: &str| {
            let count = |space: &Namespace| {
                space.variants.get(name).map_or(0, Vec::len) + usize::from(space.entries.contains_key(name))
            };
            declarations.namespaces.iter().map(count).sum::<usize>()
        };
        Ok(Type::Enum(Rc::new(Enumeration {
            name: self.text(self.name).into(),
            declared_at: self.name,
            variants: variants.iter().map(|&variant| self.text(variant).into()).collect(),
            is_ambiguous: variants.iter().any(|&variant| meanings(self.text(variant)) > 1),
        })))
    }

    fn alias(&mut self, refined: &Refined) -> Lookup<Type> {
        let base = self.types.resolve(&refined.type_name)?;
        let Some(refinement) = &refined.refinement else { return Ok(base.value_type) };
        let slots = Type::slots(std::slice::from_ref(&base.value_type)).concat();
        self.typer.bind(refined.alias.unwrap_or(self.name), Kind::Variable, Typed::of_variables(&base, &slots));
        let condition = self.typer.condition(&refinement.expression)?;
        self.refined(base.value_type, &slots, condition)
    }

    /// The refinement of a field can name every field, so it refines the whole record.
    fn record(&mut self, written: &[Field]) -> Lookup<Type> {
        let wire_name = |field: &Field| field.wire_name.map_or(field.name, |name| unquoted(self.sources, name));
        written.iter().for_each(|field| {
            self.types.globals.record.declare(field.name, Kind::Field, Binding::DeclaredAt(self.name))
        });
        self.distinct("a field", written.iter().map(|field| field.name))?;
        self.distinct("a field", written.iter().map(wire_name))?;
        // Every type is asked for before giving up, so that the record waits for them all at once.
        let members = written.iter().map(|field| self.types.resolve(&field.type_name)).collect_vec();
        let members: Vec<Member> = members.into_iter().try_collect()?;
        let size = members.iter().map(|member| member.value_type.size()).sum();
        Exceeded::unless_within(size, TYPE_SIZE, "fields in a type with its records expanded")
            .map_err(|exceeded| exceeded.at(self.name))?;
        let field = |(field, member): (&Field, Member)| {
            types::Field::new(self.text(field.name), self.text(wire_name(field)), member)
        };
        let record = Rc::new(types::Record::new(
            self.text(self.name),
            self.name,
            written.iter().zip(members).map(field).collect(),
        ));
        let base = Type::Record(record.clone());
        let refinements = written.iter().filter_map(|field| field.refinement.as_ref()).collect_vec();
        if refinements.is_empty() {
            return Ok(base);
        }
        let slots = Type::slots(std::slice::from_ref(&base)).concat();
        for (written, field) in written.iter().zip(&record.fields) {
            self.typer.bind(written.name, Kind::Field, Typed::of_variables(&field.member, field.parts(&slots)));
        }
        let mut whole = Elaborated::from(Term::truth(true));
        for refinement in refinements {
            whole = whole
                .binary(Operator::And, self.typer.condition(&refinement.expression)?, refinement.span)
                .with_few_faults();
        }
        self.refined(base, &slots, whole.map(|condition| Term::all(condition.conjuncts())))
    }

    /// Every check assumes that a type has a value, so one is found here.
    fn refined(&mut self, base: Type, slots: &[Variable], condition: Elaborated<Term>) -> Lookup<Type> {
        let name = self.text(self.name);
        let domain = base.domain(slots);
        let undecided = |question: &str| {
            let warning =
                Diagnostic::warning(Code::Limit, self.name, format!("could not decide whether `{name}` {question}"));
            Box::new(warning.here("its refinement is too hard for the solver"))
        };
        if !condition.faults.is_empty() && !self.solver.refutes(&domain.and(&any_fault(&condition.faults))) {
            let fault = condition.faults.iter().find(|fault| self.solver.is_satisfiable(&domain.and(&fault.when)));
            return Err(fault.map_or_else(
                || undecided("is always defined"),
                |fault| Box::new(fault.kind.at(fault.span).diagnostic()),
            ));
        }
        let whole = domain.and(&condition.value);
        let outcome =
            witness::guessed_values(&whole).map_or_else(|| self.solver.model(&whole, Effort::USUAL), Outcome::Model);
        let example = match outcome {
            Outcome::Model(values) => slots.iter().map(|&slot| values.get(slot)).collect(),
            Outcome::Unknown => return Err(undecided("has a value")),
            Outcome::Unsatisfiable => {
                let error =
                    Diagnostic::error(Code::Unsatisfiable, self.name, format!("no value has the type `{name}`"));
                return Err(Box::new(error.here("its refinement can never hold")));
            }
        };
        let mut depth = 0;
        let mut inner = &base;
        while let Type::Refined(refinement) = inner {
            depth += 1;
            inner = &refinement.base;
        }
        Exceeded::unless_within(depth, REFINEMENT_DEPTH, "refinements of one another")
            .map_err(|exceeded| exceeded.at(self.name))?;
        Ok(Type::Refined(Rc::new(Refinement {
            name: name.into(),
            declared_at: self.name,
            base,
            condition: condition.value,
            example,
        })))
    }
}
