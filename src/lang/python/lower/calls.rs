//! Calls. A user's function or method is inlined with fresh slots for its locals.

use super::slots::{Slot, Value};
use super::{Frame, Lowering, Purpose};
use crate::base::diagnostic::{Code, Diagnostic, counted};
use crate::base::source::Span;
use crate::engine::logic::Term;
use crate::lang::python::syntax::survey::{BUILT_IN, root_name};
use crate::lang::python::syntax::symbols::ScopeId;
use crate::lang::python::unsupported;
use crate::syntax::fault::FaultKind;
use crate::syntax::ruff::span;
use itertools::Itertools;
use ruff_python_ast::{Expr, ExprAttribute, ExprCall, StmtClassDef, StmtFunctionDef};
use std::collections::BTreeSet;

/// What a called name refers to.
pub enum Callee<'a> {
    Variable,
    Function(&'a StmtFunctionDef),
    Class(&'a StmtClassDef),
    /// An import binds the name, or code outside the block does, other than by a single top-level `def`.
    BoundOutside,
    /// The star import with this span may have replaced the function.
    MaybeImported(Span),
    BuiltIn,
    Unknown,
}

impl<'a> Lowering<'a, '_> {
    pub fn callee(&self, name: &'a str) -> Callee<'a> {
        let block = self.block;
        let symbol = self.resolve(name);
        if self.inferred.kinds.contains_key(&self.slot(name)) || self.bound.iter().any(|(bound, _)| *bound == name) {
            Callee::Variable
        } else if let Some(&function) = self.functions.get(&symbol) {
            let import = block.star_import_over_binding(symbol, span(function), block.span);
            import.map_or(Callee::Function(function), Callee::MaybeImported)
        } else if let Some(class) = block.class(symbol) {
            Callee::Class(class)
        } else if block.is_bound_outside(symbol) || block.is_imported(symbol) {
            Callee::BoundOutside
        } else if BUILT_IN.contains(&name) && symbol.scope == ScopeId::MODULE {
            block.star_import_over_builtin(block.span).map_or(Callee::BuiltIn, Callee::MaybeImported)
        } else {
            Callee::Unknown
        }
    }

    pub fn wrong_arguments(&mut self, at: Span, name: &str, wanted: &str) -> Value {
        let error = Diagnostic::error(Code::WrongArguments, at, format!("`{name}` takes {wanted}"));
        self.errors.push(error.here("in this call"));
        Value::Unknown
    }

    /// `is_used` says whether the caller needs the result, which a function may fail to return.
    pub fn call(&mut self, call: &'a ExprCall, is_used: bool) -> Value {
        let at = span(&*call.func);
        if self.block.symbols.is_member_of(&call.func, "dataclasses", "replace") {
            return self.replaced(call);
        } else if let Expr::Attribute(member) = &*call.func
            && !root_name(&call.func).is_some_and(|root| self.is_foreign(root))
        {
            return self.method_call(call, member, is_used);
        }
        let name = call.func.as_name_expr().map_or("", |name| name.id.as_str());
        match self.callee(name) {
            Callee::Variable => self.unsupported(at, "calling a variable"),
            Callee::Function(function) => self.inline(call, function, None, is_used),
            Callee::Class(class) => self.construct(class, call),
            Callee::BoundOutside => {
                let what =
                    format!("calling `{name}`, which code outside the block defines in a way that cannot be followed,");
                self.unsupported(at, &what)
            }
            Callee::MaybeImported(import) => {
                let error = unsupported(at, &format!("calling `{name}`, which a `*` import may replace,"));
                self.errors.push(error.label(import, "imported here").help("import only the names that you need"));
                Value::Unknown
            }
            Callee::BuiltIn => self.built_in(name, call, is_used),
            Callee::Unknown => {
                let written = self.sources.text(at).split_whitespace().join(" ");
                self.unsupported(at, &format!("`{written}`"))
            }
        }
    }

    fn method_call(&mut self, call: &'a ExprCall, member: &'a ExprAttribute, is_used: bool) -> Value {
        let (at, name) = (span(member), member.attr.as_str());
        let mut receiver = self.expression(&member.value);
        if !receiver.is_allocated()
            || call.arguments.iter_source_order().any(|argument| self.has_effects(argument.value()))
        {
            receiver = self.saved(receiver, at);
        }
        let class = self.class_of(&receiver, at).and_then(|class| self.dataclass(class));
        match (&receiver, class.and_then(|class| class.methods.into_iter().find(|method| method.name.as_str() == name)))
        {
            (_, Some(method)) => self.inline(call, method, Some(receiver), is_used),
            (Value::List(..), _) => self.list_method(&receiver, name, call, is_used),
            (Value::Unknown, _) => Value::Unknown,
            _ => self.unsupported(at, &format!("`{name}` of this kind of value")),
        }
    }

    /// Evaluates the arguments, and gives the one for each of the `names`. So many of the first can go by position. `None`
    /// if an argument is for no name, or for the same as another.
    pub fn match_arguments(
        &mut self,
        call: &'a ExprCall,
        names: &[&str],
        positional: usize,
    ) -> Option<Vec<Option<Value>>> {
        let given = &call.arguments;
        let expressions = given.args.iter().chain(given.keywords.iter().map(|keyword| &keyword.value));
        let values = self.operands(&expressions.collect_vec());
        let by_position = (0..given.args.len()).map(|index| Some(index).filter(|&index| index < positional));
        let by_keyword =
            given.keywords.iter().map(|keyword| names.iter().position(|&name| Some(name) == keyword.arg.as_deref()));
        let mut matched = vec![None; names.len()];
        for (target, value) in by_position.chain(by_keyword).zip(values) {
            if matched[target?].replace(value).is_some() {
                return None;
            }
        }
        Some(matched)
    }

    /// Pairs each parameter with its value. That of a method's first is the `receiver`.
    fn arguments(
        &mut self,
        call: &'a ExprCall,
        function: &'a StmtFunctionDef,
        receiver: Option<Value>,
    ) -> Option<Vec<(&'a str, Value)>> {
        let parameters = function.parameters.iter_non_variadic_params().collect_vec();
        let names = parameters.iter().map(|parameter| parameter.name().as_str()).collect_vec();
        let skipped = usize::from(receiver.is_some());
        let positional = (names.len() - function.parameters.kwonlyargs.len()).checked_sub(skipped);
        let given = positional.and_then(|positional| self.match_arguments(call, &names[skipped..], positional));
        let bound = given.and_then(|given| {
            let values = receiver.map(Some).into_iter().chain(given).zip(&parameters);
            let values =
                values.map(|(value, parameter)| value.or_else(|| Some(self.default_value(parameter.default()?))));
            names.iter().zip(values).map(|(&name, value)| Some((name, value?))).collect()
        });
        if bound.is_none() {
            self.wrong_arguments(span(call), &function.name, &counted(names.len().saturating_sub(skipped), "argument"));
        }
        bound
    }

    fn inline(
        &mut self,
        call: &'a ExprCall,
        function: &'a StmtFunctionDef,
        receiver: Option<Value>,
        is_used: bool,
    ) -> Value {
        let at = span(call);
        if self.frames.iter().any(|frame| std::ptr::eq(frame.function, function)) {
            return self.unsupported(at, "recursion");
        }
        let is_variadic = function.parameters.vararg.is_some() || function.parameters.kwarg.is_some();
        if function.is_async || !function.decorator_list.is_empty() || is_variadic {
            let what = "a function that is `async`, is decorated or has starred parameters";
            return self.unsupported(span(&function.name), what);
        }
        let Some(arguments) = self.arguments(call, function, receiver) else { return Value::Unknown };
        let result = self.enter_function(function, &arguments, at);
        self.loops.push(None);
        let callers_names = std::mem::take(&mut self.bound);
        self.body(&function.body);
        self.bound = callers_names;
        self.loops.pop();
        self.leave_function();
        let has_result = self.is_set_flag(result).term();
        self.fail_if(&Term::truth(is_used).and(&has_result.not()), FaultKind::NoResult, at);
        self.read(result)
    }

    /// Pushes a frame and binds the parameters. Returns the slot for the result.
    fn enter_function(&mut self, function: &'a StmtFunctionDef, arguments: &[(&'a str, Value)], at: Span) -> Slot<'a> {
        let scope = self.block.symbols.scope_at(span(&function.body[0]));
        let locals: BTreeSet<&str> = self.block.symbols.locals(scope).collect();
        let result = self.temporary(at);
        let exit = self.flow.new_location();
        let place = self.place(Purpose::Call, at);
        let number = self.inferred.calls.insert_full(place).0 + 1;

        // A call in a loop reuses its slots, so the values of the last round must be forgotten.
        let is_parameter = |name: &str| arguments.iter().any(|(parameter, _)| *parameter == name);
        let unset = locals.iter().filter(|name| !is_parameter(name)).map(|name| Slot::Named(number, name));
        let mut assignments =
            unset.chain([result]).map(|slot| (self.is_set_flag(slot), Term::truth(false))).collect_vec();
        self.frames.push(Frame { number, function, call: at, scope, locals, result, exit, is_watched: false });
        for (name, value) in arguments {
            assignments.extend(self.bind(name, value, at));
        }
        self.flow.step(assignments);
        result
    }

    /// Ends the innermost call, whose body has been lowered.
    fn leave_function(&mut self) {
        let Some(frame) = self.frames.pop() else { return };
        if frame.is_watched {
            // The implicit `return` is a step here, so that specs see what the last statement did to the locals.
            self.flow.begin(Span { end: span(&*frame.function.parameters).end, ..span(frame.function) });
            self.flow.step(Vec::new());
        }
        self.flow.jump_to(frame.exit);
        self.flow.current = frame.exit;
        if frame.is_watched {
            let locals = frame.locals.iter().map(|name| Slot::Named(frame.number, name));
            let unset = locals.map(|slot| (self.is_set_flag(slot), Term::truth(false))).collect();
            self.flow.step(unset);
        }
    }

    pub fn return_statement(&mut self, value: Option<&'a Expr>) {
        let Some(&Frame { result, exit, .. }) = self.frames.last() else { return };
        let mut assignments = Vec::new();
        if let Some(expression) = value.filter(|expression| !expression.is_none_literal_expr()) {
            let value = self.expression(expression);
            assignments = self.write(result, &value, span(expression));
            assignments.push((self.is_set_flag(result), Term::truth(true)));
        }
        self.flow.step(assignments);
        self.flow.jump_to(exit);
    }
}
