name: theramark

x-app: &app
  build: .
  init: true
  restart: unless-stopped
  environment:
    THERAMARK_DATABASE_URL: postgresql+psycopg://theramark@postgres:5432/theramark
    THERAMARK_BROKER_URL: redis://redis:6379/0
    THERAMARK_ACCOUNTS: "true"
    # These come from .env, if it has them.
    THERAMARK_PUBLIC_URL:
    THERAMARK_USER_STORAGE_GB:
    THERAMARK_USER_RUNS:
    THERAMARK_USER_QUEUE_HOURS:
    THERAMARK_CATALOGUE_URL:
    THERAMARK_FILES_URL:
    AWS_ENDPOINT_URL_S3:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    # A proxy on the host arrives from Docker's network, and says whose log-in it passes on.
    FORWARDED_ALLOW_IPS: 172.16.0.0/12
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Put a password of your own in .env}
  volumes:
    - data:/data
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-check: &check
  interval: 30s
  timeout: 20s
  start_period: 2m
  start_interval: 5s

services:
  migrate:
    <<: *app
    command: [theramark, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *app
    command: [theramark, serve, --no-browser]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      <<: *check
      test: [CMD, theramark, health, web]

  worker:
    <<: *app
    command: [theramark, worker]
    # Long enough to finish the unit in hand.
    stop_grace_period: 1m
    healthcheck:
      <<: *check
      test: [CMD, theramark, health, worker]

  scheduler:
    <<: *app
    command: [theramark, scheduler]
    healthcheck:
      <<: *check
      test: [CMD, theramark, health, scheduler]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: theramark
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host=127.0.0.1, --username=theramark]

  redis:
    image: redis:7
    restart: unless-stopped
    # The database is the ledger, so Redis holds nothing that must survive it.
    command: [redis-server, --save, ""]
    healthcheck:
      <<: *check
      test: [CMD, redis-cli, ping]

volumes:
  data:
  database:
