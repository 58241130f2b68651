"""Runs one zerobus-feeder shard in each Spark task, then merges the shards' reports.

spark-submit launch.py --binary ./zerobus-feeder --shards 8 --file feeder.yaml \
    --check 'p99<500ms' --report run.html -- --config feeder.yaml --eps 2M --duration 10m
"""

from __future__ import annotations

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from pyspark import BarrierTaskContext, SparkContext, SparkFiles
from pyspark.sql import SparkSession

# They reach the feeder through its environment, and so stay out of command lines and the Spark UI.
FORWARDED_VARIABLES = (
    "DATABRICKS_CLIENT_ID",
    "DATABRICKS_CLIENT_SECRET",
    "DATABRICKS_WORKSPACE_URL",
    "DATABRICKS_HOST",
    "ZEROBUS_SERVER_ENDPOINT",
    "ZEROBUS_TABLE_NAME",
)
SHOWN_LINES = 20
# As the feeder's own exit statuses.
FAILED, INVALID = 1, 2


@dataclass(frozen=True)
class Outcome:
    shard: int
    status: int
    report: str
    messages: str


@dataclass(frozen=True)
class Job:
    """What each task needs. Files are named as Spark ships them: without their folders."""

    binary: str
    files: list[str]
    shards: int
    lead_seconds: float
    arguments: list[str]
    environment: dict[str, str] = field(repr=False)

    def run_shard(self, _partition: Iterable[int]) -> Iterator[Outcome]:
        task = BarrierTaskContext.get()
        shard = task.partitionId()
        with tempfile.TemporaryDirectory() as folder:
            for name in [self.binary, *self.files]:
                shutil.copy(SparkFiles.get(name), folder)
            binary = Path(folder, self.binary)
            binary.chmod(0o700)
            everyone_ready = max(map(float, task.allGather(str(time.time()))))
            start = datetime.fromtimestamp(everyone_ready + self.lead_seconds, timezone.utc)
            placement = ["--shard", f"{shard}/{self.shards}", "--start-at", start.isoformat()]
            # A failure is returned and not raised: Spark would answer it by sending every row again.
            done = subprocess.run(
                [str(binary), *self.arguments, *placement, "--non-interactive", "--report", "-"],
                cwd=folder,
                env={**os.environ, **self.environment},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                check=False,
            )
        yield Outcome(shard, done.returncode, done.stdout, "\n".join(done.stderr.splitlines()[-SHOWN_LINES:]))


def existing_file(text: str) -> Path:
    path = Path(text).expanduser()
    if not path.is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return path.absolute()


def parse_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--binary", type=existing_file, required=True, help="zerobus-feeder, for Linux")
    parser.add_argument("--shards", type=int, required=True, help="at most the cluster's task slots")
    parser.add_argument("--file", type=existing_file, action="append", default=[], help="a file to ship")
    parser.add_argument("--lead", type=float, default=15, help="seconds for opening streams (default 15)")
    parser.add_argument("--output", type=Path, default=Path("shards"), help="folder for the shards' reports")
    parser.add_argument("--report", action="append", default=[], help="where to write the merged report")
    parser.add_argument("--check", action="append", default=[], help="a check on the merged run")
    parser.add_argument("--baseline", action="append", default=[], help="an earlier merged JSON report")
    parser.add_argument("feeder_arguments", nargs="+", help="after --: the feeder's flags, with a stop")
    options = parser.parse_args(arguments)
    if options.shards < 1:
        parser.error("--shards must be at least 1")
    if any(argument.startswith("--client-secret") for argument in options.feeder_arguments):
        parser.error("pass the secret in DATABRICKS_CLIENT_SECRET: Spark shows and logs command lines")
    return options


def run_shards(spark: SparkContext, options: argparse.Namespace) -> list[Outcome]:
    for path in [options.binary, *options.file]:
        spark.addFile(str(path))
    job = Job(
        binary=options.binary.name,
        files=[path.name for path in options.file],
        shards=options.shards,
        lead_seconds=options.lead,
        # The user's own seed, coming later, wins.
        arguments=["--seed", str(random.getrandbits(32)), *options.feeder_arguments],
        environment={name: os.environ[name] for name in FORWARDED_VARIABLES if name in os.environ},
    )
    tasks = spark.parallelize(range(job.shards), job.shards).barrier()
    return list(tasks.mapPartitions(job.run_shard).collect())


def merge(outcomes: list[Outcome], options: argparse.Namespace) -> int:
    """Saves each shard's report, and returns the status of `zerobus-feeder report` on them all."""
    command = [str(options.binary), "report"]
    for outcome in outcomes:
        path = options.output / f"shard-{outcome.shard}.json"
        path.write_text(outcome.report, encoding="utf-8")
        command.append(str(path))
    for name in ("report", "check", "baseline"):
        command += [f"--{name}={value}" for value in getattr(options, name)]
    return subprocess.run(command, check=False).returncode


def main(arguments: list[str] | None = None) -> int:
    options = parse_options(arguments)
    options.output.mkdir(parents=True, exist_ok=True)
    # A session that the platform started is not ours to stop.
    active = SparkSession.getActiveSession()
    with nullcontext(active) if active else SparkSession.builder.getOrCreate() as session:
        outcomes = run_shards(session.sparkContext, options)
    for outcome in outcomes:
        if outcome.status != 0:
            print(f"Shard {outcome.shard} ended with status {outcome.status}:", file=sys.stderr)
            print(outcome.messages, file=sys.stderr)
    if not all(outcome.report for outcome in outcomes):
        print("Not every shard wrote a report, so there is nothing to merge.", file=sys.stderr)
        return INVALID if all(outcome.status == INVALID for outcome in outcomes) else FAILED
    status = merge(outcomes, options)
    # The merge refuses the report of a shard that could not start, but that run failed.
    return FAILED if status == INVALID and any(outcome.status == FAILED for outcome in outcomes) else status


if __name__ == "__main__":
    sys.exit(main())
