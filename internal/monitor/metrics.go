package monitor

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/instance"
)

// latencyBuckets run from a quarter of a millisecond to over an hour.
var latencyBuckets = prometheus.ExponentialBuckets(0.00025, 2, 25)

// Metrics are a server's Prometheus metrics. No label holds anything that a client chose,
// so the number of series is fixed.
type Metrics struct {
	registry *prometheus.Registry
	factory  promauto.Factory

	queries, rows                         *prometheus.CounterVec
	duration                              *prometheus.HistogramVec
	queueTime                             prometheus.Histogram
	bytesRead, bytesSkipped, bytesSpilled prometheus.Counter
	groupsRead, groupsSkipped             prometheus.Counter
}

// NewMetrics returns the metrics of the process, and those of queries at zero.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	f := promauto.With(prometheus.WrapRegistererWithPrefix("shearwater_", registry))
	counter := func(name, help string) prometheus.Counter {
		return f.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m := &Metrics{
		registry: registry, factory: f,
		queries: f.NewCounterVec(prometheus.CounterOpts{
			Name: "queries_total", Help: "Statements that have ended.",
		}, []string{"kind", "outcome"}),
		rows: f.NewCounterVec(prometheus.CounterOpts{
			Name: "rows_total", Help: "Rows sent, or written or deleted.",
		}, []string{"kind"}),
		duration: f.NewHistogramVec(prometheus.HistogramOpts{
			Name: "query_duration_seconds", Help: "Time from a statement's arrival to its end.",
			Buckets: latencyBuckets,
		}, []string{"kind"}),
		queueTime: f.NewHistogram(prometheus.HistogramOpts{
			Name: "query_queue_seconds", Help: "Time that a statement spent queued.", Buckets: latencyBuckets,
		}),
		bytesRead: counter("read_bytes_total", "Compressed bytes that queries needed, cached or not."),
		bytesSkipped: counter("skipped_bytes_total",
			"Compressed bytes of their tables that finished queries did without."),
		bytesSpilled:  counter("spilled_bytes_total", "Bytes written to temporary files."),
		groupsRead:    counter("read_row_groups_total", "Row groups that queries read from."),
		groupsSkipped: counter("skipped_row_groups_total", "Row groups that finished queries did without."),
	}
	// A series that appears only with its first event has no rate for that event.
	for _, kind := range activity.Kinds {
		m.rows.WithLabelValues(string(kind))
		m.duration.WithLabelValues(string(kind))
		for _, outcome := range activity.Outcomes {
			m.queries.WithLabelValues(string(kind), string(outcome))
		}
	}
	return m
}

// Observe counts a query that has ended.
func (m *Metrics) Observe(s activity.Status) {
	m.queries.WithLabelValues(string(s.Kind), string(s.State)).Inc()
	m.rows.WithLabelValues(string(s.Kind)).Add(float64(s.Rows))
	m.duration.WithLabelValues(string(s.Kind)).Observe(s.Duration.Seconds())
	m.queueTime.Observe(s.QueueTime.Seconds())
	m.bytesRead.Add(float64(s.Stats.Bytes.Read))
	m.bytesSkipped.Add(float64(s.Skipped(s.Stats.Bytes)))
	m.bytesSpilled.Add(float64(s.Stats.SpilledBytes))
	m.groupsRead.Add(float64(s.Stats.RowGroups.Read))
	m.groupsSkipped.Add(float64(s.Skipped(s.Stats.RowGroups)))
}

// Watch adds the gauges of load, memory and caches, which are read at each scrape.
func (m *Metrics) Watch(served *instance.Instance) {
	sessions := served.Sessions
	gauge := func(name, help string, value func() int64) {
		m.factory.NewGaugeFunc(
			prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("queries_running", "Statements in progress that are not queued for a slot.", func() int64 {
		running, _ := sessions.Load()
		return int64(running)
	})
	gauge("queries_queued", "Statements that are queued for a slot.", func() int64 {
		_, queued := sessions.Load()
		return int64(queued)
	})
	gauge("memory_budget_bytes", "The memory that queries and caches may hold.", sessions.MemoryLimit)
	gauge("memory_used_bytes", "The part of the budget that is held.", func() int64 {
		all, _ := sessions.MemoryUsed()
		return all
	})
	gauge("memory_query_bytes", "The part of the budget that queries hold.", func() int64 {
		_, held := sessions.MemoryUsed()
		return held
	})
	gauge("background_work", "1 while caches are being filled or indexes built, and otherwise 0.", func() int64 {
		if served.IsWarming() {
			return 1
		}
		return 0
	})
	cached := served.Catalog.Cache()
	for name, usage := range map[string]func() cache.Usage{
		"data": cached.Data().Usage, "metadata": cached.Metadata().Usage,
		"disk": func() cache.Usage { return cache.Usage(served.Catalog.Disk().Usage()) },
	} {
		labels := prometheus.Labels{"cache": name}
		m.factory.NewGaugeFunc(
			prometheus.GaugeOpts{Name: "cache_bytes", Help: "The size of what is cached.", ConstLabels: labels},
			func() float64 { return float64(usage().Bytes) })
		m.factory.NewCounterFunc(
			prometheus.CounterOpts{
				Name: "cache_hits_total", Help: "Look-ups that found their value.", ConstLabels: labels,
			},
			func() float64 { return float64(usage().Hits) })
		m.factory.NewCounterFunc(
			prometheus.CounterOpts{Name: "cache_misses_total", Help: "Look-ups that did not.", ConstLabels: labels},
			func() float64 { return float64(usage().Misses) })
	}
}
