package container

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func command(line string, env ...string) *exec.Cmd {
	args := strings.Split(line, " ")
	return &exec.Cmd{Path: args[0], Args: args, Env: append(env, "MCPHERD_MARKER=M")}
}

func TestTrack(t *testing.T) {
	for _, test := range []struct {
		before, global, after string
		volumes               bool
	}{
		{"docker run", "", "-i --rm image", true},
		{`C:\bin\Docker.EXE container run`, "", "-it --name run image", false},
		{"/usr/bin/docker --context run -D -Htcp://h --tls run", "--context run -D -Htcp://h --tls", "image", false},
		{"podman --remote --url=u -c x container run", "--remote --url=u -c x", "--rm=false image", false},
		{"docker run", "", "--rm=True image", true},
		{"docker run", "", "--rm --rm=0 image", false},
		{"docker run", "", "--cidfile=mine --rm image", true},
		{"docker run", "", "-i image --rm", false},
	} {
		cmd := command(test.before + " " + test.after)
		c := Track(cmd)
		if got, want := strings.Join(cmd.Args, " "), test.before+" --label mcpherd.start=M "+test.after; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if strings.Join(c.Engine.Flags, " ") != test.global || c.Volumes != test.volumes {
			t.Errorf("%v: got %+v", cmd.Args, c)
		}
	}
}

func TestTrackLeavesOtherCommandsAlone(t *testing.T) {
	for _, line := range []string{"docker", "docker container", "docker exec -i c run", "docker compose run x", "docker mcp gateway run", "uv run x"} {
		if cmd := command(line); Track(cmd) != nil || strings.Join(cmd.Args, " ") != line {
			t.Errorf("%s became %v", line, cmd.Args)
		}
	}
}

func TestEngineGetsTheRunsDaemonAndNoSecret(t *testing.T) {
	t.Setenv("DOCKER_CONTEXT", "the sweeper's")
	t.Setenv("XDG_RUNTIME_DIR", "the sweeper's")
	c := Track(command("docker run -e TOKEN=secret image", "DOCKER_HOST=h", "DOCKER_AUTH_CONFIG=secret", "KEY=secret"))
	cmd := c.Engine.command([]string{"ps"})
	all := strings.Join(slices.Concat(cmd.Args, cmd.Env), " ")
	if !slices.Contains(cmd.Env, "DOCKER_HOST=h") || strings.Contains(all, "secret") || strings.Contains(all, "sweeper") {
		t.Errorf("got %s", all)
	}
}

func FuzzTrack(f *testing.F) {
	f.Add("-H x container run -it --cidfile=f image a")
	f.Fuzz(func(t *testing.T, args string) {
		cmd := command("docker " + args)
		Track(cmd)
		if strings.Replace(strings.Join(cmd.Args, " "), " --label mcpherd.start=M", "", 1) != "docker "+args {
			t.Errorf("%q became %q", args, cmd.Args)
		}
	})
}
