//! Models of agents under norms, as in NorMC (Kaźmierczak, Pedersen and Ågotnes).
//!
//! [`check`] answers a formula over your own states:
//!
//! ```
//! use scribble_check::norms::{System, check};
//!
//! // Two agents each add one to a counter, or put it back to zero.
//! let moves = |&count: &u8| ["ann", "bob"].into_iter().flat_map(move |agent| [(agent, 3.min(count + 1)), (agent, 0)]);
//! let system = System::new(&["ann", "bob"], 0..=3, moves).proposition("full", |&count| count == 3);
//! let no_reset = |before: &u8, after: &u8| after < before || *after == 0;
//!
//! assert_eq!(check(&system, no_reset, "AF full")?, [&3]);
//! assert_eq!(check(&system, no_reset, "<{ann}> AF full")?, [&3]);
//! assert_eq!(check(&system, no_reset, "<size >= 2> AF full")?, [&0, &1, &2, &3]);
//! # Ok::<(), scribble_check::norms::Error>(())
//! ```

mod answer;
mod library;
pub(crate) mod model;
mod module;
mod picture;
mod space;
mod stepping;

pub use library::{Error, System, check};
