"""An agent that is made of functions."""

import inspect
import typing
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _types
from ._errors import Rejection
from ._turn import Json, Part, Turn

Function = TypeVar("Function", bound=Callable[..., Awaitable[Any]])


@dataclass
class Skill:
    declaration: Json
    function: Callable[..., Awaitable[Any]]
    input: Any

    async def run(self, turn: Turn, data: Any) -> Any:
        try:
            value = _types.parse(self.input, data)
        except ValueError as error:
            # It fits the schema, which cannot say all that a validator checks.
            raise Rejection(str(error)) from error
        return await self.function(turn, value)


class Agent:
    """Typed skills, and perhaps something for the messages that fit none of them.

    With `inbox`, a working task takes further messages, for `Turn.next_message`.
    """

    def __init__(self, name: str, description: str, *, inbox: bool = False) -> None:
        self.name = name
        self.description = description
        self.inbox = inbox
        self.skills: dict[str, Skill] = {}
        self.fallback: Any = None

    def skill(
        self,
        *,
        scopes: Sequence[str] = (),
        examples: Sequence[Any] = (),
        input: Json | None = None,
        output: Json | None = None,
    ) -> Callable[[Function], Function]:
        """Makes `async def name(turn, input: Type) -> Type` a skill, which its docstring describes.

        `input` and `output` are JSON Schemas to use in place of those types.
        """

        def add(function: Function) -> Function:
            name = function.__name__
            hints = typing.get_type_hints(function, include_extras=True)
            parameters = list(inspect.signature(function).parameters)
            takes = hints.get(parameters[1]) if input is None and len(parameters) > 1 else input
            if takes is None:
                raise TypeError(f"the skill {name} needs a second parameter with a type, or a schema as `input`")
            gives = hints.get("return", str) if output is None else output
            declaration = {
                "id": name,
                "description": inspect.getdoc(function) or name,
                "input": _types.schema_of(takes),
                "output": None if gives in (str, Part, type(None), Any) else _types.schema_of(gives, is_output=True),
                "scopes": list(scopes),
                "examples": list(examples),
            }
            self.skills[name] = Skill(declaration, function, takes)
            return function

        return add

    def otherwise(self, agent: Any) -> Any:
        """Gives this function or executor each message that is for no skill."""
        self.fallback = agent
        return agent
