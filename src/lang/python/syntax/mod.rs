//! Finds the scopes, blocks and specs of a Python file, which Ruff's parser reads.

pub mod blocks;
pub mod dataclasses;
pub mod recognition;
pub mod strings;
pub mod survey;
pub mod symbols;
pub mod tables;
pub mod validity;
