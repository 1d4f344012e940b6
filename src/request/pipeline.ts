import type { JsonObject } from "../base/json.js";
import { advise } from "./advise.js";
import { checkArguments } from "./arguments.js";
import { auditAttempt, auditOutcome } from "./audit.js";
import { authorize } from "./authorize.js";
import { limit } from "./limit.js";
import type { HostRequest, Next, Services, Step } from "./request.js";
import { resolve } from "./resolve.js";
import { send } from "./send.js";

/** Every request, of every method and from every front, takes these steps between `resolve` and `send`. */
export const STEPS: Step[] = [checkArguments, authorize, auditAttempt, advise, limit];

export function pipeline(services: Services, steps = STEPS): (request: HostRequest) => Promise<JsonObject> {
  const routed = steps.reduceRight<Next>(
    (next, step) => (request) => step(request, next, services),
    (request) => send(request, services),
  );
  return (request) =>
    auditOutcome({ ...request, history: {} }, (tracked) => resolve(tracked, routed, services), services);
}
