//! What evaluation needs to know of each expression beforehand: its free variables, and whether it is a process.

use crate::lang::cspm::program::{
    Body, DefinitionId, ExpressionId, Field, Form, Operator, Pattern, Program, Reference, Shape, Statement, VariableId,
};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

pub struct Shapes {
    /// Sorted. They include those of the local definitions that it names.
    pub free: IndexVec<ExpressionId, Vec<VariableId>>,
    pub free_in_definition: IndexVec<DefinitionId, Vec<VariableId>>,
    /// For an expression that is sure to give a process, how many calls that takes: 0 for `STOP`, and 1 for the `P` of `P(n)`.
    pub calls_to_process: IndexVec<ExpressionId, Option<usize>>,
    definition_calls: IndexVec<DefinitionId, Option<usize>>,
}

impl Shapes {
    pub fn of(program: &Program) -> Shapes {
        let (expressions, definitions) = (program.expressions.len(), program.definitions.len());
        let mut shapes = Shapes {
            free: index_vec![Vec::new(); expressions],
            free_in_definition: index_vec![Vec::new(); definitions],
            calls_to_process: index_vec![None; expressions],
            definition_calls: index_vec![None; definitions],
        };
        // Definitions name each other, so each is gone over again when one that it names has changed.
        let mut users: IndexVec<DefinitionId, Vec<DefinitionId>> = index_vec![Vec::new(); definitions];
        let mut is_waiting: IndexVec<DefinitionId, bool> = index_vec![true; definitions];
        let mut is_new = is_waiting.clone();
        let mut waiting = program.definitions.indices().rev().collect_vec();
        while let Some(id) = waiting.pop() {
            is_waiting[id] = false;
            let mut named = Vec::new();
            let has_changed = shapes.update_definition(program, id, &mut named);
            if std::mem::take(&mut is_new[id]) {
                named.into_iter().for_each(|named| users[named].push(id));
            }
            let stale =
                users[id].iter().filter(|&&user| has_changed && !std::mem::replace(&mut is_waiting[user], true));
            waiting.extend(stale);
        }
        for expression in program.expressions.indices() {
            shapes.update(program, expression);
        }
        shapes
    }

    fn update_definition(&mut self, program: &Program, id: DefinitionId, named: &mut Vec<DefinitionId>) -> bool {
        let body = &program.definitions[id].body;
        let mut within = body.expressions();
        let mut next = 0;
        while let Some(&expression) = within.get(next) {
            within.extend(program.children(expression));
            next += 1;
        }
        for &expression in within.iter().rev() {
            if let Form::Name(Reference::Definition(other)) = program.form(expression) {
                named.push(*other);
            }
            self.update(program, expression);
        }
        let mut used = body.expressions().into_iter().flat_map(|each| self.free[each].clone()).collect_vec();
        let mut bound = Vec::new();
        let calls = match body {
            Body::Constant(body) => self.calls_to_process[*body],
            Body::Function(equations) => {
                equations
                    .iter()
                    .flat_map(|each| each.parameters.iter().flatten())
                    .for_each(|each| bind(each, &mut bound));
                equations.iter().find_map(|each| Some(self.calls_to_process[each.body]? + each.parameters.len()))
            }
            Body::Part { whole, .. } => {
                named.push(*whole);
                used.extend(&self.free_in_definition[*whole]);
                None
            }
            _ => None,
        };
        let free = without(used, &bound);
        let calls = self.definition_calls[id].or(calls);
        let has_changed = free != self.free_in_definition[id] || calls != self.definition_calls[id];
        (self.free_in_definition[id], self.definition_calls[id]) = (free, calls);
        has_changed
    }

    /// Its children must be up to date.
    fn update(&mut self, program: &Program, expression: ExpressionId) {
        let form = program.form(expression);
        self.free[expression] = match form {
            Form::Name(Reference::Variable(variable)) => vec![*variable],
            Form::Name(Reference::Definition(id)) => self.free_in_definition[*id].clone(),
            _ => {
                let children = program.children(expression);
                without(children.iter().flat_map(|&child| &self.free[child]).copied().collect(), &bound_by(form))
            }
        };
        let calls = &self.calls_to_process;
        self.calls_to_process[expression] = match form {
            Form::Name(Reference::Definition(id)) => self.definition_calls[*id],
            Form::Name(Reference::Builtin(builtin)) => {
                let signature = builtin.signature();
                signature.ends_with("Proc").then(|| signature.matches("->").count())
            }
            Form::Call(function, _) => calls[*function].and_then(|calls| calls.checked_sub(1)),
            Form::Lambda(_, body) => calls[*body].map(|calls| calls + 1),
            Form::Let(_, body) => calls[*body],
            Form::If([_, then, otherwise]) => calls[*then].or(calls[*otherwise]),
            _ => form.is_process_operator().then_some(0),
        };
    }
}

fn without(mut used: Vec<VariableId>, bound: &[VariableId]) -> Vec<VariableId> {
    used.sort_unstable();
    used.dedup();
    used.retain(|variable| !bound.contains(variable));
    used
}

fn bound_by(form: &Form) -> Vec<VariableId> {
    let mut bound = Vec::new();
    let mut statements: Vec<&Statement> = Vec::new();
    match form {
        Form::Lambda(patterns, _) => patterns.iter().for_each(|pattern| bind(pattern, &mut bound)),
        Form::Listed(_, _, own) | Form::Range(_, _, _, own) | Form::Replicated(_, own, _) => statements.extend(own),
        Form::Prefix(_, fields, _) => {
            for field in fields {
                if let Field::Input { pattern, .. } = field {
                    bind(pattern, &mut bound);
                }
            }
        }
        _ => {}
    }
    if let Form::Rename(_, pairs)
    | Form::Compose(Operator::Link(pairs), _)
    | Form::Replicated(Operator::Link(pairs), ..) = form
    {
        statements.extend(&pairs.statements);
    }
    for statement in statements {
        if let Statement::Generator(pattern, _) = statement {
            bind(pattern, &mut bound);
        }
    }
    bound
}

fn bind(pattern: &Pattern, bound: &mut Vec<VariableId>) {
    let parts: Vec<&Pattern> = match &pattern.shape {
        Shape::Variable(variable) => return bound.push(*variable),
        Shape::Tuple(parts) | Shape::Dot(parts) => parts.iter().collect(),
        Shape::Sequence { first, middle, last } => first.iter().chain(middle.as_deref()).chain(last).collect(),
        Shape::Set(member) => member.as_deref().into_iter().collect(),
        Shape::Both(both) => both.iter().collect(),
        _ => return,
    };
    parts.into_iter().for_each(|part| bind(part, bound));
}
