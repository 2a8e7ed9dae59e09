"""A matrix of mutation calls, to 1 for mutant and 0 for wild type."""

import re
from collections.abc import Sequence

import numpy as np

from theramark.arrays import BoolArray, IntArray
from theramark.errors import InputError
from theramark.readers.source import Source
from theramark.readers.text.call_words import NOT_AVAILABLE, UNPROFILED
from theramark.readers.values.grid import Grid
from theramark.wording import counted, quoted

MISSING_CALL_ANSWERS = {"wild-type": "Yes, wild type", "missing": "No, not known"}
_COMMONEST_SHARE = 0.9
_FEWEST_LINES_TO_JUDGE = 20
# Each can be mutated in nearly all lines of one kind of cancer.
_DRIVERS = re.compile(
    r"(TP53|[KNH]RAS|BRAF|APC|VHL|RB1|PTEN|CDKN2A|PIK3CA|EGFR|SMARCB1|SMARCA4|GNAQ|GNA11|TERT|KIT"
    r"|IDH[12]|H3-3A|H3F3A|MYD88|NPM1|FLT3|JAK2|CTNNB1|NF[12]|BAP1|ARID1A|SMAD4|ALK|NOTCH1)(?![A-Z\d])"
)


def has_call_words(grid: Grid) -> bool:
    return grid.decoder is not None and bool(set(grid.decoder.counts) - {"censored"})


def too_common(
    names: Sequence[str], carriers: IntArray, lines: IntArray | int, share: float
) -> BoolArray:
    """A call in nearly every line is a fault of the reference or the assay, not a mutation."""
    common = (carriers > share * lines) & (np.asarray(lines) >= _FEWEST_LINES_TO_JUDGE)
    for at in np.flatnonzero(common).tolist():
        common[at] = not _DRIVERS.match(names[at])
    return common


def settle_empty_calls(grid: Grid, source: Source) -> None:
    """In a file that lists mutations and never says "wild type", that is what an empty cell means.

    A line with no entry at all stays missing: nothing shows that it was profiled.
    """
    values, decoder = grid.values, grid.decoder
    if decoder is None or not decoder.calls:
        return
    if has_call_words(grid):
        is_marked = np.count_nonzero(values == 0) > decoder.counts["silent"]
        lists_only_mutants = not (decoder.counts["wild-type"] or is_marked)
    else:
        lists_only_mutants = not ((values != 1) & (values > UNPROFILED)).any()
    if lists_only_mutants:
        _fill_wild_types(grid, source)
    if decoder.has_markers:
        values[values <= UNPROFILED] = np.nan


def _fill_wild_types(grid: Grid, source: Source) -> None:
    values, account = grid.values, grid.account
    profiled = (values > UNPROFILED).any(axis=0)
    empty, unavailable = np.isnan(values) & profiled, (values == NOT_AVAILABLE) & profiled
    if unavailable.any() and not empty.any():
        answer = account.options["missing_calls"] = source.options.missing_calls or "missing"
        if answer == "wild-type":
            values[unavailable] = 0
        elif source.options.missing_calls is None:
            account.ask(
                "The file marks no cell as wild type, and its NA cells count as missing, so no "
                "mutation can be compared with anything. Does NA mean wild type here?",
                "missing_calls",
                MISSING_CALL_ANSWERS,
            )
    elif empty.any():
        values[empty] = 0
        account.warnings.append(
            "The file marks no cell as wild type, so empty cells count as wild type, "
            "in the lines that have any entry."
        )


def to_mutation_calls(grid: Grid, filename: str, *, drop_common: bool) -> None:
    if (negative := grid.values < 0).any():
        feature, line = np.unravel_index(negative.argmax(), negative.shape)
        raise InputError(
            f"{filename}: {quoted(grid.features[feature])} is negative in "
            f"{quoted(grid.lines[line])}, so these are not mutation calls. "
            "Choose another kind and scale."
        )
    np.sign(grid.values, out=grid.values)
    grid.account.notes.append("Any call other than 0 or wild type counts as mutant.")
    if grid.decoder is not None and (silent := grid.decoder.counts["silent"]):
        grid.account.notes.append(
            f"Counted as wild type: {counted(silent, 'silent or non-coding call')}."
        )
    if drop_common:
        carriers, profiled = (grid.values == 1).sum(axis=1), (~np.isnan(grid.values)).sum(axis=1)
        common = too_common(grid.features, carriers, profiled, _COMMONEST_SHARE)
        reason = f"mutant in over {_COMMONEST_SHARE:.0%} of lines"
        grid.account.leave_out("feature", reason, grid.keep_features(~common))
