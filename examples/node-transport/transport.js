// An mcpherd transport that runs a server as a child process, on Linux or macOS.
// It shares nothing with mcpherd but transport.proto; docs/transports.md has the rest.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const CHUNK = 1 << 20;
const NEWLINE = 0x0a;
const TAIL = 512;
const MILLISECOND = 1e6; // A duration comes as nanoseconds.

const schema = {
  fields: [
    { name: "command", type: "command", required: true, description: "the program to run" },
    { name: "args", type: "list", description: "its arguments" },
    { name: "env", type: "map", secret: true, description: "variables to set, which stay out of the log" },
    { name: "pause", type: "duration", description: "the time between the end of its stdin and the stop signal" },
    { name: "stop_signal", type: "choice", choices: ["SIGTERM", "SIGINT", "SIGHUP"], description: "what asks it to stop" },
  ],
  checksSettings: true,
};

// The host has checked the types. What is not known yet is absent, and is checked before the start.
function checkSettings({ request }, reply) {
  const { pause } = JSON.parse(request.settings);
  const problems = [];
  if (pause > 2000 * MILLISECOND) problems.push({ field: "pause", message: "must be at most 2s, as the host waits little longer" });
  reply(null, { problems });
}

// A plugin serves one connection, so it has at most one server.
let server;
let settings;
let stopGraceMs = 0;

function connect(stream) {
  stream.on("error", () => {}); // The host is gone, which the lifeline also says.
  stream.on("data", ({ open, message }) => {
    if (open) {
      try {
        start(open, stream);
      } catch (error) {
        stream.write(closed(error.message));
      }
    } else if (message) {
      server.stdin.write(message.data);
      if (!message.more) server.stdin.write("\n");
    }
  });
}

function closed(message) {
  return { closed: { cause: { message } } };
}

function start(open, stream) {
  settings = JSON.parse(open.settings);
  const env = Object.fromEntries(open.env.map((entry) => entry.toString().split(/=(.*)/s, 2)));
  stopGraceMs = open.stopGraceMs;
  // Detached, the server leads a process group, which one signal ends.
  server = spawn(settings.command, settings.args ?? [], { cwd: open.dir.toString(), env: { ...env, ...settings.env }, detached: true });
  server.on("error", (error) => stream.write(closed(error.message)));
  server.on("spawn", () => stream.write({ opened: { pids: [server.pid] } }));
  server.on("exit", async (status, signal) => {
    await sleep(100); // for its last output; a child may keep the pipe from ending
    stream.write(closed(`the server exited with ${signal ?? `status ${status}`}`));
  });
  server.stdin.on("error", () => {}); // The exit is reported instead.
  server.stderr.on("data", (text) => stream.write({ log: { text } }));
  relay(server.stdout, stream, open.maxMessageSize);
}

// relay passes each line on as it comes, in chunks. It never holds a whole message.
function relay(stdout, stream, limit) {
  let size = 0;
  let tail = Buffer.alloc(0); // the end of what is over the limit
  stdout.on("data", (bytes) => {
    while (bytes.length > 0) {
      const newline = bytes.subarray(0, CHUNK).indexOf(NEWLINE);
      const more = newline < 0;
      const data = bytes.subarray(0, more ? CHUNK : newline);
      bytes = bytes.subarray(data.length + (more ? 0 : 1));
      const room = Math.max(0, limit - size);
      size += data.length;
      if (size > limit) {
        // The host looks in the message's head and tail for the id of the call to fail.
        if (room > 0) stream.write({ message: { data: data.subarray(0, room), more: true } });
        tail = Buffer.concat([tail, data.subarray(room)]).subarray(-TAIL);
        const failure = { kind: "TOO_LARGE", message: `a message is over the limit of ${limit} bytes` };
        if (!more) stream.write({ message: { data: tail, failure } });
      } else if (size > 0) {
        stream.write({ message: { data, more } });
      }
      if (!more) {
        size = 0;
        tail = Buffer.alloc(0);
      }
    }
    if (stream.writableNeedDrain) {
      stdout.pause();
      stream.once("drain", () => stdout.resume());
    }
  });
}

// signalServer reports whether anything was left in the server's group.
function signalServer(signal) {
  try {
    return process.kill(-server.pid, signal);
  } catch {
    return false;
  }
}

async function stop() {
  if (server?.pid) {
    server.stdin.end();
    if (settings.pause) await sleep(settings.pause / MILLISECOND);
    const deadline = performance.now() + stopGraceMs;
    let alive = signalServer(settings.stop_signal ?? "SIGTERM");
    for (; alive && performance.now() < deadline; alive = signalServer(0)) await sleep(20);
    if (alive) signalServer("SIGKILL");
  }
  process.exit(0);
}

if (process.env.MCPHERD_PLUGIN !== "transport" || process.platform === "win32") {
  console.error("This program is a transport plugin for mcpherd on Linux or macOS. Name it in a plugin block.");
  process.exit(1);
}

process.stdin.on("end", stop).on("error", stop).resume();
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, stop);
for (const output of [process.stdout, process.stderr]) output.on("error", () => {});

const proto = fileURLToPath(new URL("../../plugin/proto/transport.proto", import.meta.url));
const definitions = protoLoader.loadSync(proto, { longs: Number, defaults: true });
const rpc = new grpc.Server();
rpc.addService(definitions["mcpherd.transport.v1.Transport"], { getSchema: (_, reply) => reply(null, schema), checkSettings, connect });

const socket = join(process.env.PLUGIN_UNIX_SOCKET_DIR, "plugin.sock");
rpc.bindAsync(`unix:${socket}`, grpc.ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
  console.log(`1|1|unix|${socket}|grpc`);
});
