//! `compat`: from two versions of a file to a report.

use super::Comparison;
use super::pairing::Outline;
use super::version::Version;
use crate::base::diagnostic::{Code, Diagnostic, Verdict};
use crate::base::report::{Change, Report, Rollout};
use crate::base::source::{FileId, Span};
use crate::engine::temporal::Undecided;
use crate::lang::Session;
use crate::lang::scribble::check::Settings;
use crate::lang::scribble::summary::Summary;
use crate::lang::scribble::{file_check, read_file};
use itertools::Itertools;

/// What is asked of two files.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub old: &'a Outline,
    pub new: Option<&'a Outline>,
    pub pairs: &'a [(Summary, Option<Summary>)],
    /// Whether only this role is left at the old version.
    pub role: Option<&'a str>,
    /// Whether the old file comes from history. Its faults are then none of the user's, and what is untouched is not
    /// checked again.
    pub is_historic: bool,
}

impl Request<'_> {
    pub fn compare(self, session: &mut Session) -> Report {
        let is_untouched =
            |(old, new): &(Summary, Option<Summary>)| new.as_ref().is_some_and(|new| new.is_written_as(old));
        let is_skipped = self.is_historic && !self.pairs.is_empty() && self.pairs.iter().all(is_untouched);
        let mut report = match self.new {
            Some(new) if !is_skipped => {
                file_check::recheck(session, new.source.clone(), Settings::from(session.options)).0
            }
            new => Report::new(new.unwrap_or(self.old).source.clone()),
        };
        report.forget_repairs();
        report.diagnostics.retain(Diagnostic::prevents_proof);
        report.tally.protocols = self.pairs.len();
        if report.verdict() != Verdict::Failed {
            let changed = self.pairs.iter().filter(|pair| !is_untouched(pair)).collect_vec();
            if !changed.is_empty() || self.old.protocols.is_none() {
                self.compare_changed(session, &mut report, &changed);
            }
            let untouched =
                self.pairs.iter().filter(|pair| is_untouched(pair) && self.role.is_none()).flat_map(|(_, new)| new);
            report.rollouts.extend(untouched.map(|new| Rollout {
                protocol: new.name.clone(),
                // A system may be named only in the file's imports, which have not been read again.
                span: if new.span.file == FileId::MAIN { new.span } else { Span::default() },
                changes: new.roles.iter().map(|role| Change::unchanged(role)).collect(),
                order: Some(Vec::new()),
            }));
            report.rollouts.sort_by_key(|rollout| rollout.span);
        }
        let is_unchanged = report.rollouts.iter().all(|rollout| rollout.order.as_ref().is_some_and(Vec::is_empty));
        report.achievement = Some(match self.role {
            Some(role) => format!("an old {role} works among new peers"),
            None if is_unchanged => "nothing changes on the wire".into(),
            None => "the roles can be upgraded one at a time".into(),
        });
        session.conclude(report)
    }

    fn compare_changed(self, session: &mut Session, report: &mut Report, pairs: &[&(Summary, Option<Summary>)]) {
        let unfair = session.options.unfair;
        let old_file = if self.new.is_some() { report.sources.add(self.old.source.clone()) } else { FileId::MAIN };
        let mut versions = |outline: &Outline, file: FileId, names: Vec<&str>| {
            let mut found = Vec::new();
            let read =
                read_file(&mut report.sources, file, outline.language, &outline.include, &mut found, |file, found| {
                    let spans =
                        file.heads().into_iter().map(|head| (file.sources().text(head).to_owned(), head)).collect_vec();
                    (
                        names
                            .into_iter()
                            .map(|name| Version::read(file, name, unfair, &mut session.solver, found))
                            .collect_vec(),
                        spans,
                    )
                });
            found.retain(Diagnostic::prevents_proof);
            (read.unwrap_or_default(), found)
        };
        let kept = pairs.iter().filter_map(|(old, new)| Some((old, new.as_ref()?))).collect_vec();
        let ((mut old_versions, old_heads), mut old_faults) =
            versions(self.old, old_file, kept.iter().map(|(old, _)| old.name.as_str()).collect());
        let new =
            self.new.map(|new| versions(new, FileId::MAIN, kept.iter().map(|(_, new)| new.name.as_str()).collect()));
        let ((new_versions, _), new_faults) = new.unwrap_or_default();
        if self.is_historic
            && let Some(fault) = old_faults.iter().find(|found| found.is_error())
        {
            let text = format!("the old version has an error, so there is nothing to compare: {}", fault.message);
            old_faults = vec![Diagnostic::warning(Code::Empty, Span::default(), text)];
            report.tally = Default::default();
        }
        report.diagnostics.extend(old_faults.into_iter().chain(new_faults));
        for (old, _) in pairs.iter().filter(|(_, new)| new.is_none()) {
            let head = old_heads.iter().find(|(name, _)| *name == old.name).map_or(Span::default(), |(_, head)| *head);
            let error =
                Diagnostic::error(Code::Incompatible, head, format!("the protocol `{}` has been removed", old.name));
            report
                .diagnostics
                .push(error.here("deployed peers may still speak this").help("keep it until no peer does"));
        }
        for (old, new) in kept.iter().filter(|(old, new)| old.name != new.name) {
            old_versions.iter_mut().flatten().for_each(|version| version.follow_rename(&old.name, &new.name));
        }
        for ((earlier, summary), (old, new)) in kept.iter().zip(old_versions.iter().zip(&new_versions)) {
            if let Some((old, new)) = old.as_ref().zip(new.as_ref()) {
                if !earlier.has_imported_sessions_of(summary) {
                    let reason = "it delegates sessions of an imported protocol, which has changed";
                    report.diagnostics.push(Undecided::Because(reason.into()).at(new.span));
                }
                self.compare_versions(session, report, &summary.name, [old, new]);
            }
        }
    }

    fn compare_versions(self, session: &mut Session, report: &mut Report, name: &str, [old, new]: [&Version; 2]) {
        let mut comparison = Comparison::new(old, new, session.options.unfair, &mut session.solver);
        let is_rekeyed = |own: &Version, other| own.spawned.iter().any(|spawned| spawned.is_keyed_otherwise(other));
        if is_rekeyed(old, new) || is_rekeyed(new, old) {
            return report
                .diagnostics
                .push(comparison.undecided("the opener of a `spawn` has gained, lost or changed its key"));
        }
        let lacks_partners = !old.is_complete || !new.is_complete;
        if lacks_partners && !comparison.changed().is_empty() {
            let undecided =
                comparison.undecided("it has changed, and some of its partners have no local protocol here");
            return report
                .diagnostics
                .push(undecided.help("compare a file that imports the local protocols of all the roles"));
        }
        match self.role {
            Some(wanted) => {
                let role = comparison.roles.iter().position(|role| role.name == wanted);
                report.diagnostics.extend(role.into_iter().flat_map(|role| comparison.keeps_working(role)));
            }
            None => {
                let (rollout, findings) = comparison.rollout(name);
                report.rollouts.push(rollout);
                report.diagnostics.extend(findings);
            }
        }
    }
}
