#!/usr/bin/env bash
# The sensor job, with four devices on this machine. It needs `quorate` on the PATH.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
site=$(mktemp -d)
cd "$site"
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -r "$site"' EXIT

on() { quorate --quiet --home "$@"; }
id_of() { on "$1" status | awk '$1 == "Device" { print $2 }'; }

# Shows what the gateway's operator is asked, and agrees. In real use a person reads it first.
with_approval() {
  "$@" &
  on gateway approve "$(on gateway approve --wait | awk 'NR == 1 { print $1 }')"
  wait $!
}

for device in laptop gateway sensor analyst; do on $device init --name $device; done
sed "s/12D3KooW[[:alnum:]]*/$(id_of laptop)/" "$here/policy.toml" >gateway/policy.toml
for device in laptop gateway sensor analyst; do quorate --home $device serve >$device.log & done
for device in laptop gateway sensor analyst; do until grep -qs Serving $device.log; do sleep 0.2; done; done

echo; echo '# Pair, and make a group of two holders, a writer and a reader'
for device in gateway sensor analyst; do
  on laptop invite | { read -r code; on $device join --no-wait <<<"$code"; cat; }
done
on laptop create --threshold 2 gateway --writer sensor --reader analyst
for device in sensor analyst; do until grep -q entered $device.log; do sleep 0.2; done; done

echo; echo '# The sensor appends, and cannot read'
on sensor log append boiler "$here/readings.csv" --time time
on sensor log read boiler || true
cp -r sensor/logs store

echo; echo '# The laptop grants one hour, and the operator agrees'
hour=(--from 2025-03-31T14:00 --until 2025-03-31T15:00)
with_approval on laptop log grant boiler --to analyst --author sensor "${hour[@]}" --expires 1d

echo; echo '# The analyst reads that hour, and no more'
on analyst log read boiler --dir store "${hour[@]}"
on analyst log read boiler --dir store || true
