"""The steps for results of version 1: those of every kind, and then each kind's own."""

import numpy as np
import pandas as pd

from theramark.evaluation.tables import POOLED
from theramark.evaluation.verdicts import spearman_verdicts, tested_within_tissue
from theramark.pages import paragraph as say
from theramark.pages.measures import Measures, measures_table
from theramark.pages.paragraph import IN_TRAINING
from theramark.readout import Readout
from theramark.runs.analysis import RESULT_VERSION
from theramark.stored_models.aligning import OWN_LINES
from theramark.upgrades.old_run import OldRun
from theramark.upgrades.version_1_predict import upgrade_predict
from theramark.wording import Caveat, counted, joined, quoted, span


def upgrade_any(run: OldRun) -> None:
    about = {"version": RESULT_VERSION, "simulated": run.facts.get("simulated", False)}
    run.write("about", pd.DataFrame([about]))
    if not run.has("measures"):
        run.write("measures", measures_table(_measures(run)))
    if run.has("facts", "layer"):
        run.write("layers", run.read("facts"))
    run.fill("skipped", tissue=POOLED)
    # How `apply` and `transfer` brought new lines onto a model's scale.
    for table in ("layers", "features"):
        if run.has(table, "scaling") and not run.has(table, "anchor"):
            rescaled = run.read(table)["scaling"] != "as-trained"
            run.write(table, run.read(table).assign(anchor=np.where(rescaled, OWN_LINES, "")))
            run.fill(table, measure="", target_measure="", converted=False)


def _measures(run: OldRun) -> Measures:
    """A run knew only its directions. One of curves, which has no `facts`, had its doses in µM."""
    if not run.has("facts"):
        return {"dose": Readout(name="dose", unit="µM")}
    own = Readout(higher_is=run.facts.get("higher_is"))
    if direction := run.facts.get("target_higher_is"):
        return {"training": own, "model": own, "target": Readout(higher_is=direction)}
    return {"response": own}


def upgrade_apply(run: OldRun) -> None:
    """Those without `rank` always have predicted responses."""
    run.fill("facts", one_width=True, unchecked=False, widened=False)


_ONE_SPREAD = (
    "Where outliers, ties or small groups could distort it, a p-value under 0.05 was checked "
    "against a moment approximation of its permutation p-value (Zhou and Wright, 2015), and "
    "for two groups against Student's t-test; the larger of these was reported if it was over "
    "twice as large."
)
_OWN_SPREADS = (
    "The variance of each test statistic allowed each tissue its own spread. Small p-values "
    "were checked against a four-moment approximation of the permutation p-value (Zhou and "
    "Wright, 2015), with cell lines permuted within tissues where tissue was a covariate, and "
    "for two groups against Student's t-test; the largest was reported."
)


def upgrade_associate(run: OldRun) -> None:
    run.methods.append(_OWN_SPREADS if run.facts.get("own_spreads") else _ONE_SPREAD)


_OWN_DOSES = (
    "Each area was taken over the curve's own doses, so areas over different ranges are less "
    "comparable."
)
_SHARED_DOSES = (
    "All lines of a drug were compared over the range of doses that nearly all of them shared."
)


def upgrade_curves(run: OldRun) -> None:
    run.methods.append(_SHARED_DOSES if run.has("summaries", "area_to") else _OWN_DOSES)


