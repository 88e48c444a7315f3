# Set POSTGRES_PASSWORD and MESHDEX_WRITE_KEYS, each to `openssl rand -hex 24`, say. Then:
#   docker compose -f deploy/compose.yaml up --build
name: meshdex

x-meshdex: &meshdex
  image: meshdex:0.3.0.dev0
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 60s
  volumes:
    - files:/data/files
    - cache:/cache
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

x-settings: &settings
  MESHDEX_DB: postgresql://meshdex@postgres:5432/meshdex
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
  MESHDEX_BROKER: redis://redis:6379/0
  MESHDEX_STORE: /data/files

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    # Two servers with 64 calls each, and a few connections for every process besides.
    command: [postgres, -c, max_connections=400]
    environment:
      POSTGRES_USER: meshdex
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes:
      - catalog:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=localhost, --username=meshdex]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that the catalog cannot restore.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  worker:
    <<: *meshdex
    command: [worker]
    environment: *settings
    deploy:
      replicas: 2

  beat:
    <<: *meshdex
    # One service builds the image. Several would race to write its tag.
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [beat]
    environment: *settings

  server:
    <<: *meshdex
    command: [serve, --web]
    environment:
      <<: *settings
      MESHDEX_HOST: 0.0.0.0
      MESHDEX_PORT: "50051"
      MESHDEX_WEB_PORT: "8050"
      MESHDEX_METRICS_PORT: "9090"
      MESHDEX_WRITE_KEYS: ${MESHDEX_WRITE_KEYS:?choose an API key}
      MESHDEX_READ_KEYS: ${MESHDEX_READ_KEYS:-}
    # On this machine alone, since there is no TLS. Put a proxy that has it in front.
    ports:
      - 127.0.0.1:50051-50052:50051
      - 127.0.0.1:8050-8051:8050
    deploy:
      replicas: 2

volumes:
  catalog:
  files:
  cache:
