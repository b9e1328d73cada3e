"""Signs or verifies a card with the official SDK. The job comes as JSON on standard input."""

import json
import sys

from a2a.types import AgentCard
from a2a.utils.signing import create_agent_card_signer, create_signature_verifier
from google.protobuf.json_format import MessageToJson, ParseDict
from jwt import PyJWK

job = json.load(sys.stdin.buffer)
card = ParseDict(job["card"], AgentCard(), ignore_unknown_fields=True)
if "privateKey" in job:
    sign = create_agent_card_signer(
        job["privateKey"], {"alg": job["alg"], "kid": job["kid"], "typ": "JOSE", "jku": None}
    )
    sys.stdout.write(MessageToJson(sign(card)))
else:
    create_signature_verifier(lambda _kid, _jku: PyJWK(job["jwk"]), [job["jwk"]["alg"]])(card)
