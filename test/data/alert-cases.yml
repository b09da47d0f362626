# For `promtool test rules`: a connection that drains, one that is stuck, one down and one paused.
rule_files:
  - ../../conf/holdfast-alerts.yml
tests:
  - interval: 1m
    input_series:
      - {series: 'holdfast_up', values: '1+0x30'}
      - {series: 'holdfast_journal_full', values: '0+0x30'}
      - {series: 'holdfast_journal_refused_messages_total', values: '5+0x25 9+0x5'}
      - {series: 'holdfast_queued_messages{connection="draining"}', values: '900-10x30'}
      - {series: 'holdfast_connection_up{connection="draining"}', values: '1+0x30'}
      - {series: 'holdfast_delivered_messages_total{connection="draining"}', values: '0+10x30'}
      - {series: 'holdfast_queued_messages{connection="stuck"}', values: '900+0x30'}
      - {series: 'holdfast_connection_up{connection="stuck"}', values: '1+0x30'}
      - {series: 'holdfast_delivered_messages_total{connection="stuck"}', values: '7+0x30'}
      - {series: 'holdfast_connection_state{connection="cut", state="down"}', values: '1+0x30'}
      - {series: 'holdfast_connection_state{connection="held", state="paused"}', values: '1+0x30'}
      - {series: 'holdfast_queued_messages{connection="held"}', values: '900+0x30'}
      - {series: 'holdfast_connection_up{connection="held"}', values: '0+0x30'}
      - {series: 'holdfast_delivered_messages_total{connection="held"}', values: '7+0x30'}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: sum by (alertname, connection) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HoldfastBacklogStuck", connection="stuck"}', value: 1}
          - {labels: '{alertname="HoldfastLinkDown", connection="cut"}', value: 1}
          - {labels: '{alertname="HoldfastJournalRefusing"}', value: 1}
