"""Write Kyutai TTS with random weights at the real sizes, with its codec, tokenizer and voices.

python -m benchmarks.random_kyutai FOLDER
maya-batch bench --model kyutai:FOLDER --rows 256

The model always asks for the next word, so a word takes a step for each token and one more. The
tokenizer is sized so that the benchmark's rows then last about as long as speech would.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from ml_dtypes import bfloat16
from numpy.typing import NDArray
from safetensors.numpy import save_file

from maya_batch.engines.kyutai.config import CONDITIONERS, read_config
from maya_batch.engines.kyutai.voices import VOICES
from maya_batch.engines.kyutai.word_feeder import NEW_WORD
from maya_batch.engines.mimi.layout import MimiConfig
from maya_batch.engines.tensors import Shape
from maya_batch.text.normalise import normalise
from tests.support import synthetic_kyutai, synthetic_mimi

SMALL = synthetic_kyutai.CONFIG
REAL = SMALL | {
    "card": 2048,
    "n_q": 32,
    "dep_q": 32,
    "delays": [0, 0] + [2] * 31,
    "dim": 2048,
    "text_card": 8000,
    "num_heads": 16,
    "num_layers": 16,
    "context": 500,
    "depformer_dim": 1024,
    "depformer_num_heads": 16,
    "depformer_num_layers": 4,
    "depformer_dim_feedforward": 3072,
    "depformer_low_rank_embeddings": 128,
    "depformer_weights_per_step_schedule": [*range(8), *[8] * 8, *[9] * 8, *[10] * 8],
    "conditioners": {
        "speaker_wavs": {"type": "tensor", "tensor": {"dim": 512}},
        "cfg": synthetic_kyutai.choices(synthetic_kyutai.GUIDANCES, 16),
        "control": synthetic_kyutai.choices(["ok"], 2048),
    },
}
_TOKENS = 294
_MAX_DRAWS = 200_003  # a prime, so that each row repeats from a new place
# A constant in channel 0 of every step's input, which the text head reads as a request for a word.
_ASKING = {
    f"{CONDITIONERS}.control.embed.weight": ((0, 0), 1.0),
    f"{CONDITIONERS}.control.output_proj.weight": ((0, 0), 64.0),
    "text_linear.weight": ((NEW_WORD, 0), 8.0),
}


def write(folder: Path, settings: dict[str, Any], codec: MimiConfig) -> None:
    """Write a checkpoint whose `config.json` is `settings`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(settings))
    config = read_config(folder / "config.json")
    weights, mimi, tokenizer = (folder / name for name in config.file_names)
    rng = np.random.default_rng(0)
    save_file({name: _tensor(name, shape, rng) for name, shape in config.shapes().items()}, weights)
    synthetic_mimi.write_moshi_mimi(mimi, codec)
    numbers = [normalise(str(number), "en") for number in range(100)]
    synthetic_kyutai.write_tokenizer(tokenizer, numbers, _TOKENS)
    for seed, voice in enumerate(VOICES):
        path = folder / "voices" / (voice.name + config.voice_suffix)
        synthetic_kyutai.write_voice(path, seed, width=config.voice_width)


def _tensor(name: str, shape: Shape, rng: np.random.Generator) -> NDArray[Any]:
    if name.endswith(("alpha", "norm_cross.weight")):
        return np.ones(shape, bfloat16)
    reach = (3 / shape[-1]) ** 0.5  # a product keeps its input's variance
    tensor = np.resize(rng.uniform(-reach, reach, _MAX_DRAWS).astype(bfloat16), shape)
    if name in _ASKING:
        index, value = _ASKING[name]
        tensor[index] = value
    return tensor


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--small", action="store_true", help="the tests' sizes, for a dry run")
    args = parser.parse_args()
    write(args.folder, *((SMALL, synthetic_mimi.SMALL) if args.small else (REAL, MimiConfig())))
