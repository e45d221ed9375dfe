// clients.cjs NAME PORT: asks with another project's client, and prints [MOTD, online, max].
const [name, port] = [process.argv[2], Number(process.argv[3])];
const host = "127.0.0.1";
const signal = AbortSignal.timeout(10000);

const craftpingJava = async (method) => new (await import("craftping")).JavaPingClient()[method](host, port, { signal });
const craftpingLegacy = (method) => craftpingJava(method).then((r) => [r.getMotd(), r.getPlayerCount(), r.getMaxPlayers()]);
const craftpingQuery = async (method) => {
  const r = await new (await import("craftping")).QueryClient()[method](host, port, signal);
  return [r.hostname, r.numplayers, r.maxplayers];
};
const util = async (method) => {
  const r = await require("minecraft-server-util")[method](host, port, { enableSRV: false });
  return [r.motd.clean ?? r.motd, r.players.online, r.players.max];
};
const gamedig = async (type) => {
  const r = await require("gamedig").GameDig.query({ type, host, port, givenPortOnly: true });
  return [r.name || r.raw.description.text, r.numplayers, r.maxplayers];
};

const clients = {
  "craftping status": () => craftpingJava("ping").then((r) => [r.description.text, r.players.online, r.players.max]),
  "craftping 1.6": () => craftpingLegacy("pingLegacyPost14"),
  "craftping beta": () => craftpingLegacy("pingLegacyPre14"),
  "craftping basic": () => craftpingQuery("queryBasic"),
  "craftping full": () => craftpingQuery("queryFull"),
  "minecraft-server-util status": () => util("status"),
  "minecraft-server-util legacy": () => util("statusLegacy"),
  "minecraft-server-util basic": () => util("queryBasic"),
  "minecraft-server-util full": () => util("queryFull"),
  "gamedig status": () => gamedig("protocol-minecraftvanilla"),
  "gamedig full": () => gamedig("protocol-gamespy3"),
  "minecraft-protocol status": async () => {
    const r = await require("minecraft-protocol").ping({ host, port, version: "1.21.4" });
    return [r.description.text, r.players.online, r.players.max];
  },
  "minecraft-protocol join": () =>
    new Promise((resolve, reject) => {
      const options = { host, port, auth: "offline", username: "player_one", version: "1.21.4" };
      require("minecraft-protocol").createClient(options).on("error", reject).on("disconnect", (packet) => resolve(JSON.parse(packet.reason)));
    }),
  "bedrock-protocol ping": async () => {
    const { RakClient } = require("bedrock-protocol/src/rak")("jsp-raknet");
    const { ServerAdvertisement } = require("bedrock-protocol/src/server/advertisement");
    const pong = await new RakClient({ host, port, useWorkers: false }).ping(30000);
    const r = new ServerAdvertisement().fromString(pong);
    return [r.motd, r.playersOnline, r.playersMax];
  },
  "bedrock-protocol join": () =>
    new Promise((resolve) => {
      const { Client } = require("bedrock-protocol/src/client");
      const options = { host, port, offline: true, username: "player_one", conLog: null };
      const client = new Client({ ...options, raknetBackend: "jsp-raknet", useRaknetWorkers: false, delayedInit: true });
      client.on("connect_allowed", () => client.connect()).on("close", () => resolve("turned away"));
      client.init();
    }),
};

clients[name]().then((result) => {
  console.log(JSON.stringify(result));
  process.exit(0);
});
