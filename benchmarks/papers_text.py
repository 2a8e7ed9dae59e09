"""The words and tables of docs/papers.md."""

import textwrap
from collections import Counter

import numpy as np

from benchmarks.papers_claims import (
    AGREES,
    ALIKE_PVE,
    DISAGREES,
    NOT_RUN,
    judge_layers,
    judge_models,
)
from theramark.analyses.layers.tables import ALL_LINES, EARLY, SCORE, TISSUE_ONLY, WITHIN
from theramark.analyses.layers.text import ALIKE
from theramark.evaluation.variants import LATE
from theramark.methods.models.catalogue import MODELS
from theramark.wording import signed

SOURCES = {"rppa": "Protein", "expression": "RNA", "mutations": "Mutations"}
SOURCES |= {TISSUE_ONLY: "Tissue alone", EARLY: "Early", LATE: "Late"}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def interval(value, low, high):
    if np.isnan(value):
        return "–"
    return f"{signed(value, 'z.3f')} ({signed(low, 'z.3f')} to {signed(high, 'z.3f')})"


def claims(judged, score):
    counts = Counter(row.finding for row in judged)
    tested = len(judged) - counts[NOT_RUN]
    rows = [
        (claim, interval(*found), f"**{finding}**" if finding == DISAGREES else finding)
        for claim, finding, *found in judged
    ]
    return [
        f"Of {tested} claims tested, the results agree with {counts[AGREES]}, disagree with "
        f"{counts[DISAGREES]} and leave {tested - counts[AGREES] - counts[DISAGREES]} open.",
        table(["The paper's claim", f"Difference in {score} here", "Finding"], rows),
    ]


def layer_scores(labelled):
    """A row for each (label, result, tissue)."""
    scores = [
        (label, r["summary"].set_index(["tissue", "layer"]).loc[t]) for label, r, t in labelled
    ]
    sources = [source for source in SOURCES if any(source in own.index for _, own in scores)]
    rows = [
        [label, *own[["lines", "drugs"]].iloc[0]]
        + [interval(*ends) for ends in own.reindex(sources).filter(like=SCORE).to_numpy()]
        for label, own in scores
    ]
    return table(["Models", "Lines", "Predicted", *map(SOURCES.get, sources)], rows)


def both_scopes(result, suffix=""):
    return [
        (f"Across tissues{suffix}", result, ALL_LINES),
        (f"Within tissues{suffix}", result, WITHIN),
    ]


def first_paper(results, least_variation):
    main = results["layers"]
    by_size = main["summary"].sort_values("lines", ascending=False, kind="stable")
    tissues = [t for t in by_size["tissue"].unique() if t not in (ALL_LINES, WITHIN)]
    means = main["summary"].query("tissue == @WITHIN").set_index("layer")[["spearman", SCORE]]
    pooled = [
        (SOURCES[layer], *(signed(v, "z.3f") for v in row)) for layer, *row in means.itertuples()
    ]
    checks = both_scopes(results["one model"], ", PLS for all")
    checks += both_scopes(results["every drug"], ", unfiltered drugs")
    return [
        "## Which data predict best? (Rydenfelt et al. 2019)",
        "This is the [`layers`](layers.md) analysis of the CTRP screen. As in the paper, a line "
        "needs all three layers, mutations get a tree and the others PLS, and a drug's SD must be "
        f"at least {least_variation} of its mean. Its verdict: {main.verdict}.",
        *claims(list(judge_layers(results)), "Spearman"),
        "### Scores",
        "Spearman within folds, as a mean over drugs. Within tissues, each tissue is weighted by "
        "its lines. The later rows check whether the model or the filter on drugs makes the "
        "result. A tree with too few lines to split scores 0.",
        layer_scores(both_scopes(main) + checks),
        layer_scores([(tissue.replace("_", " "), main, tissue) for tissue in tissues]),
        "The paper pools the folds' predictions, and notes that this exaggerates the gap between "
        "a tree and PLS. Here are the same predictions within tissues, scored both ways.",
        table(["Layer", "Pooled, as in the paper", "Within folds"], pooled),
        "### RNA and protein together",
        layer_scores(both_scopes(results["integration"])),
        "### Protein from RNA or from mutations",
        layer_scores(both_scopes(results["protein"])),
    ]


