//! What an hour and a month would cost at a run's rate, as a table and as JSON.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Report;
use super::cost::{Cost, HOUR, MONTH};
use super::headline::Headline;
use super::table::Column::{Figures, Words};
use super::table::Table;
use crate::text::in_words;
use crate::units::show::{self, optional};

#[derive(Serialize)]
pub(super) struct Estimate {
    transport: String,
    eps: f64,
    hour: Amounts,
    month: Amounts,
    currency: Option<String>,
    price_assumed: bool,
    #[serde(skip)]
    second: Cost,
    #[serde(skip)]
    is_exactly_once: bool,
}

#[derive(Serialize)]
struct Amounts {
    gb: f64,
    dbu: f64,
    money: Option<f64>,
}

impl Estimate {
    /// `None` if no row was acknowledged.
    pub fn of(transport: &str, headline: Headline) -> Option<Self> {
        let second = headline.cost_of(1.0)?;
        let amounts = |seconds| {
            let Cost { bytes, dbus, price, .. } = second.times(seconds);
            Amounts { gb: bytes / 1e9, dbu: dbus, money: price.map(|price| dbus * price.amount) }
        };
        Some(Self {
            transport: transport.to_owned(),
            eps: headline.weekly_rate().or(headline.rate())?,
            hour: amounts(HOUR),
            month: amounts(MONTH),
            currency: second.price.as_ref().map(|price| price.currency.clone()),
            price_assumed: second.is_assumed,
            second,
            is_exactly_once: headline.run.workload.exactly_once,
        })
    }
}

pub(super) fn table(estimates: &[Estimate]) -> Table {
    let price = estimates.iter().find_map(|estimate| estimate.second.price.as_ref());
    let shown = if price.is_some() { 3 } else { 2 };
    let row = |estimate: &Estimate| {
        let cells = [MONTH, HOUR].map(|seconds| estimate.second.times(seconds)).map(|cost| {
            let money = optional(cost.money(), |money| money);
            [show::number(cost.bytes / 1e9), show::number(cost.dbus), money].into_iter().take(shown)
        });
        // A scenario's total lists all its tables' transports.
        let name = if estimate.transport.contains(',') { "all tables" } else { &estimate.transport };
        [name.to_owned(), show::number(estimate.eps)].into_iter().chain(cells.into_iter().flatten())
    };
    let headings = [["GB/month", "DBU/month", "Cost/month"], ["GB/h", "DBU/h", "Cost/h"]];
    let headings = headings.into_iter().flat_map(|period| period.into_iter().take(shown).map(Figures));
    let columns = [Words("Estimate"), Figures("Rows/s")].into_iter().chain(headings);

    let mut note = "These are estimates at list rates, for a month of 730 hours. ".to_owned();
    note += &match price {
        Some(price) if estimates.iter().all(|it| it.second.price.as_ref() == Some(price)) => {
            format!("A DBU is {}.", price.exact())
        }
        Some(_) => "The runs had different prices; give --dbu-price for one.".to_owned(),
        None => "Give --dbu-price to see money.".to_owned(),
    };
    let unpriced = estimates.iter().filter(|it| it.price_assumed).map(|it| match it.is_exactly_once {
        true => "exactly-once streams",
        false if it.transport.contains(',') => "some of the tables",
        false => &it.transport,
    });
    if let unpriced @ [_, ..] = &Vec::from_iter(BTreeSet::from_iter(unpriced))[..] {
        note +=
            &format!(" No list rate is published for {}, so the usual one is assumed.", in_words(unpriced));
    }
    Table::new("Estimated cost", columns, estimates.iter().map(row)).with_note(note)
}

/// Says what these runs themselves wrote.
pub(super) fn written(runs: &[&Report]) -> String {
    format!("In all, {} was written.", Cost::total(runs.iter().map(|run| run.cost(|table| table.bytes))))
}
