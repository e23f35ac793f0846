"""The page's requests. They name claims and examples by number, and never a path."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib import import_module, resources
from typing import Literal

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from lifeclef.app.review import views
from lifeclef.app.review.exhibits import Look
from lifeclef.app.review.guards import Guards
from lifeclef.app.review.session import Session
from lifeclef.app.review.views import Place
from lifeclef.common.decisions import Verdict
from lifeclef.common.errors import LifeclefError

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_KEEP = {"Cache-Control": "private, max-age=3600"}  # an edition's media do not change


class Deciding(BaseModel):
    claim: int = Field(ge=0)
    verdict: Verdict
    species: str = ""
    place: Place = Place()


class Undoing(BaseModel):
    decision: int = Field(ge=1, lt=2**63)
    place: Place = Place()


class Thresholding(BaseModel):
    label: int = Field(ge=0)
    use: bool
    place: Place = Place()


class Training(BaseModel):
    method: str = Field(default="", pattern=r"^(\w[\w-]*)?$")


def make_app(session: Session) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guards)
    page = {file.name: file for file in (resources.files(__package__) / "page").iterdir()}

    @app.exception_handler(LifeclefError)
    @app.exception_handler(OSError)
    def explain(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": str(error)}, 400)

    @app.get("/overview")
    def overview() -> Response:
        return JSONResponse(views.overview(session))

    @app.get("/")
    @app.get("/page/{name}")
    def page_file(name: str = "index.html") -> Response:
        if name not in page:
            raise HTTPException(404)
        return Response(page[name].read_bytes(), media_type=_TYPES[name.rpartition(".")[2]])

    async def same_edition(edition: str) -> None:
        if edition != session.edition:
            raise HTTPException(409, "The table has changed since this page was opened. Reload it.")

    router = APIRouter(prefix="/{edition}", dependencies=[Depends(same_edition)])
    _add_deciding(router, session)
    _add_media(router, session)
    _add_training(router, session)
    app.include_router(router)
    return app


@contextmanager
def _at_desk(session: Session, place: Place | None = None) -> Iterator[None]:
    """Take the desk, as the store now has it."""
    desk = session.desk
    if place:
        _require(place.label, len(desk.species))
        _require(max(place.like, place.first or 0, place.last or 0), len(desk.claims))
    with desk.lock:
        desk.refresh()
        yield


def _require(number: int | None, count: int) -> None:
    if number is not None and not 0 <= number < count:
        raise HTTPException(404, f"There is no number {number}.")


def _add_deciding(router: APIRouter, session: Session) -> None:
    desk = session.desk

    @router.post("/view")
    def view(place: Place) -> Response:
        with _at_desk(session, place):
            return JSONResponse(views.view(session, place))

    @router.post("/decide")
    def decide(asked: Deciding) -> Response:
        _require(asked.claim, len(desk.claims))
        with _at_desk(session, asked.place):
            before = desk.outcomes.get(asked.claim)
            made = desk.decide(asked.claim, asked.verdict, asked.species)
            said: views.Plain = {
                "number": made.number,
                "verdict": made.verdict,
                "species": made.species,
            }
            said["replaced"] = before and before._asdict()
            return JSONResponse({**views.view(session, asked.place), "made": said})

    @router.post("/undo")
    def undo(asked: Undoing) -> Response:
        with _at_desk(session, asked.place):
            desk.undo(asked.decision)
            return JSONResponse(views.view(session, asked.place))

    @router.post("/threshold")
    def threshold(asked: Thresholding) -> Response:
        _require(asked.label, len(desk.species))
        with _at_desk(session, asked.place):
            if asked.use:
                desk.store.set_threshold(
                    session.queues.threshold(asked.label, asked.place.precision)
                )
            else:
                desk.store.drop_threshold(desk.species[asked.label])
            return JSONResponse(views.view(session, asked.place))


def _add_media(router: APIRouter, session: Session) -> None:
    exhibits = session.exhibits

    @router.get("/examples")
    def examples(species: str, but: int | None = None) -> Response:
        with session.desk.lock:
            numbers = exhibits.examples(species, but)
        claims = len(session.desk.claims)
        return JSONResponse([{"number": number, "is_yours": number < claims} for number in numbers])

    @router.get("/media/{number}/{look}/{part}")
    async def media(number: int, look: Look, part: Literal["picture", "sound"]) -> Response:
        _require(number, len(exhibits))
        try:
            shown = await asyncio.shield(asyncio.wrap_future(exhibits.render(number, look)))
        except (LifeclefError, OSError) as error:
            raise HTTPException(404, f"This cannot be shown: {error}.") from error
        if part == "sound":
            return Response(shown.sound, 200, _KEEP, "audio/mpeg")
        kind = "webp" if shown.picture.startswith(b"RIFF") else "jpeg"
        return Response(shown.picture, 200, _KEEP, f"image/{kind}")


def _add_training(router: APIRouter, session: Session) -> None:
    retraining = session.retraining

    @router.post("/export")
    def export(asked: Training) -> Response:
        methods = list(import_module(f"lifeclef.{retraining.task}").TASK.methods)
        with _at_desk(session):
            made = retraining.export(asked.method)
        return JSONResponse({**asdict(made), "command": made.command, "methods": methods})

    @router.post("/train")
    def train(asked: Training) -> Response:
        with _at_desk(session):
            retraining.start(asked.method)
        return training()

    @router.get("/train")
    def training() -> Response:
        progress = retraining.progress()
        return JSONResponse(progress and asdict(progress))
