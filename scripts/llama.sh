#!/bin/sh
# Installs llama.cpp for `make run`, if the service will need it and it is missing.
# It never fails: without a model the service still starts, and says what it lacks.

# internal/localmodel looks in the same folder.
case "$(uname -s)" in
Darwin) folder="$HOME/Library/Caches/toolchat/llama.cpp" ;;
*) folder="${XDG_CACHE_HOME:-$HOME/.cache}/toolchat/llama.cpp" ;;
esac

has() { command -v "$1" >/dev/null 2>&1; }

has_provider() {
	[ -n "$OPENAI_API_KEY$OPENAI_BASE_URL" ] ||
		grep -Eqs '^[^#]*providers"? *:' "${TOOLCHAT_CONFIG:-toolchat.yaml}"
}

install_with() {
	echo "No provider is set and llama.cpp is missing, so $1 is installing it$2."
	manager=$1
	shift 2
	"$manager" "$@" </dev/null
}

if has_provider || has llama-server || [ -x "$folder/bin/llama-server" ]; then
	exit 0
fi

# micromamba sets itself up as a shell function, and leaves the program's path in MAMBA_EXE.
for manager in micromamba "$MAMBA_EXE" mamba conda; do
	if has "$manager"; then
		install_with "$manager" " in $folder" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge llama.cpp && exit 0
		break
	fi
done
if has brew; then
	install_with brew "" install llama.cpp && exit 0
fi

echo "To run a local model, install llama.cpp (https://github.com/ggml-org/llama.cpp) so that llama-server is on PATH."
echo "To use a hosted model instead, run: OPENAI_API_KEY=... make run"
