"""An MCP host on the official SDK: `host.py auto|legacy COMMAND...`.

It prints the server's tools. Then, for each line `{"name", "arguments", "cancel"}`,
it calls a tool and prints `{"progress", "result"}`. With `cancel` it gives up at the
first progress report. If `$ELICIT` is set, its user answers each elicitation with the next of the line's `filled`, or
declines at a null, and it prints what was `asked` too.
"""

import json
import os
import sys
from typing import Any

import anyio
from mcp import Client, StdioServerParameters, types

filled: list[Any] = []
asked: list[Any] = []


async def elicit(context: object, params: Any) -> types.ElicitResult:
    asked.append(params.model_dump(mode="json", by_alias=True, exclude_none=True))
    content = filled.pop(0)
    return types.ElicitResult(action="accept", content=content) if content else types.ElicitResult(action="decline")


async def call(client: Client, line: dict[str, Any]) -> dict[str, Any]:
    reports: list[str | None] = []
    scope = anyio.CancelScope()
    filled[:] = line.get("filled", [])
    asked.clear()

    async def report(progress: float, total: float | None, message: str | None) -> None:
        reports.append(message)
        if line.get("cancel"):
            scope.cancel()

    with scope:
        result = await client.call_tool(line["name"], line["arguments"], None, report)
        dumped = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        return {"progress": reports, "result": dumped, "asked": asked}
    return {"progress": reports}


async def main() -> None:
    server = StdioServerParameters(command=sys.argv[2], args=sys.argv[3:])
    async with Client(server, mode=sys.argv[1], elicitation_callback=elicit if os.getenv("ELICIT") else None) as client:
        listed = await client.list_tools()
        print(listed.model_dump_json(by_alias=True), flush=True)
        async for line in anyio.wrap_file(sys.stdin):
            print(json.dumps(await call(client, json.loads(line))), flush=True)


anyio.run(main)
