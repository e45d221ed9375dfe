# The monitor and the look-up service. List your servers in lists/servers.txt, and then:
#
#     docker compose -f deploy/compose.yml up --build -d
#
# Both are published on the host's loopback only. Put a reverse proxy in front for TLS.

x-pingstone: &pingstone
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    nofile: 65536

services:
  monitor:
    <<: *pingstone
    command: [monitor, /lists/servers.txt]
    environment:
      PINGSTONE_DB: /data/pingstone.db
      PINGSTONE_TITLE: Server status
      # PINGSTONE_NOTIFY: discord://ID/TOKEN
    ports: ["127.0.0.1:8765:8765"]
    volumes:
      - history:/data
      # The folder is mounted and not the file, since most editors save by replacing a file.
      - ./lists:/lists:ro
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8765/health')"]
      interval: 30s
      timeout: 10s

  api:
    <<: *pingstone
    command: [api]
    environment:
      PINGSTONE_RATE_LIMIT: "120"
      # A proxy on the host arrives from the gateway of Docker's network.
      # PINGSTONE_TRUSTED_PROXY: 172.16.0.0/12
    ports: ["127.0.0.1:8766:8766"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8766/health')"]
      interval: 30s
      timeout: 10s

volumes:
  history:
