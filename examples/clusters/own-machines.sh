#!/usr/bin/env bash
# Starts Ray on machines that you can reach by SSH, each with Oncotune on its PATH.
#   own-machines.sh HEAD_IP WORKER...
set -euo pipefail
head=$1

token=$(ssh "$head" 'ray get-auth-token --generate')
ssh "$head" "ray start --head --node-ip-address=$head --dashboard-host=127.0.0.1 --disable-usage-stats"
for worker in "${@:2}"; do
    ssh "$worker" 'umask 077; mkdir -p ~/.ray; cat >~/.ray/auth_token' <<<"$token"
    ssh "$worker" "ray start --address=$head:6379 --disable-usage-stats"
done
