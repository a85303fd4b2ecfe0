//! What the commands do with a norm model.

use super::model::Model;
use super::{lower, outline};
use crate::base::diagnostic::Diagnostic;
use crate::base::picture::Picture;
use crate::base::report::Report;
use crate::base::source::{FileId, Source, Sources, Span};
use crate::lang::{Exported, Frontend, Selection, Session};
use crate::syntax::formula;
use crate::syntax::names::Name;
use itertools::Itertools;
use std::path::PathBuf;

pub struct Norms;

impl Frontend for Norms {
    fn check(&self, session: &mut Session, source: Source, _: &dyn Fn(&Report)) -> Report {
        let mut report = Report::new(source);
        let mut items = formula::items(&report.sources, FileId::MAIN, true, &mut report.diagnostics);
        items.extend(session.given_items(&mut report));
        if !report.diagnostics.is_empty() || items.is_empty() {
            return report;
        }
        let model = match lower::read(&report.sources, &items.iter().collect_vec()) {
            Ok(model) => model,
            Err(diagnostics) => return Report { diagnostics, ..report },
        };
        session.journal.save(&report);
        session.journal.expect_items(&report.sources, &items);
        let findings = model.answer(
            model.asked.first().map_or(items[0].span, |asked| asked.question.span),
            session.solver.deadline,
            session.options,
            &|properties, diagnostics| session.journal.append(properties, diagnostics),
        );
        report.tally.properties = findings.properties.len();
        report.tally.states = findings.properties.iter().find_map(|property| property.states).unwrap_or(0);
        Report { properties: findings.properties, diagnostics: findings.diagnostics, ..report }
    }

    fn check_types(&self, _: &mut Session, report: &mut Report) {
        let items = formula::items(&report.sources, FileId::MAIN, true, &mut report.diagnostics);
        if report.diagnostics.is_empty() && !items.is_empty() {
            report
                .diagnostics
                .extend(lower::read(&report.sources, &items.iter().collect_vec()).err().into_iter().flatten());
        }
    }

    fn machines(
        &self,
        session: &mut Session,
        report: &mut Report,
        selection: Selection,
    ) -> Result<Vec<Picture>, String> {
        selection.expect_whole_file()?;
        let title = report.main().path.display().to_string();
        let mut pictures = Vec::new();
        match read(&report.sources) {
            Err(faults) => report.diagnostics.extend(faults),
            Ok(Some((model, span))) => match model.picture(title, span, session.solver.deadline) {
                Ok(picture) => pictures.push(picture),
                Err(fault) => report.diagnostics.push(*fault),
            },
            Ok(None) => {}
        }
        Ok(pictures)
    }

    fn smv_model(&self, session: &mut Session, sources: &mut Sources, _: Option<&str>) -> Exported {
        let title = sources.path(FileId::MAIN).display().to_string();
        let model = read(sources).transpose().ok_or("the file has nothing to export")?;
        Ok(model
            .and_then(|(model, span)| model.module(title, span, session.solver.deadline).map_err(|fault| vec![*fault])))
    }

    fn names(&self, sources: &mut Sources, _: &[PathBuf]) -> Option<Vec<Name>> {
        Some(outline::names(sources))
    }
}

/// The model, and the span of its first item, which stands for the whole. `None` if the file has no item.
fn read(sources: &Sources) -> Result<Option<(Model, Span)>, Vec<Diagnostic>> {
    let mut faults = Vec::new();
    let items = formula::items(sources, FileId::MAIN, true, &mut faults);
    if !faults.is_empty() {
        return Err(faults);
    }
    let Some(first) = items.first() else { return Ok(None) };
    let model = lower::read(sources, &items.iter().collect_vec())?;
    Ok(Some((model, first.span)))
}
