"""Empty steps as a DBOS workflow on SQLite, behind the least HTTP server, at the port that is its argument."""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from dbos import DBOS

DBOS(config={"name": "steps", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})


@DBOS.step()
def empty(number: int) -> int:
    return number


@DBOS.workflow()
def run(count: int) -> int:
    return sum(empty(number) for number in range(count))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        body = str(run(int(self.rfile.read(int(self.headers["content-length"]))))).encode()
        self.send_response_only(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


DBOS.launch()
ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
