//! Each option of a schema gives the values that it promises.

use std::collections::HashSet;
use std::net::{Ipv4Addr, Ipv6Addr};

use serde_json::{Value, json};

use super::{NOW, batch, column, drawn, number, schema};

fn texts(options: Value) -> Vec<String> {
    drawn(options, 2_000).iter().map(|text| text.as_str().unwrap().to_owned()).collect()
}

fn distinct(values: &[Value]) -> usize {
    values.iter().collect::<HashSet<_>>().len()
}

#[test]
fn a_length_counts_characters_and_leaves_out_the_prefix() {
    for alphabet in ["xyz", "xé漢😀"] {
        let texts = texts(
            json!({"type": "string", "prefix": "é-", "min_length": 0, "max_length": 50, "alphabet": alphabet}),
        );
        let rests = texts.iter().map(|text| text.strip_prefix("é-").unwrap());
        assert_eq!(
            rests.clone().map(|rest| rest.chars().count()).collect::<HashSet<_>>(),
            (0..=50).collect()
        );
        assert_eq!(rests.flat_map(str::chars).collect::<HashSet<_>>(), alphabet.chars().collect());
    }
}

#[test]
fn each_format_is_well_formed() {
    fn is_hex_groups(text: &str, separator: char, lengths: &[usize]) -> bool {
        let is_hex = |character: char| character == separator || matches!(character, '0'..='9' | 'a'..='f');
        text.chars().all(is_hex) && text.split(separator).map(str::len).eq(lengths.iter().copied())
    }
    let check = |format: &str, is_well_formed: fn(&str) -> bool| {
        let texts = texts(json!({"type": "string", "format": format}));
        assert_eq!(texts.iter().find(|text| !is_well_formed(text)), None, "{format}");
        assert!(texts.iter().collect::<HashSet<_>>().len() > 30, "{format} hardly varies");
    };
    check("uuid", |text| {
        is_hex_groups(text, '-', &[8, 4, 4, 4, 12]) && &text[14..15] == "4" && "89ab".contains(&text[19..20])
    });
    check("ipv4", |text| text.parse().is_ok_and(|ip: Ipv4Addr| !ip.is_loopback() && !ip.is_multicast()));
    check("ipv6", |text| text.parse().is_ok_and(|ip: Ipv6Addr| ip.segments()[0] >> 13 == 1));
    check("mac", |text| is_hex_groups(text, ':', &[2; 6]));
    check("email", |text| text.contains("@example.") && text == text.to_lowercase() && !text.contains(' '));
    check("url", |text| url::Url::parse(text).is_ok_and(|url| url.as_str() == text));
    check("user_agent", |text| text.starts_with("Mozilla/5.0 ("));
    check("sentence", |text| text.starts_with(char::is_uppercase) && text.ends_with('.'));
    check("name", |text| text.split(' ').filter(|part| part.starts_with(char::is_uppercase)).count() == 2);
    for place in ["city", "country"] {
        check(place, |text| text.starts_with(char::is_uppercase) && text.ends_with(char::is_lowercase));
    }
}

#[test]
fn strings_fit_their_column() {
    let sentences = texts(json!({"type": "varchar(12)", "prefix": "é ", "format": "sentence"}));
    assert!(sentences.iter().all(|text| text.chars().count() == 12));
    let countries = texts(json!({"type": "char(2)", "format": "country"}));
    assert!(countries.iter().all(|code| code.len() == 2 && *code == code.to_uppercase()));
    let counted = drawn(json!({"type": "varchar(4)", "prefix": "é", "sequence": {"start": 999}}), 3);
    assert_eq!(counted, ["é999", "é000", "é001"]);
}

#[test]
fn a_sequence_counts_rows_and_wraps_at_the_end_of_its_type() {
    assert_eq!(drawn(json!({"type": "byte", "sequence": {"start": 120, "step": 5}}), 3), [120, 125, -126]);
    let padded =
        json!({"type": "string", "prefix": "n", "length": 3, "sequence": {"start": 1000, "step": -995}});
    assert_eq!(drawn(padded, 3), ["n1000", "n005", "n-990"]);
}

#[test]
fn floats_keep_to_both_their_places_and_their_bounds() {
    let values = |min, max| drawn(json!({"type": "double", "min": min, "max": max, "precision": 1}), 500);
    let tenths: HashSet<String> = values(-0.16, 0.26).iter().map(Value::to_string).collect();
    assert_eq!(tenths, ["-0.1", "0.0", "0.1", "0.2"].map(String::from).into());
    assert!(values(0.11, 0.12).iter().all(|value| (0.11..=0.12).contains(&number(value))));
}

