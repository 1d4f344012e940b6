// Resources and skills, under addresses that the client can read again.
import { isObject, type JsonObject } from "../base/json.js";
import type { FromCaller } from "../request/request.js";
import type { Offering, OfferingList } from "../routing/offerings.js";
import { qualified } from "../routing/resources.js";
import { ownResult, readResultFor } from "./content.js";
import type { Gateway } from "./gateway.js";

export async function listResources({ host, apps, only }: Gateway): Promise<OfferingList> {
  const list = await host.resources.list("resources");
  const contested = only === undefined ? await apps.contested() : undefined;
  if (!contested?.size) return list;
  const named = (item: Offering) => ({ ...item, id: qualified({ server: item.server, uri: item.key }) });
  return { ...list, items: list.items.map((item) => (contested.has(item.key) ? named(item) : item)) };
}

export async function readResource(gateway: Gateway, asked: string, from: FromCaller): Promise<JsonObject> {
  const { host, apps, live, only } = gateway;
  const isPage = only === undefined && asked.startsWith("ui://");
  if (isPage) await live.started();
  const page = isPage ? await apps.page(asked) : undefined;
  const result = readResultFor(
    await host.send({ ...from, method: "resources/read", params: { uri: page ? qualified(page) : asked } }),
  );
  const address = page ? (uri: string) => (uri === page.uri ? asked : uri) : addressingOf(gateway, asked);
  const contents = result.contents.map((part) => withAddress(part, address));
  // It passed this user's rules, so no shared cache may hand it to another.
  return { ...result, contents, ...("cacheScope" in result && { cacheScope: "private" }) };
}

export async function readDirectory(gateway: Gateway, params: JsonObject, from: FromCaller): Promise<JsonObject> {
  const { uri, cursor } = params as { uri: string; cursor?: string };
  const result = await gateway.host.send({ ...from, method: "resources/directory/read", params: { uri, cursor } });
  return withAddresses(ownResult(result), addressingOf(gateway, uri));
}

export async function getSkill(gateway: Gateway, uri: string, from: FromCaller): Promise<JsonObject> {
  const result = ownResult(await gateway.host.send({ ...from, method: "skills/get", params: { uri } }));
  const address = addressingOf(gateway, uri);
  return isObject(result.skill)
    ? { ...result, skill: withAddresses(result.skill, address) }
    : withAddresses(result, address);
}

export function skillsIn({ items }: OfferingList): JsonObject[] {
  return items.map(({ id, key, server, definition }) =>
    id === key ? definition : withAddresses(definition, (uri) => qualified({ server, uri })),
  );
}

/** How to spell the addresses that come back for one that was asked for. If that named its server, so must they. */
export function addressingOf({ host, only }: Gateway, asked: string): (uri: string) => string {
  const server = only === undefined ? host.resources.named(asked)?.server : undefined;
  return (uri) => (server === undefined ? uri : qualified({ server, uri }));
}

function withAddresses(holder: JsonObject, address: (uri: string) => string): JsonObject {
  const { resources } = holder;
  const own = withAddress(holder, address);
  if (!Array.isArray(resources)) return own;
  return { ...own, resources: resources.map((item) => (isObject(item) ? withAddress(item, address) : item)) };
}

function withAddress(item: JsonObject, address: (uri: string) => string): JsonObject {
  return typeof item.uri === "string" ? { ...item, uri: address(item.uri) } : item;
}
