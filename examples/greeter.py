"""A two-turn talk: triwire serve --json-lines --exec 'python3 examples/greeter.py'"""

import json

turn = json.loads(input())
if len(turn["task"]["history"]) == 1:
    print(json.dumps({"ask": "What is your name?"}))
else:
    print(json.dumps({"progress": "Thinking of a greeting"}))
    print(json.dumps({"text": f"Hello, {turn['text']}!"}))
