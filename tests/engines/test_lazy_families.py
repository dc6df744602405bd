import subprocess
import sys

import pytest

PROGRAM = """
import sys
from maya_batch.cli import main
main(["plan", sys.argv[1], "--model", sys.argv[2]], standalone_mode=False)
print(*sys.modules)
"""
KYUTAI, MLX_AUDIO = "maya_batch.engines.kyutai", "maya_batch.engines.mlx_audio"
OPTIONAL = {KYUTAI, MLX_AUDIO, "mlx_audio", "sentencepiece", "moshi_mlx"}


@pytest.mark.parametrize(
    ("model", "imported"),
    [
        ("maya-research/maya2-native", set()),
        ("kyutai:kyutai/tts-1.6b-en_fr", {KYUTAI}),
        ("mlx-audio:mlx-community/Breeze-TTS-2-mlx", {MLX_AUDIO}),
    ],
)
def test_a_family_is_imported_only_when_chosen(tmp_path, model, imported):
    manifest = tmp_path / "rows.txt"
    manifest.write_text("The ferry left early.\n")
    command = [sys.executable, "-c", PROGRAM, manifest, model]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert OPTIONAL & set(modules) == imported
