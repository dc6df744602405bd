"""Time each half of a step on the Macs' path, beside its naive forms, on random weights.

python -m benchmarks.step_time --seats 32 128

A time runs from the call to the finished result, so it includes the host's launches.
"""

from __future__ import annotations

import argparse
import statistics
import time
from typing import TYPE_CHECKING

from maya_batch.engines import backend
from maya_batch.engines.maya.random_model import GEOMETRIES

if TYPE_CHECKING:
    from benchmarks.step_forms import Half

_WARM_UP_RUNS = 3


def median_ms(half: Half, runs: int) -> float:
    """The median time of `half`, compiled on a GPU as the engine compiles it."""
    import mlx.core as mx

    run = mx.compile(half.run, half.state, half.state) if backend.on_gpu() else half.run
    mx.eval(half.arguments, half.state)
    times = []
    for _ in range(_WARM_UP_RUNS + runs):
        mx.synchronize()  # or the last run would still hold the cache, which would then be copied
        began = time.perf_counter()
        mx.eval(run(*half.arguments), half.state)
        times.append(time.perf_counter() - began)
    half.state.clear()
    return 1000 * statistics.median(times[_WARM_UP_RUNS:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seats", type=int, nargs="+", default=[128])
    parser.add_argument("--positions", type=int, default=192, help="in each seat of the cache")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--precision", default="bf16")
    parser.add_argument("--model", choices=GEOMETRIES, default="random:maya2")
    args = parser.parse_args()
    print(backend.start().name, flush=True)
    from benchmarks.step_forms import backbone_halves, depth_halves
    from maya_batch.engines.maya.random_weights import random_tensors
    from maya_batch.engines.maya.weights import MayaWeights

    g = GEOMETRIES[args.model]
    for seats in args.seats:
        weights = MayaWeights(random_tensors(g), args.precision)
        halves = depth_halves(weights, g, seats) + backbone_halves(
            weights, g, seats, args.positions
        )
        while halves:
            half = halves.pop(0)
            print(
                f"{seats:5} seats  {half.name:30}{median_ms(half, args.runs):8.2f} ms", flush=True
            )


if __name__ == "__main__":
    main()
