"""Dialogues, read back by the libraries that trainers use, and checked against the sound."""

import json
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from pyannote.database import FileFinder
from pyannote.database.registry import Registry
from pyannote.database.util import load_rttm, load_stm

import maya_batch
from maya_batch.corpus.audio import encode_flac
from maya_batch.corpus.turns import Turn, with_turn
from maya_batch.errors import InputError
from maya_batch.exporting.gathering import gathered
from tests.support.beep_corpus import (
    RATE,
    beep_row,
    beeps_heard,
    files_of,
    nemo_clips,
    write_corpus,
)
from tests.support.memory import peak_bytes
from tests.support.planning import write_jsonl
from tests.support.runs import make
from tests.support.speech import PIPER, WAV2VEC2, or_skip

VOICES = {"Asha K": "../मीरा 1", "रवि/2": "NA", "Cy": "Cy"}
ASHA, RAVI, CY = VOICES
SCRIPT = [
    (ASHA, "Hello there, how are you?"),
    (RAVI, "Fine."),
    (ASHA, '"Good. | What is new?'),  # two pieces, with a long pause between
    (ASHA, "Tell me."),
    (RAVI, "Not much at all."),
]
EFFECTS = {"speed": "0.8,1.25", "sample_rate": 16_000, "trim_silence": True, "loudness": -23}


def turn_rows(name, script=SCRIPT, take=1):
    return [
        beep_row(
            f"{name}/{take}/{number}",
            text,
            pieces=text.split(" | "),
            voice=VOICES[speaker],
            extra=with_turn("{}", Turn(name, take, number, len(script), speaker, str(script))),
        )
        for number, (speaker, text) in enumerate(script, 1)
    ]


@pytest.fixture(scope="module")
def talks(tmp_path_factory):
    """Two takes of one dialogue and one of another, shuffled over four shards."""
    rows = [*turn_rows("a b/../ग"), *turn_rows("a b/../ग", take=2), *turn_rows("7", SCRIPT[:3])]
    order = np.random.default_rng(0).permutation(len(rows))
    return write_corpus(tmp_path_factory.mktemp("talks"), [rows[at] for at in order])


def lines_of(path):
    return list(map(json.loads, path.read_text("utf-8").splitlines()))


def moshi_clips(folder):
    """The JSON beside each WAV of a moshi export, with its `audio`."""
    paths = [folder / entry["path"] for entry in lines_of(folder / "dialogues.jsonl")]
    return [
        json.loads(path.with_suffix(".json").read_text("ascii"))
        | {"audio": soundfile.read(path)[0]}
        for path in paths
    ]


def assert_segments_hold_the_sound(segments, channel, rate):
    """All energy to 50 dB below the peak is labelled, edge to edge, and no long silence is."""
    times = np.flatnonzero(np.abs(channel) > np.abs(channel).max() * 10 ** (-50 / 20)) / rate
    labelled = 0
    for start, end in segments:
        near = times[(start - 0.1 < times) & (times < end + 0.1)]
        assert (near[0], near[-1]) == pytest.approx((start, end), abs=0.05)
        assert np.diff(near).max() < 0.35
        labelled += len(near)
    assert labelled == len(times)


def assert_rttm_matches_the_channels(rttm, moshi):
    """For dialogues of two speakers, of whom the second is on the left."""
    annotations, clips = load_rttm(rttm / "dialogues.rttm"), moshi_clips(moshi)
    assert {clip["key"] for clip in clips} == set(annotations) != set()
    for clip in clips:
        annotation = annotations[clip["key"]]
        in_order = dict.fromkeys(label for *_, label in annotation.itertracks(yield_label=True))
        for label, channel in zip(in_order, clip["audio"].T[::-1], strict=True):
            segments = annotation.label_timeline(label)
            assert_segments_hold_the_sound(segments, channel, clip["sample_rate"])


@pytest.mark.parametrize("flags", [{}, {"overlap": 1, **EFFECTS}], ids=str)
def test_rttm_and_word_times_follow_each_speakers_channel(talks, exported, flags):
    rttm, moshi = (exported(talks, format=each, **flags).output for each in ("rttm", "moshi"))
    assert_rttm_matches_the_channels(rttm, moshi)
    for clip in moshi_clips(moshi):
        words, times, speakers = zip(*clip["alignments"], strict=True)
        assert " ".join(words) in ("Fine.", "Fine. Not much at all.")
        assert set(speakers) == {"SPEAKER_MAIN"}
        heard = beeps_heard(clip["audio"][:, 0], clip["sample_rate"])
        np.testing.assert_allclose(heard, times, atol=4e-3)
        mix, _ = soundfile.read(rttm / "audio" / f"{clip['key']}.wav")
        assert np.corrcoef(mix, clip["audio"].sum(axis=1))[0, 1] > 0.999


