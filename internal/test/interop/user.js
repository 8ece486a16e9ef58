// The conformance suite's "client under test": a user of "mcpherd run --url". It
// uses whatever the server offers, accepts each form with its defaults, and runs
// the login command when an error says so. It always speaks 2025-11-25 on stdio,
// so all of HTTP, OAuth and the modern revision is left to mcpherd.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const flags = ["--url", process.argv.at(-1)];
if (context.client_id) {
  process.env.CLIENT_SECRET = context.client_secret;
  flags.push("--oauth-client-id", context.client_id, "--oauth-client-secret-env", "CLIENT_SECRET");
}
switch (process.env.MCP_CONFORMANCE_SCENARIO) {
  case "auth/basic-cimd":
    flags.push("--oauth-client-metadata-url", "https://conformance-test.local/client-metadata.json");
    break;
  case "auth/client-credentials-basic":
    flags.push("--oauth-grant", "client_credentials");
}

const host = spawn("mcpherd", ["run", ...flags], { stdio: ["pipe", "pipe", "inherit"] });
const send = (message) => host.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");

const samples = { string: "text", number: 1, integer: 1, boolean: true };
const fill = (schema, names) =>
  Object.fromEntries(names.map((name) => [name, schema.properties[name].default ?? samples[schema.properties[name].type]]));

const waiting = new Map();
createInterface({ input: host.stdout }).on("line", (line) => {
  const message = JSON.parse(line);
  if (message.method === "elicitation/create") {
    const form = message.params.requestedSchema;
    send({ id: message.id, result: { action: "accept", content: fill(form, Object.keys(form.properties)) } });
  } else if (message.method === "roots/list") {
    send({ id: message.id, result: { roots: [] } });
  } else if (!message.method) {
    waiting.get(message.id)(message);
  }
});

async function login(command) {
  const child = spawn("sh", ["-c", `${command} --no-browser`], { stdio: ["ignore", "inherit", "pipe"] });
  const closed = once(child, "close");
  for await (const line of createInterface({ input: child.stderr })) {
    console.error(line);
    if (line.startsWith("  http")) await (await fetch(line.trim())).text();
  }
  if ((await closed)[0] !== 0) throw new Error("the login failed");
}

let loginsLeft = 3;

async function request(method, params) {
  const id = waiting.size + 1;
  const { result, error } = await new Promise((resolve) => {
    waiting.set(id, resolve);
    send({ id, method, params });
  });
  if (!error && !result.isError) return result;
  const complaint = error?.message ?? result.content[0].text;
  const command = complaint.match(/run `(mcpherd login [^`]+)`/)?.[1];
  if (!command || loginsLeft-- === 0) throw new Error(`${method}: ${complaint}`);
  await login(command);
  return request(method, params);
}

try {
  const { capabilities } = await request("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: { elicitation: {}, roots: {}, sampling: {} },
    clientInfo: { name: "user", version: "1.0.0" },
  });
  send({ method: "notifications/initialized" });

  const { tools } = capabilities.tools ? await request("tools/list") : { tools: [] };
  const calls = tools.map(({ name, inputSchema }) => ({ name, arguments: fill(inputSchema, inputSchema.required ?? []) }));
  // That scenario's server lists a tool, but cannot run it.
  if (process.env.MCP_CONFORMANCE_SCENARIO !== "json-schema-ref-no-deref") {
    for (const call of context.toolCalls ?? calls) await request("tools/call", call);
  }
  if (process.env.MCP_CONFORMANCE_SCENARIO === "http-standard-headers") {
    for (const { uri } of (await request("resources/list")).resources) await request("resources/read", { uri });
    for (const { name } of (await request("prompts/list")).prompts) await request("prompts/get", { name });
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
host.stdin.end();
