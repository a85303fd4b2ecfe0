//! The commands that check files and print what was found.

use super::arguments::{Check, Conform, Format};
use super::inputs::{Input, gather};
use super::{Output, Status, make_from};
use itertools::Itertools;
use scribble_check::diagnostic::counted;
use scribble_check::driver::fix::{Applied, replace};
use scribble_check::driver::{Options, Report, Session, Verdict, pool};
use scribble_check::lang::Language;
use scribble_check::report::{human, json, printable, short, summary};
use std::sync::Arc;

/// A file's report, and with `--fix` the text that it had and the repairs made to it since.
type Checked = (Report, Option<(String, Vec<Applied>)>);

fn check_one(input: &Input, options: &Options, fix: bool, shares_thread: bool, hand_in: &dyn Fn(Checked)) -> Checked {
    let (source, language) = match input.read() {
        Ok(read) => read,
        Err(unreadable) => return (*unreadable, None),
    };
    let mut session = Session::new(language, options, shares_thread);
    let early = |report: &Report| hand_in((report.clone(), None));
    if !fix {
        return (session.analyse(source, &early), None);
    }
    let original = source.text.clone();
    let (report, applied) = session.repair(source, &early);
    (report, Some((original, applied)).filter(|(_, applied)| !applied.is_empty()))
}

pub fn run(check: &Check, language: Option<Language>, options: Options, output: &mut Output) -> Status {
    if check.fix && check.paths.iter().any(|path| path.as_os_str() == "-") {
        return output.usage_error("`--fix` rewrites files, so it cannot take standard input");
    }
    let inputs = Arc::new(gather(&check.paths, language));
    let (count, fix, timeout, shared) = (inputs.len(), check.fix, options.timeout, inputs.clone());
    let mut printer = Printer::open(check.format, count == 1, output);
    let work = move |job: usize, hand_in: &dyn Fn(Checked)| check_one(&shared[job], &options, fix, count > 1, hand_in);
    let outcome = pool::run(count, timeout, work, |job, checked| {
        let (report, repairs) = checked.unwrap_or_else(|lost| (Report::lost(inputs[job].path.clone(), lost), None));
        match repairs {
            Some((original, applied)) => printer.repaired(&report, &original, &applied),
            None => printer.file(&report),
        }
    });
    printer.close();
    let status = printer.status;
    outcome.map_or_else(|error| output.usage_error(&format!("cannot start a thread: {error}")), |()| status)
}

pub fn conform(conform: Conform, output: &mut Output) -> Status {
    let Conform { file, process, role, protocol, format, reading, proving } = conform;
    let process = Input::named(&process, Some(Language::Csp));
    let check = move |session: &mut Session, source| match process.read() {
        Ok((process, _)) => session.conform(source, protocol.as_deref(), &role, process).map(Ok),
        Err(unreadable) => Ok(Err(*unreadable)),
    };
    match make_from(Input::named(&file, reading.language), reading.options(&proving, false), check) {
        Ok(Ok(report) | Err(report)) => print_report(&report, format, output),
        Err(message) => output.usage_error(&message),
    }
}

pub fn print_report(report: &Report, format: Format, output: &mut Output) -> Status {
    let mut printer = Printer::open(format, true, output);
    printer.file(report);
    printer.close();
    printer.status
}

struct Printer<'a> {
    format: Format,
    is_alone: bool,
    output: &'a mut Output,
    verdicts: Vec<Verdict>,
    status: Status,
}

impl<'a> Printer<'a> {
    fn open(format: Format, is_alone: bool, output: &'a mut Output) -> Printer<'a> {
        if format == Format::Json {
            output.print(json::OPENING);
        }
        Printer { format, is_alone, output, verdicts: Vec::new(), status: Status::Clean }
    }

    /// Writes the repaired text, here and not in the job, so that an overdue job never writes.
    fn repaired(&mut self, report: &Report, original: &str, applied: &[Applied]) {
        let source = report.main();
        if let Err(error) = replace(&source.path, original, &source.text) {
            let mut failure = Report::unreadable(source.path.clone(), "");
            failure.diagnostics[0].message = format!("cannot write the repairs to {}: {error}", source.path.display());
            return self.file(&failure);
        }
        for repair in applied {
            let diff = repair
                .narrowing
                .as_deref()
                .map(|diff| format!("this narrows what the protocol allows:\n{}", diff.replace('\r', "")));
            let text = printable(&format!(
                "{}: fixed: {}\n{}",
                source.path.display(),
                repair.description,
                diff.unwrap_or_default()
            ));
            if self.format == Format::Json { self.output.complain(&text) } else { self.output.print(&text) }
        }
        self.file(report);
    }

    fn file(&mut self, report: &Report) {
        let mut text = match self.format {
            Format::Json => format!("{}\n{}", if self.verdicts.is_empty() { "" } else { "," }, json::render(report)),
            Format::Human => human::render(report, self.output.has_colour()),
            Format::Short => short::render(report),
        };
        if self.format != Format::Json
            && (self.is_alone || (self.format == Format::Human && report.verdict() != Verdict::Proved))
        {
            text += &format!("{}\n{}", summary(report), if self.is_alone { "" } else { "\n" });
        }
        self.output.print(&text);
        self.verdicts.push(report.verdict());
        self.status = self.status.worst(Status::of(report));
    }

    fn close(&mut self) {
        if self.verdicts.is_empty() {
            self.output.complain("warning: found no file to check\n");
        }
        if self.format == Format::Json {
            self.output.print(&format!("\n{}\n", json::CLOSING));
        } else if self.verdicts.len() > 1 {
            let counts = self
                .verdicts
                .iter()
                .sorted()
                .dedup_with_count()
                .map(|(count, verdict)| format!("{count} {}", verdict.name()))
                .join(", ");
            self.output.print(&format!("{}: {counts}\n", counted(self.verdicts.len(), "file")));
        }
    }
}
