import type { JsonObject } from "../base/json.js";
import { advise } from "./advise.js";
import { checkArguments } from "./arguments.js";
import { auditAttempt, auditOutcome } from "./audit.js";
import { authorize } from "./authorize.js";
import { limit, readPage } from "./limit.js";
import type { HostRequest, Next, Services, Step, TrackedRequest } from "./request.js";
import { resolve } from "./resolve.js";
import { send } from "./send.js";

/** Every request, of every method and from every front, takes these steps between `resolve` and `send`. */
export const STEPS: Step[] = [checkArguments, authorize, auditAttempt, advise, limit];

export function pipeline(services: Services, steps = STEPS): (request: HostRequest) => Promise<JsonObject> {
  const routed = steps.reduceRight<Next>(
    (next, step) => (request) => step(request, next, services),
    (request) => send(request, services),
  );
  const toServer: Next<TrackedRequest> = (request) => resolve(request, routed, services);
  const answer: Next<TrackedRequest> = (request) => readPage(request, toServer, services);
  return (request) => auditOutcome({ ...request, history: {} }, answer, services);
}
