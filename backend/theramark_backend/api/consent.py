"""How a request asks what it would end, and agrees to it."""

from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.responses import JSONResponse

from theramark_backend.actions.consent import Consent, QuestionError
from theramark_backend.api.dependencies import Me

_DRY_RUN = Query(description="Change nothing, and answer with a `question` and a `confirm` code.")
_CONFIRM = Query(description="That code, to go on only if the same things end; or `yes`.")


async def _consent(
    me: Me,
    dry_run: Annotated[bool, _DRY_RUN] = False,
    confirm: Annotated[str | None, _CONFIRM] = None,
) -> Consent:
    return Consent(me, dry_run, confirm)


Consenting = Annotated[Consent, Depends(_consent)]


def answer_question(_: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, QuestionError)
    answer = {"question": error.question, "confirm": error.code}
    if error.dry_run:
        return JSONResponse(answer)
    detail = f"Nothing was changed, as this needs your agreement. {error.question}"
    return JSONResponse({"detail": detail, **answer}, 409)