def upgrade_compare(run: OldRun) -> None:
    """They have one repeat, and intervals from their folds' spread."""
    for table in ("predictions", "by_fold", "cpu_time"):
        run.fill(table, repeat=1)
    summary, tests, folds = run.read("summary"), run.read("tests"), set(run.read("lines")["fold"])
    if summary.empty:
        return
    run.write("summary", summary.assign(predicts=summary["pve_low"] > 0))
    column = run.parameters["fold_column"]
    source = f"from the column {quoted(column)}" if column else "drawn at random by patient"
    design = f"{counted(len(folds), 'fold')} {source}"
    run.notes.append(
        f"Each line is predicted from the other folds, with {design}. This run is from an earlier "
        "Theramark: its intervals come from the spread between folds, and whether a model predicts "
        "at all was judged for each on its own."
    )
    run.methods.append(f"Accuracy came from cross-validation with {design}.")
    if patients := run.facts["split_patients"]:
        split = f"These folds split the lines of {counted(patients, 'patient')}"
        run.notes.append(Caveat(f"{split}, which can flatter a model that recognises the patient."))
        run.methods.append(f"{split}.")
    if scarce := run.facts.get("scarce_layers"):
        run.notes.append(f"Left out: {scarce}, which under half of the lines have.")
    for fact, lacking in (("without_layer", "none of the layers"), ("without_fold", "no fold")):
        if lines := run.facts[fact]:
            run.notes.append(f"Left out: {counted(lines, 'line')} with {lacking}.")
    if lost := sorted(folds.difference(run.read("by_fold")["fold"])):
        run.notes.append(f"Not every model predicted fold {joined(lost)}, so no score includes it.")
    if len(tests) and not tests["p_t"].equals(tests["p_widened"]):
        run.notes.append(
            Caveat("Its p_t and Wilcoxon's test take the folds as independent: ignore them.")
        )
    if summary["model"].tolist() != ["tissue"]:
        run.methods.append(IN_TRAINING)
    run.methods.append(
        "Models were scored by the proportion of variance explained (PVE), with each drug "
        "standardised by its training lines. Intervals and paired t-tests over folds were widened "
        "for their shared training lines (Nadeau and Bengio, 2003)."
    )
    if len(tests):
        run.methods.append("The tests had Holm's correction for all pairs of models.")


def upgrade_lacrosse(run: OldRun) -> None:
    """The first have no held-out predictions, and no SDs."""
    run.fill("predictions", repeat=1)
    for table in ("lcs", "loadings", "weights"):
        run.fill(table, firm=False)
    if len(weights := run.read("weights")):
        sets = 1 + weights.groupby("lc").cumcount()
        run.write(
            "weights",
            weights.assign(marker_set=sets, set_inclusion=weights["inclusion"], firm=False),
        )
    run.methods.append(
        "Every line counted as independent. LCs were matched across posterior draws, and those in "
        "at least 30% of the draws were tabulated."
    )
    drugs, named = run.read("drugs"), run.read("activities")
    if named.empty:
        # With no LC, only its predictions say which lines a run has seen.
        named = run.read("predictions")
    run.write("lines", named.reindex(columns=["cell_line", "tissue"]).drop_duplicates("cell_line"))
    if not run.has("drugs", "sd"):
        # A drug's effects have the size of its SD, unless components were cut.
        sizes = run.read("model_drugs").groupby("drug")["effect"].agg(np.linalg.norm)
        run.write("drugs", drugs.assign(sd=drugs["drug"].map(sizes).fillna(1).replace(0, 1)))
    if run.has("drugs", "pve") and len(scored := drugs.dropna(subset="pve")):
        mean = np.average(scored["pve"], weights=scored["n"])
        run.write("summary", pd.DataFrame({"pve": [mean]}))
        run.notes.append(
            "This run is from an earlier Theramark, whose PVE weighs all folds in the response's "
            "own units, and whose overall PVE weighs each drug by its lines."
        )
        run.methods.append(
            "Accuracy on held-out lines came from 5 folds of patients, each predicted by one "
            "shorter chain on the others."
        )


_WITHIN = "spearman_within_folds"


def upgrade_layers(run: OldRun) -> None:
    """Their `spearman` was a score within folds."""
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


def upgrade_signature(run: OldRun) -> None:
    """Their verdicts stand, with no correction for picking."""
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
        run.notes.insert(0, Caveat(f"For {joined(drugs, 3)}, tissue alone scores higher."))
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


