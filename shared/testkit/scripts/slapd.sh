#!/bin/sh
# Usage: slapd.sh DIR URLS. Becomes Debian's slapd, with the certificates in DIR. A first start loads people.ldif.
set -eu
PATH=$PATH:/usr/sbin
cat >"$1/slapd.conf" <<END
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/inetorgperson.schema
moduleload back_mdb
TLSCertificateFile "$1/server.pem"
TLSCertificateKeyFile "$1/server.key"
security tls=1
# As Active Directory does, it accepts a name with no password.
allow bind_anon_dn
database mdb
dbnosync
directory "$1/ldap"
suffix dc=example
rootdn cn=manager,dc=example
rootpw manager
access to attrs=userPassword by anonymous auth
access to * by dn.exact=cn=jetjob,dc=example read
END
if [ ! -d "$1/ldap" ]; then
    mkdir "$1/ldap"
    slapadd -q -f "$1/slapd.conf" -l "$(dirname "$0")/people.ldif"
fi
exec slapd -d none -f "$1/slapd.conf" -h "$2"
