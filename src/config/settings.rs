//! Every setting, declared once for flags, YAML and help.

use std::fmt;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use chrono::{DateTime, Utc};
use secrecy::SecretString;

use super::declare::{Declaration, Field, Topic, declare_settings};
use super::presets::PresetName;
use super::replay_changes::Speed;
use super::spelling::Written;
use super::traffic::TrafficShape;
use super::transports::{RecordFormat, TransportName};
use super::values::{self, Endpoint, MAX_REQUESTS, MAX_ROWS, choice, parsed, switch, up_to};
use crate::databricks::{AuthType, Cloud, Region, WorkspaceUrl};
use crate::load::{Arrivals, BatchSize, MAX_STREAMS, Rate, Shard, Stage};
use crate::report::{Check, DbuPrice, ProgressFormat};
use crate::schema::{Namespace, TableName, TimeUnit};
use crate::transport::{Carries, Compression, Transport};
use crate::units::parse;

declare_settings! {
    Target {
        /// Feed the built-in emulator; needs no other setting
        Local local: bool = switch, "--local";
        /// The table, as catalog.schema.table; with OTLP, the prefix of the three tables
        TableName table_name: Option<TableName> = parsed, "--table-name NAME";
        /// Where a scenario's tables are, as catalog.schema
        Namespace namespace: Option<Namespace> = parsed, "--namespace NAME";
        /// The workspace's address, as in the browser
        WorkspaceUrl workspace_url: Option<WorkspaceUrl> = parsed, "--workspace-url URL";
        /// The number after o= in the workspace's address
        WorkspaceId workspace_id: Option<u64> = values::workspace_id, "--workspace-id DIGITS";
        /// The workspace's region, such as us-west-2 or eastus
        Region region: Option<Region> = parsed, "--region CODE";
        /// aws, azure or gcp
        Cloud cloud: Option<Cloud> = choice, "--cloud CLOUD";
        /// The Zerobus endpoint, in place of the one built from id, region and cloud
        Endpoint endpoint: Option<Endpoint> = parsed, "--endpoint URL";
        /// The service principal's application id
        ClientId client_id: Option<String> = values::identifier, "--client-id ID";
        /// The service principal's OAuth secret; DATABRICKS_CLIENT_SECRET keeps it out of the process list
        ClientSecret client_secret: Option<SecretString> = values::secret, "--client-secret SECRET";
        /// How to sign in; github-oidc, env-oidc and file-oidc need no secret [default: by the credentials at hand]
        AuthType auth_type: Option<AuthType> = choice, "--auth-type KIND";
        /// A Databricks CLI profile, for discovery, provisioning and SQL [default: the CLI's, if no workspace is named]
        Profile profile: Option<String> = values::name, "--profile NAME";
        /// The SQL warehouse for --create-table, table latency and --verify
        WarehouseId warehouse_id: Option<String> = values::identifier, "--warehouse-id ID";
        /// Allow http:// to a host that is not this machine
        AllowHttp allow_http: bool = switch, "--allow-http";
    }
    Data {
        /// Columns as JSON or YAML, a Unity Catalog reply or CREATE TABLE [default: the table's own]
        SchemaFile schema_file: Option<PathBuf> = parse::path, "--schema-file FILE";
        /// A built-in schema: sample, air-quality, iot, clickstream, orders or netflow; or a scenario: retail, fleet or saas
        Preset preset: Option<PresetName> = choice, "--preset NAME";
        /// The message of a .proto schema file [default: the only one that no other uses]
        Message message: Option<String> = values::name, "--message NAME";
        /// Learn the columns and their values from this sample, and make rows like it
        Like like: Option<PathBuf> = parse::path, "--like FILE";
        /// The same seed gives the same rows [default: random]
        Seed seed: Option<u64> = parse::count, "--seed N";
        /// Date rows from this instant instead of now, so that reruns are identical
        Clock clock: Option<DateTime<Utc>> = parse::instant, "--clock INSTANT";
    }
    Replay {
        /// Send the rows of a JSON, CSV or Parquet file, a folder or a glob; - is stdin; may repeat
        InputFile input_file: Vec<PathBuf> = parse::path, "--input-file FILE";
        /// Start again at the end of the last file
        Loop r#loop: bool = switch, "--loop";
        /// Set this column to the time of sending; may repeat
        Restamp restamp: Vec<String> = values::name, "--restamp COLUMN";
        /// Draw this column anew, so that --loop repeats no id; may repeat
        Regenerate regenerate: Vec<String> = values::name, "--regenerate COLUMN";
        /// Keep the gaps between the input's own times, this many times as fast (1x, 10x); in place of --eps
        Speed speed: Option<Speed> = parsed, "--speed FACTOR";
        /// Move all of the input's times by one amount, so that its first row is now
        ShiftTimes shift_times: bool = switch, "--shift-times";
        /// What integer timestamps in the file count: s, ms, us or ns
        TimeUnit time_unit: Option<TimeUnit> = choice, "--time-unit UNIT";
        /// Put each whole record into this VARIANT or STRING column
        RawColumn raw_column: Option<String> = values::name, "--raw-column NAME";
    }
    Load {
        /// Rows a second in all (0.5, 50k), a volume (400MB/s) or max [default: 10]
        Eps eps: Option<Rate> = values::rate, "--eps RATE";
        /// A hold (2m:5000) or a ramp (30s:0..5000) in place of --eps; may repeat
        Stages stages: Vec<Stage> = values::stage, "--stage TIME:RATE";
        /// Stop after this long (30s, 5m) [default: endless]
        Duration duration: Option<Duration> = parse::positive_duration, "--duration TIME";
        /// Stop after this many rows
        Count count: Option<u64> = up_to::<MAX_ROWS, _>, "--count ROWS";
        /// Leave the first part of the run out of latency, rate and checks
        Warmup warmup: Option<Duration> = parse::duration, "--warmup TIME";
        /// First send the rows of this much history (30d), at full speed
        Backfill backfill: Option<Duration> = parse::duration, "--backfill TIME";
        /// Vary the rate over the day, below --eps: peak=15:00,low=0.2,weekend=0.6,noise=0.1,time_zone=UTC
        Traffic traffic: Option<TrafficShape> = parsed, "--traffic SHAPE";
        /// even, or poisson for random gaps between rows [default: even]
        Arrivals arrivals: Option<Arrivals> = choice, "--arrivals KIND";
        /// Begin a scenario anew, and do not continue from its last run
        Restart restart: bool = switch, "--restart";
        /// Send share I (from 0) of N of the rows; needs --seed
        Shard shard: Option<Shard> = values::shard, "--shard I/N";
        /// Wait for this instant, so that shards start together
        StartAt start_at: Option<DateTime<Utc>> = parse::instant, "--start-at INSTANT";
    }
    Transport {
        /// {transports} [default: {default transport}]
        Transport transport: Option<TransportName> = choice, "--transport NAME";
        /// json, protobuf or avro, for {default transport} [default: json]
        GrpcFormat grpc_format: Option<RecordFormat> = choice, "--record-format FORMAT";
        /// Connections for {streaming transports} [default: enough to stay under 70% of the stream quotas]
        Streams streams: Option<NonZeroUsize> = up_to::<{ MAX_STREAMS as u64 }, _>, "--streams N";
        /// Unacknowledged requests; 1 is send, wait, send [default: {concurrencies}, else no limit]
        Concurrency concurrency: Option<NonZeroUsize> = up_to::<MAX_REQUESTS, _>, "--concurrency N";
        /// Rows in a request, or auto for whatever is due [default: auto]
        BatchSize batch_size: Option<BatchSize> = values::batch_size, "--batch-size ROWS";
        /// Unacknowledged bytes [default: follows the acks, up to 32MiB a stream and 512MiB in all]
        MaxInFlight max_in_flight: Option<u64> = values::in_flight_bytes, "--max-in-flight SIZE";
        /// none; {compressions} [default: none]
        Compression compression: Option<Compression> = choice, "--compression NAME";
        /// Store each row exactly once, on the persistent streams of {exactly-once transports}
        ExactlyOnce exactly_once: bool = switch, "--exactly-once";
        /// How long to wait for outstanding acks at the end [default: until none has come for 30s]
        DrainTimeout drain_timeout: Option<Duration> = parse::duration, "--drain-timeout TIME";
    }
    Results {
        /// Write a .json, .xml (JUnit), .md, .html or .csv report; - is JSON on stdout; may repeat
        Reports reports: Vec<PathBuf> = parse::path, "--report PATH";
        /// End with status 3 unless this holds: 'p99<500ms', 'eps>=99%', 'lost<0.1%'; may repeat
        Checks checks: Vec<Check> = parsed, "--check EXPR";
        /// An earlier JSON report, for checks such as 'p99<+20%'
        Baseline baseline: Option<PathBuf> = parse::path, "--baseline FILE";
        /// If the --baseline file does not exist, go on without the checks that need it
        AllowMissingBaseline allow_missing_baseline: bool = switch, "--allow-missing-baseline";
        /// If the run passes, save it as the next baseline; may be the --baseline file
        SaveBaseline save_baseline: Option<PathBuf> = parse::path, "--save-baseline FILE";
        /// Stop as soon as a check can no longer pass
        FailFast fail_fast: bool = switch, "--fail-fast";
        /// Confirm with SQL that the table grew by the rows acknowledged
        Verify verify: bool = switch, "--verify";
        /// The column with each row's time, for table latency, --speed and --shift-times [default: event_time, else the first that fits]
        TimeColumn time_column: Option<String> = values::name, "--time-column COLUMN";
        /// Do not query the table for its latency
        DisableTableLatency disable_table_latency: bool = switch, "--no-table-latency";
        /// What you pay for a DBU (0.35 in dollars, or 0.32EUR), to see estimates in money
        DbuPrice dbu_price: Option<DbuPrice> = parsed, "--dbu-price PRICE";
        /// Serve Prometheus metrics at /metrics: a port on this machine alone (9464), or an address (0.0.0.0:9464)
        MetricsListen metrics_listen: Option<SocketAddr> = values::listen_address, "--metrics-listen ADDRESS";
        /// Where the log is appended [default: zerobus_feeder.log]
        LogFile log_file: Option<PathBuf> = parse::path, "--log-file FILE";
    }
    Provisioning {
        /// Create a service principal with a secret, and feed as it; takes an admin's profile or token
        CreateSp create_sp: bool = switch, "--create-sp";
        /// That principal's name [default: zerobus-feeder]
        SpDisplayName sp_display_name: Option<String> = values::name, "--sp-display-name NAME";
        /// Create the table and grant the principal access; as the profile or token, if there is one
        CreateTable create_table: bool = switch, "--create-table";
    }
    Terminal {
        /// Ask for every setting
        Interactive interactive: bool = switch, "--interactive";
        /// Never ask; list what is missing and end with status 2
        NonInteractive non_interactive: bool = switch, "--non-interactive";
        /// Print progress lines instead of the dashboard
        NoDashboard no_dashboard: bool = switch, "--no-dashboard";
        /// Print progress lines in this form: text on stderr, or json on stdout
        Progress progress: Option<ProgressFormat> = choice, "--progress FORMAT";
    }
}

