//! The languages, each in a module of its own.

mod characters;
pub mod csp;
pub mod formula;
pub mod norms;
mod operators;
pub mod python;
pub mod scribble;

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// Scribble, as in `.scr` files
    #[value(alias = "scr")]
    Scribble,
    /// Scribble whose payload types need no declaration, as in `.nuscr` files
    Nuscr,
    /// CSP, as in `.csp` files
    Csp,
    /// A norm model, as in `.nmc` files
    #[value(alias = "nmc")]
    Norms,
    /// Python with pynuXmv's specs, as in `.py` files
    #[value(alias = "py")]
    Python,
}

impl Language {
    pub const EXTENSIONS: &[(&str, Language)] = &[
        ("scr", Language::Scribble),
        ("nuscr", Language::Nuscr),
        ("csp", Language::Csp),
        ("nmc", Language::Norms),
        ("py", Language::Python),
    ];

    pub fn of_path(path: &Path) -> Option<Language> {
        let extension = path.extension()?;
        let mut known = Language::EXTENSIONS.iter();
        known.find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|&(_, language)| language)
    }
}
