//! Turns a claim, with the fairness constraints and norms around it, into a question.

use super::meaning::{Read, Reader, Scope, not_constant};
use super::syntax::{
    self, Binary, Claim, Expression, Form, Item, Kind, Modality, Operator, Paths, Statement, Temporal,
};
use crate::diagnostic::{Code, Diagnostic, listing};
use crate::limits::{AGENTS, Exceeded, deeper};
use crate::logic::Term;
use crate::source::{Sources, Span};
use crate::temporal::Question;
use crate::temporal::formula::{Coalition, Formula, FormulaId, Formulas, Level, Predicate};
use indexmap::IndexSet;
use itertools::Itertools;

struct Lowering<'a, 'scope> {
    reader: Reader<'a, 'scope>,
    kind: Kind,
    formulas: Formulas,
    atoms: IndexSet<Term>,
}

/// The claims among the items, each with its whole span.
pub fn claims<'a>(items: &[&'a Item]) -> Vec<(Span, &'a Claim)> {
    items
        .iter()
        .filter_map(|item| if let Statement::Claim(claim) = &item.form { Some((item.span, claim)) } else { None })
        .collect()
}

/// The numbers of the norms that a claim is under, among all the items' norms.
pub fn chosen_norms(sources: &Sources, claim: &Claim, items: &[&Item]) -> Read<Vec<usize>> {
    let name = |item: &&Item| {
        if let Statement::Norm(name, _) = item.form { Some(name.map(|name| sources.text(name))) } else { None }
    };
    let names = items.iter().filter_map(name).collect_vec();
    let Some(wanted) = &claim.norms else { return Ok((0..names.len()).collect()) };
    if let Some(&unknown) = wanted.iter().find(|&&name| !names.contains(&Some(sources.text(name)))) {
        let found =
            Diagnostic::error(Code::UnknownVariable, unknown, format!("unknown norm `{}`", sources.text(unknown)));
        return Err(Box::new(
            found.here("no norm is called so").suggest(sources.text(unknown), names.into_iter().flatten()),
        ));
    }
    Ok(names.iter().positions(|&own| wanted.iter().any(|&name| Some(sources.text(name)) == own)).collect())
}

/// `span` is the whole claim. The fairness constraints come from the items, and so does the norm if
/// `has_norm_atom`, which says that a norm is a condition on the state after a step.
pub fn question<'a>(
    sources: &'a Sources,
    scope: &mut dyn Scope<'a>,
    (span, claim): (Span, &Claim),
    items: &[&Item],
    has_norm_atom: bool,
) -> Read<Question> {
    let (is_over, agents) = (scope.is_over(), scope.agents());
    let reader = Reader::new(sources, scope, false);
    let mut lowering = Lowering { reader, kind: claim.kind, formulas: Formulas::default(), atoms: IndexSet::new() };
    let root = match claim.kind {
        Kind::Invariant => {
            lowering.reader.condition(&claim.formula)?;
            lowering.temporal(Temporal(Some(Paths::All), Modality::Always), std::slice::from_ref(&claim.formula))?
        }
        _ => lowering.of_state(&claim.formula)?,
    };
    let (mut justice, mut norms) = (Vec::new(), Vec::new());
    for item in items {
        match &item.form {
            Statement::Fairness(condition) => justice.push(lowering.reader.condition(condition)?.0.or(&is_over)),
            Statement::Norm(_, condition) if has_norm_atom => norms.push(lowering.reader.condition(condition)?.0),
            _ => {}
        }
    }
    let Lowering { formulas, mut atoms, .. } = lowering;
    let (chosen, has_coalitions) = (chosen_norms(sources, claim, items)?, formulas.has_coalitions());
    let norm = (has_norm_atom && has_coalitions)
        .then(|| atoms.insert_full(Term::any(chosen.iter().map(|&norm| norms[norm].clone()))).0);
    let justice = justice.into_iter().map(|condition| atoms.insert_full(condition).0).collect_vec();
    let text = sources
        .text(span)
        .lines()
        .map(|line| line.trim_start().trim_start_matches("//@").trim_start_matches("--@"))
        .join(" ");
    let (text, atoms) = (text.split_whitespace().join(" "), atoms.into_iter().collect());
    Ok(Question {
        span,
        text,
        formulas,
        root,
        atoms,
        assumes_fairness: !justice.is_empty(),
        justice,
        norm,
        agents,
        is_linear: claim.kind == Kind::Linear,
    })
}

