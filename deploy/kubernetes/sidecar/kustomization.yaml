# List this directory under components, in the kustomization that has the scheduler's Deployment.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: patch.yaml
    target: {kind: Deployment, name: .*scheduler}
  - path: tracefs.yaml
    target: {kind: Deployment, name: .*scheduler}
