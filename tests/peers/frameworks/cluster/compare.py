"""Puts three replicas of a2a-sdk's cluster mode, and of Triwire, through one load and one series of faults."""

import argparse
import asyncio
import shlex
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from random import Random

import httpx
from check import check
from load import KINDS, Caller
from replica import GRACE, LEASE, Fault, Replica
from services import HERE, free_ports, nginx, postgres
from wire import Wire

SERVERS = {"sdk": "a2a-sdk", "triwire": "Triwire", "resumable": "Triwire, `--resumable`"}
CALLERS_PER_FAULT = 15


def command(server: str, program: Path, port: int, database: str) -> list[str]:
    if server == "sdk":
        return [sys.executable, str(HERE / "on_sdk.py"), str(port), database, str(GRACE)]
    options = [f"--port={port}", f"--store=postgres://{database}", f"--lease={LEASE}s", f"--shutdown-grace={GRACE}s"]
    agent = ["--python=agent:executor", f"--interpreter={shlex.quote(sys.executable)}"]
    return [str(program.resolve()), "serve", *agent, *options, *(["--resumable"] if server == "resumable" else [])]


def plan(options: argparse.Namespace) -> list[tuple[Fault, list[Caller]]]:
    """Each fault has its own callers, so that a server that is slow to start gets the same load as any other."""
    random = Random(options.seed)
    kinds = ["kill"] * options.kills + ["stop"] * options.stops + ["freeze"] * options.freezes
    random.shuffle(kinds)
    return [
        (
            Fault.draw(kind, random),
            [Caller.draw(f"{round}.{n}", KINDS[n % len(KINDS)], random) for n in range(CALLERS_PER_FAULT)],
        )
        for round, kind in enumerate(kinds)
    ]


async def try_out(server: str, options: argparse.Namespace, home: Path) -> dict[str, int]:
    front, grpc_port, database_port, *ports = free_ports(6)
    with ExitStack() as stack:
        database = stack.enter_context(postgres(database_port))
        stack.enter_context(nginx(home, front, grpc_port, ports))
        replicas = [Replica(command(server, options.program, port, database), port, home) for port in ports]
        for replica in replicas:
            stack.callback(replica.end)
            # One at a time, since the first makes the tables.
            await replica.start()
        rounds, limits = plan(options), httpx.Limits(max_connections=None)
        http = httpx.AsyncClient(base_url=f"http://127.0.0.1:{front}", timeout=30, limits=limits, trust_env=False)
        async with http:
            wire = Wire(http)
            async with asyncio.TaskGroup() as calls:
                for fault, callers in rounds:
                    for caller in callers:
                        calls.create_task(caller.run(wire))
                    await replicas[fault.replica].suffer(fault)
            return await check(wire, [caller for _, callers in rounds for caller in callers], home / "runs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help="the triwire command")
    parser.add_argument("--only", choices=SERVERS)
    parser.add_argument("--seed", type=int, default=1, help="decides the load and the faults")
    parser.add_argument("--kills", type=int, default=24, help="how often a replica gets SIGKILL")
    parser.add_argument("--stops", type=int, default=8, help="how often one gets SIGTERM")
    parser.add_argument("--freezes", type=int, default=8, help="how often one gets SIGSTOP, and later SIGCONT")
    parser.add_argument("--logs", type=Path, help="keep the replicas' logs under this directory")
    options = parser.parse_args()
    columns = {}
    for server in [options.only] if options.only else SERVERS:
        print(f"Trying {SERVERS[server]}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as home:
            columns[SERVERS[server]] = asyncio.run(try_out(server, options, Path(home)))
            if options.logs:
                shutil.copytree(home, options.logs / server, dirs_exist_ok=True)
    print(f"| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(f'{column[row]:,}' for column in columns.values())} |")


if __name__ == "__main__":
    main()
