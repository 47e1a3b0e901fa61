package node

import (
	"strings"
	"testing"
)

const journal = "journalctl --no-pager -o cat -u schedprobe"

func (n *node) testUnit(t *testing.T) {
	inGuest(t, "dpkg --install /dist/*.deb; systemctl daemon-reload; systemctl start schedprobe")
	t.Cleanup(func() { inGuest(t, "systemctl stop schedprobe") })
	t.Log(awaitInGuest(t, "CAP_SYS_ADMIN", journal))

	inGuest(t, `install -D -m 644 -t /etc/systemd/system/schedprobe.service.d \
			/usr/share/doc/schedprobe/deploy/systemd/sys-admin.conf
		systemctl daemon-reload; systemctl restart schedprobe`)
	const targets = "busybox wget -qO- http://127.0.0.1:9464/api/v1/targets"
	awaitInGuest(t, `"state":"tracing"`, targets)
	n.addPod(t, "seen-by-unit", "default-scheduler", tooMuchCPU)
	awaitInGuest(t, "seen-by-unit", "busybox wget -qO- http://127.0.0.1:9464/api/v1/cycles")
	slacks := inGuest(t, `for thread in $(ls /proc/$(systemctl show -P MainPID schedprobe)/task); do
		cat /proc/$thread/timerslack_ns; done`)
	wantAll(t, slacks, "4000000")
	log := inGuest(t, "journalctl -o cat _SYSTEMD_INVOCATION_ID=$(systemctl show -P InvocationID schedprobe)")
	t.Log(log)
	if strings.Contains(log, "tracefs") {
		t.Error("it cannot use tracefs")
	}

	// Go's runtime ends a program on this signal just as it does after a panic.
	inGuest(t, "systemctl kill --kill-whom=main --signal=SEGV schedprobe")
	awaitInGuest(t, "NRestarts=1", "systemctl show -p NRestarts schedprobe")
	awaitInGuest(t, `"state":"tracing"`, targets)

	inGuest(t, "echo 'slwo: 1s' >>/etc/schedprobe/agent.yaml; systemctl restart schedprobe")
	awaitInGuest(t, "SubState=failed", "systemctl show -p SubState schedprobe")
	wantAll(t, inGuest(t, journal), "did you mean slow?")
}
