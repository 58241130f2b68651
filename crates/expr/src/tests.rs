use std::slice::from_ref;
use std::sync::Arc;

use arrow_array::builder::{Int32Builder, LargeStringBuilder, MapBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, Int32Array, LargeStringArray, ListArray, StructArray};
use arrow_schema::{DataType, Field};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::column::MAX_STRING_BYTES;
use super::functions::function_names;
use super::parse::{MAX_DEPTH, MAX_TEXT_BYTES};
use super::types::Type;
use super::{Expression, Input, cast, literals};

const ROWS: usize = 4;

/// Named inputs with nulls and extremes. Each is a slice of a longer array.
fn columns() -> Vec<(&'static str, ArrayRef)> {
    let typed = |name: &str, values: &str| {
        let texts: LargeStringArray =
            values.split('|').map(|text| Some(text).filter(|text| *text != "?")).collect();
        cast(&(Arc::new(texts) as ArrayRef), &literals::data_type(name).unwrap().to_arrow().unwrap())
    };
    let (quantity, name) = (typed("int", "9|3|?|-2147483648|0"), typed("string", "x|größe|a%|?|"));
    let fields =
        vec![Field::new("City", DataType::LargeUtf8, true), Field::new("zip", DataType::Int32, false)];
    let zip = typed("int", "1|2|3|4|5");
    let address = StructArray::new(fields.into(), vec![name.clone(), zip], quantity.nulls().cloned());
    let lists = [Some(vec![Some(0)]), Some(vec![Some(1), Some(2)]), None, Some(vec![None]), Some(vec![])];
    let mut labels = MapBuilder::new(None, LargeStringBuilder::new(), Int32Builder::new());
    for (row, key) in ["0", "1", "x", "3", "4"].into_iter().enumerate() {
        labels.keys().append_value(key);
        labels.values().append_value(row as i32);
        labels.append(row != 4).unwrap();
    }
    let nines = "9".repeat(38);
    let all: [(_, ArrayRef); _] = [
        ("quantity", quantity),
        ("name", name),
        ("price", typed("decimal(10,2)", "1|19.99|5|-99999999.99|?")),
        ("huge", typed("decimal(38,0)", &format!("1|{nines}|-{nines}|?|0"))),
        ("position", typed("long", "1|9223372036854775807|-9223372036854775808|-1|?")),
        ("interval", typed("byte", "1|127|-128|?|0")),
        ("ratio", typed("double", "1|NaN|-1.7976931348623157e308|?|5e-324")),
        ("a `b`", typed("float", "1|inf|0.1|-0|?")),
        ("ok", typed("boolean", "f|t|f|?|t")),
        ("bytes", typed("binary", "x|é|?||a")),
        ("date", typed("date", "2000|2024-02-29|5881580-07-11|-5877641-06-23|?")),
        (
            "time",
            typed("timestamp", "2000|?|294247-01-10 04:00:54.775807|-290308-12-21 19:59:05.224192|2024"),
        ),
        ("address", Arc::new(address)),
        ("tags", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
        ("labels", Arc::new(labels.finish())),
    ];
    all.into_iter().map(|(name, array)| (name, array.slice(1, ROWS))).collect()
}

fn inputs() -> Vec<ArrayRef> {
    columns().into_iter().map(|(_, array)| array).collect()
}

fn compile(text: &str) -> Result<Expression, String> {
    let columns = columns();
    Expression::compile(text, &mut |parts| {
        let skipped = usize::from(parts[0] == "orders" && parts.len() > 1);
        let index = columns.iter().position(|(name, _)| *name == parts[skipped]).ok_or("no such column")?;
        Ok(Input { index, data_type: columns[index].1.data_type().clone(), parts: skipped + 1 })
    })
}

fn spell(array: &ArrayRef) -> String {
    let texts = cast(array, &DataType::LargeUtf8);
    texts.as_string::<i64>().iter().map(|text| text.unwrap_or("NULL")).collect::<Vec<_>>().join("|")
}

fn run(text: &str) -> ArrayRef {
    compile(text).unwrap_or_else(|error| panic!("{text}: {error}")).evaluate(&inputs(), ROWS)
}

#[test]
fn types_and_values_are_those_of_spark() {
    for case in include_str!("spark_results.txt").lines().filter(|line| !line.starts_with('#')) {
        let (text, expected) = case.split_once(" => ").unwrap();
        let result = run(text);
        assert_eq!(
            format!("{} {}", Type::of(result.data_type()), spell(&result.slice(ROWS - 1, 1))),
            expected,
            "{text}"
        );
    }
}

#[test]
fn each_row_has_its_own_result() {
    for (text, expected) in [
        ("orders.price * quantity", "59.97|NULL|214748364778525163.52|NULL"),
        ("-quantity", "-3|NULL|NULL|0"),
        ("6 / quantity > 1", "true|NULL|false|NULL"),
        ("ok OR quantity < 0", "true|NULL|true|true"),
        ("CASE WHEN ok THEN name WHEN price > 0 THEN 'other' END", "größe|other|NULL|"),
        ("greatest(quantity, `interval`, -5)", "127|-5|-5|0"),
        ("'ab' LIKE name", "false|true|NULL|false"),
        ("orders.address.city", "größe|NULL|NULL|"),
        ("address.ZIP", "2|NULL|4|5"),
        ("if(ok, address, NULL).zip", "2|NULL|NULL|5"),
        ("size(tags) * 10 + size(labels)", "21|NULL|11|NULL"),
        ("address", "{größe, 2}|NULL|{null, 4}|{, 5}"),
        ("tags", "[1, 2]|NULL|[null]|[]"),
        ("labels", "{1 -> 1}|{x -> 2}|{3 -> 3}|NULL"),
        ("`a ``b```", "Infinity|0.1|-0.0|NULL"),
        ("interval - 1 + (position % 2)", "127|-129|NULL|NULL"),
        // Spark wraps, saturates or rounds in these.
        ("date + 1", "2024-03-01|NULL|-5877641-06-24|NULL"),
        ("position::timestamp", "NULL|NULL|1969-12-31 23:59:59|NULL"),
        ("-huge + huge", "0|0|NULL|0"),
    ] {
        assert_eq!(spell(&run(text)), expected, "{text}");
    }
}

#[test]
fn a_refusal_says_what_to_do() {
    for (text, expected) in [
        ("", "expected an expression, found the end"),
        ("price quantity", "expected an operator or the end, found quantity at character 7"),
        ("CASE WHEN ok THEN 1", "expected END"),
        ("(SELECT 1)", "not a SQL expression"),
        ("uper(name)", "(did you mean `upper`?); use one of abs, ceil, "),
        ("quantity & 1", "`&` is not supported"),
        ("tags[0]", "`tags[0]` is not supported"),
        ("lpad(name)", "`lpad` takes 2 or 3 arguments, not 1"),
        ("name + name", "`+` cannot take (STRING, STRING); join strings with ||"),
        ("time + 1", "move a time by an interval"),
        ("time + INTERVAL quantity DAY", "n * INTERVAL 1 DAY"),
        ("time + INTERVAL 1 MONTH 1 DAY", "keep years and months apart"),
        ("time - time", "the result is an interval"),
        ("if(quantity, 1, 2)", "must be BOOLEAN, not INT"),
        ("if(ok, date, 2)", "no type in common (DATE, INT)"),
        ("date::int", "DATE cannot be cast to INT"),
        ("price::decimal(39,2)", "1 to 38 digits"),
        ("128Y", "does not fit its type"),
        ("DATE '2023-02-29'", "is not a DATE"),
        ("round(price, quantity)", "must be a constant"),
        ("date_format(time, 'YYYY')", "`YYYY` is not supported"),
        ("date_trunc('days', time)", "must be YEAR, QUARTER"),
        ("address.citty", "no field `citty`; its fields are City, zip"),
        ("price.cents", "only a STRUCT has fields"),
    ] {
        let error = compile(text).unwrap_err();
        assert!(error.contains(expected), "{text}: {error}");
    }
    assert_eq!(compile("1 + nothing").unwrap_err(), "no such column");
}

#[test]
fn the_result_is_cast_to_the_type_of_its_column() {
    let (total, to) = (compile("price * 1.19").unwrap(), DataType::Decimal128(5, 1));
    let rounded = total.clone().cast_to(&to).unwrap();
    assert_ne!(rounded, total);
    assert_eq!(spell(&rounded.evaluate(&inputs(), ROWS)), "23.8|6.0|NULL|NULL");
    assert!(total.cast_to(&DataType::Date32).is_err());
    assert_eq!(cast(&run("price"), &DataType::Date32).null_count(), ROWS);
    assert_eq!(compile("NULL").unwrap().data_type(), &DataType::Null);
}

#[test]
fn a_nested_value_is_null_if_a_required_part_is() {
    let required = |name, data_type| Field::new(name, data_type, false);
    let pair = |first| DataType::Struct(vec![required("a", first), required("b", DataType::Float64)].into());
    for (text, to, expected) in [
        ("address", pair(DataType::LargeUtf8), "{größe, 2.0}|NULL|NULL|{, 5.0}"),
        ("tags", DataType::List(required("item", DataType::Float64).into()), "[1.0, 2.0]|NULL|NULL|[]"),
        (
            "labels",
            DataType::Map(required("entries", pair(DataType::Int8)).into(), false),
            "{1 -> 1.0}|NULL|{3 -> 3.0}|NULL",
        ),
    ] {
        let result = compile(text).unwrap().cast_to(&to).unwrap().evaluate(&inputs(), ROWS);
        assert_eq!((result.data_type(), spell(&result).as_str()), (&to, expected));
    }
    assert!(
        compile("address")
            .unwrap()
            .cast_to(&DataType::Struct(vec![required("a", DataType::Int8)].into()))
            .is_err()
    );
}

#[test]
fn no_shape_of_text_overflows_a_small_stack() {
    let check = || {
        for (before, core, after) in [
            ("", "price", "+1"),
            ("(", "price", ")"),
            ("abs(", "price", ")"),
            ("- ", "price", ""),
            ("!(", "ok", ")"),
            ("", "price", "::int"),
            ("CAST(", "price", " AS int)"),
            ("CASE WHEN ok THEN ", "price", " END"),
            ("substr(", "name", ",1)"),
            ("least(1,2,3,4,5,6,7,8,", "price", ")"),
            ("", "ok", " BETWEEN ok AND ok"),
        ] {
            let nested = |depth| before.repeat(depth) + core + &after.repeat(depth);
            let most = (MAX_TEXT_BYTES - 20) / (before.len() + after.len());
            assert_eq!(run(&nested(if before == "!(" { MAX_DEPTH / 2 } else { MAX_DEPTH })).len(), ROWS);
            assert!(
                compile(&nested(most)).unwrap_err().contains("more than 100 operations"),
                "{}",
                nested(1)
            );
            for broken in [format!("({}, 1)", nested(most)), before.repeat(MAX_DEPTH / 2) + "?"] {
                assert!(compile(&broken).is_err());
            }
        }
        for list in ["greatest(price", "coalesce(price", "price IN (5"] {
            assert_eq!(run(&format!("{list}{})", ",1".repeat(2000))).len(), ROWS);
        }
        assert!(compile(&"1".repeat(MAX_TEXT_BYTES + 1)).unwrap_err().contains("the limit is 4096"));
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_string_past_the_limit_is_null() {
    let full = format!("lpad(name, {MAX_STRING_BYTES}, 'x')");
    assert_eq!(spell(&run(&format!("length({full})"))), "NULL|65536|NULL|65536");
    for text in [
        format!("{full} || 'x'"),
        format!("replace({full}, 'x', {full})"),
        "lpad(name, 2147483647)".to_owned(),
    ] {
        assert_eq!(run(&text).null_count(), ROWS, "{text}");
    }
}

#[test]
fn a_batch_of_long_strings_is_run_in_parts_with_the_same_result() {
    let numbers: ArrayRef = Arc::new(Int32Array::from_iter_values(0..1201));
    let input = &mut |_: &[String]| Ok(Input { index: 0, data_type: DataType::Int32, parts: 1 });
    let expression = Expression::compile("substring(lpad('', 60000) || n, 60001)::int", input).unwrap();
    assert_eq!(&expression.evaluate(from_ref(&numbers), numbers.len()), &numbers);
}

/// Mostly well-formed expressions of any mix of types.
fn expression() -> impl Strategy<Value = String> {
    const CONSTANTS: &str = "NULL|true|0|-1|2|-400|2147483647|-9223372036854775808|0.5|1e308|1F|''|'é%'|'1e9999999999'|\
        0.00000000000000000000000000000000000001|'week'|'yyyy-MM-dd'|'EEEE yyyyyy SSSSSSSSS'|'2024-01-01 1:2:3+1'|MONTH|\
        INTERVAL 1 DAY|INTERVAL -9223372036854775808 MICROSECONDS|INTERVAL 2147483647 MONTHS|address.zip";
    let words = |list: &'static str| select(list.split('|').collect::<Vec<_>>());
    let names =
        columns().iter().map(|(name, _)| format!("`{}`", name.replace('`', "``"))).collect::<Vec<_>>();
    prop_oneof![select(names), words(CONSTANTS).prop_map(String::from)].prop_recursive(
        2,
        8,
        3,
        move |inner| {
            let types =
                "byte|long|float|double|decimal(38,38)|decimal(9,2)|string|binary|boolean|date|timestamp";
            prop_oneof![
                (inner.clone(), words("+|-|*|/|%|=|<|<=>|AND|OR|LIKE"), inner.clone())
                    .prop_map(|(a, op, b)| format!("({a} {op} {b})")),
                (inner.clone(), words(types)).prop_map(|(value, to)| format!("CAST({value} AS {to})")),
                (select(function_names().collect::<Vec<_>>()), prop::collection::vec(inner, 1..4))
                    .prop_map(|(name, arguments)| format!("{name}({})", arguments.join(", "))),
            ]
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_refused_in_one_line_or_runs_alike_in_any_batch(
        text in expression(),
        damage in prop::option::weighted(0.25, (any::<prop::sample::Index>(), "[ -~é\n\u{1b}]{1,3}")),
    ) {
        let mut text = text;
        if let Some((place, inserted)) = damage {
            text.insert_str(text.floor_char_boundary(place.index(text.len())), &inserted);
        }
        match compile(&text) {
            Err(error) => prop_assert!(!error.contains(char::is_control), "{error}"),
            Ok(expression) => {
                let inputs = inputs();
                let whole = expression.evaluate(&inputs, ROWS);
                prop_assert_eq!((whole.data_type(), whole.len()), (expression.data_type(), ROWS));
                for (start, rows) in [(0, 0), (0, 1), (1, 2), (3, 1)] {
                    let part: Vec<_> = inputs.iter().map(|input| input.slice(start, rows)).collect();
                    prop_assert_eq!(&expression.evaluate(&part, rows), &whole.slice(start, rows));
                }
            }
        }
    }
}
