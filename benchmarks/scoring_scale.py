"""Peak memory and time of `rsel score`, report included, on logs of growing length.

python benchmarks/scoring_scale.py DATA/sgd/seen.jsonl.gz INDEX
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from itertools import cycle
from pathlib import Path

import click
from corpora import Row, read_rows


def write_log(rows: list[Row], turns: int, path: Path) -> int:
    """Repeats the conversations under new ids until there are `turns` agent turns."""
    written = 0
    with path.open("w") as file:
        for number, row in enumerate(cycle(rows)):
            if written >= turns:
                break
            messages = [{"role": m["role"], "content": m["content"]} for m in row["messages"]]
            day = date(2025, 1, 1) + timedelta(number % 365)
            metadata = {"agent": f"agent-{number % 40}", "time": day.isoformat()}
            file.write(json.dumps({"id": f"c{number}", "messages": messages, **metadata}) + "\n")
            written += sum(message["role"] == "assistant" for message in messages)
    return written


def measure(command: list[str | Path]) -> tuple[float, float]:
    """Seconds, and the peak resident memory of its largest process in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise click.ClickException(f"rsel score ended with status {process.returncode}")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, usage.ru_maxrss * unit / 1e6


@click.command(help=__doc__)
@click.argument("conversations", type=Path)
@click.argument("index", type=Path)
@click.option("--small", default=100_000, show_default=True, help="Agent turns of the short log.")
@click.option("--large", default=1_000_000, show_default=True, help="Those of the long one.")
@click.option("--alternatives/--no-alternatives", default=False, show_default=True)
@click.option("--workers", type=int, help="Score in this many processes.")
def main(
    conversations: Path, index: Path, small: int, large: int, alternatives: bool, workers: int
) -> None:
    rows, results = read_rows(conversations), []
    options = [] if alternatives else ["--no-alternatives"]
    options += ["--workers", str(workers)] if workers else []
    for size in small, large:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            turns = write_log(rows, size, folder / "log.jsonl")
            command = [Path(sys.executable).with_name("rsel"), "score", folder / "log.jsonl"]
            command += ["--index", index, "--out", folder / "scores.parquet"]
            command += ["--report", folder / "report.html"]
            seconds, peak = measure(command + options)
        print(f"{turns:,} turns: {seconds:.0f} s, {turns / seconds:.0f} a second, {peak:.0f} MB")
        results.append((seconds, peak))
    (seconds, peak), (more_seconds, higher_peak) = results
    print(f"{more_seconds / seconds:.2f} times the time, {higher_peak / peak:.2f} times the memory")


if __name__ == "__main__":
    main()
