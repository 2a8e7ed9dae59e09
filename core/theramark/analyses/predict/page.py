"""The result page of a `predict` run."""

from theramark.analyses.page import Page, View
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.tables import Tables


def predict_page(parameters: PredictParameters, tables: Tables, view: View) -> Page:
    return Page(verdict=f"{len(tables.read('scores'))} models were cross-validated.")
