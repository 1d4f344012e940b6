import { expect, onTestFinished } from "vitest";
import { visit } from "../../fixtures/oauth/visit.js";
import { findPlaces } from "../../src/base/places.js";
import { Host } from "../../src/host/host.js";
import { scriptedWorld } from "./world.js";

/** A world that logs in through the host in this process, which is far quicker than the command. */
export async function hostWorld(options, makeWorld = scriptedWorld) {
  const world = await makeWorld(options);
  const { box, provider, configure } = world;
  const open = async (more) => {
    const host = await Host.open(findPlaces(box.project, box.env), { isLongLived: false, ...more });
    onTestFinished(() => host.close());
    return host;
  };
  const callOn = async (host, id = "app_whoami") =>
    (
      await host.send({
        caller: { kind: "program", id: host, client: "test" },
        interaction: {},
        method: "tools/call",
        params: { name: id, arguments: {} },
      })
    ).content[0].text;
  return {
    ...world,
    open,
    callOn,
    /** Gives the error, or the warnings and the last authorization request. */
    async attempt(oauth, more) {
      configure(oauth);
      const warnings = [];
      const interaction = { onVisit: ({ url }) => visit(url), onWarning: (text) => warnings.push(text), ...more };
      return (await open()).logIn("app", interaction).then(
        ({ status }) => ({ status, warnings, query: provider.sent?.("/authorize").at(-1) }),
        (error) => error.toJSON(),
      );
    },
    call: async (tool = "whoami") => callOn(await open(), `app_${tool}`),
    state: async () => (await open()).servers.state("app"),
  };
}

export const LOGGED_IN = { status: "authenticated" };
export const containing = (text) => expect.stringContaining(text);
