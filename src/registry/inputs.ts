import { HostError } from "../base/errors.js";
import { shellWord } from "../base/words.js";
import { asLiteral, hasPlaceholder, referencesIn, variableName } from "../config/placeholders.js";
import { visibleLine } from "../output/visible.js";
import type { ListedInput } from "./listing.js";

const LONGEST_VALUE = 8192;

/** Only what the user gave in a flag, or a placeholder of our own, is live. */
interface Part {
  text: string;
  isLive?: boolean;
}

export interface InputSource {
  /** The entry's name, from which a secret's variable is named. */
  server: string;
  /** By the input's name, from flags. */
  given: Map<string, string[]>;
  /** Absent without a terminal. */
  ask?: (name: string, input: ListedInput) => Promise<string>;
  /** Makes the user's path mean the same in every folder. */
  anchor(path: string): string;
}

/** Gives a listing's inputs their values, as text for an entry. */
export class ListingInputs {
  /** The user's variables that the listing's secrets would be read from, each with its input. The user has not named them. */
  readonly secrets = new Map<string, string>();
  /** Optional inputs that have no value. */
  readonly unset = new Set<string>();
  /** The paths that the user gave. */
  readonly paths: string[] = [];
  private readonly missing = new Map<string, ListedInput>();
  private readonly known = new Set<string>();
  private readonly answers = new Map<string, string>();

  constructor(private readonly source: InputSource) {}

  /** None if it is optional and has no value, and several only if it may be repeated. */
  async values(name: string, input: ListedInput, { isUrl = false, isVariable = false } = {}): Promise<string[]> {
    const template = input.value ?? (input.variables && !this.source.given.has(name) ? input.default : undefined);
    if (template == null) return (await this.choose(name, input, isVariable)).map((part) => joined([part]));
    const variables = new Map(Object.entries(input.variables ?? {}));
    const parts: Part[] = [];
    let isWhole = true;
    for (const piece of checked(template).split(/(\{[^{}]+\})/)) {
      const key = /^\{(.+)\}$/.exec(piece)?.[1] ?? "";
      const variable = key ? variables.get(key) : undefined;
      if (!variable) {
        parts.push({ text: piece });
        continue;
      }
      const needs = {
        isRequired: variable.isRequired || input.isRequired,
        isSecret: variable.isSecret ?? input.isSecret,
      };
      const [part] =
        variable.value == null
          ? await this.choose(key, { ...variable, ...needs }, false)
          : [{ text: checked(variable.value) }];
      if (!part) isWhole = false;
      else parts.push(isUrl && !part.isLive ? { text: encodedAfter(parts, part.text) } : part);
    }
    return isWhole ? [joined(parts)] : [];
  }

  /** Throws for a flag that names no input, and for all the required inputs that have no value. */
  assertComplete(): void {
    const stray = [...this.source.given.keys()].find((name) => !this.known.has(name));
    if (stray !== undefined) {
      throw new HostError("usage", `The listing has no input "${stray}" to set.`, {
        hint: this.known.size > 0 ? `Its inputs are: ${[...this.known].map(visibleLine).join(", ")}` : undefined,
      });
    }
    if (this.missing.size === 0) return;
    const names = [...this.missing.keys()].map(visibleLine);
    const lines = [...this.missing].map(([name, { description }]) => visibleLine(`  ${name}  ${description ?? ""}`));
    throw new HostError("usage", ["The server needs a value for:", ...lines].join("\n"), {
      hint: `Add: ${names.map((name) => `--input ${shellWord(`${name}=VALUE`)}`).join(" ")}`,
    });
  }

  private async choose(name: string, input: ListedInput, isVariable: boolean): Promise<Part[]> {
    const { given, ask, server } = this.source;
    this.known.add(name);
    const flagged = given.get(name);
    if (flagged && flagged.length > 1 && !input.isRepeated) throw new HostError("usage", `"${name}" takes one value.`);
    if (flagged)
      return flagged.map((text) => (hasPlaceholder(text) ? { text, isLive: true } : this.own(name, input, text)));
    if (input.isSecret && input.isRequired) {
      const stem = /^authorization$/i.test(name) ? "token" : name.replace(/^x-/i, "");
      const variable = isVariable || /^[A-Z][A-Z\d]*_\w+$/.test(name) ? name : variableName(`${server} ${stem}`);
      this.secrets.set(variable, name);
      return [{ text: `{env:${variable}}`, isLive: true }];
    }
    if (input.isRequired && ask) {
      const answer = this.answers.get(name) ?? (await ask(name, input));
      this.answers.set(name, answer);
      return [this.own(name, input, checked(answer))];
    }
    if (input.default != null && !input.isSecret) return [{ text: checked(input.default) }];
    if (input.isRequired) this.missing.set(name, input);
    else this.unset.add(name);
    return [];
  }

  private own(name: string, { choices, format }: ListedInput, text: string): Part {
    const allowed = choices?.length ? choices : format === "boolean" ? ["true", "false"] : undefined;
    if (allowed && !allowed.includes(text))
      throw new HostError("usage", visibleLine(`"${name}" must be one of: ${allowed.join(", ")}.`));
    if (format === "number" && !/^-?\d+(\.\d+)?$/.test(text))
      throw new HostError("usage", visibleLine(`"${name}" must be a number.`));
    if (format !== "filepath" || text === "") return { text };
    const path = this.source.anchor(text);
    this.paths.push(path);
    return { text: path };
  }
}

/** A listing's text, which must be what it looks like when it is shown. */
export function checked(text: string): string {
  if (text.length > LONGEST_VALUE)
    throw new HostError("limit", `The listing has a value of over ${LONGEST_VALUE} characters.`);
  if (visibleLine(text) !== text) throw new HostError("protocol", "The listing has a value with hidden characters.");
  return text;
}

/** Text is escaped once it is joined, since a placeholder could be spread over several parts. */
function joined(parts: Part[]): string {
  let [whole, plain] = ["", ""];
  for (const { text, isLive } of parts) {
    if (isLive) [whole, plain] = [whole + asLiteral(plain) + text, ""];
    else plain += text;
  }
  whole += asLiteral(plain);
  const meant = parts.flatMap(({ text, isLive }) => (isLive ? referencesIn(text) : []));
  if (referencesIn(whole).join("\n") === meant.join("\n")) return whole;
  throw new HostError("protocol", "The listing would turn a value into a placeholder.");
}

function encodedAfter(before: Part[], value: string): string {
  const start = before.map(({ text }) => text).join("");
  if (/[?#]/.test(start)) return encodeURIComponent(value);
  return /:\/\/.*\//.test(start) ? value.split("/").map(encodeURIComponent).join("/") : value;
}
