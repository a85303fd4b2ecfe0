//! What front ends hand to the checks and the exporters, free of any language.

pub mod abstraction;
pub mod machine;
pub mod picture;
pub mod system;
