"""Count a step's arithmetic and memory traffic on the Macs' path, at the real sizes, on any CPU.

python -m benchmarks.step_cost --seats 128 --positions 192

It runs the real code with stand-ins for matrix products and attention, which note their inputs
and give zeros. `operands` is each one's inputs and output, once. `copies` is what joins read and
write, and what Metal copies for its strides. Norms, activations, look-ups and draws are left out.
"""

import argparse
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from maya_batch.engines import backend
from maya_batch.engines.maya.geometry import Geometry

backend.start()  # before MLX is imported

import mlx.core as mx  # noqa: E402

from benchmarks.step_forms import Half, backbone_halves, depth_halves  # noqa: E402
from maya_batch.engines.layers import Linear  # noqa: E402
from maya_batch.engines.maya.weights import MayaWeights  # noqa: E402
from tests.support import metal  # noqa: E402

_concatenate = mx.concatenate


@dataclass
class Tally:
    """Stand-ins that add up what the real operations would cost."""

    flop: int = 0
    operand_bytes: int = 0
    copy_bytes: int = 0
    copy_launches: int = 0

    def product(self, x: mx.array, shape: tuple[int, ...], plus: mx.array | None) -> mx.array:
        outputs, inputs = shape
        y = mx.zeros((len(x), outputs), x.dtype)
        self.flop += 2 * y.size * inputs
        self.operand_bytes += x.nbytes + outputs * inputs * x.itemsize + y.nbytes
        self.operand_bytes += 0 if plus is None else plus.nbytes
        return y

    def attention(self, q: mx.array, k: mx.array, v: mx.array, scale: float, mask: Any) -> mx.array:
        self.flop += 4 * q.size * k.shape[2]
        self.operand_bytes += 2 * q.nbytes + k.nbytes + v.nbytes
        self._copy(list(metal.copied_inputs(q, k, v, mask).values()))
        return mx.zeros(q.shape, q.dtype)

    def concatenate(self, arrays: list[mx.array], axis: int = 0) -> mx.array:
        if len(arrays) > 1:
            self._copy(arrays)
        return _concatenate(arrays, axis)

    def _copy(self, arrays: list[mx.array]) -> None:
        self.copy_bytes += 2 * sum(array.nbytes for array in arrays)
        self.copy_launches += len(arrays)


class ShapeWeights(MayaWeights):
    """Weights that take no memory, and whose layers only report to `tally`."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__({}, "bf16")
        self._shapes, self.tally = geometry.shapes(), Tally()

    def take(self, name: str, dtype: mx.Dtype | None = None) -> mx.array:
        return mx.broadcast_to(mx.array(0, dtype or self.dtype), self._shapes[name])

    def take_stored(self, name: str) -> mx.array:
        return self.take(name)

    def linear(self, weight: mx.array) -> Linear:
        shape = weight.shape
        return lambda x, plus=None: self.tally.product(x, shape, plus)


def count(half: Half, weights: ShapeWeights) -> Tally:
    """What one run of `half` costs."""
    weights.tally = tally = Tally()

    def attention(*arrays: mx.array, **options: Any) -> mx.array:
        out = tally.attention(*arrays, **options)
        # Only shapes and strides matter, so the cache is let go of as soon as it is computed.
        half.state[:] = [mx.zeros(array.shape, array.dtype) for array in half.state]
        return out

    with (
        patch.object(mx.fast, "scaled_dot_product_attention", attention),
        patch.object(mx, "concatenate", tally.concatenate),
    ):
        half.run(*half.arguments)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seats", type=int, default=128)
    parser.add_argument("--positions", type=int, default=192, help="in each seat of the cache")
    args, g = parser.parse_args(), Geometry()
    weights = ShapeWeights(g)
    halves = backbone_halves(weights, g, args.seats, args.positions)
    print(f"{'':30}{'GFLOP':>8}{'operands, GB':>14}{'copies, GB':>12}{'copy launches':>15}")
    for half in halves + depth_halves(weights, g, args.seats):
        t = count(half, weights)
        print(
            f"{half.name:30}{t.flop / 1e9:8.1f}{t.operand_bytes / 1e9:14.2f}"
            f"{t.copy_bytes / 1e9:12.2f}{t.copy_launches:15}"
        )


if __name__ == "__main__":
    main()
