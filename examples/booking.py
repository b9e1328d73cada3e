"""A typed skill and a form, for `triwire serve --json-lines --skills booking.json`."""

import json
import sys

turn = json.loads(sys.stdin.readline())
if "answer" in turn:
    nights = turn["answer"]["nights"]
    print(json.dumps({"data": {"town": turn["input"]["town"], "euros": 80 * nights}}))
else:
    nights = {"type": "integer", "minimum": 1}
    schema = {"type": "object", "properties": {"nights": nights}, "required": ["nights"]}
    print(json.dumps({"form": {"question": "For how long?", "schema": schema}}))
