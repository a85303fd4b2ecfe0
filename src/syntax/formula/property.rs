//! Turns a claim, with the fairness constraints and norms around it, into a question.
//!
//! A condition can be unknown (see [`super::kleene`]), and the operator around it says what that
//! counts as: `F p` needs `p` true, and `G p` needs it only not to be false. Negation swaps the two
//! demands, so `!G p` is `F !p`. The claim as a whole must be true. What is true is not false, so a
//! claim and its negation never both hold.

use super::builtins::split_binder;
use super::meaning::{Read, Reader, Scope};
use super::syntax::{
    Binary, Claim, Expression, Form, Item, Kind, Modality, Operator, Paths, Predicate, Statement, Temporal,
};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{AGENTS, Exceeded, deeper};
use crate::base::source::{Sources, Span};
use crate::engine::logic::Term;
use crate::engine::temporal::Question;
use crate::engine::temporal::formula::{Formula, FormulaId, Formulas, Level};
use indexmap::IndexSet;
use itertools::Itertools;

struct Lowering<'a, 'scope> {
    reader: Reader<'a, 'scope>,
    kind: Kind,
    formulas: Formulas,
    atoms: IndexSet<Term>,
    /// Each condition that was read, and when it is unknown.
    unknown: Vec<(Span, Term)>,
}

/// What a formula must be in order to count as holding.
#[derive(Clone, Copy)]
enum Demand {
    True,
    NotFalse,
}

impl Demand {
    /// `!f` is true if `f` fails even to be not false, and the other way round.
    fn under_negation(self) -> Demand {
        match self {
            Demand::True => Demand::NotFalse,
            Demand::NotFalse => Demand::True,
        }
    }
}

/// The claims among the items, each with its whole span.
pub fn claims<'a>(items: &[&'a Item]) -> Vec<(Span, &'a Claim)> {
    let claim_of = |item: &&'a Item| match &item.form {
        Statement::Claim(claim) => Some((item.span, claim)),
        _ => None,
    };
    items.iter().filter_map(claim_of).collect()
}

/// A claim on one line, without the markers of the comments that it is written in.
pub fn claim_text(sources: &Sources, span: Span) -> String {
    let lines = sources.text(sources.origin(span)).lines();
    let unmarked = lines.map(|line| line.trim_start().trim_start_matches("//@").trim_start_matches("--@"));
    unmarked.flat_map(str::split_whitespace).join(" ")
}

/// The numbers of the norms that a claim is under, among all the items' norms.
pub fn chosen_norms(sources: &Sources, claim: &Claim, items: &[&Item]) -> Read<Vec<usize>> {
    let mut names = Vec::new();
    for item in items {
        if let Statement::Norm(name, _) = item.form {
            names.push(name.map(|name| sources.text(name)));
        }
    }
    let Some(wanted) = &claim.norms else { return Ok((0..names.len()).collect()) };
    if let Some(&unknown) = wanted.iter().find(|&&name| !names.contains(&Some(sources.text(name)))) {
        let found =
            Diagnostic::error(Code::UnknownVariable, unknown, format!("unknown norm `{}`", sources.text(unknown)));
        return Err(Box::new(
            found.here("no norm is called so").suggest(sources.text(unknown), names.into_iter().flatten()),
        ));
    }
    Ok(names.iter().positions(|&declared| wanted.iter().any(|&name| Some(sources.text(name)) == declared)).collect())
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
    let is_over = scope.is_over();
    let agents = scope.agents();
    let reader = Reader::new(sources, scope, false);
    let mut lowering = Lowering {
        reader,
        kind: claim.kind,
        formulas: Formulas::default(),
        atoms: IndexSet::new(),
        unknown: Vec::new(),
    };
    let root = lowering.root(&claim.formula)?;
    let mut justice = Vec::new();
    let mut norms = Vec::new();
    for item in items {
        match &item.form {
            Statement::Fairness(condition) => justice.push(lowering.reader.condition(condition)?.0.or(&is_over)),
            Statement::Norm(_, condition) if has_norm_atom => norms.push(lowering.reader.condition(condition)?.0),
            _ => {}
        }
    }
    let is_invariant = claim.kind == Kind::Invariant;
    if is_invariant {
        // An invariant covers every reachable state, fair or not.
        justice.clear();
    }
    let Lowering { formulas, mut atoms, unknown, .. } = lowering;
    // Each atom that is not constant in a stuck state gets a second atom for that state.
    let mut once_halted = Vec::new();
    for atom in 0..atoms.len() {
        if let Some(term) = scope.once_stuck(&atoms[atom]).filter(|term| term.value().is_none()) {
            once_halted.push((atom, atoms.insert_full(term).0));
        }
    }
    let chosen = chosen_norms(sources, claim, items)?;
    let norm = (has_norm_atom && formulas.has_coalitions()).then(|| {
        let is_forbidden = Term::any(chosen.iter().map(|&norm| norms[norm].clone()));
        atoms.insert_full(is_forbidden).0
    });
    let justice = justice.into_iter().map(|condition| atoms.insert_full(condition).0).collect_vec();
    Ok(Question {
        span,
        text: claim_text(sources, span),
        formulas,
        root,
        atoms: atoms.into_iter().collect(),
        assumes_fairness: !justice.is_empty(),
        justice,
        norm,
        agents,
        is_linear: claim.kind == Kind::Linear,
        is_invariant,
        once_halted: once_halted.into_iter().collect(),
        unknown: unknown.into_iter().filter(|(_, is_unknown)| !is_unknown.is_false()).unique().collect(),
    })
}

