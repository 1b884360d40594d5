# For a scrape job named `driftless`. Prometheus renames the metrics' own `job` label to `exported_job`.
# Every web process reports the same counts, hence `max`.
groups:
  - name: driftless
    rules:
      - alert: DriftlessDown
        expr: absent(up{job="driftless"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: No web process answers. Check it and its database. }
      - alert: DriftlessWorkersStopped
        expr: max(driftless_jobs_oldest_seconds) > 900 and max(driftless_jobs_running) == 0
        for: 10m
        labels: { severity: critical }
        annotations: { summary: Jobs are due and none is running. Check the workers. }
      - alert: DriftlessScoresStale
        expr: max(driftless_freshness{age="scored_earlier"}) > max(driftless_freshness{age="scored_today"})
        for: 3h
        labels: { severity: critical }
        annotations: { summary: Most scores have not moved to today. Run `driftless status`. }
      - alert: DriftlessBacklog
        expr: max by (exported_job) (driftless_jobs_oldest_seconds) > 12 * 3600
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "A {{ $labels.exported_job }} job has waited over 12 hours. Add workers." }
      - alert: DriftlessRegistryUnread
        expr: max(driftless_jobs_retrying{exported_job="sync"}) > 0
        for: 6h
        labels: { severity: warning }
        annotations: { summary: The registry has not been read for 6 hours. Run `driftless status`. }
      - alert: DriftlessManyFaults
        expr: sum(max by (exported_job) (driftless_jobs_retrying)) > 50
        for: 30m
        labels: { severity: warning }
        annotations: { summary: Many jobs end in a fault of ours. Run `driftless doctor` on the workers. }
      - alert: DriftlessJobsResting
        expr: max(driftless_jobs_resting) > 0
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "Jobs were given up on. Mend the fault, then run `driftless retry`." }
