// craftping_list.cjs FILE: a status and a ping for each row, 200 at a time.
const fs = require("fs");
const { pathToFileURL } = require("url");

const plain = (part) => (typeof part === "string" ? part : part.text + (part.extra ?? []).map(plain).join(""));

import(pathToFileURL(require.resolve("craftping"))).then(async (craftping) => {
  const rows = fs.readFileSync(process.argv[2], "utf8").trim().split("\n").entries();
  const lines = [];
  const flush = () => fs.writeSync(1, lines.splice(0).join(""));

  const worker = async () => {
    for (const [index, address] of rows) {
      const [ip, port] = address.split(":");
      const connection = new craftping.JavaPing(ip, Number(port), AbortSignal.timeout(5000));
      await connection.connect();
      const started = performance.now();
      const response = await connection.ping({ protocolVersion: 776 });
      const { description, version, players, enforcesSecureChat } = response.getStatus();
      const latency = performance.now() - started;
      await connection.close();
      const report = {
        address, name: null, line: index + 1, online: true, edition: "java", via: "status", ip, port: Number(port),
        latency_ms: latency, motd: plain(description), version: version.name, protocol: version.protocol,
        players_online: players.online, players_max: players.max,
        players: players.sample.map(({ name, id }) => ({ name, id })),
        players_complete: players.sample.length === players.online, enforces_secure_chat: enforcesSecureChat ?? false,
        mods: null, mods_truncated: null, plugins: null, software: null, map: null, game_type: null, game_id: null,
        host_ip: null, host_port: null, warnings: [], error: null,
      };
      if (lines.push(JSON.stringify(report) + "\n") >= 64) flush();
    }
  };
  await Promise.all(Array.from({ length: 200 }, worker));
  flush();
});
