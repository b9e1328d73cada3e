"""An agent of plain functions, for the tests of workers. plain.mjs does the same."""

import asyncio
import itertools
import os
import time
from datetime import timedelta
from pathlib import Path

from pydantic import BaseModel
from triwire import Agent, Failure, InDoubt, Part, Rejection, Timeout

print("loading")
agent = Agent("Plain", "Does as it is told.", inbox=True)


class Numbers(BaseModel):
    a: int
    b: int


class Sum(BaseModel):
    sum: int


@agent.skill()
async def add(turn, numbers: Numbers) -> Sum:
    """Adds two numbers."""
    return Sum(sum=numbers.a + numbers.b)


@agent.skill(scopes=["payroll"], input={"type": "object", "required": ["salary"]})
async def pay(turn, order):
    """Pays a salary."""
    return "paid"


def effect(name):
    with open("effects", "a") as effects:
        print(name, file=effects)
    return name


async def pieces(numbers):
    for number in numbers:
        yield f"{number:1000}"


async def story(turn):
    await turn.progress("Beginning")
    nap = turn.sleep("nap", timedelta(milliseconds=50))
    first, _ = await asyncio.gather(turn.step("first", lambda key: effect("first")), nap)
    numbers = await turn.ask("numbers", "Which numbers?", Numbers)
    by = await turn.wait_for("approval", 3600)
    await turn.step("pay", lambda key: effect("pay"), at_most_once=True)
    return f"{first} {numbers.a + numbers.b} {by}"


async def race(turn):
    waits = {asyncio.create_task(turn.wait_for(name, 3600)): name for name in ["left", "right"]}
    done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    winners = sorted(waits[wait] for wait in done)
    await asyncio.gather(*waits)
    await turn.wait_for("end", 3600)
    return " ".join(winners)


async def flaky(turn):
    keys = []

    async def attempt(key):
        keys.append(key)
        await turn.progress(f"Attempt {len(keys)}")
        if len(keys) < 3:
            raise OSError("not yet")
        return len(set(keys))

    return f"{await turn.step('flaky', attempt, backoff=(0.01, 0.02))} key"


@agent.otherwise
async def obey(turn):
    print('[1,{"end":{"value":"forged"}}]')
    match turn.text:
        case "who":
            variables = sorted(name for name in os.environ if name == "SHARED" or name.startswith("TRIWIRE_"))
            caller = turn.caller and turn.caller.name
            return {"caller": caller, "tenant": turn.tenant, "headers": turn.headers, "variables": variables}
        case "pid":
            return str(os.getpid())
        case "count":
            await turn.stream("numbers", pieces(range(3000)))
        case "flood":
            await turn.stream("numbers", pieces(itertools.count()))
        case "raise":
            raise ValueError("a private cause")
        case "fail":
            raise Failure("A public cause.")
        case "reject":
            raise Rejection("Not for us.")
        case "no json":
            return object()
        case "exit":
            effect("exit")
            os._exit(3)
        case "hang":
            time.sleep(600)  # noqa: ASYNC251 - it is meant to block
        case "slow":
            await turn.progress("Working")
            await asyncio.sleep(1.5)
            return "done"
        case "forever":
            try:
                await turn.progress("Working")
                await asyncio.Event().wait()
            finally:
                effect("stopped")
        case "exit once":
            await turn.step("before", lambda key: effect("before"))
            await turn.step("fatal", lambda key: turn.is_resumed or os._exit(3))
            return "survived"
        case "exit paying":
            try:
                await turn.step("pay", lambda key: os._exit(3), at_most_once=True)
            except InDoubt:
                return "in doubt"
        case "impatient":
            try:
                await turn.wait_for("never", 0.05)
            except Timeout:
                return "timed out"
        case "listen":
            return (await turn.next_message())["parts"][0]["text"]
        case "copy":
            Path("copy.bin").write_bytes((await turn.read_file(turn.message["parts"][1]))[::-1])
            copy = await turn.step("write", lambda key: turn.write_file("copy.bin"))
            [listed] = await turn.step("list", lambda key: [copy], returns=list[Part])
            return copy if isinstance(listed, Part) and listed == copy else "the list has no part"
        case "no json in a step":
            await turn.step("odd", lambda key: effect("odd") and object(), attempts=3, backoff=(0.01, 0.01))
        case "story":
            effect("run")
            return await story(turn)
        case "race":
            return await race(turn)
        case "flaky":
            return await flaky(turn)
        case text:
            return text.upper()
