"""One replica in the cluster mode of a2a-sdk: a versioned store and an event stream, on a shared database."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from a2a.server.cluster import DatabaseTaskEventStream, VersionedDatabaseTaskStore
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from agent import executor
from sqlalchemy.ext.asyncio import create_async_engine
from starlette.applications import Starlette


def card(port: int) -> AgentCard:
    interface = AgentInterface(url=f"http://127.0.0.1:{port}/", protocol_binding="JSONRPC", protocol_version="1.0")
    return AgentCard(
        name="Counter",
        description="Counts",
        version="1",
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="count", name="Count", description="Counts", tags=["test"])],
    )


def serve(port: int, database: str, grace: int) -> None:
    # As in the SDK's sample, each has its own pool, so that polling takes no connection from a write.
    url = f"postgresql+asyncpg://{database}"
    store = VersionedDatabaseTaskStore(create_async_engine(url))
    events = DatabaseTaskEventStream(create_async_engine(url), poll_interval_s=0.2)
    handler = DefaultRequestHandler(executor, store, card(port), event_stream=events)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        await store.initialize()
        await events.initialize()
        yield
        await handler.aclose()

    routes = [*create_jsonrpc_routes(handler, "/"), *create_agent_card_routes(card(port))]
    app = Starlette(routes=routes, lifespan=lifespan)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning", timeout_graceful_shutdown=grace)


if __name__ == "__main__":
    serve(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
