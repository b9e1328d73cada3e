"""Measures durable steps on Triwire, Restate and DBOS, each synced to disk, and prints tables."""

import argparse
import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
STEPS = 20


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def connect(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port, timeout=600)


def post(connection: http.client.HTTPConnection, path: str, body: object) -> bytes:
    connection.request("POST", path, json.dumps(body), {"content-type": "application/json", "a2a-version": "1.0"})
    reply = connection.getresponse()
    answer = reply.read()
    if reply.status >= 300:
        raise OSError(f"{path} gave {reply.status}: {answer[:200]!r}")
    return answer


def once_up(call: Callable[[], object]) -> None:
    for _ in range(300):
        try:
            call()
            return
        except OSError:
            time.sleep(0.2)
    call()


def send(connection: http.client.HTTPConnection, text: str, at_once: bool = False) -> dict:
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": text}]}
    request = {"message": message, "configuration": {"returnImmediately": at_once}}
    return dict(json.loads(post(connection, "/message:send", request))["task"])


@dataclass
class System:
    """The processes that together run a task, and how to have them run one."""

    port: int
    processes: list[subprocess.Popen]
    run: Callable[[http.client.HTTPConnection, int], int]

    def task(self, connection: http.client.HTTPConnection, steps: int) -> float:
        """Gives its latency."""
        began = time.perf_counter()
        if self.run(connection, steps) != sum(range(steps)):
            raise ValueError("a task gave a wrong sum")
        return time.perf_counter() - began

    def cpu(self) -> float:
        stats = (Path(f"/proc/{each.pid}/stat").read_text().rsplit(")")[-1].split() for each in self.processes)
        return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")

    def mebibytes(self) -> float:
        pages = sum(int(Path(f"/proc/{each.pid}/statm").read_text().split()[1]) for each in self.processes)
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


@contextmanager
def started(command: list[str], **settings: str) -> Iterator[subprocess.Popen]:
    with tempfile.TemporaryDirectory(dir="target") as home:
        environment = {"PATH": os.environ["PATH"], "HOME": home, **settings}
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=home, env=environment, stdout=quiet, stderr=quiet)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


def triwire(stack: ExitStack, program: Path) -> System:
    port = free_port()
    server = stack.enter_context(started([str(program), "demo-server", f"--port={port}", "--store=sqlite:tasks.db"]))
    once_up(lambda: send(connect(port), "hello"))
    return System(port, [server], lambda to, steps: int(send(to, f"steps {steps}")["artifacts"][0]["parts"][0]["text"]))


def restate(stack: ExitStack) -> System:
    node, admin, ingress, own = (free_port() for _ in range(4))
    program = next(Path(sys.prefix).resolve().glob("node_modules/@restatedev/restate-server-*/bin/restate-server"))
    server = started(
        [str(program), "--bind-ip=127.0.0.1", f"--bind-port={node}", "--listen-mode=tcp"],
        RESTATE_DISABLE_TELEMETRY="true",
        RESTATE_LOG_FILTER="error",
        RESTATE_ADMIN__BIND_PORT=str(admin),
        RESTATE_INGRESS__BIND_PORT=str(ingress),
    )
    service = started([sys.executable, str(HERE / "on_restate.py"), str(own)])
    processes = [stack.enter_context(server), stack.enter_context(service)]
    once_up(lambda: post(connect(admin), "/deployments", {"uri": f"http://127.0.0.1:{own}"}))
    return System(ingress, processes, lambda to, steps: int(post(to, "/steps/run", steps)))


def dbos(stack: ExitStack) -> System:
    port = free_port()
    process = stack.enter_context(started([sys.executable, str(HERE / "on_dbos.py"), str(port)]))
    return System(port, [process], lambda to, steps: int(post(to, "/", steps)))


def load(system: System, callers: int, seconds: float, steps: int = STEPS) -> tuple[float, float]:
    """Gives the CPU time of a step in µs, and the median latency of a task in ms."""

    def call(_: int) -> list[float]:
        connection = connect(system.port)
        latencies = [system.task(connection, steps)]
        while time.monotonic() < end:
            latencies.append(system.task(connection, steps))
        return latencies

    end = time.monotonic() + seconds
    before = system.cpu()
    with ThreadPoolExecutor(callers) as pool:
        latencies = [latency for own in pool.map(call, range(callers)) for latency in own]
    return (system.cpu() - before) / (len(latencies) * steps) * 1e6, statistics.median(latencies) * 1e3


def compare(program: Path) -> None:
    print("| System | Callers | CPU of a step, µs | Latency of a task, ms |\n|---|--:|--:|--:|")
    starts: dict[str, Callable[[ExitStack], System]] = {
        "Triwire": lambda stack: triwire(stack, program),
        "Restate": restate,
        "DBOS": dbos,
    }
    for name, start in starts.items():
        with ExitStack() as stack:
            system = start(stack)
            once_up(lambda system=system: load(system, 1, 1))  # type: ignore[misc]
            for callers in (1, 32):
                cpu, latency = map(statistics.median, zip(*(load(system, callers, 3) for _ in range(3)), strict=True))
                print(f"| {name} | {callers} | {cpu:,.0f} | {latency:,.1f} |", flush=True)


def lengthen(program: Path) -> None:
    print("\n| Steps in the task | CPU of a step, µs |\n|--:|--:|")
    with ExitStack() as stack:
        system = triwire(stack, program)
        for steps in (200, 2_000, 20_000):
            print(f"| {steps:,} | {load(system, 1, 3, steps)[0]:,.0f} |", flush=True)


def wait(program: Path, tasks: int) -> None:
    def submit(count: int) -> None:
        connection = connect(system.port)
        for _ in range(count):
            send(connection, "approve 86400000", at_once=True)

    print("\n| Waiting tasks | The process, MiB |\n|--:|--:|")
    with ExitStack() as stack, ThreadPoolExecutor(25) as pool:
        system = triwire(stack, program)
        so_far = 0
        for total in (tasks // 100, tasks // 10, tasks):
            list(pool.map(submit, [(total - so_far) // 25] * 25))
            so_far = total
            time.sleep(1)
            print(f"| {total:,} | {system.mebibytes():.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("cargo xtask bench-steps", description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help="the triwire command to measure")
    parser.add_argument("--only", choices=["peers", "length", "waiting"])
    parser.add_argument("--waiting", type=int, default=1_000_000, help="how many tasks wait")
    options = parser.parse_args()
    if options.only in (None, "peers"):
        compare(options.program.resolve())
    if options.only in (None, "length"):
        lengthen(options.program.resolve())
    if options.only in (None, "waiting"):
        wait(options.program.resolve(), options.waiting)
