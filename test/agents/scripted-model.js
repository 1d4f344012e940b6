import { json } from "node:stream/consumers";

/**
 * A request handler that speaks one of model-apis.js. `next(results)` gets the tool results so far, and gives
 * `{call, args}` or `{say}`. `turns` records the tools and results of each request that offered tools.
 */
export function scriptedModel(api, next) {
  const turns = [];
  async function handler(request, response) {
    if (request.method !== "POST" || !api.path.test(request.url.split("?")[0])) return response.writeHead(404).end();
    const body = await json(request);
    const turn = { tools: api.tools(body), results: api.results(body) };
    if (turn.tools.length > 0) turns.push(turn);
    const step = turn.tools.length > 0 ? next(turn.results) : { say: "A title" };
    const { type, text } = api.reply(step, `call_${turn.results.length}`, body);
    response.writeHead(200, { "content-type": type }).end(text);
  }
  return { handler, turns };
}
