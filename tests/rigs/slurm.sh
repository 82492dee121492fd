#!/usr/bin/env bash
# Checks numasort and the example scripts against a real Slurm with two nodes of two CPUs or more. Run it by hand,
# with the programs on PATH, from a directory that the nodes share. It submits five small jobs.
set -euo pipefail
examples=$(realpath "$(dirname "$0")/../../examples")
work=$(mktemp -d "$PWD/slurm-check-XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

expect() {
    python3 -c 'import json, sys
stats = json.load(open("stats.json"))
print(sys.argv[1], {name: stats[name] for name in ("threads", "memory_limit", "peak_memory", "records_resumed")})
sys.exit(not eval(sys.argv[2], stats | {"MiB": 1 << 20}))' "$1" "$2"
    cmp want.csv out.csv
    rm out.csv stats.json
}

numasort-gen table --size 200M -o in.csv
numasort in.csv --by 'city, id' -o want.csv --no-sync
job=(in.csv --by 'city, id' -o out.csv --stats stats.json)
submit() { sbatch --parsable --output=log "$@" "${job[@]}"; }

submit --wait -c 1 --mem=300M "$examples/sort.sbatch" >/dev/null
expect '-c 1 --mem=300M' 'threads == 1 and 150 * MiB < memory_limit < 300 * MiB and peak_memory <= memory_limit'
submit --wait -c 2 --mem-per-cpu=100M "$examples/sort.sbatch" >/dev/null
expect '-c 2 --mem-per-cpu=100M' 'threads == 2 and 100 * MiB < memory_limit < 200 * MiB and peak_memory <= memory_limit'
submit --wait -N 2 -c 2 --mem=200M "$examples/sort-mpi.sbatch" >/dev/null
expect 'two ranks' 'len(ranks) == 2 and threads == 4 and peak_memory <= memory_limit < 200 * MiB'

if srun -N 2 --mem=200M --mpi=none numasort-mpi "${job[@]}" 2>refusal || [[ -e out.csv ]]; then
    echo 'a launch without PMIx was not refused' >&2
    exit 1
fi
echo "without PMIx: $(head -n 3 refusal)"

# Tiny blocks slow the first attempt, so that the requeue comes while it reads.
id=$(NUMASORT_BLOCK_BYTES=4096 CHECKPOINT=saved submit -c 1 --mem=60M "$examples/sort.sbatch")
until [[ -s saved/manifest && $(du -sm saved | cut -f 1) -gt 40 ]]; do
    [[ $(squeue -h -j "$id") ]]
    sleep 0.05
done
scontrol requeue "$id"
until [[ $(squeue -h -j "$id" -o %T) == PENDING ]]; do sleep 0.2; done
scontrol update JobId="$id" StartTime=now
while [[ $(squeue -h -j "$id") ]]; do sleep 0.5; done
expect requeued 'records_resumed > 0'
[[ ! -e saved ]]
echo 'all right'
