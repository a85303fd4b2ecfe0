//! The command line: arguments in, text and an exit status out.

mod arguments;
mod check;
mod inputs;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod memory;
mod progress;
mod testing;
mod trace;

use anstream::{AutoStream, ColorChoice};
use arguments::{Arguments, Command, ExportFormat, MachineFormat, Proving, Reading};
use clap::{CommandFactory, FromArgMatches};
use inputs::Input;
use scribble_check::diagnostic::Code;
use scribble_check::driver::{Options, Report, Session, Verdict, pool};
use scribble_check::export::{dot, listing, mermaid, smt2, smv, svg};
use scribble_check::report::{human, printable};
use scribble_check::source::Source;
use std::io::{ErrorKind, Write};
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Clean = 0,
    Fault = 1,
    Usage = 2,
    Undecided = 3,
}

impl Status {
    fn of(report: &Report) -> Status {
        match report.verdict() {
            _ if report.diagnostics.iter().any(|found| found.code == Code::Unreadable) => Status::Usage,
            Verdict::Failed => Status::Fault,
            Verdict::Undecided => Status::Undecided,
            Verdict::Proved | Verdict::Empty => Status::Clean,
        }
    }

    fn worst(self, other: Status) -> Status {
        let by_gravity = [Status::Usage, Status::Fault, Status::Undecided];
        by_gravity.into_iter().find(|&status| status == self || status == other).unwrap_or(Status::Clean)
    }
}

#[derive(Default)]
pub struct Output {
    /// A reader that has gone away is no failure, and the exit status still gives the verdict.
    failure: Option<std::io::Error>,
}

impl Output {
    fn has_colour(&self) -> bool {
        AutoStream::choice(&std::io::stdout()) != ColorChoice::Never
    }

    fn print(&mut self, text: &str) {
        progress::clear();
        let mut stream = std::io::stdout().lock();
        let written = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
        self.failure = self.failure.take().or(written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe));
    }

    fn complain(&mut self, text: &str) {
        anstream::stderr().write_all(text.as_bytes()).ok();
    }

    /// Says why a file gave no result.
    fn refuse(&mut self, report: &Report) -> Status {
        self.complain(&human::render(report, true));
        Status::of(report)
    }

    fn usage_error(&mut self, message: &str) -> Status {
        self.complain(&printable(&format!("error: {message}\n")));
        Status::Usage
    }
}

/// Lets the allocator get ready for a solver or a large file.
fn expect_work() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    memory::expect_work();
}

pub fn run() -> Status {
    scribble_check::solve::before_first_context(expect_work);
    let version = format!("{} (Z3 {})", env!("CARGO_PKG_VERSION"), scribble_check::solve::version());
    let matches = Arguments::command().version(&*version.leak()).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let mut output = Output::default();
    let status = match arguments.command {
        None => {
            let options = arguments.reading.options(&arguments.proving, arguments.check.verbose);
            let options = Options { properties: arguments.check.properties.clone(), ..options };
            check::run(&arguments.check, arguments.reading.language, options, &mut output)
        }
        Some(Command::Trace(trace)) => trace::run(&trace, &mut output),
        Some(Command::Conform(conform)) => check::conform(conform, &mut output),
        Some(Command::Monitor(monitor)) => testing::monitor(&monitor, &mut output),
        Some(Command::Test(test)) => testing::test(&test, &mut output),
        Some(Command::Project { file, protocol, role, to, reading }) => print_from(
            &file,
            &reading,
            reading.options(&Proving::default(), false),
            &mut output,
            move |session, source| {
                let (mut report, pictures) = session.pictures(source, protocol.as_deref(), role.as_deref())?;
                let text = match to {
                    _ if pictures.is_empty() || !report.diagnostics.is_empty() => None,
                    MachineFormat::Text => Some(listing::text(&pictures)),
                    MachineFormat::Json => Some(listing::json(&pictures)),
                    MachineFormat::Dot => Some(dot::machines(&pictures)),
                    MachineFormat::Mermaid => Some(mermaid::machines(&pictures)),
                    MachineFormat::Svg => svg::machines(&pictures)
                        .map_err(|exceeded| report.diagnostics.push(exceeded.at(Default::default())))
                        .ok(),
                };
                Ok(text.ok_or(report))
            },
        ),
        Some(Command::Export { file, to: ExportFormat::Smt2, reading, proving, .. }) => {
            print_from(&file, &reading, reading.options(&proving, false), &mut output, |session, source| {
                session.expect_scribble(&source)?;
                let (report, obligations) = session.obligations(source);
                Ok(obligations.map(|obligations| smt2::script(&report, &obligations)).ok_or(report))
            })
        }
        Some(Command::Export { file, to: ExportFormat::Smv, part, reading, proving }) => {
            print_from(&file, &reading, reading.options(&proving, false), &mut output, move |session, source| {
                Ok(session.module(source, part.as_deref())?.map(|module| smv::model(&module)))
            })
        }
    };
    match output.failure.take() {
        Some(error) => output.usage_error(&format!("cannot write the output: {error}")),
        None => status,
    }
}

/// What was made from a file, or the report on why nothing was; or else a usage error.
type Made<Product> = Result<Result<Product, Report>, String>;

/// Works on one file, within its time.
fn make_from<Product: Send + 'static>(
    input: Input,
    options: Options,
    make: impl Fn(&mut Session, Source) -> Made<Product> + Send + Sync + 'static,
) -> Made<Product> {
    let (path, timeout, mut made) = (input.path.clone(), options.timeout, Err(String::new()));
    let work = move |_, _: &dyn Fn(Made<Product>)| match input.read() {
        Ok((source, language)) => make(&mut Session::new(language, &options, false), source),
        Err(unreadable) => Ok(Err(*unreadable)),
    };
    let started = pool::run(1, timeout, work, |_, outcome| {
        made = outcome.unwrap_or_else(|lost| Ok(Err(Report::lost(path.clone(), lost))))
    });
    started.map_err(|error| format!("cannot start a thread: {error}")).and(made)
}

fn print_from(
    file: &Path,
    reading: &Reading,
    options: Options,
    output: &mut Output,
    make: impl Fn(&mut Session, Source) -> Made<String> + Send + Sync + 'static,
) -> Status {
    match make_from(Input::named(file, reading.language), options, make) {
        Ok(Ok(text)) => {
            output.print(&text);
            Status::Clean
        }
        Ok(Err(report)) if report.diagnostics.is_empty() => {
            output.usage_error(&format!("{} has no protocol", report.main().path.display()))
        }
        Ok(Err(report)) => output.refuse(&report),
        Err(message) => output.usage_error(&message),
    }
}
