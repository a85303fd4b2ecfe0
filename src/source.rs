//! Source files and places in them.

use crate::limits::FILE_BYTES;
use std::cell::OnceCell;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A file's number among the [`Sources`] of one check. The checked file comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

impl FileId {
    pub const MAIN: FileId = FileId(0);
}

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const NOWHERE: Span = Span { file: FileId::MAIN, start: 0, end: 0 };

    pub fn new(file: FileId, start: usize, end: usize) -> Span {
        let (start, end) = (start as u32, end as u32);
        Span { file, start, end }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Span {
        let (start, end) = (self.start.min(other.start), self.end.max(other.end));
        Span { start, end, ..self }
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }

    /// The empty span just before this one.
    pub fn before(self) -> Span {
        Span { end: self.start, ..self }
    }

    /// The empty span just after this one.
    pub fn after(self) -> Span {
        Span { start: self.end, ..self }
    }
}

/// A line and a column, both counted in characters from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
    line_starts: OnceCell<Vec<usize>>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Source {
        let (path, text) = (path.into(), text.into());
        Source { path, text, line_starts: OnceCell::new() }
    }

    /// Reads a UTF-8 file. The error is a reason, worded for the user.
    pub fn read(path: &Path) -> Result<Source, String> {
        Source::read_from(path, std::fs::File::open(path).map_err(|error| error.to_string())?)
    }

    /// Stops one byte past the size limit, so that a check can refuse the text without all of it being read.
    pub fn read_from(path: &Path, reader: impl Read) -> Result<Source, String> {
        let mut bytes = Vec::new();
        reader.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        if bytes.len() > FILE_BYTES {
            bytes.fill(b' ');
        }
        String::from_utf8(bytes).map(|text| Source::new(path, text)).map_err(|error| {
            let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
            format!("line {line} is not UTF-8; save the file as UTF-8")
        })
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let mark = self.text.len() - self.text.trim_start_matches('\u{feff}').len();
            let breaks = self.text.match_indices(['\n', '\r']).map(|(at, _)| at);
            let breaks = breaks.filter(|&at| !self.text[at..].starts_with("\r\n"));
            std::iter::once(mark).chain(breaks.map(|at| at + 1)).collect()
        })
    }

    pub fn position(&self, offset: u32) -> Position {
        let starts = self.line_starts();
        let offset = (offset as usize).max(starts[0]);
        let line = starts.partition_point(|&start| start <= offset);
        let column = self.text[starts[line - 1]..offset].chars().count() + 1;
        Position { line, column }
    }

    /// The bytes of a line, without its line break.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let starts = self.line_starts();
        let start = starts[line - 1];
        let end = starts.get(line).copied().unwrap_or(self.text.len());
        start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len()
    }
}

/// The checked file and those it imports.
#[derive(Clone, Debug)]
pub struct Sources {
    files: Vec<Source>,
}

impl Sources {
    pub fn new(main: Source) -> Sources {
        Sources { files: vec![main] }
    }

    pub fn add(&mut self, source: Source) -> FileId {
        self.files.push(source);
        FileId(self.files.len() as u32 - 1)
    }

    pub fn file(&self, file: FileId) -> &Source {
        &self.files[file.0 as usize]
    }

    pub fn path(&self, file: FileId) -> &Path {
        &self.file(file).path
    }

    pub fn text(&self, span: Span) -> &str {
        &self.file(span.file).text[span.range()]
    }

    pub fn start(&self, span: Span) -> Position {
        self.file(span.file).position(span.start)
    }

    pub fn end(&self, span: Span) -> Position {
        self.file(span.file).position(span.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_and_skip_the_byte_order_mark() {
        let source = Source::new("a.scr", "\u{feff}é x\r\n\ty\rz");
        let at = |needle| source.position(source.text.find(needle).unwrap() as u32);
        assert_eq!(at('x'), Position { line: 1, column: 3 });
        assert_eq!(at('y'), Position { line: 2, column: 2 });
        assert_eq!(at('z'), Position { line: 3, column: 1 });
        assert_eq!(&source.text[source.line_range(1)], "é x");
    }
}
