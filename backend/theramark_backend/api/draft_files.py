"""The bytes of a draft's files, on their way in and out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import anyio
from fastapi import APIRouter, Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from theramark.errors import InputError
from theramark.readers.source import Role
from theramark_backend.accounts.access import Actor
from theramark_backend.api.dependencies import App, Me, OwnDraftId, OwnEntry
from theramark_backend.api.form_files import form_files
from theramark_backend.api.panels import original_of
from theramark_backend.api.uploads import DraftOut, current_draft
from theramark_backend.db.queries import find
from theramark_backend.db.tables import Draft
from theramark_backend.jobs.quotas import usage_of
from theramark_backend.services import Services
from theramark_backend.uploads import drafts
from theramark_backend.uploads.draft_states import PanelState, default_name
from theramark_backend.uploads.manifest import InputFile, Name
from theramark_backend.uploads.packing import Named, packed

router = APIRouter()


@dataclass(frozen=True)
class Upload:
    role: Role
    filename: Annotated[Name | None, Query(description="Needed unless the body is a form.")] = None
    name: Annotated[Name | None, Query(description="A layer's name.")] = None
    replaces: Annotated[str | None, Query(description="The id of one of the files.")] = None
    extends: Annotated[str | None, Query(description="The response's id, to add plates.")] = None


@router.put("/drafts/{draft_id}/files", tags=["Drafts"])
async def upload_file(
    request: Request,
    services: App,
    me: Me,
    draft_id: OwnDraftId,
    upload: Annotated[Upload, Depends()],
) -> DraftOut:
    """Add a file, sent as the raw body. A response may be many, sent as multipart/form-data.

    A replacement keeps the old file's id, and the corrections that it does not contradict.
    """
    content_type = request.headers.get("content-type", "")
    is_form = content_type.startswith("multipart/form-data")
    if (is_form or upload.extends) and upload.role != "response":
        raise InputError("Only a response can be made of several files. Send each by itself.")
    if not (is_form or upload.filename):
        raise InputError("filename: Field required.")
    require_storage = await run_in_threadpool(storage_check, services, me)
    require_storage(int(request.headers.get("content-length", 0)))
    size = 0
    with services.files.scratch() as path:
        async with await anyio.open_file(path, "wb") as stream:
            async for chunk in request.stream():
                size += len(chunk)
                require_storage(size)
                await stream.write(chunk)
        new = [(upload.filename or "", path)]
        if is_form:
            new = await run_in_threadpool(form_files, path, content_type)
        await run_in_threadpool(_add, services, me, draft_id, upload, new)
    return await run_in_threadpool(current_draft, services, draft_id)


@router.get("/drafts/{draft_id}/files/{file_id}", tags=["Drafts"], response_class=FileResponse)
def download_file(services: App, draft_id: OwnDraftId, file_id: str) -> FileResponse:
    """One of the draft's files, such as a drawn plate map."""
    return original_of(services, _file_of(services, draft_id, file_id))


@router.get("/library/{entry_id}/file", tags=["Library"], response_class=FileResponse)
def download_entry(services: App, entry: OwnEntry) -> FileResponse:
    """The file of one of your entries."""
    return original_of(services, InputFile.model_validate(entry.file))


def storage_check(services: Services, actor: Actor) -> Callable[[int], None]:
    """Refuses a size that does not fit beside what the user stores now."""
    if actor.id is None:
        return lambda _: None
    with services.reading() as session:
        return usage_of(services, session, actor.id).require_storage


def _add(services: Services, actor: Actor, draft_id: str, upload: Upload, new: list[Named]) -> None:
    onto = _file_of(services, draft_id, upload.extends) if upload.extends else None
    if onto and onto.role != "response":
        raise InputError(f"{onto.filename} is not the response, so it takes no more files.")
    filename, path = packed(services.files, new, onto, new[0][1].with_name("packed"))
    size = path.stat().st_size
    # Other uploads may have ended meanwhile.
    storage_check(services, actor)(size)
    file = InputFile(
        role=upload.role,
        name=upload.name or default_name(filename),
        filename=filename,
        original=services.files.adopt(path, ".original"),
        size=size,
    )
    if onto:
        drafts.extend_response(services, draft_id, onto, file)
    else:
        drafts.add_file(services, draft_id, file, upload.replaces)


def _file_of(services: Services, draft_id: str, file_id: str) -> InputFile:
    with services.reading() as session:
        return PanelState.of(find(session, Draft, draft_id)).recipe.file(file_id)
