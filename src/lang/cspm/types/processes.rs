//! Checks the operators on processes.

use super::Checker;
use super::classes::Class;
use super::table::{Kind, Type};
use crate::lang::cspm::program::{ExpressionId, Field, Form, Operator, Pairs};

impl Checker<'_> {
    pub(super) fn process(&mut self, form: &Form) {
        match form {
            Form::Prefix(start, fields, next) => {
                self.event(*start, fields);
                self.check(*next, Type::PROC);
            }
            Form::Guard([condition, process]) => {
                self.check(*condition, Type::BOOL);
                self.check(*process, Type::PROC);
            }
            Form::Compose(operator, [left, right]) => {
                self.check(*left, Type::PROC);
                self.operator(operator);
                self.check(*right, Type::PROC);
            }
            Form::Replicated(operator, statements, body) => {
                let is_ordered = matches!(operator, Operator::Sequence | Operator::Link(_));
                self.statements(statements, if is_ordered { Kind::Sequence } else { Kind::Set });
                self.operator(operator);
                self.check(*body, Type::PROC);
            }
            Form::Hide { operands: [process, set], .. } => {
                self.check(*process, Type::PROC);
                self.events(&[*set]);
            }
            Form::Rename(process, pairs) => {
                self.check(*process, Type::PROC);
                self.pairs(pairs);
            }
            _ => {}
        }
    }

    fn events(&mut self, sets: &[ExpressionId]) {
        let expected = self.table.build(Kind::Set, &[Type::EVENT]);
        self.all_of(sets, expected);
    }

    fn operator(&mut self, operator: &Operator) {
        match operator {
            Operator::Interrupt(set) | Operator::External(set) | Operator::Parallel(set) => self.events(set.as_slice()),
            Operator::Alphabetised(alphabets) => self.events(alphabets),
            Operator::Exception(set) => self.events(&[*set]),
            Operator::Link(pairs) => self.pairs(pairs),
            Operator::Sequence | Operator::Sliding | Operator::Internal => {}
        }
    }

    /// The two sides of a pair must lack the same fields.
    fn pairs(&mut self, pairs: &Pairs) {
        self.statements(&pairs.statements, Kind::Set);
        for pair in &pairs.pairs {
            let fields = self.table.optional();
            let channel = self.table.yields(&[fields], Type::EVENT);
            self.all_of(pair, channel);
        }
    }

    fn event(&mut self, start: ExpressionId, fields: &[Field]) {
        let (mut found, mut span) = (self.infer(start), self.program.span(start));
        for (position, field) in fields.iter().enumerate() {
            let end = match field {
                Field::Output(value) => {
                    found = self.dotted_on(found, *value);
                    self.program.span(*value)
                }
                Field::Input { pattern, set: None, .. } => {
                    found = self.field_pattern(found, pattern, position + 1 == fields.len());
                    pattern.span
                }
                // The set says how many fields the input takes.
                Field::Input { pattern, set: Some(set), .. } => {
                    let (element, set) = (self.element_of(*set, Kind::Set), self.program.span(*set));
                    self.require(set, element, Class::Complete);
                    self.pattern(pattern, element);
                    found = self.join(found, element, set);
                    set
                }
            };
            span = if end.file == span.file { span.to(end) } else { span };
        }
        self.expect(span, Type::EVENT, found);
    }
}