impl Lowering<'_, '_> {
    fn root(&mut self, claim: &Expression) -> Read<FormulaId> {
        if self.kind == Kind::Invariant {
            let condition = self.condition(claim, Demand::NotFalse)?;
            let always = self.formulas.always(condition);
            return Ok(self.formulas.on_all_paths(always));
        }
        let conjunction = self.conjunction(claim)?;
        Ok(self.as_state_formula(conjunction))
    }

    /// Each conjunct of a claim is read as if it stood alone, so that `A & B` holds only if both do.
    /// As one condition, an event in `A` would make an unknown comparison in `B` false, and its negation true.
    fn conjunction(&mut self, expression: &Expression) -> Read<FormulaId> {
        deeper(|| match &*expression.form {
            Form::Bracketed(inner) => self.conjunction(inner),
            Form::Binary(Binary::Shared(Operator::And), [left, right]) => {
                let mut parts = vec![self.conjunction(left)?, self.conjunction(right)?];
                // Where dead ends leave no path, "on all paths" around `EG p & X q` would excuse the `EG p`.
                if parts.iter().any(|&part| self.formulas.level(part) == Level::State) {
                    parts.iter_mut().for_each(|part| *part = self.as_state_formula(*part));
                }
                Ok(self.formulas.add(Formula::And(parts)))
            }
            _ => self.formula(expression, Demand::True),
        })
    }

    /// A path formula is implicitly quantified over all paths.
    fn as_state_formula(&mut self, formula: FormulaId) -> FormulaId {
        if self.formulas.level(formula) == Level::Path { self.formulas.on_all_paths(formula) } else { formula }
    }

    fn state_formula(&mut self, expression: &Expression, demand: Demand) -> Read<FormulaId> {
        let formula = self.formula(expression, demand)?;
        Ok(self.as_state_formula(formula))
    }

    fn condition(&mut self, expression: &Expression, demand: Demand) -> Read<FormulaId> {
        let condition = self.reader.three_valued(expression)?;
        self.unknown.push((expression.span, condition.is_unknown()));
        let term = match demand {
            Demand::True => condition.is_true,
            Demand::NotFalse => condition.is_not_false,
        };
        Ok(self.formulas.add(Formula::Atom(self.atoms.insert_full(term).0)))
    }

    fn negation(&mut self, expression: &Expression, demand: Demand) -> Read<FormulaId> {
        let inner = self.formula(expression, demand.under_negation())?;
        Ok(self.formulas.not(inner))
    }

    fn formula(&mut self, expression: &Expression, demand: Demand) -> Read<FormulaId> {
        self.reader.spend(1, expression.span)?;
        deeper(|| match &*expression.form {
            _ if !expression.is_temporal => self.condition(expression, demand),
            Form::Bracketed(inner) => self.formula(inner, demand),
            Form::Not(inner) => self.negation(inner, demand),
            Form::Binary(
                Binary::Shared(operator @ (Operator::And | Operator::Or | Operator::Implies)),
                [left, right],
            ) => {
                let first = if *operator == Operator::Implies {
                    self.negation(left, demand)?
                } else {
                    self.formula(left, demand)?
                };
                let parts = vec![first, self.formula(right, demand)?];
                Ok(if *operator == Operator::And {
                    self.formulas.add(Formula::And(parts))
                } else {
                    self.formulas.or(&parts)
                })
            }
            Form::Binary(operator @ (Binary::Iff | Binary::Xor), sides) => {
                self.equivalence(sides, *operator == Binary::Iff, demand)
            }
            Form::Fold(name, binder, body) if let word @ ("all" | "any" | "some") = self.reader.text(*name) => {
                let (bound, set) = split_binder(binder)?;
                let mut parts = Vec::new();
                for member in self.reader.members(set)? {
                    self.reader.bind(bound, member);
                    parts.push(self.formula(body, demand)?);
                    self.reader.locals.pop();
                }
                Ok(if word == "all" { self.formulas.add(Formula::And(parts)) } else { self.formulas.or(&parts) })
            }
            Form::Temporal(operator, operands) => {
                self.check_logic(expression.span, *operator)?;
                self.temporal(*operator, operands, demand)
            }
            Form::Quantified(Temporal(paths, _), word, operands) => {
                let operator =
                    Temporal(*paths, if self.reader.text(*word) == "U" { Modality::Until } else { Modality::Release });
                self.check_logic(expression.span, operator)?;
                self.temporal(operator, operands, demand)
            }
            Form::Coalition { is_some, predicate, inner } => {
                Exceeded::unless_within(self.reader.scope.agents().len(), AGENTS, "agents")
                    .map_err(|exceeded| exceeded.at(expression.span))?;
                self.coalition(*is_some, predicate, inner, demand)
            }
            _ => self.condition(expression, demand),
        })
    }

