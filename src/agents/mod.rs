//! Models of agents under norms: their states, their steps and their answers.

mod answer;
pub mod model;
mod module;
mod picture;
mod space;
mod stepping;

pub use space::uncomputable;
