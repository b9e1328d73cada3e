// Signs or verifies a card with the official SDK. The job comes as JSON on standard input.
import { createPrivateKey, createPublicKey } from "node:crypto";
import process from "node:process";
import { json } from "node:stream/consumers";
import { generateAgentCardSignature, verifyAgentCardSignature } from "@a2a-js/sdk";

/** @type {any} */
const job = await json(process.stdin);
// As it was received: from a card that it has parsed, the SDK leaves `securitySchemes` out of what is signed.
const { card } = job;
if (job.privateKey) {
  const sign = generateAgentCardSignature(createPrivateKey(job.privateKey), { alg: job.alg, kid: job.kid, typ: "JOSE" });
  process.stdout.write(JSON.stringify(await sign(card)));
} else {
  await verifyAgentCardSignature(async () => createPublicKey({ key: job.jwk, format: "jwk" }))(card);
}
