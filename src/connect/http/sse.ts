import { HostError } from "../../base/errors.js";
import type { RpcMessage } from "../../protocol/codec.js";
import type { Channel, SendOptions } from "../channel.js";
import { CHECK_THE_URL, excerpt } from "../failures.js";
import { discard, isEventStream, readEvents, statusError } from "./bodies.js";
import { HttpEndpoint } from "./endpoint.js";

/** The HTTP+SSE transport of 2024-11-05. Every reply comes on one GET, so the session ends with it. */
export class SseChannel extends HttpEndpoint implements Channel {
  readonly kind = "sse";
  isRecognised = false;
  private postUrl: Promise<URL> | undefined;

  send(message: RpcMessage, { signal, unless, owner }: SendOptions = {}): Promise<void> {
    return this.exchange(signal, async (own) => {
      this.postUrl ??= new Promise((resolve, reject) => void this.listen(resolve).catch(reject));
      const response = await this.post(await this.postUrl, message, { signal: own.signal, unless, owner });
      if (!response.ok && response.status !== 404) throw await statusError(response);
      await discard(response);
      if (response.status === 404)
        throw new HostError("session_expired", "The server does not know the session that it opened (HTTP 404).");
    });
  }

  private async listen(onEndpoint: (url: URL) => void): Promise<void> {
    const response = await this.getStream(this.closing.signal);
    if (!response.ok) throw await statusError(response);
    if (!isEventStream(response)) {
      await discard(response);
      throw new HostError("protocol", "The answer is not MCP. It is no event stream.", { hint: CHECK_THE_URL });
    }
    const ending = await readEvents(response, ({ event = "message", data }) => {
      if (event === "endpoint") onEndpoint(this.checkedEndpoint(data));
      else if (event === "message") for (const message of this.decode(data) ?? []) this.receiver?.onMessage(message);
    }).catch((error: unknown) => error);
    if (this.closing.signal.aborted) return;
    this.failure =
      ending instanceof HostError ? ending : new HostError("outcome_unknown", "The server closed its event stream.");
    await this.close();
  }

  private checkedEndpoint(address: string): URL {
    this.isRecognised = true;
    const url = URL.canParse(address, this.launch.url) ? new URL(address, this.launch.url) : undefined;
    if (url?.origin === new URL(this.launch.url).origin) return url;
    const place = url ? `${url.origin}, which is another origin` : `"${excerpt(address, 200)}", which is no URL`;
    throw new HostError("protocol", `The server wants its messages sent to ${place}.`, {
      hint: 'The entry\'s headers and login never leave its origin. If that is the same server, use it in "url".',
    });
  }
}