def test_rttm_follows_real_speech_and_no_speech_is_cut_away(exported, tmp_path):
    said = ["Hello. Is this Fifth Street?", "Yes, it is.", "Thanks!", "Perhaps next month."]
    turns = [{"speaker": [ASHA, RAVI][n % 2], "text": text} for n, text in enumerate(said)]
    manifest = tmp_path / "talk.jsonl"
    manifest.write_text(json.dumps({"id": "d 1", "lang": "en", "turns": turns}))
    run = partial(make, model=f"{PIPER},en_US-john-medium", asr=WAV2VEC2, max_cer=1)
    corpus = or_skip(run, manifest, tmp_path / "piper").output
    for flags in ({}, EFFECTS):
        rttm, moshi = (exported(corpus, format=f, overlap=0.5, **flags) for f in ("rttm", "moshi"))
        assert_rttm_matches_the_channels(rttm.output, moshi.output)
    (clip,) = moshi_clips(exported(corpus, format="moshi").output)
    assert [word for word, *_ in clip["alignments"]] == f"{said[1]} {said[3]}".split()
    assert all(start < end for _, (start, end), _ in clip["alignments"])
    stored = sum(np.square(turn["audio"]).sum() for turn in nemo_clips(exported(corpus).output))
    assert np.square(clip["audio"]).sum() == pytest.approx(stored, rel=1e-3)


def test_augmentation_moves_nothing_and_spares_the_models_side(talks, exported, noises, tmp_path):
    (tmp_path / "rirs").mkdir()
    soundfile.write(tmp_path / "rirs" / "late.wav", np.r_[np.zeros(RATE), 0.5, 0.1], RATE)
    flags = {"rirs": tmp_path / "rirs", "noise": noises, "snr_db": 25, "telephone": 1}
    dry, wet = (exported(talks, format="rttm", **each).output for each in ({}, flags))
    assert (dry / "dialogues.rttm").read_text() == (wet / "dialogues.rttm").read_text()
    for clip in lines_of(wet / "clips.jsonl"):
        assert (clip["reverb"], clip["snr_db"], clip["telephone"]) == ("late.wav", 25, True)
        times = [(w["start_seconds"], w["end_seconds"]) for t in clip["turns"] for w in t["words"]]
        heard = beeps_heard(soundfile.read(wet / clip["path"])[0], RATE)
        np.testing.assert_allclose(heard, times, atol=4e-3)
    dry, wet = (moshi_clips(exported(talks, format="moshi", **f).output)[0] for f in ({}, flags))
    assert (dry["audio"] == wet["audio"]).all(axis=0).tolist() == [True, False]


def test_the_share_of_overlaps_is_as_asked_and_nobody_overlaps_themselves(exported, tmp_path):
    script = [
        (ASHA, "A turn of eight words in a row"),
        (RAVI, "And then eight more in a reply"),
    ] * 15
    script += [(ASHA, "Oh"), (RAVI, "Yes"), (RAVI, "And more"), (ASHA, "No"), (RAVI, "Yes")]
    corpus = write_corpus(tmp_path / "long", turn_rows("long", script), shard_size=50)
    overlaps = []
    for share in (0, 0.5, 1):
        folder = exported(corpus, format="rttm", overlap=share).output
        turns = lines_of(folder / "clips.jsonl")[0]["turns"]
        overlaps.append(sum(b["start_seconds"] < a["end_seconds"] for a, b in pairwise(turns[:31])))
        for speaker in (ASHA, RAVI):
            own = [turn for turn in turns if turn["speaker"] == speaker]
            assert all(a["end_seconds"] < b["start_seconds"] for a, b in pairwise(own))
    assert overlaps == [0, pytest.approx(15, abs=6), 30]


def test_pyannote_opens_the_protocol_and_a_voice_keeps_its_label(exported):
    rows = [
        row for n in range(8) for row in turn_rows(f"d {n}", [*SCRIPT[:3], (RAVI, "No " * (n + 1))])
    ]
    summary = exported(rows, format="rttm", splits="50,50,0")
    (registry := Registry()).load_database(summary.output / "database.yml")
    protocol = registry.get_protocol(
        "MayaBatch.SpeakerDiarization.Dialogues", {"audio": FileFinder(registry)}
    )
    files = {"train": list(protocol.train()), "validation": list(protocol.development())}
    assert {split: len(found) for split, found in files.items()} == summary.clips
    labels = set()
    for split, found in files.items():
        transcripts = load_stm(summary.output / split / "dialogues.stm")
        for file in found:
            seconds = soundfile.info(file["audio"]).duration
            assert file["annotated"].duration() == pytest.approx(seconds, abs=1e-3)
            assert len(list(transcripts[file["uri"]].itertracks())) == 4
            labels |= {*file["annotation"].labels(), *transcripts[file["uri"]].labels()}
    assert len(labels) == 2


