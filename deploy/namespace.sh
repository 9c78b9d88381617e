#!/bin/sh
# Creates the namespace and Stateline's search attributes on the server at TEMPORAL_ADDRESS. It may run again.
set -eu

namespace="${TEMPORAL_NAMESPACE:-default}"

# `stateline dev` keeps its copy of the command here.
PATH="$PATH:${XDG_CACHE_HOME:-${HOME:-}/.cache}/stateline/temporal/bin"
if ! command -v temporal >/dev/null; then
  echo "This needs the temporal command. Install it: https://docs.temporal.io/cli" >&2
  exit 1
fi

# A new server, and then a new namespace, each take some seconds to answer.
patiently() {
  tries=1
  until "$@"; do
    [ "$tries" -lt 60 ] || exit 1
    tries=$((tries + 1))
    sleep 1
  done
}

ensure_namespace() {
  temporal operator namespace describe --namespace "$namespace" >/dev/null 2>&1 ||
    temporal operator namespace create --namespace "$namespace" --retention "${RETENTION:-30d}"
}

patiently ensure_namespace
for name in AgentState AgentWaiting AgentTenant; do
  patiently temporal operator search-attribute create --namespace "$namespace" --name "$name" --type Keyword
  patiently temporal workflow count --namespace "$namespace" --query "$name = 'none'" >/dev/null
done
