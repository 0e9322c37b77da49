# Every metric that podfit's /metrics shows. A test fails when the two differ.
# A STABLE metric keeps its name, labels and buckets. An ALPHA one may change, with a note in
# CHANGELOG.md. `type` labels are admit or validate; `rejected` and `dry_run` are true or false.

- name: podfit_webhook_admission_duration_seconds
  help: Time from a request's headers to its answer, by registered webhook.
  type: Histogram
  labels: [name, operation, rejected, type] # name: mutate, bind, resize, validate, workloads, quotas, autoscalers or policy, each with .podfit.io
  buckets: [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.025, 0.1, 0.5, 1.0, 2.5]
  stabilityLevel: STABLE

- name: podfit_step_admission_duration_seconds
  help: Time of the decision alone.
  type: Histogram
  labels: [operation, rejected, type]
  buckets: [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.025, 0.1, 0.5, 1.0, 2.5]
  stabilityLevel: STABLE

- name: podfit_controller_admission_duration_seconds
  help: Time of sizing, and of each rule.
  type: Histogram
  labels: [name, operation, rejected, type] # name: sizing, fit, limit, required
  buckets: [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.025, 0.1, 0.5, 1.0, 2.5]
  stabilityLevel: STABLE

- name: podfit_response_size_bytes
  help: Size of each answer.
  type: Histogram
  labels: [type]
  buckets: [256, 1024, 4096, 16384, 65536, 262144, 1048576]
  stabilityLevel: ALPHA

- name: podfit_requests_in_flight
  help: Requests that are being read or answered.
  type: Gauge
  stabilityLevel: ALPHA

- name: podfit_requests_total
  help: Admission requests, by HTTP status.
  type: Counter
  labels: [code, dry_run, type]
  stabilityLevel: ALPHA

- name: podfit_findings_total
  help: Findings on pods, by whether they rejected or warned, and what enforce mode would do.
  type: Counter
  labels: [rule, outcome, would_reject] # rule: fit, limit, required, sizing, override. outcome: rejected, warned
  stabilityLevel: STABLE

- name: podfit_injected_values_total
  help: Memory requests and limits written into containers.
  type: Counter
  labels: [field] # request, limit
  stabilityLevel: ALPHA

- name: podfit_bindings_total
  help: Bindings, by what became of the pod's limits. A failure leaves the first ones.
  type: Counter
  labels: [outcome] # resized, unchanged, skipped, failed
  stabilityLevel: ALPHA

- name: podfit_exemptions_total
  help: Calls that passed a pod through untouched.
  type: Counter
  labels: [reason] # namespace, off, listed, mirror, fargate, invalid
  stabilityLevel: ALPHA

- name: podfit_errors_total
  help: Requests that got no decision, so that failurePolicy applied.
  type: Counter
  labels: [reason] # bad_request, timeout, too_large, crash, overloaded
  stabilityLevel: ALPHA

- name: podfit_nodes
  help: Live nodes, by their sold size or else their rounded capacity.
  type: Gauge
  labels: [size] # like 16Gi; past the 50 commonest sizes, other
  stabilityLevel: ALPHA

- name: podfit_node_reserved_bytes
  help: Memory that the policy reserves on a node of this size.
  type: Gauge
  labels: [size, reserve] # reserve: kube, system, extra
  stabilityLevel: ALPHA

- name: podfit_node_allocatable_bytes
  help: The greatest computed allocatable among the live nodes of this size.
  type: Gauge
  labels: [size]
  stabilityLevel: ALPHA

- name: podfit_nodes_underreserved
  help: Live nodes whose kubelet reserves less memory than the policy's kube and system reserves.
  type: Gauge
  stabilityLevel: ALPHA

- name: podfit_policy
  help: 1 for the cluster-wide policy in force, 0 for the others.
  type: Gauge
  labels: [policy]
  stabilityLevel: ALPHA

- name: podfit_mode
  help: 1 for the cluster-wide mode in force, 0 for the others.
  type: Gauge
  labels: [mode]
  stabilityLevel: ALPHA

- name: podfit_policy_valid
  help: 0 while the policy ConfigMap is invalid, or is required and missing.
  type: Gauge
  stabilityLevel: STABLE

- name: podfit_autoscaler_detected
  help: 1 while a node autoscaler is taken to be present.
  type: Gauge
  stabilityLevel: ALPHA

- name: podfit_certificate_expiration_timestamp_seconds
  help: When the serving certificate, and the newest CA, expire.
  type: Gauge
  labels: [certificate] # serving, ca
  stabilityLevel: STABLE

- name: podfit_certificate_errors_total
  help: Failures to register or to get a certificate, and stored certificates not yet valid.
  type: Counter
  stabilityLevel: ALPHA

- name: podfit_watch_last_confirmed_timestamp_seconds
  help: When the cached copy of a resource was last known to be current; 0 if never.
  type: Gauge
  labels: [resource]
  stabilityLevel: STABLE

- name: podfit_watch_errors_total
  help: Lists and watches that failed.
  type: Counter
  labels: [resource]
  stabilityLevel: ALPHA

- name: podfit_connections_dropped_total
  help: Connections that were closed because too many were open.
  type: Counter
  stabilityLevel: ALPHA

- name: podfit_log_lines_dropped_total
  help: Log lines that were lost because nobody read stderr.
  type: Counter
  stabilityLevel: ALPHA

- name: podfit_build_info
  help: Always 1.
  type: Gauge
  labels: [version, python_version]
  stabilityLevel: ALPHA

# From the Prometheus client library, on Linux.
- name: process_virtual_memory_bytes
  help: Virtual memory size in bytes.
  type: Gauge
  stabilityLevel: ALPHA

- name: process_resident_memory_bytes
  help: Resident memory size in bytes.
  type: Gauge
  stabilityLevel: ALPHA

- name: process_start_time_seconds
  help: Start time of the process since unix epoch in seconds.
  type: Gauge
  stabilityLevel: ALPHA

- name: process_cpu_seconds_total
  help: Total user and system CPU time spent in seconds.
  type: Counter
  stabilityLevel: ALPHA

- name: process_open_fds
  help: Number of open file descriptors.
  type: Gauge
  stabilityLevel: ALPHA

- name: process_max_fds
  help: Maximum number of open file descriptors.
  type: Gauge
  stabilityLevel: ALPHA

# From the controller, which is a process of its own.
- name: podfit_containers
  help: Running containers, by their namespace's mode and how well a limit bounds them.
  type: Gauge
  labels: [mode, state] # state: limited, resizable, needs_restart, left_alone. Absent while it could be stale.
  stabilityLevel: ALPHA

- name: podfit_repairs_total
  help: Resizes of pods that the webhook missed.
  type: Counter
  labels: [outcome] # resized, failed
  stabilityLevel: ALPHA

- name: podfit_head_room_nodes
  help: Ready nodes, by whether their memory use was sampled in the last 3 minutes.
  type: Gauge
  labels: [measured]
  stabilityLevel: ALPHA

- name: podfit_head_room_bytes
  help: Head room on all nodes together.
  type: Gauge
  labels: [state] # offered, booked
  stabilityLevel: ALPHA

- name: podfit_head_room_paused
  help: 1 while no offer is written, because nodes, pods or the policy cannot be read.
  type: Gauge
  stabilityLevel: ALPHA

- name: podfit_head_room_writes_total
  help: Writes of a node's offer.
  type: Counter
  labels: [result] # ok, error
  stabilityLevel: ALPHA
