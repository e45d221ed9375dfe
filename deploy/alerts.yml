groups:
  - name: pingstone
    rules:
      # Covers a monitor's /metrics and a prober's /probe alike. A maintenance window silences it.
      - alert: MinecraftServerDown
        expr: >
          max without (server_version) (minecraft_status_healthy) == 0
          unless pingstone_server_in_maintenance_window
        for: 2m
        annotations:
          summary: "{{ $labels.server_host }}:{{ $labels.server_port }} is down"
      - alert: MinecraftServerFull
        expr: minecraft_status_players_online_count >= (minecraft_status_players_max_count > 0)
        for: 15m
        annotations:
          summary: "{{ $labels.server_host }}:{{ $labels.server_port }} is full"
      # A failed scrape is the prober's trouble, and says nothing of the server.
      - alert: PingstoneProberFailing
        expr: avg by (prober) (up{job="minecraft"}) < 0.5
        for: 5m
        annotations:
          summary: "{{ $labels.prober }} is not answering probes"
      - alert: PingstoneMonitorBehind
        expr: pingstone_monitor_lag_seconds > 30
        for: 5m
        annotations:
          summary: The monitor cannot keep up with its list
      - alert: PingstoneStorageFailing
        expr: pingstone_monitor_storage_healthy == 0
        for: 1m
        annotations:
          summary: The monitor cannot write its history
      # While the monitor cannot check, its servers have no series, so no other rule can fire.
      - alert: PingstoneMonitorTrouble
        expr: pingstone_monitor_trouble{kind!="storage"} == 1
        for: 2m
        annotations:
          summary: "The monitor has trouble of its own: {{ $labels.kind }}"
      - alert: PingstoneMonitorGone
        expr: up{job="pingstone"} == 0
        for: 2m
        annotations:
          summary: "The monitor at {{ $labels.instance }} is not answering"
