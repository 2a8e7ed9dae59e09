"""What a layer measures, on what scale, and the transform that makes it ready to analyse."""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from theramark.arrays import BoolArray, FloatArray
from theramark.errors import InputError
from theramark.measure import Measure
from theramark.panel import LayerKind, Scale, Transform
from theramark.readers.source import ReadOptions, Source
from theramark.readers.text import likeness
from theramark.readers.text.measures import logarithm_in, statement_in
from theramark.readers.values.grid import Grid, all_whole
from theramark.readers.values.mutations import has_call_words, to_mutation_calls
from theramark.wording import counted, listed, quoted

# No logarithm of a measurement gets this far: mass spectrometry reaches about 2**36.
HIGHEST_LOG = 40
# Whole numbers up to this are scores, such as those of staining.
_MOST_LEVELS = 5
# With fewer features, their total says little about the depth of sequencing.
_FEWEST_FOR_CPM = 20
# Whole numbers with a median above this are intensities, and no counts of reads.
_USUAL_INTENSITY = 100_000
_KIND_WORDS: dict[LayerKind, str] = {
    "mutation": r"mutat|\bmuts?\b|variant",
    "copy-number": r"copy ?number|\bcn[av]?\b|gistic|all thresholded",
    "other": r"metabol|methyl|lipid",
    "dependency": r"crispr|rnai\b|\bs[hi] ?rna|dependenc|gene ?effect|gene dep scores|chronos"
    r"|\bceres\b|demeter|achilles|essentiality",
    "protein": r"rppa|prote(in(?! ?coding)|om)|phospho|lysate",
    "rna": r"rna\b|\brna|expr|\b(tpm|[fr]pkm|cpm|counts?|rsem)\b|transcript",
}
# A name ends with what the file is: "CRISPR lines RNA-seq", but "RNA-seq variants".
_SURELY_RNA = r"rna ?seq|\b(tpm|[fr]pkm|rsem)\b|transcriptom"
_ABUNDANCE = re.compile(r"\b(tpm|[fr]pkm|cpm)\b")
# DepMap's copy numbers of that name are log2(x + 1), which their values cannot show.
_LOGGED = re.compile(r"\b(r?log(2|10|p1|1p|cpm|tpm)?|vst|rma|ccle gene cn)\b")
_FEWEST_TO_TELL = 10
_KIND_NAMES: dict[LayerKind, re.Pattern[str]] = {
    "protein": re.compile(r".*[_-]p?[STY]\d{2,4}(?:_.*)?|.*_Caution"),
    "rna": re.compile(r"ENS[A-Z]*[GT]\d{6,}.*|\d+(?:_\w)?_at"),
}

_COVARIATE = re.compile(
    r"tmb|mutation(al)?.?(burden|count|load)|lib(rary)?.?size|(size|norm).?factors?|rin"
    r"|(total|mapped).?(reads|counts)",
    re.IGNORECASE,
)
_MOST_STRAYS, _OTHERS_FOR_EACH, _FEWEST_FEATURES = 5, 5, 10


class Settled(NamedTuple):
    kind: LayerKind
    scale: Scale
    measure: Measure


def settle_layer(grid: Grid, source: Source, titles: Sequence[str]) -> Settled:
    """What the file's values are, before repeats are averaged."""
    options, stated = source.options, grid.stated.measure
    _drop_strays(grid)
    hinted = options.kind or kind_by_names(grid, source, titles)
    hinted = "other" if hinted == "dependency" else hinted  # Its values are no screen's.
    words = f"{_file_words(grid, source, titles)} {words_in(source.label)}"
    _settle_zeros(grid, options, hinted)
    sample = _without_odd_lines(grid, _without_odd_features(grid, _sample(grid)))
    scale = options.scale or _scale(grid, sample, hinted, words, options)
    kind = options.kind or _kind(hinted, scale, grid.features, sample)
    is_unsaid = hinted is None and options.scale is None
    if is_unsaid and grid.whole and grid.extremes() in ((0, 2), (1, 2)):
        taken = "mutations, where 1 and 2 are both mutant" if scale == "binary" else "three levels"
        grid.account.ask(
            f"The values are 0, 1 and 2, and are read as {taken}. Which are they?",
            "kind",
            {"mutation": "Mutations", "copy-number": "Copy numbers", "other": "Other levels"},
        )
    is_doubtful = _ABUNDANCE.search(words) and not _LOGGED.search(words)
    if is_doubtful and scale == "log" and not options.scale and len(sample) < _FEWEST_TO_TELL:
        grid.account.ask(
            "The values are small, and are read as logarithms, though the file does not say so. "
            "Which are they?",
            "scale",
            {"log": "Logarithms", "linear": "Not logarithms"},
        )
    if not stated.is_known and (named := statement_in(source.stem)) and not named.of_curve:
        stated = Measure(name=named.measure.name)
    said = stated.log or logarithm_in(words)
    # Values of either sign may as well be scores.
    log = {"log": said or "log", "log-ratio": said}.get(scale)
    name = {"z-score": "z-score", "binary": ""}.get(scale, stated.name)
    return Settled(kind, scale, Measure(name=name, unit=stated.unit, log=log))


