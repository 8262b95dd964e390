# Cases for `promtool test rules`. After two hours, the kernels `slower`, `tiny` and `other` take twice
# as long, and `busier` is dispatched twice as often.
rule_files: [../../../examples/server/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: 'aqltap_kernel_dispatches_total{kernel="slower"}', values: 0+600x180 }
      - { series: 'aqltap_kernel_gpu_seconds_total{kernel="slower"}', values: 0+6x120 732+12x59 }
      - { series: 'aqltap_kernel_dispatches_total{kernel="other"}', values: 0+600x180 }
      - { series: 'aqltap_kernel_gpu_seconds_total{kernel="other"}', values: 0+6x120 732+12x59 }
      - { series: 'aqltap_kernel_dispatches_total{kernel="tiny"}', values: 0+600x180 }
      - { series: 'aqltap_kernel_gpu_seconds_total{kernel="tiny"}', values: 0+0.1x120 12.2+0.2x59 }
      - { series: 'aqltap_kernel_dispatches_total{kernel="busier"}', values: 0+600x120 73200+1200x59 }
      - { series: 'aqltap_kernel_gpu_seconds_total{kernel="busier"}', values: 0+6x120 732+12x59 }
      - { series: 'aqltap_oldest_unfinished_packet_age_seconds{gpu="g",host="h"}', values: 0 29 29 40 0 60 120 }
      - { series: 'aqltap_lost_records_total{kind="calls"}', values: 5x20 6x20 }
    alert_rule_test:
      - { eval_time: 2h, alertname: AqltapKernelRegression, exp_alerts: [] }
      - eval_time: 2h30m
        alertname: AqltapKernelRegression
        exp_alerts:
          - exp_labels: { kernel: slower, severity: warning }
            exp_annotations: { summary: slower takes 2.0 times as long as it did an hour ago. }
      - { eval_time: 2m, alertname: AqltapGpuHang, exp_alerts: [] }
      - { eval_time: 3m, alertname: AqltapGpuHang, exp_alerts: [] }
      - eval_time: 6m
        alertname: AqltapGpuHang
        exp_alerts:
          - exp_labels: { gpu: g, host: h, severity: critical }
            exp_annotations:
              summary: GPU g on h has left a packet unfinished for 2m 0s. Run `aqltap explain` on the trace folder.
      - { eval_time: 15m, alertname: AqltapRecordsLost, exp_alerts: [] }
      - eval_time: 25m
        alertname: AqltapRecordsLost
        exp_alerts:
          - exp_labels: { kind: calls, severity: warning }
            exp_annotations: { summary: aqltap has lost records of calls. Run `aqltap report` on the trace folder. }
