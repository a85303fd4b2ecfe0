//! Applies a file's repairs.

use super::{Report, Session};

use crate::source::Source;
use std::io::{self, Write};
use std::path::Path;

const MOST_REPAIRS: usize = 100;

#[derive(Clone, Debug)]
pub struct Applied {
    pub description: String,
    /// For a repair that forbids values which the protocol allowed: the change, as a unified diff.
    pub narrowing: Option<String>,
}

impl Session<'_> {
    /// Makes one repair at a time, each tried on the text that the last one left. The report is on the final text.
    pub fn repair(&mut self, source: Source, early: &dyn Fn(&Report)) -> (Report, Vec<Applied>) {
        self.is_repairing = true;
        let (mut report, mut applied) = (self.analyse(source, early), Vec::new());
        while let Some(repair) =
            report.diagnostics.iter().flat_map(|found| &found.repairs).next().filter(|_| applied.len() < MOST_REPAIRS)
        {
            let (old, name) = (report.main(), report.main().path.display().to_string());
            let new = old.edited(repair.apply(&old.text));
            let diff = || {
                similar::TextDiff::from_lines(&old.text, &new.text)
                    .unified_diff()
                    .context_radius(1)
                    .header(&name, &name)
                    .to_string()
            };
            applied
                .push(Applied { description: repair.describe(&report.sources), narrowing: repair.narrows.then(diff) });
            report = self.analyse(new, &|_| {});
        }
        (report, applied)
    }
}

/// Replaces a file's text in one step, so that an interruption leaves the old text or the new.
/// Follows links, keeps permissions, and refuses if the file no longer holds `old`.
pub fn replace(path: &Path, old: &str, new: &str) -> io::Result<()> {
    let path = std::fs::canonicalize(path)?;
    let metadata = std::fs::metadata(&path)?;
    if metadata.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    draft.write_all(new.as_bytes())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only a privileged user can give a file away, and only then is there an owner to keep.
        fchown(draft.as_file(), Some(metadata.uid()), Some(metadata.gid())).ok();
    }
    draft.as_file().set_permissions(metadata.permissions())?;
    draft.as_file().sync_all()?;
    if std::fs::read(&path)? != old.as_bytes() {
        return Err(io::Error::other("it changed during the check"));
    }
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}
