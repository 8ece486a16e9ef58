// The TypeScript SDK's client, by remote control. Each JSON-RPC request on stdin
// is made through the SDK, with all its validation, and the outcome is printed.
// The first must be "connect", with the client's root and a command, or a URL and token.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";

const print = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

const client = new Client(
  { name: "interop", version: "1.0.0" },
  { capabilities: { roots: { listChanged: true }, sampling: {}, elicitation: { form: {} } } },
);
client.onerror = (error) => print({ method: "complaint", params: { message: error.message } });
client.fallbackNotificationHandler = async (notification) => print(notification);
client.setRequestHandler(CreateMessageRequestSchema, ({ params }) => ({
  role: "assistant",
  model: "interop",
  content: { type: "text", text: `sampled: ${params.messages[0].content.text}` },
}));
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "elicited-name" } }));

async function connect({ command: [command, ...args] = [], cwd, url, token, root }) {
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
  const transport = url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } })
    : new StdioClientTransport({ command, args, cwd, env: process.env });
  await client.connect(transport);
  // The SDK handles a result at once but a notification a tick later, so it would
  // complain of progress that merely arrived in the same read as the result.
  const deliver = transport.onmessage;
  transport.onmessage = (message) => setImmediate(deliver, message);
  return { pid: transport.pid, serverInfo: client.getServerVersion() };
}

const methods = {
  connect,
  "tools/list": (params, options) => client.listTools(params, options),
  "tools/call": (params, options) => client.callTool(params, undefined, options),
  "prompts/list": (params, options) => client.listPrompts(params, options),
  "prompts/get": (params, options) => client.getPrompt(params, options),
  "resources/list": (params, options) => client.listResources(params, options),
  "resources/templates/list": (params, options) => client.listResourceTemplates(params, options),
  "resources/read": (params, options) => client.readResource(params, options),
  "completion/complete": (params, options) => client.complete(params, options),
};

const calls = new Map();

async function perform({ id, method, params }) {
  const call = new AbortController();
  calls.set(id, call);
  const options = { signal: call.signal };
  if (params?._meta?.progressToken) {
    options.onprogress = (progress) => print({ method: "notifications/progress", params: progress });
  }
  try {
    print({ id, result: await methods[method](params, options) });
  } catch (error) {
    print({ id, error: { code: error.code ?? -32603, message: error.message } });
  } finally {
    calls.delete(id);
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  if (message.method === "notifications/cancelled") {
    calls.get(message.params.requestId)?.abort();
  } else {
    perform(message);
  }
}
await client.close();
