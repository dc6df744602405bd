"""Audio as the bytes of a WAV, FLAC, Opus or MP3 file. The same audio gives the same bytes."""

import io
import zlib
from typing import NamedTuple

import numpy as np
import soundfile

from maya_batch.corpus.audio import encode_flac, to_pcm
from maya_batch.errors import InputError
from maya_batch.exporting.effects import Audio


class _Codec(NamedTuple):
    container: str
    subtype: str
    only_rates: tuple[int, ...] = ()


_CODECS = {
    "wav": _Codec("WAV", "PCM_16"),
    "flac": _Codec("FLAC", "PCM_16"),
    "opus": _Codec("OGG", "OPUS", (8000, 12000, 16000, 24000, 48000)),
    "mp3": _Codec(
        "MP3", "MPEG_LAYER_III", (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
    ),
}
LOSSY = ("opus", "mp3")
MAX_WAV_SAMPLES = (2**32 - 44) // 2  # sizes are 32-bit, and libsndfile writes past them unasked

_OGG_HEADER_BYTES = 27
_OGG_SERIAL, _OGG_CHECKSUM = slice(14, 18), slice(22, 26)
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def check_encodable(audio_format: str, sample_rate: int) -> None:
    """Refuse a rate that the codec cannot hold, or a codec that this machine lacks."""
    codec = _CODECS[audio_format]
    if codec.only_rates and sample_rate not in codec.only_rates:
        raise InputError(
            f"--audio-format {audio_format} cannot hold {sample_rate} Hz audio. "
            f"Give --sample-rate one of {', '.join(map(str, codec.only_rates))}."
        )
    try:
        encode(np.zeros(sample_rate // 10, np.float32), sample_rate, audio_format)
    except (ValueError, soundfile.LibsndfileError) as error:
        raise InputError(
            f"This machine's libsndfile cannot write {audio_format} at {sample_rate} Hz ({error}). "
            "Choose another --audio-format or --sample-rate."
        ) from error


def encode(audio: Audio, sample_rate: int, audio_format: str) -> bytes:
    """A whole file. Lossy ones record their padding, and so decode to the same length."""
    if audio_format == "flac":
        return encode_flac(audio, sample_rate)
    codec, file = _CODECS[audio_format], io.BytesIO()
    soundfile.write(file, to_pcm(audio), sample_rate, codec.subtype, format=codec.container)
    return _with_fixed_serial(file.getvalue()) if codec.container == "OGG" else file.getvalue()


def _with_fixed_serial(ogg: bytes) -> bytes:
    """Replace the random serial number that libsndfile stamps on every Ogg page."""
    fixed, start = bytearray(), 0
    while start < len(ogg):
        lengths = start + _OGG_HEADER_BYTES  # the header's last byte counts the segment lengths
        body = lengths + ogg[lengths - 1]
        page = bytearray(ogg[start : body + sum(ogg[lengths:body])])
        page[_OGG_SERIAL], page[_OGG_CHECKSUM] = b"maya", bytes(4)
        page[_OGG_CHECKSUM] = _ogg_checksum(page)
        fixed += page
        start += len(page)
    return bytes(fixed)


def _ogg_checksum(page: bytearray) -> bytes:
    """Ogg's CRC, which is zlib's with the bits mirrored and neither end inverted."""
    crc = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return crc.to_bytes(4, "big").translate(_MIRRORED)
