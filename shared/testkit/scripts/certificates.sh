#!/bin/sh
# Usage: certificates.sh DIR. Makes a new authority, ca.pem, and from it server.pem and server.key for 127.0.0.1.
set -eu
mkdir -p "$1"
cd "$1"
new() { openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 "$@"; }
new -subj "/CN=authority $$" -keyout ca.key -out ca.pem
new -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
