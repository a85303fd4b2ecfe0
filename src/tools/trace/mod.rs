//! Stepping through a model one event at a time, by hand or from a log.

pub mod command;
mod cspm;
mod process;
mod protocol;

use crate::base::diagnostic::Diagnostic;
use crate::base::source::Sources;
use std::borrow::Cow;

pub enum Refusal {
    /// With the reason, where there is more to say than that it is not acceptable.
    Rejected(Option<String>),
    Fault(Box<Diagnostic>),
}

pub trait Traced {
    /// Takes an event, and gives it back with any values that it left out filled in.
    fn step<'text>(&mut self, event: &'text [u8]) -> Result<Cow<'text, [u8]>, Refusal>;
    /// Takes some acceptable event, if one is found.
    fn step_at_random(&mut self, random: &mut fastrand::Rng) -> Result<Option<String>, Refusal>;
    fn has_finished(&mut self) -> bool;
    fn alphabet(&self) -> Vec<String>;
    fn acceptable(&mut self) -> Vec<String>;
    /// A description of the current state.
    fn standing(&mut self, sources: &Sources) -> String;
    /// A description of what is traced, before any event.
    fn opening(&mut self, sources: &Sources) -> String {
        self.standing(sources)
    }
    /// What the events so far were not checked against, though they should have been.
    fn unchecked(&self) -> Vec<Diagnostic> {
        Vec::new()
    }
}
