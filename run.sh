#!/usr/bin/env sh
# Builds zerobus-feeder if it has changed, and runs it in the caller's folder with the caller's arguments.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
PATH=$PATH:${CARGO_HOME:-${HOME:-}/.cargo}/bin

if ! command -v cargo >/dev/null 2>&1; then
  echo "zerobus-feeder is built with Rust, which is not installed. Get it from https://rustup.rs and run this again." >&2
  exit 1
fi

target=${CARGO_TARGET_DIR:-$here/target}
binary=$target/release/zerobus-feeder
if [ -x "$binary" ]; then
  quiet=--quiet
else
  quiet=
  echo "Building zerobus-feeder. The first build takes about seven minutes on two cores." >&2
fi
cargo build $quiet --release --locked --manifest-path "$here/Cargo.toml" --target-dir "$target" </dev/null >&2
exec "$binary" "$@"
