// oidc-provider on loopback, with its own login and consent pages. It issues
// tokens for the MCP server whose URL is the argument, and prints its address.
import { once } from "node:events";
import { createServer } from "node:http";
import Provider, { errors } from "oidc-provider";

const resource = process.argv[2];
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

console.info = console.error; // Its notices are no JSON-RPC.
const provider = new Provider(issuer, {
  clients: [
    { client_id: "mcp-server", client_secret: "introspects", grant_types: [], response_types: [], redirect_uris: [] },
    { client_id: "robot", client_secret: "a b+c:d", grant_types: ["client_credentials"], response_types: [], redirect_uris: [] },
  ],
  rotateRefreshToken: true,
  features: {
    clientCredentials: { enabled: true },
    deviceFlow: { enabled: true },
    introspection: { enabled: true, allowedPolicy: () => true },
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo(_, indicator) {
        if (indicator !== resource) throw new errors.InvalidTarget();
        return { scope: "notes", audience: resource, accessTokenFormat: "opaque" };
      },
    },
  },
});
server.on("request", provider.callback());

console.log(JSON.stringify({ jsonrpc: "2.0", method: "listening", params: { issuer } }));
process.stdin.on("end", () => process.exit()).resume();
