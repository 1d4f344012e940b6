import { HostError } from "../base/errors.js";
import { within } from "../base/waiting.js";
import type { Middleware } from "../net/http-client.js";
import { type Account, isMachine, tokensOf } from "./account.js";
import { readChallenge } from "./challenge.js";
import { canRenew, type DpopKey, hasExpired, isDue, type Tokens } from "./record.js";

const LAST_RENEWAL_WAIT_MS = 5000;
/** After an early refresh has failed, how long the token is used before the next try. */
const EARLY_RETRY_MS = 10_000;

export interface RefusedRequest {
  response: Response;
  /** The access token that it carried. */
  token: string | undefined;
  attempt: number;
  rpcMethod: string | undefined;
}

/** Keeps one account's requests supplied with a token. With a valid one stored, it only reads the store. */
export class TokenSource {
  private renewing: Promise<Tokens | undefined> | undefined;
  /** The token that the last 401 was answered with. If it is refused too, another would be. */
  private replacement: string | undefined;
  private earlyFailureAt = -Infinity;
  /** Kept between requests, since it holds the server's nonce. */
  private signer: { key: string; ready: Promise<(token: string) => Middleware> } | undefined;

  constructor(private readonly account: Account) {}

  async identity(): Promise<string | undefined> {
    const { account } = this;
    return account.machine ?? (await account.store.read(account))?.loginId;
  }

  /** The access token, and what puts it on a request. Undefined when there is no login. */
  async authorization(): Promise<{ token: string; middleware: Middleware } | undefined> {
    const tokens = await this.current();
    if (!tokens) return undefined;
    const { accessToken: token, isBound, dpopKey } = tokens;
    const present = isBound && dpopKey ? await this.signerFor(dpopKey) : withBearerToken;
    return { token, middleware: present(token) };
  }

  /** True to send the request again, false to report its status. Otherwise it throws what the user has to do. */
  async refused({ response, token, attempt, rpcMethod }: RefusedRequest): Promise<boolean> {
    const { account } = this;
    const challenge = readChallenge(response);
    const lacksScope = challenge.error === "insufficient_scope";
    if (response.status === 403 && !lacksScope) return false;
    const { tokens, isRenewable } = await this.stored();
    if (tokens && tokens.accessToken !== token) return true;
    // The nonce changed again while the request was repeated. Nothing is wrong with the token.
    if (tokens?.isBound && challenge.error === "use_dpop_nonce") return true;

    const refusals = await import("./refusals.js");
    if (lacksScope) {
      const { error, isNew } = await refusals.rememberScope(account, challenge);
      if (isMachine(account) && isNew && (await this.renew(tokens))) return true;
      throw error;
    }
    if (isRenewable && !(attempt > 1 && token === this.replacement)) {
      this.replacement = (await this.renew(tokens))?.accessToken;
      if (this.replacement) return true;
    }
    throw await refusals.loginNeeded(account, challenge, { token, rpcMethod });
  }

  /** A provider may already have spent the refresh token, so an answer on its way is worth a short wait. */
  async settled(): Promise<void> {
    if (this.renewing) await within(LAST_RENEWAL_WAIT_MS, this.renewing, () => {}).catch(() => {});
  }

  private async current(): Promise<Tokens | undefined> {
    const { tokens, isRenewable } = await this.stored();
    if ((tokens && !isDue(tokens)) || !isRenewable) return tokens;
    const isStillGood = () => tokens !== undefined && !hasExpired(tokens);
    if (isStillGood() && performance.now() - this.earlyFailureAt < EARLY_RETRY_MS) return tokens;
    try {
      return await this.renew(tokens);
    } catch (error) {
      if (!isStillGood() || (error instanceof HostError && error.code === "storage")) throw error;
      this.earlyFailureAt = performance.now();
      return tokens;
    }
  }

  private async stored(): Promise<{ tokens: Tokens | undefined; isRenewable: boolean }> {
    const { account } = this;
    const record = await account.store.read(account);
    const tokens = tokensOf(account, record);
    return { tokens, isRenewable: isMachine(account) || Boolean(record && tokens && canRenew(record)) };
  }

  private signerFor(dpopKey: DpopKey): Promise<(token: string) => Middleware> {
    const key = JSON.stringify(dpopKey.publicJwk);
    const open = async () => {
      const { openDpopSession, withBoundToken } = await import("./dpop.js");
      const session = await openDpopSession(dpopKey);
      return (token: string) => withBoundToken(session, token);
    };
    if (this.signer?.key !== key) this.signer = { key, ready: open() };
    return this.signer.ready;
  }

  private renew(stale: Tokens | undefined): Promise<Tokens | undefined> {
    this.renewing ??= import("./renew.js")
      .then(({ renew }) => renew(this.account, stale))
      .finally(() => {
        this.renewing = undefined;
      });
    return this.renewing;
  }
}

function withBearerToken(token: string): Middleware {
  return (next) => (url, init) => {
    const headers = new Headers(init?.headers);
    headers.set("authorization", `Bearer ${token}`);
    return next(url, { ...init, headers });
  };
}
