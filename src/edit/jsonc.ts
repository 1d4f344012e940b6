// jsonc-parser's own `modify` reformats an edit's neighbours and drops the comments beside it, so it only parses here.

import { createScanner, type Node, parseTree } from "jsonc-parser";
import { stringifyExact } from "../base/exact-json.js";
import { isObject } from "../base/json.js";
import { withPlainIndents } from "../config/document.js";
import type { JsonPath } from "../config/model.js";

interface Token {
  text: string;
  start: number;
  end: number;
}

/** A list or object that fits in this much stays on one line. */
const LONGEST_INLINE = 100;

/** Sets the value at `path` in text that parses, making the objects on the way. No other byte changes. */
export function setMember(source: string, path: JsonPath, value: unknown): string {
  const eol = /\r\n|\n|\r/.exec(source)?.[0] ?? "\n";
  const root = treeOf(source);
  if (!root) return setMember(`${source}${/^\ufeff?$|[\r\n]$/.test(source) ? "" : eol}{}${eol}`, path, value);
  const unit = indentAt(source, root.children?.[0]?.offset ?? 0) || "  ";
  let node = root;
  for (const [at, key] of path.entries()) {
    const nested = (from: number) => path.slice(from).reduceRight<unknown>((inner, step) => ({ [step]: inner }), value);
    if (typeof key === "number") {
      const item = node.type === "array" ? node.children?.[key] : undefined;
      if (!item) throw new Error(`"${path.slice(0, at).join(".")}" has no item ${key}`);
      node = item;
      continue;
    }
    if (node.type === "null") return replace(source, node, nested(at), unit, eol);
    if (node.type !== "object") throw new Error(`"${path.slice(0, at).join(".")}" is not an object`);
    const next = memberOf(node, key)?.children?.[1];
    if (!next) return append(source, node, key, nested(at + 1), unit, eol);
    node = next;
  }
  return replace(source, node, value, unit, eol);
}

/** Removes the member at `path`, with its comma and its line. The comments around it stay. */
export function removeMember(source: string, path: string[]): string {
  let member: Node | undefined;
  let object: Node | undefined;
  for (const [at, key] of path.entries()) {
    object = at === 0 ? treeOf(source) : member?.children?.[1];
    member = object?.type === "object" ? memberOf(object, key) : undefined;
  }
  if (!member || !object?.children) return source;
  const siblings = object.children;
  const [previous, next] = [-1, 1].map((step) => siblings[siblings.indexOf(member) + step]);
  const before = tokensIn(source, previous ? endOf(previous) : object.offset + 1, member.offset);
  const after = tokensIn(source, endOf(member), next?.offset ?? endOf(object) - 1);
  const ownComma = after.find(isComma);
  const earlierComma = ownComma ? undefined : before.find(isComma);

  let head = source.slice(0, member.offset);
  let tail = source.slice(endOf(member));
  if (ownComma) tail = source.slice(endOf(member), ownComma.start) + source.slice(ownComma.end);
  const isAlone = siblings.length === 1 && before.length === 0 && after.every(isComma);
  if (isAlone) [head, tail] = [head.trimEnd(), tail.trimStart()];
  else if (/^[ \t]*[\r\n]/.test(tail) || !(/^[ \t]*\//.test(tail) || before.at(-1)?.text.startsWith("//"))) {
    const gapStart = head.trimEnd().length;
    head = head.slice(0, gapStart) + head.slice(gapStart).replace(/(\r\n|\n|\r)?[^\r\n]*$/, "");
  }
  if (earlierComma) head = head.slice(0, earlierComma.start) + head.slice(earlierComma.end);
  // A key that was written twice would otherwise come back with its earlier value.
  return removeMember(head + tail, path);
}

function replace(source: string, node: Node, value: unknown, unit: string, eol: string): string {
  const indent = indentAt(source, node.parent?.offset ?? node.offset);
  const text = indent === undefined ? inline(value) : indented(value, indent, unit, eol);
  return source.slice(0, node.offset) + text + source.slice(endOf(node));
}

function append(source: string, object: Node, key: string, value: unknown, unit: string, eol: string): string {
  const last = object.children?.at(-1);
  const from = last ? endOf(last) : object.offset + 1;
  const close = endOf(object) - 1;
  const tokens = tokensIn(source, from, close);
  const at = tokens.at(-1)?.end ?? from;
  const outer = /^[ \t]*/.exec(source.slice(lineStart(source, object.offset), object.offset))?.[0] ?? "";
  const closesOnThisLine = !/[\r\n]/.test(source.slice(at, close));
  const lastIndent = last && indentAt(source, last.offset);
  const isInline = last !== undefined && lastIndent === undefined && closesOnThisLine;
  const indent = lastIndent ?? outer + unit;
  const name = JSON.stringify(key);
  const member = isInline
    ? ` ${name}: ${inline(value)}`
    : `${eol}${indent}${name}: ${indented(value, indent, unit, eol)}`;
  const hasTrailingComma = tokens.some(isComma);
  return [
    source.slice(0, from),
    last && !hasTrailingComma ? "," : "",
    source.slice(from, at),
    member,
    hasTrailingComma ? "," : "",
    !last && closesOnThisLine ? eol + outer + source.slice(close) : source.slice(at),
  ].join("");
}

function indented(value: unknown, indent: string, unit: string, eol: string): string {
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) return inline(value);
  if (Array.isArray(value) && inline(value).length <= LONGEST_INLINE) return inline(value);
  const inner = indent + unit;
  const lines = membersOf(value).map(([label, item]) => `${eol}${inner}${label}${indented(item, inner, unit, eol)}`);
  return bracketed(value, `${lines.join(",")}${eol}${indent}`);
}

function inline(value: unknown): string {
  if (!isObject(value) && !Array.isArray(value)) return stringifyExact(value);
  const items = membersOf(value).map(([label, item]) => label + inline(item));
  return bracketed(value, items.join(", "));
}

function membersOf(value: object): [label: string, item: unknown][] {
  return Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([key, item]) => [Array.isArray(value) ? "" : `${JSON.stringify(key)}: `, item]);
}

function bracketed(value: object, text: string): string {
  return Array.isArray(value) ? `[${text}]` : `{${text}}`;
}

function treeOf(source: string): Node | undefined {
  return parseTree(withPlainIndents(source), [], { allowTrailingComma: true, allowEmptyContent: true });
}

function memberOf(object: Node, key: string): Node | undefined {
  return object.children?.findLast((member) => member.children?.[0]?.value === key);
}

/** The commas and comments between two members. */
function tokensIn(source: string, from: number, to: number): Token[] {
  const gap = withPlainIndents(source.slice(from, to));
  const scanner = createScanner(gap);
  const tokens: Token[] = [];
  while (scanner.getPosition() < gap.length) {
    scanner.scan();
    const text = gap.slice(scanner.getTokenOffset(), scanner.getPosition());
    if (text.trim()) tokens.push({ text, start: from + scanner.getTokenOffset(), end: from + scanner.getPosition() });
  }
  return tokens;
}

function isComma({ text }: Token): boolean {
  return text === ",";
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function lineStart(source: string, offset: number): number {
  return Math.max(source.lastIndexOf("\n", offset), source.lastIndexOf("\r", offset)) + 1;
}

/** Undefined when something else stands before `offset` on its line. */
function indentAt(source: string, offset: number): string | undefined {
  const start = source.slice(lineStart(source, offset), offset);
  return start.trim() ? undefined : start.replaceAll("\ufeff", "");
}
