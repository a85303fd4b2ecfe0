//! The state machines of a file, in any language that has them.

use super::{Report, Session, specifications};
use crate::lang::Language;
use crate::model::picture::Picture;
use crate::source::Source;
use crate::states::Space;

impl Session<'_> {
    /// The report keeps what stands in the way. `Err` is a usage error.
    pub fn pictures(
        &mut self,
        source: Source,
        part: Option<&str>,
        role: Option<&str>,
    ) -> Result<(Report, Vec<Picture>), String> {
        if self.language != Language::Stl {
            return self.project(source, part, role);
        }
        let mut report = Report::new(source);
        let picture = specifications::read(&mut report).and_then(|whole| {
            let space = whole.has_one_graph().and_then(|()| Space::whole(&whole, self.solver.deadline));
            let title = format!("module {}", report.sources.text(whole.span));
            space
                .map(|space| space.picture(title))
                .map_err(|reason| report.diagnostics.push(reason.at(whole.span)))
                .ok()
        });
        report.diagnostics.retain(|found| found.is_error() || found.code.leaves_undecided());
        Ok((report, picture.into_iter().collect()))
    }
}
