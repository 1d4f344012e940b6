import { HostError } from "../base/errors.js";
import { parseExact } from "../base/exact-json.js";
import { isDeeperThan, isObject, type JsonObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { itemOf, selectedBy } from "../catalog/shape.js";
import { impliedType, parseSchema, takes, type Variant, variantsOf } from "../catalog/variants.js";
import { foldedName, namesPath } from "../permission/names.js";
import type { ArgumentValues, Value } from "../permission/values.js";

type Text = Value & { content: string };
type Found = ReturnType<ArgumentValues["at"]>;

/** A member of an object: its key as sent, and each thing that the server may find there. */
interface Member {
  key: string;
  nodes: Node[];
}

/** What a node is told by the one that holds it. */
interface Place {
  name: string;
  isDeclared: boolean;
  root: unknown;
}

/** The arguments as a server may read them, with the schema's defaults. Without a schema, all count as declared. */
export function argumentValues(args: JsonObject, schema: unknown): ArgumentValues {
  const top = new Node(args, schema, { name: "", isDeclared: true, root: schema });
  let texts: Text[] | undefined;
  return {
    at: (key) => top.at(key, true),
    texts: () => {
      texts ??= top.collectTexts([], new Set());
      return texts;
    },
  };
}

class Node implements Value {
  readonly name: string;
  readonly isDeclared: boolean;
  private readonly variants: Variant[];
  private knownItems: Node[] | undefined;
  private knownMembers: Member[] | undefined;

  constructor(
    readonly content: unknown,
    private readonly schema: unknown,
    private readonly place: Place,
    private readonly isUnsent = false,
  ) {
    this.name = place.name;
    this.variants = variantsOf(schema, place.root);
    this.isDeclared =
      place.isDeclared &&
      content !== undefined &&
      this.variants.some((variant) => takes(variant.choices ? { ...variant, choices: undefined } : variant, content));
  }

  get isPath(): boolean {
    return namesPath(this.name);
  }

  get isFlag(): boolean {
    const types = this.variants.map(({ type }) => type);
    return types.includes("boolean") && types.every((type) => type === "boolean" || type === "null");
  }

  get choices(): unknown[] {
    return this.variants.flatMap(({ choices }) => (choices ? [...choices.values()] : []));
  }

  /** `a.b` may be one key or two, and every array on the way gives all of its items. */
  at(key: string, isExact: boolean): Found {
    if (Array.isArray(this.content)) {
      return this.items().flatMap((item) => {
        const found = item.at(key, isExact);
        return found.length > 0 ? found : [{ value: lacking(key), isExact }];
      });
    }
    const found: Found = [];
    for (let end = -1; end < key.length; ) {
      const dot = key.indexOf(".", end + 1);
      end = dot < 0 ? key.length : dot;
      const name = key.slice(0, end);
      for (const member of this.membersNamed(name)) {
        const isStillExact = isExact && member.key === name;
        for (const node of member.nodes) {
          if (dot >= 0) for (const one of node.at(key.slice(dot + 1), isStillExact)) found.push(one);
          else for (const value of node.leaves()) found.push({ value, isExact: isStillExact });
        }
      }
    }
    return found;
  }

  /** A schema may hold itself, so the defaults of each object are `entered` once. */
  collectTexts(texts: Text[], entered: Set<unknown>): Text[] {
    if (this.isText()) texts.push(this);
    else this.collectInner(texts, entered);
    return texts;
  }

  private collectInner(texts: Text[], entered: Set<unknown>): void {
    if (this.isUnsent) {
      if (entered.has(this.schema) || (this.content === undefined && !this.variants.some(isStructure))) return;
      entered.add(this.schema);
    }
    for (const item of this.items()) item.collectTexts(texts, entered);
    for (const { nodes } of this.members()) for (const node of nodes) node.collectTexts(texts, entered);
  }

  private isText(): this is { content: string } {
    return typeof this.content === "string";
  }

  private leaves(): Node[] {
    return Array.isArray(this.content) ? this.items().flatMap((item) => item.leaves()) : [this];
  }

  private membersNamed(name: string): Member[] {
    const wanted = foldedName(name);
    const alike = this.members().filter(({ key }) => foldedName(key) === wanted);
    // A tool may declare both `a` and `A`.
    const isDeclared = (key: string) => this.variants.some(({ properties }) => properties.has(key));
    return isDeclared(name) ? alike.filter(({ key }) => key === name || !isDeclared(key)) : alike;
  }

  private items(): Node[] {
    if (this.knownItems || !Array.isArray(this.content)) return this.knownItems ?? [];
    const places = Math.max(0, ...this.variants.map(({ leadingItems }) => leadingItems.length));
    const later = itemOf(this.variants, places);
    const place = { ...this.place, isDeclared: this.isDeclared };
    this.knownItems = this.content.flatMap((item, at) =>
      readingsOf(item, at < places ? itemOf(this.variants, at) : later, place),
    );
    return this.knownItems;
  }

  private members(): Member[] {
    this.knownMembers ??= isObject(this.content) || this.content === undefined ? this.findMembers() : [];
    return this.knownMembers;
  }

  private findMembers(): Member[] {
    const object = isObject(this.content) ? this.content : {};
    const { root } = this.place;
    const objects = this.variants.filter(({ type }) => type === undefined || type === "object");
    const possible = objects.length > 1 ? narrowed(objects, selectedBy(object, objects, root)) : objects;
    const isComplete = ({ required }: Variant) => required.every((key) => Object.hasOwn(object, key));
    const meant = possible.length > 1 ? narrowed(possible, possible.filter(isComplete)) : possible;
    const names = new Set<string>();
    for (const { properties } of possible) for (const name of properties.keys()) names.add(name);
    const given = Object.keys(object).filter((key) => object[key] !== undefined);
    const byFold = given.every((key) => names.has(key))
      ? undefined
      : new Map([...names].map((name) => [foldedName(name), name]));

    return [...new Set([...given, ...names])].map((key) => {
      const name = names.has(key) ? key : (byFold?.get(foldedName(key)) ?? key);
      const holders = possible.length > 1 ? possible.filter(({ properties }) => properties.has(name)) : possible;
      const schemas = narrowed(possible, holders).map(
        ({ properties, others }) => properties.get(name) ?? (others || true),
      );
      const isDeclared = this.isDeclared && meant.every((variant) => this.declares(variant, key));
      const place = { ...this.place, name, isDeclared };
      const sent = Object.hasOwn(object, key) ? object[key] : undefined;
      const nodes = sent == null ? [] : readingsOf(sent, schemas.length > 1 ? { anyOf: schemas } : schemas[0], place);
      // Servers take each of these for a member that is left out.
      if (sent == null || sent === "null" || (sent === "" && !nodes[0]?.isDeclared))
        nodes.push(...schemas.flatMap((schema) => this.unsent(schema, sent === undefined, place)));
      return { key, nodes };
    });
  }

  /** A member's default. A server may as well keep a null, so the default then stands beside no value. */
  private unsent(schema: unknown, isLeftOut: boolean, place: Place): Node[] {
    const fallback = parseSchema(schema, place.root).default ?? undefined;
    const contents = fallback === undefined || isLeftOut ? [fallback] : [fallback, undefined];
    return contents.map((content) => new Node(content, schema, place, true));
  }

  /** An object that names no members is a map, and declares any. The arguments as a whole must say that they are one. */
  private declares({ properties, others }: Variant, key: string): boolean {
    if (properties.size > 0 || others === false) return properties.has(key);
    return this.name !== "" || this.place.root === undefined || others !== undefined;
  }
}

/** Python's servers parse a text that is given for a list or an object. */
function readingsOf(content: unknown, schema: unknown, place: Place): Node[] {
  const node = new Node(content, schema, place);
  const mayBeJson = typeof content === "string" && /^\s*[[{]/.test(content);
  const parsed = mayBeJson && variantsOf(schema, place.root).some(isStructure) ? parseExact(content) : undefined;
  if (parsed === undefined) return [node];
  if (isDeeperThan(parsed, LIMITS.schemaDepth)) {
    const message = `The JSON in "${place.name}" is nested deeper than the limit of ${LIMITS.schemaDepth} levels.`;
    throw new HostError("invalid_arguments", message);
  }
  return [node, new Node(parsed, schema, { ...place, isDeclared: false })];
}

function isStructure(variant: Variant): boolean {
  const type = impliedType(variant);
  return type === "array" || type === "object";
}

function narrowed(all: Variant[], some: Variant[]): Variant[] {
  return some.length > 0 ? some : all;
}

/** Stands for an item of an array that lacks the key, so that the array is not allowed as a whole. */
function lacking(name: string): Value {
  return { name, content: undefined, isPath: false, isDeclared: false, isFlag: false, choices: [] };
}
