"""Finished runs on disk: files that one writer each only appends to.

A file is a stream of MessagePack records `[checksum, head, body]`, one for each batch. A record that is cut
short or damaged is passed over, and its runs count as missing. Reading goes on at the next intact record.
"""

import mmap
import os
import re
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, Self

import msgpack
import numpy as np

from ampsweep.core.errors import StudyError
from ampsweep.core.identity import digest, file_digest
from ampsweep.core.protocol import Status
from ampsweep.sweep.batch import Batch, Label, Place, Site

FORMAT_VERSION = 1
_SYNC_SECONDS = 2
# How MessagePack spells the start of a record: an array of three, an integer, and bytes that hold an array.
_RECORD_START = re.compile(
    rb"\x93(?:[\x00-\x7f]|\xcc.|\xcd..|\xce....)(?:\xc4.|\xc5..|\xc6....)[\x96-\x9f]", re.DOTALL
)


@dataclass(frozen=True, slots=True)
class Record:
    """What is known of a batch without decoding it."""

    label: Label
    place: Place
    recorded: frozenset[str]
    seeds: range
    errors: tuple[int, ...]
    source: Batch | tuple[Path, int, int]

    @classmethod
    def of(cls, batch: Batch) -> Self:
        errors = tuple(
            seed for seed, end in zip(batch.seeds, batch.status, strict=True) if end == Status.ERROR
        )
        return cls(batch.label, batch.place, batch.recorded, batch.seeds, errors, batch)

    @property
    def file(self) -> str:
        """The name of the part that holds it, or "" if it is only in memory."""
        return "" if isinstance(self.source, Batch) else self.source[0].name

    def serves(self, site: Site) -> bool:
        """Whether these are runs of `site`, with all that it records."""
        return self.label == site.label and self.recorded >= site.recorded

    def load(self) -> Batch:
        if isinstance(self.source, Batch):
            return self.source
        path, offset, length = self.source
        with path.open("rb") as file:
            file.seek(offset)
            body = msgpack.unpackb(file.read(length))[2]
        status, message, scalars, arrays = msgpack.unpackb(zlib.decompress(body))
        scalars = {name: np.frombuffer(data, "<f8") for name, data in scalars.items()}
        arrays = {
            name: [run and np.frombuffer(run[1], "<f8").reshape(run[0]) for run in runs]
            for name, runs in arrays.items()
        }
        return Batch(self.label, self.place, self.recorded, self.seeds, status, message, scalars, arrays)


class Writer:
    """Appends batches to a new file of its own, so that writers never meet."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / f"{time.time_ns():016x}-{uuid.uuid4().hex[:12]}.part"
        self._file: BinaryIO | None = None
        self._synced = time.monotonic()

    def append(self, batch: Batch) -> Record:
        known = Record.of(batch)
        seeds = batch.seeds.start, batch.seeds.stop
        head = msgpack.packb(
            [FORMAT_VERSION, batch.label, batch.place, sorted(batch.recorded), seeds, known.errors]
        )
        scalars = {name: values.astype("<f8").tobytes() for name, values in batch.scalars.items()}
        arrays = {
            name: [None if run is None else (run.shape, run.astype("<f8").tobytes()) for run in runs]
            for name, runs in batch.arrays.items()
        }
        body = zlib.compress(msgpack.packb([batch.status, batch.message, scalars, arrays]), 1)
        record = msgpack.packb([zlib.crc32(head + body), head, body])
        if self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("xb")
        offset = self._file.tell()
        self._file.write(record)
        self._file.flush()
        if time.monotonic() > self._synced + _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()
        return replace(known, source=(self.path, offset, len(record)))

    def close(self) -> None:
        if self._file:
            with self._file:
                os.fsync(self._file.fileno())


def read(folder: Path) -> Iterator[Record]:
    """The intact records in `folder`, oldest file first."""
    for path in sorted(folder.glob("*.part")):
        with path.open("rb") as file:
            yield from _records(path, file)


def fingerprint(folder: Path) -> str:
    """Changes whenever a part does."""
    return digest(repr([(path.name, file_digest(path)) for path in sorted(folder.glob("*.part"))]))


def _records(path: Path, file: BinaryIO) -> Iterator[Record]:
    for head, offset, length in _intact(file):
        version, *fields = msgpack.unpackb(head, use_list=False)
        if version > FORMAT_VERSION:
            raise StudyError(f"{path} was written by a newer ampsweep; upgrade to read it")
        label, place, recorded, seeds, errors = fields
        yield Record(
            Label(*label), Place(*place), frozenset(recorded), range(*seeds), errors, (path, offset, length)
        )


def _intact(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """The head, offset and length of each record whose checksum holds."""
    offset = 0
    while True:
        start = file.seek(offset)
        unpacker = msgpack.Unpacker(file, max_buffer_size=0, max_array_len=3, max_map_len=0)
        with suppress(ValueError, msgpack.UnpackException):
            for entry in unpacker:
                match entry:
                    case [int(checksum), bytes(head), bytes(body)] if checksum == zlib.crc32(head + body):
                        yield head, offset, start + unpacker.tell() - offset
                        offset = start + unpacker.tell()
                    case _:
                        break
        if offset >= os.fstat(file.fileno()).st_size:
            return
        # The lengths in a damaged record cannot be trusted, so the next record is found by how it starts.
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            found = _RECORD_START.search(content, offset + 1)
            if found is None:
                return
            offset = found.start()
