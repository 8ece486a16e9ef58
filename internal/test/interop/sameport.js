// Preloaded before loopback.js, so that a restarted server gets its old port.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function (_, ...rest) {
  return listen.call(this, Number(process.env.PORT), ...rest);
};
