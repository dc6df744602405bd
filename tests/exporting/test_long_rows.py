"""A book as one row: output, work and memory grow no faster than the row."""

import errno
import gzip
import json
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from maya_batch.cli import main
from maya_batch.corpus.audio import encode_flac
from maya_batch.errors import MayaBatchError
from maya_batch.exporting import clip, read_ahead, render
from maya_batch.exporting.formats.base import Writer
from maya_batch.exporting.long_fields import MAX_REPEATED_CHARS
from maya_batch.exporting.render import Renderer
from tests.exporting.formats import ROW_FORMATS
from tests.support.beep_corpus import RATE, beep_row, nemo_clips, samples_of, write_corpus
from tests.support.memory import peak_bytes

PIECES = ["One.", "Two three.", "Four five six."]


def row_of(row_id, text_chars=100, extra_chars=100):
    """A row of three pieces, whose text and extra have these lengths."""
    extra = json.dumps({"note": row_id.ljust(extra_chars - len('{"note": ""}'))})
    text = " ".join(PIECES).ljust(text_chars)
    return beep_row(row_id, text, pieces=PIECES, extra=extra)


def hiss_row(row_id, pieces, piece_seconds=1):
    """A row whose every sample is its own, so that a cut in the wrong place shows."""
    pcm = np.random.default_rng(0).integers(-2, 3, pieces * piece_seconds * RATE, np.int16)
    spans = [
        {"text": "One.", "start_seconds": n * piece_seconds, "end_seconds": (n + 1) * piece_seconds}
        for n in range(pieces)
    ]
    return beep_row(row_id, "One.") | {
        **dict.fromkeys(["text", "spoken_text"], " ".join(["One."] * pieces)),
        "pieces": spans,
        "duration_seconds": len(pcm) / RATE,
        "audio": {"bytes": encode_flac(pcm, RATE), "path": "clip.flac"},
    }


def book_row(pieces):
    """A row whose text, spoken text, words and extra all grow with its number of pieces."""
    row = hiss_row("book", pieces)
    words = [[f"{letter * 40}{n}" for letter in "abcdefghijklmnopqrst"] for n in range(pieces)]
    for piece, own in zip(row["pieces"], words, strict=True):
        piece |= dict.fromkeys(["text", "spoken_text", "model_text"], " ".join(own))
    text = " ".join(piece["text"] for piece in row["pieces"])
    return row | {
        **dict.fromkeys(["text", "spoken_text", "model_text"], text),
        "extra": json.dumps({"note": text}),
        "words": [
            {"word": word, "start_seconds": n + 0.25, "end_seconds": n + 0.75}
            for n, own in enumerate(words)
            for word in own
        ],
    }


def unpacked_bytes(folder):
    """The size of everything in an export, with no help from compression."""

    def size(path):
        if path.suffix == ".parquet":
            return pq.read_table(path).nbytes
        data = path.read_bytes()
        return len(gzip.decompress(data) if path.suffix == ".gz" else data)

    return sum(size(path) for path in folder.rglob("*") if path.is_file())


def records_in(folder, format):
    if format == "audiofolder":
        return pq.read_table(folder / "metadata.parquet").to_pylist()
    if format == "lhotse":
        cuts = gzip.decompress((folder / "cuts.000000.jsonl.gz").read_bytes()).splitlines()
        return [json.loads(cut)["supervisions"][0]["custom"] for cut in cuts]
    if format == "webdataset":
        with tarfile.open(folder / "shard-000000.tar") as tar:
            return [json.load(tar.extractfile(each)) for each in tar if each.name.endswith(".json")]
    manifest = folder / ("manifest.json" if format == "nemo" else "clips.jsonl")
    return list(map(json.loads, manifest.read_bytes().splitlines()))


def row_fields(records):
    return [(record["source_text"], record["extra"]) for record in records]


