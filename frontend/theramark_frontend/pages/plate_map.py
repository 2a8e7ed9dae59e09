"""The page on which a plate map is drawn."""

from statistics import mode
from typing import get_args

from fastapi import APIRouter, Request, Response

from theramark import plates
from theramark.readers.source import DoseUnit
from theramark_backend.api.dependencies import App, OwnDraftId, Reader
from theramark_backend.api.plate_maps import MapOut, get_plate_map
from theramark_backend.api.uploads import get_draft
from theramark_frontend.templating import render

router = APIRouter()
_USUAL_SIZES = [96, 384, 1536]


@router.get("/drafts/{draft_id}/plate-map")
def plate_map(
    request: Request,
    services: App,
    session: Reader,
    draft_id: OwnDraftId,
    file: str | None = None,
    size: int | None = None,
    signal: str = "",
    plate: str = "",
) -> Response:
    """`signal` is the plate that shades the grid, and `plate` that whose own wells are shown."""
    draft, drawn = get_draft(session, draft_id), get_plate_map(services, session, draft_id, file)
    if drawn is None:
        return render(request, "plate_map.html", draft=draft, drawn=None)
    sizes = sorted({each.size for each in drawn.plates}) or _USUAL_SIZES
    own = [row["plate"] for row in drawn.rows if "plate" in row and "well" in row]
    has_shared = any("plate" not in row and "well" in row for row in drawn.rows)
    if own and not has_shared and "plate" not in request.query_params:
        plate = own[0]
    return render(
        request,
        "plate_map.html",
        draft=draft,
        drawn=drawn,
        data=drawn.model_dump() | {"shapes": plates.SHAPES, "row_names": plates.ROW_NAMES},
        file_id=file,
        sizes=sizes,
        size=size if size in sizes else _likely_size(drawn),
        signal=signal,
        own_layouts=list(dict.fromkeys([*own, *(p.name for p in drawn.plates)])) if own else [],
        scope=plate,
        units=get_args(DoseUnit),
    )


def _likely_size(drawn: MapOut) -> int:
    if drawn.plates:
        return mode(each.size for each in drawn.plates)
    places = filter(None, (plates.well_place(row.get("well", "")) for row in drawn.rows))
    return max((plates.plate_size(*place) for place in places), default=_USUAL_SIZES[0])
