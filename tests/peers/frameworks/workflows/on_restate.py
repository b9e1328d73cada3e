"""Empty steps as a Restate service, at the port that is its argument."""

import asyncio
import sys

import restate
from hypercorn.asyncio import serve
from hypercorn.config import Config

service = restate.Service("steps")


async def empty(number: int) -> int:
    return number


@service.handler()
async def run(context: restate.Context, count: int) -> int:
    return sum([await context.run_typed(f"step {number}", empty, number=number) for number in range(count)])


config = Config.from_mapping(
    bind=f"127.0.0.1:{sys.argv[1]}", keep_alive_max_requests=2**31, h2_max_concurrent_streams=1000
)
asyncio.run(serve(restate.app([service]), config))
