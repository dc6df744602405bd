"""`--labels` and `--speaker-column`: transcripts that a trainer takes as they are."""

import gzip
import io
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from maya_batch.errors import InputError
from maya_batch.exporting.labels import is_only_words, label_of
from tests.exporting.formats import ROW_FORMATS
from tests.support.beep_corpus import beep_row, files_of, nemo_clips
from tests.support.runs import make, write_rows
from tests.support.speech import PIPER, WAV2VEC2, piper_engine

SAID_ALOUD = ["an A/B test", "a B.Tech", "the .NET way", "It ended.Then", "Yahoo!Mail"]
ROW = beep_row("a", "Dr. Rao’s well-known. 2!", pieces=["doctor Rao’s well-known.", "— Two!"])


@pytest.mark.parametrize(
    ("spoken", "label"),
    [
        ("[clears throat] Don’t, O'Brien![Laughs]", "don't o'brien"),
        ("‘The dogs’ bowl,’ 'tis rock'n'roll", "the dogs bowl tis rock'n'roll"),
        ("well-known—and...or…so_on\nU.S.A.", "well known and or so on u s a"),
        ("दु:ख हुआ: ए.पी.जे. ने कहा", "दुःख हुआ ए पी जे ने कहा"),
        ("co\u00adoperate\u200bnow\u200e Cafe\u0301", "cooperate now caf\u00e9"),
        ("यह किताब है।लड़का॥ क्\u200dष है|", "यह किताब है लड़का क्\u200dष है"),
        ("അവന്\u200d, ಕನ್\u200cನಡ. \u200d", "അവന്\u200d ಕನ್\u200cನಡ"),
    ],
)
def test_a_label_is_the_bare_words(spoken, label):
    assert label_of(spoken, "lower") == label
    assert label_of(spoken, "upper") == label.upper()
    assert is_only_words(label)


@pytest.mark.parametrize(
    "spoken",
    ["Room 5", "५ लोग", "x = y", "R&D", "ten %", "half ½", "Hi 🙂", "[laughs]", "...", *SAID_ALOUD],
)
def test_a_label_that_is_not_all_words_is_left_out_with_a_warning(exported, spoken):
    summary = exported([ROW, beep_row("odd", spoken)], labels="lower")
    assert (summary.clips, summary.left_out) == ({"train": 1}, {"--labels": 1})
    assert "1 clip, first 'odd'" in summary.warnings[0]


def test_an_english_label_has_no_accents(exported):
    text = "The café’s naïve Æsop, İzmir and Hawaiʻi"
    rows = [beep_row("en", text), beep_row("fr", "Le café", lang="fr")]
    clips = nemo_clips(exported(rows, labels="upper").output)
    assert [c["text"] for c in clips] == ["THE CAFE'S NAIVE AESOP IZMIR AND HAWAI'I", "LE CAFÉ"]


def test_an_export_with_no_good_label_says_how_to_get_them(exported):
    with pytest.raises(InputError, match=r"1 by --labels.*--lexicon"):
        exported([beep_row("odd", "Room 5")], labels="upper")


def test_pieces_and_words_agree_with_the_label(exported):
    (clip,) = nemo_clips(exported([ROW], labels="upper").output)
    assert clip["text"] == clip["spoken_text"] == "DOCTOR RAO'S WELL KNOWN TWO"
    assert clip["source_text"] == ROW["text"]
    assert [piece["text"] for piece in clip["pieces"]] == ["DOCTOR RAO'S WELL KNOWN", "TWO"]
    assert [word["word"] for word in clip["words"]] == clip["text"].split()
    times = [(word["start_seconds"], word["end_seconds"]) for word in clip["words"][2:4]]
    np.testing.assert_allclose(times, [(0.9, 0.989), (0.989, 1.1)], atol=1e-3)
    pieces = nemo_clips(exported([ROW], labels="lower", per_piece=True).output)
    assert [each["text"] for each in pieces] == ["doctor rao's well known", "two"]


@pytest.mark.parametrize("format", ROW_FORMATS)
def test_no_format_keeps_the_unlabelled_spoken_text(exported, format):
    folder = exported([ROW], format=format, labels="upper").output
    unpack = {".gz": gzip.decompress, ".parquet": lambda data: repr(table_of(data)).encode()}
    written = b"".join(
        unpack.get(Path(name).suffix, bytes)(data) for name, data in files_of(folder).items()
    )
    assert b"DOCTOR RAO'S WELL KNOWN TWO" in written
    assert b"doctor" not in written


def table_of(data):
    return pq.read_table(io.BytesIO(data)).to_pylist()


def test_ljspeech_can_name_the_speaker(exported):
    rows = [ROW, beep_row("b", "Yes.", voice="आशा | B")]
    summary = exported(rows, format="ljspeech", speaker_column=True)
    lines = [line.split("|") for line in (summary.output / "metadata.csv").read_text().splitlines()]
    assert [line[1:] for line in lines] == [["Ada", ROW["spoken_text"]], ["आशा B", "Yes."]]
    assert all((summary.output / "wavs" / f"{line[0]}.wav").exists() for line in lines)
    assert not summary.warnings


def test_wav2vec2_trains_straight_from_an_export(exported, tmp_path):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    piper_engine()
    texts = ["Dr. O’Neil’s well-known fee: $4!", '[laughs] "Tea/coffee" — at 5 p.m.?']
    manifest = write_rows(tmp_path / "rows.jsonl", 2, r0=texts[0], r1=texts[1])
    corpus = make(manifest, tmp_path / "piper", model=PIPER).output
    clips = nemo_clips(exported(corpus, labels="upper", sample_rate=16_000).output)
    try:
        processor = transformers.Wav2Vec2Processor.from_pretrained(WAV2VEC2)
        model = transformers.Wav2Vec2ForCTC.from_pretrained(WAV2VEC2, apply_spec_augment=False)
    except OSError as error:
        pytest.skip(str(error).splitlines()[0])
    model.freeze_feature_encoder()
    torch.manual_seed(0)
    optimiser = torch.optim.SGD(model.train().parameters(), lr=1e-6)
    before = model.lm_head.weight.detach().clone()
    assert len(clips) == 2
    for clip in clips:
        batch = processor(
            audio=clip["audio"],
            text=clip["text"],
            sampling_rate=clip["sample_rate"],
            return_tensors="pt",
        )
        assert processor.tokenizer.unk_token_id not in batch["labels"]
        assert processor.decode(batch["labels"][0], group_tokens=False) == clip["text"]
        loss = model(**batch).loss
        assert 0 < loss.item() < 2 * len(clip["text"])  # the labels are what the model hears
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    assert not torch.equal(model.lm_head.weight, before)