impl Key {
    /// Where a workspace is, and who signs in to it.
    pub const CONNECTION: &[Key] = &[
        Key::WorkspaceUrl,
        Key::WorkspaceId,
        Key::Region,
        Key::Cloud,
        Key::Endpoint,
        Key::ClientId,
        Key::ClientSecret,
        Key::AuthType,
        Key::Profile,
        Key::WarehouseId,
    ];

    /// What a workspace can tell about itself.
    pub(super) const DISCOVERABLE: [Key; 3] = [Key::WorkspaceId, Key::Region, Key::Cloud];

    pub const PROVISIONING: &[Key] = &[Key::CreateSp, Key::CreateTable, Key::SpDisplayName];

    /// What names the columns.
    pub(super) const COLUMNS: [Key; 3] = [Key::SchemaFile, Key::Preset, Key::Like];

    /// What says how long a run is.
    pub(super) const LENGTH: [Key; 3] = [Key::Duration, Key::Count, Key::Stages];

    /// What gives rows times of their own.
    pub(super) const TIMING: [Key; 3] = [Key::Backfill, Key::Traffic, Key::Arrivals];

    /// The pairs of which a layer may give only one.
    pub(super) const EXCLUSIVE: &[(Key, Key)] = &[
        (Key::SchemaFile, Key::Preset),
        (Key::SchemaFile, Key::Like),
        (Key::Preset, Key::Like),
        (Key::Eps, Key::Stages),
        (Key::Eps, Key::Speed),
        (Key::Stages, Key::Speed),
        (Key::Interactive, Key::NonInteractive),
    ];

