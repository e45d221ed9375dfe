# Two of itzg's servers behind one port, each running only while people play. On Linux: put your
# own names in deploy/servers/servers.toml, read Minecraft's EULA, and if you agree:
#
#     mkdir deploy/servers/survival deploy/servers/creative
#     sudo chown 10001 deploy/servers
#     export EULA=TRUE DOCKER_GID=$(stat -c %g /var/run/docker.sock)
#     docker compose -f deploy/compose.servers.yml up --build -d
#
# Docker's socket is root on the host. Whoever takes over pingstone, or can edit servers.toml, can
# start any container with any folder. Rootless Docker or Podman narrows that to one user.

x-game: &game
  image: itzg/minecraft-server
  # On the host's network, each player reaches the game from a loopback address of their own, so
  # that /ban-ip hits nobody else. SERVER_IP keeps everyone from going round pingstone.
  network_mode: host
  restart: "no"
  stop_grace_period: 6m

x-settings: &settings
  EULA: ${EULA:?set EULA=TRUE if you agree to it}
  SERVER_IP: 127.0.0.1
  ENABLE_RCON: "false"
  # The image kills a game that is still saving after this many seconds, by default 60.
  STOP_DURATION: "300"

services:
  pingstone:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: with-docker
    command: [supervise, --config, /data/servers.toml]
    network_mode: host
    volumes: ["./servers:/data", "/var/run/docker.sock:/var/run/docker.sock"]
    group_add: ["${DOCKER_GID:?set it to the group of /var/run/docker.sock}"]
    restart: unless-stopped
    stop_grace_period: 10m
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  survival:
    <<: *game
    container_name: survival
    environment: {<<: *settings, SERVER_PORT: "25571"}
    volumes: ["./servers/survival:/data"]

  creative:
    <<: *game
    container_name: creative
    environment: {<<: *settings, SERVER_PORT: "25572", MODE: creative}
    volumes: ["./servers/creative:/data"]