impl Lowering<'_, '_> {
    /// A formula about paths is meant of them all.
    fn of_state(&mut self, expression: &Expression) -> Read<FormulaId> {
        let formula = self.formula(expression)?;
        Ok(if self.formulas.level(formula) == Level::Path { self.formulas.on_all_paths(formula) } else { formula })
    }

    fn atom(&mut self, term: Term) -> FormulaId {
        self.formulas.add(Formula::Atom(self.atoms.insert_full(term).0))
    }

    fn formula(&mut self, expression: &Expression) -> Read<FormulaId> {
        self.reader.spend(1, expression.span)?;
        deeper(|| match &*expression.form {
            _ if !expression.is_temporal => self.reader.condition(expression).map(|(term, _)| self.atom(term)),
            Form::Bracketed(inner) => self.formula(inner),
            Form::Not(inner) => self.formula(inner).map(|inner| self.formulas.not(inner)),
            Form::Binary(
                operator @ (Binary::Iff
                | Binary::Xor
                | Binary::Shared(Operator::And | Operator::Or | Operator::Implies)),
                [left, right],
            ) => {
                let sides = [self.formula(left)?, self.formula(right)?];
                Ok(self.connected(*operator, sides))
            }
            Form::Fold(name, binder, body) if let word @ ("all" | "some") = self.reader.text(*name) => {
                let ((bound, set), mut parts) = (Reader::binder(binder)?, Vec::new());
                for member in self.reader.members(set)? {
                    self.reader.locals.push((self.reader.text(bound), member.into()));
                    parts.push(self.formula(body)?);
                    self.reader.locals.pop();
                }
                Ok(if word == "all" { self.formulas.add(Formula::And(parts)) } else { self.formulas.or(&parts) })
            }
            Form::Temporal(operator, operands) => {
                self.of_this_logic(expression.span, *operator).and_then(|()| self.temporal(*operator, operands))
            }
            Form::Quantified(Temporal(paths, _), word, operands) => {
                let operator =
                    Temporal(*paths, if self.reader.text(*word) == "U" { Modality::Until } else { Modality::Release });
                self.of_this_logic(expression.span, operator).and_then(|()| self.temporal(operator, operands))
            }
            Form::Coalition { is_some, predicate, inner } => {
                Exceeded::unless_within(self.reader.scope.agents().len(), AGENTS, "agents")
                    .map_err(|exceeded| exceeded.at(expression.span))?;
                let (predicate, inner) = (self.predicate(predicate)?, self.of_state(inner)?);
                let enforced = |formulas: &mut Formulas, inner| formulas.add(Formula::Enforced(predicate, inner));
                Ok(if *is_some { enforced(&mut self.formulas, inner) } else { self.formulas.dual(inner, enforced) })
            }
            _ => self.reader.condition(expression).map(|(term, _)| self.atom(term)),
        })
    }

    fn connected(&mut self, operator: Binary, sides: [FormulaId; 2]) -> FormulaId {
        let ([left, right], [not_left, not_right]) = (sides, sides.map(|side| self.formulas.not(side)));
        let mut one_of = |pairs: [[FormulaId; 2]; 2]| {
            let pairs = pairs.map(|pair| self.formulas.add(Formula::And(pair.into())));
            self.formulas.or(&pairs)
        };
        match operator {
            Binary::Iff => one_of([sides, [not_left, not_right]]),
            Binary::Xor => one_of([[left, not_right], [not_left, right]]),
            Binary::Shared(Operator::And) => self.formulas.add(Formula::And(sides.into())),
            Binary::Shared(Operator::Or) => self.formulas.or(&sides),
            _ => self.formulas.or(&[not_left, right]),
        }
    }

    fn of_this_logic(&self, span: Span, Temporal(paths, _): Temporal) -> Read<()> {
        let (logic, help) = match (self.kind, paths) {
            (Kind::Linear, Some(_)) => ("LTL", "leave out the `A`, or call the property `ctl`"),
            (Kind::Branching, None) => ("CTL", "put `A` or `E` before the operator, or call the property `ltl`"),
            _ => return Ok(()),
        };
        Err(Box::new(
            Diagnostic::error(Code::Syntax, span, format!("this is not a formula of {logic}"))
                .here("its operator is of the other logic")
                .help(help),
        ))
    }

