"""The section that tests one model against each of the others."""

from collections.abc import Sequence

import pandas as pd

from theramark.analyses.compare.page.scores import side_by_side, titled_listing
from theramark.analyses.compare.tables import TABLES
from theramark.methods.models.catalogue import MODELS
from theramark.pages.page import Control, Listing, Section
from theramark.tables import Tables


def rivals_section(tables: Tables, ranked: Sequence[str], shown: Sequence[str]) -> Section:
    titles = {model: MODELS[model].title for model in ranked}
    rivals = {model: title for model, title in titles.items() if model != shown[0]}
    controls = [
        Control("model", "Model", titles, shown[:1]),
        Control("against", "Against", rivals, shown[1:]),
    ]
    tests = tables.read("tests")
    blocks = [
        _tests(rows, str(score), shown[0]) for score, rows in tests.groupby("score", sort=False)
    ]
    blocks.append(
        Listing("folds", "Each fold", *side_by_side(tables.read("by_fold"), "fold", shown))
    )
    text = "The tests allow for the training lines that folds share"
    if len(ranked) > 2:
        text += (
            ". Go by the last column, which also allows for all pairs of models, and so holds for "
            "whichever came out best"
        )
    return Section(
        "rivals",
        "Head to head" if rivals else "Folds",
        f"{text}." if len(tests) else "",
        controls if len(ranked) > 2 else [],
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
    columns = {name: TABLES["tests"].columns[name] for name in names}
    title = f"{TABLES['summary'].columns[score].title}: {MODELS[model].title} against the others"
    return titled_listing(f"tests-{score}", title, rows, columns)
