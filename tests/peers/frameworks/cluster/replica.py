"""A server's process, and the harm that is done to it."""

import asyncio
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random

import httpx
from services import HERE, ROOT

LEASE = 1
GRACE = 2


@dataclass(frozen=True)
class Fault:
    kind: str
    replica: int
    delay: float
    length: float

    @staticmethod
    def draw(kind: str, random: Random) -> "Fault":
        # A frozen replica wakes around the moment of a takeover, or well after.
        length = random.uniform(LEASE, 2.5 * LEASE) if kind == "freeze" else random.uniform(0, LEASE)
        return Fault(kind, random.randrange(3), random.uniform(0.8, 1.8), length)


class Replica:
    def __init__(self, command: list[str], port: int, home: Path) -> None:
        self.command, self.port, self.home = command, port, home
        self.process: subprocess.Popen | None = None

    async def start(self) -> None:
        paths = f"{HERE}:{ROOT / 'packages/python'}"
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": paths, "RUNS": str(self.home / "runs")}
        with (self.home / f"{self.port}.log").open("a") as log:
            self.process = spawn(self.command, self.home, environment, log.fileno())
        end = time.monotonic() + 60
        async with httpx.AsyncClient(trust_env=False) as http:
            while self.process.poll() is None and time.monotonic() < end:
                try:
                    (await http.get(f"http://127.0.0.1:{self.port}/.well-known/agent-card.json")).raise_for_status()
                    return
                except httpx.HTTPError:
                    await asyncio.sleep(0.1)
        raise OSError(f"a replica did not start:\n{Path(log.name).read_text()[-2000:]}")

    async def suffer(self, fault: Fault) -> None:
        """Returns when it serves again."""
        assert self.process and self.process.poll() is None, "a replica died by itself"
        await asyncio.sleep(fault.delay)
        if fault.kind == "freeze":
            self.process.send_signal(signal.SIGSTOP)
            await asyncio.sleep(fault.length)
            self.process.send_signal(signal.SIGCONT)
        else:
            self.process.send_signal(signal.SIGKILL if fault.kind == "kill" else signal.SIGTERM)
            await asyncio.to_thread(self.process.wait, 60)
            await asyncio.sleep(fault.length)
            await self.start()

    def end(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


def spawn(command: list[str], home: Path, environment: dict[str, str], log: int) -> subprocess.Popen:
    return subprocess.Popen(command, cwd=home, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
