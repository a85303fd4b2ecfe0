//! Translates terms into expressions over typed values.
//!
//! A term sees a value as its *parts* (see [`Type`]), and generated code keeps it whole. So a variable of a term becomes
//! a path into a field, and an assignment builds a value again from its parts. Where a term has the *identity* of a
//! string, a list or an opaque value, the code has that value itself.

use super::syntax::{Code, Pattern, Precedence, Syntax, fill};
use super::types::{Field, Types};
use crate::engine::logic::{Kind, Operator, Sort, Term, Type, Value, Variable, literal_text};
use itertools::Itertools;
use num_bigint::BigInt;
use num_traits::Zero;
use rustc_hash::FxHashMap;

/// Code repeats a subterm that a term shares, so a larger term could give a file of any size.
const LARGEST_TERM: u32 = 50_000;

pub const MESSAGE: &str = "message";
pub const VARIABLES: &str = "variables";

/// What a function computes, with the locals that it sets first.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Body {
    pub locals: Vec<(String, String)>,
    /// Each expression, after what it is for: a complaint, or a variable's name.
    pub results: Vec<(String, String)>,
    pub reads_message: bool,
    pub reads_variables: bool,
}

/// For each part: the name of what holds it, the field there, and its position among that field's parts.
pub type Places<'a> = FxHashMap<Variable, (&'static str, &'a Field, usize)>;

/// Its methods give `None` for what has no translation.
pub struct Translator<'a> {
    types: &'a Types<'a>,
    syntax: &'static Syntax,
    places: &'a Places<'a>,
    pub body: Body,
}

/// The value that has a part, which is neither a record nor optional unless the part is its presence.
fn leaf(value_type: &Type, part: usize) -> (&Type, usize) {
    let mut leaves = value_type.leaves().into_iter();
    let holding = leaves.find(|(leaf, first)| (*first..first + leaf.sorts().len()).contains(&part));
    holding.map_or((&Type::Bool, 0), |(leaf, first)| (leaf, part - first))
}

fn has_index(term: &Term) -> bool {
    term.fold_depth() > 0
}

