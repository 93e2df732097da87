# Under ibs and pebs a remote share is one of loads; under timer it is one of time. So each rule
# matches series only with those of the same source, and none aggregates the label away.
groups:
  - name: numatop
    rules:
      - alert: NumatopRemoteLoads
        expr: |
          numatop_process_remote_ratio{source=~"ibs|pebs", pid!="[other]"}
            - numatop_process_remote_margin_ratio > 0.5
          and numatop_process_cpu_cores > 0.5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            At least {{ $value | humanizePercentage }} of the loads from memory of
            {{ $labels.comm }} ({{ $labels.pid }}) are remote.

      - alert: NumatopRemoteTime
        expr: |
          numatop_process_remote_stall_ratio{source="timer", pid!="[other]"} > 0.25
          and numatop_process_remote_margin_ratio < 0.2
          and numatop_process_cpu_cores > 0.5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.comm }} ({{ $labels.pid }}) spends about {{ $value | humanizePercentage }}
            of its time waiting for remote memory.

      - alert: NumatopLosingSamples
        expr: rate(numatop_lost_records_total[10m]) > 0.05 * rate(numatop_samples_total[10m])
        for: 15m
        labels:
          severity: info
        annotations:
          summary: numatop loses more than one record for every 20 samples.

      - alert: NumatopStale
        expr: time() - numatop_interval_end_timestamp_seconds > 3 * numatop_interval_seconds + 120
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: numatop has stopped replacing its file, so its figures are old.
