"""Loading a release as it comes, and refusing one that is not whole."""

import json
import shutil

import mlx.core as mx
import numpy as np
import pytest

from maya_batch.engines import DEFAULT_MODEL, hub, maya
from maya_batch.engines.base import EngineOptions
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.loading import read_tensors
from maya_batch.engines.maya.release import PINNED_REVISION, open_release
from maya_batch.engines.maya.voices import find_speaker, read_speakers
from maya_batch.errors import InputError, ModelError

HEAD = "depth.heads.3.weight"


@pytest.fixture
def folder(release, tmp_path):
    return shutil.copytree(release, tmp_path / "release")


def edit_json(path, change):
    content = json.loads(path.read_text(encoding="utf-8"))
    path.write_text(json.dumps(change(content) or content))


def as_one_file(folder, change=lambda tensors: None, aliases=None):
    tensors = read_tensors(open_release(str(folder)))
    mx.eval(tensors)
    change(tensors)
    for path in folder.glob("model*"):
        path.unlink()
    metadata = {"maya3_aliases": json.dumps(aliases or {})}
    mx.save_safetensors(folder / "model.safetensors", tensors, metadata)


def test_the_real_sizes_add_up_to_the_published_release():
    shapes = Geometry().shapes()
    assert (len(shapes), sum(map(np.prod, shapes.values()))) == (731, 2_502_398_656)


def test_a_lone_file_with_an_aliased_tensor_loads(folder):
    as_one_file(folder, lambda tensors: tensors.pop(HEAD), {HEAD: "depth.heads.2.weight"})
    tensors = read_tensors(open_release(str(folder)))
    assert mx.array_equal(tensors[HEAD], tensors["depth.heads.2.weight"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensors: tensors.pop(HEAD), f"{HEAD} is missing"),
        (lambda tensors: tensors.pop("depth.in_proj.weight"), "depth.in_proj.weight is missing"),
        (lambda tensors: tensors.update(stray=mx.ones(2)), "stray is not part"),
        (lambda tensors: tensors.update({HEAD: tensors[HEAD].T}), rf"{HEAD} has shape \[128, 2048"),
    ],
)
def test_a_wrong_tensor_is_named(folder, change, message):
    as_one_file(folder, change)
    with pytest.raises(ModelError, match=message):
        open_release(str(folder))


def test_a_file_cut_short_is_named(folder):
    path = folder / "model-00002-of-00002.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ModelError, match=path.name):
        open_release(str(folder))


def test_rope_theta_comes_from_the_config_and_is_never_assumed(folder):
    config = folder / "backbone/config.json"
    edit_json(config, lambda c: c.update(rope_parameters=None, rope_theta=5000))
    assert open_release(str(folder)).geometry.rope_theta == 5000
    edit_json(config, lambda c: {key: c[key] for key in c if key != "rope_theta"})
    with pytest.raises(ModelError, match="rope_theta"):
        open_release(str(folder))


def test_the_revision_follows_the_content_and_not_the_place(release, folder):
    assert open_release(str(folder)).revision == open_release(str(release)).revision
    np.save(folder / "voices/Chitra.ecapa.npy", np.ones(192, np.float32))
    assert open_release(str(folder)).revision != open_release(str(release)).revision


