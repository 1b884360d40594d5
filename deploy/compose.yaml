# POSTGRES_PASSWORD=… docker compose -f deploy/compose.yaml up --build --scale worker=2
name: driftless

x-driftless: &driftless
  image: driftless
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  init: true
  stop_grace_period: 30s
  environment:
    DRIFTLESS_DATABASE_URL: postgres://driftless@postgres/driftless
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
  depends_on:
    postgres:
      condition: service_healthy

services:
  web:
    <<: *driftless
    command: [serve, --workers, "0"]
    ports: ["127.0.0.1:8080:8080"]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 512m
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))"]

  worker:
    <<: *driftless
    command: [worker, --workers, "4", --registry, "${DRIFTLESS_REGISTRY:-official}"]
    # bubblewrap needs user namespaces, mounts, and a /proc with nothing masked. It needs no capability.
    security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    tmpfs: [/tmp]
    volumes: ["cache:/var/lib/driftless"]
    mem_limit: 6g
    pids_limit: 4096

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: driftless
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=driftless]
      interval: 5s

volumes:
  cache:
  database:
