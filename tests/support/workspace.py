"""A user's working directory, and the commands that they type in it."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

import psutil
import xarray as xr

import ampsweep
from ampsweep.sweep import parts

CHECKOUT = Path(__file__).parents[2]
PROBE = {"model": "probe", "plugins": [str(Path(__file__).with_name("probe.py"))]}
GRID = PROBE | {"alpha": [0.4, 0.5, 0.6], "N": [100, 400], "seeds": 10}


def same_runs(first, second):
    """Equal in everything but the time that they took."""
    first, second = (runs.drop_vars("seconds").compute() for runs in (first, second))
    for runs in (first, second):
        runs.update({name: runs[name].astype(object) for name in ("status", "message")})
    xr.testing.assert_equal(first, second)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


class Workspace:
    def __init__(self, path):
        self.path, self.keys = path, {}
        self.environment = os.environ | {"PROBE_MARKS": str(path / "marks")}

    def write(self, **keys):
        self.keys = {"name": "test"} | keys
        (self.path / "study.yaml").write_text(json.dumps(self.keys))

    def copy_plugin(self):
        return shutil.copy(PROBE["plugins"][0], self.path / "my probe.py")

    @property
    def results(self):
        return self.path / "results" / self.keys["name"]

    def start(self, *words, program=("-m", "ampsweep"), **options):
        """In its own process group, as a shell would."""
        log = self.path / f"output-{time.time_ns()}"
        with log.open("w") as output:
            process = psutil.Popen(
                [sys.executable, *program, *map(str, words)],
                cwd=self.path,
                env=self.environment,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **options,
            )
        process.output = log.read_text
        return process

    def call(self, *words, fails=False, **options):
        process = self.start(*words, **options)
        assert (process.wait(600) != 0) == fails, process.output()
        return process.output()

    def open(self, store="runs"):
        return xr.open_zarr(self.results / f"{store}.zarr")

    def stored(self):
        return sum(len(record.seeds) for record in parts.read(self.results / "parts"))

    def marks(self):
        """The process and the luck of each run that the probe has finished."""
        path = self.path / "marks"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [(int(pid), luck) for pid, luck in map(str.split, lines)]

    def processes(self):
        """Whatever is still running in this directory."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.pid != os.getpid() and process.cwd() == str(self.path):
                    found.append(process)
        return found

    def undisturbed(self):
        """The study's runs, made in this process and without the pauses."""
        with chdir(self.path):
            runs = ampsweep.simulate(**self.keys | {"pause": 0})
        return runs.assign_coords(pause=float(self.keys.get("pause", 0)))
