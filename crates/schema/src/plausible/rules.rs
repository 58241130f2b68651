//! What the last words of a column's name suggest about its values. The first rule that applies counts.

/// A rule is the endings of the names that it applies to, and what those get. `^word` is a whole name.
pub type Rules<T> = &'static [(&'static str, T)];

/// Names in which `of` does not lead to something else.
pub const PHRASES: &str = "date_of_birth day_of_week day_of_year time_of_day as_of_date as_of_ts";
/// Last words that leave the meaning to those before.
pub const QUALIFIERS: &str = "usd eur gbp utc deg degrees";
/// Who a `name` is the name of, if it is a person's.
pub const PEOPLE: &str =
    "customer user person people employee member patient contact author driver passenger student";
/// What there are few of, each with many rows.
pub const THINGS: &str = "device machine sensor vehicle truck asset equipment meter station turbine robot pump gateway \
                          host server node site plant factory store warehouse tenant";
/// What there are more of, each with several rows.
pub const OTHER_OWNERS: &str = "account product merchant supplier vendor campaign company organization org";
/// What stays the same for one of those.
pub const FIXED_TRAITS: &str = "name type kind category model serial serial_number mac mac_address region";

pub const FORMATS: Rules<&str> = &[
    ("ipv6 ip_v6 ipv6_address", "ipv6"),
    ("ip ipv4 ip_v4 ip_address ip_addr ipaddress ipv4_address remote_addr src_addr dst_addr", "ipv4"),
    ("mac mac_address mac_addr", "mac"),
    ("email email_address mail", "email"),
    ("id uuid guid", "uuid"),
    ("url uri link referer referrer website", "url"),
    ("user_agent useragent ua", "user_agent"),
    ("city city_name", "city"),
    ("country country_name", "country"),
    ("country_code", "country_code"),
    ("first_name firstname given_name", "first_name"),
    ("last_name lastname family_name surname", "last_name"),
    ("full_name ^author ^display_name", "name"),
    ("phone phone_number telephone", "phone"),
    ("street street_address address_line1 address_line_1", "street"),
    ("zip zip_code zipcode postal_code postcode", "postal_code"),
    ("company company_name merchant_name supplier_name vendor_name manufacturer", "company"),
    ("product product_name", "product"),
    ("message msg description comment text title body note notes summary subject", "sentence"),
];
/// The last words of the columns that describe one person or place, longest first.
pub const TRAITS: &str = "first_name firstname given_name last_name lastname family_name surname full_name email_address \
                          email mail phone_number phone telephone city_name city country_name country_code country \
                          street_address street address_line1 address_line_1 zip_code zipcode zip postal_code postcode \
                          latitude lat longitude lon lng name";
pub const COORDINATES: Rules<&str> = &[("lat latitude", "latitude"), ("lon lng longitude", "longitude")];
pub const DIGITS: &str = "0123456789";
const HEX: &str = "0123456789abcdef";
/// A prefix, an alphabet, and how many of its characters follow.
pub const CODES: Rules<(&str, &str, usize)> = &[
    ("sha256 sha256_hash", ("", HEX, 64)),
    ("sha1 sha1_hash", ("", HEX, 40)),
    ("trace_id traceid md5 hash checksum", ("", HEX, 32)),
    ("span_id spanid", ("", HEX, 16)),
    ("^host hostname host_name ^server server_name ^node node_name", ("host-", DIGITS, 3)),
    ("device device_id device_name", ("device-", DIGITS, 4)),
    ("sensor sensor_id sensor_name", ("sensor-", DIGITS, 4)),
    ("user username ^login", ("user", DIGITS, 5)),
    ("sku", ("SKU-", DIGITS, 6)),
    ("serial serial_number", ("SN", DIGITS, 10)),
];
/// Downstream these are parsed, so they should be JSON.
const PAYLOADS: &str = r#"{"source":"web","value":17,"ok":true} {"source":"mobile","value":402,"ok":true} {"source":"device","value":985,"ok":false}"#;
pub const CHOICES: Rules<&str> = &[
    ("payload json", PAYLOADS),
    ("payment_method payment_type", "card wallet transfer cash"),
    ("^event event_type event_name ^action user_action", "view click search login purchase logout"),
    ("content_type mime_type", "application/json text/html text/plain image/png"),
    (
        "^path url_path request_path page_path http_path ^endpoint http_route",
        "/ /login /search /cart /api/orders /api/items",
    ),
    ("^status_code http_status_code response_status_code http_status", "200 201 304 404 500"),
    ("currency currency_code", "USD EUR GBP JPY"),
    ("language lang locale", "en de es fr ja"),
    ("^method http_method request_method", "GET POST PUT DELETE"),
    ("^level log_level level_name severity severity_text severity_level", "DEBUG INFO WARN ERROR"),
    ("^service service_name app_name application_name", "checkout cart search payments accounts"),
    ("status", "active pending done failed"),
    ("region", "us-east us-west eu-central ap-south"),
    ("env environment", "prod staging dev"),
    ("protocol proto", "TCP UDP ICMP"),
    ("os ^platform", "linux windows macos android ios"),
    ("version", "1.0.0 1.1.0 1.2.3 2.0.0"),
    ("type kind category", "alpha beta gamma delta"),
];
/// Columns whose comment may list their values.
pub const CATEGORIES: &str = "type kind category status state level severity priority method mode source tier channel \
                              action operation direction side quality protocol env environment region unit";
