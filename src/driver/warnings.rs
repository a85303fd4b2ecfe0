//! Lets a comment allow a warning, and an option deny the others.

use super::Report;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::source::{FileId, Source, Span};

const ALLOW: &str = "scribble-check: allow ";
const COMMENT_OPENERS: [&str; 5] = ["//", "--", "#", "/*", "(*"];

/// Each name that a comment allows, with the line that it is about: its own if there is code on it, or else the next with some.
fn allowances(file: FileId, source: &Source) -> Vec<(Span, usize)> {
    let last_line = source.position(source.text.len() as u32).line;
    let is_comment = |line: usize| {
        COMMENT_OPENERS.iter().any(|opener| source.text[source.line_range(line)].trim_start().starts_with(opener))
    };
    let comments = source.text.match_indices(ALLOW).filter(|(at, _)| {
        COMMENT_OPENERS.iter().any(|opener| source.text[..*at].trim_end_matches([' ', '\t']).ends_with(opener))
    });
    let allowance = |(at, _): (usize, &str)| {
        let (start, line) = (at + ALLOW.len(), source.position(at as u32).line);
        let name =
            source.text[start..].split(|own: char| !own.is_alphanumeric() && own != '-').next().unwrap_or_default();
        (Span::new(file, start, start + name.len()), (line..=last_line).find(|&own| !is_comment(own)).unwrap_or(1))
    };
    comments.map(allowance).collect()
}

impl Report {
    /// What is undecided stays so: no comment makes a file proved.
    pub(super) fn weigh_warnings(&mut self, are_denied: bool) {
        let is_plain = |found: &Diagnostic| !found.is_error() && !found.code.leaves_undecided();
        for (name, line) in allowances(FileId::MAIN, self.main()) {
            let (sources, text) = (&self.sources, self.sources.text(name));
            let is_here = |found: &Diagnostic| found.span.file == name.file && sources.start(found.span).line == line;
            self.diagnostics.retain(|found| !(is_plain(found) && found.code.name() == text && is_here(found)));
            if Code::named(text).is_none() {
                let found = Diagnostic::warning(Code::LikelyTypo, name, format!("no warning is called `{text}`"))
                    .here("so this allows nothing");
                self.diagnostics.push(found.suggest(text, Code::ALL.iter().map(|code| code.name())));
            }
        }
        self.diagnostics
            .iter_mut()
            .filter(|found| are_denied && is_plain(found))
            .for_each(|found| found.severity = Severity::Error);
    }
}
