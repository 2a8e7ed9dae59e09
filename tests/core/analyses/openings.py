"""What holds for the opening of every page."""

import re

from theramark.pages.page import LINE_LENGTH

RAW_VALUE = re.compile(r"\b(?:null|nan|NaN|inf)\b|\b\d[\d.]*e[-−+]\d")


def assert_opens_calmly(page):
    """One short sentence and two lines of notes, with the caveats first and no note lost."""
    assert page.verdict.endswith(".")
    assert ". " not in page.verdict
    assert len(page.verdict) <= LINE_LENGTH, page.verdict
    assert sum(-(-len(note) // LINE_LENGTH) for note in page.opening_notes) <= 2
    notes = [*page.opening_notes, *page.folded_notes]
    assert notes[: len(page.caveats)] == page.caveats
    assert sorted(notes) == sorted(page.notes)
    words = [page.verdict, *notes, *(section.text for section in page.sections)]
    assert not RAW_VALUE.search(" ".join(words))
