//! Makes a protocol ready for the commands that follow its runs: `trace`, `monitor` and `test`.

use super::invariants::{Claims, invariants_of};
use crate::base::diagnostic::{Code, Diagnostic, Note, Verdict};
use crate::base::report::Report;
use crate::base::source::{Source, Span};
use crate::lang::scribble::check::{Prepared, Purpose, Settings};
use crate::lang::scribble::model::Protocol;
use crate::lang::scribble::selection::{self, named, only};
use crate::lang::{Session, scribble};
use crate::syntax::formula::property::{claims, question};
use itertools::Itertools;

pub struct Followable {
    pub prepared: Prepared,
    pub claims: Claims,
    /// The warnings about assertions that cannot be evaluated.
    pub unevaluable: Vec<Diagnostic>,
}

/// The invariants among a protocol's properties. The report gets the faults of those that cannot be read, and a note on
/// each that a run cannot settle. `heads` are where the file's protocols are named.
pub fn claims_of(protocol: &Protocol, heads: &[Span], report: &mut Report) -> Claims {
    let mut names = scribble::Names::new(protocol);
    let mut invariants = Vec::new();
    if report.main().text.contains(scribble::PROPERTY_MARKER) {
        let written = scribble::properties(&report.sources, heads, &mut report.diagnostics);
        let items = written.iter().filter(|(_, head)| *head == Some(protocol.span)).map(|(item, _)| item).collect_vec();
        let is_spawned = |head: Span| protocol.spawning.spawns.iter().any(|spawn| spawn.callee == head);
        for (item, _) in written.iter().filter(|(_, head)| head.is_some_and(is_spawned)) {
            let text = "a recorded run is not checked against the properties of a spawned protocol".into();
            report.notes.push(Note { span: item.span, text, label: "not checked" });
        }
        for claim in claims(&items) {
            match question(&report.sources, &mut names, claim, &items, true) {
                Err(fault) => report.diagnostics.push(*fault),
                Ok(question) => {
                    let (implied, asks_nothing_more) = invariants_of(&question);
                    if !asks_nothing_more {
                        let text = format!("a recorded run cannot settle `{}`", question.text);
                        let label = if implied.is_empty() { "not checked" } else { "only its invariants are checked" };
                        report.notes.push(Note { span: question.span, text, label });
                    }
                    invariants.extend(implied);
                }
            }
        }
    }
    Claims { invariants, watched: names.watched }
}

/// The named protocol, or the file's only one, unless the report has faults that leave its runs without a meaning:
/// those of names, types and scope. A fault of progress or structure leaves each run a run. `Err` is a usage error.
pub fn followable(
    session: &mut Session,
    source: Source,
    name: Option<&str>,
) -> Result<(Report, Option<Followable>), String> {
    let built = selection::build_to_follow(session, source.clone(), name)?;
    with_claims(session, source, name, built)
}

fn with_claims(
    session: &mut Session,
    source: Source,
    name: Option<&str>,
    (mut report, built): (Report, Vec<Prepared>),
) -> Result<(Report, Option<Followable>), String> {
    if report.verdict() == Verdict::Empty {
        return Err(format!("{} has no protocol", source.path.display()));
    } else if !report.diagnostics.is_empty() {
        return Ok((report, None));
    }
    let prepared = only(built, named, "--protocol")?;
    let (errors, unevaluable): (Vec<_>, Vec<_>) =
        faults_of_variables(session, source, name).into_iter().partition(Diagnostic::is_error);
    report.diagnostics = errors;
    let Some(prepared) = prepared.map(Prepared::into_whole) else {
        report.diagnostics.extend(unevaluable);
        return Ok((report, None));
    };
    let claims = claims_of(prepared.protocol(), &report.protocols.clone(), &mut report);
    report.tidy();
    if report.diagnostics.is_empty() {
        return Ok((report, Some(Followable { prepared, claims, unevaluable })));
    }
    report.notes.clear();
    Ok((report, None))
}

/// [`followable`] for one role, which may have a local protocol. Its own log settles no invariant.
pub fn followable_role(
    session: &mut Session,
    source: Source,
    name: Option<&str>,
    role: &str,
) -> Result<(Report, Option<Followable>), String> {
    let Some((mut report, prepared)) = selection::build_local_role(session, &source, name, role)? else {
        let built = selection::build_for_role(session, &source, name, Some(role))?;
        selection::expect_global(&built.0)?;
        let (mut report, mut followable) = with_claims(session, source, name, built)?;
        for invariant in followable.iter_mut().flat_map(|followable| followable.claims.invariants.drain(..)) {
            let text = format!("one role's log cannot settle `{}`", invariant.text);
            report.notes.push(Note { span: invariant.span, text, label: "not checked" });
        }
        return Ok((report, followable));
    };
    let Some(prepared) = prepared else { return Ok((report, None)) };
    let (faults, _) = prepared.check_alone(true, &mut session.solver);
    let (unevaluable, faults): (Vec<_>, Vec<_>) =
        faults.into_iter().partition(|found| found.code == Code::UnsupportedType);
    report.diagnostics.extend(faults.into_iter().filter(Diagnostic::is_error));
    report.tally.protocols = 1;
    let claims = Claims { invariants: Vec::new(), watched: scribble::Names::new(prepared.protocol()).watched };
    let followable = report.diagnostics.is_empty().then_some(Followable { prepared, claims, unevaluable });
    Ok((report, followable))
}

/// The errors of scope, and the warnings about assertions that ask too much of an opaque type.
fn faults_of_variables(session: &mut Session, source: Source, name: Option<&str>) -> Vec<Diagnostic> {
    let mut report = Report::new(source);
    let Report { sources, diagnostics, .. } = &mut report;
    scribble::read(sources, session.language, &session.options.include, diagnostics, |file, diagnostics| {
        for (number, written, is_aux) in file.protocols() {
            if name.map_or(!is_aux, |name| name == written)
                && let Some(prepared) = file.build(number, Purpose::Following(&mut session.solver), diagnostics)
            {
                diagnostics.extend(prepared.scope_faults(Settings::from(session.options), file.spelling()));
            }
        }
    });
    let is_wanted = |found: &Diagnostic| matches!(found.code, Code::UnknownVariable | Code::UnsupportedType);
    let found = report.diagnostics.into_iter().filter(is_wanted).unique_by(|found| (found.code, found.span));
    // A repair is offered only after it has been tried, and these have not been.
    found.map(|found| Diagnostic { repairs: Vec::new(), ..found }).collect()
}
