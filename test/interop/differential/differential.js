import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { BIN } from "../../support/sandbox.js";
import { MODERN, rawClient } from "../raw-client.js";
import { httpWire, stdioWire } from "../wires.js";
import { workspace } from "../workspace.js";
import { compare } from "./compare.js";
import { answer, tour } from "./tour.js";

export const LEGACY = "2025-11-25";
const COMMON = { elicitation: { form: {}, url: {} }, sampling: {}, roots: { listChanged: true } };
const TASKS = { extensions: { "io.modelcontextprotocol/tasks": {} } };

/**
 * Tours a server directly, then through `mcp serve NAME` on a first start, then from its stored lists. `entry` and
 * `steps` get the home folder. `prepare` runs before each tour, and `capabilities` change the client's usual ones.
 * A server that gets the client's roots has no stored lists.
 */
export function describeDifferential(revision, { entry, steps, prepare, capabilities: own, relaysRoots, title = "" }) {
  describe(`mcp serve NAME, for a ${revision} client${title},`, () => {
    const space = workspace();
    const capabilities = { ...COMMON, ...(revision === MODERN && TASKS), ...own };
    const contact = () => join(space.home, "contacted");
    let relay;
    let connections = 0;
    let direct;

    async function tourOver(wire, afterLists) {
      const client = await rawClient(wire, { revision, capabilities, answer });
      return tour(client, steps(space.home), afterLists);
    }

    /** The same entry, but so that each start or connection is noticed. */
    async function watched({ type, command, url, ...rest }) {
      if (type === "local")
        return { ...rest, type, command: ["sh", "-c", ': > "$0"; exec "$@"', contact(), ...command] };
      const target = new URL(url);
      relay = createServer((socket) => {
        connections++;
        const onward = connect(target.port, target.hostname).on("error", () => socket.destroy());
        socket
          .on("error", () => onward.destroy())
          .pipe(onward)
          .pipe(socket);
      });
      await once(relay.listen(0, "127.0.0.1"), "listening");
      return { type, url: `http://127.0.0.1:${relay.address().port}${target.pathname}` };
    }

    async function expectSame(isStored) {
      rmSync(contact(), { force: true });
      connections = 0;
      prepare?.(space.home);
      const gateway = space.start([process.execPath, BIN, "serve", "shop"]);
      const ours = await tourOver(stdioWire(gateway), () =>
        expect(existsSync(contact()) || connections > 0, "the server was asked for its lists").toBe(!isStored),
      );
      gateway.stdin.end();
      await gateway.exited.catch(() => {});
      const { seen, expected } = compare(direct, ours, { revision, capabilities, relaysRoots, isStored });
      expect(seen).toEqual(expected);
    }

    beforeAll(async () => {
      const shop = entry(space.home);
      space.userConfig({ mcp: { shop: { ...(await watched(shop)), ...(relaysRoots && { roots: "client" }) } } });
      prepare?.(space.home);
      const wire = shop.url ? httpWire(shop.url) : stdioWire(space.start(shop.command, shop.environment));
      direct = await tourOver(wire);
      await wire.close();
      expect(direct["tools/list"].messages.at(-1).result.tools).not.toEqual([]);
    });
    afterAll(() => void relay?.close());

    test("shows what the server shows, on a first start", () => expectSame(false));
    if (!relaysRoots) test("shows what the server shows, from stored lists", () => expectSame(true));
  });
}
