groups:
  - name: pingstone
    rules:
      # These cover a monitor's /metrics and a prober's /probe alike. A monitor's servers get their
      # names from pingstone_server_info. A prober's have none, and go by their addresses.
      - record: minecraft_server:down
        expr: >
          1 - max without (server_version) (minecraft_status_healthy) == 1
          unless pingstone_server_in_maintenance_window
      - record: minecraft_server:down:named
        expr: >
          minecraft_server:down
            * ignoring (name, group, behind) group_left (name, group, behind) pingstone_server_info
          or ignoring (name, group, behind) minecraft_server:down
      # A server that is down together with its proxy is left to the proxy's alert.
      - alert: MinecraftServerDown
        expr: >
          minecraft_server:down:named unless on (job, instance, behind)
          label_replace(minecraft_server:down:named{name!=""}, "behind", "$1", "name", "(.+)")
        for: 2m
        annotations:
          summary: '{{ or $labels.name (print $labels.server_host ":" $labels.server_port) }} is down'
      - record: minecraft_server:full
        expr: >
          max without (server_version) (
            minecraft_status_players_online_count >= (minecraft_status_players_max_count > 0)
          )
      - alert: MinecraftServerFull
        expr: >
          minecraft_server:full
            * ignoring (name, group, behind) group_left (name, group) pingstone_server_info
          or ignoring (name, group) minecraft_server:full
        for: 15m
        annotations:
          summary: '{{ or $labels.name (print $labels.server_host ":" $labels.server_port) }} is full'
      - alert: MinecraftServerAnswersOnlyElsewhere
        expr: >
          pingstone_server_condition{condition="elsewhere"}
            * ignoring (condition, name, group, behind) group_left (name, group) pingstone_server_info
        for: 15m
        annotations:
          summary: "{{ $labels.name }} answers from elsewhere, but the monitor cannot reach it"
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
