mkdir -p "$project/nightly/logs" 2>/dev/null
log=$project/nightly/logs/$(date -u +%Y%m%dT%H%M%SZ)-$$.log
status=0
endings=
# The end of what a command printed: its last 40 lines, and all of its findings however many they are.
ending() {
    awk '{ line[NR] = $0 } /^Report: / { report = NR }
        END { for (i = 1; i <= NR; i++) if (i > NR - 40 || (report && i >= report)) print line[i] }'
}
# At scrontab's time limit the driver must stop its jobs, and the user must still be told.
trap 'ended=yes; kill "$driver" 2>/dev/null' TERM INT HUP
for command in "${commands[@]}"; do
    start=$(($(cat "$log" 2>/dev/null | wc -c) + 1))
    (cd "$project" && eval "exec $command") >>"$log" 2>&1 </dev/null &
    driver=$!
    wait "$driver"
    own=$?
    [ -n "$ended" ] && wait
    if [ "$own" != 0 ]; then
        status=$own
        endings+=$'\n'$(tail -c "+$start" "$log" | ending)$'\n'
    fi
    [ -n "$ended" ] && break
done
echo "$status" >"${log%.log}.status"

if [ "$status" != 0 ] && [ -n "$notify" ]; then
    cd "$project" 2>/dev/null
    export BENCHGRID_STATUS=$status BENCHGRID_LOG=$log BENCHGRID_PROJECT=$project
    { echo "benchgrid ended with status $status in $project"; echo "log: $log"; printf %s "$endings"; } | bash -c "$notify"
fi
exit "$status"
