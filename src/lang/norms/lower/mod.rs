//! Norm models: from text to a [`Model`] and its questions.

mod moves;
mod names;

use super::model::{Asked, Condition, Model, StepFairness};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{Exceeded, NORMS};
use crate::base::source::Sources;
use crate::syntax::formula::meaning::{Read, Reader};
use crate::syntax::formula::property::{chosen_norms, question};
use crate::syntax::formula::syntax::{Expression, Item, Kind, Statement};
use crate::syntax::formula::value::Meaning;
use crate::syntax::names::Record;
use itertools::Itertools;
use names::Names;

/// Items may come in any order, but a declaration can use only those above it.
pub fn read(sources: &Sources, items: &[&Item]) -> Result<Model, Vec<Diagnostic>> {
    let record = Record::default();
    let mut names = Names::new(&record);
    for item in items {
        names.declare(sources, item).map_err(|fault| vec![*fault])?;
    }
    let (model, faults) = build(sources, &mut names, items);
    if faults.is_empty() { Ok(model) } else { Err(faults) }
}

/// Resolves the names only to record them. It goes on after any error but a limit.
pub fn record_names(sources: &Sources, items: &[&Item], record: &Record) {
    let mut names = Names::new(record);
    for item in items {
        if names.declare(sources, item).is_err_and(|fault| fault.code == Code::Limit) {
            return;
        }
    }
    build(sources, &mut names, items);
}

/// Reads all but the declarations.
fn build<'a>(sources: &'a Sources, names: &mut Names<'a>, items: &[&'a Item]) -> (Model, Vec<Diagnostic>) {
    let mut model = names.model();
    let mut faults = Vec::new();
    // These come first, as any other item can name `initial`.
    for item in items {
        let (conjunction, condition) = match &item.form {
            Statement::Init(condition) => (&mut model.init, condition),
            Statement::Constraint(condition) => (&mut model.constraint, condition),
            _ => continue,
        };
        match Reader::new(sources, names, false).condition(condition) {
            Ok((term, _)) => *conjunction = conjunction.and(&term),
            Err(fault) => faults.push(*fault),
        }
    }
    if let Some(first) = items.first() {
        names.values.entry("initial").or_insert((first.span, Meaning::Truth(model.init.clone())));
    }
    // A fairness constraint can name a move, and a claim is under every fairness constraint.
    let stage = |item: &Item| match item.form {
        Statement::Fairness(_) | Statement::Compassion(..) => 1,
        Statement::Claim(_) => 2,
        _ => 0,
    };
    let mut for_claims = items.iter().copied().filter(|item| stage(item) == 0).collect_vec();
    for item in items.iter().sorted_by_key(|item| stage(item)) {
        let Err(fault) = add(sources, names, item, &mut for_claims, &mut model) else { continue };
        let is_limit = fault.code == Code::Limit;
        faults.push(*fault);
        // Each later item could take as long to reach the limit again.
        if is_limit {
            break;
        }
    }
    (model, faults)
}

/// `for_claims` has the items that bear on a claim, and gains the fairness constraints that are about states.
fn add<'a>(
    sources: &'a Sources,
    names: &mut Names<'a>,
    item: &'a Item,
    for_claims: &mut Vec<&'a Item>,
    model: &mut Model,
) -> Read<()> {
    match &item.form {
        Statement::Move(_) if model.agents.is_empty() => {
            let error = Diagnostic::error(Code::UnknownRole, item.span, "this move has no agent to make it");
            return Err(Box::new(error.here("no agent is declared").help("declare some, as in `agents 1..2`")));
        }
        Statement::Move(written) => model.moves.extend(moves::instances(sources, names, written)?),
        Statement::Law(_, forbidden) => model.laws.push(step_conditions(sources, names, forbidden)?),
        Statement::Norm(_, forbidden) => {
            Exceeded::unless_within(model.norms.len() + 1, NORMS, "norms")
                .map_err(|exceeded| exceeded.at(item.span))?;
            model.norms.push(step_conditions(sources, names, forbidden)?)
        }
        Statement::Fairness(condition) if Reader::new(sources, names, false).condition(condition).is_ok() => {
            for_claims.push(item)
        }
        Statement::Fairness(response) => add_step_fairness(sources, names, None, response, model)?,
        Statement::Compassion(request, response) => add_step_fairness(sources, names, Some(request), response, model)?,
        // This is read here only so that its errors are reported even if nothing uses it.
        Statement::Define(definition) if definition.parameters.is_empty() => {
            drop(for_each_mover(sources, names, |reader| reader.read(&definition.body))?)
        }
        Statement::Claim(claim) => {
            let mut question = question(sources, names, (item.span, claim), for_claims, false)?;
            question.assume_edge_fairness(model.step_fairness.len());
            let chosen = chosen_norms(sources, claim, for_claims)?.into_iter().filter(|&norm| norm < NORMS);
            let norms = chosen.fold(0, |norms, norm| norms | 1 << norm);
            model.asked.push(Asked { question, norms, is_query: claim.kind == Kind::Query });
        }
        _ => {}
    }
    Ok(())
}

fn add_step_fairness<'a>(
    sources: &'a Sources,
    names: &mut Names<'a>,
    request: Option<&Expression>,
    response: &Expression,
    model: &mut Model,
) -> Read<()> {
    // An acceptance condition is a bit of a word, and a cycle is found by a bit that is not strong.
    Exceeded::unless_within(model.step_fairness.len() + 1, u64::BITS as usize - 1, "fairness constraints about steps")
        .map_err(|exceeded| exceeded.at(response.span))?;
    let mut read = |condition| names.condition_on_step(sources, model, condition);
    let constraint = StepFairness { request: request.map(&mut read).transpose()?, response: read(response)? };
    model.step_fairness.push(constraint);
    Ok(())
}

/// A condition on a step, once for each agent that may be its `mover`.
fn step_conditions<'a>(sources: &'a Sources, names: &mut Names<'a>, condition: &Expression) -> Read<Vec<Condition>> {
    for_each_mover(sources, names, |reader| {
        let (value, faults) = reader.condition(condition)?;
        Ok(Condition { value, faults })
    })
}

fn for_each_mover<'a, T>(
    sources: &'a Sources,
    names: &mut Names<'a>,
    read: impl Fn(&mut Reader<'a, '_>) -> Read<T>,
) -> Read<Vec<T>> {
    let mut results = Vec::new();
    for mover in names.agents.clone() {
        names.mover = Some(mover);
        let result = read(&mut Reader::new(sources, names, true));
        names.mover = None;
        results.push(result?);
    }
    Ok(results)
}
