# Example alerts on the metrics of `holdfast serve`. List this file under rule_files in
# prometheus.yml, and fit the durations to how long your links are normally down.
groups:
  - name: holdfast
    rules:
      - alert: HoldfastUnreachable
        expr: up{job="holdfast"} == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"

      - alert: HoldfastBrokerDown
        expr: holdfast_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The broker on {{ $labels.instance }} is stopped or does not answer"

      - alert: HoldfastJournalRefusing
        expr: holdfast_journal_full == 1 or increase(holdfast_journal_refused_messages_total[10m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "The journal on {{ $labels.instance }} refuses new messages"

      - alert: HoldfastJournalFilling
        expr: holdfast_journal_room_seconds < 24 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The journal on {{ $labels.instance }} is full in {{ $value | humanizeDuration }}"

      # Damage is mostly found at a start, after a gap in the samples, hence the long window.
      - alert: HoldfastJournalDamaged
        expr: increase(holdfast_journal_damaged_messages_total[1d]) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} lost messages to a damaged disk"

      - alert: HoldfastLinkDown
        expr: holdfast_connection_state{state="down"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.connection }} on {{ $labels.instance }} is down"

      - alert: HoldfastBacklogStuck
        expr: >
          holdfast_queued_messages > 0 and holdfast_connection_up == 1
          and increase(holdfast_delivered_messages_total[10m]) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.connection }} on {{ $labels.instance }} is up but delivers nothing"

      - alert: HoldfastBacklogOld
        expr: holdfast_oldest_message_age_seconds > 6 * 3600
        labels:
          severity: warning
        annotations:
          summary: >-
            A message for {{ $labels.connection }} on {{ $labels.instance }} has waited
            {{ $value | humanizeDuration }}

      - alert: HoldfastMessagesParked
        expr: holdfast_parked_messages > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.connection }} on {{ $labels.instance }} has {{ $value }} parked messages"

      - alert: HoldfastMessagesDropped
        expr: increase(holdfast_dropped_messages_total[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.connection }} on {{ $labels.instance }} dropped messages"
