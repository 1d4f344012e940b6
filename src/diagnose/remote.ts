import { STATUS_CODES } from "node:http";
import { type Account, isMachine, tokensOf } from "../auth/account.js";
import { authorizationEndpoint } from "../auth/browser-flow.js";
import { type Challenge, readChallenge } from "../auth/challenge.js";
import { clientSource } from "../auth/clients.js";
import { discoverProvider, NO_METADATA_HINT, nothingToLogInTo, type Provider } from "../auth/discovery.js";
import { assertExpectedIssuer } from "../auth/plan.js";
import { assertSoundSettings } from "../auth/settings.js";
import { asHostError } from "../base/errors.js";
import { unlessAborted } from "../base/waiting.js";
import type { Channel } from "../connect/channel.js";
import { type HttpAccess, openHttp } from "../connect/http/channel.js";
import type { RemoteLaunch } from "../connect/launch.js";
import { accountOf, httpAccess } from "../login/credentials.js";
import { probeChallenge, probeHandshake } from "../login/probe.js";
import { type LoginReport, reportOf } from "../login/report.js";
import { isTlsFailure } from "../net/failures.js";
import { proxyFor } from "../net/proxy.js";
import { type DebugOptions, testSecrets, testSession } from "./session.js";
import { testSocket } from "./socket.js";
import { DebugSteps, skipped } from "./steps.js";

export interface LoginFacts extends LoginReport {
  /** At most six characters. */
  tokenStart?: string;
  hasRefreshToken: boolean;
}

export type HandshakeOutcome = { status: number; statusText: string; ok: boolean } | { ok: false; failure: string };

interface RemoteOptions extends DebugOptions {
  /** Undefined when OAuth is off. */
  onLogin(login: LoginFacts | undefined): void;
  onGreeting(greeting: HandshakeOutcome): void;
}

const CLIENT_SOURCES = {
  configured: "the configured client",
  metadata_document: "the configured client metadata document",
  dynamic: "dynamic client registration",
};

/** It may refresh a login, as any command does, and never begins one or registers a client. */
export async function debugRemote(launch: RemoteLaunch, options: RemoteOptions) {
  const steps = new DebugSteps(options.onStep);
  let access: HttpAccess | undefined;
  await testSecrets(steps, launch, async () => {
    access = await httpAccess(launch, options);
  });
  return access ? testRemote(steps, launch, access, options) : { ok: false, steps: steps.done };
}

async function testRemote(steps: DebugSteps, launch: RemoteLaunch, access: HttpAccess, options: RemoteOptions) {
  const { signal } = options;
  try {
    const account = launch.oauth ? { ...accountOf(access, options), signal } : undefined;
    const login = account && (await loginFacts(account));
    options.onLogin(login);
    const greeting = await unlessAborted(probeHandshake(launch, access, signal), signal).then(
      ({ status, ok }): HandshakeOutcome => ({ status, statusText: STATUS_CODES[status] ?? "", ok }),
      (error: unknown): HandshakeOutcome => ({ ok: false, failure: asHostError(error).message }),
    );
    options.onGreeting(greeting);

    const proxy = proxyFor(new URL(launch.url), launch.env);
    if (proxy) {
      let tlsFailure: unknown;
      await steps.run("Connection", async () => {
        await probeChallenge(launch, access, signal).catch((error: unknown) => {
          if (!isTlsFailure(error)) throw error;
          tlsFailure = error;
        });
        return `through the proxy ${new URL(proxy).host}`;
      });
      await steps.run("TLS", () => {
        if (tlsFailure) throw tlsFailure;
        return launch.url.startsWith("https:") ? "verified through the proxy" : skipped("not used");
      });
    } else await testSocket(steps, access.filled.latest, signal);

    if (account) await testLogin(steps, account, greeting.ok);
    else await steps.run("Challenge", () => skipped("OAuth is off for this server"));
    const open = async (kind: Channel["kind"]) => openHttp(kind, launch, access);
    await testSession(steps, launch, open, options);
    return { ok: !steps.hasFailed, auth: login, http: greeting, steps: steps.done };
  } finally {
    await access.credentials?.settled();
    await access.http.close();
  }
}

async function loginFacts(account: Account): Promise<LoginFacts> {
  const record = await account.store.read(account);
  const tokens = tokensOf(account, record);
  const tokenStart = tokens?.accessToken.slice(0, Math.min(6, tokens.accessToken.length / 2));
  return { ...reportOf(account, tokens && record), tokenStart, hasRefreshToken: Boolean(tokens?.refreshToken) };
}

async function testLogin(steps: DebugSteps, account: Account, isWorking: boolean): Promise<void> {
  let challenge: Challenge = {};
  let isRequired = false;
  let provider: Provider | undefined;
  await steps.run("Challenge", async () => {
    const response = await account.probe(account.signal);
    challenge = readChallenge(response);
    isRequired = response.status === 401;
    if (!isRequired) return skipped(`none; without a login it answers HTTP ${response.status}`);
    const { resourceMetadataUrl, scope } = challenge;
    const details = [resourceMetadataUrl && `metadata at ${resourceMetadataUrl}`, scope && `scope "${scope}"`];
    return [`HTTP ${response.status} without a login`, ...details.filter(Boolean)].join(", ");
  });
  // What would stop the next login is no failure of a server that works now, or that asks for none.
  const onError = isRequired && !isWorking ? "failed" : "warning";
  const findProvider = async () => {
    assertSoundSettings(account.settings);
    const found = await discoverProvider(account, challenge);
    if (!found.metadataUrl && !isRequired) throw nothingToLogInTo();
    assertExpectedIssuer(account, await account.store.read(account), found);
    if (!isMachine(account) && !account.settings.identityProvider) await authorizationEndpoint(account, found);
    if (!found.metadataUrl)
      return skipped(`none, so a login tries /authorize, /token and /register. ${NO_METADATA_HINT}`);
    provider = found;
    return `issuer ${found.issuer}, from ${found.metadataUrl}${found.dpop ? ", with DPoP" : ""}`;
  };
  await steps.run("Metadata", findProvider, isRequired ? onError : "skipped");
  await steps.run(
    "Registration",
    () => {
      if (account.settings.workloadToken) return skipped("a workload needs no client");
      return provider ? CLIENT_SOURCES[clientSource(account, provider)] : skipped("no login server is known");
    },
    onError,
  );
}
