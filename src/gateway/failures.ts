import type { CallToolResult } from "@modelcontextprotocol/client";
import { asHostError, HostError, messageWithServer } from "../base/errors.js";
import { RpcError, StatusError } from "../connect/failures.js";
import type { Redactor } from "../output/redact.js";
import type { RpcErrorObject } from "../protocol/codec.js";
import { RPC_CODES } from "../protocol/revisions.js";

const CALLERS_MISTAKES = ["unknown_name", "invalid_arguments"];

export function describeFailure(error: HostError): string {
  return `${messageWithServer(error)}${error.hint ? `\n${error.hint}` : ""}`;
}

/** Its servers die as a gateway stops, which is no fault of theirs. */
export function stopped(): HostError {
  return new HostError("outcome_unknown", "The gateway was stopped during the call.", {
    hint: "Check whether it took effect before you repeat it.",
  });
}

/** The JSON-RPC error behind a failure, if its server sent one. */
export function serversOwnError(thrown: unknown): RpcErrorObject | undefined {
  if (!(thrown instanceof HostError) || thrown.details.rpcCode === undefined) return undefined;
  const { cause } = thrown;
  return cause instanceof RpcError ? cause : cause instanceof StatusError ? cause.rpcError : undefined;
}

/** A server's own error keeps its number and data. With `isVerbatim`, it keeps its words too. */
export function errorFor(thrown: unknown, redactor: Redactor, isVerbatim: boolean): RpcErrorObject {
  if (thrown instanceof RpcError) return { code: thrown.code, message: thrown.message, data: thrown.data };
  const error = asHostError(thrown);
  const own = serversOwnError(error);
  const usual = CALLERS_MISTAKES.includes(error.code) ? RPC_CODES.invalidParams : RPC_CODES.internalError;
  return {
    code: error.details.rpcCode ?? usual,
    message: own && isVerbatim ? redactor.knownOnly(own.message) : redactor.text(describeFailure(error)),
    data: redactor.data(own?.data),
  };
}

/** A model sees a tool error, and can act on it. Only what the client's own code handles is thrown. */
export function asToolError(thrown: unknown, redactor: Redactor, isModern: boolean): CallToolResult {
  const error = asHostError(thrown);
  const { missingCapability, headerMismatch, urlElicitationRequired } = RPC_CODES;
  const isOurMismatch = error.details.rpcCode === headerMismatch && !serversOwnError(error);
  if (isOurMismatch || error.details.rpcCode === (isModern ? missingCapability : urlElicitationRequired)) throw error;
  return { content: [{ type: "text", text: redactor.text(describeFailure(error)) }], isError: true };
}
