"""Finds the files of the voices that a `--model` value lists, on the hub or on disk."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from maya_batch.engines import hub
from maya_batch.errors import InputError, ModelError
from maya_batch.voice_lists import ALL_SPEAKERS, split_voices
from maya_batch.wording import quoted

REPOSITORY = "rhasspy/piper-voices"
NAME = re.compile(r"(?P<locale>(?P<lang>[a-z]{2,3})_[A-Z]{2})-(?P<speaker>\w+)-(?P<quality>\w+)")


@dataclass(frozen=True)
class VoiceFile:
    """One ONNX graph with its config, which may hold many speakers."""

    source: str
    """A name in `REPOSITORY`, or the graph's path."""
    all_speakers: bool

    @property
    def is_local(self) -> bool:
        return self.source.endswith(".onnx")

    @property
    def stem(self) -> str:
        return Path(self.source).name.removesuffix(".onnx")

    @property
    def label(self) -> str:
        """Its name among the revisions: the same wherever the files lie, and never `model`."""
        return f"{self.stem}.onnx{ALL_SPEAKERS * self.all_speakers}"

    def graph_path(self) -> Path:
        """The graph, downloaded if need be."""
        return self._find("")

    def config_path(self) -> Path:
        """The config, downloaded without the graph if need be."""
        return self._find(".json")

    @contextmanager
    def reading_config(self) -> Iterator[Any]:
        """The config's JSON. A missing or mistyped field, met in the block, is a `ModelError`."""
        path = self.config_path()
        try:
            yield json.loads(path.read_bytes())
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{path}: not a Piper voice's config ({error!r}).") from error

    def piper_config(self) -> Any:
        """The config, as Piper's own class."""
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # piper imports onnxruntime
        from piper import PiperConfig

        with self.reading_config() as config:
            return PiperConfig.from_dict(config)

    def _find(self, ending: str) -> Path:
        if named := NAME.fullmatch(self.source):
            folders = named.group("lang", "locale", "speaker", "quality")
            inside = "/".join([*folders, f"{self.source}.onnx{ending}"])
            advice = "Check the voice's name and the network, or give a file: piper:PATH.onnx"
            path = hub.fetch(REPOSITORY, [inside], advice=advice).folder / inside
            fix = f"{REPOSITORY} has no voice called {self.source}. Check its name."
        else:
            path = Path(os.path.expanduser(self.source + ending))  # noqa: PTH111 (never raises)
            fix = "A Piper voice is NAME.onnx with NAME.onnx.json beside it."
        if not os.path.isfile(path):  # noqa: PTH113 (never raises)
            raise InputError(f"--model piper:{self.source}: {path.name} is missing. {fix}")
        return path


def voice_files(model: str) -> list[VoiceFile]:
    """The voices that `model` lists, sorted, so that the list's order changes nothing."""
    listed = (VoiceFile(source, bool(suffix)) for source, suffix in split_voices(model))
    files = sorted(listed, key=lambda file: file.stem)
    for file in files:
        if not (file.is_local or NAME.fullmatch(file.source)):
            raise InputError(
                f"--model {model}: {quoted(file.source)} is not a voice. Give one of {REPOSITORY}, "
                "such as piper:en_US-ljspeech-medium, or a file, as in piper:voices/mine.onnx. "
                f"Join several with commas, and put {ALL_SPEAKERS} after one for all its speakers."
            )
        if "," in file.source:
            file.graph_path()  # a mistyped list may look like one path
    for one, other in pairwise(files):
        if one.stem == other.stem:
            raise InputError(
                f"--model {model}: two voices are called {quoted(one.stem)}. List a voice once, "
                "and give different files different names. To hear more of one, weight it in "
                "--voice, as in A:2,B:1."
            )
    return files
