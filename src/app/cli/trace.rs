//! `trace`: steps through a model, with events from standard input or drawn at random.

use super::arguments::{Proving, Trace};
use super::inputs::Input;
use super::{Output, Status, following};
use crate::app::pool::{no_thread, probe_stack};
use crate::base::report::Report;
use crate::base::source::Sources;
use crate::base::text::printable;
use crate::lang::{Options, Session};
use crate::tools::trace::{Refusal, Traced, command};
use std::io::{self, BufRead, BufWriter, ErrorKind, IsTerminal, Write};
use std::ops::ControlFlow;

/// An event longer than this is refused without waiting for its end.
const LONGEST_EVENT: usize = 1 << 20;

pub fn run(trace: &Trace, output: &mut Output) -> Status {
    let options =
        Options { infer_knowledge: trace.infer_knowledge, ..trace.reading.options(&Proving::default(), false) };
    let (source, language) = match Input::named(&trace.file, trace.reading.language).read(&options) {
        Ok(read) => read,
        Err(unreadable) => return output.refuse(&unreadable),
    };
    if let Err(error) = probe_stack() {
        return output.refuse(&no_thread(&source.path, &error));
    }
    let traced = following(&source.path.clone(), || {
        let follow = |stepper: &mut dyn Traced, sources: &Sources| follow(trace, stepper, sources, output);
        let session = &mut Session::new(language, &options, false);
        command::trace(session, source, trace.protocol.as_deref(), !trace.hide_process, follow)
    });
    match traced.unwrap_or_else(|report| Ok(Err(*report))) {
        Ok(Ok(status)) => status,
        Ok(Err(report)) => output.refuse(&report),
        Err(message) => output.usage_error(&message),
    }
}

/// Why a trace ended before its input did.
enum Ending {
    Finished,
    Refused(String, Refusal),
    Failed(io::Error),
}

fn follow(trace: &Trace, stepper: &mut dyn Traced, sources: &Sources, output: &mut Output) -> Status {
    let mut tracer = Tracer {
        trace,
        sources,
        stepper,
        printed: BufWriter::new(io::stdout().lock()),
        is_interactive: io::stdin().is_terminal(),
    };
    let ending = tracer.run().break_value().unwrap_or(Ending::Finished);
    let unchecked = if trace.list_alphabet { Vec::new() } else { tracer.stepper.unchecked() };
    let is_ok = matches!(ending, Ending::Finished) && !trace.list_alphabet && unchecked.is_empty();
    let closing = if is_ok { "OK\n" } else { "" };
    let flushed = tracer.printed.write_all(closing.as_bytes()).and_then(|()| tracer.printed.flush());
    match flushed.map_or_else(Ending::Failed, |()| ending) {
        Ending::Finished if unchecked.is_empty() => Status::Clean,
        Ending::Finished => output.refuse(&Report::of_findings(sources.clone(), unchecked)),
        Ending::Failed(error) if error.kind() == ErrorKind::BrokenPipe => Status::Undecided,
        Ending::Failed(error) => output.usage_error(&error.to_string()),
        Ending::Refused(_, Refusal::Fault(fault)) => output.refuse(&Report::of_findings(sources.clone(), vec![*fault])),
        Ending::Refused(event, Refusal::Rejected(reason)) => {
            let reason = reason.map(|reason| reason + "\n").unwrap_or_default();
            output.complain(&printable(&format!("cannot accept {event}\n{reason}")));
            Status::Fault
        }
    }
}

struct Tracer<'a> {
    trace: &'a Trace,
    sources: &'a Sources,
    stepper: &'a mut dyn Traced,
    printed: BufWriter<io::StdoutLock<'static>>,
    /// Whether a person types the events.
    is_interactive: bool,
}

