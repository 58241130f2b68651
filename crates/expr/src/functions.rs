//! The table of operators and functions.

use std::ops::RangeInclusive;

use zerobus_feeder_base::text::{closest, excerpt};

use super::arithmetic::{self, Operator, binary};
use super::compare::{self, EQUAL, GREATER, LESS, compare};
use super::node::{Built, Node, Refusal};
use super::types::Type;
use super::{conditional, math, strings, time};

type Build = fn(&[Node]) -> Built;

const ANY: usize = usize::MAX;

/// Names, the number of arguments, and what builds the operation. Only functions have names in lower case.
const TABLE: &[(&[&str], RangeInclusive<usize>, Build)] = &[
    (&["+"], 1..=2, |a| if let [a, b] = a { binary(Operator::Add, a, b) } else { arithmetic::signed(&a[0]) }),
    (&["-"], 1..=2, |a| match a {
        [a, b] => binary(Operator::Subtract, a, b),
        _ => arithmetic::negate(&a[0], false),
    }),
    (&["*"], 2..=2, |a| binary(Operator::Multiply, &a[0], &a[1])),
    (&["/"], 2..=2, |a| binary(Operator::Divide, &a[0], &a[1])),
    (&["%"], 2..=2, |a| binary(Operator::Remainder, &a[0], &a[1])),
    (&["="], 2..=2, |a| compare(EQUAL, &a[0], &a[1])),
    (&["<>"], 2..=2, |a| compare(LESS | GREATER, &a[0], &a[1])),
    (&["<"], 2..=2, |a| compare(LESS, &a[0], &a[1])),
    (&["<="], 2..=2, |a| compare(LESS | EQUAL, &a[0], &a[1])),
    (&[">"], 2..=2, |a| compare(GREATER, &a[0], &a[1])),
    (&[">="], 2..=2, |a| compare(GREATER | EQUAL, &a[0], &a[1])),
    (&["<=>"], 2..=2, |a| compare::same(&a[0], &a[1])),
    (&["AND"], 2..=2, |a| compare::connect(a, false)),
    (&["OR"], 2..=2, |a| compare::connect(a, true)),
    (&["NOT", "!"], 1..=1, |a| compare::not(&a[0])),
    (&["IN"], 2..=ANY, compare::among),
    (&["BETWEEN"], 3..=3, |a| compare::between(&a[0], &a[1], &a[2])),
    (&["IS NULL"], 1..=1, |a| Ok(compare::is_null(&a[0]))),
    (&["LIKE"], 3..=3, strings::like),
    (&["CASE WHEN"], 3..=ANY, conditional::case),
    (&["CASE"], 4..=ANY, conditional::case_of),
    (&["abs"], 1..=1, |a| arithmetic::negate(&a[0], true)),
    (&["ceil", "ceiling"], 1..=2, |a| math::round_towards(a, 1)),
    (&["coalesce"], 1..=ANY, conditional::coalesce),
    (&["concat", "||"], 1..=ANY, strings::concat),
    (&["cos"], 1..=1, |a| math::of_double(&a[0], libm::cos)),
    (&["date_format"], 2..=2, |a| time::date_format(&a[0], &a[1])),
    (&["date_trunc"], 2..=2, |a| time::date_trunc(&a[0], &a[1])),
    (&["dateadd", "date_add"], 2..=3, time::date_add),
    (&["dayofweek"], 1..=1, |a| time::day_of_week(&a[0])),
    (&["exp"], 1..=1, |a| math::of_double(&a[0], libm::exp)),
    (&["floor"], 1..=2, |a| math::round_towards(a, -1)),
    (&["greatest"], 2..=ANY, |a| conditional::extreme(a, GREATER)),
    (&["hour"], 1..=1, |a| time::hour(&a[0])),
    (&["if", "iff"], 3..=3, conditional::case),
    (&["least"], 2..=ANY, |a| conditional::extreme(a, LESS)),
    (&["length", "len", "char_length", "character_length"], 1..=1, |a| strings::length(&a[0])),
    (&["ln"], 1..=1, |a| math::ln(&a[0])),
    (&["lower", "lcase"], 1..=1, |a| {
        strings::change_case(&a[0], str::make_ascii_lowercase, str::to_lowercase)
    }),
    (&["lpad"], 2..=3, strings::lpad),
    (&["nvl", "ifnull"], 2..=2, conditional::coalesce),
    (&["pow", "power"], 2..=2, |a| math::pow(&a[0], &a[1])),
    (&["replace"], 2..=3, strings::replace),
    (&["round"], 1..=2, math::round),
    (&["sin"], 1..=1, |a| math::of_double(&a[0], libm::sin)),
    (&["size", "cardinality"], 1..=1, |a| strings::size(&a[0])),
    (&["sqrt"], 1..=1, |a| math::of_double(&a[0], f64::sqrt)),
    (&["substring", "substr"], 2..=3, strings::substring),
    (&["timestampadd"], 3..=3, time::timestamp_add),
    (&["to_date"], 1..=2, time::to_date),
    (&["unix_micros"], 1..=1, |a| time::since_epoch(&a[0], 1)),
    (&["unix_millis"], 1..=1, |a| time::since_epoch(&a[0], 1000)),
    (&["upper", "ucase"], 1..=1, |a| {
        strings::change_case(&a[0], str::make_ascii_uppercase, str::to_uppercase)
    }),
];

