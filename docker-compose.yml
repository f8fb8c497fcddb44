# The service with PostgreSQL:
#   docker compose up
# With a Dask cluster as well:
#   PARAFIT_DASK_SCHEDULER=tcp://dask-scheduler:8786 docker compose --profile dask up
name: parafit

x-parafit: &parafit
  build:
    context: .
    args:
      REQUIREMENTS: dask
  init: true
  restart: unless-stopped

services:
  parafit:
    <<: *parafit
    command: ["parafit", "serve", "--host", "0.0.0.0", "--workers", "${PARAFIT_WORKERS:-2}"]
    environment:
      PARAFIT_DATABASE_URL: postgresql://parafit@/parafit?host=/var/run/postgresql
      # Safe only because the port is published on loopback. Keys, once given, are always required.
      PARAFIT_ALLOW_KEYLESS: "true"
      # Other containers call it by the service's name.
      PARAFIT_ALLOWED_HOSTS: parafit,${PARAFIT_ALLOWED_HOSTS:-}
      PARAFIT_ALLOWED_ORIGINS: ${PARAFIT_ALLOWED_ORIGINS:-}
      PARAFIT_API_KEYS: ${PARAFIT_API_KEYS:-}
      PARAFIT_PREDICT_KEYS: ${PARAFIT_PREDICT_KEYS:-}
      PARAFIT_DASK_SCHEDULER: ${PARAFIT_DASK_SCHEDULER:-}
    ports:
      - 127.0.0.1:${PARAFIT_PORT:-8000}:8000
    networks: [default, cluster]
    volumes:
      - data:/data
      - postgres-socket:/var/run/postgresql
    depends_on:
      postgres:
        condition: service_healthy
    stop_grace_period: 35s

  # It has no network and so needs no password: only containers that mount its socket can reach it.
  postgres:
    image: postgres:17
    network_mode: none
    environment:
      POSTGRES_USER: parafit
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - postgres:/var/lib/postgresql/data
      - postgres-socket:/var/run/postgresql
    healthcheck:
      # Over TCP, which the temporary server of the first start does not answer.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "parafit"]
      interval: 2s
      retries: 30
    restart: unless-stopped

  # Dask runs any code that it is sent, so it is on an internal network and publishes no port.
  dask-scheduler:
    <<: *parafit
    profiles: [dask]
    command: ["dask", "scheduler", "--port", "8786", "--no-dashboard", "--dashboard-address", "127.0.0.1:8787"]
    networks: [cluster]
    healthcheck:
      test: &dask-is-well
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen('http://127.0.0.1:8787/health')

  dask-worker:
    <<: *parafit
    profiles: [dask]
    command:
      - dask
      - worker
      - tcp://dask-scheduler:8786
      - --nthreads=1
      - --memory-limit=1GB
      - --no-dashboard
      - --dashboard-address=127.0.0.1:8787
    networks: [cluster]
    volumes:
      - data:/data:ro
    healthcheck:
      test: *dask-is-well
    depends_on:
      dask-scheduler:
        condition: service_healthy
    deploy:
      replicas: 2

networks:
  cluster:
    internal: true

volumes:
  data:
  postgres:
  postgres-socket:
