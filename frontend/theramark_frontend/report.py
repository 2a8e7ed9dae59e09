"""The public name for making a result's report."""

from theramark.runs.result import Result


def report_html(name: str, result: Result) -> str:
    """The result as one HTML file, headed by `name`."""
    return result.report_html(name)
