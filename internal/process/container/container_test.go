//go:build unix

package container

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var someID = strings.Repeat("ab", 32)

// scripted returns a container whose engine is a script, in which $id is its id.
func scripted(t *testing.T, script string) (c *Container, calls func() string) {
	dir := t.TempDir()
	script = `id=` + someID + `; echo "$*" | sed s/$id/ID/ >>calls; ` + script
	return &Container{Engine: Engine{
			Path: "/bin/sh", Flags: []string{"-c", script, "docker"}, Env: []string{"PATH=" + os.Getenv("PATH")}, Dir: dir, Marker: "M",
		}}, func() string {
			data, _ := os.ReadFile(filepath.Join(dir, "calls"))
			return string(data)
		}
}

func TestRemoveUsesOnlyFullIDs(t *testing.T) {
	c, calls := scripted(t, `[ $1 != ps ] || printf 'Emulating Docker\nabab\n%s\r\n' $id`)
	c.Volumes = true
	ids, err := c.Remove(t.Context())
	want := "ps --all --quiet --no-trunc --filter label=mcpherd.start=M\nkill ID\nrm --force --volumes ID\n"
	if err != nil || len(ids) != 1 || calls() != want {
		t.Errorf("got %v, %v after:\n%s", ids, err, calls())
	}
}

func TestRemoveWaitsForARemovalInProgress(t *testing.T) {
	c, _ := scripted(t, `[ $1 = ps ] || exit 1; [ $(wc -l <calls) -gt 4 ] || echo $id`)
	if ids, err := c.Remove(t.Context()); err != nil || len(ids) != 1 {
		t.Errorf("got %v, %v", ids, err)
	}
}

func TestRemoveQuotesTheEngine(t *testing.T) {
	c, _ := scripted(t, `printf 'no \033[31mdaemon\n' >&2; exit 1`)
	if _, err := c.Remove(t.Context()); !errors.Is(err, ErrNotRemoved) || !strings.HasSuffix(err.Error(), "ps exited with status 1: no daemon") {
		t.Errorf("got %v", err)
	}
}

func TestRemoveDoesNotTakeSilenceForAbsence(t *testing.T) {
	c, _ := scripted(t, `sleep 600`)
	c.Refused = true
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := c.Remove(ctx); !errors.Is(err, ErrNotRemoved) {
		t.Errorf("got %v", err)
	}
}
