//! How fast the rows are sent, and for how long.

use anyhow::Result;

use super::table::TableLookup;
use super::{Question, Wizard};
use crate::config::Key;
use crate::load::Rate;
use crate::prompt;
use crate::report::hourly_volume;
use crate::run::{FeedPlan, Sources};

const ENDLESS: &str = "endless";

impl Wizard<'_> {
    pub async fn ask_rate(&mut self) -> Result<Question> {
        if self.wants(Key::Eps) && !self.draft.settings.has(Key::Stages) {
            self.ask_rewritten(Key::Eps, "Rows a second", Some("10".into()), without_thousands_separators)
                .await?;
        }
        Ok(Question::Duration)
    }

    /// Shows what a billed run writes and costs, and asks for its end unless it has one.
    pub async fn ask_duration(&mut self) -> Result<Question> {
        let settings = self.draft.settings.clone();
        if settings.local || !self.asks_duration {
            return Ok(Question::Done);
        }
        self.show_run().await;
        if self.draft.ends_without_duration() || !self.wants(Key::Duration) {
            return Ok(Question::Done);
        }
        let with_answer = async |text: &str| {
            let mut settings = settings.clone();
            match text.eq_ignore_ascii_case(ENDLESS) {
                true => settings.clear(&[Key::Duration]),
                false => settings.set(Key::Duration, &without_thousands_separators(text))?,
            }
            Ok(settings)
        };
        let default = settings.texts(Key::Duration).pop().or(Some("1m".into()));
        self.draft.settings =
            self.text(&format!("For how long? Such as 30s, 2h or {ENDLESS}"), default, with_answer).await?;
        Ok(Question::Done)
    }

    async fn show_run(&self) {
        let Some(feed) = self.preview() else { return };
        let settings = &self.draft.settings;
        let rate = match (settings.eps, settings.texts(Key::Eps).concat()) {
            (Some(Rate::RowsPerSecond(_)), rate) => format!("at {rate} rows a second"),
            (Some(_), rate) => format!("at {rate}"),
            (None, _) => "in the given stages".to_owned(),
        };
        let table = settings.texts(Key::TableName).concat();
        prompt::remark(format_args!("This run writes to {table} over {}, {rate}.", feed.transport));
        let volume = self.estimate(&feed).await.map(|volume| volume + "; ");
        prompt::remark(volume.unwrap_or_default() + "Zerobus bills by volume.");
    }

    /// The volume and its price an hour, from a sample of the rows; `None` if they cannot be made.
    async fn estimate(&self, plan: &FeedPlan) -> Option<String> {
        let dataset = match (plan.dataset.if_known(), &self.facts.table) {
            (None, TableLookup::Found(columns)) => plan.dataset.fitted_to(Ok(columns.clone())).ok(),
            (known, _) => known,
        };
        // A sample would use up the rows on stdin.
        let feed = plan.open(&dataset.filter(|it| !it.reads_stdin())?, &mut Sources::new(None)).await.ok()?;
        let info = feed.describe(self.draft.settings.run_info());
        Some(hourly_volume(&info, info.row_bytes))
    }
}

/// `1000` for `1,000`. Any other comma stays, to be refused: in `1,5` it may be a decimal point.
fn without_thousands_separators(text: &str) -> String {
    let number = text.split(|character: char| !character.is_ascii_digit() && character != ',').next();
    let (number, rest) = text.split_at(number.unwrap_or_default().len());
    let mut groups = number.split(',');
    let is_grouped =
        groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
            && groups.all(|group| group.len() == 3);
    if is_grouped { number.replace(',', "") + rest } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commas_between_thousands_are_dropped() {
        for (typed, read) in [("1,000", "1000"), ("12,345,678.5", "12345678.5"), ("1,000 KB/s", "1000 KB/s")]
        {
            assert_eq!(without_thousands_separators(typed), read);
        }
        for typed in ["1,5", "0,500", "1000,000", ",100", "1,00k", "max", "é,000"] {
            assert_eq!(without_thousands_separators(typed), typed);
        }
    }
}
