"""How well a model's predictions, and the training screen itself, agree with the target."""

import numpy as np
import pandas as pd

from theramark.analyses.transfer.screens import Coverage, ScreenPair
from theramark.analyses.transfer.tables import ALL, TABLES, UNSEEN
from theramark.evaluation.cohort import FEWEST_PATIENTS, Cohort, select
from theramark.evaluation.outcome import TEST_COLUMNS
from theramark.evaluation.prediction import cross_predict
from theramark.evaluation.scores import concordance, r2_apart_from_level, spearman, with_interval
from theramark.evaluation.shuffles import FREE, WITHIN_TISSUE, nulls_for, unrefitted_tests
from theramark.evaluation.significance import ENOUGH_HITS, Families
from theramark.evaluation.splits import USUAL_FOLDS, PatientFolds
from theramark.evaluation.tasks import Meter
from theramark.evaluation.train_test import predicted_elsewhere
from theramark.evaluation.verdicts import spearman_verdicts
from theramark.methods import ranks
from theramark.methods.models.catalogue import MODELS
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.runs.analysis import Frames
from theramark.stored_models.aligning import Aligned


def score_model(screens: ScreenPair, aligned: Aligned, coverage: Coverage, meter: Meter) -> Frames:
    """Its frames are the target's lines by drugs, which have their names in training."""
    model, target = aligned.model, screens.target
    seen = coverage.seen[coverage.seen.index.isin(aligned.lines)]
    pairs = {drug: screens.pairs[drug] for drug in model.drugs}
    observed = target.response.loc[seen.index, list(pairs.values())].set_axis(list(pairs), axis=1)
    as_trained = aligned.predictions().loc[seen.index].where(observed.notna())
    # An SD of the training response becomes an SD of the target's. No rank changes.
    stretch = observed.std(ddof=0) / [abs(m.response_scale) or 1 for m in model.drugs.values()]
    direction = model.about.response.sign * target.sign
    predicted = (as_trained - as_trained.mean()).mul(direction * stretch).add(observed.mean())
    # Lines that may be of one patient, going by either screen, are shuffled together.
    lines = pd.DataFrame({"tissue": target.tissues, "patient": screens.kinship.target.astype(str)})
    cohort = select(Panel(observed, target.higher_is, samples=lines), list(pairs), [])
    seed, parts = screens.parameters.seed, []
    by_tissue = _tissue_alone(cohort, seed) if screens.knows_tissues else pd.DataFrame()
    for name, own in {UNSEEN: observed[~seen], ALL: observed}.items():
        tested = cohort.among(cohort.panel.response.index.isin(own.index))
        scores = _scores(screens, tested, predicted, by_tissue, meter).reindex(list(pairs))
        parts.append(scores.assign(lines=name, n=own.count(), drug=scores.index))
    tests = pd.concat(parts).assign(layer=coverage.label, model=model.about.model)
    tests = tests.assign(target_drug=pd.Series(pairs), missing_weight=aligned.missing_weight())
    values = {"observed": observed, "predicted": predicted, "predicted_as_trained": as_trained}
    rows = pd.DataFrame({name: frame.T.stack() for name, frame in values.items()})
    rows = rows.dropna(subset="observed").rename_axis(["drug", "cell_line"]).reset_index()
    rows = rows.join(lines.assign(seen=seen, layer=coverage.label), on="cell_line")
    return {
        "tests": tests.reindex(columns=list(TABLES["tests"].columns)),
        "predictions": rows if aligned.absolute else rows.assign(predicted_as_trained=np.nan),
        "features": aligned.layers,
        "unknown": aligned.unknown(aligned.lines.isin(seen.index)).assign(layer=coverage.label),
    }


def _tissue_alone(cohort: Cohort, seed: int) -> pd.DataFrame:
    """Each line's response as the target's other patients of its tissue predict it."""
    held = cross_predict(MODELS["tissue"], cohort, PatientFolds(USUAL_FOLDS, 1, seed))
    means = pd.DataFrame(held.predicted[:, 0].T, cohort.line_names, pd.Index(cohort.drugs))
    return cohort.panel.sign * means.loc[:, cohort.has_tissue_means]