    fn temporal(&mut self, Temporal(paths, modality): Temporal, operands: &[Expression]) -> Read<FormulaId> {
        let lower = if paths.is_some() { Self::of_state } else { Self::formula };
        let (first, last) = (&operands[0], &operands[operands.len() - 1]);
        let path = match modality {
            Modality::Next => lower(self, first).map(|inner| self.formulas.add(Formula::Next(inner)))?,
            Modality::Eventually => lower(self, first).map(|inner| self.formulas.eventually(inner))?,
            // A condition on values alone is meant from when they all exist.
            Modality::Always if !first.is_temporal => {
                (self.reader.unset, self.reader.names_event) = (Vec::new(), false);
                let (term, _) = self.reader.condition(first)?;
                let is_early = Term::any(self.reader.unset.drain(..).unique().filter(|_| !self.reader.names_event));
                let inner = self.atom(is_early.or(&term));
                self.formulas.always(inner)
            }
            Modality::Always => lower(self, first).map(|inner| self.formulas.always(inner))?,
            Modality::Until => {
                let until = Formula::Until(lower(self, first)?, lower(self, last)?);
                self.formulas.add(until)
            }
            Modality::Release => {
                let (left, right) = (lower(self, first)?, lower(self, last)?);
                let left = self.formulas.not(left);
                self.formulas.dual(right, |formulas, right| formulas.add(Formula::Until(left, right)))
            }
        };
        Ok(match paths {
            Some(Paths::All) => self.formulas.on_all_paths(path),
            Some(Paths::Some) => self.formulas.add(Formula::Exists(path)),
            None => path,
        })
    }

    fn predicate(&mut self, predicate: &syntax::Predicate) -> Read<Predicate> {
        let unknown = |word: Span, wanted: &str| {
            Box::new(
                Diagnostic::error(Code::Syntax, word, "unknown condition on coalitions")
                    .here(format!("expected {wanted}")),
            )
        };
        deeper(|| {
            Ok(match predicate {
                syntax::Predicate::Any => Predicate::AtLeast(0),
                syntax::Predicate::Not(inner) => self.predicate(inner)?.negated(),
                syntax::Predicate::And(sides) => {
                    Predicate::All(vec![self.predicate(&sides[0])?, self.predicate(&sides[1])?])
                }
                syntax::Predicate::Or(sides) => {
                    Predicate::All(vec![self.predicate(&sides[0])?.negated(), self.predicate(&sides[1])?.negated()])
                        .negated()
                }
                syntax::Predicate::Set(word, members) => {
                    let set =
                        members.iter().try_fold(0, |set, member| self.coalition(member).map(|more| set | more))?;
                    match word.map(|word| (word, self.reader.text(word))) {
                        Some((_, "subset")) => Predicate::Subset(set),
                        Some((_, "superset")) => Predicate::Superset(set),
                        None | Some((_, "equal")) => {
                            Predicate::All(vec![Predicate::Subset(set), Predicate::Superset(set)])
                        }
                        Some((word, _)) => return Err(unknown(word, "`subset`, `superset` or `equal`")),
                    }
                }
                syntax::Predicate::Size(word, ..) if self.reader.text(*word) != "size" => {
                    return Err(unknown(*word, "`size`"));
                }
                syntax::Predicate::Size(_, relation, bound) => {
                    let size =
                        self.reader.number(bound)?.1.meaning.constant().ok_or_else(|| not_constant(bound.span))?;
                    let [at_least, above] =
                        [0, 1].map(|more| Predicate::AtLeast(usize::try_from(size.saturating_add(more)).unwrap_or(0)));
                    match relation {
                        Operator::GreaterEqual => at_least,
                        Operator::Greater => above,
                        Operator::Less => at_least.negated(),
                        Operator::LessEqual => above.negated(),
                        Operator::Equal => Predicate::All(vec![at_least, above.negated()]),
                        _ => Predicate::All(vec![at_least, above.negated()]).negated(),
                    }
                }
            })
        })
    }

    fn coalition(&mut self, member: &Expression) -> Read<Coalition> {
        let agents = self.reader.scope.agents();
        if let Some(agent) = agents.iter().position(|own| Some(own.as_str()) == self.reader.word(member)) {
            return Ok(1 << agent);
        }
        let members = self.reader.members(member).ok();
        let agent = |member: &super::value::Meaning| Some(1 << self.reader.scope.agent(member.constant()?)?);
        members
            .and_then(|members| members.iter().map(agent).fold_options(0, |set, own: Coalition| set | own))
            .ok_or_else(|| {
                let found = Diagnostic::error(
                    Code::UnknownRole,
                    member.span,
                    format!("`{}` is not an agent", self.reader.text(member.span)),
                );
                Box::new(found.here(if agents.is_empty() {
                    "there is none here".into()
                } else {
                    format!("expected {}", listing(&agents, "or"))
                }))
            })
    }
}