impl<'a> Translator<'a> {
    pub fn new(types: &'a Types<'a>, places: &'a Places<'a>) -> Translator<'a> {
        Translator { types, syntax: types.syntax, places, body: Body::default() }
    }

    pub fn can_translate(&self, term: &Term) -> bool {
        Translator::new(self.types, self.places).term(term).is_some()
    }

    fn place(&self, variable: Variable) -> Option<(&'static str, &'a Field, usize)> {
        self.places.get(&variable).copied()
    }

    /// The type of the value whose identity the term is, if it is one and is not a constant.
    fn identified(&self, term: &Term) -> Option<Type> {
        let (value_type, part) = match term.kind() {
            Kind::Variable(variable) => {
                self.place(*variable).map(|(_, field, part)| (field.value_type.clone(), part))?
            }
            Kind::Apply(Operator::IfThenElse, operands) => {
                return self.identified(&operands[1]).or_else(|| self.identified(&operands[2]));
            }
            Kind::Apply(Operator::Element { part, .. }, operands) => match self.identified(&operands[0])? {
                Type::List(member) => (member.value_type.clone(), usize::from(*part)),
                _ => return None,
            },
            _ => return None,
        };
        match leaf(&value_type, part) {
            (leaf @ Type::Opaque(_), _) | (leaf @ (Type::Text | Type::Bytes | Type::List(_)), 1) => Some(leaf.clone()),
            _ => None,
        }
    }

    fn zero(&mut self, value_type: &Type) -> Option<Code> {
        let zeros = value_type.sorts().iter().map(|&sort| Term::constant(Value::initial(sort))).collect_vec();
        self.stored(value_type, &zeros)
    }

    /// One part of a stored value.
    fn part(&mut self, value: &Code, value_type: &Type, part: usize) -> Option<Code> {
        let syntax = self.syntax;
        let read = Code::of(syntax.read, &[value]);
        Some(match value_type.core() {
            Type::Optional(_) if part == 0 => Code::of(syntax.is_present, &[value]).binding(Precedence::Not),
            Type::Optional(inner) => {
                let zero = self.zero(&inner.value_type)?;
                self.part(&Code::of(syntax.or_zero, &[value, &zero]), &inner.value_type, part - 1)?
            }
            Type::Record(record) => {
                let positions = (0..value_type.sorts().len()).collect_vec();
                let index = record.fields.iter().position(|field| field.parts(&positions).contains(&part))?;
                let field = &self.types.records[&record.declared_at].fields[index];
                let first = record.fields[index].parts(&positions)[0];
                self.part(&Code::atom(format!("{value}.{}", field.name)), &field.value_type, part - first)?
            }
            Type::Enum(_) => Code::of(syntax.read_variant, &[value, &Code::atom(self.types.spell(value_type))]),
            Type::Text if part == 0 => Code::of(syntax.text_length, &[&read]),
            Type::Bytes | Type::List(_) if part == 0 => Code::of(syntax.length, &[&read]),
            _ => read,
        })
    }

    /// The value of a type that has these parts.
    pub fn stored(&mut self, value_type: &Type, parts: &[Term]) -> Option<Code> {
        let syntax = self.syntax;
        let name = Code::atom(self.types.spell(value_type));
        let constant = parts.first().and_then(Term::value);
        Some(match (value_type.core(), constant) {
            (Type::Unit, _) => Code::atom(syntax.unit),
            (Type::Optional(_), Some(Value::Bool(false))) => Code::atom(syntax.absent),
            (Type::Optional(inner), _) => {
                let operands = [self.term(&parts[0])?, self.stored(&inner.value_type, &parts[1..])?];
                Code::of(syntax.store_optional, &operands.each_ref())
            }
            (Type::Record(record), _) => {
                let mut fields = Vec::new();
                for (field, own) in record.fields.iter().zip(&self.types.records[&record.declared_at].fields) {
                    let value = self.stored(&own.value_type, field.parts(parts))?;
                    fields.push(fill(syntax.store_field, &[&own.name, &value.text]));
                }
                Code::of(syntax.store_record, &[&name, &Code::atom(fields.join(", "))])
            }
            (Type::Enum(_), _) => Code::of(syntax.store_variant, &[&self.term(&parts[0])?, &name]),
            (core, Some(Value::Int(number))) if core.is_integer() => Code::atom((syntax.stored_integer)(number)?),
            (core, _) if core.is_integer() => Code::of(syntax.store_integer, &[&self.term(&parts[0])?]),
            (Type::Bool | Type::Real, _) => self.term(&parts[0])?,
            // A list of zeros has the identity of the empty list.
            (Type::List(_), Some(length)) if !length.is_zero() => return None,
            (core, _) => Code::of((syntax.store_other)(core), &[&self.identity(parts.last()?, core)?]),
        })
    }

    /// The value of a type, given its identity.
    fn identity(&mut self, term: &Term, value_type: &Type) -> Option<Code> {
        let syntax = self.syntax;
        match (term.kind(), value_type) {
            (Kind::Constant(Value::Int(number)), Type::Text) => {
                Some(Code::atom((syntax.string)(&literal_text(number)?)))
            }
            (Kind::Constant(Value::Int(number)), Type::Bytes) => {
                Some(Code::atom((syntax.bytes)(&number.to_bytes_be().1[1..])))
            }
            (Kind::Constant(value), Type::List(_)) => value.is_zero().then(|| Code::atom(syntax.empty_list)),
            (Kind::Constant(value), _) => value.is_zero().then(|| Code::atom(syntax.no_opaque_value)),
            (Kind::Apply(Operator::IfThenElse, operands), _) => {
                let (yes, no) = (self.identity(&operands[1], value_type)?, self.identity(&operands[2], value_type)?);
                self.choice(&operands[0], yes, no)
            }
            _ if self.types.spell(&self.identified(term)?) == self.types.spell(value_type) => self.read(term),
            _ => None,
        }
    }

    fn choice(&mut self, test: &Term, yes: Code, no: Code) -> Option<Code> {
        let (pattern, precedence) = self.syntax.choice;
        let least = if precedence == Precedence::Atom { Precedence::Choice } else { Precedence::Or };
        let operands = [self.term(test)?, yes, no].map(|operand| operand.at_least(least));
        Some(Code::of(pattern, &operands.each_ref()).binding(precedence))
    }

    /// For a variable, or an element of a list.
    fn read(&mut self, term: &Term) -> Option<Code> {
        if let Kind::Apply(Operator::Element { part, .. }, operands) = term.kind() {
            let list = self.identified(&operands[0])?;
            let Type::List(member) = &list else { return None };
            let operands =
                [self.identity(&operands[0], &list)?, self.term(&operands[1])?, self.zero(&member.value_type)?];
            let element = Code::of(self.syntax.element, &operands.each_ref());
            return self.part(&element, &member.value_type, usize::from(*part));
        }
        let (holder, field, part) = self.place(term.variable()?)?;
        *(if holder == MESSAGE { &mut self.body.reads_message } else { &mut self.body.reads_variables }) = true;
        self.part(&Code::atom(format!("{holder}.{}", field.name)), &field.value_type, part)
    }

    /// Sets a local to the code, so that a loop does not work it out in each round.
    fn hoisted(&mut self, code: Code) -> Code {
        let locals = &mut self.body.locals;
        let known = locals.iter().position(|(_, value)| *value == code.text);
        let position = known.unwrap_or_else(|| {
            locals.push((format!("local{}", locals.len() + 1), code.text));
            locals.len() - 1
        });
        Code::atom(&*locals[position].0)
    }

    fn character(&mut self, text: &Term, index: &Term) -> Option<Code> {
        let mut characters = Code::of(self.syntax.characters, &[&self.identity(text, &Type::Text)?]);
        if self.syntax.characters != "$0" && !has_index(text) {
            characters = self.hoisted(characters);
        }
        Some(Code::of(self.syntax.character, &[&characters, &self.term(index)?]))
    }

    fn infix(&mut self, operands: &[Term], sign: &str, precedence: Precedence) -> Option<Code> {
        let mut texts = Vec::new();
        for operand in operands {
            texts.push(self.term(operand)?.at_least(precedence).text);
        }
        Some(Code { text: texts.join(&format!(" {sign} ")), precedence })
    }

    fn call(&mut self, pattern: Pattern, operands: &[Term]) -> Option<Code> {
        let operands = operands.iter().map(|operand| self.term(operand)).collect::<Option<Vec<_>>>()?;
        Some(Code::of(pattern, &operands.iter().collect_vec()))
    }

    fn comparison(&mut self, operator: Operator, operands: &[Term], holds: bool) -> Option<Code> {
        let syntax = self.syntax;
        if let Some(constant) = operands.iter().position(|side| side.is_true() || side.is_false()) {
            let other = &operands[1 - constant];
            return self.term(&if operands[constant].is_true() == holds { other.clone() } else { other.not() });
        }
        let signs = match operator {
            Operator::Equal => syntax.equal,
            Operator::Less => ["<", ">="],
            _ => ["<=", ">"],
        };
        let identified = operands.iter().find_map(|operand| self.identified(operand));
        let [left, right] = match (identified, syntax.real_methods) {
            (Some(value_type), _) if operator == Operator::Equal => {
                let sides = [self.identity(&operands[0], &value_type)?, self.identity(&operands[1], &value_type)?];
                if let Some(same) = (syntax.same)(&value_type) {
                    let same = Code::of(same, &sides.each_ref());
                    return Some(if holds { same } else { Code::of(syntax.not, &[&same]).binding(Precedence::Not) });
                }
                sides
            }
            (_, Some([.., compare])) if operands[0].sort() == Sort::Real => {
                [self.call(compare, operands)?, Code::atom("0")]
            }
            _ => [self.term(&operands[0])?, self.term(&operands[1])?],
        };
        let [left, right] = [left, right].map(|side| side.at_least(Precedence::Sum));
        Some(Code {
            text: format!("{left} {} {right}", signs[usize::from(!holds)]),
            precedence: Precedence::Comparison,
        })
    }

    fn constant(&self, value: &Value) -> Code {
        let syntax = self.syntax;
        Code::atom(match value {
            Value::Bool(truth) => syntax.truths[usize::from(*truth)].into(),
            Value::Int(number) => (syntax.integer)(number),
            Value::Real(ratio) => fill(syntax.real, &[&ratio.numer().to_string(), &ratio.denom().to_string()]),
        })
    }

    /// For a truth or a number.
    pub fn term(&mut self, term: &Term) -> Option<Code> {
        use Operator::*;
        let syntax = self.syntax;
        let (operator, operands) = match term.kind() {
            _ if term.size() > LARGEST_TERM || self.identified(term).is_some() => return None,
            Kind::Constant(value) => return Option::Some(self.constant(value)),
            Kind::Variable(_) | Kind::Apply(Element { .. }, _) => return self.read(term),
            Kind::Exists(..) => return None,
            Kind::Apply(operator, operands) => (*operator, &operands[..]),
        };
        let methods = syntax.real_methods.filter(|_| term.sort() == Sort::Real);
        match (operator, methods) {
            (Not, _) => match operands[0].kind() {
                Kind::Apply(inner @ (Equal | Less | LessEqual), sides) => self.comparison(*inner, sides, false),
                _ => self.call(syntax.not, operands).map(|code| code.binding(Precedence::Not)),
            },
            (And, _) => self.infix(operands, syntax.and, Precedence::And),
            (Or, _) => self.infix(operands, syntax.or, Precedence::Or),
            (IfThenElse, _) => {
                let (yes, no) = (self.term(&operands[1])?, self.term(&operands[2])?);
                self.choice(&operands[0], yes, no)
            }
            (Equal | Less | LessEqual, _) => self.comparison(operator, operands, true),
            (Add, Option::Some([add, ..])) => self.call(add, operands),
            (Multiply, Option::Some([_, multiply, _])) => self.call(multiply, operands),
            (Add, None) => self.infix(operands, "+", Precedence::Sum),
            (Multiply, None) => self.infix(operands, "*", Precedence::Product),
            (Divide, _) if term.sort() == Sort::Real => self.call(syntax.ratio, operands),
            (Divide, _) => self.call(syntax.quotient, operands),
            (Modulo, _) => self.call(syntax.remainder, operands),
            (ToReal, _) => self.call(syntax.to_real, operands),
            (Floor, _) => self.call(syntax.floor, operands),
            (Character, _) => self.character(&operands[1], &operands[2]),
            (Index(level), _) => Option::Some(Code::of(syntax.read, &[&Code::atom(format!("index{level}"))])),
            (Some | Sum | Greatest, _) => self.fold(term),
            (Element { .. } | Table, _) => None,
        }
    }

    fn fold(&mut self, term: &Term) -> Option<Code> {
        let fold = term.as_fold()?;
        let Kind::Apply(Operator::Index(level), _) = fold.index.kind() else { return None };
        let pattern = match fold.operator {
            Operator::Some => self.syntax.some,
            Operator::Sum => self.syntax.sum,
            _ => self.syntax.greatest,
        };
        let zero = self.constant(&if term.sort() == Sort::Real {
            Value::initial(Sort::Real)
        } else {
            Value::Int(BigInt::zero())
        });
        let operands = [self.term(fold.length)?, Code::atom(format!("index{level}")), self.term(fold.body)?, zero];
        Some(Code::of(pattern, &operands.each_ref()))
    }
}
