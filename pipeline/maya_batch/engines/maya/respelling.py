"""The spellings that Maya says best, where they are not the right ones."""

from maya_batch.text.nuktas import drop_nuktas


def respell(text: str, lang: str) -> str:
    """`text` as Maya is given it. Maya Research's own normaliser takes the nuktas out of Hindi."""
    return drop_nuktas(text) if lang == "hi" else text
