//! Tries each proposed repair on the text, and keeps it only if the fault goes and no other comes.

use super::{Report, Session};
use crate::diagnostic::repair::original_offset;
use crate::diagnostic::{Code, Diagnostic, Edit, Label, Repair};
use crate::protocol::check::Settings;
use crate::source::{FileId, Source, Span};
use rustc_hash::FxHashSet;

/// A repair may uncover a fault with a repair of its own, and so on this many times.
const LONGEST_CHAIN: usize = 6;
const TRIALS_FOR_A_FAULT: usize = 12;
/// Bytes checked again for one file, so that trying repairs costs little more than the check.
const BYTES_TRIED: usize = 1 << 20;
const FEWEST_TRIALS: usize = 2;

/// What makes a finding the same before and after an edit.
type Identity = (Code, FileId, u32, String);

fn findings<'a>(report: &'a Report, edits: &'a [Edit]) -> impl Iterator<Item = (Identity, &'a Diagnostic)> {
    let serious = report.diagnostics.iter().filter(|found| found.stands_in_the_way());
    serious.map(move |found| {
        // Where a span ends is steadier than where it starts, before which text is often put.
        let last = found.span.end.saturating_sub(1);
        let place = if found.span.file == FileId::MAIN { original_offset(edits, last) } else { last };
        ((found.code, found.span.file, place, found.message.clone()), found)
    })
}

struct Trials<'a> {
    source: &'a Source,
    /// The findings that a repair may leave.
    others: FxHashSet<Identity>,
    /// Faults from here on were there before, unseen, if the check stopped at its most errors.
    unchecked_from: Option<u32>,
    left: usize,
}

impl Session<'_> {
    pub(super) fn keep_working_repairs(&mut self, report: &mut Report, proposed: Vec<Vec<Repair>>, is_cut_short: bool) {
        let mut budget = (BYTES_TRIED / (report.main().text.len() + 1)).max(FEWEST_TRIALS);
        let ends = findings(report, &[]).map(|((_, _, place, _), _)| place + 1);
        let unchecked_from = ends.max().filter(|_| is_cut_short);
        for (number, candidates) in proposed.into_iter().enumerate().filter(|(_, candidates)| !candidates.is_empty()) {
            let fault = &report.diagnostics[number];
            let others = findings(report, &[])
                .filter(|(_, found)| !std::ptr::eq(*found, fault))
                .map(|(identity, _)| identity)
                .collect();
            let allowed = budget.min(TRIALS_FOR_A_FAULT);
            let mut trials = Trials { source: report.main(), others, unchecked_from, left: allowed };
            let working =
                candidates.into_iter().find_map(|candidate| self.complete(candidate, &mut trials, LONGEST_CHAIN));
            budget -= allowed - trials.left;
            if let Some(repair) = working {
                report.diagnostics[number].help = Some(repair.describe(&report.sources));
                report.diagnostics[number].repairs.push(repair);
                if self.is_repairing {
                    return;
                }
            }
        }
        self.mention_inference(report);
    }

    /// The repair, with whatever more it takes to leave nothing new, if that can be found.
    fn complete(&mut self, repair: Repair, trials: &mut Trials, chain: usize) -> Option<Repair> {
        if trials.left == 0
            || self.solver.is_out_of_time()
            || repair.edits.iter().any(|edit| edit.span.file != FileId::MAIN)
        {
            return None;
        }
        trials.left -= 1;
        let edited = trials.source.edited(repair.apply(&trials.source.text));
        let (report, _) = self.check(edited, Settings { wants_notes: false, ..self.options.settings() });
        if self.solver.is_out_of_time() {
            return None;
        }
        let is_new = |identity: &Identity| {
            !trials.others.contains(identity) && trials.unchecked_from.is_none_or(|place| identity.2 < place)
        };
        let Some((_, new)) = findings(&report, &repair.edits).find(|(identity, _)| is_new(identity)) else {
            return Some(repair.clone());
        };
        let next = new.repairs.first().filter(|_| chain > 1)?;
        let back = |span: Span| Span {
            start: original_offset(&repair.edits, span.start),
            end: original_offset(&repair.edits, span.end),
            ..span
        };
        let mut longer = repair.clone();
        longer.edits.extend(next.edits.iter().map(|edit| Edit { span: back(edit.span), text: edit.text.clone() }));
        longer.steps.extend(next.steps.iter().map(|step| Label { span: back(step.span), text: step.text.clone() }));
        longer.narrows |= next.narrows;
        if next.edits.iter().any(|edit| {
            repair.edits.iter().any(|earlier| earlier.span == back(edit.span) && !edit.text.starts_with(" && "))
        }) {
            return None;
        }
        self.complete(longer, trials, chain - 1)
    }

    /// Says where `--infer-knowledge` would accept what is rejected without it.
    fn mention_inference(&mut self, report: &mut Report) {
        let is_unseen = |found: &Diagnostic| found.code == Code::UnknownVariable && found.labels.len() > 1;
        if self.options.infer_knowledge || !report.diagnostics.iter().any(is_unseen) || self.solver.is_out_of_time() {
            return;
        }
        let (inferred, _) = self.check(
            report.main().clone(),
            Settings { infer_knowledge: true, wants_notes: false, ..self.options.settings() },
        );
        if findings(&inferred, &[]).next().is_some() {
            return;
        }
        for found in report.diagnostics.iter_mut().filter(|found| is_unseen(found)) {
            found
                .help
                .get_or_insert_default()
                .push_str("; or check with `--infer-knowledge`, which proves that what it has seen is enough");
        }
    }
}
