services:
  churn: &churn
    build: { context: ., target: serve }
    # These two go together. To publish on another address, set CHURN_API_KEYS instead.
    ports: ["127.0.0.1:8000:8000"]
    environment: { CHURN_ALLOW_KEYLESS: "true" }
    volumes:
      - ./models:/srv/models:ro
      - /tmp # Uploads wait here, on disk rather than in memory.
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s # Above CHURN_SHUTDOWN_SECONDS.
    restart: unless-stopped

  # docker compose run --rm train data/customers.csv
  train:
    build: { context: ., target: train }
    profiles: [train]
    entrypoint: [churn, train]
    # Must be able to write ./models. If you are not user 1000: export CHURN_USER=$(id -u):$(id -g)
    user: "${CHURN_USER:-1000:1000}"
    volumes:
      - ./data:/srv/data:ro
      - ./models:/srv/models
      - /tmp
    read_only: true
    healthcheck: { disable: true }
    network_mode: none

  # The service with a journal in PostgreSQL, on port 8001: docker compose up churn-with-journal
  # It takes CHURN_JOURNAL_PASSWORD, CHURN_JOURNAL_SECRET and CHURN_JOURNAL_KEYS from .env.
  churn-with-journal:
    <<: *churn
    profiles: [journal]
    ports: ["127.0.0.1:8001:8000"]
    environment: &journal
      CHURN_ALLOW_KEYLESS: "true"
      CHURN_JOURNAL: postgresql://churn@postgres/churn
      PGPASSWORD: ${CHURN_JOURNAL_PASSWORD:-}
      CHURN_JOURNAL_SECRET: ${CHURN_JOURNAL_SECRET:-}
      CHURN_JOURNAL_KEYS: ${CHURN_JOURNAL_KEYS:-}
    depends_on: { journal-init: { condition: service_completed_successfully } }

  # Without CHURN_JOURNAL_SECRET this fails, as it has nowhere to keep one.
  journal-init:
    build: { context: ., target: serve }
    profiles: [journal]
    command: [journal, init]
    environment: { <<: *journal, HOME: /nowhere }
    read_only: true
    tmpfs: /tmp
    healthcheck: { disable: true }
    depends_on: { postgres: { condition: service_healthy } }

  # PostgreSQL refuses, and leaves untouched, a volume that another major version wrote.
  # docs/deployment.md says how to go on with such a volume, or move it to this version.
  postgres:
    image: postgres:${CHURN_POSTGRES_VERSION:-18}
    profiles: [journal]
    environment:
      POSTGRES_USER: churn
      POSTGRES_PASSWORD: ${CHURN_JOURNAL_PASSWORD:-}
      # The image's own folder changes with the version, which would start an empty journal.
      PGDATA: /journal
    volumes: ["${CHURN_POSTGRES_VOLUME:-journal}:/journal"]
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1, -U, churn], interval: 2s, retries: 30 }
    restart: unless-stopped

volumes:
  journal:
  journal-18: # For a journal that was moved from an earlier PostgreSQL.
