"""The machinery at scale, through `ampsweep run`. Takes about 7 minutes: `python -m benchmarks.scale`.

Name `many_runs`, `long_sweep` or `refusals` to run one part.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import xarray as xr

from benchmarks.harness import table

SMALL = {"rho": 0.2, "alpha": {"start": 0.7, "stop": 0.88, "num": 10}, "N": [16, 24], "max_iterations": 3}
BUSY = {"rho": 0.3, "alpha": {"start": 0.46, "stop": 0.56, "num": 6}, "N": [1000, 2000, 4000]}


class Usage(NamedTuple):
    seconds: float
    # The peak resident memory of the largest of our own processes, and of the largest Dask worker.
    driver: float
    worker: float
    output: str


def command(verb: str, keys: dict[str, Any], *flags: str) -> Usage:
    Path("study.yaml").write_text(json.dumps(keys))
    start, peaks = time.perf_counter(), {False: 0.0, True: 0.0}
    with tempfile.TemporaryFile("w+") as output:
        words = [sys.executable, "-m", "ampsweep", verb, "study.yaml", *flags]
        process = psutil.Popen(words, stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error, OSError, IndexError):
                for one in [process, *process.children(recursive=True)]:
                    peak = int(Path(f"/proc/{one.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                    worker = "multiprocessing" in " ".join(one.cmdline())
                    peaks[worker] = max(peaks[worker], peak * 1024 / 1e9)
            with suppress(psutil.TimeoutExpired):
                process.wait(0.5)
        output.seek(0)
        text = output.read()
    if process.returncode:
        raise RuntimeError(text)
    return Usage(time.perf_counter() - start, peaks[False], peaks[True], text)


def files(name: str) -> list[Path]:
    return [path for path in Path("results", name).rglob("*") if path.is_file()]


def computed(name: str) -> float:
    return float(xr.open_zarr(f"results/{name}/runs.zarr").seconds.sum())


def many_runs(row: Any) -> None:
    tenth, whole = (
        command("run", SMALL | {"name": f"n{runs}", "seeds": runs // 20}) for runs in (10**5, 10**6)
    )
    row("10⁶ small runs: seconds", whole.seconds, "finishes")
    row("10⁶ small runs: GB of the largest driver or step", whole.driver, "< 1")
    row("10⁶ small runs: files", len(files("n1000000")), "< 5,000")
    row("time, 10⁶ runs over 10⁵", whole.seconds / tenth.seconds, "≤ 10")
    row("memory, 10⁶ runs over 10⁵", whole.driver / tenth.driver, "≤ 10")
    row(
        "rerun of that finished study: seconds",
        command("run", SMALL | {"name": "n1000000", "seeds": 50_000}).seconds,
        "< 5",
    )
    plan = command(
        "plan",
        BUSY
        | {
            "name": "large",
            "rho": {"start": 0.1, "stop": 0.6, "num": 20},
            "alpha": {"start": 0.1, "stop": 1, "num": 100},
            "N": [500, 1000, 2000, 4000, 8000],
            "seeds": 10_000,
        },
    )
    row("planning 10⁸ runs at 10⁴ points: seconds", plan.seconds, "< 10")
    row("planning 10⁸ runs at 10⁴ points: GB", plan.driver, "< 1")


def long_sweep(row: Any) -> None:
    """A pilot sizes it to a little over two minutes. One core gets half the seeds, which halves the wait."""
    command("run", BUSY | {"name": "pilot", "seeds": 300}, "--cores", "2")
    seeds = round(300 * 2 * 125 / computed("pilot"))
    keys = BUSY | {"name": "two", "seeds": seeds}
    plan = {line[:4]: line.split()[-1] for line in command("plan", keys).output.splitlines() if line.strip()}
    two = command("run", keys, "--cores", "2")
    one = command("run", keys | {"name": "one", "seeds": seeds // 2}, "--cores", "1")
    row("a long sweep on two cores: seconds", two.seconds, "≥ 120")
    row("share of the whole command that workers compute", computed("two") / (2 * two.seconds), "≥ 0.9")
    minutes, seconds = re.findall(r"runs in 0:(\d+):(\d+)", two.output)[-1]
    row(
        "the same while the cluster is up", computed("two") / (120 * int(minutes) + 2 * int(seconds)), "≥ 0.9"
    )
    row("runs a second, two cores over one", 2 * one.seconds / two.seconds, "≥ 1.8")
    row("`plan` over the truth: core-hours", 3600 * float(plan["core"]) / computed("two"), "0.5 to 2")
    row("`plan` over the truth: memory", float(plan["peak"]) / two.worker, "0.5 to 2")
    disk = sum(path.stat().st_size for path in files("two"))
    row("`plan` over the truth: disk", 1e6 * float(plan["disk"]) / disk, "0.5 to 2")


def refusals(row: Any) -> None:
    point = "name: refused\nrho: 0.3\n"
    levels = (f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(30))
    for what, text in {
        "10¹² runs": point + "alpha: {start: 0.1, stop: 1, num: 1000}\nN: 1000\nseeds: 1e9",
        "a run of 4 TB": point + "alpha: 0.5\nN: 1e6\nsampler: dense",
        "YAML that expands without bound": "k0: &k0 [0]\n" + "".join(levels),
    }.items():
        Path("refused.yaml").write_text(text)
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-m", "ampsweep", "run", "refused.yaml"], capture_output=True)
        if not done.stderr.startswith(b"ampsweep: "):
            raise RuntimeError(done.stderr.decode())
        row(f"refusing {what}: seconds", time.perf_counter() - start, "< 2")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        report = table("case", "measured", "target")
        command("run", BUSY | {"name": "warm", "seeds": 1})
        for part in (many_runs, long_sweep, refusals):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(report)
