"""What passing memory from run to run gains (`core.scratch`): python -m benchmarks.reuse"""

import time
from contextlib import nullcontext

from ampsweep.core.identity import streams
from ampsweep.core.scratch import reserving_heap, reusing_memory
from ampsweep.core.threads import one_thread
from ampsweep.schema.resolve import resolve


def seconds_per_run(size: int, runs: int, reuse: bool) -> float:
    model = resolve({"rho": 0.3, "alpha": 0.6, "N": size}).model({})
    with one_thread(), reusing_memory() if reuse else nullcontext(), reserving_heap(size * reuse):
        start = time.process_time()
        for stream in streams(model, 0, range(runs)):
            model.run(stream)
        return (time.process_time() - start) / runs


def main() -> None:
    print("| N | new memory (ms) | reused (ms) | gain |\n|---|---|---|---|")
    for size, runs in ((2000, 100), (20_000, 20), (200_000, 4)):
        # The two take turns, so that a drift of the machine affects both. The best time counts.
        pairs = [[seconds_per_run(size, runs, reuse) for reuse in (False, True)] for _ in range(4)]
        new, reused = (1000 * min(times) for times in zip(*pairs, strict=True))
        print(f"| {size:,} | {new:.1f} | {reused:.1f} | {new / reused:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
