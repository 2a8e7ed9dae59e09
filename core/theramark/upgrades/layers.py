"""Runs of `layers` of version 1, whose `spearman` was a score within folds."""

from theramark.pages import paragraph as say
from theramark.upgrades.old_run import OldRun
from theramark.wording import counted

_WITHIN = "spearman_within_folds"


def upgrade(run: OldRun) -> None:
    run.copy("summary", **{f"{_WITHIN}{end}": f"spearman{end}" for end in ("", "_low", "_high")})
    run.copy("by_drug", spearman_within_folds="spearman")
    run.copy(
        "gene_sets",
        spearman_within_folds="spearman",
        random_spearman_within_folds="random_spearman",
    )
    run.fill("skipped", layer="all")
    run.notes.append(
        'This run is from an earlier Theramark. In its tables, "spearman" is the score within '
        'folds, without pairs from one patient, and "pooled_spearman" the pooled one. PVE is a '
        "plain mean over drugs, and predictions are means over repeats."
    )
    used, lines = len(run.read("lines")), run.facts["lines"]
    if used <= 0.9 * lines:
        run.notes.append(f"Only {used:,} of {lines:,} lines have every layer.")
    if untried := run.facts["gene_sets"] - len(set(run.read("gene_sets").get("gene_set", ()))):
        run.notes.append(f"Not tried: {counted(untried, 'gene set')} that no layer could hold.")
    folds = say.cross_validation([run.parameters["folds"]], [run.parameters["repeats"]])
    run.methods += [
        f"Accuracy came from {folds}; there were fewer folds where one would have had under four "
        "patients.",
        say.IN_TRAINING,
        "Each outcome was learned from the training lines that had a value for it."
        if run.facts.get("gaps_left_out")
        else "Where outcomes shared folds, a missing training value counted as the mean.",
        "The score was a form of Spearman's correlation that counts only pairs of lines in one "
        "fold. Its 95% intervals came from a jackknife over patients, with the variance doubled.",
    ]
