#!/usr/bin/env bash
# Tries submit.sh against a real Slurm of one node. Needs root, and MEMCTS_BIN.
# The daemons live in network and process namespaces of their own: they can reach only their own
# loopback, cannot disturb a Slurm on this machine, and end with this script.
set -euo pipefail

die() { echo "slurm check: $*" >&2; exit 1; }

if [[ ${1:-} != --inside ]]; then
    ((EUID == 0)) || die "slurmd needs root; run this with sudo"
    [[ -x ${MEMCTS_BIN:-} ]] || die "set MEMCTS_BIN to a built memcts"
    if ! type slurmctld slurmd sbatch munged ip jq &>/dev/null; then
        apt-get -qq update
        DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
            slurmctld slurmd slurm-client munge iproute2 jq
    fi
    scratch=$(mktemp --directory)
    trap 'rm -rf "$scratch"' EXIT
    timeout 1800 unshare --net --pid --fork --kill-child --mount-proc "$0" --inside "$scratch" && exit
    tail -n 20 "$scratch"/*.log "$scratch"/*/*.log >&2
    exit 1
fi

scratch=$2
submit=$(dirname "$(realpath "$0")")/submit.sh
MEMCTS_BIN=$(realpath "$MEMCTS_BIN")
cd "$scratch"

start_slurm() {
    ip link set lo up
    # Slurm resolves names with AI_ADDRCONFIG, for which 127.0.0.1 does not count as an address.
    ip address add 127.0.0.2/8 dev lo
    chmod 755 .
    mungekey --create --keyfile munge.key
    munged --force --key-file "$PWD/munge.key" --socket "$PWD/munge.socket" \
        --pid-file "$PWD/munge.pid" --log-file "$PWD/munge.log" --seed-file "$PWD/munge.seed"
    export SLURM_CONF=$PWD/slurm.conf
    echo CgroupPlugin=autodetect >cgroup.conf
    # A requeued task waits for its old credential to expire, by default for two minutes.
    cat >"$SLURM_CONF" <<END
ClusterName=memcts
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket,cred_expire=20
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=node Default=YES
END
    slurmctld
    slurmd -N node
}

wait_for() {
    for _ in {1..3000}; do
        "$@" && return
        sleep 0.2
    done
    die "gave up waiting for: $*"
}
queue_is_empty() { local jobs; jobs=$(squeue --noheader) && [[ -z $jobs ]]; }
has_results() { [[ -f $1 ]] && grep -q '^{"result"' "$1"; }
results() { jq --raw-output '.results[] | [.case, .target, .status] | @tsv' "$1/report.json"; }
exit_code() { scontrol show job "$1" | grep -o 'ExitCode=[0-9]*'; }

start_slurm
selection=(--target reference:soft:0 --jobs 1)
"$MEMCTS_BIN" run --quiet --out whole "${selection[@]}"

echo "Four shards, one of them requeued midway, give the results of one run"
read -r array merge < <(MEMCTS_AGAINST=whole "$submit" 4 "all shards" --time=20 -- "${selection[@]}" --repeat 3)
wait_for has_results "all shards/shard-1/journal.jsonl"
scontrol requeue "${array}_1"
wait_for queue_is_empty
grep 'came from the journal' "all shards/shard-1.log" || die "the requeued shard did not resume"
diff <(results whole) <(results "all shards/report") || die "the shards differ from one run"
[[ $(exit_code "$merge") == ExitCode=0 ]] || die "the merge job failed"

echo "A cancelled shard is named, and fails the merge job"
read -r array merge < <("$submit" 3 lacking --hold -- "${selection[@]}" ipc_event::)
scancel "${array}_2"
scontrol release "${array}_1,${array}_3"
wait_for queue_is_empty
grep 'shard 2/3 of slurm is missing' lacking/merge.log || die "the missing shard went unnoticed"
[[ $(exit_code "$merge") == ExitCode=1 ]] || die "the merge job did not fail"
