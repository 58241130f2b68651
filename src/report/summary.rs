//! The summary that a run leaves in the terminal.

use std::fmt;

use super::{Document, Report, RunSet};

/// A width, as in `{document:80}`, is that of the terminal.
impl fmt::Display for Document<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.status(), self.title())?;
        let width = formatter.width().and_then(|width| u16::try_from(width).ok()).filter(|&width| width > 0);
        self.tables().iter().try_for_each(|table| write!(formatter, "\n\n{}", table.to_text(width)))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Document::from(self).fmt(formatter)
    }
}

impl fmt::Display for RunSet {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Document::from(self).fmt(formatter)
    }
}
