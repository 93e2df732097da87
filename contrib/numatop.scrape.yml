# A job for Prometheus's scrape_configs, which finds the pods of numatop.kubernetes.yml.
# Prometheus has to be allowed to list and watch the pods of their namespace.
- job_name: numatop
  scrape_interval: 15s
  kubernetes_sd_configs:
    - role: pod
      namespaces: { names: [numatop] }
  # numatop's own labels node, namespace, pod and container are about what it watches, so the
  # target gets none of those.
  relabel_configs:
    - source_labels: [__meta_kubernetes_pod_container_port_name]
      regex: metrics
      action: keep
    - source_labels: [__meta_kubernetes_pod_node_name]
      target_label: instance
    - source_labels: [__meta_kubernetes_pod_name]
      target_label: numatop_pod
