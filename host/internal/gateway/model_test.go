package gateway_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

var (
	sequences = flag.Int("sequences", 300, "how many random sequences the model test runs")
	firstSeed = flag.Int("seed", 1, "the seed of the first")
)

// TestModel runs random joins, calls, cancels, reloads, stops, upgrades and deaths,
// and then checks what became of every call.
func TestModel(t *testing.T) {
	warm := t.TempDir()
	for seed := *firstSeed; seed < *firstSeed+*sequences && !t.Failed(); seed++ {
		m := &model{rand: rand.New(rand.NewPCG(uint64(seed), 0))}
		stateDir := pick(m, warm, os.DevNull) // Nothing can be stored below the second.
		inWorldAt(t, stateDir, func(w *world) {
			m.world = w
			defer func() {
				if w.t.Failed() {
					w.t.Logf("seed %d:\n%s", seed, strings.Join(m.diary, "\n"))
				}
			}()
			m.play()
			m.check()
		}, m.newServer("a"), m.newServer("b"))
	}
}

type model struct {
	*world
	rand     *rand.Rand
	diary    []string
	kinds    map[string]kind
	visitors []*visitor
	sent     []*modelCall
	// requests counts the calls, and again those that were carried to the next host.
	requests int
	draining bool
	killed   bool
	steering sync.WaitGroup
}

// A visitor is a client that outlasts hosts, as one behind connect does.
type visitor struct {
	*client
	as   gateway.Client
	left bool
}

type modelCall struct {
	*pending
	from        *visitor
	label, tool string
	order       order
	// givenUp says that it was cancelled, or its client left.
	givenUp bool
}

func pick[T any](m *model, choices ...T) T { return choices[m.rand.IntN(len(choices))] }

func (m *model) logf(format string, args ...any) {
	m.diary = append(m.diary, time.Now().Format("04:05.000 ")+fmt.Sprintf(format, args...))
}

func (m *model) newServer(label string) config.Server {
	if m.kinds == nil {
		m.kinds = map[string]kind{}
	}
	m.kinds[label] = kind{Eras: pick(m, "legacy", "modern", "both"), StartTakes: pick(m, 0, 50*time.Millisecond, 3*time.Second)}
	s := server(label, m.kinds[label])
	s.Scope = pick(m, config.ScopeSession, config.ScopeWorkspace, config.ScopeGlobal)
	return m.withOtherLimits(s)
}

// withOtherLimits picks none so low that a call would fail for them.
func (m *model) withOtherLimits(s config.Server) config.Server {
	s.ConnectTimeout, s.Timeout, s.MaxConcurrentCalls = time.Hour, pick(m, 10*time.Second, time.Minute), pick(m, 0, 0, 1, 2)
	s.Lifecycle = config.Lifecycle{IdleTimeout: pick(m, 0, time.Millisecond, time.Second), MaxLifetime: pick(m, 0, 0, 2*time.Second)}
	return s
}

func (m *model) play() {
	steps := []func(){
		m.join, m.join, m.call, m.call, m.call, m.call, m.call, m.call, m.call, m.call, m.cancel, m.leave,
		m.wait, m.wait, m.wait, m.editLimits, m.editTransport, m.stopServer, m.killServer, m.upgrade,
	}
	m.join()
	for range 40 {
		pick(m, steps...)()
	}
	if m.draining {
		m.upgrade()
	}
	for _, c := range m.sent {
		c.await()
	}
	m.steering.Wait()
}

func (m *model) wait() {
	pass(pick(m, 0, time.Millisecond, 50*time.Millisecond, time.Second, 6*time.Second))
}

func (m *model) present() []*visitor {
	return slices.DeleteFunc(slices.Clone(m.visitors), func(v *visitor) bool { return v.left })
}

func (m *model) join() {
	v := &visitor{as: gateway.Client{Server: pick(m, "", "a", "b"), Dir: pick(m, "/x", "/y")}}
	m.connect(v, pick(m, mcp.Modern, mcp.LatestLegacy))
	m.visitors = append(m.visitors, v)
	m.logf("%d joins %q in %s, %s", len(m.visitors)-1, v.as.Server, v.as.Dir, v.hello.Revision)
}

func (m *model) connect(v *visitor, revision string) {
	if v.client = m.dial(v.as, revision, "{}"); revision != mcp.Modern {
		v.initialize()
	}
}

func (m *model) leave() {
	if present := m.present(); len(present) > 1 {
		v := pick(m, present...)
		m.logf("%d leaves", slices.Index(m.visitors, v))
		for _, c := range m.sent {
			c.givenUp = c.givenUp || c.from == v
		}
		v.left = true
		v.session.Close()
	}
}