@pytest.fixture
def clips_ahead(monkeypatch):
    """Gains, as each clip is written, the number that had been begun and not yet written."""
    working_bytes, add, begun, ahead = Renderer.working_bytes, Writer.add, [], []
    monkeypatch.setattr(
        Renderer, "working_bytes", lambda *args: begun.append(1) or working_bytes(*args)
    )
    monkeypatch.setattr(
        Writer, "add", lambda *args: ahead.append(len(begun) - len(ahead)) or add(*args)
    )
    return ahead


@pytest.mark.parametrize("layout", [*ROW_FORMATS, "nemo tarred"])
def test_twice_the_row_makes_twice_the_export(exported, layout):
    flags = {"format": layout.split()[0], "tarred": "tarred" in layout, "per_piece": True}
    summaries = [exported([book_row(n)], sample_rate=8000, **flags) for n in (40, 80)]
    small, large = (unpacked_bytes(summary.output) for summary in summaries)
    assert large / small == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("format", ROW_FORMATS)
def test_a_long_text_or_extra_is_written_once_for_its_row(exported, format):
    most, more = MAX_REPEATED_CHARS, MAX_REPEATED_CHARS + 1
    rows = [row_of("text", more), row_of("extra", 100, more), row_of("both", more, more)]
    rows.append(row_of("neither", most, most))
    summary = exported(rows, format=format, per_piece=True)
    text, extra, both, neither = ((row["text"], row["extra"]) for row in rows)
    assert row_fields(records_in(summary.output, format)) == [
        *[text, (None, text[1]), (None, text[1])],
        *[extra, (extra[0], None), (extra[0], None)],
        *[both, (None, None), (None, None)],
        *[neither, neither, neither],
    ]
    assert "null in 6 clips" in summary.warnings[0]


def test_a_filter_never_takes_the_only_copy_with_it(exported):
    row = row_of("book", MAX_REPEATED_CHARS + 1)
    row["pieces"][0]["cer"] = 0.9
    flags = {"max_cer": 0.1, "unchecked": "keep", "min_seconds": 1.3, "speed": "1,1.1"}
    clips = nemo_clips(exported([row], per_piece=True, **flags).output)
    assert [(each["piece"], each["source_text"]) for each in clips] == [(2, row["text"]), (2, None)]


def test_a_whole_row_keeps_its_long_fields_at_every_speed(exported):
    row = row_of("book", MAX_REPEATED_CHARS + 1, MAX_REPEATED_CHARS + 1)
    summary = exported([row], speed="0.9,1")
    assert row_fields(nemo_clips(summary.output)) == [(row["text"], row["extra"])] * 2
    assert not summary.warnings


def test_more_pieces_hash_the_text_no_more_often(exported, monkeypatch):
    stable_hash, calls = clip.stable_hash, []
    monkeypatch.setattr(clip, "stable_hash", lambda *parts: calls.append(1) or stable_hash(*parts))
    exported([hiss_row("short", 2)], format="kaldi", per_piece=True)
    for_two = len(calls)
    exported([hiss_row("long", 20)], format="kaldi", per_piece=True)
    assert len(calls) - for_two == for_two > 0


def test_pieces_hold_exactly_their_stretch_of_the_row(exported):
    row = hiss_row("book", 7)
    clips = nemo_clips(exported([row], per_piece=True).output)
    stretches = samples_of(row["audio"]["bytes"]).reshape(7, RATE)
    np.testing.assert_array_equal([each["audio"] for each in clips], stretches)


@pytest.mark.parametrize("format", ROW_FORMATS)
def test_a_rows_audio_is_never_held_decoded_or_rendered(exported, tmp_path, format):
    row = hiss_row("book", 60, piece_seconds=3)
    corpus = write_corpus(tmp_path / "corpus", [row])
    flags = {"format": format, "audio_format": "wav", "per_piece": True, "threads": 1}
    exported([hiss_row("for imports", 1)], **flags)
    peak = peak_bytes(exported, corpus, **flags)
    all_as_wav = 2 * RATE * row["duration_seconds"]
    assert peak - len(row["audio"]["bytes"]) < all_as_wav / 2


