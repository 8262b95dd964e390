# Prometheus alert rules for `aqltap metrics`. List this file under `rule_files`.
groups:
  - name: aqltap
    rules:
      - alert: AqltapGpuHang
        expr: aqltap_oldest_unfinished_packet_age_seconds > 30
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} on {{ $labels.host }} has left a packet unfinished for
            {{ $value | humanizeDuration }}. Run `aqltap explain` on the trace folder.

      # The mean of the last 10 minutes, against that of the hour that ended an hour ago. Kernels
      # that keep a GPU busy for under 1% of the time are not judged.
      - alert: AqltapKernelRegression
        expr: |
          (
            rate(aqltap_kernel_gpu_seconds_total{kernel!="other"}[10m])
              / rate(aqltap_kernel_dispatches_total[10m])
          ) / (
            rate(aqltap_kernel_gpu_seconds_total[1h] offset 1h)
              / rate(aqltap_kernel_dispatches_total[1h] offset 1h)
          ) > 1.25
          and rate(aqltap_kernel_gpu_seconds_total[10m]) > 0.01
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.kernel }} takes {{ $value | printf "%.1f" }} times as long as it did an hour ago.

      - alert: AqltapRecordsLost
        expr: increase(aqltap_lost_records_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: aqltap has lost records of {{ $labels.kind }}. Run `aqltap report` on the trace folder.
