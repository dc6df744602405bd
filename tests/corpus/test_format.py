"""What readers find in a corpus."""

import hashlib
from dataclasses import make_dataclass

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml

from maya_batch.corpus import writer
from maya_batch.corpus.audio import decode, encode_flac, to_pcm
from maya_batch.quality import signals
from maya_batch.quality.verdict import Signals
from tests.support.runs import by_id, make, write_rows


def test_datasets_opens_a_corpus_and_never_serves_stale_rows(manifest, tmp_path, monkeypatch):
    import datasets

    def load(folder, *config):
        cache = str(tmp_path / "cache")
        return datasets.load_dataset(str(folder), *config, cache_dir=cache)["train"]

    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    out, namesake = tmp_path / "a" / "corpus", tmp_path / "b" / "corpus"
    write_rows(manifest, r4="Please REFUSE this.")
    make(manifest, out, limit=3, keep_codes=True)
    assert list(load(out)["id"]) == ["r0", "r1", "r2"]
    make(manifest, out, keep_codes=True)
    loaded = load(out)
    assert list(loaded["id"]) == list(by_id(out)) and len(loaded) == 9
    assert loaded.features["audio"] == datasets.Audio(sampling_rate=24000)
    clip = loaded.cast_column("audio", datasets.Audio(decode=False))[0]
    assert len(decode(clip["audio"]["bytes"])[0]) == round(clip["duration_seconds"] * 24000)
    assert list(load(out, "rejected")["id"]) == ["r4"]
    make(manifest, namesake, limit=2)
    assert len(load(namesake)) == 2


def test_the_card_has_the_licence_and_the_notice_and_keeps_text_as_text(manifest, out):
    make(manifest, out, model="tone:`<script>\n# x")
    _, header, page = (out / "README.md").read_text().split("---\n")
    assert yaml.safe_load(header)["language"] == ["en"]
    assert "synthetic speech" in page and "CC0-1.0" in page and "consent" not in page
    assert "- model: `` tone:`<script>\\n# x ``\n" in page


def test_row_groups_are_bounded_and_the_receipt_has_the_files_own_digest(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "GROUP_BYTES", 10_000)
    sizes = [10] * 150 + [6_000, 6_000, 20_000, 10]
    rows = [
        writer.blank_row(
            audio={"bytes": bytes(size), "path": ""},
            codes=np.full((number % 3, 2), number, np.int16),
        )
        for number, size in enumerate(sizes)
    ]
    stored = writer.write_shard(tmp_path, rows, 24000).files["data"]
    (path,) = tmp_path.iterdir()
    parquet = pq.ParquetFile(path)
    groups = [parquet.metadata.row_group(n) for n in range(parquet.num_row_groups)]
    assert [group.num_rows for group in groups] == [100, 51, 1, 1, 1]
    assert parquet.read()["codes"].to_pylist()[:4] == [None, [[1, 1]], [[2, 2], [2, 2]], None]
    assert stored.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert (stored.rows, stored.size) == (154, path.stat().st_size)


def test_flac_keeps_every_16_bit_value_and_clips_the_rest():
    every = np.arange(-32768, 32768).astype(np.int16)
    samples, rate = decode(encode_flac(every, 16000))
    assert rate == 16000 and np.array_equal(to_pcm(samples), every)
    assert to_pcm(np.array([-7, -1, 1, 7], np.float32)).tolist() == [-32768, -32768, 32767, 32767]


@pytest.mark.parametrize("samples", [[], [0.0, np.nan], [np.inf]])
def test_flac_refuses_what_is_no_audio(samples):
    with pytest.raises(ValueError, match="audio"):
        encode_flac(np.array(samples, np.float32), 16000)


def test_a_new_measurement_leaves_the_stored_columns_as_they_are(manifest, tmp_path, monkeypatch):
    wider = make_dataclass("Signals", [("pitch_hz", float, 100.0)], bases=(Signals,), frozen=True)
    before = make(manifest, tmp_path / "before").output
    monkeypatch.setattr(signals, "Signals", wider)
    after = make(manifest, tmp_path / "after").output
    assert by_id(after)["r0"]["pieces"] == by_id(before)["r0"]["pieces"]