_DEPARTURES = (
    "Within a tissue, each prediction was taken as its departure from its fold's training mean, "
    "which removes most of the negative bias of pooled cross-validation."
)


def upgrade_tissues(run: OldRun) -> None:
    """They have one prediction for each line, and no PVE."""
    # It was the score that ways of training were compared by.
    run.copy("summary", spearman_within_folds="spearman")
    scores = run.read("scores")
    if scores.empty:
        return
    scores = run.with_deciding_q(scores, ["layer"])
    scores["verdict"] = spearman_verdicts(scores, tissue_unknown=False)
    run.write("scores", scores.assign(spearman_within_folds=scores["spearman"]))
    run.notes += [
        'This run is from an earlier Theramark. Its "Spearman" and "Spearman within folds" both '
        f"hold the score of that time. {_DEPARTURES} The column chance has what is left of it, and "
        "pooled_spearman is today's Spearman. Predictions are means over repeats or draws.",
        "Drugs count as predicted at a false discovery rate of 5%.",
    ]
    folds, repeats = run.parameters["folds"], run.parameters["repeats"]
    run.methods += [
        f"Cross-validation had at most {counted(folds, 'fold')}, and {counted(repeats, 'repeat')}.",
        say.IN_TRAINING,
        f"Predictions were scored by Spearman's correlation. {_DEPARTURES}",
        "For p-values, the tissue's responses were shuffled between patients "
        f"({span(scores['permutations'], 'shuffle')} for each test), and models trained within it "
        "were refitted.",
    ]
    if run.parameters["early_stop"]:
        run.methods.append(say.early_stop(20))
    run.methods.append(say.q_values("all drugs and tissues with the same layer and training"))
    if len(run.read("contrasts")):
        run.methods.append(
            "Ways of training were compared by two-sided t-tests with one mean difference for each "
            "tissue."
        )


def upgrade_transfer(run: OldRun) -> None:
    """They have no verdicts, and no correction for several layers."""
    run.fill("models", unsure="", trainable=run.facts["trainable"])
    run.fill("features", measure="", target_measure="")
    scores = run.read("scores")
    if scores.empty:
        return
    # Only the free shuffles were counted.
    most = run.parameters["permutations"] * scores["p_value"].notna()
    scores = run.with_deciding_q(scores, ["layer"])
    judged = scores.assign(permutations=most, permutations_within_tissue=most)
    verdicts = spearman_verdicts(judged, not run.facts["tissues_known"])
    run.write("scores", scores.assign(verdict=verdicts))
    run.methods.append("95% intervals came from resampling patients.")
    if run.facts["stored"] and (run.parameters["refit"] or run.parameters["leave_out"]):
        run.notes.append(
            Caveat("This is not the stored model itself, but one of its kind trained again.")
        )
    elif run.facts["stored"]:
        run.methods.append("The models were stored ones, and were not trained again.")
    if not run.facts["tissues_known"]:
        run.notes.append(
            Caveat("The target gives no tissues, so tissue alone may be what carries over.")
        )
    run.notes.append(
        "Drugs count as predicted at a false discovery rate of 5%. This run is from an earlier "
        "Theramark, whose intervals came from resampling patients."
    )
    if len(tested := scores.dropna(subset="p_value")):
        run.methods.append(
            "For one-sided p-values, the second screen's responses were shuffled between patients "
            f"({span(tested['permutations'], 'shuffle')} for each test)."
        )
        if tested_within_tissue(tested):
            run.methods.append("A second test shuffled them within tissues.")
        run.methods += [say.early_stop(20), say.q_values("the drugs with the same layer and lines")]


STEPS = {
    "apply": upgrade_apply,
    "associate": upgrade_associate,
    "compare": upgrade_compare,
    "curves": upgrade_curves,
    "lacrosse": upgrade_lacrosse,
    "layers": upgrade_layers,
    "predict": upgrade_predict,
    "signature": upgrade_signature,
    "tissues": upgrade_tissues,
    "transfer": upgrade_transfer,
}
