#!/usr/bin/env bats
# Where a helper holds the memory for several callers, findings name the callers.

load ../../common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -o helpers "$SOURCE/tests/cli/callers/helpers.c"
	dmprof record -q --leaks --interval 0.05 -o run -- ./helpers
	export RUN=$PWD/run
}

# usage: about TOPIC JQ-FILTER
about() {
	jq -r "[.findings[] | select(.topic == \"$1\")] | $2"
}

@test "what a helper holds is split among its callers" {
	dmprof summary --json --at last "$RUN" >out.json
	assert_equal "$(about largest 'map(.function) | join(" ")' <out.json)" \
		"handle_order load_table handle_login"
	assert_between "$(about largest '.[0].bytes' <out.json)" 40000000 40400000
	assert_between "$(about largest '.[2].bytes' <out.json)" 20000000 20200000
	assert_contains "$(about largest '.[0].text' <out.json)" "through fetch_rows at helpers.c:13"
}

@test "what a helper gained goes to the callers that keep growing" {
	dmprof growth --json "$RUN" >out.json
	assert_equal "$(about grows 'map(.function) | join(" ")' <out.json)" "handle_order handle_login"
	assert_between "$(about grows '100 * .[0].bytes / .[1].bytes | round' <out.json)" 195 205
}

@test "a cache that has filled through the same helper is not said to keep growing" {
	dmprof record -q -o run -- "$BATS_FILE_TMPDIR/helpers" cache
	assert_equal "$(dmprof growth --json run | about grows 'map(.function) | join(" ")')" "handle_order handle_login"
}

@test "what was lost through a helper goes to the callers that lost it" {
	dmprof leaks --json "$RUN" >out.json
	assert_equal "$(about lost '.[0].function' <out.json)" handle_order
	assert_contains "$(about lost '.[0].text' <out.json)" handle_login
	assert_lacks "$(about lost '.[0].text' <out.json)" load_table
}

@test "statements that a stripped PostgreSQL keeps lead to PrepareQuery" {
	local programs=(/usr/lib/postgresql/*/bin) as_user=() folder
	folder=$(mktemp -d -p /tmp)
	cp -r "$BUILD"/{config.status,dmprof,libdmprof.so,policies} "$folder"
	if [ "$EUID" -eq 0 ]; then
		chown nobody "$folder"
		as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)
	fi
	for i in $(seq 1200); do
		echo "prepare s$i(int) as select c.relname, n.nspname from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.relpages = \$1;"
		[ $((i % 40)) -ne 0 ] || echo 'select pg_sleep(0.05);'
	done >statements.sql
	(
		cd "$folder" || exit
		"${as_user[@]}" "${programs[-1]}/initdb" --no-sync --auth trust data
		"${as_user[@]}" ./dmprof record -q --interval 0.1 -o run -- \
			"${programs[-1]}/postgres" --single -D data postgres
	) <statements.sql >log
	mv "$folder/run" run
	rm -r "$folder"
	assert_contains "$(dmprof growth --json run | about grows '.[0].text')" PrepareQuery
	assert_contains "$(dmprof summary --json run | about largest '.[0].text')" PrepareQuery
}
