#!/bin/sh
# Checks, on a host with several NUMA nodes, that workers run on all of them and that each node's runs are in its own
# memory. Run it by hand, with the programs on PATH. It needs only busybox, so an emulated host will do.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
numasort-gen table --size "${1:-60M}" -o in.csv
mkfifo out
numasort in.csv --by id -o out --stats stats.json &
sorter=$!

# With its first record written and no more taken, the sort holds all its runs.
exec 3<out
read -r _ <&3
read -r _ <&3
grep -E ' (prefer|bind)' "/proc/$sorter/numa_maps" >maps
cat <&3 >/dev/null
wait "$sorter"

nodes=$(find /sys/devices/system/node -maxdepth 1 -name 'node[0-9]*' | wc -l)
sed -n 's/.*"cpu": \([0-9]*\), "node": \([0-9]*\).*/\1 \2/p' stats.json >workers
while read -r cpu node; do
    echo "a worker of node $node ran on CPU $cpu"
    [ -e "/sys/devices/system/node/node$node/cpu$cpu" ]
done <workers
[ "$(cut -d ' ' -f 2 workers | sort -u | wc -l)" -eq "$nodes" ]

awk -v nodes="$nodes" '
    {
        home = $0; sub(/^[^:]*:/, "", home); home += 0
        for (i = 3; i <= NF; i++)
            if (split($i, pair, "=") == 2 && pair[1] ~ /^N[0-9]+$/) {
                pages[home] += pair[2]
                if (pair[1] == "N" home) own[home] += pair[2]
            }
    }
    END {
        for (home in pages) {
            print "node " home ": " own[home] + 0 " of its " pages[home] " pages are on it"
            nodes -= own[home] >= 0.99 * pages[home]
        }
        exit nodes != 0
    }' maps
echo 'all right'