def prepare_layer(grid: Grid, source: Source, settled: Settled) -> Measure:
    """Transform the values, and say what they now are."""
    kind, scale, measure = settled
    transform = source.options.transform or _transform(grid, _sample(grid), kind, scale)
    if scale == "binary":
        to_mutation_calls(grid, source.filename, drop_common=kind == "mutation")
    elif has_call_words(grid):
        raise InputError(
            f'{source.filename} holds mutation calls, which are not on the scale "{scale}". '
            'Choose "binary".'
        )
    if transform != "none":
        apply_transform(grid, transform, source.filename)
        if scale not in ("counts", "linear"):
            warning = f'The scale is "{scale}", which needs no {transform}. Check both.'
            grid.account.warnings.append(warning)
    grid.account.options |= {"kind": kind, "scale": scale, "transform": transform}
    grid.account.options["measure"] = source.options.measure or ""
    return transformed(measure, transform)


def transformed(measure: Measure, transform: Transform) -> Measure:
    if transform == "none":
        return measure
    names = {"log2(1+x)": f"{measure.name or 'value'} + 1", "log2(1+CPM)": "CPM + 1"}
    log = "log10" if transform == "log10" else "log2"
    return measure.model_copy(update={"name": names.get(transform, measure.name), "log": log})


def _sample(grid: Grid) -> FloatArray:
    """Evenly spaced among sorted names, so the order of the file plays no part."""
    return grid.values[:: 1 + grid.values.size // 500_000]


def _settle_zeros(grid: Grid, options: ReadOptions, kind: LayerKind | None) -> None:
    """In mass spectrometry 0 means "not detected", and lies far below all other values."""
    sample = _sample(grid)
    may_be_undetected = kind in (None, "protein", "other") and grid.extremes()[0] == 0
    if not (options.zeros or may_be_undetected) or not (sample > 0).any():
        return
    positive = sample[sample > 0]
    low, median = np.quantile(positive, [0.01, 0.5])
    is_intensity = low > 100 and (kind == "protein" or median > _USUAL_INTENSITY)
    is_log_intensity = low > 8 and median < HIGHEST_LOG
    # Proteins may come as log10, or in small units. Whole numbers that small are counts or scores.
    has_gap = is_log_intensity or (kind == "protein" and low > 3)
    undetected = is_intensity or (has_gap and not grid.whole)
    zeros = options.zeros or ("missing" if undetected else "value")
    if options.zeros or undetected or kind == "protein":
        grid.account.options["zeros"] = zeros
    if zeros == "missing":
        found = grid.values == 0
        grid.values[found] = np.nan
        grid.account.notes.append(
            f"0 means not detected, and counts as missing: {counted(int(found.sum()), 'cell')}."
        )


def words_in(text: str) -> str:
    joints = r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z](?!seq)[a-z]{2})"
    return re.sub(joints, " ", text).lower()


def _file_words(grid: Grid, source: Source, titles: Sequence[str]) -> str:
    return words_in(" ".join([source.filename, *titles[:10], grid.stated.measure.label("")]))


def kind_by_names(grid: Grid, source: Source, titles: Sequence[str]) -> LayerKind | None:
    # The user's name for the layer comes first, but any kind may be called "expression".
    own = re.sub(r"expr\w*|counts?", "", words_in(source.label))
    return hinted_kind([own, _file_words(grid, source, titles), source.label], grid.features)


def hinted_kind(texts: Sequence[str], features: Sequence[str]) -> LayerKind | None:
    for words, (kind, pattern) in product(map(words_in, texts), _KIND_WORDS.items()):
        if found := list(re.finditer(pattern, words)):
            rest = words[found[-1].end() :]
            # Lines that were edited by CRISPR may have had anything measured.
            if kind == "dependency" and (later := hinted_kind([re.sub("counts?", "", rest)], [])):
                return later
            return "rna" if re.search(_SURELY_RNA, rest) else kind
    return next(
        (kind for kind, name in _KIND_NAMES.items() if likeness.share(name, features) > 0.1), None
    )


