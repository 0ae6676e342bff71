"""Gives Dask workers on other machines the copies of a study's input files."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from distributed import Client, WorkerPlugin


class _Files(WorkerPlugin):
    """Writes the files that a worker cannot see to the same paths on its machine, and later removes them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.name = f"ampsweep-inputs-{uuid.uuid4().hex}"
        self._contents = {path: path.read_bytes() for path in paths}
        self._written: list[Path] = []

    def setup(self, worker: Any) -> None:
        for path, content in self._contents.items():
            if not path.exists():
                path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.parent.mkdir(exist_ok=True)
                # Other workers on this machine must never see half of it.
                partial = path.with_name(uuid.uuid4().hex)
                partial.write_bytes(content)
                self._written.append(partial.replace(path))
        self._contents = {}

    def teardown(self, worker: Any) -> None:
        # A worker that retires during the sweep leaves the files for its neighbours.
        if worker.status.name not in ("closing", "closed"):
            for path in self._written:
                path.unlink(missing_ok=True)


@contextmanager
def shipped(client: Client, paths: Sequence[Path]) -> Iterator[None]:
    """Within this context every worker of `client` can read `paths`, also one that joins later."""
    if not paths:
        yield
        return
    plugin = _Files(paths)
    client.register_plugin(plugin)
    try:
        yield
    finally:
        client.unregister_worker_plugin(plugin.name)
