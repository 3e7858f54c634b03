#!/usr/bin/env bats
# PHP's heap, and the advice on it.

load ../../common
load languages

setup_file() {
	command -v php || skip "PHP is not installed"
}

@test "PHP's heap is named, is as large as PHP says, and is not judged by a scan" {
	run -0 dmprof record -q --leaks -o run -- php -n "$PROGRAMS/repository.php"
	assert_between "$(kib_of run function '[PHP heap]')" $((output * 85 / 100)) "$output"
	assert_contains "$(dmprof leaks run)" "in [PHP heap]"

	assert_contains "$(said run)" USE_ZEND_ALLOC=0
	USE_ZEND_ALLOC=0 dmprof record -q -o blocks -- php -n "$PROGRAMS/repository.php"
	assert_between "$(kib_of blocks kind heap)" $((output * 80 / 100)) $((output * 110 / 100))
}

@test "the advised profiler names the function that fills it" {
	php -m | grep Xdebug || skip "Xdebug is not installed"
	dmprof record -q -o run -- php -n "$PROGRAMS/repository.php"
	read -ra advised < <(said run | sed -n 's/.* run \(php .*\) SCRIPT.*/\1/p')
	"${advised[@]}" "$PROGRAMS/repository.php"
	# A function's name is given once, with its number. The line after has its own costs.
	zcat -f cachegrind.out.* | awk '
		/^fn=/ { if ($2) names[$1] = $2; function_id = $1; getline; sums[names[function_id]] += $3 }
		END { for (name in sums) print int(sums[name] / 1048576), name }' | sort -nr >sums
	head -n 1 sums | grep -E '^[34][0-9] Repository::find$'
}