/// An operator or a function, with the right number of arguments.
pub struct Function {
    name: &'static str,
    build: Build,
}

impl Function {
    pub fn find(name: &str, arguments: usize) -> Result<Function, String> {
        let found = TABLE.iter().find_map(|(names, counts, build)| {
            names.iter().find(|known| **known == name).map(|name| (Function { name, build: *build }, counts))
        });
        let (function, counts) = found.ok_or_else(|| unknown(name))?;
        let wanted = match (*counts.start(), *counts.end()) {
            _ if counts.contains(&arguments) => return Ok(function),
            (1, 1) => "1 argument".to_owned(),
            (fewest, ANY) => format!("{fewest} or more arguments"),
            (fewest, most) if fewest == most => format!("{most} arguments"),
            (fewest, most) => format!("{fewest} or {most} arguments"),
        };
        Err(format!("`{name}` takes {wanted}, not {arguments}"))
    }

    pub fn call(&self, arguments: &[Node]) -> Result<Node, String> {
        (self.build)(arguments).map_err(|refusal| match refusal {
            Refusal::Other(message) => message,
            Refusal::Types => {
                let types: Vec<_> = arguments.iter().map(|node| node.data_type().to_string()).collect();
                let any = |test: fn(&Type) -> bool| arguments.iter().any(|node| test(node.data_type()));
                let advice = match self.name {
                    "+" | "-" if any(Type::is_time) => {
                        "move a time by an interval, such as n * INTERVAL 1 HOUR"
                    }
                    "+" if any(|one| *one == Type::String) => "join strings with ||",
                    _ => "CAST to a type that it takes",
                };
                format!("`{}` cannot take ({}); {advice}", self.name, excerpt(&types.join(", "), 200))
            }
        })
    }
}

pub fn function_names() -> impl Iterator<Item = &'static str> {
    let all = TABLE.iter().flat_map(|(names, ..)| names.iter().copied());
    all.filter(|name| name.starts_with(|first: char| first.is_ascii_lowercase()))
}

fn unknown(name: &str) -> String {
    let shown = excerpt(name, 60);
    if !name.starts_with(|first: char| first.is_lowercase()) {
        return format!(
            "`{shown}` is not supported; the operators are + - * / % || and comparisons, AND, OR and NOT"
        );
    }
    let hint =
        closest(name, function_names()).map(|near| format!(" (did you mean `{near}`?)")).unwrap_or_default();
    let listed: Vec<_> =
        function_names().filter(|name| TABLE.iter().any(|(names, ..)| names[0] == *name)).collect();
    format!("the function `{shown}` is not supported{hint}; use one of {}", listed.join(", "))
}