fn ends_in_escape(text: &[u8]) -> bool {
    text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

fn or_fail<T>(result: io::Result<T>) -> ControlFlow<Ending, T> {
    result.map_or_else(|error| ControlFlow::Break(Ending::Failed(error)), ControlFlow::Continue)
}

impl Tracer<'_> {
    fn line(&mut self, heading: &str, text: &str) -> ControlFlow<Ending> {
        or_fail(writeln!(self.printed, "{heading}{}", printable(text)))
    }

    fn describe(&mut self, is_first: bool) -> ControlFlow<Ending> {
        if !self.trace.hide_process {
            let process =
                if is_first { self.stepper.opening(self.sources) } else { self.stepper.standing(self.sources) };
            self.line(if is_first { "Tracing: " } else { "Process: " }, &process)?;
        }
        if is_first && !self.trace.hide_alphabet {
            self.line("Alphabet: ", &format!("{{{}}}", self.stepper.alphabet().join(", ")))?;
        }
        if !self.trace.hide_acceptable {
            let events = self.stepper.acceptable().join(", ");
            self.line("Acceptable: ", &format!("{{{events}}}"))?;
        }
        // Piped events after the end must still be refused; a person is not kept waiting.
        if self.is_interactive && self.stepper.has_finished() {
            ControlFlow::Break(Ending::Finished)
        } else {
            ControlFlow::Continue(())
        }
    }

    #[inline]
    fn take(&mut self, event: &[u8]) -> ControlFlow<Ending> {
        match self.stepper.step(event) {
            Ok(whole) => self.accepted(&whole),
            Err(refusal) => ControlFlow::Break(Ending::Refused(String::from_utf8_lossy(event).into(), refusal)),
        }
    }

    #[inline]
    fn accepted(&mut self, event: &[u8]) -> ControlFlow<Ending> {
        if self.trace.echo {
            self.line("", &String::from_utf8_lossy(event))?;
        }
        self.describe(false)
    }

    fn run(&mut self) -> ControlFlow<Ending> {
        if self.trace.list_alphabet {
            return self.stepper.alphabet().iter().try_for_each(|event| self.line("", event));
        }
        self.describe(true)?;
        let Some(count) = self.trace.random else { return self.read_events() };
        let mut random = self.trace.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        for _ in 0..count {
            match self.stepper.step_at_random(&mut random) {
                Ok(Some(event)) => self.accepted(event.as_bytes())?,
                Ok(None) => break,
                Err(refusal) => return ControlFlow::Break(Ending::Refused(String::new(), refusal)),
            }
        }
        ControlFlow::Continue(())
    }

    /// Events are separated by white space, except within a string or brackets.
    fn read_events(&mut self) -> ControlFlow<Ending> {
        let mut input = io::BufReader::with_capacity(1 << 16, io::stdin().lock());
        let mut event = Vec::new();
        let mut is_first = true;
        let mut is_quoted = false;
        let mut is_bracketed = false;
        loop {
            // Reading may block, and whoever writes the events may be waiting for the output so far.
            or_fail(self.printed.flush())?;
            let bytes = or_fail(input.fill_buf())?;
            let length = bytes.len();
            if length == 0 || event.len() > LONGEST_EVENT {
                return if event.is_empty() { ControlFlow::Continue(()) } else { self.take(&event) };
            }
            let byte_order_mark = if std::mem::take(&mut is_first) { "\u{feff}".as_bytes() } else { &[] };
            for &byte in bytes.strip_prefix(byte_order_mark).unwrap_or(bytes) {
                match byte {
                    b'"' if !(is_bracketed && ends_in_escape(&event)) => is_quoted = !is_quoted,
                    b'(' | b')' if !is_quoted => is_bracketed = byte == b'(',
                    b'\n' => {
                        is_quoted = false;
                        is_bracketed = false;
                    }
                    _ => {}
                }
                if is_quoted || is_bracketed || !byte.is_ascii_whitespace() {
                    event.push(byte);
                } else if !event.is_empty() {
                    self.take(&event)?;
                    event.clear();
                }
            }
            input.consume(length);
        }
    }
}
