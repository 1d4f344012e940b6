import fc from "fast-check";
import { expect, test } from "vitest";
import { asAbortSignal, Cancellation } from "../../src/base/signal.js";

/** Each listener, when it is called, removes the one that `removes` names. */
function heard(signal, abort, steps, removes) {
  const calls = [];
  const added = new Set();
  const remove = (at) => added.delete(at) && signal.removeEventListener("abort", listeners[at]);
  const listeners = removes.map((other, at) => () => calls.push(at) && remove(other));
  for (const [step, at] of steps) {
    if (step === "abort") abort(at);
    else if (step === "remove") remove(at);
    else if (!added.has(at)) signal.addEventListener("abort", listeners[added.add(at) && at]);
  }
  return { calls, aborted: signal.aborted, reason: signal.reason };
}

test("a cancellation calls the listeners that Node's own signal would, in the same order", () => {
  const place = fc.nat(4);
  const steps = fc.array(fc.tuple(fc.constantFrom("add", "add", "add", "remove", "abort"), place), { minLength: 6 });
  const agrees = fc.property(steps, fc.array(place, { minLength: 5, maxLength: 5 }), (steps, removes) => {
    const [ours, theirs] = [new Cancellation(), new AbortController()];
    const converted = asAbortSignal(ours);
    const expected = heard(theirs.signal, (why) => theirs.abort(why), steps, removes);
    expect(heard(ours, (why) => ours.abort(why), steps, removes)).toEqual(expected);
    expect([converted.aborted, converted.reason]).toEqual([expected.aborted, expected.reason]);
  });
  fc.assert(agrees, { seed: 1, numRuns: 300 });
});
