# docker compose up --build --scale worker=3
# docker compose exec api reins token

x-reins: &reins
  build: .
  environment:
    REINS_DATABASE_URL: postgresql://reins@postgres:5432/reins
    # Not in the URL, where it would have to be escaped.
    PGPASSWORD: ${POSTGRES_PASSWORD:-reins}
    REINS_BROKER_URL: redis://redis:6379/0
    REINS_TOKEN: ${REINS_TOKEN:-}
    REINS_ENV_MODULES: ${REINS_ENV_MODULES:-}
    REINS_TRUSTED_ENVS: ${REINS_TRUSTED_ENVS:-}
  init: true

x-after-migration: &after-migration
  migrate:
    condition: service_completed_successfully
  redis:
    condition: service_healthy

services:
  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: reins
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-reins}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets a new database up listens on its socket only.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "reins"]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    # The queue is in PostgreSQL, so Redis has nothing worth saving.
    command: ["redis-server", "--save", ""]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 2s
      retries: 30
    restart: unless-stopped

  migrate:
    <<: *reins
    command: ["reins", "migrate"]
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *reins
    command: ["reins", "api", "--host", "0.0.0.0", "--port", "8000"]
    ports:
      - ${REINS_LISTEN:-127.0.0.1:8000}:8000
    volumes:
      - token:/data
    depends_on: *after-migration
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 20s
    restart: unless-stopped

  worker:
    <<: *reins
    command: ["reins", "worker", "--workers", "1"]
    depends_on: *after-migration
    healthcheck:
      test: ["CMD-SHELL", "find $$REINS_DATA_DIR/heartbeat -mmin -1 | grep -q ."]
      interval: 10s
      start_period: 60s
    stop_grace_period: 15s
    restart: unless-stopped

volumes:
  postgres:
  token:
