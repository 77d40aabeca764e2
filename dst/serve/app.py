"""The routes."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse

from dst.corpora.dialogue_file import parse_dialogue
from dst.errors import DstError
from dst.live.conversation import Conversation
from dst.live.tracker import Tracker
from dst.serve import bodies
from dst.serve.body_limit import BodyLimit
from dst.serve.limits import Limits
from dst.serve.store import Store

_PAGES = Path(__file__).parent
_POLICY = {
    "Content-Security-Policy": "default-src 'none'; connect-src 'self'; img-src data:; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'"
}
_Result = TypeVar("_Result")


class _AsciiJSON(JSONResponse):
    """Escapes all but ASCII, so that half a surrogate pair in a user's text can be sent back."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


def create_app(load: Callable[[], Tracker], limits: Limits | None = None) -> FastAPI:
    """Return the ASGI application of the tracker that `load` returns."""
    limits = limits or Limits()
    # FastAPI's own pages of documentation load scripts from other hosts, so /docs is ours.
    app = FastAPI(title="dst", summary="Dialogue state tracking.", docs_url=None, redoc_url=None)
    app.add_middleware(BodyLimit, limit=limits.body_bytes)
    store = Store(limits)
    # One thread loads and runs the model. A turn already uses every core, and each thread that touched the model would
    # bring a pool of its own, which slows them all.
    worker = ThreadPoolExecutor(1, "dst-tracker")
    tracker = worker.submit(load).result()

    async def work(job: Callable[..., _Result], *args: Any) -> _Result:
        return await asyncio.wrap_future(worker.submit(job, *args))

    def kept(name: str, state: Any, status: int = 200) -> JSONResponse:
        return _AsciiJSON({"id": name, **state.to_dict()}, status)

    def add_turn(conversation: Conversation, turn: bodies.NewTurn) -> Any:
        turns = conversation.turns
        size = sum(len(said.user) + len(said.system) for said in turns) + len(turn.user) + len(turn.system or "")
        if len(turns) >= limits.turns or size > limits.characters:
            raise HTTPException(
                413, f"A conversation has at most {limits.turns} turns and {limits.characters:,} characters."
            )
        return conversation.update(turn.user, turn.system, turn.services)

    @app.exception_handler(DstError)
    async def refuse(request: Request, error: DstError) -> JSONResponse:
        return _AsciiJSON({"detail": str(error)}, 422)

    @app.exception_handler(RequestValidationError)
    async def refuse_body(request: Request, error: RequestValidationError) -> JSONResponse:
        causes = "; ".join(f"{'.'.join(map(str, cause['loc']))}: {cause['msg']}" for cause in error.errors()[:5])
        if "json" not in request.headers.get("content-type", ""):
            causes += ". Send JSON, with the header Content-Type: application/json."
        return _AsciiJSON({"detail": causes}, 422)

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse((_PAGES / "page.html").read_bytes(), headers=_POLICY)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return HTMLResponse((_PAGES / "docs.html").read_bytes(), headers=_POLICY)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, however busy it is."""
        return {"status": "ok"}

    @app.get("/schema")
    async def schema() -> dict[str, Any]:
        """The services and slots that are tracked."""
        return tracker.schema.to_dict()

    @app.post("/track", response_model=bodies.State)
    async def track(body: bodies.WholeConversation) -> JSONResponse:
        """Track a whole conversation, and keep nothing. Any replica gives the same answer."""
        turns = parse_dialogue({"id": "request"} | body.model_dump(exclude_none=True), need_text=True).turns
        if len(turns) > limits.turns:
            raise HTTPException(413, f"A conversation has at most {limits.turns} turns, and this one has {len(turns)}.")
        conversation = tracker.conversation()
        for turn in turns:  # A job for each turn, so that a long conversation holds nobody up.
            await work(conversation.update, turn.user, turn.system, turn.services)
        return _AsciiJSON(conversation.state.to_dict())

    @app.post("/conversations", status_code=201, response_model=bodies.Kept)
    async def start() -> JSONResponse:
        """Start a conversation that this server keeps. Whoever has its id can read and change it."""
        conversation = tracker.conversation()
        return kept(store.add(conversation), conversation.state, 201)

    @app.get("/conversations/{id}", response_model=bodies.Kept)
    async def read(id: str) -> JSONResponse:
        """The state now."""
        conversation = store.get(id)
        return kept(id, await work(lambda: conversation.state))

    @app.post("/conversations/{id}/turns", response_model=bodies.Kept)
    async def update(id: str, body: bodies.NewTurn) -> JSONResponse:
        """Track a turn."""
        return kept(id, await work(add_turn, store.get(id), body))

    @app.post("/conversations/{id}/undo", response_model=bodies.Kept)
    async def undo(id: str) -> JSONResponse:
        """Take back the last turn, with any slot that was set after it."""
        return kept(id, await work(store.get(id).undo))

    @app.put("/conversations/{id}/slots/{slot:path}", response_model=bodies.Kept)
    async def set_slot(id: str, slot: str, body: bodies.NewValue) -> JSONResponse:
        """Set or clear a slot."""
        return kept(id, await work(store.get(id).set, slot, body.value))

    @app.delete("/conversations/{id}", status_code=204)
    async def end(id: str) -> None:
        """Forget a conversation."""
        store.remove(id)

    return app
