# yaml-language-server: $schema=docs/settings.schema.json
# Every setting of zerobus-feeder. Use it with:  zerobus-feeder --config sample_config.yaml
# Put your own workspace under "Target", or add --local to feed the emulator instead.
#
# A key here wins over its flag; flags and the environment fill in what is left out.
# A key with nothing after it is the same as leaving it out. See docs/settings.md.
# A value may come from the environment, as ${NAME} or ${NAME:-default}.

# --- Target ---

# Feed the built-in emulator, and ignore the connection settings below.
local: false
# catalog.schema.table. With OTLP, the prefix of the three tables.
table_name: my_catalog.demo.zerobus_feeder_events
# catalog.schema, for the tables of a scenario.
namespace:
# The workspace's address, as in the browser. A profile can supply it.
workspace_url: https://dbc-xxxxxxxx-xxxx.cloud.databricks.com
# The endpoint is built from these three. What is left out is discovered where the workspace allows.
workspace_id: 1234567890123456
region: us-west-2
cloud: aws # aws, azure or gcp
# The endpoint itself, in place of region and cloud.
endpoint:
# The service principal that feeds.
client_id: 00000000-0000-0000-0000-000000000000
# Best left empty: set DATABRICKS_CLIENT_SECRET, or rely on the secret stored by an earlier run.
client_secret:
# In place of a secret: github-oidc, env-oidc or file-oidc. See docs/workspace.md for these and the other kinds.
auth_type:
# A profile in ~/.databrickscfg, for discovery, provisioning and SQL. Default: the CLI's, if no workspace is named.
profile:
# The SQL warehouse for create_table, table latency and verify.
warehouse_id:
# Allow http:// to a host that is not this machine.
allow_http: false

# --- Data ---

# A JSON or YAML schema, a saved Unity Catalog reply or a CREATE TABLE statement. A relative path is looked up in
# the working folder, then beside this file. With no schema_file and no preset, the table's own columns.
schema_file: sample_schema.json
# In place of schema_file: sample, air-quality, iot, clickstream, orders or netflow.
# Or a scenario of several tables: retail, fleet or saas.
preset:
# In place of both, what a schema file would hold. See docs/schemas.md.
columns:
entities:
# Several related tables, and what happens to them. See docs/scenarios.md.
tables:
incidents:
# The message of a .proto schema_file. Default: the only one that no other uses.
message:
# In place of schema_file: a sample, from which the columns and their values are learnt.
like:
# The same seed gives the same rows. Default: random, and reported.
seed:
# Date rows from this instant (2026-01-31T12:00:00Z) instead of now, so that reruns are identical.
clock:

# --- Replay ---

# Send the rows of a JSON, CSV or Parquet file, a folder or a glob. "-" is stdin.
# The files of a list are sent one after another.
input_file:
# Start again at the end of the last file.
loop: false
# A column, or a list of columns, to set to the time of sending.
restamp:
# A column, or a list of columns, to draw anew, so that a loop repeats no id.
regenerate:
# In place of eps: keep the gaps between the input's own times, this many times as fast (1x, 10x).
speed:
# Move all of the input's times by one amount, so that its first row is now.
shift_times: false
# Put each whole record into this VARIANT or STRING column.
raw_column:
# What integer timestamps in the file count: s, ms, us or ns.
time_unit:

# --- Load ---

# Rows a second over all streams and shards (0.5, 50k), a volume (400MB/s) or max. Default: 10.
eps: 50
# Ramps and holds, in place of eps:
#   stages:
#     - { duration: 30s, from: 0, to: 5000 }
#     - { duration: 2m, eps: 5000 }
stages:
# Stop after this long (30s, 5m) or this many rows, whichever comes first. Default: endless.
duration:
count:
# The first part of the run, left out of latency, rate and checks.
warmup:
# First send the rows of this much history (30d), at full speed.
backfill:
# Vary the rate over the day, below eps:
#   traffic: { peak: "15:00", low: 0.2, weekend: 0.6, noise: 0.1, time_zone: Europe/Berlin }
traffic:
# even, or poisson for random gaps between rows. Default: even.
arrivals:
# Begin a scenario anew, and do not continue from its last run.
restart: false
# I/N: send share I (from 0) of N of the rows. Needs a seed.
shard:
# Wait for this instant, so that shards start together.
start_at:

# --- Transport ---

# grpc, grpc-json, grpc-proto, grpc-avro, arrow, rest, kafka, mqtt, otlp or otlp-http. Default: grpc.
transport:
# For grpc: json, protobuf or avro. Default: json.
grpc_format:
# Connections for gRPC and Arrow. Default: enough to stay under 70% of the stream quotas.
streams:
# Unacknowledged requests; 1 is send, wait, send. Default: 64 for REST and OTLP, else no limit.
concurrency:
# Rows in a request, or auto for whatever is due. Default: auto.
batch_size:
# Unacknowledged bytes (64MiB). Default: follows the acks, up to 32MiB a stream and 512MiB in all.
max_in_flight:
# zstd or lz4 for Arrow, gzip for OTLP. Default: none.
compression:
# Store each row exactly once, on the persistent streams of grpc-json or grpc-proto. Default: false.
exactly_once:
# How long to wait for outstanding acks at the end. Default: until none has come for 30s.
drain_timeout:

# --- Results ---

# Files ending in .json, .xml (JUnit), .md, .html or .csv. "-" is JSON on stdout.
reports: []
# What must hold, or the status is 3: ["p99<500ms", "eps>=99%", "lost<0.1%"].
checks: []
# An earlier JSON report, for checks such as "p99<+20%".
baseline:
# If that file does not exist, go on without the checks that need it.
allow_missing_baseline: false
# If the run passes, save it as the next baseline. It may be the same file.
save_baseline:
# Stop as soon as a check can no longer pass.
fail_fast: false
# Confirm with SQL that the table grew by the rows acknowledged.
verify: false
# The column with each row's time, for table latency, speed and shift_times.
# Default: event_time, else the first that fits.
time_column:
# Do not query the table for its latency.
disable_table_latency: false
# What you pay for a DBU, to see estimates in money: 0.35 in dollars, or 0.32EUR.
dbu_price:
# Serve Prometheus metrics at /metrics: a port on this machine alone (9464), or an address (0.0.0.0:9464).
metrics_listen:
# Default: zerobus_feeder.log in the working folder.
log_file:

# --- Provisioning (needs a profile) ---

# Create a service principal with a secret, and feed as it.
create_sp: false
# That principal's name. Default: zerobus-feeder.
sp_display_name:
# Create the table, and grant the principal access.
create_table: false

# --- Terminal ---

# Ask for every setting; or never ask, and list what is missing.
interactive: false
non_interactive: false
# Print progress lines instead of the dashboard.
no_dashboard: false
# Print progress lines in this form: text on stderr, or json on stdout.
progress:

# --- Defaults ---

# Settings that apply unless a flag gives another value. Any key but those under "Target":
#   defaults:
#     eps: 50
#     duration: 5m
defaults:
