"""Write a release and a codec with random weights at the real sizes, to time loading from disk.

python -m benchmarks.random_release FOLDER
maya-batch bench --model FOLDER/maya --codec FOLDER/mimi --cloned-share 0 --rows 64
"""

import json
import sys
from pathlib import Path

from maya_batch.engines import backend


def main(folder: Path) -> None:
    backend.start()
    import mlx.core as mx

    from maya_batch.engines.maya.geometry import Geometry
    from maya_batch.engines.maya.random_weights import random_tensors, tokenizer_json
    from maya_batch.engines.maya.voices import published_speakers
    from maya_batch.engines.mimi.layout import MimiConfig
    from tests.support import synthetic_mimi, synthetic_release

    g, maya = Geometry(), folder / "maya"
    sizes = synthetic_release.Geometry(g.hidden, g.layers, g.heads, g.kv_heads, g.head_dim, g.ffn)
    synthetic_release.write_backbone(maya / "backbone", sizes)
    (maya / "voices").mkdir(exist_ok=True)
    voices = [vars(speaker.voice) for speaker in published_speakers()]
    (maya / "voices/voices.json").write_text(json.dumps(voices))
    (maya / "backbone/tokenizer.json").write_text(tokenizer_json())
    config = {"format": synthetic_release.FORMAT, "format_version": 1}
    (maya / "maya3_config.json").write_text(json.dumps(config))
    mx.save_safetensors(maya / "model.safetensors", random_tensors(g))
    synthetic_mimi.write_mimi(folder / "mimi", MimiConfig())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
