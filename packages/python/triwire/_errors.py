"""Errors, and how they cross to the server and back."""

from typing import Any


class TurnError(Exception):
    """A step has failed for good, or a wait could not be made. The caller is told only that the agent failed."""


class Timeout(TurnError):
    """No signal came in time, or a step's last attempt ran out of time."""


class InDoubt(TurnError):
    """An at-most-once step was cut short, so it may or may not have had its effect."""


class Final(TurnError):
    """A step is not tried again after this."""


class Failure(TurnError):
    """Fails the task with a text that the caller may read. A step is not tried again after it."""


class Rejection(Failure):
    """Rejects the task with this reason. Raise it outside any step."""


# Each class comes before its base.
_KINDS: dict[str, type[TurnError]] = {
    "rejected": Rejection,
    "public": Failure,
    "final": Final,
    "timeout": Timeout,
    "inDoubt": InDoubt,
}


def to_frame(error: BaseException) -> dict[str, Any]:
    kind = next((kind for kind, known in _KINDS.items() if isinstance(error, known)), "failed")
    message = str(error) if isinstance(error, TurnError) else f"{type(error).__name__}: {error}"
    return {"kind": kind, "message": message.encode(errors="replace").decode()[:4096]}


def from_frame(frame: dict[str, Any]) -> TurnError:
    return _KINDS.get(frame["kind"], TurnError)(frame["message"])
