"""Every format, read back by the library that trainers use, on the most awkward rows."""

import csv
import json
import re
import shutil
import tarfile
from functools import partial
from itertools import cycle

import numpy as np
import pytest
import soundfile

from maya_batch.exporting.options import FORMATS
from tests.exporting.formats import ROW_FORMATS
from tests.support.beep_corpus import (
    LICENCE,
    RATE,
    beep_row,
    beeps_heard,
    files_of,
    samples_of,
    write_corpus,
)

IDS = [
    *("ch1.2", "ch1.3", "a/b", "a_b", "../x", "../../x", "/x", "A", "a", ".", "..", "a b", "a\\b"),
    *("x" * 5000, "x" * 5000 + "y", "किताब", "कुतुब", "\u00e9", "e\u0301", "CON", "new\nline"),
    *("my-test-1", "dev_2", "x-sub1", "007", "7"),
]
TEXTS = [
    "Either | or || neither",
    '"An unbalanced quote',
    'She said "yes", and left.',
    "Two\nlines\r\nand\ta tab\u2028or\x85so",
    "यह किताब है|",
    "<s> We are #0 </s>",
    "  back\\slash, \x1b[31mescape\x00 ",
    "2024-01-01",
]
VOICES = ["Ada", "ada", "Ada-1", "Ada 1", "../Ada", "आशा", "मीरा"]
ROWS = {
    row_id: beep_row(row_id, f"{text} {n}", voice=voice, level=0.1 + n / 50)
    for n, (row_id, text, voice) in enumerate(zip(IDS, cycle(TEXTS), cycle(VOICES)))
}
ROWS["7"] |= {"words": None, "cer": 0.25, "lang": "hi", "extra": '{"topic": "sevens"}'}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("awkward"), list(ROWS.values()))


@pytest.fixture
def lhotse():
    return pytest.importorskip("lhotse")


@pytest.fixture
def load_dataset(tmp_path):
    if not shutil.which("ffmpeg"):
        pytest.skip("datasets needs FFmpeg to read an audiofolder")
    pytest.importorskip("torchcodec", reason="datasets needs torchcodec to read an audiofolder")
    import datasets

    return partial(datasets.load_dataset, cache_dir=str(tmp_path / "hf"))


def assert_all_rows_came_through(found):
    """`found` has the id, exact text, voice and audio that a reader gave for each clip."""
    assert [row_id for row_id, *_ in found] == IDS
    for row_id, text, voice, audio in found:
        assert (text, voice) == (ROWS[row_id]["text"], ROWS[row_id]["voice"])
        np.testing.assert_array_equal(np.ravel(audio), samples_of(ROWS[row_id]["audio"]["bytes"]))


def json_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def with_sidecar(folder, recordings):
    return [
        (clip["id"], clip["text"], clip["voice"], recordings[clip["key"]].load_audio())
        for clip in json_lines(folder / "clips.jsonl")
    ]


def test_webdataset_reads_its_shards(awkward, exported):
    webdataset = pytest.importorskip("webdataset")
    shards = sorted(exported(awkward, format="webdataset", shard_size=10).output.glob("*.tar"))
    samples = list(webdataset.WebDataset(list(map(str, shards)), shardshuffle=False).decode())
    assert len(shards) == 3
    assert_all_rows_came_through(
        [(s["json"]["id"], s["txt"], s["json"]["voice"], samples_of(s["flac"])) for s in samples]
    )
    assert samples[0]["json"]["words"][0] == ROWS["ch1.2"]["words"][0]
    assert json.loads(samples[-1]["json"]["extra"]) == {"topic": "sevens"}


def test_lhotse_reads_shar(awkward, exported, lhotse):
    cuts = list(lhotse.CutSet.from_shar(in_dir=exported(awkward, format="lhotse").output))
    said = [cut.supervisions[0] for cut in cuts]
    assert_all_rows_came_through(
        [
            (s.custom["id"], s.text, s.speaker, c.load_audio())
            for s, c in zip(said, cuts, strict=True)
        ]
    )
    assert said[0].alignment["word"][0][:3] == ("Either", 0.3, 0.2)
    assert (said[-1].language, list(said[-1].alignment)) == ("hi", ["piece"])
    assert LICENCE in said[0].custom["notice"]


