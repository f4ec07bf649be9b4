#!/bin/sh
# Print new secrets for docker-compose.yml: (umask 077; deploy/make-secrets.sh > .env)
set -eu
for name in POSTGRES_PASSWORD REDIS_APP_PASSWORD REDIS_WORKER_PASSWORD HALFWEAVE_WORKER_TOKEN HALFWEAVE_METRICS_TOKEN; do
    echo "$name=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"
done
