"""Importing this loads all that a laptop's worker needs for a default run."""

from theramark_worker.loading import loading_for_good

with loading_for_good():
    import theramark.analyses.predict.analysis  # noqa: F401
    from theramark.methods.compiling import load_compiler
    from theramark_worker.polling import poll as poll

    load_compiler()
