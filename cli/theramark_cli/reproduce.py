"""`theramark reproduce`: a run again, from its record and the files that it read."""

from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from theramark.analyses.kinds import KINDS
from theramark.errors import InputError
from theramark.panel import Direction
from theramark.runs.provenance import InputDigest, Provenance, sha256_of
from theramark.wording import quoted
from theramark_cli.file_options import FILE
from theramark_cli.inputs import WITH_DEMO_PANEL, PanelFiles, RunFiles, SavedPanel
from theramark_cli.run import OUTPUT_OPTIONS, run_on_files

_Found = Sequence[tuple[InputDigest, Path]]


@click.command(params=[*OUTPUT_OPTIONS])
@click.argument("record", type=FILE)
@click.option(
    "--inputs",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Where to look for the files, subfolders included. [default: the folder of RECORD]",
)
def reproduce(record: Path, inputs: Path | None, out: Path, jobs: int | None) -> None:
    """Repeat the run that RECORD, a run.json, describes. Its files are checked by their hashes."""
    try:
        past = Provenance.model_validate_json(record.read_bytes())
        analysis = KINDS[past.kind]
        parameters = analysis.parameters.model_validate(past.parameters)
    except (ValidationError, KeyError) as error:
        raise InputError(
            f"{record} is not a run.json that this version of Theramark can read. Give the one "
            "from a bundle or from the folder of `theramark run`, or upgrade."
        ) from error
    if past.python_data:
        raise InputError(
            f"{record} was saved from Python, so it records no input files to repeat the run "
            "from. Run the script that made it again, or make the run with `theramark run`."
        )
    if (then := past.versions.get("theramark")) != version("theramark"):
        click.echo(f"Warning: the run was made by version {then}, so results may differ.", err=True)
    folder = inputs or record.parent
    found = [(digest, _find(digest, folder)) for digest in past.inputs]
    model = next((path for digest, path in found if digest.role == "stored_model"), None)
    own = [(d, p) for d, p in found if not d.of_target and d.role not in analysis.takes]
    theirs = [(digest, path) for digest, path in found if digest.of_target]
    with_demo = any(digest.options == WITH_DEMO_PANEL for digest in past.inputs)
    only_model = model and past.target_higher_is and not (own or with_demo)
    files = RunFiles(
        None if only_model else _panel_files(own, past.higher_is),
        past.target_higher_is and _panel_files(theirs, past.target_higher_is),
        model,
        [path for digest, path in found if digest.role == "gene_sets"],
    )
    run_on_files(analysis, parameters, files, out, jobs)


def _find(digest: InputDigest, folder: Path) -> Path:
    """A bundle does not name a file that it leaves out, so any file may be that one."""
    candidates = [path for path in folder.rglob("*") if path.is_file()]
    if digest.filename:
        names = (digest.filename, digest.safe_filename)
        candidates = [path for path in candidates if path.name in names]
    for path in candidates:
        if sha256_of(path) == digest.sha256:
            return path
    if not digest.filename:
        raise InputError(
            f"The run read a file from a library, which is not in {folder}. Ask whoever started "
            "the run for their bundle of it."
        )
    state = "has changed since the run" if candidates else "is not there"
    raise InputError(
        f"In {folder}, {quoted(digest.filename)} {state}. "
        "Say with --inputs where the original files are."
    )


def _panel_files(found: _Found, higher_is: Direction) -> PanelFiles | SavedPanel:
    def paths(role: str) -> list[Path]:
        return [path for digest, path in found if digest.role == role]

    if saved := paths("panel"):
        return SavedPanel(saved[0])
    options: dict[str, Any] = {}
    matches: dict[str, Any] = {}
    counts: Counter[str] = Counter()
    for digest, _ in found:
        named = {"response": "response", "layer": digest.name}
        key = named.get(digest.role, f"{digest.role}:{counts[digest.role]}")
        counts[digest.role] += 1
        options[key] = digest.options
        if digest.matches:
            matches[key] = digest.matches
    layers = {digest.name: path for digest, path in found if digest.role == "layer"}
    return PanelFiles(
        next(iter(paths("response")), None),
        higher_is,
        layers,
        paths("samples"),
        paths("drugs"),
        paths("features"),
        paths("genes"),
        options,
        matches,
    )
