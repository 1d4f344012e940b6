import { DPOP_SUPPORTED_ALGS, DpopSession, generateDpopKeyPair, withDpop } from "@modelcontextprotocol/client";
import { calculateJwkThumbprint, exportJWK, importJWK } from "jose";
import { HostError } from "../base/errors.js";
import type { Middleware } from "../net/http-client.js";
import type { DpopKey } from "./record.js";

/** A key for the first algorithm that each list accepts. An empty list accepts any. */
export async function createDpopKey(...accepted: string[][]): Promise<DpopKey | undefined> {
  const alg = DPOP_SUPPORTED_ALGS.find((name) => accepted.every((list) => list.length === 0 || list.includes(name)));
  if (!alg) return undefined;
  const { privateKey, publicJwk } = await generateDpopKeyPair({ alg, extractable: true });
  return { alg, publicJwk: { ...publicJwk }, privateJwk: { ...(await exportJWK(privateKey)) } };
}

export async function openDpopSession({ alg: stored, publicJwk, privateJwk }: DpopKey): Promise<DpopSession> {
  try {
    const alg = DPOP_SUPPORTED_ALGS.find((name) => name === stored);
    const [privateKey, publicKey] = await Promise.all([importJWK(privateJwk, alg), importJWK(publicJwk, alg)]);
    if (!alg || privateKey instanceof Uint8Array || publicKey instanceof Uint8Array) throw new Error("Not a key pair");
    const thumbprint = await calculateJwkThumbprint(publicJwk);
    return await DpopSession.create({ keyPair: { alg, privateKey, publicKey, publicJwk, thumbprint } });
  } catch (cause) {
    throw new HostError("needs_auth", "The DPoP key of the stored login is damaged.", {
      cause,
      hint: "Log in again with: mcp auth NAME",
    });
  }
}

/** For an MCP server: the token with a fresh proof, and one more try when the server asks for a nonce. */
export function withBoundToken(session: DpopSession, accessToken: string): Middleware {
  return withDpop(session, () => accessToken);
}

/** For a token endpoint. A request that is sent again after HTTP 429 may not repeat its proof. */
export function withFreshProof(session: DpopSession): Middleware {
  return (next) => async (url, init) => {
    const headers = new Headers(init?.headers);
    headers.set("dpop", await session.buildProof({ htm: "POST", htu: url }));
    const response = await next(url, { ...init, headers });
    session.observeNonce(response, url);
    return response;
  };
}
