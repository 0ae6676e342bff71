"""Tells the user of a run that takes far longer than expected, as when a plugin hangs."""

import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Self, cast

from ampsweep.core.identity import components
from ampsweep.core.key import Key, keys_of
from ampsweep.core.protocol import Model

if TYPE_CHECKING:
    from ampsweep.sweep.batch import Site

# A run is overdue after this long, which allows for compilation, plus a multiple of its expected time.
_GRACE_SECONDS = 60.0
_TIMES_EXPECTED = 20


def print_notice(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def describe(model: Model) -> str:
    """The components of `model`, each with the keys that differ from their defaults."""
    described = []
    for part in components(model):
        keys: Mapping[str, Key] = keys_of(cast(type, type(part))) if is_dataclass(part) else {}
        given = [
            f"{name}={value}"
            for name, spec in keys.items()
            if isinstance(value := getattr(part, name), int | float | str) and value != spec.default
        ]
        described.append(f"{part.name}({', '.join(given)})" if given else part.name)
    return ", ".join(dict.fromkeys(described))


class Watch:
    """Watches runs from another thread. It only tells: a result never depends on the clock."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._run: tuple[Site, int, float] | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def starts(self, site: "Site", seed: int) -> None:
        self._run = site, seed, time.monotonic()

    def _watch(self) -> None:
        told, told_after = None, 0.0
        while not self._stop.wait(_GRACE_SECONDS / 10):
            if (run := self._run) is None:
                continue
            site, seed, start = run
            elapsed, expected = time.monotonic() - start, site.cost.seconds
            # A run that stays overdue is named again, ever more rarely.
            if elapsed > (4 * told_after if run is told else _GRACE_SECONDS + _TIMES_EXPECTED * expected):
                told, told_after = run, elapsed
                self._tell(
                    f"ampsweep: a run is still going after {elapsed:.0f} s, though {expected:.2g} s were "
                    f"expected: seed {seed} of {describe(site.model)}"
                )
