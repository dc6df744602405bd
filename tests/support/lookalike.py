"""Random weights that pass for the published release, and stand-ins for its figures."""

import json
import shutil

import numpy as np
import soundfile
from tokenizers import Tokenizer

from maya_batch.engines.maya import proof
from tests.support.synthetic_ecapa import hum

# With the positions that other ports found on the real tokenizer.
PROMPTS = [
    ("plain", "en", "Your order has shipped and will arrive tomorrow.", 11),
    ("Ritvik", "hi", "नमस्ते, आपका ऑर्डर कल पहुँच जाएगा।", 18),
    ("Kayal", "ta", "வேற லெவல்ல இருக்கு, நாளைக்கு மீட்டிங் மறக்காதே!", 21),
]


def write_lookalike(release, folder):
    """A copy of `release` with the real one's voices and a sample."""
    shutil.copytree(release, folder)
    (folder / "voices/voices.json").write_text(json.dumps([{"name": "Ritvik"}, {"name": "Kayal"}]))
    (folder / "samples").mkdir()
    soundfile.write(folder / "samples/hi_ritvik.wav", hum(0.6, 24000, 120), 24000)
    return folder


def positions(release, name, text):
    """A prompt's length, from the tokenizer alone: a language tag, the text, then <|audio|>."""
    tokenizer = Tokenizer.from_file(str(release / "backbone" / "tokenizer.json"))
    typed = text if name == "plain" else f"{{{name}}}: {text}"
    return 1 + len(tokenizer.encode(typed, add_special_tokens=False).ids) + 1


def stand_in_likelihood(patch, release, cb0, depth):
    """Make the prompts pass and the sample this likely. Returns what is asked, as it is.

    test_forward.py compares the real likelihood with the goldens.
    """
    asked = []

    def likelihood(model, prompt, codes):
        asked.append((prompt.speaker.voice.name, prompt.positions, codes.shape))
        return np.tile([cb0, *[depth] * 31], (len(codes), 1))

    prompts = [
        (name, lang, text, positions(release, name, text)) for name, lang, text, _ in PROMPTS
    ]
    patch.setattr(proof, "PROMPT_POSITIONS", prompts)
    patch.setattr(proof, "negative_log_likelihood", likelihood)
    return asked


def without_device_test(patch):
    """Skip what tests/engines/maya/test_device_check.py covers, as it takes seconds."""
    patch.setattr("maya_batch.engines.maya.device_test", lambda options: iter(()))
