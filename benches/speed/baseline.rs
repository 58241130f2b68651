//! The yardstick: the client that one would write by hand for the sample table alone, with a compiled struct,
//! serde, prost and rand, on the official SDK and the system's allocator.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Float32Array, Float64Array, Int32Array, Int64Array,
    LargeBinaryArray, LargeStringArray, RecordBatch, TimestampMicrosecondArray,
};
use databricks_zerobus_ingest_sdk::{ArrowCompression, EncodedRecord, StreamBuilder, ZerobusSdk};
use futures::{StreamExt, TryStreamExt, stream};
use prost::Message;
use rand::distr::Alphanumeric;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use serde::{Serialize, Serializer};
use zerobus_feeder::databricks::{Credentials, Scope};
use zerobus_feeder::emulator::{CLIENT_ID, CLIENT_SECRET, WORKSPACE_ID};
use zerobus_feeder::encode::{ArrowEncoder, ProtoEncoder};
use zerobus_feeder::net::Network;
use zerobus_feeder::schema::Schema;

use crate::process::TABLE;

/// Followed by a transport, the rows of a request, the seconds and a URL. It prints the rows that were acked.
pub const COMMAND: &str = "be-the-baseline";
const ROWS_IN_FLIGHT: usize = 16_000;
const MICROS_PER_DAY: i64 = 86_400_000_000;

#[derive(Message, Serialize)]
struct Reading {
    #[prost(string, tag = "1")]
    event_id: String,
    #[prost(string, tag = "2")]
    device_name: String,
    #[prost(string, tag = "3")]
    region: String,
    #[prost(double, required, tag = "4")]
    temperature_c: f64,
    #[prost(int32, required, tag = "5")]
    humidity_pct: i32,
    #[prost(float, required, tag = "6")]
    pressure_hpa: f32,
    #[prost(int64, required, tag = "7")]
    reading_count: i64,
    #[prost(bool, required, tag = "8")]
    is_active: bool,
    #[prost(int64, required, tag = "9")]
    event_time: i64,
    #[prost(int32, required, tag = "10")]
    event_date: i32,
    #[prost(bytes = "vec", optional, tag = "11")]
    #[serde(serialize_with = "base64", skip_serializing_if = "Option::is_none")]
    payload: Option<Vec<u8>>,
}

fn base64<S: Serializer>(bytes: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&base64_simd::STANDARD.encode_to_string(bytes.as_deref().unwrap_or_default()))
}

impl Reading {
    fn random(random: &mut SmallRng) -> Self {
        let now = chrono::Utc::now().timestamp_micros();
        let device =
            ["sensor-alpha", "sensor-beta", "sensor-gamma", "sensor-delta"][random.random_range(0..4)];
        let region = ["us-west", "us-east", "eu-central", "ap-south"][random.random_range(0..4)];
        Self {
            event_id: "evt-"
                .chars()
                .chain(random.sample_iter(Alphanumeric).take(24).map(char::from))
                .collect(),
            device_name: device.to_owned(),
            region: region.to_owned(),
            temperature_c: f64::from(random.random_range(-2000..=4500)) / 100.0,
            humidity_pct: random.random_range(0..=100),
            pressure_hpa: f32::from(random.random_range(9500..=10_500_u16)) / 10.0,
            reading_count: random.random_range(0..=10_000_000_000),
            is_active: random.random_bool(0.9),
            event_time: now + random.random_range(-500_000..=500_000),
            event_date: (now / MICROS_PER_DAY) as i32 + random.random_range(-1..=1),
            payload: random.random_ratio(9, 10).then(|| Vec::from(random.random::<[u8; 16]>())),
        }
    }
}

fn columns(rows: &[Reading]) -> Vec<ArrayRef> {
    let texts =
        |field: fn(&Reading) -> &str| Arc::new(LargeStringArray::from_iter_values(rows.iter().map(field)));
    let times = TimestampMicrosecondArray::from_iter_values(rows.iter().map(|row| row.event_time));
    vec![
        texts(|row| &row.event_id),
        texts(|row| &row.device_name),
        texts(|row| &row.region),
        Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| row.temperature_c))),
        Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.humidity_pct))),
        Arc::new(Float32Array::from_iter_values(rows.iter().map(|row| row.pressure_hpa))),
        Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.reading_count))),
        Arc::new(BooleanArray::from_iter(rows.iter().map(|row| Some(row.is_active)))),
        Arc::new(times.with_timezone("UTC")),
        Arc::new(Date32Array::from_iter_values(rows.iter().map(|row| row.event_date))),
        Arc::new(LargeBinaryArray::from_iter(rows.iter().map(|row| row.payload.as_ref()))),
    ]
}

