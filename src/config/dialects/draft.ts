import { isObject, type JsonObject } from "../../base/json.js";
import type { Places } from "../../base/places.js";
import { asText } from "../../base/words.js";
import { type EntryLayer, isDefining, type JsonPath, type Layer } from "../model.js";
import { asNumbers, readEntry } from "../spelling.js";
import type { OpenFile } from "./host-file.js";

/** Another host's entry on its way to our spelling. A key may have one dot, as in `oauth.scope`. */
export class Draft {
  fields: JsonObject;
  readonly secretVariables: string[] = [];
  private readonly writtenAs = new Map<string, JsonPath>();
  private readonly notes = new Map<string, number>();
  private fault: EntryLayer["fault"];

  constructor(
    readonly name: string,
    readonly written: JsonObject,
    private readonly path: JsonPath,
    readonly file: OpenFile,
    readonly layer: Layer,
    readonly places: Places,
  ) {
    this.fields = written;
  }

  lineOf(path: JsonPath): number {
    return this.file.document.lineOf([...this.path, ...path]);
  }

  /** Removes a field and gives its value. */
  take(key: string): unknown {
    const [outer = "", inner] = key.split(".");
    const holder = inner === undefined ? this.fields : this.fields[outer];
    if (!isObject(holder)) return undefined;
    const value = holder[inner ?? outer];
    delete holder[inner ?? outer];
    if (Object.keys(holder).length === 0 && holder !== this.fields) delete this.fields[outer];
    return value;
  }

  move(from: string, to: string, convert: (value: unknown) => unknown = (value) => value): void {
    const value = this.take(from);
    if (value === undefined) return;
    const [outer = "", inner] = to.split(".");
    const held = this.fields[outer];
    const converted = convert(value);
    this.fields[outer] = inner === undefined ? converted : { ...(isObject(held) ? held : {}), [inner]: converted };
    this.writtenAs.set(to, from.split("."));
  }

  note(path: JsonPath, message: string): void {
    this.notes.set(message, this.lineOf(path));
  }

  fail(path: JsonPath, message: string): void {
    this.fault ??= { line: this.lineOf(path), message };
  }

  finish(): EntryLayer {
    const { fields } = this;
    if (isDefining(this)) fields.type ??= "command" in fields ? "local" : "remote";
    if ("command" in fields && "url" in fields) this.fail(["url"], 'has both a "command" and a URL. Keep one.');
    const entry = readEntry(this.name, fields, (path) =>
      this.lineOf(this.writtenAs.get(path.slice(0, 2).join(".")) ?? path),
    );
    return {
      ...entry,
      path: this.path,
      folder: this.file.folder,
      secretVariables: this.secretVariables,
      replaces: isDefining(this),
      fault: this.fault ?? entry.fault,
      notes: [...(this.fault ? [] : this.notes)].map(([message, line]) => ({ line, message })),
    };
  }
}

export function fromSeconds(written: unknown): unknown {
  const seconds = asNumbers(written);
  return typeof seconds === "number" ? Math.round(seconds * 1000) : seconds;
}

export function spaceSeparated(scopes: unknown): unknown {
  return Array.isArray(scopes) ? scopes.map(asText).join(" ") : scopes;
}
