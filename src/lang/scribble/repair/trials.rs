//! Tries each proposed repair on the text.
//!
//! A repair is suggested only if checking the repaired file shows the error gone and no new one.

use super::side_effects::{breaks_a_property, may_narrow_a_sender};
use crate::base::diagnostic::repair::original_offset;
use crate::base::diagnostic::{Code, Diagnostic, Edit, Repair};
use crate::base::report::Report;
use crate::base::source::{FileId, Source};
use crate::lang::Session;
use crate::lang::scribble::check::Settings;
use crate::lang::scribble::file_check::{self, Checked};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// Checks spent on one fault's repairs, for its help. A repair may uncover a fault with a repair of its own.
const TRIALS_FOR_HELP: usize = 12;
/// Bytes checked again for one file's help, so that trying repairs costs little more than the check.
const BYTES_TRIED: usize = 1 << 20;
const FEWEST_TRIALS: usize = 2;
/// In the units of `Solver::work`.
const WORK_FOR_A_MENTION: u64 = 100_000;

/// What makes a finding the same before and after an edit.
type Identity = (Code, FileId, u32, String);

fn identity(found: &Diagnostic, edits: &[Edit]) -> Identity {
    // Where a span ends is steadier than where it starts, before which text is often put.
    let last = found.span.end.saturating_sub(1);
    let offset = if found.span.file == FileId::MAIN { original_offset(edits, last) } else { last };
    (found.code, found.span.file, offset, found.message.clone())
}

/// The findings that keep the file from being proved.
pub fn obstacles(report: &Report) -> impl Iterator<Item = &Diagnostic> {
    report.diagnostics.iter().filter(|found| found.prevents_proof())
}

/// Whether the edits that made `after` from `before` brought no finding.
pub fn brings_nothing_new(before: &Report, edits: &[Edit], after: &Report) -> bool {
    let known: FxHashSet<Identity> = obstacles(before).map(|found| identity(found, &[])).collect();
    obstacles(after).all(|found| known.contains(&identity(found, edits)))
}

/// The search for a repair of one fault.
struct Trials<'a> {
    source: &'a Source,
    fault: Identity,
    /// The findings that a repair may leave.
    others: FxHashSet<Identity>,
    /// Faults from here on were there before, unseen, if the check stopped at its most errors.
    unchecked_from: Option<u32>,
    /// How many more checks may be run.
    left: &'a mut usize,
}

enum Trial {
    /// With the check of the text that it gives.
    Works(Repair, Box<Checked>),
    /// It uncovers another fault. This is the repair together with one for that.
    Continues(Repair),
    Fails,
}

/// Replaces the proposed repairs of each finding with the first that works, which becomes its help.
pub fn offer_repairs(session: &mut Session, checked: Checked) -> Report {
    let mut budget = (BYTES_TRIED / (checked.report.main().text.len() + 1)).max(FEWEST_TRIALS);
    let mut working = Vec::new();
    // The repairs that worked, each with the findings that it left. One missing value is an error wherever it is used.
    let mut tried: Vec<(Repair, FxHashSet<Identity>)> = Vec::new();
    for fault in &checked.report.diagnostics {
        let first = fault.repairs.first().filter(|_| !checked.evidence.causes.may_be_symptom(fault));
        let is_known_to_work = |proposal: &&Repair| {
            tried.iter().any(|(repair, remaining)| repair == *proposal && !remaining.contains(&identity(fault, &[])))
        };
        if let Some(proposal) = first.filter(is_known_to_work) {
            working.push(Some(proposal.clone()));
            continue;
        }
        let allowed = budget.min(TRIALS_FOR_HELP);
        let mut left = allowed;
        let found = working_repair(session, &checked, fault, &mut left);
        budget -= allowed - left;
        if let Some((repair, after)) = found.as_ref().filter(|(_, after)| !after.evidence.is_cut_short) {
            tried.push((repair.clone(), obstacles(&after.report).map(|left| identity(left, &repair.edits)).collect()));
        }
        working.push(found.map(|(repair, _)| repair));
    }
    let mut report = checked.report;
    for (found, repair) in report.diagnostics.iter_mut().zip(working) {
        if let Some(repair) = &repair {
            found.help = Some(repair.describe(&report.sources));
        }
        found.repairs = repair.into_iter().collect();
    }
    mention_inference(session, &mut report);
    report
}

/// The first of a fault's proposed repairs that works, with the check of the text that it gives.
/// Each check uses up one of `trials_left`.
pub fn working_repair(
    session: &mut Session,
    checked: &Checked,
    fault: &Diagnostic,
    trials_left: &mut usize,
) -> Option<(Repair, Checked)> {
    if fault.repairs.is_empty() || checked.evidence.causes.may_be_symptom(fault) {
        return None;
    }
    let all = || obstacles(&checked.report);
    let last_end = all().map(|found| found.span.end).max();
    let mut trials = Trials {
        source: checked.report.main(),
        fault: identity(fault, &[]),
        others: all().filter(|found| !std::ptr::eq(*found, fault)).map(|found| identity(found, &[])).collect(),
        unchecked_from: last_end.filter(|_| checked.evidence.is_cut_short),
        left: trials_left,
    };
    // Those that forbid nothing come first, however many edits they take.
    let mut kinds = fault.repairs.chunk_by(|left, right| left.narrows == right.narrows);
    kinds.find_map(|proposals| first_that_works(session, proposals, &mut trials))
}

/// A proposal that works as it stands is better than one that needs more edits after it.
fn first_that_works(session: &mut Session, proposals: &[Repair], trials: &mut Trials) -> Option<(Repair, Checked)> {
    let mut unfinished = Vec::new();
    let mut unexpectedly_unsafe = None;
    for proposal in proposals {
        match try_repair(session, proposal.clone(), trials) {
            Trial::Works(repair, after) if repair.narrows && !proposal.narrows => {
                unexpectedly_unsafe.get_or_insert((repair, *after));
            }
            Trial::Works(repair, after) => return Some((repair, *after)),
            Trial::Continues(longer) => unfinished.push(longer),
            Trial::Fails => {}
        }
    }
    // Each gets a fair part of the trials, as one that fails may lead on and on.
    let shares = unfinished.len().min(2);
    let finished = unfinished.into_iter().find_map(|mut repair| {
        for _ in 0..trials.left.div_ceil(shares) {
            match try_repair(session, repair, trials) {
                Trial::Works(repair, after) => return Some((repair, *after)),
                Trial::Continues(longer) => repair = longer,
                Trial::Fails => break,
            }
        }
        None
    });
    finished.or(unexpectedly_unsafe)
}

fn try_repair(session: &mut Session, repair: Repair, trials: &mut Trials) -> Trial {
    if *trials.left == 0 || repair.edits.iter().any(|edit| edit.span.file != FileId::MAIN) {
        return Trial::Fails;
    }
    *trials.left -= 1;
    let Some(after) = try_text(session, trials.source.edited(repair.apply(&trials.source.text))) else {
        return Trial::Fails;
    };
    let is_new = |found: &&Diagnostic| {
        let identity = identity(found, &repair.edits);
        !trials.others.contains(&identity) && trials.unchecked_from.is_none_or(|offset| identity.2 < offset)
    };
    let Some(new) = obstacles(&after.report).find(is_new) else {
        return weigh_side_effects(session, repair, trials.source, after);
    };
    // To widen a guard and then forbid the rest of the gap is worse than either alone.
    let is_harmful = |next: &Repair| next.narrows && !repair.narrows && identity(new, &repair.edits) == trials.fault;
    let next = new.repairs.first().filter(|next| !is_harmful(next));
    // In a loop, a bound that is tightened again for each round would go on for ever.
    let is_converging = |longer: &Repair| {
        !longer.narrows || longer.steps.iter().map(|step| step.span).counts().values().all(|&count| count <= 2)
    };
    next.and_then(|next| repair.then(next)).filter(is_converging).map_or(Trial::Fails, Trial::Continues)
}

fn weigh_side_effects(session: &mut Session, mut repair: Repair, before: &Source, after: Checked) -> Trial {
    let breaks = breaks_a_property(session, before, after.report.main());
    repair.narrows = repair.narrows || may_narrow_a_sender(session, before, after.report.main());
    if breaks || session.solver.is_out_of_time() { Trial::Fails } else { Trial::Works(repair, Box::new(after)) }
}

/// Checks an edited text. `None` if the time ran out, as the findings are then not all there.
pub fn try_text(session: &mut Session, source: Source) -> Option<Checked> {
    if session.solver.is_out_of_time() {
        return None;
    }
    let (report, evidence) = file_check::recheck(session, source, Settings::from(session.options));
    (!session.solver.is_out_of_time()).then_some(Checked { report, evidence })
}

/// Says where `--infer-knowledge` would accept what is rejected without it.
fn mention_inference(session: &mut Session, report: &mut Report) {
    let is_unseen = |found: &Diagnostic| found.code == Code::UnknownVariable && found.labels.len() > 1;
    if session.options.infer_knowledge || !report.diagnostics.iter().any(is_unseen) || session.solver.is_out_of_time() {
        return;
    }
    let limit = session.solver.limit_work(WORK_FOR_A_MENTION);
    let (inferred, _) = file_check::recheck(
        session,
        report.main().clone(),
        Settings { infer_knowledge: true, wants_notes: false, ..Settings::from(session.options) },
    );
    let is_cut_short = session.solver.is_out_of_time();
    session.solver.restore(limit);
    if is_cut_short || obstacles(&inferred).next().is_some() {
        return;
    }
    for found in report.diagnostics.iter_mut().filter(|found| is_unseen(found)) {
        found
            .help
            .get_or_insert_default()
            .push_str("; or check with `--infer-knowledge`, which proves that what it has seen is enough");
    }
}
