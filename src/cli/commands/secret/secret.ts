import { StoredSecrets } from "../../../auth/stored-secrets.js";
import { HostError } from "../../../base/errors.js";
import { didYouMean } from "../../../base/suggest.js";
import { isValidSecretName, SECRET_NAME_RULE } from "../../../config/placeholders.js";
import type { Handler } from "../../command.js";
import type { Context } from "../../context.js";
import { readStdin } from "../../input.js";
import { green } from "../../render/printer.js";

const LARGEST_VALUE = 64 * 1024;

export const setSecret: Handler<object> = async (context, [name = ""]) => {
  assertName(name);
  const secrets = new StoredSecrets();
  const value = await readValue(context, name);
  const replaced = (await secrets.get(name)) !== undefined;
  await secrets.set(name, value);
  const placeholder = `{keychain:${name}}`;
  if (context.flags.json) context.printJson({ name, placeholder, replaced });
  else context.out.line(green("✓"), ` ${replaced ? "Replaced" : "Stored"} ${name}. In a config, write ${placeholder}`);
  return 0;
};

export const listSecrets: Handler<object> = async (context) => {
  const names = await new StoredSecrets().names();
  if (context.flags.json) context.printJson({ secrets: names.map((name) => ({ name })) });
  else if (names.length === 0) context.err.line("No secret is stored. To store one, run: mcp secret set NAME");
  else for (const name of names) context.out.line(name);
  return 0;
};

export const removeSecret: Handler<object> = async (context, [name = ""]) => {
  assertName(name);
  const secrets = new StoredSecrets();
  if ((await secrets.get(name)) === undefined) {
    throw new HostError("unknown_name", `The keychain has no secret named "${name}".`, {
      hint: didYouMean(name, await secrets.names()) || "To see the names, run: mcp secret list",
    });
  }
  await secrets.remove(name);
  if (context.flags.json) context.printJson({ name, removed: true });
  else context.out.line(green("✓"), ` Removed ${name} from the keychain.`);
  return 0;
};

/** The word is not repeated, since it may be `NAME=value`. */
function assertName(name: string): void {
  if (isValidSecretName(name)) return;
  throw new HostError("usage", `A secret's name is ${SECRET_NAME_RULE}.`, {
    hint: "Give only the name. The value is read from a prompt or stdin.",
  });
}

async function readValue(context: Context, name: string): Promise<string> {
  const value = context.io.isInteractive
    ? await context.ask({ kind: "password", message: `The value of ${name}` })
    : (await readStdin(context)).replace(/\r?\n$/, "");
  const refuse = (cause: string) => new HostError("usage", `The value ${cause}, so nothing was stored.`);
  if (!value.trim()) throw refuse("is empty");
  if (value.includes("\0")) throw refuse("holds a NUL character");
  if (Buffer.byteLength(value) > LARGEST_VALUE) throw refuse("is larger than 64 KB");
  return value;
}
