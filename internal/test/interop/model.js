// A model on loopback, for Claude Code, Codex and Gemini CLI: model.js COMMAND...
//
// It runs the client against itself. If it is offered a tool whose name ends in
// $MODEL_TOOL, or else "info", it calls that once; and once more after the end of the
// process whose id is in the file $MODEL_AGAIN_AFTER. The last line printed is JSON:
// the names of the tools that it was offered, and the results that it was sent.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const { MODEL_TOOL: wanted = "info", MODEL_AGAIN_AFTER: pidFile } = process.env;
const offered = new Set();
const results = new Map();

// decide notes a request, and returns the tool to call, if any.
function decide(tools, answers) {
  tools.forEach((tool) => offered.add((tool.namespace ?? "") + tool.name));
  answers.forEach((answer, n) => results.set(n, JSON.stringify(answer)));
  return answers.length > (pidFile ? 1 : 0) ? undefined : tools.find((tool) => tool.name.endsWith(wanted));
}

async function awaitServersEnd() {
  const pid = readFileSync(pidFile, "utf8").trim();
  while (existsSync(`/proc/${pid}`)) {
    await sleep(20);
  }
}

function* anthropic({ tools = [], messages, model }) {
  const tool = decide(tools, messages.flatMap((m) => m.content).filter((part) => part.type === "tool_result"));
  const usage = { input_tokens: 1, output_tokens: 1 };
  yield { type: "message_start", message: { id: `msg_${results.size}`, type: "message", role: "assistant", model, content: [], usage } };
  yield { type: "content_block_start", index: 0, content_block: tool ? { type: "tool_use", id: `toolu_${results.size}`, name: tool.name, input: {} } : { type: "text", text: "" } };
  yield { type: "content_block_delta", index: 0, delta: tool ? { type: "input_json_delta", partial_json: "{}" } : { type: "text_delta", text: "Done." } };
  yield { type: "content_block_stop", index: 0 };
  yield { type: "message_delta", delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage };
  yield { type: "message_stop" };
}

function* openAI({ tools = [], input }) {
  const named = tools.flatMap((t) => t.tools?.map((inner) => ({ name: inner.name, namespace: t.name })) ?? (t.name ? [t] : []));
  const tool = decide(named, input.filter((item) => item.type === "function_call_output"));
  const item = tool
    ? { type: "function_call", call_id: `call_${results.size}`, name: tool.name, namespace: tool.namespace, arguments: "{}" }
    : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
  yield { type: "response.created", response: { id: "resp_1" } };
  yield { type: "response.output_item.done", item };
  yield { type: "response.completed", response: { id: "resp_1" } };
}

function* gemini({ tools = [], contents }) {
  const tool = decide(tools.flatMap((t) => t.functionDeclarations ?? []), contents.flatMap((c) => c.parts).filter((part) => part.functionResponse));
  const part = tool ? { functionCall: { name: tool.name, args: {} } } : { text: "Done." };
  yield { candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] };
}

const server = createServer(async (request, response) => {
  const body = await text(request);
  const route = request.url.split("?")[0].split(/[/:]/).at(-1);
  const answer = { messages: anthropic, responses: openAI, streamGenerateContent: gemini }[route];
  if (!answer || request.method !== "POST") {
    return response.writeHead(404).end("{}");
  }
  const events = [...answer(JSON.parse(body))];
  if (pidFile && results.size === 1) {
    await awaitServersEnd();
  }
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
});
await once(server.listen(0, "127.0.0.1"), "listening");

const url = `http://127.0.0.1:${server.address().port}`;
const [command, ...args] = process.argv.slice(2).map((word) => word.replace("MODEL_URL", url));
const env = {
  ...process.env,
  ANTHROPIC_BASE_URL: url,
  ANTHROPIC_API_KEY: "none",
  // Otherwise Claude Code offers a search for tools, and does not wait for its servers.
  ENABLE_TOOL_SEARCH: "false",
  MCP_CONNECTION_NONBLOCKING: "false",
  GOOGLE_GEMINI_BASE_URL: url,
  GEMINI_API_KEY: "none",
};
const [status] = await once(spawn(command, args, { env, stdio: ["ignore", process.stderr, process.stderr] }), "exit");
console.log(JSON.stringify({ offered: [...offered], results: [...results.values()] }));
process.exit(status ?? 1);
