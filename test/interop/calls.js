// What every front is asked to do with the shop server, which each SDK implements.

/** An integer that a double cannot hold. */
export const ID = 1234567890123456789n;
export const QUESTION = "Who is there?";
/** Plain `mcp serve` says which server asks. */
export const NAMED_QUESTION = `[shop] ${QUESTION}`;
export const ADA = { action: "accept", content: { name: "Ada" } };
export const STEPS = [1, 2, 3].map((step) => ({ progress: step, total: 3, message: `step ${step}` }));

const items = [
  { sku: "007", count: 2 },
  { sku: "b", count: 3 },
];
const order = { to: { city: "Tromsø", zip: "9008" }, items };
const call = (title, tool, args, text) => ({ title, tool: `shop_${tool}`, args, text });

export const GREETING = call("a required argument", "greet", { name: "Ada" }, "Hello, Ada");
const CALLS = [
  GREETING,
  call("an optional argument", "greet", { name: "Ada", title: "Dr" }, "Hello, Dr Ada"),
  call("nested objects and a list", "ship", { order }, "5 to Tromsø, billed to Tromsø"),
  call("an optional object", "ship", { order, bill: { city: "Oslo" } }, "5 to Tromsø, billed to Oslo"),
  call("the word of a union", "resize", { width: "auto" }, "automatic"),
  call("the number of a union", "resize", { width: 7 }, "7 pixels"),
  call("a tagged union", "area", { shape: { kind: "rectangle", width: 2, height: 3 } }, "area 6"),
];

export const callsFor = (offers) => (offers.includes("shop") ? CALLS : offers.includes("greeting") ? [GREETING] : []);
export const textResult = (text) => ({ content: [{ type: "text", text }] });
