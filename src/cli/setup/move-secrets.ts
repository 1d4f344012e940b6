import { StoredSecrets } from "../../auth/stored-secrets.js";
import { HostError } from "../../base/errors.js";
import { type JsonObject, mapStrings } from "../../base/json.js";
import type { Places } from "../../base/places.js";
import { isOwnFile, takesDeferred } from "../../config/deferred.js";
import { replaceSecret } from "../../config/display.js";
import { valueAt } from "../../config/document.js";
import { type LiteralSecret, literalSecrets } from "../../config/literal-secrets.js";
import { referencesIn, variableName } from "../../config/placeholders.js";
import { isGuarded } from "../../connect/environment.js";
import { entryPaths, putEntry } from "../../edit/entries.js";
import { type EditTarget, editFile } from "../../edit/file.js";
import { type EditScope, targetOfScope } from "../../edit/targets.js";
import type { Context } from "../context.js";
import { green } from "../render/printer.js";

export interface KeychainFlags {
  keychain?: boolean;
  dryRun?: boolean;
  yes?: boolean;
}

interface NewEntry {
  name: string;
  fields: JsonObject;
  scope: EditScope;
}

const LONGEST_STEM = 100;

/** The literal secrets of new entries that go to the keychain. Nothing is stored before `save`. */
export class SecretMoves {
  private readonly keychain = new StoredSecrets();
  private readonly values = new Map<string, string>();

  /** `named` is the file of `--config`. */
  constructor(
    private readonly context: Context,
    private readonly flags: KeychainFlags,
    private readonly named: EditTarget | undefined,
  ) {}

  /** The fields with `{keychain:NAME}` in place of their secrets, if the user wants that. */
  async offer(server: string, fields: JsonObject): Promise<JsonObject> {
    const found = movableSecrets(server, fields);
    if (found.length === 0 || !(await this.isWanted(server, found))) return fields;
    let moved = fields;
    const names: string[] = [];
    // A field may hold several, and each is found once the one before it is gone.
    for (let [secret] = found; secret; [secret] = movableSecrets(server, moved)) {
      const name = await this.nameFor(server, secret);
      this.values.set(name, secret.value);
      names.push(name);
      moved = withPlaceholder(moved, secret, name);
    }
    // A named file is the only one that is read, so it holds its own consent.
    return this.named ? { ...moved, allowEnv: joined(moved.allowEnv, names) } : moved;
  }

  /** The moved secrets that these entries read. One whose entry is left out after all is not stored. */
  namesIn(entries: NewEntry[]): string[] {
    const read = entries.flatMap(({ fields }) => referencesIn(JSON.stringify(fields)));
    return [...this.values.keys()].filter((name) => read.includes(`keychain ${name}`));
  }

  /** Comes before the entries are written, so that a failure loses no secret. */
  async save(entries: NewEntry[]): Promise<void> {
    const { places, flags, out } = this.context;
    for (const name of this.namesIn(entries)) {
      await this.keychain.set(name, this.values.get(name) ?? "");
      if (!flags.json) out.line(green("✓"), ` Stored ${name} in the keychain.`);
    }
    for (const entry of entries.filter(({ scope }) => scope === "project" && !this.named)) {
      const names = this.namesIn([entry]);
      if (names.length > 0) await allow(entry.name, names, places);
    }
  }

  private async isWanted(server: string, found: LiteralSecret[]): Promise<boolean> {
    const { context, flags, named } = this;
    if (named && !isOwnFile(named.file)) {
      if (!flags.keychain) return false;
      throw new HostError("usage", `--keychain cannot be used with ${named.file}.`, {
        hint: "{keychain:NAME} works only in mcpmoor.json.",
      });
    }
    if (flags.keychain !== undefined) return flags.keychain;
    const fields = found.map(({ field }) => `"${field}"`).join(", ");
    if (!context.io.isInteractive || flags.yes || flags.dryRun) {
      context.err.line(`${server} has a secret in ${fields}. --keychain keeps it in the system keychain instead.`);
      return false;
    }
    const isUsable = await this.keychain.get(stemOf(server)).then(
      () => true,
      () => false,
    );
    const message = `${server} has a secret in ${fields}. Move it into the system keychain?`;
    return isUsable && context.ask({ kind: "confirm", message, initial: true });
  }

  /** A name that holds another value is never taken, since some entry may read it. */
  private async nameFor(server: string, { variable, value }: LiteralSecret): Promise<string> {
    const plain = stemOf(variable);
    const own = plain.startsWith(`${stemOf(server)}_`) ? plain : stemOf(`${server} ${plain}`);
    for (let tried = 0; ; tried++) {
      const stem = tried === 0 ? plain : tried === 1 ? own : `${own}_${tried}`;
      // "allowEnv" would otherwise also release the guarded variable of that name.
      const name = isGuarded(stem) ? `MCP_${stem}` : stem;
      const held = this.values.get(name) ?? (await this.keychain.get(name));
      if (held === undefined || held === value) return name;
    }
  }
}

function stemOf(words: string): string {
  return variableName(words).slice(0, LONGEST_STEM);
}

/** Those that stand where a placeholder can, and not inside another one's name, path or command. */
function movableSecrets(server: string, fields: JsonObject): LiteralSecret[] {
  const read = (entry: JsonObject, path: string[]) => referencesIn(String(valueAt(entry, path))).sort();
  return literalSecrets(server, fields).filter((secret) => {
    const { path } = secret;
    const expected = [...read(fields, path), "keychain NAME"].sort();
    return takesDeferred(path) && read(withPlaceholder(fields, secret, "NAME"), path).join() === expected.join();
  });
}

function withPlaceholder(fields: JsonObject, secret: LiteralSecret, name: string): JsonObject {
  const place = secret.path.join("\0");
  return mapStrings(fields, (text, path) =>
    path.join("\0") === place ? replaceSecret(text, secret.value, `{keychain:${name}}`) : text,
  ) as JsonObject;
}

/** In the private file, so that the consent holds in this project only. */
async function allow(server: string, names: string[], places: Places): Promise<void> {
  await editFile(targetOfScope("local", places), (file) => {
    const [entry] = entryPaths(file, server);
    if (!entry) return putEntry(file, server, { allowEnv: joined([], names) }, false);
    const path = [...entry, "allowEnv"];
    return [{ path, value: joined(valueAt(file, path), names) }];
  });
}

function joined(allowed: unknown, names: string[]): unknown[] {
  return [...new Set([...(Array.isArray(allowed) ? allowed : []), ...names])];
}
