// As much of four model APIs as an agent needs. `tools` and `results` read a request, and `reply` writes one step.
const sse = (events) => ({
  type: "text/event-stream",
  text: events
    .map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`)
    .join(""),
});
const textOf = (content) => (Array.isArray(content) ? content.map(({ text }) => text).join("\n") : content);

export const chatCompletions = {
  path: /\/chat\/completions$/,
  tools: ({ tools = [] }) => tools.map((tool) => tool.function),
  results: ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ content }) => content),
  reply({ call, args, say }, id, { model, stream }) {
    const toolCall = { index: 0, id, type: "function", function: { name: call, arguments: JSON.stringify(args) } };
    const message = { role: "assistant", ...(call ? { tool_calls: [toolCall] } : { content: say }) };
    const choice = { index: 0, finish_reason: call ? "tool_calls" : "stop", [stream ? "delta" : "message"]: message };
    const reply = { id, created: 1, model, usage: { prompt_tokens: 1, completion_tokens: 1 }, choices: [choice] };
    const text = JSON.stringify(reply);
    return stream
      ? { type: "text/event-stream", text: `data: ${text}\n\ndata: [DONE]\n\n` }
      : { type: "application/json", text };
  },
};

export const anthropicMessages = {
  path: /\/v1\/messages$/,
  tools: ({ tools = [] }) => tools,
  results: ({ messages }) =>
    messages
      .flatMap(({ content }) => content)
      .filter(({ type }) => type === "tool_result")
      .map(({ content }) => textOf(content)),
  reply({ call, args, say }, id, { model }) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [block, delta] = call
      ? [
          { type: "tool_use", id, name: call, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(args) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: say },
        ];
    return sse([
      {
        type: "message_start",
        message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
      },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ]);
  },
};

/** A tool in a namespace is named NAMESPACE.TOOL here. */
export const openAiResponses = {
  path: /\/responses$/,
  tools: ({ tools = [] }) =>
    tools.flatMap(({ tools: members, ...outer }) =>
      members ? members.map((tool) => ({ ...tool, name: `${outer.name}.${tool.name}`, namespace: outer })) : outer,
    ),
  results: ({ input }) =>
    input.filter(({ type }) => type === "function_call_output").map(({ output }) => textOf(output)),
  reply({ call, args, say }, id) {
    const [name, namespace] = call?.split(".").reverse() ?? [];
    const item = call
      ? { type: "function_call", call_id: id, namespace, name, arguments: JSON.stringify(args) }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: say }] };
    return sse([
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id } },
    ]);
  },
};

export const geminiContent = {
  path: /:streamGenerateContent$/,
  tools: ({ tools = [] }) => tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations),
  results: ({ contents }) =>
    contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ functionResponse }) => functionResponse?.response ?? [])
      .map(({ output, error }) => output ?? error),
  reply({ call, args, say }, id) {
    const part = call ? { functionCall: { id, name: call, args } } : { text: say };
    return sse([{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }]);
  },
};