    /// What must not be unset or overridden by accident: a run would go on, repeat rows or pass unchecked.
    pub(super) const SAFEGUARDS: &[Key] = &[Key::Duration, Key::Count, Key::Stages, Key::Shard, Key::Checks];

    /// What `--local` has no use for.
    pub fn remote_only() -> Vec<Key> {
        [Key::CONNECTION, Key::PROVISIONING, &[Key::AllowHttp]].concat()
    }

    /// Whether a table of a scenario may have a value of its own.
    pub(super) fn belongs_to_feed(self) -> bool {
        match self.declaration().topic {
            Topic::Data | Topic::Replay | Topic::Load | Topic::Transport => {
                !matches!(self, Key::Clock | Key::Shard | Key::StartAt | Key::Restart)
            }
            _ => matches!(self, Key::TableName | Key::Checks | Key::TimeColumn),
        }
    }

    /// The YAML key: `batch_size`.
    pub fn name(self) -> &'static str {
        self.declaration().name.trim_start_matches("r#")
    }

    /// The flag: `--batch-size`.
    pub fn flag(self) -> &'static str {
        let usage = self.declaration().usage;
        usage.split_once(' ').map_or(usage, |(flag, _)| flag)
    }

    /// The environment variables that give this setting, the preferred one first.
    pub(super) fn variables(self) -> &'static [&'static str] {
        match self {
            Key::ClientId => &["DATABRICKS_CLIENT_ID"],
            Key::ClientSecret => &["DATABRICKS_CLIENT_SECRET"],
            Key::WorkspaceUrl => &["DATABRICKS_WORKSPACE_URL", "DATABRICKS_HOST"],
            Key::WorkspaceId => &["DATABRICKS_WORKSPACE_ID"],
            Key::WarehouseId => &["DATABRICKS_WAREHOUSE_ID"],
            Key::AuthType => &["DATABRICKS_AUTH_TYPE"],
            Key::Endpoint => &["ZEROBUS_SERVER_ENDPOINT"],
            Key::TableName => &["ZEROBUS_TABLE_NAME"],
            Key::Profile => &["DATABRICKS_CONFIG_PROFILE"],
            _ => &[],
        }
    }

    /// The settings that take this one's place. Together they count as one.
    pub fn alternatives(self) -> Vec<Key> {
        let pairs =
            Key::EXCLUSIVE.iter().copied().chain([(Key::Endpoint, Key::Region), (Key::Endpoint, Key::Cloud)]);
        let both_ways = pairs.flat_map(|(one, other)| [(one, other), (other, one)]);
        both_ways.filter_map(|(one, other)| (one == self).then_some(other)).collect()
    }
}

