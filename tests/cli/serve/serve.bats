# dmprof serve, with Prometheus, pprof and clients that behave badly.

load ../../common

SHOP=$BATS_FILE_TMPDIR/shop
ENDED=$BATS_FILE_TMPDIR/ended

setup_file() {
	gcc -g -O0 -o "$SHOP" "$SOURCE/tests/cli/serve/shop.c"
	(cd "$BATS_FILE_TMPDIR" && touch stop && dmprof record -q -o "$ENDED" -- "$SHOP")
}

teardown() {
	touch stop
	# shellcheck disable=SC2046 # One word for each pid.
	[ ! -f pids ] || kill $(<pids) || true
	wait
}

# Sets PLACE to the new server's ADDRESS:PORT. usage: serve [OPTION...] RUN
serve() {
	local log
	log=$(mktemp -p .)
	dmprof serve --listen 127.0.0.1:0 "$@" 2>"$log" 3>&- &
	echo $! >>pids
	eventually grep http:// "$log"
	PLACE=$(grep -o '127\.0\.0\.1:[0-9]*' "$log")
}

get() {
	curl -sS --noproxy '*' --path-as-is "$@"
}

status_of() {
	get -o /dev/null -w '%{http_code}' "$@"
}

# Prints a YAML file that docs/production.md shows, with minutes turned into the times of a test.
documented() {
	sed -n "/^# $1.yml\$/,/^\`\`\`/p" "$SOURCE/docs/production.md" | sed '$d; s/30m/4s/g; s/1m/500ms/g'
}

# usage: query EXPRESSION JQ-FILTER
query() {
	local answer
	answer=$(get -f "http://$PROMETHEUS/api/v1/query" --data-urlencode "query=$1") &&
		jq -ceS ".data.result | $2" <<<"$answer"
}

# usage: scraped_equals_summary PLACE RUN
scraped_equals_summary() {
	assert_equal "$(query "sum by (component) (dmprof_resident_bytes{instance=\"$1\"}) > 0" \
		'map({(.metric.component): (.value[1] | tonumber)}) | add')" \
		"$(dmprof summary --json --at last --by component "$2" |
			jq -cS '.rows | map(select(.resident > 0) | {(.name): .resident}) | add')"
}

@test "Prometheus scrapes two servers, the documented alert names the leaking one, and sums agree" {
	local steady leaking recorders=()
	mkdir steady leaking
	serve steady
	steady=$PLACE
	serve leaking
	leaking=$PLACE
	assert_equal "$(status_of "http://$steady/metrics")" 503

	dmprof record -q --interval 0.25 -o steady -- "$SHOP" 3>&- &
	recorders+=($!)
	dmprof record -q --interval 0.25 -o leaking -- "$SHOP" leak 3>&- &
	recorders+=($!)
	eventually get -f "http://$steady/metrics"
	assert_contains "$(get "http://$steady/metrics")" $'\ndmprof_recorded_processes 1\n'
	eventually compgen -G 'steady/*.0004.heap'

	documented memory >memory.yml
	documented prometheus | sed "s/127.0.0.1:7787/$steady\", \"$leaking/" >prometheus.yml
	PROMETHEUS=127.0.0.1:$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
	prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address="$PROMETHEUS" \
		2>prometheus.log 3>&- &
	echo $! >>pids
	eventually query 'ALERTS{alertstate="firing"}' '.[0]'
	assert_equal "$(query 'ALERTS{alertstate="firing"}' 'map(.metric | [.instance, .component])')" \
		"[[\"$leaking\",\"shop\"]]"

	touch stop
	wait "${recorders[@]}"
	eventually scraped_equals_summary "$steady" steady
	eventually scraped_equals_summary "$leaking" leaking
	eventually query 'sum(dmprof_recorded_processes) == 0' '.[0]'
}

@test "promtool accepts the metrics, whatever a component is called" {
	jq -n '{version: "DMPROF_POLICY_1", rules: [{name: ("a\"b\\c" + "é" * 200), kind: "heap"}]}' >odd.json
	serve -p odd.json "$ENDED"
	get -f "http://$PLACE/metrics" >scraped
	promtool check metrics <scraped
	assert_contains "$(<scraped)" 'kind="heap",component="a\"b\\céé'
	assert_between "$(wc -L <scraped)" 1 250
}

@test "go tool pprof reads the profile from its URL, with the sample types of Go's heap" {
	serve "$ENDED"
	export PPROF_TMPDIR=$PWD no_proxy=127.0.0.1
	run -0 go tool pprof -symbolize=none -raw "http://$PLACE/debug/pprof/heap"
	assert_contains "$output" "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes"
	run -0 go tool pprof -symbolize=none -top -unit=MB "http://$PLACE/debug/pprof/heap"
	assert_contains "$(grep load_catalogue <<<"$output")" " 8MB "
}

# Prints "ADDRESS FUNCTION FILE:LINE" for each location of the served profile.
locations() {
	get -f "http://$PLACE/debug/pprof/heap" >heap.pb.gz
	go tool pprof -symbolize=none -raw heap.pb.gz |
		awk '$2 ~ /^0x/ && $1 ~ /^[0-9]+:$/ && $3 !~ /^M=.*\// { $1 = ""; sub(/M=[0-9]+/, ""); print }' |
		grep -v '^ *0x0/' | sort
}

@test "each location has an address of its own, which is the same for another process" {
	serve "$ENDED"
	locations >first
	assert_between "$(wc -l <first)" 5 1000
	assert_equal "$(awk '{ print $1 }' first | uniq -d)" ""
	touch stop
	dmprof record -q -o again -- "$SHOP"
	serve again
	assert_equal "$(locations | grep load_catalogue)" "$(grep load_catalogue first)"
	assert_contains "$(<first)" load_catalogue
}

@test "a request for a change or for text is refused, and not answered with the whole heap" {
	serve "$ENDED"
	assert_equal "$(status_of "http://$PLACE/debug/pprof/heap?seconds=2")" 400
	assert_equal "$(status_of "http://$PLACE/debug/pprof/heap?gc=1&debug=1")" 400
	assert_equal "$(status_of "http://$PLACE/debug/pprof/heap?gc=1&debug=0")" 200
}

# usage: has_metric EXTENDED-REGEX
has_metric() {
	get -f "http://$PLACE/metrics" >scraped && grep -Eq "^dmprof_$1" scraped
}

@test "the metrics have the user's functions as summary does, and the finding of a leak" {
	mkdir run
	serve run
	dmprof record -q --interval 0.1 -o run -- "$SHOP" leak 3>&- &
	local recorder=$!
	eventually has_metric 'finding_bytes\{topic="grows".*function="take_order",source="[^"]*shop.c:15"'
	touch stop
	wait $recorder
	eventually has_metric 'recorded_processes 0'
	promtool check metrics <scraped
	assert_equal "$(sed -n 's/^dmprof_caller_bytes{caller="take_order"} //p' scraped)" \
		"$(dmprof summary --json --at last --by caller run |
			jq '.rows[] | select(.name == "take_order").resident')"
}

