//! Lays out rows in columns, as kubectl does.

use std::fmt;

use crate::text::printable;

/// The headings and the rows. With no rows it is empty.
pub struct Table<const COLUMNS: usize>(pub [&'static str; COLUMNS], pub Vec<[String; COLUMNS]>);

impl<const COLUMNS: usize> fmt::Display for Table<COLUMNS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(headings, rows) = self;
        let headings = headings.map(String::from);
        let all = || Some(&headings).filter(|_| !rows.is_empty()).into_iter().chain(rows);
        let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
            all().map(|row| row[column].chars().count()).max().unwrap_or(0)
        });
        all().try_for_each(|row| {
            let cells =
                row.iter().zip(widths).map(|(cell, width)| format!("{:width$}  ", printable(cell)));
            writeln!(f, "{}", String::from_iter(cells).trim_end())
        })
    }
}
