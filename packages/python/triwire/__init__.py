"""Agents for `triwire serve --python MODULE:NAME`. An executor of a2a-sdk needs none of this."""

from ._agent import Agent
from ._errors import Failure, Final, InDoubt, Rejection, Timeout, TurnError
from ._turn import Caller, Part, Turn, turn_of

__all__ = [
    "Agent",
    "Caller",
    "Failure",
    "Final",
    "InDoubt",
    "Part",
    "Rejection",
    "Timeout",
    "Turn",
    "TurnError",
    "turn_of",
]
