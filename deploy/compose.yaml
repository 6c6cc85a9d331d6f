# Planner on PostgreSQL and Redis. Put POSTGRES_PASSWORD, and any of Planner's settings, in deploy/.env.
name: planner

x-planner: &planner
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  env_file: .env
  environment:
    DATABASE_URL: postgresql://planner:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in deploy/.env}@postgres/planner
    REDIS_URL: redis://redis/0
  volumes: [data:/data]  # The secret key and the files, which every role shares.
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *planner
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
  worker:
    <<: *planner
    command: [worker]
    deploy: {replicas: 2}
    stop_grace_period: 40s  # A write in flight gets 25 s to finish.
  beat:
    <<: *planner
    command: [beat]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: {POSTGRES_USER: planner, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}"}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, planner]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]  # It carries only nudges; nothing is lost with it.

volumes:
  data:
  postgres:
