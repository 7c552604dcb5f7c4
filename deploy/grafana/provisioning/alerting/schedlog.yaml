# Written by `python3 -m deploy.alerts`. Edit deploy/alerts/settings.toml instead.
apiVersion: 1
groups:
  - name: "schedlog"
    folder: "schedlog"
    interval: "30s"
    rules:
      - uid: "schedlog-workloads-starved"
        title: "SchedlogWorkloadsStarved"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, scheduler, workload_namespace, queue, resource, cause) (
                  schedlog_oldest_shortage_seconds{job="schedlog",cause="capacity"}
                  unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                  unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                ) > 900
                or max by (cluster, scheduler, workload_namespace, queue, resource, cause) (
                  last_over_time((
                    schedlog_oldest_shortage_seconds{job="schedlog",cause="capacity"}
                    unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                    unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                  )[20m:30s])
                  unless (
                    schedlog_oldest_shortage_seconds{job="schedlog",cause="capacity"}
                    unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                    unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                  )
                ) > 900
                and max by (cluster, scheduler, workload_namespace, queue, resource, cause) (
                  max_over_time((
                    schedlog_oldest_shortage_seconds{job="schedlog",cause="capacity"}
                    unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                    unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                  )[5m:30s])
                ) > 0
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 5
        for: "1m"
        labels:
          severity: "critical"
        annotations:
          summary: |-
            Workloads are short of {{ if eq (index .Labels "resource") "unknown" }}an unnamed resource{{ else }}{{ index .Labels "resource" }}{{ end }} ({{ index .Labels "scheduler" }}{{ with index .Labels "workload_namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "queue" }}, queue {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: |-
            The oldest has found no node with enough for at least {{ (index .Values "A").Value | humanizeDuration }}.
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogworkloadsstarved"
          __dashboardUid__: "schedlog"
          __panelId__: "5"
      - uid: "schedlog-queue-at-limit"
        title: "SchedlogQueueAtLimit"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, scheduler, workload_namespace, queue, resource, cause) (
                  schedlog_oldest_shortage_seconds{job="schedlog",cause="quota"}
                  unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                  unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                ) > 900
                or max by (cluster, scheduler, workload_namespace, queue, resource, cause) (
                  last_over_time((
                    schedlog_oldest_shortage_seconds{job="schedlog",cause="quota"}
                    unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                    unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                  )[20m:30s])
                  unless (
                    schedlog_oldest_shortage_seconds{job="schedlog",cause="quota"}
                    unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                    unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                  )
                ) > 900
                and max by (cluster, scheduler, workload_namespace, queue, resource, cause) (
                  max_over_time((
                    schedlog_oldest_shortage_seconds{job="schedlog",cause="quota"}
                    unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                    unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                  )[5m:30s])
                ) > 0
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 5
        for: "1m"
        labels:
          severity: "critical"
        annotations:
          summary: |-
            Workloads are out of quota for {{ if eq (index .Labels "resource") "unknown" }}an unnamed resource{{ else }}{{ index .Labels "resource" }}{{ end }} ({{ index .Labels "scheduler" }}{{ with index .Labels "workload_namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "queue" }}, queue {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: |-
            A limit has held the oldest back for at least {{ (index .Values "A").Value | humanizeDuration }}.
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogqueueatlimit"
          __dashboardUid__: "schedlog"
          __panelId__: "5"
      - uid: "schedlog-requests-refused"
        title: "SchedlogRequestsRefused"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                (
                  max by (cluster, scheduler, workload_namespace, queue, resource, cause) (
                    changes(schedlog_last_shortage_timestamp_seconds{job="schedlog",scheduler=~"yarn|yunikorn"}[3m])
                    unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                  ) > 0
                  or max by (cluster, scheduler, workload_namespace, queue, resource, cause) (
                    count_over_time((
                      schedlog_last_shortage_timestamp_seconds{job="schedlog",scheduler="yunikorn",cause="capacity"}
                      >= on (cluster, namespace, instance) group_left () (
                        time() - max by (cluster, namespace, instance, scheduler) (schedlog_oldest_wait_seconds{job="schedlog",scheduler="yunikorn",state="queued"} > 0)
                        - on (cluster, namespace, instance) max by (cluster, namespace, instance) (schedlog_input_lag_seconds{job="schedlog"})
                      )
                      unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                      unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                    )[3m:30s])
                  )
                )
                unless max by (cluster, scheduler, workload_namespace, queue, resource, cause) (
                  max_over_time((
                    schedlog_oldest_shortage_seconds{job="schedlog",cause="capacity"}
                    unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                    unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                  )[20m:30s]) > 900
                  or max_over_time((
                    schedlog_oldest_shortage_seconds{job="schedlog",cause="quota"}
                    unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                    unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                  )[20m:30s]) > 900
                )
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 10
        for: "15m"
        labels:
          severity: "critical"
        annotations:
          summary: |-
            Requests are refused for lack of {{ index .Labels "cause" }} for {{ if eq (index .Labels "resource") "unknown" }}an unnamed resource{{ else }}{{ index .Labels "resource" }}{{ end }} ({{ index .Labels "scheduler" }}{{ with index .Labels "workload_namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "queue" }}, queue {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "This has gone on for 15m. The log need not say whose requests they are."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogrequestsrefused"
          __dashboardUid__: "schedlog"
          __panelId__: "10"
      - uid: "schedlog-backlog-unexplained"
        title: "SchedlogBacklogUnexplained"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                (
                  max by (cluster, scheduler, workload_namespace, queue) (
                    schedlog_oldest_wait_seconds{job="schedlog",state="queued"}
                    unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                    unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                  ) > 1800
                  or max by (cluster, scheduler, workload_namespace, queue) (
                    last_over_time((
                      schedlog_oldest_wait_seconds{job="schedlog",state="queued"}
                      unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                      unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                    )[35m:30s])
                    unless (
                      schedlog_oldest_wait_seconds{job="schedlog",state="queued"}
                      unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                      unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                    )
                  ) > 1800
                  and max by (cluster, scheduler, workload_namespace, queue) (
                    max_over_time((
                      schedlog_oldest_wait_seconds{job="schedlog",state="queued"}
                      unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                      unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                    )[5m:30s])
                  ) > 0
                )
                unless on (cluster, scheduler, queue) (
                  max_over_time((
                    schedlog_oldest_shortage_seconds{job="schedlog",queue!=""}
                    unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                    unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                  )[20m:30s]) > 900
                  or min_over_time((
                    max by (cluster, scheduler, queue) (
                      changes(schedlog_last_shortage_timestamp_seconds{job="schedlog",scheduler=~"yarn|yunikorn",queue!=""}[3m])
                      unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                    )
                  )[15m:30s]) > 0
                )
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 13
        for: "5m"
        labels:
          severity: |-
            {{ if eq (index .Labels "scheduler") "yunikorn" }}critical{{ else }}warning{{ end }}
        annotations:
          summary: |-
            Workloads wait with no logged reason ({{ index .Labels "scheduler" }}{{ with index .Labels "workload_namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "queue" }}, queue {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: |-
            The oldest has waited for at least {{ (index .Values "A").Value | humanizeDuration }}.
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogbacklogunexplained"
          __dashboardUid__: "schedlog"
          __panelId__: "13"
      - uid: "schedlog-shortage-surge"
        title: "SchedlogShortageSurge"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, scheduler, workload_namespace, queue, resource, cause) (
                  (
                    last_over_time(schedlog_shortages_started_total{job="schedlog"}[5m])
                    - last_over_time(schedlog_shortages_started_total{job="schedlog"}[5m] offset 5m)
                    or last_over_time(schedlog_shortages_started_total{job="schedlog"}[5m])
                  )
                  and on (cluster, namespace, instance) last_over_time(schedlog_catching_up{job="schedlog"}[5m] offset 5m)
                  and on (cluster, namespace, instance) last_over_time(schedlog_catching_up{job="schedlog"}[5m] offset 10m)
                  unless on (cluster, namespace, instance) resets(schedlog_input_lines_total{job="schedlog"}[10m]) > 0
                  unless on (cluster, namespace, instance) max_over_time(schedlog_catching_up{job="schedlog"}[10m]) == 1
                  unless on (cluster, namespace, instance, scheduler) min_over_time(schedlog_scheduler_active{job="schedlog"}[10m]) == 0
                ) >= 20
                or max by (cluster, scheduler, workload_namespace, queue, resource, cause) (
                  (
                    last_over_time(schedlog_shortages_started_total{job="schedlog"}[5m])
                    - last_over_time(schedlog_shortages_started_total{job="schedlog"}[5m] offset 5m)
                    or last_over_time(schedlog_shortages_started_total{job="schedlog"}[5m])
                  )
                  and on (cluster, namespace, instance) last_over_time(schedlog_catching_up{job="schedlog"}[5m] offset 5m)
                  and on (cluster, namespace, instance) last_over_time(schedlog_catching_up{job="schedlog"}[5m] offset 10m)
                  unless on (cluster, namespace, instance) resets(schedlog_input_lines_total{job="schedlog"}[10m]) > 0
                  unless on (cluster, namespace, instance) max_over_time(schedlog_catching_up{job="schedlog"}[10m]) == 1
                  unless on (cluster, namespace, instance, scheduler) min_over_time(schedlog_scheduler_active{job="schedlog"}[10m]) == 0
                ) >= 1
                unless on (cluster, scheduler, workload_namespace, queue, resource, cause) max_over_time(schedlog_shortages_started_total{job="schedlog"}[1h] offset 5m) > 0
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 9
        for: "1m"
        labels:
          severity: "warning"
        annotations:
          summary: |-
            New shortages of {{ if eq (index .Labels "resource") "unknown" }}an unnamed resource{{ else }}{{ index .Labels "resource" }}{{ end }} ({{ index .Labels "scheduler" }}{{ with index .Labels "workload_namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "queue" }}, queue {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: |-
            {{ (index .Values "A").Value | printf "%.0f" }} began within 5m, for lack of {{ index .Labels "cause" }}.
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogshortagesurge"
          __dashboardUid__: "schedlog"
          __panelId__: "9"
      - uid: "schedlog-log-storm"
        title: "SchedlogLogStorm"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, scheduler) (
                  max by (cluster, namespace, instance) (
                    rate(schedlog_input_lines_total{job="schedlog"}[5m])
                    unless on (cluster, namespace, instance) max_over_time(schedlog_catching_up{job="schedlog"}[5m]) == 1
                  )
                  * on (cluster, namespace, instance) group_right () schedlog_scheduler_active{job="schedlog"}
                ) > 2000
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 20
        for: "10m"
        labels:
          severity: "warning"
        annotations:
          summary: |-
            Log storm ({{ index .Labels "scheduler" }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: |-
            It writes {{ (index .Values "A").Value | printf "%.0f" }} lines a second.
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedloglogstorm"
          __dashboardUid__: "schedlog"
          __panelId__: "20"
      - uid: "schedlog-scheduler-silent"
        title: "SchedlogSchedulerSilent"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, scheduler) (
                  (
                    schedlog_waiting_workloads{job="schedlog",scheduler="kube-scheduler",state!="queued"} > 0
                    unless on (cluster, scheduler) changes(schedlog_scheduling_events_total{job="schedlog",scheduler="kube-scheduler",kind=~"attempt|shortage|blocked|scheduled"}[12m]) > 0
                    or schedlog_shortage_visible{job="schedlog",scheduler="volcano"} == 1
                    unless on (cluster, namespace, instance) changes(schedlog_input_lines_total{job="schedlog"}[12m]) > 0
                  )
                  and on (cluster, namespace, instance) last_over_time(schedlog_catching_up{job="schedlog"}[5m] offset 12m)
                  unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                  unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                )
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 15
        for: "1m"
        labels:
          severity: "critical"
        annotations:
          summary: |-
            The scheduler has gone silent ({{ index .Labels "scheduler" }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "It has logged no work for 12m, although it would if it were well."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogschedulersilent"
          __dashboardUid__: "schedlog"
          __panelId__: "15"
      - uid: "schedlog-no-leader"
        title: "SchedlogNoLeader"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, scheduler) (schedlog_scheduler_active{job="schedlog",scheduler!="spark"}) == 0
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 24
        for: "5m"
        labels:
          severity: "critical"
        annotations:
          summary: |-
            No watched replica leads ({{ index .Labels "scheduler" }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "Each is a standby, or its log has gone. No shortage can page."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlognoleader"
          __dashboardUid__: "schedlog"
          __panelId__: "24"
      - uid: "schedlog-shortages-invisible"
        title: "SchedlogShortagesInvisible"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, scheduler) (
                  schedlog_shortage_visible{job="schedlog"}
                  unless on (cluster, namespace, instance, scheduler) schedlog_scheduler_active{job="schedlog"} == 0
                  unless on (cluster, namespace, instance) schedlog_catching_up{job="schedlog"} == 1
                ) == 0
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 25
        for: "10m"
        labels:
          severity: "warning"
        annotations:
          summary: |-
            The log is too quiet to show shortages ({{ index .Labels "scheduler" }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "No shortage can page until its verbosity is raised."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogshortagesinvisible"
          __dashboardUid__: "schedlog"
          __panelId__: "25"
      - uid: "schedlog-down"
        title: "SchedlogDown"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, namespace, instance) (up{job="schedlog"}) == 0
                unless on (cluster, namespace, instance) (
                  last_over_time(schedlog_scheduler_active{job="schedlog"}[1d])
                  and on (cluster, scheduler) schedlog_scheduler_active{job="schedlog"} == 1
                  or (
                    last_over_time(schedlog_input_lines_total{job="schedlog"}[1d]) == 0
                    unless on (cluster, namespace, instance) last_over_time(schedlog_scheduler_active{job="schedlog"}[1d])
                    and on (cluster, namespace) schedlog_scheduler_active{job="schedlog"} == 1
                  )
                )
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 22
        for: "3m"
        labels:
          severity: "critical"
        annotations:
          summary: |-
            schedlog is down ({{ index .Labels "instance" }}{{ with index .Labels "namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "Prometheus cannot scrape it, and no other schedlog watches a leader of its scheduler."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogdown"
          __dashboardUid__: "schedlog"
          __panelId__: "22"
      - uid: "schedlog-replica-down"
        title: "SchedlogReplicaDown"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, namespace, instance) (up{job="schedlog"}) == 0
                and on (cluster, namespace, instance) (
                  last_over_time(schedlog_scheduler_active{job="schedlog"}[1d])
                  and on (cluster, scheduler) schedlog_scheduler_active{job="schedlog"} == 1
                  or (
                    last_over_time(schedlog_input_lines_total{job="schedlog"}[1d]) == 0
                    unless on (cluster, namespace, instance) last_over_time(schedlog_scheduler_active{job="schedlog"}[1d])
                    and on (cluster, namespace) schedlog_scheduler_active{job="schedlog"} == 1
                  )
                )
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 22
        for: "30m"
        labels:
          severity: "warning"
        annotations:
          summary: |-
            One schedlog of several is down ({{ index .Labels "instance" }}{{ with index .Labels "namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "Another still watches a leader of its scheduler."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogreplicadown"
          __dashboardUid__: "schedlog"
          __panelId__: "22"
      - uid: "schedlog-missing"
        title: "SchedlogMissing"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, namespace) (last_over_time(up{job="schedlog"}[1h]))
                unless max by (cluster, namespace) (up{job="schedlog"})
                or on () absent(up{job="schedlog"})
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 22
        for: "3m"
        labels:
          severity: "critical"
        annotations:
          summary: |-
            Prometheus has no schedlog target (job schedlog{{ with index .Labels "namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "It was removed, or was never discovered. No shortage can page."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogmissing"
          __dashboardUid__: "schedlog"
          __panelId__: "22"
      - uid: "schedlog-source-down"
        title: "SchedlogSourceDown"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, namespace, instance, source) (schedlog_source_up{job="schedlog"} == 0)
                unless on (cluster, namespace, instance) (
                  max by (cluster, namespace, instance) (schedlog_scheduler_active{job="schedlog"}) == 0
                  and on (cluster, namespace, instance) (
                    schedlog_scheduler_active{job="schedlog",scheduler!="spark"}
                    and on (cluster, scheduler) schedlog_scheduler_active{job="schedlog",scheduler!="spark"} == 1
                  )
                )
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 23
        for: "10m"
        labels:
          severity: "critical"
        annotations:
          summary: |-
            schedlog cannot read {{ index .Labels "source" }} ({{ index .Labels "instance" }}{{ with index .Labels "namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "New shortages go unseen, and old ones cannot end."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogsourcedown"
          __dashboardUid__: "schedlog"
          __panelId__: "23"
      - uid: "schedlog-nothing-read"
        title: "SchedlogNothingRead"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, namespace) (schedlog_input_lines_total{job="schedlog"}) == 0
                unless max by (cluster, namespace) (schedlog_scheduler_active{job="schedlog"})
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 20
        for: "30m"
        labels:
          severity: "warning"
        annotations:
          summary: |-
            schedlog has read nothing (job schedlog{{ with index .Labels "namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "Its pattern, selector or unit may match nothing. No shortage can page."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlognothingread"
          __dashboardUid__: "schedlog"
          __panelId__: "20"
      - uid: "schedlog-not-delivering"
        title: "SchedlogNotDelivering"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, namespace, instance, sink) (
                  min_over_time(schedlog_spool_entries{job="schedlog"}[5m]) > 0
                  unless changes(schedlog_sink_delivered_total{job="schedlog"}[5m]) > 0
                  or 100 * schedlog_spool_bytes{job="schedlog"} / schedlog_spool_limit_bytes{job="schedlog"} > 70
                  unless on (cluster, namespace, instance) (
                    max_over_time(schedlog_catching_up{job="schedlog"}[5m]) == 1
                    and on (cluster, namespace, instance) delta(schedlog_input_lag_seconds{job="schedlog"}[5m]) < 0
                  )
                )
                unless on (cluster, namespace, instance) (
                  max by (cluster, namespace, instance) (schedlog_scheduler_active{job="schedlog"}) == 0
                  and on (cluster, namespace, instance) (
                    schedlog_scheduler_active{job="schedlog",scheduler!="spark"}
                    and on (cluster, scheduler) schedlog_scheduler_active{job="schedlog",scheduler!="spark"} == 1
                  )
                )
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 28
        for: "10m"
        labels:
          severity: "critical"
        annotations:
          summary: |-
            schedlog cannot deliver to {{ index .Labels "sink" }} ({{ index .Labels "instance" }}{{ with index .Labels "namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "It takes nothing, or too little. As its spool fills, reading stops or records are dropped."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlognotdelivering"
          __dashboardUid__: "schedlog"
          __panelId__: "28"
      - uid: "schedlog-dropping"
        title: "SchedlogDropping"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, namespace, instance, sink, reason) (
                  (
                    increase(schedlog_sink_dropped_total{job="schedlog"}[5m]) > 0
                    or schedlog_sink_dropped_total{job="schedlog"} > 0
                    unless last_over_time(schedlog_sink_dropped_total{job="schedlog"}[1h] offset 5m)
                  )
                )
                unless on (cluster, namespace, instance) (
                  max by (cluster, namespace, instance) (schedlog_scheduler_active{job="schedlog"}) == 0
                  and on (cluster, namespace, instance) (
                    schedlog_scheduler_active{job="schedlog",scheduler!="spark"}
                    and on (cluster, scheduler) schedlog_scheduler_active{job="schedlog",scheduler!="spark"} == 1
                  )
                )
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 30
        for: "1m"
        labels:
          severity: "warning"
        annotations:
          summary: |-
            schedlog drops records meant for {{ index .Labels "sink" }} ({{ index .Labels "instance" }}{{ with index .Labels "namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: |-
            About {{ (index .Values "A").Value | printf "%.0f" }} were lost within 5m: {{ index .Labels "reason" }}.
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogdropping"
          __dashboardUid__: "schedlog"
          __panelId__: "30"
      - uid: "schedlog-lines-missed"
        title: "SchedlogLinesMissed"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, namespace, instance, source) (
                  (
                    increase(schedlog_suspected_gaps_total{job="schedlog"}[5m]) > 0
                    or schedlog_suspected_gaps_total{job="schedlog"} > 0
                    unless last_over_time(schedlog_suspected_gaps_total{job="schedlog"}[1h] offset 5m)
                  )
                )
                unless on (cluster, namespace, instance) (
                  max by (cluster, namespace, instance) (schedlog_scheduler_active{job="schedlog"}) == 0
                  and on (cluster, namespace, instance) (
                    schedlog_scheduler_active{job="schedlog",scheduler!="spark"}
                    and on (cluster, scheduler) schedlog_scheduler_active{job="schedlog",scheduler!="spark"} == 1
                  )
                )
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 30
        for: "1m"
        labels:
          severity: "warning"
        annotations:
          summary: |-
            schedlog may have missed lines of {{ index .Labels "source" }} ({{ index .Labels "instance" }}{{ with index .Labels "namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "A workload that started or stopped waiting in the gap is counted wrongly."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedloglinesmissed"
          __dashboardUid__: "schedlog"
          __panelId__: "30"
      - uid: "schedlog-state-not-saved"
        title: "SchedlogStateNotSaved"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, namespace, instance) (increase(schedlog_state_errors_total{job="schedlog"}[5m]) > 0)
                unless on (cluster, namespace, instance) (
                  max by (cluster, namespace, instance) (schedlog_scheduler_active{job="schedlog"}) == 0
                  and on (cluster, namespace, instance) (
                    schedlog_scheduler_active{job="schedlog",scheduler!="spark"}
                    and on (cluster, scheduler) schedlog_scheduler_active{job="schedlog",scheduler!="spark"} == 1
                  )
                )
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 30
        for: "10m"
        labels:
          severity: "warning"
        annotations:
          summary: |-
            schedlog cannot save its state ({{ index .Labels "instance" }}{{ with index .Labels "namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "A restart would repeat records, and lose what is spooled."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogstatenotsaved"
          __dashboardUid__: "schedlog"
          __panelId__: "30"
      - uid: "schedlog-still-catching-up"
        title: "SchedlogStillCatchingUp"
        condition: "B"
        data:
          - refId: "A"
            datasourceUid: "prometheus"
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: "A"
              instant: true
              range: false
              expr: |-
                max by (cluster, namespace, instance) (avg_over_time(schedlog_catching_up{job="schedlog"}[5m]) > 0.5)
                unless on (cluster, namespace, instance) (
                  max by (cluster, namespace, instance) (schedlog_scheduler_active{job="schedlog"}) == 0
                  and on (cluster, namespace, instance) (
                    schedlog_scheduler_active{job="schedlog",scheduler!="spark"}
                    and on (cluster, scheduler) schedlog_scheduler_active{job="schedlog",scheduler!="spark"} == 1
                  )
                )
          - refId: "B"
            datasourceUid: "__expr__"
            relativeTimeRange:
              from: 0
              to: 0
            model:
              refId: "B"
              type: "threshold"
              expression: "A"
              conditions:
                - evaluator:
                    type: "gt"
                    params: [-1]
        noDataState: "OK"
        execErrState: "Error"
        dashboardUid: "schedlog"
        panelId: 26
        for: "1h"
        labels:
          severity: "warning"
        annotations:
          summary: |-
            schedlog has been reading old lines for 1h ({{ index .Labels "instance" }}{{ with index .Labels "namespace" }}, namespace {{ . }}{{ end }}{{ with index .Labels "cluster" }}, cluster {{ . }}{{ end }})
          description: "No shortage can page until it reaches the present."
          runbook_url: "https://git.example.com/schedlog/docs/runbook.md#schedlogstillcatchingup"
          __dashboardUid__: "schedlog"
          __panelId__: "26"
