//! Infers the types of definitions, channels and constructors, one recursive group at a time.

use super::classes::Class;
use super::order::{Member, Scope};
use super::table::{Kind, Node, OUTERMOST, Type, Types};
use super::{Checker, Scheme};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::Span;
use crate::lang::cspm::program::{Body, ConstructorId, DefinitionId, Equation, ExpressionId, Form};

impl Checker<'_> {
    pub(super) fn scope(&mut self, scope: Scope) {
        for group in self.order.remove(&scope).unwrap_or_default() {
            let is_general = group.iter().any(|&member| self.may_be_polymorphic(member));
            let first_waiting = self.waiting.len();
            self.table.level += u32::from(is_general);
            group.iter().for_each(|&member| self.declare(member));
            // The fields of constructors come first, so that an error is found at a use of one.
            for &member in &group {
                match member {
                    Member::Constructor(id) => self.constructor(id),
                    Member::Definition(id) => self.adopt_annotation(id),
                }
            }
            let definitions =
                group.iter().filter_map(|member| if let Member::Definition(id) = member { Some(*id) } else { None });
            definitions.clone().for_each(|id| self.definition(id));
            if is_general {
                self.table.level -= 1;
                self.settle(first_waiting);
                for id in definitions {
                    self.table.begin(self.program.definitions[id].span);
                    self.definitions[id].is_polymorphic = self.table.generalise(self.definitions[id].general);
                }
            }
        }
    }

    /// As in FDR, a constant in a `let` has one type for all its uses.
    fn may_be_polymorphic(&self, member: Member) -> bool {
        let Member::Definition(id) = member else { return true };
        let definition = &self.program.definitions[id];
        match definition.body {
            _ if !definition.is_local || definition.annotation.is_some() => true,
            Body::Constant(value) => matches!(self.program.form(value), Form::Lambda(..) | Form::Name(_)),
            Body::Function(_) => true,
            _ => false,
        }
    }

    pub(super) fn use_of(&mut self, id: DefinitionId) -> Type {
        let Scheme { general, is_polymorphic } = self.definitions[id];
        if is_polymorphic { self.table.instantiate(general) } else { general }
    }

    fn never_generalised(&mut self) -> Type {
        let level = std::mem::replace(&mut self.table.level, OUTERMOST);
        let variable = self.table.fresh();
        self.table.level = level;
        variable
    }

    /// What a constructor is once it has all its fields.
    fn result(&mut self, id: ConstructorId) -> Type {
        self.program.constructors[id]
            .datatype
            .map_or(Type::EVENT, |datatype| self.table.build(Kind::Data(datatype), &[]))
    }

    /// Gives a member as much of a type as its heading shows, for the uses within its own group.
    fn declare(&mut self, member: Member) {
        match member {
            Member::Constructor(id) => {
                let fields: Vec<Type> =
                    self.program.constructors[id].fields.iter().map(|_| self.never_generalised()).collect();
                let result = self.result(id);
                self.constructors[id] = self.table.yields(&fields, result);
                self.fields[id] = fields;
            }
            Member::Definition(id) => {
                self.definitions[id].general = match &self.program.definitions[id].body {
                    Body::Parameter => self.never_generalised(),
                    Body::Function(equations) => self.function_shape(&equations[0]),
                    Body::Datatype(_) => {
                        let values = self.table.build(Kind::Data(id), &[]);
                        self.table.build(Kind::Set, &[values])
                    }
                    Body::Subtype(clauses) => {
                        let values = clauses.first().map_or(Type::UNKNOWN, |&(first, _)| self.result(first));
                        self.table.build(Kind::Set, &[values])
                    }
                    Body::Constant(value) if self.program.form(*value).is_process_operator() => Type::PROC,
                    _ => self.table.fresh(),
                };
            }
        }
    }

    fn function_shape(&mut self, equation: &Equation) -> Type {
        let result =
            if self.program.form(equation.body).is_process_operator() { Type::PROC } else { self.table.fresh() };
        equation.parameters.iter().rfold(result, |result, list| {
            let parts: Types = list.iter().map(|_| self.table.fresh()).chain([result]).collect();
            self.table.build(Kind::Function, &parts)
        })
    }

    fn adopt_annotation(&mut self, id: DefinitionId) {
        let definition = &self.program.definitions[id];
        let Some(annotation) = &definition.annotation else { return };
        self.check_constraints(annotation);
        let general = self.annotated(annotation, false).whole;
        if matches!(definition.body, Body::Datatype(_) | Body::Subtype(_)) {
            let expected = self.table.instantiate(general);
            self.expect(definition.span, expected, self.definitions[id].general);
        } else {
            self.definitions[id] = Scheme { general, is_polymorphic: true };
        }
    }

    fn definition(&mut self, id: DefinitionId) {
        let definition = &self.program.definitions[id];
        let (mut own, outer_variables) = (self.definitions[id].general, self.type_variables.len());
        if let Some(annotation) = &definition.annotation {
            let annotated = self.annotated(annotation, true);
            own = annotated.whole;
            self.type_variables.extend(annotated.variables);
        }
        match &definition.body {
            Body::Constant(value) => self.check(*value, own),
            Body::Function(equations) => equations.iter().for_each(|equation| self.equation(id, equation, own)),
            Body::Part { whole, pattern, variable } => {
                let whole = self.use_of(*whole);
                self.pattern(pattern, whole);
                self.expect(definition.span, own, variable.map_or(whole, |variable| self.variables[variable]));
            }
            Body::Nametype(set) => {
                let values = self.values_of(*set);
                self.require(self.program.span(*set), values, Class::Complete);
                let found = self.table.build(Kind::Set, &[values]);
                self.expect(self.program.span(*set), own, found);
            }
            Body::Subtype(clauses) => clauses.iter().for_each(|(first, sets)| self.subtype_clause(id, *first, sets)),
            Body::Datatype(_) | Body::Parameter => {}
        }
        self.type_variables.truncate(outer_variables);
    }

    fn equation(&mut self, id: DefinitionId, equation: &Equation, own: Type) {
        let definition = &self.program.definitions[id];
        let shape = self.function_shape(equation);
        let mut result = own;
        // Without an annotation, the type was made to fit. An error about the result belongs to the body.
        for list in &equation.parameters {
            let mut parts: Types = (0..=list.len()).map(|_| self.table.fresh()).collect();
            let function = self.table.build(Kind::Function, &parts);
            if self.table.unify(function, result).is_err() {
                self.expect(definition.span, own, shape);
                parts.fill(Type::UNKNOWN);
            }
            for (parameter, &expected) in list.iter().zip(&parts) {
                self.parameter(parameter, expected, definition.annotation.is_some());
            }
            result = parts[list.len()];
        }
        self.check(equation.body, result);
    }

    fn subtype_clause(&mut self, id: DefinitionId, constructor: ConstructorId, sets: &[ExpressionId]) {
        let mut found = self.constructors[constructor];
        for &set in sets {
            let values = self.values_of(set);
            found = self.join(found, values, self.program.span(set));
        }
        let (fields, values) = (self.table.optional(), self.declared(id));
        let expected = self.table.yields(&[fields], values);
        self.expect(self.program.definitions[id].span, expected, found);
    }

    fn constructor(&mut self, id: ConstructorId) {
        let constructor = &self.program.constructors[id];
        for (&set, field) in constructor.fields.iter().zip(self.fields[id].clone()) {
            let (values, span) = (self.values_of(set), self.program.span(set));
            self.expect(span, field, values);
            self.require(span, values, Class::Complete);
            self.require(span, values, if constructor.datatype.is_some() { Class::Set } else { Class::Eq });
        }
        if let Some(annotation) = &constructor.annotation {
            self.check_constraints(annotation);
            let general = self.annotated(annotation, false).whole;
            let expected = self.table.instantiate(general);
            self.expect(constructor.span, expected, self.constructors[id]);
        }
    }

    /// The type of the values that a field's set stands for.
    fn values_of(&mut self, set: ExpressionId) -> Type {
        let found = self.infer(set);
        self.product(found, self.program.span(set))
    }

    /// A tuple or a dot of sets stands for the set of such tuples or dots.
    fn product(&mut self, sets: Type, span: Span) -> Type {
        match self.table.node(sets) {
            Node::Built(kind @ (Kind::Tuple | Kind::Dot), parts) => {
                let parts: Types = self.table.parts(parts).into_iter().map(|part| self.product(part, span)).collect();
                self.table.build(kind, &parts)
            }
            Node::Built(Kind::Set, parts) => self.table.parts(parts)[0],
            _ => {
                let values = self.table.fresh();
                let expected = self.table.build(Kind::Set, &[values]);
                if self.expect(span, expected, sets) { values } else { Type::UNKNOWN }
            }
        }
    }

    /// The checks that need the types of all fields.
    pub(super) fn finish_fields(&mut self) {
        let mut position = 0;
        while let Some((&datatype, &span)) = self.table.compared.get_index(position) {
            position += 1;
            if let Body::Datatype(constructors) = &self.program.definitions[datatype].body {
                let fields: Vec<Type> = constructors.iter().flat_map(|&id| &self.fields[id]).copied().collect();
                fields.into_iter().for_each(|field| self.require(span, field, Class::Eq));
            }
        }
        // Another error may be why a type is not known.
        if !self.errors.is_empty() {
            return;
        }
        for (id, constructor) in self.program.constructors.iter_enumerated().filter(|(_, each)| !each.is_template) {
            for (&set, field) in constructor.fields.iter().zip(self.fields[id].clone()) {
                let span = self.program.span(set);
                self.table.begin(span);
                if self.table.is_ambiguous(field) {
                    let message = format!("the type of this field of `{}` is ambiguous", constructor.name);
                    let error =
                        Diagnostic::error(Code::TypeMismatch, span, message).here("nothing says what is in this set");
                    self.report(error.help("name the set, and give it an annotation such as `S :: {Int}`"));
                }
            }
        }
    }
}