def second_paper(result, published):
    summary, lines = result["summary"], len(result["lines"])
    seconds = result["cpu_time"].groupby("model")["seconds"].median()
    gains = result["differences"].set_index("other")
    rows = [
        (
            MODELS[row.model].title,
            interval(row.pve, row.pve_low, row.pve_high),
            f"{row.c_index:.3f}",
            "best" if rank == 0 else "yes" if gains["low"][row.model] > 0 else "no",
            f"{seconds[row.model]:.2f}",
        )
        for rank, row in enumerate(summary.itertuples())
    ]
    header = ["Model", "PVE", "Concordance", "Behind the best beyond noise", "CPU seconds a fold"]
    return [
        "## Which model predicts best? (Knowles et al. 2019)",
        f"This is the [`compare`](compare.md) analysis of the CCLE screen: {lines} lines and "
        f"{result['by_drug']['drug'].nunique()} drugs, from protein and mutations together, in "
        f"{result['lines']['fold'].nunique()} fixed folds. Its verdict: {result.verdict}.",
        *claims(list(judge_models(result, published)), "PVE"),
        "The paper's plain paired t test takes folds as independent. These intervals allow for "
        "their shared training lines, so they leave more claims open. The claims are tested on "
        "Lacrosse as published, without the [background](lacrosse.md) that Theramark adds. That "
        f"model's PVE is {interval(*published['summary'].filter(like='pve').iloc[0])}.",
        "### Ranking",
        "Every model has its default settings, so Lacrosse has its background, which reads tissue.",
        table(header, rows),
        *(
            f"No score for {MODELS[m].phrase}. {why}"
            for m, why in result["skipped_models"].to_numpy()
        ),
    ]


def page(results, least_variation):
    blocks = [
        "# The two papers, repeated",
        "`python -m benchmarks.papers` writes this page from the public data that "
        "`THERAMARK_TEST_DATA` names. `--keep FOLDER` keeps and reuses finished results, and "
        "`--quick` prints a small trial. Brackets hold 95% intervals.",
        "A claim that one side is better agrees or disagrees only if the interval of the "
        "difference excludes 0. One of equality agrees if the interval lies within "
        f"±{ALIKE} Spearman or ±{ALIKE_PVE} PVE, and disagrees if it lies wholly outside. One of "
        "no gain disagrees if the interval lies above 0, and else agrees if it ends below that "
        "margin.",
        "## What these data lack",
        table(
            ["Missing", "So"],
            [
                (
                    "Genome-wide expression",
                    "RNA here is a set of cancer genes, z-scored, for some of the lines. The "
                    "models are ranked without expression or copy number, so the second paper's "
                    "PVE of 0.315 is not tested, and its order of models need not hold.",
                ),
                (
                    "The first paper's own melanoma panel",
                    "Its claims on integration and on predicting protein are tested within CTRP's "
                    "tissues instead.",
                ),
                (
                    "Whole exomes",
                    "Mutations are calls by gene from targeted sequencing, and genes mutated in "
                    "over half of the lines, such as TP53, are left out.",
                ),
            ],
        ),
        *first_paper(results, least_variation),
        *second_paper(results["models"], results["published"]),
        "## Sources",
        table(
            ["Data", "Credit"],
            [
                (
                    "CTRPv2 responses",
                    "Seashore-Ludlow et al. 2015, Rees et al. 2016; the CTD2 Network",
                ),
                ("CCLE responses and mutations", "Barretina et al. 2012; mutations via PharmacoGx"),
                ("CCLE protein (RPPA)", "Ghandi et al. 2019"),
                ("Expression", "DepMap, Broad Institute (CC BY 4.0)"),
            ],
        ),
        "These are third-party copies of the public files, not compared with the publishers' own.",
    ]
    wrap = textwrap.TextWrapper(100, break_on_hyphens=False, break_long_words=False).fill
    return "\n\n".join(block if block.startswith("|") else wrap(block) for block in blocks) + "\n"
