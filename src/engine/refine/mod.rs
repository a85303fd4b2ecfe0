//! Refinement checking of labelled transition systems, in the three standard models of CSP.
//!
//! Events, actions and states are numbers here. A front end does three things:
//!
//! 1. It explores each sequential part of a process into an [`Lts`].
//! 2. It joins those into a [`Network`], with a [`Rule`] for each way in which they move together.
//! 3. It calls [`check`] with a [`Claim`], and puts names to the numbers in the [`Verdict`].
//!
//! A [`Product`] steps through the states of a network, for other uses such as temporal logic.
//!
//! Successful termination is the event [`FINISH`]. Nothing follows it, and a state that can do it
//! may refuse every other event (Roscoe, "The Theory and Practice of Concurrency", 1997).

mod check;
mod checker;
mod hidden_cycles;
mod lts;
mod network;
mod normal_form;
mod pairwise;
mod product;
mod reduction;
mod refinement;
mod step_table;
mod stubborn;
#[cfg(test)]
mod tests;
mod walks;
pub mod wording;

pub use check::{Claim, Counterexample, Limits, Reduction, Verdict, Violation, check};
pub use lts::{Action, Lts, LtsState, Status};
pub use network::{Network, Rule};
pub use product::{DEADLOCKED, FAULTY, Product, STOPPED, UNEXPLORED};
pub use walks::find_nondeterminism;

/// A visible event. Networks that are compared must number their events alike.
pub type Event = u32;

/// Successful termination, ✓.
pub const FINISH: Event = 0;

/// What can be observed of a process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Model {
    /// The sequences of events that it can do.
    Traces,
    /// Also the sets of events that it can refuse in a stable state, one with no hidden step.
    Failures,
    /// Also the traces after which hidden steps can go on for ever. After one, anything is possible.
    Divergences,
}
