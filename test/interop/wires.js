// The two transports of a raw client. A wire has `send(text, headers)`, and gives each message's text to `onText`.
import { createParser } from "eventsource-parser";

/** `program` is what a workspace started. */
export function stdioWire({ stdin, lines, exited, stop }) {
  const wire = { send: (text) => void stdin.write(`${text}\n`), failed: exited, listen() {}, close: stop };
  lines.on("line", (line) => wire.onText(line));
  return wire;
}

export function httpWire(url) {
  const closing = new AbortController();
  const common = { accept: "application/json, text/event-stream", "content-type": "application/json" };
  let fail;
  const failed = new Promise((_, reject) => {
    fail = (error) => closing.signal.aborted || reject(error);
  });
  failed.catch(() => {});

  async function read(response) {
    if (response.headers.get("content-type")?.startsWith("text/event-stream")) {
      const parser = createParser({ onEvent: ({ data }) => data && wire.onText(data) });
      for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) parser.feed(chunk);
      return;
    }
    const text = await response.text();
    if (text.includes('"jsonrpc"')) wire.onText(text);
    else if (!response.ok) wire.onRefusal(response.status, text);
  }

  const wire = {
    failed,
    async send(body, headers) {
      const { signal } = closing;
      const response = await fetch(url, { method: "POST", body, headers: { ...common, ...headers }, signal });
      if (response.headers.has("mcp-session-id")) common["mcp-session-id"] = response.headers.get("mcp-session-id");
      read(response).catch(fail);
    },
    /** Opens the stream for messages that belong to no request. A server may hold back its headers, or have none. */
    listen(headers) {
      fetch(url, { headers: { ...common, ...headers }, signal: closing.signal })
        .then((response) => response.ok && read(response))
        .catch(fail);
    },
    close: () => closing.abort(),
  };
  return wire;
}
