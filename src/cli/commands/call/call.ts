import { HostError } from "../../../base/errors.js";
import { sanitize } from "../../../catalog/ids.js";
import type { Handler } from "../../command.js";
import { directServer } from "../../direct-server.js";
import { fromCommand } from "../../interaction.js";
import { openHost } from "../../open-host.js";
import { readWords } from "../../pairs.js";
import { printResult } from "../../render/result.js";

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
  const host = await openHost(context, {
    ...direct.options,
    offersLogin: true,
  });
  const [second = ""] = pairs;
  if (/^[\w.-]+$/.test(second) && host.servers.entries().some(({ name }) => name === word)) {
    throw new HostError("usage", "The server and the tool make one id.", {
      hint: `Run: mcp call ${sanitize(`${word}_${second}`)}`,
    });
  }
  const { base, words } = await readWords(context, pairs, args);
  const from = fromCommand(context, id, yes);
  // Advice follows the error that it is about.
  let advice: string | undefined;
  from.interaction.onAdvice = (text) => {
    advice = text;
  };
  status.show(`Calling ${id}`);
  const params = { name: id, arguments: base };
  const result = await host.send({ ...from, method: "tools/call", params, words, skipsValidation: !validate });
  status.stop();
  if (context.flags.json) context.printJson(result, { verbatim: true });
  else await printResult(context, result);
  if (advice) context.err.prose(advice, "  ");
  return result.isError ? 1 : 0;
};
