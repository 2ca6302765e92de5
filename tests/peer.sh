# What the `deploy` scripts of the tests' servers share. Each sets `namespace`, and runs in its own folder.
# shellcheck shell=bash source=hack/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../hack/lib.sh"

(($# == 0)) || usage
export CLUSTER_TYPE=native
use_cluster
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

kube() { kubectl --namespace "${namespace:?}" "$@"; }
apply() { kube apply --server-side --force-conflicts --filename "$1" >/dev/null; }
put() { kube create "$@" --dry-run=client --output json | apply -; }
service_ip() { kube get service "$1" --output 'jsonpath={.spec.clusterIP}'; }

# make_certificate NAME ALTERNATIVE_NAMES: writes tls.crt, tls.key and a new authority's ca.crt into the current folder.
make_certificate() {
  local request=(openssl req -x509 -days 3650 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256)
  need_packages openssl
  quietly "${request[@]}" -subj "/CN=ptyard test $1 CA" -keyout ca.key -out ca.crt -addext keyUsage=critical,keyCertSign
  quietly "${request[@]}" -subj "/CN=$1" -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
    -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth -addext "subjectAltName=$2"
}

# inputs_digest TEXT [FILE…]: prints a hash of that text, those files, the current folder and this file.
inputs_digest() { { echo "$1" && contents . ../peer.sh "${@:2}"; } | digest; }

# up_to_date DEPLOYMENT INPUTS SECRET…: succeeds if it was made from those inputs, and its Secrets exist.
up_to_date() {
  local deployed
  deployed=$(kube get deployment "$1" --ignore-not-found --output 'jsonpath={.metadata.annotations.inputs}')
  [[ $deployed == "$2" ]] && kube get secrets "${@:3}" >/dev/null 2>&1
}

# Waits for its pod to go too, which would otherwise answer with the old keys.
remove_deployment() { kube delete deployment "$1" --ignore-not-found --cascade=foreground >/dev/null; }

# create_deployment NAME INPUTS: applies deployment.yaml, and records the inputs for `up_to_date`.
create_deployment() {
  apply deployment.yaml
  kube annotate deployment "$1" "inputs=$2" >/dev/null
}

# await_server DEPLOYMENT IP:PORT…: waits until it answers at each of those Service addresses.
await_server() {
  local address
  if ! kube rollout status "deployment/$1" --timeout 3m >/dev/null; then
    kube logs "deployment/$1" --all-containers --prefix --tail 20 >&2 || true
    die "the Deployment $1 in $namespace did not become ready"
  fi
  # kube-proxy routes to a pod a moment after it is ready.
  for address in "${@:2}"; do
    quietly "$cluster" exec socat -u /dev/null "TCP:$address,retry=100,interval=0.2,connect-timeout=1"
  done
}
