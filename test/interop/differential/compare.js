import { DIFFERENCES } from "./differences.js";

/** These belong to no request, so the step in which one arrives is chance. */
const UNBIDDEN = /^notifications\/(message|tasks\/status|\w+\/list_changed)$/;
const TIME = /\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)|\d+:\d\d:\d\d\s[AP]M/g;
const RANDOM_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
const RANDOM_KEY = /^[\w-]{43}:[\da-f]{16}$/;

/** Hides what differs between two direct tours as well: times, and random ids, which are numbered as they appear. */
function steady(seen) {
  const ids = new Map();
  const numbered = (id) => ids.get(id) ?? ids.set(id, `id ${ids.size + 1}`).get(id);
  const visit = (value, key) => {
    if (typeof value === "string")
      return key === "taskId" || (key === "elicitationId" && RANDOM_ID.test(value))
        ? numbered(value)
        : value.replace(TIME, "time");
    if (Array.isArray(value)) return value.map((item) => visit(item));
    if (typeof value !== "object" || value === null) return value;
    const members = Object.keys(value).sort();
    return Object.fromEntries(members.map((name) => [RANDOM_KEY.test(name) ? "key" : name, visit(value[name], name)]));
  };
  return Object.fromEntries(Object.entries(seen).map(([title, step]) => [title, visit(step)]));
}

/** The messages by step, and once each those that belong to none. */
function byStep(seen) {
  const isUnbidden = ({ method = "" }) => UNBIDDEN.test(method);
  const steps = Object.entries(seen).map(([title, { messages }]) => [
    title,
    messages.filter((one) => !isUnbidden(one)),
  ]);
  const unbidden = Object.values(seen).flatMap(({ messages }) => messages.filter(isUnbidden));
  return {
    ...Object.fromEntries(steps),
    "between requests": [...new Set(unbidden.map((one) => JSON.stringify(one)))].sort(),
  };
}

/** What was seen through the gateway, and what should have been. */
export function compare(direct, ours, context) {
  const [directTour, ourTour] = [steady(direct), steady(ours)];
  for (const allow of Object.values(DIFFERENCES)) {
    for (const title of Object.keys(directTour))
      allow({ title, direct: directTour[title], ours: ourTour[title] }, { ...context, directTour });
  }
  return { seen: byStep(ourTour), expected: byStep(directTour) };
}
