# Where each project's own manifests put its scheduler. `target` in the values overrides any of these.
kube-scheduler:
  namespace: kube-system
  selector: component=kube-scheduler
  podPrefix: kube-scheduler
  container: kube-scheduler
volcano:
  namespace: volcano-system
  selector: app=volcano-scheduler
  podPrefix: volcano-scheduler
  container: volcano-scheduler
yunikorn:
  namespace: yunikorn
  selector: component=yunikorn-scheduler
  podPrefix: yunikorn-scheduler
  container: yunikorn-scheduler-k8s
mcad:
  namespace: kube-system
  selector: app=custom-metrics-apiserver
  podPrefix: mcad-controller
  container: mcad-controller
kueue:
  namespace: kueue-system
  selector: control-plane=controller-manager
  podPrefix: kueue-controller-manager
  container: manager
