"""Fetches the card at a URL, with no version header, and verifies it with a JWK. Either Python SDK can run this."""

import asyncio
import sys

import httpx
from a2a.client import A2ACardResolver
from a2a.utils.signing import create_signature_verifier
from jwt import PyJWK

key = PyJWK.from_json(sys.argv[2])
verifier = create_signature_verifier(lambda _id, _url: key, [key.algorithm_name])
card = asyncio.run(A2ACardResolver(httpx.AsyncClient(), sys.argv[1]).get_agent_card(signature_verifier=verifier))
print(card.name)
