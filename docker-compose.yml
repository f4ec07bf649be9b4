# docs/deployment.md explains this. `deploy/make-secrets.sh > .env` comes first: there is no default secret.

x-hardened: &hardened
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  pids_limit: 4096

x-worker: &worker
  <<: *hardened
  command: [halfweave, worker, --server, "http://app:8470"]
  depends_on:
    app: { condition: service_healthy }
  networks: [work]
  volumes:
    - /tmp # on disk, since inputs can be large
    - locks:/tmp/halfweave-locks # so that workers with one device take turns
  healthcheck:
    test: [CMD, sh, -c, 'find "$$HALFWEAVE_HEALTH_FILE" -mmin -1 | grep -q .']
    interval: 15s
    start_period: 60s
  stop_grace_period: 30s

x-worker-environment: &worker-environment
  HALFWEAVE_WORKER_TOKEN: ${HALFWEAVE_WORKER_TOKEN:?}
  HALFWEAVE_BROKER_URL: redis://worker:${REDIS_WORKER_PASSWORD:?}@redis:6379/0
  HALFWEAVE_HEALTH_FILE: /tmp/healthy
  XDG_CACHE_HOME: /tmp/cache

services:
  postgres:
    <<: *hardened
    image: postgres:15
    user: postgres
    environment:
      POSTGRES_USER: halfweave
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    networks: [database]
    volumes: ["database:/var/lib/postgresql/data"]
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    healthcheck:
      test: [CMD, pg_isready, --dbname, "postgresql://halfweave@postgres:5432/halfweave"]
      interval: 5s
      start_period: 60s

  # It only wakes workers, so it keeps nothing.
  redis:
    <<: *hardened
    image: redis:7
    user: redis
    command: [sh, /deploy/redis.sh]
    environment:
      REDIS_APP_PASSWORD: ${REDIS_APP_PASSWORD:?}
      REDIS_WORKER_PASSWORD: ${REDIS_WORKER_PASSWORD:?}
    networks: [work]
    volumes: ["./deploy/redis.sh:/deploy/redis.sh:ro"]
    healthcheck:
      test: [CMD, sh, -c, 'REDISCLI_AUTH=$$REDIS_APP_PASSWORD redis-cli -p $${REDIS_PORT:-6379} --user app ping | grep -q PONG']
      interval: 5s

  app:
    <<: *hardened
    build: { context: ., dockerfile: deploy/Dockerfile, target: app }
    command: [halfweave, serve, --no-worker]
    environment:
      HALFWEAVE_HOST: 0.0.0.0
      HALFWEAVE_PORT: "8470"
      HALFWEAVE_DATA: /data
      HALFWEAVE_DATABASE_URL: postgresql://halfweave:${POSTGRES_PASSWORD:?}@postgres:5432/halfweave
      HALFWEAVE_BROKER_URL: redis://app:${REDIS_APP_PASSWORD:?}@redis:6379/0
      HALFWEAVE_WORKER_TOKEN: ${HALFWEAVE_WORKER_TOKEN:?}
      HALFWEAVE_METRICS_TOKEN: ${HALFWEAVE_METRICS_TOKEN:-}
      HALFWEAVE_PUBLIC_URL: ${HALFWEAVE_PUBLIC_URL:-}
      HALFWEAVE_PROXIES: ${HALFWEAVE_PROXIES:-}
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    networks: [database, work, outside]
    ports: ["127.0.0.1:8470:8470"] # for a TLS proxy on this host
    volumes: ["data:/data", /tmp]
    healthcheck:
      test: [CMD, python, -c, "import os, httpx; httpx.get(f'http://127.0.0.1:{os.environ[\"HALFWEAVE_PORT\"]}/healthz', trust_env=False).raise_for_status()"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *worker
    build: { context: ., dockerfile: deploy/Dockerfile, target: cpu-worker }
    environment:
      <<: *worker-environment
      HALFWEAVE_DEVICE: cpu

  # For CUDA campaigns where there is no GPU. It finds errors, and no speedups.
  emulator-worker:
    <<: *worker
    profiles: [emulator]
    build: { context: ., dockerfile: deploy/Dockerfile, target: cpu-worker }
    environment:
      <<: *worker-environment
      HALFWEAVE_DEVICE: emulator

  # A worker runs one language, so these two take turns on one GPU.
  nvidia-worker: &nvidia-worker
    <<: *worker
    profiles: [nvidia]
    build: { context: ., dockerfile: deploy/Dockerfile, target: app }
    environment:
      <<: *worker-environment
      HALFWEAVE_DEVICE: nvidia
      HALFWEAVE_LANGUAGE: opencl
      NVIDIA_DRIVER_CAPABILITIES: compute,utility
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  cuda-worker:
    <<: *nvidia-worker
    environment:
      <<: *worker-environment
      HALFWEAVE_DEVICE: gpu
      HALFWEAVE_LANGUAGE: cuda
      NVIDIA_DRIVER_CAPABILITIES: compute,utility

# Workers can reach neither the database nor anything outside.
networks:
  database: { internal: true }
  work: { internal: true }
  outside: {}

volumes:
  database: {}
  data: {}
  locks: {}
