# Scrapes one monitor, for the rules in alerts.yml and the board in grafana.json.
global:
  scrape_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: pingstone
    static_configs:
      - targets: ["127.0.0.1:8765"]
