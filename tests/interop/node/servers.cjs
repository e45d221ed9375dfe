// servers.cjs java|bedrock|query PORT: another project's server on loopback. Prints a line once up.
const [kind, port, version] = [process.argv[2], Number(process.argv[3]), process.argv[4]];
const host = "127.0.0.1";
const ready = () => console.log("ready");

const servers = {
  java() {
    const options = { host, port, "online-mode": false, version: "1.21.4", motd: "Node é", maxPlayers: 7 };
    require("minecraft-protocol").createServer(options).on("listening", ready);
  },

  async bedrock() {
    const { Server } = require("bedrock-protocol/src/server");
    const motd = { motd: "Node §gBedrock", levelName: "Valley" };
    await new Server({ host, port, offline: true, raknetBackend: "jsp-raknet", maxPlayers: 7, motd }).listen();
    ready();
  },

  async query() {
    const craftping = await import("craftping");
    const socket = require("dgram").createSocket("udp4");
    const token = -123456;
    socket.on("message", (data, sender) => {
      const Request = { 7: "HandshakeRequest", 11: "BasicStatRequest", 15: "FullStatRequest" }[data.length];
      const request = new craftping[Request]().read(data);
      const reply = new craftping[Request.replace("Request", "Response")]().setSessionId(request.getSessionId());
      if (data.length === 7) reply.setChallengeToken(token);
      else if ((request.getChallengeToken() | 0) !== token) return;
      else {
        Object.assign(reply, { hostname: "§aCafé", gametype: "SMP", map: "valley", numplayers: 1, maxplayers: 7 });
        Object.assign(reply, { hostport: 25565, hostip: host, version, game_id: "MINECRAFT" });
        Object.assign(reply, { plugins: "Paper on 1.21: Lanterns 2.4", players: ["player_one"] });
      }
      socket.send(reply.write(), sender.port, sender.address);
    });
    socket.bind(port, host, ready);
  },
};

servers[kind]();
