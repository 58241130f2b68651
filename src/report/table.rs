//! A table of figures that every format can draw, so that each figure is worded once.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Width, presets};

use crate::text::{printable, wrap};

const MIN_WRAPPED_WIDTH: u16 = 30;

pub(super) struct Table {
    pub title: &'static str,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
    /// A remark under it.
    pub note: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Column {
    Words(&'static str),
    /// Set to the right, so that digits line up.
    Figures(&'static str),
}

impl Column {
    pub fn heading(self) -> &'static str {
        let (Self::Words(heading) | Self::Figures(heading)) = self;
        heading
    }

    pub fn is_figures(self) -> bool {
        matches!(self, Self::Figures(_))
    }
}

impl Table {
    pub fn new(
        title: &'static str,
        columns: impl IntoIterator<Item = Column>,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
    ) -> Self {
        let rows =
            rows.into_iter().map(|row| row.into_iter().map(|cell| printable(&cell)).collect()).collect();
        Self { title, columns: columns.into_iter().collect(), rows, note: None }
    }

    pub fn with_note(self, note: String) -> Self {
        Self { note: Some(printable(&note)), ..self }
    }

    /// A label and a value on each row, under no headings.
    pub fn labelled(
        title: &'static str,
        rows: impl IntoIterator<Item = (impl Into<String>, String)>,
    ) -> Self {
        Self::new(title, [Column::Words(""); 2], rows.into_iter().map(|(label, value)| [label.into(), value]))
    }

    pub fn has_headings(&self) -> bool {
        self.columns.iter().any(|column| !column.heading().is_empty())
    }

    /// Aligned columns for a terminal or a log. Given a `width`, a last column of words wraps to fit it.
    pub fn to_text(&self, width: Option<u16>) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).add_rows(&self.rows);
        if self.has_headings() {
            table.set_header(self.columns.iter().map(|column| column.heading()));
        }
        for (drawn, column) in table.column_iter_mut().zip(&self.columns) {
            drawn.set_padding((2, 0));
            if column.is_figures() {
                drawn.set_cell_alignment(CellAlignment::Right);
            }
        }
        if let (Some(width), Some((Column::Words(_), others))) = (width, self.columns.split_last()) {
            let wrapped = ColumnConstraint::LowerBoundary(Width::Fixed(MIN_WRAPPED_WIDTH));
            table.set_constraints(others.iter().map(|_| ColumnConstraint::ContentWidth).chain([wrapped]));
            table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
        }
        let note = self.note.iter().map(|note| indented(note, width));
        Vec::from_iter([table.trim_fmt()].into_iter().chain(note)).join("\n")
    }
}

/// A paragraph that lines up with the tables, wrapped to a `width` if there is one.
pub(super) fn indented(text: &str, width: Option<u16>) -> String {
    let lines = wrap(text, width.map_or(usize::MAX, |width| usize::from(width.max(MIN_WRAPPED_WIDTH)) - 2));
    format!("  {}", lines.join("\n  "))
}
