# Prometheus's alerts for the metrics of numatop.service and of the DaemonSet.
#
# Each has a `command` to run: as root on the machine, or with kubectl where the target has the
# label numatop_pod. Other users choose the names of services, so no command has one.
groups:
  - name: numatop
    rules:
      # The service had a finding, of whatever cause, in most of the last 10 minutes. The alert's value
      # is the time at which they ended by the machine's own clock, which is the clock of its history.
      - alert: NumatopFinding
        expr: |
          0 * (
            sum without (cause) (count_over_time(numatop_finding[10m]))
              > on (job, instance) group_left ()
            sum by (job, instance) (count_over_time(numatop_verdict{verdict="findings"}[10m])) / 2
          )
          + on (job, instance) group_left ()
          max by (job, instance) (numatop_interval_end_timestamp_seconds)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ with $labels.service }}{{ . }} on {{ end }}{{ $labels.instance }} has a lasting
            NUMA problem{{ range printf "sum by (cause) (count_over_time(numatop_finding{instance=%q, service=%q}[10m]))"
            $labels.instance $labels.service | query | sortByLabel "cause" }}, "{{ .Labels.cause }}"{{ end }}.
          command: >-
            {{ with $labels.numatop_pod }}kubectl -n numatop exec {{ . }} --{{ else }}TZ=UTC{{ end }}
            numatop -i /var/lib/numatop/history.db --check --rows 20
            --from '{{ ((toTime $value).Add -600e9).Format "2006-01-02 15:04:05" }}'
            --to '{{ (toTime $value).Format "2006-01-02 15:04:05" }}'

      # Clean page cache counts as room, and the pool of huge pages is left out. The free node has
      # to have CPUs: a slower tier of memory is meant to fill last.
      - alert: NumatopNodeFull
        expr: |
          numatop_node_memory_available_bytes / (
            numatop_node_memory_size_bytes - numatop_node_hugepages_size_bytes
            or numatop_node_memory_size_bytes
          ) < 0.05
          and on (job, instance) (
            numatop_node_memory_available_bytes / numatop_node_memory_size_bytes > 0.25
            and numatop_node_cpu_ratio
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            NUMA node {{ $labels.node }} of {{ $labels.instance }} is full, while another has room.
          command: >-
            {{ with $labels.numatop_pod }}kubectl -n numatop exec {{ . }} -- {{ end }}numatop
            -n 1 --source none --view nodes,placement --group service

      # With one node nothing can be remote, so nothing is missed. Where numatop is meant to have
      # no source, as on arm64, leave "no-source" out.
      - alert: NumatopBlind
        expr: |
          (
            numatop_blind{reason=~"no-source|no-coverage|hidden"} == 1
            or numatop_verdict_unknown{reason=~"unplaced|machine-unread"} == 1
          )
          and on (job, instance) count by (job, instance) (numatop_node_memory_size_bytes) > 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            numatop on {{ $labels.instance }} cannot see all that it should ({{ $labels.reason }}),
            so it may miss problems.
          command: >-
            {{ with $labels.numatop_pod }}kubectl -n numatop exec {{ . }} -- {{ end }}numatop --check

      # The server says so itself. A textfile just stops changing.
      - alert: NumatopStale
        expr: |
          max without (reason) (numatop_blind{reason="stalled"} == 1)
          or time() - numatop_interval_end_timestamp_seconds > 3 * numatop_interval_seconds + 120
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: numatop on {{ $labels.instance }} has stopped measuring.
          command: >-
            {{ with $labels.numatop_pod }}kubectl -n numatop logs {{ . }}{{ else }}journalctl -u numatop -n 50{{ end }}

      # Without its history, the command of NumatopFinding has nothing to show.
      - alert: NumatopHistoryFailing
        expr: increase(numatop_history_failures_total[10m]) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: numatop on {{ $labels.instance }} cannot write its history. The disk may be full.
          command: >-
            {{ with $labels.numatop_pod }}kubectl -n numatop logs {{ . }}{{ else }}journalctl -u numatop -n 50{{ end }}

      # In any other job, such as node_exporter's, a machine is missed for a day after its last metrics.
      - alert: NumatopAbsent
        expr: |
          up{job="numatop"} == 0
          or (
            up == 1
            and on (job, instance) last_over_time(numatop_interval_seconds[1d])
            unless on (job, instance) {__name__=~"numatop_verdict|numatop_interval_seconds"}
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: There are no metrics from numatop on {{ $labels.instance }}.
          command: >-
            {{ with $labels.numatop_pod }}kubectl -n numatop describe pod {{ . }}{{ else }}systemctl status numatop{{ end }}

      - alert: NumatopNoTargets
        expr: absent(numatop_verdict) unless on () up{job="numatop"}
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Prometheus knows of no machine that runs numatop, so no other alert can fire.
          command: promtool check service-discovery /etc/prometheus/prometheus.yml numatop
