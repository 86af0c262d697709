# Example rules for Prometheus. Every replica reports the same accuracy, so each takes the maximum.
groups:
  - name: churn
    rules:
      - alert: ChurnJournalDown
        expr: churn_journal_up == 0
        for: 1m
        annotations: { summary: "The journal cannot be written, so scoring gets 503." }
      - alert: ChurnModelDecayed
        expr: max by (model_version) (churn_in_use_decayed) == 1 and on (model_version) churn_model_info
        annotations: { summary: "The version in service has decayed; see `churn evaluate`." }
      - alert: ChurnOutcomesStale
        expr: time() - max(churn_outcomes_known_before_seconds) > 45 * 86400
        annotations: { summary: "No outcomes have come for 45 days, so decay would go unseen." }
      - alert: ChurnDrift
        expr: max by (field) (churn_drift_detected) == 1
        for: 1h
        annotations: { summary: "{{ $labels.field }} has moved since training; see GET /drift." }
