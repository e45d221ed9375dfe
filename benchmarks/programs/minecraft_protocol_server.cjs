// minecraft_protocol_server.cjs PORT STATUS_JSON
const [port, path] = process.argv.slice(2);
const status = JSON.parse(require("fs").readFileSync(path, "utf8"));

require("minecraft-protocol").createServer({
  host: "127.0.0.1",
  port: Number(port),
  "online-mode": false,
  version: "1.21.4",
  beforePing: () => status,
});
