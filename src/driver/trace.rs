//! Makes a file ready to be stepped through.

use super::scribble::only;
use super::{Report, Session};
use crate::lang::{Language, csp};
use crate::process::stepper::Stepper;
use crate::source::{FileId, Source, Sources};
use crate::trace::Traced;
use crate::trace::protocol::Tracer;

impl Session<'_> {
    /// Gives `follow` the file's protocol or main process, or else reports why it cannot.
    /// The outer `Err` is a wrong name, or that the file has nothing to trace.
    pub fn trace<R>(
        &mut self,
        source: Source,
        protocol: Option<&str>,
        follow: impl FnOnce(&mut dyn Traced, &Sources) -> R,
    ) -> Result<Result<R, Report>, String> {
        let nothing = format!("{} has nothing to trace", source.path.display());
        if matches!(self.language, Language::Norms | Language::Python) {
            return Err("`trace` takes a protocol or a process".into());
        } else if self.language == Language::Csp {
            let sources = Sources::new(source);
            let followed = match csp::read(&sources, FileId::MAIN) {
                Ok(program) => Stepper::new(&program, program.main.ok_or(nothing)?)
                    .map(|mut stepper| follow(&mut stepper, &sources))
                    .map_err(|fault| vec![*fault]),
                Err(faults) => Err(faults),
            };
            return Ok(followed.map_err(|faults| Report::of_findings(sources, faults)));
        }
        let (report, built) = self.build(source, protocol)?;
        if !report.diagnostics.is_empty() {
            return Ok(Err(report));
        }
        let (prepared, sources) = (only(built, "--protocol")?.ok_or(nothing)?, report.sources);
        let followed = prepared.graph_of_runs(&mut self.solver).and_then(|graph| {
            let mut tracer =
                Tracer::new(prepared.protocol(), &graph, &sources, &mut self.solver, self.options.timeout)?;
            Ok(follow(&mut tracer, &sources))
        });
        Ok(followed.map_err(|exceeded| Report::of_findings(sources, vec![exceeded.at(prepared.protocol().span)])))
    }
}
