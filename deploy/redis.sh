#!/bin/sh
# Start Redis with one login for the app, which fills the workers' queues, and one for workers, who can only take from them.
# The settings go in by standard input, since anyone can read a command line.
set -eu
queues='~halfweave.*'
common='+hello +ping +select +multi +exec +llen +brpop (+sadd ~_kombu.binding*.halfweave.*)'
exec redis-server - <<SETTINGS
bind ${REDIS_BIND:-*}
port ${REDIS_PORT:-6379}
save ""
maxmemory 64mb
user default off
user app on >${REDIS_APP_PASSWORD:?} $queues $common +lpush (+smembers ~_kombu.binding*.halfweave.*)
user worker on >${REDIS_WORKER_PASSWORD:?} $queues $common
SETTINGS
