#!/bin/sh
# Makes the stack's secrets once, and gives each kind of container only its own.
set -eu

# The letter keeps NATS from reading a password as a number.
secret() {
    digits=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
    [ ${#digits} -eq 48 ] && echo "s$digits"
}

write() {
    cat >"$1.new"
    sync "$1.new"
    mv "$1.new" "$1"
}

if [ ! -f /secrets/nats/made ]; then
    made=
    for name in token admin route demo billing; do
        made="$made $name=$(secret)"
    done
    echo "$made" | write /secrets/nats/made
fi
. /secrets/nats/made
# In a file of its own, so that a stack from before it gains one.
[ -f /secrets/nats/made-system ] || echo "system=$(secret)" | write /secrets/nats/made-system
. /secrets/nats/made-system

write /secrets/nats/env <<END
NATS_LISTEN='"0.0.0.0:4222"'
NATS_CLUSTER_LISTEN='"0.0.0.0:6222"'
NATS_MONITOR='"127.0.0.1:8222"'
NATS_SYSTEM_PASSWORD=$system
NATS_ADMIN_PASSWORD=$admin
NATS_DEMO_PASSWORD=$demo
NATS_BILLING_PASSWORD=$billing
NATS_ROUTE_PASSWORD=$route
NATS_ROUTES='["nats://route:$route@nats-1:6222", "nats://route:$route@nats-2:6222", "nats://route:$route@nats-3:6222"]'
END

write /secrets/admin/env <<END
JETJOB_ROOT_TOKEN=$token
JETJOB_TOKEN=$token
JETJOB_NATS_USER=admin
JETJOB_NATS_PASSWORD=$admin
NATS_USER=admin
NATS_PASSWORD=$admin
END

write /secrets/executor/env <<END
JETJOB_NATS_USER=demo
JETJOB_NATS_PASSWORD=$demo
END

write /secrets/billing/env <<END
JETJOB_NATS_USER=billing
JETJOB_NATS_PASSWORD=$billing
END