def test_a_row_far_over_max_seconds_is_left_out_undecoded(exported):
    book = hiss_row("book", 9) | {"audio": {"bytes": b"never decoded", "path": "clip.flac"}}
    summary = exported([book, hiss_row("short", 2)], max_seconds=2)
    assert [each["id"] for each in nemo_clips(summary.output)] == ["short"]
    assert summary.left_out == {"--max-seconds": 1}


@pytest.mark.parametrize("flags", [{"speed": "2"}, {"trim_silence": True}])
def test_a_row_that_an_effect_brings_under_max_seconds_is_kept(exported, flags):
    row = beep_row("short", "One.")
    summary = exported([row], max_seconds=0.6 * row["duration_seconds"], **flags)
    assert len(nemo_clips(summary.output)) == 1


def test_a_clip_that_a_wav_file_would_cut_short_is_refused(exported, monkeypatch):
    monkeypatch.setattr(render, "MAX_WAV_SAMPLES", RATE)
    rows = [hiss_row("book", 2)]
    with pytest.raises(MayaBatchError, match=r"'book' is too long for a WAV file.*--per-piece"):
        exported(rows)
    assert len(nemo_clips(exported(rows, per_piece=True).output)) == 2
    assert len(nemo_clips(exported(rows, audio_format="flac").output)) == 1


def test_long_clips_are_rendered_one_at_a_time(exported, monkeypatch, clips_ahead):
    monkeypatch.setattr(read_ahead, "MAX_AHEAD_BYTES", 1_000_000)
    exported([hiss_row(str(n), 3) for n in range(3)], speed="0.9,1", threads=8)
    assert clips_ahead == [1] * 6


def test_a_large_row_is_shared_by_threads_but_written_before_the_next_is_read(
    exported, monkeypatch, clips_ahead
):
    monkeypatch.setattr(read_ahead, "MAX_AHEAD_BYTES", 2_000_000)
    rows = [row_of(name, extra_chars=2_000_000) for name in "ab"]
    exported(rows, per_piece=True, threads=8)
    assert clips_ahead == [3, 2, 1] * 2


def test_an_audiofolder_holds_back_few_long_records(exported):
    rows = [row_of(str(n), extra_chars=2_500_000) for n in range(5)]
    table = pq.ParquetFile(exported(rows, format="audiofolder").output / "metadata.parquet")
    assert [table.metadata.row_group(n).num_rows for n in range(table.num_row_groups)] == [2, 2, 1]


@pytest.mark.parametrize("per_piece", [False, True])
@pytest.mark.parametrize("samples", [RATE // 2, 2 * RATE + 1])
def test_audio_that_ends_before_its_text_is_refused(exported, per_piece, samples):
    row = hiss_row("torn", 3)
    row["audio"]["bytes"] = encode_flac(samples_of(row["audio"]["bytes"])[:samples], RATE)
    with pytest.raises(MayaBatchError, match="row 'torn' is damaged"):
        exported([row], per_piece=per_piece)


@pytest.mark.parametrize(
    ("place", "error"),
    [
        ("maya_batch.exporting.render.encode", MemoryError()),
        ("pyarrow.parquet.ParquetFile.read_row_group", pa.ArrowMemoryError("malloc failed")),
        ("maya_batch.exporting.formats.base.Writer.add", OSError(errno.ENOMEM, "No memory")),
        ("concurrent.futures.ThreadPoolExecutor.submit", RuntimeError("can't start new thread")),
        ("maya_batch.exporting.effects.resample", ImportError("x.so: failed to map segment")),
    ],
)
def test_running_out_of_memory_is_said_plainly(plain, tmp_path, monkeypatch, place, error):
    def fail(*args, **keywords):
        raise error

    monkeypatch.setattr(place, fail)
    command = ["export", str(plain), "--format", "nemo", "-o", str(tmp_path / "out")]
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 1
    assert result.output.startswith("Error: The export ran out of memory")
    assert "--per-piece" in result.output
    assert not list(tmp_path.iterdir())
