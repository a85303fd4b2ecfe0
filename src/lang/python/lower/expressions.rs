//! Expressions, with the values and the order of evaluation that CPython gives them.
//!
//! An expression with no side effect becomes a single term. One that allocates a list or calls a function adds edges
//! to the graph, so operands that were evaluated before it are first saved in temporaries.

use super::Lowering;
use super::builtins::builtin;
use super::comprehensions::Generator;
use super::slots::{BLOCK_FRAME, Slot, Value};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{DIGITS, Exceeded, deeper};
use crate::base::source::Span;
use crate::engine::logic::{Operator as TermOperator, Sort, Term};
use crate::lang::python::syntax::survey::{BUILT_IN, Survey};
use crate::syntax::elaborate::{Rounding, power, small_power};
use crate::syntax::fault::FaultKind;
use crate::syntax::ruff::span;
use itertools::Itertools;
use num_bigint::BigInt;
use ruff_python_ast::{BoolOp, CmpOp, Expr, ExprBinOp, ExprIf, ExprSubscript, Number, Operator, UnaryOp};

fn parse_integer(text: &str) -> Option<BigInt> {
    let text = text.replace('_', "").to_lowercase();
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        Some(("0b", digits)) => (digits, 2),
        _ => (text.as_str(), 10),
    };
    BigInt::parse_bytes(digits.as_bytes(), radix)
}

impl<'a> Lowering<'a, '_> {
    pub fn has_effects(&self, expression: &'a Expr) -> bool {
        // The survey takes `abs(x)` to be pure, which it need not be if the program defines its own `abs`.
        let redefines_built_in = || self.functions.keys().any(|function| BUILT_IN.contains(&function.name));
        Survey::of_expression(expression).has_effects || redefines_built_in()
    }

    pub fn expression(&mut self, expression: &'a Expr) -> Value {
        let at = span(expression);
        deeper(|| match expression {
            Expr::BooleanLiteral(literal) => Value::Bool(Term::truth(literal.value)),
            Expr::NumberLiteral(literal) if matches!(literal.value, Number::Int(_)) => self.integer(at),
            Expr::Name(name) => self.name(name.id.as_str(), at),
            Expr::UnaryOp(unary) if unary.op == UnaryOp::Not => Value::Bool(self.truth(&unary.operand).not()),
            Expr::UnaryOp(unary) if unary.op != UnaryOp::Invert => {
                let number = self.evaluate_number(&unary.operand);
                Value::Int(if unary.op == UnaryOp::USub { number.negated() } else { number })
            }
            Expr::BinOp(binary) => self.binary(binary),
            Expr::BoolOp(chain) => self.short_circuit(chain.op, &chain.values, false),
            Expr::Compare(chain) => {
                let first = self.expression(&chain.left);
                self.comparison(first, span(&*chain.left), &chain.ops, &chain.comparators)
            }
            Expr::If(conditional) => self.conditional(conditional),
            Expr::Subscript(subscript) if let Expr::Slice(slice) = &*subscript.slice => {
                self.slice(&subscript.value, slice, at)
            }
            Expr::Subscript(subscript) => {
                let (list, index) = self.subscript(subscript);
                self.element_at(&list, &index, at)
            }
            Expr::Attribute(member) => {
                let record = self.expression(&member.value);
                self.field(&record, member).map_or(Value::Unknown, |(_, value)| value)
            }
            Expr::List(list) => self.list_literal(list, false),
            Expr::ListComp(list) => {
                self.comprehension(Generator { element: &list.elt, clauses: &list.generators, span: at })
            }
            Expr::Tuple(tuple) => Value::Tuple(self.operands(&tuple.iter().collect_vec())),
            Expr::Call(call) => self.call(call, true),
            Expr::NumberLiteral(_) => self.unsupported(at, "a number that is not whole"),
            Expr::StringLiteral(_) | Expr::FString(_) | Expr::BytesLiteral(_) => self.unsupported(at, "a string"),
            Expr::Set(_) | Expr::SetComp(_) => self.unsupported(at, "a set"),
            Expr::Dict(_) | Expr::DictComp(_) => self.unsupported(at, "a dictionary"),
            Expr::Generator(_) => self.unsupported(at, "a generator that is not the argument of a built-in function"),
            Expr::Slice(_) => self.unsupported(at, "changing a slice"),
            Expr::NoneLiteral(_) => self.unsupported(at, "`None`"),
            _ => self.unsupported(at, "this kind of expression"),
        })
    }

    /// Evaluates from left to right. In `x + f()`, `x` is saved first, because `f` may change it.
    pub fn operands(&mut self, expressions: &[&'a Expr]) -> Vec<Value> {
        let later_effect = expressions.iter().skip(1).rposition(|expression| self.has_effects(expression));
        let saved_count = later_effect.map_or(0, |index| index + 1);
        let mut values = Vec::with_capacity(expressions.len());
        for (index, &expression) in expressions.iter().enumerate() {
            let value = self.expression(expression);
            values.push(if index < saved_count { self.saved(value, span(expression)) } else { value });
        }
        values
    }

    fn integer(&mut self, at: Span) -> Value {
        let text = self.sources.text(at);
        if text.len() <= DIGITS
            && let Some(number) = parse_integer(text)
        {
            return Value::Int(Term::integer(number));
        }
        self.errors.push(Exceeded { what: "digits in a number", limit: DIGITS }.at(at));
        Value::Unknown
    }

    fn name(&mut self, name: &'a str, at: Span) -> Value {
        if let Some((_, value)) = self.bound.iter().rfind(|(bound, _)| *bound == name) {
            return value.clone();
        } else if let Some(constant) = self.module_constant(self.resolve(name), at) {
            return constant;
        }
        let slot = self.slot(name);
        if let Some(constant) = self.constants.get(name).filter(|_| slot == Slot::Named(BLOCK_FRAME, name)) {
            return Value::Int(constant.clone());
        }
        if !self.inferred.kinds.contains_key(&slot) {
            if self.reject_parameter(name, at) {
                return Value::Unknown;
            }
            // `Count = int` is valid Python, though a type is no value that a block can hold.
            if builtin(name).is_some() {
                return self.unsupported(at, &format!("the built-in `{name}` as a value"));
            }
            let label = match self.block.is_bound_outside(self.resolve(name)) {
                true => {
                    "it is set outside the block, and is no constant number, tuple or list that is only looked into"
                }
                false => "the block never sets it",
            };
            let error = Diagnostic::error(Code::UnknownVariable, at, format!("unknown variable `{name}`"))
                .here(label)
                .help(format!("for an unknown input, declare it as `{name}: int`"));
            self.errors.push(error.suggest(name, self.survey.stores.keys().copied()));
        }
        let is_set = self.is_set_flag(slot).term();
        self.fail_if(&is_set.not(), FaultKind::Unset, at);
        self.read(slot)
    }

    /// Whether the name has a value from outside, of which nothing is known.
    pub fn is_foreign(&self, name: &'a str) -> bool {
        let symbol = self.resolve(name);
        let is_known =
            self.inferred.kinds.contains_key(&self.slot(name)) || self.bound.iter().any(|(bound, _)| *bound == name);
        !is_known && (self.block.is_bound_outside(symbol) || self.block.is_imported(symbol))
    }

    pub fn number(&mut self, value: &Value, at: Span) -> Term {
        match value {
            Value::Unknown | Value::Bool(_) | Value::Int(_) => value.term(Sort::Int),
            Value::Record(..) => self.unsupported(at, "a dataclass in this place").term(Sort::Int),
            _ => self.unsupported(at, "a list or a tuple in this place").term(Sort::Int),
        }
    }

    pub fn evaluate_number(&mut self, expression: &'a Expr) -> Term {
        let value = self.expression(expression);
        self.number(&value, span(expression))
    }

    /// Evaluates the two parts of `xs[i]`, and gives the list with a position that is in range.
    pub fn subscript(&mut self, subscript: &'a ExprSubscript) -> (Value, Term) {
        let (list, index) = self.list_and_index(subscript);
        let position = self.position(&list, &index, span(subscript));
        (list, position)
    }

    /// The same with the index as it is written, which may be negative or out of range.
    pub fn list_and_index(&mut self, subscript: &'a ExprSubscript) -> (Value, Term) {
        let mut values = self.operands(&[&subscript.value, &subscript.slice]);
        let index = self.number(&values[1], span(&*subscript.slice));
        self.length(&values[0], span(&*subscript.value));
        (values.swap_remove(0), index)
    }

    /// Evaluates an expression as the test of an `if` does.
    pub fn truth(&mut self, expression: &'a Expr) -> Term {
        let value = match expression {
            Expr::BoolOp(chain) => self.short_circuit(chain.op, &chain.values, true),
            _ => self.expression(expression),
        };
        self.truth_of(&value, span(expression))
    }

    pub fn truth_of(&mut self, value: &Value, at: Span) -> Term {
        match value {
            Value::Bool(truth) => truth.clone(),
            Value::List(..) | Value::Unallocated(..) | Value::Tuple(_) => {
                self.length(value, at).equals(&Term::integer(0)).not()
            }
            Value::Record(..) => Term::truth(true),
            _ => self.number(value, at).equals(&Term::integer(0)).not(),
        }
    }

    /// `a if test else b`
    fn conditional(&mut self, conditional: &'a ExprIf) -> Value {
        let ExprIf { test, body, orelse, .. } = conditional;
        let test = self.truth(test);
        let has_effects = self.has_effects(body) || self.has_effects(orelse);
        self.lazily(&test, has_effects, span(conditional), |this| this.expression(body), |this| this.expression(orelse))
    }

    /// One of two values, of which only the one that the test picks is evaluated.
    pub fn lazily(
        &mut self,
        test: &Term,
        has_effects: bool,
        at: Span,
        if_true: impl FnOnce(&mut Self) -> Value,
        if_false: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if !has_effects {
            // Both become terms. The path condition keeps `n != 0 and 1 // n` from being a fault.
            let outer = self.path_condition.clone();
            self.path_condition = outer.and(test);
            let true_value = if_true(self);
            self.path_condition = outer.and(&test.not());
            let false_value = if_false(self);
            self.path_condition = outer;
            return self.select(test, true_value, false_value, at);
        }
        let result = self.temporary(at);
        let after = self.flow.new_location();
        let otherwise = self.flow.branch(test.clone());
        let end_branch = |this: &mut Self, value: Value, next| {
            this.set(result, &value, at);
            this.flow.jump_to(after);
            this.flow.current = next;
        };
        let value = if_true(self);
        end_branch(self, value, otherwise);
        let value = if_false(self);
        end_branch(self, value, after);
        self.read(result)
    }

    /// `and` and `or` give one of their operands, unless `is_test` says that only its truth is wanted.
    fn short_circuit(&mut self, operator: BoolOp, operands: &'a [Expr], is_test: bool) -> Value {
        let (first, rest) = operands.split_first().expect("there is an operand");
        let value = if is_test { Value::Bool(self.truth(first)) } else { self.expression(first) };
        if rest.is_empty() {
            return value;
        }
        let holds = self.truth_of(&value, span(first));
        let has_effects = rest.iter().any(|operand| self.has_effects(operand));
        let evaluates_rest = if operator == BoolOp::And { holds } else { holds.not() };
        // A Boolean that stops the chain is a known constant, which gives a simpler term.
        let stopped = match value {
            Value::Bool(_) => Value::Bool(Term::truth(operator == BoolOp::Or)),
            other => other,
        };
        let of_rest = |this: &mut Self| deeper(|| this.short_circuit(operator, rest, is_test));
        self.lazily(&evaluates_rest, has_effects, span(first), of_rest, |_| stopped)
    }

    /// `a < b < c` is `a < b and b < c`, with `b` evaluated once.
    fn comparison(&mut self, mut left: Value, left_span: Span, operators: &[CmpOp], others: &'a [Expr]) -> Value {
        let at = span(&others[0]);
        let rest_has_effects = others[1..].iter().any(|operand| self.has_effects(operand));
        if self.has_effects(&others[0]) {
            left = self.saved(left, left_span);
        }
        let whole = left_span.to(at);
        let is_membership = matches!(operators[0], CmpOp::In | CmpOp::NotIn);
        let right = match &others[0] {
            call @ Expr::Call(_) if is_membership && operators.len() == 1 => {
                Value::Unallocated(self.items(call).into(), at)
            }
            other => self.expression(other),
        };
        let holds = match operators[0] {
            CmpOp::Eq => self.equal(&left, &right, whole),
            CmpOp::NotEq => self.equal(&left, &right, whole).not(),
            CmpOp::In => self.is_member(&left, &right, at),
            CmpOp::NotIn => self.is_member(&left, &right, at).not(),
            CmpOp::Is => self.is_same_object(&left, &right, whole),
            CmpOp::IsNot => self.is_same_object(&left, &right, whole).not(),
            order => {
                let [one, other] = [self.number(&left, left_span), self.number(&right, at)];
                match order {
                    CmpOp::Lt => one.below(&other),
                    CmpOp::LtE => one.at_most(&other),
                    CmpOp::Gt => other.below(&one),
                    _ => other.at_most(&one),
                }
            }
        };
        if operators.len() == 1 {
            return Value::Bool(holds);
        }
        let of_rest = |this: &mut Self| deeper(|| this.comparison(right, at, &operators[1..], &others[1..]));
        self.lazily(&holds, rest_has_effects, at, of_rest, |_| Value::Bool(Term::truth(false)))
    }

    fn is_same_object(&mut self, one: &Value, other: &Value, at: Span) -> Term {
        match [one, other].map(|object| self.address_of(object)) {
            [Some(one), Some(other)] => one.equals(&other),
            _ if [one, other].iter().any(|value| matches!(value, Value::Unknown)) => Term::truth(false),
            _ => self.unsupported(at, "`is`, except between lists or dataclasses,").term(Sort::Bool),
        }
    }

    pub fn address_of(&mut self, object: &Value) -> Option<Term> {
        let (Value::List(address, sites) | Value::Record(address, sites)) = object else { return None };
        self.note_identity(sites);
        Some(address.clone())
    }

    fn binary(&mut self, binary: &'a ExprBinOp) -> Value {
        let ExprBinOp { left, op, right, .. } = binary;
        // [0] * n
        if let (Operator::Mult, (Expr::List(list), count) | (count, Expr::List(list))) = (op, (&**left, &**right)) {
            return self.repeated(list, count, span(binary));
        }
        let values = self.operands(&[left, right]);
        self.arithmetic(*op, [(&values[0], span(&**left)), (&values[1], span(&**right))], span(binary))
    }

    pub fn arithmetic(&mut self, operator: Operator, operands: [(&Value, Span); 2], at: Span) -> Value {
        match (operator, operands.map(|(value, _)| value)) {
            (Operator::Add, [Value::Tuple(first), Value::Tuple(second)]) => {
                return Value::Tuple([&first[..], second].concat());
            }
            (Operator::Add, [first, second]) if first.is_list() && second.is_list() => {
                let [first, second] = [first, second].map(|list| self.sequence(list, at));
                return Value::Unallocated(self.concatenated(&first, &second, at).into(), at);
            }
            (Operator::Mult, [list, count] | [count, list]) if list.is_list() => {
                let times = self.number(count, at);
                return Value::Unallocated(self.sequence(list, at).repeated(&times).into(), at);
            }
            // The other may yet turn out to be a list too.
            (_, [Value::Unknown, other] | [other, Value::Unknown]) if other.is_list() => return Value::Unknown,
            _ => {}
        }
        let [left, right] = operands.map(|(value, at)| self.number(value, at));
        Value::Int(match operator {
            Operator::Add => left.plus(&right),
            Operator::Sub => left.minus(&right),
            Operator::Mult => left.binary(TermOperator::Multiply, &right),
            Operator::FloorDiv | Operator::Mod => {
                self.fail_if(&right.equals(&Term::integer(0)), FaultKind::DivisionByZero, at);
                let division = if operator == Operator::Mod { TermOperator::Modulo } else { TermOperator::Divide };
                Rounding::Down.divide(&left, division, &right)
            }
            Operator::Pow if left.value().is_some() && right.value().is_some() => {
                power(&left, &right, at).map_err(|error| self.errors.push(*error)).unwrap_or(left)
            }
            Operator::Pow if let Some(product) = small_power(&left, &right) => product,
            Operator::Pow if right.value().is_some() => {
                return self.unsupported(at, "a negative or large power of a variable");
            }
            Operator::Pow => self.power(left, right, at),
            _ => return self.unsupported(at, &format!("`{}`", operator.as_str())),
        })
    }
}
