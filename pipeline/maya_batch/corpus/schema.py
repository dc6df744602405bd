"""The columns of a corpus. Every shard of one corpus has the same, with the same types.

Format 2 added `model_text`, and gave each piece all three forms of its text. A corpus keeps the
format that it began in, so that no reader meets two schemas in one folder.
"""

import json

import pyarrow as pa

FORMAT_VERSION = 2

_SIGNALS = ("level_db", "longest_silence_seconds", "clipped_fraction", "rate_ratio", "tail_repeat")
"""The measurements that are stored. A check may take others without changing the format."""

_SPAN = [("start_seconds", pa.float64()), ("end_seconds", pa.float64())]
_PIECE = [
    ("text", pa.string()),
    *_SPAN,
    ("frames", pa.int32()),
    ("stop_reason", pa.string()),
    ("seed", pa.int64()),
    ("attempt", pa.int32()),
    ("signals", pa.struct([(name, pa.float64()) for name in _SIGNALS])),
    ("cer", pa.float64()),
]
_COLUMNS = [
    ("id", pa.string()),
    ("text", pa.string()),
    ("lang", pa.string()),
    ("voice", pa.string()),
    ("seed", pa.int64()),
    ("spoken_text", pa.string()),
    ("audio", pa.struct([("bytes", pa.binary()), ("path", pa.string())])),
    ("duration_seconds", pa.float64()),
    ("stop_reason", pa.string()),
    ("pieces", pa.list_(pa.struct(_PIECE))),
    ("generation_seconds", pa.float64()),
    ("problem", pa.string()),
    ("codes", pa.list_(pa.list_(pa.int16()))),
    ("extra", pa.string()),
    ("model", pa.string()),
    ("asr_text", pa.string()),
    ("cer", pa.float64()),
    ("words", pa.list_(pa.struct([("word", pa.string()), *_SPAN]))),
]


def schema(sample_rate: int, version: int = FORMAT_VERSION) -> pa.Schema:
    """A shard's schema, with the metadata that makes `datasets` read `audio` as audio."""
    features = {"audio": {"_type": "Audio", "sampling_rate": sample_rate}}
    columns = dict(_COLUMNS)
    if version >= 2:
        forms = [("spoken_text", pa.string()), ("model_text", pa.string())]
        columns |= {"pieces": pa.list_(pa.struct([*_PIECE, *forms])), "model_text": pa.string()}
    return pa.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})
