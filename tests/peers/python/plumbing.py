"""What the Python peers of both protocol versions share."""

import argparse
import json
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import grpc
from listener import Listener
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

TOKEN = os.environ.get("TOKEN")
CARD: dict[str, Any] = {
    "name": "Peer",
    "description": "Echoes, streams, sleeps or asks, as the first words tell it.",
    "version": "1.0.0",
    "defaultInputModes": ["*/*"],
    "defaultOutputModes": ["*/*"],
    "skills": [{"id": "echo", "name": "Echo", "description": "Returns the message's parts.", "tags": ["test"]}],
}


def command(text: str) -> tuple[str, int, int]:
    """The behaviour that a text asks for, and its two numbers."""
    match = re.fullmatch(r"(stream|sleep) (\d+)(?: (\d+))?", text)
    return (match[1], int(match[2]), int(match[3] or 0)) if match else ("", 0, 0)


class GrpcGuard(grpc.aio.ServerInterceptor):
    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], details: Any) -> Any:
        if dict(details.invocation_metadata).get("authorization") == f"Bearer {TOKEN}":
            return await continuation(details)

        async def refuse(_: object, context: Any) -> None:
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "a token is needed")

        return grpc.unary_unary_rpc_method_handler(refuse)


def guarded(app: ASGIApp) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        known = dict(scope["headers"]).get(b"authorization") == f"Bearer {TOKEN}".encode()
        refusal = Response(status_code=401, headers={"WWW-Authenticate": "Bearer"})
        await (app if known or scope["path"].startswith("/.well-known/") else refusal)(scope, receive, send)

    return guard if TOKEN else app


def listen() -> tuple[Listener, grpc.aio.Server, str]:
    """The ports that the command line names, and the address of the one for gRPC."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--grpc-port", type=int, default=0)
    args = parser.parse_args()
    server = grpc.aio.server(interceptors=[GrpcGuard()] if TOKEN else [])
    return Listener(args.port), server, f"127.0.0.1:{server.add_insecure_port(f'127.0.0.1:{args.grpc_port}')}"


@dataclass(frozen=True)
class Target:
    agent: str
    binding: str
    token: str
    streaming: bool


def relay(
    streaming_methods: set[str],
    connect: Callable[[Target], Awaitable[Any]],
    call: Callable[[Any, str, Any], AsyncIterator[Any]],
    code_of: Callable[[Exception], int],
) -> ASGIApp:
    clients: dict[Target, Any] = {}

    async def responses(target: Target, body: Any) -> AsyncIterator[dict[str, Any]]:
        envelope = {"jsonrpc": "2.0", "id": body["id"]}
        try:
            if target not in clients:
                clients[target] = await connect(target)
            async for result in call(clients[target], body["method"], body["params"]):
                yield envelope | {"result": result}
        except Exception as error:  # noqa: BLE001
            yield envelope | {"error": {"code": code_of(error), "message": f"{type(error).__name__}: {error}"}}

    async def answer(request: Request) -> Response:
        body, query = await request.json(), request.query_params
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        target = Target(query["agent"], query["binding"], token, body["method"] in streaming_methods)
        if not target.streaming:
            return JSONResponse(await anext(responses(target, body)))
        events = (f"data: {json.dumps(each)}\n\n" async for each in responses(target, body))
        return StreamingResponse(events, media_type="text/event-stream")

    return Starlette(routes=[Route("/", answer, methods=["POST"])])
