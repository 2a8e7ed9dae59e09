"""Runs of `signature` of version 1. Their verdicts stand, with no correction for picking."""

from theramark.pages import paragraph as say
from theramark.upgrades.old_run import OldRun
from theramark.wording import counted, joined


def upgrade(run: OldRun) -> None:
    summary = run.read("summary")
    if summary.empty:
        return
    folds, repeats = run.parameters["folds"], run.parameters["repeats"]
    run.notes += [
        f"This run, with {folds} folds and {counted(repeats, 'repeat')}, is from an earlier "
        "Theramark. Its Spearman restores tied predictions across folds, its intervals come from "
        "the delta method, and it has no Spearman within folds and no PVE.",
        "A drug got a signature only if its held-out R² was above zero, and one of its markers "
        "beat the best of all features on shuffled responses, at a 5% false discovery rate over "
        "the drugs of each layer. Picking the best layer or test was not corrected for.",
    ]
    beyond = summary[summary["verdict"] == "Signature beyond tissue"]
    if drugs := beyond.loc[beyond["tissue_r2"] > beyond["r2"], "drug"].unique().tolist():
        run.notes.insert(0, f"For {joined(drugs, 3)}, tissue alone scores higher.")
    run.methods.append(f"Accuracy came from {say.cross_validation([folds], [repeats])}.")
    if summary["n"].min() < folds:
        run.methods.append("With fewer patients than folds, each was held out alone.")
    run.methods += [
        say.IN_TRAINING,
        "A signature was reported if its held-out R² was above zero and one of its markers "
        "correlated with the response better than the best of all features did with shuffled "
        "responses (Westfall and Young, 1993), at q ≤ 0.05.",
        say.q_values("the drugs of each layer"),
    ]
    if summary["p_beyond_tissue"].notna().any():
        # Either test came to count shortly before measures were stored.
        either = ", and either counted" if run.has("measures") else ""
        run.methods.append(f"The test was made across tissues and within them{either}.")
