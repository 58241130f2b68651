//! What the last words of a column's name suggest about its values. The first rule that applies counts.

/// A rule is the endings of the names that it applies to, and what those get.
pub type Rules<T> = &'static [(&'static str, T)];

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
    ("full_name customer_name user_name contact_name display_name author", "name"),
    ("message msg description comment text title body note notes summary subject", "sentence"),
];
const DIGITS: &str = "0123456789";
const HEX: &str = "0123456789abcdef";
/// A prefix, an alphabet, and how many of its characters follow.
pub const CODES: Rules<(&str, &str, usize)> = &[
    ("trace_id traceid md5 hash checksum", ("", HEX, 32)),
    ("span_id spanid", ("", HEX, 16)),
    ("sha256", ("", HEX, 64)),
    ("phone phone_number telephone", ("+1-202-555-01", DIGITS, 2)),
    ("zip zip_code zipcode postal_code postcode", ("", DIGITS, 5)),
    ("host hostname host_name server server_name node node_name", ("host-", DIGITS, 3)),
    ("device device_id device_name", ("device-", DIGITS, 4)),
    ("sensor sensor_id sensor_name", ("sensor-", DIGITS, 4)),
    ("user username login", ("user", DIGITS, 5)),
    ("sku", ("SKU-", DIGITS, 6)),
    ("serial serial_number", ("SN", DIGITS, 10)),
];
/// Downstream these are parsed, so they should be JSON.
const PAYLOADS: &str = r#"{"source":"web","value":17,"ok":true} {"source":"mobile","value":402,"ok":true} {"source":"device","value":985,"ok":false}"#;
pub const CHOICES: Rules<&str> = &[
    ("payload json", PAYLOADS),
    ("first_name firstname given_name", "Aisha Anders Carlos Chloe Elena Kenji Kofi Mei Noah Priya"),
    (
        "last_name lastname family_name surname",
        "Ahmed Costa Dubois Garcia Kim Meyer Novak Okafor Patel Smith",
    ),
    ("payment_method payment_type", "card wallet transfer cash"),
    ("event event_type event_name action", "view click search login purchase logout"),
    ("content_type mime_type", "application/json text/html text/plain image/png"),
    ("path endpoint route", "/ /login /search /cart /api/orders /api/items"),
    ("status_code http_status", "200 201 304 404 500"),
    ("country_code", "US DE IN JP BR GB FR AU"),
    ("currency currency_code", "USD EUR GBP JPY"),
    ("language lang locale", "en de es fr ja"),
    ("method", "GET POST PUT DELETE"),
    ("level severity", "DEBUG INFO WARN ERROR"),
    ("status", "active pending done failed"),
    ("region", "us-east us-west eu-central ap-south"),
    ("env environment", "prod staging dev"),
    ("protocol proto", "TCP UDP ICMP"),
    ("os platform", "linux windows macos android ios"),
    ("version", "1.0.0 1.1.0 1.2.3 2.0.0"),
    ("type kind category", "alpha beta gamma delta"),
];
pub const RANGES: Rules<(i64, i64)> = &[
    ("lat latitude", (-90, 90)),
    ("lon lng longitude", (-180, 180)),
    ("temp temperature temp_c temperature_c celsius", (-10, 40)),
    ("pct percent percentage humidity battery battery_level score speed", (0, 100)),
    ("price amount cost total fee revenue balance", (1, 500)),
    ("qty quantity", (1, 10)),
    ("rating stars priority severity status", (1, 5)),
    ("pressure", (950, 1_050)),
    ("age", (18, 90)),
    ("port", (1, 65_535)),
    ("year", (2020, 2029)),
    ("month", (1, 12)),
    ("day", (1, 28)),
    ("hour", (0, 23)),
    ("minute", (0, 59)),
    ("count", (0, 100)),
    ("latency duration elapsed ms millis", (1, 2_000)),
];
pub const INSTANTS: &str = "ts timestamp datetime date_time epoch unix at event_time start_time end_time create_time created_time \
                        update_time updated_time ingest_time ingestion_time";
pub const TIME_UNITS: Rules<&str> = &[
    ("s sec secs seconds", "epoch_seconds"),
    ("ms millis milliseconds", "epoch_millis"),
    ("us micros microseconds", "epoch_micros"),
    ("ns nano nanos nanoseconds", "epoch_nanos"),
];
