//! The summary that a run leaves in the terminal.

use std::fmt;

use super::{Document, Report, RunSet};

impl fmt::Display for Document<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.status(), self.title())?;
        self.sheets().iter().try_for_each(|sheet| write!(formatter, "\n\n{}", sheet.to_text()))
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
