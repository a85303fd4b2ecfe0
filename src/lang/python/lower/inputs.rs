//! Inputs: the names that a block declares with no value, and the parameters around it. Each has any value of its type.
//!
//! A caller can pass one list for two parameters, so an input may be the same object as an earlier one.

use super::Lowering;
use super::heap::Shape;
use super::slots::{Kind, Sites, Slot, Value};
use crate::base::limits::LIST_DEPTH;
use crate::base::source::Span;
use crate::engine::logic::{Sort, Term, Variable};
use crate::lang::python::model::{Inputs, Shown};
use crate::lang::python::syntax::dataclasses::Dataclass;
use crate::lang::python::syntax::symbols::ScopeId;
use crate::lang::python::unsupported;
use crate::syntax::ruff::span;
use itertools::Itertools;
use ruff_python_ast::{Expr, Parameter, StmtClassDef};

const INPUT_TYPES: &str = "an input is an `int`, a `bool`, a `list` of either, or a `tuple` or a dataclass of those";

#[derive(Clone, PartialEq)]
pub enum Type<'a> {
    Scalar(Sort),
    List(Sort),
    Tuple(Vec<Type<'a>>),
    Record(&'a StmtClassDef, Vec<Type<'a>>),
}

/// A list or a dataclass among the inputs.
pub struct Object<'a> {
    name: String,
    input_type: Type<'a>,
    value: Value,
}

