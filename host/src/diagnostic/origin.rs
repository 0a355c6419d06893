//! Where a value was written.
//!
//! Every node of every object has an [`Origin`], so it is only two numbers. The names of the files
//! are interned in one table for the process. That table only grows, and decides no result.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

/// A file, or something else that has a name, and perhaps a line of it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// One more than an index into the table.
    source: u32,
    /// The highest bits are [`LONE_KEY`] and [`TEXT_BELOW`].
    line: u32,
}

const LONE_KEY: u32 = 1 << 31;
const TEXT_BELOW: u32 = 1 << 30;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Source {
    File(PathBuf),
    Named(String),
}

#[derive(Default)]
struct Table {
    sources: Vec<Source>,
    numbers: FxHashMap<Source, u32>,
    folder_names: Vec<(PathBuf, String)>,
}

fn table() -> MutexGuard<'static, Table> {
    static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Origin {
    pub const UNKNOWN: Self = Self { source: 0, line: 0 };

    pub fn file(path: &Path) -> Self {
        Self::of(Source::File(path.to_owned()))
    }

    /// Something other than a local file: a URL, a flag, a parameter.
    pub fn named(name: impl Into<String>) -> Self {
        Self::of(Source::Named(name.into()))
    }

    fn of(source: Source) -> Self {
        let Table { sources, numbers, .. } = &mut *table();
        let source = *numbers.entry(source).or_insert_with_key(|source| {
            sources.push(source.clone());
            sources.len() as u32
        });
        Self { source, line: 0 }
    }

    /// Lines count from 1.
    pub fn at_line(self, line: usize) -> Self {
        match self.source {
            0 => self,
            source => Self { source, line: line as u32 },
        }
    }

    pub fn line(self) -> Option<usize> {
        Some((self.line & !(LONE_KEY | TEXT_BELOW)) as usize).filter(|&line| line > 0)
    }

    /// Notes that a key was written here with no value, as `b` is in `{a: x,b}`. Such a key is often
    /// the rest of the value before it. The note is here because an origin survives every edit.
    pub fn with_lone_key(self) -> Self {
        match self.source {
            0 => self,
            source => Self { source, line: self.line | LONE_KEY },
        }
    }

    pub fn has_lone_key(self) -> bool {
        self.line & LONE_KEY != 0
    }

    /// A map's value has the line of its key. This notes that the value's text starts on a later
    /// line, `text`, as it does after `|`.
    pub fn with_text_at(self, text: Self) -> Self {
        let is_below = self.line().is_some() && text.line() > self.line();
        Self { line: self.line | if is_below { TEXT_BELOW } else { 0 }, ..self }
    }

    /// The line below a key, if the text of its value is there.
    pub fn text_below(self) -> Option<Self> {
        self.line().filter(|_| self.line & TEXT_BELOW != 0).map(|line| self.at_line(line + 1))
    }

    /// Whether both are in one file.
    pub fn is_beside(self, other: Self) -> bool {
        self.source == other.source
    }

    pub fn or(self, fallback: Self) -> Self {
        if self == Self::UNKNOWN { fallback } else { self }
    }

    pub fn path(self) -> Option<PathBuf> {
        match self.source()? {
            Source::File(path) => Some(path),
            Source::Named(_) => None,
        }
    }

    fn source(self) -> Option<Source> {
        table().sources.get(self.source.checked_sub(1)? as usize).cloned()
    }

    /// For carrying an origin through serde.
    pub fn to_bits(self) -> u64 {
        u64::from(self.source) << 32 | u64::from(self.line)
    }

    pub fn from_bits(bits: u64) -> Self {
        Self { source: (bits >> 32) as u32, line: bits as u32 }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.source() {
            Some(Source::File(path)) => f.write_str(&display_path(&path))?,
            Some(Source::Named(name)) => f.write_str(&name)?,
            None => f.write_str("(unknown)")?,
        }
        self.line().map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Shows the files below `folder` as `name//path`: a place in the cache means nothing to a user.
pub fn name_folder(folder: &Path, name: &str) {
    let named = (folder.to_owned(), name.to_owned());
    let folder_names = &mut table().folder_names;
    if !folder_names.contains(&named) {
        folder_names.push(named);
    }
}

/// A path as the user would type it.
pub fn display_path(path: &Path) -> String {
    for (folder, name) in &table().folder_names {
        if let Ok(inside) = path.strip_prefix(folder) {
            return format!("{name}//{}", inside.display());
        }
    }
    let current = std::env::current_dir().unwrap_or_default();
    match path.strip_prefix(current).or(path.strip_prefix(".")).unwrap_or(path) {
        short if short.as_os_str().is_empty() => ".".to_owned(),
        short => short.display().to_string(),
    }
}
