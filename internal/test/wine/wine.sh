#!/usr/bin/env bash
# Builds the Windows tests and runs them under Wine, in a prefix under .tools.
# Arguments go to the test binary, as in: wine.sh -test.v -test.run=Shim
set -euo pipefail
cd "$(dirname "$0")/../../.."

for tool in wine wineserver x86_64-w64-mingw32-gcc; do
	command -v "$tool" >/dev/null || {
		echo "$tool is not on PATH: on Debian, install wine, wine64 and gcc-mingw-w64-x86-64-win32" >&2
		exit 1
	}
done

export WINEPREFIX="$PWD/.tools/wine" WINEARCH=win64 WINEDEBUG=-all LC_ALL=C.UTF-8
# Wine is not to download Mono or Gecko, add to the user's menus, or open windows.
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
unset DISPLAY WAYLAND_DISPLAY

mkdir -p "$WINEPREFIX"
# Runs take turns, since each ends every process in the prefix.
exec 9>"$WINEPREFIX.lock"
flock 9
trap 'wineserver --kill || true; wineserver --wait' EXIT

library="$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
if [[ ! -e $library ]]; then
	wine wineboot --init
	# Later versions of Wine bring their own.
	[[ -e $library ]] || x86_64-w64-mingw32-gcc -shared -o "$library" internal/test/wine/testdata/bcryptprimitives.c -ladvapi32
fi

programs="$WINEPREFIX/drive_c/programs"
export GOOS=windows GOARCH=amd64 CGO_ENABLED=0
go build -buildvcs=false -ldflags=-w -o "$programs/" ./cmd/mcpherd ./internal/test/testserver/cmd/testserver
go test -c -tags wine -ldflags=-checklinkname=0 -o "$programs/" ./internal/test/wine

cd "$programs"
run() {
	MCPHERD_TEST_PROGRAMS='C:\programs' wine wine.test.exe -test.timeout=5m "$@" </dev/null 2>&1 | tee output.log
}

# Under Wine, a batch file now and then ends at once without running its program.
# So the tests of those, and no others, get a second try.
if ! run "$@"; then
	failed=$(sed -n 's/^--- FAIL: \([A-Za-z]*\).*/\1/p' output.log)
	[[ -n $failed ]] && ! grep -qv '^TestShim' <<<"$failed" || exit 1
	echo "Trying again:" $failed
	run -test.run="^($(paste -sd'|' <<<"$failed"))\$"
fi