func (m *model) call() {
	c := &modelCall{from: pick(m, m.present()...), order: order{N: len(m.sent) + 1, Takes: pick(m, 0, 0, time.Millisecond, 2*time.Second, 25*time.Second)}}
	c.label, c.tool, c.order.Progress = c.from.as.Server, "t", c.order.Takes > 2*time.Second
	if c.label == "" {
		c.label = pick(m, "a", "b")
		c.tool = c.label + "__t"
	}
	m.logf("%d sends call %d to %s, for %s", slices.Index(m.visitors, c.from), c.order.N, c.label, c.order.Takes)
	m.sent = append(m.sent, c)
	m.send(c)
}

func (m *model) send(c *modelCall) {
	c.pending = c.from.call(c.tool, c.order)
	m.requests++
}

func (m *model) cancel() {
	if len(m.sent) > 0 {
		if c := pick(m, m.sent...); !c.finished() {
			m.logf("call %d is cancelled", c.order.N)
			c.givenUp = true
			c.cancel()
		}
	}
}

func (m *model) editLimits() {
	m.logf("limits are edited")
	m.reload(m.withOtherLimits(m.servers[0]), m.withOtherLimits(m.servers[1]))
}

func (m *model) editTransport() {
	servers := slices.Clone(m.servers)
	s := &servers[m.rand.IntN(2)]
	k := m.kinds[s.Label]
	k.Version++
	m.logf("%s gets version %d", s.Label, k.Version)
	m.kinds[s.Label], s.Transport = k, server(s.Label, k).Transport
	m.reload(servers...)
}

func (m *model) stopServer() {
	g, label := m.g, pick(m, "a", "b")
	m.logf("%s is stopped", label)
	m.steering.Go(func() { _ = g.Stop(context.Background(), label, false) })
}

func (m *model) killServer() {
	if alive := m.alive(); len(alive) > 0 {
		p := pick(m, alive...)
		m.logf("process %d of %s is killed", p.pid, p.label)
		m.killed = true
		p.kill()
	}
}

// upgrade takes two steps, so that others fall between them.
func (m *model) upgrade() {
	if m.draining = !m.draining; m.draining {
		m.logf("the host drains")
		m.g.StopAdmitting()
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), pick(m, 0, time.Second, 10*time.Second))
	defer cancel()
	_ = m.g.AwaitCalls(ctx) // A host is replaced whether or not its calls have ended.
	m.logf("the host is replaced")
	m.restartHost()
	for _, v := range m.present() {
		m.connect(v, v.hello.Revision)
	}
	for _, c := range m.sent {
		if !c.finished() {
			m.t.Fatalf("the closed host left call %d unanswered", c.order.N)
		} else if mcp.NotRun(c.answer) && !c.givenUp {
			m.send(c)
		}
	}
}

func (m *model) check() {
	pass(time.Second)
	processes, runs := m.history()
	ranOn, latest := map[int]*process{}, map[string]int{}
	for _, r := range runs {
		c := m.sent[r.n-1]
		line := fmt.Sprint(slices.Index(m.visitors, c.from), c.label)
		switch {
		case ranOn[r.n] != nil:
			m.t.Errorf("call %d ran twice", r.n)
		case r.n < latest[line]:
			m.t.Errorf("call %d ran after call %d", r.n, latest[line])
		case r.on.label != c.label:
			m.t.Errorf("call %d ran on %s", r.n, r.on.label)
		}
		ranOn[r.n], latest[line] = r.on, r.n
	}
	for _, c := range m.sent {
		if problem := m.judge(c, ranOn[c.order.N]); problem != "" {
			m.t.Errorf("call %d %s: %s", c.order.N, problem, c.answer.Raw)
		}
	}
	for _, p := range processes {
		if stopped, _ := p.fate(); stopped == "reload" && p.kind.Version == m.kinds[p.label].Version {
			m.t.Errorf("process %d was stopped for a change of limits", p.pid)
		}
	}
	if events := len(m.calls()); events != m.requests {
		m.t.Errorf("%d events for %d calls", events, m.requests)
	}

	for _, v := range m.present() {
		v.session.Close()
	}
	pass(6 * time.Minute)
	if backends, alive := len(m.g.Pool.Backends()), len(m.alive()); backends+alive > 0 || m.g.Busy() {
		m.t.Errorf("all clients have left, and there are %d backends and %d processes", backends, alive)
	}
}

// judge returns what is wrong with a call's outcome. on is nil if it never ran.
func (m *model) judge(c *modelCall, on *process) string {
	message := c.answer.Error.Get("message").Text()
	switch {
	case c.answer.Result != nil:
		if on == nil || string(c.answer.Result.Get("pid")) != strconv.Itoa(on.pid) {
			return "got another's answer"
		}
	case strings.Contains(message, "unknown"):
		if on == nil {
			return "never ran"
		}
		if stopped, killed := on.fate(); !killed && stopped != "stop" && stopped != "shutdown" {
			return "was cut off by a stop for " + stopped
		}
	case c.answer.Raw == nil && c.givenUp:
	case on != nil:
		return "ran"
	case c.givenUp, m.killed && strings.Contains(message, errKilled.Error()):
	default:
		return "failed for no fault of its server"
	}
	return ""
}
