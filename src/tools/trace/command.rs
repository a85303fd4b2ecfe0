//! Makes a file ready to be stepped through.

use super::Traced;
use super::process::Stepper;
use super::protocol::Tracer;
use crate::base::report::Report;
use crate::base::source::{FileId, Source, Sources};
use crate::lang::csp::model::Program;
use crate::lang::{Language, Session, csp};
use crate::tools::follow::Follower;
use crate::tools::follow::prepare::{self, Followable};

/// Gives `follow` the file's protocol or main process, or else reports why it cannot.
/// The outer `Err` is a wrong name, or that the file has nothing to trace.
pub fn trace<R>(
    session: &mut Session,
    source: Source,
    protocol: Option<&str>,
    shows_states: bool,
    follow: impl FnOnce(&mut dyn Traced, &Sources) -> R,
) -> Result<Result<R, Report>, String> {
    let nothing = format!("{} has nothing to trace", source.path.display());
    if session.language.as_written(&source) == Language::Cspm {
        let mut sources = Sources::new(source);
        let program = match crate::lang::cspm::read(&mut sources, &session.options.include) {
            Ok(program) => program,
            Err(faults) => return Ok(Err(Report::of_findings(sources, faults))),
        };
        let main = program.main_process(protocol).ok_or("name one of the file's processes with `--protocol`")?;
        return Ok(match super::cspm::Stepper::new(&program, main, session.options.timeout) {
            Ok(mut stepper) => Ok(follow(&mut stepper, &sources)),
            Err(fault) => Err(Report::of_findings(sources, vec![*fault])),
        });
    }
    if session.language == Language::Csp {
        let sources = Sources::new(source);
        let program = match csp::read(&sources, FileId::MAIN) {
            Ok(program) => Program { keeps_calls: shows_states, ..program },
            Err(faults) => return Ok(Err(Report::of_findings(sources, faults))),
        };
        return Ok(match Stepper::new(&program, program.main.ok_or(nothing)?) {
            Ok(mut stepper) => Ok(follow(&mut stepper, &sources)),
            Err(fault) => Err(Report::of_findings(sources, vec![*fault])),
        });
    }
    if !matches!(session.language, Language::Scribble | Language::Nuscr) {
        return Err("`trace` takes a protocol or a process".into());
    }
    let (report, followable) = prepare::followable(session, source, protocol)?;
    let Some(Followable { prepared, claims, unevaluable }) = followable else { return Ok(Err(report)) };
    let protocol = prepared.protocol();
    let graph = prepared.graph_of_runs(&mut session.solver).map_err(|limit| Box::new(limit.at(protocol.span)));
    let followed = graph.and_then(|graph| {
        let follower = Follower::new(protocol, graph, &claims)?;
        let timeout = session.options.timeout;
        let mut tracer = Tracer::new(follower, &unevaluable, &report.sources, &mut session.solver, timeout);
        Ok(follow(&mut tracer, &report.sources))
    });
    Ok(followed.map_err(|fault| Report::of_findings(report.sources, vec![*fault])))
}
