#!/usr/bin/env bash
# Usage: slurm.sh PROGRAM   (`tools/test --slurm` installs Slurm, and calls this with the `sluice` program)
# Starts a controller and two nodes on 127.0.0.1, runs campaigns there, and stops them. It all happens in namespaces
# of its own, so it can reach no other cluster and leave no process behind.
set -euo pipefail
program=$(realpath "${1:?name the program to run}")
if [[ ${2:-} != --inside ]]; then
    as_root=()
    ((EUID == 0)) || as_root=(sudo)
    exec "${as_root[@]}" unshare --net --uts --pid --mount-proc --kill-child "$BASH" "$0" "$program" --inside
fi

hostname localhost
ip link set lo up
# Slurm resolves names with AI_ADDRCONFIG, which finds nothing while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
cluster=$(mktemp -d)
export SLURM_CONF=$cluster/slurm.conf PATH=$PATH:/usr/sbin
daemons=()
stop() {
    local status=$?
    ((status == 0)) || tail -n 20 "$cluster"/*.log >&2
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$cluster"
}
trap stop EXIT
cd "$cluster"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# await WHAT COMMAND...
await() {
    local deadline=$((SECONDS + 60))
    while ((SECONDS < deadline)); do
        "${@:2}" && return
        sleep 0.2
    done
    fail "waited a minute for $1"
}

tasks_are() { [[ $(squeue --noheader --array "${@:2}" | wc -l) == "$1" ]]; }
nodes_are_idle() { [[ $(sinfo --noheader --states=idle --format=%D 2>/dev/null) == 2 ]]; }

# A report without what may differ between machines.
findings() {
    jq 'del(.seconds, .workers, .runs_per_second, .scenarios[].seconds, .failures[].trace, .failures[].replay)' "$1"
}

chmod 755 .
mkdir state one two
cat >slurm.conf <<END
ClusterName=sluice
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$cluster/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
StateSaveLocation=$cluster/state
SlurmctldPidFile=$cluster/controller.pid
SlurmdPidFile=$cluster/%n.pid
SlurmdSpoolDir=$cluster/%n
NodeName=one NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=1
NodeName=two NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=1
PartitionName=all Nodes=one,two Default=YES State=UP
END
mungekey --create --keyfile=munge.key
munged --foreground --key-file="$cluster/munge.key" --socket="$cluster/munge.socket" --pid-file="$cluster/munge.pid" \
    --seed-file="$cluster/munge.seed" &>munge.log &
daemons+=($!)
await "munge" test -S munge.socket
slurmctld -D &>controller.log &
daemons+=($!)
for node in one two; do
    slurmd -D -N $node &>$node.log &
    daemons+=($!)
done
await "two idle nodes" nodes_are_idle

campaign=("$program" campaign 'stop-race/*' 'lock-order/*' 'late-reply/*' --runs 400 --seed 11 --json)
out=$'on slurm; \'$(touch hit)\' %j\e'

echo "A campaign in four shards has the failures and counts of one machine"
"${campaign[@]}" --quiet --out here >here.json || (($? == 1))
"${campaign[@]}" --slurm 4 --out "$out" >slurm.json || (($? == 1))
diff <(findings here.json) <(findings slurm.json)
jq --exit-status '.failures | length >= 3' slurm.json >/dev/null || fail "the bugs were not found"
bash -c "$(jq --raw-output '.failures[0].replay' slurm.json)" >/dev/null || (($? == 1))
[[ ! -e hit ]] || fail "the folder's name was run as a command"
[[ $(scontrol --oneliner show job | grep -oE ' NodeList=\w+' | sort -u | wc -l) == 2 ]] || fail "one node did it all"

echo "--resume runs only the shard that is missing"
rm "$out/shards/shard-3-of-4.json"
"${campaign[@]}" --slurm 4 --out "$out" --resume >resumed.json 2>resumed.log || (($? == 1))
grep -q -- "--array=3'" resumed.log || fail "it did not submit shard 3 alone"
diff <(findings here.json) <(findings resumed.json)

echo "A shard that is lost is submitted again"
"${campaign[@]}" --slurm 3 --sbatch=--hold --out lost >lost.json 2>lost.log &
waiting=$!
await "three held tasks" tasks_are 3
job=$(squeue --noheader --format=%F | head -n 1)
scancel "${job}_2"
scontrol release "${job}_1" "${job}_3"
await "the second submission" grep -q "again.*--array=2'" lost.log
await "its held task" tasks_are 1 --states=pending
scontrol release "$(squeue --noheader --format=%F)"
wait $waiting || (($? == 1))
diff <(findings here.json) <(findings lost.json)

echo "An interrupt cancels the array"
"$program" campaign stop-race/fixed --for 1h --slurm 2 --out interrupted &>interrupted.log &
waiting=$!
await "two running tasks" tasks_are 2 --states=running
kill -TERM $waiting
wait $waiting && fail "an interrupted campaign passed"
await "an empty queue" tasks_are 0

echo "A submission that Slurm refuses is an error"
status=0
"${campaign[@]}" --slurm 2 --sbatch=--partition=absent --out refused &>refused.log || status=$?
((status == 2)) || fail "its status was $status"
echo "Slurm campaigns pass"
