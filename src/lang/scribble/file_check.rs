//! The check of a whole Scribble file: each protocol, then the repairs, then the properties.

use super::File;
use super::check::{Obligation, Purpose, Settings};
use super::model::RoleId;
use super::repair::causes::Causes;
use super::repair::trials;
use crate::base::diagnostic::{Diagnostic, Note, Verdict};
use crate::base::limits::blame_deadline;
use crate::base::report::Report;
use crate::base::source::{FileId, Source, Sources, Span};
use crate::lang::jobs::Queue;
use crate::lang::journal::Journal;
use crate::lang::{Options, Session};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// Trying repairs may take this much of the solver's work, and a few times as much as the check itself.
const REPAIR_WORK: u64 = 1_000_000;

impl From<&Options> for Settings {
    fn from(options: &Options) -> Settings {
        Settings {
            unfair: options.unfair,
            infer_knowledge: options.infer_knowledge,
            wants_notes: options.verbose,
            wants_obligations: false,
        }
    }
}

/// What a check finds beside its report.
#[derive(Clone, Default)]
pub struct Evidence {
    /// Absent unless every protocol could be built.
    obligations: Option<Vec<Obligation>>,
    pub loop_outsiders: Vec<(Span, RoleId)>,
    pub is_cut_short: bool,
    pub causes: Causes,
    work: u64,
}

/// The check of a Scribble file's protocols, before their properties. Its repairs are proposals, not yet tried.
#[derive(Clone)]
pub struct Checked {
    pub report: Report,
    pub evidence: Evidence,
}

pub fn start_journal(session: &Session, report: &Report) {
    session.start_journal(report, |sources| {
        let has_properties = report.main().text.contains(super::PROPERTY_MARKER);
        let written = has_properties.then(|| super::properties(sources, &[], &mut Vec::new()));
        written.into_iter().flatten().map(|(item, _)| item).collect()
    });
}

/// What the check of one protocol finds.
#[derive(Default)]
struct Outcome {
    diagnostics: Vec<Diagnostic>,
    /// The diagnostics before this one are from building the protocol.
    first_finding: usize,
    notes: Vec<Note>,
    loop_outsiders: Vec<(Span, RoleId)>,
    is_cut_short: bool,
    /// The definitions that it is made of.
    definitions: Vec<usize>,
    /// `None` if it could not be built.
    roles: Option<usize>,
    assertions: Vec<Span>,
    work: u64,
}

/// Checks the protocols of the text as it was given, and keeps the journal.
pub fn check_protocols(session: &mut Session, source: Source) -> Checked {
    let (report, evidence) = check_each_protocol(session, source, Settings::from(session.options), true);
    Checked { report, evidence }
}

/// Tries the proposed repairs, and checks the properties.
pub fn finish(session: &mut Session, mut checked: Checked, early: &dyn Fn(&Report)) -> Report {
    let loop_outsiders = std::mem::take(&mut checked.evidence.loop_outsiders);
    let mut report = if checked.report.verdict() == Verdict::Failed {
        let mut outline = checked.report.clone();
        outline.forget_repairs();
        early(&session.conclude(outline));
        let limit = session.solver.limit_work(REPAIR_WORK + 4 * checked.evidence.work);
        let report = trials::offer_repairs(session, checked);
        session.solver.restore(limit);
        report
    } else {
        checked.report.forget_repairs();
        checked.report
    };
    super::properties::file::check(session, &mut report, &loop_outsiders);
    report
}

/// Checks a file, and gives each query that its assertions raised, if all its protocols could be built.
pub fn obligations(session: &mut Session, source: Source) -> (Report, Option<Vec<Obligation>>) {
    let (report, evidence) =
        recheck(session, source, Settings { wants_obligations: true, ..Settings::from(session.options) });
    (report, evidence.obligations)
}

/// Checks the protocols of a text without keeping the journal.
pub fn recheck(session: &mut Session, source: Source, settings: Settings) -> (Report, Evidence) {
    check_each_protocol(session, source, settings, false)
}

