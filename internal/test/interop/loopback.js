// Preloaded into server-everything, which would listen on every interface at a
// fixed port. This puts it on a free loopback port instead, and prints that.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    print(JSON.stringify({ jsonrpc: "2.0", method: "listening", params: this.address() }));
  });
};

// Stdout is for the test to read, so the server's own chatter goes to stderr.
const print = console.log;
console.log = console.error;

// The test ends it as it would a stdio server.
process.stdin.on("end", () => process.exit()).resume();
