"""Writes docs/reference from the code: python -m tests.manual.reference"""

import inspect
import json
import re
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from jinja2 import Environment, FileSystemLoader, StrictUndefined

import theramark
from theramark.analyses.kinds import KINDS
from theramark.fields import fields_of
from theramark.methods.models.catalogue import MODELS
from theramark.readers.source import ReadOptions
from theramark.runs.analysis import Analysis
from theramark_backend.runs.inputs import Requested
from theramark_backend.runs.request import taken_by
from theramark_cli.main import main
from theramark_frontend.pages.new_run import model_groups

FOLDER = Path(__file__).parents[2] / "docs/reference"
WITH_METHODS = ("Regressor", "Result", "StoredModel")


def cell(text):
    return " ".join(str(text or "").split()).replace("|", "\\|")


def markdown(docstring):
    """Of a docstring in numpy's style."""
    text = re.sub(r"^(.+)\n---+\n", r"**\1**\n\n", docstring, flags=re.M)
    text = re.sub(r"^(\w.*)\n {4}(?=\S)", r"- `\1`: ", text, flags=re.M)
    return re.sub(r"^>>>.*(\n.+)*", r"```pycon\n\g<0>\n```", text, flags=re.M)


def commands(command=main, context=None, name="theramark"):
    context = click.Context(command, context, name)
    yield context.command_path, command, context
    for own in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, own), context, own)


def options_of(command, context):
    records = (parameter.get_help_record(context) for parameter in command.params)
    return [record for record in records if record]


def command_pages():
    """The options that several analyses share are listed once."""
    found = [(path, command, options_of(command, at), at) for path, command, at in commands()]
    runs = [options for path, _, options, _ in found if path.startswith("theramark run ")]
    shared = [o for o in runs[0] if sum(o in options for options in runs) > len(runs) / 2]
    for path, command, options, context in found:
        own = [o for o in options if o not in shared or not path.startswith("theramark run ")]
        usage = " ".join([path, *command.collect_usage_pieces(context)])
        text = inspect.cleandoc(command.help or "").replace("\b\n", "")
        yield path, usage, text, shared if path == "theramark run" else own


def signature(name, member):
    """Without types, which an editor shows."""
    whole = inspect.signature(member)
    plain = [p.replace(annotation=p.empty) for p in whole.parameters.values() if p.name != "self"]
    shown = str(whole.replace(parameters=plain, return_annotation=whole.empty))
    return name + re.sub(r"<[^>]*>", "...", shown)


def python_names():
    for name in sorted(set(theramark.__all__) - set(KINDS) - {"__version__"}, key=str.lower):
        member = getattr(theramark, name)
        is_error = isinstance(member, type) and issubclass(member, Exception)
        own = vars(member).items() if name in WITH_METHODS else ()
        parts = [
            (signature(part, value) if inspect.isfunction(value) else part, inspect.getdoc(value))
            for part, value in own
            # scikit-learn adds methods of its own for routing metadata.
            if not part.startswith("_") and not part.endswith("_request")
            if hasattr(value, "__get__") and value.__doc__
        ]
        shown = name if is_error else signature(name, member)
        yield name, shown, inspect.getdoc(member) or "", parts


def routes(schema):
    groups = defaultdict(list)
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            groups[operation["tags"][0]].append((method.upper(), path, operation["description"]))
    return groups


def pages(schema):
    """`schema` is the API's."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.filters |= {"cell": cell, "json": json.dumps, "markdown": markdown}
    fields = {kind: fields_of(analysis.parameters) for kind, analysis in KINDS.items()}
    facts = {
        "kinds": KINDS,
        "fields": fields,
        "shared_tables": {
            name: spec
            for name, spec in Analysis.shared_tables.items()
            if all(name in a.public_tables and a.tables[name] == spec for a in KINDS.values())
        },
        "attachments": {
            kind: {name: Requested.model_fields[name].description for name in taken_by(kind)}
            for kind in KINDS
        },
        "models": model_groups(tuple(MODELS)),
        "offered_by": {
            model: [kind for kind in KINDS if any(model in f.choices for f in fields[kind])]
            for model in MODELS
        },
        "commands": list(command_pages()),
        "read_options": fields_of(ReadOptions),
        "names": list(python_names()),
        "routes": routes(schema),
    }
    note = "<!-- Written by `python -m tests.manual.reference`. Change the code, not this file. -->"
    return {
        name: f"{templates.get_template(name).render(facts).strip()}\n\n{note}\n"
        for name in templates.list_templates()
    }


if __name__ == "__main__":
    from tests.deployments import Embedded

    with TemporaryDirectory() as scratch, Embedded(Path(scratch)) as server:
        for name, text in pages(server.client.call("GET", "/openapi.json")).items():
            (FOLDER / name).write_text(text)
