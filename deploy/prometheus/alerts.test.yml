rule_files: [alerts.yml]
tests:
  - name: a busy service raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="driftless"}', values: 1x120 }
      - { series: 'driftless_jobs_oldest_seconds{exported_job="backfill"}', values: 3600x120 }
      - { series: 'driftless_jobs_running{exported_job="backfill"}', values: 2x120 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 2h, exp_samples: [] }
  - name: a service in trouble raises every alert
    interval: 1m
    input_series:
      - { series: 'up{job="driftless"}', values: 0x420 }
      - { series: 'driftless_jobs_oldest_seconds{exported_job="backfill"}', values: 50000x420 }
      - { series: 'driftless_jobs_running{exported_job="backfill"}', values: 0x420 }
      - { series: 'driftless_jobs_retrying{exported_job="sync"}', values: 1x420 }
      - { series: 'driftless_jobs_retrying{exported_job="visit"}', values: 50x420 }
      - { series: 'driftless_jobs_resting{exported_job="visit"}', values: 1x420 }
      - { series: 'driftless_freshness{age="scored_earlier"}', values: 9x420 }
      - { series: 'driftless_freshness{age="scored_today"}', values: 0x420 }
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 7h
        exp_samples: [{ labels: "{}", value: 7 }]
