"""Runs of `transfer` of version 1. They have no verdicts, and no correction for several layers."""

from theramark.evaluation.verdicts import spearman_verdicts, tested_within_tissue
from theramark.pages import paragraph as say
from theramark.upgrades.old_run import OldRun
from theramark.wording import span


def upgrade(run: OldRun) -> None:
    run.fill("models", unsure="", trainable=run.facts["trainable"])
    run.fill("features", measure="", target_measure="")
    scores = run.read("scores")
    if scores.empty:
        return
    # Only the free shuffles were counted.
    most = run.parameters["permutations"] * scores["p_value"].notna()
    judged = scores.assign(
        permutations=most,
        permutations_within_tissue=most,
        q_corrected=scores["q_beyond_tissue"].fillna(scores["q_value"]),
        q_corrected_free=scores["q_value"],
    )
    verdicts = spearman_verdicts(judged, not run.facts["tissues_known"])
    run.write("scores", scores.assign(verdict=verdicts))
    run.methods.append("95% intervals came from resampling patients.")
    if run.facts["stored"] and (run.parameters["refit"] or run.parameters["leave_out"]):
        run.notes.append("This is not the stored model itself, but one of its kind trained again.")
    elif run.facts["stored"]:
        run.methods.append("The models were stored ones, and were not trained again.")
    if not run.facts["tissues_known"]:
        run.notes.append("The target gives no tissues, so tissue alone may be what carries over.")
    run.notes.append(
        "Drugs count as predicted at a false discovery rate of 5%. This run is from an earlier "
        "Theramark, whose intervals came from resampling patients."
    )
    if (layers := scores["layer"].nunique()) > 1:
        run.notes.append(f"It opens on the best of {layers} layers, which was not corrected for.")
    if len(tested := scores.dropna(subset="p_value")):
        run.methods.append(
            "For one-sided p-values, the second screen's responses were shuffled between patients "
            f"({span(tested['permutations'], 'shuffle')} for each test)."
        )
        if tested_within_tissue(tested):
            run.methods.append("A second test shuffled them within tissues.")
        run.methods += [say.early_stop(20), say.q_values("the drugs with the same layer and lines")]
