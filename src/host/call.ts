import type { CallToolResult } from "@modelcontextprotocol/client";
import { asHostError, HostError } from "../base/errors.js";
import { stringifyExact } from "../base/exact-json.js";
import type { JsonObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { unlessAborted } from "../base/waiting.js";
import { figure } from "../base/words.js";
import { type ArgumentCheck, argumentCheck } from "../catalog/arguments.js";
import { convertArguments, withRequiredDefaults } from "../catalog/convert.js";
import { couldBegin } from "../catalog/ids.js";
import { signatureOf } from "../catalog/signature.js";
import { withheldVariableHint } from "../connect/withheld.js";
import { limitOutput } from "../output/limit.js";
import type { Verdict } from "../permission/evaluate.js";
import { isTooDeep } from "../protocol/codec.js";
import { textBlock, textOf } from "../protocol/results.js";
import { RPC_CODES } from "../protocol/revisions.js";
import { openAuditRecord } from "./audit.js";
import type { HostTool } from "./catalog.js";
import { type CallControls, enforce, identityOf } from "./consent.js";
import type { Host } from "./host.js";

const REFUSES_ARGUMENTS =
  /-32602|validation (error|failed)|validating "?arg|invalid (argument|param|input)|deserializ\w+ param/i;

/** Arguments may depend on the tool's schema, which is known only once its server has started. */
export type ArgumentSource = JsonObject | ((tool: HostTool) => JsonObject | Promise<JsonObject>);

/** Told of each verdict as it is reached. The last one decided. */
type OnVerdict = (id: string, verdict: Verdict) => void;

/** The one route from a tool id to a result, for every front. */
export class CallRoute {
  private readonly checks = new WeakMap<HostTool, ArgumentCheck>();

  constructor(private readonly host: Host) {}

  async call(id: string, source: ArgumentSource, controls: CallControls = {}): Promise<CallToolResult> {
    const { host } = this;
    const record = openAuditRecord(host);
    let outcome = "ok";
    try {
      const result = await this.dispatch(id, source, controls, (decided, verdict) => record?.decide(decided, verdict));
      if (result.isError) outcome = "tool_error";
      const { places, config } = host.snapshot;
      return controls.forModel ? await limitOutput(result, config.settings.toolOutput, places) : result;
    } catch (error) {
      outcome = asHostError(error).code;
      throw error;
    } finally {
      record?.finish(outcome);
    }
  }

  private async dispatch(id: string, source: ArgumentSource, controls: CallControls, onVerdict: OnVerdict) {
    const { host } = this;
    let consented: string | undefined;
    const prepare = async (allowExpired?: boolean) => {
      const tool = await unlessAborted(this.callable(id, onVerdict, allowExpired), controls.signal);
      return { tool, args: this.checked(tool, typeof source === "function" ? await source(tool) : source, controls) };
    };
    const attempt = async ({ tool, args }: { tool: HostTool; args: JsonObject }) => {
      const { custom } = tool;
      const judge = async () => {
        const entry = custom ? undefined : host.snapshot.entry(tool.server);
        const verdict = await host.verdicts.forCall(tool, entry, args, entry && host.link(entry).launch, {
          isDelegated: controls.forModel,
        });
        onVerdict(tool.id, verdict);
        if (verdict.action === "deny") throw host.verdicts.refusal(tool.id, verdict);
        return verdict;
      };
      const verdict = await judge();
      if (verdict.action === "ask" && consented !== stringifyExact(args)) {
        const identity = () => custom?.identity ?? identityOf(host.snapshot.entry(tool.server));
        await enforce(host, verdict, { id: tool.id, arguments: args, identity }, controls);
        consented = stringifyExact(args);
        // The rules, or the files that the arguments name, may have changed while the user was thinking.
        await judge();
      }
      if (custom) return (await import("./custom-call.js")).callCustom(host, tool.id, custom, args, controls);
      return this.send(tool, args, controls);
    };

    // A call is refused only by a current list, since the tool may have changed.
    const call = await prepare().catch((error: unknown) => {
      if (error instanceof HostError && error.code === "invalid_arguments") return prepare(false);
      throw error;
    });
    return attempt(call).catch(async (error: unknown) => {
      if (!(error instanceof HostError && error.details.rpcCode === RPC_CODES.headerMismatch)) throw error;
      host.link(host.snapshot.entry(call.tool.server)).expireTools();
      return attempt(await prepare(false));
    });
  }

  private checked(tool: HostTool, given: JsonObject, { forModel, skipsValidation }: CallControls): JsonObject {
    if (isTooDeep(given)) {
      const limit = figure(LIMITS.messageDepth);
      throw new HostError("invalid_arguments", `The arguments are nested deeper than the limit of ${limit} levels.`);
    }
    const { inputSchema } = tool.definition;
    const args = withRequiredDefaults(forModel ? convertArguments(given, inputSchema) : given, inputSchema);
    if (skipsValidation) return args;
    const check = this.checks.get(tool) ?? argumentCheck(tool.id, tool.definition);
    this.checks.set(tool, check);
    check(args);
    return args;
  }

  /** The server judges the form of a value. When it refuses one, the caller is shown the signature. */
  private async send(tool: HostTool, args: JsonObject, controls: CallControls): Promise<CallToolResult> {
    const result = await this.host
      .use(tool.server, (connection) => connection.callTool(tool.definition, args, controls))
      .catch((error: unknown) => {
        if (!(error instanceof HostError) || error.details.rpcCode === undefined) throw error;
        if (error.details.rpcCode === RPC_CODES.invalidParams) throw error.with({ hint: expected(tool) });
        throw error.with({ hint: withheldVariableHint(error.message, this.host.launchOf(tool.server)) ?? error.hint });
      });
    const hint = controls.forModel && adviceOn(result, tool, this.host);
    return hint ? { ...result, content: [...result.content, textBlock(hint)] } : result;
  }

  private async callable(id: string, onVerdict: OnVerdict, allowExpired?: boolean): Promise<HostTool> {
    const { host } = this;
    // A denied call should not even start the server.
    const early = host.snapshot.policy.verdict({ id });
    const owners = early.action === "deny" ? host.entries().filter((entry) => couldBegin(entry.name, id)) : [];
    if (owners.some((entry) => !host.snapshot.isPending(entry))) {
      onVerdict(id, early);
      throw host.verdicts.refusal(id, early);
    }

    const tool = await host.find(id, { allowExpired });
    onVerdict(tool.id, tool.verdict);
    if (tool.verdict.action === "deny") throw host.verdicts.refusal(id, tool.verdict);
    if (tool.hold) {
      throw new HostError(
        "locked",
        `${id} is held: it ${tool.hold === "new" ? "is not in" : "differs from"} the lock file.`,
        {
          hint: "See the change with: mcp check. Accept it with: mcp lock",
        },
      );
    }
    return tool;
  }
}

/** Advice for a tool's own error: the signature if it refuses its arguments, or a variable that it was not given. */
export function adviceOn(result: CallToolResult, tool: HostTool, host: Host): string | undefined {
  if (!result.isError || tool.custom) return undefined;
  const text = textOf(result);
  // SDKs report invalid arguments as an ordinary tool error, so only its words can tell.
  if (REFUSES_ARGUMENTS.test(text.slice(0, 500))) return expected(tool);
  return withheldVariableHint(text, host.launchOf(tool.server));
}

function expected({ id, definition }: HostTool): string {
  return `Expected: ${signatureOf(id, definition)}`;
}
