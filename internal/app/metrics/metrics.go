// Package metrics turns a host's events and status into Prometheus metrics.
package metrics

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

// Metrics are those of one host.
type Metrics struct {
	registry                     *prometheus.Registry
	starts, stops, reaped, calls *prometheus.CounterVec
	latency                      *prometheus.HistogramVec
}

// New returns metrics that have counted nothing yet.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	liveHeap := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)})
	registry.MustRegister(collectors.NewGoCollector(liveHeap), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"server"}, labels...))
	}
	return &Metrics{
		registry: registry,
		starts:   counter("mcpherd_server_starts_total", "Starts that completed their handshake."),
		stops:    counter("mcpherd_server_stops_total", "Stops, failed starts included.", "reason"),
		reaped:   counter("mcpherd_processes_reaped_total", "Processes ended by a plugin, the host, or a ledger sweep.", "by"),
		calls:    counter("mcpherd_calls_total", "Calls that needed a server.", "method", "outcome"),
		latency: promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
			Name: "mcpherd_call_duration_seconds", Help: "Time from a call's arrival to its end, any start included.",
			Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 300},
		}, []string{"server", "method"}),
	}
}

// Observe is a [shared.Observer].
func (m *Metrics) Observe(e shared.Event) {
	switch e.Kind {
	case shared.EventStarted:
		m.starts.WithLabelValues(e.Server).Inc()
	case shared.EventStopped:
		m.stops.WithLabelValues(e.Server, e.Reason).Inc()
	case shared.EventReaped:
		m.reaped.WithLabelValues(e.Server, e.Reason).Add(float64(e.Processes))
	case shared.EventCall:
		// A client may name any method, and each would be a series for ever.
		if !slices.Contains([]string{mcp.CallTool, mcp.ReadResource, mcp.GetPrompt, mcp.Complete}, e.Method) {
			e.Method = "other"
		}
		m.calls.WithLabelValues(e.Server, e.Method, e.Reason).Inc()
		m.latency.WithLabelValues(e.Server, e.Method).Observe(e.Duration.Seconds())
	}
}

// Watch adds gauges that are read from status at each scrape.
func (m *Metrics) Watch(status func() []host.ServerStatus) {
	gauge := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, append([]string{"server"}, labels...), nil)
	}
	memory := gauge("mcpherd_server_memory_bytes", "Memory of all the server's processes.")
	processes := gauge("mcpherd_server_processes", "Its processes, plugins included.")
	clients := gauge("mcpherd_server_clients", "Sessions that see it.")
	instances := gauge("mcpherd_server_instances", "Its instances.", "state")

	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		type series struct {
			desc          *prometheus.Desc
			server, state string
		}
		sums := map[series]float64{}
		for _, s := range status() {
			sums[series{memory, s.Label, ""}] += float64(s.Memory)
			sums[series{processes, s.Label, ""}] += float64(len(s.PIDs))
			sums[series{clients, s.Label, ""}] += float64(s.Clients)
			sums[series{instances, s.Label, s.State}]++
		}
		for s, sum := range sums {
			labels := []string{s.server}
			if s.state != "" {
				labels = append(labels, s.state)
			}
			out <- prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, sum, labels...)
		}
	}))
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}
