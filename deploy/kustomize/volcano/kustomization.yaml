apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - path: sidecar.yaml
    target: {kind: Deployment, name: volcano-scheduler}
# This also fails the build if there is no such Deployment, which the patch would pass over.
replacements:
  - source: {kind: Deployment, name: volcano-scheduler, fieldPath: spec.template.spec.serviceAccount}
    targets:
      - select: {kind: RoleBinding, name: schedlog-volcano}
        fieldPaths: [subjects.0.name]
