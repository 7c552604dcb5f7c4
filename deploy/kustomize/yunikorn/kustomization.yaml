apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - path: sidecar.yaml
    target: {kind: Deployment, name: yunikorn-scheduler}
# This also fails the build if there is no such Deployment, which the patch would pass over.
replacements:
  - source: {kind: Deployment, name: yunikorn-scheduler, fieldPath: spec.template.spec.serviceAccountName}
    targets:
      - select: {kind: RoleBinding, name: schedlog-yunikorn}
        fieldPaths: [subjects.0.name]
