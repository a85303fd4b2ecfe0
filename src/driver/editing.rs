//! What an editor asks beside a check.

use super::Session;
use crate::protocol::check::Insight;
use crate::source::{Source, Span};

impl Session<'_> {
    /// About the variable that is written at this place of a Scribble file.
    pub fn insight(&mut self, source: Source, at: Span) -> Option<Insight> {
        let text = source.text[at.range()].to_owned();
        let (_, built) = self.build(source, None).ok()?;
        built.iter().find_map(|prepared| prepared.insight(at, &text, &mut self.solver))
    }
}
