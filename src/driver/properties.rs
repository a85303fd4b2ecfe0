//! The temporal properties of a file, from its own text and from the options.

use super::{Report, Session, Verdict};
use crate::diagnostic::{Code, Diagnostic, Property};
use crate::lang::formula::property::{claims, question};
use crate::lang::formula::syntax::Item;
use crate::lang::{csp, formula, norms, python, scribble};
use crate::process::Program;
use crate::protocol::RoleId;
use crate::protocol::check::Prepared;
use crate::protocol::temporal::Subject;
use crate::source::{FileId, Source, Span};
use crate::temporal::{Question, Truth, Undecided};
use itertools::Itertools;

impl Report {
    pub(super) fn record(&mut self, (property, diagnostic): (Property, Option<Diagnostic>)) {
        self.tally.states += property.states.unwrap_or(0);
        self.tally.properties += 1;
        self.properties.push(property);
        self.diagnostics.extend(diagnostic);
    }
}

impl Session<'_> {
    /// The items given as options. Each is a source of its own, for findings to point into.
    pub(super) fn given_items(&self, report: &mut Report) -> Vec<Item> {
        report.shows_witnesses = self.options.verbose;
        let items = |text: &String| {
            let file = report.sources.add(Source::new(crate::source::OPTION, text));
            formula::items(&report.sources, file, false, &mut report.diagnostics)
        };
        self.options.properties.iter().flat_map(items).collect()
    }

    pub(super) fn check_norms(&mut self, source: Source) -> Report {
        let mut report = Report::new(source);
        let mut items = formula::items(&report.sources, FileId::MAIN, true, &mut report.diagnostics);
        items.extend(self.given_items(&mut report));
        if report.diagnostics.is_empty() && !items.is_empty() {
            match norms::read(&report.sources, &items.iter().collect_vec()) {
                Err(faults) => report.diagnostics = faults,
                Ok(model) => {
                    let findings = model.answer(
                        model.asked.first().map_or(items[0].span, |asked| asked.question.span),
                        self.solver.deadline,
                        &self.options.progress,
                    );
                    report.tally.properties = findings.properties.len();
                    report.tally.states = findings.properties.iter().find_map(|own| own.states).unwrap_or(0);
                    (report.properties, report.diagnostics) = (findings.properties, findings.diagnostics);
                }
            }
        }
        report.tidy();
        report
    }

    pub(super) fn check_python(&mut self, source: Source) -> Report {
        let mut report = Report::new(source);
        let given = self.given_items(&mut report);
        let (programs, faults) = python::read(&report.sources, &given.iter().collect_vec());
        report.diagnostics.extend(faults);
        for program in programs {
            let (properties, diagnostics) = program.check(&report.sources, &mut self.solver);
            (report.tally.blocks, report.tally.properties) =
                (report.tally.blocks + 1, report.tally.properties + properties.len());
            report.properties.extend(properties);
            report.diagnostics.extend(diagnostics);
        }
        report.tidy();
        report
    }

    pub(super) fn check_process_properties(&mut self, program: &Program, report: &mut Report) {
        let mut items = csp::properties(&report.sources, &mut report.diagnostics);
        items.extend(self.given_items(report));
        let (items, sources) = (items.iter().collect_vec(), report.sources.clone());
        for claim in claims(&items) {
            let Some(main) = program.main else {
                let found = Diagnostic::error(Code::UnknownProcess, claim.0, "this file has no main process");
                return report.diagnostics.push(found.here("so this is about nothing"));
            };
            let mut names = csp::Names::new(&sources, program, main);
            match question(&sources, &mut names, claim, &items, true) {
                Err(fault) => report.diagnostics.push(*fault),
                Ok(question) => {
                    report.record(match program.check_property(main, &question, &names.watched, &mut self.solver) {
                        Ok(judgement) => question.conclude(judgement),
                        Err(fault) => (question.property(Verdict::Undecided), Some(*fault)),
                    })
                }
            }
        }
    }

    /// `passers` are the roles that go on past a loop that may never end.
    pub(super) fn check_protocol_properties(&mut self, report: &mut Report, passers: &[(Span, RoleId)]) {
        let is_sound = report.verdict() != Verdict::Failed;
        let given = self.given_items(report);
        if given.is_empty() && !report.main().text.contains(scribble::PROPERTY_MARKER) {
            return;
        }
        let Ok((unbuilt, built)) = self.build(report.main().clone(), None) else { return };
        let (sources, written) = (
            report.sources.clone(),
            scribble::properties(&report.sources, &unbuilt.protocols, &mut report.diagnostics),
        );
        report.diagnostics.extend(
            unbuilt
                .diagnostics
                .into_iter()
                .filter(|found| found.code == Code::Limit && !(written.is_empty() && given.is_empty())),
        );
        let mut misfits = Vec::new();
        for prepared in &built {
            let protocol = prepared.protocol();
            let items = written
                .iter()
                .filter(|(_, owner)| *owner == Some(protocol.span))
                .map(|(item, _)| item)
                .chain(&given)
                .collect_vec();
            for claim in claims(&items) {
                let mut names = scribble::Names::new(protocol);
                match question(&sources, &mut names, claim, &items, true) {
                    Err(fault) => misfits.push((claim.0, *fault)),
                    Ok(question) if !is_sound => report.record((question.property(Verdict::Undecided), None)),
                    Ok(question) => {
                        let has_passers = passers.iter().any(|(span, _)| *span == protocol.span);
                        report.record(self.check_protocol_property(prepared, &question, &names, has_passers));
                    }
                }
            }
        }
        // An option is meant for those protocols that have its names.
        let is_answered = |span: Span| report.properties.iter().any(|own| own.span == span);
        let misfits =
            misfits.into_iter().filter(|(span, _)| !is_answered(*span)).unique_by(|(span, _)| *span).collect_vec();
        report.diagnostics.extend(misfits.into_iter().map(|(_, fault)| fault));
        let is_homeless = |(_, owner): &&(Item, Option<Span>)| {
            is_sound && built.iter().all(|prepared| Some(prepared.protocol().span) != *owner)
        };
        let homeless = written
            .iter()
            .filter(is_homeless)
            .map(|(item, _)| item)
            .chain(given.iter().filter(|_| is_sound && built.is_empty()));
        report.diagnostics.extend(homeless.map(|item| {
            let found =
                Diagnostic::error(Code::Unsupported, item.span, "this is about no protocol that is checked by itself");
            found.here("move it to a protocol that is not `aux`")
        }));
        report.tidy();
    }

    fn check_protocol_property(
        &mut self,
        prepared: &Prepared,
        question: &Question,
        names: &scribble::Names,
        has_passers: bool,
    ) -> (Property, Option<Diagnostic>) {
        let mut judge = || {
            let (graph, runs) = (prepared.merged_graph(&mut self.solver)?, prepared.graph_of_runs(&mut self.solver)?);
            let subject = Subject {
                protocol: prepared.protocol(),
                graph: &graph,
                runs: &runs,
                question,
                watched: &names.watched,
            };
            let judgement = subject.check(&mut self.solver)?;
            // Only a run that never waits in such a loop is sure to be a whole one.
            let mut formulas = question.formulas.clone();
            let refuting = formulas.not(question.root);
            let is_finite = formulas
                .linear(refuting)
                .is_some_and(|own| own.is_exact && formulas.is_shown_by_prefix(own.path, true));
            if has_passers && (judgement.truth != Truth::Fails || !is_finite) {
                return Err(Undecided::Because("some roles go on past a loop that may never end".into()));
            }
            Ok(judgement)
        };
        question.conclude(judge())
    }
}
