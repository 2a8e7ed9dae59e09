"""The reference page, derived from the analysis kinds and the API's schema."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response

from theramark.analyses.kinds import KINDS
from theramark.fields import fields_of
from theramark.methods.models.catalogue import MODELS
from theramark_backend.runs.attachments import Requested
from theramark_backend.runs.request import taken_by
from theramark_frontend.run_form import model_groups
from theramark_frontend.templating import render

router = APIRouter()


@router.get("/reference")
def reference(request: Request) -> Response:
    groups: dict[str, list[tuple[str, str, Any]]] = defaultdict(list)
    for path, operations in request.app.openapi()["paths"].items():
        for method, operation in operations.items():
            groups[operation["tags"][0]].append((method.upper(), path, operation))
    kinds = [(analysis, fields_of(analysis.parameters)) for analysis in KINDS.values()]
    attachments = {
        kind: {name: Requested.model_fields[name].description for name in taken_by(kind)}
        for kind in KINDS
    }
    offered_by = {
        model: [a.kind for a, fields in kinds if any(model in f.choices for f in fields)]
        for model in MODELS
    }
    return render(
        request,
        "reference.html",
        kinds=kinds,
        attachments=attachments,
        models=model_groups(tuple(MODELS)),
        offered_by=offered_by,
        groups=groups,
    )
