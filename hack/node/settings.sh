# What hack/cluster and the scripts of its node agree on.
# shellcheck shell=bash disable=SC2034
# shellcheck source=hack/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

dir=$cluster_dir
port=${CLUSTER_PORT:-16443}
node_ip=10.244.0.1
pod_cidr=10.244.0.0/16
coredns_package=coredns=1.8.4
pause_image=localhost/pause:local
controllers=(cpu cpuacct cpuset memory devices freezer blkio pids)
export PATH=$cluster_tools/bin:$PATH:/usr/sbin KUBECONFIG=$dir/kubeconfig

# await WHAT COMMAND…: repeats the command until it succeeds.
await() {
  local what=$1 deadline=$((SECONDS + 120))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "gave up waiting for $what; see $dir/log"
    sleep 0.2
  done
}

# write_authentication_config AUTHENTICATORS: the API server reloads this file whenever it changes.
write_authentication_config() {
  cat >"$dir/authentication.yaml" <<END
apiVersion: apiserver.config.k8s.io/v1
kind: AuthenticationConfiguration
jwt: $1
END
}
