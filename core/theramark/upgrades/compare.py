"""Runs of `compare` of version 1. They have one repeat, and intervals from their folds' spread."""

from theramark.pages.paragraph import IN_TRAINING
from theramark.upgrades.old_run import OldRun
from theramark.wording import counted, joined, quoted


def upgrade(run: OldRun) -> None:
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
        run.notes.append(f"{split}, which can flatter a model that recognises the patient.")
        run.methods.append(f"{split}.")
    if scarce := run.facts.get("scarce_layers"):
        run.notes.append(f"Left out: {scarce}, which under half of the lines have.")
    for fact, lacking in (("without_layer", "none of the layers"), ("without_fold", "no fold")):
        if lines := run.facts[fact]:
            run.notes.append(f"Left out: {counted(lines, 'line')} with {lacking}.")
    if lost := sorted(folds.difference(run.read("by_fold")["fold"])):
        run.notes.append(f"Not every model predicted fold {joined(lost)}, so no score includes it.")
    if len(tests) and not tests["p_t"].equals(tests["p_widened"]):
        run.notes.append("Its p_t and Wilcoxon's test take the folds as independent: ignore them.")
    if summary["model"].tolist() != ["tissue"]:
        run.methods.append(IN_TRAINING)
    run.methods.append(
        "Models were scored by the proportion of variance explained (PVE), with each drug "
        "standardised by its training lines. Intervals and paired t-tests over folds were widened "
        "for their shared training lines (Nadeau and Bengio, 2003)."
    )
    if len(tests):
        run.methods.append("The tests had Holm's correction for all pairs of models.")
