//! Proves or refutes Scribble protocols, CSP processes and their assertions.
//!
//! ```
//! use scribble_check::driver::{Options, Verdict, analyse};
//! use scribble_check::lang::Language;
//! use scribble_check::source::Source;
//!
//! let text = "global protocol Halve(role A, role B) {
//!     whole(x: Int) from A to B;
//!     @[2 * y = x] half(y: Int) from B to A;
//! }";
//! let report = analyse(Source::new("halve.scr", text), Language::Scribble, &Options::default());
//! assert_eq!(report.verdict(), Verdict::Failed);
//! assert_eq!(report.diagnostics[0].code.name(), "no-progress");
//! ```
//!
//! Data flows one way: [`lang`] turns text into a [`protocol`], whose checks put questions about
//! [`model`]s to [`verify`] and so to [`solve`]; the [`driver`] gathers their [`diagnostic`]s for
//! [`report`].

pub mod conformance;
pub mod diagnostic;
pub mod driver;
pub mod explore;
pub mod export;
pub mod lang;
pub mod limits;
pub mod logic;
pub mod model;
pub mod norms;
pub mod process;
pub mod program;
pub mod protocol;
pub mod report;
pub mod solve;
pub mod source;
pub mod states;
pub mod temporal;
pub mod testing;
pub mod trace;
pub mod verify;
