"""A worker without our package, which breaks the protocol. Its argument is the version that it claims."""

import json
import os
import socket
import sys

port, secret = os.environ["TRIWIRE_WORKER"].split()
hello = {"version": int(sys.argv[1]), "card": {"name": "Stray", "description": "Strays."}, "takesAnyMessage": True}

with socket.create_connection(("127.0.0.1", int(port))) as stranger:
    stranger.sendall(f"{'x' * len(secret)}{json.dumps(hello | {'card': {'name': 'Stranger'}})}\n".encode())

with socket.create_connection(("127.0.0.1", int(port))) as server:
    server.sendall(f"{secret}{json.dumps(hello)}\n".encode())
    for line in server.makefile():
        scope, frame = json.loads(line)
        if "run" in frame:
            text = frame["run"]["request"]["message"]["parts"][0]["text"]
            answer = "x" * (65 << 20) if text == "endless" else text.replace("SCOPE", str(scope))
            server.sendall(f"{answer}\n".encode())
