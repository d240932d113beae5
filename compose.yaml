# Trivium on PostgreSQL, Qdrant and Neo4j. docs/servers.md says how to make the four secrets.
name: trivium

services:
  trivium:
    build: .
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["trivium:/data"]
    environment:
      TRIVIUM_SERVER__KEYS: '[{"key": "${TRIVIUM_API_KEY:?set it in .env}", "role": "admin"}]'
      TRIVIUM_STORES__CATALOG_URL: postgresql://trivium@postgres/trivium
      TRIVIUM_STORES__CATALOG_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      TRIVIUM_STORES__QDRANT_URL: http://qdrant:6333
      TRIVIUM_STORES__QDRANT_API_KEY: ${QDRANT_API_KEY:?set it in .env}
      TRIVIUM_STORES__NEO4J_URL: bolt://neo4j:7687
      TRIVIUM_STORES__NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set it in .env}
    depends_on:
      postgres: {condition: service_healthy}
      qdrant: {condition: service_healthy}
      neo4j: {condition: service_healthy}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get('http://127.0.0.1:8000/health', timeout=35, trust_env=False).raise_for_status()
      interval: 30s
      timeout: 40s
      start_period: 10m # the first start downloads the models

  postgres:
    image: postgres:17.11
    restart: unless-stopped
    shm_size: 256m
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: trivium
      POSTGRES_DB: trivium
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      # Over TCP: while the image sets a new database up, only its socket answers.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=trivium]
      interval: 5s
      timeout: 5s
      retries: 12

  qdrant:
    image: qdrant/qdrant:v1.20.2
    restart: unless-stopped
    ulimits: {nofile: 65535} # it keeps every segment's files open
    volumes: ["qdrant:/qdrant/storage"]
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?set it in .env}
      QDRANT__TELEMETRY_DISABLED: "true"
    healthcheck:
      # The image has neither curl nor wget.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/6333 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && head -1 <&3 | grep -q ' 200 '
      interval: 5s
      timeout: 5s
      retries: 12
      start_period: 2m

  neo4j:
    image: neo4j:5.26.30-community
    restart: unless-stopped
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"] # for Neo4j Browser
    volumes: ["neo4j:/data"]
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set it in .env}
      NEO4J_dbms_usage__report_enabled: "false"
    healthcheck:
      test: [CMD-SHELL, 'cypher-shell -u neo4j -p "$${NEO4J_AUTH#neo4j/}" "RETURN 1"']
      interval: 15s
      timeout: 20s
      retries: 4
      start_period: 2m

volumes:
  trivium:
  postgres:
  qdrant:
  neo4j:
