# CrowdHub on PostgreSQL and Redis, for a reverse proxy on the same machine. See docs/deployment.md.
name: crowdhub

x-crowdhub: &crowdhub
  build:
    context: ../..
    dockerfile: docs/deployment/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 45s # keep it 15 s above --stop-seconds
  volumes: ["home:/var/lib/crowdhub"]
  env_file: .env
  environment:
    CROWDHUB_URL: ${CROWDHUB_URL:?Set it in .env}
    CROWDHUB_SECRET_KEY: ${CROWDHUB_SECRET_KEY:?Set it in .env}
    CROWDHUB_PROXIES: 172.30.90.1 # the gateway below, from which the host's proxy seems to come
    DATABASE_URL: postgresql://crowdhub:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/crowdhub
    REDIS_URL: redis://redis:6379/0

services:
  web:
    <<: *crowdhub
    command: crowdhub serve --host 0.0.0.0 --web-processes 2 --workers 2 --stop-seconds 30
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 10m # an upgrade backs up first

  worker:
    <<: *crowdhub
    command: crowdhub worker --workers 4 --stop-seconds 30
    depends_on:
      web: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: crowdhub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, crowdhub]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # it holds nothing that must be kept

networks:
  default:
    ipam:
      config: [{subnet: 172.30.90.0/24, gateway: 172.30.90.1}]

volumes:
  home:
  postgres:
