import { isObject } from "../base/json.js";

/** The members that the protocol defines in one kind of object, each with its own members if it has such. */
type Members = Map<string, Members | undefined>;

function members(plain: string, nested: Record<string, Members> = {}): Members {
  return new Map([...`_meta ${plain}`.split(" ").map((name) => [name, undefined] as const), ...Object.entries(nested)]);
}

const icons = members("mimeType sizes theme");
const annotations = members(
  "audience priority lastModified title readOnlyHint destructiveHint idempotentHint openWorldHint",
);
const contents = members("uri mimeType text blob");
const described = "name title description";
const content = members(`${described} uri mimeType size text data`, { annotations, icons, resource: contents });
const listed = members(`${described} mimeType size inputSchema outputSchema`, {
  annotations,
  icons,
  execution: members("taskSupport"),
  arguments: members(`${described} required`),
});
const implementation = members(`${described} version websiteUrl`, { icons });
const feature = members("listChanged subscribe form url context tools list cancel requests");
const capabilities = members("experimental extensions logging completions", {
  ...{ tools: feature, resources: feature, prompts: feature, tasks: feature },
  ...{ roots: feature, sampling: feature, elicitation: feature },
});
const TASK = "statusMessage pollInterval pollIntervalMs";

/** The parameters and results of all methods. No two of them give one name to different things. */
const BODY = members(
  [
    "resultType inputRequests inputResponses requestState ttlMs cacheScope cursor nextCursor instructions description",
    `arguments context isError structuredContent total message logger reason mode url requestedSchema error ${TASK}`,
  ].join(" "),
  {
    ...{ content, contents, capabilities, serverInfo: implementation, clientInfo: implementation },
    ...{ tools: listed, resources: listed, resourceTemplates: listed, prompts: listed },
    _meta: members("progressToken"),
    messages: members("role", { content }),
    completion: members("values total hasMore"),
    task: members(TASK),
  },
);

/**
 * Removes each of the protocol's own members that is null, in place. Nulls in arguments, schemas, structured content
 * and unknown members are data, and stay.
 */
export function dropNulls<T>(value: T, known = BODY): T {
  if (Array.isArray(value)) for (const item of value) dropOwnNulls(item, known);
  else dropOwnNulls(value, known);
  return value;
}

function dropOwnNulls(holder: unknown, known: Members): void {
  if (!isObject(holder)) return;
  for (const name in holder) {
    const member = holder[name];
    if (typeof member !== "object") continue;
    const inner = known.get(name);
    // Go writes an empty list as null.
    if (member === null && inner === listed) holder[name] = [];
    else if (member === null && known.has(name)) delete holder[name];
    else if (inner) dropNulls(member, inner);
  }
}
