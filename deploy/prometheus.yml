# Shares one list of servers between two stateless probers, each started with:
#
#     pingstone monitor --probe --host ADDRESS
#
# For a third prober, raise the modulus and add its rule.
global:
  scrape_interval: 30s
  scrape_timeout: 10s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: minecraft
    metrics_path: /probe
    file_sd_configs:
      - files: [targets.yml]
    relabel_configs:
      - source_labels: [__address__]
        target_label: __param_target
      - source_labels: [__address__]
        target_label: instance
      - source_labels: [edition]
        target_label: __param_edition
      - source_labels: [__address__]
        action: hashmod
        modulus: 2
        target_label: __tmp_shard
      - source_labels: [__tmp_shard]
        regex: "0"
        replacement: prober-a.example.org:8765
        target_label: __address__
      - source_labels: [__tmp_shard]
        regex: "1"
        replacement: prober-b.example.org:8765
        target_label: __address__
      - source_labels: [__address__]
        target_label: prober