def test_the_loader_of_moshi_finetune_reads_both_channels(talks, exported):
    sphn = pytest.importorskip("sphn")
    folder = exported(talks, format="moshi").output
    (listed,) = folder.rglob("*jsonl")
    loaded = sphn.dataset_jsonl(
        str(listed), duration_sec=30, sample_rate=RATE, pad_last_segment=True
    )
    for sample, clip in zip(loaded.seq(), moshi_clips(folder), strict=True):
        audio = sample["data"][:, : sample["unpadded_len"]]
        np.testing.assert_allclose(audio, clip["audio"].T, atol=1e-4)


def test_lhotse_gets_a_supervision_for_each_turn(exported):
    lhotse = pytest.importorskip("lhotse")
    rows = [beep_row("alone", "An ordinary row"), *turn_rows("d")]
    folder = exported(rows, format="lhotse", labels="lower", speed=1.1).output
    alone, cut = lhotse.CutSet.from_shar(in_dir=folder)
    lhotse.validate(cut, read_data=True)
    assert [each.text for each in alone.supervisions] == ["an ordinary row"]
    assert cut.dialogue["id"] == "d"
    assert [each.speaker for each in cut.supervisions] == [VOICES[name] for name, _ in SCRIPT]
    assert cut.supervisions[2].text == "good what is new"
    words = [(w.start, w.end) for each in cut.supervisions for w in each.alignment["word"]]
    np.testing.assert_allclose(beeps_heard(cut.load_audio()[0], RATE), words, atol=4e-3)
    for turn in cut.trim_to_supervisions():
        assert len(beeps_heard(turn.load_audio()[0], RATE)) == len(
            turn.supervisions[0].text.split()
        )


@pytest.mark.parametrize(
    ("speakers", "flags", "main", "beeps"),
    [
        ([ASHA, ASHA], {}, ASHA, [2, 0]),
        ([ASHA, RAVI, CY, ASHA], {}, RAVI, [1, 3]),
        ([ASHA, RAVI, CY, ASHA], {"main_speaker": "asha k"}, ASHA, [2, 2]),
    ],
)
def test_one_speaker_is_on_the_left_and_any_others_on_the_right(
    exported, speakers, flags, main, beeps
):
    rows = turn_rows("d", [(speaker, "Word") for speaker in speakers])
    (clip,) = moshi_clips(exported(rows, format="moshi", **flags).output)
    assert (clip["main_speaker"], len(clip["alignments"])) == (main, beeps[0])
    assert [len(beeps_heard(channel, RATE)) for channel in clip["audio"].T] == beeps


def test_a_turn_of_only_a_tag_needs_no_word_times(exported):
    rows = turn_rows("d", [(ASHA, "Hi"), (RAVI, "[laughs]"), (RAVI, "Hello")])
    rows[1]["words"] = None
    (clip,) = moshi_clips(exported(rows, format="moshi").output)
    assert [word for word, *_ in clip["alignments"]] == ["Hello"]


SILENCE = {"bytes": encode_flac(np.zeros(2 * RATE), RATE), "path": ""}


@pytest.mark.parametrize(
    ("change", "flags", "name"),
    [
        (None, {"format": "lhotse"}, "a missing turn"),
        ({"extra": turn_rows("bad")[0]["extra"]}, {"format": "rttm"}, "a missing turn"),
        ({"voice": "Cy"}, {"format": "rttm"}, "a half-made edit"),
        (
            {"extra": turn_rows("bad", SCRIPT[:2] * 2 + SCRIPT[4:])[1]["extra"]},
            {"format": "rttm"},
            "a half-made edit",
        ),
        ({"cer": 0.5}, {"format": "rttm", "max_cer": 0.1, "unchecked": "keep"}, "--max-cer"),
        ({"lang": "hi"}, {"format": "lhotse", "lang": "en"}, "--lang"),
        ({"spoken_text": "5"}, {"format": "rttm", "labels": "lower"}, "--labels"),
        ({"audio": SILENCE}, {"format": "rttm"}, "a silent turn"),
        ({"words": None}, {"format": "moshi"}, "having no word times"),
    ],
)
def test_a_dialogue_with_a_bad_turn_is_left_out_whole(exported, change, flags, name):
    bad = turn_rows("bad")
    bad[1:2] = [bad[1] | change] if change else []
    summary = exported([*bad, *turn_rows("good")], **flags)
    assert summary.clips == {"train": 1}
    assert {name: count for name, count in summary.left_out.items() if count} == {name: 1}
    assert summary.warnings[0].startswith(f"Left out by {name}: 1 clip")