impl<'a> Lowering<'a, '_> {
    fn input_type(&self, annotation: &'a Expr, depth: usize) -> Option<Type<'a>> {
        let symbols = self.block.symbols;
        let depth = depth.checked_sub(1)?;
        let is_built_in = |expression: &Expr, name: &str| {
            expression.as_name_expr().is_some_and(|written| written.id == name)
                && !symbols.is_bound(symbols.resolve(symbols.scope_at(span(expression)), name))
        };
        let is_generic = |generic: &Expr, name: &str, in_typing: &str| {
            is_built_in(generic, name) || symbols.is_member_of(generic, "typing", in_typing)
        };
        match annotation {
            _ if is_built_in(annotation, "int") => Some(Type::Scalar(Sort::Int)),
            _ if is_built_in(annotation, "bool") => Some(Type::Scalar(Sort::Bool)),
            Expr::Subscript(generic) if is_generic(&generic.value, "list", "List") => {
                let Type::Scalar(sort) = self.input_type(&generic.slice, depth)? else { return None };
                Some(Type::List(sort))
            }
            Expr::Subscript(generic) if is_generic(&generic.value, "tuple", "Tuple") => {
                let parts =
                    generic.slice.as_tuple_expr().map_or(std::slice::from_ref(&*generic.slice), |parts| &parts.elts);
                parts.iter().map(|part| self.input_type(part, depth)).collect::<Option<_>>().map(Type::Tuple)
            }
            Expr::Name(name) => {
                self.record_type(self.block.class(symbols.resolve(symbols.scope_at(span(name)), &name.id))?, depth)
            }
            Expr::StringLiteral(name) => {
                self.record_type(self.block.class(symbols.resolve(ScopeId::MODULE, name.value.to_str()))?, depth)
            }
            _ => None,
        }
    }

    fn record_type(&self, class: &'a StmtClassDef, depth: usize) -> Option<Type<'a>> {
        let Dataclass { fields, .. } = Dataclass::read(class, self.block.symbols).ok()?;
        Some(Type::Record(
            class,
            fields.iter().map(|field| self.input_type(field.annotation, depth)).collect::<Option<_>>()?,
        ))
    }

    /// `name: annotation`
    pub fn declare_input(&mut self, name: &'a str, annotation: &'a Expr) {
        let input_type = self.input_type(annotation, LIST_DEPTH / 2).unwrap_or_else(|| {
            self.errors.push(unsupported(span(annotation), "an input of this type").help(INPUT_TYPES));
            Type::Scalar(Sort::Int)
        });
        self.bind_input(name, &input_type, span(annotation));
    }

    /// Makes a parameter an input, if it has such a type. Any other is an error only where it is read.
    pub fn declare_parameter(&mut self, parameter: &'a Parameter) {
        let input_type = match parameter.annotation() {
            Some(annotation) => self.input_type(annotation, LIST_DEPTH / 2),
            None => self.block.class_of_receiver(parameter).and_then(|class| self.record_type(class, LIST_DEPTH / 2)),
        };
        if let Some(input_type) = input_type {
            self.bind_input(parameter.name.as_str(), &input_type, span(parameter));
        }
    }

    /// Reports the reading of a parameter that is no input. False if the name is no parameter.
    pub fn reject_parameter(&mut self, name: &'a str, at: Span) -> bool {
        let Some(parameter) = self.block.parameter(self.resolve(name)) else { return false };
        let error = unsupported(at, &format!("reading the parameter `{name}`, whose type is not that of an input,"));
        self.errors.push(error.label(span(parameter), "declared here").help(INPUT_TYPES));
        true
    }

    fn bind_input(&mut self, name: &'a str, input_type: &Type<'a>, at: Span) {
        let value = self.arbitrary(name, input_type, at);
        let assignments = self.bind(name, &value, at);
        self.flow.step(assignments);
    }

    fn arbitrary(&mut self, name: &str, input_type: &Type<'a>, at: Span) -> Value {
        let own = match input_type {
            &Type::Scalar(sort) => return Kind::of(sort).value(self.inputs.add(sort).term()),
            Type::Tuple(types) => {
                let parts =
                    types.iter().enumerate().map(|(index, part)| self.arbitrary(&format!("{name}[{index}]"), part, at));
                return Value::Tuple(parts.collect());
            }
            &Type::List(sort) => {
                let [length, contents] = self.inputs.add_list(sort);
                let site = self.site(at, Shape::Growing, false);
                self.widen_to(Slot::Element(site), &Kind::of(sort), at);
                let (address, sites) = (self.free_address(site), Sites::from([site]));
                let mut assignments = self.write_in(&address, &sites, Slot::Length, &length.term());
                assignments.extend(self.write_in(&address, &sites, Slot::Contents, &contents.term()));
                self.created(Value::List(address, sites), assignments, at)
            }
            Type::Record(class, types) => {
                let names = self.dataclass(class).into_iter().flat_map(|class| class.fields).map(|field| field.name);
                let fields = names.zip(types).collect_vec();
                let values = fields
                    .into_iter()
                    .map(|(field, part)| self.arbitrary(&format!("{name}.{field}"), part, at))
                    .collect();
                self.instance(class, values, at)
            }
        };
        let value = self.or_an_earlier_object(name, input_type, own.clone(), at);
        self.input_objects.push(Object { name: name.into(), input_type: input_type.clone(), value: own });
        value
    }

    fn or_an_earlier_object(&mut self, name: &str, input_type: &Type<'a>, own: Value, at: Span) -> Value {
        let has_identity = |value: &Value| {
            value.kind().sites().into_iter().flatten().any(|&site| self.inferred.sites[site].has_identity)
        };
        let alike = self.input_objects.iter().filter(|earlier| earlier.input_type == *input_type);
        let visible = alike.filter(|earlier| has_identity(&earlier.value) || has_identity(&own));
        let earlier = visible.map(|earlier| (earlier.name.clone(), earlier.value.clone())).collect_vec();
        let mut is_unclaimed = Term::truth(true);
        let mut choices = Vec::new();
        for (other, value) in earlier {
            let is_same = self.inputs.add(Sort::Bool).term();
            self.shared_inputs.push(Shown::scalar(
                format!("{name} is {other}"),
                is_unclaimed.and(&is_same),
                is_same.clone(),
            ));
            is_unclaimed = is_unclaimed.and(&is_same.not());
            choices.push((is_same, value));
        }
        choices.into_iter().rfold(own, |later, (is_same, value)| self.select(&is_same, value, later, at))
    }
}

impl Inputs {
    fn add(&mut self, sort: Sort) -> Variable {
        *self.variables.push_mut(Variable::fresh(sort))
    }

    /// The length and the contents of a list of numbers or Booleans.
    fn add_list(&mut self, sort: Sort) -> [Variable; 2] {
        let [length, contents] = [(); 2].map(|()| self.add(Sort::Int));
        self.lists.push((length, contents, sort));
        [length, contents]
    }
}
