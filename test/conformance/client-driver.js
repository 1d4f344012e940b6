// The client that the official suite runs. It treats every server alike, as a user would: it writes an entry, lists
// and calls every tool, reads every resource and prompt, and logs in when it is told to.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { visit } from "../../fixtures/oauth/visit.js";
import { findPlaces } from "../../src/base/places.ts";
import { Host } from "../../src/host/host.ts";

const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const oauth = {
  clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
  clientId: context.client_id,
  clientSecret: context.client_secret,
  privateKey: context.private_key_pem,
  // The suite's contexts do not say which grant their client is for.
  grantType: context.name?.includes("client-credentials") ? "client_credentials" : undefined,
  workloadToken: context.valid_jwt,
  identityProvider: context.idp_issuer && {
    issuer: context.idp_issuer,
    clientId: context.idp_client_id,
    idToken: context.idp_id_token,
  },
};
const SAMPLES = { string: "text", number: 2, integer: 3, boolean: true, array: [] };

const home = mkdtempSync(join(tmpdir(), "mcpmoor-conformance-"));
let host = await open();

function open() {
  const entry = JSON.parse(JSON.stringify({ type: "remote", url: process.argv.at(-1), oauth }));
  return Host.open(findPlaces(home, { HOME: home }), { servers: { suite: entry }, isLongLived: false });
}

/** One command, given again after each login or setting that its error asks for. The host's advice alone has to end that. */
async function command(work) {
  try {
    return await work();
  } catch (error) {
    const [, missing] = /^If that is your provider, add: "oauth": (.*)$/.exec(error.hint) ?? [];
    if (missing) {
      Object.assign(oauth, JSON.parse(missing));
      await host.close();
      host = await open();
    } else if (error.hint?.startsWith("Run: mcp auth")) {
      await host.logIn("suite", { onVisit: async ({ url }) => void (await visit(url)) });
    } else throw error;
    return command(work);
  }
}

/** `object` is the value for an argument that takes any object. */
function sampleOf({ properties = {}, required = [] }, object = {}) {
  const samples = { ...SAMPLES, object };
  return Object.fromEntries(required.map((name) => [name, samples[properties[name]?.type] ?? "text"]));
}

function textArguments({ properties = {} }) {
  const texts = Object.entries(properties).filter(([, { type }]) => type === "string");
  return Object.fromEntries(texts.map(([name, schema]) => [name, schema.enum?.[0] ?? SAMPLES.string]));
}

async function elicit({ requestedSchema }) {
  const unanswered = (requestedSchema.required ?? []).filter(
    (name) => !("default" in requestedSchema.properties[name]),
  );
  return { action: "accept", content: sampleOf({ ...requestedSchema, required: unanswered }) };
}

const caller = { kind: "program", id: {}, client: "suite" };
const send = (method, params, more) => host.send({ caller, interaction: { elicit }, method, params, ...more });
const call = (name, args, more) => send("tools/call", { name, arguments: args }, more);

async function useTools() {
  const tools = await command(async () => {
    const state = await host.servers.state("suite");
    if (state.status !== "connected") throw state.error;
    return host.tools.catalog([state]).tools;
  });
  const calls = context.toolCalls ?? tools.map(({ definition }) => ({ name: definition.name }));
  for (const { name, arguments: given } of calls) {
    const { id, definition } = tools.find((tool) => tool.definition.name === name);
    // The richest object at hand is another tool's schema, exactly as the host lists it.
    const other = tools.find((tool) => tool.definition !== definition);
    const args = given ?? sampleOf(definition.inputSchema, other?.definition.inputSchema);
    await command(() => call(id, args)).catch((error) => {
      // Some scenarios list a tool that they do not implement.
      if (error.code === "tool_error") return;
      if (error.code !== "invalid_arguments") throw error;
      // A schema's conditions may need more than its required arguments.
      if (!given) return call(id, { ...textArguments(definition.inputSchema), ...args });
      // The suite wants to see arguments that break the tool's schema.
      return call(id, args, { skipsValidation: true });
    });
  }
}

async function useResourcesAndPrompts() {
  for (const { id } of (await host.resources.list("resources")).items) await send("resources/read", { uri: id });
  for (const { id } of (await host.prompts.list()).items) await send("prompts/get", { name: id, arguments: {} });
}

try {
  await useTools();
  await command(useResourcesAndPrompts);
} catch (error) {
  console.error(error);
  process.exitCode = 1;
} finally {
  await host.close();
  rmSync(home, { recursive: true, force: true });
}