def _scale(
    grid: Grid, sample: FloatArray, kind: LayerKind | None, words: str, options: ReadOptions
) -> Scale:
    values = sample[~np.isnan(sample)]
    lowest, highest = grid.extremes()
    if has_call_words(grid) or options.kind == "mutation":
        return "binary"
    if grid.whole and lowest >= 0 and kind != "copy-number":
        # Most genes are wild type in most lines.
        are_genes = likeness.share(likeness.SYMBOL, grid.features) > 0.5
        is_sparse = kind is None and highest == 2 and are_genes and np.mean(values == 0) >= 0.5
        if highest <= 1 or is_sparse or (kind == "mutation" and highest < HIGHEST_LOG):
            return "binary"
    # One mistyped cell must not bring on a second logarithm.
    is_large = np.count_nonzero(values > HIGHEST_LOG) >= max(2, values.size / 1000)
    if lowest < 0:
        if _is_standardised(sample, words):
            return "z-score"
        return "linear" if is_large else "log-ratio"
    counts_reads = kind == "rna" or (kind is None and np.median(values) < _USUAL_INTENSITY)
    if counts_reads and grid.whole and (is_large or "count" in words):
        return "counts"
    if is_large:
        return "counts" if kind == "rna" and re.search(r"\bcounts?\b", words) else "linear"
    is_stated = grid.stated.measure.name and not grid.stated.measure.log and options.measure
    if is_stated or (grid.whole and highest <= _MOST_LEVELS):
        return "linear"
    return _scale_of_small_values(sample, kind, words)


def _scale_of_small_values(sample: FloatArray, kind: LayerKind | None, words: str) -> Scale:
    values = sample[~np.isnan(sample)]
    if _LOGGED.search(words):
        return "log"
    quartile, median, high = np.quantile(values, [0.25, 0.5, 0.99])
    if kind == "copy-number":
        return "linear"
    proportions = high <= 1
    # Ratios to a control, as arrays of antibodies report them. Their logs would go below zero.
    ratios = kind == "protein" and values.min() > 0 and quartile < 1 and median < 2
    skewed_abundances = _ABUNDANCE.search(words) and high > 20
    lognormal = (kind != "rna" and _is_lognormal(values)) or _spread_follows_level(sample)
    return "linear" if proportions or ratios or skewed_abundances or lognormal else "log"


def _is_lognormal(values: FloatArray) -> bool:
    """Positive over a wide range, with a long upper tail that a logarithm evens out."""
    low, high = np.quantile(values, [0.01, 0.99])
    if values.size < 100 or values.min() <= 0 or high < 10 * low:
        return False
    return _skewness(values) > 1.5 and abs(_skewness(np.log(values))) < 0.4


def _spread_follows_level(sample: FloatArray) -> bool:
    """On a linear scale a feature's SD grows in step with its mean. On a log scale it does not."""
    usable = sample[(~np.isnan(sample)).sum(axis=1) >= 6]
    means, spreads = np.nanmean(usable, axis=1), np.nanstd(usable, axis=1)
    kept = (means > 1) & (spreads > 0)
    level, spread = np.log(means[kept]), np.log(spreads[kept])
    if len(level) < _FEWEST_TO_TELL or np.ptp(level) < np.log(3) or np.ptp(spread) == 0:
        return False
    return bool(np.polyfit(level, spread, 1)[0] > 0.75 and np.corrcoef(level, spread)[0, 1] > 0.7)


def _skewness(values: FloatArray) -> float:
    scores = (values - values.mean()) / values.std()
    return float(np.mean(scores * scores * scores))  # A power is twenty times slower.


def _is_standardised(sample: FloatArray, words: str) -> bool:
    if re.search(r"\bz ?scor", words):
        return True
    usable = sample[(~np.isnan(sample)).sum(axis=1) > 2]
    if not usable.size:
        return False
    off_centre = np.median(np.abs(np.nanmean(usable, axis=1)))
    off_unit = np.median(np.abs(np.nanstd(usable, axis=1) - 1))
    return bool(off_centre < 0.2 and off_unit < 0.12)


def _kind(
    hinted: LayerKind | None, scale: Scale, features: Sequence[str], sample: FloatArray
) -> LayerKind:
    if scale == "binary":
        return "other" if hinted == "other" else "mutation"
    if hinted is not None and hinted != "mutation":
        return hinted
    # Genes that are off in some lines and high in others.
    expressed = np.nanmin(sample) == 0 and np.nanmax(sample) > 8
    is_rna = scale == "counts" or (expressed and likeness.are_genes(features))
    return "rna" if is_rna else "other"


