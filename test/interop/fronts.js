import { beforeAll, describe } from "vitest";
import { describeDifferential, LEGACY } from "./differential/differential.js";
import { shopSteps } from "./differential/steps.js";
import { describeCommand } from "./front-command.js";
import { describeGateway } from "./front-gateway.js";
import { describeLibrary } from "./front-library.js";
import { TRANSPORT_FLAGS } from "./peers.js";
import { MODERN } from "./raw-client.js";
import { workspace } from "./workspace.js";

/** Uses a server from every front, on each of its transports. Each language has a file, so that they build at once. */
export function describeServer({ name, version, command, revisions, offers, capabilities }) {
  for (const [transport, revision] of Object.entries(revisions)) {
    describe(`${name} ${version} over ${transport}`, () => {
      const space = workspace();
      let shop;
      beforeAll(async () => {
        const argv = [...command(), ...TRANSPORT_FLAGS[transport]];
        shop =
          transport === "stdio"
            ? { type: "local", command: argv }
            : { type: "remote", url: await space.start(argv).firstLine() };
      });
      const server = { offers, revision, transport, config: () => ({ mcp: { shop } }) };
      describeCommand(server);
      describeGateway(server);
      describeLibrary(server);
      for (const era of revision === MODERN ? [LEGACY, MODERN] : [LEGACY])
        describeDifferential(era, { entry: () => shop, steps: () => shopSteps(offers, era === MODERN), capabilities });
    });
  }
}