def test_ordinary_rows_are_counted_where_they_have_no_place(exported):
    summary = exported([*turn_rows("d"), beep_row("alone", "Hello")], format="rttm")
    assert summary.left_out == {"not being in a dialogue": 1}
    assert "first 'alone'" in summary.warnings[0]


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        (
            [row | {"words": None} for row in turn_rows("d")],
            {"format": "moshi"},
            r"`maya-batch score \S+corpus0 --asr MODEL`",
        ),
        (turn_rows("d"), {"format": "moshi", "main_speaker": "Nobody"}, "speaker of that name"),
        ([beep_row("a", "Hi")], {"format": "rttm"}, "rows that have `turns`"),
        ([], {"format": "nemo", "overlap": 0.5}, "is for --format rttm, moshi, lhotse"),
        ([], {"format": "rttm", "per_piece": True}, "whole dialogues"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_the_remedy(exported, rows, flags, message):
    with pytest.raises(InputError, match=message):
        exported(rows, **flags)


def test_a_turn_of_only_a_tag_has_an_empty_label(exported):
    summary = exported(
        turn_rows("d", [SCRIPT[1], (ASHA, "[laughs]")]), format="rttm", labels="upper"
    )
    (clip,) = lines_of(summary.output / "clips.jsonl")
    assert [turn["text"] for turn in clip["turns"]] == ["FINE", ""]


def test_a_script_keeps_its_split_under_any_id_and_without_a_turn(exported, tmp_path):
    def splits(name, prefix, typed, dropped=()):
        turns = [
            [{"speaker": "AB"[k % 2], "text": typed(f"Topic {n}, line {k}.")} for k in range(3)]
            for n in range(8)
        ]
        rows = [{"id": f"{prefix}{n}", "turns": own} for n, own in enumerate(turns)]
        make(write_jsonl(tmp_path / f"{name}.jsonl", rows), tmp_path / name, shard_size=50)
        if dropped:
            maya_batch.curate(tmp_path / name, drop=dropped, progress=False)
        folder = exported(tmp_path / name, splits="50,50,0").output
        return [{c["id"][1] for c in nemo_clips(folder / s)} for s in ("train", "validation")]

    assert splits("a", "a", str) == splits("b", "b", str.lower, [f"b{n}-turn2" for n in range(8)])


def test_one_name_for_voices_of_two_models_gets_a_warning(exported):
    rows = [*turn_rows("a"), *(row | {"model": "other"} for row in turn_rows("b"))]
    assert "count as one speaker" in exported(rows, format="rttm").warnings[-1]
    assert not exported(rows[:5], format="rttm").warnings


def test_a_script_stays_in_one_split_and_stock_turns_tie_nothing(exported, tmp_path):
    scripts = [[(ASHA, "Yes."), (RAVI, f"Line {n}")] for n in range(10)]
    rows = [
        row
        for n, script in enumerate(scripts)
        for name, take in [(f"{n}", 1), (f"{n}", 2), (f"{n}/copy", 1)]
        for row in turn_rows(name, script, take)
    ]
    corpus = write_corpus(tmp_path / "many", rows, shard_size=25)
    turns, whole = (exported(corpus, format=f, splits="50,50,0").output for f in ("nemo", "rttm"))
    found = []
    for split in ("train", "validation"):
        ids = {clip["id"] for clip in nemo_clips(turns / split)}
        dialogues = lines_of(whole / split / "clips.jsonl")
        assert ids == {turn["id"] for clip in dialogues for turn in clip["turns"]} != set()
        found.append({name.partition("/")[0] for name in ids})
    assert sorted([*found[0], *found[1]]) == list("0123456789")


@pytest.mark.parametrize("format", ["rttm", "moshi"])
def test_the_seed_alone_decides_the_bytes(talks, exported, format):
    flags = {"format": format, "overlap": 0.5, "reverb": 0.5}
    first, again = (files_of(exported(talks, threads=n, **flags).output) for n in (1, 3))
    assert first == again
    other = exported(talks, seed=1, **flags)
    assert other.seconds["train"] != json.loads(first[".export.json"])["seconds"]["train"]


def test_turns_that_lie_far_apart_do_not_wait_in_memory():
    rows = (
        {"extra": with_turn("{}", Turn(str(name), 1, number, 2, "A", "")), "audio": bytes(200_000)}
        for number in (2, 1)
        for name in range(100)
    )
    orders = []
    numbers = ([turn.number for turn, _ in take] for take in gathered(rows))
    assert peak_bytes(orders.extend, numbers) < 4_000_000
    assert orders == [[1, 2]] * 100
