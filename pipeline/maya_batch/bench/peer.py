"""Times mlx-audio's Maya 2 at the real sizes, on random weights. It speaks one piece at a time."""

import subprocess
import sys
import time

from maya_batch.errors import InputError, MayaBatchError

_TEXT = "The parcel left the depot this morning, and it should reach the village well before noon."


def measure_peer(frames: int) -> float:
    """Measure audio-s/s in a new process, so that MLX has its own defaults and not ours."""
    from importlib.util import find_spec

    if find_spec("mlx_audio") is None:
        raise InputError("--mlx-audio needs that package. Install maya-batch's extra mlx-audio.")
    command = [sys.executable, "-m", __name__, str(frames)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
        raise MayaBatchError(f"mlx-audio could not be timed: {cause}")
    return float(done.stdout.split()[-1])


class _FourBytesAToken:
    """A stand-in tokenizer."""

    def convert_tokens_to_ids(self, token: str) -> int:
        return 300

    def encode(self, text: str, add_special_tokens: bool = False) -> list[int]:
        return list(text.encode())[::4]


def _time_it(frames: int) -> float:
    import mlx.core as mx
    from mlx_audio.codec.models.mimi.mimi import Mimi, mimi_202407
    from mlx_audio.tts.models.maya2 import Model, ModelConfig

    model = Model(ModelConfig.from_dict({}))
    model.set_dtype(mx.bfloat16)
    model.depth.set_dtype(mx.float16)
    model._tokenizer, model._codec = _FourBytesAToken(), Mimi(mimi_202407(32))
    mx.eval(model.parameters(), model._codec.parameters())
    for _ in ("warm-up", "timed"):
        began = time.perf_counter()
        made = next(model.generate(_TEXT, max_tokens=frames, min_tokens=frames, normalize=False))
    return float(made.samples / made.sample_rate / (time.perf_counter() - began))


if __name__ == "__main__":
    print(_time_it(int(sys.argv[1])))