    /// `<P> f` if `is_some`, and otherwise `[P] f`.
    fn coalition(
        &mut self,
        is_some: bool,
        predicate: &Predicate,
        inner: &Expression,
        demand: Demand,
    ) -> Read<FormulaId> {
        let predicate = self.reader.predicate(predicate)?;
        let inner = self.state_formula(inner, demand)?;
        // `[P] f` says that no coalition breaks `f`, and one that leaves no fair run does break it.
        let enforced =
            |formulas: &mut Formulas, inner| formulas.add(Formula::Enforced { predicate, inner, if_unfair: !is_some });
        Ok(if is_some { enforced(&mut self.formulas, inner) } else { self.formulas.dual(inner, enforced) })
    }

    /// `f <-> g` is `f & g | !f & !g`, and `xor` is the same with `g` negated.
    fn equivalence(&mut self, sides: &[Expression; 2], must_agree: bool, demand: Demand) -> Read<FormulaId> {
        let [left, not_left] = self.with_negation(&sides[0], demand)?;
        let [right, not_right] = self.with_negation(&sides[1], demand)?;
        let pairs =
            if must_agree { [[left, right], [not_left, not_right]] } else { [[left, not_right], [not_left, right]] };
        let pairs = pairs.map(|pair| self.formulas.add(Formula::And(pair.into())));
        Ok(self.formulas.or(&pairs))
    }

    /// A formula and its negation. It is read twice only if that can make a difference, as the work would
    /// double with each level of nesting.
    fn with_negation(&mut self, expression: &Expression, demand: Demand) -> Read<[FormulaId; 2]> {
        let earlier = self.unknown.len();
        let formula = self.formula(expression, demand)?;
        let can_be_unknown = self.unknown[earlier..].iter().any(|(_, is_unknown)| !is_unknown.is_false());
        Ok([formula, if can_be_unknown { self.negation(expression, demand)? } else { self.formulas.not(formula) }])
    }

    /// Refuses an operator of CTL in an `ltl` property, and the reverse.
    fn check_logic(&self, span: Span, Temporal(paths, _): Temporal) -> Read<()> {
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

    /// An operand that must eventually hold has to be true. One that must keep holding only has to be not false.
    /// `X` passes the demand on.
    fn temporal(
        &mut self,
        Temporal(paths, modality): Temporal,
        operands: &[Expression],
        demand: Demand,
    ) -> Read<FormulaId> {
        let lower = if paths.is_some() { Self::state_formula } else { Self::formula };
        let first = &operands[0];
        let last = &operands[operands.len() - 1];
        let path = match modality {
            Modality::Next => lower(self, first, demand).map(|inner| self.formulas.add(Formula::Next(inner)))?,
            Modality::Eventually => lower(self, first, Demand::True).map(|inner| self.formulas.eventually(inner))?,
            Modality::Always => lower(self, first, Demand::NotFalse).map(|inner| self.formulas.always(inner))?,
            Modality::Until => {
                let until = Formula::Until(lower(self, first, Demand::NotFalse)?, lower(self, last, Demand::True)?);
                self.formulas.add(until)
            }
            Modality::Release => {
                let release = lower(self, first, Demand::True)?;
                let kept = lower(self, last, Demand::NotFalse)?;
                let unreleased = self.formulas.not(release);
                self.formulas.dual(kept, |formulas, broken| formulas.add(Formula::Until(unreleased, broken)))
            }
        };
        Ok(match paths {
            Some(Paths::All) => self.formulas.on_all_paths(path),
            Some(Paths::Some) => self.formulas.add(Formula::Exists(path)),
            None => path,
        })
    }
}