/// Units that settle a range, in a name or in a comment.
pub const UNITS: Rules<(i64, i64)> = &[
    ("celsius", (-10, 40)),
    ("fahrenheit", (14, 104)),
    ("kelvin", (263, 313)),
    ("percent percentage pct", (0, 100)),
    ("hpa mbar", (950, 1_050)),
    ("kmh kph", (0, 130)),
    ("mph", (0, 80)),
    ("knots", (0, 40)),
    ("dbm", (-110, -30)),
];
pub const RANGES: Rules<(i64, i64)> = &[
    ("lat latitude", (-90, 90)),
    ("lon lng longitude", (-180, 180)),
    ("temp temperature temp_c temperature_c", (-10, 40)),
    ("temp_f temperature_f", (14, 104)),
    ("humidity battery battery_level score speed", (0, 100)),
    ("heading ^bearing azimuth wind_direction", (0, 360)),
    ("price amount cost total fee revenue balance", (1, 500)),
    ("qty quantity", (1, 10)),
    ("rating stars priority severity status", (1, 5)),
    ("^pressure air_pressure barometric_pressure", (950, 1_050)),
    ("^age customer_age user_age patient_age", (18, 90)),
    ("port", (1, 65_535)),
    ("protocol proto protocol_number", (0, 255)),
    ("year", (2020, 2029)),
    ("month", (1, 12)),
    ("day_of_week weekday", (1, 7)),
    ("day_of_year", (1, 365)),
    ("^day", (1, 28)),
    ("hour", (0, 23)),
    ("minute", (0, 59)),
    ("count", (0, 100)),
];
pub const SPANS: &str = "latency duration elapsed";
pub const INSTANTS: &str =
    "ts timestamp datetime date_time epoch unix unixtime unix_time epoch_time at ^time";
/// What happens at an instant, so that `logged_time` and `start_ms` are no spans.
pub const EVENTS: &str = "event start started begin end ended finish finished create created creation update updated \
                          modified ingest ingested ingestion logged received sent observed recorded published opened \
                          closed completed arrival departure pickup dropoff trade transaction order purchase click log";
/// Words that tell two columns apart, of which the first holds less than the second.
pub const PAIRS: [(&str, &str); 9] = [
    ("start", "end stop finish"),
    ("started", "ended stopped finished completed"),
    ("begin", "end"),
    ("opened", "closed"),
    ("from", "to until"),
    ("first", "last"),
    ("departure", "arrival"),
    ("pickup", "dropoff"),
    ("min", "max"),
];

#[derive(Clone, Copy)]
pub struct Unit {
    pub format: &'static str,
    pub word: &'static str,
    /// What a latency or a duration in this unit gets.
    pub span: (i64, i64),
}

pub const SECONDS: Unit = Unit { format: "epoch_seconds", word: "seconds", span: (1, 600) };
pub const MILLIS: Unit = Unit { format: "epoch_millis", word: "milliseconds", span: (1, 2_000) };
pub const TIME_UNITS: Rules<Unit> = &[
    ("s sec secs seconds", SECONDS),
    ("ms msec millis millisecond milliseconds", MILLIS),
    (
        "us µs usec micros microsecond microseconds",
        Unit { format: "epoch_micros", word: "microseconds", span: (100, 2_000_000) },
    ),
    (
        "ns nano nanos nanosecond nanoseconds",
        Unit { format: "epoch_nanos", word: "nanoseconds", span: (100_000, 2_000_000_000) },
    ),
];