/// Both spellings, for a message that cannot know where the user would rather make the change.
impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({})", self.name(), self.flag())
    }
}

impl Settings {
    pub fn clear(&mut self, keys: &[Key]) {
        keys.iter().for_each(|key| self.copy(*key, &Settings::default()));
    }

    pub fn use_transport(&mut self, transport: Transport) {
        (self.transport, self.grpc_format) = (Some(TransportName::Exact(transport)), None);
    }

    pub fn chosen_transport(&self) -> Transport {
        self.transport.unwrap_or(TransportName::Grpc).resolve(self.grpc_format)
    }

    /// Whether the dataset is telemetry, and not a table's rows. The choice of transport decides that.
    pub fn sends_telemetry(&self) -> bool {
        self.chosen_transport().carries == Carries::Telemetry
    }

    /// Whether a backfill, traffic or random arrivals give the rows times of their own.
    pub(super) fn has_timing(&self) -> bool {
        !self.backfill.unwrap_or_default().is_zero()
            || self.traffic.is_some_and(|shape| shape.0.is_some())
            || self.arrivals == Some(Arrivals::Poisson)
    }

    /// The workspace id as stated, or as the endpoint or the workspace's address reveals it.
    pub fn known_workspace_id(&self) -> Option<u64> {
        self.workspace_id
            .or_else(|| self.endpoint.as_ref()?.workspace_id())
            .or_else(|| self.workspace_url.as_ref()?.workspace_id())
    }
}