@pytest.mark.parametrize("audio_format", FORMATS["lhotse"])
def test_lhotse_finds_every_codec_valid_in_every_split(plain, exported, lhotse, audio_format):
    flags = {"splits": "40,30,30", "shard_size": 2, "sample_rate": 16_000, "speed": "0.9,1"}
    summary = exported(plain, format="lhotse", audio_format=audio_format, **flags)
    for split, count in summary.clips.items():
        cuts = list(lhotse.CutSet.from_shar(in_dir=summary.output / split))
        assert len(cuts) == count > 0
        for cut in cuts:
            lhotse.validate(cut, read_data=True)
            assert cut.load_audio().shape == (1, cut.num_samples)


def test_lhotse_reads_kaldi(awkward, exported, lhotse, tmp_path):
    folder = exported(awkward, format="kaldi", output=tmp_path / "with a space").output
    recordings, supervisions, _ = lhotse.kaldi.load_kaldi_data_dir(folder, RATE)
    lhotse.validate_recordings_and_supervisions(recordings, supervisions)
    assert_all_rows_came_through(with_sidecar(folder, recordings))
    assert len({each.speaker for each in supervisions}) == len(VOICES)
    assert {"Either | or || neither 0", "Two lines and a tab or so 3"} < {
        each.text for each in supervisions
    }


def test_kaldi_tables_follow_the_rules_of_its_validator(awkward, exported):
    folder = exported(awkward, format="kaldi", speed=[0.9, 1, 1.1]).output

    def table(name):
        return [line.split(b" ", 1) for line in (folder / name).read_bytes().splitlines()]

    utt2spk = table("utt2spk")
    utterances = [utterance for utterance, _ in utt2spk]
    assert utterances == sorted(set(utterances)) and len(utterances) == 3 * len(IDS)
    assert utt2spk == sorted(utt2spk, key=lambda line: line[::-1])
    assert utt2spk == [[utt, spk] for spk, utts in table("spk2utt") for utt in utts.split()]
    for name in ("wav.scp", "text", "utt2dur", "reco2dur", "utt2lang", "utt2uniq"):
        assert [utterance for utterance, _ in table(name)] == utterances
    assert len({original for _, original in table("utt2uniq")}) == len(IDS)
    assert not re.search(r"</?s>|#0|[^\S \n]|[\0\x1b]", (folder / "text").read_bytes().decode())
    ctm = [(utterance, *rest.split()) for utterance, rest in table("words.ctm")]
    assert {len(line) for line in ctm} == {5}
    assert ctm == sorted(ctm, key=lambda line: (line[0], float(line[2])))
    assert (b"1", b"0.300", b"0.200", b"Either") in {line[1:] for line in ctm}


def test_lhotse_and_csv_read_ljspeech(awkward, exported, lhotse):
    from lhotse.recipes import prepare_ljspeech

    summary = exported(awkward, format="ljspeech")
    manifests = prepare_ljspeech(summary.output)
    assert_all_rows_came_through(with_sidecar(summary.output, manifests["recordings"]))
    with (summary.output / "metadata.csv").open(encoding="utf-8", newline="") as file:
        lines = list(csv.reader(file, delimiter="|", strict=True))
    assert lines == [[s.id, s.text, s.normalized_text] for s in manifests["supervisions"]]
    assert lines[2][1] == "She said “yes”, and left. 2"
    assert "no column for the speaker" in summary.warnings[0]


def test_datasets_reads_audiofolder(awkward, exported, load_dataset):
    folder = exported(awkward, format="audiofolder", shard_size=10).output
    splits = load_dataset("audiofolder", data_dir=str(folder))
    assert list(splits) == ["train"]
    assert_all_rows_came_through(
        [(row["id"], row["text"], row["voice"], row["audio"]["array"]) for row in splits["train"]]
    )
    assert splits["train"][0]["words"][0] == ROWS["ch1.2"]["words"][0]


