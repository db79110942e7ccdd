#!/bin/sh
# Runs each fuzz target for the given time, one by one as Go requires: fuzz.sh 20s.
set -eu

git grep -Eo '^func Fuzz[A-Za-z0-9_]*' -- 'cmd/*_test.go' 'internal/*_test.go' | while IFS=': ' read -r file _ target; do
	echo "Fuzzing $target in $file"
	go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" "./$(dirname "$file")"
done
