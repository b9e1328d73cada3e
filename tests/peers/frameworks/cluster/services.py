"""A throwaway PostgreSQL and nginx, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[3]
NOBODY = 65534


def free_ports(count: int) -> list[int]:
    """They lie below the ports of outgoing connections, which could otherwise take that of a dead replica."""
    ports: list[int] = []
    with ExitStack() as held:
        for port in range(20_000 + os.getpid() % 10_000, 32_768):
            try:
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            except OSError:
                continue
            ports.append(port)
            if len(ports) == count:
                return ports
    raise OSError("too few ports are free")


@contextmanager
def postgres(port: int) -> Iterator[str]:
    """Gives its URL, without a scheme."""
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    # It refuses to run as root.
    user = NOBODY if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as home:

        def run(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", "data", *arguments]
            subprocess.run(command, cwd=home, user=user, group=user, stdout=subprocess.DEVNULL, check=True)

        if user:
            os.chown(home, user, user)
        run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {home}")
        try:
            yield f"postgres@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def nginx(home: Path, port: int, grpc_port: int, replicas: list[int]) -> Iterator[None]:
    """Round robin, with the settings of the crash test in Rust."""
    config = (ROOT / "tests/src/bin/crash/nginx.conf").read_text()
    config = config.replace("SERVERS", " ".join(f"server 127.0.0.1:{each} max_fails=0;" for each in replicas))
    (home / "nginx.conf").write_text(config.replace("GRPC_PORT", str(grpc_port)).replace("HTTP_PORT", str(port)))
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-p", ".", "-c", "nginx.conf", "-e", "stderr"], cwd=home) as process:
        try:
            yield
        finally:
            process.kill()