def test_datasets_finds_the_splits_and_never_a_stale_export(awkward, exported, load_dataset):
    first = exported(awkward, format="audiofolder", splits=(50, 25, 25))
    folder = str(first.output)
    for loaded in (load_dataset("audiofolder", data_dir=folder), load_dataset(folder)):
        assert {name: len(rows) for name, rows in loaded.items()} == first.clips
    for flags in ({"splits": (50, 25, 25), "voice": "Ada,ada"}, {}):
        again = exported(awkward, format="audiofolder", output=folder, overwrite=True, **flags)
        counts = {name: count for name, count in again.clips.items() if count}
        assert {name: len(rows) for name, rows in load_dataset(folder).items()} == counts


@pytest.mark.parametrize("audio_format", ["opus", "mp3"])
def test_datasets_decodes_lossy_audio(plain, exported, load_dataset, audio_format):
    folder = exported(plain, format="audiofolder", audio_format=audio_format).output
    row = load_dataset(str(folder), split="train")[0]
    times = [(word["start_seconds"], word["end_seconds"]) for word in row["words"]]
    heard = beeps_heard(row["audio"]["array"], row["audio"]["sampling_rate"])
    np.testing.assert_allclose(heard, times, atol=4e-3)


def test_nemo_manifest_names_files_beside_it(awkward, exported):
    folder = exported(awkward).output
    found = []
    for entry in json_lines(folder / "manifest.json"):
        audio, rate = soundfile.read(folder / entry["audio_filepath"])
        assert entry["duration"] == len(audio) / rate
        found.append((entry["id"], entry["text"], entry["voice"], audio))
    assert_all_rows_came_through(found)


def test_tarred_nemo_lists_exactly_the_members_of_each_shard(awkward, exported):
    folder = exported(awkward, tarred=True, shard_size=10).output
    entries, found = [], []
    for shard in range(3):
        own = json_lines(folder / "sharded_manifests" / f"manifest_{shard}.json")
        with tarfile.open(folder / f"audio_{shard}.tar") as tar:
            assert [(e["audio_filepath"], e["shard_id"]) for e in own] == [
                (name, shard) for name in tar.getnames()
            ]
            for e in own:
                audio = samples_of(tar.extractfile(e["audio_filepath"]).read())
                found.append((e["id"], e["text"], e["voice"], audio))
        entries += own
    assert entries == json_lines(folder / "tarred_audio_manifest.json")
    assert_all_rows_came_through(found)


@pytest.mark.parametrize("format", ROW_FORMATS)
def test_names_are_safe_on_any_disk_and_stay_inside(awkward, exported, tmp_path, format):
    before = files_of(awkward)
    exported(awkward, format=format, output=tmp_path / "a" / "b" / "out", per_piece=True)
    names = list(files_of(tmp_path))
    assert all(re.fullmatch(r"a/b/out/([\w.-]{1,99}/?)+", name, re.ASCII) for name in names)
    assert len({name.lower() for name in names}) == len(names)
    assert files_of(awkward) == before


@pytest.mark.parametrize("format", ROW_FORMATS)
def test_the_readme_carries_the_notice_and_licence(plain, exported, format):
    readme = (exported(plain, format=format, splits="80,10,10").output / "README.md").read_text()
    assert "Synthetic speech" in readme and LICENCE in readme


@pytest.mark.parametrize("format", ROW_FORMATS)
def test_the_same_command_writes_the_same_bytes(plain, exported, noises, tmp_path, format):
    flags = {"format": format, "noise": noises, "telephone": 0.5, "splits": "60,20,20"}
    flags |= {"output": tmp_path / "out", "overwrite": True}
    first = files_of(exported(plain, threads=1, **flags).output)
    assert files_of(exported(plain, threads=3, **flags).output) == first
