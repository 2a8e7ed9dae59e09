"""The section that tests one model against each of the others."""

from collections.abc import Sequence

import pandas as pd

from theramark.analyses.compare.page.scores import scores_by, titled_listing
from theramark.analyses.compare.tables import TABLES
from theramark.methods.models.catalogue import MODELS
from theramark.pages.page import Listing, Section
from theramark.pages.sections import pair_pickers
from theramark.tables import Tables


def rivals_section(tables: Tables, ranked: Sequence[str], shown: Sequence[str]) -> Section:
    titles = {model: MODELS[model].title for model in ranked}
    tests = tables.read("tests")
    blocks = [
        _tests(rows, str(score), shown[0]) for score, rows in tests.groupby("score", sort=False)
    ]
    blocks.append(Listing("folds", "Each fold", *scores_by(tables.read("by_fold"), "fold", shown)))
    text = "The tests allow for the training lines that folds share"
    if len(ranked) > 2:
        text += (
            ". Go by the last column, which also allows for all pairs of models, and so holds for "
            "whichever came out best"
        )
    return Section(
        "rivals",
        "Head to head" if len(ranked) > 1 else "Folds",
        f"{text}." if len(tests) else "",
        pair_pickers("model", "Model", titles, shown),
        blocks,
    )


def _tests(tests: pd.DataFrame, score: str, model: str) -> Listing:
    turned = tests.rename(columns={"model": "other", "other": "model"})
    both = pd.concat([tests, turned.assign(difference=-tests["difference"])])
    rows = both[both["model"] == model].sort_values("difference", kind="stable")
    names = ["other", "difference", "p_wilcoxon", "p_widened", "p_holm"]
    # A stored run whose two t tests differ took the folds as independent in Wilcoxon's too.
    if not tests["p_t"].equals(tests["p_widened"]):
        names.remove("p_wilcoxon")
    title = f"{TABLES['summary'].columns[score].title}: {MODELS[model].title} against the others"
    return titled_listing(f"tests-{score}", TABLES["tests"], rows[names], title)
