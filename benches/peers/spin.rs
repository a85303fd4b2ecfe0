//! Builds SPIN's verifier ahead of time, so that only its search is timed.

use std::ffi::OsString;
use std::io;
use std::path::{self, Path, PathBuf};
use std::process::Command;

/// A breadth-first search of every state, with no memory limit and no bookkeeping for cycles.
const COMPILER_OPTIONS: [&str; 4] = ["-O2", "-DSAFETY", "-DBFS", "-DNOREDUCE"];

/// Leaves the verifier next to `model`, and gives its path.
pub fn build_verifier(spin: &Path, model: &Path) -> io::Result<PathBuf> {
    let folder = model.parent().ok_or(io::ErrorKind::InvalidInput)?;
    // SPIN writes into its working folder, from where a relative path to it would lead nowhere.
    run(Command::new(path::absolute(spin)?).arg("-a").arg(model).current_dir(folder))?;
    run(Command::new("cc").args(COMPILER_OPTIONS).args(["-o", "pan", "pan.c"]).current_dir(folder))?;
    Ok(folder.join("pan"))
}

/// Sizes the hash table to end at most half full: a smaller one costs time, and a larger one only memory.
pub fn search_arguments(states: usize) -> Vec<OsString> {
    vec![format!("-w{}", (2 * states).next_power_of_two().ilog2()).into()]
}

/// The verifier's status is 0 even if it stops early, so only its count shows that the search was complete.
pub fn completion_report(states: usize) -> String {
    format!(" {states} states, stored")
}

fn run(command: &mut Command) -> io::Result<()> {
    let failure = match command.output() {
        Ok(output) if output.status.success() => return Ok(()),
        // SPIN reports its errors on standard output.
        Ok(output) => {
            format!("{}\n{}", output.status, String::from_utf8_lossy(&[output.stdout, output.stderr].concat()))
        }
        Err(error) => error.to_string(),
    };
    Err(io::Error::other(format!("{command:?}: {failure}")))
}
