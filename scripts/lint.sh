#!/bin/sh
# Runs the linters and type checkers: lint.sh [go] [python] [javascript]. It fetches those that are missing.
set -eu

lint_go() {
	golangci="golangci-lint"
	command -v "$golangci" >/dev/null || golangci="go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0"
	for module in $(git ls-files go.mod '*/go.mod' ':!:*/testdata/*' ':!:examples/*'); do
		(cd "$(dirname "$module")" && go vet -tags external ./... && $golangci run --allow-serial-runners --build-tags external ./...)
	done
}

lint_python() {
	venv=.cache/lint
	[ -d "$venv" ] || python3 -m venv "$venv"
	"$venv/bin/pip" install --quiet --disable-pip-version-check --requirement scripts/requirements.txt
	"$venv/bin/ruff" check --quiet .
	"$venv/bin/ruff" format --quiet --diff .
	# These are scripts, not one package, and may share a name: each is checked by itself.
	for script in $(git ls-files '*.py' ':!:*/test_*.py' ':!:*/testdata/*'); do
		"$venv/bin/mypy" --no-error-summary "$script"
	done
}

lint_javascript() {
	npm install --silent --no-audit --no-fund --no-package-lock --ignore-scripts
	npm run --silent lint
}

[ $# -gt 0 ] || set -- go python javascript
for language in "$@"; do
	echo "Checking $language"
	"lint_$language"
done
