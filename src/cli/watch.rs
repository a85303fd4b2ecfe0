//! `--watch`: checks again whenever something that was read changes.

use super::Output;
use crate::lang::Language;
use notify::{Event, EventKind, RecursiveMode, Watcher};
use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// An editor saves a file in several steps.
const QUIET: Duration = Duration::from_millis(50);

/// `check` gives the files that it read. Returns only if the output can no longer be written.
pub fn run(
    paths: &[PathBuf],
    output: &mut Output,
    mut check: impl FnMut(&mut Output) -> BTreeSet<PathBuf>,
) -> notify::Result<()> {
    let (sender, events) = std::sync::mpsc::channel::<notify::Result<Event>>();
    let (mut watcher, mut watched) = (notify::recommended_watcher(sender)?, BTreeSet::new());
    let folders: Vec<PathBuf> =
        paths.iter().filter(|path| path.is_dir()).filter_map(|path| path.canonicalize().ok()).collect();
    folders.iter().try_for_each(|folder| watcher.watch(folder, RecursiveMode::Recursive))?;
    // A file is often replaced and not rewritten, so it is its folder that is watched.
    let mut watch = |files: &BTreeSet<PathBuf>| {
        let around = files
            .iter()
            .filter_map(|file| file.parent())
            .filter(|own| own.is_dir() && !folders.iter().any(|folder| own.starts_with(folder)));
        around
            .filter(|own| watched.insert(own.to_path_buf()))
            .try_for_each(|own| watcher.watch(own, RecursiveMode::NonRecursive))
    };
    let whole = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    watch(&paths.iter().filter(|path| !path.is_dir()).filter_map(whole).collect())?;
    while !output.is_closed {
        if std::io::stdout().is_terminal() {
            output.print("\x1b[2J\x1b[H");
        }
        let files = check(output).iter().filter_map(whole).collect();
        watch(&files)?;
        output.complain("watching for changes; Ctrl-C stops\n");
        let matters = |path: &Path| files.contains(path) || Language::of_path(path).is_some();
        let is_change = |event: &Event| {
            !matches!(event.kind, EventKind::Access(_))
                && (event.need_rescan() || event.paths.iter().any(|path| matters(path)))
        };
        events.iter().find(|event| output.is_closed || event.as_ref().map_or(true, is_change));
        let until = std::time::Instant::now() + QUIET;
        while until
            .checked_duration_since(std::time::Instant::now())
            .is_some_and(|left| events.recv_timeout(left).is_ok())
        {}
    }
    Ok(())
}