def test_other_folders_and_formats_are_refused(folder, tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        maya.describe(str(tmp_path / "absent"))
    with pytest.raises(ModelError, match="not a Maya 2 release"):
        maya.describe(str(tmp_path))
    edit_json(folder / "maya3_config.json", lambda c: c.update(format_version=2))
    with pytest.raises(ModelError, match="version 2"):
        open_release(str(folder))


@pytest.fixture
def fake_hub(release, tmp_path, monkeypatch):
    """The real client reads the cache; a download copies from `release` and is recorded."""
    import huggingface_hub

    snapshot = tmp_path / f"models--{DEFAULT_MODEL.replace('/', '--')}/snapshots/{PINNED_REVISION}"
    real, downloads = huggingface_hub.snapshot_download, []

    def snapshot_download(repo, revision, allow_patterns, local_files_only=False):
        if not local_files_only:
            downloads.append((repo, revision))
            for path in (path for pattern in allow_patterns for path in release.glob(pattern)):
                (snapshot / path.relative_to(release)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, snapshot / path.relative_to(release))
        local = {"cache_dir": tmp_path, "local_files_only": True}
        return real(repo, revision=revision, allow_patterns=allow_patterns, **local)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    return snapshot, downloads


def test_the_hub_is_asked_for_the_pinned_revision_only_while_a_file_is_lacking(fake_hub):
    snapshot, downloads = fake_hub
    assert len(maya.describe(DEFAULT_MODEL).voices) == 21
    assert not downloads
    for _ in range(2):
        assert open_release(DEFAULT_MODEL).revision == PINNED_REVISION
    assert downloads == [(DEFAULT_MODEL, PINNED_REVISION)]
    (snapshot / "model-00001-of-00002.safetensors").unlink()
    open_release(DEFAULT_MODEL)
    assert len(downloads) == 2


def test_a_failed_download_gives_its_reason_and_the_options(monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError("403 Forbidden")

    monkeypatch.setattr(hub, "cached", lambda *args: None)
    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(ModelError, match=r"(?s)403 Forbidden.*--model FOLDER.*piper:"):
        open_release(DEFAULT_MODEL)


def voices(folder, content):
    (folder / "voices/voices.json").write_text(json.dumps(content))
    return read_speakers(folder)


def test_every_form_of_voice_entry(folder):
    clip = {"codes": "Dev.ref0.codes.npy", "text": "x", "lang": "hi"}
    whole = {"ecapa": "Dev.ecapa.npy", "ref_clips": [clip, clip]}
    speakers = voices(
        folder,
        [
            {"display_name": "A"},
            {"id": "a", "mode": "joint_null"},
            {"name": "Spk", "mode": "spk_only", **whole},
            {"name": "Icl", "mode": "icl_only", "max_ref_clips": 2, **whole},
            {"name": "Both", "mode": "clone", **whole},
        ],
    )
    assert [(s.voice.name, s.voice.mode, s.vector is not None, len(s.clips)) for s in speakers] == [
        ("A", "named", False, 0),
        ("a", "plain", False, 0),
        ("Spk", "spk", True, 0),
        ("Icl", "icl", False, 2),
        ("Both", "icl_spk", True, 1),
        ("plain", "plain", False, 0),
    ]
    assert [find_speaker(speakers, name) for name in ("a", "BOTH")] == [speakers[1], speakers[4]]


def test_a_template_replaces_the_named_layout(folder, engine):
    named, plain = voices(folder, {"template": "{name} says {text}!", "voices": [{"name": "Al"}]})
    prompts = (
        engine.prompter.build(named, "hi", "en"),
        engine.prompter.build(plain, "Al says hi!", "en"),
    )
    assert [*prompts[0].prefix, *prompts[0].body] == [*prompts[1].prefix, *prompts[1].body]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"mode": "spk"}, "no 'ecapa'"),
        ({"mode": "icl", "ref_clips": []}, "no 'ref_clips'"),
        ({"mode": "sung"}, "'sung' is none of"),
        ({"mode": "icl", "ref_clips": [{"codes": "big.npy"}]}, "outside 0..2047"),
    ],
)
def test_a_broken_voice_is_named(folder, entry, message):
    np.save(folder / "voices/big.npy", np.full((32, 4), 2048))
    with pytest.raises(ModelError, match=f"voices.json: voice 1: .*{message}"):
        voices(folder, [{"name": "X", **entry}])


@pytest.mark.parametrize("on_the_hub", [False, True])
def test_an_mlx_conversion_is_named_before_its_weights_are_fetched(
    on_the_hub, tmp_path, monkeypatch
):
    def download(repo, patterns, *_):
        assert not any("safetensors" in pattern for pattern in patterns)
        if "config.json" in patterns:
            (tmp_path / "config.json").write_text('{"model_type": "maya2"}')
        return tmp_path

    monkeypatch.setattr(hub, "cached", lambda *args: None)
    monkeypatch.setattr(hub, "_download", download)
    model = "someone/maya2-mlx-8bit" if on_the_hub else str(download("", ["config.json"]))
    for call in (maya.describe, lambda model: maya.prepare(EngineOptions(model))):
        with pytest.raises(ModelError, match=r"a conversion .* leave out --model") as refusal:
            call(model)
        assert model in str(refusal.value) and "connection" not in str(refusal.value)
