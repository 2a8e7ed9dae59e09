"""How well a model predicts held-out cell lines. Every kind that asks gets its answer here.

    cohort = select(panel, drugs, layers)
    held = cross_predict(model, cohort, PatientFolds(folds=10, repeats=3, seed=0))
    pve(held).interval()

A kind lists such `Evaluation`s, and `Evaluating` plans, computes and tests them.
"""
