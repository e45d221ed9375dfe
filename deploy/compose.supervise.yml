# A Java server that runs only while people play. Put server.jar, server.properties and the
# eula.txt that you have agreed to in deploy/server/, and then:
#
#     sudo chown -R 10001:10001 deploy/server
#     docker compose -f deploy/compose.supervise.yml up --build -d

services:
  minecraft:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: with-java
    command: [supervise, /data, --idle, "600", --, java, -Xmx4G, -jar, server.jar, nogui]
    ports: ["25565:25565/tcp", "25565:25565/udp"]
    volumes: ["./server:/data"]
    restart: unless-stopped
    # Docker's usual ten seconds would kill a server that is still saving its world.
    stop_grace_period: 10m
    # A server that sleeps counts as healthy, and the check does not wake it.
    healthcheck:
      test: [CMD, pingstone, check, --quiet, --edition, java, "127.0.0.1:25565"]
      interval: 30s
      timeout: 10s
      # One that is starting does not, so this allows a start five minutes.
      retries: 10
    # These make `docker attach` the server's console. Leave it with Ctrl-P and then Ctrl-Q, which
    # work only on a terminal. Ctrl-C stops the server, as it does anywhere.
    stdin_open: true
    tty: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