pub fn run(arguments: &[String]) -> Result<()> {
    let [transport, size, seconds, url] = arguments else { bail!("{COMMAND} takes four arguments") };
    let (transport, size, url) = (transport.clone(), size.parse::<usize>()?, url.clone());
    let end = Instant::now() + Duration::from_secs_f64(seconds.parse()?);
    let runtime = tokio::runtime::Runtime::new()?;
    let sending = runtime.spawn(async move {
        let (mut random, mut requests) = (SmallRng::seed_from_u64(1), 0);
        let batches = std::iter::from_fn(|| {
            let rows =
                (Instant::now() < end).then(|| (0..size).map(|_| Reading::random(&mut random)).collect())?;
            requests += 1;
            Some(rows)
        });
        send(&transport, &url, (ROWS_IN_FLIGHT / size).max(8), batches).await?;
        anyhow::Ok(requests * size)
    });
    println!("{}", runtime.block_on(sending)??);
    Ok(())
}

async fn send(
    transport: &str,
    url: &str,
    in_flight: usize,
    batches: impl Iterator<Item = Vec<Reading>>,
) -> Result<()> {
    let sdk = ZerobusSdk::builder().endpoint(url).unity_catalog_url(url).build()?;
    let builder =
        sdk.stream_builder().table(TABLE).oauth(CLIENT_ID, CLIENT_SECRET).max_inflight_requests(in_flight);
    match transport {
        "grpc-json" => {
            let encode =
                |row: &Reading| EncodedRecord::Json(serde_json::to_string(row).expect("rows are JSON"));
            send_records(builder.json(), batches, encode).await
        }
        "grpc-proto" => {
            let builder = builder.compiled_proto(ProtoEncoder::new(&Schema::sample())?.descriptor().clone());
            send_records(builder, batches, |row| EncodedRecord::Proto(row.encode_to_vec())).await
        }
        "arrow" => {
            let schema = ArrowEncoder::new(&Schema::sample())?.wire_schema().clone();
            let builder = builder.arrow(schema.clone()).compression(ArrowCompression::Uncompressed);
            let mut stream = builder.max_inflight_batches(in_flight).build_arrow().await?;
            for rows in batches {
                stream.ingest_batch(RecordBatch::try_new(schema.clone(), columns(&rows))?).await?;
            }
            stream.flush().await?;
            Ok(stream.close().await?)
        }
        _ => post(url, in_flight, batches).await,
    }
}

async fn send_records(
    builder: StreamBuilder<'_>,
    batches: impl Iterator<Item = Vec<Reading>>,
    encode: impl Fn(&Reading) -> EncodedRecord,
) -> Result<()> {
    let mut stream = builder.build().await?;
    for rows in batches {
        match rows.as_slice() {
            [row] => drop(stream.ingest_record_offset(encode(row)).await?),
            rows => drop(stream.ingest_records_offset(rows.iter().map(&encode).collect::<Vec<_>>()).await?),
        }
    }
    stream.flush().await?;
    Ok(stream.close().await?)
}

async fn post(url: &str, in_flight: usize, batches: impl Iterator<Item = Vec<Reading>>) -> Result<()> {
    let credentials = Credentials::with_secret(CLIENT_ID, CLIENT_SECRET);
    let scope = Scope::Table {
        workspace_id: WORKSPACE_ID.parse()?,
        table: TABLE.parse().map_err(anyhow::Error::msg)?,
    };
    let workspace = url.parse().map_err(anyhow::Error::msg)?;
    let token = credentials.tokens(&Network::default(), &workspace, scope)?.authorization().await?;
    let (client, url) = (reqwest::Client::new(), format!("{url}/zerobus/v1/tables/{TABLE}/insert"));
    let mut posts = stream::FuturesUnordered::new();
    for rows in batches {
        if posts.len() == in_flight {
            posts.try_next().await?;
        }
        let request = client.post(&url).header("authorization", &token).json(&rows);
        posts.push(async { request.send().await?.error_for_status()?.bytes().await });
    }
    Ok(posts.map(|reply| reply.map(drop)).try_collect().await?)
}