def _transform(grid: Grid, sample: FloatArray, kind: LayerKind, scale: Scale) -> Transform:
    if scale == "counts":
        return "log2(1+CPM)" if len(grid.features) >= _FEWEST_FOR_CPM else "log2(1+x)"
    is_levels = grid.whole and np.nanmax(sample) <= _MOST_LEVELS
    if scale != "linear" or kind == "copy-number" or is_levels:
        return "none"
    lowest = np.nanmin(grid.values)
    if lowest < 0:
        grid.account.warnings.append(
            "The values are too large to be logarithms, but some are negative, so no logarithm "
            "is taken. A few high values may dominate."
        )
        return "none"
    # Proportions and percentages are bounded, and need no logarithm.
    highest = np.nanmax(grid.values)
    if kind == "other" and (highest <= 1 or (highest <= 100 and np.nanmean(sample) > 20)):
        return "none"
    return "log2(1+x)" if kind == "rna" or lowest == 0 else "log2"


def apply_transform(grid: Grid, transform: Transform, filename: str) -> None:
    values = grid.values
    impossible = values <= 0 if transform in ("log2", "log10") else values < 0
    if impossible.any():
        feature, line = np.unravel_index(impossible.argmax(), values.shape)
        value = values[feature, line]
        way_out = '"none"' if np.nanmin(values) < 0 else '"log2(1+x)"'
        raise InputError(
            f"{filename}: {quoted(grid.features[feature])} is {value:g} in "
            f"{quoted(grid.lines[line])}, so {transform} cannot be applied. "
            f"Choose the transform {way_out}."
        )
    if transform == "log2(1+CPM)":
        totals = np.sum([np.nansum(part, axis=0) for part in grid.parts()], axis=0)
        values *= 1e6 / np.where(totals > 0, totals, 1)
    if transform not in ("log2", "log10"):
        values += 1
    (np.log10 if transform == "log10" else np.log2)(values, out=values)


def _drop_strays(grid: Grid) -> None:
    """Such as a column of transcript lengths among lines, or of library sizes among genes."""
    if len(grid.features) < _FEWEST_FEATURES:
        return
    lines = grid.keep_lines(~_alone_above(_sample(grid).T))
    grid.account.leave_out("cell line", "far larger values than all the others", lines)
    covariates = _if_few(np.array([bool(_COVARIATE.fullmatch(name)) for name in grid.features]))
    among_genes = covariates.any() and likeness.are_genes(grid.features)
    features = grid.keep_features(~covariates) if among_genes else []
    grid.account.leave_out("feature", "a fact about the sample, among genes", features)
    if lines or features:
        grid.whole = grid.whole or all_whole(grid.values)
        grid.account.warnings.append(
            f"Left out as unlike the file's measurements: {listed([*lines, *features])}."
        )


def _without_odd_features(grid: Grid, sample: FloatArray) -> FloatArray:
    """The sample to judge the scale by, without a few large features named unlike genes."""
    if len(sample) < len(grid.features) or not (odd := _alone_above(sample)).any():
        return sample
    names = [grid.features[at] for at in np.flatnonzero(odd)]
    if any(map(likeness.SYMBOL.fullmatch, names)) or not likeness.are_genes(grid.features):
        return sample
    grid.account.warnings.append(
        f"Far larger than the genes' values, and no guide to their scale: {listed(names)}."
    )
    return sample[~odd]


def _without_odd_lines(grid: Grid, sample: FloatArray) -> FloatArray:
    """The sample without a few columns that alone pass any logarithm, as a statistic's would."""
    above = (sample > HIGHEST_LOG).sum(axis=0)
    odd = _if_few(above > 0)
    if not odd.any() or above.max() < max(3, len(sample) / 10):
        return sample
    names = [grid.lines[at] for at in np.flatnonzero(odd)]
    grid.account.warnings.append(
        f"Far larger than the other lines' values, and no guide to their scale: {listed(names)}."
    )
    return sample[:, ~odd]


def _alone_above(rows: FloatArray) -> BoolArray:
    """The few rows that are nearly all above any logarithm, where no other row is."""
    above = (rows > HIGHEST_LOG).sum(axis=1)
    found = _if_few(above > 4 * (rows <= HIGHEST_LOG).sum(axis=1))
    return found & (not above[~found].any())


def _if_few(found: BoolArray) -> BoolArray:
    count = int(found.sum())
    return found & (count <= _MOST_STRAYS and len(found) - count >= _OTHERS_FOR_EACH * count)
