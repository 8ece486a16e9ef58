//go:build unix

package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/remote/egress"
)

// seatbeltBase denies all but what any program needs. Of the system's services it
// allows those for users' names, logs and certificates, and not the keychain's.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max")
  (sysctl-name "kern.version" "kern.hostname" "kern.argmax" "kern.boottime" "kern.usrstack64" "vm.loadavg" "sysctl.proc_translated"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger" "com.apple.logd"
  "com.apple.system.notification_center" "com.apple.trustd.agent"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/dtracehelper"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))
`

// seatbeltOpenNetwork is every address, and the socket through which names are resolved.
const seatbeltOpenNetwork = `(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.networkd"))
`

// seatbeltArguments returns the flags of macOS's sandbox-exec. A later rule overrides
// an earlier one. Paths are parameters, so that none is ever read as part of the profile.
func seatbeltArguments(files layout, network egress.Rules, proxyPort int) (args []string) {
	var text strings.Builder
	text.WriteString(seatbeltBase)
	rule := func(action, filter string, paths ...string) {
		for _, path := range paths {
			name := fmt.Sprint("P", len(args)/2)
			args = append(args, "-D", name+"="+path)
			fmt.Fprintf(&text, "(%s (%s (param %q)))\n", action, filter, name)
		}
	}
	own := []string{files.home, files.temp}
	rule("allow file-read*", "subpath", files.read...)
	rule("allow file-read* file-write*", "subpath", files.write...)
	rule("deny file-write*", "subpath", files.guarded...)
	rule("deny file-read* file-write*", "subpath", files.hidden...)
	rule("deny file-write-unlink", "literal", files.pins(slices.Concat(files.guarded, files.hidden))...)
	rule("allow file-read*", "subpath", files.handouts)
	rule("allow file-read* file-write* network-bind network-inbound network-outbound", "subpath", own...)
	rule("allow file-read-metadata", "literal", files.approaches()...)

	if network.Open {
		text.WriteString(seatbeltOpenNetwork)
		return append(args, "-p", text.String())
	}
	ports := []int{proxyPort}
	for _, port := range network.Loopback() {
		ports = append(ports, int(port.Port()))
	}
	for _, port := range ports {
		fmt.Fprintf(&text, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", port)
	}
	return append(args, "-p", text.String())
}
