# The service, a local model and Prometheus:
#
#   export TOOLCHAT_API_KEY=$(openssl rand -hex 24)
#   docker compose -f deploy/compose.yaml up
#
# Two replicas on PostgreSQL, at ports 8081 and 8082:
#
#   docker compose -f deploy/compose.yaml --profile postgres up replica prometheus
name: toolchat

x-environment: &environment
  TOOLCHAT_API_KEY: ${TOOLCHAT_API_KEY:?export a key first, such as the output of openssl rand -hex 24}
  TOOLCHAT_CONFIG: /etc/toolchat/toolchat.yaml
  OPENAI_BASE_URL: ${OPENAI_BASE_URL:-http://llama:8080/v1}
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}
  TOOLCHAT_MODEL: ${TOOLCHAT_MODEL:-}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}

x-toolchat: &toolchat
  build: ..
  restart: unless-stopped
  init: true
  # limits.drain_timeout, and time to store what is left.
  stop_grace_period: 10m30s
  depends_on:
    llama: {condition: service_started}
  networks:
    default:
      aliases: [toolchat-metrics] # Prometheus finds every process under this name.

services:
  toolchat:
    <<: *toolchat
    environment: *environment
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      # A folder, because a mounted file goes stale when an editor replaces it.
      - ./config:/etc/toolchat:ro
      - data:/data

  llama:
    image: ghcr.io/ggml-org/llama.cpp:server
    restart: unless-stopped
    command: [--hf-repo, "${LLAMA_MODEL:-unsloth/Qwen3.5-4B-GGUF:Q4_K_M}", --host, 0.0.0.0, --port, "8080", --jinja, --ctx-size, "16384"]
    environment:
      LLAMA_CACHE: /models
    volumes: [models:/models]
    healthcheck:
      test: [CMD, curl, --fail, --silent, http://localhost:8080/health]
      start_period: 30m # The first start downloads the model.

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - metrics:/prometheus

  replica:
    <<: *toolchat
    profiles: [postgres]
    deploy: {replicas: 2}
    environment:
      <<: *environment
      TOOLCHAT_DATABASE_URL: postgres://toolchat:${POSTGRES_PASSWORD:-toolchat}@postgres/toolchat?sslmode=disable
    ports: ["127.0.0.1:8081-8082:8080"]
    volumes: [./config:/etc/toolchat:ro]
    depends_on:
      llama: {condition: service_started}
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    profiles: [postgres]
    restart: unless-stopped
    environment:
      POSTGRES_USER: toolchat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-toolchat} # Its port is not published.
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, which the server that sets up a new database does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, toolchat]
      interval: 2s
      retries: 30

volumes:
  data:
  metrics:
  models:
  postgres:
