#!/usr/bin/env bash
# Fails if a part of the binary cannot be had under the licences below.
set -euo pipefail

# MPL-2.0 binds only its own files, which jetjob does not change.
allowed=" 0BSD Apache-2.0 BSD-2-Clause BSD-3-Clause CC0-1.0 CDLA-Permissive-2.0 ISC MIT MIT-0 MPL-2.0 Unicode-3.0 Unlicense Zlib "

# Turns an SPDX expression into arithmetic. Older crates write / for OR.
is_allowed() {
    local sum='' word words
    read -ra words < <(sed 's/ WITH [^ )]*//g; s/[()]/ & /g; s,/, OR ,g' <<<"$1")
    for word in "${words[@]}"; do
        case $word in
        OR) sum+=' ||' ;;
        AND) sum+=' &&' ;;
        '(' | ')') sum+=" $word" ;;
        *) [[ $allowed == *" $word "* ]] && sum+=' 1' || sum+=' 0' ;;
        esac
    done
    # Text that is no expression is refused too.
    ((sum)) 2>/dev/null
}

parts=$("$(dirname "$0")/parts.sh")
refused=0
while IFS=$'\t' read -r kind name version licence; do
    is_allowed "$licence" || { echo "$kind: $name $version is under ${licence:-no licence}" >&2; refused=$((refused + 1)); }
done <<<"$parts"
echo "licences: $(wc -l <<<"$parts") parts, $refused refused"
((refused == 0))
