"""Finding the agent that `MODULE:NAME` names, and saying what it is."""

import importlib
import inspect
from dataclasses import dataclass
from functools import reduce
from types import ModuleType
from typing import Any

from . import _frameworks
from ._agent import Agent
from ._scope import Scope
from ._turn import Json, Part, Turn

PROTOCOL_VERSION = 1


def _is_executor(value: Any) -> bool:
    return callable(getattr(value, "execute", None)) and callable(getattr(value, "cancel", None))


@dataclass
class Loaded:
    agent: Agent
    card: Json
    # The module that calls executors, if the agent has one. Importing it takes a2a-sdk.
    sdk: ModuleType | None

    def hello(self) -> Json:
        return {
            "version": PROTOCOL_VERSION,
            "card": self.card,
            "skills": [skill.declaration for skill in self.agent.skills.values()],
            "takesAnyMessage": self.agent.fallback is not None,
            "inbox": self.agent.inbox,
            "v03": bool(self.sdk and self.sdk.IS_V03),
        }

    async def run(self, scope: Scope, start: Json) -> Any:
        turn = Turn(scope, start)
        if start["skill"]:
            result = await self.agent.skills[start["skill"]].run(turn, start["input"])
        elif self.sdk:
            result = await self.sdk.execute(self.agent.fallback, scope, turn, start)
        else:
            result = await self.agent.fallback(turn)
        if isinstance(result, Part):
            await turn.artifact(result, "result")
            return None
        return result

    async def clean_up(self, scope: Scope, start: Json) -> None:
        if self.sdk:
            await self.sdk.cancel(self.agent.fallback, Turn(scope, start), start)


def find(target: str) -> tuple[ModuleType, Any]:
    """Imports the agent. No event loop runs yet, since its module may run one of its own."""
    module_name, _, name = target.rpartition(":")
    if not module_name or not name or module_name.endswith(".py"):
        raise SystemExit(f"{target!r} is not MODULE:NAME, as app:executor is for `executor` in app.py")
    module = importlib.import_module(module_name)
    try:
        return module, reduce(getattr, name.split("."), module)
    except AttributeError:
        raise SystemExit(f"the module {module_name} has no {name}") from None


async def load(module: ModuleType, found: Any) -> Loaded:
    agent = found
    if not isinstance(found, Agent):
        agent = Agent(module.__name__, "An agent in Python.")
        agent.fallback = found
    card = {"name": agent.name, "description": agent.description}
    candidates = list(vars(module).values())
    if inspect.isclass(agent.fallback) and _is_executor(agent.fallback):
        agent.fallback = agent.fallback()
    if adapted := await _frameworks.adapt(agent.fallback):
        agent.fallback, frameworks_card = adapted
        candidates.append(frameworks_card)

    if _is_executor(agent.fallback):
        sdk = importlib.import_module("._executor", __package__)
        return Loaded(agent, next((sdk.to_json(value) for value in candidates if sdk.is_card(value)), card), sdk)
    if not inspect.iscoroutinefunction(agent.fallback) and not (agent.fallback is None and agent.skills):
        raise SystemExit(f"{found!r} of {module.__name__} is no executor, async function or triwire.Agent")
    return Loaded(agent, card, None)
