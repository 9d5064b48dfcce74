#!/bin/sh
# Runs a command with the variables that make-secrets.sh wrote for this kind of container.
set -eua
. /secrets/env
exec "$@"
