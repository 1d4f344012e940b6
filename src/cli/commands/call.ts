import { cancelled, HostError } from "../../base/errors.js";
import { sanitize } from "../../catalog/ids.js";
import { shapeOf } from "../../catalog/shape.js";
import { adviceOn, CallRoute } from "../../host/call.js";
import type { HostTool } from "../../host/catalog.js";
import { controlsFor } from "../controls.js";
import type { Handler } from "../definitions/spec.js";
import { directServer } from "../direct-server.js";
import { readArguments } from "../pairs.js";
import { printResult } from "../render/result.js";

interface Flags {
  args?: string[];
  yes?: boolean;
  url?: string;
  validate: boolean;
}

export const call: Handler<Flags> = async (context, [word = "", ...pairs], { args, yes, url, validate }) => {
  const { status } = context;
  const direct = directServer(url);
  const id = direct.idOf(word);
  const host = await context.openHost({
    ...direct.options,
    offersLogin: true,
  });
  const [second = ""] = pairs;
  if (/^[\w.-]+$/.test(second) && host.entries().some(({ name }) => name === word)) {
    throw new HostError("usage", "The server and the tool make one id.", {
      hint: `Run: mcp call ${sanitize(`${word}_${second}`)}`,
    });
  }
  // A custom tool expects its caller's folder and environment, which the daemon does not have.
  const { handBack } = context.surroundings;
  if (handBack && host.looksCustom(id)) return void handBack();
  const typedBy = await readArguments(context, pairs, args);
  const controls = controlsFor(context, id, yes);
  status.show(`Calling ${id}`);
  let undeclared: string[] = [];
  let called: HostTool | undefined;
  const argumentsFor = (tool: HostTool) => {
    const { custom, definition } = tool;
    called = tool;
    if (custom && handBack) {
      // A plugin may choose any id, so it can only be told by loading it.
      handBack();
      throw cancelled();
    }
    const { inputSchema } = definition;
    const given = typedBy(inputSchema);
    const { properties } = shapeOf(inputSchema, inputSchema);
    if (properties.size > 0 && !inputSchema.additionalProperties && !inputSchema.patternProperties)
      undeclared = Object.keys(given).filter((key) => !properties.has(key));
    return given;
  };
  const result = await new CallRoute(host).call(id, argumentsFor, { ...controls, skipsValidation: !validate });
  status.stop();
  const effect = result.isError ? "" : ", and may have ignored it";
  for (const key of undeclared) context.warn(`${id} declares no argument "${key}"${effect}.`);
  if (context.flags.json) context.printJson(result, { verbatim: true });
  else await printResult(context, result);
  const hint = called && adviceOn(result, called, host);
  if (hint) context.err.prose(hint, "  ");
  return result.isError ? 1 : 0;
};
