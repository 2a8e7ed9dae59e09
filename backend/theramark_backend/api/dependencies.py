"""What routes ask for by annotation."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict
from sqlalchemy.orm import Session

from theramark.analyses.page import View
from theramark_backend.recipes import Name
from theramark_backend.services import Services


def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


App = Annotated[Services, Depends(_services)]


def _reading(services: App) -> Iterator[Session]:
    with services.reading() as session:
        yield session


def _view(request: Request) -> View:
    return View({name: request.query_params.getlist(name) for name in request.query_params})


# Closed when the route returns, so that a slow download holds no connection.
Reader = Annotated[Session, Depends(_reading, scope="function")]
AddressedView = Annotated[View, Depends(_view)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Rename(Body):
    name: Name
