"""The verdicts and notes of a run of the mixed model."""

from typing import Any

import pandas as pd

from theramark.analyses.predict.mixed.findings import MixedFindings
from theramark.analyses.predict.text import place_of, tissue_notes
from theramark.evaluation import verdicts
from theramark.evaluation.protocol import stored_notes
from theramark.evaluation.tables import POOLED
from theramark.methods.significance import passes
from theramark.pages.borrowing import borrowing_note
from theramark.pages.verdicts import FAR_OFF, any_of, far_off_note, outlier_note, p_and_q, some_of
from theramark.wording import capitalised, counted, interval, joined, signed

UNTESTABLE = "too few cell lines are left to test whether"


def verdict(findings: MixedFindings) -> str:
    drugs, subject = findings.drugs, findings.subject
    if drugs.empty:
        return "no drug could be modelled"
    if not drugs["signal"].any():
        return _failure(findings)
    by_tissue, own = _signals_by_tissue(findings), _leading_tissue(findings)
    tissue, clear = own["tissue"].iloc[0], own["predictable"].sum()
    if clear:
        which = some_of(clear, own["drug"])
        place = "" if findings.beyond_tissue else place_of(findings, tissue)
        claim = f"{subject} predict {findings.words.trait_of(which)}{place} clearly"
    else:
        how = "do not clearly predict it" if len(own) == 1 else "predict none clearly"
        claim = f"{subject} {_carry_signal(findings, own)}, but {how}"
    claim += f" better than {findings.baseline}"
    if len(by_tissue) > 1:
        more = (by_tissue > 0).sum() - 1
        claim += f"; {counted(more, 'other tissue') if more else 'no other tissue'} "
        claim += "show signal" if more > 1 else "shows signal"
    if findings.tissue_untestable:
        return claim + "; whether that is more than tissue cannot be tested"
    return claim + ("; tissue could not be ruled out" if findings.no_tissues else "")


def _signals_by_tissue(findings: MixedFindings) -> "pd.Series[int]":
    return findings.drugs.groupby("tissue", sort=False)["signal"].sum()


def _leading_tissue(findings: MixedFindings) -> pd.DataFrame:
    """The drugs of the tissue with the most signals, or all in a run over all tissues."""
    return findings.drugs[findings.drugs["tissue"] == _signals_by_tissue(findings).idxmax()]


def _carry_signal(findings: MixedFindings, own: pd.DataFrame) -> str:
    which = some_of(own["signal"].sum(), own["drug"])
    return f"carry signal{_setting(findings, own['tissue'].iloc[0])} for {which}"


def _leaders(findings: MixedFindings) -> str:
    """The drugs behind the verdict's count, and the weaker signals that it leaves out."""
    own = _leading_tissue(findings)
    clear = own.loc[own["predictable"], "drug"].tolist()
    if len(own) == 1 or not clear:
        return ""
    text = f"The gain is {'largest' if clear[3:] else 'clear'} for {joined(clear[:3])}."
    if len(clear) < own["signal"].sum():
        text += f" The data {_carry_signal(findings, own)} in all."
    return text


def _setting(findings: MixedFindings, tissue: str) -> str:
    return findings.beyond + ("" if findings.beyond_tissue else place_of(findings, tissue))


def _failure(findings: MixedFindings) -> str:
    drugs, tissues = findings.drugs, findings.drugs["tissue"].unique()
    setting = _setting(findings, tissues[0])
    if len(tissues) > 1:
        setting = f"{findings.beyond} within any of {len(tissues)} tissues"
    trait = findings.words.trait_of(any_of(drugs["drug"]))
    question = f"{findings.subject} predict {trait}{setting}"
    if (drugs["verdict"] == verdicts.UNTESTED).all():
        return f"{UNTESTABLE} {question}"
    if (drugs["verdict"] == FAR_OFF).any():
        return f"{findings.subject} carry some signal, but the predicted values are far off"
    return f"there is no evidence that {question}"


def notes(findings: MixedFindings) -> list[str]:
    drugs = findings.drugs
    written = [
        _leaders(findings),
        _overall(findings),
        borrowing_note(findings.tables, tissue=POOLED),
        far_off_note(drugs.loc[drugs["verdict"] == FAR_OFF, "drug"]),
        outlier_note(drugs),
        *tissue_notes(findings, drugs),
        *stored_notes(findings.tables),
    ]
    return [note for note in written if note]


def _overall(findings: MixedFindings) -> str:
    rows = findings.tables.read("overall", layer=findings.lead)
    if len(rows) != 1:
        return ""
    row = rows.iloc[0]
    drugs = f"Over all {row['drugs']:,} drugs, the" if row["drugs"] > 1 else "The"
    return f"{drugs} model explains {_explained(findings, row)}."


def _explained(findings: MixedFindings, row: "pd.Series[Any]") -> str:
    ours, theirs, gain = (signed(row[name], ".1%") for name in ("pve", "baseline_pve", "gain"))
    ends = interval(row["gain_low"], row["gain_high"], ".1%")
    if not findings.baseline_parts:
        return f"{ours} of the variance in held-out lines ({ends})"
    return (
        f"{ours} of the variance in held-out lines, against {theirs} for {findings.baseline}: "
        f"a gain of {gain} ({ends})"
    )


def drug_text(findings: MixedFindings, row: "pd.Series[Any]") -> str:
    """Whether the layers tell anything of the drug, and then how well they predict it."""
    claim = f"{findings.subject} carry signal{_setting(findings, row['tissue'])} for {row['drug']}"
    if row["verdict"] == verdicts.UNTESTED:
        claim = f"{UNTESTABLE} {claim}"
    else:
        claim = claim if passes(row["q"]) else f"there is no evidence that {claim}"
        claim += f" ({p_and_q(row['p'], row['q'])})"
    text = f"{capitalised(claim)}. On {row['n']:,} lines, the model explains "
    text += f"{_explained(findings, row)}."
    if row["outlier"]:
        text += f" The response of {row['outlier']} lies far out, and weighs heavily."
    return text
