"""Signs a card with the Python SDK 0.3 and a new key, and prints both."""

import json
import sys

from a2a.types import AgentCard
from a2a.utils.signing import create_agent_card_signer
from cryptography.hazmat.primitives.asymmetric import ec
from jwt import PyJWK
from jwt.algorithms import ECAlgorithm

key = ec.generate_private_key(ec.SECP256R1())
sign = create_agent_card_signer(
    PyJWK.from_json(ECAlgorithm.to_jwk(key)), {"kid": "k", "alg": "ES256", "jku": None, "typ": "JOSE"}
)
card = sign(AgentCard.model_validate_json(sys.argv[1])).model_dump(mode="json", exclude_none=True)
print(json.dumps({"card": card, "keys": [ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k"}]}))
