"""Gives each speaker of the listed files a language, and a name that `--voice` can take."""

import re
from collections import Counter
from typing import NamedTuple

from maya_batch.engines.base import Voice
from maya_batch.engines.piper.files import NAME, VoiceFile
from maya_batch.errors import InputError
from maya_batch.wording import quoted

_SEPARATORS = re.compile(r"[,:|#\s]+")  # of voice pools, of trainers' lists, and our own `#`
_LANGUAGE = re.compile(r"[a-z]{2,3}(?![a-z])")


class PiperSpeaker(NamedTuple):
    """A voice of the job, and where it is found."""

    voice: Voice
    file: VoiceFile
    speaker_id: int


def is_lone_voice(files: list[VoiceFile]) -> bool:
    """Whether this is one file's first speaker. Stored corpora depend on how that is described."""
    return len(files) == 1 and not files[0].all_speakers


def speakers_of(files: list[VoiceFile]) -> list[PiperSpeaker]:
    """The voices of `files`: `john`, or with all of a file's speakers, `vctk/p239` and so on."""
    if is_lone_voice(files):
        named = NAME.fullmatch(files[0].stem)
        voice = Voice(_short_name(files[0]), (named["lang"],) if named else ())
        return [PiperSpeaker(voice, files[0], 0)]
    speakers = []
    for name, file in _by_name(files).items():
        langs = (_language(file),)
        for speaker_id, own in _speaker_names(file).items():
            voice = Voice(f"{name}/{own}" if own else name, langs)
            speakers.append(PiperSpeaker(voice, file, speaker_id))
    return speakers


def _short_name(file: VoiceFile) -> str:
    named = NAME.fullmatch(file.stem)
    return named["speaker"] if named else file.stem


def _by_name(files: list[VoiceFile]) -> dict[str, VoiceFile]:
    """Each file by its short name, or by its whole name where two share a short one."""
    counts = Counter(map(_short_name, files))
    found: dict[str, VoiceFile] = {}
    for file in files:
        short = _short_name(file)
        name = _SEPARATORS.sub("_", short if counts[short] == 1 else file.stem)
        if found.setdefault(name, file) is not file:
            raise InputError(
                f"--model: {quoted(found[name].stem)} and {quoted(file.stem)} would both be the "
                f"voice {quoted(name)}. Rename one, with its .json."
            )
    return found


def _language(file: VoiceFile) -> str:
    """The language in a hub voice's name, or in a local one's config."""
    if named := NAME.fullmatch(file.source):
        return named["lang"]
    with file.reading_config() as config:
        stated = (config.get("language") or {}).get("family") or config["espeak"]["voice"]
        if code := _LANGUAGE.match(stated.lower()):
            return code[0]
    raise InputError(
        f"{file.config_path()} does not say which language the voice speaks. "
        'Add a line such as: "language": {"family": "de"},'
    )


def _speaker_names(file: VoiceFile) -> dict[int, str]:
    """The name of each speaker that is asked for, by id. A file's only one needs none."""
    if not file.all_speakers:
        return {0: ""}
    with file.reading_config() as config:
        ids = range(config["num_speakers"])
        if len(ids) < 2:
            return {0: ""}
        given = config.get("speaker_id_map") or {str(number): number for number in ids}
        names: dict[int, str] = {}
        for name, number in given.items():
            if number not in ids:
                raise ValueError(f"the speaker {name} has the id {number}, of {len(ids)} speakers")
            names.setdefault(int(number), _SEPARATORS.sub("_", name.strip()) or str(number))
    counts = Counter(names.values())
    return {
        number: name if counts[name] == 1 else f"{name}#{number}"
        for number, name in sorted(names.items())
    }
