import { findPlaces } from "../../src/base/places.js";
import { Host } from "../../src/host/host.js";

export const text = { type: "string" };
export const object = (properties, rest = {}) => ({ type: "object", properties, ...rest });

export async function verdictsOf(box, cwd = ".", options = {}) {
  return (await Host.open(findPlaces(box.path(cwd), box.env), { isLongLived: false, ...options })).verdicts;
}

/** Gives the action for the arguments of one tool under these rules. */
export async function judge(box, rules, inputSchema, { name = "t", annotations, isDelegated } = {}) {
  if (rules) box.userConfig({ permission: { [name]: rules } });
  const verdicts = await verdictsOf(box);
  const tool = { id: name, plainId: name, server: "", name, definition: { name, inputSchema, annotations } };
  return async (args) => (await verdicts.forCall(tool, undefined, args, undefined, { isDelegated })).action;
}

/** The same lists of arguments, each under the action that it gets. */
export async function sorted(verdict, byAction) {
  const found = Object.fromEntries(Object.keys(byAction).map((action) => [action, []]));
  for (const args of Object.values(byAction).flat()) {
    const action = await verdict(args);
    found[action] = [...(found[action] ?? []), args];
  }
  return found;
}
