# Prometheus alert rules for dbweir. They expect the scrape job to be called dbweir.
groups:
  - name: dbweir
    rules:
      - alert: DbweirIsDown
        expr: up{job="dbweir"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "dbweir on {{ $labels.instance }} does not answer"
      - alert: DbweirJobIsStuck
        expr: sum without (stage) (dbweir_job_stage{stage=~"starting|retrying|failed|unresponsive"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.name }} is not getting to work; the console has its error"
      - alert: DbweirJobKeepsFailing
        expr: increase(dbweir_job_restarts_total[30m]) > 3
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.name }} has failed several times in half an hour"
      - alert: DbweirJobLags
        expr: dbweir_job_lag_seconds > 60 and ignoring (stage) dbweir_job_stage{stage="streaming"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.name }} is {{ $value | humanizeDuration }} behind"
      - alert: DbweirJobIsLeftPaused
        expr: dbweir_job_stage{stage="paused"} == 1
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.name }} has been paused for 12 hours, and its store is growing"