@test "with --at peak it follows a peak that rises, and a restart ends the alarm of a leak" {
	mkdir run
	serve --at peak run
	local at_peak=$PLACE recorder
	serve run
	dmprof record -q --interval 0.1 -o run -- "$SHOP" leak 3>&- &
	recorder=$!
	PLACE=$at_peak eventually has_metric 'recorded_processes 1'
	eventually has_metric 'finding_bytes\{topic="grows"'
	touch stop
	wait $recorder
	PLACE=$at_peak eventually has_metric 'recorded_processes 0'
	dmprof record -q -o run -- sleep 0.1
	eventually has_metric 'resident_bytes\{process="sleep'
	assert_lacks "$(<scraped)" 'topic="grows"'
}

@test "it follows five restarts into one folder, of a process and of a service" {
	local round command
	# shellcheck disable=SC2016 # The inner shell expands these.
	for command in '"$0" & echo $! >started; wait' 'echo $$ >started; exec "$0"'; do
		rm -rf run
		mkdir run
		serve run
		for round in 1 2 3 4 5; do
			rm -f started
			dmprof record -q --interval 0.1 -o run -- sh -c "$command" "$SHOP" 3>&- &
			eventually test -s started
			eventually has_metric "resident_bytes\{process=\"shop.$(<started)\",kind=\"heap\""
			assert_equal "$round $(grep -o 'process="shop[^"]*",kind' scraped | sort -u | wc -l)" "$round 1"
			kill -KILL "$(<started)"
			wait $! || true
		done
	done
}

@test "as a container's first process, it ends on SIGTERM" {
	unshare --pid --fork true || skip "namespaces are not allowed here"
	unshare --pid --fork --kill-child dmprof serve --listen 127.0.0.1:0 "$ENDED" 2>log 3>&- &
	local outer=$! status=0
	eventually grep http:// log
	kill "$(pgrep -P $outer)"
	eventually eval "! pgrep -P $outer"
	wait $outer || status=$?
	assert_equal $status 143
}

@test "it serves the report without source, no file by name, and no foreign host" {
	serve "$ENDED"
	get -f "http://$PLACE/" >page.html
	report_data page.html >page.data
	grep -q load_catalogue page.data
	run ! grep -q 'kept = memset' page.data
	local path
	for path in "/$(basename "$ENDED"/*.status)" /../shop /%2e%2e/shop "/$SHOP" /metrics/; do
		assert_equal "$(status_of "http://$PLACE$path")" 404
	done
	assert_equal "$(status_of -H 'Host: localhost:1' "http://$PLACE/metrics")" 200
	assert_equal "$(status_of -H 'Host: localhost.example' "http://$PLACE/metrics")" 403
	assert_equal "$(status_of -H 'Host: 127.0.0.1.example' "http://$PLACE/")" 403
}

@test "slow, oversized and malformed requests, and 100 at once, leave it serving" {
	serve "$ENDED"
	local scenario
	for scenario in malformed oversized crowd slow; do
		python3 "$SOURCE/tests/cli/serve/clients.py" $scenario "${PLACE#*:}"
	done
}

@test "a missing run, a bad address and a port in use are refused with the cause" {
	run -1 dmprof serve missing
	assert_contains "$output" "missing: No such file or directory"
	run -2 dmprof serve --listen 127.0.0.1:99999 "$ENDED"
	assert_contains "$output" "127.0.0.1:99999"
	serve "$ENDED"
	run -1 dmprof serve --listen "$PLACE" "$ENDED"
	assert_contains "$output" "Address already in use"
}
