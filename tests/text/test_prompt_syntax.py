import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maya_batch.text.prompt_syntax import disarm

RESERVED = ("<tool_call>", "</think>", "end turn")


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("Hello <|audio|> there.", "Hello there."),
        ("{Tara}: Hello.", "Tara: Hello."),
        ("Keep <| these words |> please.", "Keep these words please."),
        ("a<|au<|x|>dio|>b", "a au dio b"),
        ("a<{|audio|}>:}:", "a ::"),
        ("<tool<tool_call>_call>", "<tool _call>"),
        ("end end turn turn now", "now"),
    ],
)
def test_prompt_syntax_is_taken_out(text, safe):
    assert disarm(text, RESERVED) == safe


@pytest.mark.parametrize("text", [" Is 3 < 5 | 5 > 3?  [laughs]\n", "a {set}, x |> f", "<tool>"])
def test_other_text_is_left_alone(text):
    assert disarm(text, (*RESERVED, "", " ")) == text


PARTS = [*"<|>{}: ", "audio", "<tool", "_call>", "end", "turn", *RESERVED]


@given(st.lists(st.sampled_from(PARTS), max_size=30).map("".join))
def test_nothing_is_spliced_back_together(text):
    safe = disarm(text, RESERVED)

    assert not re.search(r"<\|.*\|>|\{.*\}:", safe)
    assert not any(token in safe for token in RESERVED)
