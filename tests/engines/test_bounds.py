from dataclasses import replace

from maya_batch.engines.base import Piece, Voice
from maya_batch.engines.bounds import cap_for
from maya_batch.text.length import FRAME_SECONDS


def piece(text, lang="en"):
    return Piece(text, lang, Voice("any"), seed=0)


def test_the_cap_fits_the_text():
    assert cap_for(piece("Yes.")).frames * FRAME_SECONDS < 8
    fifty_words_said_slowly = 50 * 60 / 100
    assert cap_for(piece("quiet " * 50)).frames * FRAME_SECONDS > fifty_words_said_slowly


def test_chinese_has_room_for_two_and_a_half_syllables_a_second():
    assert cap_for(piece("好" * 200, "zh")).frames * FRAME_SECONDS > 200 / 2.5


def test_the_lower_limit_names_the_stop():
    yes = piece("Yes.")
    assert cap_for(replace(yes, max_frames=5)) == (5, "max_frames")
    assert cap_for(replace(yes, max_frames=5000)) == (cap_for(yes).frames, "cap")