def _scores(
    screens: ScreenPair, cohort: Cohort, predicted: pd.DataFrame, means: pd.DataFrame, meter: Meter
) -> pd.DataFrame:
    if not cohort.drugs:
        return pd.DataFrame()
    parameters = screens.parameters
    held = predicted_elsewhere(cohort, predicted, parameters.seed)
    scores = pd.DataFrame(with_interval("spearman", spearman(held), refitted=False), cohort.drugs)
    scores = scores.assign(concordance=concordance(held), r2=r2_apart_from_level(held).values)
    if drugs := [drug for drug in cohort.drugs if drug in means]:
        alone = predicted_elsewhere(cohort.of_drugs(drugs), means, parameters.seed)
        scores.loc[drugs, "tissue_spearman"] = spearman(alone).values
        scores.loc[drugs, "tissue_r2"] = r2_apart_from_level(alone).values
    for null in nulls_for(screens.target) if screens.knows_tissues else (FREE,):
        tallies = unrefitted_tests(held, null, parameters.permutations, ENOUGH_HITS, meter)
        tests = pd.DataFrame(list(tallies), cohort.drugs).drop(columns="hits")
        scores = scores.join(tests.rename(columns=TEST_COLUMNS[null]))
    return scores


def shared_responses(screens: ScreenPair) -> pd.DataFrame:
    """A row for each drug and line that both screens measured."""
    match, pairs, target = screens.kinship.match, screens.pairs, screens.target
    ours = screens.panel.response.loc[match.tolist(), list(pairs)].to_numpy(np.float64).T
    theirs = target.response.loc[match.index, list(pairs.values())].to_numpy(np.float64).T
    drug, line = np.nonzero(np.isfinite(ours) & np.isfinite(theirs))
    names = {"drug": pd.Index(list(pairs))[drug], "cell_line": match.index[line]}
    values = {"training": ours[drug, line], "target": theirs[drug, line]}
    return pd.DataFrame(names | values).join(target.tissues.rename("tissue"), on="cell_line")


def scores_table(screens: ScreenPair, tests: pd.DataFrame, shared: pd.DataFrame) -> pd.DataFrame:
    scores = tests.sort_values(["layer", "lines", "drug"], ascending=[True, False, True])
    planned = pd.Series({coverage.label: len(coverage.drugs) for coverage in screens.coverages})
    failed = planned.sub(tests.groupby("layer")["drug"].nunique(), fill_value=0)
    corrected = {FREE: "q_corrected_free", WITHIN_TISSUE: "q_corrected"}
    for null, names in TEST_COLUMNS.items():
        p, q = names["p_value"], [names["q_value"], corrected[null]]
        scores[q] = np.nan
        for _, rows in scores.dropna(subset=p).groupby("lines"):
            sizes = failed.add(rows["layer"].value_counts(), fill_value=0).astype(int)
            families = Families(rows["layer"], sizes.to_dict())
            q_values = families.q_values(rows[p].to_numpy())
            scores.loc[rows.index, q] = np.column_stack([q_values, families.corrected(q_values)])
    scores["q_corrected"] = scores["q_corrected"].fillna(scores["q_corrected_free"])
    tissues = set(screens.target.tissues)
    agreement = {
        drug: float(ranks.spearman(*rows[["training", "target"]].to_numpy().T))
        for drug, rows in shared.groupby("drug")
        if len(rows) >= FEWEST_PATIENTS
    }
    return scores.assign(
        screen_agreement=screens.panel.sign * screens.target.sign * scores["drug"].map(agreement),
        shared_lines=scores["drug"].map(shared["drug"].value_counts()).fillna(0),
        verdict=spearman_verdicts(scores, len(tissues) > 1 or UNKNOWN_TISSUE in tissues),
    )