#[test]
fn maps_with_small_decimal_keys_each_find_them_all() {
    let key = json!({"type": "decimal(2,0)", "min": -3, "max": 6});
    for map in drawn(json!({"type": "map", "length": 10, "key": key, "value": "int"}), 20) {
        assert_eq!(map.as_object().unwrap().len(), 10, "{map}");
    }
}

#[test]
fn decimals_have_all_their_places() {
    for value in ["0.00", "-0.05", "123456789012345678901234567890123456.70", "-100000000000000000000.00"] {
        assert_eq!(drawn(json!({"type": "decimal(38,2)", "min": value, "max": value}), 1), [value]);
    }
    let tiny = format!("0.{}1", "0".repeat(37));
    assert_eq!(drawn(json!({"type": "decimal(38,38)", "min": tiny, "max": tiny}), 1), [tiny]);
}

#[test]
fn times_count_in_their_unit() {
    for (format, expected) in
        [("epoch_seconds", NOW / 1_000_000), ("epoch_millis", NOW / 1_000), ("epoch_micros", NOW)]
    {
        assert_eq!(drawn(json!({"type": "long", "format": format}), 1), [expected]);
    }
    let days = drawn(json!({"type": "date", "offset_days": -20454, "range_days": 1}), 100);
    assert_eq!(days.into_iter().collect::<HashSet<_>>(), [json!(-1), json!(0), json!(1)].into());
}

#[test]
fn an_entity_keeps_its_values_at_any_depth() {
    let rows = batch(
        &schema(json!([
            {"name": "id", "type": "int", "sequence": {"start": 1}, "per_entity": true},
            {"name": "owner", "type": "struct", "per_entity": true, "fields": [{"name": "id", "type": "string"}]},
            {"name": "parts", "type": "array", "length": 2, "element": {"type": "string", "per_entity": true}},
        ])),
        7,
        70,
    );
    assert_eq!(column(&rows, "id")[..9], [1, 2, 3, 4, 5, 6, 7, 1, 2]);
    for name in ["owner", "parts"] {
        let values = column(&rows, name);
        assert_eq!((&values[7..], distinct(&values)), (&values[..63], 7));
    }
    assert!(column(&rows, "parts").iter().all(|parts| parts[0] != parts[1]));
}

#[test]
fn each_entity_drifts_smoothly_and_on_its_own() {
    let values =
        drawn(json!({"type": "double", "min": 0, "max": 100, "drift": {"period_seconds": 700}}), 14_000);
    let curve = |entity| values.iter().skip(entity).step_by(7).map(number).collect::<Vec<_>>();
    let (first, second) = (curve(0), curve(1));
    // Seven seconds are a fiftieth of a leg, and easing is at most 1.5 times as steep as a straight line.
    assert!(first.windows(2).all(|pair| (pair[0] - pair[1]).abs() <= 3.0));
    assert!(first.iter().any(|&level| level < 20.0) && first.iter().any(|&level| level > 80.0));
    assert!(first.iter().zip(second).any(|(first, second)| (first - second).abs() > 50.0));
}

#[test]
fn cases_follow_the_choice_in_the_same_row() {
    let cases =
        json!({"column": "state", "when": {"hot": {"min": 90, "max": 99}, "off": {"null_probability": 1}}});
    let rows = batch(
        &schema(json!([
            {"name": "state", "type": "string", "choices": ["ok", "hot", "off"], "weights": [3, 1, 1],
             "nullable": true, "null_probability": 0.2},
            {"name": "level", "type": "int", "min": 10, "max": 19, "nullable": true, "cases": cases},
        ])),
        7,
        1_000,
    );
    let (states, levels) = (column(&rows, "state"), column(&rows, "level"));
    let tens = states
        .iter()
        .zip(&levels)
        .map(|(state, level)| (state.as_str(), level.as_i64().map(|level| level / 10)));
    let expected = [(None, Some(1)), (Some("ok"), Some(1)), (Some("hot"), Some(9)), (Some("off"), None)];
    assert_eq!(tens.collect::<HashSet<_>>(), expected.into());
}

#[test]
fn a_map_is_as_long_as_asked_unless_its_keys_run_out() {
    for (key, asked, expected) in [
        (json!({"type": "string"}), 300, 300),
        (json!({"type": "int", "min": 1, "max": 40}), 40, 40),
        (json!({"type": "string", "length": 1, "alphabet": "abc"}), 100_000, 3),
        (json!({"type": "string", "choices": ["a", "b", "a"]}), 3, 2),
        (json!({"type": "string", "choices": ["a", "b", "c", "d"], "weights": [1, 2, 1, 0]}), 4, 3),
    ] {
        let maps = drawn(json!({"type": "map", "length": asked, "key": key, "value": {"type": "int"}}), 20);
        assert!(maps.iter().all(|map| map.as_object().unwrap().len() == expected), "{key}");
    }
}
