services:
  churn:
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