/// The trial of a repair is not `is_original`. Its findings are about a text that may be thrown away, so they stay out
/// of the journal. It also stays on one solver, which remembers the answers from the trials before.
fn check_each_protocol(
    session: &mut Session,
    source: Source,
    settings: Settings,
    is_original: bool,
) -> (Report, Evidence) {
    let journal = if is_original { session.journal.clone() } else { Journal::default() };
    let mut report = Report::new(source);
    let mut evidence = Evidence::default();
    let mut obligations = Vec::new();
    let Report { sources, diagnostics, tally, notes, .. } = &mut report;
    let is_whole = super::read(sources, session.language, &session.options.include, diagnostics, |file, found| {
        if journal.is_recording() {
            start_journal(session, &Report::of_findings(file.sources().clone(), found.clone()));
        }
        let numbers =
            file.protocols().into_iter().filter(|&(.., is_aux)| !is_aux).map(|(number, ..)| number).collect_vec();
        let outcomes = if is_original {
            check_side_by_side(session, file, &numbers, settings)
        } else {
            numbers.iter().map(|&number| check_one(session, file, number, settings, &mut obligations)).collect()
        };
        tally.protocols = numbers.len();
        tally.roles = outcomes.iter().filter_map(|outcome| outcome.roles).sum();
        tally.assertions = outcomes.iter().flat_map(|outcome| &outcome.assertions).unique().count();
        let is_whole = outcomes.iter().all(|outcome| outcome.roles.is_some());
        let mut built: FxHashSet<usize> = outcomes.iter().flat_map(|outcome| &outcome.definitions).copied().collect();
        for (&number, outcome) in numbers.iter().zip(outcomes) {
            evidence.causes.add(number, &outcome.diagnostics[outcome.first_finding..]);
            evidence.loop_outsiders.extend(outcome.loop_outsiders);
            evidence.is_cut_short |= outcome.is_cut_short;
            evidence.work += outcome.work;
            found.extend(outcome.diagnostics);
            notes.extend(outcome.notes);
        }
        let first = found.len();
        for system in file.systems() {
            let members = file.members(&system, &mut session.solver, &mut built, found);
            tally.protocols += 1;
            tally.roles += system.members.len();
            tally.lone_protocols += usize::from(!system.missing.is_empty());
            tally.assertions +=
                members.iter().flatten().flat_map(|member| member.protocol().assertion_spans()).unique().count();
            found.extend(
                members.and_then(|members| file.check_system(&system, &members, settings.unfair, &mut session.solver)),
            );
        }
        file.check_unbuilt(&built, found);
        journal.append(&[], &found[first..]);
        is_whole
    });
    report.tidy();
    evidence.obligations = (is_whole == Some(true)).then_some(obligations);
    (report, evidence)
}

fn check_side_by_side(session: &mut Session, file: &File, numbers: &[usize], settings: Settings) -> Vec<Outcome> {
    let job = |session: &mut Session, file: &File, job: usize| {
        let outcome = check_one(session, file, numbers[job], settings, &mut Vec::new());
        session.journal.append(&[], &outcome.diagnostics);
        outcome
    };
    let original = file.sources();
    let helper = |session: &mut Session, queue: &Queue| {
        let mut sources = Sources::new(original.file(FileId::MAIN).clone());
        let done = super::read(&mut sources, session.language, &session.options.include, &mut Vec::new(), |copy, _| {
            // An import may have changed on disk since the first reading.
            let texts = |sources: &Sources| sources.files().map(|id| sources.file(id).text.clone()).collect_vec();
            (texts(copy.sources()) == texts(original))
                .then(|| queue.work(session, |session, number| job(session, copy, number)))
        });
        done.flatten().unwrap_or_default()
    };
    session.share(numbers.len(), |session, number| job(session, file, number), helper)
}

fn check_one(
    session: &mut Session,
    file: &File,
    number: usize,
    settings: Settings,
    obligations: &mut Vec<Obligation>,
) -> Outcome {
    let mut outcome = Outcome::default();
    let earlier_work = session.solver.work();
    let purpose = Purpose::Checking { unfair: settings.unfair, solver: &mut session.solver };
    let (prepared, definitions) = file.build_with_definitions(number, purpose, &mut outcome.diagnostics);
    outcome.definitions = definitions;
    outcome.first_finding = outcome.diagnostics.len();
    if let Some(mut prepared) = prepared {
        outcome.roles = Some(prepared.protocol().roles.len());
        outcome.assertions = prepared.copies.as_deref().unwrap_or(&prepared).protocol().assertion_spans().collect();
        let findings = prepared.check(settings, file.spelling(), &mut session.solver);
        outcome.loop_outsiders = findings.loop_outsiders;
        outcome.is_cut_short = findings.is_cut_short;
        outcome.diagnostics.extend(findings.diagnostics);
        outcome.notes = findings.notes;
        obligations.extend(findings.obligations);
    }
    blame_deadline(&mut outcome.diagnostics, session.solver.deadline);
    outcome.work = session.solver.work() - earlier_work;
    outcome
}
