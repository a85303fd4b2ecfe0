//! Checks a recorded run against a protocol, line by line, in constant memory.

use super::follower::Follower;
use super::record::Record;
use super::shortcut::Shortcut;
use crate::diagnostic::{Code, Diagnostic};
use crate::limits::{Exceeded, LINE_BYTES};
use crate::source::Span;
use std::io::{self, BufRead, BufReader, Read};

/// Lines that may wait for their places before the exact stepper is asked whether they can have any.
const MOST_UNSETTLED: usize = 64;

pub enum Stop {
    /// With the line of the log.
    Fault(usize, Box<Diagnostic>),
    Unreadable(io::Error),
}

pub struct Monitor<'a> {
    pub follower: Follower<'a>,
    shortcut: Shortcut<'a>,
    is_on_shortcut: bool,
    /// The lines that the shortcut has not seen through yet.
    unsettled: Vec<(usize, String)>,
    pub messages: usize,
}

fn parsed(number: usize, line: &str) -> Result<Record<'_>, Stop> {
    serde_json::from_str(line).map_err(|error| {
        let reason = error.to_string().replace(" at line 1 column ", ", at column ");
        let found =
            Diagnostic::error(Code::Syntax, Span::default(), format!("this is not a message in JSON: {reason}"));
        Stop::Fault(
            number,
            Box::new(
                found.help(
                    r#"write one on each line, as {"from": "A", "to": "B", "label": "offer", "values": {"x": 7}}"#,
                ),
            ),
        )
    })
}

impl<'a> Monitor<'a> {
    pub fn new(follower: Follower<'a>) -> Monitor<'a> {
        let mut shortcut = Shortcut::new(&follower);
        let is_on_shortcut = shortcut.resume(&follower.stepper.positions).is_some();
        Monitor { follower, shortcut, is_on_shortcut, unsettled: Vec::new(), messages: 0 }
    }

    /// Afterwards the follower stands where the log ends.
    pub fn follow(&mut self, log: impl Read) -> Result<(), Stop> {
        let (mut log, mut bytes) = (BufReader::with_capacity(1 << 18, log), Vec::new());
        for number in 1.. {
            // Before waiting for more, nothing is left unjudged.
            if log.buffer().is_empty() && !self.unsettled.is_empty() {
                self.catch_up()?;
            }
            bytes.clear();
            if log.by_ref().take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes).map_err(Stop::Unreadable)? == 0 {
                break;
            }
            if let Err(stop) = self.line(number, &bytes) {
                return self.catch_up().and(Err(stop));
            }
        }
        self.catch_up()
    }

    fn line(&mut self, number: usize, bytes: &[u8]) -> Result<(), Stop> {
        let fault = |found| Stop::Fault(number, Box::new(found));
        Exceeded::unless_within(bytes.len(), LINE_BYTES, "bytes in a line")
            .map_err(|exceeded| fault(exceeded.at(Span::default())))?;
        let line = str::from_utf8(bytes)
            .map_err(|_| fault(Diagnostic::error(Code::Unreadable, Span::default(), "this line is not UTF-8")))?;
        let line = line.trim_start_matches('\u{feff}').trim_ascii();
        if line.is_empty() {
            return Ok(());
        }
        let record = parsed(number, line)?;
        self.messages += 1;
        if !self.is_on_shortcut {
            self.follower.take(&record).map_err(|fault| Stop::Fault(number, fault))?;
            self.is_on_shortcut = self.shortcut.resume(&self.follower.stepper.positions).is_some();
            return Ok(());
        }
        let is_settled = self.shortcut.take(&record, &self.follower);
        if is_settled == Some(true) {
            self.unsettled.clear();
            return Ok(());
        }
        self.unsettled.push((number, line.into()));
        if is_settled.is_none() || self.unsettled.len() > MOST_UNSETTLED { self.catch_up() } else { Ok(()) }
    }

    fn catch_up(&mut self) -> Result<(), Stop> {
        if std::mem::take(&mut self.is_on_shortcut) {
            self.follower.stepper.positions = vec![self.shortcut.rewind()];
        }
        for (number, line) in std::mem::take(&mut self.unsettled) {
            self.follower.take(&parsed(number, &line)?).map_err(|fault| Stop::Fault(number, fault))?;
        }
        self.is_on_shortcut = self.shortcut.resume(&self.follower.stepper.positions).is_some();
        Ok(())
    }
}
