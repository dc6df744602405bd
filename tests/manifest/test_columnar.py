import datetime
import json

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from maya_batch.errors import InputError
from maya_batch.manifest import source_digest
from tests.support.planning import cli, read, write_clip, write_jsonl

TEXTS = ["Good morning to you.", "आपका दिन शुभ हो।"]
UNDECODABLE = [{"bytes": b"not audio", "path": "a.wav"}] * 2


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path_factory.mktemp("hf"))
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)


@pytest.fixture
def dataset():
    features = datasets.Features(
        sentence=datasets.Value("string"),
        language=datasets.ClassLabel(names=["en", "hi"]),
        audio=datasets.Audio(),
    )
    columns = {"sentence": TEXTS, "language": [0, 1], "audio": UNDECODABLE}
    return datasets.Dataset(pa.table(columns, schema=features.arrow_schema))


def assert_read_without_audio(source, **flags):
    warnings = []
    rows, bad = read(source, warnings, **flags)
    assert [(row.text, row.lang) for row in rows] == list(zip(TEXTS, ["en", "hi"], strict=True))
    assert not bad
    assert [row.extra for row in rows] == ["{}", "{}"]
    assert "left out: audio" in warnings[0]


def test_parquet_by_content_from_a_file_or_a_pipe(tmp_path):
    day = datetime.date(2025, 3, 1)
    columns = {"id": [1.0, None], "text": TEXTS, "day": [day] * 2, "score": [float("nan"), 1]}
    pq.write_table(pa.table(columns | {"audio": UNDECODABLE}), tmp_path / "rows.dat")
    rows, _ = read(tmp_path / "rows.dat")
    assert [(row.id, row.text) for row in rows] == [("1", TEXTS[0]), (None, TEXTS[1])]
    assert json.loads(rows[0].extra) == {"day": "2025-03-01", "score": None}
    data = (tmp_path / "rows.dat").read_bytes()
    assert "2 rows" in cli("plan", "-", stdin=data).stdout
    assert "cut short" in cli("plan", "-", stdin=data[:-9]).stderr


def test_parquet_keeps_the_names_of_class_labels(tmp_path, dataset):
    pq.write_table(dataset.data.table, tmp_path / "rows.parquet")
    assert_read_without_audio(tmp_path / "rows.parquet")


def test_a_clip_inside_a_table_is_refused_not_ignored(tmp_path):
    pq.write_table(pa.table({"text": TEXTS, "ref_audio": UNDECODABLE}), tmp_path / "t.parquet")
    with pytest.raises(InputError, match="'ref_audio' holds bytes"):
        read(tmp_path / "t.parquet")


def test_a_folder_of_data_files(tmp_path, dataset):
    for split in ("train", "test"):
        pq.write_table(dataset.data.table, tmp_path / f"{split}.parquet")
    assert_read_without_audio(f"hf:{tmp_path}", split="test")
    with pytest.raises(InputError, match="--split: train, test"):
        read(f"hf:{tmp_path}")
    with pytest.raises(InputError, match="Did you mean train"):
        read(f"hf:{tmp_path}", split="trian")


def test_folders_from_save_to_disk(tmp_path, dataset):
    datasets.DatasetDict(train=dataset.select([0]), dev=dataset).save_to_disk(tmp_path)
    assert_read_without_audio(f"hf:{tmp_path}", split="dev")
    assert_read_without_audio(f"hf:{tmp_path / 'dev'}")


def test_an_audio_folder(tmp_path):
    clips = [write_clip(tmp_path / f"{n}.wav").name for n in range(2)]
    rows = zip(clips, TEXTS, ["en", "hi"], strict=True)
    keys = ("file_name", "transcription", "lang")
    write_jsonl(tmp_path / "metadata.jsonl", [dict(zip(keys, row, strict=True)) for row in rows])
    assert_read_without_audio(f"hf:{tmp_path}")


def test_configurations(tmp_path):
    card = ["---", "configs:"]
    for name, text in zip(["en", "hi"], TEXTS, strict=True):
        write_jsonl(tmp_path / f"{name}.jsonl", [{"text": text}])
        card += [f"- config_name: {name}", f"  data_files: {name}.jsonl"]
    (tmp_path / "README.md").write_text("\n".join([*card, "---", ""]))
    [row], _ = read(f"hf:{tmp_path}", config="hi")
    assert row.text == TEXTS[1]
    with pytest.raises(InputError, match="--config"):
        read(f"hf:{tmp_path}")


def test_a_hub_name_is_streamed(monkeypatch, dataset):
    def load_dataset(name, config, *, streaming):
        assert (name, config, streaming) == ("owner/speech", "hi_in", True)
        return {"train": dataset.to_iterable_dataset()}

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    assert_read_without_audio("hf:owner/speech", config="hi_in")


def test_the_digest_follows_the_source(tmp_path):
    path = write_jsonl(tmp_path / "train.jsonl", [{"text": "One."}])
    sources = [str(path), f"hf:{tmp_path}"]
    before = list(map(source_digest, sources))
    assert list(map(source_digest, sources)) == before
    write_jsonl(path, [{"text": "Three."}])
    assert not set(map(source_digest, sources)) & {*before, None}
    assert source_digest("-") is source_digest("hf:owner/name") is None
