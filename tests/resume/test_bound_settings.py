"""Which settings a later run of a corpus may change. The lists are written out on purpose."""

import re

import pytest

from maya_batch.corpus.reader import open_corpus
from maya_batch.errors import InputError
from maya_batch.settings.table import SETTINGS
from tests.support.runs import make, snapshot, sounds, write_rows

REFUSED = {
    "model": ("tone:other", "--model: was tone:test, now tone:other"),
    "precision": ("bf16", "--precision: was fp32, now bf16"),
    "split": ("test", "--split: was not set, now test"),
    "config": ("hi", "--config: was not set, now hi"),
    "text_column": ("text", "--text-column: was not set, now text"),
    "id_column": ("id", "--id-column: was not set, now id"),
    "lang_column": ("lang", "--lang-column: was not set, now lang"),
    "voice_column": ("who", "--voice-column: was not set, now who"),
    "spoken_column": ("text", "--spoken-column: was not set, now text"),
    "segment": ("2,15", "--segment: was not set, now [2.0, 15.0]"),
    "pass_through": ("seed", "--pass-through: was not set, now ['seed']"),
    "lang": ("en", "--lang: was not set, now en"),
    "voice": ("low", "--voice: was auto, now low"),
    "clone_mode": ("icl", "--clone-mode: was not set, now icl"),
    "instruction": ("Slowly", "--instruction: was not set, now Slowly"),
    "takes": (2, "--takes: was 1, now 2"),
    "normalize": (False, "--normalize: was on, now off"),
    "seed": (1, "--seed: was 0, now 1"),
    "temperature": (0.5, "--temperature: was not set, now 0.5"),
    "top_k": (5, "--top-k: was not set, now 5"),
    "top_p": (0.5, "--top-p: was not set, now 0.5"),
    "repetition_penalty": (0, "--repetition-penalty: was not set, now 0.0"),
    "depth_temperature": (0.5, "--depth-temperature: was not set, now 0.5"),
    "depth_top_k": (5, "--depth-top-k: was not set, now 5"),
    "guidance": (0, "--guidance: was not set, now 0.0"),
    "max_frames": (9, "--max-frames: was not set, now 9"),
    "piece_seconds": (5, "--piece-seconds: was 20.0, now 5.0"),
    "gap_seconds": (1, "--gap-seconds: was 0.15, now 1.0"),
    "shard_size": (4, "--shard-size: was 3, now 4"),
    "keep_codes": (True, "--keep-codes: was off, now on"),
    "retries": (0, "--retries: was 2, now 0"),
    "checks": (False, "--checks: was on, now off"),
    "asr": ("owner/name", "--asr: was not set, now owner/name"),
    "max_cer": (0.1, "--max-cer: was not set, now 0.1"),
    "asr_by_lang": ({"hi": "owner/name"}, "asr_by_lang: was not set, now {'hi': 'owner/name'}"),
    "max_cer_by_lang": ({"hi": 0.3}, "max_cer_by_lang: was not set, now {'hi': 0.3}"),
}
ALLOWED = {
    "source_format": "jsonl",
    "encoding": "ascii",
    "limit": 50,
    "skip_bad_rows": True,
    "batch_size": 2,
    "memory_gb": 3,
    "prefix_cache": False,
    "proof": False,
    "workers": 2,
    "part": "1/1",
    "dask": "tcp://127.0.0.1:1",  # `make` runs the job in this process whatever is given
    "stall_seconds": 99,
    "redo_rejected": True,
    "redo_changed": True,
    "redo_missing": True,
    "circuit_breaker": False,
    "trust_remote_code": True,
}
TESTED_APART = {
    "shard_seconds",
    "codec",
    "speaker_encoder",
    "clips",
    "output",
    "columns",
    "lexicon",
    "hours",
    "voice_by_lang",
}


@pytest.fixture(scope="module")
def half_made(tmp_path_factory):
    """A manifest and its corpus, for tests that change neither."""
    folder = tmp_path_factory.mktemp("bound")
    manifest = write_rows(folder / "rows.jsonl")
    return manifest, make(manifest, folder / "corpus", part="1/2").output


def test_every_setting_is_in_one_list():
    assert sorted([*REFUSED, *ALLOWED, *TESTED_APART]) == sorted(SETTINGS)


@pytest.mark.parametrize("key", REFUSED)
def test_a_bound_setting_is_refused_by_name_and_nothing_is_touched(half_made, key):
    (manifest, out), (value, named) = half_made, REFUSED[key]
    source = f"hf:{manifest.parent}" if key in ("split", "config") else manifest
    needed = {"asr": "owner/name"} if key.startswith("max_cer") else {}
    before = snapshot(out)
    with pytest.raises(InputError, match=rf"made differently:\n(.*\n)*  {re.escape(named)}\n"):
        make(source, out, **needed, **{key: value})
    assert snapshot(out) == before


@pytest.mark.parametrize("key", ALLOWED)
def test_any_other_setting_may_change(manifest, out, unbroken, key):
    make(manifest, out, part="1/2")
    make(manifest, out, **{key: ALLOWED[key]})
    assert sounds(out) == unbroken(manifest)


def test_a_model_that_cannot_be_opened_is_named_as_the_change(half_made):
    with pytest.raises(InputError, match="--model: was tone:test, now nothing:such"):
        make(*half_made, model="nothing:such")


def test_other_weights_under_the_same_name_are_refused(half_made, monkeypatch):
    monkeypatch.setenv("TONE_REVISION", "+1")
    with pytest.raises(InputError, match=r"model: revision was tone:test, now tone:test\+1"):
        make(*half_made)


def test_a_setting_that_selects_rows_has_the_manifest_read_again(manifest, out):
    make(manifest, out, limit=4)
    assert make(manifest, out, limit=6).made.rows == 2
    with pytest.raises(InputError, match="6 rows removed"):
        make(manifest, out, limit=6, source_format="text", skip_bad_rows=True)
    assert open_corpus(out).tally.rows == 6
